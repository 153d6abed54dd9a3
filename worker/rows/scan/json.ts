// Each `skip` function here checks the JSON that begins at a position, and returns the position after it.
import { ASCII } from '../../runtime/ascii.ts';
import type { Span } from '../cells/field.ts';
import { firstMarkedByte, memory, specialBytes } from '../cells/memory.ts';
import { isLongNumber, skipNumber } from '../cells/numbers.ts';
import { Malformed } from '../cells/refusal.ts';

const { view, bytes } = memory;

export const MAX_DEPTH = 500;

const { QUOTE, COMMA, COLON, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT } = ASCII;
const LETTER_E = 0x65;
const LETTER_U = 0x75;
const NULL = Buffer.from('null').readInt32LE();
const TRUE = Buffer.from('true').readInt32LE();
const FALS = Buffer.from('fals').readInt32LE();

const NON_FINITE = /^(?:NaN|-?Infinity)/;
/** Passing this as `longNumbers` lets NaN and Infinity through. */
const ANY_NUMBER: number[] = [];
/** Passing this lets NaN and Infinity through and notes them with the long numbers. The caller must empty it first. */
export const UNUSUAL_NUMBERS: number[] = [];

/** This maps the byte after a backslash to the byte that the escape stands for, or else to zero. */
const ESCAPES = new Uint8Array(256);
for (const letter of '"\\/bfnrt') ESCAPES[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

/** This is kept small so that V8 inlines it, since there is mostly no white space to skip. */
export function skipSpace(at: number): number {
  return view.getUint8(at) > 0x20 ? at : skipSpaceRun(at);
}

function skipSpaceRun(at: number): number {
  let byte = view.getUint8(at);
  while (byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09) byte = view.getUint8(++at);
  return at;
}

export function skipByteOrderMark(at: number): number {
  return (view.getInt32(at, true) & 0xffffff) === 0xbfbbef ? at + 3 : at;
}

export function isNull(at: number): boolean {
  return view.getInt32(at, true) === NULL;
}

/** Returns 1 for `true`, 0 for `false`, and -1 for anything else. */
export function booleanAt(at: number): number {
  const word = view.getInt32(at, true);
  return word === TRUE ? 1 : word === FALS && view.getUint8(at + 4) === LETTER_E ? 0 : -1;
}

/** Finds the next quote, backslash or control character of a string, four bytes at a time. */
export function skipPlain(at: number): number {
  for (; ; at += 4) {
    const found = specialBytes(view.getInt32(at, true));
    if (found !== 0) return at + firstMarkedByte(found);
  }
}

/** Skips from anywhere inside a string to after its closing quote. */
export function skipStringRest(at: number): number {
  for (;;) {
    at = skipPlain(at);
    if (view.getUint8(at) === QUOTE) return at + 1;
    at = skipEscape(at);
  }
}

function skipEscape(at: number): number {
  if (view.getUint8(at) !== BACKSLASH)
    throw new Malformed(at, 'a string is not closed, or holds a control character');
  const letter = view.getUint8(at + 1);
  if (ESCAPES[letter] !== 0) return at + 2;
  const unit = codeUnit(at);
  if (unit < 0) throw new Malformed(at, 'a string has an escape that does not exist');
  if (unit < 0xd800 || unit > 0xdfff) return at + 6;
  if (unit < 0xdc00 && codeUnit(at + 6) >> 10 === 0xdc00 >> 10) return at + 12;
  throw new Malformed(at, 'a string has a lone surrogate escape, which is no character');
}

/** Returns the value of a `\uXXXX` escape, or -1 if there is none at `at`. */
function codeUnit(at: number): number {
  if (view.getUint8(at) !== BACKSLASH || view.getUint8(at + 1) !== LETTER_U) return -1;
  let unit = 0;
  for (let digit = at + 2; digit < at + 6; digit++) {
    const byte = view.getUint8(digit);
    const letter = byte | 0x20;
    if (byte >= 0x30 && byte <= 0x39) unit = unit * 16 + byte - 0x30;
    else if (letter >= 0x61 && letter <= 0x66) unit = unit * 16 + letter - 0x57;
    else return -1;
  }
  return unit;
}

/** Writes what the rest of a checked string stands for, and returns its end. It only shrinks, so `to` may be `at`. */
export function unescape(at: number, to: number): number {
  for (;;) {
    const plainEnd = skipPlain(at);
    for (; at + 4 <= plainEnd; at += 4, to += 4) view.setInt32(to, view.getInt32(at, true), true);
    while (at < plainEnd) view.setUint8(to++, view.getUint8(at++));
    if (view.getUint8(at) === QUOTE) return to;
    if (view.getUint8(at + 1) !== LETTER_U) {
      view.setUint8(to++, ESCAPES[view.getUint8(at + 1)]!);
      at += 2;
    } else {
      let point = codeUnit(at);
      if (point >> 10 === 0xd800 >> 10)
        point = 0x10000 + ((point & 0x3ff) << 10) + (codeUnit((at += 6)) & 0x3ff);
      at += 6;
      to = writeUtf8(point, to);
    }
  }
}

function writeUtf8(point: number, to: number): number {
  const following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  view.setUint8(to++, following === 0 ? point : (0xf80 >> following) | (point >> (6 * following)));
  for (let shift = 6 * following - 6; shift >= 0; shift -= 6)
    view.setUint8(to++, 0x80 | ((point >> shift) & 0x3f));
  return to;
}

/** Returns the text of the checked string whose opening quote is at `at`. */
export function stringAt(at: number): string {
  const end = skipPlain(at + 1);
  if (view.getUint8(end) === QUOTE) return bytes.toString('utf8', at + 1, end);
  return JSON.parse(bytes.toString('utf8', at, skipStringRest(end))) as string;
}

export function sourceOf({ start, end }: Span): string {
  return bytes.toString('utf8', start, end);
}

/** Returns the text of a checked string, or the source of any other value. */
export function textOf(value: Span): string {
  return view.getUint8(value.start) === QUOTE ? stringAt(value.start) : sourceOf(value);
}

/** Skips a key and its colon. */
export function skipKey(at: number): number {
  if (view.getUint8(at) !== QUOTE) throw new Malformed(at, 'expected a key in double quotes');
  at = skipSpace(skipStringRest(at + 1));
  if (view.getUint8(at) !== COLON) throw new Malformed(at, 'expected a colon');
  return at + 1;
}

export function skipComma(at: number): number {
  if (view.getUint8(at) !== COMMA) throw new Malformed(at, 'expected a comma or a closing bracket');
  return skipSpace(at + 1);
}

/**
 * `depth` is the number of objects and arrays around the value. The start and
 * the end of each number that a double may not hold are added to `longNumbers`.
 */
export function skipValue(at: number, depth: number, longNumbers?: number[]): number {
  const first = view.getUint8(at);
  if (first === QUOTE) return skipStringRest(at + 1);
  if (first === OPEN_OBJECT) return skipContainer(at, depth + 1, CLOSE_OBJECT, longNumbers);
  if (first === OPEN_ARRAY) return skipContainer(at, depth + 1, CLOSE_ARRAY, longNumbers);
  if (isNull(at)) return at + 4;
  const truth = booleanAt(at);
  if (truth >= 0) return at + 5 - truth;
  if (longNumbers === ANY_NUMBER) return isNonFinite(at) ? skipNonFinite(at) : skipNumber(at);
  const isWord = longNumbers === UNUSUAL_NUMBERS && isNonFinite(at);
  const end = isWord ? skipNonFinite(at) : skipNumber(at);
  if (longNumbers !== undefined && (isWord || isLongNumber())) longNumbers.push(at, end);
  return end;
}

/** Skips a value whose column is not known yet. It allows a bare NaN or Infinity, which a FLOAT64 takes. */
export function skipAny(at: number, depth: number): number {
  return skipValue(at, depth, ANY_NUMBER);
}

/** Returns whether a value begins as NaN, Infinity or -Infinity does. */
export function isNonFinite(at: number): boolean {
  const first = view.getUint8(at);
  return first === 0x4e || first === 0x49 || (first === 0x2d && view.getUint8(at + 1) === 0x49);
}

function skipNonFinite(at: number): number {
  const word = NON_FINITE.exec(bytes.toString('latin1', at, at + '-Infinity'.length));
  return word ? at + word[0].length : skipNumber(at);
}

export function checkDepth(at: number, depth: number): void {
  if (depth > MAX_DEPTH) throw new Malformed(at, `it is nested deeper than the limit of ${MAX_DEPTH} levels`);
}

function skipContainer(
  at: number,
  depth: number,
  closing: number,
  longNumbers: number[] | undefined,
): number {
  checkDepth(at, depth);
  at = skipSpace(at + 1);
  if (view.getUint8(at) === closing) return at + 1;
  for (;;) {
    if (closing === CLOSE_OBJECT) at = skipSpace(skipKey(at));
    at = skipSpace(skipValue(at, depth, longNumbers));
    if (view.getUint8(at) === closing) return at + 1;
    at = skipComma(at);
  }
}

/** Throws a Malformed unless only white space lies between `at` and the document's end. */
export function expectEnd(at: number, end: number): void {
  if (at !== end) at = skipSpace(at);
  if (at !== end) throw new Malformed(at, 'expected nothing after the first value');
}

export function checkDocument(start: number, end: number, longNumbers?: number[]): void {
  expectEnd(skipValue(skipSpace(start), 0, longNumbers), end);
}

/** Returns what `checkDocument` would throw. Without `longNumbers`, a bare NaN or Infinity is allowed. */
export function syntaxError(
  start: number,
  end: number,
  longNumbers = ANY_NUMBER,
  depth = 0,
): Malformed | undefined {
  try {
    expectEnd(skipValue(skipSpace(start), depth, longNumbers), end);
    return undefined;
  } catch (error) {
    if (error instanceof Malformed) return error;
    throw error;
  }
}

/** Checks the object at `at`, and tells `visit` where each key and value is. In an array, a value is its own key. */
export function visitMembers(at: number, visit: (key: number, value: number, end: number) => void): void {
  const isObject = view.getUint8(at) === OPEN_OBJECT;
  const closing = isObject ? CLOSE_OBJECT : CLOSE_ARRAY;
  if (view.getUint8((at = skipSpace(at + 1))) === closing) return;
  for (; ; at = skipComma(at)) {
    const value = isObject ? skipSpace(skipKey(at)) : at;
    const end = skipAny(value, 1);
    visit(at, value, end);
    if (view.getUint8((at = skipSpace(end))) === closing) return;
  }
}

/** Checks the array or the object at `at`, and tells `visit` where each value is. */
export function visitValues(at: number, visit: (value: number, end: number) => void): void {
  visitMembers(at, (_key, value, end) => visit(value, end));
}

export function countElements(at: number): number {
  let count = 0;
  visitValues(at, () => count++);
  return count;
}

export type JsonType = 'object' | 'array' | 'string' | 'boolean' | 'null' | 'number';

/** The value at `at` must have been checked. */
export function typeAt(at: number): JsonType {
  const first = view.getUint8(at);
  if (first === QUOTE) return 'string';
  if (first === OPEN_OBJECT) return 'object';
  if (first === OPEN_ARRAY) return 'array';
  if (first <= 0x39 || isNonFinite(at)) return 'number';
  return isNull(at) ? 'null' : 'boolean';
}

export function isContainer(at: number): boolean {
  return view.getUint8(at) === OPEN_OBJECT || view.getUint8(at) === OPEN_ARRAY;
}
