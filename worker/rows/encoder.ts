// A RowEncoder decodes, reshapes, scans and formats messages for one table. It does no I/O and never waits.
import { isUtf8 } from 'node:buffer';
import type { RowsSpec } from '../../crds/rows.ts';
import type { RejectedMessage, Slice } from '../engine/destination.ts';
import type { Page } from '../iggy/page.ts';
import type { Rejection } from '../state/rejection.ts';
import type { Field } from './cells/field.ts';
import {
  freeCells,
  Full,
  MAX_MESSAGE_BYTES,
  memory,
  PASS_INPUT_BYTES,
  usedCellBytes,
} from './cells/memory.ts';
import { Malformed, NOT_UTF8, rejectionOf } from './cells/refusal.ts';
import { copyPayload, type Decoder, PageLoader } from './decode/decoder.ts';
import { type NewColumn, rowsOfTable } from './evolve/columns.ts';
import { type Sampler, samplerOf } from './evolve/sampler.ts';
import { type RoutingKey, routingKeyOf } from './route/router.ts';
import { recognise } from './decode/recognise.ts';
import { documentsOf } from './reshape/documents.ts';
import { MAX_ROWS } from './reshape/reshaper.ts';
import { SCAN_AGAIN } from './scan/inferred.ts';
import { syntaxError } from './scan/json.ts';
import { RecordReader } from './scan/records.ts';
import type { Batch, Format, Layout } from './store.ts';
import { planRecord } from './table/plan.ts';

const { bytes } = memory;

/** Payloads are loaded this far ahead, so that one call checks the UTF-8 of many. */
const WINDOW_BYTES = 16 * 1024;
const WINDOW_MESSAGES = 64;
/** A columnar pass ends once its cells take this much. Only a single large message takes more. */
const PASS_CELL_BYTES = 6 * 1024 * 1024;
/** A pass also ends once it has decoded this much, so that small payloads which unpack to a lot cannot make it long. */
const PASS_DECODED_BYTES = 32 * 1024 * 1024;
/** A format that writes each row at once needs only as many cells as stay in the cache. */
const ROW_CELL_BYTES = 64 * 1024;

export interface EncoderSettings {
  readonly rows: RowsSpec;
  readonly routing?: RoutingKey | undefined;
}

/** Each of the first `taken` messages has all its rows in one batch, or is rejected, or is skipped. */
export interface Pass<B> {
  readonly taken: number;
  readonly batches: readonly B[];
  readonly rejected: readonly RejectedMessage[];
  /** This has the paths of at most 100 keys that have no column, without array positions. */
  readonly unknownFields: readonly string[];
  /** This is true if the table should get the encoder's `newColumns` before these batches are sent. */
  readonly wantsColumns: boolean;
  /** For a table that evolves, this has the path of each value that went to the extra column. */
  readonly collected: readonly string[];
}

export interface Observer {
  /** Sees the records that the format has taken, with the index of their message. */
  onRecords(records: readonly number[], index: number): void;
  /** Sees a rejection for each unknown field of a message that is rejected for the first of them. */
  onUnknownFields(rejections: readonly Rejection[], index: number): void;
}

export class RowEncoder<B extends Batch = Batch> {
  readonly root: Field;
  private readonly rows: RowsSpec;
  private readonly isMirror: boolean;
  private readonly reader: RecordReader;
  private readonly format: Format<B>;
  private sampler: Sampler | undefined;
  /** These messages of the pass have keys that could get a column. */
  private withNewKeys: { readonly page: Page; readonly index: number }[] = [];
  private observe: Observer | undefined;
  private taken = 0;
  private rowCount = 0;
  private decodedBytes = 0;
  private rejected: RejectedMessage[] = [];
  /** The free part of INPUT begins at this address. */
  private inputEnd = 0;

