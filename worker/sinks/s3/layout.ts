// This module decides which messages share an object, its key, and its metadata. A worker recognises the work of an
// earlier one by these, whatever its release, so they never change.
import { createHash, randomBytes } from 'node:crypto';
import type { ResourceOf } from '../../../crds/resources.ts';
import { compressionOf, type PLACEHOLDERS, type S3Spec } from '../../../crds/s3.ts';
import type { Slice } from '../../engine/destination.ts';
import { Fault } from '../../runtime/fault.ts';
import { type Mark, storedMark } from '../../state/position.ts';
import type { Message } from '../../iggy/client.ts';

export type ObjectMetadata = Record<string, string>;

/** An object's name says this much about its first message. */
export type Origin = Pick<Message, 'source' | 'offset' | 'timestamp'>;

const FORMAT_VERSION = '1';
const PARQUET_VERSION = '2';
const HOUR_SECONDS = 3600;
const MAX_KEY_BYTES = 1024;
/** Query engines read this value of a `name=value` folder as NULL. They pass over a folder that begins like it. */
const HIVE_NULL = '__HIVE_DEFAULT_PARTITION__';
const FORMAT_SUFFIXES = {
  jsonLines: '.jsonl',
  jsonArray: '.json',
  raw: '.bin',
  parquet: '.parquet',
} as const;
const COMPRESSION_SUFFIXES = { none: '', gzip: '.gz', zstd: '.zst' } as const;

export function metadataFor({ offset, timestamp, id }: Mark): ObjectMetadata {
  return {
    'sluice-format': FORMAT_VERSION,
    'sluice-last-offset': String(offset),
    'sluice-last-timestamp': String(timestamp),
    'sluice-last-id': id,
  };
}

/** Returns undefined unless `metadataFor` made the metadata. */
export function lastMessageIn(metadata: ObjectMetadata): Mark | undefined {
  if (metadata['sluice-format'] !== FORMAT_VERSION) return undefined;
  return storedMark.safeParse({
    offset: metadata['sluice-last-offset'],
    timestamp: metadata['sluice-last-timestamp'],
    id: metadata['sluice-last-id'],
  }).data;
}

export function parquetMetadata(rows: number): ObjectMetadata {
  return { 'sluice-format': PARQUET_VERSION, 'sluice-rows': String(rows) };
}

/** Returns undefined unless `parquetMetadata` made the metadata. */
export function rowsIn({
  'sluice-format': version,
  'sluice-rows': rows = '',
}: ObjectMetadata): number | undefined {
  return version === PARQUET_VERSION && /^\d+$/.test(rows) ? Number(rows) : undefined;
}

/** Throws a Fault if the key is too long. */
function joinKey(...paths: string[]): string {
  const key = paths.flatMap((path) => path.split('/').filter(Boolean)).join('/');
  if (Buffer.byteLength(key) <= MAX_KEY_BYTES) return key;
  throw new Fault(
    'WriteRefused',
    `Keys that begin with "${Array.from(key).slice(0, 60).join('')}" would pass S3's limit of ${MAX_KEY_BYTES} bytes. Shorten spec.s3.prefix, or take {stream} or {topic} out of spec.s3.pathTemplate.`,
  );
}

function hashOf(...names: string[]): string {
  return createHash('sha256').update(JSON.stringify(names)).digest('hex').slice(0, 16);
}

/** Each worker has its own probe. Query engines skip a name that begins with an underscore. */
export function probeKey({ prefix }: Pick<S3Spec, 'prefix'>, consumer: string, shard: number): string {
  return joinKey(prefix, `_sluice/${hashOf(consumer)}-${shard}/_sluice-probe`);
}

