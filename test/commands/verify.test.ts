// `sluice verify` against the stand-in, with each of its behaviours flipped in turn.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { CHECKS, runChecks } from '../../cli/verify/run.ts';
import { startBigQuery } from '../../sandbox/bigquery/index.ts';
import { googleEnvironment } from '../../worker/google/endpoints.ts';
import { keyIdentity } from '../../worker/google/identity.ts';
import { sluice, toManifest } from '../support/processes.ts';
import { scratchFolder } from './support.ts';

const ACCOUNT = 'writer@acme.iam.gserviceaccount.com';
const SPEED = 20;
const clock = {
  now: () => Date.now() * SPEED,
  sleep: (ms, signal) => sleep(ms / SPEED, undefined, { signal }),
};
const credentials = { secretRef: { name: 'google', key: 'key.json' } };

async function setUp(behaviour = {}) {
  const bigquery = await startBigQuery();
  onTestFinished(() => bigquery.close());
  await bigquery.createDataset('acme.scratch');
  Object.assign(bigquery.behaviour, { tableUpdateWindowMs: 5000 / SPEED }, behaviour);
  const key = bigquery.createServiceAccountKey(ACCOUNT);
  const mounts = async () => new Map([['key.json', Buffer.from(key)]]);
  const environment = googleEnvironment.parse(bigquery.env);
  const identity = keyIdentity(credentials, mounts);
  const target = { projectId: 'acme', dataset: 'scratch', identity, credentials, mounts, environment };
  const created = [];
  const stop = new AbortController();
  const rig = {
    bigquery,
    created,
    stop,
    intercept: undefined,
    run: (only = /./) =>
      runChecks(
        CHECKS.filter(({ name }) => only.test(name)),
        target,
        { clock, signal: stop.signal },
      ),
    tables: async () =>
      (await Promise.all(created.map(({ table }) => bigquery.getTable(table)))).filter(Boolean),
    command: (args, input = '') => sluice(['verify', ...args], { env: bigquery.env, input }),
    manifest: (kind, spec) =>
      toManifest(
        { apiVersion: 'sluice.dev/v1alpha1', kind, metadata: { name: 'orders' }, spec },
        { google: { 'key.json': key } },
      ),
  };
  bigquery.intercept = (call) => {
    if (call.name === 'insertTable') created.push({ table: call.table, at: performance.now() });
    return rig.intercept?.(call);
  };
  return rig;
}

const notHeld = ({ results }) => results.filter(({ verdict }) => verdict !== 'held');

test('every check holds on the stand-in as it comes, and no table is left', async () => {
  const rig = await setUp();
  const run = await rig.run();
  expect(notHeld(run)).toEqual([]);
  expect(run).toMatchObject({ results: { length: CHECKS.length }, notRun: [], leftTables: [] });
  expect(await rig.tables()).toEqual([]);
  expect(rig.bigquery.stats).toMatchObject({ deleteTable: rig.created.length, limitedPatches: 0 });
});

const FLIPS = [
  [{ arrowNull: 'default' }, /^arrow-null/, 'It takes the default'],
  [{ omittedRequired: 'refused' }, /^omitted-required/, 'missing from the writer schema'],
  [{ rowErrors: 'first' }, /^row-errors/, 'one of two'],
  [{ rowErrors: 'none' }, /^row-errors/, 'names no row'],
  [{ requestIds: true }, /^refusal-text/, 'and then "Request '],
  [{ newTableDeniedMs: 600 }, /^new-table/, 'PERMISSION_DENIED for up to'],
  [{ newColumnDelayMs: 600 }, /^new-column/, 'It took them after'],
  [{ tableUpdateWindowMs: 60_000 }, /^update-rate/, 'Update 6 was refused'],
  [{ refusals: 'endCall' }, /^unknown-field/, 'ends the call'],
  [{ abortedConnection: 'older' }, /^second-connection/, 'The older is ended'],
  [{ alreadyFlushed: 'alreadyExists' }, /^second-flush/, 'ALREADY_EXISTS'],
];

test.each(FLIPS)('%o is told apart by %s', async (behaviour, only, found) => {
  const { results } = await (await setUp(behaviour)).run(only);
  expect(results).not.toEqual([]);
  for (const result of results)
    expect(result).toMatchObject({
      verdict: 'differs',
      found: expect.stringContaining(found),
      meaning: expect.any(String),
    });
});

