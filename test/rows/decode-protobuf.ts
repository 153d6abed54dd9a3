// Reads Protobuf rows back with protobufjs, by their own descriptor, and shows the values as `decode-arrow.ts` does.
import protobuf from 'protobufjs';
import descriptor from 'protobufjs/ext/descriptor/index.js';
import { decimalText, instantText } from './decode-arrow.ts';

const protoRows = protobuf
  .parse('syntax = "proto2"; message Rows { repeated bytes rows = 1; }')
  .root.lookupType('Rows');

const padded = (text: string, digits: number) =>
  text.replace(/(?:\.(\d+))?(Z?)$/, (_, fraction = '', zone) => `.${fraction.padEnd(digits, '0')}${zone}`);

function single(column: any, value: any): unknown {
  switch (column.type) {
    case 'STRUCT':
      return record(column.fields, value);
    case 'RANGE':
      return record(
        ['start', 'end'].map((name) => ({ name, ...column.rangeElementType })),
        value,
      );
    case 'INT64':
      return value.toString();
    case 'FLOAT64':
      return Number.isFinite(value) ? value : String(value);
    case 'BYTES':
      return Buffer.from(value).toString('base64');
    case 'NUMERIC':
    case 'BIGNUMERIC': {
      const bytes = new Uint8Array(32).fill(value.at(-1) >= 0x80 ? 0xff : 0);
      bytes.set(value);
      return decimalText(new Uint32Array(bytes.buffer), column.type === 'NUMERIC' ? 9 : 38);
    }
    case 'DATE':
      return instantText(BigInt(value) * 86_400n, 0).slice(0, 10);
    case 'TIME':
    case 'DATETIME':
      return padded(value, 6);
    case 'TIMESTAMP':
      return typeof value === 'string' ? padded(value, 9) : `${instantText(BigInt(value.toString()), 6)}Z`;
    default:
      return value;
  }
}

/** Fields are matched by their number. The stand-in's tests match them by name. */
function record(columns: any[], message: any, defaulted: readonly string[] = []) {
  return Object.fromEntries(
    columns.flatMap((column, at) => {
      const name = `f${at + 1}`;
      if (!(name in message.$type.fields)) return [];
      if (column.mode === 'REPEATED')
        return [[column.name, message[name].map((item) => single(column, item))]];
      if (Object.hasOwn(message, name)) return [[column.name, single(column, message[name])]];
      return defaulted.includes(column.name) ? [] : [[column.name, null]];
    }),
  );
}

/** For mapped mode, in which every column is written that the table does not compute. */
export function decodeProtobufRows(table: any, { schema, bytes, defaulted }: any) {
  const row: any = descriptor.DescriptorProto.decode(schema);
  // A JavaScript object cannot have a field named __proto__.
  for (const field of [row, ...row.nestedType].flatMap((type) => type.field)) field.name = `f${field.number}`;
  const type = (protobuf.Type as any).fromDescriptor(row, 'proto2');
  new protobuf.Root().add(type).resolveAll();
  return (protoRows.decode(bytes) as any).rows.map((row) =>
    record(table.schema.fields, type.decode(row), defaulted),
  );
}
