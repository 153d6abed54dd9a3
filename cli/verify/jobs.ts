// The checks that run queries: a source's job calls, and changes, which only a query is sure to show merged.
import { isDeepStrictEqual } from 'node:util';
import { formatTable } from '../../worker/google/table.ts';
import { Fault } from '../../worker/runtime/fault.ts';
import { type Job, type JobName, Jobs, type Statement } from '../../worker/sources/bigquery/jobs.ts';
import { type Check, expectSame, type Finding, HELD, Mismatch } from './check.ts';
import { type Cell, plain, ScratchTable } from './scratch-table.ts';
import type { Service } from './service.ts';

/** BigQuery bills 10 MiB for the smallest query of a table. */
const MAX_BYTES_BILLED = 100 * 2 ** 20;
const JOB = { labels: { sluice: 'verify' }, destination: undefined };

/** It reads no table, so it needs no role but jobUser. */
const NUMBERS: Statement = {
  sql: 'SELECT n FROM (SELECT 1 AS n UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4) WHERE n >= @low ORDER BY n',
  parameters: [{ name: 'low', parameterType: { type: 'INT64' }, parameterValue: { value: '2' } }],
};

function jobsOf({ rest, target: { projectId, location } }: Service): Jobs {
  return new Jobs(rest, { projectId, location, maximumBytesBilled: MAX_BYTES_BILLED });
}

async function runJob(service: Service, statement: Statement): Promise<{ name: JobName; job: Job }> {
  const jobs = jobsOf(service);
  const { location } = await jobs.dryRun(statement);
  const name = { projectId: service.target.projectId, location, jobId: service.newName() };
  await jobs.start(name, { ...statement, ...JOB });
  const job = await service.poll(
    () => jobs.find(name),
    (found) => typeof found !== 'object' || found.status.state === 'DONE',
  );
  if (typeof job !== 'object') throw new Mismatch('The identity cannot see the job that it has started.');
  if (job.status.state !== 'DONE') throw new Fault('DestinationUnavailable', 'The job did not end in time.');
  if (job.status.errorResult) throw new Mismatch(`The job failed: ${job.status.errorResult.message}`);
  return { name, job };
}

async function rowsOf(service: Service, name: JobName, first = 0): Promise<unknown[]> {
  const page = await jobsOf(service).page(name, first, 100);
  if (!page) throw new Mismatch("The identity cannot read its job's result.");
  const next = first + page.rows.length;
  const rows = page.rows.map((row) => plain(row as Cell));
  return next < page.total ? [...rows, ...(await rowsOf(service, name, next))] : rows;
}

/** Undefined if the identity may run jobs. */
async function withoutJobUser(service: Service, meaning: string): Promise<Finding | undefined> {
  try {
    await jobsOf(service).dryRun(NUMBERS);
    return undefined;
  } catch (error) {
    if (!(error instanceof Fault) || error.reason !== 'PermissionDenied') throw error;
    return { verdict: 'skipped', found: error.message, meaning };
  }
}

export const JOB_CALLS: Check = {
  name: 'jobs',
  assumption: 'jobUser lets a source start a job once, find it, and resume its result',
  ifFailed: 'A BigQuerySource could stall, or pay for a query twice. Sinks run no jobs.',
  async run(service) {
    const skipped = await withoutJobUser(service, 'Only a BigQuerySource needs this role.');
    if (skipped) return skipped;
    const jobs = jobsOf(service);
    const { name, job } = await runJob(service, NUMBERS);
    expectSame("The job's label", job.configuration.labels.sluice, JOB.labels.sluice);
    await jobs.start(name, { ...NUMBERS, ...JOB });
    const again = await jobs.find(name);
    const createdAt = typeof again === 'object' && again.statistics.creationTime;
    expectSame('The creation time after a second start', createdAt, job.statistics.creationTime);
    expectSame('The rows from the second on', await rowsOf(service, name, 1), [['3'], ['4']]);
    const unknown = await jobs.find({ ...name, jobId: service.newName() }).catch((error: unknown) => {
      throw error instanceof Fault && !error.transient
        ? new Mismatch(`An unknown job is not 404: ${error.message}`)
        : error;
    });
    expectSame('An unknown job', unknown, undefined);
    return HELD;
  },
};

const upsert = (id: number, note: string, version: number): object => ({ id, note, version });

/** Each list is one request. As text, version 10 would sort before 9, and 16 before 15 in hex. */
const REQUESTS = [
  [
    upsert(1, 'first', 9),
    upsert(2, 'newer', 16),
    upsert(3, 'deleted', 1),
    upsert(4, 'newer', 2),
    upsert(4, 'older', 1),
  ],
  [upsert(1, 'replaced', 10), upsert(2, 'older', 15), { id: 3, version: 3, _CHANGE_TYPE: 'DELETE' }],
  [upsert(3, 'late', 2), upsert(5, 'last', 1)],
];
const MERGED = [
  ['1', 'replaced'],
  ['2', 'newer'],
  ['4', 'newer'],
  ['5', 'last'],
];

export const CHANGES: Check = {
  name: 'changes',
  assumption: 'Upserts and deletes apply by key, in the order of their sequence numbers',
  ifFailed: 'Do not use bigquery.changes: the table could differ from its database.',
  async run(service) {
    const fields = [
      { name: 'note', type: 'STRING', mode: 'REQUIRED' },
      { name: 'version', type: 'INT64' },
    ];
    const table = await ScratchTable.create(service, fields, {
      tableConstraints: { primaryKey: { columns: ['id'] } },
    });
    const changes = { format: 'upsert', sequenceFrom: '$.version' };
    for (const messages of REQUESTS) await table.write(messages, { changes });
    const skipped = await withoutJobUser(
      service,
      'BigQuery accepted the changes, but only a query shows their result. The sink itself does not need this role.',
    );
    if (skipped) return skipped;
    const sql = `SELECT id, note FROM \`${formatTable(table.name)}\` ORDER BY id`;
    const rows = await service.poll(
      async () => rowsOf(service, (await runJob(service, { sql })).name),
      (found) => found.some((row) => isDeepStrictEqual(row, MERGED.at(-1))),
    );
    expectSame('The rows', rows, MERGED);
    return HELD;
  },
};
