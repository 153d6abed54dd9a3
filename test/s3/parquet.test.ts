// Parquet as DuckDB and pyarrow read it.
import { expect, test } from 'vitest';
import { emptyParquet } from '../../worker/sinks/s3/parquet/file.ts';
import { columns, Dice, object, SCALAR_TYPES, scalarColumn, settings, value } from '../rows/arbitraries.ts';
import { message } from '../rows/encode.ts';
import { expectSameInParquet, objectsOf, saved } from '../rows/parquet-readers.ts';
import { readWithPyarrow } from '../support/pyarrow.ts';
import { createRig, expectProblem, range } from '../support/rig.ts';
import { parquetTarget, query } from '../support/targets/s3.ts';

const parquetRig = (spec = {}) => createRig({ createTarget: parquetTarget, spec });
const AT = [{ name: 'at', type: 'TIMESTAMP' }];

const foldersOf = ({ objects }) => objects.map(({ key }) => key.slice(0, key.lastIndexOf('/')));

test("pyarrow and DuckDB find a table's rows, for random schemas and messages, however those are batched", async () => {
  const withoutDefaults = (fields) =>
    fields?.map((field) => ({
      ...field,
      defaultValueExpression: undefined,
      fields: withoutDefaults(field.fields),
    }));
  const cases = range(0, 60).map((seed) => {
    const dice = new Dice(seed);
    const fields = withoutDefaults(columns(dice));
    const payloads = Array.from({ length: 50 }, () => object(dice, fields));
    const s3 = { compression: dice.pick(['none', 'gzip', 'zstd']) };
    return { fields, payloads, s3, perAppend: dice.pick([1, 7, 50]) };
  });
  expect(await expectSameInParquet(cases)).toBeGreaterThan(1000);
});

test('pyarrow and DuckDB find random values of every type, and decimals of every precision', async () => {
  const dice = new Dice(1);
  const ofTypes = [...SCALAR_TYPES, ...SCALAR_TYPES].map((type) => {
    const column = { name: 'v', ...scalarColumn(dice, type) };
    return {
      fields: [column],
      payloads: range(0, 100).map(() => `{"v":${value(dice, column)}}`),
      rows: settings(dice),
    };
  });
  const decimals = range(1, 76).map((precision) => {
    const scale = precision >> 1;
    const most = `${'9'.repeat(precision - scale)}.${'9'.repeat(scale)}0`;
    const payloads = [1, most, -1, `-${most}`, 0].map((v) => `{"v":${v}}`);
    return { fields: [{ name: 'v', type: 'BIGNUMERIC', precision, scale }], payloads };
  });
  expect(await expectSameInParquet([...ofTypes, ...decimals])).toBeGreaterThan(1500);
});

test('a large file has several row groups of several pages, each with its statistics', async () => {
  const fields = [
    { name: 'n', type: 'INT64' },
    { name: 'text', type: 'STRING' },
    { name: 'flags', type: 'BOOL', mode: 'REPEATED' },
  ];
  const payloads = range(0, 2000).map((n) =>
    JSON.stringify({
      n: n % 9 ? (n * 7919) % 20_011 : null,
      text: `${n}-`.repeat(1 + 8 * (n % 500)),
      flags: [n % 3 > 0],
    }),
  );
  const [{ parquet }] = (await objectsOf(fields, payloads, { s3: { compression: 'none' } })).objects;
  expect(
    await query(`SELECT num_row_groups > 1 AS several FROM parquet_file_metadata(${saved(parquet)})`),
  ).toEqual([{ several: true }]);
  expect(await expectSameInParquet([{ fields, payloads, s3: { compression: 'none' } }])).toBe(2000);
});

test('bounds hold for strings that are cut short, and a NaN leaves none', async () => {
  const of = (type, values) => ({
    fields: [{ name: 'v', type }],
    payloads: values.map((v) => JSON.stringify({ v })),
  });
  await expectSameInParquet([
    of('STRING', ['é'.repeat(40), `a${'é'.repeat(40)}`]),
    of('STRING', ['\u{10ffff}'.repeat(20), '\u{10ffff}'.repeat(21), '']),
    ...[14, 15, 16].map((count) => of('STRING', [`${'\u{10ffff}'.repeat(count)}\uffff${'z'.repeat(20)}`])),
    of('BYTES', ['/'.repeat(100), '/'.repeat(104), 'AA==']),
    of('FLOAT64', [0, '-0']),
    of('FLOAT64', [1, 'NaN', 2]),
  ]);
});

