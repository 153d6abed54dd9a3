// This module gives the column types that an Avro schema stands for.
import avro from 'avsc';
import { type ColumnType, decimalColumn, type KnownType } from '../evolve/columns.ts';
import { annotationOf } from './avro-json.ts';
import { logicalWriter } from './avro-logical.ts';

/** The keys are the names of types, and of logical types without their unit. */
const TYPES: Partial<Record<string, ColumnType>> = {
  boolean: 'BOOL',
  int: 'INT64',
  long: 'INT64',
  float: 'FLOAT64',
  double: 'FLOAT64',
  bytes: 'BYTES',
  fixed: 'BYTES',
  map: 'JSON',
  date: 'DATE',
  time: 'TIME',
  timestamp: 'TIMESTAMP',
  'local-timestamp': 'DATETIME',
  'big-decimal': 'BIGNUMERIC',
};

function simpleType(type: avro.Type): ColumnType {
  const name = type.typeName.replace('abstract:', '');
  const annotation = annotationOf(type);
  const size = type instanceof avro.types.FixedType ? type.size : undefined;
  if (!logicalWriter(annotation, name, size)) return TYPES[name] ?? 'STRING';
  const { logicalType, precision, scale = 0 } = annotation;
  if (logicalType !== 'decimal')
    return TYPES[String(logicalType).replace(/-(?:millis|micros|nanos)$/, '')] ?? 'STRING';
  return decimalColumn(Number(precision), Number(scale));
}

/** Returns undefined for a union of several types. */
export function schemaType(type: avro.Type): KnownType | undefined {
  if (type instanceof avro.types.ArrayType) return schemaType(type.itemsType);
  if (type instanceof avro.types.WrappedUnionType) {
    const branches = type.types.filter(({ typeName }) => typeName !== 'null');
    return branches.length === 1 ? schemaType(branches[0]!) : undefined;
  }
  if (!(type instanceof avro.types.RecordType)) return { type: simpleType(type) };
  return {
    type: 'STRUCT',
    member: (key) => {
      const field = type.fields.find(({ name }) => name === key);
      return field && schemaType(field.type);
    },
  };
}
