import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { rowsSpec } from '../../crds/rows.ts';
import { tableResource } from '../../worker/google/table.ts';
import { decoderSource } from '../../worker/rows/decode/decoder.ts';
import { Pipeline } from '../../worker/rows/pipeline.ts';
import { Router } from '../../worker/rows/route/router.ts';
import { Fault } from '../../worker/runtime/fault.ts';
import { layoutOf } from '../../worker/sinks/bigquery/layout.ts';
import { NAME, sliceOf } from './encode.ts';

const ID = { name: 'id', type: 'INT64' };
const SPEC: any = { bigquery: { missingValue: 'defaultValue' }, batch: { maxRequestBytes: 8e6 } };

function fakeStore(fields: object[], name = 'orders') {
  const store = {
    name,
    fields,
    batches: [] as any[],
    answer: (_table, _recall): any => ({ kind: 'stored' }),
    describe: async () => tableResource.parse({ schema: { fields: store.fields } }),
    layout: (table) => layoutOf(NAME, table, SPEC),
    request(batch, table) {
      store.batches.push(batch);
      return { send: async (recall) => store.answer(table, recall) };
    },
  };
  return store;
}

const pipelineOf = (routing) =>
  new Pipeline({ rows: rowsSpec.parse({}), topics: ['orders'], mounts: async () => new Map(), routing });

function setUp(fields: object[]) {
  const store = fakeStore(fields);
  const pipeline = pipelineOf({ fallback: store });
  async function encode(payloads: string[], maxBytes = 2 ** 20) {
    const slice = sliceOf(payloads);
    const [target] = (await pipeline.route(slice)).groups.keys();
    return (await target.encoder()).encode([slice], maxBytes);
  }
  return { store, pipeline, encode };
}

test('routing waits for no table', async () => {
  const [a, b] = ['a', 'b'].map((name) => ({
    ...fakeStore([], name),
    describe: () => new Promise(() => {}),
  }));
  const routes = new Map(Object.entries({ a, b, alsoA: { ...a } }));
  const payloads = ['a', 'b', 'c', 'alsoA'].map((to) => JSON.stringify({ to }));
  const { groups, rejected } = await pipelineOf({ by: 'field', key: 'to', routes }).route(sliceOf(payloads));
  expect([...groups].map(([{ name }, indexes]) => [name, ...indexes])).toEqual([
    ['a', 0, 3],
    ['b', 1],
  ]);
  expect(rejected).toMatchObject([{ index: 2, cause: 'noRoute' }]);
});

test.each([1, 100, 5000])('requests for %i columns hold about maxBytes, and say how much', async (width) => {
  const { store, encode } = setUp(Array.from({ length: width }, (_, at) => ({ ...ID, name: `c${at}` })));
  const { taken, requests } = await encode(Array(50_000).fill('{"c0":1234567890123}'), 200_000);
  const held = requests.reduce((sum, { bytes }) => sum + bytes, 0);
  expect(requests.flatMap(({ indexes }) => Array.from(indexes))).toEqual([...Array(taken).keys()]);
  expect(held).toBeGreaterThanOrEqual(
    store.batches.reduce((sum, { bytes }) => sum + bytes.buffer.byteLength, 0),
  );
  expect(held).toBeGreaterThan(50_000);
  // Arrow's metadata takes 48 bytes for each column.
  expect(held).toBeLessThan(1.25 * 200_000 + 60 * width);
});

test('a large message is taken only as the first', async () => {
  const { encode } = setUp([{ name: 'text', type: 'STRING' }]);
  const large = JSON.stringify({ text: 'x'.repeat(2e6) });
  expect([(await encode(['{}', large])).taken, (await encode([large, '{}'])).taken]).toEqual([1, 1]);
});

test('a rejection is not confirmed once the table has changed', async () => {
  const { store, pipeline, encode } = setUp([ID]);
  await pipeline.open();
  store.fields = [ID, { ...ID, name: 'added' }];
  const early = await encode(['{"added":1}']);
  expect([early.rejected.length, await early.confirm()]).toEqual([1, false]);
  const again = await encode(['{"added":1}', '{"other":1}']);
  expect([again.rejected.length, await again.confirm()]).toEqual([1, true]);
  expect(pipeline.findings().unknownFields).toEqual(['other']);
});

test('a refusal blames rows only while the table is unchanged', async () => {
  const { store, encode } = setUp([ID]);
  const refusal = { server: 'It', errorText: 'no', rowErrors: new Map([[0, 'bad']]) };
  store.answer = (table, recall) => table.judge(refusal, recall(), performance.now());
  const [request] = (await encode(['{}'])).requests;
  const recall = () => [...sliceOf(['{}']).page];
  expect(await request.send(recall)).toMatchObject({
    kind: 'rowsRefused',
    rows: [{ index: 0, detail: 'bad' }],
  });
  store.fields = [{ ...ID, type: 'STRING' }];
  expect(await request.send(recall)).toEqual({ kind: 'stale' });
});

test('what a column has learned about epoch units outlives a change of the table', async () => {
  const at = { name: 'at', type: 'TIMESTAMP' };
  const { store, pipeline, encode } = setUp([
    { name: 's', type: 'STRUCT', mode: 'REPEATED', fields: [at] },
    at,
  ]);
  await encode(['{"s":[{"at":636940800000}]}']);
  store.fields = [ID, ...store.fields];
  await pipeline.open();
  const { rejected } = await encode(['{"id":1,"at":1296000000}', '{"s":[{"at":1296000000}]}']);
  expect(rejected).toMatchObject([{ index: 1, column: 's[0].at' }]);
});

test.each([
  [['stored'], true],
  [[], true],
  [['tryAgain', 'stored'], false],
  [['unanswered'], false],
])('after the answers %j, release frees the bytes: %s', async (answers, isFreed) => {
  const { store, encode } = setUp([ID]);
  const [request] = (await encode(['{}'])).requests;
  for (const kind of answers) {
    store.answer = () =>
      kind === 'unanswered' ? new Promise(() => {}) : { kind, fault: new Fault('WriteRefused', '') };
    await Promise.race([request.send(() => []), new Promise(setImmediate)]);
  }
  request.release();
  expect(store.batches[0].bytes.length === 0).toBe(isFreed);
});

test('other work runs while routing unpacks a page of small payloads that become large', async () => {
  const bomb = gzipSync(`{"to":"a"${' '.repeat(5_000_000)}}`);
  const router = new Router({ by: 'field', key: 'to', fallback: 'table' }, rowsSpec.parse({}));
  const decoder = decoderSource(rowsSpec.parse({ compression: 'gzip' }), async () => new Map());
  let [turns, isDone] = [0, false];
  const turn = () => isDone || (turns++, setImmediate(turn));
  setImmediate(turn);
  const { groups } = await router.route(sliceOf(Array(9).fill(bomb)), decoder);
  isDone = true;
  expect(groups.get('table')).toHaveLength(9);
  expect(turns).toBeGreaterThanOrEqual(4);
});
