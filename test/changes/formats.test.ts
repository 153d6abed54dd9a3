// What each event becomes. That the changes then apply in the right order is shown in model.test.ts.
import { createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { copyPayload } from '../../worker/rows/decode/decoder.ts';
import { debezium, iggyPostgres, mirror, sinkSpec, withSchema } from './support.ts';

const DEBEZIUM = { format: 'debezium' };
const IGGY = { format: 'iggyPostgres' };
const TOAST = '__debezium_unavailable_value';
const FULL = 'ALTER TABLE "public"."orders" REPLICA IDENTITY FULL';
const UPSERT = { _CHANGE_TYPE: 'UPSERT' };
const DELETE = { _CHANGE_TYPE: 'DELETE' };
const list = (type) => ({ type, mode: 'REPEATED' });
const logical = (type, name, parameters) => ({ type, name: `io.debezium.${name}`, parameters });
const decimal = (scale) => ({
  type: 'bytes',
  name: 'org.apache.kafka.connect.data.Decimal',
  parameters: { scale: `${scale}` },
});
const because = (words) => ({ reason: expect.stringContaining(words) });
const POINT = Buffer.from('0101000000000000000000f03f0000000000000040', 'hex').toString('base64');

describe('debezium', () => {
  test.each([
    ['DATE', logical('int32', 'time.Date'), -1, '1969-12-31'],
    ['DATE', logical('string', 'time.IsoDate'), '2024-02-29Z', '2024-02-29'],
    ['TIME', logical('int64', 'time.NanoTime'), 1_000_001_000, '00:00:01.000001'],
    ['TIME', logical('int64', 'time.MicroTime'), 86_400_000_000, because('outside 00:00')],
    ['INT64', logical('int64', 'time.MicroTime'), -5, '-5'],
    ['DATETIME', logical('int64', 'time.MicroTimestamp'), -1, '1969-12-31T23:59:59.999999'],
    ['TIMESTAMP', logical('int64', 'time.Timestamp'), 1000, '1970-01-01T00:00:01.000000Z'],
    [
      'DATETIME',
      logical('int64', 'time.MicroTimestamp'),
      JSON.rawJSON('9223372036825200000'),
      because('infinity'),
    ],
    ['NUMERIC', decimal(2), '1234', '-26588.24'],
    ['NUMERIC', decimal(-2), 'AQ==', '100'],
    ['STRING', decimal(3), '/w==', '-0.001'],
    ['NUMERIC', decimal(2), 1.5, '1.5'],
    ['NUMERIC', decimal(1e9), 'AQ==', because('scale')],
    ['BYTES', { type: 'bytes' }, '0x12', '0x12'],
    ['JSON', logical('string', 'data.Json'), '{"a": 1}', '{"a": 1}'],
    ['STRING', logical('bytes', 'data.Bits', { length: '10' }), 'AQE=', '0100000001'],
    ['INT64', logical('bytes', 'data.Bits', { length: '10' }), 'AQE=', '257'],
    ['INTERVAL', logical('string', 'time.Interval'), 'P-1Y-2M3DT-4H-5M-6.78S', '-1-2 3 -4:5:6.780000'],
    ['INTERVAL', logical('int64', 'time.MicroDuration'), 3_600_000_001, '0-0 0 1:0:0.000001'],
    ['GEOGRAPHY', logical('struct', 'data.geometry.Geometry'), { wkb: POINT, srid: 4326 }, 'POINT(1 2)'],
    ['GEOGRAPHY', logical('struct', 'data.geometry.Geometry'), { wkb: POINT, srid: 3857 }, because('SRID')],
    ['DATE', undefined, 1, '1970-01-02'],
    ['DATETIME', undefined, '2024-02-29T01:02:03.000004Z', '2024-02-29T01:02:03.000004'],
    ['TIMESTAMP', undefined, 1_700_000_000_000, because('time.precision.mode=isostring')],
    ['TIME', undefined, 5, because('time.precision.mode=isostring')],
    ['NUMERIC', undefined, '12.34', '12.34'],
    ['NUMERIC', undefined, 'BNI=', because('decimal.handling.mode=string')],
    ['NUMERIC', undefined, '1234', because('decimal.handling.mode=string')],
    ['NUMERIC', undefined, { scale: 1, value: 'BNI=' }, '123.4'],
    ['FLOAT64', undefined, 'Infinity', 'Infinity'],
  ])('%s from %j: %j', (type, schema, v, expected) => {
    const event = debezium('c', null, { id: 1, v });
    const result = mirror({ v: type }, DEBEZIUM)(schema ? withSchema({ v: schema }, event) : event);
    expect(result).toMatchObject(expected.reason ? { column: 'v', ...expected } : [{ v: expected }]);
  });

  test('settings say what an event without a schema leaves open', () => {
    const rows = { columns: [{ name: 'at', format: 'epochMicros' }] };
    const rowsOf = mirror({ at: 'DATETIME', n: 'NUMERIC' }, { ...DEBEZIUM, decimalStrings: true }, rows);
    expect(rowsOf(debezium('r', null, { id: 1, at: 1, n: '1234' }))).toMatchObject([
      { at: '1970-01-01T00:00:00.000001', n: '1234' },
    ]);
  });

  const rowsOf = mirror({ note: 'STRING' }, DEBEZIUM);

  test.each([
    'null',
    ' ',
    { schema: null, payload: null },
    { ts_ms: 1 },
    { op: 'm', message: {} },
    { source: {}, ddl: 'CREATE TABLE t' },
    { status: 'END', id: '1:2', event_count: 3 },
  ])('%j is skipped', (message) => expect(rowsOf(message)).toEqual([]));

  test.each([
    [debezium('t', null, null), 'truncated'],
    [debezium('d', null, null), 'names no row'],
    [debezium('d', { id: null, note: 'a' }, null), 'names no row'],
    [debezium('c', null, { note: 'a' }), 'primary key'],
    [debezium('c', null, { id: 1, _change_type: 'DELETE' }), 'may not set it'],
    [debezium('c', null, { id: 1 }, { connector: 'oracle' }), 'sequenceFrom'],
    [debezium('c', null, { id: 1 }, { sequence: '[1' }), 'no position'],
    [
      debezium('c', null, { id: 1 }, { connector: 'mariadb', file: 'b.1', pos: -45 }),
      'binlog_legacy_event_pos=ON',
    ],
    [{ id: 1, status: 'END' }, 'ExtractNewRecordState'],
    [{ schema: { type: 'struct' }, payload: debezium('c', null, { id: 1 }) }, "Kafka Connect's schema"],
    ['{"op":"c","after":{"id":1', 'cannot be read as JSON'],
    ['[1]', 'not a Debezium change event'],
  ])('%j is rejected', (message, words) => expect(rowsOf(message)).toMatchObject(because(words)));

  test('an update of the key deletes the old one', () => {
    expect(rowsOf(debezium('u', { id: 1, note: 'a' }, { id: 2, note: 'b' }))).toMatchObject([
      { id: '1', ...DELETE },
      { id: '2', note: 'b', ...UPSERT },
    ]);
  });

  test.each([
    [{ id: 0, n: 7, note: null }, undefined, false],
    [{ id: 0, n: 7, note: 'a' }, undefined, false],
    [{ id: 5, n: 7, note: null }, { id: { type: 'int32', default: 5 } }, false],
    [{ id: 0, n: 0, note: null }, undefined, true],
    [{ id: 0, n: 7, note: 'a' }, { note: { type: 'string', optional: true } }, true],
  ])('the key of the old row %j may be made up, with the schema %j', (before, schema, isReal) => {
    const types = { n: 'INT64', note: 'STRING' };
    for (const event of [debezium('d', before, null), debezium('u', before, { id: 1, n: 8 })]) {
      const message = schema ? withSchema(schema, event) : event;
      const deletion = { id: `${before.id}`, ...DELETE };
      expect([mirror(types, DEBEZIUM)(message)].flat()[0]).toMatchObject(
        isReal ? deletion : { remedy: FULL },
      );
      expect(mirror(types, { ...DEBEZIUM, trustNulls: true })(message)[0]).toMatchObject(deletion);
    }
  });

  test.each([
    ['INT64', { n: 0, note: null }, true],
    ['INT64', { n: 7, note: null }, false],
    ['INT64', { n: 7, note: 'a' }, true],
    ['DATE', { n: 0, note: null }, false],
  ])('a 0 in a part of the key that is %s, beside %j', (part, others, isReal) => {
    const rowsOf = mirror({ part, n: 'INT64', note: 'STRING' }, { ...DEBEZIUM, key: ['id', 'part'] });
    expect(rowsOf(debezium('d', { id: 1, part: 0, ...others }, null))).toMatchObject(
      isReal ? [DELETE] : { remedy: FULL },
    );
  });

  test('an event gives the same row in any layout, and a key may not come twice', () => {
    const event = debezium('c', null, { id: 1, note: 'a\n' });
    const reversed = Object.fromEntries(Object.entries(event).reverse());
    const escaped = JSON.stringify(event).replace('"after"', '"\\u0061fter"');
    for (const message of [reversed, escaped, JSON.stringify(event, null, 2)])
      expect(rowsOf(message)).toEqual(rowsOf(event));
    expect(rowsOf(JSON.stringify(event).replace('"op"', '"after":null,"op"'))).toMatchObject(
      because('$.after has two values'),
    );
  });

  test('a delete needs no more than its key, whatever the table requires', () => {
    const required = (type, more) => ({ type, mode: 'REQUIRED', ...more });
    const types = {
      n: required('NUMERIC'),
      at: required('TIMESTAMP'),
      s: required('STRUCT', { fields: [{ name: 'j', ...required('JSON') }] }),
    };
    const strict = mirror(types, DEBEZIUM);
    expect(strict(debezium('d', { id: 1, n: 'AA==', at: 0, gone: 1 }, null))).toMatchObject([
      { id: '1', n: '0', s: { j: '{}' }, ...DELETE },
    ]);
    expect(strict(debezium('c', null, { id: 1 }))).toMatchObject({ cause: 'missingValue', column: 'n' });
  });

  test.each([
    ['STRING', TOAST],
    ['JSON', { [TOAST]: TOAST }],
    [list('STRING'), [TOAST]],
    [
      'GEOGRAPHY',
      {
        wkb: Buffer.from('0101000020E6100000000000FC83D797C1000000FC83D797C1', 'hex').toString('base64'),
        srid: 4326,
      },
    ],
    [
      'GEOGRAPHY',
      {
        wkb: Buffer.from('0101000020E61000000C21E7FDFF7F66401842CEFBFF7F5640', 'hex').toString('base64'),
        srid: 4326,
      },
    ],
    [list('FLOAT64'), null],
  ])('an unchanged large value of %j is not stored', (type, v) => {
    const event = debezium('u', null, { id: 1, v });
    for (const message of [event, withSchema({}, event)])
      expect(mirror({ v: type }, DEBEZIUM)(message)).toMatchObject({ column: 'v', remedy: FULL });
  });

  test('a placeholder does no harm under a key that is dropped in another letter case', () => {
    const event = debezium('u', null, { id: 1, Body: '__debezium_unavailable_value' });
    const result = mirror({ body: 'STRING' }, DEBEZIUM, { drop: ['$.body'] })(event);
    expect(result).toEqual(mirror({ body: 'STRING' }, DEBEZIUM)(debezium('u', null, { id: 1 })));
  });

  test('a placeholder is filled from before, and then hashed; a dropped one does no harm', () => {
    const rows = {
      drop: ['$.body'],
      columns: [{ name: 'email', from: '$.mail', hmacSecretRef: { name: 'k' } }],
    };
    const decode = Object.assign((...given) => copyPayload(...given), {
      hmacKeys: new Map([['email', Buffer.from('k')]]),
    });
    const hashing = mirror({ email: 'STRING' }, DEBEZIUM, rows, decode);
    const after = { id: 1, mail: TOAST, body: TOAST };
    const email = createHmac('sha256', 'k').update('ada').digest('hex');
    expect(hashing(debezium('u', { id: 1, mail: 'ada' }, after))).toMatchObject([{ email }]);
    for (const mail of [null, '', TOAST])
      expect(hashing(debezium('u', { id: 1, mail }, after))).toMatchObject({ remedy: FULL });
  });

  test('rows.where tests the event, with or without its envelope', () => {
    const where = [{ path: '$.source.table', operator: 'In', values: ['orders'] }];
    const filtered = mirror({}, DEBEZIUM, { where });
    expect(filtered(withSchema({}, debezium('c', null, { id: 1 })))).toHaveLength(1);
    expect(filtered(debezium('t', null, null, { table: 'other' }))).toEqual([]);
  });

  test('deletes: mark keeps the row, and never empties it', () => {
    const marking = mirror({ note: 'STRING', sluice_deleted: 'BOOL' }, { ...DEBEZIUM, deletes: 'mark' });
    expect(marking(debezium('c', null, { id: 1 }))).toMatchObject([{ sluice_deleted: false }]);
    expect(marking(debezium('d', { id: 1, note: 'a' }, null))).toMatchObject([
      { note: 'a', sluice_deleted: true, ...UPSERT },
    ]);
    expect(marking(debezium('d', { id: 1, note: '' }, null))).toMatchObject({ remedy: FULL });
    expect(() => mirror({}, { ...DEBEZIUM, deletes: 'mark' })).toThrow('ADD COLUMN `sluice_deleted` BOOL');
  });

  test('the first commit after a snapshot beats it, even if it began earlier', () => {
    const order = (op, lsn) =>
      rowsOf(debezium(op, null, { id: 1 }, { sequence: `[null,"${lsn}"]` }))[0]._CHANGE_SEQUENCE_NUMBER;
    const sortable = (text) => text.replace(/\w+/g, (group) => group.padStart(16, '0'));
    expect(sortable(order('u', 90)) > sortable(order('r', 100))).toBe(true);
  });
});

describe('iggyPostgres', () => {
  const types = {
    note: 'STRING',
    n: 'NUMERIC',
    tags: list('STRING'),
    doc: 'JSON',
    data: 'BYTES',
    at: 'TIMESTAMP',
  };
  const rowsOf = mirror(types, IGGY);

  test("values are PostgreSQL's text", () => {
    const data = {
      id: 1,
      tags: String.raw`{a,"b,\"c\\","NULL",""}`,
      doc: '{"a": 1}',
      data: '\\x00ff',
      at: '1961-07-08 10:03:06.2+00',
      n: 1.5,
    };
    expect(rowsOf(iggyPostgres('INSERT', data))).toMatchObject([
      {
        tags: ['a', 'b,"c\\', 'NULL', ''],
        doc: '{"a": 1}',
        data: 'AP8=',
        at: '1961-07-08T10:03:06.200000Z',
        n: '1.5',
      },
    ]);
    expect(rowsOf(iggyPostgres('INSERT', { id: 1, tags: '{}', note: null }))).toMatchObject([{ tags: [] }]);
    for (const tags of ['{{a},{b}}', '{a,NULL}', '{a,'])
      expect(rowsOf(iggyPostgres('INSERT', { id: 1, tags }))).toMatchObject({ cause: 'invalidValue' });
    expect(rowsOf(iggyPostgres('INSERT', { id: 1, n: 1234567890.1234567 }))).toMatchObject(
      because('rounded'),
    );
  });

  test.each([
    ['INTERVAL', '1 year 2 mons -3 days +04:05:06.7', '1-2 -3 4:5:6.700000'],
    ['INTERVAL', '-2 years -1 mons -100:00:00.000001', '-2-1 0 -100:0:0.000001'],
    ['INTERVAL', '-1 days', '0-0 -1 0:0:0.000000'],
    ['INTERVAL', '', because('Expected an interval')],
    [list('INTERVAL'), '{"1 day",00:00:01}', ['0-0 1 0:0:0.000000', '0-0 0 0:0:1.000000']],
    ['TIME', '01:04:05.5+02', '23:04:05.500000'],
    ['TIME', '23:00:00-05:30', '04:30:00.000000'],
    ['NUMERIC', '-$1,234.50', '-1234.5'],
    ['BIGNUMERIC', 1e25, because('rounded')],
    ['STRING', 0.1 + 0.2, because('rounded')],
    ['FLOAT64', 1e25, 1e25],
  ])('%j from %j', (type, v, expected) => {
    const result = mirror({ v: type }, IGGY)(iggyPostgres('INSERT', { id: 1, v }));
    expect(result).toMatchObject(expected.reason ? expected : [{ v: expected }]);
  });

  test.each([
    [null, false],
    [{ id: 2 }, false],
    [{ id: 1, note: 'x'.repeat(3000) }, false],
    [{ id: 1 }, true],
    [{ id: 2, n: 1 }, true],
    [{ id: 1, note: 'short' }, true],
  ])("an update's null, where old_data is %j", (old, isSettled) => {
    const update = iggyPostgres('UPDATE', { id: 1, note: null, n: null }, old);
    const rejection = { column: 'note', ...because('changes.trustNulls') };
    expect([rowsOf(update)].flat().at(-1)).toMatchObject(isSettled ? { note: null, ...UPSERT } : rejection);
    expect(mirror(types, { ...IGGY, trustNulls: true })(update).at(-1)).toMatchObject({ note: null });
  });
});

describe('upsert', () => {
  const sequenceOf = (version) => {
    const result = mirror({}, { format: 'upsert', sequenceFrom: '$.version' })({ id: 1, version });
    return result[0]?._CHANGE_SEQUENCE_NUMBER.replace(/\w+/g, (group) => group.padStart(16, '0')) ?? result;
  };

  test.each([
    [[0, 9, 9.5, '10', JSON.rawJSON('18446744073709551616'), '18446744073709551617']],
    [
      [
        '1969-12-31T23:59:59Z',
        '2026-01-01T01:00:00+02:00',
        '2026-01-01T00:00:00Z',
        '2026-01-01T00:00:00.000000001Z',
      ],
    ],
    [['0/FF', '0/100', 'A/0']],
  ])('the versions %j rise', (versions) => {
    const sequences = versions.map(sequenceOf);
    expect([...new Set<string>(sequences)].sort()).toEqual(sequences);
    expect(sequences.every((each) => typeof each === 'string')).toBe(true);
  });

  test.each([undefined, null, -1, 1e30, 'v2', '', {}])('the version %j is rejected', (version) => {
    expect(sequenceOf(version)).toMatchObject(because('sequenceFrom'));
  });

  test("BigQuery's own keys are understood", () => {
    const message = { id: 1, other: 1, _change_type: 'delete', _CHANGE_SEQUENCE_NUMBER: 'A/0f' };
    const rowsOf = mirror({}, { format: 'upsert', sequenceFrom: '$._CHANGE_SEQUENCE_NUMBER' });
    expect(rowsOf(message)).toEqual([{ id: '1', ...DELETE, _CHANGE_SEQUENCE_NUMBER: 'A/0f' }]);
    for (const space of ['', ' ', '  ', '   '])
      for (const key of ['_change_type', '\\u005fCHANGE_TYPE'])
        expect(mirror({}, { format: 'upsert' })(`{"id":1,${space}"${key}":"DELETE"}`)).toMatchObject([
          DELETE,
        ]);
    expect(rowsOf({ ...message, _change_type: 'MERGE' })).toMatchObject(because('UPSERT or DELETE'));
    expect(mirror({}, { format: 'upsert' })(message)).toMatchObject(
      because('set bigquery.changes.sequenceFrom'),
    );
  });
});

// Tables hold these numbers, so no later release may order the same messages differently.
test.each([
  ['postgresql', '6955b90000000000/6300000000/642635c967/f7283fffffffffff'],
  ['mysql', '6955b900000f423f/27/12635c967/f7283fffffffffff'],
  ['sqlserver', '6955b90000000027/6600010000/27000000640001/12635c967f728'],
  [{ format: 'upsert' }, '0/0/635c967f7283ffff/fffffff000000000'],
  [{ format: 'upsert', sequenceFrom: '$.id' }, '0/12c00000000/635c967f7283ffff/fffffff000000000'],
])('the sequence number for %j is the one that 0.2.0 sent', (from, sequence) => {
  const rows =
    typeof from === 'string'
      ? mirror(
          {},
          { ...DEBEZIUM, positionResets: ['2026-01-01T00:00:00Z'] },
        )(debezium('c', null, { id: 1 }, { connector: from, at: 100 }))
      : mirror({}, from)({ id: 300 });
  expect(rows).toMatchObject([{ _CHANGE_SEQUENCE_NUMBER: sequence }]);
});

test.each([
  [{ changes: DEBEZIUM }, { delivery: 'exactlyOnce' }, 'does not need delivery: exactlyOnce'],
  [{ changes: DEBEZIUM }, { rows: { root: '$.after' } }, 'remove rows.root'],
  [{ changes: { ...IGGY, positionResets: ['2026-01-01T00:00:00Z'] } }, {}, 'needs format: debezium'],
  [{ changes: { ...DEBEZIUM, positionResets: ['2026-02-30T00:00:00Z'] } }, {}, 'must exist'],
  [{ routing: { by: 'topic', routes: [{ value: 'a', table: 'a', key: ['id'] }] } }, {}, 'is not set'],
])('the spec %j with %j is refused', (bigquery, more, words) => {
  expect(() => sinkSpec(bigquery, more)).toThrow(words);
});
