// A JobRun takes one job of a query from the record that claims its id to the record of its outcome.
import { randomBytes } from 'node:crypto';
import { millis } from '../../../crds/fields.ts';
import { EVENT_MS } from '../../status/problems.ts';
import { Fault } from '../../runtime/fault.ts';
import { holdMessage } from './first-progress.ts';
import { type QueryContext, warnOfEvent } from './context.ts';
import { Delivery } from './delivery.ts';
import type { Job, JobName, JobRequest } from './jobs.ts';
import {
  afterFailedRecount,
  afterRecount,
  afterResend,
  firstLateWindow,
  rangesToCount,
  withSentWindow,
} from './late-rows.ts';
import type { QueryProgress, RowCounts, Run } from '../../state/query-progress.ts';
import type { ProgressStore } from './store.ts';
import { countsIn, maximumIn, remaining, rowsIn } from './windows.ts';

const FIRST_POLL_MS = 100;
const MAX_POLL_MS = 5000;
const DESTINATION_LIFE_MS = 3 * 24 * 3_600_000;
const TRANSIENT = /^(job)?(backendError|internalError|rateLimitExceeded)$/i;

const ADVICE: Readonly<Record<string, string>> = {
  bytesBilledLimitExceeded: ' Read less, or raise bigquery.maximumBytesBilled.',
  responseTooLarge: ' Give the query a destinationTable.',
};

const INHERITED =
  'BigQuery has jobs of it that no checkpoint accounts for. Their results are sent in place of new jobs, so rows may repeat, with the ids that they had.';

const LATE_ROWS = {
  reason: 'RowsResent',
  message:
    'A window gained rows after it was read, and is sent again in full. If this happens often, raise cursor.delay.',
} as const;

function newCheck(from?: string): Run['check'] {
  return { id: randomBytes(8).toString('hex'), from };
}

export class JobRun {
  delivery: Delivery | undefined;
  private readonly context: QueryContext;
  private readonly store: ProgressStore;
  private readonly name: JobName;

  /** The progress must have a run. `location` is for a job that has not been claimed yet. */
  constructor(context: QueryContext, store: ProgressStore, location: string) {
    this.context = context;
    this.store = store;
    const { job } = this.run;
    this.name = {
      projectId: job?.projectId ?? context.spec.bigquery.projectId,
      location: job?.location ?? location,
      jobId: context.names.jobId(this.progress),
    };
  }

  private get progress(): QueryProgress {
    return this.store.current!;
  }

  private get run(): Run {
    return this.progress.run!;
  }

  /** A job gives rows to send, the maximum at which an integer cursor's window ends, or a recount of windows. */
  private get purpose(): 'rows' | 'maximum' | 'recount' {
    if (!this.context.query.cursor || this.run.to !== undefined) return 'rows';
    return this.run.check ? 'recount' : 'maximum';
  }

  /** Throws a Fault if the job has failed or its result is gone. The run then has the next job to try. */
  async execute(onSuccess: () => void): Promise<void> {
    if (!this.run.job) await this.claim();
    if (this.run.job!.createdAt === undefined && !(await this.awaitSuccess())) return;
    onSuccess();
    if (this.purpose !== 'rows') return this.readAggregates();
    this.delivery = new Delivery(this.context, this.store, this.name);
    const outcome = await this.delivery.run().catch(async (error: unknown) => {
      // A table has changed since the dry run. Once it is fixed, only a new result will fit.
      if (error instanceof Fault && error.reason === 'SchemaInvalid') await this.dropJob();
      throw error;
    });
    if (outcome === 'expired') return this.expired();
    if (outcome === 'whole') await this.sent(this.progress.totalRows ?? 0);
  }

  private async sent(rows: number): Promise<void> {
    const { query, clock, log } = this.context;
    const { to, check } = this.run;
    const { counts } = this.progress;
    if (check) await this.resendLate(afterResend(counts!, to!, rows), { rowsSent: rows });
    else if (!query.cursor) await this.endRun(undefined, { rowsSent: rows });
    else {
      const window = { from: remaining(query.cursor, this.progress).from, to: to! };
      await this.endRun(withSentWindow(counts, query.cursor, window, rows, clock.now()), {
        rowsSent: rows,
        cursor: to,
      });
    }
    log.info({ job: this.name.jobId, rows }, 'Sent');
  }

