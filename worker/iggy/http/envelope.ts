// An EnvelopeReader reads the reply to a poll into a page as it arrives, so that the reply itself is never held. Every
// message passes through it. It knows just the layout that Iggy writes; replies.ts reads any other, slowly.
//
//   {"partition_id":0,"current_offset":9,"count":1,"messages":[{"header":{"checksum":1,"id":2,"offset":9,
//   "timestamp":3,"origin_timestamp":4,"user_headers_length":0,"payload_length":1,"reserved":0},"payload":"YQ==",
//   "user_headers":[]}]}
import type { PartitionName } from '../client.ts';
import { ORIGIN_DIGITS, type Page, PageBuilder } from '../page.ts';

export class UnusualLayout extends Error {}

/** A piece is small enough to stay in the processor's cache, and for a string of it to be a cheap allocation. */
const PIECE_BYTES = 64 * 1024;
/** The lookahead exceeds the start of the reply, and the text between two payloads if that has no headers. */
const LOOKAHEAD = 512;
/** Every real message has more text than this around its payload. */
const ENVELOPE_BYTES = 200;
const START = /^\{[^[]*"partition_id":(\d+),"current_offset":\d+,"count":(\d{1,7}),"messages":\[/;
const [QUOTE, COMMA, ZERO, PADDING, ZERO_BITS, CLOSING] = [0x22, 0x2c, 0x30, 0x3d, 0x41, 0x5d];

// All readers work in this one buffer, each within one call.
const text = Buffer.allocUnsafeSlow(PIECE_BYTES + 3 * LOOKAHEAD);
const view = new DataView(text.buffer);

/** Builds a matcher for text of 8 bytes or more. It compares 8 at a time as doubles, since no ASCII reads as NaN. */
function literal(expected: string): (at: number) => number {
  const bytes = Buffer.from(expected);
  const last = bytes.length - 8;
  const words = Array.from({ length: Math.ceil(last / 8) }, (_, word) => bytes.readDoubleLE(word * 8));
  const lastWord = bytes.readDoubleLE(last);
  return (at) => {
    for (let word = 0; word < words.length; word++)
      check(view.getFloat64(at + word * 8, true) === words[word]);
    check(view.getFloat64(at + last, true) === lastWord);
    return at + last + 8;
  };
}

const pastChecksumKey = literal('{"header":{"checksum":');
const pastOffsetKey = literal(',"offset":');
const pastTimestampKey = literal(',"timestamp":');
const pastOriginKey = literal(',"origin_timestamp":');
const pastHeadersLengthKey = literal(',"user_headers_length":');
const pastPayloadLengthKey = literal(',"payload_length":');
const pastReservedKey = literal(',"reserved":');
const pastPayloadKey = literal('},"payload":"');
const pastHeadersKey = literal('","user_headers":');
const pastHeaderKey = literal('[{"key":{"kind":"');
const ID_KEY = Buffer.from('"id"').readInt32LE();

export class EnvelopeReader {
  private readonly source: PartitionName;
  private readonly size: number;
  private page!: PageBuilder;
  private count = 0;
  private part: 'start' | 'message' | 'payload' | 'headersStart' | 'headers' | 'end' | 'done' = 'start';
  /** This buffer holds what the last piece left unread. */
  private readonly rest = Buffer.allocUnsafe(LOOKAHEAD);
  private restBytes = 0;
  /** The current payload has this much base64 left to read. */
  private base64Left = 0;
  private padding = 0;
  private headersCloser = CLOSING;
  /** This much base64 waits at the start of `text`. */
  private base64Length = 0;
  private decodedBytes = 0;

  /** The size is that of the reply, or 0 if it is unknown. */
  constructor(source: PartitionName, size: number) {
    this.source = source;
    this.size = size;
  }

  push(piece: Buffer): void {
    for (let from = 0; from < piece.length; from += PIECE_BYTES) {
      this.read(this.restBytes + piece.copy(text, this.restBytes, from, from + PIECE_BYTES), LOOKAHEAD);
    }
  }

  finish(): Page {
    this.read(this.restBytes, 0);
    check(this.part === 'done' && this.restBytes === 0 && this.page.length === this.count);
    return this.page.finish();
  }

  /** Reads on while more than `lookahead` bytes are left. The zeros past the end match nothing. */
  private read(end: number, lookahead: number): void {
    this.rest.copy(text, 0, 0, this.restBytes);
    text.fill(0, end, end + LOOKAHEAD);
    let at = 0;
    while (end - at > lookahead) {
      if (this.part === 'message') at = this.readMetadata(at);
      if (this.part === 'payload') at = this.gatherBase64(at, end, lookahead);
      else if (this.part === 'headersStart') at = this.beginHeaders(at);
      else if (this.part === 'headers') at = this.copyHeaders(at, end);
      else if (this.part === 'end') at = this.endMessage(at);
      else at = this.readStart(at);
    }
    this.restBytes = text.copy(this.rest, 0, at, end);
    if (this.base64Length > 0) this.decodeBase64();
  }

  private readStart(at: number): number {
    const [whole, partition, count] = START.exec(text.toString('latin1', at, at + LOOKAHEAD - 2)) ?? [];
    check(this.part === 'start' && whole !== undefined);
    this.count = Number(count);
    check(this.count === 0 || Number(partition) === this.source.partition);
    const payloadBytes = Math.max(0, this.size - this.count * ENVELOPE_BYTES) * 0.75;
    this.page = new PageBuilder(this.source, this.count, this.count && Math.ceil(payloadBytes));
    this.part = 'message';
    return this.count > 0 ? at + whole.length : this.endReply(at + whole.length);
  }

  private readMetadata(start: number): number {
    const { page } = this;
    const idKey = pastDigits(pastChecksumKey(start));
    check(text[idKey] === COMMA && view.getInt32(idKey + 1, true) === ID_KEY && text[idKey + 5] === 0x3a);
    let at = pastDigits(idKey + 6);
    page.addBytes(view, idKey + 6, at);
    page.endId();
    let from = pastOffsetKey(at);
    const offset = numberIn(from, (at = pastDigits(from)));
    from = pastTimestampKey(at);
    const timestamp = numberIn(from, (at = pastDigits(from)));
    from = pastOriginKey(at);
    at = pastDigits(from);
    const split = Math.max(from, at - ORIGIN_DIGITS);
    page.setOrigin(numberIn(from, split), numberIn(split, at));
    from = pastPayloadLengthKey(pastDigits(pastHeadersLengthKey(at)));
    const bytes = numberIn(from, (at = pastDigits(from)));
    check(bytes < 2 ** 30);
    const payloadStart = this.decodedBytes + (this.base64Length >> 2) * 3;
    page.begin(offset, timestamp, payloadStart, payloadStart + bytes);
    const groups = ((bytes + 2) / 3) | 0;
    this.base64Left = groups * 4;
    this.padding = groups * 3 - bytes;
    this.part = 'payload';
    return pastPayloadKey(pastDigits(pastReservedKey(at)));
  }

  /**
   * Node decodes base64 only from a string, and a call costs more than a small payload does. So the payloads of a
   * piece are moved together and decoded as one, with zero bits in place of their padding.
   */
  private gatherBase64(at: number, end: number, lookahead: number): number {
    const taken = Math.min(this.base64Left, (end - at) & ~3);
    check(lookahead > 0 || taken === this.base64Left);
    text.copyWithin(this.base64Length, at, at + taken);
    this.base64Length += taken;
    if ((this.base64Left -= taken) === 0) {
      for (let back = 1; back <= this.padding; back++) {
        check(text[this.base64Length - back] === PADDING);
        text[this.base64Length - back] = ZERO_BITS;
      }
      this.part = 'headersStart';
    }
    return at + taken;
  }

  private decodeBase64(): void {
    const bytes = (this.base64Length >> 2) * 3;
    const payloads = this.page.reservePayloads(this.decodedBytes, bytes);
    // Node passes over what is not base64, so that shows as a short result.
    check(
      payloads.write(text.toString('latin1', 0, this.base64Length), this.decodedBytes, bytes, 'base64') ===
        bytes,
    );
    this.decodedBytes += bytes;
    this.base64Length = 0;
  }

  /** Headers are a list, or a block in base64. They are kept as text, which most sinks never look at. */
  private beginHeaders(start: number): number {
    const at = pastHeadersKey(start);
    if (text[at] === CLOSING - 2 && text[at + 1] === CLOSING) return this.endMessage(at + 2);
    this.headersCloser = text[at] === QUOTE ? QUOTE : CLOSING;
    if (this.headersCloser === CLOSING) pastHeaderKey(at);
    this.page.addBytes(view, at, at + 1);
    this.part = 'headers';
    return at + 1;
  }

  private copyHeaders(at: number, end: number): number {
    text[end] = this.headersCloser;
    const closer = text.indexOf(this.headersCloser, at);
    text[end] = 0;
    const next = Math.min(closer + 1, end);
    this.page.addBytes(view, at, next);
    if (closer < end) this.part = 'end';
    return next;
  }

  private endMessage(at: number): number {
    check(text[at] === 0x7d);
    this.page.end();
    this.part = 'message';
    return text[at + 1] === COMMA ? at + 2 : this.endReply(at + 1);
  }

  private endReply(at: number): number {
    check(text.toString('latin1', at, at + 2) === ']}');
    this.part = 'done';
    return at + 2;
  }
}

function check(asExpected: boolean): asserts asExpected {
  if (!asExpected) throw new UnusualLayout();
}

/** Moves past 1 to 39 digits. Four bytes are digits if each is 0x3_, and still is after adding 6. */
function pastDigits(start: number): number {
  let at = start;
  for (; ; at += 4) {
    const word = view.getInt32(at, true);
    const others = ((word & 0xf0f0f0f0) ^ 0x30303030) | (((word + 0x06060606) & 0xf0f0f0f0) ^ 0x30303030);
    if (others === 0) continue;
    at += (31 - Math.clz32(others & -others)) >> 3;
    check(at > start && at - start < 40);
    return at;
  }
}

function numberIn(start: number, end: number): number {
  let value = 0;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const digits = view.getInt32(at, true) & 0x0f0f0f0f;
    const pairs = (Math.imul(digits, 10) + (digits >> 8)) & 0x00ff00ff;
    value = value * 10_000 + ((pairs & 0xff) * 100 + (pairs >> 16));
  }
  for (; at < end; at++) value = value * 10 + (text[at]! - ZERO);
  return value;
}
