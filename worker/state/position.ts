// Places in a partition. Offsets start again when a partition is purged or re-created, so a place that must
// outlast that is a mark, which also says which message stood there.
import { z } from 'zod';
import { strictTime } from '../../crds/fields.ts';
import type { PartitionName } from '../iggy/client.ts';

/** A 64-bit number, kept as decimal text in stored JSON. */
export const storedBigInt = z.string().regex(/^\d+$/).transform(BigInt);

export function toStoredJson(value: unknown): Buffer {
  return Buffer.from(
    JSON.stringify(value, (_key, field) => (typeof field === 'bigint' ? String(field) : field)),
  );
}

export const storedMark = z.object({
  offset: storedBigInt,
  timestamp: storedBigInt,
  id: z.string(),
});

/** Where reading goes on: behind a message, at an offset, or at a server time. */
export const storedPosition = z.union([
  z.object({ after: storedMark }),
  z.object({ offset: storedBigInt }),
  z.object({ timestamp: storedBigInt }),
]);

export type Mark = z.output<typeof storedMark>;
export type Position = z.output<typeof storedPosition>;
/** A position that a user can name. */
export type Start = Exclude<Position, { after: Mark }>;

export const EARLIEST: Start = { offset: 0n };

export function markOf({ offset, timestamp, id }: Mark): Mark {
  return { offset, timestamp, id };
}

export function isAt(message: Mark | undefined, mark: Mark): boolean {
  return message?.offset === mark.offset && message.timestamp === mark.timestamp && message.id === mark.id;
}

/** Whether a reader at the position has the message still ahead. Server time decides, since it survives a purge. */
export function isAhead(message: Mark, position: Position): boolean {
  if ('offset' in position) return message.offset >= position.offset;
  if ('timestamp' in position) return message.timestamp >= position.timestamp;
  const { timestamp, offset } = position.after;
  return message.timestamp > timestamp || (message.timestamp === timestamp && message.offset > offset);
}

export function nextOffset(position: Position): bigint | undefined {
  if ('after' in position) return position.after.offset + 1n;
  return 'offset' in position ? position.offset : undefined;
}

/** The offset before the position, or -1 if there is none or the position is a time. */
export function lastOffset(position: Position): number {
  return Number(nextOffset(position) ?? 0n) - 1;
}

/** Takes an RFC 3339 time, and gives undefined for a date that does not exist. */
export function positionAtTime(text: string): Start | undefined {
  const time = strictTime(text);
  if (!z.iso.datetime({ offset: true }).safeParse(time).success) return undefined;
  const fraction = /\.(\d+)/.exec(time)?.[1] ?? '';
  const micros =
    BigInt(Date.parse(time.replace(/\.\d+/, ''))) * 1000n + BigInt(fraction.padEnd(6, '0').slice(0, 6));
  return micros > 0n ? { timestamp: micros } : EARLIEST;
}

export function partitionKey({ stream, topic, partition }: PartitionName): string {
  return JSON.stringify([stream, topic, partition]);
}

export function partitionOfKey(key: string): PartitionName {
  const [stream, topic, partition] = JSON.parse(key) as [string, string, number];
  return { stream, topic, partition };
}

export function describePartition({ stream, topic, partition }: PartitionName): string {
  return `partition ${partition} of ${stream}/${topic}`;
}
