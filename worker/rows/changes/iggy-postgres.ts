// This module reads the records of Iggy's Postgres source in CDC mode, whose values are PostgreSQL's own text.
import type { Field, Span } from '../cells/field.ts';
import { malformed, Refusal } from '../cells/refusal.ts';
import { isNull, textOf, typeAt } from '../scan/json.ts';
import { type Change, type ChangeFormat, keyOnlyDelete, type Mirror, replicaIdentityFull } from './change.ts';
import { byName } from './members.ts';
import { type Member, Parts } from './parts.ts';
import { postgresValue } from './postgres-values.ts';

const RECORD = new Parts({ operation_type: 'value', data: 'row', old_data: 'row', table_name: 'value' });
const OPERATIONS = ['INSERT', 'UPDATE', 'DELETE'];
const NOT_A_RECORD = malformed(
  'The message is not a change from Iggy\'s Postgres source: it needs data, and an operation_type of INSERT, UPDATE or DELETE. Run the source with mode = "cdc".',
);
/** PostgreSQL moves no value out of line that is as small as the pointer which would replace it. */
const LONGEST_INLINE_BYTES = 20;

function mayBeLarge({ kind, isSpan }: Field): boolean {
  return (isSpan && kind !== 'interval') || kind === 'list' || kind === 'struct';
}

/** The stored form of JSON and of an array is longer than their text. */
function isSurelyInline(value: Span): boolean {
  const text = textOf(value);
  return (
    typeAt(value.start) !== 'string' ||
    (Buffer.byteLength(text) <= LONGEST_INLINE_BYTES && !/^[[{]/.test(text))
  );
}

export function iggyPostgres(mirror: Mirror): ChangeFormat {
  const { deletes, trustNulls } = mirror.settings;

  function change(row: readonly Member[], isDelete: boolean, whole?: Span): Change {
    for (const member of row) {
      const { field, isStored } = mirror.use(member.name);
      if (isStored && field) member.json = postgresValue(member, field);
    }
    return { row, whole, isDelete };
  }

  /** A whole old row leaves out its NULLs, so a null that it lacks has been null before. */
  function checkNulls(
    row: readonly Member[],
    wholeOld: readonly Member[] | undefined,
    table: string | undefined,
  ): void {
    let old: Map<string, Member> | undefined;
    for (const { name, start } of row) {
      if (!isNull(start)) continue;
      const { field, key, isStored } = mirror.use(name);
      if (!field || !isStored || key !== undefined || !mayBeLarge(field)) continue;
      const former = (old ??= byName(wholeOld)).get(name);
      if (wholeOld && (!former || isSurelyInline(former))) continue;
      throw new Refusal(
        'invalidValue',
        field.name,
        "In an update, Iggy's source sends null both for NULL and for a large value that did not change, which storing it would destroy. If the table's rows never reach 2 kB, set bigquery.changes.trustNulls to true. Otherwise read the database with Debezium.",
        wholeOld ? undefined : `A column that was null before passes after ${replicaIdentityFull(table)}`,
      );
    }
  }

  return (event) => {
    const [operation, data, oldData, tableName] = RECORD.of(event);
    const kind = operation ? textOf(operation) : '';
    const row = data?.members;
    if (!row || !OPERATIONS.includes(kind)) throw NOT_A_RECORD;
    const table = tableName && textOf(tableName);
    const hasValues = (members: readonly Member[]): boolean => mirror.keyOf(members).length < members.length;
    if (kind === 'DELETE') {
      if (deletes === 'mark' && !trustNulls && row.length > 0 && !hasValues(row))
        throw keyOnlyDelete(replicaIdentityFull(table));
      return [change(mirror.deleted(row), true)];
    }
    const old = oldData?.members;
    const moved = old && mirror.underOldKey(old, row);
    // Unless the key has changed, PostgreSQL logs an old row only under REPLICA IDENTITY FULL.
    if (kind === 'UPDATE' && !trustNulls)
      checkNulls(row, old && (!moved || hasValues(old)) ? old : undefined, table);
    return moved ? [change(moved, true), change(row, false)] : [change(row, false, data)];
  };
}
