// Whole workers that follow changes.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createRig, expectProblem } from '../support/rig.ts';
import { FIELDS, TABLE } from '../support/targets/bigquery.ts';
import { columns, debezium, keyed, START, withSchema } from './support.ts';

const sink = (changes, more = {}) => ({ bigquery: { changes: { format: 'debezium', ...changes }, ...more } });
const expectRows = (rig, rows, sql = `SELECT * FROM ${TABLE} ORDER BY id`) =>
  expect.poll(() => rig.bigquery.query(sql).catch(String)).toEqual(rows);
const upsert = (id, note, source) => debezium('u', null, { id, note }, source);

async function keyedRig(spec = sink()) {
  const rig = await createRig({ spec, fields: null });
  await rig.bigquery.createTable(TABLE, FIELDS, keyed('id'));
  return rig;
}

// The sample is from Debezium 3.0.8 on PostgreSQL 15. It has all the events of a few keys, and the rows that were left.
test("Debezium's own events make and fill the table that PostgreSQL has", async () => {
  const { schemas, events, rows } = JSON.parse(readFileSync('test/fixtures/debezium-postgres.json', 'utf8'));
  const routes = Object.keys(schemas).map((table) => ({ value: table, table, key: ['id'] }));
  const routing = { by: 'field', key: '$.source.table', routes };
  const rig = await createRig({ spec: sink({}, { routing, schema: { evolve: {} } }), partitions: 3 });
  rig.bigquery.behaviour.tableUpdateWindowMs = 0;
  // The table for all other messages cannot be written, and no tombstone may wait for it.
  events.forEach((event, at) => {
    const schema = JSON.stringify(schemas[JSON.parse(event).source.table]);
    rig.send([`{"schema":${schema},"payload":${event}}`, 'null'], at % 3);
  });
  rig.start();
  await expectRows(
    rig,
    rows,
    `SELECT ${Object.keys(rows[0]).map((name) => `"${name}"`)} FROM shop.things ORDER BY id`,
  );
  expect(await rig.bigquery.query('SELECT DISTINCT sluice_extra FROM shop.things')).toEqual([
    { sluice_extra: null },
  ]);
  expect(await rig.bigquery.getTable('acme.shop.things')).toMatchObject(keyed('id'));
  // The table notes has the default replica identity, and a large value in each of these columns.
  await expect
    .poll(async () => (await rig.deadLetters()).map(({ rejection }) => rejection.reason.slice(0, 30)).sort())
    .toEqual([...Array(2).fill('The event has a placeholder fo'), 'The source table was truncated']);
});

// The sample is from Iggy's source 0.5.0-edge.4 on PostgreSQL 15, under REPLICA IDENTITY FULL.
test("the records of Iggy's own Postgres source fill the table that PostgreSQL has", async () => {
  const { events, rows } = JSON.parse(readFileSync('test/fixtures/iggy-postgres.json', 'utf8'));
  const types = {
    INT64: 'id small n big',
    FLOAT64: 'r d',
    BOOL: 'ok',
    BIGNUMERIC: 'price wide free cash',
    STRING: 'name code u m bits ip body',
    DATE: 'born',
    TIME: 't3 t6 tz',
    DATETIME: 'ts3 ts6',
    TIMESTAMP: 'at',
    INTERVAL: 'span',
    JSON: 'doc',
    BYTES: 'blob',
  };
  const lists = columns({ tags: 'STRING', nums: 'INT64', prices: 'NUMERIC', days: 'DATE' });
  const fields = Object.entries(types).flatMap(([type, names]) =>
    names.split(' ').map((name) => ({ name, type })),
  );
  const rig = await createRig({
    spec: sink({ format: 'iggyPostgres' }, { extendedTypes: true }),
    fields: null,
    partitions: 3,
  });
  await rig.bigquery.createTable(
    TABLE,
    [...fields, ...lists.map((list) => ({ ...list, mode: 'REPEATED' }))],
    keyed('id'),
  );
  events.forEach((event, at) => rig.send([event], at % 3));
  rig.start();
  const names = Object.keys(rows[0]).map((name) => `"${name}"`);
  await expectRows(rig, rows, `SELECT ${names} FROM ${TABLE} WHERE id <> 87 ORDER BY id`);
  // The update of that other row has null for a large value.
  await expect
    .poll(async () => (await rig.deadLetters()).map(({ rejection }) => rejection.column))
    .toEqual(['body']);
  await expectRows(rig, [{ size: '3840' }], `SELECT length(body) AS size FROM ${TABLE} WHERE id = 87`);
});