  /** Throws a SchemaError if the table does not fit the settings. */
  constructor(layout: Layout<B>, settings: EncoderSettings) {
    const { evolution, remedy, changes } = layout;
    const { routing = {} } = settings;
    const evolves = evolution !== undefined;
    const rows = (this.rows = rowsOfTable(settings.rows, evolves));
    this.isMirror = changes !== undefined;
    this.root = planRecord(layout, rows, routing.by !== undefined);
    const computed = layout.columns.filter((column) => column.computed).map(({ name }) => name);
    const routingField = routingKeyOf(routing, rows);
    const options = { rows, routingField, computed, remedy, evolves, changes };
    this.reader = new RecordReader(this.root, options);
    this.format = layout.format(this.root);
    this.sampler = evolution && samplerOf(this.root, options, evolution);
  }

  /** Returns the columns that the messages of all passes so far need. */
  newColumns(): NewColumn[] {
    return this.sampler?.columns() ?? [];
  }

  /** Stops asking for columns, so that fields without one stay in the extra column. */
  stopGrowing(): void {
    this.sampler = undefined;
  }

  /** Takes at least one message, and more until the batches hold about `maxBytes` or the pass is full. */
  encode(slices: readonly Slice[], maxBytes: number, decode: Decoder, observe?: Observer): Pass<B> {
    this.observe = observe;
    const rejected: RejectedMessage[] = (this.rejected = []);
    this.taken = this.rowCount = this.decodedBytes = this.inputEnd = 0;
    this.withNewKeys = [];
    this.reader.begin(decode);
    this.reader.unknown.refusals = undefined;
    this.freeRecords();
    let batches: B[];
    try {
      slices.every((slice) => this.readSlice(slice, maxBytes, decode));
    } finally {
      // Even a pass that throws must leave no rows behind for the next.
      batches = this.format.flush((index, rejection) => rejected.push({ index, ...rejection }));
    }
    rejected.sort((a, b) => a.index - b.index);
    const unknownFields = this.reader.finish();
    const withNewKeys = this.withNewKeys.splice(0);
    for (const { page, index } of withNewKeys) this.sampler!.add(page, index, decode);
    const wantsColumns = withNewKeys.length > 0 && this.newColumns().length > 0;
    const collected = this.reader.unknown.collected.splice(0);
    return { taken: this.taken, batches, rejected, unknownFields, wantsColumns, collected };
  }

  private freeRecords(): void {
    freeCells();
    this.reader.forgetCells();
  }

  /** Returns false once the pass is full. */
  private readSlice({ page, indexes }: Slice, maxBytes: number, decode: Decoder): boolean {
    const { format } = this;
    const loader = new PageLoader(page, decode);
    for (let next = 0; next < indexes.length;) {
      if (!format.isColumnar) this.inputEnd = 0;
      const size = page.payloadBytes(indexes[next]!);
      if (this.taken > 0 && (format.bytes + size > maxBytes || this.inputEnd + size > PASS_INPUT_BYTES))
        return false;
      if (this.decodedBytes > PASS_DECODED_BYTES) return false;
      let start = this.inputEnd;
      const ends =
        (decode === copyPayload && this.copyWindow(page, indexes, next)) ||
        this.loadWindow(loader, indexes, next);
      const allText = this.reader.takesAnyBytes || isUtf8(bytes.subarray(start, this.inputEnd));
      for (const end of ends) {
        if (!format.isColumnar && usedCellBytes() > ROW_CELL_BYTES) this.freeRecords();
        if (this.taken > 0 && (format.bytes >= maxBytes || usedCellBytes() > PASS_CELL_BYTES)) return false;
        if (this.rowCount >= MAX_ROWS) return false;
        if (typeof end !== 'number') this.reject(recognise(end, this.rows, loader.payload(indexes[next]!)));
        else {
          if (!allText && !isUtf8(bytes.subarray(start, end)))
            this.reject(recognise(NOT_UTF8, this.rows, bytes.subarray(start, end)));
          else if (!this.readMessage(loader, indexes[next]!, start, end)) return false;
          start = end + 1;
        }
        next++;
        this.taken++;
      }
    }
    return true;
  }

