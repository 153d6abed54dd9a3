// This module writes the DescriptorProto for a table's rows, with every type nested in the root.
import protobuf from 'protobufjs';
import type { Field } from '../../../rows/cells/field.ts';

/** This is the part of descriptor.proto that rows need, with BigQuery's option for a name that is no identifier. */
const DESCRIPTOR = protobuf
  .parse(
    `syntax = "proto2";
    message Descriptor { optional string name = 1; repeated Field field = 2; repeated Descriptor nested_type = 3; }
    message Field {
      message Options { optional string column_name = 454943157; }
      optional string name = 1; optional int32 number = 3; optional int32 label = 4; optional int32 type = 5;
      optional string type_name = 6; optional Options options = 8;
    }`,
  )
  .root.lookupType('Descriptor');
const LABEL = { optional: 1, required: 2, repeated: 3 };
export const TYPE = { double: 1, int64: 3, int32: 5, bool: 8, string: 9, message: 11, bytes: 12 };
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

function placeholder(owner: Field, name: string): string {
  return owner.child(name) ? placeholder(owner, `${name}_`) : name;
}

/** A field's number is its place among its owner's children, from 1. */
export function descriptorOf(root: Field, omitted: readonly Field[] = []): Uint8Array {
  const nestedType: object[] = [];
  const fieldsOf = (owner: Field): object[] =>
    owner.children.map(({ name, kind, required, hasDefault, element }, index) => {
      const isPlain = IDENTIFIER.test(name);
      const type = protobufType(element);
      return {
        name: isPlain ? name.toLowerCase() : placeholder(owner, `column_${index + 1}`),
        number: index + 1,
        label: kind === 'list' ? LABEL.repeated : required && !hasDefault ? LABEL.required : LABEL.optional,
        type,
        typeName: type === TYPE.message ? nest(element) : undefined,
        options: isPlain ? undefined : { columnName: name },
      };
    });
  const nest = (owner: Field): string => {
    const field = fieldsOf(owner);
    // No field's name has a capital letter.
    const name = `Struct${nestedType.length}`;
    nestedType.push({ name, field });
    return name;
  };
  const field = fieldsOf(root).filter((_, index) => !omitted.includes(root.children[index]!));
  return DESCRIPTOR.encode({ name: 'Row', field, nestedType }).finish();
}
