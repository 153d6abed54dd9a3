// This module decides what a JSON string means in each kind of column. Each function fills a cell from the unescaped
// text between `start` and `end`, or returns what is wrong with it.
import { ASCII } from '../../runtime/ascii.ts';
import { syntaxError } from '../scan/json.ts';
import { type Field, placeText, secondsOf, setSpan, setState, State, stateOf } from './field.ts';
import { isDouble, jsonNumbersProblem } from '../scan/json-numbers.ts';
import { NOT_A_SHAPE, storeGeography } from './geography.ts';
import { memory } from './memory.ts';
import {
  fitsDecimal,
  isLongNumber,
  isPadded,
  MAX_NUMBER_LENGTH,
  numberText,
  readNumberText,
  storeDecimal,
  storeFloat,
  storeInteger,
} from './numbers.ts';
import { storeTimeText } from './times.ts';

const { view, bytes } = memory;

const { SPACE } = ASCII;
const BASE64 = /^([\w+/-]*)(={0,2})$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
const HEX = /^(?:[0\\]x)?([\da-f]*)$/i;
const LIKELY_HEX = /^(?:0x[\da-fA-F]+|(?=[a-fA-F]*\d)(?=\d*[a-fA-F])(?=.{32})(?:[\da-f]+|[\dA-F]+))$/;
const NOT_FINITE = /^([+-]?)(?:(nan)|inf|infinity)$/i;
const TRUE = /^(?:true|t|yes|y|1)$/i;
const FALSE = /^(?:false|f|no|n|0)$/i;
const INTERVAL = /^[-+]?(\d{1,5})-(\d\d?) [-+]?(\d{1,7}) [-+]?(\d{1,8}):(\d\d?):(\d\d?)(\.\d{1,6})?/;
const RANGE = /^\[([^,]+),([^,]+)\)$/;

const INEXACT = 'The column would not keep every digit of the number.';

export const EXPECTED: Record<Field['kind'], string> = {
  text: 'Expected text.',
  json: 'Expected JSON.',
  bytes: 'Expected a string of base64, standard or URL-safe.',
  geography: NOT_A_SHAPE,
  interval: 'Expected an interval as a string of the form [sign]Y-M [sign]D [sign]H:M:S[.F].',
  integer: 'Expected a whole number, alone or in a string, with no thousands separator.',
  float: 'Expected a number, alone or in a string, with no thousands separator or decimal comma.',
  decimal: 'Expected a number, alone or in a string, with no thousands separator or decimal comma.',
  bool: 'Expected true, false, 1 or 0, alone or in a string, or one of t, f, yes, no, y and n.',
  date: 'Expected a date in a string.',
  time: "Expected a time of day in a string. For a number, set the column's format in rows.columns.",
  datetime:
    "Expected a date and a time in a string. For an epoch number, set the column's format in rows.columns.",
  timestamp: 'Expected a date and a time in a string, or an epoch number.',
  struct: 'Expected an object.',
  range: 'Expected an object with only start and end, or a string of the form [start, end).',
  list: 'Expected an array.',
};

export function storeText(field: Field, cell: number, start: number, end: number): string | undefined {
  setSpan(cell, start, end);
  return end - start > field.maxLength ? lengthProblem(field, start, end) : undefined;
}

function lengthProblem({ kind, maxLength }: Field, start: number, end: number): string | undefined {
  let length = end - start;
  if (kind === 'text') {
    for (let at = start; at < end; at++) if ((view.getUint8(at) & 0xc0) === 0x80) length--;
  }
  const unit = kind === 'text' ? 'characters' : 'bytes';
  return length > maxLength
    ? `The value has ${length} ${unit}, and the column's limit is ${maxLength}.`
    : undefined;
}

/** A json field comes here only under the format jsonText. */
export function storeString(field: Field, cell: number, start: number, end: number): string | undefined {
  const { kind } = field;
  if (kind === 'text') return storeText(field, cell, start, end);
  if (kind === 'json') return storeJsonText(field, cell, start, end);
  if (kind === 'bytes') return storeBytes(field, cell, start, bytes.toString('latin1', start, end));
  if (kind === 'geography') return storeGeography(cell, start, end);
  if (kind === 'bool') return storeBool(cell, start, end);
  while (start < end && view.getUint8(start) === SPACE) start++;
  while (start < end && view.getUint8(end - 1) === SPACE) end--;
  if (field.isNumeric) {
    if (!readNumberText(start, end)) return storeNonNumber(field, cell, start, end);
    return field.isInferred && isPadded() ? INEXACT : storeNumber(field, cell);
  }
  if (kind === 'interval') return storeInterval(cell, start, end);
  if (kind === 'range') return storeRange(field, cell, start, end);
  return kind === 'struct' || kind === 'list' ? EXPECTED[kind] : storeTimeText(field, cell, start, end);
}

/** Stores text that is not in the payload as `storeString` would. */
export function storeSpelling(field: Field, cell: number, text: string): string | undefined {
  const { start, end } = placeText(text);
  return storeString(field, cell, start, end);
}

