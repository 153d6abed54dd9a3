// These writers turn the cells of BigQuery's REST API into text and JSON, with no digit lost.
import type { Column } from '../../google/table.ts';
import { formatMicros } from '../../runtime/timestamp.ts';

/** A scalar is text, a STRUCT is a row, and an array is a list of cells. */
export interface Cell {
  readonly v: string | null | Row | readonly Cell[];
}

export interface Row {
  readonly f: readonly Cell[];
}

export type Writer = (value: Cell['v']) => string;

/** The white space lets a sink tell JSON's own null from SQL NULL. To any other parser it is a plain null. */
const JSON_NULL = 'null\t ';

const VERBATIM_TYPES = new Set(
  'STRING BYTES INT64 FLOAT64 NUMERIC BIGNUMERIC BOOL DATE TIME DATETIME GEOGRAPHY JSON INTERVAL'.split(' '),
);

/** Lists the columns whose values could not be sent exactly, each as its path and its type. */
export function inexactColumns(columns: readonly Column[], parent = ''): string[] {
  return columns.flatMap(({ name, type, fields = [], timestampPrecision = 6 }) => {
    if (type === 'STRUCT') return inexactColumns(fields, `${parent}${name}.`);
    if (timestampPrecision > 6) return `${parent}${name} (TIMESTAMP(${timestampPrecision}))`;
    return VERBATIM_TYPES.has(type) || type === 'TIMESTAMP' || type === 'RANGE'
      ? []
      : `${parent}${name} (${type})`;
  });
}

/** The writer takes one value that is not NULL. It writes a STRUCT as JSON. */
export function textWriter(column: Column): Writer {
  const { type, fields = [], rangeElementType } = column;
  if (type === 'STRUCT') return objectWriter(fields);
  if (type === 'TIMESTAMP') return formatMicros as Writer;
  if (type === 'RANGE' && rangeElementType?.type === 'TIMESTAMP')
    return (value) => (value as string).replace(/-?\d+/g, formatMicros);
  return (value) => value as string;
}

function floatJson(text: string): string {
  const number = Number(text);
  if (!Number.isFinite(number)) return JSON.stringify(text);
  return Object.is(number, -0) ? '-0.0' : String(number);
}

/** Integers and decimals are strings, since many parsers would round them as numbers. */
function elementJsonWriter(column: Column): Writer {
  const text = textWriter(column);
  if (column.type === 'FLOAT64') return floatJson as Writer;
  if (column.type === 'JSON') return (value) => (value === 'null' ? JSON_NULL : (value as string));
  return ['BOOL', 'STRUCT'].includes(column.type) ? text : (value) => JSON.stringify(text(value));
}

export function jsonWriter(column: Column): Writer {
  const write = elementJsonWriter(column);
  const element: Writer = (value) => (value === null ? 'null' : write(value));
  if (column.mode !== 'REPEATED') return element;
  return (value) => `[${((value ?? []) as Cell[]).map(({ v }) => element(v)).join()}]`;
}

export function objectWriter(columns: readonly Column[]): Writer {
  const keys = columns.map(({ name }, index) => `${index > 0 ? ',' : ''}${JSON.stringify(name)}:`);
  const writers = columns.map(jsonWriter);
  return (value) => {
    const cells = (value as Row).f;
    let json = '{';
    for (let index = 0; index < keys.length; index++) json += keys[index]! + writers[index]!(cells[index]!.v);
    return `${json}}`;
  };
}
