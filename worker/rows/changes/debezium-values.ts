// Each function here turns a Debezium value into JSON that is stored exactly, or gives undefined for no change.
import type { ChangesSpec } from '../../../crds/changes.ts';
import { ASCII } from '../../runtime/ascii.ts';
import type { Field, Span } from '../cells/field.ts';
import { DAY, END_OF_TIME, FIRST_SECOND } from '../cells/instants.ts';
import { decimalText, writeDateTime } from '../cells/digits.ts';
import { memory, SCRATCH } from '../cells/memory.ts';
import { Refusal } from '../cells/refusal.ts';
import { sourceOf, stringAt, textOf, typeAt } from '../scan/json.ts';
import type { ConnectType } from './connect-schema.ts';
import { byName, membersOf, withElements } from './members.ts';

const { view, bytes } = memory;

const { QUOTE } = ASCII;
const LETTER_Z = 0x5a;
const MAX_DECIMAL_LENGTH = 600;
const MAX_SCALE = 1000;
const BASE64 = /^(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{4}|[A-Za-z\d+/]{3}=|[A-Za-z\d+/]{2}==)$/;
const TICKS = /^(Micro|Nano|)(Time|Timestamp)$/;
const INTERVAL = /^P(-?\d+)Y(-?\d+)M(-?\d+)DT(-?\d+)H(-?\d+)M(-?\d+(?:\.\d+)?)S$/;
const WITH_SCHEMA = 'Have Debezium send schemas (value.converter.schemas.enable=true), or set';

