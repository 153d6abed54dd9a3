// This module writes an object's records, uncompressed. A JSON payload is copied and checked in place, never parsed.
import { isUtf8 } from 'node:buffer';
import { StringDecoder } from 'node:string_decoder';
import type { S3Spec } from '../../../crds/s3.ts';
import type { Slice } from '../../engine/destination.ts';
import { headersJson } from '../../iggy/header-json.ts';
import type { Page } from '../../iggy/page.ts';
import { writeFraction, writeInteger } from '../../rows/cells/digits.ts';
import { copyIn, MAX_MESSAGE_BYTES, memory, OUTPUT, REGISTER, viewOf } from '../../rows/cells/memory.ts';
import { storeSafeInteger } from '../../rows/cells/numbers.ts';
import { Malformed } from '../../rows/cells/refusal.ts';
import { checkDocument, skipByteOrderMark } from '../../rows/scan/json.ts';
import { ASCII } from '../../runtime/ascii.ts';

const { view, bytes } = memory;

const { TAB, LINE_FEED, CARRIAGE_RETURN, SPACE, COMMA, OPEN_ARRAY, OPEN_OBJECT } = ASCII;
/** Records leave OUTPUT once they take this much, so that they are still in the cache and the largest has room. */
const CHUNK_BYTES = 256 * 1024;

/** A payload that is not JSON becomes strings of this many of its bytes. */
const PIECE_BYTES = 16 * 1024;

const constant = (text: string): DataView => viewOf(Buffer.from(text));
const put = (text: DataView, to: number): number => copyIn(text, 0, text.byteLength, to);

const OFFSET_KEY = constant('"offset":');
const PAYLOAD_KEY = constant('"payload":');

/** A JSON string cannot hold a line break, so each one can go, and with it the indent that follows. */
function removeBreaks(start: number, end: number, to: number): number {
  let inIndent = false;
  for (let at = start; at < end; at++) {
    const byte = view.getUint8(at);
    inIndent =
      byte === LINE_FEED || byte === CARRIAGE_RETURN || (inIndent && (byte === SPACE || byte === TAB));
    if (!inIndent) view.setUint8(to++, byte);
  }
  return to;
}

/** Yields the rest of a record whose payload is not JSON. It goes in pieces, so a large payload is never copied whole. */
function* quoted(payload: Buffer, closing: string): Generator<Buffer> {
  const isText = isUtf8(payload);
  const decoder = new StringDecoder(isText ? 'utf8' : 'base64');
  for (let at = 0; ; at += PIECE_BYTES) {
    const piece = payload.subarray(at, at + PIECE_BYTES);
    const isLast = at + PIECE_BYTES >= payload.length;
    const text = JSON.stringify(isLast ? decoder.end(piece) : decoder.write(piece)).slice(
      at === 0 ? 0 : 1,
      -1,
    );
    yield Buffer.from(
      isLast ? `${text}","payload_encoding":"${isText ? 'text' : 'base64'}"${closing}` : text,
    );
    if (isLast) return;
  }
}

/** A Rest yields the end of a large record, which bypasses OUTPUT. Each call gives the same bytes. */
type Rest = () => Iterable<Buffer>;

/** Writes the records of one slice, one at a time. */
interface RecordWriter {
  /** Writes at `to` and returns the end. A record that is not all there sets `rest`. */
  write(index: number, to: number, isFirst: boolean): number;
  rest: Rest | undefined;
}

class JsonWriter implements RecordWriter {
  rest: Rest | undefined;
  private readonly s3: S3Spec;
  private readonly page: Page;
  private readonly payloads: DataView;
  /** These two describe all the payloads together, since one search costs far less than one for each. */
  private readonly isAllText: boolean;
  private readonly hasBreaks: boolean;
  private readonly closing: string;
  private readonly closingBytes: DataView;
  private readonly afterTime: DataView;
  private second = NaN;
  private beforeFraction = constant('');

  constructor(s3: S3Spec, { page, indexes }: Slice) {
    const { stream, topic, partition } = page.source;
    const all = page.payloads.subarray(page.payloadStart(indexes[0]!), page.payloadEnd(indexes.at(-1)!));
    this.s3 = s3;
    this.page = page;
    this.payloads = viewOf(page.payloads);
    this.isAllText = isUtf8(all);
    this.hasBreaks = all.includes(LINE_FEED) || all.includes(CARRIAGE_RETURN);
    this.closing = s3.format === 'jsonLines' ? '}\n' : '}';
    this.closingBytes = constant(this.closing);
    this.afterTime = constant(
      `Z","stream":${JSON.stringify(stream)},"topic":${JSON.stringify(topic)},"partition_id":${partition},`,
    );
  }

