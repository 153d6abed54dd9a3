// This module turns a record into a Protobuf row. Each function writes at `to` and returns the end.
import { writeDateTime, writeFraction, writeTimeOfDay, writeTimestamp } from '../../../rows/cells/digits.ts';
import { type Field, secondsOf, State } from '../../../rows/cells/field.ts';
import { storeTicks } from '../../../rows/cells/instants.ts';
import { copy, copyEight, copyShort, memory, REGISTER } from '../../../rows/cells/memory.ts';
import { protobufType, TYPE } from './descriptor.ts';

const { view, bytes } = memory;
const { set: SET } = State;

const [VARINT, FIXED_64, DELIMITED] = [0, 1, 2];

/** A ValueWriter writes a field that is not a list, or the elements of one. */
export class ValueWriter {
  private readonly field: Field;
  private readonly tag: number;
  readonly isList: boolean;
  private readonly children: readonly ValueWriter[];
  /** The children's offsets have their own array, since writing a wide row is mostly a search of their cells. */
  private readonly offsets: Int32Array;

  /** The root is field 1 of ProtoRows. */
  constructor({ kind, element }: Field, number = 1) {
    const type = protobufType(element);
    const isVarint = type === TYPE.int64 || type === TYPE.int32 || type === TYPE.bool;
    this.field = element;
    this.tag = number * 8 + (isVarint ? VARINT : type === TYPE.double ? FIXED_64 : DELIMITED);
    this.isList = kind === 'list';
    this.children = element.children.map((child, index) => new ValueWriter(child, index + 1));
    this.offsets = Int32Array.from(element.children, ({ offset }) => offset);
  }

  /** Returns something past `limit` if the value does not fit. */
  write(cell: number, to: number, limit: number): number {
    if (to > limit) return to;
    const { field } = this;
    const first = view.getInt32(cell + 4, true);
    const second = view.getInt32(cell + 8, true);
    to = writeVarint(this.tag, 0, to);
    if (field.isSpan) {
      to = writeVarint(second - first, 0, to);
      if (to + second - first <= limit) copy(first, second, to);
      return to + second - first;
    }
    switch (field.kind) {
      case 'integer':
      case 'bool':
        return writeVarint(first, second, to);
      case 'date':
        return writeVarint(first, first >> 31, to);
      case 'float':
        copyEight(cell + 4, to);
        return to + 8;
      case 'decimal':
        return withLength(to, writeDecimal(cell + 4, field.decimal.bytes, to + 1));
      case 'struct':
      case 'range': {
        const end = this.members(cell, to + 1, limit);
        return end > limit ? end : withLength(to, end);
      }
      default:
        if (field.kind !== 'timestamp' || field.nanoseconds)
          return withLength(to, writeTime(field, cell, to + 1));
        storeTicks(cell, false, REGISTER);
        return writeVarint(view.getInt32(REGISTER, true), view.getInt32(REGISTER + 4, true), to);
    }
  }

  private members(record: number, to: number, limit: number): number {
    const { offsets, children } = this;
    for (let index = 0; index < offsets.length; index++) {
      const cell = record + offsets[index]!;
      if (view.getInt32(cell, true) !== SET) continue;
      const child = children[index]!;
      if (!child.isList) to = child.write(cell, to, limit);
      else {
        for (let item = view.getInt32(cell + 8, true); item !== 0; item = view.getInt32(item - 4, true))
          to = child.write(item, to, limit);
      }
    }
    return to;
  }
}

/** `low` and `high` are the two halves of 64 bits. */
function writeVarint(low: number, high: number, to: number): number {
  for (; high !== 0 || low >>> 7 !== 0; high >>>= 7) {
    view.setUint8(to++, low | 0x80);
    low = (low >>> 7) | (high << 25);
  }
  view.setUint8(to, low);
  return to + 1;
}

/** Puts a length before contents for which one byte was left at `to`, moving them if it needs more. */
function withLength(to: number, end: number): number {
  const length = end - to - 1;
  const more = length < 0x80 ? 0 : ((31 - Math.clz32(length)) / 7) | 0;
  if (more > 0) bytes.copyWithin(to + 1 + more, to + 1, end);
  return writeVarint(length, 0, to) + length;
}

/** Writes two's complement, without the high bytes that only repeat the sign. */
function writeDecimal(address: number, size: number, to: number): number {
  while (size > 1 && view.getInt8(address + size - 1) === view.getInt8(address + size - 2) >> 7) size--;
  copyShort(address, address + size, to);
  return to + size;
}

function writeTime({ kind }: Field, cell: number, to: number): number {
  const nanos = view.getInt32(cell + 12, true);
  if (kind === 'timestamp') return writeTimestamp(secondsOf(cell), nanos, to);
  to = kind === 'time' ? writeTimeOfDay(secondsOf(cell), to) : writeDateTime(secondsOf(cell), to);
  return writeFraction(nanos - (nanos % 1000), to, 3);
}
