// These schemas reduce what `tables.get` returns to what a writer needs, with one spelling of each type.
import { z } from 'zod';

export interface TableName {
  readonly projectId: string;
  readonly dataset: string;
  readonly table: string;
}

export function formatTable({ projectId, dataset, table }: TableName): string {
  return `${projectId}.${dataset}.${table}`;
}

/** Returns the segments of a table's resource name, for the REST API and the Storage Write API. */
export function tableSegments({ projectId, dataset, table }: TableName): string[] {
  return ['projects', projectId, 'datasets', dataset, 'tables', table];
}

/** Converts between the API's TableReference and a TableName. */
export const tableReference = z.codec(
  z.object({ projectId: z.string(), datasetId: z.string(), tableId: z.string() }),
  z.custom<TableName>(),
  {
    decode: ({ projectId, datasetId, tableId }) => ({ projectId, dataset: datasetId, table: tableId }),
    encode: ({ projectId, dataset, table }) => ({ projectId, datasetId: dataset, tableId: table }),
  },
);

export interface Column {
  readonly name: string;
  /** The type is in GoogleSQL's spelling (INT64, FLOAT64, BOOL, STRUCT). It may be one that Sluice does not know. */
  readonly type: string;
  readonly mode: 'NULLABLE' | 'REQUIRED' | 'REPEATED';
  readonly fields?: readonly Column[] | undefined;
  readonly maxLength?: number | undefined;
  readonly precision?: number | undefined;
  readonly scale?: number | undefined;
  readonly timestampPrecision?: number | undefined;
  readonly roundingMode?: string | undefined;
  readonly defaultValueExpression?: string | undefined;
  readonly rangeElementType?: { readonly type: string } | undefined;
  readonly generatedColumn?: { readonly generatedMode?: string | undefined } | undefined;
}

export function typeOf({ type, mode }: Column): string {
  return mode === 'REPEATED' ? `ARRAY<${type}>` : type;
}

/** Finds a column as BigQuery does, whatever its letter case. */
export function byName<T extends { readonly name: string }>(
  fields: readonly T[] | undefined,
  name: string,
): T | undefined {
  return fields?.find((field) => field.name.toLowerCase() === name.toLowerCase());
}

const TYPE_SPELLINGS = new Map([
  ['INTEGER', 'INT64'],
  ['FLOAT', 'FLOAT64'],
  ['BOOLEAN', 'BOOL'],
  ['RECORD', 'STRUCT'],
  ['DECIMAL', 'NUMERIC'],
  ['BIGDECIMAL', 'BIGNUMERIC'],
]);

const upperCase = z.string().toUpperCase();
const wholeNumber = z.coerce.number().int().nonnegative().optional();

export const column: z.ZodType<Column> = z.object({
  name: z.string().min(1),
  type: upperCase.transform((type) => TYPE_SPELLINGS.get(type) ?? type),
  mode: upperCase
    .nullish()
    .transform((mode) => mode || 'NULLABLE')
    .pipe(z.enum(['NULLABLE', 'REQUIRED', 'REPEATED'])),
  get fields() {
    return z.array(column).optional();
  },
  maxLength: wholeNumber,
  precision: wholeNumber,
  scale: wholeNumber,
  timestampPrecision: wholeNumber,
  roundingMode: z.string().optional(),
  defaultValueExpression: z.string().optional(),
  rangeElementType: z.object({ type: upperCase }).optional(),
  generatedColumn: z.looseObject({ generatedMode: z.string().optional() }).optional(),
});

export const tableResource = z.object({
  type: z.string().default('TABLE'),
  schema: z.object({ fields: z.array(column).default([]) }).prefault({}),
  timePartitioning: z
    .object({
      type: z.string().default('DAY'),
      field: z.string().optional(),
      expirationMs: z.coerce.number().optional(),
    })
    .optional(),
  rangePartitioning: z
    .object({
      field: z.string(),
      range: z.object({ start: z.coerce.string(), end: z.coerce.string(), interval: z.coerce.string() }),
    })
    .optional(),
  clustering: z.object({ fields: z.array(z.string()) }).optional(),
  tableConstraints: z
    .object({ primaryKey: z.object({ columns: z.array(z.string()) }).optional() })
    .optional(),
});

export type Table = z.output<typeof tableResource>;
