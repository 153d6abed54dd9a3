import protobuf from 'protobufjs';
import { expect, test } from 'vitest';
import { columns, outcomes } from './outcomes.ts';
import { testInParquet } from './parquet-readers.ts';

const seen = [];

async function stored(column, json, rows = {}) {
  const field = typeof column === 'string' ? { type: column } : column;
  const [fields, payloads] = [[{ name: 'v', ...field }], [`{"v":${json}}`]];
  seen.push({ fields, payloads, rows });
  const [result] = await outcomes(fields, rows, payloads);
  return Array.isArray(result) ? result[0].v : new Error(result.reason);
}

test.each(
  [
    '2024-03-09 17:04:05 +0100 CET m=+0.000012',
    '2024-03-09 19:04:05 +0300 +03',
    '2024-03-09 16:04:05 +0000 UTC',
    '2024-03-09T16:04:05Z[UTC]',
    '2024-03-09T11:04:05-05:00[America/New_York]',
    'Sat Mar 09 16:04:05 UTC 2024',
    'Sat Mar  9 16:04:05 2024',
    'Sat Mar 09 18:04:05 +0200 2024',
    'Sat Mar 09 2024 08:04:05 GMT-0800 (heure normale du Pacifique nord-américain)',
    'Mar 9, 2024, 4:04:05\u202fPM',
    'Saturday, March 9, 2024 4:04:05 PM',
    '[09/Mar/2024:21:34:05 +0530]',
    '2024-03-09 16:04:05,000',
    '/Date(1710000245000+0200)/',
    '20240309T170405+0100',
    '2024-03-09 12:34:05 pm -3:30',
    { $date: { $numberLong: '1710000245000' } },
    { $date: 1710000245000 },
    { seconds: '1710000245' },
    { nanos: 0, seconds: 1710000245 },
    [2024, 3, 9, 16, 4, 5],
  ].map((value) => JSON.stringify(value)),
)('%s is one TIMESTAMP', async (json) => {
  expect(await stored('TIMESTAMP', json)).toBe('2024-03-09T16:04:05.000000Z');
});

const MAP = { type: 'STRUCT', mode: 'REPEATED', fields: columns({ key: 'STRING', value: 'FLOAT64' }) };
const POINT = { type: 'STRUCT', fields: columns({ x: 'STRING' }) };

test.each([
  ['TIMESTAMP', '"2015-07-01T01:59:60.5+02:00"', '2015-07-01T00:00:00.500000Z'],
  ['TIMESTAMP', '{"$date":{"$numberLong":"-1"}}', '1969-12-31T23:59:59.999000Z'],
  ['TIMESTAMP', '{"seconds":86400,"nanoseconds":1000}', '1970-01-02T00:00:00.000001Z'],
  ['DATETIME', '[2024,3,9,16,4,5,120000000]', '2024-03-09T16:04:05.120000'],
  ['DATE', '"20240309"', '2024-03-09'],
  ['DATE', '"Sat Mar 09 2024"', '2024-03-09'],
  ['DATE', '"/Date(1709935200000+0200)/"', '2024-03-09'],
  ['TIME', '"12:05 AM"', '00:05:00.000000'],
  ['TIME', '"12pm"', '12:00:00.000000'],
  ['TIME', '[7,5]', '07:05:00.000000'],
  ['NUMERIC', '{"$numberDecimal":"1.5E+2"}', '150'],
  ['FLOAT64', '{"$numberDouble":"-Infinity"}', '-Infinity'],
  ['FLOAT64', '-Infinity', '-Infinity'],
  ['BOOL', '"Y"', true],
  ['BOOL', '"F"', false],
  ['BYTES', '{"type":"Buffer","data":[0,255]}', 'AP8='],
  ['BYTES', '[0,-1]', 'AP8='],
  ['BYTES', '"\\\\x00ff"', 'AP8='],
  ['GEOGRAPHY', '"00000000014002CCCCCCCCCCCD40486CCCCCCCCCCD"', 'POINT(2.35 48.85)'],
  ['GEOGRAPHY', '"0101000020E6100000000000000000F87F000000000000F87F"', 'POINT EMPTY'],
  [
    'GEOGRAPHY',
    '"0106000020E6100000010000000103000000010000000400000000000000000000000000000000000000000000000000F03F0000000000000000000000000000F03F000000000000F03F00000000000000000000000000000000"',
    'MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)))',
  ],
  [
    'GEOGRAPHY',
    '"0107000020E6100000020000000101000000000000000000F03F000000000000004001020000000200000000000000000000000000000000000000000000000000F8BF000000000000F03F"',
    'GEOMETRYCOLLECTION(POINT(1 2), LINESTRING(0 0, -1.5 1))',
  ],
  [POINT, '" {\\"x\\":\\"a\\\\nb\\"} "', { x: 'a\nb' }],
  [
    MAP,
    '{"a\\"" : NaN,"b":null}',
    [
      { key: 'a"', value: 'NaN' },
      { key: 'b', value: null },
    ],
  ],
  [MAP, '"{}"', []],
  ['JSON', '"[1]"', '"[1]"'],
])('%j takes %s, with and without paths', async (column, json, value) => {
  expect(await stored(column, json)).toEqual(value);
  expect(await stored(column, json, { drop: ['$.other'] })).toEqual(value);
});