/** Escapes a leading dot and all ASCII but letters, digits and `._-`, so a name stays within its one folder. */
function escapeName(name: string): string {
  return name.replace(
    /^\.|[^-.\w\x80-\uffff]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`,
  );
}

/** `millis` gives {date} and {hour}, and is null for the folder of messages that have no folder of their own. */
function folderOf(template: string, { source, timestamp }: Origin, millis: number | null): string {
  const time = millis === null ? undefined : new Date(millis).toISOString();
  const values: Record<(typeof PLACEHOLDERS)[number], string | undefined> = {
    stream: escapeName(source.stream),
    topic: escapeName(source.topic),
    partition: String(source.partition),
    date: time?.slice(0, 10),
    hour: time?.slice(11, 13),
    timestamp: String(timestamp / 1000n),
  };
  return template.replace(
    /\{(\w+)\}/g,
    (_whole, name: keyof typeof values, at: number) =>
      values[name] ?? (template[at - 1] === '=' ? HIVE_NULL : 'other'),
  );
}

/** Returns how many seconds one folder covers, if folders go by time at all. */
export function folderSeconds({ pathTemplate }: S3Spec): number | undefined {
  if (pathTemplate.includes('{hour}')) return HOUR_SECONDS;
  return pathTemplate.includes('{date}') ? 24 * HOUR_SECONDS : undefined;
}

/**
 * Counts the first messages that can share a JSON or raw object with `previous`. Offsets and times only rise within an
 * object, so its last message shows whether it holds any other.
 */
export function leadingRun({ page, indexes }: Slice, s3: S3Spec, previous?: Mark): number {
  const span = (folderSeconds(s3) ?? Infinity) * 1e6;
  const firstOffset = previous ? Number(previous.offset) + 1 : page.offset(indexes[0]!);
  let time = previous ? Number(previous.timestamp) : page.timestamp(indexes[0]!);
  const nextFolderAt = time - (time % span) + span;
  let count = 0;
  for (; count < indexes.length && page.offset(indexes[count]!) === firstOffset + count; count++) {
    const timestamp = page.timestamp(indexes[count]!);
    if (timestamp < time || timestamp >= nextFolderAt) break;
    time = timestamp;
  }
  return count;
}

/** The server time tells a purged topic's offsets from the old ones, and the hash one sink from another. */
function keyOf(
  s3: S3Spec,
  consumer: string,
  first: Origin,
  millis: number | null,
  ending: (bigint | string)[],
): string {
  const { stream, topic, partition } = first.source;
  const name = [
    String(partition).padStart(5, '0'),
    String(first.offset).padStart(20, '0'),
    first.timestamp,
    hashOf(consumer, stream, topic),
    ...ending,
  ].join('-');
  const compression = s3.format === 'parquet' ? '' : COMPRESSION_SUFFIXES[compressionOf(s3)];
  return joinKey(
    s3.prefix,
    folderOf(s3.pathTemplate, first, millis),
    name + FORMAT_SUFFIXES[s3.format] + compression,
  );
}

/**
 * Names a JSON or raw object, or throws a Fault. Give `last` where a write may replace an object: a name then stands
 * for the same messages whoever writes it, and however late.
 */
export function objectKey(s3: S3Spec, consumer: string, first: Origin, last?: Origin): string {
  const ending = last ? [last.offset, last.timestamp] : [];
  return keyOf(s3, consumer, first, Number(first.timestamp / 1000n), ending);
}

/** Returns a unique key, since only a checkpoint says which messages a Parquet object holds. Throws a Fault. */
export function parquetKey(s3: S3Spec, consumer: string, first: Origin, millis: number | null): string {
  return keyOf(s3, consumer, first, millis, [randomBytes(8).toString('hex')]);
}

/** Throws the Fault that a listed topic's first object would meet for the length of its key. */
export function checkKeyLength({ s3, iggy, delivery }: ResourceOf<'S3Sink'>['spec'], consumer: string): void {
  const timestamp = BigInt(Date.now()) * 1000n;
  for (const topic of iggy.topics ?? []) {
    const first = { source: { stream: iggy.stream, topic, partition: 0 }, offset: 0n, timestamp };
    if (s3.format === 'parquet') parquetKey(s3, consumer, first, s3.timeColumn === undefined ? 0 : null);
    else objectKey(s3, consumer, first, delivery === 'exactlyOnce' ? undefined : first);
  }
}
