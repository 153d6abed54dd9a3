// A QueryRunner takes one query from each state to the next, for the life of a worker.
import { millis } from '../../../crds/fields.ts';
import type { Problem, QueryReport } from '../../../crds/report.ts';
import { type CursorSpec, nextTick, type QuerySpec } from '../../../crds/source.ts';
import { provide } from '../../state/own-topics.ts';
import { EVENT_MS, Problems } from '../../status/problems.ts';
import { Tasks } from '../../runtime/tasks.ts';
import { asFault, Fault, messageOf } from '../../runtime/fault.ts';
import { firstProgress, startsAnew } from './first-progress.ts';
import type { QueryContext, SourceContext } from './context.ts';
import { compileFormat } from './format.ts';
import { JobRun } from './job-run.ts';
import { type Jobs, NEEDS_PARTITION_FILTER } from './jobs.ts';
import { unsentRows } from './late-rows.ts';
import { QueryNames } from './names.ts';
import type { QueryProgress } from '../../state/query-progress.ts';
import { ProgressStore, Superseded } from './store.ts';
import { provideTarget } from './target.ts';
import { checkCursorColumn, remaining, rowsIn, showBound, startOf, timeStep, withWindow } from './windows.ts';

/** An idle worker checks this often that Iggy still has its checkpoints. */
const SYNC_EVERY_MS = 60_000;
const MAX_BACKOFF_MS = 3_600_000;
const TOLERATED_FAILURES = 2;

const OTHER_SPEC = 'A worker with another definition of this query has taken it over.';

export class QueryRunner {
  readonly context: QueryContext;
  private readonly store: ProgressStore;
  private state: QueryReport['state'] = 'Checking';
  /** The query's jobs run in this location, which is known once the dry run has passed. */
  private location: string | undefined;
  private hasBegun = false;
  private active: JobRun | undefined;
  private nextRunAt: number | undefined;
  private failures = 0;
  private retryAt = 0;

  constructor(source: SourceContext, query: QuerySpec) {
    const { spec, consumer, clock } = source;
    const log = source.log.child({ query: query.name });
    const problems = new Problems(log, clock);
    const tasks = new Tasks({ spec, problems, clock, log }, (fault) => problems.post(this, 'error', [fault]));
    const target = { stream: spec.iggy.stream, topic: query.topic ?? query.name };
    this.context = { ...source, query, names: new QueryNames(consumer, query), target, problems, tasks, log };
    this.store = new ProgressStore(this.context);
  }

  start(): void {
    const { tasks, checkpoints } = this.context;
    tasks.run(async () => {
      await tasks.retry(() => provide(this.context, checkpoints.source, () => checkpoints.create()));
      while (!tasks.stopping) await this.step().catch((error: unknown) => this.backOff(error));
    });
  }

  problems(): Problem[] {
    const { problems, query } = this.context;
    return problems
      .list()
      .map((problem) => ({ ...problem, message: `Query ${query.name}: ${problem.message}` }));
  }

  get isChecked(): boolean {
    return this.state !== 'Checking';
  }

  report(): QueryReport {
    const { query, names, problems } = this.context;
    const { current } = this.store;
    const progress = current?.definition === names.definition ? current : undefined;
    const delivery = this.active?.delivery;
    const isStopped = problems.list().some(({ severity }) => severity === 'error');
    return {
      name: query.name,
      state: isStopped ? 'Stopped' : delivery ? 'Sending' : this.state,
      rowsSent: delivery?.rowsSent ?? progress?.rowsSent ?? 0,
      totalRows: progress?.totalRows,
      cursor: query.cursor && progress?.cursor && showBound(query.cursor, progress.cursor),
      missedRows: progress?.counts?.missed,
      nullCursorRows: progress?.counts?.nulls,
      bytesBilled: current?.bytesBilled ?? 0,
      jobId: progress?.run?.job && names.jobId(progress),
      nextRunAt: this.nextRunAt === undefined ? undefined : new Date(this.nextRunAt).toISOString(),
    };
  }

  private async step(): Promise<void> {
    const { problems, clock, query } = this.context;
    await this.store.sync();
    if (!this.hasBegun) return this.begin();
    const progress = this.store.current!;
    const fault = this.blockingFault(progress);
    problems.post(Fault, 'error', fault ? [fault] : []);
    if (fault) return this.idle(Infinity);
    const { counts } = progress;
    problems.post(
      unsentRows,
      'warning',
      counts && query.cursor ? unsentRows(counts, query.cursor, clock.now()) : [],
    );
    const dueAt = this.dueAt(progress);
    if (dueAt === Infinity) return this.idle(dueAt);

    const location = await this.open();
    const readyAt = Math.max(dueAt, this.retryAt);
    if (readyAt > clock.now()) return this.idle(readyAt);
    this.state = 'Running';
    this.nextRunAt = undefined;
    return progress.run ? this.runJob(location) : this.store.save({ run: this.newRun() });
  }

