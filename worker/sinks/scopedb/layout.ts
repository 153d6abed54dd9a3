// This module describes a ScopeDB table to the row pipeline.
import type { ResourceOf } from '../../../crds/resources.ts';
import type { Kind } from '../../rows/cells/field.ts';
import type { Column, Layout, TableFile } from '../../rows/store.ts';
import { type DataType, LineFormat } from './lines.ts';
import { addColumn, formatTable, type Table, tableDefinition, unknownFieldRemedy } from './table.ts';

type Spec = ResourceOf<'ScopeDBSink'>['spec'];

/** The scanner reads each type as this kind. It knows no unsigned numbers or durations, so lines.ts checks those. */
const KINDS: Record<DataType, Kind> = {
  int: 'integer',
  uint: 'integer',
  float: 'float',
  boolean: 'bool',
  string: 'text',
  binary: 'bytes',
  timestamp: 'timestamp',
  interval: 'text',
  any: 'json',
  object: 'json',
  array: 'json',
};

const TYPES = {
  text: ['string'],
  integer: ['int', 'uint'],
  timestamp: ['timestamp'],
  json: ['any', 'object'],
  bytes: ['binary'],
};

/** ScopeDB takes this much before compression. A pass ends before it reaches ScopeDB's limit of 200,000 rows. */
const MAX_REQUEST_BYTES = 8 * 1024 * 1024;

function columnOf({ name, data_type: type, expression }: Table['columns'][number]): Column {
  const isKnown = Object.hasOwn(KINDS, type);
  const problem = `Column ${name} has the type ${type}, which Sluice cannot write. Drop it, or use another table.`;
  return {
    name,
    type,
    kind: isKnown ? KINDS[type as DataType] : 'text',
    nanoseconds: true,
    signedJson: true,
    computed: Boolean(expression),
    problems: isKnown ? [] : [problem],
  };
}

export function layoutOf(table: Table, { scopedb, batch }: Spec): Layout {
  const columns = table.columns.map(columnOf);
  const types = new Map(columns.map(({ name, type }) => [name, type as DataType]));
  return {
    name: formatTable(scopedb),
    columns,
    problems: columns.every(({ computed }) => computed)
      ? ['It has no column that is not computed. Add some.']
      : [],
    types: TYPES,
    remedy: (field) => unknownFieldRemedy(scopedb, field),
    addColumn: (column, type) => addColumn(scopedb, column, type),
    format: (root) => new LineFormat(root, types, Math.min(batch.maxRequestBytes, MAX_REQUEST_BYTES)),
  };
}

export const tableFile: TableFile<Spec> = {
  origin: "the table's definition, as ScopeDB's catalog gives it",
  parser: (_document, spec) => tableDefinition.transform((table) => layoutOf(table, spec)),
};
