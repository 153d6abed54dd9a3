// This module finds the position of a Debezium event in its database's log.
import type { ChangesSpec } from '../../../crds/changes.ts';
import { strictTime } from '../../../crds/fields.ts';
import { ASCII } from '../../runtime/ascii.ts';
import type { Span } from '../cells/field.ts';
import { hasBytes, memory } from '../cells/memory.ts';
import { lowBits, readDigits } from '../cells/numbers.ts';
import { isRefusal, malformed, Refusal } from '../cells/refusal.ts';
import { isNull, skipPlain, skipSpace, textOf } from '../scan/json.ts';
import type { Position } from './change.ts';
import { cachedByBytes } from './members.ts';
import { type Part, Parts } from './parts.ts';

const { view } = memory;

const SOURCE_KEYS =
  'connector name ts_ms snapshot sequence lsn file pos row commit_lsn change_lsn event_serial_no db'.split(
    ' ',
  );
const source = Object.fromEntries(SOURCE_KEYS.map((key) => [key, 'value' as const]));
const ORIGIN = new Parts({ source, op: 'value' });
const EVENT = new Parts({ source, op: 'value', ts_us: 'value', before: 'row', after: 'row' });
/** These are the indexes of those parts in what `Parts.of` returns. */
const [CONNECTOR, NAME, TIME, SNAPSHOT, SEQUENCE, LSN, FILE, POS, ROW] = [0, 1, 2, 3, 4, 5, 6, 7, 8];
const [COMMIT_LSN, CHANGE_LSN, SERIAL, DATABASE, OP] = [9, 10, 11, 12, 13];
const [SENT_AT, BEFORE, AFTER] = [14, 15, 16];

const UNKNOWN_CONNECTOR = new Refusal(
  'missingValue',
  null,
  "Sluice knows the positions of Debezium's connectors for PostgreSQL, MySQL, MariaDB and SQL Server, and source.connector names none of them. Set bigquery.changes.sequenceFrom to a value that rises with each change.",
);
const NO_POSITION = malformed(
  "The event's source has no position in the form that its connector gives. Send the source block whole, or set bigquery.changes.sequenceFrom.",
);
const NEGATIVE_POSITION = malformed(
  "The event's binlog position is negative, because MariaDB from 11.4 on leaves positions out of a transaction's events. Set binlog_legacy_event_pos=ON in MariaDB, and then update this row again.",
);
const { QUOTE, COMMA, MINUS, OPEN_OBJECT } = ASCII;
const [OPEN_LIST, CLOSE_LIST, INNER_QUOTE] = ['"[', ']"', '\\"'].map((pair) =>
  Buffer.from(pair).readUInt16LE(),
);
const SOURCE_KEY = Buffer.from(',"source":');
const SOURCE_KEY_HEAD = SOURCE_KEY.readInt32LE();
const WORD = 2 ** 32;
const CACHED_TEXTS = 16;
const LONGEST_CACHED_TEXT = 100;
const SQL_SERVER_LSN = /^[\da-f]{8}:[\da-f]{8}:[\da-f]{4}$/i;

/** This many values of a position never fall within one log: the second of the last reset, and three for the commit. */
export const COMMIT_PARTS = 4;
const WIDTHS = {
  postgres: [8, 0, 8, 8, 8, 8],
  mysql: [8, 8, 8, 8, 8],
  mysqlWithTime: [8, 8, 8, 8, 13, 8],
  sqlServer: [8, 8, 8, 4, 8, 8, 4, 4],
};

export interface DebeziumEvent {
  readonly op: string | undefined;
  readonly before: Part | undefined;
  readonly after: Part | undefined;
  readonly parts: readonly (Span | undefined)[];
}

const recentText = cachedByBytes(CACHED_TEXTS, textOf);

/** Does what `textOf` does, with a cache for the few short values that nearly every event repeats. */
function cachedText(value: Span | undefined): string | undefined {
  return value && (value.end - value.start > LONGEST_CACHED_TEXT ? textOf(value) : recentText(value));
}

export function readEvent(event: Span, shape = EVENT): DebeziumEvent {
  const parts = shape.of(event);
  return { op: cachedText(parts[OP]), before: parts[BEFORE], after: parts[AFTER], parts };
}

function isSourceKey(at: number): boolean {
  return view.getInt32(at, true) === SOURCE_KEY_HEAD && hasBytes(at, at + SOURCE_KEY.length, SOURCE_KEY);
}

/** The key `source` lay this far from the end of the last event. In the next event it often does too. */
let lastDistance = 0;

/**
 * Reads only `source` and `op`, which Debezium puts after the rows. If the text from a key `source` on can be read as
 * the rest of one object, then that object is the event, and the rows need no walk.
 */