const UNAVAILABLE = '__debezium_unavailable_value';
const UNAVAILABLE_BYTES = Buffer.from(UNAVAILABLE);
/** Debezium spells its placeholder as text, bytes or hstore, or in an array of text, bytes, integers or UUIDs. */
const PLACEHOLDERS = new Set(
  [
    UNAVAILABLE,
    UNAVAILABLE_BYTES.toString('base64'),
    { [UNAVAILABLE]: UNAVAILABLE },
    JSON.stringify({ [UNAVAILABLE]: UNAVAILABLE }),
    [UNAVAILABLE],
    [UNAVAILABLE_BYTES.toString('base64')],
    [...UNAVAILABLE_BYTES],
    ['b68a35a7-17ad-35b3-af2a-ae46edb4545a'],
  ].map((value) => JSON.stringify(value)),
);
const PLACEHOLDER_POINT =
  /^\{"(?:x":-9\.9999999E7,|wkb":"AQEAACDmEAAA(?:AAAA\/IPXl8EAAAD8g9eXwQ|DCHn\/f9\/ZkAYQs77\/39WQA)==")/;
const PLACEHOLDER_INITIALS = [...Buffer.from('_X{')];
const LONGEST_PLACEHOLDER = 600;

/** Returns whether the value stands for one that PostgreSQL keeps out of line (TOAST) and so left out. */
export function isPlaceholder({ start, end }: Span): boolean {
  if (end - start <= UNAVAILABLE.length || end - start > LONGEST_PLACEHOLDER) return false;
  if (view.getUint8(start) === QUOTE && !PLACEHOLDER_INITIALS.includes(view.getUint8(start + 1)))
    return false;
  const text = bytes.toString('latin1', start, end);
  const compact = text.startsWith('"') ? text : text.replace(/\s/g, '');
  return PLACEHOLDERS.has(compact) || PLACEHOLDER_POINT.test(compact);
}

function invalid(column: string, reason: string): Refusal {
  return new Refusal('invalidValue', column, reason);
}

function wholeNumber(value: Span, column: string): bigint {
  const text = sourceOf(value);
  if (!/^-?\d{1,20}$/.test(text))
    throw invalid(column, 'Expected a whole number, as its type in the event says.');
  return BigInt(text);
}

function dateTime(seconds: number, column: string): string {
  if (seconds < FIRST_SECOND || seconds >= END_OF_TIME)
    throw invalid(column, 'The year is outside 1 to 9999, as it is for infinity.');
  return bytes.toString('latin1', SCRATCH, writeDateTime(seconds, SCRATCH));
}

function date(value: Span, column: string): string {
  return `"${dateTime(Number(wholeNumber(value, column)) * DAY, column).slice(0, 10)}"`;
}

function time(value: Span, unit: string, kind: string, column: string): string {
  const digits = unit === 'Nano' ? 9 : unit === 'Micro' ? 6 : 3;
  const perSecond = BigInt(10 ** digits);
  const ticks = wholeNumber(value, column);
  const rest = ((ticks % perSecond) + perSecond) % perSecond;
  const seconds = Number((ticks - rest) / perSecond);
  if (kind === 'Time' && (seconds < 0 || seconds >= DAY))
    throw invalid(
      column,
      'The time is outside 00:00 to 23:59:59. For a length of time, use an INT64 column.',
    );
  return `"${dateTime(seconds, column).slice(kind === 'Time' ? 11 : 0)}.${String(rest).padStart(digits, '0')}"`;
}

function decimal(value: Span | undefined, scale: number, column: string): string {
  const base64 = value && value.end - value.start < MAX_DECIMAL_LENGTH ? textOf(value) : '';
  if (!BASE64.test(base64) || !Number.isInteger(scale) || Math.abs(scale) > MAX_SCALE)
    throw invalid(column, 'Expected the base64 of a decimal of at most 1,000 digits, and its scale.');
  return decimalText(Buffer.from(base64, 'base64').toString('hex'), scale);
}

function variableDecimal(value: Span, column: string): string | undefined {
  const members = byName(membersOf(value));
  const scale = members.get('scale');
  return scale && members.size === 2
    ? decimal(members.get('value'), Number(sourceOf(scale)), column)
    : undefined;
}

function geometry(value: Span, column: string): string | undefined {
  const members = byName(membersOf(value));
  const [wkb, srid] = [members.get('wkb'), members.get('srid')];
  if (srid && !/^(?:null|4326)$/.test(sourceOf(srid)))
    throw invalid(
      column,
      'The shape is not in SRID 4326, longitude and latitude. Use a STRUCT of wkb and srid.',
    );
  return wkb && `"${Buffer.from(textOf(wkb), 'base64').toString('hex')}"`;
}

export function interval(months: number, days: number, micros: bigint): string {
  const [span, size] = [Math.abs(months), micros < 0n ? -micros : micros];
  const seconds = size / 1_000_000n;
  const clock = `${seconds / 3600n}:${(seconds / 60n) % 60n}:${seconds % 60n}.${String(size % 1_000_000n).padStart(6, '0')}`;
  return `"${months < 0 ? '-' : ''}${Math.floor(span / 12)}-${span % 12} ${days} ${micros < 0n ? '-' : ''}${clock}"`;
}

function isoInterval(value: Span): string | undefined {
  const parts = INTERVAL.exec(textOf(value))?.slice(1).map(Number);
  if (!parts?.every((part) => Math.abs(part) < 2 ** 31)) return undefined;
  const [years = 0, months = 0, days = 0, hours = 0, minutes = 0, seconds = 0] = parts;
  const micros = BigInt(hours * 60 + minutes) * 60_000_000n + BigInt(Math.round(seconds * 1e6));
  return interval(years * 12 + months, days, micros);
}

/** Debezium ends even a date with Z. */
function withoutZone({ start, end }: Span): string | undefined {
  return view.getUint8(start) === QUOTE && view.getUint8(end - 2) === LETTER_Z
    ? `${sourceOf({ start, end: end - 2 })}"`
    : undefined;
}

/** The bytes of a bit string are little-endian. */
function bits(value: Span, length: number, { kind }: Field): string | undefined {
  const number = BigInt(`0x0${Buffer.from(textOf(value), 'base64').reverse().toString('hex')}`);
  if (kind === 'text') return `"${number.toString(2).padStart(length < 2 ** 16 ? length : 0, '0')}"`;
  return number < 2n ** 256n ? String(number) : undefined;
}

/** `field` is undefined while the table has no column for the value. Throws a Refusal. */
export function typedValue(
  value: Span,
  type: ConnectType,
  field: Field | undefined,
  column: string,
): string | undefined {
  const { name = '', items, parameters } = type;
  if (name === '' && !items && type.type !== 'bytes') return undefined;
  const json = typeAt(value.start);
  if (json === 'null') return undefined;
  if (items)
    return json === 'array'
      ? withElements(value, (each) => typedValue(each, items, field?.element, column))
      : undefined;
  const kind = field?.kind;
  switch (name) {
    case 'Decimal':
      // With decimal.format=NUMERIC, Kafka Connect writes a plain number.
      return json === 'number' ? undefined : decimal(value, Number(parameters?.scale), column);
    case 'VariableScaleDecimal':
      return variableDecimal(value, column);
    case 'Date':
      return field?.isNumeric ? undefined : date(value, column);
    case 'IsoDate':
    case 'IsoTime':
    case 'IsoTimestamp':
    case 'ZonedTime':
      return withoutZone(value);
    case 'MicroDuration':
      return kind === 'interval' ? interval(0, 0, wholeNumber(value, column)) : undefined;
    case 'Interval':
      return kind === 'interval' ? isoInterval(value) : undefined;
  }
  if (kind === 'geography') return geometry(value, column);
  if (name === 'Bits' && field && (kind === 'text' || field.isNumeric))
    return bits(value, Number(parameters?.length), field);
  // The scanner refuses base64 that could be hex, and the schema says which it is.
  if (
    type.type === 'bytes' &&
    kind === 'bytes' &&
    json === 'string' &&
    /^[\da-fx]+$/i.test(stringAt(value.start))
  )
    return `"\\\\x${Buffer.from(stringAt(value.start), 'base64').toString('hex')}"`;
  const [, unit, ticks] = TICKS.exec(name) ?? [];
  return ticks === undefined || field?.isNumeric ? undefined : time(value, unit!, ticks, column);
}

/** Converts a value of an event without a schema, where only the column says what it is. Throws a Refusal. */
export function untypedValue(value: Span, field: Field, settings: ChangesSpec): string | undefined {
  const { kind, name, format } = field;
  if (kind === 'text') return undefined;
  const json = typeAt(value.start);
  if (kind === 'list')
    return json === 'array'
      ? withElements(value, (each) => untypedValue(each, field.element, settings))
      : undefined;
  if (json === 'object' && field.isNumeric) return variableDecimal(value, name);
  if (json === 'object') return kind === 'geography' ? geometry(value, name) : undefined;
  if (json === 'string' && field.isNumeric) {
    const text = settings.decimalStrings ? '' : stringAt(value.start);
    if (text.length > MAX_DECIMAL_LENGTH || !BASE64.test(text) || text === 'Infinity') return undefined;
    throw invalid(
      name,
      `The text could be the base64 of a decimal, whose scale only a schema gives. ${WITH_SCHEMA} decimal.handling.mode=string there and bigquery.changes.decimalStrings to true here.`,
    );
  }
  if (json === 'string' && kind === 'interval') return isoInterval(value);
  const hasNoZone = kind === 'date' || kind === 'time' || kind === 'datetime';
  if (json === 'string') return hasNoZone ? withoutZone(value) : undefined;
  if (json !== 'number' || format !== undefined) return undefined;
  if (kind === 'interval') return interval(0, 0, wholeNumber(value, name));
  if (kind === 'date') return date(value, name);
  if (!hasNoZone && kind !== 'timestamp') return undefined;
  throw invalid(
    name,
    `The number could be milliseconds, microseconds or nanoseconds. ${WITH_SCHEMA} time.precision.mode=isostring there, or give the column its format in rows.columns.`,
  );
}
