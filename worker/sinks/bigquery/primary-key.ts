// A table that follows changes needs a primary key, and two pseudocolumns by which BigQuery knows a change.
import type { ChangesSpec } from '../../../crds/changes.ts';
import { byName, type Table, type TableName } from '../../google/table.ts';
import { foldCase } from '../../rows/cells/field.ts';
import { CHANGE_SEQUENCE, CHANGE_TYPE, type MirrorSpec } from '../../rows/changes/change.ts';
import type { Column } from '../../rows/store.ts';
import { addPrimaryKey } from './sql.ts';

const KEY_TYPES = 'INT64 NUMERIC BIGNUMERIC BOOL STRING BYTES DATE DATETIME TIMESTAMP'.split(' ');

/** These columns are fields of the writer schema, and not of the table. */
export const CHANGE_COLUMNS: readonly Column[] = [CHANGE_TYPE, CHANGE_SEQUENCE].map((name) => ({
  name,
  kind: 'text',
  type: 'STRING',
  computed: false,
  problems: [],
}));

/** Builds the key for tables.insert or tables.patch. The result is empty until the table has all of its columns. */
export function constraintsOf(
  key: readonly string[] | undefined,
  fields: readonly { readonly name: string }[],
): Pick<Table, 'tableConstraints'> {
  const columns = key?.map((part) => byName(fields, part)?.name);
  return columns?.every((name) => name !== undefined)
    ? { tableConstraints: { primaryKey: { columns } } }
    : {};
}

/** A table that evolves gets its key together with the key's columns, before any row. */
export function checkKey(
  name: TableName,
  table: Table,
  changes: ChangesSpec,
  evolves: boolean,
): { changes: MirrorSpec; problems: string[] } {
  const wanted = changes.key;
  const actual = table.tableConstraints?.primaryKey?.columns;
  const key = actual ?? wanted ?? [];
  const problems = key.flatMap((part) => {
    const column = byName(table.schema.fields, part);
    if (!column)
      return evolves
        ? []
        : `The key has the column ${part}, which the table lacks. Correct the key, or add the column.`;
    if (KEY_TYPES.includes(column.type) && column.mode !== 'REPEATED') return [];
    return `Column ${part} cannot be in a primary key, whose columns are single values of ${KEY_TYPES.join(', ')}. Declare it with such a type.`;
  });
  const spelled = (parts: readonly string[]): string => parts.map(foldCase).sort().join();
  if (!actual && !wanted)
    problems.push(
      `It has no primary key, which bigquery.changes needs. For a table that Sluice creates, set bigquery.changes.key. For one that exists: ${addPrimaryKey(name, ['KEY_COLUMN'])}`,
    );
  else if (!actual && key.every((part) => byName(table.schema.fields, part)))
    problems.push(`It has no primary key, which bigquery.changes needs. Add it: ${addPrimaryKey(name, key)}`);
  else if (actual && wanted && spelled(actual) !== spelled(wanted))
    problems.push(
      `Its primary key is (${actual.join(', ')}), but the spec gives it the key (${wanted.join(', ')}). Make them agree.`,
    );
  return { changes: { ...changes, key }, problems };
}