export function readOrigin(event: Span): DebeziumEvent {
  const { start, end } = event;
  let at = end - lastDistance;
  if (at <= start || !isSourceKey(at)) for (at = end; at > start && !isSourceKey(at);) at--;
  lastDistance = end - at;
  if (at <= start) return readEvent(event, ORIGIN);
  view.setUint8(at, OPEN_OBJECT);
  try {
    const rest = readEvent({ start: at, end }, ORIGIN);
    if (rest.op !== undefined) return rest;
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
  view.setUint8(at, COMMA);
  return readEvent(event, ORIGIN);
}

export function isPostgres({ parts }: DebeziumEvent): boolean {
  return cachedText(parts[CONNECTOR]) === 'postgresql';
}

/** Reads a whole number, alone or in a string. Returns NaN for any other value. */
function wholeNumber({ start, end }: Span): number {
  return view.getUint8(start) === QUOTE ? readDigits(start + 1, end - 1) : readDigits(start, end);
}

/** Returns the value if it is a whole number below the limit, and otherwise NaN. */
function countOf(value: Span | undefined, limit: number): number {
  const count = value ? wholeNumber(value) : NaN;
  return count < limit ? count : NaN;
}

/** Gives the name of a change's log and its time in the database, or undefined if its position is not in that log. */
export function originOf({ op, parts }: DebeziumEvent): { name: string; time: number } | undefined {
  const isChange = op === 'u' || op === 'c' || op === 'd' || op === 'r';
  const time = countOf(parts[TIME], 1e15);
  if (!isChange || !(time > 0) || cachedText(parts[SNAPSHOT]) === 'incremental') return undefined;
  const name = cachedText(parts[NAME]) ?? '';
  // One connector for SQL Server can read several databases, and each has its own log.
  return {
    name: cachedText(parts[CONNECTOR]) === 'sqlserver' ? `${name}/${cachedText(parts[DATABASE])}` : name,
    time,
  };
}

function countOrZero(value: Span | undefined, limit: number): number {
  const count = value ? countOf(value, limit) : 0;
  if (Number.isNaN(count)) throw NO_POSITION;
  return count;
}

/** Puts the halves of a number into two values, which stay 0 if there is none. */
function putLong(value: Span | undefined, values: number[], place: number): void {
  if (!value) return;
  const high = Math.round((wholeNumber(value) - lowBits()) / WORD);
  if (!(high < WORD)) throw NO_POSITION;
  values[place] = high;
  values[place + 1] = lowBits();
}

/** Finds the digits of an element of PostgreSQL's sequence, a JSON array inside a string. A null has none. */
function elementAt(at: number): Span | undefined {
  if (isNull(at)) return undefined;
  const end = skipPlain(at + 2);
  if (view.getUint16(at, true) !== INNER_QUOTE || view.getUint16(end, true) !== INNER_QUOTE)
    throw NO_POSITION;
  return { start: at + 2, end };
}

/**
 * An LSN alone does not follow the order of commits, so the LSN of the last commit comes first. That is null until the
 * first commit, whose changes may have begun before the snapshot. So the rows of that snapshot get the lowest position.
 */
function postgres(sequence: Span | undefined, lsn: Span | undefined, isRead: boolean): Position {
  let commit = lsn;
  let current = lsn;
  if (sequence) {
    if (view.getUint16(sequence.start, true) !== OPEN_LIST) throw NO_POSITION;
    const first = skipSpace(sequence.start + 2);
    commit = elementAt(first);
    const comma = skipSpace(commit ? commit.end + 2 : first + 4);
    if (view.getUint8(comma) !== COMMA) throw NO_POSITION;
    const second = skipSpace(comma + 1);
    const given = elementAt(second);
    if (view.getUint16(skipSpace(given ? given.end + 2 : second + 4), true) !== CLOSE_LIST) throw NO_POSITION;
    current = given ?? lsn;
  }
  if (!current && !isRead) throw NO_POSITION;
  const values = [0, 0, 0, 0, 0, 0];
  putLong(commit, values, 2);
  if (commit || !isRead) putLong(current, values, 4);
  return { values, widths: WIDTHS.postgres };
}

/**
 * All changes of a compressed transaction have one `pos`, and `row` begins again with each of its statements. So the
 * microsecond in which Debezium made the event comes before `row`, where the event has it.
 */
function mysql(parts: DebeziumEvent['parts'], isRead: boolean): Position {
  const serial = /\.(\d{1,9})$/.exec(cachedText(parts[FILE]) ?? '')?.[1];
  if ((serial === undefined || !parts[POS]) && !isRead) throw NO_POSITION;
  if (parts[POS] && view.getUint8(parts[POS].start) === MINUS) throw NEGATIVE_POSITION;
  const sentAt = isRead ? 0 : countOf(parts[SENT_AT], 16 ** 13);
  const values = [0, Number(serial ?? 0), 0, 0];
  putLong(parts[POS], values, 2);
  if (sentAt > 0) values.push(sentAt);
  values.push(countOrZero(parts[ROW], WORD));
  return { values, widths: sentAt > 0 ? WIDTHS.mysqlWithTime : WIDTHS.mysql };
}

function sqlServer(parts: DebeziumEvent['parts'], isRead: boolean): Position {
  const groups = (lsn: Span | undefined): number[] => {
    const text = lsn ? textOf(lsn) : '';
    if (SQL_SERVER_LSN.test(text)) return text.split(':').map((group) => parseInt(group, 16));
    if (!isRead) throw NO_POSITION;
    return [0, 0, 0];
  };
  const values = [
    0,
    ...groups(parts[COMMIT_LSN]),
    ...groups(parts[CHANGE_LSN]),
    countOrZero(parts[SERIAL], 16 ** 4),
  ];
  return { values, widths: WIDTHS.sqlServer };
}

/** Gives a function that returns an event's position, or throws a Refusal. */
export function positionReader({ positionResets = [] }: ChangesSpec): (event: DebeziumEvent) => Position {
  const resets = positionResets.map((time) => Date.parse(strictTime(time))).sort((a, b) => b - a);
  return ({ op, parts }) => {
    const kind = cachedText(parts[CONNECTOR]);
    const isRead = op === 'r';
    let position: Position;
    if (kind === 'postgresql') position = postgres(parts[SEQUENCE], parts[LSN], isRead);
    else if (kind === 'mysql' || kind === 'mariadb') position = mysql(parts, isRead);
    else if (kind === 'sqlserver') position = sqlServer(parts, isRead);
    else throw UNKNOWN_CONNECTOR;
    const reset = resets.find((each) => each <= countOf(parts[TIME], 1e15));
    if (reset) position.values[0] = Math.floor(reset / 1000) >>> 0;
    return position;
  };
}
