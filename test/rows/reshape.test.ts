import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rowsSpec } from '../../crds/rows.ts';
import { textHeader } from '../../worker/iggy/headers.ts';
import { SEEDED } from './arbitraries.ts';
import { message } from './encode.ts';
import { columns, one, ORDER, outcomes, rejected } from './outcomes.ts';

describe('paths', () => {
  test.each(['', 'a', '$..a', '$[1:2]', '$[?@.a]', "$['a','b']", '$.', '$.a b', "$['\\x']"])(
    '%j is refused',
    (root) => {
      expect(rowsSpec.safeParse({ root }).error?.message).toContain('expected a path');
    },
  );

  test.each([
    ['$.a.b', '1'],
    [`$["a"][ 'b' ]`, '1'],
    ["$['it\\'s \\u00e9.']", '2'],
    ['$.@x-y', '3'],
    ['$.list[1]', '[5]'],
    ['$.list[-1][0]', '6'],
    ['$.list[*][0]', '[4,5,6]'],
    ['$.a.*', '[1]'],
    ['$.A.b', null],
    ['$.list[3]', null],
    ['$.a.b.c', null],
  ])('%s finds %s', async (from, found) => {
    const text = `{"\\u0061": {"b": 1}, "it's é.": 2, "@x-y": 3, "list": [[4], [5], [6]]}`;
    const rows = {
      columns: [
        { name: 'v', from },
        { name: 'w', from: '$' },
      ],
    };
    expect(await one(columns({ v: 'STRING', w: 'STRING' }), rows, text)).toEqual([{ v: found, w: text }]);
  });

  test('a key that a path meets twice rejects the message', async () => {
    const where = [{ path: '$.t', operator: 'In', values: ['a'] }];
    const texts = ['{"t":"a","p":{"id":1},"t":"b"}', '{"t":"a","p":{"id":1},"p":{"id":2}}'];
    expect(await outcomes(ORDER, { where, root: '$.p' }, texts)).toMatchObject(
      texts.map(() => rejected(/same key twice/)),
    );
  });
});

test.each([
  ['In', ['a"b', 7, 'true', 'null'], ['"a\\"b"', '7', '7.0', '"7"', 'true', 'null']],
  ['NotIn', ['a"b', 7, 'true', 'null'], ['"A"', '[7]', undefined]],
  ['Exists', undefined, ['"a\\"b"', '7', '7.0', '"7"', 'true', 'null', '"A"', '[7]']],
  ['DoesNotExist', undefined, [undefined]],
])('where %s, before or after the row', async (operator, values, kept) => {
  const all = ['"a\\"b"', '7', '7.0', '"7"', 'true', 'null', '"A"', '[7]', undefined];
  for (const form of ['{K"p":{"id":1}}', '{"p":{"id":1},K"z":0}']) {
    const texts = all.map((value) => form.replace('K', value ? `"k":${value},` : ''));
    const results = await outcomes(ORDER, { root: '$.p', where: [{ path: '$.k', operator, values }] }, texts);
    expect(results).toEqual(
      all.map((value) => (kept.includes(value) ? [{ id: '1', sku: null }] : 'skipped')),
    );
  }
});