test('each route has its own key, and a declared table gets it with the column for deletes', async () => {
  const fields = columns({ id: 'INT64', line: 'INT64', note: 'STRING' });
  const routing = {
    by: 'field',
    key: '$.source.table',
    routes: [{ value: 'lines', table: 'lines', key: ['id', 'line'] }],
  };
  const rig = await createRig({
    spec: sink({ key: ['id'], deletes: 'mark' }, { routing, schema: { fields } }),
    fields: null,
  });
  await rig.bigquery.createDataset('acme.shop');
  for (const table of ['orders', 'lines']) {
    const row = (line) => ({ id: 1, line, note: table });
    rig.send([
      debezium('c', null, row(1), { table, at: 1 }),
      JSON.stringify(withSchema({}, debezium('c', null, row(2), { table, at: 2 }))),
      debezium('d', row(2), null, { table, at: 3 }),
    ]);
  }
  rig.start();
  const rows = (table) => `SELECT line, sluice_deleted AS gone FROM shop.${table} ORDER BY line`;
  await expectRows(rig, [{ line: '2', gone: true }], rows('orders'));
  await expectRows(
    rig,
    [
      { line: '1', gone: false },
      { line: '2', gone: true },
    ],
    rows('lines'),
  );
});

test.each([
  [{}, ['id'], 'ALTER TABLE `acme.shop.orders` ADD PRIMARY KEY (`id`) NOT ENFORCED'],
  [{}, undefined, 'It has no primary key'],
  [keyed('note'), ['id'], 'Its primary key is (note), but the spec gives it the key (id)'],
  [{}, ['score'], 'Column score cannot be in a primary key'],
  [{}, ['nothing'], 'which the table lacks'],
])('a table with %j does not fit the key %j', async (constraints, key, words) => {
  const rig = await createRig({ spec: sink(key && { key }), fields: null });
  await rig.bigquery.createTable(TABLE, [...FIELDS, { name: 'score', type: 'FLOAT64' }], constraints);
  const worker = rig.start();
  expect(await expectProblem(worker, 'SchemaInvalid')).toContain(words);
  expect((await worker.report()).schemaValid).toBe(false);
});

test('a position that goes back holds its partition, even across a restart, until the spec has the time', async () => {
  const rig = await keyedRig();
  const before = [
    upsert(1, 'old', { at: 600, time: START }),
    upsert(1, 'last', { at: 900, time: START + 1000 }),
  ];
  // Debezium repeats events after a restart of its own.
  rig.send([...before, before[0], 'null']);
  let worker = rig.start();
  await expectRows(rig, [{ id: '1', note: 'last' }]);
  await worker.stop();

  rig.send([upsert(1, 'after the failover', { at: 30, time: START + 60_000 })]);
  worker = rig.start();
  expect(await expectProblem(worker, 'PositionWentBack')).toContain('Add 2026-01-01T00:01:00.000Z to');
  await worker.stop();
  expect(rig.storedOffset()).toBe(3n);

  rig.send(before);
  rig.start(sink({ positionResets: ['2026-01-01T00:01:00.000Z'] }));
  await expect.poll(() => rig.storedOffset()).toBe(6n);
  await expectRows(rig, [{ id: '1', note: 'after the failover' }]);
});

test('the highest position outlasts a restart, however many other messages follow it', async () => {
  const rig = await keyedRig();
  rig.send([upsert(1, 'old', { at: 900 }), ...Array(150).fill({ ts_ms: 1 })]);
  const worker = rig.start();
  await expect.poll(() => rig.storedOffset()).toBe(150n);
  await worker.stop();
  // The rows have a column of the same name as the event's source block.
  const { source, op } = upsert(1, 'new', { at: 30, time: START + 60_000 });
  rig.send([{ op, source, after: { id: 1, source: upsert(1, '', { at: 999 }).source, op } }]);
  expect(await expectProblem(rig.start(), 'PositionWentBack')).toContain('2026-01-01T00:01:00.000Z');
});

test('a replay that skips the held change does not hide the failover', async () => {
  const rig = await keyedRig();
  rig.send([upsert(1, 'old', { at: 900 })]);
  const worker = rig.start();
  await expect.poll(() => rig.storedOffset()).toBe(0n);
  await worker.stop();
  rig.send(Array(150).fill(upsert(1, 'skipped', { at: 30, time: START + 60_000 })));
  expect(await rig.sluice(['offsets', 'set', '--to', '151'])).toMatchObject({ code: 0 });
  rig.send([upsert(1, 'new', { at: 33, time: START + 70_000 })]);
  expect(await expectProblem(rig.start(), 'PositionWentBack')).toContain('2026-01-01T00:01:10.000Z');
});

test('each database of SQL Server has its own positions, and those of MySQL share theirs', async () => {
  const rig = await keyedRig();
  const change = (id, connector, db, at) =>
    upsert(id, db, { connector, name: connector, db, at, time: START + id });
  rig.send([
    change(1, 'sqlserver', 'east', 900),
    change(2, 'sqlserver', 'west', 30),
    change(3, 'mysql', 'east', 900),
  ]);
  const worker = rig.start();
  await rig.expectIds([1, 2, 3]);
  rig.send([change(4, 'mysql', 'west', 30)]);
  expect(await expectProblem(worker, 'PositionWentBack')).toContain('2026-01-01T00:00:00.004Z');
});

