// One partition in the engine: its ledger, and whether trouble holds it. A message that cannot be stored for now gives
// its memory back and is read again at the next retry, so trouble costs other partitions nothing.
import type { PartitionName } from '../../iggy/client.ts';
import type { Fault } from '../../runtime/fault.ts';
import { Signal } from '../../runtime/signal.ts';
import type { PartitionProgress } from '../../state/checkpoint-format.ts';
import type { Position } from '../../state/position.ts';
import type { Place } from '../../state/redrives.ts';
import {
  clip,
  countOf,
  fromSteps,
  includes,
  NO_RUNS,
  type Runs,
  subtract,
  toSteps,
  union,
} from '../../state/runs.ts';
import type { Filed } from '../files/store.ts';
import type { Budget } from './budget.ts';
import { type Chunk, type ChunkPart, divide, State } from './chunk.ts';
import { type Arrival, Ledger, runsOfPart } from './ledger.ts';

export type Part = ChunkPart<Lane>;

export interface Trouble {
  readonly fault: Fault;
  /** Whether later messages may show that these are at fault, so that the lane reads on. */
  readonly needsEvidence?: boolean;
}

export interface LaneOptions {
  readonly budget: Budget;
  /** halt: no message may be on its way while an earlier page is. files: messages go into drafts, in their order. */
  readonly mode: 'rows' | 'halt' | 'files';
}

/** With more messages than this set aside, the search for evidence goes on at the pace of the retries. */
const FEW_MESSAGES = 1000;
/** A checkpoint lists every run that is set aside, and this limit keeps it small. */
const MAX_RUNS_ASIDE = 10_000;
/** Bisecting is slow, and a lane that read on meanwhile would take all the memory. */
const MAX_SUSPECT_CHUNKS = 2;

export class Lane extends Ledger implements Place {
  readonly source: PartitionName;
  readonly key: string;
  readonly consumer: string;
  /** This signal is notified when the lane may have become readable, or its trouble has begun or ended. */
  readonly changes = new Signal();
  /** The lane does not read while the flush of any of these streams fails. */
  readonly stuckStreams = new Set<string>();
  /** Whether the position has been found. */
  isOpen = false;
  /** Whether the position is known to belong to Iggy's present history. */
  isVerified = false;
  incarnation: string | undefined;
  /** Messages that Iggy has beyond the position, as far as is known. */
  unread = 0;
  /** The file that is about to be written, or was when the last worker stopped. */
  claim: PartitionProgress['claim'];
  /** Messages that a file holds already. */
  filed: Filed | undefined;
  /** Whether the lane's messages wait in Iggy, because its drafts have no room for them. */
  isHeldBack = false;
  /** Messages that an attempt with an unknown outcome may have stored. */
  perhapsStored: Runs = NO_RUNS;
  trouble: Trouble | undefined;
  /** Whether the lane waits for its next retry. */
  isPaused = false;
  /** Whether much is set aside for want of evidence, so that new messages come before those. */
  isSearching = false;
  /** Whether the next retry is wanted at once. */
  isRetryWanted = false;

  private readonly mode: LaneOptions['mode'];
  private readonly suspectChunks = new Set<Chunk<Lane>>();

  constructor({ source, key, consumer }: Place, position: Position, { budget, mode }: LaneOptions) {
    super(position, budget);
    this.source = source;
    this.key = key;
    this.consumer = consumer;
    this.mode = mode;
  }

  /** The lag leaves out messages that are set aside with no trouble, since those are the ones that Iggy no longer has. */
  get lag(): number {
    return this.unread + this.unfinished - (this.trouble ? 0 : countOf(this.aside));
  }

  /** Whether the lane tries a few messages before it takes memory for many. */
  get isProbing(): boolean {
    return this.mode !== 'files' && this.trouble !== undefined && !this.trouble.needsEvidence;
  }

  /** Whether the last retry is over and has failed. */
  get awaitsRetry(): boolean {
    return this.isPaused || this.aside.length > 0;
  }

  /** Whether the lane may take any messages now, new or due. */
  get mayRead(): boolean {
    const isStepwise = this.mode === 'halt' || this.isProbing || this.isSearching;
    return (
      !this.isPaused &&
      !this.isHeldBack &&
      this.stuckStreams.size === 0 &&
      this.suspectChunks.size < MAX_SUSPECT_CHUNKS &&
      !(isStepwise && this.count(State.open) > 0)
    );
  }

  /** Whether the lane may take new messages. Due ones come first, except in a search for evidence. */
  get mayReadNew(): boolean {
    return this.due.length === 0
      ? this.aside.length < 2 * MAX_RUNS_ASIDE
      : this.isSearching && this.due.length < 2 * MAX_RUNS_ASIDE;
  }

  /** Opens those of the first `length` messages that were due. Due offsets that the page passes over have no message. */
  reopen(arrival: Arrival, length: number): Part[] {
    const all = this.open(arrival);
    const { offsets } = all.chunk;
    const [due, others] = divide([all], (_, index) => index < length && includes(this.due, offsets[index]!));
    if (due.length === 0) this.version++;
    this.forgetDue(offsets[length - 1]! + 1);
    for (const part of others) this.move(part, State.closed);
    return due;
  }