/** Stores the number last read in an integer, float or decimal field. */
export function storeNumber(field: Field, cell: number): string | undefined {
  if (field.kind === 'integer') return storeInteger(cell + 4);
  if (field.isInferred && isRounded(field)) return INEXACT;
  return field.kind === 'float' ? storeFloat(cell + 4) : storeDecimal(cell + 4, field.decimal);
}

function isRounded({ kind, decimal }: Field): boolean {
  return kind === 'float' ? isLongNumber() && !isDouble(numberText()) : !fitsDecimal(decimal);
}

function storeNonNumber(field: Field, cell: number, start: number, end: number): string | undefined {
  if (end - start > MAX_NUMBER_LENGTH)
    return `The text is longer than the limit of ${MAX_NUMBER_LENGTH} characters for a number.`;
  const match = field.kind === 'float' && NOT_FINITE.exec(bytes.toString('latin1', start, end));
  if (!match) return EXPECTED[field.kind];
  view.setFloat64(cell + 4, match[2] ? NaN : match[1] === '-' ? -Infinity : Infinity, true);
  return undefined;
}

export function storeBool(cell: number, start: number, end: number): string | undefined {
  const text = end - start <= 'false'.length ? bytes.toString('latin1', start, end) : '';
  if (TRUE.test(text)) view.setInt32(cell + 4, 1, true);
  else if (!FALSE.test(text)) return EXPECTED.bool;
  return undefined;
}

function storeJsonText(field: Field, cell: number, start: number, end: number): string | undefined {
  const numbers: number[] = [];
  view.setUint8(end, 0);
  const error = syntaxError(start, end, numbers);
  if (error) return `The column's format is jsonText, and the string is not JSON: ${error.problem}.`;
  return jsonNumbersProblem(field, numbers) ?? storeText(field, cell, start, end);
}

/** Node's decoders pass over whatever they do not understand, so the form is checked first. */
function storeBytes(field: Field, cell: number, start: number, text: string): string | undefined {
  if (field.format === 'hex' || text.startsWith('\\x')) {
    const digits = UUID.test(text) ? text.replaceAll('-', '') : HEX.exec(text)?.[1];
    if (digits === undefined || digits.length % 2 === 1) return 'Expected pairs of hex digits, or a UUID.';
    return storeText(field, cell, start, start + bytes.write(digits, start, 'hex'));
  }
  if (field.format === undefined && (LIKELY_HEX.test(text) || UUID.test(text)))
    return 'The text could be hex or base64. Give the column format: hex or format: base64 in rows.columns.';
  const [, digits, padding = ''] = BASE64.exec(text) ?? [];
  if (
    digits === undefined ||
    digits.length % 4 === 1 ||
    (padding && (digits.length + padding.length) % 4 !== 0)
  ) {
    return EXPECTED.bytes;
  }
  return storeText(field, cell, start, start + bytes.write(digits, start, 'base64'));
}

function storeInterval(cell: number, start: number, end: number): string | undefined {
  const text = bytes.toString('latin1', start, end);
  const match = INTERVAL.exec(text);
  if (!match || !(match[7] ? /^\d*$/ : /^$/).test(text.slice(match[0].length))) return EXPECTED.interval;
  const [years = 0, months = 0, days = 0, hours = 0, minutes = 0, seconds = 0, fraction = 0] = match
    .slice(1)
    .map((part) => Number(part ?? 0));
  if (months > 11 || minutes > 59 || seconds > 59)
    return 'The interval has more than 11 months, 59 minutes or 59 seconds.';
  if (
    years * 12 + months > 120_000 ||
    days > 3_660_000 ||
    hours + Math.sign(minutes + seconds + fraction) > 87_840_000
  ) {
    return 'The interval is past the limit of 10000 years, 3660000 days or 87840000 hours.';
  }
  setSpan(cell, start, start + match[0].length);
  return undefined;
}

function storeRange(field: Field, cell: number, start: number, end: number): string | undefined {
  const match = RANGE.exec(bytes.toString('latin1', start, end));
  if (!match) return EXPECTED.range;
  let at = start + 1;
  for (const [index, bound] of field.children.entries()) {
    const text = match[index + 1] ?? '';
    if (!/^ *(?:UNBOUNDED|NULL) *$/i.test(text)) {
      setState(cell + bound.offset, State.set);
      const problem = storeString(bound, cell + bound.offset, at, at + text.length);
      if (problem !== undefined) return problem;
    }
    at += text.length + 1;
  }
  return rangeProblem(field, cell);
}

export function rangeProblem(field: Field, cell: number): string | undefined {
  const [from, to] = field.children
    .map((bound) => cell + bound.offset)
    .filter((bound) => stateOf(bound) === State.set)
    .map((bound) => BigInt(secondsOf(bound)) * 1_000_000n + BigInt(view.getInt32(bound + 12, true)) / 1000n);
  return from !== undefined && to !== undefined && from >= to
    ? 'The range does not start before it ends.'
    : undefined;
}
