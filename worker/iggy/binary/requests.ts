// These functions write the bodies of the binary protocol's requests. Numbers are little-endian.
import { randomBytes } from 'node:crypto';
import type { TopicName } from '../../../crds/names.ts';
import {
  IggyError,
  type NewTopic,
  type OutgoingMessage,
  type PartitionName,
  type PollFrom,
} from '../client.ts';
import { textHeader } from '../headers.ts';
import { UNLIMITED } from '../transport.ts';
import { quoted } from '../explain.ts';
import { writeHeaders } from './header-block.ts';
import type { Release, Sdk } from './sdk.ts';

export const COMMANDS = {
  poll: 100,
  send: 101,
  getOffset: 120,
  storeOffset: 121,
  deleteOffset: 122,
  getStream: 200,
  getTopic: 300,
  listTopics: 301,
  createTopic: 302,
  deleteTopic: 303,
  deleteSegments: 503,
} as const;

export const BATCH_HEADER_BYTES = 256;
const BY_NAME = 2;
const PLAIN_CONSUMER = 1;
const BY_PARTITION_ID = 2;
const NO_COMPRESSION = 1;
const POLL_BY = { offset: 1, timestamp: 2, last: 4 };

const u8 = (...values: number[]): Buffer => Buffer.from(values);

function u32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

function u64(value: bigint): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt.asUintN(64, value));
  return bytes;
}

const join = (...parts: Buffer[]): Buffer => Buffer.concat(parts);

function name(text: string): Buffer {
  const bytes = Buffer.from(text);
  if (bytes.length < 1 || bytes.length > 255) {
    throw new IggyError('refused', `Iggy takes names of 1 to 255 bytes, which ${quoted(text)} is not.`);
  }
  return join(u8(bytes.length), bytes);
}

export function identifier(text: string): Buffer {
  return join(u8(BY_NAME), name(text));
}

export function topicBody({ stream, topic }: TopicName): Buffer {
  return join(identifier(stream), identifier(topic));
}

export function segmentsBody(source: PartitionName, count: number): Buffer {
  return join(topicBody(source), u32(source.partition), u32(count));
}

export function offsetBody(consumer: string, source: PartitionName): Buffer {
  return join(u8(PLAIN_CONSUMER), identifier(consumer), topicBody(source), u8(1), u32(source.partition));
}

/** The request stores the offset, or deletes it if none is given. From 0.9, a last byte asks for a quorum. */
export function changeOffsetBody(
  release: Release,
  consumer: string,
  source: PartitionName,
  offset?: bigint,
): Buffer {
  return join(
    offsetBody(consumer, source),
    offset === undefined ? u8() : u64(offset),
    release === '0.8' ? u8() : u8(1),
  );
}

export function pollBody(source: PartitionName, from: PollFrom, count: number): Buffer {
  const [kind, value] =
    from === 'last'
      ? [POLL_BY.last, 0n]
      : 'offset' in from
        ? [POLL_BY.offset, from.offset]
        : [POLL_BY.timestamp, from.timestamp];
  const autoCommit = u8(0);
  return join(offsetBody('sluice', source), u8(kind), u64(value), u32(count), autoCommit);
}

export function newTopicBody(
  release: Release,
  { stream, topic }: TopicName,
  { partitions, expiryMicros = UNLIMITED }: NewTopic,
  options: Record<string, string>,
): Buffer {
  const start = join(identifier(stream), u32(partitions));
  if (release === '0.8') {
    const replicationFactor = u8(1);
    return join(start, u8(NO_COMPRESSION), u64(expiryMicros), u64(UNLIMITED), replicationFactor, name(topic));
  }
  const limits = Object.entries({ message_expiry: expiryMicros, max_topic_size: UNLIMITED }).map(
    ([key, limit]) => ({
      ...textHeader(key, ''),
      value: { kind: 'uint64', value: u64(limit) },
    }),
  );
  const rest = Object.entries(options).map(([key, value]) => textHeader(key, value));
  return join(start, name(topic), writeHeaders([...limits, ...rest]));
}

export function sendBody(sdk: Sdk, target: PartitionName, messages: readonly OutgoingMessage[]): Buffer {
  const time = u64(BigInt(Date.now()) * 1000n);
  const about = join(topicBody(target), u8(BY_PARTITION_ID, 4), u32(target.partition), u32(messages.length));
  // A frame is a message without its checksum, in the layouts that replies.ts describes.
  const frames = messages.map(({ id = '0', headers, payload }, index) => {
    const idBytes = id === '0' ? randomBytes(16) : join(u64(BigInt(id)), u64(BigInt(id) >> 64n));
    const place = sdk.release === '0.8' ? join(Buffer.alloc(16), time) : join(u32(index), u32(0));
    const block = writeHeaders(headers);
    return join(idBytes, place, u32(block.length), u32(payload.length), u64(0n), payload, block);
  });
  const checksums = frames.map((frame) => u64(sdk.release === '0.8' ? 0n : sdk.checksum(frame)));
  let end = 0;
  const ends = frames.map((frame) => (end += 8 + frame.length));
  let lead: Buffer;
  if (sdk.release === '0.8') {
    // An index comes first, with 16 bytes for each message.
    lead = Buffer.concat(ends.flatMap((each) => [u32(0), u32(each), u64(0n)]));
  } else {
    const start = join(Buffer.alloc(24), time, u64(BigInt(BATCH_HEADER_BYTES + end)));
    const checksum = sdk.checksum(Buffer.concat([start, u32(frames.length), ...checksums]));
    lead = Buffer.concat([start, u64(checksum), u32(frames.length)], BATCH_HEADER_BYTES);
  }
  return Buffer.concat([
    u32(about.length),
    about,
    lead,
    ...frames.flatMap((frame, index) => [checksums[index]!, frame]),
  ]);
}