  write(index: number, to: number, isFirst: boolean): number {
    const { s3, page } = this;
    if (s3.format === 'jsonArray') view.setUint8(to++, isFirst ? OPEN_ARRAY : COMMA);
    view.setUint8(to++, OPEN_OBJECT);
    if (s3.includeMetadata) to = this.writeMetadata(index, to);
    if (s3.includeHeaders && page.hasHeaders(index))
      to += bytes.write(`"headers":${headersJson(page.headers(index))},`, to);
    to = put(PAYLOAD_KEY, to);
    const end = this.writeJson(page.payloadStart(index), page.payloadEnd(index), to);
    if (end !== undefined) return put(this.closingBytes, end);
    const payload = page.payloads.subarray(page.payloadStart(index), page.payloadEnd(index));
    if (payload.length > PIECE_BYTES) this.rest = () => quoted(payload, this.closing);
    else for (const piece of quoted(payload, this.closing)) to += piece.copy(bytes, to);
    return to;
  }

  private writeMetadata(index: number, to: number): number {
    const timestamp = this.page.timestamp(index);
    const micros = timestamp % 1e6;
    if (timestamp - micros !== this.second) {
      this.second = timestamp - micros;
      this.beforeFraction = constant(
        `,"timestamp":"${new Date(this.second / 1000).toISOString().slice(0, 19)}`,
      );
    }
    storeSafeInteger(REGISTER, this.page.offset(index), 8);
    to = put(this.beforeFraction, writeInteger(REGISTER, put(OFFSET_KEY, to)));
    return put(this.afterTime, writeFraction((micros * 1000) | 0, to, 6));
  }

  /** Returns undefined if the payload is not JSON. */
  private writeJson(from: number, until: number, to: number): number | undefined {
    if (until - from > MAX_MESSAGE_BYTES) return undefined;
    const end = copyIn(this.payloads, from, until, to);
    view.setUint8(end, 0);
    const start = skipByteOrderMark(to);
    try {
      checkDocument(start, end);
    } catch (thrown) {
      if (thrown instanceof Malformed) return undefined;
      throw thrown;
    }
    // JSON begins and ends with a whole character, so it is valid UTF-8 if some text around it is.
    if (!this.isAllText && !isUtf8(bytes.subarray(to, end))) return undefined;
    return this.hasBreaks || start > to ? removeBreaks(start, end, to) : end;
  }
}

class RawWriter implements RecordWriter {
  rest: Rest | undefined;
  private readonly page: Page;
  private readonly payloads: DataView;

  constructor(page: Page) {
    this.page = page;
    this.payloads = viewOf(page.payloads);
  }

  write(index: number, to: number): number {
    const start = this.page.payloadStart(index);
    const end = this.page.payloadEnd(index);
    view.setUint32(to, end - start);
    if (end - start < CHUNK_BYTES) return copyIn(this.payloads, start, end, to + 4);
    this.rest = () => [this.page.payloads.subarray(start, end)];
    return to + 4;
  }
}

function lengthOf(rest: Rest): number {
  let length = 0;
  for (const piece of rest()) length += piece.length;
  return length;
}

/** The trailer follows the last record. */
export function trailerOf({ format }: S3Spec): Buffer {
  return Buffer.from(format === 'jsonArray' ? ']' : '');
}

/** Appends as many messages as fit the object, and at least one to an empty object. Returns their number. */
export function appendRecords(
  slice: Slice,
  s3: S3Spec,
  object: { length: number; append(bytes: Buffer): void },
): number {
  const { page, indexes } = slice;
  const writer = s3.format === 'raw' ? new RawWriter(page) : new JsonWriter(s3, slice);
  const maxBytes = s3.rotation.maxBytes - trailerOf(s3).length;
  let [count, to] = [0, OUTPUT];
  for (; count < indexes.length; count++) {
    const isFirst = object.length === 0 && count === 0;
    const end = writer.write(indexes[count]!, to, isFirst);
    const { rest } = writer;
    if (!isFirst && object.length + end - OUTPUT + (rest ? lengthOf(rest) : 0) > maxBytes) break;
    to = end;
    if (!rest && to - OUTPUT < CHUNK_BYTES) continue;
    object.append(bytes.subarray(OUTPUT, to));
    for (const piece of rest?.() ?? []) object.append(piece);
    [to, writer.rest] = [OUTPUT, undefined];
  }
  object.append(bytes.subarray(OUTPUT, to));
  return count;
}
