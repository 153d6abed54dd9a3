// This module describes a BigQuery table to the row pipeline.
import { z } from 'zod';
import type { BigQuerySink } from '../../../crds/resources.ts';
import {
  byName,
  column,
  formatTable,
  type Table,
  type TableName,
  tableReference,
  tableResource,
  typeOf,
} from '../../google/table.ts';
import { rowsOfTable } from '../../rows/evolve/columns.ts';
import type { Layout, TableFile } from '../../rows/store.ts';
import { fieldSpec, KINDS, typeProblems } from '../../rows/table/column-types.ts';
import type { RowsBatch } from './batch.ts';
import { columnsPatch, declare } from './declared-schema.ts';
import { BigQueryFormat } from './format.ts';
import { CHANGE_COLUMNS, checkKey, constraintsOf } from './primary-key.ts';
import { addColumn, unknownFieldRemedy } from './sql.ts';

type Spec = BigQuerySink['spec'];

/** Field tags, the stream's id and the offset take at most this much of a request. */
const REQUEST_OVERHEAD_BYTES = 288;

export function layoutOf(
  name: TableName,
  table: Table,
  spec: Spec,
  firstFormat: RowsBatch['format'] = 'arrow',
): Layout<RowsBatch> {
  const { bigquery, batch } = spec;
  const { evolve, fields: declared = [] } = bigquery.schema ?? {};
  const { changes } = bigquery;
  const mirror = changes && checkKey(name, table, changes, evolve !== undefined);
  const columns = table.schema.fields.map((column) => {
    const { mode, defaultValueExpression, generatedColumn } = column;
    const isGeneratedByDefault = generatedColumn?.generatedMode === 'GENERATED_BY_DEFAULT';
    // A REQUIRED column has no NULL to take instead of its default.
    const wantsDefault = bigquery.missingValue === 'defaultValue' || mode === 'REQUIRED';
    const problems = typeProblems([column], [], bigquery);
    return {
      ...fieldSpec(column, evolve && declared),
      type: typeOf(column),
      computed: generatedColumn !== undefined && !isGeneratedByDefault,
      hasDefault: isGeneratedByDefault || (Boolean(defaultValueExpression) && wantsDefault),
      // Nothing says that a request may leave out a REQUIRED column.
      isAlwaysSent:
        Boolean(defaultValueExpression) && (mode === 'REQUIRED' ? problems.length === 0 : !wantsDefault),
      problems,
    };
  });
  const problems = mirror?.problems ?? [];
  if (table.type !== 'TABLE')
    problems.push(`It is a ${table.type}, and only a TABLE takes rows. Name the table behind it.`);
  if (columns.every(({ computed }) => computed))
    problems.push('It has no columns. Add some, or declare them in bigquery.schema.');
  const maxBytes = batch.maxRequestBytes - Buffer.byteLength(formatTable(name)) - REQUEST_OVERHEAD_BYTES;
  return {
    name: formatTable(name),
    columns: mirror ? [...columns, ...CHANGE_COLUMNS] : columns,
    changes: mirror?.changes,
    problems,
    types: Object.fromEntries([...KINDS].map(([type, kind]) => [kind, [type]])),
    remedy: (field) => unknownFieldRemedy(name, field),
    evolution: evolve && {
      ...evolve,
      extended: (added) => {
        const patch = columnsPatch(table, added, changes?.key);
        return layoutOf(name, tableResource.parse({ ...table, ...patch }), spec, firstFormat);
      },
    },
    addColumn: (column, type) => addColumn(name, column, type),
    format: (root) => new BigQueryFormat(root, table, maxBytes, changes ? 'protobuf' : firstFormat),
  };
}

const wholeTable = tableResource.extend({ tableReference: tableReference.optional() });

/** The document may be a list of fields, a schema or a whole table resource. */
export function tableParser(document: unknown): z.ZodType<z.output<typeof wholeTable>> {
  if (Array.isArray(document))
    return z.array(column).transform((fields) => ({ type: 'TABLE', schema: { fields } }));
  const isSchema = typeof document === 'object' && document !== null && 'fields' in document;
  return isSchema
    ? tableResource.shape.schema.transform((schema) => ({ type: 'TABLE', schema }))
    : wholeTable;
}

/** A file describes one table. If only the routes have keys, the table gets the first route's key. */
function changesOfOneTable({ changes, routing }: Spec['bigquery']): Spec['bigquery']['changes'] {
  return changes && { ...changes, key: changes.key ?? routing?.routes.find(({ key }) => key)?.key };
}

export const tableFile: TableFile<Spec> = {
  origin: 'what `bq show --schema` prints',
  declared: ({ bigquery, rows }) =>
    bigquery.schema && declare(bigquery.schema, rows, changesOfOneTable(bigquery)).definition,
  parser: (document, spec) =>
    tableParser(document).transform((table) => {
      const name = table.tableReference ?? { ...spec.bigquery, table: spec.bigquery.table ?? 'table' };
      const declared = tableResource.parse(tableFile.declared!(spec) ?? {});
      // The worker would add the extra column to a table that evolves.
      const extra = spec.bigquery.schema?.evolve && rowsOfTable(spec.rows, true).extraColumn;
      const { fields } = table.schema;
      const lacking = declared.schema.fields.filter(({ name }) => name === extra && !byName(fields, name));
      const changes = changesOfOneTable(spec.bigquery);
      return layoutOf(
        name,
        {
          // A list of columns says nothing of the table's key.
          ...(!table.tableReference && constraintsOf(changes?.key, fields)),
          ...table,
          schema: { fields: [...fields, ...lacking] },
          timePartitioning: table.timePartitioning ?? declared.timePartitioning,
        },
        { ...spec, bigquery: { ...spec.bigquery, changes } },
      );
    }),
};
