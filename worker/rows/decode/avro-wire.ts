// Each function here reads Avro's binary encoding from SCRATCH and moves `input.at`, or throws an Undecodable.
import { copyIn, memory, REGISTER, SCRATCH, viewOf } from '../cells/memory.ts';
import { Undecodable } from './binary-format.ts';

const { view } = memory;

export const DAMAGED = new Undecodable('it is cut short or damaged, or was written with another schema');

export const input = { at: SCRATCH, end: SCRATCH };

export function begin(data: Uint8Array): void {
  input.at = SCRATCH;
  input.end = copyIn(viewOf(data), 0, data.length, SCRATCH);
}

/** Returns where the bytes begin. */
export function take(length: number): number {
  const start = input.at;
  if (!(length >= 0 && length <= input.end - start)) throw DAMAGED;
  input.at += length;
  return start;
}

/** Puts all 64 bits into REGISTER, and returns the nearest double. */
export function readLong(): number {
  let [low, high] = [0, 0];
  for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
    byte = view.getUint8(take(1));
    if (shift === 63 && byte > 1) throw DAMAGED;
    if (shift < 32) low |= (byte & 0x7f) << shift;
    if (shift >= 28) high |= shift === 28 ? (byte & 0x7f) >> 4 : (byte & 0x7f) << (shift - 32);
  }
  const sign = -(low & 1);
  low = ((low >>> 1) | (high << 31)) ^ sign;
  high = (high >>> 1) ^ sign;
  view.setInt32(REGISTER, low, true);
  view.setInt32(REGISTER + 4, high, true);
  return high === low >> 31 ? low : high * 2 ** 32 + (low >>> 0);
}

export function readInt(): number {
  const value = readLong();
  if (value !== (value | 0)) throw DAMAGED;
  return value;
}

/** Takes bytes or a string, which then ends at `input.at`. */
export function takeSized(): number {
  return take(readLong());
}

/** Reads the count of items in the next block of an array or a map. A negative one is followed by a size. */
export function readBlockCount(): number {
  const count = readLong();
  if (count < 0) readLong();
  return Math.abs(count);
}
