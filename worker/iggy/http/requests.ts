// These functions write the paths and bodies of Iggy's HTTP API.
import type { TopicName } from '../../../crds/names.ts';
import {
  IggyError,
  type NewTopic,
  type OutgoingMessage,
  type PartitionName,
  type PollFrom,
} from '../client.ts';
import { formatHeaders } from '../headers.ts';
import { UNLIMITED } from '../transport.ts';
import { quoted } from '../explain.ts';

/** Iggy would take a name of only digits for an id, and so use some other stream, topic or consumer. */
function checked(name: string): string {
  if (/^\+?\d+$/.test(name) && Number(name) < 2 ** 32) {
    throw new IggyError(
      'refused',
      `Iggy reads the name ${quoted(name)} as an id. Use one with more than digits in it.`,
    );
  }
  return name;
}

export function encoded(name: string): string {
  return encodeURIComponent(checked(name));
}

export function streamPath(stream: string): string {
  return `/streams/${encoded(stream)}`;
}

export function topicPath({ stream, topic }: TopicName): string {
  return `${streamPath(stream)}/topics/${encoded(topic)}`;
}

/** A deferred poll, from 0.10, can wait for a message and can bound its reply. Its first message always comes. */
export function pollPath(
  source: PartitionName,
  from: PollFrom,
  count: number,
  deferred?: { waitMs: number; replyBytes: number },
): string {
  const start =
    from === 'last'
      ? 'kind=last&value=0'
      : 'offset' in from
        ? `kind=offset&value=${from.offset}`
        : `kind=timestamp&value=${from.timestamp}`;
  const query = `consumer_id=sluice&partition_id=${source.partition}&${start}&count=${count}&auto_commit=false`;
  if (!deferred) return `${topicPath(source)}/messages?${query}`;
  // The server counts bytes before base64, takes no bound under 344, and by default none over 16 MiB.
  const bytes = Math.floor(Math.min(Math.max(deferred.replyBytes * 0.7, 1024), 2 ** 23));
  const times = `wait_us=${deferred.waitMs * 1000}&request_timeout_us=${(deferred.waitMs + 10_000) * 1000}`;
  return `${topicPath(source)}/messages/deferred?${query}&max_bytes=${bytes}&${times}`;
}

export function topicBody(name: string, topic: NewTopic, more: Record<string, string>): string {
  // Iggy 0.8 reads the limits only from beside the name, and 0.10 only from the options.
  const message_expiry = topic.expiryMicros === undefined ? 'none' : `${topic.expiryMicros}us`;
  const options = { ...more, message_expiry, max_topic_size: 'unlimited' };
  return (
    `{"name":${JSON.stringify(checked(name))},"partitions_count":${topic.partitions},"compression_algorithm":"none",` +
    `"message_expiry":${topic.expiryMicros ?? UNLIMITED},"max_topic_size":${UNLIMITED},"options":${JSON.stringify(options)}}`
  );
}

export function offsetBody(consumer: string, { partition }: PartitionName, offset: bigint): string {
  return `{"consumer_id":${JSON.stringify(checked(consumer))},"partition_id":${partition},"offset":${offset}}`;
}

/** Each payload goes into the body by itself, since a text of the whole would wait on the heap for a full collection. */
export function sendBody({ partition }: PartitionName, messages: readonly OutgoingMessage[]): Buffer {
  const partitionId = Buffer.alloc(4);
  partitionId.writeUInt32LE(partition);
  const pieces = [
    `{"partitioning":{"kind":"partition_id","value":"${partitionId.toString('base64')}"},"messages":[`,
    ...messages.flatMap(({ id, headers = [], payload }, index) => [
      // As a bare number, an id past 64 bits is refused.
      `${index > 0 ? ',' : ''}{${id === undefined ? '' : `"id":${JSON.stringify(id)},`}"payload":"`,
      payload,
      `","user_headers":${formatHeaders(headers) || null}}`,
    ]),
    ']}',
  ];
  const sizeOf = (piece: string | Buffer): number =>
    typeof piece === 'string' ? Buffer.byteLength(piece) : 4 * Math.ceil(piece.length / 3);
  const body = Buffer.allocUnsafe(pieces.reduce((sum, piece) => sum + sizeOf(piece), 0));
  let end = 0;
  for (const piece of pieces)
    end += body.write(typeof piece === 'string' ? piece : piece.toString('base64'), end);
  return body;
}
