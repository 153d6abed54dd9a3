import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { s3Spec } from '../../crds/s3.ts';
import { textHeader } from '../../worker/iggy/headers.ts';
import { appendRecords, trailerOf } from '../../worker/sinks/s3/records.ts';
import { sliceOf } from '../rows/encode.ts';
import { message } from './support.ts';

function encode(messages, settings = {}) {
  const chunks = [];
  const object = {
    length: 0,
    append: (bytes) => (object.length += chunks[chunks.push(Buffer.from(bytes)) - 1].length),
  };
  const s3 = s3Spec.parse({ bucket: 'lake', ...settings });
  const count = appendRecords(sliceOf(messages), s3, object);
  return { content: Buffer.concat([...chunks, trailerOf(s3)]), count };
}

const bare = (payload) => encode([message({ payload })], { includeMetadata: false }).content.toString();

test('a line has the place of its message, the microseconds, and the headers if asked', () => {
  const source = { stream: 'a"b', topic: 'größe\n', partition: 3 };
  const headers = [textHeader('trace', 'é"')];
  const messages = [
    message({ source, offset: 2n ** 53n - 2n, timestamp: 1_767_225_600_001_002n, headers }),
    message({ source, offset: 2n ** 53n - 1n, timestamp: 1_767_225_601_000_000n }),
  ];
  const place = String.raw`"stream":"a\"b","topic":"größe\n","partition_id":3`;
  expect(encode(messages, { includeHeaders: true }).content.toString().split('\n')).toEqual([
    String.raw`{"offset":9007199254740990,"timestamp":"2026-01-01T00:00:00.001002Z",${place},"headers":{"trace":"é\""},"payload":{}}`,
    `{"offset":9007199254740991,"timestamp":"2026-01-01T00:00:01.000000Z",${place},"payload":{}}`,
    '',
  ]);
  expect(encode(messages).content.toString()).not.toContain('headers');
});

test.each([
  ['{"id":9007199254740993,"total":0.10,"far":1E400}', '{"id":9007199254740993,"total":0.10,"far":1E400}'],
  ['{\n  "a": [\n\t1\n  ],\n  "b": "  \\n  "\n}\n', '{"a": [1],"b": "  \\n  "}'],
  ['\ufeff{\r\n  "a": 1\r\n}\r\n', '{"a": 1}'],
  ['[1,\r2]', '[1,2]'],
  ['"hello"', '"hello"'],
  ['hello', '"hello","payload_encoding":"text"'],
  ['', '"","payload_encoding":"text"'],
  ['1}\n{"payload":2', String.raw`"1}\n{\"payload\":2","payload_encoding":"text"`],
  ['"\\ud800"', String.raw`"\"\\ud800\"","payload_encoding":"text"`],
  ['{}\0', String.raw`"{}\u0000","payload_encoding":"text"`],
  [Buffer.from([0x22, 0xff, 0x22]), '"Iv8i","payload_encoding":"base64"'],
])('the payload %j is written as %s', (payload, written) => {
  expect(bare(payload)).toBe(`{"payload":${written}}\n`);
});

test('JSON too large to check is kept whole, as text', () => {
  const payload = JSON.stringify({ filler: 'x'.repeat(9 * 2 ** 20) });
  const record = JSON.parse(bare(payload));
  expect([record.payload_encoding, record.payload === payload]).toEqual(['text', true]);
});

test('a character that two payloads share makes neither of them text', () => {
  const messages = [
    [0x22, 0xc3],
    [0xa9, 0x22],
  ].map((bytes) => message({ payload: bytes }));
  expect(`${encode(messages).content}`.match(/"base64"/g)).toHaveLength(2);
});

const payloads = fc.array(
  fc.oneof(
    fc.uint8Array({ maxLength: 400, size: 'max' }).map((bytes) => Buffer.from(bytes)),
    fc.string({ unit: 'binary' }).map((text) => Buffer.from(text)),
    fc.string({ unit: fc.constantFrom(...'{}[]":,1\n\r\\\0'.split('')) }).map((text) => Buffer.from(text)),
    fc.jsonValue({ maxDepth: 3 }).map((value) => Buffer.from(JSON.stringify(value, null, 2))),
  ),
  { minLength: 1, maxLength: 30 },
);

const LARGE = [300_000, 10, 9_000_000, 100_000, 200_000, 0].flatMap((length) =>
  [
    `"${'x'.repeat(length)}"`,
    '\0'.repeat(length),
    'é😀.'.repeat(length / 10),
    Buffer.alloc(length, 0xff),
  ].map((payload) => Buffer.from(payload)),
);

const hex = (bytes) => bytes.toString('hex');

function rawPayloads(content) {
  const found = [];
  for (let at = 0; at < content.length; at += 4 + found.at(-1).length)
    found.push(content.subarray(at + 4, at + 4 + content.readUInt32BE(at)));
  return found;
}

function expectRecords(records, sent) {
  expect(records).toHaveLength(sent.length);
  records.forEach(({ payload, payload_encoding: encoding }, index) => {
    const found = encoding ? hex(Buffer.from(payload, encoding === 'text' ? 'utf8' : 'base64')) : payload;
    expect(found).toEqual(encoding ? hex(sent[index]) : JSON.parse(sent[index]));
  });
}

test.each([
  ['jsonLines', (content, sent) => expectRecords(`${content}`.trimEnd().split('\n').map(JSON.parse), sent)],
  ['jsonArray', (content, sent) => expectRecords(JSON.parse(content), sent)],
  ['raw', (content, sent) => expect(rawPayloads(content).map(hex)).toEqual(sent.map(hex))],
])('%s gives back any payloads, and ends at the last that fits', (format, expectPayloads) => {
  const large = LARGE.map((payload) => message({ payload }));
  expectPayloads(encode(large, { format, rotation: { maxBytes: '1Gi' } }).content, LARGE);
  return fc.assert(
    fc.property(payloads, (sent) => {
      const messages = sent.map((payload) => message({ payload }));
      const { content, count } = encode(messages, { format, rotation: { maxBytes: 1024 } });
      expectPayloads(content, sent.slice(0, count));
      const withNext = encode(messages.slice(0, count + 1), { format }).content;
      expect([
        count === 1 || content.length <= 1024,
        count === sent.length || withNext.length > 1024,
      ]).toEqual([true, true]);
    }),
    { seed: 7, numRuns: 150 },
  );
});
