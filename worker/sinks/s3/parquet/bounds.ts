// Bounds are the least and the greatest of a page's values. Readers use them to skip row groups.
import type { SchemaElement, Statistics } from 'hyparquet';
import { memory } from '../../../rows/cells/memory.ts';

const { view, bytes } = memory;

/** Bytes are a Latin-1 string, so that `<` orders every kind as Parquet does. */
type Bound = number | bigint | string;
/** Both bounds are NaN for a page that has values but no bounds. */
export type Bounds = readonly [min: Bound, max: Bound];

/** The footer's writer cuts a longer string short, and rounds it up if it is a maximum. */
export const BOUND_BYTES = 64;
/** A maximum that begins with only the highest byte or character cannot be rounded up, and is kept whole. */
const UNROUNDABLE = /^(\xff{64}|(\xf4\x8f\xbf\xbf){15})/;
const WHOLE_BOUND_BYTES = 4096;
const NO_BOUNDS: Bounds = [NaN, NaN];

/** A NaN among the values leaves no bounds, since readers disagree on where it belongs. */
function numberBounds(type: SchemaElement['type'], start: number, end: number): Bounds {
  const width = type === 'DOUBLE' ? 8 : type === 'INT32' ? 4 : 1;
  let [min, max] = [Infinity, -Infinity];
  for (let at = start; at < end; at += width) {
    const value =
      width === 8 ? view.getFloat64(at, true) : width === 4 ? view.getInt32(at, true) : view.getUint8(at);
    min = Math.min(min, value);
    max = Math.max(max, value);
  }
  return [min, max];
}

/** The loop keeps addresses, since a BigInt that outlives one round would be allocated. */
function int64Bounds(start: number, end: number): Bounds {
  let [min, max] = [start, start];
  for (let at = start; at < end; at += 8) {
    if (view.getBigInt64(at, true) < view.getBigInt64(min, true)) min = at;
    if (view.getBigInt64(at, true) > view.getBigInt64(max, true)) max = at;
  }
  return [view.getBigInt64(min, true), view.getBigInt64(max, true)];
}

/** Returns less than zero if the `length` bytes at `a` come before those at `b`, and zero if they are the same. */
function compare(a: number, b: number, length: number): number {
  for (let at = 0; at < length; at += 4) {
    const differences = view.getInt32(a + at) ^ view.getInt32(b + at);
    if (differences === 0) continue;
    at += Math.clz32(differences) >> 3;
    return at < length ? view.getUint8(a + at) - view.getUint8(b + at) : 0;
  }
  return 0;
}

function decimalBounds(width: number, start: number, end: number): Bounds {
  let [min, max] = [start, start];
  for (let at = start; at < end; at += width) {
    if ((view.getInt8(at) - view.getInt8(min) || compare(at, min, width)) < 0) min = at;
    else if ((view.getInt8(at) - view.getInt8(max) || compare(at, max, width)) > 0) max = at;
  }
  const valueAt = (at: number): bigint =>
    BigInt.asIntN(8 * width, BigInt(`0x${bytes.toString('hex', at, at + width)}`));
  return [valueAt(min), valueAt(max)];
}

/** Each address is that of a length, which the bytes follow. */
function isBefore(a: number, b: number): boolean {
  const lengthOfA = view.getInt32(a, true);
  const lengthOfB = view.getInt32(b, true);
  return (compare(a + 4, b + 4, Math.min(lengthOfA, lengthOfB)) || lengthOfA - lengthOfB) < 0;
}

function spanBounds(start: number, end: number): Bounds {
  let [min, max] = [start, start];
  // The first bytes of the two bounds rule out most values.
  let [least, greatest] = [0xff, 0];
  for (let at = start; at < end; at += 4 + view.getInt32(at, true)) {
    const first = view.getInt32(at, true) === 0 ? 0 : view.getUint8(at + 4);
    if (first <= least && isBefore(at, min)) [min, least] = [at, first];
    if (first >= greatest && isBefore(max, at)) [max, greatest] = [at, first];
  }
  const prefixAt = (at: number, limit: number): string =>
    bytes.toString('latin1', at + 4, at + 4 + Math.min(view.getInt32(at, true), limit));
  // One byte past the limit shows the footer's writer that the value is longer.
  let upper = prefixAt(max, BOUND_BYTES + 1);
  if (UNROUNDABLE.test(upper)) upper = prefixAt(max, WHOLE_BOUND_BYTES + 1);
  return upper.length > WHOLE_BOUND_BYTES ? NO_BOUNDS : [prefixAt(min, BOUND_BYTES + 1), upper];
}

/** The range holds at least one value, encoded as in a batch. */
export function boundsOf(element: SchemaElement, start: number, end: number): Bounds {
  if (element.type === 'BYTE_ARRAY') return spanBounds(start, end);
  if (element.type_length) return decimalBounds(element.type_length, start, end);
  return element.type === 'INT64' ? int64Bounds(start, end) : numberBounds(element.type, start, end);
}

/** A column chunk has bounds only if each of its pages with values has. */
export function statisticsOf({ type, precision }: SchemaElement, pages: readonly Bounds[]): Statistics {
  if (pages.length === 0 || pages.some(([min]) => Number.isNaN(min))) return {};
  const min = pages.map((page) => page[0]).reduce((a, b) => (b < a ? b : a));
  const max = pages.map((page) => page[1]).reduce((a, b) => (b > a ? b : a));
  if (typeof min === 'string' && typeof max === 'string') {
    const [min_value, max_value] = [Buffer.from(min, 'latin1'), Buffer.from(max, 'latin1')];
    return { min_value, max_value, is_min_value_exact: false, is_max_value_exact: false };
  }
  // The format asks for zeros with these signs.
  if (type === 'DOUBLE') return { min_value: min || -0, max_value: max || 0 };
  return precision ? { min_value: BigInt(min), max_value: BigInt(max) } : { min_value: min, max_value: max };
}
