// Records progress in Iggy: first a checkpoint, then under exactlyOnce the flushes and dead letters that it promises,
// and the consumer offsets last. Only the checkpoint is shared; all that follows fails or succeeds by itself.
import { randomUUID } from 'node:crypto';
import { millis } from '../../../crds/fields.ts';
import { asFault, Fault } from '../../runtime/fault.ts';
import { Semaphore } from '../../runtime/semaphore.ts';
import { Signal } from '../../runtime/signal.ts';
import type { Tasks } from '../../runtime/tasks.ts';
import { within } from '../../runtime/timeout.ts';
import type { ProgressRecord } from '../../state/checkpoint-format.ts';
import { lastOffset } from '../../state/position.ts';
import type { Budget } from '../buffer/budget.ts';
import { countMessages } from '../buffer/chunk.ts';
import type { Lane, Part } from '../buffer/lane.ts';
import type { Receipt } from '../destination.ts';
import type { DeadLetters } from '../reject/dead-letters.ts';
import type { Services } from '../services.ts';
import { canDoWithoutCheckpoints, checkpointsUnavailable, reportLostCheckpoints } from './own-topics.ts';
import type { Publisher } from './publisher.ts';
import { type Cut, cut, toRecord } from './record.ts';
import { StoredOffset } from './stored-offset.ts';

interface Needs extends Pick<Services, 'spec' | 'iggy' | 'checkpoints' | 'destination' | 'problems' | 'log'> {
  readonly tasks: Tasks;
  readonly budget: Budget;
  readonly publisher: Publisher;
  readonly deadLetters: Pick<DeadLetters, 'unrecordedCount' | 'recorded'>;
}

/** What Iggy has stored of one lane's progress. */
interface Committed {
  /** The record that the lane was opened from. */
  readonly inherited: string | undefined;
  readonly offset: StoredOffset;
  version: number;
}

const PARALLEL_CALLS = 8;
/** A commit waits this long for the steps that follow its checkpoint, and then leaves them to go on alone. */
const PATIENCE_MS = 1000;
/** The checkpoints are read this often, to notice their loss and requests for a redrive. */
const READ_EVERY_MS = 2000;
const READ_AFTER_FAILURE_MS = 10_000;
/** A commit is made early once this share of the memory waits for one. */
const WAITING_SHARE = 0.25;
/** What the ledger keeps of a message whose rows are not visible yet. */
const HIDDEN_BYTES = 13;
const SLOW = new Fault(
  'CheckpointsUnavailable',
  'Iggy is slow to take a checkpoint, so no progress is recorded.',
);

export class Committer {
  private readonly needs: Needs;
  private readonly writer = randomUUID();
  private readonly committed = new Map<Lane, Committed>();
  private readonly calls = new Semaphore(PARALLEL_CALLS, PATIENCE_MS / 2);
  private readonly changes = new Signal();
  private isWanted = false;
  private losses: number;
  /** Since the last cut: the bytes that only a checkpoint can free, and those of them that are counted here. */
  private waitingBytes = 0;
  private hiddenBytes = 0;

  constructor(needs: Needs) {
    this.needs = needs;
    this.losses = needs.checkpoints.losses;
  }

  /** Takes on a lane that has just been opened. It is recorded once its version is above 0. */
  adopt(lane: Lane, inherited: string | undefined, storedOffset = -1): void {
    const needs = { ...this.needs, calls: this.calls };
    const offset = new StoredOffset(needs, lane, storedOffset, lastOffset(lane.position));
    this.committed.set(lane, { inherited, offset, version: 0 });
  }

  /** The parts are stored, and become visible after the next checkpoint. */
  hide(receipt: Receipt, parts: readonly Part[]): void {
    const bytes = countMessages(parts) * HIDDEN_BYTES;
    this.needs.budget.take(bytes);
    this.hiddenBytes += bytes;
    this.needs.publisher.add(receipt, parts);
    this.awaitCheckpoint(bytes);
  }

