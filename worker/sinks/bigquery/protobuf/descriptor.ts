// This module writes the DescriptorProto for a table's rows, with every type nested in the root.
import protobuf from 'protobufjs';
import type { Field } from '../../../rows/cells/field.ts';

/** These numbers come from descriptor.proto. COLUMN_NAME is BigQuery's option for a name that is no identifier. */
const LABEL = { optional: 1, required: 2, repeated: 3 };
export const TYPE = { double: 1, int64: 3, int32: 5, bool: 8, string: 9, message: 11, bytes: 12 };
const MESSAGE = { name: 1, field: 2, nestedType: 3 };
const FIELD = { name: 1, number: 3, label: 4, type: 5, typeName: 6, options: 8 };
const COLUMN_NAME = 454_943_157;
const IDENTIFIER = /^[a-z_]\w*$/i;

/** The field must not be a list. */
export function protobufType({ kind, nanoseconds }: Field): number {
  if (kind === 'integer' || (kind === 'timestamp' && !nanoseconds)) return TYPE.int64;
  if (kind === 'float') return TYPE.double;
  if (kind === 'bool') return TYPE.bool;
  if (kind === 'date') return TYPE.int32;
  if (kind === 'bytes' || kind === 'decimal') return TYPE.bytes;
  return kind === 'struct' || kind === 'range' ? TYPE.message : TYPE.string;
}

function encode(parts: readonly (readonly [number, number | string | Uint8Array | undefined])[]): Uint8Array {
  const writer = protobuf.Writer.create();
  for (const [number, value] of parts) {
    if (typeof value === 'number') writer.uint32(number * 8).uint32(value);
    else if (value !== undefined) writer.uint32(number * 8 + 2).bytes(Buffer.from(value));
  }
  return writer.finish();
}

function placeholder(owner: Field, name: string): string {
  return owner.child(name) ? placeholder(owner, `${name}_`) : name;
}

/** A field's number is its place among its owner's children, from 1. */
export function descriptorOf(root: Field, omitted: readonly Field[] = []): Uint8Array {
  const nested: Uint8Array[] = [];
  const fieldsOf = (owner: Field): [number, Uint8Array][] =>
    owner.children.map((field, index) => {
      const { name, kind, required, hasDefault, element } = field;
      const isPlain = IDENTIFIER.test(name);
      const type = protobufType(element);
      const label =
        kind === 'list' ? LABEL.repeated : required && !hasDefault ? LABEL.required : LABEL.optional;
      const descriptor = encode([
        [FIELD.name, isPlain ? name.toLowerCase() : placeholder(owner, `column_${index + 1}`)],
        [FIELD.number, index + 1],
        [FIELD.label, label],
        [FIELD.type, type],
        [FIELD.typeName, type === TYPE.message ? nest(element) : undefined],
        [FIELD.options, isPlain ? undefined : encode([[COLUMN_NAME, name]])],
      ]);
      return [MESSAGE.field, descriptor];
    });
  const nest = (owner: Field): string => {
    const fields = fieldsOf(owner);
    // No field's name has a capital letter.
    const name = `Struct${nested.length}`;
    nested.push(encode([[MESSAGE.name, name], ...fields]));
    return name;
  };
  const fields = fieldsOf(root).filter((_, index) => !omitted.includes(root.children[index]!));
  return encode([
    [MESSAGE.name, 'Row'],
    ...fields,
    ...nested.map((type) => [MESSAGE.nestedType, type] as const),
  ]);
}
