// protoc made both .base64 files: the descriptors of the two sources, without the well-known types, and one order.
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import protobufjs from 'protobufjs';
import { describe, expect, test } from 'vitest';
import { memory, viewOf } from '../../worker/rows/cells/memory.ts';
import { loadProtobuf } from '../../worker/rows/decode/protobuf.ts';
import { setUp } from './encode.ts';

/** The function gives a payload's JSON form, or its rejection. */
function converter(...type: Parameters<typeof loadProtobuf>) {
  const decode = loadProtobuf(...type);
  return (payload: Buffer): any => {
    const end = decode(viewOf(payload), 0, payload.length, 0);
    return typeof end === 'number' ? memory.bytes.toString('utf8', 0, end) : end;
  };
}

const read = (name: string) => readFileSync(new URL(`protobuf/${name}`, import.meta.url));
const decoded = (name: string) => Buffer.from(read(name).toString(), 'base64');
const files = new Map([
  ['order.proto', Buffer.from(`\ufeff${read('order.proto').toString().replaceAll('\n', '\r\n')}`)],
  ['money.proto', read('shop/v1/money.proto')],
  ['descriptors', decoded('descriptor-set.base64')],
]);
const ORDER = decoded('order.base64');
const ZEROS = {
  order_id: '0',
  large: '0',
  remark: '',
  status: 'NEW',
  ratio: 0,
  gift: false,
  token: '',
  steps: [],
  prices: {},
  others: [],
};

describe.each(['order.proto', 'descriptors'])('from %s', (key) => {
  const toJson = converter(files, key, 'shop.v1.Order');
  const json = (hex: string) => JSON.parse(toJson(Buffer.from(hex, 'hex')));

  test('every kind of field has its JSON form', () => {
    expect(json(ORDER.toString('hex'))).toEqual({
      order_id: '-9007199254740993',
      large: '18446744073709551615',
      remark: 'Zoë',
      rank: 0,
      status: 'PAID',
      ratio: 0.1,
      gift: true,
      token: '/wA=',
      steps: ['-1', '9007199254740993'],
      prices: { '9007199254740993': { currency: 'EUR', units: '0' } },
      phone: 0,
      total: { currency: '', units: '5' },
      placed_at: '2025-05-23T08:30:09.213503Z',
      wait: '-0.500s',
      count: '0',
      details: { a: [1.5, null, false, ''] },
      others: [
        { '@type': 'type.googleapis.com/shop.v1.Money', currency: '', units: '1' },
        { '@type': 'type.googleapis.com/google.protobuf.Duration', value: '3s' },
      ],
      mask: 'orderId,total.units',
    });
  });

  test('zero values are kept, and fields that can be unset are left out', () => {
    expect(json('')).toEqual(ZEROS);
  });

  test('a field that appears again is replaced, merged or added to', () => {
    const [twoIds, twoTotals, phoneThenEmail, unpackedSteps, unknownStatus] = [
      '08010802',
      '6a030a01416a021007',
      '65010000005a0161',
      '48014802',
      '2809',
    ];
    expect(json(twoIds + twoTotals + phoneThenEmail + unpackedSteps + unknownStatus)).toEqual({
      ...ZEROS,
      order_id: '2',
      total: { currency: 'A', units: '7' },
      email: 'a',
      steps: ['-1', '1'],
      status: 9,
    });
  });

  const nested = (depth: number): Buffer => {
    const inner = depth === 0 ? Buffer.alloc(0) : nested(depth - 1);
    return Buffer.concat([Buffer.from([0xa2, 1, (inner.length & 0x7f) | 0x80, inner.length >> 7]), inner]);
  };
  test.each([
    [ORDER.subarray(0, -1), /cut short/],
    [Buffer.from('{"order_id":1}'), /damaged/],
    [Buffer.from('1801', 'hex'), /another type/],
    [Buffer.from('720a08ffffffffffffffff7f', 'hex'), /Timestamp is out of range/],
    [Buffer.from('9201050a03612f62', 'hex'), /Any holds/],
    [Buffer.from(`f801${'80'.repeat(10)}00`, 'hex'), /damaged/],
    [Buffer.from('5205080112010a' + '52020801', 'hex'), /damaged/],
    [nested(200), /100 levels/],
  ])('payload %# is rejected', (payload, reason) => {
    expect(toJson(payload)).toEqual({
      cause: 'malformedMessage',
      column: null,
      reason: expect.stringMatching(reason),
    });
  });

  const protobuf = { configMapRef: { name: 'types', key }, message: 'shop.v1.Order' };

  test('a string that is not UTF-8 rejects its message, even without a column', () => {
    const rows = { protobuf, unknownFields: 'ignore' };
    const { one } = setUp([{ name: 'order_id', type: 'INT64' }], {
      rows,
      decode: loadProtobuf(files, key, 'shop.v1.Order'),
    });
    expect(one(Buffer.from('1a01ff', 'hex')).rejected).toMatchObject({
      cause: 'malformedMessage',
      column: null,
      reason: expect.stringMatching(/UTF-8/),
    });
  });

  test('columns match in snake case and in camel case', () => {
    const fields = [
      { name: 'orderId', type: 'INT64' },
      { name: 'placed_at', type: 'TIMESTAMP' },
    ];
    const { row } = setUp(fields, { rows: { protobuf, unknownFields: 'ignore' } }).one(toJson(ORDER));
    expect(row).toEqual({ orderId: '-9007199254740993', placed_at: '2025-05-23T08:30:09.213503Z' });
  });

  test('a field that the definition lacks is an unknown field', () => {
    const fields = Object.keys(ZEROS).map((name) => ({ name, type: 'STRING' }));
    const { rejected } = setUp(fields, { rows: { protobuf } }).one(toJson(Buffer.from('f80101', 'hex')));
    expect(rejected).toMatchObject({
      cause: 'unknownField',
      column: '[31]',
      remedy: expect.stringContaining('ConfigMap'),
    });
  });
});

