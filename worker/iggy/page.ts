// The messages of one poll, as columns. They wait in memory by the ten thousand, where an object for each would cost
// the garbage collector more than all other work.
import { acquire, recycle } from '../runtime/release.ts';
import type { Message, MessageMark, PartitionName } from './client.ts';
import { formatHeaders, parseHeaders } from './headers.ts';
import { MalformedReply } from './transport.ts';

/** The numbers in a message's row. The producer's time may need all 64 bits, so its last digits stand apart. */
const OFFSET = 0;
const TIMESTAMP = 1;
const ORIGIN_HIGH = 2;
const ORIGIN_LOW = 3;
const PAYLOAD_START = 4;
const PAYLOAD_END = 5;
const ID_END = 6;
/** An id begins where the headers of the message before it end. */
const HEADERS_END = 7;
const ROW = 8;

export const ORIGIN_DIGITS = 8;
const ORIGIN_UNIT = 10n ** BigInt(ORIGIN_DIGITS);
const LONGEST_ID = 39;
const WORD_BYTES = 8;
/** About what the objects of a page take. */
const OBJECT_BYTES = 800;
const NO_SOURCE: PartitionName = { stream: '', topic: '', partition: 0 };

export class Page implements Iterable<Message> {
  readonly source: PartitionName;
  readonly length: number;
  /** The payloads lie here in rising order, perhaps with one or two bytes between them. */
  readonly payloads: Buffer;
  /** Each message's id in decimal digits, followed by its headers as `formatHeaders` gives them. */
  readonly ids: Buffer;
  /** The memory that the page keeps alive until `release`, with unused room and with what `from` has left out. */
  readonly footprint: number;
  private readonly rows: Float64Array;
  private readonly start: number;

  /** Pages come from a PageBuilder, from `of`, `around` and `from`. */
  constructor(
    columns: Pick<PageBuilder, 'source' | 'payloads' | 'ids' | 'rows'>,
    start: number,
    end: number,
  ) {
    this.source = columns.source;
    this.payloads = columns.payloads;
    this.ids = columns.ids;
    this.rows = columns.rows;
    this.start = start;
    this.length = end - start;
    this.footprint = OBJECT_BYTES + this.payloads.length + this.ids.length + this.rows.buffer.byteLength;
  }

  /** Copies messages, which must all have one source. */
  static of(messages: readonly Message[]): Page {
    const payloadBytes = messages.reduce((sum, { payload }) => sum + payload.length, 0);
    const builder = new PageBuilder(messages[0]?.source ?? NO_SOURCE, messages.length, payloadBytes);
    let end = 0;
    for (const message of messages)
      builder.add(message, end, (end += message.payload.copy(builder.payloads, end)));
    return builder.finish();
  }

  /** Makes a page of one message without a copy. The page takes over all the memory that the payload lies in. */
  static around(message: Message): Page {
    const { buffer, byteOffset, length } = message.payload;
    const builder = new PageBuilder(message.source, 1, 0);
    builder.payloads = Buffer.from(buffer);
    builder.add(message, byteOffset, byteOffset + length);
    return builder.finish();
  }

  get first(): Message | undefined {
    return this.length > 0 ? this.message(0) : undefined;
  }

  get last(): Message | undefined {
    return this.length > 0 ? this.message(this.length - 1) : undefined;
  }

  offset(index: number): number {
    return this.cell(index, OFFSET);
  }

  timestamp(index: number): number {
    return this.cell(index, TIMESTAMP);
  }

  payloadStart(index: number): number {
    return this.cell(index, PAYLOAD_START) | 0;
  }

  payloadEnd(index: number): number {
    return this.cell(index, PAYLOAD_END) | 0;
  }

  payloadBytes(index: number): number {
    return this.payloadEnd(index) - this.payloadStart(index);
  }

  idStart(index: number): number {
    return this.start + index === 0 ? 0 : this.headersEnd(index - 1);
  }

  idEnd(index: number): number {
    return this.cell(index, ID_END) | 0;
  }

  /** The text of the headers runs from `idEnd` to here. */
  headersEnd(index: number): number {
    return this.cell(index, HEADERS_END) | 0;
  }

  hasHeaders(index: number): boolean {
    return this.headersEnd(index) > this.idEnd(index);
  }

  /** The headers are parsed at each call, and keep no hold on the page. */
  headers(index: number): Message['headers'] {
    return this.hasHeaders(index)
      ? parseHeaders(this.ids.toString('utf8', this.idEnd(index), this.headersEnd(index)))
      : [];
  }

  /** The mark keeps no hold on the page. */
  mark(index: number): MessageMark {
    return {
      offset: BigInt(this.offset(index)),
      timestamp: BigInt(this.timestamp(index)),
      id: this.ids.toString('latin1', this.idStart(index), this.idEnd(index)),
    };
  }

  /** The message's payload is a view of the page, and is empty after `release`. */
  message(index: number): Message {
    const { offset, timestamp, id } = this.mark(index);
    return {
      source: this.source,
      offset,
      timestamp,
      originTimestamp:
        BigInt(this.cell(index, ORIGIN_HIGH)) * ORIGIN_UNIT + BigInt(this.cell(index, ORIGIN_LOW)),
      id,
      headers: this.headers(index),
      payload: this.payloads.subarray(this.payloadStart(index), this.payloadEnd(index)),
    };
  }

