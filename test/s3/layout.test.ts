import { expect, test } from 'vitest';
import { references } from '../../crds/references.ts';
import { s3SinkSpec } from '../../crds/resources.ts';
import { s3Spec } from '../../crds/s3.ts';
import { lastMessageIn, leadingRun, metadataFor, objectKey } from '../../worker/sinks/s3/layout.ts';
import { sliceOf } from '../rows/encode.ts';
import { message } from './support.ts';

const spec = (settings = {}) => s3Spec.parse({ bucket: 'lake', ...settings });
const micros = (time) => BigInt(Date.parse(`2026-${time}Z`)) * 1000n;
const folderOf = (key) => key.slice(0, key.lastIndexOf('/'));

test('keys and metadata are those that earlier releases wrote', () => {
  const source = { stream: 'shop', topic: 'orders', partition: 3 };
  const first = message({ source, offset: 42n, timestamp: micros('03-04T05:06:07.008') + 9n });
  const last = { offset: 50n, timestamp: 1_772_600_768_000_000n, id: '77' };
  const name = '00003-00000000000000000042-1772600767008009-b5bf2203046150e3';
  expect(objectKey(spec(), 'archive', first)).toBe(`shop/orders/2026-03-04/05/${name}.jsonl`);
  const other = spec({
    prefix: '/a//b/',
    pathTemplate: 'p={partition}/{timestamp}/',
    format: 'raw',
    compression: 'zstd',
  });
  expect(objectKey(other, 'archive', first, message(last))).toBe(
    `a/b/p=3/1772600767008/${name}-50-1772600768000000.bin.zst`,
  );

  const metadata = {
    'sluice-format': '1',
    'sluice-last-offset': '50',
    'sluice-last-timestamp': '1772600768000000',
    'sluice-last-id': '77',
  };
  expect(metadataFor(last)).toEqual(metadata);
  expect(lastMessageIn(metadata)).toEqual(last);
  expect(lastMessageIn({ ...metadata, 'sluice-format': '2' })).toBeUndefined();
  expect(lastMessageIn({ ...metadata, 'sluice-last-offset': '' })).toBeUndefined();
});

test.each([
  ['..', '%2E.'],
  ['../../etc', '%2E.%2F..%2Fetc'],
  ['a\\b c\n%', 'a%5Cb%20c%0A%25'],
  ['{date}$&', '%7Bdate%7D%24%26'],
  ['注文.v1', '注文.v1'],
])('the topic %j stays in the one folder %s', (topic, folder) => {
  const first = message({ source: { stream: 'shop', topic, partition: 0 } });
  expect(folderOf(objectKey(spec({ prefix: 'in', pathTemplate: '{topic}' }), 'c', first))).toBe(
    `in/${folder}`,
  );
});

test.each([
  { prefix: 'a/../b' },
  { prefix: 's3://lake/a' },
  { prefix: '{date}' },
  { pathTemplate: '..' },
  { pathTemplate: '{topic}\\..' },
  { pathTemplate: '{year}' },
  { bucket: 'lake/a' },
  { endpoint: 'https://user:password@store' },
  { format: 'raw', includeHeaders: true },
  { format: 'parquet' },
  { timeColumn: 'at' },
  { schema: { fields: [{ name: 'id', type: 'INT64' }] } },
  { encryption: { type: 'AES256', kmsKeyId: 'alias/lake' } },
  { storageClass: 'standard ia' },
])('%j is refused', (settings) => {
  expect(s3Spec.safeParse({ bucket: 'lake', ...settings }).success).toBe(false);
});

test.each([
  ['{date}/{hour}', 2],
  ['{hour}', 2],
  ['{date}', 3],
  ['{timestamp}', 4],
])('under %s an object ends where its folder would change', (pathTemplate, count) => {
  const times = [
    micros('01-01T22:00'),
    micros('01-01T23:00') - 1n,
    micros('01-01T23:00'),
    micros('01-02T00:00'),
  ];
  const messages = times.map((timestamp, index) => message({ offset: BigInt(index), timestamp }));
  expect(leadingRun(sliceOf(messages), spec({ pathTemplate }))).toBe(count);
  expect(leadingRun(sliceOf(messages.slice(1)), spec({ pathTemplate }), messages[0])).toBe(count - 1);
});

test.each([
  ['a gap', 7n, 20n],
  ['a purge', 0n, 30n],
  ['a clock that was set back', 6n, 19n],
])('an object ends at %s', (_cause, offset, timestamp) => {
  const marks = [
    { offset: 4n, timestamp: 10n },
    { offset: 5n, timestamp: 20n },
    { offset, timestamp },
  ];
  expect(leadingRun(sliceOf(marks.map(message)), spec())).toBe(2);
  expect(leadingRun(sliceOf([message(marks[2])]), spec(), marks[1])).toBe(0);
});

test('rows is refused where payloads are stored untouched', () => {
  const iggy = { url: 'http://iggy', credentialsSecretRef: { name: 'iggy' }, stream: 'a', topics: ['b'] };
  const { error } = s3SinkSpec.safeParse({ iggy, s3: { bucket: 'lake' }, rows: { drop: ['$.email'] } });
  expect(error.message).toContain('rows needs s3.format: parquet');
});

test('a pod mounts both Secrets', () => {
  const iggy = { url: 'http://iggy', credentialsSecretRef: { name: 'iggy' }, stream: 'a', topics: ['b'] };
  const s3 = { bucket: 'lake', credentialsSecretRef: { name: 'key' }, caSecretRef: { name: 'authority' } };
  expect(references({ spec: s3SinkSpec.parse({ iggy, s3 }) }).secrets).toEqual(['iggy', 'key', 'authority']);
});