  /** Ends a regular run. A recount follows where the cursor looks for late rows. */
  private endRun(known: RowCounts | undefined, changes: Partial<QueryProgress> = {}): Promise<void> {
    const { query, clock } = this.context;
    const counts = query.cursor?.lateRows === 'send' ? known : undefined;
    const startedAt = Math.floor(clock.now());
    const isDue = counts && rangesToCount(counts, startedAt).ranges.length > 0;
    const run = isDue ? { startedAt, check: newCheck() } : undefined;
    return this.next({ ...changes, counts, run, lastRunAt: this.run.startedAt });
  }

  /** Ends a check, and begins the next if a window is still to be sent again. */
  private resendLate(counts: RowCounts, changes: Partial<QueryProgress> = {}): Promise<void> {
    const late = firstLateWindow(counts);
    if (late) this.context.problems.post(LATE_ROWS, 'notice', [LATE_ROWS], EVENT_MS);
    const run = late && { startedAt: this.run.startedAt, to: late.to, check: newCheck(late.from) };
    return this.next({ ...changes, counts, run });
  }

  /** The run goes on with a new job. */
  private dropJob(changes: Partial<QueryProgress> = {}): Promise<void> {
    const { run } = this;
    return this.next({
      ...changes,
      run: { ...run, job: undefined, check: run.check && newCheck(run.check.from) },
    });
  }

  private next(changes: Partial<QueryProgress>): Promise<void> {
    return this.store.save({ jobNumber: this.progress.jobNumber + (this.run.check ? 0 : 1), ...changes });
  }

  private async claim(): Promise<void> {
    const { jobs, tasks } = this.context;
    const { projectId, location } = this.name;
    const inherited = (await tasks.retry(() => jobs.find(this.name))) !== undefined;
    const run = { ...this.run, job: { projectId, location, inherited } };
    await this.store.save({ run, ...(this.purpose === 'rows' && { rowsSent: 0, totalRows: undefined }) });
  }

  /** The labels let a job say which window it read and where it wrote, whatever has become of the checkpoints. */
  private request(): JobRequest {
    const { query, names, spec } = this.context;
    const { sql, cursor } = query;
    const { purpose, progress, run } = this;
    const table = purpose === 'rows' ? query.destinationTable : undefined;
    const labels = { sluice_query: query.name, sluice_table: table ? 'own' : 'temporary' };
    const destination = table && {
      projectId: table.projectId ?? spec.bigquery.projectId,
      dataset: table.dataset,
      table: `${table.table}_${names.jobKey(progress)}`,
    };
    if (!cursor) return { sql, labels, destination };
    if (purpose === 'recount') {
      const { ranges, isFull } = rangesToCount(progress.counts!, run.startedAt);
      return { ...countsIn(sql, cursor, ranges, isFull), labels, destination };
    }
    const rest = remaining(cursor, progress);
    const { to, check: { from = rest.from } = {} } = run;
    return to === undefined
      ? { ...maximumIn(sql, cursor, rest), labels: { ...labels, sluice_from: from }, destination }
      : {
          ...rowsIn(sql, cursor, { from, to }),
          labels: { ...labels, sluice_from: from, sluice_to: to },
          destination,
        };
  }

  private async awaitEnd(request: JobRequest): Promise<Job | 'foreign'> {
    const { jobs, tasks, log } = this.context;
    for (let wait = FIRST_POLL_MS; ; wait = Math.min(wait * 1.5, MAX_POLL_MS)) {
      const job = await tasks.retry(() => jobs.find(this.name));
      if (job === 'foreign' || job?.status.state === 'DONE') return job;
      if (!job) {
        await tasks.retry(() => jobs.start(this.name, request));
        log.info({ job: this.name.jobId }, 'Started a job');
      }
      await tasks.pause(wait);
    }
  }