  /** Gives a view of the messages from this one on, which shares the page's memory. */
  from(index: number): Page {
    const { source, payloads, ids, rows, start, length } = this;
    return new Page({ source, payloads, ids, rows }, start + index, start + length);
  }

  /** Gives up the memory of the page and of all its views. Only `source`, `length` and `footprint` stay valid. */
  release(): void {
    recycle(this.payloads);
    recycle(this.ids);
    recycle(new Uint8Array(this.rows.length > 0 ? this.rows.buffer : new ArrayBuffer(0)));
  }

  *[Symbol.iterator](): Iterator<Message> {
    for (let index = 0; index < this.length; index++) yield this.message(index);
  }

  private cell(index: number, column: number): number {
    return this.rows[(this.start + index) * ROW + column]!;
  }
}

/** Fills a page. For each message: `begin` and `setOrigin`; its id's text, `endId`, its headers' text; then `end`. */
export class PageBuilder {
  readonly source: PartitionName;
  readonly rows: Float64Array;
  /** The caller writes into these buffers itself. */
  payloads: Buffer;
  ids: Buffer;
  /** A view of `ids`. */
  private text: DataView;
  private textBytes = 0;
  /** The messages that have been ended. */
  length = 0;

  /** The count is a limit. The bytes are a first size, which `reservePayloads` can raise. */
  constructor(source: PartitionName, count: number, payloadBytes: number) {
    this.source = source;
    this.rows = new Float64Array(acquire(count * ROW * 8).buffer, 0, count * ROW);
    this.payloads = acquire(payloadBytes);
    this.ids = acquire(count && count * LONGEST_ID + WORD_BYTES);
    this.text = new DataView(this.ids.buffer);
  }

  /** Adds a whole message whose payload the caller has put into `payloads`. */
  add(
    { offset, timestamp, originTimestamp, id, headers }: Message,
    payloadStart: number,
    payloadEnd: number,
  ): void {
    this.begin(Number(offset), Number(timestamp), payloadStart, payloadEnd);
    this.setOrigin(...originParts(originTimestamp));
    this.addText(id);
    this.endId();
    this.addText(formatHeaders(headers));
    this.end();
  }

  begin(offset: number, timestamp: number, payloadStart: number, payloadEnd: number): void {
    if (offset > Number.MAX_SAFE_INTEGER || timestamp > Number.MAX_SAFE_INTEGER) {
      throw new MalformedReply('it has an offset or a server time past 2^53');
    }
    const { rows } = this;
    const row = this.length * ROW;
    if (row >= rows.length) throw new MalformedReply('its count is not the number of its messages');
    rows[row + OFFSET] = offset;
    rows[row + TIMESTAMP] = timestamp;
    rows[row + PAYLOAD_START] = payloadStart;
    rows[row + PAYLOAD_END] = payloadEnd;
  }

  setOrigin(high: number, low: number): void {
    this.rows[this.length * ROW + ORIGIN_HIGH] = high;
    this.rows[this.length * ROW + ORIGIN_LOW] = low;
  }

  /** Makes room for more bytes of payloads after those that are used. */
  reservePayloads(used: number, bytes: number): Buffer {
    return (this.payloads = this.withRoom(this.payloads, used, bytes));
  }

  addText(text: string): void {
    if (text === '') return;
    this.reserveText(Buffer.byteLength(text));
    this.textBytes += this.ids.write(text, this.textBytes);
  }

  /** The copy moves eight bytes at a time, which for an id is faster than a call, so `from` must go on past `end`. */
  addBytes(from: DataView, start: number, end: number): void {
    const text = this.reserveText(end - start + WORD_BYTES);
    for (let at = start, to = this.textBytes; at < end; at += WORD_BYTES, to += WORD_BYTES)
      text.setBigInt64(to, from.getBigInt64(at, true), true);
    this.textBytes += end - start;
  }

  endId(): void {
    this.rows[this.length * ROW + ID_END] = this.textBytes;
  }

  end(): void {
    this.rows[this.length++ * ROW + HEADERS_END] = this.textBytes;
  }

  finish(): Page {
    return new Page(this, 0, this.length);
  }

  private reserveText(bytes: number): DataView {
    const ids = this.withRoom(this.ids, this.textBytes, bytes);
    if (ids !== this.ids) this.text = new DataView((this.ids = ids).buffer);
    return this.text;
  }

  /** A buffer that is full grows to what the messages so far suggest for all of them, within reason. */
  private withRoom(buffer: Buffer, used: number, bytes: number): Buffer {
    const needed = used + bytes;
    if (needed <= buffer.length) return buffer;
    const expected = (needed * this.rows.length) / ROW / Math.max(this.length, 1);
    const larger = acquire(Math.ceil(Math.max(needed * 1.25, Math.min(expected * 1.05, needed + 2 ** 20))));
    buffer.copy(larger, 0, 0, used);
    recycle(buffer);
    return larger;
  }
}

export function originParts(micros: bigint): [high: number, low: number] {
  return [Number(micros / ORIGIN_UNIT), Number(micros % ORIGIN_UNIT)];
}
