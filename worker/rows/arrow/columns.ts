// This module turns records into an Arrow record batch, a column at a time. Any choice of records will do, so leaving
// out a row, grouping by shape and splitting by size are all the same step.
import { BLANK_TEXTS, type Field, State } from '../cells/field.ts';
import { copy, copyEight, copyShort, memory, OUTPUT, OUTPUT_END, requestFull } from '../cells/memory.ts';
import { storeTicks } from '../cells/instants.ts';
import { tooLarge } from '../cells/refusal.ts';
import type { Batch, Reject } from '../store.ts';
import { acquire } from '../../runtime/release.ts';
import { type BatchTemplate, ENTRY_BYTES } from './ipc.ts';

const { view, bytes } = memory;
const { set: SET } = State;

export interface ArrowSchema {
  readonly fields: readonly Field[];
  /** The schema is an IPC message. */
  readonly schema: Uint8Array;
  readonly template: BatchTemplate;
}

/** `indexes` has the message of each record. */
export interface Group {
  readonly records: number[];
  readonly indexes: number[];
}

class BodyFull {}

/** In each method, a column's cells are at `offset` from each of `records`. */
class BodyWriter {
  at: number;
  private readonly body: number;
  private readonly limit: number;
  /** The metadata's next entries go to these two addresses. */
  private node: number;
  private buffer: number;

  constructor(template: BatchTemplate, maxBytes: number) {
    this.at = this.body = OUTPUT + template.bytes.length;
    this.limit = Math.min(OUTPUT + (maxBytes & ~7), OUTPUT_END);
    this.node = OUTPUT + template.nodes;
    this.buffer = OUTPUT + template.buffers;
  }

  column(field: Field, records: Int32Array, offset: number): void {
    this.validity(field, records, offset);
    if (field.isSpan)
      return this.texts(records, offset, field.required ? BLANK_TEXTS[field.kind] : undefined);
    switch (field.kind) {
      case 'integer':
      case 'float':
        return this.fixed(records, offset, 8);
      case 'decimal':
        return this.fixed(records, offset, field.decimal.bytes);
      case 'date':
        return this.fixed(records, offset, 4);
      case 'bool':
        this.bits(records, offset + 4, 1);
        return this.close(bitmapBytes(records));
      case 'time':
      case 'datetime':
      case 'timestamp':
        return this.times(records, offset, field.nanoseconds);
      case 'list':
        return this.column(field.element, this.elements(records, offset), 0);
      default:
        for (const child of field.children) this.column(child, records, offset + child.offset);
    }
  }

  /** Returns where the next buffer starts, after checking that `size` bytes fit there. */
  private open(size: number): number {
    if (this.at + size > this.limit) throw new BodyFull();
    return this.at;
  }

  private close(size: number): void {
    const end = this.at + size;
    this.buffer = writeEntry(this.buffer, this.at - this.body, size);
    view.setFloat64(end, 0);
    this.at = (end + 7) & ~7;
  }

  /** A required field under a NULL struct holds zeros, which count as a value that nobody reads. */
  private validity(field: Field, records: Int32Array, offset: number): void {
    const nulls = field.required ? 0 : records.length - this.bits(records, offset, SET);
    this.node = writeEntry(this.node, records.length, nulls);
    this.close(nulls === 0 ? 0 : bitmapBytes(records));
  }

  /** Writes a bit for each record: whether it has `wanted` at the offset. Returns how many do. */
  private bits(records: Int32Array, offset: number, wanted: number): number {
    const start = this.open(bitmapBytes(records));
    let count = 0;
    for (let first = 0; first < records.length; first += 32) {
      const end = Math.min(first + 32, records.length);
      let word = 0;
      for (let row = first; row < end; row++) {
        const bit = Number(view.getInt32(records[row]! + offset, true) === wanted);
        word |= bit << row;
        count += bit;
      }
      view.setInt32(start + (first >> 3), word, true);
    }
    return count;
  }

  private fixed(records: Int32Array, offset: number, width: number): void {
    let to = this.open(records.length * width);
    for (let row = 0; row < records.length; row++, to += width) {
      const value = records[row]! + offset + 4;
      copyEight(value, to);
      if (width > 8) copyShort(value + 8, value + width, to + 8);
    }
    this.close(records.length * width);
  }

  private times(records: Int32Array, offset: number, nanoseconds: boolean): void {
    const start = this.open(records.length * 8);
    for (let row = 0; row < records.length; row++)
      storeTicks(records[row]! + offset, nanoseconds, start + row * 8);
    this.close(records.length * 8);
  }

