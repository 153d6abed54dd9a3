// Numbers are read digit for digit. `skipNumber` or `readNumberText` takes one apart, and a `store` function then puts
// that number at an address, or returns what is wrong with it.
import { ASCII } from '../../runtime/ascii.ts';
import { nearestQuotient } from './doubles.ts';
import type { DecimalType } from './field.ts';
import { firstMarkedByte, memory } from './memory.ts';
import { Malformed } from './refusal.ts';

const { view, bytes } = memory;

/** The longest exact spelling of a double has about half this many characters. */
export const MAX_NUMBER_LENGTH = 2000;
const TOO_LONG = `a number is longer than the limit of ${MAX_NUMBER_LENGTH} characters`;

const { PLUS, MINUS, POINT, ZERO } = ASCII;

const LETTER_E = 0x65;
const WORD = 2 ** 32;
const SAFE = Number.MAX_SAFE_INTEGER;
/** A double holds exactly these powers of ten. */
const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
const SMALL_POWERS = Int32Array.of(1, 10, 100, 1000, 10_000);
/** This is under 2^63 by more than the error of a significand. */
const SURELY_INT64 = 9.2e18;
const INT64: DecimalType = { precision: 19, scale: 0, storedScale: 0, bytes: 8, halfEven: false };

/** The number last read is its digits, taken as one whole number, times ten to the `exponent`. */
const number = {
  sign: 1,
  start: 0,
  /** The digits before the point end at this address. */
  point: 0,
  digitsEnd: 0,
  end: 0,
  exponent: 0,
  /** This has the digits as a double, which is exact if it is a safe integer. */
  significand: 0.5,
  /** The lowest 32 bits of the digits restore what a larger significand has lost. */
  low: 0,
};

function tenTo(power: number): number {
  return power < POWERS_OF_TEN.length ? POWERS_OF_TEN[power]! : Infinity;
}

/** Takes the loose syntax `-?\d*(\.\d*)?(e[+-]?\d+)?`, which its callers narrow. Digits go four at a time. */
function scan(at: number): number {
  const minus = Number(view.getUint8(at) === MINUS);
  number.sign = 1 - 2 * minus;
  number.start = at += minus;
  let significand = 0;
  let low = 0;
  let point = -1;
  for (;;) {
    const word = view.getInt32(at, true) ^ 0x30303030;
    const others = ((word + 0x76767676) | word) & 0x80808080;
    const count = others === 0 ? 4 : firstMarkedByte(others);
    const four = (word << (16 - 4 * count)) << (16 - 4 * count);
    const pairs = (Math.imul(four, 10) + (four >> 8)) & 0x00ff00ff;
    const value = Math.imul(pairs, (100 << 16) + 1) >> 16;
    const factor = SMALL_POWERS[count]!;
    significand = significand * factor + value;
    low = (Math.imul(low, factor) + value) | 0;
    at += count;
    if (count === 4) continue;
    if (point >= 0 || view.getUint8(at) !== POINT) break;
    point = at++;
  }
  number.significand = significand;
  number.low = low;
  number.point = point < 0 ? at : point;
  number.exponent = point < 0 ? 0 : point + 1 - at;
  number.digitsEnd = at;
  return (number.end = (view.getUint8(at) | 0x20) === LETTER_E ? scanExponent(at) : at);
}

function scanExponent(letter: number): number {
  const sign = view.getUint8(letter + 1);
  const first = sign === MINUS || sign === PLUS ? letter + 2 : letter + 1;
  let at = first;
  let exponent = 0;
  for (let digit; (digit = view.getUint8(at) - ZERO) >>> 0 <= 9; at++)
    exponent = Math.min(exponent * 10 + digit, 1e6);
  number.exponent += sign === MINUS ? 0 - exponent : exponent;
  return at === first ? letter : at;
}

/** Skips a number in JSON's syntax, and throws a Malformed for anything else. */
export function skipNumber(at: number): number {
  const end = scan(at);
  const { start, point } = number;
  const hasLeadingZero = view.getUint8(start) === ZERO && point > start + 1;
  if (point === start || number.digitsEnd === point + 1 || hasLeadingZero || end - at > MAX_NUMBER_LENGTH)
    throw badNumber(at);
  return end;
}

function badNumber(at: number): Malformed {
  if (number.point === number.start) return new Malformed(at, 'expected a value');
  return new Malformed(
    at,
    number.end - at > MAX_NUMBER_LENGTH
      ? TOO_LONG
      : 'a number has a leading zero, or no digit after its point',
  );
}

