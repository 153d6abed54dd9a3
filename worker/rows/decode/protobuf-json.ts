// This module writes a Protobuf message as ProtoJSON, with the options to keep zero values and the names of the .proto
// file. A field that the type lacks becomes a key, so that rows.unknownFields decides.
import { isUtf8 } from 'node:buffer';
import type protobuf from 'protobufjs';
import { ASCII } from '../../runtime/ascii.ts';
import { writeFraction, writeTimestamp } from '../cells/digits.ts';
import { END_OF_TIME, FIRST_SECOND } from '../cells/instants.ts';
import { quote, writeComma } from '../cells/json-text.ts';
import { copyIn, memory, REGISTER, SCRATCH } from '../cells/memory.ts';
import * as form from './binary-format.ts';
import { type FieldPlan, type MessagePlan, planMessage } from './protobuf-plan.ts';
import { readNumber, writeNumber } from './protobuf-scalars.ts';
import * as wire from './protobuf-wire.ts';

const { view, bytes } = memory;
const { entries, stack, wireField, START, END, WIRE_TYPE, NEXT, WIRE } = wire.state;
const { appendField, newOccurrence, newLists, readField } = wire;
const { close, nest, Undecodable, within, writeBytes, writeLiteral, writeString } = form;

const { OPEN_ARRAY, OPEN_OBJECT } = ASCII;
const LONGEST_DURATION = 315_576_000_000;
const MISMATCH = new Undecodable(
  'a field is not encoded as its type says, so the producer may use another type',
);

export function defaultJsonName(name: string): string {
  return name.replace(/_+(.?)/g, (_, letter: string) => letter.toUpperCase());
}

/** Returns the last occurrence in a list, which for a scalar is the one that counts. Entry 0 is an empty value. */
function last(list: number, wireType: number): number {
  const entry = entries[list] === 0 ? 0 : entries[list + 1]!;
  if (entry !== 0 && entries[entry + WIRE_TYPE] !== wireType) throw MISMATCH;
  return entry;
}

function loadNumber(entry: number): void {
  if (entry === 0) view.setFloat64(REGISTER, 0);
  else readNumber(entries[entry + WIRE_TYPE]!, entries[entry + START]!, entries[entry + END]!);
}

function textOf(entry: number): string {
  const text = bytes.subarray(entries[entry + START], entries[entry + END]);
  if (!isUtf8(text)) throw new Undecodable('a string is not valid UTF-8');
  return text.toString();
}

function occurrences(list: number): number[] {
  const found = [];
  for (let entry = entries[list]!; entry !== 0; entry = entries[entry + NEXT]!) found.push(entry);
  return found;
}

function append(text: string, to: number): number {
  within(to + Buffer.byteLength(text));
  return to + bytes.write(text, to);
}

function comma(to: number): number {
  return writeComma(within(to));
}

/** Each method writes at `to` and returns the end. A container writes a comma before each member, and `close` ends it. */
export class JsonWriter {
  private readonly root: MessagePlan;
  private readonly types: ReadonlyMap<string, protobuf.Type>;
  /** For the message last indexed, this has the list of each field that its type lacks, by field number. */
  private unknown: Map<number, number> | undefined;

  /** `types`, by full name, are those that an Any may hold. */
  constructor(type: protobuf.Type, types: ReadonlyMap<string, protobuf.Type>) {
    this.root = planMessage(type);
    this.types = types;
  }

  /** Throws an Undecodable or a Full. Whoever reads the JSON checks its UTF-8, as for any payload. */
  write(source: DataView, start: number, end: number, to: number): number {
    form.beginOutput(to);
    stack.top = 4;
    const whole = newOccurrence(SCRATCH, copyIn(source, start, end, SCRATCH), WIRE.delimited);
    return within(this.message(this.root, whole, false, to));
  }

  /** Lists the occurrences of each field. Unless `alone` is set, the entries after `entry` are merged into it. */
  private index(plan: MessagePlan, entry: number, alone: boolean): number {
    const lists = newLists(plan.fields.length);
    this.unknown = undefined;
    for (; entry !== 0; entry = alone ? 0 : entries[entry + NEXT]!) {
      const wireType = entries[entry + WIRE_TYPE];
      if (wireType !== WIRE.delimited && wireType !== WIRE.group) throw MISMATCH;
      for (let at = entries[entry + START]!, end = entries[entry + END]!; at < end;) {
        at = readField(at, end);
        const field = plan.byNumber[wireField.number];
        // Setting one member of a oneof clears the others.
        if (field && field.oneofSiblings.length > 0)
          for (const sibling of field.oneofSiblings) entries[lists + sibling] = 0;
        appendField(field ? lists + field.list : this.unknownList(wireField.number));
      }
    }
    return lists;
  }

  private unknownList(number: number): number {
    this.unknown ??= new Map();
    if (!this.unknown.has(number)) this.unknown.set(number, newLists(1));
    return this.unknown.get(number)!;
  }

  private message(plan: MessagePlan, entry: number, alone: boolean, to: number): number {
    nest(1);
    const { top } = stack;
    const lists = this.index(plan, entry, alone);
    to = plan.special === undefined ? this.members(plan, lists, to) : this.special(plan, lists, to);
    stack.top = top;
    nest(-1);
    return to;
  }

