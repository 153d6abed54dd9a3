// Opens a lane where the last worker left its partition, after publishing what that worker had recorded.
import { Fault } from '../../runtime/fault.ts';
import { Semaphore } from '../../runtime/semaphore.ts';
import type { Tasks } from '../../runtime/tasks.ts';
import type { PartitionProgress } from '../../state/checkpoint-format.ts';
import { type Mark, nextOffset, isAt } from '../../state/position.ts';
import { receiptsOf, resume, settledThrough } from '../../state/resume.ts';
import { type Lane, sourcesOf } from '../buffer/lane.ts';
import type { Receipt } from '../destination.ts';
import type { FileScheduler } from '../files/file-scheduler.ts';
import type { Services } from '../services.ts';
import type { Committer } from './committer.ts';
import { reportLostCheckpoints } from './own-topics.ts';
import { type Publisher, reportRepeats } from './publisher.ts';

interface Needs extends Pick<Services, 'spec' | 'iggy' | 'checkpoints' | 'destination' | 'problems'> {
  readonly tasks: Tasks;
  readonly committer: Committer;
  readonly publisher: Publisher;
  readonly fileScheduler: FileScheduler | undefined;
}

const PARALLEL_CALLS = 8;
const PATIENCE_MS = 500;
const SLOW = new Fault('IggyUnavailable', 'Iggy is slow to say where reading goes on.');

export class Recovery {
  private readonly needs: Needs;
  private readonly calls = new Semaphore(PARALLEL_CALLS, PATIENCE_MS);
  /** The receipts that lanes have inherited, each with the lanes that wait for it. */
  private readonly flushes = new Map<Receipt, { lanes: Lane[]; result: Promise<'published' | 'gone'> }>();

  constructor(needs: Needs) {
    this.needs = needs;
  }

  /** The checkpoints must have been read. The lane's position is where to begin if nothing is stored. */
  async open(lane: Lane): Promise<void> {
    const { iggy, checkpoints, fileScheduler, problems, tasks, committer } = this.needs;
    const board = problems.holding(() => [lane.source]);
    const ask = <T>(call: () => Promise<T>): Promise<T> =>
      tasks.retry(() => this.calls.run(call), { board, slow: SLOW });
    const startFrom = lane.position;
    const last = checkpoints.state.partitions[lane.key];
    const receipts = receiptsOf(checkpoints.state, lane.key);
    // The lag is known from here on, even if the lane cannot be opened.
    const unfinished = resume({
      last,
      startFrom,
      storedOffset: undefined,
      storedMark: undefined,
      isGone: true,
    });
    [lane.position, lane.due] = [unfinished.position, unfinished.pending];

    const stored = await ask(() => iggy.getOffset(lane.consumer, lane.source));
    const storedOffset = stored === undefined ? undefined : Number(stored);
    const storedMark = await ask(() => this.markBeyond(lane, last, storedOffset));
    const isFinished =
      last &&
      'after' in last.position &&
      settledThrough(last, storedOffset) === Number(last.position.after.offset);
    const flushed = await Promise.all(
      (isFinished || storedMark ? [] : receipts).map((receipt) => this.publish(receipt, lane)),
    );
    const found = resume({ last, startFrom, storedOffset, storedMark, isGone: flushed.includes('gone') });
    if (found.repeats) reportRepeats(this.needs);
    // A worker that is still alive may have committed since the checkpoints were read.
    if (
      storedMark &&
      (await checkpoints.read().catch(() => undefined))?.partitions[lane.key]?.record === last?.record
    )
      reportLostCheckpoints(this.needs);

    tasks.throwIfAborted();
    lane.position = found.position;
    lane.due = found.pending;
    lane.pendingLetters = found.pendingLetters;
    lane.incarnation = last?.incarnation;
    lane.staleThrough = last?.staleThrough;
    lane.redriven = last?.redriven && { ...last.redriven };
    lane.order = last?.order;
    lane.claim = storedMark ? undefined : last?.claim;
    await fileScheduler?.resolveClaim(lane);
    lane.isOpen = true;
    committer.adopt(lane, last?.record, storedOffset);
    if (storedMark || receipts.length > 0) lane.version++;
  }

  /** Gives the message at the stored offset, if that is past the checkpoint and the checkpoint's history still stands. */
  private async markBeyond(
    { source }: Lane,
    last: PartitionProgress | undefined,
    storedOffset?: number,
  ): Promise<Mark | undefined> {
    const { iggy } = this.needs;
    const offset = BigInt(settledThrough(last, storedOffset));
    if (offset < ((last && nextOffset(last.position)) ?? 0n)) return undefined;
    if (last && 'after' in last.position) {
      const { after } = last.position;
      const found = await iggy.markAt(source, { offset: after.offset });
      // Retention may have removed the checkpoint's message since.
      if (!found || !(isAt(found, after) || found.offset > after.offset)) return undefined;
    } else if (last && last.staleThrough === undefined) return undefined;
    const mark = await iggy.markAt(source, { offset });
    return mark?.offset === offset ? mark : undefined;
  }

  private publish(receipt: Receipt, lane: Lane): Promise<'published' | 'gone'> {
    const { publisher, tasks, problems } = this.needs;
    if (!this.flushes.has(receipt)) {
      const lanes: Lane[] = [];
      const board = problems.holding(() => sourcesOf(lanes));
      this.flushes.set(receipt, { lanes, result: publisher.publish(receipt, tasks, board) });
    }
    const { lanes, result } = this.flushes.get(receipt)!;
    lanes.push(lane);
    return result;
  }
}
