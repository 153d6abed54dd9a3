// Which messages of one partition are not settled. Every message before the position is settled, or in a chunk, or
// known only by its offset: in the draft of a file, or to be read again, since Iggy is the buffer. Messages may settle in any order.
import { Page } from '../../iggy/page.ts';
import type { PartitionProgress } from '../../state/checkpoint-format.ts';
import { type Order, rewound } from '../../state/order.ts';
import { lastOffset, type Position } from '../../state/position.ts';
import { appendRun, clip, countOf, includes, NO_RUNS, type Runs, toSteps, union } from '../../state/runs.ts';
import { packPendingLetters, type PendingLetter } from '../../state/pending-letters.ts';
import type { Budget } from './budget.ts';
import { type Chunk, type ChunkPart, messagesOf, ORPHAN, partOf, State, upTo } from './chunk.ts';

/** What a chunk takes beyond its page, for itself and for each message. */
const CHUNK_BYTES = 1000;
const MESSAGE_BYTES = 13;

export type Arrival = Pick<Chunk<never>, 'page' | 'isReread' | 'readAt'> &
  Partial<Pick<Chunk<never>, 'offsets' | 'nextLetters'>>;

function footprintOf({ page }: Chunk<unknown>): number {
  return page.footprint + CHUNK_BYTES + page.length * MESSAGE_BYTES;
}

function offsetsOf(page: Page): Float64Array {
  const offsets = new Float64Array(page.length);
  for (let index = 0; index < offsets.length; index++) offsets[index] = page.offset(index);
  return offsets;
}

export function runsOfPart({
  chunk: { offsets },
  indexes,
}: Pick<ChunkPart<unknown>, 'chunk' | 'indexes'>): Runs {
  const runs: number[] = [];
  for (const index of indexes)
    if (offsets[index] !== ORPHAN) appendRun(runs, offsets[index]!, offsets[index]! + 1);
  return runs;
}

export class Ledger {
  /** The position stands behind the last message that was read. */
  position: Position;
  /** The messages to read again now. */
  due: Runs = NO_RUNS;
  /** Counts the times that messages have become due. */
  timesDue = 0;
  /** The rejected messages whose dead letters may not be in Iggy yet, by offset. */
  pendingLetters = new Map<number, PendingLetter>();
  /** A stored offset up to this one may date from before a replay or a change of history. */
  staleThrough: number | undefined;
  redriven: PartitionProgress['redriven'];
  order: Order | undefined;
  /** The messages that have left memory for the draft of a file. */
  spooled: Runs = NO_RUNS;
  /** The version rises whenever a checkpoint would differ from the last. */
  version = 0;
  /** The messages to read again later. */
  protected aside: Runs = NO_RUNS;
  protected readonly chunks = new Set<Chunk<this>>();
  private readonly budget: Budget;
  /** For each change of Iggy's history, the first offset that it concerned. */
  private readonly rewoundTo: number[] = [];

  constructor(position: Position, budget: Budget) {
    this.position = position;
    this.budget = budget;
  }

  /** Counts the times that Iggy's history was found changed. */
  get rewinds(): number {
    return this.rewoundTo.length;
  }

  /** The messages that have been read and are not settled, or not visible. */
  get unfinished(): number {
    const inChunks = this.count(State.open) + this.count(State.unpublished);
    return inChunks + countOf(this.due) + countOf(this.aside) + countOf(this.spooled);
  }

  /** Every message up to this offset is settled and visible. */
  get finishedThrough(): number {
    const first = [
      this.due,
      this.aside,
      this.spooled,
      this.runs(State.open),
      this.runs(State.unpublished),
    ].map((runs) => runs[0] ?? Infinity);
    return Math.min(lastOffset(this.position) + 1, ...first) - 1;
  }

  /** `reasons` collects the distinct rejections of all partitions in one checkpoint, which limits their number. */
  progress(reasons: Set<object>): PartitionProgress {
    const pending = [this.due, this.aside, this.spooled, this.runs(State.open)].reduce(union);
    const unpublished = this.runs(State.unpublished);
    // A message can be dropped, or removed by retention, before its dead letter is written.
    for (const offset of this.pendingLetters.keys())
      if (!includes(pending, offset)) this.pendingLetters.delete(offset);
    return {
      position: this.position,
      owed: this.pendingLetters.size > 0 ? packPendingLetters(this.pendingLetters, reasons) : undefined,
      pending: pending.length > 0 ? toSteps(pending) : undefined,
      unpublished: unpublished.length > 0 ? toSteps(unpublished) : undefined,
      staleThrough: this.staleThrough,
      redriven: this.redriven && { ...this.redriven },
      order: this.order,
    };
  }

