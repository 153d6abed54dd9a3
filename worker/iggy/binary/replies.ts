// These functions read the binary protocol's replies. Each reply must add up to its last byte, so that another
// release's layout is refused and not misread.
import type { PartitionInfo, PartitionName, TopicInfo } from '../client.ts';
import { findHeader, formatHeaders, headerText } from '../headers.ts';
import { originParts, type Page, PageBuilder } from '../page.ts';
import { partitionIdentity, isPersisted, limitsOf, MalformedReply } from '../transport.ts';
import { readHeaders } from './header-block.ts';
import { BATCH_HEADER_BYTES } from './requests.ts';
import type { Release } from './sdk.ts';

class Reader {
  readonly bytes: Buffer;
  readonly view: DataView;
  at = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Moves past this many bytes, and gives the place of the first. */
  take(length: number): number {
    if (this.at + length > this.bytes.length) throw new MalformedReply('it ends too soon');
    return (this.at += length) - length;
  }

  slice(length: number): Buffer {
    return this.bytes.subarray(this.take(length), this.at);
  }

  u32(at = this.take(4)): number {
    return this.view.getUint32(at, true);
  }

  u64(at = this.take(8)): bigint {
    return this.view.getBigUint64(at, true);
  }

  end(at = this.bytes.length): void {
    if (this.at !== at) throw new MalformedReply('its lengths do not add up');
  }
}

/** The body is u32 partition, u64 newest offset, u64 stored offset. */
export function readOffset(body: Buffer): bigint {
  const reader = new Reader(body);
  const stored = reader.u64(reader.take(20) + 12);
  reader.end();
  return stored;
}

/**
 * The body is u32 id, u64 created, u32 partitions, u64 expiry, u8 compression, u64 size limit, (0.8: u8 replication
 * factor,) u64 bytes, u64 messages, name, (0.9: two blocks of options,) partitions.
 */
export function readTopic(release: Release, body: Buffer): TopicInfo {
  const reader = new Reader(body);
  const { blocks } = readTopicHeader(release, reader);
  const options = blocks.map((block) => ({ headers: readHeaders(block) }));
  const partitions: PartitionInfo[] = [];
  while (partitions.length < reader.u32(12)) partitions.push(readPartition(release, reader));
  reader.end();
  const option = (key: string): unknown =>
    options.flatMap((block) => findHeader(block, key) ?? []).map(headerText)[0];
  return {
    partitions: partitions.sort((a, b) => a.id - b.id),
    persisted: isPersisted(option),
    ...limitsOf(reader.u64(16), reader.u64(25), option('segment_size')),
  };
}

/** Reads the part of a topic that comes before its partitions. */
function readTopicHeader(release: Release, reader: Reader): { name: string; blocks: Buffer[] } {
  reader.take(release === '0.8' ? 50 : 49);
  const name = reader.slice(reader.bytes.readUInt8(reader.take(1))).toString();
  return { name, blocks: release === '0.8' ? [] : [reader.slice(reader.u32()), reader.slice(reader.u32())] };
}

/** The body is (0.9: u32 count,) and the header of each topic. */
export function readTopicNames(release: Release, body: Buffer): string[] {
  const reader = new Reader(body);
  const count = release === '0.8' || body.length === 0 ? undefined : reader.u32();
  const names: string[] = [];
  while (reader.at < body.length) names.push(readTopicHeader(release, reader).name);
  if (names.length !== (count ?? names.length))
    throw new MalformedReply('its count is not the number of its topics');
  return names;
}

/** A partition is u32 id, u64 created, u32 segments, u64 newest offset, u64 bytes, u64 messages. */
function readPartition(release: Release, reader: Reader): PartitionInfo {
  const at = reader.take(40);
  return {
    id: reader.u32(at),
    ...partitionIdentity(release === '0.8', reader.u32(0), reader.u64(at + 4)),
    bytes: Number(reader.u64(at + 24)),
    segments: reader.u32(at + 12),
    currentOffset: reader.u64(at + 16),
    messageCount: reader.u64(at + 32),
  };
}

/**
 * The body is u32 partition, u64 newest offset, u32 count, and then:
 * - 0.8: messages of u64 checksum, u128 id, u64 offset, u64 time, u64 producer's time, and contents.
 * - 0.9: batches, whose header begins with u64 partition, u64 base offset, u64 time, u64 producer's base time and u64
 *   length. Their messages are u64 checksum, u128 id, u32 offset delta, u32 time delta, and contents.
 * The contents are u32 headers length, u32 payload length, u64 zero, payload and headers.
 *
 * The payloads are moved together within `body`, which becomes part of the page.
 */
export function readPoll(release: Release, body: Buffer, source: PartitionName): Page {
  const reader = new Reader(body);
  const count = reader.u32(reader.take(16) + 12);
  if (count * 48 > body.length) throw new MalformedReply('it ends too soon');
  if (count > 0 && reader.u32(0) !== source.partition)
    throw new MalformedReply('it is about another partition');
  const page = new PageBuilder(source, count, 0);
  page.payloads = body;
  let payloadsEnd = 0;

  function addMessage(at: number, offset: number, timestamp: number): void {
    const lengths = reader.take(16);
    const bytes = reader.u32(lengths + 4);
    const start = reader.take(bytes);
    page.begin(offset, timestamp, payloadsEnd, payloadsEnd + bytes);
    page.addText(String((reader.u64(at + 16) << 64n) | reader.u64(at + 8)));
    page.endId();
    if (reader.u32(lengths) > 0) page.addText(formatHeaders(readHeaders(reader.slice(reader.u32(lengths)))));
    page.end();
    payloadsEnd += body.copy(body, payloadsEnd, start, start + bytes);
  }

  while (reader.at < body.length) {
    if (release === '0.8') {
      const at = reader.take(48);
      page.setOrigin(...originParts(reader.u64(at + 40)));
      addMessage(at, Number(reader.u64(at + 24)), Number(reader.u64(at + 32)));
      continue;
    }
    const batch = reader.take(BATCH_HEADER_BYTES);
    const [baseOffset, timestamp] = [Number(reader.u64(batch + 8)), Number(reader.u64(batch + 16))];
    const [originHigh, originLow] = originParts(reader.u64(batch + 24));
    const end = batch + Number(reader.u64(batch + 32));
    while (reader.at < end) {
      const at = reader.take(32);
      page.setOrigin(originHigh, originLow + reader.u32(at + 28));
      addMessage(at, baseOffset + reader.u32(at + 24), timestamp);
    }
    reader.end(end);
  }
  if (count !== page.length) throw new MalformedReply('its count is not the number of its messages');
  return page.finish();
}
