// This module writes the SQL for a cursor's windows. Bounds are decimal integers, in microseconds for a time or date.
import type { CursorSpec } from '../../../crds/source.ts';
import { type Column, typeOf } from '../../google/table.ts';
import { positionAtTime } from '../../state/position.ts';
import { Fault } from '../../runtime/fault.ts';
import { findColumn } from './format.ts';
import type { Statement } from './jobs.ts';
import type { QueryProgress } from '../../state/query-progress.ts';
import { formatMicros } from '../../runtime/timestamp.ts';

/** A window includes `from`, and ends before `to`. */
export interface Window {
  readonly from: string;
  readonly to: string;
}

const TYPES = {
  timestamp: { name: 'TIMESTAMP', lowest: '-62135596800000000', highest: '253402300799999999' },
  date: { name: 'DATE', lowest: '-62135596800000000', highest: '253402214400000000' },
  integer: { name: 'INT64', lowest: String(-(2n ** 63n)), highest: String(2n ** 63n - 1n) },
} as const;

const TEXT_OR_SEMICOLON = /(('''|"""|['"`])(?:\\[^]|[^\\])*?\2|--.*|#.*|\/\*[^]*?\*\/)|;/g;

/** Returns the step in milliseconds by which windows of time grow, or undefined for an integer cursor. */
export function timeStep(cursor: CursorSpec | undefined): number | undefined {
  return cursor && { timestamp: 1, date: 86_400_000, integer: undefined }[cursor.type];
}

export function startOf({ type, start }: CursorSpec): string | undefined {
  if (start === undefined) return undefined;
  if (type === 'integer') return String(BigInt(start));
  if (type === 'date') return String(BigInt(Date.parse(String(start))) * 1000n);
  const time = positionAtTime(String(start))!;
  return String('timestamp' in time ? time.timestamp : 0);
}

/** Returns the window from where the cursor stands, or else from its start, with no end. */
export function remaining(
  { type }: CursorSpec,
  { cursor, start }: Pick<QueryProgress, 'cursor' | 'start'>,
): Window {
  const { lowest, highest } = TYPES[type];
  return { from: cursor ?? start ?? lowest, to: highest };
}

/** Formats a bound as `cursor.start` takes it. */
export function showBound({ type }: CursorSpec, bound: string): string {
  if (type === 'integer') return bound;
  return type === 'date' ? formatMicros(bound).slice(0, 'YYYY-MM-DD'.length) : formatMicros(bound);
}

function parameter(cursor: CursorSpec, name: string, bound: string): object {
  return {
    name,
    parameterType: { type: TYPES[cursor.type].name },
    parameterValue: { value: showBound(cursor, bound).replace('T', ' ').replace('Z', '+00:00') },
  };
}

export function withWindow(sql: string, cursor: CursorSpec, { from, to }: Window): Required<Statement> {
  return { sql, parameters: [parameter(cursor, 'window_start', from), parameter(cursor, 'window_end', to)] };
}

function quoted({ column }: CursorSpec): string {
  return `sluice_query.\`${column.replace(/[\\`]/g, '\\$&')}\``;
}

/** `sql` has passed a dry run as one statement, so a semicolon in it can only be its end. */
function fromWindow(sql: string, cursor: CursorSpec): string {
  const column = quoted(cursor);
  const subquery = sql.replace(TEXT_OR_SEMICOLON, '$1');
  return `FROM (${subquery}\n) AS sluice_query WHERE ${column} >= @window_start AND ${column} < @window_end`;
}

export function rowsIn(sql: string, cursor: CursorSpec, window: Window): Statement {
  const order = cursor.ordered ? ` ORDER BY ${quoted(cursor)}` : '';
  return withWindow(`SELECT * ${fromWindow(sql, cursor)}${order}`, cursor, window);
}

export function maximumIn(sql: string, cursor: CursorSpec, window: Window): Statement {
  return withWindow(`SELECT MAX(${quoted(cursor)}) AS maximum ${fromWindow(sql, cursor)}`, cursor, window);
}

/** The statement's one row has the count of each of the adjoining ranges, and then that of the NULL cursors. */
export function countsIn(
  sql: string,
  cursor: CursorSpec,
  ranges: readonly Window[],
  withNulls: boolean,
): Statement {
  const column = quoted(cursor);
  const conditions = ranges.map(
    (_, index) => `${column} >= @sluice_${index} AND ${column} < @sluice_${index + 1}`,
  );
  const counts = [...conditions, `${column} IS NULL`].map(
    (condition, index) => `COUNT(CASE WHEN ${condition} THEN 1 END) AS count_${index}`,
  );
  const whole = { from: ranges[0]!.from, to: ranges.at(-1)!.to };
  const bounds = [whole.from, ...ranges.map(({ to }) => to)].map((bound, index) =>
    parameter(cursor, `sluice_${index}`, bound),
  );
  return {
    sql: `SELECT ${counts.join(', ')} ${fromWindow(sql, cursor)}${withNulls ? ` OR ${column} IS NULL` : ''}`,
    parameters: [...withWindow(sql, cursor, whole).parameters, ...bounds],
  };
}

export function checkCursorColumn(columns: readonly Column[], cursor: CursorSpec): void {
  const column = findColumn(columns, cursor.column, 'cursor.column');
  const found = typeOf(column);
  const wanted = TYPES[cursor.type].name;
  if (found === wanted) return;
  throw new Fault(
    'SchemaInvalid',
    `Column ${column.name} is ${found}, and cursor.type: ${cursor.type} needs ${wanted}. Change the type, or convert the column in the query.`,
  );
}
