// Unless a table has REPLICA IDENTITY FULL, PostgreSQL logs only the identity of an old row. For each other column
// Debezium gives null or, if the column is NOT NULL, its default or a blank value. No event says which columns those are.
import { sourceOf } from '../scan/json.ts';
import type { Mirror } from './change.ts';
import type { RowSchema } from './connect-schema.ts';
import type { Member } from './parts.ts';

const BLANK =
  /^(?:null|false|0(?:\.0)?|""|"AA=="|"\{}"|\[]|"1970-01-01(?:T00:00:00(?:\.0+)?)?Z"|"0(?:\.0*)?")$/;
const LONGEST_BLANK = 40;
const DATE_KINDS: unknown[] = ['date', 'datetime', 'timestamp'];

export function isBlank(member: Member): boolean {
  return member.end - member.start < LONGEST_BLANK && BLANK.test(sourceOf(member));
}

function mayBeFiller(member: Member, schema: RowSchema | undefined): boolean {
  const given = schema?.fields.get(member.name)?.default;
  return isBlank(member) || (given !== undefined && sourceOf(member) === JSON.stringify(given));
}

export function isKeyOnly(old: readonly Member[], mirror: Mirror, schema: RowSchema | undefined): boolean {
  const others = old.filter(({ name }) => mirror.use(name).key === undefined);
  return others.length > 0 && others.every((member) => mayBeFiller(member, schema));
}

/** Returns whether the old row looks as it would if the sink's key had a column that is not in the replica identity. */
export function hasFillerKey(old: readonly Member[], mirror: Mirror, schema: RowSchema | undefined): boolean {
  const key = mirror.keyOf(old);
  // A null names no row at all, which is refused later.
  const fillers = key.filter((member) => mayBeFiller(member, schema) && sourceOf(member) !== 'null');
  if (fillers.length === 0) return false;
  const sent = old.filter((member) => !key.includes(member) && !mayBeFiller(member, schema));
  // An identity has only NOT NULL columns, and hardly ever both a part of the key and several columns beside it.
  const isWhole =
    sent.some(({ name }) => schema?.fields.get(name)?.optional) ||
    (sent.length > 1 && fillers.length < key.length);
  // With no other value the identity lies within the key. There 0 is a likely part of a real key, and 1970 is not.
  return (
    !isWhole &&
    (sent.length > 0 || fillers.some(({ name }) => DATE_KINDS.includes(mirror.use(name).field?.kind)))
  );
}
