// When rows go as Protobuf. That both formats hold the same values is shown in values, oracle and stand-in tests.
import { expect, test } from 'vitest';
import { Dice } from './arbitraries.ts';
import { setUp } from './encode.ts';

const ID = { name: 'id', type: 'INT64' };
const names = (count: number) => Array.from({ length: count }, (_, at) => `c${at}`);
const withDefaults = [ID, ...names(10).map((name) => ({ ...ID, name, defaultValueExpression: '7' }))];
const formatsOf = ({ batches }) => batches.map(({ format }) => format);

function messages(count: number, value: (dice: Dice) => unknown) {
  const dice = new Dice(1);
  return Array.from({ length: count }, (_, id) => ({
    id: String(id),
    ...Object.fromEntries(names(10).map((name) => [name, value(dice)])),
  })).map((message) => JSON.stringify(message));
}

test('defaults that are omitted at random soon share one request', () => {
  const { encode } = setUp(withDefaults);
  const payloads = messages(1000, (dice) => dice.pick(['1', undefined]));
  const rows = payloads.map((payload) => JSON.parse(payload));
  const first = encode(payloads);
  expect(formatsOf(first)).toEqual([...Array(5).fill('arrow'), 'protobuf']);
  expect(first.rows).toStrictEqual(rows);
  expect(formatsOf(encode(payloads))).toEqual(['protobuf']);
});

test('rows that mix NULL and defaults get each, under one writer schema', () => {
  const payloads = messages(1000, (dice) => dice.pick(['1', null, undefined]));
  const { batches, rows } = setUp(withDefaults, { format: 'protobuf' }).encode(payloads);
  expect(rows).toStrictEqual(payloads.map((payload) => JSON.parse(payload)));
  expect(new Set(batches.map(({ shape }) => shape)).size).toBe(1);
});

test('a list takes its default by a writer schema without it, so an empty one stays empty', () => {
  const list = { ...ID, name: 'list', mode: 'REPEATED', defaultValueExpression: '[7]' };
  const sent = [{ id: '0' }, { id: '1', list: [] }, { id: '2', list: ['1'] }, { id: '3' }];
  const { batches, rows } = setUp([ID, list], { format: 'protobuf' }).encode(
    sent.map((row) => JSON.stringify(row)),
  );
  expect(rows).toStrictEqual(sent);
  expect(batches).toMatchObject([
    { format: 'protobuf', indexes: [0, 3], defaulted: [] },
    { format: 'protobuf', indexes: [1, 2], defaulted: [] },
  ]);
});

test.each([
  [10, 'arrow'],
  [1000, 'protobuf'],
])('ten values among %i columns end up as %s', (width, format) => {
  const { encode } = setUp([ID, ...names(width).map((name) => ({ ...ID, name }))]);
  const payloads = messages(200, () => 1);
  encode(payloads);
  const encoded = encode(payloads);
  expect(formatsOf(encoded)).toEqual([format]);
  expect(encoded.batches[0].bytes.length).toBeLessThan(200 * 100);
});

test('Protobuf requests fit, and only a row that cannot fit alone is rejected', () => {
  const fields = [
    { name: 's', type: 'STRUCT', fields: [{ name: 'text', type: 'STRING', mode: 'REPEATED' }] },
  ];
  const lengths = [0, 120, 127, 128, 16_380, 16_384, 60_000, 66_000, 1];
  const sent = lengths.map((length) => ({ s: { text: ['x'.repeat(length), 'y'] } }));
  const { batches, rejected, rows } = setUp(fields, { format: 'protobuf', maxRequestBytes: 65_536 }).encode(
    sent.map((message) => JSON.stringify(message)),
  );
  expect(rejected).toMatchObject([{ index: 7, cause: 'tooLarge' }]);
  expect(rows).toEqual(sent.with(7, undefined as any));
  expect(Math.max(...batches.map(({ schema, bytes }) => schema.length + bytes.length))).toBeLessThan(65_536);
});
