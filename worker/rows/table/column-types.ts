// This module turns columns in BigQuery's form, which a declared schema has too, into the pipeline's fields.
import type { DeclaredField } from '../../../crds/table-schema.ts';
import type { Column } from '../../google/table.ts';
import { type DecimalType, type FieldSpec, foldCase, type Kind } from '../cells/field.ts';

interface TypeOptions {
  readonly extendedTypes: boolean;
}

export const KINDS = new Map<string, Kind>([
  ['STRING', 'text'],
  ['JSON', 'json'],
  ['BYTES', 'bytes'],
  ['GEOGRAPHY', 'geography'],
  ['INTERVAL', 'interval'],
  ['INT64', 'integer'],
  ['FLOAT64', 'float'],
  ['NUMERIC', 'decimal'],
  ['BIGNUMERIC', 'decimal'],
  ['BOOL', 'bool'],
  ['DATE', 'date'],
  ['TIME', 'time'],
  ['DATETIME', 'datetime'],
  ['TIMESTAMP', 'timestamp'],
  ['RANGE', 'range'],
  ['STRUCT', 'struct'],
]);
const RANGE_ELEMENTS = ['DATE', 'DATETIME', 'TIMESTAMP'];
const MAX_STRUCT_LEVELS = 15;

function decimalType({ type, precision, scale, roundingMode }: Column): DecimalType {
  const [digits, storedScale, bytes] = type === 'NUMERIC' ? [38, 9, 16] : [76, 38, 32];
  return {
    precision: precision ?? digits,
    scale: precision === undefined ? storedScale : (scale ?? 0),
    storedScale,
    bytes,
    halfEven: roundingMode === 'ROUND_HALF_EVEN',
  };
}

/** `declared` are the declared columns beside this one, in a table that evolves. */
export function fieldSpec(column: Column, declared?: readonly DeclaredField[]): FieldSpec {
  const own = declared?.find(({ name }) => foldCase(name) === foldCase(column.name));
  const isInferred = declared !== undefined && !own && column.mode !== 'REQUIRED';
  const { name, mode, maxLength } = column;
  const kind = KINDS.get(column.type) ?? 'text';
  const bound = KINDS.get(column.rangeElementType?.type ?? '') ?? 'date';
  const value: FieldSpec = {
    name,
    kind,
    isInferred,
    required: mode !== 'NULLABLE',
    nanoseconds: kind === 'timestamp' && column.timestampPrecision === 12,
    ...((kind === 'text' || kind === 'bytes') && { maxLength }),
    ...(kind === 'decimal' && { decimal: decimalType(column) }),
    ...(kind === 'struct' && {
      children: (column.fields ?? []).map((child) => fieldSpec(child, declared && (own?.fields ?? []))),
    }),
    ...(kind === 'range' && { children: ['start', 'end'].map((side) => ({ name: side, kind: bound })) }),
  };
  return mode === 'REPEATED' ? { name, kind: 'list', isInferred, required: true, children: [value] } : value;
}

function typeProblem(column: Column, levels: number, { extendedTypes }: TypeOptions): string | undefined {
  const { type } = column;
  if (!KINDS.has(type))
    return `has the type ${type}, which Sluice cannot write. Drop it, or use another table.`;
  if ((type === 'INTERVAL' || type === 'RANGE') && !extendedTypes) {
    return `has the type ${type}, which is written only where bigquery.extendedTypes is true. Set that, or drop the column.`;
  }
  if (type === 'RANGE' && !RANGE_ELEMENTS.includes(column.rangeElementType?.type ?? '')) {
    return 'is a RANGE, and needs a rangeElementType of DATE, DATETIME or TIMESTAMP.';
  }
  if (type === 'STRUCT' && !column.fields?.length) return 'is a STRUCT with no fields. Give it some.';
  if (type === 'STRUCT' && levels >= MAX_STRUCT_LEVELS)
    return `is nested deeper than BigQuery's limit of ${MAX_STRUCT_LEVELS} levels.`;
  if (KINDS.get(type) !== 'decimal') return undefined;
  const { precision, scale, storedScale } = decimalType(column);
  const fits =
    precision >= Math.max(1, scale) &&
    scale <= storedScale &&
    precision - scale <= (type === 'NUMERIC' ? 29 : 38);
  return fits ? undefined : `has a precision and a scale that ${type} does not allow.`;
}

export function typeProblems(
  columns: readonly Column[],
  parents: readonly string[],
  options: TypeOptions,
): string[] {
  const seen = new Set<string>();
  return columns.flatMap((column) => {
    const path = [...parents, column.name];
    const repeats = seen.has(foldCase(column.name));
    seen.add(foldCase(column.name));
    const problem = repeats
      ? 'has the name of another, letter case aside. Rename one.'
      : typeProblem(column, parents.length, options);
    if (problem !== undefined) return `Column ${path.join('.')} ${problem}`;
    return column.type === 'STRUCT' ? typeProblems(column.fields ?? [], path, options) : [];
  });
}
