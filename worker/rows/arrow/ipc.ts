// This module builds the metadata of Arrow's schema and record batch messages. The numbers are those of Arrow's
// Schema.fbs and Message.fbs. The apache-arrow package has no public way to make a batch's metadata alone, and is slow
// to load.
import { Builder } from 'flatbuffers';
import { type Field, flattened } from '../cells/field.ts';

const V5 = 4;
const HEADER = { schema: 1, recordBatch: 3 };
const TYPE = {
  int: 2,
  float: 3,
  binary: 4,
  utf8: 5,
  bool: 6,
  decimal: 7,
  date: 8,
  time: 9,
  timestamp: 10,
  list: 12,
  struct: 13,
};
const UNIT = { day: 0, microsecond: 2, nanosecond: 3 };
const DOUBLE = 2;
const PREFIX_BYTES = 8;
/** A field node is a length and a count of nulls, and a buffer an offset and a length: two 64-bit numbers each. */
export const ENTRY_BYTES = 16;

/** Slots are the fields of a FlatBuffers table, in the order of their ids. */
type Slots = readonly (readonly ['Int8' | 'Int16' | 'Int32' | 'Offset', number] | undefined)[];

function table(builder: Builder, slots: Slots): number {
  builder.startObject(slots.length);
  // No value equals the default given here, so each is written.
  slots.forEach((slot, id) => slot && builder[`addField${slot[0]}`](id, slot[1], -1));
  return builder.endObject();
}

function arrowType(builder: Builder, field: Field): [type: number, slots: Slots] {
  const { kind, decimal } = field;
  const int32 = (value: number): Slots[0] => ['Int32', value];
  const unit = ['Int16', field.nanoseconds ? UNIT.nanosecond : UNIT.microsecond] as const;
  if (field.isSpan) return [kind === 'bytes' ? TYPE.binary : TYPE.utf8, []];
  switch (kind) {
    case 'integer':
      return [TYPE.int, [int32(64), ['Int8', 1]]];
    case 'float':
      return [TYPE.float, [['Int16', DOUBLE]]];
    case 'decimal':
      return [
        TYPE.decimal,
        [decimal.bytes === 16 ? 38 : 76, decimal.storedScale, 8 * decimal.bytes].map(int32),
      ];
    case 'date':
      return [TYPE.date, [['Int16', UNIT.day]]];
    case 'time':
      return [TYPE.time, [unit, int32(64)]];
    case 'datetime':
      return [TYPE.timestamp, [unit]];
    case 'timestamp':
      return [TYPE.timestamp, [unit, ['Offset', builder.createString('UTC')]]];
    default:
      return [kind === 'bool' || kind === 'list' ? TYPE[kind] : TYPE.struct, []];
  }
}

/** Exactly the REQUIRED columns are marked as not nullable, as in Google's own writers. */
function arrowFields(builder: Builder, fields: readonly Field[]): number {
  const offsets = fields.map((field) => {
    const isElement = field.parent?.kind === 'list';
    const [type, slots] = arrowType(builder, field);
    return table(builder, [
      ['Offset', builder.createString(isElement ? 'item' : field.name)],
      ['Int8', Number(isElement || field.kind === 'list' || !field.required)],
      ['Int8', type],
      ['Offset', table(builder, slots)],
      undefined,
      ['Offset', arrowFields(builder, field.children)],
    ]);
  });
  builder.startVector(4, offsets.length, 4);
  for (const offset of offsets.reverse()) builder.addOffset(offset);
  return builder.endVector();
}

/** Frames metadata with 0xFFFFFFFF and its length. `bodyLength` is the distance of that field from the end. */
function encapsulate(builder: Builder, type: number, header: number): { bytes: Buffer; bodyLength: number } {
  builder.startObject(4);
  builder.addFieldInt64(3, 0n, -1n);
  const bodyLength = builder.offset();
  builder.addFieldOffset(2, header, 0);
  builder.addFieldInt16(0, V5, 0);
  builder.addFieldInt8(1, type, 0);
  // The 64-bit field has made the builder pad the whole to a multiple of eight bytes.
  builder.finish(builder.endObject());
  const bytes = Buffer.concat([Buffer.alloc(PREFIX_BYTES, 0xff), builder.asUint8Array()]);
  bytes.writeInt32LE(bytes.length - PREFIX_BYTES, 4);
  return { bytes, bodyLength };
}

export function schemaMessage(fields: readonly Field[]): Uint8Array {
  const builder = new Builder();
  const schema = table(builder, [undefined, ['Offset', arrowFields(builder, fields)]]);
  return encapsulate(builder, HEADER.schema, schema).bytes;
}

/** A template is a record batch's metadata with zeros for its numbers, and the offsets of those numbers. */
export interface BatchTemplate {
  readonly bytes: Uint8Array;
  readonly rows: number;
  readonly nodes: number;
  readonly buffers: number;
  readonly bodyLength: number;
}

function bufferCount({ kind, isSpan }: Field): number {
  return isSpan ? 3 : kind === 'struct' || kind === 'range' ? 1 : 2;
}

export function batchTemplate(fields: readonly Field[]): BatchTemplate {
  const builder = new Builder();
  const entries = (count: number): number => {
    builder.startVector(ENTRY_BYTES, count, 8);
    builder.pad(ENTRY_BYTES * count);
    return builder.endVector();
  };
  const all = flattened(fields);
  const nodes = entries(all.length);
  const buffers = entries(all.reduce((sum, field) => sum + bufferCount(field), 0));
  builder.startObject(3);
  builder.addFieldInt64(0, 0n, -1n);
  const rows = builder.offset();
  builder.addFieldOffset(1, nodes, 0);
  builder.addFieldOffset(2, buffers, 0);
  const { bytes, bodyLength } = encapsulate(builder, HEADER.recordBatch, builder.endObject());
  // A builder counts from the end, and a vector begins with its length.
  const end = bytes.length;
  return {
    bytes,
    rows: end - rows,
    nodes: end - nodes + 4,
    buffers: end - buffers + 4,
    bodyLength: end - bodyLength,
  };
}
