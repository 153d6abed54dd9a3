// This module writes Avro datums as JSON, in which a union is its value alone. avsc only parses the schemas, since its
// decoder has no bound on what a few bytes may stand for and replaces invalid UTF-8 in silence.
import avro from 'avsc';
import { ASCII } from '../../runtime/ascii.ts';
import { writeInteger } from '../cells/digits.ts';
import { FALSE, Literal, TRUE, writeComma } from '../cells/json-text.ts';
import { memory, REGISTER } from '../cells/memory.ts';
import { type Annotation, logicalWriter, type Write } from './avro-logical.ts';
import { begin, DAMAGED, input, readBlockCount, readInt, readLong, take, takeSized } from './avro-wire.ts';
import * as form from './binary-format.ts';

const { view, bytes } = memory;
const { close, nest, shortFloat, within, writeBytes, writeDouble, writeLiteral, writeString } = form;

const { COLON, OPEN_ARRAY, OPEN_OBJECT } = ASCII;
const NULL = new Literal('null');

/** This has the schema of each type that was written as an object, which may name a logical type. */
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

const PRIMITIVES: Partial<Record<string, Write>> = {
  null: (to) => NULL.write(to),
  boolean: (to) => choose([FALSE, TRUE], view.getUint8(take(1))).write(to),
  int: (to) => {
    readInt();
    return writeInteger(REGISTER, to);
  },
  long: (to) => {
    readLong();
    return writeInteger(REGISTER, to);
  },
  float: (to) => {
    view.setInt32(REGISTER, view.getInt32(take(4), true), true);
    return writeDouble(shortFloat(), to);
  },
  double: (to) => writeDouble(view.getFloat64(take(8), true), to),
  bytes: (to) => writeBytes(takeSized(), input.at, to),
  string: (to) => writeString(takeSized(), input.at, to),
};

function choose<T>(choices: readonly T[], index: number): T {
  if (!(index >= 0 && index < choices.length)) throw DAMAGED;
  return choices[index]!;
}

function blocks(bracket: number, item: Write): Write {
  return (start) => {
    nest(1);
    let to = start;
    for (let count; (count = readBlockCount()) > 0;)
      for (; count > 0; count--) to = item(writeComma(within(to)));
    nest(-1);
    return close(bracket, start, to);
  };
}

function typesInside(type: avro.Type): readonly avro.Type[] {
  if (type instanceof avro.types.RecordType) return type.fields.map((field) => field.type);
  if (type instanceof avro.types.ArrayType) return [type.itemsType];
  if (type instanceof avro.types.MapType) return [type.valuesType as avro.Type];
  return type instanceof avro.types.WrappedUnionType ? type.types : [];
}

/** Lists the records that a type is or holds at any depth. */
function recordsIn(type: avro.Type): avro.types.RecordType[] {
  const types = new Set([type]);
  for (const each of types) for (const inner of typesInside(each)) types.add(inner);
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
    if (size !== undefined) return (to) => writeBytes(take(size), input.at, to);
    if (type instanceof avro.types.RecordType) return this.records.get(type) ?? this.record(type);
    if (type instanceof avro.types.ArrayType) return blocks(OPEN_ARRAY, this.compile(type.itemsType));
    if (type instanceof avro.types.EnumType) {
      const symbols = type.symbols.map((symbol) => new Literal(JSON.stringify(symbol)));
      return (to) => writeLiteral(choose(symbols, readLong()), to);
    }
    if (type instanceof avro.types.MapType) {
      const value = this.compile(type.valuesType as avro.Type);
      return blocks(OPEN_OBJECT, (to) => {
        view.setUint8((to = writeString(takeSized(), input.at, to)), COLON);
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
      nest(1);
      let to = start;
      for (const { key, value } of members) to = value(writeLiteral(key, to));
      nest(-1);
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
  const write = new Compiler().compile(field.type);
  begin(field.type.toBuffer(field.defaultValue()));
  form.beginOutput(0);
  const text = new Literal(bytes.toString('utf8', 0, within(write(0))));
  return (to) => writeLiteral(text, to);
}

export interface DatumWriter {
  /** This throws an Undecodable or a Full. */
  readonly write: Write;
  /** The JSON has the names of this schema. */
  readonly schema: avro.Type;
}

/** `reader` is the current schema, where `type` is an older one. */
export function datumWriter(type: avro.Type, reader?: avro.Type): DatumWriter {
  return { write: new Compiler(reader).compile(type), schema: reader ?? type };
}