  /** Opens all the messages of a page, which the caller has moved the position past or taken out of `due`. */
  open({ page, isReread, readAt, offsets = offsetsOf(page), nextLetters }: Arrival): ChunkPart<this> {
    const states = new Uint8Array(page.length);
    const counts: Chunk<this>['counts'] = [page.length, 0, 0];
    const chunk = { lane: this, page, offsets, states, counts, nextLetters, isReread, readAt };
    this.chunks.add(chunk);
    this.budget.take(footprintOf(chunk));
    return partOf(chunk, upTo(page.length));
  }

  /** The messages are stored and visible, or dead letters, or dropped. */
  settle(part: ChunkPart<this>): void {
    this.version++;
    this.move(part, State.closed);
  }

  /** The messages are stored, and wait to be published. */
  hide(part: ChunkPart<this>): void {
    this.version++;
    this.move(part, State.unpublished);
  }

  /** The messages are to be read again at once, as when their rows will never be published. */
  repeat(part: ChunkPart<this>): void {
    this.makeDue(runsOfPart(part));
    this.settle(part);
  }

  spool(part: ChunkPart<this>): void {
    this.spooled = union(this.spooled, runsOfPart(part));
    this.move(part, State.closed);
  }

  /** Gives those of the offsets that mean the same messages as they did when `rewinds` had this value. */
  unchangedSince(rewinds: number, offsets: Runs): Runs {
    return clip(offsets, 0, Math.min(...this.rewoundTo.slice(rewinds)));
  }

  /** A part keeps its whole page in memory, so a small one that will wait gets a page of its own. */
  repack(part: ChunkPart<this>): ChunkPart<this> {
    const { chunk, indexes, bytes } = part;
    if (indexes.length === chunk.page.length || 2 * bytes > chunk.page.footprint) return part;
    const copy = this.open({
      ...chunk,
      page: Page.of(messagesOf([part])),
      offsets: Float64Array.from(indexes, (index) => chunk.offsets[index]!),
      nextLetters: chunk.nextLetters && Array.from(indexes, (index) => chunk.nextLetters![index]!),
    });
    this.move(part, State.closed);
    return copy;
  }

  /**
   * The offsets from `offset` on no longer mean the messages that were read there. Those in memory are still stored,
   * but cannot be read again. Call it before the position moves.
   */
  rewind(offset: number): void {
    this.staleThrough = Math.max(this.staleThrough ?? -1, lastOffset(this.position));
    this.due = clip(this.due, 0, offset);
    this.aside = clip(this.aside, 0, offset);
    this.spooled = clip(this.spooled, 0, offset);
    for (const rejected of this.pendingLetters.keys())
      if (rejected >= offset) this.pendingLetters.delete(rejected);
    for (const { offsets } of this.chunks)
      for (let index = 0; index < offsets.length; index++)
        if (offsets[index]! >= offset) offsets[index] = ORPHAN;
    this.order &&= rewound(this.order, offset);
    this.rewoundTo.push(offset);
    this.version++;
  }

  protected makeDue(runs: Runs): void {
    if (runs.length > 0) this.timesDue++;
    this.due = union(this.due, runs);
  }

  protected count(state: State): number {
    let count = 0;
    for (const { counts } of this.chunks) count += counts[state];
    return count;
  }

  protected move({ chunk, indexes }: ChunkPart<this>, to: State): void {
    const { states, counts } = chunk;
    const from = states[indexes[0]!] as State;
    for (let at = 0; at < indexes.length; at++) states[indexes[at]!] = to;
    counts[from] -= indexes.length;
    counts[to] += indexes.length;
    if (counts[State.closed] === states.length) this.chunks.delete(chunk);
    if (from !== State.open || counts[State.open] > 0) return;
    chunk.page.release();
    this.budget.release(footprintOf(chunk));
  }

  private runs(state: State): Runs {
    let all = NO_RUNS;
    for (const { counts, states, offsets } of this.chunks) {
      if (counts[state] === 0) continue;
      const runs: number[] = [];
      for (let index = states.indexOf(state); index < states.length; index++) {
        const offset = offsets[index]!;
        if (states[index] === state && offset !== ORPHAN) appendRun(runs, offset, offset + 1);
      }
      all = union(all, runs);
    }
    return all;
  }
}
