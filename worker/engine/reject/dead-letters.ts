// Writes dead letters to Iggy. While that fails, the partitions that have letters are held.
import { isIggyError, type OutgoingMessage } from '../../iggy/client.ts';
import { asFault, Fault } from '../../runtime/fault.ts';
import { release } from '../../runtime/release.ts';
import type { Tasks } from '../../runtime/tasks.ts';
import { encodeLetter, LETTER_TOPIC } from '../../state/dead-letter-format.ts';
import { sendOrCreate } from '../../state/own-topics.ts';
import type { Rejection } from '../../state/rejection.ts';
import type { Budget } from '../buffer/budget.ts';
import { lanesOf, type Part, setAllAside, sourcesOf } from '../buffer/lane.ts';
import type { Services } from '../services.ts';

interface Needs extends Pick<
  Services,
  'iggy' | 'deadLetterTopic' | 'consumer' | 'checkpoints' | 'problems' | 'tally' | 'clock'
> {
  readonly tasks: Tasks;
  readonly budget: Budget;
  /** Reports memory that only a checkpoint can free, so that a commit can come early. */
  awaitCheckpoint(bytes: number): void;
}

interface Letters {
  readonly part: Part;
  readonly rejections: readonly Rejection[];
  /** The memory that the rejections take, beyond the page. */
  readonly bytes: number;
}

/** With base64 and JSON around it, a request of this size stays under Iggy's default limit of 2 MB. */
const REQUEST_BYTES = 1024 * 1024;
const ENVELOPE_BYTES = 200;
/** A rejection's objects take a third of this beyond its text, and the rest is the garbage that V8 lets grow beside them. */
const REJECTION_BYTES = 900;

export function footprintOf(rejections: readonly Rejection[]): number {
  return rejections.reduce(
    (sum, { reason, detail = '' }) => sum + REJECTION_BYTES + reason.length + detail.length,
    0,
  );
}

export function unwritableDeadLetters(
  { deadLetterTopic }: Pick<Services, 'deadLetterTopic'>,
  error: unknown,
  consequence: string,
): Fault {
  const { message, transient } = asFault(error);
  const cause = isIggyError(error, 'tooLarge')
    ? `${message} Raise http.max_request_size in Iggy to 2 MB.`
    : message;
  return new Fault(
    'DeadLettersUnavailable',
    `The dead-letter topic ${deadLetterTopic.stream}/${deadLetterTopic.topic} cannot be written, so ${consequence}. ${cause} Or set spec.rejected.action to drop.`,
    { transient },
  );
}

export class DeadLetters {
  /** Why the last letters could not be written. */
  fault: Fault | undefined;
  /** The memory that the rejections of unwritten letters take. */
  bytes = 0;
  private readonly needs: Needs;
  private readonly queue: Letters[] = [];
  /** The letters that no checkpoint has recorded, the oldest first. */
  private readonly unrecorded: Letters[] = [];
  private writing: Promise<void> | undefined;

  constructor(needs: Needs) {
    this.needs = needs;
  }

  get unrecordedCount(): number {
    return this.unrecorded.length;
  }

  /** Takes a rejection for each message, and settles the messages once Iggy has their letters. */
  add(part: Part, rejections: readonly Rejection[], { needsCheckpoint }: { needsCheckpoint: boolean }): void {
    const bytes = footprintOf(rejections);
    const letters = { part: part.chunk.lane.repack(part), rejections, bytes };
    this.needs.budget.take(bytes);
    this.bytes += bytes;
    (needsCheckpoint ? this.unrecorded : this.queue).push(letters);
    if (needsCheckpoint) this.needs.awaitCheckpoint(bytes + letters.part.page.footprint);
    else void this.write();
  }

  /** Call this once a checkpoint has counted, with the `unrecordedCount` from when it was cut. */
  recorded(count: number): Promise<void> | undefined {
    for (const letters of this.unrecorded.splice(0, count)) this.queue.push(letters);
    return count > 0 ? this.write() : undefined;
  }

  private write(): Promise<void> {
    return (this.writing ??= this.needs.tasks.start(async () => {
      while (this.queue.length > 0) await this.writeAll(this.queue.splice(0));
      this.writing = undefined;
    }));
  }

  private async writeAll(all: readonly Letters[]): Promise<void> {
    const { tasks, budget, tally, problems } = this.needs;
    const parts = all.map(({ part }) => part);
    const board = problems.holding(() => sourcesOf(lanesOf(parts)));
    const slow = (): Fault => new Fault('DeadLettersUnavailable', 'Iggy is slow to take dead letters.');
    let fault: Fault | undefined;
    for (const request of this.requests(all)) {
      const result = await tasks.tryQuickly(() => tasks.watch(this.send(request), slow, board));
      if ('fault' in result && (fault = result.fault)) break;
      for (const { payload } of request) release(payload);
    }
    this.fault = fault;
    const bytes = all.reduce((sum, letters) => sum + letters.bytes, 0);
    this.bytes -= bytes;
    budget.release(bytes);
    if (fault) return setAllAside(parts, { fault });
    for (const part of parts) {
      tally.deadLetters += part.indexes.length;
      const { lane, offsets } = part.chunk;
      for (const index of part.indexes) lane.pendingLetters.delete(offsets[index]!);
      lane.settle(part);
    }
  }

  private *requests(all: readonly Letters[]): Generator<OutgoingMessage[]> {
    const { consumer, checkpoints, clock } = this.needs;
    const common = {
      consumer,
      redrives: 0,
      rejectedAt: new Date(clock.now()).toISOString(),
      redrivenAtReplay: checkpoints.state.redrivenAtReplay,
    };
    let request: OutgoingMessage[] = [];
    let bytes = 0;
    for (const { part, rejections } of all) {
      for (const [at, index] of part.indexes.entries()) {
        for (const piece of encodeLetter({
          ...common,
          message: part.page.message(index),
          rejection: rejections[at]!,
          ...part.chunk.nextLetters?.[index],
        })) {
          const size = piece.payload.length + ENVELOPE_BYTES;
          if (request.length > 0 && bytes + size > REQUEST_BYTES) {
            yield request;
            [request, bytes] = [[], 0];
          }
          request.push(piece);
          bytes += size;
        }
      }
    }
    yield request;
  }

  private async send(request: readonly OutgoingMessage[]): Promise<void> {
    const { iggy, deadLetterTopic } = this.needs;
    const target = { ...deadLetterTopic, partition: 0 };
    try {
      await sendOrCreate(iggy, target, request, LETTER_TOPIC);
    } catch (error) {
      throw unwritableDeadLetters(this.needs, error, 'partitions with a rejected message wait');
    }
  }
}
