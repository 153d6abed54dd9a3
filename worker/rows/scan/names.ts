// This module works out the names under which a key may find its column.
import type { RowsSpec } from '../../../crds/rows.ts';
import { type Field, foldCase } from '../cells/field.ts';

export type Naming = Pick<RowsSpec, 'names' | 'protobuf'>;

/** This matches each character that BigQuery's flexible column names may not hold. */
const NOT_IN_A_NAME = /[^\p{L}\p{N}\p{Pc}\p{Pd}\p{M} &%=+:'<>#|]/gu;
const BETWEEN_WORDS = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|[ -]/gu;

const MAX_NAME_LENGTH = 300;
const RESERVED_PREFIX =
  /^_(?:TABLE_|FILE_|PARTITION|ROW_TIMESTAMP|_ROOT__|COLIDENTIFIER|CHANGE_(?:TYPE|SEQUENCE_NUMBER|TIMESTAMP))/i;
/** This matches the key that the Protobuf decoder gives a field which the message type lacks. */
export const PROTOBUF_NUMBER = /^\[\d+]$/;

export function withLegalCharacters(key: string): string {
  return key.replace(NOT_IN_A_NAME, '_');
}

/** HTTPStatusCode, httpStatusCode and http-status-code are all http_status_code. */
export function snakeCase(key: string): string {
  return foldCase(withLegalCharacters(key).replace(BETWEEN_WORDS, '_'));
}

/** Returns the name of a new column for the key, or undefined if BigQuery allows no such name. */
export function newColumnName(key: string, { names, protobuf }: Naming): string | undefined {
  if (key.length > 2 * MAX_NAME_LENGTH || (protobuf && PROTOBUF_NUMBER.test(key))) return undefined;
  const name = names === 'snakeCase' ? snakeCase(key) : withLegalCharacters(key);
  const isLegal =
    name.trim() !== '' && Array.from(name).length <= MAX_NAME_LENGTH && !RESERVED_PREFIX.test(name);
  return isLegal ? name : undefined;
}

/** Returns the column names that a key matches, in lower case and best first. ProtoJSON spells order_id orderId. */
export function spellingsOf(key: string, { names, protobuf }: Naming): string[] {
  return [
    key,
    withLegalCharacters(key),
    ...(names === 'snakeCase' ? [snakeCase(key)] : []),
    ...(protobuf ? [key.replaceAll('_', '')] : []),
  ].map(foldCase);
}

/** A spec may have a thousand paths, and each of them tests the same key in turn. */
let lastTested: { key: string; naming: Naming; spellings: string[] } | undefined;

/** Gives a test for whether a key could fill the same column as a key of this name. */
export function sameColumnAs(name: string, naming: Naming): (key: string) => boolean {
  const wanted = spellingsOf(name, naming);
  return (key) => {
    if (lastTested?.key !== key || lastTested.naming !== naming)
      lastTested = { key, naming, spellings: spellingsOf(key, naming) };
    return lastTested.spellings.some((spelling) => wanted.includes(spelling));
  };
}

/** Returns whether a dotted column name lies inside the struct of another. */
export function isInside(name: string, struct: string): boolean {
  return foldCase(name).startsWith(`${foldCase(struct)}.`);
}

/** Returns the field of a struct that a key names. */
export function fieldOf(owner: Field, key: string, naming: Naming): Field | undefined {
  return (
    owner.child(key) ??
    spellingsOf(key, naming)
      .map((spelling) => owner.child(spelling))
      .find(Boolean)
  );
}
