// This format writes NDJSON, and refuses the values that ScopeDB's input cannot hold. Each `write` function writes at
// `to` and returns the end, or something past `limit` if the value does not fit.
import zlib from 'node:zlib';
import { writeFloat, writeInteger, writeTimestamp } from '../../rows/cells/digits.ts';
import { type Field, secondsOf, State } from '../../rows/cells/field.ts';
import { FALSE, Literal, TRUE, writeBase64, writeText } from '../../rows/cells/json-text.ts';
import { copy, type Full, memory, OUTPUT, requestFull } from '../../rows/cells/memory.ts';
import { check } from '../../rows/cells/refusal.ts';
import { skipSpace, skipStringRest, typeAt } from '../../rows/scan/json.ts';
import type { Batch, Format } from '../../rows/store.ts';
import { ASCII } from '../../runtime/ascii.ts';

export type DataType =
  | ('int' | 'uint' | 'float' | 'boolean' | 'timestamp')
  | ('string' | 'binary' | 'interval')
  | ('any' | 'object' | 'array');

const { view, bytes } = memory;
const { set: SET } = State;

const { LINE_FEED, SPACE, QUOTE, OPEN_OBJECT, CLOSE_OBJECT } = ASCII;

const DURATION = /^[-+]?PT(?=\d)(?:(\d{1,10})H)?(?:(\d{1,10})M)?(?:(\d{1,10})(?:\.\d{1,9})?S)?$/i;
const LONGEST_DURATION_SECONDS = 2 ** 63 / 1e9 - 1;

interface LineColumn {
  readonly field: Field;
  readonly type: DataType;
  /** The key has a comma, the name and a colon. */
  readonly key: Literal;
}

/** Copies valid JSON without its white space, which may hold line breaks. */
function writeJson(start: number, end: number, to: number, limit: number): number {
  for (let at = start; ;) {
    let runEnd = at;
    for (let byte; runEnd < end && (byte = view.getUint8(runEnd)) > SPACE;)
      runEnd = byte === QUOTE ? skipStringRest(runEnd + 1) : runEnd + 1;
    if (to + runEnd - at > limit) return limit + 1;
    copy(at, runEnd, to);
    to += runEnd - at;
    if ((at = skipSpace(runEnd)) >= end) return to;
  }
}

function durationProblem(start: number, end: number): string | undefined {
  const match = DURATION.exec(bytes.toString('latin1', start, end));
  if (!match)
    return 'Expected an ISO 8601 duration in hours, minutes and seconds, such as PT1H30M or -PT0.5S. ScopeDB has no days or months.';
  const seconds = match.slice(1).reduce((sum, part) => sum * 60 + Number(part ?? 0), 0);
  return seconds > LONGEST_DURATION_SECONDS
    ? 'The duration is past the limit of about 292 years, which 64 bits of nanoseconds hold.'
    : undefined;
}

function writeSpan({ field, type }: LineColumn, cell: number, to: number, limit: number): number {
  const start = view.getInt32(cell + 4, true);
  const end = view.getInt32(cell + 8, true);
  if (type === 'string') return writeText(start, end, to, limit);
  if (type === 'binary') return writeBase64(start, end, to, limit);
  if (type === 'interval') {
    check(field, durationProblem(start, end));
    return writeText(start, end, to, limit);
  }
  if (type !== 'any' && typeAt(skipSpace(start)) !== type) check(field, `Expected an ${type}.`);
  return writeJson(start, end, to, limit);
}

function writeValue(column: LineColumn, cell: number, to: number, limit: number): number {
  const { field, type } = column;
  switch (type) {
    case 'int':
    case 'uint':
      if (type === 'uint' && view.getInt32(cell + 8, true) < 0)
        check(field, 'The number is negative, and the column is a uint.');
      return writeInteger(cell + 4, to);
    case 'float': {
      const value = view.getFloat64(cell + 4, true);
      if (!Number.isFinite(value)) check(field, 'NaN and the infinities cannot be sent to ScopeDB.');
      return writeFloat(value, to);
    }
    case 'boolean':
      return (view.getInt32(cell + 4, true) ? TRUE : FALSE).write(to);
    case 'timestamp':
      view.setUint8(to, QUOTE);
      view.setUint8((to = writeTimestamp(secondsOf(cell), view.getInt32(cell + 12, true), to + 1)), QUOTE);
      return to + 1;
    default:
      return writeSpan(column, cell, to, limit);
  }
}

/** Leaves NULLs out, and throws a Refusal for a value that ScopeDB cannot hold. */
function writeLine(columns: readonly LineColumn[], record: number, start: number, limit: number): number {
  let to = start;
  for (let index = 0; index < columns.length && to < limit; index++) {
    const column = columns[index]!;
    const cell = record + column.field.offset;
    if (view.getInt32(cell, true) !== SET) continue;
    to = writeValue(column, cell, column.key.write(to), limit);
  }
  // The brace takes the place of the first comma.
  view.setUint8(start, OPEN_OBJECT);
  to = Math.max(to, start + 1);
  view.setUint16(to, CLOSE_OBJECT | (LINE_FEED << 8), true);
  return to + 2;
}

/** A batch is NDJSON in one zstd frame. */
export class LineFormat implements Format<Batch> {
  readonly isColumnar = false;
  bytes = 0;
  private readonly columns: readonly LineColumn[];
  private readonly maxBytes: number;
  private readonly full: Full;
  private indexes: number[] = [];

  /** `maxBytes` bounds a batch before compression. */
  constructor(root: Field, types: ReadonlyMap<string, DataType>, maxBytes: number) {
    this.columns = root.children.map((field) => ({
      field,
      type: types.get(field.name)!,
      key: new Literal(`,${JSON.stringify(field.name)}:`),
    }));
    this.maxBytes = maxBytes;
    this.full = requestFull(maxBytes);
  }

  add(records: readonly number[], index: number): void {
    const limit = OUTPUT + this.maxBytes;
    let end = OUTPUT + this.bytes;
    for (let row = 0; row < records.length; row++) {
      if ((end = writeLine(this.columns, records[row]!, end, limit)) > limit) throw this.full;
    }
    this.bytes = end - OUTPUT;
    for (let row = 0; row < records.length; row++) this.indexes.push(index);
  }

  flush(): Batch[] {
    const { indexes } = this;
    const lines = bytes.subarray(OUTPUT, OUTPUT + this.bytes);
    this.indexes = [];
    this.bytes = 0;
    if (indexes.length === 0) return [];
    const frame = zlib.zstdCompressSync(lines, { params: { [zlib.constants.ZSTD_c_compressionLevel]: 1 } });
    // A small frame lies in a buffer that Node shares out.
    return [{ bytes: frame.length === frame.buffer.byteLength ? frame : new Uint8Array(frame), indexes }];
  }
}
