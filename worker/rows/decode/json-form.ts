// What the JSON forms of Protobuf and Avro have in common. Each `write` function writes at `to` and returns the end.
import { headerText } from '../../iggy/headers.ts';
import { writeFloat, writeInteger } from '../cells/digits.ts';
import { Full, MAX_MESSAGE_BYTES, memory, REGISTER } from '../cells/memory.ts';
import { storeSafeInteger } from '../cells/numbers.ts';

const { view, bytes } = memory;

/** Some values take no bytes on the wire, so a small payload can stand for a vast text. */
export const JSON_TOO_LONG = new Full(
  `The JSON form of the message passes the limit of ${MAX_MESSAGE_BYTES} bytes (9 MiB).`,
);

export function writeWhole(value: number, to: number): number {
  storeSafeInteger(REGISTER, value, 8);
  return writeInteger(REGISTER, to);
}

export function writeDouble(value: number, to: number): number {
  if (!Number.isFinite(value)) return to + bytes.write(`"${value}"`, to, 'latin1');
  if (Object.is(value, -0)) return to + bytes.write('-0', to, 'latin1');
  if (Number.isSafeInteger(value)) return writeWhole(value, to);
  return Number.isInteger(value) ? to + bytes.write(String(value), to, 'latin1') : writeFloat(value, to);
}

/** Returns the shortest double that names the 32-bit float in REGISTER: 0.1, and not 0.10000000149011612. */
export function shortFloat(): number {
  const value = view.getFloat32(REGISTER, true);
  for (let scale = 1; scale <= 1e6 && Math.abs(value) < 1e6; scale *= 10) {
    const short = Math.round(value * scale) / scale;
    if (Math.fround(short) === value) return short;
  }
  return Number(headerText({ kind: 'float32', value: bytes.subarray(REGISTER, REGISTER + 4) }));
}
