// The records of Iggy's Postgres source in CDC mode, whose values are PostgreSQL's own text.
import type { Field, Span } from '../cells/field.ts';
import { Refusal } from '../cells/refusal.ts';
import { isNull, typeAt } from '../scan/json.ts';
import { type Change, type ChangeFormat, keyOnlyDelete, type Mirror, replicaIdentityFull } from './change.ts';
import { byName, sourceOf, textOf } from './members.ts';
import { malformed, type Member, Parts } from './parts.ts';

const RECORD = new Parts({ operation_type: 'value', data: 'row', old_data: 'row', table_name: 'value' });
const OPERATIONS = ['INSERT', 'UPDATE', 'DELETE'];
const NOT_A_RECORD = malformed(
  'The message is not a change from Iggy\'s Postgres source: it needs data, and an operation_type of INSERT, UPDATE or DELETE. Run the source with mode = "cdc".',
);
/** PostgreSQL moves no value out of line that is as small as the pointer which would replace it. */
const LONGEST_INLINE_BYTES = 20;
/** A double keeps this many decimal digits. */
const EXACT_DIGITS = 15;
const ARRAY_ELEMENT = /(?:"([^"\\]*(?:\\[^][^"\\]*)*)"|([^",{}\\]+))(?:,|}$)/y;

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

/** The JSON for an array of one dimension, such as {1,"a,b",NULL}. Undefined for any other text. */
function arrayOf(text: string): string | undefined {
  if (!text.startsWith('{')) return undefined;
  const elements: (string | null)[] = [];
  for (ARRAY_ELEMENT.lastIndex = 1; text !== '{}' && ARRAY_ELEMENT.lastIndex < text.length;) {
    const [, quoted, bare] = ARRAY_ELEMENT.exec(text) ?? [];
    if (quoted === undefined && bare === undefined) return undefined;
    elements.push(quoted?.replace(/\\([^])/g, '$1') ?? (bare === 'NULL' ? null : bare!));
  }
  return text.endsWith('}') ? JSON.stringify(elements) : undefined;
}

function isRounded(number: string): boolean {
  if (/^-?\d{1,19}$/.test(number)) return false;
  return number.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '').length > EXACT_DIGITS;
}

export function iggyPostgres(mirror: Mirror): ChangeFormat {
  const { deletes, trustNulls } = mirror.settings;

  function change(row: readonly Member[], isDelete: boolean, whole?: Span): Change {
    for (const member of row) {
      const { field, isStored } = mirror.use(member.name);
      const type = typeAt(member.start);
      if (!isStored) continue;
      if (field?.kind === 'list' && type === 'string') member.json = arrayOf(textOf(member));
      if (field?.kind === 'decimal' && type === 'number' && isRounded(sourceOf(member)))
        throw new Refusal(
          'invalidValue',
          field.name,
          `Iggy's source passes a decimal through a double, so one of more than ${EXACT_DIGITS} digits may have been rounded. Use a FLOAT64 column, or read the database with Debezium.`,
        );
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
