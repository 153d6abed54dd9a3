// This module finds the nearest double to a decimal that has more digits than a double holds.

/** Multiplying by this splits a double into two halves whose products are exact. */
const SPLITTER = 2 ** 27 + 1;
/** This share of the quotient is far more than the correction's error, and far less than the last digit. */
const MARGIN = 2 ** -90;

function upperHalf(value: number): number {
  const scaled = value * SPLITTER;
  return scaled - (scaled - value);
}

/** Returns what `a * b` loses by rounding, by Dekker's method. */
function productError(a: number, b: number): number {
  const upperA = upperHalf(a);
  const upperB = upperHalf(b);
  const lowerA = a - upperA;
  const lowerB = b - upperB;
  return upperA * upperB - a * b + upperA * lowerB + lowerA * upperB + lowerA * lowerB;
}

/**
 * Divides a whole number under 1e20 by a divisor that is exact. `rounded` is within a few of its last digits of the
 * number, and `low` has the number's lowest 32 bits. Gives NaN where the result is too near a tie to tell.
 */
export function nearestQuotient(rounded: number, low: number, divisor: number): number {
  const quotient = rounded / divisor;
  const lost = (low - (rounded | 0)) | 0;
  const correction = (rounded - quotient * divisor - productError(quotient, divisor) + lost) / divisor;
  const above = quotient + (correction + quotient * MARGIN);
  return above === quotient + (correction - quotient * MARGIN) ? above : NaN;
}
