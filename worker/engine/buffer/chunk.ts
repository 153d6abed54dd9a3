// A chunk is a page in its lane, and a part is some of a chunk's messages. The engine keeps no object for a message: a part is a list of indexes.
import type { Message } from '../../iggy/client.ts';
import type { Page } from '../../iggy/page.ts';
import type { DeadLetter } from '../../state/dead-letter-format.ts';
import type { Slice } from '../destination.ts';

export const State = {
  /** The message is in memory, on its way to a row or a dead letter. */
  open: 0,
  /** Its rows are stored, but invisible until a checkpoint has counted and their stream is flushed. */
  unpublished: 1,
  /** The message has left the chunk: it is settled, in a draft, or to be read again. */
  closed: 2,
} as const;

export type State = (typeof State)[keyof typeof State];

/** This stands in place of the offset of a message that Iggy no longer has. */
export const ORPHAN = -1;

export interface NextLetter
  extends Pick<DeadLetter, 'redrives' | 'kept'>, Partial<Pick<DeadLetter, 'rejectedAt'>> {
  /** Whether the message's last letter was for a refusal by the destination. */
  readonly wasRefused: boolean;
}

export interface Chunk<Lane> {
  readonly lane: Lane;
  /** The page is released once no message is open. */
  readonly page: Page;
  /** Each message's offset in the lane. For a redriven message that is the offset of its dead letter. */
  readonly offsets: Float64Array;
  readonly states: Uint8Array;
  /** How many messages are in each state. */
  readonly counts: [open: number, unpublished: number, closed: number];
  /** Redriven messages have this: what each one's next dead letter would say of its past. */
  readonly nextLetters: readonly NextLetter[] | undefined;
  readonly isReread: boolean;
  /** When the page was read, by the worker's clock. */
  readonly readAt: number;
}

export interface ChunkPart<Lane> extends Slice {
  readonly chunk: Chunk<Lane>;
  /** The size of the part's payloads. */
  readonly bytes: number;
}

let counting = new Int32Array(0);

/** Gives the numbers from 0 on. Callers share the array, and so must not change it. */
export function upTo(count: number): Int32Array {
  if (count > counting.length) counting = Int32Array.from({ length: 2 * count }, (_, index) => index);
  return counting.subarray(0, count);
}

export function partOf<Lane>(chunk: Chunk<Lane>, indexes: Int32Array): ChunkPart<Lane> {
  const { page } = chunk;
  let bytes = 0;
  for (let at = 0; at < indexes.length; at++) bytes += page.payloadBytes(indexes[at]!);
  return { chunk, page, indexes, bytes };
}

export function countMessages(parts: readonly Slice[]): number {
  return parts.reduce((sum, { indexes }) => sum + indexes.length, 0);
}

export function messagesOf(parts: readonly Slice[]): Message[] {
  return parts.flatMap(({ page, indexes }) => Array.from(indexes, (index) => page.message(index)));
}

/** Gives the messages from place `from` up to `to`, where places count through all the parts. */
export function slice<Lane>(
  parts: readonly ChunkPart<Lane>[],
  from: number,
  to = Infinity,
): ChunkPart<Lane>[] {
  let passed = 0;
  return parts.flatMap((part) => {
    const { length } = part.indexes;
    const [start, end] = [Math.max(0, from - passed), Math.min(length, to - passed)];
    passed += length;
    if (start >= end) return [];
    return end - start === length ? part : partOf(part.chunk, part.indexes.subarray(start, end));
  });
}

/** Gives the messages at these places, which must rise. */
export function pick<Lane>(parts: readonly ChunkPart<Lane>[], places: ArrayLike<number>): ChunkPart<Lane>[] {
  const [first = 0, last = -1] = [places[0], places[places.length - 1]];
  if (last - first + 1 === places.length) return slice(parts, first, last + 1);
  let [passed, next] = [0, 0];
  return parts.flatMap(({ chunk, indexes }) => {
    const picked: number[] = [];
    while (places[next]! < passed + indexes.length) picked.push(indexes[places[next++]! - passed]!);
    passed += indexes.length;
    return picked.length > 0 ? partOf(chunk, Int32Array.from(picked)) : [];
  });
}

/** Gives the messages that pass the test, and the others. */
export function divide<Lane>(
  parts: readonly ChunkPart<Lane>[],
  test: (chunk: Chunk<Lane>, index: number, place: number) => boolean,
): [ChunkPart<Lane>[], ChunkPart<Lane>[]] {
  const sides: [number[], number[]] = [[], []];
  let place = 0;
  for (const { chunk, indexes } of parts)
    for (const index of indexes) sides[test(chunk, index, place) ? 0 : 1].push(place++);
  return [pick(parts, sides[0]), pick(parts, sides[1])];
}
