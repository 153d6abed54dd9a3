import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { load } from '../../worker/rows/cells/memory.ts';
import { rejectionOf } from '../../worker/rows/cells/refusal.ts';
import { routeField } from '../../worker/rows/route/route-field.ts';
import { encodeAll, message, setUp } from './encode.ts';

const ID = { name: 'id', type: 'INT64' };
const TEXT = { name: 'text', type: 'STRING' };
const ITEMS = {
  name: 'items',
  type: 'STRUCT',
  mode: 'REPEATED',
  fields: [ID, { name: 'box', type: 'STRUCT', fields: [ID] }],
};
const withDefault = (name: string, mode = 'NULLABLE') => ({
  name,
  type: 'STRING',
  mode,
  defaultValueExpression: "'x'",
});

describe('defaults', () => {
  const fields = [ID, withDefault('a'), withDefault('b', 'REQUIRED'), withDefault('c', 'REPEATED')];
  const optional = fields.filter(({ name }) => name !== 'b');
  const payloads = ['{}', '{"a":null,"b":null,"c":null}', '{"a":"1","b":"2","c":["3"]}'];

  test('apply to an absent key, and to null where the column is REQUIRED', () => {
    expect(setUp(fields).encode(payloads).rows).toStrictEqual([
      { id: null },
      { id: null, a: null, c: [] },
      { id: null, a: '1', b: '2', c: ['3'] },
    ]);
  });

  test('under nullValue apply only where the column is REQUIRED', () => {
    expect(setUp(fields, { missingValue: 'nullValue' }).one('{}').row).toStrictEqual({
      id: null,
      a: null,
      c: [],
    });
  });

  test('messages that alternate make one batch for each shape', () => {
    const three = ['{}', '{"a":null}', '{"a":"1","c":["3"]}'];
    const { batches } = setUp(optional).encode([...three, ...three]);
    expect(batches.map(({ indexes }) => indexes)).toEqual([
      [0, 3],
      [1, 4],
      [2, 5],
    ]);
    expect(new Set(batches.map(({ shape }) => shape)).size).toBe(3);
  });

  test('a shape is the same across encoders exactly when the writer schema is', () => {
    const shape = (columns: object[]) => setUp(columns).encode(['{}']).batches[0].shape;
    expect(shape(optional)).toBe(shape([ID]));
    expect(shape([{ ...ID, type: 'FLOAT64' }])).not.toBe(shape([ID]));
  });

  test('a row of nothing but defaults is rejected, since a writer schema needs a field', () => {
    const { batches, results } = setUp([withDefault('a')]).encode(['{}']);
    expect(batches).toEqual([]);
    expect(results[0].rejected).toMatchObject({
      cause: 'missingValue',
      reason: expect.stringContaining('iggy_offset'),
    });
  });
});

