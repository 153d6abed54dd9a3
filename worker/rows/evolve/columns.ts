// These types describe the columns that a table gains from its messages. Every store uses BigQuery's type names.
import { parsePath } from '../../../crds/json-path.ts';
import { collects, type RowsSpec } from '../../../crds/rows.ts';

export type ColumnType =
  | ('INT64' | 'NUMERIC' | 'BIGNUMERIC' | 'FLOAT64' | 'BOOL' | 'STRING' | 'BYTES')
  | ('DATE' | 'TIME' | 'DATETIME' | 'TIMESTAMP')
  | ('JSON' | 'STRUCT');

/** A STRUCT that the table has already is listed with only its new fields. */
export interface NewColumn {
  readonly name: string;
  readonly type: ColumnType;
  readonly mode?: 'REPEATED';
  readonly fields?: readonly NewColumn[];
}

/** A known type is what a message's own schema says of a value, or of its elements if it is an array. */
export interface KnownType {
  readonly type: ColumnType;
  /** Gives the type of a STRUCT's member. Where that is undefined, the values decide. */
  member?(key: string): KnownType | undefined;
}

/** Returns what the document's schema says of the values at a path. */
export function knownAt(document: KnownType | undefined, path = '$'): KnownType | undefined {
  const keys = parsePath(path).filter((step) => typeof step === 'string');
  return keys.reduce((known, key) => known?.member?.(key), document);
}

export function decimalColumn(precision: number, scale: number): ColumnType {
  return scale <= 9 && precision - scale <= 29 ? 'NUMERIC' : 'BIGNUMERIC';
}

const EXTRA_COLUMN = 'sluice_extra';

/** Returns the settings as they hold for one table, since a sink may have tables that evolve and others that do not. */
export function rowsOfTable(rows: RowsSpec, evolves: boolean): RowsSpec {
  if (evolves) return { ...rows, unknownFields: 'collect', extraColumn: rows.extraColumn ?? EXTRA_COLUMN };
  return collects(rows) ? rows : { ...rows, extraColumn: undefined };
}

export function countColumns(columns: readonly NewColumn[]): number {
  return columns.reduce((sum, { fields = [] }) => sum + 1 + countColumns(fields), 0);
}

interface Nested {
  readonly name: string;
  readonly type: string;
  readonly mode?: string | undefined;
  readonly fields?: readonly Nested[] | undefined;
}

/** Lists the columns that are not STRUCTs, each by a path such as `items[].sku`. */
export function leavesOf(columns: readonly Nested[], prefix = ''): { name: string; type: string }[] {
  return columns.flatMap(({ name, type, mode, fields }) => {
    const path = `${prefix}${name}${mode === 'REPEATED' ? '[]' : ''}`;
    return fields?.length ? leavesOf(fields, `${path}.`) : { name: path, type };
  });
}