test('with every behaviour flipped at once, the other checks still hold', async () => {
  const rig = await setUp(Object.assign({ pageRows: 1 }, ...FLIPS.map(([behaviour]) => behaviour)));
  const flipped = CHECKS.filter(({ name }) => FLIPS.some(([, only]) => only.test(name)));
  expect(notHeld(await rig.run())).toMatchObject(flipped.map(({ name }) => ({ name, verdict: 'differs' })));
});

test('a partitioned table that takes no more updates than a plain one is told apart', async () => {
  const rig = await setUp();
  let patches = 0;
  rig.intercept = async ({ name, table }) => {
    if (name === 'patchTable' && (await rig.bigquery.getTable(table)).timePartitioning && ++patches > 5)
      return { code: 'PERMISSION_DENIED', reason: 'rateLimitExceeded' };
  };
  expect((await rig.run(/^(update-rate|partitioned-updates)/)).results).toMatchObject([
    { verdict: 'held' },
    { verdict: 'differs', found: expect.stringContaining('Update 6 was refused') },
  ]);
});

test('a value that comes back changed fails, with its column', async () => {
  const rig = await setUp();
  rig.intercept = async ({ name, table }) => {
    if (name !== 'listRows') return;
    const { fields } = (await rig.bigquery.getTable(table)).schema;
    const rounded = (field) => (field.name === 'int64_0' ? { ...field, type: 'FLOAT64' } : field);
    await rig.bigquery.alterTable(table, fields.map(rounded));
  };
  const found = 'Row 0, int64_0: expected "9223372036854775807", found "9223372036854776000".';
  expect((await rig.run(/^types/)).results).toMatchObject(Array(2).fill({ verdict: 'failed', found }));
});

test.each([
  [/^column-names.arrow/, 'append', { code: 'INVALID_ARGUMENT', message: 'No such names' }, 'No such names'],
  [/^second-flush/, 'flushRows', { code: 'FAILED_PRECONDITION' }, 'FAILED_PRECONDITION'],
  [/^changes/, 'append', { code: 'INVALID_ARGUMENT', message: 'Not clustered' }, 'Not clustered'],
  [/^jobs/, 'getJob', { code: 'NOT_FOUND' }, 'cannot see the job'],
])('%s fails if %s is refused', async (only, call, fault, found) => {
  const rig = await setUp();
  rig.intercept = ({ name }) => (name === call ? fault : undefined);
  expect((await rig.run(only)).results).toMatchObject([
    { verdict: 'failed', found: expect.stringContaining(found), meaning: expect.any(String) },
  ]);
});

test.each([
  [/^etag/, 'patchTable', 'The HTTP status: expected 412, found 400'],
  [/^flush/, 'flushRows', 'A flush past the end: expected "OUT_OF_RANGE", found "INVALID_ARGUMENT"'],
  [/^offsets/, 'append', 'An append before the end: expected "ALREADY_EXISTS", found "INVALID_ARGUMENT"'],
])('%s fails if a later %s gets another answer', async (only, call, found) => {
  const rig = await setUp();
  let calls = 0;
  rig.intercept = ({ name }) => (name === call && ++calls > 1 ? { code: 'INVALID_ARGUMENT' } : undefined);
  expect((await rig.run(only)).results).toMatchObject([
    { verdict: 'failed', found: expect.stringContaining(found), meaning: expect.any(String) },
  ]);
});