  /** Does what `loadWindow` does for neighbours that need no decoding: it copies them at once, then moves them apart. */
  private copyWindow(page: Page, indexes: Int32Array, first: number): number[] | undefined {
    const start = indexes[first]!;
    const from = page.payloadStart(start);
    const most = Math.min(WINDOW_MESSAGES, indexes.length - first);
    let count = 0;
    while (
      count < most &&
      indexes[first + count] === start + count &&
      page.payloadEnd(start + count) - from <= WINDOW_BYTES
    )
      count++;
    if (count < 2) return undefined;
    // The copy lies further on by the zero bytes that will come between the payloads.
    const shift = this.inputEnd + count - from;
    bytes.set(page.payloads.subarray(from, page.payloadEnd(start + count - 1)), from + shift);
    const ends: number[] = [];
    for (let index = start; index < start + count; index++) {
      bytes.copyWithin(this.inputEnd, page.payloadStart(index) + shift, page.payloadEnd(index) + shift);
      ends.push((this.inputEnd += page.payloadBytes(index)));
      bytes[this.inputEnd++] = 0;
    }
    return ends;
  }

  /** Loads at least one message, and gives where each ends or why it could not be loaded. */
  private loadWindow(loader: PageLoader, indexes: Int32Array, first: number): (number | Rejection)[] {
    const ends: (number | Rejection)[] = [];
    const limit = this.inputEnd + WINDOW_BYTES;
    for (let next = first; next < indexes.length && ends.length < WINDOW_MESSAGES; next++) {
      if (next > first && this.inputEnd + loader.page.payloadBytes(indexes[next]!) > limit) break;
      const end = loader.load(indexes[next]!, this.inputEnd);
      ends.push(end);
      if (typeof end === 'number') {
        this.decodedBytes += end - this.inputEnd;
        this.inputEnd = end + 1;
      } else if (end.cause === 'tooLarge') {
        this.decodedBytes += MAX_MESSAGE_BYTES;
        break;
      }
    }
    return ends;
  }

  /** Returns false if the message must wait for a pass of its own. */
  private readMessage(loader: PageLoader, index: number, start: number, end: number): boolean {
    const { observe, reader } = this;
    const { unknown } = reader;
    const collectedBefore = unknown.collected.length;
    unknown.wantsColumn = false;
    if (observe) unknown.refusals = [];
    try {
      const cellsBefore = usedCellBytes();
      const records = reader.read(loader.page, index, start, end);
      if (records.length === 0) return true;
      const valueBytes = usedCellBytes() - cellsBefore - records.length * this.root.size;
      this.format.add(records, this.taken, end - start + valueBytes);
      this.rowCount += records.length;
      if (unknown.wantsColumn && this.sampler) this.withNewKeys.push({ page: loader.page, index });
      observe?.onRecords(records, this.taken);
    } catch (error) {
      unknown.collected.length = collectedBefore;
      if (error === SCAN_AGAIN) {
        loader.load(index, start);
        return this.readMessage(loader, index, start, end);
      }
      if (error instanceof Full && this.taken > 0) return false;
      this.reject(this.explain(error, loader, index, start, end));
    }
    return true;
  }

  /** A damaged message is reported as such, and not for whatever the damage made of some value before it. */
  private explain(error: unknown, loader: PageLoader, index: number, start: number, end: number): Rejection {
    const own = rejectionOf(error, start, end);
    if (error instanceof Full) return own;
    // The scan has unescaped strings in place.
    loader.load(index, start);
    const isFinal = error instanceof Malformed ? error.at <= end : this.reader.isRaw;
    const rejection = isFinal ? own : (syntaxProblem(this.rows, start, end) ?? own);
    if (rejection.cause === 'unknownField')
      this.observe?.onUnknownFields(
        this.reader.unknown.refusals!.map((each) => each.rejection),
        this.taken,
      );
    // Changes are taken out of Kafka Connect's envelope, so that is not why they lack or have a field.
    if (this.isMirror && rejection.cause !== 'malformedMessage') return rejection;
    return recognise(rejection, this.rows, bytes.subarray(start, end));
  }

  private reject(rejection: Rejection): void {
    this.rejected.push({ index: this.taken, ...rejection });
  }
}

function syntaxProblem(rows: RowsSpec, start: number, end: number): Rejection | undefined {
  for (const document of documentsOf(rows, start, end)) {
    const error = syntaxError(document.start, document.end);
    if (error) return error.rejection(start, end);
  }
  return undefined;
}