describe('unknown fields', () => {
  const payload =
    '{"id":1,"n\\u0065w":1.50,"none":null,"items":[{"id":1},{"x":[1],"box":{"y":"é"},"z":true},{"x":2},{}],"last":{}}';
  const paths = ['new', 'items.x', 'items.box.y', 'items.z', 'last'];

  test('reject names the first, lists them all, and gives the statement', () => {
    const { results, unknownFields } = setUp([ID, ITEMS]).encode([payload, '{"id":2}']);
    expect(results[0].rejected).toMatchObject({
      cause: 'unknownField',
      column: 'new',
      remedy: 'ALTER TABLE `my-project.shop.orders` ADD COLUMN `new` NUMERIC',
    });
    expect(results[1].row).toEqual({ id: '2', items: [] });
    expect(unknownFields).toEqual(paths);
  });

  test('ignore lists them for each call', () => {
    const { encode } = setUp([ID, ITEMS], { rows: { unknownFields: 'ignore' } });
    expect(encode([payload])).toMatchObject({ rejected: [], unknownFields: paths });
    expect(encode(['{"new":1}']).unknownFields).toEqual(['new']);
  });

  test('collect keeps their source text, where the message had them', () => {
    const { rows, unknownFields } = setUp([ID, ITEMS, { name: 'Extra', type: 'JSON' }], {
      rows: { unknownFields: 'collect', extraColumn: 'extra' },
    }).encode([payload, '{"lost":1,"id":"x"}', '{"id":1}', '{"extra":5}']);
    expect(rows.map((row) => row?.Extra)).toEqual([
      '{"n\\u0065w":1.50,"items":[{},{"x":[1],"box":{"y":"é"},"z":true},{"x":2}],"last":{}}',
      undefined,
      null,
      '{"extra":5}',
    ]);
    expect(unknownFields).toEqual([...paths, 'lost', 'extra']);
  });

  test('a key cannot write SQL', () => {
    const remedy = (key: string) => setUp([ID]).one(JSON.stringify({ [key]: 'v' })).rejected.remedy;
    expect(remedy("größe-in 'cm'")).toBe(
      "ALTER TABLE `my-project.shop.orders` ADD COLUMN `größe-in 'cm'` STRING",
    );
    expect(remedy('a` STRING; DROP TABLE t; --')).toMatch(
      / ADD COLUMN `a_ STRING_ DROP TABLE t_ --` STRING$/,
    );
    expect(remedy('a\nb')).toMatch(/ ADD COLUMN `a_b` STRING$/);
    expect(remedy('@timestamp')).toMatch(/ ADD COLUMN `_timestamp` STRING$/);
    for (const key of ['', 'k'.repeat(301), '_PARTITIONTIME']) {
      expect(remedy(key)).toMatch(/^BigQuery allows no column of this name/);
    }
  });

  test('keys without end are listed only in part, and known keys still match', () => {
    const payloads = Array.from({ length: 20_000 }, (_, id) =>
      JSON.stringify({ [`key${id}`.padEnd(id % 400)]: 1, id }),
    );
    const { rows, unknownFields } = setUp([ID], { rows: { unknownFields: 'ignore' } }).encode(payloads);
    expect(rows.map(({ id }) => Number(id))).toEqual([...payloads.keys()]);
    expect(unknownFields).toHaveLength(100);
  });

  test('the field that chose the table is not one, at the top level', () => {
    const { results, unknownFields } = setUp([ITEMS], { routingField: 'kind' }).encode([
      '{"KIND":"a"}',
      '{"items":[{"kind":"a"}]}',
    ]);
    expect(results).toMatchObject([{ row: {} }, { rejected: { column: 'items[0].kind' } }]);
    expect(unknownFields).toEqual(['items.kind']);
  });
});

describe('size', () => {
  const sized = (length: number) => JSON.stringify({ text: 'x'.repeat(length) });

  test('batches fit, and only a row that cannot fit alone is rejected', () => {
    const payloads = [...Array(300).fill(sized(500)), sized(64_700), sized(65_200), sized(1)];
    const { batches, rejected, rows } = setUp([TEXT], { maxRequestBytes: 65_536 }).encode(payloads);
    expect(Math.max(...batches.map(({ schema, bytes }) => schema.length + bytes.length))).toBeLessThanOrEqual(
      65_536,
    );
    expect(rejected).toEqual([
      {
        index: 301,
        cause: 'tooLarge',
        column: null,
        reason: expect.stringMatching(/limit of 65\d{3} bytes/),
      },
    ]);
    expect(rows.map((row) => row && JSON.stringify(row))).toEqual(payloads.with(301, undefined));
  });

  test('more payload than memory holds at once', () => {
    const lengths = [4e6, 1, 4e6, 10e6, 4e6, 2];
    const { rows } = setUp([TEXT]).encode(lengths.map(sized));
    expect(rows.map((row) => row?.text.length)).toEqual([4e6, 1, 4e6, undefined, 4e6, 2]);
  });

  test('more values than memory holds at once', () => {
    const wide = {
      name: 'wide',
      type: 'STRUCT',
      mode: 'REPEATED',
      fields: Array.from({ length: 100 }, (_, at) => ({ name: `b${at}`, type: 'BOOL' })),
    };
    const payload = (count: number) =>
      message(`{"text":"a\\nb","wide":[${Array(count).fill('{}').join(',')}]}`);
    const { batches, rejected } = encodeAll(
      setUp([TEXT, wide]).encoder,
      [4000, 25_000, 40_000, 1].map(payload),
    );
    expect(batches.flatMap(({ indexes }) => indexes)).toEqual([0, 1, 3]);
    expect(rejected).toMatchObject([
      { index: 2, cause: 'tooLarge', reason: expect.stringContaining('32 MiB') },
    ]);
  });

  const nested = (depth: number) => `{"text":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`;
  test.each([
    ['10 MB', sized(10e6), '9 MiB'],
    ['nesting 501 deep', nested(501), '500 levels'],
    ['nesting 100,000 deep', nested(100_000), '500 levels'],
    ['a million digits', `{"id":${'1'.repeat(1e6)}}`, '2000 characters'],
    ['a million digits in a string', `{"id":"${'1'.repeat(1e6)}"}`, '2000 characters'],
    ['a million digits in an exponent', `{"text":1e${'1'.repeat(1e6)}}`, '2000 characters'],
  ])('%s is rejected, with the limit', (_, payload, limit) => {
    const { results } = setUp([ID, TEXT]).encode([payload, nested(500)]);
    expect(results).toMatchObject([{ rejected: { reason: expect.stringContaining(limit) } }, { row: {} }]);
  });

  test('no messages make no batch, and a batch is not changed by later ones', () => {
    const { encode } = setUp([TEXT]);
    expect(encode([]).batches).toEqual([]);
    const [{ bytes }] = encode(['{"text":"first"}']).batches;
    const copy = Buffer.from(bytes);
    encode(['{"text":"the second one"}']);
    expect(bytes).toEqual(copy);
    expect(encode(['{"text":"first"}']).batches[0].bytes).toEqual(copy);
  });
});

