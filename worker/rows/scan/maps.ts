// An object as a list of records with a key and a value, which is how a table holds a map.
import { ASCII } from '../../runtime/ascii.ts';
import type { Field, Span } from '../cells/field.ts';
import { Literal } from '../cells/json-text.ts';
import { allocate, copy, memory } from '../cells/memory.ts';
import { refuse } from '../cells/refusal.ts';
import { skipStringRest, stringAt, visitMembers } from './json.ts';

const { view } = memory;

const { OPEN_ARRAY } = ASCII;
const [KEY, VALUE, RECORD_END, LIST_END] = [',{"key":', ',"value":', '}', ']\0'].map(
  (text) => new Literal(text),
) as [Literal, Literal, Literal, Literal];
const RECORD_BYTES = KEY.length + VALUE.length + RECORD_END.length;

export function holdsMap({ kind, element }: Field): boolean {
  return (
    kind === 'list' &&
    element.children.length === 2 &&
    element.child('key') !== undefined &&
    element.child('value') !== undefined
  );
}

/** The JSON text of the records for the object between `start` and `end`. Throws a Refusal or a Full. */
export function entriesOf(list: Field, start: number, end: number): Span {
  if (list.element.children.some(({ element }) => element.isHashed || element.children.some(hasHash)))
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
  const append = (from: number, until: number): number => {
    copy(from, until, to);
    return to + until - from;
  };
  visitMembers(start, (key, value, valueEnd) => {
    to = KEY.write(to);
    to = VALUE.write(append(key, skipStringRest(key + 1)));
    to = RECORD_END.write(append(value, valueEnd));
  });
  // The bracket takes the place of the first comma.
  view.setUint8(first, OPEN_ARRAY);
  return { start: first, end: LIST_END.write(Math.max(to, first + 1)) - 1 };
}

function hasHash(field: Field): boolean {
  return field.isHashed || field.children.some(hasHash);
}