describe('a payload that is within the size limit', () => {
  const source = `syntax = "proto3";
    message M { int32 n = 1; repeated int64 packed = 2; repeated M list = 3; M inner = 4; string text = 5; }`;
  const toJson = converter(new Map([['m.proto', Buffer.from(source)]]), 'm.proto', 'M');
  const delimited = (number: number, bytes: Buffer) =>
    Buffer.from(
      protobufjs.Writer.create()
        .uint32(number * 8 + 2)
        .bytes(bytes)
        .finish(),
    );
  const filled = (...bytes: number[]) => Buffer.alloc(8 * 2 ** 20, Buffer.from(bytes));
  const inParts = (levels: number): Buffer =>
    levels === 0
      ? delimited(5, filled(0x61))
      : Buffer.concat([delimited(4, inParts(levels - 1)), delimited(4, Buffer.alloc(0))]);

  test.each([
    ['repeats of one field', () => filled(0x08, 1), 'limit of 1000000'],
    ['unknown fields', () => filled(0x78, 1), 'limit of 1000000'],
    ['empty messages', () => filled(0x1a, 0), 'limit of 1000000'],
    ['packed numbers', () => delimited(2, filled(1)), '9 MiB'],
    ['characters that JSON escapes', () => delimited(5, filled(1)), '9 MiB'],
  ])('is rejected before its %s exhaust memory', (_name, payload, limit) => {
    expect(toJson(payload())).toEqual({
      cause: 'tooLarge',
      column: null,
      reason: expect.stringContaining(limit),
    });
  });

  test('may be nested messages in two parts each', () => {
    expect(toJson(inParts(10)).length).toBeGreaterThan(8 * 2 ** 20);
  });

  test('may hold a million packed numbers', () => {
    const json = toJson(delimited(2, Buffer.alloc(1_000_000, 1)));
    expect(JSON.parse(json).packed).toHaveLength(1_000_000);
  });
});

test('a packed number may take more bytes than it needs', () => {
  const source = 'syntax = "proto3"; message M { repeated int32 n = 1; repeated bool b = 2; }';
  const toJson = converter(new Map([['m.proto', Buffer.from(source)]]), 'm.proto', 'M');
  const payload = Buffer.from('0a0c81808080800002030405060712068080808010' + '00', 'hex');
  expect(JSON.parse(toJson(payload))).toEqual({ n: [1, 2, 3, 4, 5, 6, 7], b: [true, false] });
});