/** Returns whether the text, which has no space around it, is one number. */
export function readNumberText(start: number, end: number): boolean {
  if (end - start > MAX_NUMBER_LENGTH) return false;
  if (view.getUint8(start) === PLUS && view.getUint8(start + 1) !== MINUS) start++;
  return scan(start) === end && digitCount() > 0;
}

/** Returns the value of text that has only digits, and otherwise NaN. Past 53 bits, `lowBits` has what is lost. */
export function readDigits(start: number, end: number): number {
  const isDigits = scan(start) === end && number.start === start && number.point === end && end > start;
  return isDigits ? number.significand : NaN;
}

export function lowBits(): number {
  return number.low >>> 0;
}

function digitCount(): number {
  return number.digitsEnd - number.start - (number.digitsEnd > number.point ? 1 : 0);
}

/** Returns at most 15 digits, from index `from` up to `to`, as a number. Digits beyond both ends count as zeros. */
function digits(from: number, to: number): number {
  const { start, point } = number;
  const last = Math.min(to, digitCount());
  let value = 0;
  for (let at = start + Math.max(from, 0); at < start + last; at++) {
    value = value * 10 + (view.getUint8(at < point ? at : at + 1) - ZERO);
  }
  return value === 0 ? 0 : value * tenTo(to - last);
}

/** Returns the index of the first digit at or after `from` that is not zero, or else the count of digits. */
function firstNonZero(from: number): number {
  const { start, point } = number;
  const count = digitCount();
  let index = Math.max(from, 0);
  while (index < count && view.getUint8(start + index + (start + index < point ? 0 : 1)) === ZERO) index++;
  return Math.min(index, count);
}

/** Returns the index of the digit that follows the point, once the number is multiplied by ten to the `power`. */
function pointIndex(power: number): number {
  return digitCount() + number.exponent + power;
}

function hasDigitsFrom(index: number): boolean {
  return firstNonZero(index) < digitCount();
}

export function hasFraction(): boolean {
  return hasDigitsFrom(pointIndex(0));
}

/** Returns whether the type holds the number with no rounding. */
export function fitsDecimal({ precision, scale }: DecimalType): boolean {
  if (number.exponent + scale >= 0 && pointIndex(0) <= precision - scale) return true;
  return !hasDigitsFrom(pointIndex(scale)) && (magnitude() ?? 0) <= precision - scale;
}

/** Returns whether the number has a zero or a plus sign in front, as a postcode or a telephone number does. */
export function isPadded(): boolean {
  const { start, point } = number;
  return (view.getUint8(start) === ZERO && point > start + 1) || view.getUint8(start - 1) === PLUS;
}

/** Returns the text of the number last read, without its sign. */
export function numberText(): string {
  return bytes.toString('latin1', number.start, number.end);
}

/** A double surely holds a number that has at most 15 digits and no exponent. */
export function isLongNumber(): boolean {
  return number.end - number.start > 15 || number.end > number.digitsEnd;
}

/** Stores a safe integer as `size` bytes of two's complement. */
export function storeSafeInteger(address: number, value: number, size: number): void {
  view.setInt32(address, value | 0, true);
  view.setInt32(address + 4, Math.floor(value / WORD), true);
  for (let at = 8; at < size; at += 4) view.setInt32(address + at, value < 0 ? -1 : 0, true);
}

/** `factor` is at most a million, so that no product passes 53 bits. */
function multiplyAdd(address: number, size: number, factor: number, carry: number): void {
  for (let at = address; at < address + size; at += 4) {
    const product = view.getUint32(at, true) * factor + carry;
    view.setInt32(at, product | 0, true);
    carry = Math.floor(product / WORD);
  }
}

function negate(address: number, size: number): void {
  for (let at = address; at < address + size; at += 4) view.setInt32(at, ~view.getInt32(at, true), true);
  multiplyAdd(address, size, 1, 1);
}

function roundsUp(cut: number, halfEven: boolean): boolean {
  const next = digits(cut, cut + 1);
  if (next !== 5 || !halfEven) return next >= 5;
  return hasDigitsFrom(cut + 1) || digits(cut - 1, cut) % 2 === 1;
}

