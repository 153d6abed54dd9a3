// The payloads in avro/orders.json were written by fastavro.
import { readFileSync } from 'node:fs';
import { deflateRawSync } from 'node:zlib';
import avro from 'avsc';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from './arbitraries.ts';
import { columns, outcomes, rejected } from './outcomes.ts';

const FIXTURE = JSON.parse(readFileSync(new URL('avro/orders.json', import.meta.url), 'utf8'));
const bytes = (base64) => Buffer.from(base64, 'base64');
const FIELDS = [
  ...columns({
    id: 'INT64',
    note: 'STRING',
    either: 'JSON',
    ratio: 'FLOAT64',
    score: 'FLOAT64',
    paid: 'BOOL',
    state: 'STRING',
    raw: 'BYTES',
    price: 'NUMERIC',
    fee: 'NUMERIC',
    tip: 'NUMERIC',
    day: 'DATE',
    clock: 'TIME',
    at: 'TIMESTAMP',
    local: 'DATETIME',
    counts: 'JSON',
    next: 'JSON',
  }),
  { name: 'tags', type: 'STRING', mode: 'REPEATED' },
];
const FIRST = {
  id: '-4503599627370499',
  note: 'zażółć "q"\n😀',
  either: '9223372036854775807',
  ratio: 0.1,
  score: '-Infinity',
  paid: true,
  state: 'DONE',
  raw: 'AP8=',
  price: '-12345678901234567890123456789.123456789',
  fee: '-0.05',
  tip: '7.1',
  day: '0001-01-01',
  clock: '23:59:59.999999',
  at: '9999-12-31T23:59:59.999999Z',
  local: '1969-12-31T23:59:59.001000',
  tags: ['a', 'b'],
  counts: '{"__proto__":-9223372036854775808}',
  next: null,
};
const SECOND = {
  id: '-9223372036854775808',
  either: '{"x":-2147483648}',
  raw: '',
  at: '1969-12-31T23:59:59.000001Z',
  tags: [],
};
const REFERENCE = { avro: { configMapRef: { name: 'schemas', key: 'v2' } } };
const FILES = { v2: JSON.stringify(FIXTURE.current), v1: JSON.stringify(FIXTURE.older) };
const long = (value) => avro.Type.forSchema('long').toBuffer(value);

function container(schema, count, data, codec = 'null') {
  const entries = { 'avro.schema': Buffer.from(JSON.stringify(schema)), 'avro.codec': Buffer.from(codec) };
  const header = avro.Type.forSchema({ type: 'map', values: 'bytes' }).toBuffer(entries);
  const sync = Buffer.alloc(16, 1);
  return Buffer.concat([Buffer.from('Obj\x01'), header, sync, long(count), long(data.length), data, sync]);
}
const holding = (type) => ({ type: 'record', name: 'R', fields: [{ name: 'v', type }] });

test.each(Object.keys(FIXTURE.containers))(
  'a container file in %s gives a row for each record',
  async (codec) => {
    expect(
      await outcomes(FIELDS, { avro: {} }, [bytes(FIXTURE.containers[codec]), bytes(FIXTURE.empty)]),
    ).toMatchObject([[FIRST, SECOND], 'skipped']);
  },
);

test('with schemas, datums are read bare or by fingerprint, and an older one gets the current names and defaults', async () => {
  const inputs = ['bare', 'single', 'singleOlder'].map((name) => bytes(FIXTURE[name]));
  expect(await outcomes(FIELDS, REFERENCE, inputs, { files: FILES })).toMatchObject([
    [FIRST],
    [FIRST],
    [
      {
        id: '7',
        note: 'old',
        state: 'NEW',
        day: '1970-01-02',
        tags: ['none'],
        counts: '{"big":-4503599627370499}',
      },
    ],
  ]);
  expect(await outcomes(FIELDS, REFERENCE, [inputs[2]], { files: { v2: FILES.v2 } })).toMatchObject([
    rejected(/fingerprint/),
  ]);
  await expect(
    outcomes(FIELDS, REFERENCE, [], { files: { ...FILES, readme: 'Schemas' } }),
  ).rejects.toMatchObject({ reason: 'AvroInvalid' });
});

