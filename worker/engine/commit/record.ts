// What one checkpoint says. It can be cut at any moment, since it names every message that is not settled: the rows
// that its receipts cover are exactly those of the messages that it counts as settled.
import { randomUUID } from 'node:crypto';
import type { CheckpointState, PartitionProgress, ProgressRecord } from '../../state/checkpoint-format.ts';
import type { Lane } from '../buffer/lane.ts';
import type { Receipt } from '../destination.ts';

export interface Cut {
  readonly lanes: ReadonlyMap<Lane, { readonly progress: PartitionProgress; readonly version: number }>;
  readonly receipts: Receipt[];
}

/** `unpublished` has each stream's newest receipt, and the lanes whose rows wait in it. */
export function cut(
  changed: readonly Lane[],
  unpublished: Iterable<{ readonly receipt: Receipt; readonly lanes: ReadonlySet<Lane> }>,
): Cut {
  const receipts: Receipt[] = [];
  const indexes = new Map(changed.map((lane) => [lane, [] as number[]]));
  for (const { receipt, lanes } of unpublished) {
    const lists = [...lanes].map((lane) => indexes.get(lane)).filter((list) => list !== undefined);
    for (const list of lists) list.push(receipts.length);
    if (lists.length > 0) receipts.push(receipt);
  }
  const reasons = new Set<object>();
  const lanes = changed.map((lane) => {
    const { incarnation, claim, version } = lane;
    const progress = { ...lane.progress(reasons), incarnation, claim, receipts: indexes.get(lane) };
    return [lane, { progress, version }] as const;
  });
  return { lanes: new Map(lanes), receipts };
}

/**
 * Gives undefined if another worker has moved one of the partitions since this one opened it, from the record that
 * `inherited` gives. Where Iggy has lost this worker's latest records, it goes on from the last that is left.
 */
export function toRecord(
  { lanes, receipts }: Cut,
  state: CheckpointState,
  writer: string,
  inherited: (lane: Lane) => string | undefined,
): ProgressRecord | undefined {
  const partitions: ProgressRecord['partitions'] = {};
  for (const [lane, { progress }] of lanes) {
    const last = state.partitions[lane.key];
    if (last && last.writer !== writer && last.record !== inherited(lane)) return undefined;
    partitions[lane.key] = { ...progress, continues: last?.record ?? null };
  }
  return { type: 'progress', id: randomUUID(), writer, partitions, receipts };
}
