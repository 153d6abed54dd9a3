// Each `store` function here fills a cell from the text of a date or a time, or returns what is wrong with it.
import { ASCII } from '../../runtime/ascii.ts';
import { skipSpace } from '../scan/json.ts';
import { type Field, placeText } from './field.ts';
import { DAY, storeEpoch, storeInstant, takesEpoch } from './instants.ts';
import { memory } from './memory.ts';
import { readNumberText } from './numbers.ts';
import { respell } from './time-spellings.ts';
import { namedDate, rfc2822Offset, SHORT_MONTHS, SHORT_WEEKDAYS, zoneOffsets } from './time-names.ts';

const { view, bytes } = memory;

const { SPACE, PLUS, COMMA, MINUS, POINT, SLASH, ZERO, COLON } = ASCII;
const LETTER_T = 0x74;
const LETTER_Z = 0x7a;

const MAX_TEXT_BYTES = 128;

const NOT_A_DATE = 'Expected a date with a four-digit year, such as 2025-06-03 or Jun 3 2025.';
const NOT_A_TIME =
  'Expected a time of day from 00:00 to 23:59:59, as H:M or H:M:S with an optional fraction.';
const NOT_A_ZONE =
  'Expected the time to end in nothing, Z, UTC, an offset such as +02:00, or a zone such as Europe/Paris.';
export const ZONE_LOST =
  'The value has a time zone, which a DATETIME would lose. Send it without one, or use a table with a TIMESTAMP column.';

/** This holds the reader's position, and what it has found so far. */
const time = { at: 0, days: 0, second: 0, nanos: 0, offset: 0 };

/** Moves past the next byte if it is this one. */
function take(byte: number): boolean {
  if (view.getUint8(time.at) !== byte) return false;
  time.at++;
  return true;
}

/** Reads a run of digits as a number. Returns -1 unless it has from `least` to `most` digits. */
function takeDigits(least: number, most: number): number {
  const start = time.at;
  let at = start;
  let value = 0;
  for (let digit; (digit = view.getUint8(at) - ZERO) >>> 0 <= 9; at++)
    value = (Math.imul(value, 10) + digit) | 0;
  time.at = at;
  return at - start >= least && at - start <= most ? value : -1;
}

/** Digits past the ninth are cut. */
function takeNanoseconds(): number {
  const start = time.at;
  let at = start;
  let nanos = 0;
  for (let digit; (digit = view.getUint8(at) - ZERO) >>> 0 <= 9; at++)
    if (at < start + 9) nanos = nanos * 10 + digit;
  time.at = at;
  for (let missing = start + 9 - at; missing > 0; missing--) nanos *= 10;
  return at === start ? -1 : nanos;
}

function daysInMonth(year: number, month: number): number {
  if (month !== 2) return 30 + ((month + (month >> 3)) & 1);
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
}

function setDate(year: number, month: number, day: number): string | undefined {
  if (year < 0 || month < 0 || day < 0) return NOT_A_DATE;
  if (month < 1 || month > 12 || day < 1 || (day > 28 && day > daysInMonth(year, month)))
    return 'There is no such date.';
  // Years that begin in March have their leap day last. They are counted from -400, to stay positive.
  const years = year + (month > 2 ? 400 : 399);
  const leapDays = (years >> 2) - ((years / 100) | 0) + ((years / 400) | 0);
  const daysBeforeMonth = ((153 * (month > 2 ? month - 3 : month + 9) + 2) / 5) | 0;
  time.days = years * 365 + leapDays + daysBeforeMonth + day - 865_566;
  return undefined;
}

function takeDate({ dateOrder }: Field, end: number): string | undefined {
  const start = time.at;
  const first = takeDigits(1, 4);
  const yearFirst = time.at === start + 4;
  const separator = view.getUint8(time.at++);
  const numeric = separator === MINUS || separator === SLASH || (separator === POINT && !yearFirst);
  const second = first >= 0 && numeric ? takeDigits(1, 2) : -1;
  if (second < 0 || !take(separator)) return takeNamedDate(start, end);
  if (yearFirst) return setDate(first, second, takeDigits(1, 2));
  const year = takeDigits(4, 4);
  if (year < 0 || (view.getUint8(start + 3) === separator && view.getUint8(start + 1) !== separator))
    return NOT_A_DATE;
  if (dateOrder === undefined) {
    return 'The date could have its day or its month first. Set rows.dateOrder to dayFirst or monthFirst.';
  }
  return dateOrder === 'dayFirst' ? setDate(year, second, first) : setDate(year, first, second);
}

