// This module turns PostgreSQL's own text, as Iggy's source passes it on, into JSON that is stored exactly.
import type { Field, Span } from '../cells/field.ts';
import { DAY } from '../cells/instants.ts';
import { Refusal } from '../cells/refusal.ts';
import { sourceOf, textOf, typeAt } from '../scan/json.ts';
import { interval } from './debezium-values.ts';

/** A double keeps this many decimal digits. */
const EXACT_DIGITS = 15;
const ARRAY_ELEMENT = /(?:"([^"\\]*(?:\\[^][^"\\]*)*)"|([^",{}\\]+))(?:,|}$)/y;
/** This matches the default IntervalStyle, as in `1 year 2 mons -3 days +04:05:06.7`. */
const INTERVAL =
  /^(?=.)(?:([-+]?\d{1,9}) years? ?)?(?:([-+]?\d\d?) mons? ?)?(?:([-+]?\d{1,10}) days? ?)?(?:([-+]?)(\d{2,10}):(\d\d):(\d\d)(?:\.(\d{1,6}))?)?$/;
const ZONED_TIME = /^([01]\d|2[0-3]):([0-5]\d)(:\d\d(?:\.\d{1,6})?)([-+])(\d\d)(?::(\d\d))?$/;
const DOLLARS = /^-?\$\d{1,3}(?:,\d{3}){0,6}\.\d\d$/;

function intervalOf(text: string): string | undefined {
  const found = INTERVAL.exec(text);
  if (!found) return undefined;
  const [, years = 0, months = 0, days = 0, sign, hours = 0, minutes = 0, seconds = 0, fraction = ''] = found;
  const whole = (BigInt(hours) * 60n + BigInt(minutes)) * 60n + BigInt(seconds);
  const micros = whole * 1_000_000n + BigInt(fraction.padEnd(6, '0'));
  return interval(Number(years) * 12 + Number(months), Number(days), sign === '-' ? -micros : micros);
}

/** A time of day with an offset is stored in UTC, as Debezium sends it. */
function timeInUtc(text: string): string | undefined {
  const [, hours, minutes, rest, sign, offsetHours, offsetMinutes = 0] = ZONED_TIME.exec(text) ?? [];
  if (hours === undefined) return undefined;
  const offset = (sign === '-' ? -60 : 60) * (Number(offsetHours) * 60 + Number(offsetMinutes));
  const seconds = DAY + (Number(hours) * 60 + Number(minutes)) * 60 - offset;
  return `"${new Date(seconds * 1000).toISOString().slice(11, 16)}${rest}"`;
}

/** Converts an array of one dimension, such as {1,"a,b",NULL}. */
function arrayOf(text: string, element: Field): string | undefined {
  if (!text.startsWith('{')) return undefined;
  const elements: string[] = [];
  for (ARRAY_ELEMENT.lastIndex = 1; text !== '{}' && ARRAY_ELEMENT.lastIndex < text.length;) {
    const [, quoted, bare] = ARRAY_ELEMENT.exec(text) ?? [];
    const value = quoted?.replace(/\\([^])/g, '$1') ?? bare;
    if (value === undefined) return undefined;
    elements.push(
      bare === 'NULL' ? 'null' : (CONVERTERS[element.kind]?.(value, element) ?? JSON.stringify(value)),
    );
  }
  return text.endsWith('}') ? `[${elements.join()}]` : undefined;
}

/** Each converter gives undefined for text that is not in its form, which the scanner then judges. */
const CONVERTERS: Partial<Record<Field['kind'], (text: string, field: Field) => string | undefined>> = {
  list: (text, { element }) => arrayOf(text, element),
  interval: intervalOf,
  time: timeInUtc,
  decimal: (text) => (DOLLARS.test(text) ? `"${text.replace(/[$,]/g, '')}"` : undefined),
};

/** The source keeps a whole number of 64 bits, and passes any other through a double. */
function mayBeRounded(number: string): boolean {
  if (/^-?\d{1,19}$/.test(number)) return false;
  const digits = number.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
  return digits.length > EXACT_DIGITS || Math.abs(Number(number)) >= 10 ** EXACT_DIGITS;
}

/** Returns undefined for a value that needs no change. Throws a Refusal. */
export function postgresValue(value: Span, field: Field): string | undefined {
  const { kind, name } = field;
  const type = typeAt(value.start);
  // A double's column is inferred as text if it has a NaN.
  const isExact = kind === 'decimal' || kind === 'integer' || (kind === 'text' && !field.isInferred);
  if (type === 'number' && isExact && mayBeRounded(sourceOf(value)))
    throw new Refusal(
      'invalidValue',
      name,
      `Iggy's source passes a decimal through a double, so one of more than ${EXACT_DIGITS} digits may have been rounded. Use a FLOAT64 column, or read the database with Debezium.`,
    );
  return type === 'string' ? CONVERTERS[kind]?.(textOf(value), field) : undefined;
}
