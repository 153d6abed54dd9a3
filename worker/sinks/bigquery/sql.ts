// People paste these suggested statements into a console, and a name may come from a message, so all are quoted.
import type { UnknownField } from '../../rows/scan/unknown-fields.ts';
import type { NewColumn } from '../../rows/evolve/columns.ts';
import { newColumnName, PROTOBUF_NUMBER } from '../../rows/scan/names.ts';
import { formatTable, type TableName } from '../../google/table.ts';

function quoted(name: string): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `\`${name.replace(/[`\\\p{Cc}]/gu, escape)}\``;
}

export function addColumn(table: TableName, column: string, type: string): string {
  return `ALTER TABLE ${quoted(formatTable(table))} ADD COLUMN ${quoted(column)} ${type}`;
}

export function addPrimaryKey(table: TableName, columns: readonly string[]): string {
  return `ALTER TABLE ${quoted(formatTable(table))} ADD PRIMARY KEY (${columns.map(quoted).join(', ')}) NOT ENFORCED`;
}

export function typeInSql({ type, mode, fields }: NewColumn): string {
  const members = fields?.map((field) => `${quoted(field.name)} ${typeInSql(field)}`);
  const element = members ? `STRUCT<${members.join(', ')}>` : type;
  return mode === 'REPEATED' ? `ARRAY<${element}>` : element;
}

export function unknownFieldRemedy(table: TableName, field: UnknownField): string {
  const { parent, name: key, column } = field;
  if (PROTOBUF_NUMBER.test(key))
    return 'The Protobuf type has no field of this number. Update its definition in the ConfigMap.';
  const name = newColumnName(key, {});
  if (name === undefined)
    return 'BigQuery allows no column of this name. Give the key another column, with from in rows.columns.';
  const type = column ? typeInSql(column) : field.type === 'string' ? 'STRING' : 'JSON';
  if (parent === '') return addColumn(table, name, type);
  return `Add the field ${quoted(name)} ${type} to the STRUCT ${quoted(parent)} of ${quoted(formatTable(table))} with bq update, since ALTER TABLE cannot add to a STRUCT.`;
}
