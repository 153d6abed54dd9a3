// These functions compare a table with spec.bigquery.schema, and work out the changes that lose nothing.
import type { ChangesSpec } from '../../../crds/changes.ts';
import { millis } from '../../../crds/fields.ts';
import type { RowsSpec } from '../../../crds/rows.ts';
import type { DeclaredField, DeclaredSchema } from '../../../crds/table-schema.ts';
import { byName, type Column, type Table, tableResource } from '../../google/table.ts';
import type { ApiField, ApiTable } from '../../google/tables.ts';
import { type NewColumn, rowsOfTable } from '../../rows/evolve/columns.ts';
import { METADATA_KINDS, metadataNames } from '../../rows/scan/metadata.ts';
import { constraintsOf } from './primary-key.ts';

interface Declaration {
  /** A table that exists already must come to have this schema. */
  readonly schema: DeclaredSchema;
  /** The definition is the body of tables.insert. */
  readonly definition: object;
}

const METADATA_TYPES = { text: 'STRING', integer: 'INT64', timestamp: 'TIMESTAMP', json: 'JSON' };

export function toApiField({ fields, ...field }: DeclaredField): ApiField {
  return {
    ...field,
    maxLength: field.maxLength?.toString(),
    precision: field.precision?.toString(),
    scale: field.scale?.toString(),
    timestampPrecision: field.timestampPrecision?.toString(),
    fields: fields?.length ? fields.map(toApiField) : undefined,
  };
}

function expirationOf({ timePartitioning }: DeclaredSchema): number | undefined {
  return timePartitioning?.expiration === undefined ? undefined : millis(timePartitioning.expiration);
}

function tableDefinition(schema: DeclaredSchema, key?: readonly string[]): object {
  const { fields = [], timePartitioning: time, rangePartitioning: range, clustering } = schema;
  const { requirePartitionFilter, description, labels } = schema;
  return {
    schema: { fields: fields.map(toApiField) },
    description,
    labels,
    requirePartitionFilter,
    timePartitioning: time && {
      type: time.type,
      field: time.field,
      expirationMs: expirationOf(schema)?.toString(),
    },
    rangePartitioning: range && {
      field: range.field,
      range: { start: String(range.start), end: String(range.end), interval: String(range.interval) },
    },
    clustering: clustering && { fields: clustering },
    ...constraintsOf(key, fields),
  };
}

function withDeletedColumn(schema: DeclaredSchema, changes: ChangesSpec | undefined): DeclaredSchema {
  if (changes?.deletes !== 'mark' || byName(schema.fields, changes.deletedColumn)) return schema;
  return { ...schema, fields: [...(schema.fields ?? []), { name: changes.deletedColumn, type: 'BOOL' }] };
}

/**
 * A table that evolves needs the extra column. If Sluice creates it, it also gets the metadata columns and, unless
 * changes would move its rows between them, partitions.
 */
export function declare(given: DeclaredSchema, rows: RowsSpec, changes?: ChangesSpec): Declaration {
  const schema = withDeletedColumn(given, changes);
  if (!schema.evolve) return { schema, definition: tableDefinition(schema, changes?.key) };
  const { fields: own = [] } = schema;
  const joined = (more: readonly DeclaredField[]): DeclaredField[] => [
    ...own,
    ...more.filter(({ name }) => !byName(own, name)),
  ];
  const extra = { name: rowsOfTable(rows, true).extraColumn!, type: 'JSON' };
  const metadata = metadataNames(rows).map((name) => ({
    name,
    type: METADATA_TYPES[METADATA_KINDS[name][0]],
  }));
  const byArrival =
    byName(metadata, 'iggy_timestamp') && !schema.rangePartitioning && !changes
      ? ({ type: 'DAY', field: 'iggy_timestamp' } as const)
      : undefined;
  return {
    schema: { ...schema, fields: joined([extra]) },
    definition: tableDefinition(
      {
        ...schema,
        fields: joined([...metadata, extra]),
        timePartitioning: schema.timePartitioning ?? byArrival,
      },
      changes?.key,
    ),
  };
}

function describeColumn({ mode, type, maxLength, precision, scale, rangeElementType }: Column): string {
  const limits = precision === undefined ? maxLength : `${precision}, ${scale ?? 0}`;
  return `${mode} ${type}${limits === undefined ? '' : `(${limits})`}${rangeElementType ? `<${rangeElementType.type}>` : ''}`;
}

