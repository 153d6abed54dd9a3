// These checks keep a column whose type was inferred from losing a value or rejecting a message.
import type { Field } from '../cells/field.ts';
import { memory } from '../cells/memory.ts';
import { visitMembers } from './json.ts';
import type { Keys } from './keys.ts';

const { view, bytes } = memory;

const PAST_MICROSECONDS = /[.,]\d{6}0*[1-9]|\d{17}/;
/** A timestamp up to this length has at most nine decimals, and its cell holds them all. */
const LONG_TIME = '"00:00:00.000000000"'.length + '2000-01-01T'.length;

/** The scanner throws this when a struct first has colliding keys. The message must be loaded and scanned again. */
export const SCAN_AGAIN = Symbol('scan again');

/** Returns whether a time between `start` and `end` is finer than its column keeps. */
export function isFinerThanKept(field: Field, cell: number, start: number, end: number): boolean {
  const { kind } = field;
  if (kind !== 'list' && view.getInt32(cell + 12, true) % 1000 !== 0) return true;
  const mayHideDigits = kind === 'list' || kind === 'time' || end - start > LONG_TIME;
  return mayHideDigits && PAST_MICROSECONDS.test(bytes.toString('latin1', start, end));
}

/** Notes the values whose column another key takes: the key that is spelled as the column wins, or else the first. */
export function findCollisions(owner: Field, at: number, keys: Keys<Field>, collisions: Set<number>): void {
  const winners = new Map<Field, number>();
  const names = new Set<string>();
  visitMembers(at, (key, value) => {
    const { child: field, name } = keys.find(key, owner);
    if (!field?.isInferred || names.has(name)) return;
    names.add(name);
    const earlier = winners.get(field);
    if (earlier !== undefined) collisions.add(name === field.name ? earlier : value);
    if (earlier === undefined || name === field.name) winners.set(field, value);
  });
}
