// These schemas read the replies of Iggy's HTTP API. They require only the fields that Sluice cannot do without.
import { z } from 'zod';
import type { MessageMark, PartitionName, TopicInfo } from '../client.ts';
import { Page } from '../page.ts';
import { partitionIdentity, isPersisted, limitsOf, MalformedReply } from '../transport.ts';

/** JSON.parse would round a long whole number, so `read` puts it in quotes. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const LONG_NUMBER = /^\d{16,}$/;

const unsigned = z.union([z.int().min(0), z.string().regex(LONG_NUMBER)]).transform(BigInt);
const anything = z.unknown().optional();
const bytes = z.string().transform((text, context) => {
  const decoded = Buffer.from(text, 'base64');
  if (text.length % 4 > 0 || decoded.length !== Buffer.byteLength(text, 'base64'))
    context.addIssue('not base64');
  return decoded;
});

export const loginReply = z.object({
  user_id: unsigned.optional(),
  access_token: z.object({ token: z.string().regex(/^[!-~]+$/), expiry: unsigned.catch(0n) }),
});

export const offsetReply = z.object({ stored_offset: unsigned }).transform((reply) => reply.stored_offset);

/** The body's `reason` is left out on purpose: 0.8 quotes a refused token in it. */
const errorReply = z.object({ code: z.string().regex(/^\w{1,80}$/), id: unsigned });

const SIZE = /^([\d.]+) ?([KMGTP]?)(i?)B$/i;

/** Iggy writes a size as text, such as `3.195 KB`. A size that cannot be read counts as zero. */
function bytesOf(size: unknown): number {
  const [, amount = size, prefix, binary] = SIZE.exec(String(size)) ?? [];
  const power = prefix ? 'KMGTP'.indexOf(prefix.toUpperCase()) + 1 : 0;
  return Math.round(Number(amount) * (binary ? 1024 : 1000) ** power) || 0;
}

export const topicNamesReply = z.array(z.object({ name: z.string() }).transform(({ name }) => name));

export const topicReply = z
  .object({
    id: unsigned,
    // From 0.10 these two are among the options alone.
    message_expiry: anything,
    max_topic_size: anything,
    partitions: z.array(
      z.object({
        id: z.int(),
        created_at: unsigned,
        current_offset: unsigned,
        messages_count: unsigned,
        size: anything,
        segments_count: z.int().catch(1),
      }),
    ),
    options: z
      .record(z.string(), z.object({ value: anything }))
      .optional()
      .catch({}),
  })
  .transform(({ options, ...topic }): TopicInfo & { hasDeferredPolls: boolean } => ({
    partitions: topic.partitions
      .map((partition) => ({
        id: partition.id,
        ...partitionIdentity(!options && topic.message_expiry !== undefined, topic.id, partition.created_at),
        currentOffset: partition.current_offset,
        messageCount: partition.messages_count,
        bytes: bytesOf(partition.size),
        segments: partition.segments_count,
      }))
      .sort((a, b) => a.id - b.id),
    persisted: isPersisted((key) => options?.[key]?.value),
    ...limitsOf(
      topic.message_expiry ?? options?.message_expiry?.value,
      topic.max_topic_size ?? options?.max_topic_size?.value,
      options?.segment_size?.value,
    ),
    hasDeferredPolls: topic.message_expiry === undefined,
  }));

const mark = z.object({ offset: unsigned, timestamp: unsigned, id: unsigned.transform(String) });
const headerField = z.object({ kind: z.string(), value: bytes });
const pollReply = z.object({
  partition_id: z.int().optional(),
  count: z.int().optional(),
  messages: z.array(
    z.object({
      header: mark.extend({ origin_timestamp: unsigned.default(0n) }),
      payload: bytes,
      user_headers: z.union([bytes, z.array(z.object({ key: headerField, value: headerField }))]).nullish(),
    }),
  ),
});

/** Reads a poll whatever its order of keys, white space, escapes and further fields. */
export function readAnyPoll(body: Buffer, source: PartitionName): Page {
  const { messages, count = messages.length, partition_id = source.partition } = read(pollReply, body);
  if (count !== messages.length) throw new MalformedReply('its count is not the number of its messages');
  if (count > 0 && partition_id !== source.partition)
    throw new MalformedReply('it is about another partition');
  return Page.of(
    messages.map(({ header, payload, user_headers }) => ({
      ...header,
      source,
      originTimestamp: header.origin_timestamp,
      headers: user_headers ?? [],
      payload,
    })),
  );
}

/** Finds the first message's mark in the start of the reply to a poll, if it is there. */
export function firstMark(start: string): MessageMark | undefined {
  const header = /"messages":\[\{"header":(\{[^{}]*\})/.exec(start)?.[1];
  return header === undefined ? undefined : read(mark, header);
}

export function read<Value>(schema: z.ZodType<Value>, body: Buffer | string): Value {
  let json: unknown;
  try {
    json = JSON.parse(
      String(body).replace(STRING_OR_NUMBER, (token) => (LONG_NUMBER.test(token) ? `"${token}"` : token)),
    );
  } catch {
    throw new MalformedReply('it is not JSON');
  }
  const { data, error } = schema.safeParse(json);
  const field = error?.issues[0]?.path.filter((part) => typeof part === 'string').join('.');
  if (error) throw new MalformedReply(field ? `it has no valid ${field}` : 'it is not an object');
  return data;
}

/** Returns Iggy's name for an error, such as `invalid_offset`, or undefined if the body is not one of Iggy's errors. */
export function errorCode(body: Buffer): string | undefined {
  try {
    return read(errorReply, body).code;
  } catch {
    return undefined;
  }
}
