// The worker under those candidate behaviours of BigQuery that no other scenario meets.
import { expect, onTestFinished, test } from 'vitest';
import { googleEnvironment } from '../../worker/google/endpoints.ts';
import { appendRequest } from '../../worker/sinks/bigquery/write/append-request.ts';
import { Channels } from '../../worker/sinks/bigquery/write/channels.ts';
import { APPEND_ROWS } from '../../worker/sinks/bigquery/write/wire.ts';
import { createRig, expectReady, gate, range, reasons } from '../support/rig.ts';
import { FIELDS, TABLE, WRITER } from '../support/targets/bigquery.ts';

const NOTE = { name: 'note', type: 'STRING', mode: 'REQUIRED', defaultValueExpression: "'new'" };

test.each(
  ['default', 'refused'].flatMap((omitted) => ['atLeastOnce', 'exactlyOnce'].map((each) => [omitted, each])),
)(
  'a request that omits a REQUIRED column gets %s, %s: an absent key takes the default',
  async (omittedRequired, delivery) => {
    const rig = await createRig({ fields: [FIELDS[0], NOTE], spec: { delivery } });
    rig.bigquery.behaviour.omittedRequired = omittedRequired;
    rig.send([{ id: 0, note: 'paid' }, 1, { id: 2, note: 'sent' }]);
    rig.start();
    await expect.poll(() => rig.storedOffset()).toBe(2n);
    const rows = await rig.bigquery.query(`SELECT note FROM ${TABLE} ORDER BY id`);
    expect(rows.map((row) => row.note)).toEqual(['paid', 'new', 'sent']);
  },
);

test.each(['default', 'refused'])('the same gets %s, beside a list that has a default', async (omitted) => {
  const tags = { name: 'tags', type: 'STRING', mode: 'REPEATED', defaultValueExpression: "['none']" };
  const rig = await createRig({ fields: [FIELDS[0], NOTE, tags] });
  rig.bigquery.behaviour.omittedRequired = omitted;
  rig.send([0, { id: 1, tags: [] }, { id: 2, tags: ['a'], note: 'paid' }, { id: 3, tags: null }, 4]);
  rig.start();
  await expect.poll(() => rig.storedOffset()).toBe(4n);
  expect(await rig.bigquery.query(`SELECT note, tags FROM ${TABLE} ORDER BY id`)).toEqual([
    { note: 'new', tags: ['none'] },
    { note: 'new', tags: [] },
    { note: 'paid', tags: ['a'] },
    { note: 'new', tags: [] },
    { note: 'new', tags: ['none'] },
  ]);
});

test.each(['default', 'refused'])('the same gets %s, in raw mode', async (omitted) => {
  const fields = [{ name: 'payload', type: 'STRING' }, NOTE];
  const rig = await createRig({ fields, spec: { rows: { mode: 'raw' } } });
  rig.bigquery.behaviour.omittedRequired = omitted;
  rig.send([{ note: 'paid' }]);
  rig.start();
  await expect.poll(() => rig.storedOffset()).toBe(0n);
  expect(await rig.bigquery.query(`SELECT * FROM ${TABLE}`)).toEqual([
    { payload: '{"note":"paid"}', note: 'new' },
  ]);
});

test.each(['ok', 'alreadyExists'])(
  'a flush whose answer is lost is repeated, and gets %s',
  async (answer) => {
    const rig = await createRig({ spec: { delivery: 'exactlyOnce' } });
    rig.bigquery.behaviour.alreadyFlushed = answer;
    const faults = [{ code: 'UNAVAILABLE', afterStoring: true }];
    rig.bigquery.intercept = ({ name }) => (name === 'flushRows' ? faults.pop() : undefined);
    rig.send(range(0, 3));
    const worker = rig.start();
    await expect.poll(() => rig.storedOffset()).toBe(2n);
    expect(rig.bigquery.stats.flushRows).toBe(2);
    expect(await rig.target.ids()).toEqual(range(0, 3));
    expect(reasons(worker.report(), 'warning')).toEqual([]);
  },
);

test.each(['newer', 'older'])('a stream has a second connection, and the %s is aborted', async (aborted) => {
  const rig = await createRig({ spec: { delivery: 'exactlyOnce' } });
  rig.bigquery.behaviour.abortedConnection = aborted;
  let first;
  rig.bigquery.intercept = (call) => {
    if (call.name === 'append') first ??= call;
  };
  rig.send([0]);
  const worker = rig.start();
  await expect.poll(() => rig.storedOffset()).toBe(0n);

  // The rival stands for a connection of the worker's own whose end BigQuery has not noticed.
  rig.bigquery.endConnections('UNAVAILABLE');
  const { serializedSchema: schema, serializedRecordBatch: bytes } = first.request;
  const environment = googleEnvironment.parse(rig.target.env);
  const headers = async () => ({ authorization: `Bearer ${rig.bigquery.createAccessToken(WRITER)}` });
  const channels = new Channels(
    environment.SLUICE_BIGQUERY_STORAGE_URL,
    { headers },
    { connectMs: 30_000, requestMs: 30_000 },
  );
  onTestFinished(() => channels.close());
  const rival = channels
    .choose()
    .call(
      { ...(await channels.metadata('write_stream', first.stream)), ':path': APPEND_ROWS.path },
      { onMessage: () => connected.open(), onEnd: ({ code }) => (ending = code) },
    );
  const connected = gate();
  let ending;
  rival.write(appendRequest({ format: 'arrow', schema, bytes }, 0, first.stream));
  await connected;

  const { append } = rig.bigquery.stats;
  rig.send([1]);
  await expect
    .poll(() => (aborted === 'older' ? ending : rig.bigquery.stats.append > append + 1))
    .toBeTruthy();
  expect(ending).toBe(aborted === 'older' ? 'ABORTED' : undefined);
  rival.end();
  await rig.expectIds([0, 1]);
  await expectReady(worker);
});

test('a table that takes fewer updates than documented gets its column later', async () => {
  const schema = { evolve: {} };
  const rig = await createRig({ spec: { bigquery: { schema } }, fields: null });
  await rig.bigquery.createTable(TABLE, [...FIELDS, { name: 'sluice_extra', type: 'JSON' }], {
    timePartitioning: { type: 'DAY' },
  });
  const faults = Array(2).fill({ code: 'PERMISSION_DENIED', reason: 'rateLimitExceeded' });
  rig.bigquery.intercept = ({ name }) => (name === 'patchTable' ? faults.pop() : undefined);
  rig.send([{ id: 0, colour: 'red' }]);
  rig.start();
  await rig.expectIds([0]);
  expect(faults).toEqual([]);
  expect(await rig.bigquery.query(`SELECT colour FROM ${TABLE}`)).toEqual([{ colour: 'red' }]);
});