test('a large maximum that cannot be rounded up stays out of the footer', async () => {
  const values = [Buffer.alloc(1_000_000, 0xff), Buffer.from([1])];
  const payloads = values.map((v) => JSON.stringify({ v: v.toString('base64') }));
  const [{ parquet }] = (await objectsOf([{ name: 'v', type: 'BYTES' }], payloads)).objects;
  expect(parquet.length).toBeLessThan(1000);
  const sql = `SELECT octet_length(v)::INT AS bytes FROM ${saved(parquet)} WHERE v > unhex('ffff')`;
  expect(await query(sql)).toEqual([{ bytes: 1_000_000 }]);
});

test.each([
  [{ type: 'INT64' }, ['-9223372036854775808', '-1', '4294967296']],
  [{ type: 'FLOAT64' }, ['-0']],
  [{ type: 'FLOAT64' }, ['1', 'NaN']],
  [{ type: 'NUMERIC', precision: 19 }, ['-256', '-1', '255']],
  [{ type: 'BIGNUMERIC' }, ['-1.5', '2.25']],
  [{ type: 'STRING' }, ['', 'z', '\uffff', '🙂'.repeat(20)]],
  [{ type: 'STRING' }, [`${'a'.repeat(63)}\x7fz`, `${'a'.repeat(63)}é`]],
  [{ type: 'TIMESTAMP' }, ['1969-12-31 23:59:59.999999+00', '2026-03-04 00:00:00+00']],
])("the statistics of %j hide none of %j from DuckDB's filters", async (column, texts) => {
  const payloads = [...texts, null].map((v) => JSON.stringify({ v }));
  const file = saved((await objectsOf([{ name: 'v', ...column }], payloads)).objects[0].parquet);
  const filters = [...texts.map((text) => `v = '${text}'`), 'v IS NULL'];
  const counts = filters.map((filter) => `(SELECT count(*)::INT FROM ${file} WHERE ${filter})`);
  expect(await query(`SELECT [${counts}] AS counts`)).toEqual([{ counts: filters.map(() => 1) }]);
});

test('the levels of a list have the names that the format demands', async () => {
  const { objects } = await objectsOf([{ name: 'v', type: 'INT64', mode: 'REPEATED' }], ['{"v":[1]}']);
  expect(await query(`SELECT path_in_schema FROM parquet_metadata(${saved(objects[0].parquet)})`)).toEqual([
    { path_in_schema: 'v, list, element' },
  ]);
});

test('a message whose row does not fit a batch is rejected alone', async () => {
  const fields = [{ name: 'v', type: 'BIGNUMERIC', mode: 'REPEATED' }];
  const { objects, rejected } = await objectsOf(fields, [
    '{"v":[1]}',
    `{"v":[${Array(330_000).fill(1)}]}`,
    '{}',
  ]);
  expect(rejected).toMatchObject([{ index: 1, cause: 'tooLarge' }]);
  expect(readWithPyarrow(objects)).toEqual([{ v: ['1'] }, { v: [] }]);
});

