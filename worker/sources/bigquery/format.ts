// A format turns a row into a message's payload, and into the text that chooses its partition.
import { isUtf8 } from 'node:buffer';
import { stringify } from 'csv-stringify/sync';
import { type CsvSpec, DEFAULT_CSV, type QuerySpec } from '../../../crds/source.ts';
import { byName, type Column } from '../../google/table.ts';
import { Fault } from '../../runtime/fault.ts';
import { type Cell, inexactColumns, jsonWriter, objectWriter, type Row, textWriter } from './values.ts';

export interface Format {
  /** Throws an UnsendableRow if the format cannot hold the row. */
  payload(row: Row): string;
  readonly key: ((row: Row) => string) | undefined;
}

/** The message completes a sentence that begins with the row. */
export class UnsendableRow extends Error {}

type FieldWriter = (value: Cell['v']) => string | null;

/** NULL is nothing at all, so the empty string needs quotes. So does what a reader would take for a byte order mark. */
const QUOTED = /^$|^\uFEFF/;

function csvLine(fields: readonly (string | null)[], delimiter: string): string {
  return stringify([fields], { delimiter, eof: false, quoted_match: QUOTED });
}

function utf8Writer({ name }: Column): FieldWriter {
  return (value) => {
    const bytes = Buffer.from(value as string, 'base64');
    if (isUtf8(bytes)) return bytes.toString();
    throw new UnsendableRow(`has bytes in column ${name} that are not UTF-8. Set csv.bytes to base64.`);
  };
}

function fieldWriter(column: Column, { arraySeparator, bytes }: CsvSpec): FieldWriter {
  const write = column.type === 'BYTES' && bytes === 'utf8' ? utf8Writer(column) : textWriter(column);
  const element: FieldWriter = (value) => (value === null ? null : write(value));
  if (column.mode !== 'REPEATED') return element;
  if (arraySeparator === undefined) return jsonWriter(column);
  return (value) =>
    csvLine(
      ((value ?? []) as Cell[]).map(({ v }) => element(v)),
      arraySeparator,
    );
}

function csvWriter(columns: readonly Column[], csv: CsvSpec): Format['payload'] {
  const writers = columns.map((column) => fieldWriter(column, csv));
  // Iggy takes no empty message, so a row that is one NULL is an empty line.
  return ({ f: cells }) =>
    csvLine(
      writers.map((write, index) => write(cells[index]!.v)),
      csv.separator,
    ) || '\n';
}

/** `setting` is the field of the spec that names the column. */
export function findColumn(columns: readonly Column[], name: string, setting: string): Column {
  const found = byName(columns, name);
  if (found) return found;
  const names = columns.map((column) => column.name).join(', ');
  throw new Fault('SchemaInvalid', `${setting} is ${name}, but the result has only these columns: ${names}.`);
}

function keyReader(columns: readonly Column[], name: string): Format['key'] {
  const column = findColumn(columns, name, 'partitionKey');
  const index = columns.indexOf(column);
  const write = fieldWriter(column, DEFAULT_CSV);
  return ({ f: cells }) => write(cells[index]!.v) ?? '';
}

/** Throws a Fault if the columns do not fit the query's settings. */
export function compileFormat(columns: readonly Column[], query: QuerySpec): Format {
  const inexact = inexactColumns(columns);
  if (inexact.length > 0) {
    throw new Fault(
      'SchemaInvalid',
      `Sluice cannot send these columns exactly: ${inexact.join(', ')}. Cast them to STRING in the query.`,
    );
  }
  return {
    payload: query.format === 'csv' ? csvWriter(columns, query.csv ?? DEFAULT_CSV) : objectWriter(columns),
    key: query.partitionKey === undefined ? undefined : keyReader(columns, query.partitionKey),
  };
}
