// This module turns fields into a Parquet schema. Only the leaves of a schema hold values, and each is a column of its
// own.
import type { SchemaElement } from 'hyparquet';
import type { Field } from '../../../rows/cells/field.ts';

export interface Leaf {
  readonly element: SchemaElement;
  readonly path: string[];
  /** A leaf in a list repeats, and so has repetition levels. */
  readonly repeats: boolean;
  /** If the leaf or a group around it may be missing, the leaf has definition levels. */
  readonly isOptional: boolean;
}

export interface ParquetSchema {
  readonly elements: SchemaElement[];
  readonly leaves: readonly Leaf[];
}

type Type = Omit<SchemaElement, 'name'>;

/** Some readers demand the fewest bytes that hold a decimal. Over 38 digits DuckDB misreads that, so those get 32. */
export function decimalWidth({ decimal: { precision } }: Field): number {
  if (precision <= 18) return precision <= 9 ? 4 : 8;
  return precision <= 38 ? Math.ceil((precision * Math.log2(10) + 1) / 8) : 32;
}

function decimalType(field: Field): Type {
  const { precision, scale } = field.decimal;
  const width = decimalWidth(field);
  return {
    ...(width > 8
      ? { type: 'FIXED_LEN_BYTE_ARRAY', type_length: width }
      : { type: width === 4 ? 'INT32' : 'INT64' }),
    converted_type: 'DECIMAL',
    precision,
    scale,
    logical_type: { type: 'DECIMAL', precision, scale },
  };
}

function timeType(type: 'TIME' | 'TIMESTAMP', { kind, nanoseconds }: Field): Type {
  return {
    type: 'INT64',
    ...(!nanoseconds && { converted_type: `${type}_MICROS` }),
    logical_type: { type, isAdjustedToUTC: kind === 'timestamp', unit: nanoseconds ? 'NANOS' : 'MICROS' },
  };
}

function typeOf(field: Field): Type {
  switch (field.kind) {
    case 'text':
    case 'json':
    case 'geography':
    case 'interval':
      return { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };
    case 'bytes':
      return { type: 'BYTE_ARRAY' };
    case 'integer':
      return { type: 'INT64' };
    case 'float':
      return { type: 'DOUBLE' };
    case 'decimal':
      return decimalType(field);
    case 'bool':
      return { type: 'BOOLEAN' };
    case 'date':
      return { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } };
    case 'time':
      return timeType('TIME', field);
    case 'datetime':
    case 'timestamp':
      return timeType('TIMESTAMP', field);
    case 'struct':
    case 'range':
      return { num_children: field.children.length };
    case 'list':
      return { num_children: 1, converted_type: 'LIST', logical_type: { type: 'LIST' } };
  }
}

/** Lists and their elements are never NULL. They are optional all the same, as other writers have them. */
export function isOptional({ kind, parent, required }: Field): boolean {
  return !required || kind === 'list' || parent?.kind === 'list';
}

export function parquetSchema(root: Field): ParquetSchema {
  const elements: SchemaElement[] = [{ name: 'schema', ...typeOf(root) }];
  const leaves: Leaf[] = [];
  const add = (field: Field, name: string, around: Omit<Leaf, 'element'>): void => {
    const repetition_type = isOptional(field) ? 'OPTIONAL' : 'REQUIRED';
    const element: SchemaElement = { name, repetition_type, ...typeOf(field) };
    const own = {
      ...around,
      path: [...around.path, name],
      isOptional: around.isOptional || isOptional(field),
    };
    elements.push(element);
    if (field.kind === 'list') {
      elements.push({ name: 'list', repetition_type: 'REPEATED', num_children: 1 });
      // With any other name, BigQuery takes each element for a struct.
      add(field.element, 'element', { ...own, path: [...own.path, 'list'], repeats: true });
    } else if (element.type) leaves.push({ ...own, element });
    else for (const child of field.children) add(child, child.name, own);
  };
  for (const field of root.children) add(field, field.name, { path: [], repeats: false, isOptional: false });
  return { elements, leaves };
}