describe('several rows', () => {
  const fields = columns({ order: 'INT64', sku: 'STRING', shop: 'STRING', iggy_row: 'INT64' });
  const rows = {
    root: '$.orders[*].lines[*]',
    columns: [
      { name: 'order', from: '$.orders[*].id' },
      { name: 'shop', from: '$.shop' },
    ],
  };

  test.each(['arrow', 'protobuf'])('%s: each takes the values around it', async (format) => {
    const orders = [
      { lines: [{ sku: 'a' }, { sku: 'b' }], id: 1 },
      { id: 2, lines: [] },
      { lines: [{ sku: 'c' }] },
    ];
    const inputs = [
      { orders, shop: 'a\nb' },
      { orders: [] },
      { orders: [{ id: 1 }] },
      { orders: null },
      { orders: [{ lines: [{}, { x: 1 }] }] },
    ];
    expect(await outcomes(fields, rows, inputs, { format })).toMatchObject([
      [
        ['1', 'a'],
        ['1', 'b'],
        [null, 'c'],
      ].map(([order, sku], row) => ({ order, sku, shop: 'a\nb', iggy_row: `${row}` })),
      'skipped',
      rejected(/nothing at rows.root/),
      rejected(/nothing at rows.root/),
      rejected(/row 1 of the message/, 'x'),
    ]);
  });

  test.each(['arrow', 'protobuf'])(
    '%s: they share a request, whatever the sizes and defaults',
    async (format) => {
      const table = [...ORDER, { name: 'state', type: 'STRING', defaultValueExpression: "'new'" }];
      const row = fc.record(
        { sku: fc.string({ maxLength: 400, size: 'max' }), state: fc.constant('paid') },
        { requiredKeys: ['sku'] },
      );
      const property = fc.asyncProperty(
        fc.array(fc.array(row, { maxLength: 30, size: 'max' }), { minLength: 1 }),
        async (lists) => {
          const results = await outcomes(table, { root: '$[*]' }, lists, { format, maxRequestBytes: 4000 });
          const wanted = lists.map((list, at) => {
            if (results[at].cause === 'tooLarge' && JSON.stringify(list).length > 2000) return results[at];
            return list.length > 0 ? list.map((each) => ({ id: null, ...each })) : 'skipped';
          });
          expect(results).toEqual(wanted);
        },
      );
      await fc.assert(property, { ...SEEDED, numRuns: 40 });
      expect(await one(table, { root: '$[*]' }, [{ id: 1 }, { state: null }], { format })).toMatchObject(
        rejected(/missingValue/, 'state'),
      );
    },
  );

  test('lines may be blank or end in CRLF, and each is judged by itself', async () => {
    const settings = { lines: true, where: [{ path: '$.id', operator: 'NotIn', values: [2] }] };
    const texts = ['\ufeff{"id":1}\r\n\r\n{"id":2}\n {"id":3}\n', '\n', '{"id":1}\n{"id":\n3}'];
    expect(await outcomes(ORDER, settings, texts)).toMatchObject([
      [{ id: '1' }, { id: '3' }],
      'skipped',
      rejected(/JSON.* at byte 16/),
    ]);
    expect(await one(columns({ payload: 'STRING' }), { mode: 'raw', lines: true }, 'GET /\r\nPUT /')).toEqual(
      [{ payload: 'GET /' }, { payload: 'PUT /' }],
    );
  });

  test('too many are refused', async () => {
    for (const count of [100_001, 3_000_000])
      expect(await one(ORDER, { root: '$[*]' }, `[${'{},'.repeat(count)}{}]`)).toMatchObject({
        cause: 'tooLarge',
      });
  });
});

describe('columns', () => {
  test('take headers and constants, also inside structs and in raw mode', async () => {
    const settings = [
      { name: 'meta.tenant', header: 'tenant' },
      { name: 'items.env', value: 'a"b' },
    ];
    const fields = [
      { name: 'meta', type: 'STRUCT', fields: columns({ tenant: 'INT64' }) },
      { name: 'items', type: 'STRUCT', mode: 'REPEATED', fields: columns({ env: 'STRING' }) },
    ];
    const inputs = [message('{"items":[{},{}]}', { headers: [textHeader('tenant', '12')] }), '{}'];
    expect(await outcomes(fields, { columns: settings }, inputs)).toEqual([
      [{ meta: { tenant: '12' }, items: [{ env: 'a"b' }, { env: 'a"b' }] }],
      [{ meta: null, items: [] }],
    ]);
    const raw = {
      mode: 'raw',
      root: '$.data',
      drop: ['$.data.pin'],
      columns: [{ name: 'id', from: '$.id' }],
    };
    expect(
      await one(columns({ id: 'INT64', payload: 'JSON' }), raw, { id: 1, data: { pin: 2, a: 3 } }),
    ).toEqual([{ id: '1', payload: '{"a":3}' }]);
  });

  test.each([[[]], [['$.other']]])(
    'a key is unknown unless paths read all of it, with drop %j',
    async (drop) => {
      const rows = { drop, columns: [{ name: 'id', from: '$.user.ids[0]' }] };
      const inputs = [
        { user: { ids: [1], no: null } },
        { user: { ids: [1, 2] } },
        { user: { ids: [1], name: 'a' } },
        { id: 3 },
      ];
      expect(await outcomes(ORDER, rows, inputs)).toMatchObject([
        [{ id: '1' }],
        rejected(/no such/, 'user'),
        rejected(/no such/, 'user'),
        rejected(/rows.drop/, 'id'),
      ]);
    },
  );

  test('a zone applies only to times that name none', async () => {
    const rows = { columns: [{ name: 'at', timeZone: 'Europe/Paris' }] };
    const inputs = [
      '2025-01-05 12:00',
      '2025-07-05',
      '2025-07-05T12:00:00Z',
      [2025, 7, 5, 12, 0],
      '2025-10-26 02:30',
    ].map((at) => ({ at }));
    expect(await outcomes(columns({ at: 'TIMESTAMP' }), rows, inputs)).toMatchObject([
      ...['01-05T11', '07-04T22', '07-05T12', '07-05T10'].map((time) => [
        { at: `2025-${time}:00:00.000000Z` },
      ]),
      rejected(/twice/),
    ]);
  });

  test.each([
    [{ name: 'sku', timeZone: 'Mars/Olympus' }, /for timestamps.*not known/],
    [{ name: 'id', hmacSecretRef: { name: 'pepper' } }, /text of 64/],
    [{ name: 'typo', value: 1 }, /no such column/],
  ])('%j does not fit the table', (column, words) =>
    expect(one(ORDER, { columns: [column] }, '{}')).rejects.toThrow(words),
  );
});

