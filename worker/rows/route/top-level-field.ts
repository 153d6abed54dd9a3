// Reads the one field that chooses a message's table, before any table's scanner sees the message.
import { isUtf8 } from 'node:buffer';
import type { Rejection } from '../../state/rejection.ts';
import { ASCII } from '../../runtime/ascii.ts';
import { foldCase, type Span } from '../cells/field.ts';
import { expectEnd, skipByteOrderMark, skipSpace, stringAt, typeAt, visitMembers } from '../scan/json.ts';
import { memory } from '../cells/memory.ts';
import { Malformed, malformedMessage, NOT_UTF8 } from '../cells/refusal.ts';

const { view, bytes } = memory;

const { QUOTE, BACKSLASH } = ASCII;

/** Makes a string of the key only if it goes beyond plain ASCII. `folded` has been through foldCase. */
function keyIs(key: number, folded: string): boolean {
  for (let index = 0; ; index++) {
    const byte = view.getUint8(key + 1 + index);
    if (byte === QUOTE) return index === folded.length;
    if (byte === BACKSLASH || byte >= 0x80) return foldCase(stringAt(key)) === folded;
    if ((byte >= 0x41 && byte <= 0x5a ? byte | 0x20 : byte) !== folded.charCodeAt(index)) return false;
  }
}

function invalid(column: string, reason: string): Rejection {
  return { cause: 'invalidValue', column, reason };
}

/** The text of a string, or the source text of a number or a boolean. Undefined for null. */
export function routeValue(name: string, start: number, end: number): string | undefined | Rejection {
  const type = typeAt(start);
  if (type === 'object' || type === 'array')
    return invalid(name, 'The field that chooses the table must be a string, a number or a boolean.');
  if (type === 'null') return undefined;
  return type === 'string' ? stringAt(start) : bytes.toString('latin1', start, end);
}

export class TopLevelField {
  private readonly name: string;
  private readonly folded: string;
  private matches = 0;
  private start = 0;
  private end = 0;

  /** The name matches a key as a column's would. */
  constructor(name: string) {
    this.name = name;
    this.folded = foldCase(name);
  }

  /** Its `routeValue` in one document. Undefined if the field is absent. */
  read({ start: first, end }: Span): string | undefined | Rejection {
    if (!isUtf8(bytes.subarray(first, end))) return NOT_UTF8;
    const start = skipSpace(skipByteOrderMark(first));
    if (typeAt(start) !== 'object')
      return malformedMessage('The message is not a JSON object, so it has no field to route by.');
    this.matches = 0;
    try {
      expectEnd(visitMembers(start, this.visit), end);
    } catch (error) {
      if (error instanceof Malformed) return error.rejection(0, end);
      throw error;
    }
    if (this.matches > 1)
      return invalid(
        this.name,
        'Two keys name the field that chooses the table. Keys match in any letter case.',
      );
    return this.matches === 0 ? undefined : routeValue(this.name, this.start, this.end);
  }

  private readonly visit = (key: number, start: number, end: number): void => {
    if (!keyIs(key, this.folded)) return;
    this.matches++;
    this.start = start;
    this.end = end;
  };
}
