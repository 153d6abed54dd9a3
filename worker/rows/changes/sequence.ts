// BigQuery orders the changes of one key by a number of 64 hex digits, compared from the left. No digit depends on when
// a change is sent, so it has the same number in every retry, replay and redrive.
//
//   position   the source's own order, or 32 zeros
//   rank       1 digit, only after a position of Debezium's
//   time       when Iggy took the message, 13 digits; unlike an offset it compares across partitions and histories
//   offset     10 digits, since the messages of one send share a time
//   row        5 digits, for the changes of one message
//
// What does not fit is cut from the right. Only long positions cause that, and they have no ties that matter.
import { parsePath } from '../../../crds/json-path.ts';
import { ASCII } from '../../runtime/ascii.ts';
import { Field, foldCase, placeText, secondsOf, type Span } from '../cells/field.ts';
import { FIRST_SECOND } from '../cells/instants.ts';
import { allocate, memory } from '../cells/memory.ts';
import { Refusal } from '../cells/refusal.ts';
import { storeSpelling } from '../cells/texts.ts';
import { textOf } from '../scan/json.ts';
import { type Change, CHANGE_SEQUENCE, type Position } from './change.ts';

const { view } = memory;

const { SLASH } = ASCII;
const WORD = 2 ** 32;
const HEX_DIGITS = Buffer.from('0123456789abcdef');
/** A sequence number is built here, eight hex digits to a word, with room for those that are cut. */
const words = new Int32Array(12);
const LONGEST_VERSION = 100;
const VERSION_WIDTHS = [8, 8, 8, 8];
const NO_POSITION: Position = { values: [0, 0, 0, 0], widths: VERSION_WIDTHS };
const BIGQUERY_SEQUENCE = /^[\da-f]{1,16}(?:\/[\da-f]{1,16}){0,3}$/i;
const NUMBER = /^(\d{1,28})(?:\.(\d{1,9})0*)?$/;
const POSTGRES_LSN = /^([\da-f]{1,8})\/([\da-f]{1,8})$/i;
const TIME = new Field({ name: '', kind: 'timestamp' });

/** Puts the last `width` digits of a safe integer at the digit `at`, and returns their end. */
function put(value: number, width: number, at: number): number {
  if (width > 8) return put(value >>> 0, 8, put(Math.floor(value / WORD), width - 8, at));
  const digits = value << (32 - 4 * width);
  const shift = 4 * (at & 7);
  words[at >> 3]! |= digits >>> shift;
  if (shift > 0) words[(at >> 3) + 1]! |= digits << (32 - shift);
  return at + width;
}

/** Writes the word's digits from the bit `shift` down. */
function writeWord(word: number, shift: number, to: number): number {
  for (; shift >= 0; shift -= 4) view.setUint8(to++, HEX_DIGITS[(word >>> shift) & 15]!);
  return to;
}

export function sequenceOf(
  { position: { values, widths } = NO_POSITION, rank }: Pick<Change, 'position' | 'rank'>,
  micros: number,
  offset: number,
  row: number,
): Span {
  for (let at = 0; at < words.length; at++) words[at] = 0;
  let end = 0;
  for (let at = 0; at < widths.length; at++) end = put(values[at]!, widths[at]!, end);
  put(row, 5, put(offset, 10, put(micros, 13, rank === undefined ? end : put(rank, 1, end))));
  const start = allocate(68);
  let to = start;
  for (let at = 0; at < 8; at += 2) {
    const first = words[at] || words[at + 1]!;
    to = writeWord(first, (31 - Math.clz32(first | 1)) & 28, to);
    if (words[at] !== 0) to = writeWord(words[at + 1]!, 28, to);
    view.setUint8(to++, SLASH);
  }
  return { start, end: to - 1 };
}

function noSequence(value: Span | undefined, expected: string): Refusal {
  return value
    ? new Refusal('invalidValue', null, `The value at bigquery.changes.sequenceFrom is not ${expected}.`)
    : new Refusal(
        'missingValue',
        null,
        'The message has no value at bigquery.changes.sequenceFrom, so it has no place among the changes of its row. Every message needs one, deletes too.',
      );
}

function versionText(value: Span | undefined): string {
  return value && value.end - value.start < LONGEST_VERSION ? textOf(value) : '';
}

/** Returns whether the path leads to a number that the producer has made for BigQuery, which is sent as it is. */
export function isGivenSequence(path = '$'): boolean {
  return foldCase(String(parsePath(path).at(-1))) === foldCase(CHANGE_SEQUENCE);
}

export function givenSequence(value: Span | undefined): Span {
  const text = versionText(value);
  if (BIGQUERY_SEQUENCE.test(text)) return placeText(text);
  throw noSequence(value, 'one to four groups of at most 16 hex digits, joined by /');
}

function version(whole: bigint, billionths: number): Position {
  const values = [64n, 32n, 0n].map((shift) => Number(BigInt.asUintN(32, whole >> shift)));
  return { values: [...values, billionths], widths: VERSION_WIDTHS };
}

/** Returns the position that the value at `sequenceFrom` stands for. */
export function positionOfVersion(value: Span | undefined): Position {
  const text = versionText(value);
  const [, whole, fraction = ''] = NUMBER.exec(text) ?? [];
  if (whole) return version(BigInt(whole), Number(fraction.padEnd(9, '0')));
  const [, high, low] = POSTGRES_LSN.exec(text) ?? [];
  if (high && low) return version(BigInt(`0x${high}${low.padStart(8, '0')}`), 0);
  const cell = allocate(TIME.size);
  // Other numbers would be taken for times since 1970.
  if (Number.isNaN(Number(text)) && storeSpelling(TIME, cell, text) === undefined)
    return version(BigInt(secondsOf(cell) - FIRST_SECOND), view.getInt32(cell + 12, true));
  throw noSequence(
    value,
    'a number from 0 up with at most 28 digits and no exponent, a time, or an LSN such as 16/B374D848',
  );
}
