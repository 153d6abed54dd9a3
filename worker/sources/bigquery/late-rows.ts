// These functions find the rows that a cursor has passed over, by counting its windows again. They do no I/O.
import { millis } from '../../../crds/fields.ts';
import type { CursorSpec } from '../../../crds/source.ts';
import type { Finding } from '../../status/problems.ts';
import type { RowCounts } from '../../state/query-progress.ts';
import { timeStep, type Window } from './windows.ts';

const DAY_MS = 86_400_000;
/** Windows that follow each other closely are merged, so that a lookback holds about this many. */
const WINDOWS_PER_LOOKBACK = 12;
/** The first window holds a table's whole history, so only its end is sent again: this many values of an integer. */
const FIRST_INTEGER_WINDOW = 100_000n;
/** After so many repeats, a window that keeps growing waits for its last recount. */
const EARLY_RESENDS = 2;
/** A count of the whole history that bills more than this is repeated only once a day. */
const CHEAP_BYTES = 100 * 2 ** 20;

/** Adds a window that has just been sent. */
export function withSentWindow(
  counts: RowCounts | undefined,
  cursor: CursorSpec,
  { from, to }: Window,
  rows: number,
  now: number,
): RowCounts {
  const lookback = millis(cursor.lookback);
  const step = Math.ceil(lookback / WINDOWS_PER_LOOKBACK);
  const until = Math.ceil((now + lookback) / step) * step;
  if (!counts) {
    const unit = timeStep(cursor);
    const end =
      BigInt(to) - (unit ? BigInt(Math.ceil(lookback / unit) * unit) * 1000n : FIRST_INTEGER_WINDOW);
    const empty = { from, missed: 0, nulls: 0, countedAt: 0, fullCountAt: 0 };
    return end > BigInt(from)
      ? { ...empty, history: { to: String(end), rows }, recent: [{ to, until }] }
      : { ...empty, history: { to: from, rows: 0 }, recent: [{ to, rows, until }] };
  }
  const last = counts.recent.at(-1);
  return last?.until === until && last.rows !== undefined
    ? { ...counts, recent: counts.recent.with(-1, { ...last, to, rows: last.rows + rows }) }
    : { ...counts, recent: [...counts.recent, { to, rows, until }] };
}

/** Returns the ranges that a recount counts: the recent windows and, before them, the history if that is due. */
export function rangesToCount(
  { from, history, recent, fullCountAt }: RowCounts,
  now: number,
): { ranges: Window[]; isFull: boolean } {
  const ends = [history, ...recent].map(({ to }) => to);
  const ranges = ends.map((to, index) => ({ from: ends[index - 1] ?? from, to }));
  return now >= fullCountAt ? { ranges, isFull: true } : { ranges: ranges.slice(1), isFull: false };
}

/** Moves the windows that have had their last recount into the history. */
function retire(counts: RowCounts): RowCounts {
  const [first, ...recent] = counts.recent;
  if (!first || first.late || first.until > counts.countedAt) return counts;
  return retire({
    ...counts,
    recent,
    history: { to: first.to, rows: counts.history.rows + (first.rows ?? 0) },
  });
}

/** `found` has the rows of the history, those of each recent window, and the rows with a NULL cursor. */
function afterFullCount(counts: RowCounts, found: readonly number[], now: number): RowCounts {
  const [inHistory = 0, inFirst = 0] = found;
  const { history, recent, missed } = counts;
  const [first] = recent;
  const isUnsplit = first !== undefined && first.rows === undefined;
  // Until the first window has been split, a late row may lie in either part, so it counts as missed too.
  const growth = inHistory + (isUnsplit ? inFirst : 0) - history.rows;
  return {
    ...counts,
    history: { ...history, rows: inHistory },
    recent: isUnsplit ? recent.with(0, { ...first, rows: Math.max(0, history.rows - inHistory) }) : recent,
    nulls: found.at(-1)!,
    ...(growth > 0 && { missed: missed + growth, missedAt: now }),
  };
}

/** Takes in the numbers that a recount gave for `rangesToCount(before, now)`, and marks the windows that grew. */
export function afterRecount(
  before: RowCounts,
  found: readonly number[],
  now: number,
  bytesBilled: number,
): RowCounts {
  const { isFull } = rangesToCount(before, now);
  const counts = isFull ? afterFullCount(before, found, now) : before;
  const recent = counts.recent.map((window, index) => {
    const { rows, resends = 0, until } = window;
    const count = found[index + Number(isFull)]!;
    if (rows === undefined) return window;
    // Deleted rows lower the count, and must not hide rows that arrive afterwards.
    return {
      ...window,
      rows: Math.min(rows, count),
      late: count > rows && (resends < EARLY_RESENDS || now >= until),
    };
  });
  const fullCountAt = isFull && bytesBilled > CHEAP_BYTES ? now + DAY_MS : counts.fullCountAt;
  return retire({ ...counts, recent, countedAt: now, fullCountAt });
}

/** A full count may be what failed, so it waits for a day. It then reports what this recount would have found. */
export function afterFailedRecount(counts: RowCounts, now: number): RowCounts {
  return retire({
    ...counts,
    countedAt: now,
    fullCountAt: now >= counts.fullCountAt ? now + DAY_MS : counts.fullCountAt,
  });
}

export function firstLateWindow({ history, recent }: RowCounts): Window | undefined {
  const index = recent.findIndex(({ late }) => late);
  return index < 0 ? undefined : { from: (recent[index - 1] ?? history).to, to: recent[index]!.to };
}

export function afterResend(counts: RowCounts, to: string, rows: number): RowCounts {
  const recent = counts.recent.map((window) =>
    window.to === to ? { ...window, rows, late: false, resends: (window.resends ?? 0) + 1 } : window,
  );
  return retire({ ...counts, recent });
}

/** Lists the warnings about rows that were not sent. A warning about late rows stays for a day. */
export function unsentRows(
  { missed, missedAt = -Infinity, nulls }: RowCounts,
  { column }: CursorSpec,
  now: number,
): Finding[] {
  const late = `Up to ${missed} rows appeared too late for cursor.lookback, and were not sent. Raise cursor.delay or cursor.lookback, and set cursor.start to read them.`;
  const unplaced = `${nulls} rows have NULL in ${column}, so no window holds them. Give them a value in the query, or filter them out.`;
  const messages = [...(now < missedAt + DAY_MS ? [late] : []), ...(nulls > 0 ? [unplaced] : [])];
  return messages.map((message) => ({ reason: 'RowsMissed', message }));
}
