// Libraries write some scalars as objects or arrays: MongoDB's Extended JSON, seconds and nanoseconds, Jackson's dates,
// and lists of bytes. Each `store` function fills a cell from such a checked value, or returns what is wrong.
import { type Field, placeText, type Span, TIME_KINDS } from '../cells/field.ts';
import { storeInstant } from '../cells/instants.ts';
import { allocate, memory } from '../cells/memory.ts';
import { divideNumber, fixedPoint, readNumberText } from '../cells/numbers.ts';
import { EXPECTED, storeSpelling, storeText } from '../cells/texts.ts';
import { ZONE_LOST } from '../cells/times.ts';
import { stringAt, textOf, typeAt, visitValues, visitMembers } from './json.ts';

const { view, bytes } = memory;

const MONGO_NUMBER = /^\$number(?:Int|Long|Double|Decimal)$/;
const SECONDS_AND_NANOS = /^(?:seconds|nanos,seconds|nanoseconds,seconds|_nanoseconds,_seconds)$/;
const MAX_MEMBERS = 2;
const MAX_DATE_PARTS = 7;

/** Returns the sorted keys of a small object, joined by commas, and then its values. Other values have no keys. */
function membersOf({ start }: Span): [keys: string, ...values: Span[]] {
  const members: (Span & { key: string })[] = [];
  if (typeAt(start) === 'object') {
    visitMembers(start, (key, value, end) => {
      if (members.length <= MAX_MEMBERS) members.push({ key: stringAt(key), start: value, end });
    });
  }
  members.sort((a, b) => (a.key < b.key ? -1 : 1));
  return [members.map(({ key }) => key.replaceAll(',', '')).join(), ...members];
}

/** Returns the text of a scalar, or of the number inside one of MongoDB's wrappers. */
function numberText(value: Span): string {
  const [keys, inner] = membersOf(value);
  return textOf(MONGO_NUMBER.test(keys) ? inner! : value);
}

function wholeNumber(text: string): number {
  return /^-?\d{1,15}$/.test(text) ? Number(text) : NaN;
}

export function storeWrapped(field: Field, cell: number, value: Span): string | undefined {
  const { kind } = field;
  if (kind === 'bytes') return storeWrappedBytes(field, cell, value);
  const isTime = TIME_KINDS.includes(kind);
  if (isTime && typeAt(value.start) === 'array') return storeDateParts(field, cell, value);
  const [keys, ...values] = membersOf(value);
  if ((isTime || field.isNumeric) && MONGO_NUMBER.test(keys))
    return storeSpelling(field, cell, textOf(values[0]!));
  if (!isTime || kind === 'time' || (keys !== '$date' && !SECONDS_AND_NANOS.test(keys)))
    return EXPECTED[kind];
  if (kind === 'datetime') return ZONE_LOST;
  if (keys === '$date') return storeMongoDate(field, cell, values[0]!);
  const [seconds = NaN, nanos = 0] = values.reverse().map((each) => wholeNumber(textOf(each)));
  return Number.isNaN(seconds) || !(nanos >= 0 && nanos < 1e9)
    ? 'Expected whole seconds, and nanoseconds from 0 to 999999999.'
    : storeInstant(field, cell, seconds, nanos);
}

/** A number in a `$date` always counts milliseconds. */
function storeMongoDate(field: Field, cell: number, value: Span): string | undefined {
  const text = numberText(value);
  const { start, end } = placeText(text);
  if (!readNumberText(start, end)) return storeSpelling(field, cell, text);
  divideNumber(3);
  return storeInstant(field, cell, fixedPoint.whole, fixedPoint.billionths);
}

/** Reads Jackson's [2025,5,23], [8,30] and [2025,5,23,8,30]. A time may go on with seconds and nanoseconds. */
function storeDateParts(field: Field, cell: number, value: Span): string | undefined {
  const parts: number[] = [];
  visitValues(value.start, (start, end) => {
    if (parts.length <= MAX_DATE_PARTS) parts.push(wholeNumber(bytes.toString('latin1', start, end)));
  });
  const date = field.kind === 'time' ? [] : parts.slice(0, 3);
  const time = parts.slice(date.length);
  const fits = field.kind === 'time' ? time.length > 0 : date.length === 3 && date[0]! >= 100;
  if (!fits || time.length === 1 || time.length > 4 || !parts.every((part) => part >= 0 && part < 1e9))
    return EXPECTED[field.kind];
  const [hour = 0, minute = 0, second = 0, nanos = 0] = time;
  if (nanos > 0 && nanos < 1000)
    return "The array's last number could be milliseconds or nanoseconds. Send the time as ISO 8601 text.";
  const day = date.length > 0 ? `${date.join('-').replace(/^\d{3}-/, '0$&')}T` : '';
  return storeSpelling(field, cell, `${day}${hour}:${minute}:${second}.${String(nanos).padStart(9, '0')}`);
}

function storeWrappedBytes(field: Field, cell: number, value: Span): string | undefined {
  const [keys, first, second] = membersOf(value);
  if (keys === 'data,type' && textOf(second!) === 'Buffer') value = first!;
  if (typeAt(value.start) !== 'array') return EXPECTED.bytes;
  const start = allocate((value.end - value.start) >> 1);
  let [end, least, most] = [start, 0, 0];
  visitValues(value.start, (from, to) => {
    const byte = wholeNumber(bytes.toString('latin1', from, to));
    [least, most] = [Math.min(least, byte), Math.max(most, byte)];
    view.setUint8(end++, byte);
  });
  // Java's bytes are signed.
  const areBytes = least < 0 ? least >= -128 && most <= 127 : most <= 255;
  return areBytes
    ? storeText(field, cell, start, end)
    : 'Expected whole numbers from 0 to 255, or from -128 to 127.';
}
