// A changed row is a list of members, which stay where they are in the message until the row is put together.
import { ASCII } from '../../runtime/ascii.ts';
import type { Span } from '../cells/field.ts';
import { enclose, writeComma } from '../cells/json-text.ts';
import { allocate, copy, hasBytes, memory } from '../cells/memory.ts';
import { skipSpace, sourceOf, typeAt, visitValues } from '../scan/json.ts';
import { type Member, Parts } from './parts.ts';

const { bytes } = memory;

const { OPEN_OBJECT } = ASCII;
const ROW = new Parts('row');

/** Caches the last few results of `compute` by the bytes of the value, since events repeat some values. */
export function cachedByBytes<T>(size: number, compute: (value: Span) => T): (value: Span) => T {
  const recent: { readonly source: Buffer; readonly result: T }[] = [];
  return (value) => {
    for (const { source, result } of recent) if (hasBytes(value.start, value.end, source)) return result;
    const result = compute(value);
    if (recent.unshift({ source: Buffer.from(bytes.subarray(value.start, value.end)), result }) > size)
      recent.pop();
    return result;
  };
}

/** Lists the members of an object, or returns undefined for any other value. Throws a Malformed. */
export function membersOf(value: Span): Member[] | undefined {
  return typeAt(value.start) === 'object' ? ROW.of(value)[0]!.members : undefined;
}

export function byName(members: readonly Member[] = []): Map<string, Member> {
  return new Map(members.map((member) => [member.name, member]));
}

/** Returns the JSON of a checked array with its elements converted, or undefined if `convert` changes none. */
export function withElements(
  array: Span,
  convert: (element: Span) => string | undefined,
): string | undefined {
  const elements: (Span & { json: string | undefined })[] = [];
  visitValues(array.start, (start, end) => elements.push({ start, end, json: convert({ start, end }) }));
  if (elements.every(({ json }) => json === undefined)) return undefined;
  return `[${elements.map((element) => element.json ?? sourceOf(element)).join()}]`;
}

/** Returns an object of these members, which is `whole` if none was converted. Throws a Full. */
export function objectOf(members: readonly Member[], whole: Span | undefined): Span {
  if (whole && members.every(({ json }) => json === undefined)) return whole;
  let size = 24;
  for (const { keyStart, start, end, json } of members)
    size += 1 + (json === undefined ? skipSpace(end) - keyStart : start - keyStart + Buffer.byteLength(json));
  const first = allocate(size);
  let to = first;
  for (const { keyStart, start, end, json } of members) {
    // White space after a null is kept, since it tells a JSON column to store JSON's null and not SQL NULL.
    const kept = json === undefined ? skipSpace(end) : start;
    to = copy(keyStart, kept, writeComma(to));
    if (json !== undefined) to += bytes.write(json, to);
  }
  return { start: first, end: enclose(OPEN_OBJECT, first, to) };
}
