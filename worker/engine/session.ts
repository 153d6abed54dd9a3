// Wires the stages together for one stretch of work, from reading the checkpoints to the last commit. A worker starts
// another only when it has been fenced, and all that it stored since its last commit has to be given up.
import { asFault, Fault } from '../runtime/fault.ts';
import { Tasks } from '../runtime/tasks.ts';
import { within } from '../runtime/timeout.ts';
import { EARLIEST, partitionKey, type Position } from '../state/position.ts';
import type { Place } from '../state/redrives.ts';
import { Budget } from './buffer/budget.ts';
import { Lane } from './buffer/lane.ts';
import { retryTrouble } from './buffer/retries.ts';
import { Committer } from './commit/committer.ts';
import { canDoWithoutCheckpoints, checkpointsUnavailable } from './commit/own-topics.ts';
import { Publisher } from './commit/publisher.ts';
import { Recovery } from './commit/recovery.ts';
import { FileScheduler } from './files/file-scheduler.ts';
import { Intake } from './read/intake.ts';
import { Polls } from './read/polls.ts';
import { Redrive } from './read/redrive.ts';
import { Topics } from './read/topics.ts';
import { DeadLetters } from './reject/dead-letters.ts';
import { Notices } from './reject/notices.ts';
import { Rejections } from './reject/rejections.ts';
import type { Services } from './services.ts';
import type { LetterCount } from './watch/letter-count.ts';
import type { LagAge } from './watch/lag-age.ts';
import { runPeriodically } from './watch/periodic.ts';
import { reclaimLetters } from './watch/reclaim.ts';
import { retryOnSchemaChange } from './watch/schema-retry.ts';
import { Writer } from './write/writer.ts';

/** The watchers outlast a session, so that the status keeps their figures. */
interface Watchers {
  readonly letterCount: LetterCount;
  readonly lagAge: LagAge;
}

const SLOW = new Fault('CheckpointsUnavailable', 'Iggy is slow to give the checkpoints.');

export class Session {
  readonly lanes: Lane[] = [];
  readonly redrive: Redrive | undefined;
  readonly topics: Topics;
  private readonly services: Services;
  private readonly budget: Budget;
  private readonly reading: Tasks;
  private readonly writing: Tasks;
  private readonly committing: Tasks;
  private readonly notices: Notices;
  private readonly writer: Writer;
  private readonly committer: Committer;
  private readonly recovery: Recovery;
  private hasFailed = false;

  /** `onFailure` is called at most once, and the session has then stopped. */
  constructor(services: Services, onFailure: (fault: Fault) => void) {
    const { spec, shard, consumer, startFrom } = services;
    const fail = (fault: Fault): void => {
      if (this.hasFailed) return;
      this.abort();
      onFailure(fault);
    };
    const budget = new Budget(spec.batch.maxBufferedBytes);
    const [reading, writing, committing] = [
      new Tasks(services, fail),
      new Tasks(services, fail),
      new Tasks(services, fail),
    ];
    const shared = { ...services, budget };

    const publisher = new Publisher({ ...shared, tasks: committing });
    const deadLetters = new DeadLetters({
      ...shared,
      tasks: committing,
      awaitCheckpoint: (bytes) => committer.awaitCheckpoint(bytes),
    });
    const committer: Committer = new Committer({ ...shared, tasks: committing, publisher, deadLetters });
    const notices = new Notices(services);
    const rejections = new Rejections({ spec, deadLetters, notices });
    const isReading = (): boolean =>
      this.lanes.some((lane) => lane.unread > 0 && lane.isOpen && lane.mayRead);
    const writer = new Writer({ ...shared, tasks: writing, rejections, deadLetters, committer, isReading });
    const store = services.destination.files;
    const fileScheduler =
      store && new FileScheduler({ ...shared, tasks: writing, store, rejections, committer });
    const intake = new Intake({ ...shared, tasks: writing, writer, fileScheduler, rejections });
    const readers = {
      ...shared,
      tasks: reading,
      intake,
      polls: new Polls(budget),
      countLanes: () => this.lanes.length,
    };

    this.services = services;
    this.budget = budget;
    [this.reading, this.writing, this.committing] = [reading, writing, committing];
    [this.notices, this.writer, this.committer] = [notices, writer, committer];
    this.recovery = new Recovery({ ...shared, tasks: reading, committer, publisher, fileScheduler });
    this.topics = new Topics({
      ...readers,
      addLane: (source) => this.addLane({ source, key: partitionKey(source), consumer }, startFrom),
    });
    if (shard.index === 0)
      this.redrive = new Redrive({
        ...readers,
        rejections,
        addLane: (place) => this.addLane(place, EARLIEST),
      });
  }

  /** Whether every topic has been found, and every partition's position. */
  get isOpen(): boolean {
    return (
      !this.hasFailed &&
      this.topics.areFound &&
      this.lanes.every((lane) => lane.isOpen || lane === this.redrive?.lane)
    );
  }

  get bufferedBytes(): number {
    return this.budget.used + this.writer.scheduler.requestBytes;
  }

  start(watchers: Watchers): void {
    const { services, reading, redrive } = this;
    const readCheckpoints = (): Promise<unknown> =>
      services.checkpoints.read().catch((error: unknown) => {
        if (!canDoWithoutCheckpoints(services.spec, error)) throw checkpointsUnavailable(services, error);
      });
    reading.run(async () => {
      await reading.retry(readCheckpoints, { slow: SLOW });
      reading.throwIfAborted();
      this.committer.start();
      await this.topics.start();
      this.watch(watchers);
      if (redrive) reading.run(() => redrive.run());
    });
  }

  /** Stops reading, writes what has been read for up to `patienceMs`, and commits what was stored. */
  async drain(patienceMs: number): Promise<void> {
    const { writing, committing, committer } = this;
    const { destination, log } = this.services;
    this.reading.abort();
    writing.windDown();
    this.writer.scheduler.pump();
    await within(patienceMs, writing.finished()).catch(() => destination.abandon());
    writing.abort();
    this.notices.endSample();

    committing.windDown();
    const handOver = async (): Promise<void> =>
      destination.handOver?.().catch((error: unknown) => log.warn(asFault(error).message));
    // The second commit records that the first left nothing to publish or to dead-letter.
    for (const step of [() => committer.commit(), () => committer.commit(), handOver]) {
      await committing.finished();
      if (!this.hasFailed) committing.run(step);
    }
    await committing.finished();
  }

  abort(): void {
    this.hasFailed = true;
    for (const tasks of [this.reading, this.writing, this.committing]) tasks.abort();
    this.services.destination.abandon();
  }

  /** The checkpoints must have been read, and the topics listed by which a sink is known in them. */
  private watch({ letterCount, lagAge }: Watchers): void {
    const { services, reading, budget } = this;
    const checks = [() => lagAge.check()];
    if (services.shard.index === 0 && !services.destination.neverRejects) {
      checks.push(() => letterCount.check(), reclaimLetters(services));
      if (services.spec.rejected.retryOnSchemaChange)
        checks.push(retryOnSchemaChange({ ...services, budget }));
    }
    for (const check of checks) runPeriodically(services, reading, check);
  }

  private addLane(place: Place, startFrom: Position): { lane: Lane; opened: Promise<void> } {
    const { spec, destination, problems } = this.services;
    const mode = destination.files ? 'files' : spec.rejected.action === 'halt' ? 'halt' : 'rows';
    const lane = new Lane(place, startFrom, { budget: this.budget, mode });
    this.lanes.push(lane);
    this.reading.run(() => retryTrouble(lane, this.reading, problems));
    return { lane, opened: this.recovery.open(lane) };
  }
}