test('a payload is left as it was, for its dead letter', () => {
  const payload = '{"text":"a\\nb","id":"x"}';
  const original = message(payload);
  expect(setUp([ID, TEXT]).one(original).rejected.column).toBe('id');
  expect(original.payload.toString()).toBe(payload);
});

test('no reason quotes a value', () => {
  const types = 'INT64 FLOAT64 NUMERIC BOOL BYTES DATE TIME DATETIME TIMESTAMP GEOGRAPHY INTERVAL'.split(' ');
  const payloads = [
    ...types.map((type) => `{"${type}":"hunter2!"}`),
    '{"new":"hunter2"}',
    'hunter2',
    '{"DATE":hunter2}',
  ];
  const { rejected } = setUp(types.map((type) => ({ name: type, type }))).encode(payloads);
  expect(rejected).toHaveLength(payloads.length);
  expect(JSON.stringify(rejected)).not.toContain('hunter2');
});

test.each(['DATE', 'DATETIME', 'TIMESTAMP'])(
  'a %s partition column outside the window rejects its row only',
  (type) => {
    const { encode } = setUp([{ name: 'at', type }], {
      resource: { timePartitioning: { field: 'AT' } },
    });
    vi.setSystemTime(Date.UTC(2026, 5, 15));
    onTestFinished(() => void vi.useRealTimers());
    const { rejected } = encode(
      ['2016-06-14', '2016-06-15', null, '2027-06-15', '2027-06-16'].map((at) => JSON.stringify({ at })),
    );
    const rejection = {
      cause: 'invalidValue',
      column: 'at',
      reason: expect.stringContaining('10 years back'),
    };
    expect(rejected).toEqual([
      { index: 0, ...rejection },
      { index: 4, ...rejection },
    ]);
  },
);

test('a generated column is never sent, and a key may not set it', () => {
  const { results } = setUp([ID, { ...TEXT, generatedColumn: { generationExpression: 'f(id)' } }]).encode([
    '{"id":1}',
    '{"Text":"a"}',
  ]);
  expect(results[0].row).toStrictEqual({ id: '1' });
  expect(results[1].rejected.reason).toMatch(/computes/);
});

test.each([
  ['{"a":{"kind":"inner"},"kinds":1,"kin":2,"KIND":"caf\\u00e9"}', 'café'],
  ['\ufeff {"k\\u0069nd" : 1.50}\r\n', '1.50'],
  ['{"kind":false}', 'false'],
  ['{"kind":null}', undefined],
  ['{}', undefined],
  ['{"kind":"a","Kind":"b"}', expect.objectContaining({ cause: 'invalidValue', column: 'Kind' })],
  ['{"kind":["a"]}', expect.objectContaining({ cause: 'invalidValue' })],
  ['{"kind":"a",}', expect.objectContaining({ cause: 'malformedMessage' })],
  ['{"kind":"a"}{}', expect.objectContaining({ cause: 'malformedMessage' })],
  ['"kind"', expect.objectContaining({ cause: 'malformedMessage' })],
  ['', expect.objectContaining({ cause: 'malformedMessage' })],
])('the top-level field Kind of %s', (payload, value) => {
  const end = load(Buffer.from(payload), 0);
  let result;
  try {
    result = routeField('Kind')([{ start: 0, end }]);
  } catch (error) {
    result = rejectionOf(error, 0, end);
  }
  expect(result).toEqual(value);
});
