import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { expectProblem, gate, range, reasons } from '../support/rig.ts';
import { CHECKPOINTS, createSourceRig, expectQuery, numbers } from './rig.ts';

/** Calls the hook for each request that sends to the query's topic, with the count of rows that it has. */
function onSend(rig, hook) {
  rig.iggy.intercept = ({ name, topic, partition }) =>
    name === 'send' && topic === 'rows' && partition < 1000 ? hook(rig.messages().length) : undefined;
}

test('it creates the topic, reads short pages to the end, and reports what it did', async () => {
  const rig = await createSourceRig({ sql: numbers(250) });
  rig.bigquery.behaviour.pageRows = 70;
  const report = await rig.finish();
  expect(rig.ids()).toEqual(range(0, 250));
  expect(report).toMatchObject({ state: 'running', stored: 250, lag: 0, schemaValid: true, problems: [] });
  expect(report.queries).toMatchObject([{ name: 'rows', rowsSent: 250, totalRows: 250 }]);
  expect(rig.messages().map(({ id }) => Number(id.slice(-11)))).toEqual(range(0, 250));
});

test('an empty result finishes', async () => {
  const rig = await createSourceRig({ sql: numbers(0) });
  expect((await rig.finish()).queries).toMatchObject([{ rowsSent: 0, totalRows: 0 }]);
});

test('after SIGKILL it goes on in the same job, behind the last row that Iggy acknowledged', async () => {
  const rig = await createSourceRig(
    { sql: numbers(3000), partitions: 3, partitionKey: 'ID' },
    { batch: { commitInterval: '1h' } },
  );
  rig.bigquery.behaviour.pageRows = 500;
  const reached = gate();
  onSend(rig, (rows) => (rows > 400 ? (reached.open(), new Promise(() => {})) : undefined));
  const first = rig.spawn();
  await reached;
  await first.kill();
  rig.iggy.intercept = undefined;
  await rig.finish();
  expect([0, 1, 2].flatMap(rig.ids).sort((a, b) => a - b)).toEqual(range(0, 3000));
  expect(rig.bigquery.jobs()).toHaveLength(1);
});

test('where others write to the topic too, it goes on from its checkpoint, and a repeated row has the same id', async () => {
  const rig = await createSourceRig({ sql: numbers(1000) }, { batch: { commitInterval: '1h' } });
  rig.bigquery.behaviour.pageRows = 100;
  let failed = false;
  onSend(rig, (rows) => {
    if (rows < 300 || failed) return undefined;
    failed = true;
    rig.iggy.intercept = () =>
      void (rig.iggy.append('shop', 'rows', 0, ['{"id":-1}']), (rig.iggy.intercept = undefined));
    return 'dropReply';
  });
  await rig.finish();
  expect(rig.ids()).toEqual([...range(0, 400), -1, ...range(300, 1000)]);
  expect(new Set(rig.messages().map(({ id }) => id)).size).toBe(1001);
});

test('lost answers repeat no row and no job', async () => {
  const rig = await createSourceRig({ sql: numbers(500) });
  rig.bigquery.behaviour.pageRows = 100;
  let calls = 0;
  onSend(rig, () => (calls++ % 2 === 0 ? 'dropReply' : undefined));
  const seen = new Set();
  rig.bigquery.intercept = ({ name, rows }) =>
    seen.size < seen.add(name + rows).size ? { code: 'UNAVAILABLE', afterStoring: true } : undefined;
  await rig.finish();
  expect(rig.ids()).toEqual(range(0, 500));
  expect(rig.bigquery.jobs()).toHaveLength(1);
});

test('an expired result is run again, and sent from its first row with new ids', async () => {
  const rig = await createSourceRig({ sql: numbers(300) });
  rig.bigquery.behaviour.pageRows = 100;
  rig.bigquery.intercept = ({ rows }) => {
    if (rows === 200 && rig.bigquery.jobs().length === 1) rig.bigquery.expireResults();
  };
  expect(reasons(await rig.finish(), 'warning')).toEqual(['ResultExpired']);
  expect(rig.ids()).toEqual([...range(0, 200), ...range(0, 300)]);
  expect(new Set(rig.messages().map(({ id }) => id)).size).toBe(500);
});

test('a topic that is deleted under way is made again, and gets the whole result', async () => {
  const rig = await createSourceRig({ sql: numbers(300) });
  rig.bigquery.behaviour.pageRows = 100;
  onSend(rig, (rows) => {
    if (rows < 200) return;
    rig.iggy.deleteTopic('shop', 'rows');
    rig.iggy.intercept = undefined;
  });
  await rig.finish();
  expect(rig.ids()).toEqual(range(0, 300));
  expect(rig.bigquery.jobs()).toHaveLength(1);
});