function takeNamedDate(start: number, end: number): string | undefined {
  const date = namedDate(bytes.toString('latin1', start, end));
  if (!date) return NOT_A_DATE;
  time.at = start + date.length;
  return setDate(date.year, date.month, date.day);
}

function takeTimeOfDay(): boolean {
  const hour = takeDigits(1, 2);
  const minute = take(COLON) ? takeDigits(1, 2) : -1;
  const hasSeconds = take(COLON);
  const second = hasSeconds ? takeDigits(1, 2) : 0;
  time.nanos = hasSeconds && take(POINT) ? takeNanoseconds() : 0;
  time.second = hour * 3600 + minute * 60 + second;
  return (hour | minute | second | time.nanos) >= 0 && hour < 24 && minute < 60 && second < 60;
}

/** Takes the rest of the text as a zone, and sets the offset. */
function takeZone(field: Field, end: number): string | undefined {
  take(SPACE);
  const first = view.getUint8(time.at);
  if ((first | 0x20) === LETTER_Z && time.at + 1 === end) return undefined;
  if (first !== PLUS && first !== MINUS) return takeNamedZone(field, bytes.toString('latin1', time.at, end));
  const start = ++time.at;
  const digits = takeDigits(2, 4);
  const compact = time.at === start + 4;
  if (!compact && time.at !== start + 2) return NOT_A_ZONE;
  const hours = compact ? (digits / 100) | 0 : digits;
  const minutes = compact ? digits % 100 : take(COLON) ? takeDigits(2, 2) : 0;
  if (time.at !== end || minutes < 0 || minutes > 59 || hours > 23) return NOT_A_ZONE;
  time.offset = ((first === PLUS ? 60 : -60) * (hours * 60 + minutes)) | 0;
  return undefined;
}

function takeNamedZone(field: Field, name: string): string | undefined {
  if (/^(?:UTC|GMT)$/i.test(name)) return undefined;
  const offsets = zoneOffsets(name, time.days, time.second);
  if (!offsets) return NOT_A_ZONE;
  if (field.kind === 'date') return undefined;
  const [offset] = offsets;
  if (offset === undefined) return 'The clocks of that zone skip this local time. Send its offset from UTC.';
  if (offsets.length > 1)
    return 'The clocks of that zone show this local time twice. Send its offset from UTC.';
  time.offset = offset;
  return undefined;
}

/** Applies the column's timeZone to a time that names no zone. */
function assumeZone(field: Field): string | undefined {
  return field.timeZone === undefined ? undefined : takeNamedZone(field, field.timeZone);
}

/** Returns the value of two digits, or a negative number if they are not digits. */
function pairAt(at: number): number {
  const pair = view.getUint16(at, true) ^ 0x3030;
  return ((pair + 0x0606) | pair) & 0xf0f0 ? -10_000 : (pair & 0xf) * 10 + (pair >> 8);
}

/** This fast path takes `YYYY-MM-DDTHH:MM:SS[.F]Z`, as nearly every timestamp is, and returns false for other text. */
export function storeUsualTimestamp(field: Field, cell: number, start: number, end: number): boolean {
  const isLaidOut =
    field.kind === 'timestamp' &&
    !field.nanoseconds &&
    end - start >= 20 &&
    end - start <= MAX_TEXT_BYTES &&
    (view.getInt32(start + 4, true) & 0xff0000ff) === ((MINUS << 24) | MINUS) &&
    (view.getInt32(start + 13, true) & 0xff0000ff) === ((COLON << 24) | COLON) &&
    (view.getUint8(start + 10) | 0x20) === LETTER_T &&
    (view.getUint8(end - 1) | 0x20) === LETTER_Z;
  if (!isLaidOut) return false;
  const hour = pairAt(start + 11);
  const minute = pairAt(start + 14);
  const second = pairAt(start + 17);
  time.at = start + 19;
  const nanos = take(POINT) ? takeNanoseconds() : 0;
  const isTime =
    time.at === end - 1 && (hour | minute | second | nanos) >= 0 && hour < 24 && minute < 60 && second < 60;
  const year = pairAt(start) * 100 + pairAt(start + 2);
  if (!isTime || year < 1 || setDate(year, pairAt(start + 5), pairAt(start + 8)) !== undefined) return false;
  view.setInt32(cell + 4, time.days, true);
  view.setInt32(cell + 8, hour * 3600 + minute * 60 + second, true);
  view.setInt32(cell + 12, nanos, true);
  return true;
}

