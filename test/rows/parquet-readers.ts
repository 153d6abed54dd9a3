// Has pyarrow and DuckDB read Parquet, and holds their rows against those that go to BigQuery.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { quotedIdentifier, quotedString } from '@duckdb/node-api';
import { expect, onTestFinished, test } from 'vitest';
import { rowsSpec } from '../../crds/rows.ts';
import { s3Spec } from '../../crds/s3.ts';
import { ParquetDraft } from '../../worker/sinks/s3/parquet/draft.ts';
import { ParquetTable } from '../../worker/sinks/s3/parquet/table.ts';
import { readWithPyarrow } from '../support/pyarrow.ts';
import { query } from '../support/targets/s3.ts';
import { setUp, sliceOf } from './encode.ts';

/** The objects of one draft, which is offered `perAppend` messages at a time. They arrived on 2025-05-23. */
export async function objectsOf(fields, payloads, { s3: more, timeColumn, rows, perAppend = Infinity } = {}) {
  const common = s3Spec.parse({
    bucket: 'lake',
    pathTemplate: '',
    ...more,
    rotation: { maxBytes: '1Gi', ...more?.rotation },
  });
  const s3 = { ...common, format: 'parquet', schema: { fields }, timeColumn };
  const table = new ParquetTable({ s3, rows: rows && rowsSpec.parse(rows) }, undefined);
  await table.prepare();
  const file = ({ body }, { key }) => ({ key, parquet: body.read(0, Buffer.alloc(body.length)) });
  const draft = new ParquetDraft({ s3, consumer: 'sink', file }, table);
  const { page, indexes } = sliceOf(payloads);
  const rejected = [];
  for (let next = 0; next < indexes.length;) {
    const appended = draft.append({ page, indexes: indexes.subarray(next, next + perAppend) }, false);
    rejected.push(...appended.rejected.map((each) => ({ ...each, index: next + each.index })));
    next += appended.groups.length;
  }
  const objects = [];
  for (const groups of draft.plan()) objects.push(await draft.finish(groups));
  draft.discard();
  return { objects, rejected, table };
}

/** The path of a temporary file with these bytes, as an SQL string. */
export function saved(bytes) {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'rows.parquet'), bytes);
  return quotedString(join(folder, 'rows.parquet'));
}

function membersOf({ type, fields, rangeElementType }) {
  return type === 'RANGE' ? ['start', 'end'].map((name) => ({ name, ...rangeElementType })) : fields;
}

/** DuckDB reads a decimal of over 38 digits as a double. */
const isWide = ({ type, precision = 76 }) => type === 'BIGNUMERIC' && precision > 38;

const AS_TEXT = {
  BYTES: (value) => `to_base64(${value})`,
  TIME: (value) => `strftime(DATE '2000-01-01' + ${value}, '%H:%M:%S.%f')`,
  DATETIME: (value) => `strftime(${value}, '%Y-%m-%dT%H:%M:%S.%f')`,
  TIMESTAMP: (value) => `strftime(make_timestamp(epoch_us(${value})), '%Y-%m-%dT%H:%M:%S.%fZ')`,
};

/** SQL for a value as JSON, where a struct is the list of its members and every other value a string. */
function asJson(column, value) {
  if (column.mode === 'REPEATED')
    return `to_json(list_transform(${value}, lambda each: ${asJson({ ...column, mode: 'REQUIRED' }, 'each')}))`;
  const members = membersOf(column)?.map((member, at) =>
    asJson(member, `struct_extract_at(${value}, ${at + 1})`),
  );
  if (members) return `CASE WHEN ${value} IS NOT NULL THEN json_array(${members}) END`;
  return `to_json(${AS_TEXT[column.type]?.(value) ?? `${value}::VARCHAR`})`;
}

/** A value from DuckDB, or one that is expected of it, in the same terms. */
function comparable(column, value) {
  if (value === null) return null;
  if (column.mode === 'REPEATED')
    return value.map((each) => comparable({ ...column, mode: 'REQUIRED' }, each));
  const members = membersOf(column);
  if (members)
    return members.map((member, at) => comparable(member, value[Array.isArray(value) ? at : member.name]));
  if (column.type === 'FLOAT64')
    return typeof value === 'string' ? Number(value.replace(/inf$/, 'Infinity')) : value;
  if (isWide(column)) return Number(value);
  if (column.type.endsWith('NUMERIC'))
    return value.replace(/^(-?)\./, '$10.').replace(/\.0*$|(?<=\.\d*)0+$/, '');
  // DuckDB keeps a time with a zone to the microsecond.
  return column.type === 'TIMESTAMP' ? value.replace(/(?<=\.\d{6})\d+/, '') : String(value);
}

/** Where DuckDB rounds to a double, its last digits are its own. */
function withTolerance(column, value) {
  if (!Array.isArray(value))
    return value && isWide(column) ? expect.closeTo(value, 13 - Math.log10(Math.abs(value))) : value;
  const each = (at) => (column.mode === 'REPEATED' ? { ...column, mode: 'REQUIRED' } : membersOf(column)[at]);
  return value.map((member, at) => withTolerance(each(at), member));
}

async function expectInDuckDB(fields, parquet, rows) {
  const record = { type: 'STRUCT', fields };
  const values = fields.map((field) => asJson(field, `file.${quotedIdentifier(field.name)}`));
  const found = await query(`SELECT json_array(${values}) AS json FROM ${saved(parquet)} AS file`);
  expect(found.map(({ json }) => comparable(record, JSON.parse(json)))).toEqual(
    rows.map((row) => withTolerance(record, comparable(record, row))),
  );
}

/** Each case has `fields` and `payloads`, and perhaps settings for `objectsOf`. Returns the number of rows. */
export async function expectSameInParquet(cases) {
  const [files, expected] = [[], []];
  for (const { fields, payloads, ...settings } of cases) {
    const { table, encode } = setUp(fields, { rows: settings.rows, maxRequestBytes: 10_000_000 });
    const wanted = encode(payloads);
    const { objects, rejected } = await objectsOf(fields, payloads, settings);
    const causes = (list) => list.map(({ index, cause, column }) => ({ index, cause, column }));
    expect(causes(rejected)).toEqual(causes(wanted.rejected));
    const rows = wanted.rows.filter(Boolean);
    if (rows.length > 0) await expectInDuckDB(table.schema.fields, objects[0].parquet, rows);
    files.push(...objects);
    expected.push(rows);
  }
  expect(readWithPyarrow(files)).toEqual(expected.flat());
  return expected.flat().length;
}

/** Call it last in a file, with a list that the tests before it fill. pyarrow is too slow to start for each of those. */
export function testInParquet(cases) {
  test('pyarrow and DuckDB read each of these values from Parquet', async () => {
    expect(await expectSameInParquet(cases)).toBeGreaterThan(0);
  });
}
