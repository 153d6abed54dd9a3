// Messages become rows in this one block of memory. Encoding never waits, so every table shares it, and the system
// backs only the pages that get used. A position anywhere in this folder is a byte address in this block.
//
//   INPUT    payloads, each followed by a zero byte, which no JSON may hold and so ends every scan
//   CELLS    the values found in them (see field.ts)
//   OUTPUT   what a store's format makes of the cells
//   SCRATCH  bytes that are needed for a moment
//
// Hot modules copy `memory.view` into a constant of their own: V8 compiles that, but not an import, to an address.

const MIB = 1024 * 1024;
/** Scans and copies move several bytes at a time, and may pass the end of what they work on. */
const SLACK = 64;
/** Up to these lengths, a loop copies faster than a call does. */
const SHORT_TEXT = 256;
const SHORT_PAYLOAD = 640;

export const MAX_MESSAGE_BYTES = 9 * MIB;
/** A pass begins no message past this point of INPUT. */
export const PASS_INPUT_BYTES = 4 * MIB;
const CELL_BYTES = 32 * MIB;

const CELLS = PASS_INPUT_BYTES + MAX_MESSAGE_BYTES + MIB;
export const OUTPUT = CELLS + CELL_BYTES + SLACK;
export const OUTPUT_END = OUTPUT + 10 * MIB;
export const SCRATCH = OUTPUT_END + SLACK;
export const SCRATCH_BYTES = 2 * MAX_MESSAGE_BYTES;
/** These eight bytes pass one 64-bit number between functions, which needs no BigInt. */
export const REGISTER = SCRATCH + SCRATCH_BYTES;

const block = new ArrayBuffer(REGISTER + SLACK);
export const memory = { view: new DataView(block), bytes: Buffer.from(block) };
const { view, bytes } = memory;

/** This is thrown when a limit on memory is reached. It is no Error, since a stack trace costs more than many rows. */
export class Full {
  /** The rejection gives this reason if the message does not fit even alone. */
  readonly reason: string;

  constructor(reason: string) {
    this.reason = reason;
  }
}

const CELLS_FULL = new Full(
  `The message has too many values: unpacked, they pass the limit of ${CELL_BYTES / MIB} MiB.`,
);

export function requestFull(maxBytes: number): Full {
  return new Full(
    `What this message alone becomes is larger than the limit of ${maxBytes} bytes for one request.`,
  );
}

let nextCell = CELLS;

/** Returns the address of `size` zero bytes, which last until `freeCells`. */
export function allocate(size: number): number {
  const address = nextCell;
  const end = address + ((size + 3) & ~3);
  if (end > CELLS + CELL_BYTES) throw CELLS_FULL;
  nextCell = end;
  return address;
}

export function usedCellBytes(): number {
  return nextCell - CELLS;
}

export function freeCells(): void {
  bytes.fill(0, CELLS, nextCell);
  nextCell = CELLS;
}

/** Copies a payload to `at`, puts a zero byte after it, and returns its end. */
export function load(payload: Uint8Array, at: number): number {
  const end = at + payload.length;
  bytes.set(payload, at);
  view.setUint8(end, 0);
  return end;
}

export function viewOf({ buffer, byteOffset, length }: Uint8Array): DataView {
  return new DataView(buffer, byteOffset, length);
}

/** Copies exactly these bytes from outside the block, and returns their end. Node's own calls each make an object. */
export function copyIn(source: DataView, start: number, end: number, to: number): number {
  const length = end - start;
  if (length > SHORT_PAYLOAD) bytes.set(new Uint8Array(source.buffer, source.byteOffset + start, length), to);
  else if (length < 8)
    for (let at = 0; at < length; at++) view.setUint8(to + at, source.getUint8(start + at));
  else {
    for (let at = 0; at < length - 8; at += 8)
      view.setBigInt64(to + at, source.getBigInt64(start + at, true), true);
    view.setBigInt64(to + length - 8, source.getBigInt64(end - 8, true), true);
  }
  return to + length;
}

/** Optimised code moves the eight bytes in a register, and makes no BigInt. */
export function copyEight(from: number, to: number): void {
  view.setBigInt64(to, view.getBigInt64(from, true), true);
}

/** Copies up to 16 bytes too many, which whatever is written next overwrites. Most values take one round. */
export function copyShort(start: number, end: number, to: number): void {
  do {
    copyEight(start, to);
    copyEight(start + 8, to + 8);
    to += 16;
  } while ((start += 16) < end);
}

/** Copies any length, and returns the copy's end. Like `copyShort`, it may write up to 16 bytes too many. */
export function copy(start: number, end: number, to: number): number {
  if (end - start <= SHORT_TEXT) copyShort(start, end, to);
  else bytes.copyWithin(to, start, end);
  return to + end - start;
}

/** Returns whether the text between `start` and `end` is these bytes. */
export function hasBytes(start: number, end: number, text: Uint8Array): boolean {
  if (end - start !== text.length) return false;
  if (text.length > SHORT_TEXT) return bytes.compare(text, 0, text.length, start, end) === 0;
  for (let at = 0; at < text.length; at++) if (view.getUint8(start + at) !== text[at]) return false;
  return true;
}

/** Marks the quotes, backslashes and control characters among four bytes. Only the first mark is reliable. */
export function specialBytes(word: number): number {
  // A subtraction sets a byte's top bit where the byte was smaller. The first xor moves the quote below the space.
  const borrows = ((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return borrows & ~word & 0x80808080;
}

/** Returns the index of the first byte that has a bit set, in a little-endian word. */
export function firstMarkedByte(word: number): number {
  return (31 - Math.clz32(word & (~word + 1))) >> 3;
}