test.each([
  [{ type: 'INT64' }, 'BIGINT', ['-9223372036854775808', '9007199254740993', '9223372036854775807']],
  [{ type: 'FLOAT64' }, 'DOUBLE', ['0.1', '5e-324', '1.7976931348623157e+308', 'nan', '-inf']],
  [{ type: 'NUMERIC' }, 'DECIMAL(38,9)', ['-99999999999999999999999999999.999999999', '0.000000001']],
  [{ type: 'NUMERIC', precision: 10, scale: 2 }, 'DECIMAL(10,2)', ['-99999999.99', '0.10']],
  [{ type: 'NUMERIC', precision: 5 }, 'DECIMAL(5,0)', ['-99999', '100']],
  [
    { type: 'BIGNUMERIC', precision: 38, scale: 20 },
    'DECIMAL(38,20)',
    ['999999999999999999.99999999999999999999'],
  ],
  [{ type: 'BOOL' }, 'BOOLEAN', ['true', 'false']],
  [{ type: 'STRING' }, 'VARCHAR', ['', 'größe\0🙂']],
  [{ type: 'DATE' }, 'DATE', ['0001-01-01', '9999-12-31']],
  [{ type: 'TIME' }, 'TIME', ['00:00:00', '23:59:59.999999']],
  [{ type: 'DATETIME' }, 'TIMESTAMP', ['0001-01-01 00:00:00', '9999-12-31 23:59:59.999999']],
  [{ type: 'TIMESTAMP' }, 'TIMESTAMP WITH TIME ZONE', ['1969-12-31 23:59:59.999999+00']],
])('DuckDB reads %j as %s', async (column, type, texts) => {
  const { objects } = await objectsOf(
    [{ name: 'v', ...column }],
    [...texts, null].map((v) => JSON.stringify({ v })),
  );
  const sql = `SET TimeZone = 'UTC'; SELECT typeof(v) AS type, v::VARCHAR AS text FROM ${saved(objects[0].parquet)}`;
  expect(await query(sql)).toEqual([...texts, null].map((text) => ({ type, text })));
});

test('DuckDB reads lists, structs, bytes and JSON, with zstd and statistics, also beside an empty object', async () => {
  const fields = [
    { name: 'id', type: 'INT64' },
    {
      name: 'items',
      type: 'STRUCT',
      mode: 'REPEATED',
      fields: [{ name: 'tags', type: 'STRING', mode: 'REPEATED' }],
    },
    { name: 'key', type: 'BYTES' },
    { name: 'more', type: 'JSON' },
  ];
  const payloads = ['{"id":7,"items":[{"tags":["a","b"]},{}],"key":"AP8=","more":{"n":1.10}}', '{"id":3}'];
  const { objects, table } = await objectsOf(fields, payloads);
  expect(readWithPyarrow([{ parquet: emptyParquet(table.schema) }])).toEqual([]);
  const [empty, file] = [saved(emptyParquet(table.schema)), saved(objects[0].parquet)];
  expect(await query(`SELECT items, hex(key) AS key, more FROM read_parquet([${empty}, ${file}])`)).toEqual([
    { items: [{ tags: ['a', 'b'] }, { tags: [] }], key: '00FF', more: '{"n":1.10}' },
    { items: [], key: null, more: null },
  ]);
  expect(
    await query(
      `SELECT compression, stats_min_value AS min, stats_max_value AS max FROM parquet_metadata(${file}) WHERE column_id = 0`,
    ),
  ).toEqual([{ compression: 'ZSTD', min: '3', max: '7' }]);
});

test('stray times share one object, and times that are near or common keep their folders', async () => {
  const times = [
    ...range(0, 2000).map((n) => `${3000 + n}-01-01`),
    '1970-01-01',
    null,
    '2024-01-01',
    '2025-05-22',
    '2025-05-23',
    ...Array(100).fill('1999-12-31'),
  ];
  const s3 = { pathTemplate: 'date={date}/{date}', rotation: { maxSmallObjects: 2 } };
  const written = await objectsOf(
    AT,
    times.map((at) => JSON.stringify({ at })),
    { s3, timeColumn: 'at' },
  );
  expect(foldersOf(written)).toEqual([
    ...['2025-05-22', '2025-05-23', '1999-12-31'].map((day) => `date=${day}/${day}`),
    'date=__HIVE_DEFAULT_PARTITION__/other',
  ]);
  expect(await query(`SELECT count(*)::INT AS n FROM ${saved(written.objects[3].parquet)}`)).toEqual([
    { n: 2003 },
  ]);
});

test('a message whose rows are of several folders is in none of them', async () => {
  const payloads = ['{"at":"2025-05-22"}\n{"at":"2025-05-22"}', '{"at":"2025-05-22"}\n{"at":"2025-05-23"}'];
  const settings = { s3: { pathTemplate: '{date}' }, timeColumn: 'at' };
  expect(foldersOf(await objectsOf(AT, payloads, { ...settings, rows: { lines: true } }))).toEqual([
    '2025-05-22',
    'other',
  ]);
});

