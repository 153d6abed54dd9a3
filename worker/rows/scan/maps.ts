// A table holds a map as a list of records with a key and a value. This module turns an object into that list.
import { ASCII } from '../../runtime/ascii.ts';
import type { Field, Span } from '../cells/field.ts';
import { enclose, Literal } from '../cells/json-text.ts';
import { allocate, copy } from '../cells/memory.ts';
import { refuse } from '../cells/refusal.ts';
import { skipStringRest, stringAt, visitMembers } from './json.ts';

const { OPEN_ARRAY } = ASCII;
const KEY = new Literal(',{"key":');
const VALUE = new Literal(',"value":');
const RECORD_END = new Literal('}');
const RECORD_BYTES = KEY.length + VALUE.length + RECORD_END.length;

export function holdsMap({ kind, element }: Field): boolean {
  return (
    kind === 'list' &&
    element.children.length === 2 &&
    element.child('key') !== undefined &&
    element.child('value') !== undefined
  );
}

/** Returns the JSON of the records for the object between `start` and `end`. Throws a Refusal or a Full. */
export function entriesOf(list: Field, start: number, end: number): Span {
  if (list.element.children.some(hasHash))
    refuse(list, 'Expected an array of records, since the members of an object would not be hashed.');
  let [count, named] = [0, 0];
  visitMembers(start, (key) => {
    if (++count <= 2 && /^(?:key|value)$/i.test(stringAt(key))) named++;
  });
  if (count === 2 && named === 2)
    refuse(
      list,
      'The object could be one record, or a map with the keys key and value. Send an array of records.',
    );
  const first = allocate(end - start + count * RECORD_BYTES + 24);
  let to = first;
  visitMembers(start, (key, value, valueEnd) => {
    to = copy(key, skipStringRest(key + 1), KEY.write(to));
    to = RECORD_END.write(copy(value, valueEnd, VALUE.write(to)));
  });
  return { start: first, end: enclose(OPEN_ARRAY, first, to) };
}

function hasHash(field: Field): boolean {
  return field.isHashed || field.children.some(hasHash);
}
