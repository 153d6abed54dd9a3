// What becomes of messages that cannot be stored: they are dropped, become dead letters, or halt their partition.
import { Fault } from '../../runtime/fault.ts';
import { describePartition } from '../../state/position.ts';
import type { Rejection } from '../../state/rejection.ts';
import { includes } from '../../state/runs.ts';
import type { PendingLetter } from '../../state/pending-letters.ts';
import { divide, ORPHAN, pick, slice } from '../buffer/chunk.ts';
import { type Lane, type Part, setAllAside, settleAll } from '../buffer/lane.ts';
import type { RejectedMessage } from '../destination.ts';
import type { Services } from '../services.ts';
import type { DeadLetters } from './dead-letters.ts';
import { describeRejection, type Notices } from './notices.ts';

interface Needs extends Pick<Services, 'spec'> {
  readonly deadLetters: DeadLetters;
  readonly notices: Notices;
}

/** A destination may quote a whole value, and checkpoints and dead letters have to fit Iggy's requests. */
const MAX_DETAIL_LENGTH = 1000;
/** While dead letters cannot be written, a few are tried, and the other messages are read again later. */
const PROBE_LETTERS = 8;
const WAYS_ON =
  'It goes on once the message can be stored, or when spec.rejected.action is deadLetter or drop.';

function toRejection(
  { cause, column, reason, detail, remedy }: Rejection,
  perhapsStored: boolean,
): Rejection {
  const rejection = { cause, column, reason, detail: detail?.slice(0, MAX_DETAIL_LENGTH), remedy };
  if (!perhapsStored) return rejection;
  return {
    ...rejection,
    cause: 'perhapsStored',
    reason: `An earlier attempt may have stored this row. ${reason}`,
  };
}

export class Rejections {
  private readonly needs: Needs;

  constructor(needs: Needs) {
    this.needs = needs;
  }

  /** Deals with the rejected messages, whose indexes count through the parts, and gives those that go on. */
  add(parts: readonly Part[], rejected: readonly RejectedMessage[]): Part[] {
    const byPlace = new Map(rejected.map((each) => [each.index, each]));
    if (this.needs.spec.rejected.action === 'halt') return this.halt(parts, byPlace);
    const [, others] = divide(parts, (_chunk, _index, place) => byPlace.has(place));
    this.reject(parts, rejected);
    return others;
  }

  /** Like `add` under deadLetter and drop, for a caller that knows the other messages. */
  reject(parts: readonly Part[], rejected: readonly RejectedMessage[]): void {
    const inOrder = rejected.toSorted((a, b) => a.index - b.index);
    let next = 0;
    for (const part of pick(
      parts,
      inOrder.map(({ index }) => index),
    )) {
      const { lane, offsets } = part.chunk;
      const rejections = Array.from(part.indexes, (index) =>
        toRejection(inOrder[next++]!, includes(lane.perhapsStored, offsets[index]!)),
      );
      this.dispose(part, rejections);
    }
  }

  /** Writes the letters of messages that were rejected before they were read again, and gives the other messages. */
  withoutRejected(all: Part): Part | undefined {
    const { spec, deadLetters } = this.needs;
    const { page, offsets, nextLetters, lane } = all.chunk;
    if (lane.pendingLetters.size === 0) return all;
    const letterOf = (index: number): PendingLetter | undefined => lane.pendingLetters.get(offsets[index]!);
    const [rejected, [others]] = divide([all], (_, index) => letterOf(index) !== undefined);
    // A pending letter of format 1 can outlast its history. The message that took its offset was stored like any other.
    const isCurrent = (index: number): boolean =>
      nextLetters !== undefined || page.timestamp(index) <= letterOf(index)!.until;
    const [[letters], done] = divide(
      rejected,
      (_, index) =>
        (spec.rejected.action !== 'drop' || nextLetters?.[index]!.kept === true) && isCurrent(index),
    );
    settleAll(done);
    if (letters) {
      const rejections = Array.from(letters.indexes, (index) => letterOf(index)!.rejection);
      deadLetters.add(letters, rejections, { needsCheckpoint: false });
    }
    return others;
  }

  private dispose(all: Part, allRejections: readonly Rejection[]): void {
    const { spec, deadLetters, notices } = this.needs;
    const { fault } = deadLetters;
    const count = fault ? PROBE_LETTERS : Infinity;
    const [part, rejections] = [slice([all], 0, count)[0]!, allRejections.slice(0, count)];
    const { redriven } = part.chunk.lane;
    if (fault) setAllAside(slice([all], count), { fault });
    notices.add(part, rejections);
    if (redriven) redriven.rejected += rejections.length;
    if (spec.rejected.action === 'drop') settleAll([part]);
    else this.keep(part, rejections);
  }

  /** Makes dead letters of the messages, whatever the spec's action. */
  keep(part: Part, rejections: readonly Rejection[]): void {
    const { spec, deadLetters } = this.needs;
    const { chunk, page, indexes } = part;
    indexes.forEach((index, at) => {
      const letter = { rejection: rejections[at]!, until: BigInt(page.timestamp(index)) };
      if (chunk.offsets[index] !== ORPHAN) chunk.lane.pendingLetters.set(chunk.offsets[index]!, letter);
    });
    chunk.lane.version++;
    // Until a checkpoint counts, another worker may yet store these messages as rows.
    deadLetters.add(part, rejections, { needsCheckpoint: spec.delivery === 'exactlyOnce' });
  }

  /** Sets aside each partition's first rejected message and all behind it, and gives those before. */
  private halt(parts: readonly Part[], rejected: ReadonlyMap<number, Rejection>): Part[] {
    const faults = new Map<Lane, Fault>();
    const [halted, before] = divide(parts, ({ lane, page }, index, place) => {
      const rejection = rejected.get(place);
      if (rejection && !faults.has(lane)) {
        const where = `offset ${page.offset(index)} in ${describePartition(page.source)}`;
        faults.set(
          lane,
          new Fault('Halted', `Halted at ${where}. ${describeRejection(rejection)} ${WAYS_ON}`),
        );
      }
      return faults.has(lane);
    });
    for (const part of halted) part.chunk.lane.setAside(part, { fault: faults.get(part.chunk.lane)! });
    return before;
  }
}