  private members({ fields }: MessagePlan, lists: number, start: number): number {
    const { unknown } = this;
    let to = start;
    for (const field of fields) {
      if (field.hasPresence && entries[lists + field.list] === 0) continue;
      to = this.field(field, lists + field.list, writeLiteral(field.key, to));
    }
    return close(OPEN_OBJECT, start, unknown ? this.unknownMembers(unknown, to) : to);
  }

  private unknownMembers(lists: ReadonlyMap<number, number>, to: number): number {
    for (const [number, list] of lists) {
      const open = (to = append(`,"[${number}]":`, to));
      for (const entry of occurrences(list))
        to = writeBytes(entries[entry + START]!, entries[entry + END]!, comma(to));
      to = close(OPEN_ARRAY, open, to);
    }
    return to;
  }

  private field(field: FieldPlan, list: number, start: number): number {
    const { shape, message, wireType } = field;
    if (shape === 'map') return this.map(message!, list, start);
    if (shape === 'single')
      return message
        ? this.message(message, entries[list]!, false, start)
        : this.scalar(field, last(list, wireType), start);
    let to = start;
    for (let entry = entries[list]!; entry !== 0; entry = entries[entry + NEXT]!) {
      if (message) to = this.message(message, entry, true, comma(to));
      else if (entries[entry + WIRE_TYPE] === wireType) to = this.scalar(field, entry, comma(to));
      else if (entries[entry + WIRE_TYPE] !== WIRE.delimited) throw MISMATCH;
      else {
        for (let at = entries[entry + START]!, end = entries[entry + END]!; at < end;) {
          at = readNumber(wireType, at, end);
          to = writeNumber(field, comma(to));
        }
      }
    }
    return close(OPEN_ARRAY, start, to);
  }

  private scalar(field: FieldPlan, entry: number, to: number): number {
    if (field.wireType === WIRE.delimited) {
      const start = entries[entry + START]!;
      const end = entries[entry + END]!;
      return field.type === 'string' ? writeString(start, end, to) : writeBytes(start, end, to);
    }
    loadNumber(entry);
    return writeNumber(field, to);
  }

  /** Where several entries of a map have one key, the last counts. */
  private map(plan: MessagePlan, list: number, start: number): number {
    const [key, value] = [plan.byNumber[1]!, plan.byNumber[2]!];
    const members = new Map<string, number>();
    for (const entry of occurrences(list)) {
      const lists = this.index(plan, entry, true);
      const text = bytes.toString('latin1', start, within(this.field(key, lists + key.list, start)));
      const name = text.startsWith('"') ? text : `"${text}"`;
      // A replaced value is written and dropped, so that damage in it is still found.
      if (members.has(name)) this.field(value, members.get(name)!, start);
      members.set(name, lists + value.list);
    }
    let to = start;
    for (const [text, valueList] of members) {
      within(to + text.length);
      to = this.field(value, valueList, to + bytes.write(`,${text}:`, to, 'latin1'));
    }
    return close(OPEN_OBJECT, start, to);
  }

  private special({ special, fields }: MessagePlan, lists: number, to: number): number {
    if (special === 'Timestamp' || special === 'Duration') return this.time(special, lists, to);
    if (special === 'Any') return this.any(lists, to);
    if (special === 'FieldMask') {
      const paths = occurrences(lists).map((entry) => textOf(entry));
      return append(JSON.stringify(defaultJsonName(paths.join(','))), to);
    }
    const field = fields.find(({ list }) => special !== 'Value' || entries[lists + list] !== 0);
    return field ? this.field(field, lists + field.list, to) : append('null', to);
  }

  private time(name: string, lists: number, to: number): number {
    loadNumber(last(lists, WIRE.varint));
    const seconds = view.getInt32(REGISTER + 4, true) * 2 ** 32 + view.getUint32(REGISTER, true);
    loadNumber(last(lists + 4, WIRE.varint));
    const nanos = view.getInt32(REGISTER, true);
    const inRange =
      name === 'Duration'
        ? Math.abs(seconds) <= LONGEST_DURATION && seconds * nanos >= 0
        : seconds >= FIRST_SECOND && seconds < END_OF_TIME && nanos >= 0;
    if (!inRange || Math.abs(nanos) >= 1e9) throw new Undecodable(`a ${name} is out of range`);
    if (name === 'Duration') {
      to = append(`"${seconds < 0 || nanos < 0 ? '-' : ''}${Math.abs(seconds)}`, to);
      return append('s"', nanos === 0 ? to : writeFraction(Math.abs(nanos), to, 3));
    }
    return quote(to, writeTimestamp(seconds, nanos, to + 1, 3));
  }

  private any(lists: number, start: number): number {
    const [urlEntry, value] = [last(lists, WIRE.delimited), last(lists + 4, WIRE.delimited)];
    if (urlEntry === 0 && value === 0) return append('{}', start);
    const url = textOf(urlEntry);
    const type = this.types.get(url.slice(url.lastIndexOf('/') + 1));
    if (!type) throw new Undecodable('an Any holds a type that is not among the definitions');
    const plan = planMessage(type);
    const inner = append(`{"@type":${JSON.stringify(url)}${plan.special ? ',"value":' : ''}`, start);
    const to = this.message(plan, value, true, inner);
    if (plan.special) return append('}', to);
    // The message's own members follow the type, in the same object.
    if (to === inner + '{}'.length) return append('}', inner);
    comma(inner);
    return to;
  }
}
