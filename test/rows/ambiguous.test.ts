// Values that could mean two things, and the settings that say which.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { setUp } from './encode.ts';
import { testInParquet } from './parquet-readers.ts';

const ID = { name: 'id', type: 'INT64' };
const outcomeOf = ({ row, rejected }) => (row ? row.v : `rejected: ${rejected.reason}`);
const rejected = (words: string) => expect.stringMatching(new RegExp(`^rejected: .*${words}`));
const seen = [];

function outcomes(column: object, values: string[], rows = {}) {
  const [fields, payloads] = [[{ name: 'v', ...column }], values.map((json) => `{"v":${json}}`)];
  seen.push({ fields, payloads, rows });
  return setUp(fields, { rows }).encode(payloads).results.map(outcomeOf);
}

test.each([
  ['TIMESTAMP', undefined, '638835858090000000', rejected('format')],
  ['TIMESTAMP', undefined, '694224000000000000', '1992-01-01T00:00:00.000000Z'],
  ['TIMESTAMP', 'dotnetTicks', '638835858092135039', '2025-05-23T08:30:09.213503Z'],
  ['TIMESTAMP', 'dotnetTicks', '0', '0001-01-01T00:00:00.000000Z'],
  ['TIMESTAMP', 'epochDays', '"-1"', '1969-12-31T00:00:00.000000Z'],
  ['TIMESTAMP', 'epochNanos', '"2025-05-23T08:30:09Z"', '2025-05-23T08:30:09.000000Z'],
  ['DATE', 'epochDays', '20231', '2025-05-23'],
  ['DATE', 'epochDays', '1.0000000001', rejected('whole number of days')],
  ['DATE', 'epochMillis', '1', rejected('not midnight')],
  ['DATETIME', undefined, '1747989009', rejected('format')],
  ['DATETIME', 'epochMicros', '1747989009213503', '2025-05-23T08:30:09.213503'],
  ['TIME', 'epochMillis', '86399999', '23:59:59.999000'],
  ['TIME', 'epochSeconds', '86400', rejected('end of that day')],
  ['TIME', 'dotnetTicks', '36000000000', '01:00:00.000000'],
  ['DATE', undefined, '"2025-06-03 00:00 Asia/Tokyo"', '2025-06-03'],
  ['DATE', undefined, '"Tue, 03 Jun 2025 00:00:00 +0900"', '2025-06-03'],
  ['DATE', undefined, '"Mon, 02 Jun 2025 19:00:00 EST"', rejected('not midnight')],
  ['BYTES', undefined, '"9e107d9d372bb6826bd81d3542a419d6"', rejected('format: hex')],
  ['BYTES', undefined, '"9E107D9D372BB6826BD81D3542A419D6"', rejected('format: hex')],
  ['BYTES', undefined, '"3f2b8c1e-7a4d-4e9b-b1c6-5d0e8f7a2c94"', rejected('format: hex')],
  ['BYTES', undefined, '"0xff"', rejected('format: hex')],
  ['BYTES', undefined, `"${'A'.repeat(32)}"`, 'A'.repeat(32)],
  ['BYTES', undefined, '"9E107d9d372bb6826bd81d3542a419d6"', '9E107d9d372bb6826bd81d3542a419d6'],
  ['BYTES', 'base64', '"0xff"', '0xff'],
  ['BYTES', 'hex', '"0xFf00"', '/wA='],
  ['BYTES', 'hex', '"\\\\xff00"', '/wA='],
  ['BYTES', 'hex', '"3f2b8c1e-7a4d-4e9b-b1c6-5d0e8f7a2c94"', 'PyuMHnpNTpuxxl0Oj3oslA=='],
  ['BYTES', 'hex', '"fff"', rejected('pairs of hex')],
  ['JSON', undefined, '"[1]"', '"[1]"'],
  ['JSON', 'jsonText', '"{\\"a\\":[1]}"', '{"a":[1]}'],
  ['JSON', 'jsonText', '{"a":"[1]"}', '{"a":"[1]"}'],
  ['JSON', 'jsonText', '"null"', 'null'],
  ['JSON', 'jsonText', '"\\"open"', rejected('not JSON')],
  ['JSON', 'jsonText', '"1e400"', rejected('would round')],
  ['JSON', undefined, 'null', null],
  ['JSON', undefined, 'null\t ', 'null'],
  ['STRING', undefined, 'null\t ', null],
])('a %s column with the format %s reads %s', (type, format, json, outcome) => {
  expect(outcomes({ type }, [json], { columns: [{ name: 'V', format }] })).toEqual([outcome]);
});

test('a format reaches nested and repeated columns, and beats rows.epochUnit', () => {
  const at = { name: 'at', type: 'TIMESTAMP', mode: 'REPEATED' };
  const rows = { epochUnit: 'millis', columns: [{ name: 'items.at', format: 'epochSeconds' }] };
  const { row } = setUp([at, { name: 'items', type: 'STRUCT', mode: 'REPEATED', fields: [at] }], {
    rows,
  }).one('{"at":[1],"items":[{"at":[1]}]}');
  expect(row).toEqual({
    at: ['1970-01-01T00:00:00.001000Z'],
    items: [{ at: ['1970-01-01T00:00:01.000000Z'] }],
  });
});

