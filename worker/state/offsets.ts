// Shows, moves and removes a sink's positions from outside its workers.
import { randomUUID } from 'node:crypto';
import { type IggyClient, type PartitionName, unlessNotFound } from '../iggy/client.ts';
import type { ProgressRecord, Replay } from './checkpoint-format.ts';
import type { CheckpointLog } from './checkpoint-log.ts';
import { newestMark } from './cursor.ts';
import { replayed } from './order.ts';
import { EARLIEST, nextOffset, partitionKey, partitionOfKey, type Position, type Start } from './position.ts';
import type { Redrives } from './redrives.ts';
import { receiptsOf, settledThrough } from './resume.ts';
import { packPendingLetters, unpackPendingLetters } from './pending-letters.ts';

/** Where a sink keeps its state. */
export interface SinkState {
  readonly iggy: IggyClient;
  readonly checkpoints: CheckpointLog;
  readonly consumer: string;
}

export interface PartitionOffsets {
  readonly source: PartitionName;
  /** The last offset consumed. */
  readonly stored: bigint | undefined;
  /** The offset that the next message will get. */
  readonly end: bigint;
  /** The messages that the partition holds, for showing the lag. */
  readonly messageCount: bigint;
  readonly isEmpty: boolean;
}

export async function readOffsets(
  { iggy, consumer }: SinkState,
  stream: string,
  topic: string,
): Promise<PartitionOffsets[]> {
  const found: PartitionOffsets[] = [];
  for (const partition of (await iggy.getTopic({ stream, topic })).partitions) {
    const { id, currentOffset, messageCount } = partition;
    const source = { stream, topic, partition: id };
    const newest = await newestMark(iggy, source, partition);
    const end = newest ? newest.offset + 1n : currentOffset && currentOffset + 1n;
    found.push({
      source,
      stored: await iggy.getOffset(consumer, source),
      end,
      messageCount,
      isEmpty: !newest,
    });
  }
  return found;
}

/** The offset at which reading from a start begins. */
export async function offsetOf(
  iggy: IggyClient,
  { source, end }: PartitionOffsets,
  start: Start,
): Promise<bigint> {
  return 'offset' in start ? start.offset : ((await iggy.markAt(source, start))?.offset ?? end);
}

/** Gives the same place in a form that skips nothing if the partition is purged before a worker reads it. */
async function anchor(iggy: IggyClient, source: PartitionName, to: Start): Promise<Position> {
  if (!('offset' in to) || to.offset === 0n) return to;
  const before = await iggy.markAt(source, { offset: to.offset - 1n });
  if (before?.offset === to.offset - 1n) return { after: before };
  const oldest = await iggy.markAt(source, EARLIEST);
  return oldest && oldest.offset < to.offset ? to : EARLIEST;
}

/**
 * Moves all the partitions or none, and says whether it did: not if a worker moved one meanwhile. What a crashed
 * worker left to publish or to dead-letter is handed on to the next.
 */
export async function moveOffsets(
  { iggy, checkpoints, consumer }: SinkState,
  moves: readonly { partition: PartitionOffsets; to: Start }[],
  redrives: Redrives,
  replay: Replay,
): Promise<boolean> {
  const state = await checkpoints.read();
  const redriven = state.partitions[redrives.place.key]?.position;
  const record: ProgressRecord = {
    type: 'progress',
    id: randomUUID(),
    writer: randomUUID(),
    partitions: {},
    receipts: [],
    replay,
    redrivenAtReplay: redriven && 'after' in redriven ? redriven.after.timestamp : undefined,
  };
  const receipts = new Map<ProgressRecord['receipts'][number], number>();
  const reasons = new Set<object>();
  const offsets = new Map<PartitionName, number>();
  for (const { partition, to } of moves) {
    const { source, stored = -1n, isEmpty } = partition;
    const key = partitionKey(source);
    const last = state.partitions[key];
    const settled = settledThrough(last, Number(stored));
    const pendingLetters = new Map(
      [...unpackPendingLetters(last?.owed)].filter(([offset]) => offset > settled),
    );
    const next = Number(await offsetOf(iggy, partition, to));
    const reached = Number((last && nextOffset(last.position)) ?? 0n);
    record.partitions[key] = {
      position: await anchor(iggy, source, to),
      continues: last?.record ?? null,
      owed: packPendingLetters(pendingLetters, reasons),
      receipts: receiptsOf(state, key).map((receipt) => {
        if (!receipts.has(receipt)) receipts.set(receipt, receipts.size);
        return receipts.get(receipt)!;
      }),
      staleThrough: Math.max(Number(stored), reached - 1, next - 1, last?.staleThrough ?? -1),
      order: last?.order && replayed(last.order, next),
    };
    // The stored offset keeps retention from the messages whose letters are still to be written.
    offsets.set(source, isEmpty ? -1 : [...pendingLetters.keys()].reduce((a, b) => Math.min(a, b), next) - 1);
  }
  record.receipts = [...receipts.keys()];
  if (!(await checkpoints.append(record))) return false;

  for (const [source, offset] of offsets)
    await (offset >= 0
      ? iggy.storeOffset(consumer, source, BigInt(offset))
      : iggy.deleteOffset(consumer, source));
  return true;
}

/**
 * Removes the checkpoints, and the offsets in these topics and in any that the sink read before. The offset in the
 * dead letters stays, since it says which of them were redriven.
 */
export async function removeOffsets(
  { iggy, checkpoints, consumer }: SinkState,
  stream: string,
  topics: readonly string[],
  redrives: Redrives,
): Promise<void> {
  const recorded = Object.keys((await checkpoints.read()).partitions);
  const keys = new Set(recorded.map((key) => partitionKey(partitionOfKey(key))));
  for (const topic of topics) {
    const { partitions = [] } = (await iggy.getTopic({ stream, topic }).catch(unlessNotFound)) ?? {};
    for (const { id } of partitions) keys.add(partitionKey({ stream, topic, partition: id }));
  }
  keys.delete(partitionKey(redrives.place.source));
  for (const key of keys) await iggy.deleteOffset(consumer, partitionOfKey(key)).catch(unlessNotFound);
  await iggy.deleteTopic(checkpoints.source);
}