  /** Returns false if the job's result cannot be used, after changing the progress to say so. */
  private async awaitSuccess(): Promise<boolean> {
    const { jobs, tasks, query } = this.context;
    const request = this.request();
    const job = await this.awaitEnd(request);
    if (job === 'foreign') return this.expired().then(() => false);
    const { creationTime: createdAt, endTime = createdAt, query: costs } = job.statistics;
    const bytesBilled = this.progress.bytesBilled + costs.totalBytesBilled;
    if (job.status.errorResult) return this.failed(job.status.errorResult, bytesBilled).then(() => false);

    const { labels, query: settings } = job.configuration;
    const { sluice_from: from, sluice_to: to } = labels;
    if (from !== request.labels.sluice_from || (to === undefined) !== (this.run.to === undefined)) {
      await this.hold('which read another window');
      return false;
    }
    const table = settings.destinationTable;
    if (table && labels.sluice_table === 'own' && this.purpose === 'rows')
      await tasks.retry(() => jobs.expireTable(table, endTime + DESTINATION_LIFE_MS));

    const { run } = this;
    const { inherited } = run.job!;
    await this.store.save({
      bytesBilled,
      lastJobAt: createdAt,
      run: {
        startedAt: inherited ? Math.min(createdAt, run.startedAt) : run.startedAt,
        to,
        check: run.check,
        notBefore: this.purpose === 'maximum' ? endTime + millis(query.cursor!.delay) : undefined,
        job: { ...run.job!, createdAt, bytesBilled: costs.totalBytesBilled },
      },
    });
    if (inherited) warnOfEvent(this.context, 'CheckpointsLost', INHERITED);
    return true;
  }

  private async readAggregates(): Promise<void> {
    const { jobs, tasks } = this.context;
    const page = await tasks.retry(() => jobs.page(this.name, 0, 1));
    if (!page) return this.expired();
    const numbers = page.rows[0]!.f.map(({ v }) => v as string | null);
    const { run, progress } = this;
    if (run.check)
      return this.resendLate(
        afterRecount(progress.counts!, numbers.map(Number), run.startedAt, run.job!.bytesBilled!),
      );
    const [maximum] = numbers;
    if (!maximum) return this.endRun(progress.counts);
    return this.next({ run: { ...run, to: String(BigInt(maximum) + 1n), job: undefined } });
  }

  private async failed(
    { reason, message }: NonNullable<Job['status']['errorResult']>,
    bytesBilled: number,
  ): Promise<void> {
    const errorText = `BigQuery says (${reason}): ${message}${ADVICE[reason] ?? ''}`;
    const transient = TRANSIENT.test(reason);
    if (this.purpose !== 'recount' || transient) {
      await this.dropJob({ bytesBilled });
      throw new Fault('QueryFailed', errorText, { transient });
    }
    // A recount that cannot succeed must not stop the windows.
    await this.resendLate(afterFailedRecount(this.progress.counts!, this.run.startedAt), { bytesBilled });
    const warning = `The job that looks for late rows failed. ${errorText}`;
    warnOfEvent(this.context, 'QueryFailed', warning, afterFailedRecount);
  }

  private async expired(): Promise<void> {
    const { inherited, resultPrefix } = this.run.job!;
    const fate = 'has expired or belongs to another identity';
    // A job whose rows this worker has begun to send is known to be unfinished, so it is run again.
    if (inherited && resultPrefix === undefined) return this.hold(`whose result ${fate}`);
    await this.dropJob();
    throw new Fault(
      'ResultExpired',
      `The result of job ${this.name.jobId} ${fate}. It is run again, and sent from its first row with new ids.`,
      { transient: true },
    );
  }

  private hold(which: string): Promise<void> {
    this.context.problems.clear(INHERITED);
    const evidence = `none accounts for job ${this.name.jobId}, ${which}`;
    return this.store.save({ run: undefined, held: holdMessage(this.context, evidence) });
  }
}