test.each([
  [{ type: 'long', logicalType: 'timestamp-nanos' }, long(-1), '1969-12-31T23:59:59.999999999Z'],
  [{ type: 'int', logicalType: 'time-millis' }, long(1500), '00:00:01.500'],
  [{ type: 'string', logicalType: 'date' }, Buffer.from('\x02a'), 'a'],
  [
    { type: 'fixed', name: 'U', size: 16, logicalType: 'uuid' },
    Buffer.alloc(16, 0xab),
    'abababab-abab-abab-abab-abababababab',
  ],
  [
    { type: 'fixed', name: 'D', size: 12, logicalType: 'duration' },
    Buffer.from(Uint32Array.of(14, 3, 61_500).buffer),
    '1-2 3 0:1:1.5',
  ],
  [{ type: 'bytes', logicalType: 'big-decimal' }, Buffer.of(6, 2, 0xf1, 4), '-0.15'],
  [{ type: 'array', items: 'int' }, Buffer.of(3, 4, 2, 4, 2, 6, 0), '[1,2,3]'],
])('%j has its JSON form', async (type, data, text) => {
  expect(await outcomes(columns({ v: 'STRING' }), { avro: {} }, [container(holding(type), 1, data)])).toEqual(
    [[{ v: text }]],
  );
});

test.each([
  ['endless nulls', container(holding({ type: 'array', items: 'null' }), 1, long(2 ** 50)), /limit/],
  ['endless records', container(holding('null'), 2 ** 50, Buffer.of()), /limit/],
  ['endless nesting', container(holding('R'), 1, Buffer.of()), /deeper/],
  [
    'a deflate bomb',
    container(holding('int'), 1, deflateRawSync(Buffer.alloc(2 ** 24)), 'deflate'),
    /unpacks to/,
  ],
  [
    'a snappy bomb',
    container(holding('int'), 1, Buffer.of(255, 255, 255, 255, 7, 0, 0, 0, 0), 'snappy'),
    /unpacks to/,
  ],
  ['invalid UTF-8', container(holding('string'), 1, Buffer.of(2, 0xff)), /UTF-8/],
  ['bytes left over', container(holding('int'), 1, Buffer.of(2, 2)), /damaged/],
  ['code for a name', container({ ...holding('int'), name: 'a(){}' }, 1, Buffer.of(2)), /not valid/],
  ['another codec', bytes(FIXTURE.bzip2), /codec/],
  ['a bare datum', bytes(FIXTURE.bare), /configMapRef/],
  ["a registry's framing", Buffer.concat([Buffer.of(0, 0, 0, 0, 9), bytes(FIXTURE.bare)]), /schema registry/],
])('%s is rejected', async (_name, payload, words) => {
  expect(await outcomes(columns({ v: 'STRING' }), { avro: {} }, [payload])).toMatchObject([rejected(words)]);
});

test('a damaged payload never affects the next', async () => {
  const payloads = [...Object.values(FIXTURE.containers), FIXTURE.bare, FIXTURE.single].map(bytes);
  const damage = fc.tuple(fc.constantFrom(...payloads), fc.nat(400), fc.nat(255), fc.boolean());
  const inputs = (await fc.sample(damage, { seed: SEEDED.seed, numRuns: 500 })).flatMap(
    ([payload, back, byte, isCut]) => {
      const at = payload.length - 1 - (back % payload.length);
      return [
        isCut ? payload.subarray(0, at) : Buffer.from(payload).fill(byte, at, at + 1),
        bytes(FIXTURE.bare),
      ];
    },
  );
  const results = await outcomes(FIELDS, REFERENCE, inputs, { files: FILES });
  expect(results.filter((_, at) => at % 2 === 1)).toEqual(Array(500).fill([FIRST]));
});