test('a format must fit its column, which only a routed table may lack', () => {
  const withColumn =
    (name, more = {}) =>
    () =>
      setUp([ID], { rows: { columns: [{ name, format: 'hex' }] }, ...more });
  expect(withColumn('id')).toThrow(/id has the format hex.*for bytes/);
  expect(withColumn('di')).toThrow(/names di/);
  expect(withColumn('di', { routingField: 'kind' })).not.toThrow();
});

test.each([
  ['636940800000', '1296000000', rejected('a day in 1970')],
  ['-86400000', '1296000000', rejected('a day in 1970')],
  ['636940800000000', '1296000000000', rejected('a day in 1970')],
  ['636940800000', '1296000001', '2011-01-26T00:00:01.000000Z'],
  ['636940800000', '1296000000000', '2011-01-26T00:00:00.000000Z'],
  ['1814399999', '1814400000', '2027-07-01T00:00:00.000000Z'],
  ['0', '1814400000', '2027-07-01T00:00:00.000000Z'],
])('after the epoch number %s, a column reads %s', (before, json, outcome) => {
  expect(outcomes({ type: 'TIMESTAMP' }, [before, json])[1]).toEqual(outcome);
});

describe('a number inside JSON', () => {
  const held = [
    '-9223372036854775808',
    '0.30000000000000004',
    '0.10000000000000001',
    '1E+22',
    '1.50000000000000000000',
    '5e-324',
    '0e999',
    '100000000000000000000',
  ];
  const rounded = [
    '18446744073709551617',
    '-9223372036854775809',
    '9007199254740993.0',
    '0.1234567890123456789',
    '1e400',
    '1e-400',
  ];

  test('that would be rounded rejects its message, in both modes', () => {
    const all = [...held, '18446744073709551615', ...rounded].map((number) => `[${number}]`);
    const expected = all.map((json, at) => (at <= held.length ? json : rejected('would round')));
    expect(outcomes({ type: 'JSON' }, all)).toEqual(expected);
    const raw = setUp([{ name: 'v', type: 'JSON' }], { rows: { mode: 'raw', payloadColumn: 'v' } });
    expect(raw.encode(all).results.map(outcomeOf)).toEqual(expected);
    expect(outcomes({ type: 'STRING' }, all)).toEqual(all);
  });

  test('that would be rounded becomes a string in the extra column', () => {
    const { one } = setUp([{ name: 'v', type: 'JSON' }], {
      rows: { unknownFields: 'collect', extraColumn: 'v' },
    });
    expect(one(`{"a":[${held},${rounded}],"b":18446744073709551615}`).row.v).toBe(
      `{"a":[${held},${rounded.map((number) => `"${number}"`)}],"b":"18446744073709551615"}`,
    );
  });
});

test('null in an array of JSON is the JSON value', () => {
  expect(outcomes({ type: 'JSON', mode: 'REPEATED' }, ['[null,1]'])).toEqual([['null', '1']]);
});

test('under ignore, a message with values must have a key with a column', () => {
  const rows = { unknownFields: 'ignore' };
  const offset = { name: 'iggy_offset', type: 'INT64' };
  const payloads = ['{"payload":{"id":1}}', '{"id":null,"other":1}', '{"other":null}', '{}'];
  expect(setUp([ID, offset], { rows }).encode(payloads).rejected).toMatchObject([
    { index: 0, cause: 'unknownField', column: null },
  ]);
  expect(setUp([offset], { rows }).encode(payloads).rejected).toEqual([]);
});

test.each([
  { unknownFields: 'reject' },
  { unknownFields: 'ignore' },
  { unknownFields: 'collect', extraColumn: 'extra' },
])('a database change is rejected under $unknownFields', (rows) => {
  const { rejected } = setUp([ID, { name: 'extra', type: 'JSON' }], { rows }).one(
    '{"id":1,"_CHANGE_TYPE":"DELETE"}',
  );
  expect(rejected).toMatchObject({
    column: '_CHANGE_TYPE',
    reason: expect.stringContaining('database change'),
  });
});

test.each([
  ['HOUR', '2026-06-13T10:00:00Z'],
  ['DAY', '2026-06-13T00:00:00Z'],
  ['MONTH', '2026-06-01T00:00:00Z'],
  ['YEAR', '2026-01-01T00:00:00Z'],
])('with partitions by %s that expire after two days, rows before %s are rejected', (type, firstKept) => {
  vi.setSystemTime('2026-06-15T10:30:00Z');
  onTestFinished(() => void vi.useRealTimers());
  const resource = { timePartitioning: { type, field: 'at', expirationMs: '172800000' } };
  const payloads = [-1, 0].map((millis) => JSON.stringify({ at: new Date(Date.parse(firstKept) + millis) }));
  expect(setUp([{ name: 'at', type: 'TIMESTAMP' }], { resource }).encode(payloads).rejected).toMatchObject([
    { index: 0, column: 'at', reason: expect.stringContaining('expired') },
  ]);
});

testInParquet(seen);
