// This module reads a table from the catalog, and writes the statements that Sluice suggests for one.
import { z } from 'zod';
import type { ScopeDBSpec } from '../../../crds/scopedb.ts';
import type { UnknownField } from '../../rows/scan/unknown-fields.ts';

type TableName = Pick<ScopeDBSpec, 'database' | 'schema' | 'table'>;

/** The definition keeps only what decides the rows, so that a new comment or index is no change. */
export const tableDefinition = z.object({
  columns: z.array(
    z.object({
      name: z.string(),
      // Older servers spell uint as u_int.
      data_type: z.string().transform((type) => (type === 'u_int' ? 'uint' : type)),
      expression: z.string().nullish(),
    }),
  ),
});

export type Table = z.output<typeof tableDefinition>;

const SUGGESTED_TYPES: Record<UnknownField['type'], string> = {
  string: 'string',
  integer: 'int',
  number: 'float',
  boolean: 'boolean',
  object: 'object',
  array: 'array',
  null: 'any',
};

export function formatTable({ database, schema, table }: TableName): string {
  return `${database}.${schema}.${table}`;
}

export function tablePath(name: TableName): string {
  const [database, schema, table] = [name.database, name.schema, name.table].map(encodeURIComponent);
  return `/v1/catalog/databases/${database}/schemas/${schema}/tables/${table}`;
}

/** People paste statements into a console, and a name may come from a message. */
function quoted(name: string): string {
  const hex = (control: string): string => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`;
  return `\`${name.replace(/[`\\]/g, '\\$&').replace(/\p{Cc}/gu, hex)}\``;
}

export function addColumn({ database, schema, table }: TableName, column: string, type: string): string {
  return `ALTER TABLE ${[database, schema, table].map(quoted).join('.')} ADD COLUMN ${quoted(column)} ${type}`;
}

export function unknownFieldRemedy(table: TableName, { name, type }: UnknownField): string {
  return addColumn(table, name, SUGGESTED_TYPES[type]);
}