test('rows with one key share a partition, in their order; without a key all partitions get some', async () => {
  const sql = 'SELECT range AS id, NULLIF(range % 20, 0) AS customer FROM range(3000)';
  const rig = await createSourceRig({ sql, partitions: 3 });
  await rig.finish({ partitionKey: 'customer' });
  const customers = [0, 1, 2].map((partition) => new Set(rig.ids(partition).map((id) => id % 20)));
  expect(customers.every(({ size }) => size > 0)).toBe(true);
  expect(customers.flatMap((each) => [...each])).toHaveLength(20);
  expect(rig.ids(1)).toEqual(rig.ids(1).toSorted((a, b) => a - b));
  await rig.finish({ name: 'spread' });
  expect([0, 1, 2].map((partition) => rig.messages(partition, 'spread').length)).toEqual([1000, 1000, 1000]);
});

const padded = (count, length) => `SELECT range AS id, repeat('x', ${length}) AS pad FROM range(${count})`;

test.each([2_000_000, 5_000_000])(
  "requests stay within Iggy's limit, with maxRequestBytes %i",
  async (maxRequestBytes) => {
    const rig = await createSourceRig({ sql: padded(12, 300_000) }, { batch: { maxRequestBytes } });
    let sends = 0;
    onSend(rig, () => {
      sends++;
    });
    await rig.finish();
    expect(rig.ids()).toEqual(range(0, 12));
    expect(sends === 3).toBe(maxRequestBytes === 2_000_000);
  },
);

test('a row that cannot fit stops its query there, and no other; a higher limit lets it go on', async () => {
  const sql = padded(5, 'CASE WHEN range = 3 THEN 60000 ELSE 1 END');
  const rig = await createSourceRig({ sql });
  const queries = [
    { name: 'rows', sql },
    { name: 'other', sql: numbers(1) },
  ];
  const worker = await rig.start({}, { spec: { queries, batch: { maxRequestBytes: 65_536 } } });
  expect(await expectProblem(worker, 'RowUnsendable')).toMatch(
    /^Query rows: Row 4 of job sluice_rows_\w+ takes \d+ bytes/,
  );
  await expectQuery(worker, { state: 'Stopped', rowsSent: 3, totalRows: 5 });
  await expectQuery(worker, { state: 'Finished' }, 1);
  await worker.stop();
  await rig.finish();
  expect(rig.ids()).toEqual(range(0, 5));
  expect(rig.bigquery.jobs()).toHaveLength(2);
});

test('a row that Iggy itself refuses is named too', async () => {
  const rig = await createSourceRig(
    { sql: padded(2, 'range * 1600000') },
    { batch: { maxRequestBytes: 5_000_000 } },
  );
  expect(await expectProblem(await rig.start(), 'RowUnsendable')).toContain('Row 2 is too large');
  expect(rig.ids()).toEqual([0]);
});

test('another format under way sends the same result again, from its first row', async () => {
  const sql = "SELECT CASE WHEN range = 0 THEN 'a'::BLOB ELSE '\\xFF'::BLOB END AS b FROM range(2)";
  const rig = await createSourceRig({ sql, format: 'csv' });
  const worker = await rig.start({ csv: { bytes: 'utf8' } });
  expect(await expectProblem(worker, 'RowUnsendable')).toMatch(/Row 2 of .* not UTF-8/);
  await worker.stop();
  await rig.finish();
  expect(rig.texts()).toEqual(['a', 'YQ==', '/w==']);
  expect(rig.bigquery.jobs()).toHaveLength(1);
});

test('two workers at once start one job and lose no row', async () => {
  const rig = await createSourceRig({ sql: numbers(2000) }, { batch: { commitInterval: '1ms' } });
  rig.bigquery.behaviour.pageRows = 200;
  const workers = await Promise.all([rig.start(), rig.start()]);
  for (const worker of workers) await expectQuery(worker, { state: 'Finished' });
  expect(new Set(rig.ids())).toEqual(new Set(range(0, 2000)));
  expect(rig.bigquery.jobs()).toHaveLength(1);
});

test('a worker whose query another has redefined gives way for good', async () => {
  const rig = await createSourceRig({ sql: numbers(1) });
  const clock = { now: Date.now, sleep: (_ms, signal) => sleep(10, undefined, { signal }) };
  const old = await rig.start({}, { clock });
  await expectQuery(old, { state: 'Finished' });
  await rig.finish({ sql: numbers(2) });
  await expect.poll(() => reasons(old.report())).toEqual(['Fenced']);
  expect(rig.bigquery.jobs()).toHaveLength(2);
});