/** Stores any number, rounded to the type's scale. Returns false if it needs more than the type's precision. */
function storeLong(address: number, type: DecimalType): boolean {
  const first = firstNonZero(0);
  const cut = first === digitCount() ? first : pointIndex(type.scale);
  if (cut - first > type.precision) return false;
  let index = Math.min(first + 15, cut);
  let value = digits(first, index);
  let allNines = value === tenTo(index - first) - 1;
  storeSafeInteger(address, value, type.bytes);
  for (let count; (count = Math.min(6, cut - index)) > 0; index += count) {
    value = digits(index, index + count);
    allNines &&= value === tenTo(count) - 1;
    multiplyAdd(address, type.bytes, tenTo(count), value);
  }
  if (cut < digitCount() && roundsUp(cut, type.halfEven)) {
    if (allNines && cut - first === type.precision) return false;
    multiplyAdd(address, type.bytes, 1, 1);
  }
  for (let zeros = type.storedScale - type.scale; zeros > 0; zeros -= 6) {
    multiplyAdd(address, type.bytes, tenTo(Math.min(6, zeros)), 0);
  }
  if (number.sign < 0) negate(address, type.bytes);
  return true;
}

/** Stores the significand times ten to the `power`. Under SURELY_INT64, rounding gives the exact upper half. */
function storeShort(address: number, power: number, size: number): void {
  const { sign } = number;
  const factor = tenTo(power);
  const low = Math.imul(Math.imul(number.low, sign), factor);
  const high = Math.floor((number.significand * sign * factor - (low >>> 0)) / WORD + 0.5) | 0;
  view.setInt32(address, low, true);
  view.setInt32(address + 4, high, true);
  for (let at = 8; at < size; at += 4) view.setInt32(address + at, high >> 31, true);
}

export function storeInteger(address: number): string | undefined {
  if (number.exponent !== 0 || number.significand >= SURELY_INT64) return storeRareInteger(address);
  if (number.significand > 0x7fffffff) storeShort(address, 0, 8);
  else {
    const value = Math.imul(number.low, number.sign);
    view.setInt32(address, value, true);
    view.setInt32(address + 4, value >> 31, true);
  }
  return undefined;
}

function storeRareInteger(address: number): string | undefined {
  const { significand } = number;
  const negative = number.sign < 0;
  if (hasFraction()) return 'The number has a fraction, and the column holds whole numbers.';
  const fits =
    storeLong(address, INT64) && (significand === 0 || view.getInt32(address + 4, true) < 0 === negative);
  return fits ? undefined : 'The number is outside the range of a signed 64-bit integer.';
}

export function storeDecimal(address: number, type: DecimalType): string | undefined {
  const { significand, exponent } = number;
  const power = exponent + type.storedScale;
  const fitsAsItIs = exponent + type.scale >= 0 && pointIndex(0) <= type.precision - type.scale;
  if (fitsAsItIs && significand * tenTo(power) < SURELY_INT64) {
    storeShort(address, power, type.bytes);
    return undefined;
  }
  return storeRareDecimal(address, type);
}

function storeRareDecimal(address: number, type: DecimalType): string | undefined {
  if (storeLong(address, type)) return undefined;
  return `Rounded to ${type.scale} decimals, the number has more than the column's ${type.precision - type.scale} digits before the point.`;
}

export function storeFloat(address: number): string | undefined {
  const { significand, exponent } = number;
  const factor = tenTo(Math.abs(exponent));
  let value = NaN;
  // One operation on two exact doubles is rounded correctly.
  if (significand <= SAFE && factor < Infinity)
    value = exponent < 0 ? significand / factor : significand * factor;
  else if (significand < 1e20 && exponent < 0) value = nearestQuotient(significand, number.low, factor);
  if (Number.isNaN(value)) value = Number(numberText());
  if (value === Infinity) return 'The number is too large for a 64-bit float.';
  view.setFloat64(address, number.sign * value, true);
  return undefined;
}

/** `divideNumber` leaves its result here, rounded down to billionths. */
export const fixedPoint = { whole: 0.5, billionths: 0 };

/** Sets `fixedPoint` to the number divided by ten to the `power`. Past 15 digits, its whole part is infinite. */
export function divideNumber(power: number): void {
  const first = firstNonZero(0);
  const point = first === digitCount() ? first : pointIndex(-power);
  let whole = point - first > 15 ? Infinity : digits(first, point);
  let billionths = digits(point, point + 9);
  if (number.sign < 0) {
    if (hasDigitsFrom(point + 9)) billionths++;
    whole = billionths > 0 ? -whole - 1 : 0 - whole;
    if (billionths > 0) billionths = 1e9 - billionths;
  }
  fixedPoint.whole = whole;
  fixedPoint.billionths = billionths | 0;
}

/** Counts the digits before the point, leading zeros aside. Returns undefined if the number is zero. */
export function magnitude(): number | undefined {
  const first = firstNonZero(0);
  return first === digitCount() ? undefined : pointIndex(0) - first;
}
