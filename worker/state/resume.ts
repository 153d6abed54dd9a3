// Where a partition goes on, given its last checkpoint and its stored offset.
import type { CheckpointState, PartitionProgress } from './checkpoint-format.ts';
import { type Mark, nextOffset, type Position } from './position.ts';
import { clip, fromSteps, NO_RUNS, type Runs, runsOf, union } from './runs.ts';
import { unpackPendingLetters, type PendingLetter } from './pending-letters.ts';

export interface Resumption {
  readonly position: Position;
  /** The messages before the position that are not settled. */
  readonly pending: Runs;
  readonly pendingLetters: Map<number, PendingLetter>;
  /** Whether messages are stored again whose rows may be visible. */
  readonly repeats: boolean;
}

export interface Findings {
  readonly last: PartitionProgress | undefined;
  /** Where to begin if nothing is stored. */
  readonly startFrom: Position;
  readonly storedOffset: number | undefined;
  /** The message at a stored offset that is past the checkpoint, if both are of one history. */
  readonly storedMark: Mark | undefined;
  /** Whether one of the checkpoint's receipts can no longer be published. */
  readonly isGone: boolean;
}

/** The receipts that must be published before a partition goes on. */
export function receiptsOf(state: CheckpointState, key: string): CheckpointState['unpublished'][string] {
  const last = state.partitions[key];
  const all = (last && state.unpublished[last.record]) ?? [];
  return last?.receipts?.flatMap((index) => all[index] ?? []) ?? all;
}

/** The offset is stored last of all, so every message up to it is settled, whatever an older checkpoint says. */
export function settledThrough(last: PartitionProgress | undefined, storedOffset = -1): number {
  return storedOffset > (last?.staleThrough ?? -1) ? storedOffset : -1;
}

export function resume({ last, startFrom, storedOffset, storedMark, isGone }: Findings): Resumption {
  if (!last || storedMark) {
    const behindOffset = storedOffset === undefined ? startFrom : { offset: BigInt(storedOffset + 1) };
    const position = storedMark ? { after: storedMark } : behindOffset;
    return { position, pending: NO_RUNS, pendingLetters: new Map(), repeats: false };
  }
  const from = settledThrough(last, storedOffset) + 1;
  const isFinished = 'after' in last.position && Number(last.position.after.offset) + 1 === from;
  const fallback = isGone && !isFinished ? last.fallback : undefined;
  const position = fallback ?? last.position;
  const to = Number(nextOffset(position) ?? Infinity);

  const pendingLetters = new Map(
    [...unpackPendingLetters(last.owed)].filter(([offset]) => offset >= from && offset < to),
  );
  const repeated = isGone ? clip(fromSteps(last.unpublished ?? []), from) : NO_RUNS;
  const pending = [fromSteps(last.pending ?? []), repeated, runsOf(pendingLetters.keys())].reduce(union);
  return {
    position,
    pending: clip(pending, from, to),
    pendingLetters,
    repeats: fallback !== undefined || repeated.length > 0,
  };
}