function columnDifferences(declared: readonly Column[], actual: readonly Column[], prefix: string): string[] {
  return declared.flatMap((column) => {
    const path = prefix + column.name;
    const present = byName(actual, column.name);
    if (!present) {
      return column.mode === 'REQUIRED'
        ? `Column ${path} is new and REQUIRED, which BigQuery cannot add: declare it NULLABLE.`
        : [];
    }
    const [wanted, found] = [describeColumn(column), describeColumn(present)];
    if (wanted === found) return columnDifferences(column.fields ?? [], present.fields ?? [], `${path}.`);
    return `Column ${path} is ${found} in the table but ${wanted} in spec.bigquery.schema, and Sluice retypes nothing: make them agree.`;
  });
}

export function describeLayout({
  timePartitioning: time,
  rangePartitioning: range,
  clustering,
}: Table): Record<string, string | undefined> {
  const byRange =
    range &&
    `by ${range.field} from ${range.range.start} to ${range.range.end} in steps of ${range.range.interval}`;
  return {
    partitioned: time ? `by ${time.type} of ${time.field ?? 'ingestion'}` : byRange,
    clustered: clustering && `by ${clustering.fields.join(', ')}`,
  };
}

/** Lists the differences that Sluice does not fix by itself. Only what is declared counts. */
export function differences(schema: DeclaredSchema, actual: Table): string[] {
  const declared = tableResource.parse(tableDefinition(schema));
  const found = describeLayout(actual);
  const layout = Object.entries(describeLayout(declared)).flatMap(([way, wanted]) =>
    wanted === undefined || wanted.toLowerCase() === found[way]?.toLowerCase()
      ? []
      : `The table is ${found[way] ? `${way} ${found[way]}` : `not ${way}`}, but spec.bigquery.schema has it ${way} ${wanted}: make them agree.`,
  );
  const expiration = expirationOf(schema) ?? Infinity;
  if (actual.timePartitioning && expiration < (actual.timePartitioning.expirationMs || Infinity)) {
    layout.push(
      `An expiration of ${schema.timePartitioning?.expiration} would delete partitions that the table now keeps, which Sluice leaves to you: run bq update --time_partitioning_expiration ${Math.floor(expiration / 1000)} on the table, or correct the spec.`,
    );
  }
  return [...columnDifferences(declared.schema.fields, actual.schema.fields, ''), ...layout];
}

/** Returns the fields after the next patch. BigQuery adds no column with its default, so that takes a second patch. */
export function grownFields(declared: readonly DeclaredField[], actual: readonly ApiField[]): ApiField[] {
  const kept = actual.map((field) => {
    const wanted = byName(declared, field.name);
    return {
      ...field,
      ...(field.fields && { fields: grownFields(wanted?.fields ?? [], field.fields) }),
      defaultValueExpression: field.defaultValueExpression ?? wanted?.defaultValueExpression,
      ...(wanted?.description && { description: wanted.description }),
      ...(wanted?.policyTags?.names?.length && { policyTags: wanted.policyTags }),
    };
  });
  const added = declared.filter(({ name }) => !byName(actual, name));
  return [...kept, ...added.map((field) => toApiField({ ...field, defaultValueExpression: undefined }))];
}

/** Builds the tables.patch that adds inferred columns. It also sets the key, once the table has the key's columns. */
export function columnsPatch(
  table: Table | ApiTable,
  columns: readonly NewColumn[],
  key: readonly string[] | undefined,
): object {
  const fields = grownFields(columns, (table.schema?.fields ?? []) as ApiField[]);
  const hasKey = tableResource.parse(table).tableConstraints?.primaryKey;
  return { schema: { fields }, ...(!hasKey && constraintsOf(key, fields)) };
}

/** Builds the next tables.patch for a table without `differences`, or returns undefined if nothing is lacking. */
export function nextPatch(schema: DeclaredSchema, table: ApiTable): object | undefined {
  const { description, requirePartitionFilter, labels } = schema;
  const expirationMs = expirationOf(schema)?.toString();
  const fields = table.schema?.fields ?? [];
  const present = {
    description: '',
    requirePartitionFilter: false,
    labels: {},
    ...table,
    schema: { fields },
  };
  const wanted = {
    schema: { fields: grownFields(schema.fields ?? [], fields) },
    description,
    requirePartitionFilter,
    labels: labels && { ...table.labels, ...labels },
    timePartitioning: expirationMs && { ...table.timePartitioning, expirationMs },
  };
  const changed = Object.entries(wanted).filter(
    ([key, value]) =>
      value !== undefined && JSON.stringify(value) !== JSON.stringify(present[key as keyof typeof wanted]),
  );
  return changed.length > 0 ? Object.fromEntries(changed) : undefined;
}
