// This module reads the field that chooses a message's table, before any table's scanner sees the message.
import { isUtf8 } from 'node:buffer';
import { isPath, parsePath } from '../../../crds/json-path.ts';
import { foldCase, type Span } from '../cells/field.ts';
import { memory } from '../cells/memory.ts';
import { malformed, NOT_UTF8, Refusal } from '../cells/refusal.ts';
import { Finder } from '../reshape/finder.ts';
import { isContainer, isNull, skipByteOrderMark, skipSpace, textOf, typeAt } from '../scan/json.ts';

const NOT_AN_OBJECT = malformed('The message is not a JSON object, so it has no field to route by.');
const NOT_A_SCALAR = 'The field that chooses the table must be a string, a number or a boolean.';
const TWO_KEYS = 'Two keys name the field that chooses the table. Keys match in any letter case.';
const PATH_DIFFERS =
  'The path that chooses the table finds values that differ, and a message goes to one table';
const DOCUMENTS_DIFFER =
  'The documents of the message differ in the field that chooses the table, and a message goes to one table';

/** Returns the text that all the items give, or throws a Refusal with the reason if they differ. */
function agreed(
  items: Iterable<Span>,
  read: (item: Span) => string | undefined,
  reason: string,
): string | undefined {
  let text: string | undefined;
  let count = 0;
  for (const item of items) {
    const next = read(item);
    if (count++ > 0 && next !== text) throw new Refusal('noRoute', null, reason);
    text = next;
  }
  return text;
}

/**
 * Gives a function that returns the field's text in a message's documents, or undefined if it is absent or null. `key`
 * is a path, or a top-level name in any letter case. The function throws a Refusal, a Malformed or a Full.
 */
export function routeField(key: string): (documents: Iterable<Span>) => string | undefined {
  const isName = !isPath(key);
  const steps = isName ? [(name: string) => foldCase(name) === foldCase(key)] : parsePath(key);
  const finder = new Finder([{ steps, purpose: 'find' }]);
  const scalarText = (value: Span): string | undefined => {
    if (isContainer(value.start)) throw new Refusal('invalidValue', key, NOT_A_SCALAR);
    return isNull(value.start) ? undefined : textOf(value);
  };
  const read = ({ start, end }: Span): string | undefined => {
    if (!isUtf8(memory.bytes.subarray(start, end))) throw malformed(NOT_UTF8.reason);
    if (isName && typeAt((start = skipSpace(skipByteOrderMark(start)))) !== 'object') throw NOT_AN_OBJECT;
    const matches = finder.find(start, end).matches[0] ?? [];
    if (isName && matches.length > 1) throw new Refusal('invalidValue', key, TWO_KEYS);
    return agreed(matches, scalarText, PATH_DIFFERS);
  };
  return (documents) => agreed(documents, read, DOCUMENTS_DIFFER);
}
