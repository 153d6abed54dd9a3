// The stored form of dead letters (format 1): JSON messages, a large original spread over several of them.
import { z } from 'zod';
import { REJECTION_CAUSES } from '../../crds/report.ts';
import { Fault } from '../runtime/fault.ts';
import type { Message, NewTopic, OutgoingMessage } from '../iggy/client.ts';
import { findHeader, textHeader } from '../iggy/headers.ts';
import type { Rejection } from './rejection.ts';
import { storedBigInt, toStoredJson } from './position.ts';

const VERSION_HEADER = 'sluice-dead-letter-version';
const VERSION = '1';
const PAYLOAD_KEY = '"payload":"';
/** With the largest headers and base64 twice over, a part still fits Iggy's default request limit of 2 MB. */
export const PART_BYTES = 256 * 1024;

export const LETTER_TOPIC: NewTopic = { partitions: 1, hasSmallSegments: true };

export interface DeadLetter {
  readonly consumer: string;
  readonly message: Message;
  readonly rejection: Rejection;
  readonly rejectedAt: string;
  /** How many earlier letters of this message a redrive or a discard has passed. */
  readonly redrives: number;
  /** Whether the letter is only the copy of one that such a pass did not select. */
  readonly kept?: true | undefined;
  /** This comes from the checkpoints. A letter up to this server time was dealt with before a replay, so this is no repeat of it. */
  readonly redrivenAtReplay?: bigint | undefined;
}

export const storedRejection = z.object({
  cause: z.enum(REJECTION_CAUSES),
  column: z.string().nullable(),
  reason: z.string(),
  detail: z.string().optional(),
});

const bytes = z.string().transform((base64) => Buffer.from(base64, 'base64'));
const headerField = z.object({ kind: z.string(), value: bytes });

const letterPart = storedRejection.extend({
  consumer: z.string(),
  rejectedAt: z.string(),
  redrives: z.int(),
  redrivenAtReplay: storedBigInt.optional(),
  stream: z.string(),
  topic: z.string(),
  partition: z.int(),
  offset: storedBigInt,
  timestamp: storedBigInt,
  originTimestamp: storedBigInt,
  id: z.string(),
  headers: z.union([z.array(z.object({ key: headerField, value: headerField })), bytes]),
  part: z.int(),
  parts: z.int(),
  /** The payload stays in base64. In a letter of several parts it is left empty, and `payloadOf` gives it. */
  payload: z.string(),
});

export type LetterPart = z.output<typeof letterPart>;

/** The letter as one JSON value, but for its payload. */
export function describeLetter({ consumer, message, rejection, rejectedAt, redrives }: DeadLetter): object {
  const { source, offset, timestamp, originTimestamp, id } = message;
  const headers = Buffer.isBuffer(message.headers)
    ? message.headers.toString('base64')
    : message.headers.map(({ key, value }) => ({
        key: { kind: key.kind, value: key.value.toString('base64') },
        value: { kind: value.kind, value: value.value.toString('base64') },
      }));
  const { stream, topic, partition } = source;
  const origin = { stream, topic, partition, offset, timestamp, originTimestamp, id };
  return { ...rejectionOf(rejection), consumer, rejectedAt, redrives, ...origin, headers };
}

export function* encodeLetter(letter: DeadLetter): Generator<OutgoingMessage> {
  const { payload } = letter.message;
  const described = {
    ...describeLetter(letter),
    kept: letter.kept,
    redrivenAtReplay: letter.redrivenAtReplay,
  };
  const parts = Math.max(1, Math.ceil(payload.length / PART_BYTES));
  for (let part = 0; part < parts; part++) {
    const base64 = payload.toString('base64', part * PART_BYTES, (part + 1) * PART_BYTES);
    yield {
      headers: [textHeader(VERSION_HEADER, VERSION)],
      payload: toStoredJson({ ...described, part, parts, payload: base64 }),
    };
  }
}

/** Finds the payload's base64 in a part's JSON. No other key has that name, and no text can hold its bare quotes. */
function payloadSpan({ payload: json }: Message): [start: number, end: number] {
  const start = json.indexOf(PAYLOAD_KEY) + PAYLOAD_KEY.length;
  return [start, json.indexOf('"', start)];
}

export function payloadOf(message: Message): string {
  return message.payload.toString('latin1', ...payloadSpan(message));
}

/** Gives undefined for a message that is not a dead letter. Large payloads are cut out, since their texts would fill the heap. */
export function decodePart(message: Message): LetterPart | undefined {
  const version = findHeader(message, VERSION_HEADER)?.value.toString();
  if (version === undefined) return undefined;
  if (version !== VERSION) {
    throw new Fault(
      'DeadLettersUnavailable',
      `Topic ${message.source.topic} holds dead letters from a newer Sluice. Read them with that release.`,
    );
  }
  const [start, end] = payloadSpan(message);
  const json = message.payload.toString('utf8', 0, start) + message.payload.toString('utf8', end);
  const part = letterPart.parse(JSON.parse(json));
  if (part.parts === 1) part.payload = payloadOf(message);
  return part;
}

/** The payload may be left out for a letter of one part. */
export function toLetter(
  part: LetterPart,
  payload: Buffer = Buffer.from(part.payload, 'base64'),
): DeadLetter {
  const { consumer, rejectedAt, redrives, stream, topic, partition } = part;
  const { offset, timestamp, originTimestamp, id, headers } = part;
  const source = { stream, topic, partition };
  const message = { source, offset, timestamp, originTimestamp, id, headers, payload };
  return { consumer, message, rejection: rejectionOf(part), rejectedAt, redrives };
}

export function rejectionOf({ cause, column, reason, detail }: Rejection): Rejection {
  return { cause, column, reason, detail };
}
