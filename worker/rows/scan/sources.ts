// These functions tell the scanner about the values that rows.columns takes from elsewhere.
import type { Field, Span } from '../cells/field.ts';
import { firstIndex } from '../reshape/finder.ts';
import { isContainer, isNull, visitValues } from './json.ts';

/** Returns whether the field, or a field of the struct, has been given a value that is not null. */
export function hasSource(field: Field, values: readonly (Span | undefined)[]): boolean {
  if (field.source < 0) return field.assigned.some((child) => hasSource(child, values));
  const value = values[field.source];
  return value !== undefined && !isNull(value.start);
}

/** Returns whether `from` paths read all of the value at `start`. `reads` is as in `Found`. */
export function isRead(reads: readonly number[], start: number): boolean {
  const indexAfter = (address: number): number => firstIndex(reads.length, (at) => reads[at]! > address);
  const next = indexAfter(start);
  if (next % 2 === 1) return true;
  if (next === reads.length || !isContainer(start)) return false;
  let [some, all] = [false, true];
  visitValues(start, (value, end) => {
    const holdsRead = indexAfter(value) < indexAfter(end);
    some ||= holdsRead;
    all &&= isNull(value) || (holdsRead && isRead(reads, value));
  });
  return some && all;
}
