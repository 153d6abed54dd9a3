// These functions read an unescaped string that is not a value of its field's own kind.
import type { Field, Span } from '../cells/field.ts';
import { hasBytes, memory } from '../cells/memory.ts';
import { refuse } from '../cells/refusal.ts';
import { storeSpelling } from '../cells/texts.ts';
import { skipSpace, syntaxError, typeAt } from './json.ts';
import { holdsMap } from './maps.ts';

const { view, bytes } = memory;

/** Gives the number behind a key's text in a typed payload: an enum's number, or the seconds of a duration. */
export type NumberOf = (
  key: string,
  text: string,
) => { kind: 'enum' | 'seconds'; digits: string } | undefined;

const LIKELY_NULL = /^ *(?:|null|nil|none|undefined|n\/?a|nan|-+|\\N|0000-00-00.*) *$/i;
const LONGEST_NAME = 300;

export function isNullValue(field: Field, start: number, end: number): boolean {
  if (!field.nullValues!.some((text) => hasBytes(start, end, text))) return false;
  if (field.parent?.kind === 'list')
    refuse(field, 'The value is in rows.nullValues, and an array cannot hold null.');
  return true;
}

/** Returns whether the text is the JSON of the struct or the list. It puts a zero byte after the text. */
export function holdsJsonText(field: Field, start: number, end: number): boolean {
  if (field.kind !== 'struct' && field.kind !== 'list') return false;
  view.setUint8(end, 0);
  const type = typeAt(skipSpace(start));
  const takesObject = field.kind === 'struct' || holdsMap(field);
  const fits = type === 'object' ? takesObject : type === 'array' && field.kind === 'list';
  return fits && !syntaxError(start, end, undefined, field.depth);
}

function intervalOf(seconds: string): string {
  const [, sign, digits, fraction = ''] = /^(-?)(\d+)(\.\d+)?$/.exec(seconds)!;
  const whole = Number(digits);
  return `0-0 0 ${sign}${Math.floor(whole / 3600)}:${Math.floor(whole / 60) % 60}:${whole % 60}${fraction}`;
}

/** Stores the number that the text stands for. Without one it returns `problem`, and the setting that may fix it. */
export function storeNamedNumber(
  field: Field,
  cell: number,
  { start, end }: Span,
  problem: string,
  key: string,
  numberOf: NumberOf | undefined,
): string | undefined {
  if (end - start > LONGEST_NAME || field.kind === 'text' || field.kind === 'json') return problem;
  const text = bytes.toString('latin1', start, end);
  const number = numberOf?.(key, text);
  if (number && (number.kind === 'enum' ? field.kind === 'integer' : field.isNumeric))
    return storeSpelling(field, cell, number.digits);
  if (number?.kind === 'seconds' && field.kind === 'interval')
    return storeSpelling(field, cell, intervalOf(number.digits));
  return LIKELY_NULL.test(text)
    ? `${problem} If this text means no value, list it in rows.nullValues.`
    : problem;
}