test('snake case is tried after the exact name', async () => {
  const fields = columns({
    http_status_code: 'INT64',
    user_id: 'INT64',
    userId: 'INT64',
    content_type: 'INT64',
  });
  expect(
    await one(fields, { names: 'snakeCase' }, { HTTPStatusCode: 1, userId: 2, 'Content-Type': 3 }),
  ).toEqual([{ http_status_code: '1', user_id: null, userId: '2', content_type: '3' }]);
});

test('null values spare text, and invalid values are collected as they were written', async () => {
  const items = { name: 'items', type: 'STRUCT', mode: 'REPEATED', fields: columns({ n: 'INT64' }) };
  const fields = [...ORDER, ...columns({ at: 'DATE', big: 'INT64', extra: 'JSON' }), items];
  const rows = {
    nullValues: ['', '-1'],
    invalidValues: 'collect',
    unknownFields: 'collect',
    extraColumn: 'extra',
    columns: [{ name: 'big', from: '$.b' }],
  };
  const results = await outcomes(fields, rows, [
    '{"id":"-1","sku":"","at":""}',
    '{"id":"a\\n\\u00e9","items":[{"n":1},{"n":{"a":2}}],"b":18446744073709551617}',
    '{"x":1,"items":[{"n":"no","y":2},7],"at":"never"}',
    '{"items":"[{\\"n\\":\\"a\\\\tb\\"}]"}',
    '{"id":1,"ID":2}',
  ]);
  expect(results).toMatchObject([
    [{ id: null, sku: '', at: null, extra: null }],
    [
      {
        id: null,
        items: [{ n: '1' }, { n: null }],
        extra: '{"id":"a\\n\\u00e9","items":[{},{"n":{"a":2}}],"big":"18446744073709551617"}',
      },
    ],
    [{ items: [], extra: '{"x":1,"items":[{"n":"no","y":2},7],"at":"never"}' }],
    [{ items: [{ n: null }], extra: '{"items":[{"n":"a\\tb"}]}' }],
    rejected(/Two keys/),
  ]);
});

describe('where matches keys as columns do', () => {
  const table = columns({ id: 'INT64', access_level: 'STRING' });
  const notPrivate = (path) => [{ path, operator: 'NotIn', values: ['private'] }];

  test.each([
    [{}, { Access_Level: 'private' }],
    [{}, { 'access.level': 'private' }],
    [{ names: 'snakeCase' }, { accessLevel: 'private' }],
  ])('under %j it skips %j', async (settings, input) => {
    const absent = [{ path: '$.access_level', operator: 'DoesNotExist' }];
    for (const where of [notPrivate('$.access_level'), absent])
      expect(await one(table, { ...settings, where }, input)).toBe('skipped');
  });

  test('the exact spelling wins, wherever it stands', async () => {
    const rows = { root: '$.row', where: [{ path: '$.e', operator: 'In', values: ['trade'] }] };
    const row = { id: 1 };
    const inputs = [
      { E: 7, row, e: 'trade' },
      { E: 'trade', row, e: 'quote' },
      { E: 'trade', row },
    ];
    expect(await outcomes(table, rows, inputs)).toMatchObject([[{ id: '1' }], 'skipped', [{ id: '1' }]]);
  });

  test('two other spellings reject the message', async () => {
    const input = { row: {}, Kind: 'public', KIND: 'private' };
    expect(await one(table, { root: '$.row', where: notPrivate('$.kind') }, input)).toMatchObject(
      rejected(/same key twice/),
    );
  });

  test('a wildcard takes every spelling, and a name enters no array', async () => {
    const input = [{ access_level: 'public' }, { ACCESS_LEVEL: 'private' }];
    const under = (path) => one(table, { root: '$[*]', where: notPrivate(path) }, input);
    expect(await under('$[*].access_level')).toBe('skipped');
    expect(await under('$.access_level')).toHaveLength(2);
  });

  test('each value of a wildcard counts once towards the limit', async () => {
    const rows = { root: '$.row', where: notPrivate('$.items[*].kind') };
    const withItems = (length) => ({ row: { id: 1 }, items: Array.from({ length }, () => ({ kind: 1 })) });
    expect(await one(table, rows, withItems(299_990))).toMatchObject([{ id: '1' }]);
    expect(await one(table, rows, withItems(300_001))).toMatchObject(rejected(/limit of 300000/));
  });
});

test.each([
  [Buffer.from('\0\0\0\0\x07{"id":1}'), /schema registry/],
  [Buffer.from('Obj\x01\x04'), /rows.avro/],
  ['{"schema":{"type":"struct"},"payload":{"id":1}}', /Kafka Connect.*\$\.payload/],
  ['{"id":1}\n{"id":2}', /rows.lines/],
  ['[{"id":1}]', /rows.root to \$\[\*]/],
  ['{"id":"N/A"}', /rows.nullValues/],
])('the rejection of %j names the setting', async (payload, words) => {
  expect(await one(ORDER, {}, payload)).toMatchObject(rejected(words));
});
