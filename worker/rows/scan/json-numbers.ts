// A store keeps the numbers inside a JSON value as 64-bit integers or doubles, and rounds any other in silence.
import type { Field } from '../cells/field.ts';
import { memory } from '../cells/memory.ts';

const { bytes } = memory;

const INTEGER = /^-?\d+$/;

function significantDigits(text: string): string {
  const digits = text.replace(/e.*|[-.]/gi, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(Math.max(0, digits.search(/[^0]/)), end);
}

/** Returns whether the number is a signed 64-bit integer, or is how some double is written. */
export function fitsJson({ signedJson }: Field, start: number, end: number): boolean {
  const text = bytes.toString('latin1', start, end);
  const value = Number(text);
  if (INTEGER.test(text) && (Math.abs(value) < 9e18 || BigInt.asIntN(64, BigInt(text)) === BigInt(text)))
    return true;
  if (signedJson && INTEGER.test(text)) return false;
  return isDouble(text, value);
}

/** Returns whether the text is how some double is written. */
export function isDouble(text: string, value = Number(text)): boolean {
  if (!Number.isFinite(value)) return false;
  const shortest = String(value);
  if (shortest === text) return true;
  const digits = significantDigits(text);
  if (digits === significantDigits(shortest)) return true;
  // C's printf and others give more digits of the same double than the fewest.
  return digits.length <= 100 && digits === significantDigits(value.toPrecision(digits.length));
}

function isUnsigned(start: number, end: number): boolean {
  const text = bytes.toString('latin1', start, end);
  return INTEGER.test(text) && BigInt.asUintN(64, BigInt(text)) === BigInt(text);
}

/** Checks and empties `numbers`, which holds the start and the end of each number as `skipValue` noted them. */
export function jsonNumbersProblem(field: Field, numbers: number[]): string | undefined {
  while (numbers.length > 0) {
    const [end, start] = [numbers.pop()!, numbers.pop()!];
    if (fitsJson(field, start, end) || (!field.signedJson && isUnsigned(start, end))) continue;
    numbers.length = 0;
    return 'The value holds a number that the column would round or refuse, since it keeps only 64-bit integers and doubles. Send the number as a string, or use a table with a text column.';
  }
  return undefined;
}