  private blockingFault({ definition, held }: QueryProgress): Fault | undefined {
    if (definition !== this.context.names.definition) return new Fault('Fenced', OTHER_SPEC);
    return held === undefined ? undefined : new Fault('CheckpointsLost', held);
  }

  /** Adopts the spec only once, since two workers that kept replacing each other's would run the query without end. */
  private async begin(): Promise<void> {
    const { context, store } = this;
    const { names, tasks, clock } = context;
    const previous = store.current;
    if (previous?.definition !== names.definition || startsAnew(context, previous)) {
      const location = await this.open();
      await store.replace(await tasks.retry(() => firstProgress(context, location, previous)));
    }
    if (store.current!.schedule !== names.schedule)
      await store.save({ schedule: names.schedule, scheduledAt: clock.now() });
    this.hasBegun = true;
  }

  /** Finds, before anything is billed, whatever would keep the rows from their topic. */
  private async open(): Promise<string> {
    const { jobs, query, tasks } = this.context;
    const { sql, cursor } = query;
    return (this.location ??= await tasks.retry(async () => {
      const { location, columns } = await (cursor ? this.dryRunWindow(cursor) : jobs.dryRun({ sql }));
      compileFormat(columns, query);
      await provideTarget(this.context);
      return location;
    }));
  }

  /** The query alone gives the clearest errors, but a table may demand the filter that only the window brings. */
  private async dryRunWindow(cursor: CursorSpec): ReturnType<Jobs['dryRun']> {
    const { jobs, query } = this.context;
    const all = remaining(cursor, { start: startOf(cursor) });
    try {
      checkCursorColumn((await jobs.dryRun(withWindow(query.sql, cursor, all))).columns, cursor);
    } catch (error) {
      if (!NEEDS_PARTITION_FILTER.test(messageOf(error))) throw error;
    }
    const windowed = await jobs.dryRun(rowsIn(query.sql, cursor, all));
    checkCursorColumn(windowed.columns, cursor);
    return windowed;
  }

  private dueAt(progress: QueryProgress): number {
    const { run, lastRunAt, scheduledAt } = progress;
    const { schedule, timeZone, cursor } = this.context.query;
    if (run) return run.notBefore ?? 0;
    // A window of time must end after it begins.
    const step = timeStep(cursor);
    const earliest =
      cursor && step
        ? Number(BigInt(remaining(cursor, progress).from) / 1000n) + step + millis(cursor.delay)
        : 0;
    if (schedule !== undefined)
      return Math.max(
        earliest,
        nextTick(schedule, timeZone, Math.max(lastRunAt ?? 0, scheduledAt)) ?? Infinity,
      );
    if (lastRunAt === undefined) return earliest;
    return cursor ? Math.max(earliest, lastRunAt + millis(cursor.interval)) : Infinity;
  }

  private newRun(): QueryProgress['run'] {
    const { query, clock } = this.context;
    const startedAt = Math.floor(clock.now());
    const step = timeStep(query.cursor);
    if (!step) return { startedAt };
    const end = Math.floor((startedAt - millis(query.cursor!.delay)) / step) * step;
    return { startedAt, to: String(BigInt(end) * 1000n) };
  }

  private async runJob(location: string): Promise<void> {
    this.active = new JobRun(this.context, this.store, location);
    try {
      await this.active.execute(() => this.context.problems.clear(this));
    } finally {
      this.active = undefined;
    }
    if (!this.store.current?.run) this.failures = 0;
  }

  private idle(until: number): Promise<void> {
    const { tasks, clock } = this.context;
    this.state = until === Infinity ? 'Finished' : 'Waiting';
    this.nextRunAt = until === Infinity ? undefined : until;
    return tasks.pause(Math.min(until - clock.now(), SYNC_EVERY_MS));
  }

  /** Another attempt may be billed, so the waits grow far longer than those between requests. */
  private async backOff(error: unknown): Promise<void> {
    const { tasks, problems, clock, spec } = this.context;
    if (tasks.stopping || error instanceof Superseded) return;
    const fault = asFault(error);
    // Only a change of the spec fixes such a row, and that starts another worker.
    if (fault.reason === 'RowUnsendable') throw fault;
    if (fault !== error) this.context.log.error({ stack: (error as Error).stack }, fault.message);
    // The next job waits for a new dry run.
    this.location = undefined;
    this.retryAt =
      clock.now() + Math.min(millis(spec.retry.maxReopenDelay) * 2 ** this.failures++, MAX_BACKOFF_MS);
    const isTransient = fault.transient && this.failures <= TOLERATED_FAILURES;
    if (!isTransient) problems.post(this, 'error', [fault]);
    problems.post(fault.reason, 'warning', isTransient ? [fault] : [], EVENT_MS);
    await this.idle(this.retryAt);
  }
}
