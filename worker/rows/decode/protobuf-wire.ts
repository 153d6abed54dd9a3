// This module reads Protobuf's wire format in SCRATCH. protobufjs's own decoder would drop unknown fields and replace
// bad UTF-8, both in silence, and would build an object for every message.
import { Full, memory, REGISTER } from '../cells/memory.ts';
import { checkDepth, Undecodable } from './binary-format.ts';

const { view } = memory;

const WIRE = { varint: 0, fixed64: 1, delimited: 2, group: 3, endGroup: 4, fixed32: 5 } as const;
/** This has the size of a fixed-width value, by its wire type. */
const FIXED_BYTES = Int32Array.of(0, 8, 0, 0, 0, 4);
const LONGEST_VARINT = 10;
const MAX_ENTRIES = 1_000_000;

export const DAMAGED = new Undecodable('it is cut short or damaged');
const TOO_MANY = new Full(`The message has too many values: its fields pass the limit of ${MAX_ENTRIES}.`);

/** Puts the varint at `at` into REGISTER as 64 bits, and returns the position after it. */
export function readVarint(at: number, end: number): number {
  let low = 0;
  let high = 0;
  for (let shift = 0; shift < 7 * LONGEST_VARINT && at < end; shift += 7) {
    const byte = view.getUint8(at++);
    if (shift < 32) low |= (byte & 0x7f) << shift;
    if (shift >= 28) high |= shift === 28 ? (byte & 0x7f) >> 4 : (byte & 0x7f) << (shift - 32);
    if (byte >= 0x80) continue;
    view.setInt32(REGISTER, low, true);
    view.setInt32(REGISTER + 4, high, true);
    return at;
  }
  throw DAMAGED;
}

/** This is the field last read. For a length-delimited one or a group, `start` and `end` enclose its contents. */
const wireField = { number: 0, wireType: 0, start: 0, end: 0 };

/** Reads a tag or a length, which must fit 32 bits and mostly is one byte. Its end goes to `wireField.start`. */
function readUnsigned(at: number, limit: number): number {
  const first = view.getUint8(at);
  wireField.start = first < 0x80 ? at + 1 : readVarint(at, limit);
  if (first < 0x80) return first;
  if (view.getInt32(REGISTER + 4, true) !== 0) throw DAMAGED;
  return view.getUint32(REGISTER, true);
}

/** Sets `wireField`, and returns the position after the field. Only inside a group is `depth` above zero. */
export function readField(at: number, limit: number, depth = 0): number {
  const tag = readUnsigned(at, limit);
  const wireType = tag & 7;
  if (tag < 8 || (wireType === WIRE.endGroup && depth === 0) || wireType > WIRE.fixed32) throw DAMAGED;
  if (wireType === WIRE.group) return readGroup(tag >>> 3, wireField.start, limit, depth + 1);
  const size = wireType === WIRE.delimited ? readUnsigned(wireField.start, limit) : FIXED_BYTES[wireType]!;
  let end = wireField.start + size;
  if (wireType === WIRE.varint) while (end <= limit && view.getUint8(end++) >= 0x80);
  if (end > limit || (wireType === WIRE.varint && end > wireField.start + LONGEST_VARINT)) throw DAMAGED;
  wireField.number = tag >>> 3;
  wireField.wireType = wireType;
  return (wireField.end = end | 0);
}

function readGroup(number: number, start: number, limit: number, depth: number): number {
  checkDepth(depth);
  for (let end = start; ;) {
    const next = readField(end, limit, depth);
    if (wireField.wireType !== WIRE.endGroup) end = next;
    else if (wireField.number !== number) throw DAMAGED;
    else {
      Object.assign(wireField, { wireType: WIRE.group, start, end });
      return next;
    }
  }
}

/**
 * The entries say where the fields of the open messages appear. An entry is four numbers, and is known by the index of
 * its first. An occurrence has a start, an end, a wire type and the next occurrence; a list has its first and its
 * last. Entry 0 is none.
 */
const entries = new Int32Array(4 * (MAX_ENTRIES + 1));
const [START, END, WIRE_TYPE, NEXT] = [0, 1, 2, 3];
const stack = { top: 4 };

function newEntries(count: number): number {
  const first = stack.top;
  if ((stack.top += 4 * count) > entries.length) throw TOO_MANY;
  return first;
}

/** Allocates `count` empty lists, one after the other, and returns the first. */
export function newLists(count: number): number {
  const first = newEntries(count);
  for (let list = first; list < first + 4 * count; list += 4) entries[list] = 0;
  return first;
}

export function newOccurrence(start: number, end: number, wireType: number): number {
  const entry = newEntries(1);
  entries[entry + START] = start;
  entries[entry + END] = end;
  entries[entry + WIRE_TYPE] = wireType;
  entries[entry + NEXT] = 0;
  return entry;
}

/** Adds the field last read to a list. */
export function appendField(list: number): void {
  const entry = newOccurrence(wireField.start, wireField.end, wireField.wireType);
  if (entries[list] === 0) entries[list] = entry;
  else entries[entries[list + 1]! + NEXT] = entry;
  entries[list + 1] = entry;
}

/** These are exported as one object, since V8 compiles a module's own constants to their values, but not its exports. */
export const state = { entries, stack, wireField, WIRE, START, END, WIRE_TYPE, NEXT };
