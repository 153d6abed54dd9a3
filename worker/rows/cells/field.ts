// A Field describes a column in terms that fit any destination, and says where its value lies in memory.
//
// Every value has a cell: a 32-bit state and then, at `cell + 4`, the value itself.
//
//   text, json, bytes, geography, interval   the addresses of its start and its end
//   integer, float, decimal, bool            little-endian: 64 bits, a double, `DecimalType.bytes`, 32 bits
//   date, time, datetime, timestamp          days since 1970, the second of that day, nanoseconds
//   struct, range                            the cells of its children, each at `cell + child.offset`
//   list                                     a count and the first element's cell; before each element, the next one's
//
// A cell starts as zeros, so what a message leaves out needs no work, and a rejected message needs no undoing.
import type { RowsSpec, ValueFormat } from '../../../crds/rows.ts';
import { allocate, copy, memory, SCRATCH } from './memory.ts';

const { view, bytes } = memory;

export const State = { absent: 0, null: 1, set: 2 } as const;

export type Kind =
  | ('date' | 'time' | 'datetime' | 'timestamp')
  | ('text' | 'json' | 'bytes' | 'geography' | 'interval')
  | ('integer' | 'float' | 'decimal' | 'bool')
  | ('struct' | 'range' | 'list');

export interface DecimalType {
  readonly precision: number;
  readonly scale: number;
  /** The value is stored as a whole number of units this many places after the point. */
  readonly storedScale: number;
  readonly bytes: number;
  readonly halfEven: boolean;
}

export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface FieldSpec {
  readonly name: string;
  readonly kind: Kind;
  /** A required field is never NULL. */
  readonly required?: boolean;
  /** This is true if the destination has a value for the field where the message has none. */
  readonly hasDefault?: boolean;
  /** The children are a struct's fields, a range's start and end, or a list's one element. */
  readonly children?: readonly FieldSpec[];
  /** The limit counts code points for text, and bytes for bytes. */
  readonly maxLength?: number | undefined;
  readonly decimal?: DecimalType;
  /** A timestamp with this flag is sent as 64 bits of nanoseconds, and so has a narrower range. */
  readonly nanoseconds?: boolean;
  /** With this flag, every integer inside a JSON field must fit a signed 64 bits. */
  readonly signedJson?: boolean;
  /** A field whose type Sluice has inferred may neither reject a message nor lose a digit. */
  readonly isInferred?: boolean;
}

const NO_DECIMAL: DecimalType = { precision: 0, scale: 0, storedScale: 0, bytes: 0, halfEven: false };
export const TIME_KINDS: readonly Kind[] = ['date', 'time', 'datetime', 'timestamp'];

/** A required field that nobody reads gets this text, where the empty string is no value of its kind. */
export const BLANK_TEXTS: Partial<Record<Kind, string>> = {
  json: '{}',
  geography: 'POINT(0 0)',
  interval: '0-0 0 0:0:0',
};

export function foldCase(name: string): string {
  return name.toLowerCase();
}

/** Every kind has this one class, so that V8 sees objects of one shape in the scanner. */
export class Field {
  readonly name: string;
  readonly kind: Kind;
  readonly isNumeric: boolean;
  /** The cell of such a field holds the start and the end of some bytes. */
  readonly isSpan: boolean;
  readonly required: boolean;
  readonly hasDefault: boolean;
  readonly maxLength: number;
  readonly decimal: DecimalType;
  readonly nanoseconds: boolean;
  readonly signedJson: boolean;
  readonly isInferred: boolean;
  /** Such a field is inferred, and keeps a time or a list of times to the microsecond. */
  readonly isInferredTime: boolean;
  readonly parent: Field | undefined;
  readonly children: readonly Field[];
  /** A list's element is its child. Any other field is its own element. */
  readonly element: Field;
  /** A message must give a value for each of these children. */
  mandatory: readonly Field[];
  readonly offset: number;
  readonly size: number;
  readonly hashSeed: number;
  /** The depth counts the objects and arrays around the field's value. */
  readonly depth: number;
  /** A list keeps the index of the element being read here, so that a rejection can name it. */
  position = 0;
  /** The next four come from the sink's settings, and decide what an ambiguous value means. */
  format: ValueFormat | undefined = undefined;
  dateOrder: RowsSpec['dateOrder'] = undefined;
  timeZone: string | undefined = undefined;
  nullValues: readonly Buffer[] | undefined = undefined;
  /** With this flag, a value that the field cannot hold goes to the extra column, and leaves the field NULL. */
  collects = false;
  isHashed = false;
  /** This is set once some object has had two keys for one inferred field of this struct. */
  hasCollidingKeys = false;
  /** This is the field's index among the columns that take a path, a header or a constant, or else -1. */
  source = -1;
  /** This is the last name in the path that fills the field. */
  sourceKey: string | undefined = undefined;
  /** These children have a source, or are structs around a field that has one. */
  assigned: readonly Field[] = [];
  /** This is the finest unit among the field's epoch numbers so far, as a power of ten. Seconds are 0. */
  finestEpoch = 0;
  private readonly byName: ReadonlyMap<string, Field> | undefined;

