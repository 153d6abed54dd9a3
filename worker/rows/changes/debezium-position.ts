// Where a Debezium event lies in its database's log.
import type { ChangesSpec } from '../../../crds/changes.ts';
import { strictTime } from '../../../crds/fields.ts';
import { ASCII } from '../../runtime/ascii.ts';
import type { Span } from '../cells/field.ts';
import { memory } from '../cells/memory.ts';
import { isRefusal, Refusal } from '../cells/refusal.ts';
import { hasBytes } from '../reshape/path-tree.ts';
import { isNull, skipPlain, skipSpace } from '../scan/json.ts';
import type { Position } from './change.ts';
import { sourceOf, textOf } from './members.ts';
import { malformed, type Part, Parts } from './parts.ts';

const { view } = memory;

const SOURCE_KEYS =
  'connector name ts_ms snapshot sequence lsn file pos row commit_lsn change_lsn event_serial_no db'.split(
    ' ',
  );
const source = Object.fromEntries(SOURCE_KEYS.map((key) => [key, 'value' as const]));
const ORIGIN = new Parts({ source, op: 'value' });
const EVENT = new Parts({ source, op: 'value', ts_us: 'value', before: 'row', after: 'row' });
/** The indexes of those parts in what `Parts.of` returns. */
const [CONNECTOR, NAME, TIME, SNAPSHOT, SEQUENCE, LSN, FILE, POS, ROW] = [0, 1, 2, 3, 4, 5, 6, 7, 8];
const [COMMIT_LSN, CHANGE_LSN, SERIAL, DATABASE, OP, SENT_AT, BEFORE, AFTER] = [
  9, 10, 11, 12, 13, 14, 15, 16,
];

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
const { QUOTE, COMMA, MINUS, ZERO, OPEN_OBJECT } = ASCII;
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

const words: { readonly source: Buffer; readonly text: string }[] = [];

/** Does what `textOf` does, with a cache for the few short values that nearly every event repeats. */
function cachedText(value: Span | undefined): string | undefined {
  if (!value || value.end - value.start > LONGEST_CACHED_TEXT) return value && textOf(value);
  for (const word of words) if (hasBytes(value.start, value.end, word.source)) return word.text;
  if (words.unshift({ source: Buffer.from(sourceOf(value)), text: textOf(value) }) > CACHED_TEXTS)
    words.pop();
  return words[0]!.text;
}

export function readEvent(event: Span, shape = EVENT): DebeziumEvent {
  const parts = shape.of(event);
  return { op: cachedText(parts[OP]), before: parts[BEFORE], after: parts[AFTER], parts };
}

function isSourceKey(at: number): boolean {
  return view.getInt32(at, true) === SOURCE_KEY_HEAD && hasBytes(at, at + SOURCE_KEY.length, SOURCE_KEY);
}

/** The distance of the key `source` from the end of the last event. The next event often has the same. */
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

/** `readNumber` leaves the upper and the lower 32 bits of its number here. */
const halves = new Float64Array(2);

/** Reads a whole number, alone or in a string. Returns false for any other value. */
function readNumber({ start, end }: Span): boolean {
  const quotes = view.getUint8(start) === QUOTE ? 1 : 0;
  let high = 0;
  let low = 0;
  for (let at = start + quotes; at < end - quotes; at++) {
    const digit = view.getUint8(at) - ZERO;
    if (digit >>> 0 > 9) return false;
    high *= 10;
    low = low * 10 + digit;
    // Carrying is slow, so it waits until the next digit could make the sum inexact.
    if (low < 2 ** 49) continue;
    high += Math.floor(low / WORD);
    low %= WORD;
  }
  const carry = Math.floor(low / WORD);
  halves[0] = high + carry;
  halves[1] = low - carry * WORD;
  return end - start > 2 * quotes && high + carry < WORD;
}

/** Returns the value if it is a whole number below the limit, and otherwise NaN. */
function countOf(value: Span | undefined, limit: number): number {
  const count = value && readNumber(value) ? halves[0]! * WORD + halves[1]! : NaN;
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

function small(value: Span | undefined, limit: number): number {
  const count = value ? countOf(value, limit) : 0;
  if (Number.isNaN(count)) throw NO_POSITION;
  return count;
}

/** Puts the halves of a number into two values, which stay 0 if there is none. */
function putLong(value: Span | undefined, values: number[], place: number): void {
  if (!value) return;
  if (!readNumber(value)) throw NO_POSITION;
  values[place] = halves[0]!;
  values[place + 1] = halves[1]!;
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
  values.push(small(parts[ROW], WORD));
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
    small(parts[SERIAL], 16 ** 4),
  ];
  return { values, widths: WIDTHS.sqlServer };
}

export class Positions {
  /** The times of the resets in milliseconds, the latest first. */
  private readonly resets: readonly number[];

  constructor({ positionResets = [] }: ChangesSpec) {
    this.resets = positionResets.map((time) => Date.parse(strictTime(time))).sort((a, b) => b - a);
  }

  /** Throws a Refusal. */
  of({ op, parts }: DebeziumEvent): Position {
    const kind = cachedText(parts[CONNECTOR]);
    const isRead = op === 'r';
    let position: Position;
    if (kind === 'postgresql') position = postgres(parts[SEQUENCE], parts[LSN], isRead);
    else if (kind === 'mysql' || kind === 'mariadb') position = mysql(parts, isRead);
    else if (kind === 'sqlserver') position = sqlServer(parts, isRead);
    else throw UNKNOWN_CONNECTOR;
    const reset = this.resets.find((each) => each <= countOf(parts[TIME], 1e15));
    if (reset) position.values[0] = Math.floor(reset / 1000) >>> 0;
    return position;
  }
}
