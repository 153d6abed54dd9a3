import type { OperatorReason } from '../crds/reasons.ts';
import type { Condition } from '../crds/status.ts';

/** Something to say about a resource, and what it makes of the Ready condition. */
export interface Finding {
  readonly ready: Condition['status'];
  readonly reason: string;
  readonly message: string;
}

const NORMAL: readonly OperatorReason[] = [
  'Running',
  'Suspended',
  'ScaledToZero',
  'Starting',
  'Stopping',
  'Replaying',
  'DeletingOffsets',
  'Paused',
  'RolloutWaiting',
];

const STALLED: readonly OperatorReason[] = [
  'InvalidSpec',
  'NameConflict',
  'ConsumerConflict',
  'ConsumerChanged',
  'ServiceAccountNotAllowed',
];

export function finding(reason: OperatorReason, message: string, ready: Finding['ready'] = 'False'): Finding {
  return { ready, reason, message };
}

/** Whether it is a step of ordinary life, and no fault. */
export const isNormal = (reason: string): boolean => NORMAL.some((each) => each === reason);

/** Whether the resource, as it is written, cannot be carried out. */
export const isStalled = (reason: string): boolean => STALLED.some((each) => each === reason);
