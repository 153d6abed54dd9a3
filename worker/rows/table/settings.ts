// This module applies the sink's settings to the fields of a record.
import { parsePath } from '../../../crds/json-path.ts';
import { type ColumnSpec, isAssigned, type RowsSpec, type ValueFormat } from '../../../crds/rows.ts';
import { type Field, flattened, foldCase, TIME_KINDS } from '../cells/field.ts';
import { zoneOffsets } from '../cells/time-names.ts';
import { isInside } from '../scan/names.ts';

const HASH_LENGTH = 64;

const EPOCH_FORMATS = {
  auto: undefined,
  seconds: 'epochSeconds',
  millis: 'epochMillis',
  micros: 'epochMicros',
  nanos: 'epochNanos',
} as const;

function formatProblem(format: ValueFormat, { kind }: Field): string | undefined {
  if (format === 'hex' || format === 'base64') return kind === 'bytes' ? undefined : 'bytes';
  if (format === 'jsonText') return kind === 'json' ? undefined : 'JSON';
  return TIME_KINDS.includes(kind) && (format !== 'epochDays' || kind !== 'time')
    ? undefined
    : 'dates or times';
}

function assign(field: Field, source: number, from = '$'): void {
  field.source = source;
  field.sourceKey = parsePath(from).findLast((step) => typeof step === 'string');
  for (let child = field; child.parent && child.parent.kind !== 'list'; child = child.parent) {
    if (!child.parent.assigned.includes(child)) child.parent.assigned = [...child.parent.assigned, child];
  }
}

function applyColumn(field: Field, { name, format, timeZone, hmacSecretRef }: ColumnSpec): string[] {
  const problems = new Set<string>();
  const addMismatch = (setting: string, use: string): unknown =>
    problems.add(`Column ${name} has ${setting} in rows.columns, which is for ${use}. Correct or remove it.`);
  for (const part of field.kind === 'range' ? field.children : [field]) {
    part.format = format ?? part.format;
    part.timeZone = timeZone;
    part.isHashed = hmacSecretRef !== undefined;
    const use = format && formatProblem(format, part);
    if (use) addMismatch(`the format ${format}`, use);
    if (timeZone && part.kind !== 'timestamp') addMismatch('a timeZone', 'timestamps');
    if (hmacSecretRef && (part.kind !== 'text' || part.maxLength < HASH_LENGTH))
      addMismatch('an hmacSecretRef', `text of ${HASH_LENGTH} characters`);
  }
  if (timeZone && timeZone !== 'UTC' && !zoneOffsets(timeZone, 0, 0))
    problems.add(
      `The timeZone of column ${name} in rows.columns is not known. Use a name such as Europe/Paris.`,
    );
  return [...problems];
}

/** Returns what is wrong with rows.columns. `filled` are the fields for metadata, the payload and collected values. */
export function applySettings(
  root: Field,
  rows: RowsSpec,
  filled: readonly Field[],
  mayLackColumns: boolean,
): string[] {
  const { epochUnit, dateOrder, invalidValues, mode, columns = [] } = rows;
  const nullValues = rows.nullValues?.map((text) => Buffer.from(text));
  const byPath = new Map<string, Field>();
  for (const field of flattened(root.children)) {
    const { kind, parent } = field;
    field.dateOrder = dateOrder;
    if (kind === 'timestamp' || kind === 'date') field.format = EPOCH_FORMATS[epochUnit];
    if (kind !== 'text' && kind !== 'json') field.nullValues = nullValues;
    field.collects =
      (invalidValues === 'collect' || field.isInferred) &&
      mode === 'mapped' &&
      parent?.kind === 'struct' &&
      (kind === 'list' || !field.required);
    if (parent?.kind !== 'list') byPath.set(foldCase(field.path(false)), field);
  }
  const assigned = columns.filter(isAssigned);
  return columns.flatMap((column) => {
    const hashesKey = column.hmacSecretRef && !isAssigned(column);
    const text = hashesKey && assigned.find(({ name, from }) => !from && isInside(column.name, name));
    if (text)
      return `rows.columns hashes ${column.name}, and fills ${text.name} with a header or a constant, inside which nothing is hashed. Remove one of the entries.`;
    const field = byPath.get(foldCase(column.name));
    if (!field)
      return mayLackColumns
        ? []
        : `rows.columns names ${column.name}, and the sink fills no such column. Correct the name.`;
    if (filled.includes(field) && (isAssigned(column) || column.hmacSecretRef))
      return `rows.columns fills or hashes ${column.name}, which the sink fills by another setting. Remove the entry.`;
    if (isAssigned(column)) assign(field, assigned.indexOf(column), column.from);
    return applyColumn(field.element, column);
  });
}