  awaitCheckpoint(bytes: number): void {
    this.waitingBytes += bytes;
    if (this.waitingBytes > this.needs.budget.limit * WAITING_SHARE) this.want();
  }

  /** Resolves once a checkpoint has counted which has the claim. */
  async claim(lane: Lane, claim: Lane['claim']): Promise<void> {
    lane.claim = claim;
    const version = ++lane.version;
    this.want();
    await this.needs.tasks.until(this.changes, () => this.committed.get(lane)!.version >= version);
  }

  start(): void {
    const { tasks, spec, checkpoints } = this.needs;
    tasks.run(async () => {
      for (;;) {
        await tasks.pause(millis(spec.batch.commitInterval));
        this.want();
      }
    });
    tasks.run(async () => {
      for (let pause = READ_EVERY_MS; ;) {
        await tasks.pause(pause);
        pause = await checkpoints.read().then(
          () => READ_EVERY_MS,
          () => READ_AFTER_FAILURE_MS,
        );
        if (checkpoints.losses !== this.losses) this.want();
      }
    });
    tasks.run(async () => {
      for (;;) {
        await tasks.until(this.changes, () => this.isWanted);
        await this.commit();
      }
    });
  }

  /** Throws a Fault if another worker has taken over, so that all since the last commit has to be given up. */
  async commit(): Promise<void> {
    const { publisher, deadLetters, budget, checkpoints, log } = this.needs;
    const { committed, hiddenBytes } = this;
    this.isWanted = false;
    this.waitingBytes = 0;
    this.noticeLoss();
    const changed = [...committed].flatMap(([lane, { version }]) => (lane.version === version ? [] : lane));
    const letters = deadLetters.unrecordedCount;
    if (changed.length > 0) {
      const moment = cut(changed, publisher.unpublished());
      await this.record(moment);
      for (const [lane, { version, progress }] of moment.lanes) {
        committed.get(lane)!.version = version;
        committed.get(lane)!.offset.recorded = lastOffset(progress.position);
      }
      this.hiddenBytes -= hiddenBytes;
      budget.release(hiddenBytes);
      this.changes.notify();
      await awaitBriefly([...publisher.recorded(moment.receipts), deadLetters.recorded(letters)]);
    }
    await awaitBriefly([...committed.values()].map(({ offset }) => offset.update()));
    // A snapshot only shortens recovery, and the next commit tries again.
    if (changed.length > 0)
      await checkpoints.snapshotIfDue().catch((error) => log.debug(asFault(error).message));
  }

  private want(): void {
    this.isWanted = true;
    this.changes.notify();
  }

  /** Idle partitions too need a new checkpoint then, or a later change of their history would go unnoticed. */
  private noticeLoss(): void {
    const { losses } = this.needs.checkpoints;
    if (losses === this.losses) return;
    this.losses = losses;
    reportLostCheckpoints(this.needs);
    for (const lane of this.committed.keys()) lane.version++;
  }

  private async record(moment: Cut): Promise<void> {
    const { checkpoints, spec, tasks } = this.needs;
    let record: ProgressRecord | undefined;
    const attempt = async (): Promise<boolean> => {
      try {
        record ??= toRecord(
          moment,
          await checkpoints.read(),
          this.writer,
          (lane) => this.committed.get(lane)!.inherited,
        );
        return record !== undefined && (await checkpoints.append(record));
      } catch (error) {
        if (!canDoWithoutCheckpoints(spec, error)) throw checkpointsUnavailable(this.needs, error);
        if (record) checkpoints.giveUp(record);
        return true;
      }
    };
    if (await tasks.retry(attempt, { slow: SLOW })) return;
    throw new Fault(
      'Fenced',
      'Another worker, or `sluice offsets set`, moved the same partitions, so this worker goes on from there. If this keeps happening, two sinks share a consumer name.',
    );
  }
}

async function awaitBriefly(work: (Promise<void> | undefined)[]): Promise<void> {
  const begun = work.filter((each) => each !== undefined);
  if (begun.length > 0) await within(PATIENCE_MS, Promise.all(begun)).catch(() => {});
}
