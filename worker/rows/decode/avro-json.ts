// Avro schemas, as avsc reads them, and the JSON form of their datums. A union is its value alone. avsc's own decoder
// is not used, since it has no bound on what a few bytes may stand for and replaces invalid UTF-8 in silence.
import avro from 'avsc';
import { ASCII } from '../../runtime/ascii.ts';
import { writeInteger } from '../cells/digits.ts';
import { FALSE, Literal, TRUE, writeBase64, writeText } from '../cells/json-text.ts';
import { MAX_MESSAGE_BYTES, memory, REGISTER } from '../cells/memory.ts';
import { type Annotation, logicalWriter, type Write } from './avro-logical.ts';
import {
  begin,
  DAMAGED,
  input,
  NotAvro,
  readBlockCount,
  readInt,
  readLong,
  take,
  takeSized,
} from './avro-wire.ts';
import { JSON_TOO_LONG, shortFloat, writeDouble } from './json-form.ts';

const { view, bytes } = memory;

const { COMMA, COLON, OPEN_ARRAY, OPEN_OBJECT } = ASCII;
const NULL = new Literal('null');
const MAX_DEPTH = 100;

const output = { limit: 0, depth: 0 };
/** The schema of each type that was written as an object, which may name a logical type. */
const annotations = new WeakMap<avro.Type, Annotation>();

export function annotationOf(type: avro.Type): Annotation {
  return annotations.get(type) ?? {};
}

/** Defaults need this type, since avsc's own long is a double and flips the sign of some values past 2^51. */
export function exactLong(): avro.Type {
  return avro.types.LongType.__with({
    fromBuffer: (buffer: Buffer) => buffer.readBigInt64LE(),
    toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(value).buffer),
    fromJSON: (value: number) => (Number.isSafeInteger(value) ? BigInt(value) : undefined),
    toJSON: Number,
    isValid: (value: unknown) => typeof value === 'bigint',
    compare: (a: bigint, b: bigint) => Number(a - b),
  });
}

/** Throws if the schema is invalid. Only a reader's schema needs its defaults, and many writers give invalid ones. */
export function parseSchema(text: string, withDefaults: boolean): avro.Type {
  const schema: unknown = JSON.parse(text, (key, value) =>
    key === 'default' && !withDefaults ? undefined : value,
  );
  const entered = new Set<unknown>();
  const typeHook = (part: unknown, options: avro.ForSchemaOptions): avro.Type | undefined => {
    if (part === 'long') return exactLong();
    if (typeof part !== 'object' || part === null || Array.isArray(part) || entered.has(part))
      return undefined;
    entered.add(part);
    const isLong = 'type' in part && part.type === 'long';
    const type = isLong ? exactLong() : avro.Type.forSchema(part as avro.Schema, options);
    annotations.set(type, part);
    return type;
  };
  return avro.Type.forSchema(schema as avro.Schema, { wrapUnions: true, typeHook });
}

function within(to: number): number {
  if (to > output.limit) throw JSON_TOO_LONG;
  return to;
}

function open(to: number): number {
  if (++output.depth > MAX_DEPTH)
    throw new NotAvro(`it is nested deeper than the limit of ${MAX_DEPTH} levels`);
  return to;
}

/** A container writes a comma before each member, and the bracket takes the place of the first. */
function close(bracket: number, start: number, to: number): number {
  output.depth--;
  const end = Math.max(to, start + 1);
  view.setUint8(start, bracket);
  view.setUint8(end, bracket + 2);
  return within(end + 1);
}

function literal(text: Literal, to: number): number {
  return text.write(within(to + text.length) - text.length);
}

const writeString: Write = (to) => within(writeText(takeSized(), input.at, to, output.limit));

const writeLong: Write = (to) => {
  readLong();
  return writeInteger(REGISTER, to);
};

const PRIMITIVES: Partial<Record<string, Write>> = {
  null: (to) => NULL.write(to),
  boolean: (to) => choose([FALSE, TRUE], view.getUint8(take(1))).write(to),
  int: (to) => {
    readInt();
    return writeInteger(REGISTER, to);
  },
  long: writeLong,
  float: (to) => {
    view.setInt32(REGISTER, view.getInt32(take(4), true), true);
    return writeDouble(shortFloat(), to);
  },
  double: (to) => writeDouble(view.getFloat64(take(8), true), to),
  bytes: (to) => within(writeBase64(takeSized(), input.at, to, output.limit)),
  string: writeString,
};

function choose<T>(choices: readonly T[], index: number): T {
  if (!(index >= 0 && index < choices.length)) throw DAMAGED;
  return choices[index]!;
}