test('without timeColumn, folders go by the server time', async () => {
  const payloads = [0n, 1n, 3_600_000_000n].map((timestamp) => message('{"at":"2025-05-22"}', { timestamp }));
  expect(foldersOf(await objectsOf(AT, payloads, { s3: { pathTemplate: '{date}/{hour}' } }))).toEqual([
    '1970-01-01/00',
    '1970-01-01/01',
  ]);
});

test.each([
  [AT, { timeColumn: 'placed' }, 's3.timeColumn names placed'],
  [[{ name: 'at', type: 'DATE' }], { timeColumn: 'at', s3: { pathTemplate: '{hour}' } }, 'has no hour'],
  [[{ ...AT[0], defaultValueExpression: 'CURRENT_TIMESTAMP()' }], {}, 'defaultValueExpression'],
])('%j with %j is refused', (fields, settings, words) =>
  expect(objectsOf(fields, [], settings)).rejects.toThrow(words),
);

test('rows land in the folder of their time, and a dead letter does after a redrive', async () => {
  const rig = await parquetRig();
  const yesterday = new Date(Date.now() - 86_400_000).toISOString().slice(0, 10);
  rig.send([{ id: 0, at: `${yesterday}T23:30:00+02:00` }, { id: 1, at: yesterday, total: 5 }, { id: 2 }]);
  const worker = rig.start();
  expect(await expectProblem(worker, 'RowsRejected')).toContain('"name":"total"');
  await expect.poll(() => rig.storedOffset()).toBe(2n);
  await worker.stop();
  rig.start({ rows: { unknownFields: 'ignore' }, rejected: { redrive: 'once' } });
  await expect
    .poll(() => rig.target.select('SELECT date::VARCHAR AS date FROM records ORDER BY id'))
    .toEqual([{ date: yesterday }, { date: yesterday }, { date: null }]);
});

test('letters that a new spec takes are redriven by themselves, from several partitions', async () => {
  const rig = await createRig({ createTarget: parquetTarget, partitions: 2 });
  const sendOne = (id) => rig.send([id % 3 === 1 ? rig.target.unfit(id) : { id, total: 5 }], id % 2);
  range(0, 9).forEach(sendOne);
  const worker = rig.start();
  await expect.poll(() => [rig.storedOffset(0), rig.storedOffset(1)]).toEqual([4n, 3n]);
  await worker.stop();
  const again = rig.start({ rows: { unknownFields: 'ignore' }, rejected: { retryOnSchemaChange: true } });
  await expect.poll(() => again.report().redrive?.finished).toBe(true);
  expect(await rig.target.ids()).toEqual([0, 2, 3, 5, 6, 8]);
});

test('under halt, the messages before the rejected one are stored, and none after it', async () => {
  const rig = await parquetRig({ rejected: { action: 'halt' }, s3: { rotation: { maxAge: '1h' } } });
  rig.send([0, 1, rig.target.unfit(2), 3]);
  expect(await expectProblem(rig.start(), 'Halted')).toContain('offset 2');
  await expect.poll(() => rig.storedOffset()).toBe(1n);
  expect(await rig.target.ids()).toEqual([0, 1]);
});

test('sluice check takes the sink', async () => {
  const rig = await parquetRig({
    s3: { schema: { fields: [...AT, { name: 'n', type: 'NUMERIC', precision: 5 }] } },
  });
  const path = saved('{"at":"2026-03-04","n":100}').slice(1, -1);
  const { stdout } = await rig.sluice(['check', '--json', path]);
  expect(JSON.parse(stdout)).toEqual({ line: 1, row: { at: '2026-03-04T00:00:00.000000Z', n: '100' } });
});

test('sluice plan tries the messages and finds the bucket, and writes nothing', async () => {
  const rig = await parquetRig();
  const methods = new Set();
  rig.target.intercept = ({ method }) => void methods.add(method);
  rig.send([0, rig.target.unfit(1)]);
  const { stdout } = await rig.sluice(['plan'], { s3: { bucket: 'missing' } });
  expect(stdout).toMatch(/BucketNotFound[^]*Of the newest 2 messages, 1 would be rejected/);
  expect([...methods]).toEqual(['GET']);
});
