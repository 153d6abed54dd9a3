// Each `write` function puts a number or a time at `to` without making a string, and returns the end.
import { ASCII } from '../../runtime/ascii.ts';
import { memory } from './memory.ts';

const { view, bytes } = memory;

const { MINUS, POINT, ZERO, COLON } = ASCII;
const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
const BILLION = 1e9;

/** This table holds each number from 0000 to 9999 as four ASCII digits. */
const FOURS = new Int32Array(10_000).map((_, value) => {
  const digit = (place: number): number => ZERO + (((value / place) | 0) % 10);
  return digit(1000) | (digit(100) << 8) | (digit(10) << 16) | (digit(1) << 24);
});

/** Writes the last `count` digits, at most four, of a number under 10,000. */
function writeFew(value: number, count: number, to: number): number {
  view.setInt32(to, FOURS[value]! >> (32 - 8 * count), true);
  return to + count;
}

function writeNine(value: number, to: number): number {
  const high = (value / 10_000) | 0;
  view.setUint8(to, ZERO + ((high / 10_000) | 0));
  view.setInt32(to + 1, FOURS[high % 10_000]!, true);
  return writeFew(value - high * 10_000, 4, to + 5);
}

/** Writes a whole number from 0 to under a billion. */
function writeSmall(value: number, to: number): number {
  if (value < 10_000) return writeFew(value, value < 10 ? 1 : value < 100 ? 2 : value < 1000 ? 3 : 4, to);
  const high = (value / 10_000) | 0;
  return writeFew(value - high * 10_000, 4, writeSmall(high, to));
}

/** Writes a point and the fewest digits that keep the value, in at least one group of `step` digits. */
export function writeFraction(billionths: number, to: number, step = 1): number {
  view.setUint8(to, POINT);
  let digits = writeNine(billionths, to + 1) - to - 1;
  while (digits > 1 && view.getUint8(to + digits) === ZERO) digits--;
  return to + 1 + Math.ceil(digits / step) * step;
}

/** Writes the signed 64-bit integer at `address`. */
export function writeInteger(address: number, to: number): number {
  let low = view.getInt32(address, true);
  let rounded = view.getInt32(address + 4, true) * 2 ** 32 + (low >>> 0);
  if (rounded < 0) {
    view.setUint8(to++, MINUS);
    low = -low | 0;
    rounded = -rounded;
  }
  if (rounded < BILLION) return writeSmall(low, to);
  // The double gives the billions to within one, and the low 32 bits then give the exact remainder.
  let billions = Math.floor(rounded / BILLION);
  let rest = (low - Math.imul(billions, BILLION)) | 0;
  const carry = Math.floor(rest / BILLION);
  billions += carry;
  rest = (rest - carry * BILLION) | 0;
  if (billions < BILLION) return writeNine(rest, writeSmall(billions | 0, to));
  const top = (billions / BILLION) | 0;
  return writeNine(rest, writeNine((billions - top * BILLION) | 0, writeSmall(top, to)));
}

/** Writes a finite double, always with a point or an exponent, so that it is not read as an integer. */
export function writeFloat(value: number, to: number): number {
  if (value < 0 || Object.is(value, -0)) view.setUint8(to++, MINUS);
  const size = Math.abs(value);
  const millionths = Math.round(size * 1e6);
  // Dividing two exact doubles rounds as reading the decimal does.
  if (size >= BILLION || millionths / 1e6 !== size)
    return to + bytes.write(Number.isInteger(size) ? size.toExponential() : String(size), to, 'latin1');
  const whole = size | 0;
  return writeFraction(((millionths - whole * 1e6) | 0) * 1000, writeSmall(whole, to));
}

/** Spells a decimal whose units are the hex digits of a big-endian whole number in two's complement. */
export function decimalText(hex: string, scale: number): string {
  const units = BigInt.asIntN(4 * hex.length, BigInt(`0x0${hex}`));
  if (scale <= 0) return String(units * 10n ** BigInt(-scale));
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function writePair(separator: number, value: number, to: number): number {
  view.setUint8(to, separator);
  return writeFew(value, 2, to + 1);
}

/** `days` count from 1970. The years here begin in March, so that a leap day comes last. */
function writeDate(days: number, to: number): number {
  const quarterDays = 4 * (days + 719_468) + 3;
  const century = (quarterDays / 146_097) | 0;
  const withinCentury = (quarterDays % 146_097) | 3;
  const year = 100 * century + ((withinCentury / 1461) | 0);
  const fifthDays = 5 * ((withinCentury % 1461) >> 2) + 2;
  const month = ((fifthDays / 153) | 0) + 3;
  to = writeFew(month > 12 ? year + 1 : year, 4, to);
  to = writePair(MINUS, month > 12 ? month - 12 : month, to);
  return writePair(MINUS, (((fifthDays % 153) / 5) | 0) + 1, to);
}

export function writeTimeOfDay(second: number, to: number): number {
  to = writeFew((second / 3600) | 0, 2, to);
  return writePair(COLON, second % 60, writePair(COLON, ((second / 60) | 0) % 60, to));
}

/** `seconds` count from 1970. */
export function writeDateTime(seconds: number, to: number): number {
  const days = Math.floor(seconds / 86_400);
  view.setUint8((to = writeDate(days | 0, to)), LETTER_T);
  return writeTimeOfDay((seconds - days * 86_400) | 0, to + 1);
}

/** Writes RFC 3339 in UTC, without quotes. The fraction has a multiple of `step` digits. */
export function writeTimestamp(seconds: number, nanos: number, to: number, step = 1): number {
  to = writeDateTime(seconds, to);
  if (nanos > 0) to = writeFraction(nanos, to, step);
  view.setUint8(to, LETTER_Z);
  return to + 1;
}