  private texts(records: Int32Array, offset: number, placeholder: string | undefined): void {
    const offsets = this.open(records.length * 4 + 4);
    view.setInt32(offsets, 0, true);
    this.close(records.length * 4 + 4);
    const { at: first, limit } = this;
    let to = first;
    for (let row = 0; row < records.length; row++) {
      const cell = records[row]! + offset;
      const start = view.getInt32(cell + 4, true);
      const end = view.getInt32(cell + 8, true);
      if (placeholder !== undefined && end === 0) to += bytes.write(placeholder, to, 'latin1');
      if (to + end - start > limit) throw new BodyFull();
      to = copy(start, end, to);
      view.setInt32(offsets + 4 + row * 4, to - first, true);
    }
    this.close(to - first);
  }

  /** Writes the lists' offsets, and returns the cells of all their elements. */
  private elements(records: Int32Array, offset: number): Int32Array {
    const offsets = this.open(records.length * 4 + 4);
    let total = 0;
    view.setInt32(offsets, 0, true);
    for (let row = 0; row < records.length; row++) {
      total += view.getInt32(records[row]! + offset + 4, true);
      view.setInt32(offsets + 4 + row * 4, total, true);
    }
    this.close(records.length * 4 + 4);
    const elements = new Int32Array(total);
    for (let row = 0, count = 0; row < records.length; row++) {
      let element = view.getInt32(records[row]! + offset + 8, true);
      for (; element !== 0; element = view.getInt32(element - 4, true)) elements[count++] = element;
    }
    return elements;
  }
}

function bitmapBytes(records: Int32Array): number {
  return (records.length + 7) >> 3;
}

/** Writes two 64-bit numbers whose upper halves stay zero, and returns the address of the next entry. */
function writeEntry(at: number, first: number, second: number): number {
  view.setInt32(at, first, true);
  view.setInt32(at + 8, second, true);
  return at + ENTRY_BYTES;
}

/** Writes the whole IPC message at OUTPUT and returns its end, or undefined if it would pass `maxBytes`. */
function writeBatch(
  { template, fields }: ArrowSchema,
  records: readonly number[],
  maxBytes: number,
): number | undefined {
  const writer = new BodyWriter(template, maxBytes);
  const body = writer.at;
  const cells = new Int32Array(records);
  bytes.set(template.bytes, OUTPUT);
  try {
    for (const field of fields) writer.column(field, cells, field.offset);
  } catch (error) {
    if (error instanceof BodyFull) return undefined;
    throw error;
  }
  view.setInt32(OUTPUT + template.rows, records.length, true);
  view.setInt32(OUTPUT + template.bodyLength, writer.at - body, true);
  return writer.at;
}

/** Returns the bytes that a value takes in a batch even if it is NULL. */
export function fixedBytes(field: Field): number {
  if (field.kind === 'struct' || field.kind === 'range')
    return field.children.reduce((sum, child) => sum + fixedBytes(child), 1 / 8);
  if (field.kind === 'bool') return 1 / 4;
  return field.isSpan || field.kind === 'list' || field.kind === 'date'
    ? 4
    : Math.max(8, field.decimal.bytes);
}

/**
 * Halves the messages until `write` gives the end of a batch at OUTPUT for each part. An attempt stops at the limit, so
 * the failed ones cost no more than the rest.
 */
export function inHalves(
  write: (records: readonly number[]) => number | undefined,
  { records, indexes }: Group,
  maxBytes: number,
  reject: Reject,
): Batch[] {
  const end = write(records);
  if (end !== undefined) {
    const own = acquire(end - OUTPUT);
    return [{ bytes: own.subarray(0, bytes.copy(own, 0, OUTPUT, end)), indexes }];
  }
  if (indexes[0] === indexes.at(-1)) {
    reject(indexes[0]!, tooLarge(requestFull(maxBytes).reason));
    return [];
  }
  const middle = indexes[records.length >> 1]!;
  const half = indexes.indexOf(middle) || indexes.lastIndexOf(middle) + 1;
  return [[0, half], [half]].flatMap(([from, to]) =>
    inHalves(write, { records: records.slice(from, to), indexes: indexes.slice(from, to) }, maxBytes, reject),
  );
}

/** Each batch fits `maxBytes` together with the schema. */
export function writeBatches(arrow: ArrowSchema, group: Group, maxBytes: number, reject: Reject): Batch[] {
  const room = maxBytes - arrow.schema.length;
  const write = (records: readonly number[]): number | undefined => writeBatch(arrow, records, room);
  return inHalves(write, group, maxBytes, reject);
}