function blocks(bracket: number, item: Write): Write {
  return (start) => {
    let to = open(start);
    for (let count; (count = readBlockCount()) > 0;) {
      for (; count > 0; count--) {
        view.setUint8(within(to), COMMA);
        to = item(to + 1);
      }
    }
    return close(bracket, start, to);
  };
}

/** Lists the records that a type is or holds at any depth. */
function recordsIn(type: avro.Type): avro.types.RecordType[] {
  const types = new Set([type]);
  for (const each of types) {
    const {
      fields = [],
      types: branches = [],
      itemsType,
      valuesType,
    } = each as {
      fields?: avro.types.Field[];
      types?: avro.Type[];
      itemsType?: avro.Type;
      valuesType?: avro.Type;
    };
    for (const inner of [...fields.map((field) => field.type), ...branches, itemsType, valuesType])
      if (inner) types.add(inner);
  }
  return [...types].filter((each) => each instanceof avro.types.RecordType);
}

const shortName = (name: string | undefined): string | undefined => name?.split('.').at(-1);

class Compiler {
  private readonly records = new Map<avro.Type, Write>();
  private readonly readerRecords: readonly avro.types.RecordType[];

  constructor(reader?: avro.Type) {
    this.readerRecords = reader ? recordsIn(reader) : [];
  }

  compile(type: avro.Type): Write {
    const name = type.typeName.replace('abstract:', '');
    const size = type instanceof avro.types.FixedType ? type.size : undefined;
    const simple = logicalWriter(annotationOf(type), name, size) ?? PRIMITIVES[name];
    if (simple) return simple;
    if (size !== undefined) return (to) => within(writeBase64(take(size), input.at, to, output.limit));
    if (type instanceof avro.types.RecordType) return this.records.get(type) ?? this.record(type);
    if (type instanceof avro.types.ArrayType) return blocks(OPEN_ARRAY, this.compile(type.itemsType));
    if (type instanceof avro.types.EnumType) {
      const symbols = type.symbols.map((symbol) => new Literal(JSON.stringify(symbol)));
      return (to) => literal(choose(symbols, readLong()), to);
    }
    if (type instanceof avro.types.MapType) {
      const value = this.compile(type.valuesType as avro.Type);
      return blocks(OPEN_OBJECT, (to) => {
        view.setUint8((to = writeString(to)), COLON);
        return value(to + 1);
      });
    }
    const branches = (type as avro.types.WrappedUnionType).types.map((branch) => this.compile(branch));
    return (to) => choose(branches, readLong())(to);
  }

  /** A field has its current name, and one that was added since has its default. One that was removed is kept. */
  private record(type: avro.types.RecordType): Write {
    const members: { key: Literal; value: Write }[] = [];
    const write: Write = (start) => {
      let to = open(start);
      for (const { key, value } of members) to = value(literal(key, to));
      return close(OPEN_OBJECT, start, to);
    };
    this.records.set(type, write);
    const current =
      this.readerRecords.find(({ name }) => name === type.name) ??
      this.readerRecords.find(({ name, aliases = [] }) =>
        [name, ...aliases].map(shortName).includes(shortName(type.name)),
      );
    const unmatched = new Set(current?.fields);
    const add = (name: string, value: Write): number =>
      members.push({ key: new Literal(`,${JSON.stringify(name)}:`), value });
    for (const field of type.fields) {
      const same =
        current?.fields.find(({ name }) => name === field.name) ??
        [...unmatched].find(({ name, aliases }) => aliases.includes(field.name) && !type.field(name));
      if (same) unmatched.delete(same);
      add((same ?? field).name, this.compile(field.type));
    }
    for (const field of unmatched) if (field.defaultValue() !== undefined) add(field.name, defaultOf(field));
    return write;
  }
}

/** This uses the shared memory, so no pass may be under way. */
function defaultOf(field: avro.types.Field): Write {
  begin(field.type.toBuffer(field.defaultValue()));
  const text = new Literal(bytes.toString('utf8', 0, datumWriter(field.type)(0, MAX_MESSAGE_BYTES)));
  return (to) => literal(text, to);
}

/** Reads one datum, writes its JSON at `to`, and returns the end. Throws a NotAvro, or past `limit` a Full. */
export interface DatumWriter {
  (to: number, limit: number): number;
  /** The schema whose names the JSON has. */
  readonly schema: avro.Type;
}

/** `reader` is the current schema, where `type` is an older one. */
export function datumWriter(type: avro.Type, reader?: avro.Type): DatumWriter {
  const write = new Compiler(reader).compile(type);
  const writeDatum = (to: number, limit: number): number => {
    output.limit = limit;
    output.depth = 0;
    return within(write(to));
  };
  return Object.assign(writeDatum, { schema: reader ?? type });
}
