// This module writes Avro's logical types as JSON that a column of the matching type stores exactly.
import {
  decimalText,
  writeDateTime,
  writeFraction,
  writeTimeOfDay,
  writeTimestamp,
} from '../cells/digits.ts';
import { DAY, END_OF_TIME, FIRST_SECOND } from '../cells/instants.ts';
import { quote } from '../cells/json-text.ts';
import { memory, REGISTER } from '../cells/memory.ts';
import { DAMAGED, input, readInt, readLong, take, takeSized } from './avro-wire.ts';
import { Undecodable } from './binary-format.ts';

const { view, bytes } = memory;

const MAX_DECIMAL_BYTES = 400;
const MAX_SCALE = 1000;
const UNITS: Partial<Record<string, number>> = { millis: 1e3, micros: 1e6, nanos: 1e9 };
const OUT_OF_RANGE = new Undecodable('a date or a time is outside its range, which for years is 1 to 9999');

/** Reads one value, writes its JSON at `to`, and returns the end. */
export type Write = (to: number) => number;

export interface Annotation {
  readonly logicalType?: unknown;
  readonly precision?: unknown;
  readonly scale?: unknown;
}

function inRange(seconds: number, from = FIRST_SECOND, until = END_OF_TIME): number {
  if (seconds < from || seconds >= until) throw OUT_OF_RANGE;
  return seconds;
}

function timeWriter(kind: string, perSecond: number): Write {
  return (to) => {
    const ticks = readLong();
    let rest = Number.isSafeInteger(ticks)
      ? ticks % perSecond
      : Number(view.getBigInt64(REGISTER, true) % BigInt(perSecond));
    if (rest < 0) rest += perSecond;
    const seconds = Math.round((ticks - rest) / perSecond);
    const nanos = (rest * (1e9 / perSecond)) | 0;
    if (kind === 'timestamp') return quote(to, writeTimestamp(inRange(seconds), nanos, to + 1, 3));
    const end =
      kind === 'time'
        ? writeTimeOfDay(inRange(seconds, 0, DAY), to + 1)
        : writeDateTime(inRange(seconds), to + 1);
    return quote(to, nanos > 0 ? writeFraction(nanos, end, 3) : end);
  };
}

function writeDate(to: number): number {
  writeDateTime(inRange(readInt() * DAY), to + 1);
  return quote(to, to + '"YYYY-MM-DD'.length);
}

function writeDecimal(start: number, end: number, scale: number, to: number): number {
  if (end - start > MAX_DECIMAL_BYTES || Math.abs(scale) > MAX_SCALE)
    throw new Undecodable(
      `a decimal is past the limit of ${MAX_DECIMAL_BYTES} bytes or a scale of ${MAX_SCALE}`,
    );
  return to + bytes.write(decimalText(bytes.toString('hex', start, end), scale), to, 'latin1');
}

/** The bytes of a big-decimal hold its digits, as Avro bytes, and then its scale. */
function writeBigDecimal(to: number): number {
  const start = takeSized();
  const end = input.at;
  input.at = start;
  const written = writeDecimal(takeSized(), input.at, readInt(), to);
  if (input.at !== end) throw DAMAGED;
  return written;
}

function writeUuid(to: number): number {
  const digits = bytes.toString('hex', take(16), input.at);
  return (
    to + bytes.write(digits.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12})$/, '"$1-$2-$3-$4-$5"'), to, 'latin1')
  );
}

function writeDuration(to: number): number {
  const [months = 0, days = 0, millis = 0] = [0, 1, 2].map(() => view.getUint32(take(4), true));
  const clock = `${Math.floor(millis / 3_600_000)}:${Math.floor(millis / 60_000) % 60}:${(millis % 60_000) / 1000}`;
  return to + bytes.write(`"${Math.floor(months / 12)}-${months % 12} ${days} ${clock}"`, to, 'latin1');
}

/** Returns undefined for a logical type that is unknown or misplaced, which Avro ignores. Only a fixed has a `size`. */
export function logicalWriter(
  { logicalType, scale = 0 }: Annotation,
  typeName: string,
  size?: number,
): Write | undefined {
  const [, kind, unit = ''] =
    /^(time|timestamp|local-timestamp)-(millis|micros|nanos)$/.exec(String(logicalType)) ?? [];
  if (kind && typeName === (logicalType === 'time-millis' ? 'int' : 'long'))
    return timeWriter(kind, UNITS[unit]!);
  if (logicalType === 'date' && typeName === 'int') return writeDate;
  if (logicalType === 'uuid' && size === 16) return writeUuid;
  if (logicalType === 'duration' && size === 12) return writeDuration;
  if (logicalType === 'big-decimal' && typeName === 'bytes') return writeBigDecimal;
  if (logicalType !== 'decimal' || (typeName !== 'bytes' && size === undefined) || !Number.isInteger(scale))
    return undefined;
  return (to) => writeDecimal(size === undefined ? takeSized() : take(size), input.at, scale as number, to);
}