  /** Call it once the due messages before the offset have been opened again. Iggy no longer has the others. */
  forgetDue(offset: number): void {
    this.due = clip(this.due, offset);
    this.review();
  }

  /** Iggy shows none of the due messages. That is no proof, so they are looked for again when the partition changes. */
  shelveDue(): void {
    this.aside = union(this.aside, this.due);
    this.due = NO_RUNS;
    this.endTrouble();
  }

  /** The partition may have changed, so messages that Iggy did not show are looked for again. */
  noteChange(): void {
    if (this.trouble) this.changes.notify();
    else this.retry();
  }

  /** Whether the messages may be written now. If not, they are given back, to be read again later. */
  admit(part: ChunkPart<this>): boolean {
    // Files and halts depend on the order, and a poll can be under way while earlier messages are set aside.
    const isOutOfTurn = this.mode !== 'rows' && this.due[0]! < part.chunk.offsets[part.indexes[0]!]!;
    if (this.isPaused) this.setAside(part, this.trouble!);
    else if (isOutOfTurn) this.repeat(part);
    else return true;
    return false;
  }

  notePerhapsStored(part: Part): void {
    this.perhapsStored = union(clip(this.perhapsStored, this.finishedThrough + 1), runsOfPart(part));
  }

  noteRefusal({ chunk }: Part): void {
    this.suspectChunks.add(chunk);
  }

  setAside(part: ChunkPart<this>, trouble: Trouble): void {
    this.aside = union(this.aside, runsOfPart(part));
    if (!trouble.needsEvidence || this.mode !== 'rows') {
      this.trouble = { fault: trouble.fault };
      this.isPaused = true;
      this.isSearching = false;
    } else if (!(this.isPaused && this.isProbing)) {
      this.trouble = trouble;
      this.isSearching = countOf(this.aside) + countOf(this.due) > FEW_MESSAGES;
      this.isPaused ||= this.isSearching;
    }
    this.move(part, State.closed);
  }

  /** A file holds these messages, of which none is in memory. */
  settleOffsets(offsets: Runs): void {
    this.spooled = subtract(this.spooled, offsets);
    this.due = subtract(this.due, offsets);
    this.aside = subtract(this.aside, offsets);
    this.version++;
    if (this.aside.length === 0) this.endTrouble();
  }

  /** The draft of these messages is gone. They are read again at once, or with trouble at the next retry. */
  repeatOffsets(offsets: Runs, trouble?: Trouble): void {
    this.spooled = subtract(this.spooled, offsets);
    if (trouble) {
      this.aside = union(this.aside, offsets);
      this.trouble = { fault: trouble.fault };
      this.isPaused = true;
    } else this.makeDue(offsets);
    this.review();
  }

  /** Asks for the next retry at once, since the target has accepted other rows. */
  noteEvidence(): void {
    this.isSearching = false;
    this.isRetryWanted = true;
    this.changes.notify();
  }

  retry(): void {
    this.makeDue(this.aside);
    this.aside = NO_RUNS;
    this.isPaused = this.isRetryWanted = false;
    this.changes.notify();
  }

  override rewind(offset: number): void {
    super.rewind(offset);
    this.perhapsStored = clip(this.perhapsStored, 0, offset);
    if (offset <= (this.filed?.from ?? -1)) this.filed = undefined;
    const claimed = toSteps(clip(fromSteps(this.claim?.offsets ?? []), 0, offset));
    this.claim = this.claim && claimed.length > 0 ? { ...this.claim, offsets: claimed } : undefined;
    this.review();
  }

  protected override move(part: ChunkPart<this>, to: State): void {
    const { chunk } = part;
    const wasOpen = chunk.counts[State.open] > 0;
    super.move(part, to);
    const isFinished = wasOpen && chunk.counts[State.open] === 0;
    if (isFinished) this.suspectChunks.delete(chunk);
    // A retry has succeeded, so the lane reads the rest of the due messages at full pace.
    if (isFinished && chunk.isReread && this.aside.length === 0 && !this.isRereading()) this.endTrouble();
    else this.review();
  }

  /** A retry of messages that went into a draft has succeeded only once their file is stored. */
  private isRereading(): boolean {
    if (this.spooled.length > 0) return true;
    return [...this.chunks].some(({ isReread, counts }) => isReread && counts[State.open] > 0);
  }

  /** Trouble is over once nothing is left of the messages that had it. */
  private review(): void {
    if (this.trouble && this.aside.length + this.due.length === 0 && !this.isRereading()) this.endTrouble();
    else this.changes.notify();
  }

  private endTrouble(): void {
    this.trouble = undefined;
    this.isPaused = this.isSearching = this.isRetryWanted = false;
    this.changes.notify();
  }
}

export function lanesOf(parts: readonly Part[]): Set<Lane> {
  return new Set(parts.map(({ chunk }) => chunk.lane));
}

export function sourcesOf(lanes: Iterable<Lane>): PartitionName[] {
  return Array.from(lanes, ({ source }) => source);
}

export function settleAll(parts: readonly Part[]): void {
  for (const part of parts) part.chunk.lane.settle(part);
}

export function setAllAside(parts: readonly Part[], trouble: Trouble): void {
  for (const part of parts) part.chunk.lane.setAside(part, trouble);
}