test('a purge of the held change lets the partition go on', async () => {
  const rig = await keyedRig();
  rig.send([upsert(1, 'old', { at: 900 })]);
  const worker = rig.start();
  await expect.poll(() => rig.storedOffset()).toBe(0n);
  rig.send([upsert(1, 'held', { at: 30, time: START + 60_000 })]);
  await expectProblem(worker, 'PositionWentBack');
  rig.iggy.deleteTopic('shop', 'orders');
  rig.iggy.createTopic('shop', 'orders', 1);
  rig.send([903, 906, 909].map((at) => upsert(1, `at ${at}`, { at, time: START + 70_000 })));
  await expectRows(rig, [{ id: '1', note: 'at 909' }]);
});

describe("after Iggy's clock has stepped back", () => {
  const HOUR = 3_600_000;
  const row = (note, more = {}) => ({ id: 1, note, ...more });
  const expectNote = (rig, note) => expectRows(rig, [{ note }], `SELECT note FROM ${TABLE} WHERE id = 1`);

  async function runThrough(rig, offset, spec = {}) {
    const worker = rig.start(spec);
    await expect.poll(() => rig.storedOffset()).toBe(offset);
    await worker.stop();
  }

  test('a later change wins, through restarts, a redrive and a replay', async () => {
    const rig = await keyedRig(sink({ format: 'upsert' }));
    rig.send([row('before')]);
    await runThrough(rig, 0n);
    // Nothing but the checkpoint now knows the time that the clock had reached.
    rig.iggy.expire('shop', 'orders', 0, 1);
    rig.iggy.setClockBack(HOUR);
    rig.send(Array(150).fill(row('after')));
    await runThrough(rig, 150n);
    await expectNote(rig, 'after');

    rig.send([row('restarted'), row('redriven', { more: true })]);
    await runThrough(rig, 152n);
    await expectNote(rig, 'restarted');
    const worker = rig.start({ rows: { unknownFields: 'ignore' }, rejected: { redrive: 'again' } });
    await expectNote(rig, 'redriven');
    await worker.stop();

    rig.send([row('replayed')]);
    expect(await rig.sluice(['offsets', 'set', '--to', '140'])).toMatchObject({ code: 0 });
    rig.start();
    await expectNote(rig, 'replayed');
  });

  test('a later change wins although offsets have begun again', async () => {
    const rig = await keyedRig(sink({ format: 'upsert' }));
    rig.send([row('first'), row('before')]);
    await runThrough(rig, 1n);
    rig.iggy.setClockBack(HOUR);
    rig.iggy.deleteTopic('shop', 'orders');
    rig.iggy.createTopic('shop', 'orders', 1);
    rig.send([row('after')]);
    rig.start();
    await expectNote(rig, 'after');
  });

  test('a worker with no checkpoint of the step finds it in the partition', async () => {
    const rig = await keyedRig(sink({ format: 'upsert' }));
    for (let send = 0; send < 20; send++) rig.send([row('before')]);
    rig.iggy.setClockBack(HOUR);
    rig.send(Array(150).fill(row('after')));
    await runThrough(rig, 169n);
    rig.iggy.deleteTopic('shop', rig.checkpointTopic);
    rig.send([row('restarted')]);
    rig.start();
    await expectNote(rig, 'restarted');
  });
});

test('a redriven change does not overwrite a newer one, or bring back a deleted row', async () => {
  const rig = await keyedRig(sink({ format: 'upsert' }));
  rig.send([1, 2, 3].map((id) => ({ id, note: 'old', more: true })));
  rig.send([
    { id: 1, note: 'new' },
    { id: 2, _CHANGE_TYPE: 'DELETE' },
  ]);
  const worker = rig.start();
  await expect.poll(() => rig.storedOffset()).toBe(4n);
  await worker.stop();
  rig.start({ rows: { unknownFields: 'ignore' }, rejected: { redrive: 'again' } });
  await expectRows(rig, [
    { id: '1', note: 'new' },
    { id: '3', note: 'old' },
  ]);
});

test('a change that BigQuery refuses without naming it is found', async () => {
  const rig = await keyedRig();
  Object.assign(rig.bigquery.behaviour, {
    rowErrors: 'none',
    refuseRow: (_, { note }) => (note === 'bad' ? 'No' : undefined),
  });
  rig.send(['a', 'bad', 'c', 'd'].map((note, id) => upsert(id, note)));
  rig.start();
  await rig.expectIds([0, 2, 3]);
  await expect
    .poll(async () => {
      rig.send([upsert(0, 'a')]);
      return (await rig.deadLetters()).map(({ rejection }) => rejection.cause);
    })
    .toEqual(['refusedByDestination']);
});