  constructor(spec: FieldSpec, parent?: Field, offset = 0) {
    this.name = spec.name;
    this.kind = spec.kind;
    this.isNumeric = ['integer', 'float', 'decimal'].includes(spec.kind);
    this.isSpan = ['text', 'json', 'bytes', 'geography', 'interval'].includes(spec.kind);
    this.required = spec.required ?? false;
    this.hasDefault = spec.hasDefault ?? false;
    this.maxLength = spec.maxLength ?? 2 ** 30;
    this.decimal = spec.decimal ?? NO_DECIMAL;
    this.nanoseconds = spec.nanoseconds ?? false;
    this.signedJson = spec.signedJson ?? false;
    this.isInferred = spec.isInferred ?? false;
    this.parent = parent;
    this.offset = this.hashSeed = offset;
    this.depth = parent ? parent.depth + 1 : 0;
    let end = 4;
    this.children = (spec.children ?? []).map((childSpec) => {
      const child = new Field(childSpec, this, spec.kind === 'list' ? 0 : end);
      end += child.size;
      return child;
    });
    this.element = (spec.kind === 'list' && this.children[0]) || this;
    this.isInferredTime =
      this.isInferred && TIME_KINDS.includes(this.element.kind) && !this.element.nanoseconds;
    const hasMembers = spec.kind === 'struct' || spec.kind === 'range';
    this.size = hasMembers
      ? end
      : 4 + (TIME_KINDS.includes(spec.kind) ? 12 : Math.max(8, this.decimal.bytes));
    this.mandatory = this.children.filter(
      (child) => child.required && !child.hasDefault && child.kind !== 'list',
    );
    this.byName = hasMembers
      ? new Map(this.children.map((child) => [foldCase(child.name), child]))
      : undefined;
  }

  /** Returns whether a record leaves this field to its default. A REQUIRED column does so for a null too. */
  takesDefault(record: number): boolean {
    if (!this.hasDefault) return false;
    const state = stateOf(record + this.offset);
    return state === State.absent || (state === State.null && this.required && this.kind !== 'list');
  }

  /** Takes over what the same columns of an earlier schema have learned from messages. */
  inherit(earlier: Field): void {
    this.finestEpoch = earlier.finestEpoch;
    for (const child of this.children) {
      const same = earlier.child(child.name);
      if (same) child.element.inherit(same.element);
    }
  }

  /** Finds a child by its name in any letter case. */
  child(name: string): Field | undefined {
    return this.byName?.get(foldCase(name));
  }

  /** Returns a path such as `items[1].qty` for the value being read, or `items.qty` without positions. */
  path(positions = true): string {
    const { parent } = this;
    if (parent?.kind === 'list') return parent.path(positions) + (positions ? `[${parent.position}]` : '');
    return parent ? parent.pathTo(this.name, positions) : '';
  }

  pathTo(name: string, positions = true): string {
    return this.parent ? `${this.path(positions)}.${name}` : name;
  }
}

export function flattened(fields: readonly Field[]): Field[] {
  return fields.flatMap((field) => [field, ...flattened(field.children)]);
}

export function stateOf(cell: number): number {
  return view.getInt32(cell, true);
}

export function setState(cell: number, state: number): void {
  view.setInt32(cell, state, true);
}

export function setSpan(cell: number, start: number, end: number): void {
  view.setInt32(cell + 4, start, true);
  view.setInt32(cell + 8, end, true);
}

/** Copies text that is not in the payload into memory, where a zero byte follows it. */
export function placeText(text: string): Span {
  const start = allocate(Buffer.byteLength(text) + 1);
  return { start, end: start + bytes.write(text, start) };
}

/** Copies a JSON value and the bytes after it, which end a number or mark a null, to where it may be changed. */
export function duplicate(from: number, end: number): Span {
  const start = allocate(end - from + 18);
  return { start, end: copy(from, end + 2, start) - 2 };
}

/** Copies SCRATCH up to `end` to where it lasts as long as the cells do. */
export function keepScratch(end: number): Span {
  const start = allocate(end - SCRATCH);
  for (let at = 0; at < end - SCRATCH; at += 4) view.setInt32(start + at, view.getInt32(SCRATCH + at));
  return { start, end: start + end - SCRATCH };
}

/** Returns the whole seconds since 1970 of a cell that holds a date or a time. */
export function secondsOf(cell: number): number {
  return view.getInt32(cell + 4, true) * 86_400 + view.getInt32(cell + 8, true);
}
