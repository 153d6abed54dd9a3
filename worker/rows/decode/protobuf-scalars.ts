// Each `write` function here writes a Protobuf scalar as JSON at `to`, and returns the end.
import { writeInteger } from '../cells/digits.ts';
import { FALSE, quote, TRUE } from '../cells/json-text.ts';
import { memory, REGISTER } from '../cells/memory.ts';
import { shortFloat, writeDouble, writeWhole } from './binary-format.ts';
import type { FieldPlan } from './protobuf-plan.ts';
import { DAMAGED, readVarint, state } from './protobuf-wire.ts';

const { view, bytes } = memory;
const { WIRE } = state;

/** Puts the number at `at` into REGISTER, and returns the position after it. */
export function readNumber(wireType: number, at: number, end: number): number {
  if (wireType === WIRE.varint) return readVarint(at, end);
  const next = at + (wireType === WIRE.fixed64 ? 8 : 4);
  if (next > end) throw DAMAGED;
  view.setInt32(REGISTER, view.getInt32(at, true), true);
  view.setInt32(REGISTER + 4, view.getInt32(at + 4, true), true);
  return next;
}

function writeQuoted(isUnsigned: boolean, to: number): number {
  if (isUnsigned && view.getInt32(REGISTER + 4, true) < 0)
    return to + bytes.write(`"${view.getBigUint64(REGISTER, true)}"`, to, 'latin1');
  return quote(to, writeInteger(REGISTER, to + 1));
}

/** Writes the number in REGISTER. ProtoJSON writes 64-bit integers as strings. */
export function writeNumber({ type, enumNames }: FieldPlan, to: number): number {
  const low = view.getInt32(REGISTER, true);
  const high = view.getInt32(REGISTER + 4, true);
  switch (type) {
    case 'int64':
    case 'sfixed64':
      return writeQuoted(false, to);
    case 'uint64':
    case 'fixed64':
      return writeQuoted(true, to);
    case 'sint64':
      view.setInt32(REGISTER, ((low >>> 1) | (high << 31)) ^ -(low & 1), true);
      view.setInt32(REGISTER + 4, (high >>> 1) ^ -(low & 1), true);
      return writeQuoted(false, to);
    case 'double':
      return writeDouble(view.getFloat64(REGISTER, true), to);
    case 'float':
      return writeDouble(shortFloat(), to);
    case 'null':
      return to + bytes.write('null', to, 'latin1');
    case 'bool':
      return ((low | high) === 0 ? FALSE : TRUE).write(to);
    case 'uint32':
    case 'fixed32':
      return writeWhole(low >>> 0, to);
    case 'sint32':
      return writeWhole((low >>> 1) ^ -(low & 1), to);
    default:
      return enumNames?.get(low)?.write(to) ?? writeWhole(low, to);
  }
}