function takeDateTime(field: Field, end: number): string | undefined {
  const problem = takeDate(field, end);
  if (problem !== undefined || time.at === end) return problem ?? assumeZone(field);
  const separator = view.getUint8(time.at);
  if (
    (separator | 0x20) === LETTER_T ||
    (separator === SPACE && (view.getUint8(time.at + 1) - ZERO) >>> 0 <= 9)
  ) {
    time.at++;
    if (!takeTimeOfDay()) return NOT_A_TIME;
    if (time.at === end) return assumeZone(field);
  } else if (separator === MINUS && end - time.at < '-00:00'.length) {
    // In 2025-06-03-05, the last number is as likely an hour as an offset.
    return NOT_A_DATE;
  }
  return takeZone(field, end) ?? (field.kind === 'datetime' ? ZONE_LOST : undefined);
}

/** Returns the index of the next three letters among the names, or -1. */
function takeName(names: readonly number[]): number {
  time.at += 3;
  return names.indexOf(view.getInt32(time.at - 3, true) & 0xffffff);
}

function takeSpaces(): boolean {
  const start = time.at;
  return (time.at = skipSpace(start)) > start;
}

function takeRfc2822(start: number, end: number, hasWeekday: boolean): boolean {
  time.at = start;
  const weekday = hasWeekday ? takeName(SHORT_WEEKDAYS) : -1;
  if (hasWeekday && !(take(COMMA) && takeSpaces())) return false;
  const day = takeDigits(1, 2);
  const month = takeSpaces() ? takeName(SHORT_MONTHS) + 1 : 0;
  const isDate = takeSpaces() && setDate(takeDigits(4, 4), month, day) === undefined;
  if (!isDate || !takeSpaces() || !takeTimeOfDay() || !takeSpaces()) return false;
  const offset = rfc2822Offset(bytes.toString('latin1', time.at, end));
  time.offset = (offset ?? 0) | 0;
  return offset !== undefined && (!hasWeekday || weekday === ((time.days % 7) + 7) % 7);
}

function takeText(field: Field, start: number, end: number): string | undefined {
  time.at = start;
  time.days = time.second = time.nanos = time.offset = 0;
  if (field.kind === 'time') return takeTimeOfDay() && time.at === end ? undefined : NOT_A_TIME;
  if (end - start > MAX_TEXT_BYTES)
    return `The text is longer than the limit of ${MAX_TEXT_BYTES} bytes for a date.`;
  const hasWeekday = view.getUint8(start + 3) === COMMA;
  const problem = hasWeekday ? NOT_A_DATE : takeDateTime(field, end);
  if (problem === undefined || !takeRfc2822(start, end, hasWeekday)) return problem;
  return field.kind === 'datetime' ? ZONE_LOST : undefined;
}

/** Rewrites a text that failed with `problem` into a usual form, and reads it again. */
function takeRespelled(field: Field, original: string, problem: string): string | undefined {
  const { text, weekday, isLeapSecond } = respell(original);
  if (text === original) return problem;
  const { start, end } = placeText(text);
  const remaining = takeText(field, start, end);
  if (remaining !== undefined) return remaining;
  if (weekday !== undefined && (field.kind === 'time' || weekday !== ((time.days % 7) + 7) % 7))
    return 'The date does not fall on the day of the week that the text names.';
  // A leap second ends a day in UTC. A TIME has no next second for it.
  return isLeapSecond && (field.kind === 'time' || (++time.second - time.offset) % DAY !== 0)
    ? NOT_A_TIME
    : undefined;
}

/** Returns whether the text is a date such as 20250523, which as an epoch number would fall in 1970. */
function isBasicDate({ kind, format }: Field, start: number, end: number): boolean {
  return (
    end - start === 8 &&
    kind === 'date' &&
    format === undefined &&
    /^(?:19|2[01])\d{6}$/.test(bytes.toString('latin1', start, end))
  );
}

/** The text must have no space around it, and the byte after it must not continue a date. */
export function storeTimeText(field: Field, cell: number, start: number, end: number): string | undefined {
  if (takesEpoch(field) && readNumberText(start, end) && !isBasicDate(field, start, end))
    return storeEpoch(field, cell);
  let problem = takeText(field, start, end);
  if (problem !== undefined && end - start <= MAX_TEXT_BYTES)
    problem = takeRespelled(field, bytes.toString('utf8', start, end), problem);
  // A DATE is the day as it is written, whatever the zone.
  const offset = field.kind === 'date' ? 0 : time.offset;
  return problem ?? storeInstant(field, cell, time.days * DAY + time.second - offset, time.nanos);
}
