// This module gives the column types that a Protobuf type stands for.
import protobuf from 'protobufjs';
import type { ColumnType, KnownType } from '../evolve/columns.ts';
import { keyOf, planMessage } from './protobuf-plan.ts';

/** Every other scalar is an integer that INT64 holds. */
const SCALARS: Partial<Record<string, ColumnType>> = {
  uint64: 'NUMERIC',
  fixed64: 'NUMERIC',
  double: 'FLOAT64',
  float: 'FLOAT64',
  bool: 'BOOL',
  string: 'STRING',
  bytes: 'BYTES',
};

const WELL_KNOWN: Partial<Record<string, ColumnType>> = {
  Timestamp: 'TIMESTAMP',
  Duration: 'STRING',
  FieldMask: 'STRING',
  Any: 'JSON',
  Struct: 'JSON',
  Value: 'JSON',
  ListValue: 'JSON',
};

function fieldType({ map, type, resolvedType, repeated }: protobuf.Field): KnownType {
  if (map || (repeated && resolvedType?.getOption('map_entry'))) return { type: 'JSON' };
  if (resolvedType instanceof protobuf.Type) return messageType(resolvedType);
  return { type: resolvedType ? 'STRING' : (SCALARS[type] ?? 'INT64') };
}

export function messageType(message: protobuf.Type): KnownType {
  const { special } = planMessage(message);
  const type = special === undefined ? undefined : WELL_KNOWN[special];
  // The other well-known types each wrap one scalar.
  if (special !== undefined) return type ? { type } : fieldType(message.fieldsArray[0]!);
  return {
    type: 'STRUCT',
    member: (key) => {
      const field = message.fieldsArray.find((each) => keyOf(each) === key);
      return field && fieldType(field);
    },
  };
}
