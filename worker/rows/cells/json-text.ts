// Each function here writes JSON at `to` and returns the end, or an address past `limit` if there is no room.
import { ASCII } from '../../runtime/ascii.ts';
import { firstMarkedByte, memory, specialBytes } from './memory.ts';

const { view, bytes } = memory;

const { SPACE, QUOTE, COMMA } = ASCII;

const ESCAPES = Array.from({ length: 0x60 }, (_, byte) =>
  Buffer.from(JSON.stringify(String.fromCharCode(byte)).slice(1, -1).padEnd(8)),
).map((text) => ({ head: text.readInt32LE(0), tail: text.readInt32LE(4), length: text.indexOf(SPACE) }));

/** A Literal is a text that is written often, such as a key. It is copied four bytes at a time. */
export class Literal {
  readonly length: number;
  private readonly words: Int32Array;

  constructor(text: string) {
    this.length = Buffer.byteLength(text);
    this.words = new Int32Array(Math.ceil(this.length / 4));
    Buffer.from(this.words.buffer).write(text);
  }

  /** The caller must have checked that there is room. */
  write(to: number): number {
    const { words } = this;
    for (let word = 0; word < words.length; word++) view.setInt32(to + 4 * word, words[word]!, true);
    return to + this.length;
  }
}

export const [FALSE, TRUE] = [new Literal('false'), new Literal('true')];

export function writeText(at: number, end: number, to: number, limit: number): number {
  if (to + end - at > limit) return limit + 1;
  view.setUint8(to++, QUOTE);
  while (at < end) {
    const word = view.getInt32(at, true);
    const found = specialBytes(word);
    const plain = found === 0 ? 4 : firstMarkedByte(found);
    view.setInt32(to, word, true);
    at += plain;
    to += plain;
    if (found === 0 || at >= end) continue;
    const { head, tail, length } = ESCAPES[view.getUint8(at++)]!;
    view.setInt32(to, head, true);
    view.setInt32(to + 4, tail, true);
    if ((to += length) + end - at > limit) return limit + 1;
  }
  view.setUint8((to -= at - end), QUOTE);
  return to + 1;
}

export function writeBase64(start: number, end: number, to: number, limit: number): number {
  if (to + ((end - start) * 4) / 3 > limit) return limit + 1;
  return to + bytes.write(`"${bytes.toString('base64', start, end)}"`, to, 'latin1');
}

export function writeComma(to: number): number {
  view.setUint8(to, COMMA);
  return to + 1;
}

/**
 * Ends an object or an array whose members were written from `start` to `to`, each after a comma. The opening bracket
 * replaces the first comma, and in ASCII the closing one comes two after it.
 */
export function enclose(bracket: number, start: number, to: number): number {
  const end = Math.max(to, start + 1);
  view.setUint8(start, bracket);
  view.setUint8(end, bracket + 2);
  return end + 1;
}

/** Puts quotes around text that was written from one byte after `start` up to `end`. */
export function quote(start: number, end: number): number {
  view.setUint8(start, QUOTE);
  view.setUint8(end, QUOTE);
  return end + 1;
}
