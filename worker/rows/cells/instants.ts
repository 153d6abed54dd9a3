// Each `store` function here fills a cell with a point in time, or returns what is wrong with it.
import { type Field, secondsOf } from './field.ts';
import { memory } from './memory.ts';
import { divideNumber, fixedPoint, hasFraction, magnitude, storeSafeInteger } from './numbers.ts';

const { view } = memory;

export const DAY = 86_400;
export const FIRST_SECOND = -719_162 * DAY;
export const END_OF_TIME = 2_932_897 * DAY;
const NANOSECOND_RANGE = 9_223_372_036;
const AUTO_FROM = Date.UTC(1980, 0) / 1000;
/** Read as nanoseconds, .NET's ticks for every year up to 2200 fall before this. */
const AUTO_NANOS_FROM = Date.UTC(1992, 0) / 1000;
const AUTO_UNTIL = Date.UTC(2201, 0) / 1000;
const POWERS: Partial<Record<string, number>> = {
  epochMillis: 3,
  epochMicros: 6,
  epochNanos: 9,
  dotnetTicks: 7,
};
const NAME_THE_UNIT = "Name its unit with the column's format in rows.columns, or with rows.epochUnit.";

/** `seconds` count from 1970 in UTC. */
export function storeInstant(field: Field, cell: number, seconds: number, nanos: number): string | undefined {
  if (seconds < FIRST_SECOND || seconds >= END_OF_TIME) return 'The year is outside 1 to 9999.';
  if (field.nanoseconds && Math.abs(seconds) >= NANOSECOND_RANGE) {
    return 'The time is outside 1677-09-21 to 2262-04-11, the range that can be sent in nanoseconds.';
  }
  const days = Math.floor(seconds / DAY);
  const second = seconds - days * DAY;
  if (field.kind === 'date' && second + nanos > 0) {
    return 'The time is not midnight, and a DATE would lose it. Send the date alone, or use a table with a TIMESTAMP column.';
  }
  if (field.kind === 'time' && days !== 0)
    return 'The number is not a time from midnight to the end of that day.';
  view.setInt32(cell + 4, days, true);
  view.setInt32(cell + 8, second, true);
  view.setInt32(cell + 12, nanos, true);
  return undefined;
}

/** A number has no zone to lose, so a DATETIME or a TIME takes one only where its format says what it counts. */
export function takesEpoch({ kind, format }: Field): boolean {
  return (
    kind === 'timestamp' ||
    kind === 'date' ||
    ((kind === 'datetime' || kind === 'time') && format !== undefined)
  );
}

/** Stores the number last read as a time. */
export function storeEpoch(field: Field, cell: number): string | undefined {
  const { format } = field;
  if (format === undefined)
    return divideByGuess(field) ?? storeInstant(field, cell, fixedPoint.whole, fixedPoint.billionths);
  divideNumber(POWERS[format] ?? 0);
  const { whole, billionths } = fixedPoint;
  if (format === 'epochDays')
    return hasFraction() ? 'Expected a whole number of days.' : storeInstant(field, cell, whole * DAY, 0);
  const isFromYearOne = format === 'dotnetTicks' && field.kind !== 'time';
  return storeInstant(field, cell, isFromYearOne ? whole + FIRST_SECOND : whole, billionths);
}

/** Sets `fixedPoint` to seconds, by the one unit that gives a likely year. */
function divideByGuess(field: Field): string | undefined {
  // In seconds, the years that count have nine or ten digits, and each finer unit adds three.
  const digits = magnitude();
  const power = digits === undefined ? 0 : 3 * Math.floor(digits / 3) - 9;
  divideNumber(power);
  if (digits === undefined) return undefined;
  const { whole, billionths } = fixedPoint;
  const isLikely =
    power >= 0 && power <= 9 && whole >= (power === 9 ? AUTO_NANOS_FROM : AUTO_FROM) && whole < AUTO_UNTIL;
  field.finestEpoch = Math.max(field.finestEpoch, isLikely ? power : 3);
  if (!isLikely)
    return `In no unit is this number a time from 1980 (1992 for nanoseconds) to 2200. ${NAME_THE_UNIT}`;
  // Such a number is also a midnight of early 1970 in the next finer unit, as a birthday would be.
  if (power < field.finestEpoch && billionths === 0 && whole % (1000 * DAY) === 0)
    return `The column has had numbers in another unit, in which this one is a day in 1970. ${NAME_THE_UNIT}`;
  return undefined;
}

/** Puts a cell's time at `address`, as 64 bits of microseconds or nanoseconds since 1970. */
export function storeTicks(cell: number, nanoseconds: boolean, address: number): void {
  const perSecond = nanoseconds ? 1e9 : 1e6;
  const nanos = view.getInt32(cell + 12, true);
  const fraction = nanoseconds ? nanos : (nanos / 1000) | 0;
  const seconds = secondsOf(cell);
  const ticks = seconds * perSecond + fraction;
  if (Math.abs(ticks) < 9e15) storeSafeInteger(address, ticks, 8);
  else view.setBigInt64(address, BigInt(seconds) * BigInt(perSecond) + BigInt(fraction), true);
}
