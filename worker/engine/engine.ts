// Keeps a sink running until it is told to stop, and says how it is doing.
import type { WorkerReport } from '../../crds/report.ts';
import { Backoff } from '../runtime/backoff.ts';
import type { Fault } from '../runtime/fault.ts';
import { Tasks } from '../runtime/tasks.ts';
import { Load } from '../status/load.ts';
import type { Lane } from './buffer/lane.ts';
import { watchOwnTopics } from './commit/own-topics.ts';
import type { Services } from './services.ts';
import { Session } from './session.ts';
import { LetterCount } from './watch/letter-count.ts';
import { LagAge } from './watch/lag-age.ts';

const CHECK_DESTINATION_EVERY_MS = 30_000;
/** The whole drain stays under Kubernetes' default grace period of 30 s. */
const DRAIN_WRITES_MS = 18_000;
const DRAIN_ALL_MS = 25_000;
/** After a session this long, the failure that ends it is not held to be part of a series. */
const STEADY_MS = 5 * 60_000;
const RESTART_NOTICE_MS = 60_000;
const MAX_HELD_PARTITIONS = 50;

export class Engine {
  private readonly services: Services;
  private readonly tasks: Tasks;
  private readonly startedAt = new Date().toISOString();
  private readonly load = new Load();
  private readonly letterCount: LetterCount;
  private readonly lagAge: LagAge;
  private session: Session | undefined;
  private destinationOpen = false;

  constructor(services: Services) {
    this.services = services;
    this.tasks = new Tasks(services, (fault) => services.problems.post(this, 'error', [fault]));
    this.letterCount = new LetterCount(services);
    this.lagAge = new LagAge(services, () => this.session?.topics.readers ?? []);
  }

  get lanes(): readonly Lane[] {
    return this.session?.lanes ?? [];
  }

  get bufferedBytes(): number {
    return this.session?.bufferedBytes ?? 0;
  }

  start(): void {
    const { services, tasks } = this;
    tasks.run(() => this.watchDestination());
    tasks.run(() => this.runSessions());
    watchOwnTopics(services, tasks);
  }

  /** Drains, and closes the connections. Whatever it could not commit in time is read again by the next worker. */
  async stop(): Promise<void> {
    const { iggy, destination } = this.services;
    const close = (): void => {
      this.session?.abort();
      destination.close();
      iggy.close();
    };
    this.tasks.abort();
    const deadline = setTimeout(close, DRAIN_ALL_MS);
    await this.session?.drain(DRAIN_WRITES_MS);
    clearTimeout(deadline);
    close();
  }

  report(): WorkerReport {
    const { shard, problems, tally, destination } = this.services;
    const open = this.destinationOpen && this.session?.isOpen;
    const { lanes } = this;
    this.postWarnings();
    const reasons = problems.heldPartitions();
    const held = lanes.flatMap(({ source, lag }) => {
      const reason = reasons.get(source);
      return reason === undefined ? [] : { topic: source.topic, partition: source.partition, reason, lag };
    });
    return {
      version: 1,
      shard: shard.index,
      shards: shard.count,
      startedAt: this.startedAt,
      state: this.tasks.stopping ? 'draining' : open ? 'running' : 'opening',
      ...destination.findings(),
      problems: problems.list(),
      partitions: lanes.length - (this.session?.redrive?.lane ? 1 : 0),
      lag: lanes.reduce((sum, { lag }) => sum + lag, 0),
      held: held.sort((a, b) => b.lag - a.lag).slice(0, MAX_HELD_PARTITIONS),
      lagSeconds: this.lagAge.seconds,
      busy: this.load.share(),
      read: tally.read,
      stored: tally.stored,
      skipped: tally.skipped,
      rejected: { ...tally.rejected },
      redrive: this.session?.redrive?.status,
      deadLetters: this.letterCount.report,
    };
  }

  private postWarnings(): void {
    const { destination, problems } = this.services;
    problems.post(destination, 'warning', destination.warnings?.() ?? []);
  }

  private async watchDestination(): Promise<void> {
    const { destination } = this.services;
    for (;;) {
      const attempts = this.tasks.attempts();
      for (let faults = await destination.open(); faults.length > 0; faults = await destination.open()) {
        await attempts.failed(...faults);
      }
      attempts.end();
      this.destinationOpen = true;
      this.postWarnings();
      await this.tasks.pause(CHECK_DESTINATION_EVERY_MS);
    }
  }

  private async runSessions(): Promise<void> {
    const { services, tasks } = this;
    let backoff = new Backoff(services.spec.retry);
    for (;;) {
      const startedAt = services.clock.now();
      let fault: Fault | undefined;
      await tasks.wait((wake) => {
        this.session = new Session(services, (failure) => {
          fault = failure;
          wake();
        });
        this.session.start({ letterCount: this.letterCount, lagAge: this.lagAge });
      });
      // Being fenced is part of a takeover. Any other failure may well come again with the same messages.
      const severity = fault?.reason === 'Fenced' ? 'warning' : 'error';
      if (fault) services.problems.post(Session, severity, [fault], RESTART_NOTICE_MS);
      if (services.clock.now() - startedAt > STEADY_MS) backoff = new Backoff(services.spec.retry);
      await tasks.pause(backoff.slow());
    }
  }
}