test('progress outlasts the records before a snapshot', async () => {
  const rig = await createSourceRig({ sql: numbers(1) });
  await rig.finish();
  rig.iggy.append('shop', CHECKPOINTS, 0, Array(500).fill('not a checkpoint'));
  await rig.finish({ name: 'other' });
  rig.iggy.expire('shop', CHECKPOINTS, 0, 500);
  expect((await rig.finish()).problems).toEqual([]);
  expect(rig.ids()).toEqual([0]);
});

const sorted = (ids) => ids.toSorted((a, b) => a - b);

test.each([
  [1, 600, 250],
  [1, 300, 300],
  [3, 150, 70],
])(
  'of %i partitions, one that has %i rows loses %i, and each is sent again once',
  async (partitions, at, lost) => {
    const rig = await createSourceRig({ sql: numbers(1000), partitions, partitionKey: 'id' });
    rig.bigquery.behaviour.pageRows = 100;
    onSend(rig, (rows) => {
      if (rows < at) return;
      rig.iggy.loseTail('shop', 'rows', 0, lost);
      rig.iggy.intercept = undefined;
    });
    const report = await rig.finish();
    expect(sorted(range(0, partitions).flatMap(rig.ids))).toEqual(range(0, 1000));
    expect(reasons(report, 'warning')).toEqual(['RowsResent']);
    expect(rig.bigquery.jobs()).toHaveLength(1);
  },
);

test('a tail that is lost between two workers, with foreign messages in its place, is sent again', async () => {
  const rig = await createSourceRig({ sql: numbers(1000) }, { batch: { commitInterval: '1ms' } });
  rig.bigquery.behaviour.pageRows = 100;
  const reached = gate();
  onSend(rig, (rows) => (rows >= 500 ? (reached.open(), new Promise(() => {})) : undefined));
  const first = rig.spawn();
  await reached;
  await first.kill();
  rig.iggy.intercept = undefined;
  rig.iggy.loseTail('shop', 'rows', 0, 300);
  rig.iggy.append('shop', 'rows', 0, Array(300).fill('{"id":-1}'));
  await rig.finish();
  expect(sorted(rig.ids()).slice(300)).toEqual(range(0, 1000));
});

test('rows that retention removes under way are not taken for lost', async () => {
  const rig = await createSourceRig({ sql: numbers(1000) });
  rig.bigquery.behaviour.pageRows = 100;
  onSend(rig, (rows) => {
    if (rows >= 300) rig.iggy.expire('shop', 'rows', 0, 100);
  });
  expect(await rig.finish()).toMatchObject({ stored: 1000, problems: [] });
  expect(rig.ids()).toEqual(range(700, 1000));
});

test.each(['getJob', 'getQueryResults'])('another identity from %s on runs the job again', async (call) => {
  const rig = await createSourceRig({ sql: numbers(300) });
  rig.bigquery.behaviour.pageRows = 100;
  rig.bigquery.intercept = ({ name }) => {
    if (name !== (call === 'getJob' ? 'insertJob' : call)) return;
    rig.secrets.google['key.json'] = rig.bigquery.createServiceAccountKey('new@acme.iam.gserviceaccount.com');
    rig.bigquery.intercept = undefined;
  };
  const { problems } = await rig.finish();
  expect(problems).toMatchObject([
    { severity: 'warning', message: expect.stringContaining('another identity') },
  ]);
  expect(rig.ids()).toEqual(range(0, 300));
  await rig.finish({ rerun: 'again' });
  expect(rig.bigquery.jobs()).toHaveLength(3);
});

test('counters that trail the topic repeat no row, and hide no sign of an earlier run', async () => {
  const rig = await createSourceRig({ sql: numbers(300) });
  rig.iggy.counterLagMs = 60_000;
  rig.bigquery.behaviour.pageRows = 100;
  const reached = gate();
  onSend(rig, (rows) => (rows >= 200 ? (reached.open(), new Promise(() => {})) : undefined));
  const first = rig.spawn();
  await reached;
  await first.kill();
  rig.iggy.intercept = undefined;
  await rig.finish();
  expect(rig.ids()).toEqual(range(0, 300));
  rig.iggy.deleteTopic('shop', CHECKPOINTS);
  rig.bigquery.forgetJobs();
  expect(await expectProblem(await rig.start(), 'CheckpointsLost')).toContain('has rows of it');
});

test('a temporary denial runs no job again', async () => {
  const rig = await createSourceRig({ sql: numbers(3) });
  const seen = new Set();
  rig.bigquery.intercept = ({ name }) =>
    seen.size < seen.add(name).size ? { code: 'PERMISSION_DENIED' } : undefined;
  expect((await rig.finish()).problems).toEqual([]);
  expect(rig.bigquery.jobs()).toHaveLength(1);
});