test('a delete that has no effect fails', async () => {
  const rig = await setUp();
  rig.intercept = ({ protoRows = [] }) => {
    for (const row of protoRows) {
      const bytes = Buffer.from(row.buffer, row.byteOffset, row.length);
      if (bytes.includes('DELETE')) bytes.write('UPSERT', bytes.indexOf('DELETE'));
    }
  };
  expect((await rig.run(/^changes/)).results).toMatchObject([
    { verdict: 'failed', found: expect.stringMatching(/found .*\["3",/) },
  ]);
});

test.each(['insertTable', 'append'])(
  'a lost answer to %s is no finding, and leaves no table',
  async (call) => {
    const rig = await setUp();
    const faults = [{ code: 'UNAVAILABLE', afterStoring: true }];
    rig.intercept = ({ name }) => (name === call ? faults.pop() : undefined);
    expect((await rig.run(/^offsets/)).results).toMatchObject([{ verdict: 'held' }]);
    expect([rig.created.length, await rig.tables()]).toEqual([2, []]);
  },
);

test.each(['create', 'updateData'])('without tables.%s, one check says what to grant', async (right) => {
  const rig = await setUp();
  rig.bigquery.deny(ACCOUNT, `bigquery.tables.${right}`);
  expect(await rig.run()).toMatchObject({
    results: [{ verdict: 'unsettled', found: expect.stringContaining(`needs bigquery.tables.${right}`) }],
    notRun: { length: CHECKS.length - 1 },
    leftTables: [],
  });
});

test('without jobUser, which a sink does not need, the queries are skipped', async () => {
  const rig = await setUp();
  rig.bigquery.deny(ACCOUNT, 'bigquery.jobs.create');
  const skipped = { verdict: 'skipped', found: expect.stringContaining('roles/bigquery.jobUser') };
  expect((await rig.run(/^(jobs|changes)/)).results).toMatchObject([skipped, skipped]);
});

test('an interrupted run removes its tables', async () => {
  const rig = await setUp();
  rig.intercept = () => {
    if (rig.created.length === 4) rig.stop.abort();
  };
  const run = await rig.run();
  expect(run.notRun).toContain('worker/exactlyOnce');
  expect([notHeld(run), rig.created.length, await rig.tables()]).toEqual([[], 4, []]);
});

test('the command runs without DuckDB, paces its tables, and says what a difference means', async () => {
  const rig = await setUp({ rowErrors: 'none' });
  const hook = join(await scratchFolder(), 'no-duckdb.cjs');
  await writeFile(
    hook,
    `require('node:module').registerHooks({ resolve: (id, context, next) => next(id.replace('@duckdb', '@absent'), context) });`,
  );
  const { code, stdout } = await sluice(
    'verify --project acme --dataset scratch --only row-errors --only worker/exactlyOnce'.split(' '),
    { env: { ...rig.bigquery.env, NODE_OPTIONS: `--require ${hook}` } },
  );
  expect(stdout).toMatch(/^differs +row-errors\/arrow .*\n +It names no row\.\n +Sluice finds bad rows by/);
  expect(stdout).toContain('3 checks: 2 differs, 1 held.');
  expect(code).toBe(0);
  expect(rig.created[2].at - rig.created[0].at).toBeGreaterThan(2 * 100);
});

const iggy = { url: 'http://127.0.0.1:1', credentialsSecretRef: { name: 'iggy' } };

test("with a sink's manifest it has that identity, and its JSON names nobody", async () => {
  const rig = await setUp();
  for (const right of ['getData', 'delete']) rig.bigquery.deny(ACCOUNT, `bigquery.tables.${right}`);
  rig.bigquery.deny(ACCOUNT, 'bigquery.jobs.create');
  const manifest = rig.manifest('BigQuerySink', {
    iggy: { ...iggy, stream: 'shop', topics: ['orders'] },
    bigquery: { projectId: 'acme', dataset: 'shop', table: 'orders', credentials },
  });
  const { code, stdout } = await rig.command(
    '-f - --dataset scratch --json --only flush --only jobs'.split(' '),
    manifest,
  );
  expect(JSON.parse(stdout)).toMatchObject({
    sluice: expect.stringMatching(/^\d+\.\d+/),
    results: [{ verdict: 'unsettled' }, { verdict: 'skipped' }],
    leftTables: [{ table: expect.stringMatching(/^PROJECT\.DATASET\.sluice_verify_/) }],
  });
  expect(stdout).not.toMatch(/acme|scratch|writer/);
  expect(code).toBe(1);
  const [{ expirationTime }] = await rig.tables();
  expect(Math.round((expirationTime - Date.now()) / 600_000)).toBe(6);
});

test("with a source's manifest it checks the job calls, under jobUser alone", async () => {
  const rig = await setUp();
  for (const right of ['get', 'create', 'update', 'delete', 'getData', 'updateData'])
    rig.bigquery.deny(ACCOUNT, `bigquery.tables.${right}`);
  const manifest = rig.manifest('BigQuerySource', {
    iggy: { ...iggy, stream: 'shop' },
    bigquery: { projectId: 'acme', credentials },
    queries: [{ name: 'orders', sql: 'SELECT 1' }],
  });
  expect(await rig.command(['-f', '-'], manifest)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('1 check: 1 held.'),
  });
});

test.each([
  ['--project acme', 'Give --project and --dataset'],
  ['--project acme --dataset acme.scratch', 'dataset: expected a dataset name alone'],
  ['--project acme --dataset scratch --only type', 'There is no check "type". Choose from: new-table,'],
])('%s is refused before any call', async (words, message) => {
  const rig = await setUp();
  expect(await rig.command(words.split(' '))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
  expect(rig.created).toEqual([]);
});
