// The messages that wait for one target.
import type { Fault } from '../../runtime/fault.ts';
import { countMessages, slice } from '../buffer/chunk.ts';
import type { Lane, Part } from '../buffer/lane.ts';
import type { Target } from '../destination.ts';
import { Blame, type Suspicion } from './blame.ts';

/** Messages that are encoded together. Those under suspicion stay apart from all others. */
export interface Batch {
  readonly parts: readonly Part[];
  readonly suspicion?: Suspicion | undefined;
  /** Why the target last refused them. */
  readonly refusal?: Fault | undefined;
  /** Whether a dry run has accepted the batch's one message, which the target had refused. */
  readonly isCleared?: boolean | undefined;
}

export class Queue {
  readonly target: Target;
  readonly blame = new Blame();
  /** These two count the messages that are under no suspicion, and their payloads. */
  count = 0;
  bytes = 0;
  inFlight = 0;
  suspectsInFlight = 0;
  /** Whether the last attempt failed for a reason that was not a row. */
  isFailing = false;
  /** This is set while a call to the target has been unanswered for long. */
  stall: { readonly fault: Fault; calls: number } | undefined;
  private parts: Part[] = [];
  /** Suspect batches are kept by the lane of their first message. Lanes take turns, so that a long search in one holds up no other. */
  private readonly suspects = new Map<Lane, Batch[]>();

  constructor(target: Target) {
    this.target = target;
  }

  get first(): Part | undefined {
    return this.parts[0];
  }

  get hasSuspects(): boolean {
    return this.suspects.size > 0;
  }

  get isEmpty(): boolean {
    return this.parts.length + this.suspects.size === 0;
  }

  add(parts: readonly Part[]): void {
    this.parts.push(...parts);
    this.tally(parts, 1);
  }

  putBack(batch: Batch): void {
    if (batch.parts.length === 0) return;
    if (batch.suspicion || batch.isCleared) {
      const { lane } = batch.parts[0]!.chunk;
      this.suspects.set(lane, [...(this.suspects.get(lane) ?? []), batch]);
    } else {
      this.parts = batch.parts.concat(this.parts);
      this.tally(batch.parts, 1);
    }
  }

  /** Takes the next lane's newest batch, so that its search reaches single rows before it spreads. */
  takeSuspects(): Batch {
    const [lane, batches] = this.suspects.entries().next().value!;
    this.suspects.delete(lane);
    if (batches.length > 1) this.suspects.set(lane, batches);
    return batches.pop()!;
  }

  /** Takes whole parts until they have `maxBytes`, and never more than `maxCount` messages. */
  take(maxCount: number, maxBytes: number): Batch {
    let [whole, count, bytes] = [0, 0, 0];
    for (; whole < this.parts.length && count < maxCount && bytes < maxBytes; whole++) {
      count += this.parts[whole]!.indexes.length;
      bytes += this.parts[whole]!.bytes;
    }
    const parts = this.parts.splice(0, whole);
    this.tally(parts, -1);
    this.putBack({ parts: slice(parts, maxCount) });
    return { parts: slice(parts, 0, maxCount) };
  }

  /** Takes out the parts that pass the test, or else all. */
  remove(test: (part: Part) => boolean = () => true): Part[] {
    const all = [{ parts: this.take(Infinity, Infinity).parts }, ...[...this.suspects.values()].flat()];
    this.suspects.clear();
    for (const batch of all) this.putBack({ ...batch, parts: batch.parts.filter((part) => !test(part)) });
    return all.flatMap(({ parts }) => parts.filter(test));
  }

  private tally(parts: readonly Part[], sign: 1 | -1): void {
    this.count += sign * countMessages(parts);
    for (const { bytes } of parts) this.bytes += sign * bytes;
  }
}
