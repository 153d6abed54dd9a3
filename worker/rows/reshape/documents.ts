// A decoded message is one JSON document, or has one on each line.
import type { RowsSpec } from '../../../crds/rows.ts';
import { ASCII } from '../../runtime/ascii.ts';
import type { Span } from '../cells/field.ts';
import { memory } from '../cells/memory.ts';
import { skipByteOrderMark, skipSpace } from '../scan/json.ts';

const { view, bytes } = memory;

const { LINE_FEED, CARRIAGE_RETURN } = ASCII;

/** The records of an Avro container file are decoded to lines. */
export function hasLines({ lines, avro }: RowsSpec): boolean {
  return lines === true || avro !== undefined;
}

/** Yields the lines that are not blank. Each line's end is overwritten with a zero byte, which ends a scan of it. */
export function* linesOf(start: number, end: number): Generator<Span> {
  for (let at = skipByteOrderMark(start); at < end;) {
    // A line feed at the end stops the search there, and costs less than a view of the text.
    view.setUint8(end, LINE_FEED);
    const next = bytes.indexOf(LINE_FEED, at);
    view.setUint8(end, 0);
    const lineEnd = next > at && view.getUint8(next - 1) === CARRIAGE_RETURN ? next - 1 : next;
    view.setUint8(lineEnd, 0);
    if (skipSpace(at) < lineEnd) yield { start: at, end: lineEnd };
    at = next + 1;
  }
}

export function documentsOf(rows: RowsSpec, start: number, end: number): Iterable<Span> {
  return hasLines(rows) ? linesOf(start, end) : [{ start: skipByteOrderMark(start), end }];
}
