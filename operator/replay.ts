// Which request in spec.replay is still to be carried out, and what the status keeps of those that were.
import { isDeepStrictEqual } from 'node:util';
import { type ReplayResult, replayResult } from '../crds/report.ts';
import type { Status } from '../crds/status.ts';
import type { ReplayRequest } from '../crds/workload.ts';
import type { Stored } from './owner.ts';

export type Replays = Pick<Status, 'replay' | 'replayDryRun' | 'replayIds'>;

function requestOf({ spec }: Stored): ReplayRequest | undefined {
  return 'replay' in spec ? spec.replay : undefined;
}

/** A manifest that is applied afresh, from Git or from a backup, must not repeat the replay that is still in it. */
function isNew({ status }: Stored): boolean {
  return (status?.observedGeneration ?? -1) < 0;
}

function settledIds({ status }: Stored): string[] {
  return status?.replayIds ?? (status?.replay ? [status.replay.id] : []);
}

function unsettled(stored: Stored): ReplayRequest | undefined {
  const request = requestOf(stored);
  if (!request?.dryRun) return request && settledIds(stored).includes(request.id) ? undefined : request;
  const fields = (each: Partial<ReplayRequest> = {}): unknown[] => [
    each.id,
    each.to,
    each.topic,
    each.partition,
  ];
  return isDeepStrictEqual(fields(request), fields(stored.status?.replayDryRun)) ? undefined : request;
}

export function pendingReplay(stored: Stored): ReplayRequest | undefined {
  const request = unsettled(stored);
  return isNew(stored) && !request?.dryRun ? undefined : request;
}

function readResult(message: string): Partial<ReplayResult> {
  try {
    return replayResult.parse(JSON.parse(message));
  } catch {
    return {};
  }
}

/** `finished` is the last message of the pending request's Job, once that has succeeded. */
export function settleReplays(stored: Stored, finished: string | undefined, time: string): Replays {
  const { replay, replayDryRun, replayIds } = stored.status ?? {};
  const before = {
    ...(replay && { replay }),
    ...(replayDryRun && { replayDryRun }),
    ...(replayIds && { replayIds }),
  };
  const pending = unsettled(stored);
  if (!pending) return before;
  const { dryRun, ...request } = pending;
  const { earlier, ...counts } = readResult(finished ?? '');
  if (dryRun)
    return finished === undefined ? before : { ...before, replayDryRun: { ...request, ...counts, time } };
  if (finished === undefined && !isNew(stored)) return before;
  return {
    ...before,
    replay: {
      ...request,
      ...counts,
      ...(earlier && { earlier }),
      outcome: isNew(stored) ? 'Skipped' : 'Done',
      time,
    },
    replayIds: [...settledIds(stored), request.id],
  };
}