test.each([
  ['TIMESTAMP', '"Sat Mar 09 16:04:05 CST 2024"', /zone/],
  ['TIMESTAMP', '"Mon Mar 09 2024 16:04:05 GMT+0000"', /day of the week/],
  ['TIMESTAMP', '"2024-03-09T16:04:60Z"', /time of day/],
  ['TIMESTAMP', '"3/9/2024 4:04:05 PM"', /dateOrder/],
  ['TIMESTAMP', '{"seconds":1,"nanos":-1}', /nanoseconds/],
  ['TIMESTAMP', '{"$date":1,"zone":"x"}', /Expected/],
  ['TIMESTAMP', '[2024,3,9,16,4,5,120]', /milliseconds or nanoseconds/],
  ['DATETIME', '{"$date":0}', /would lose/],
  ['DATETIME', '"20240309T160405Z"', /would lose/],
  ['DATE', '[9,3,24]', /Expected/],
  ['DATE', '[2024,2,30]', /no such date/],
  ['TIME', '"0:30 PM"', /time of day/],
  ['TIME', '"23:59:60"', /time of day/],
  ['INT64', '"5s"', /whole number/],
  ['NUMERIC', 'Infinity', /JSON/],
  ['JSON', '[NaN]', /JSON/],
  ['BYTES', '[-1,200]', /0 to 255/],
  ['BYTES', '[1.5]', /0 to 255/],
  ['GEOGRAPHY', '"0101000020110F0000CDCCCCCCCCCC0240CDCCCCCCCC6C4840"', /SRID 4326/],
  ['GEOGRAPHY', '"0102000000FFFFFFFF0000"', /not the WKB/],
  [POINT, '"{\\"x\\":1"', /Expected an object/],
  [MAP, '{"key":1,"value":2}', /one record, or a map/],
])('%j rejects %s', async (column, json, words) => {
  expect((await stored(column, json)).message).toMatch(words);
});

test("Protobuf's enums, durations and maps fit the columns that people give them", async () => {
  const source = `syntax = "proto3"; import "google/protobuf/duration.proto"; enum Level { LOW = 0; HIGH = 7; }
    message M { Level level = 1; google.protobuf.Duration took = 2; google.protobuf.Duration wait = 3; map<string, double> sizes = 4; }`;
  const root = protobuf.Root.fromJSON(protobuf.common.get('google/protobuf/duration.proto')!);
  const type = protobuf.parse(source, root).root.lookupType('M');
  const value = {
    level: 7,
    took: { seconds: 3, nanos: 5e8 },
    wait: { seconds: -3725, nanos: -1e6 },
    sizes: { a: 1 },
  };
  const fields = [
    ...columns({ level: 'INT64', took: 'NUMERIC', wait: 'INTERVAL' }),
    { name: 'sizes', ...MAP },
  ];
  const rows = { protobuf: { configMapRef: { name: 'types', key: 'm.proto' }, message: 'M' } };
  expect(
    await outcomes(fields, rows, [Buffer.from(type.encode(value).finish())], {
      files: { 'm.proto': source },
    }),
  ).toEqual([[{ level: '7', took: '3.5', wait: '0-0 0 -1:2:5.001', sizes: [{ key: 'a', value: 1 }] }]]);
});

testInParquet(seen);