test('a member of a oneof that is set again after another starts afresh', () => {
  const source =
    'syntax = "proto3"; message M { oneof o { P a = 1; P b = 2; } } message P { int32 x = 1; int32 y = 2; }';
  const toJson = converter(new Map([['m.proto', Buffer.from(source)]]), 'm.proto', 'M');
  expect(JSON.parse(toJson(Buffer.from('0a020801' + '1200' + '0a021002', 'hex')))).toEqual({
    a: { x: 0, y: 2 },
  });
});

test('every scalar type is what protobufjs was given, alone, repeated and in a map', () => {
  const bits = (size: number, signed: boolean) =>
    fc
      .bigInt(signed ? -(2n ** BigInt(size - 1)) : 0n, 2n ** BigInt(size - Number(signed)) - 1n)
      .map<unknown>(size === 64 ? String : Number);
  const values = {
    ...Object.fromEntries(
      ['int', 'uint', 'sint', 'fixed', 'sfixed'].flatMap((name) =>
        [32, 64].map((size) => [name + size, bits(size, /^[is]/.test(name))]),
      ),
    ),
    double: fc.oneof(
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.integer().map((cents) => cents / 100),
    ),
    float: fc
      .integer({ min: -999_999, max: 999_999 })
      .chain((digits) => fc.integer({ min: -20, max: 20 }).map((power) => Number(`${digits}e${power}`))),
    bool: fc.boolean(),
    string: fc.oneof(fc.string({ unit: 'binary-ascii' }), fc.string({ unit: 'binary' })),
    bytes: fc.uint8Array().map((bytes) => Buffer.from(bytes).toString('base64')),
  };
  for (const [name, value] of Object.entries(values)) {
    const source = `syntax = "proto3"; message M { optional ${name} one = 1; repeated ${name} many = 20; map<string, ${name}> by = 3000; }`;
    const type = protobufjs.parse(source).root.lookupType('M');
    const toJson = converter(new Map([['m.proto', Buffer.from(source)]]), 'm.proto', 'M');
    const by = fc.dictionary(fc.constantFrom('', 'é"', 'k'), value);
    const property = fc.property(fc.record({ one: value, many: fc.array(value), by }), (sent) => {
      expect(JSON.parse(toJson(Buffer.from(type.encode(type.fromObject(sent)).finish())))).toEqual(sent);
    });
    void fc.assert(property, { seed: 7, numRuns: 200 });
  }
});

test('proto2 groups, extensions and custom options', () => {
  const source = `syntax = "proto2"; import "google/protobuf/descriptor.proto";
    extend google.protobuf.FieldOptions { optional bool secret = 5000; }
    message M { optional int32 n = 1 [(secret) = true]; optional group Part = 2 { optional int32 n = 1; } extensions 9; }
    extend M { optional int32 more = 9; }`;
  const toJson = converter(new Map([['m.proto', Buffer.from(source)]]), 'm.proto', 'M');
  expect(toJson(Buffer.from('130805144803', 'hex'))).toBe('{"part":{"n":5},"[more]":3}');
});

test.each([
  ['a.proto', 'syntax = "proto3"; message Other {}', /no such message. It has: Other/],
  ['a.proto', 'syntax = "proto3";\nmessage M { int32 = }', /a.proto has a mistake.*line 2/],
  ['a.proto', 'syntax = "proto3"; message M { Missing m = 1; }', /Missing/],
  [
    'a.proto',
    `import "${import.meta.dirname}/protobuf/shop/v1/money.proto"; message M {}`,
    /needs the key money.proto/,
  ],
  ['a.txt', 'syntax = "proto3"; message M {}', /not a binary descriptor set/],
])('%s holding %s is a fault', (key, source, text) => {
  expect(() => loadProtobuf(new Map([[key, Buffer.from(source)]]), key, 'M')).toThrow(
    expect.objectContaining({ reason: 'ProtobufInvalid', message: expect.stringMatching(text) }),
  );
});
