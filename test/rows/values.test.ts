import { expect, test } from 'vitest';
import { expectProtocToAgree } from '../support/protoc.ts';
import { setUp } from './encode.ts';
import { testInParquet } from './parquet-readers.ts';

/** A value as JSON text, and what is stored; or a pattern, for the reason why it is rejected. */
type Case = [json: string, outcome: unknown];

const seen = [];

function cases(title: string, column: object, list: Case[], rows = {}) {
  for (const [json] of list)
    seen.push({ fields: [{ name: 'v', ...column }], payloads: [`{"v":${json}}`], rows });
  const outcomeOf = (json: string, format = 'arrow') =>
    setUp([{ name: 'v', ...column }], { rows, format }).one(`{"v":${json}}`);
  const isRejected = ([, outcome]: Case) => outcome instanceof RegExp;
  test.each(list.filter((one) => !isRejected(one)))(`${title} stores %s`, (json, v) => {
    expect(outcomeOf(json)).toEqual({ row: { v } });
    expect(outcomeOf(json, 'protobuf')).toEqual({ row: { v } });
  });
  test.each(list.filter(isRejected))(`${title} rejects %s`, (json, reason) => {
    expect(outcomeOf(json).rejected).toEqual({
      cause: 'invalidValue',
      column: expect.stringMatching(/^v\b/),
      reason: expect.stringMatching(reason as RegExp),
    });
  });
}

cases('INT64', { type: 'INTEGER' }, [
  ['9007199254740993', '9007199254740993'],
  ['9223372036854775807', '9223372036854775807'],
  ['"-9223372036854775808"', '-9223372036854775808'],
  ['922337203685477580.70e1', '9223372036854775807'],
  ['7.0', '7'],
  ['700e-2', '7'],
  ['-0', '0'],
  ['0e999999999999', '0'],
  ['" +042 "', '42'],
  ['9223372036854775808', /range/],
  ['-9223372036854775809', /range/],
  ['1e999999999999', /range/],
  ['1.0000000000000000000001', /fraction/],
  ['"1,234"', /thousands/],
  ['"0x10"', /whole number/],
  ['"+-1"', /whole number/],
  ['""', /whole number/],
  ['true', /whole number/],
]);

cases('FLOAT64', { type: 'FLOAT' }, [
  ['0.30000000000000004', 0.30000000000000004],
  ['9007199254740993', 9007199254740992],
  ['9007199254740993.0001', 9007199254740994],
  ['2.2250738585072011e-308', 2.225073858507201e-308],
  ['1e-999', 0],
  ['-0.0', -0],
  ['"nAn"', 'NaN'],
  ['"+INF"', 'Infinity'],
  ['"-infinity"', '-Infinity'],
  ['1.8e308', /too large/],
  ['"3,14"', /decimal comma/],
]);

cases('NUMERIC', { type: 'NUMERIC' }, [
  ['99999999999999999999999999999.999999999', '99999999999999999999999999999.999999999'],
  ['-0.0000000005', '-0.000000001'],
  ['-0.00000000049', '0'],
  ['99999999999999999999999999999.9999999995', /29 digits/],
  ['"NaN"', /number/],
]);

cases(
  'NUMERIC(5,2), half even',
  { type: 'NUMERIC', precision: '5', scale: '2', roundingMode: 'ROUND_HALF_EVEN' },
  [
    ['1.005', '1'],
    ['1.015', '1.02'],
    ['1.00500000000000000001', '1.01'],
    ['999.994', '999.99'],
    ['999.995', /3 digits/],
    ['1e4', /3 digits/],
  ],
);

cases('BIGNUMERIC', { type: 'BIGNUMERIC' }, [
  [`-${'9'.repeat(38)}.${'9'.repeat(38)}`, `-${'9'.repeat(38)}.${'9'.repeat(38)}`],
  ['1e38', /38 digits/],
]);

cases('BOOL', { type: 'BOOLEAN' }, [
  ['"TRUE"', true],
  ['0', false],
  ['"1"', true],
  ['2', /true, false/],
  ['"on"', /true, false/],
  ['[]', /true, false/],
]);

cases('STRING(3)', { type: 'STRING', maxLength: '3' }, [
  ['"😀\\ud83d\\ude00é"', '😀😀é'],
  ['"\\ufeff\\u0000"', '\ufeff\0'],
  ['1e3', '1e3'],
  ['[ ]', '[ ]'],
  ['"abcd"', /4 characters.*limit is 3/],
]);

cases('BYTES(2)', { type: 'BYTES', maxLength: '2' }, [
  ['"-_8"', '+/8='],
  ['"+\\/8="', '+/8='],
  ['""', ''],
  ['"YWJj"', /3 bytes.*limit is 2/],
  ['"YQ="', /base64/],
  ['"Y Q"', /base64/],
  ['1234', /base64/],
]);

cases('DATE', { type: 'DATE' }, [
  ['"2024\\/2\\/29"', '2024-02-29'],
  ['"0001-01-01"', '0001-01-01'],
  ['"Jun 12 1998"', '1998-06-12'],
  ['"september 3, 2025"', '2025-09-03'],
  ['"12 June 1998"', '1998-06-12'],
  ['"12-JUN-1998"', '1998-06-12'],
  ['"2025-06-02T19:00:00-05:00"', /not midnight/],
  ['"Tue, 03 Jun 2025 00:00:00 GMT"', '2025-06-03'],
  ['1748908800000', '2025-06-03'],
  ['"1900-02-29"', /no such date/],
  ['"Feb 30 2025"', /no such date/],
  ['"0000-01-01"', /1 to 9999/],
  ['"Jun 12 98"', /four-digit year/],
  ['"Juni 12 1998"', /four-digit year/],
  ['"25-06-03"', /four-digit year/],
  ['"31/12/2025"', /rows.dateOrder/],
  ['"2025-06-03T00:00:00+02:00"', '2025-06-03'],
  ['20250603', /rows.epochUnit/],
]);

cases(
  'DATE, day first',
  { type: 'DATE' },
  [
    ['"3.4.2025"', '2025-04-03'],
    ['"12/31/2025"', /no such date/],
  ],
  { dateOrder: 'dayFirst' },
);
cases(
  'DATE, month first',
  { type: 'DATE' },
  [
    ['"03/04/2025"', '2025-03-04'],
    ['"03/04/25"', /four-digit/],
  ],
  { dateOrder: 'monthFirst' },
);

cases('TIME', { type: 'TIME' }, [
  ['"7:5"', '07:05:00.000000'],
  ['"23:59:59.9999999"', '23:59:59.999999'],
  ['"24:00"', /23:59:59/],
  ['"23:59:60"', /23:59:59/],
  ['"10:00Z"', /H:M/],
]);

cases('DATETIME', { type: 'DATETIME' }, [
  ['"Jun 12, 1998 8:30"', '1998-06-12T08:30:00.000000'],
  ['"1969-12-31 23:59:59.9999999"', '1969-12-31T23:59:59.999999'],
  ['"2025-06-03T10:00:00Z"', /zone/],
  ['"2025-06-03 10:00 Europe/Paris"', /zone/],
  ['"Tue, 03 Jun 2025 10:00:00 GMT"', /zone/],
  ['1747989009', /format in rows.columns/],
]);

cases('TIMESTAMP', { type: 'TIMESTAMP' }, [
  ['"2025-05-23 08:30:09 -0330"', '2025-05-23T12:00:09.000000Z'],
  ['"0001-01-01T00:00:00.000001Z"', '0001-01-01T00:00:00.000001Z'],
  ['"2025-01-01 12:00 america/new_york"', '2025-01-01T17:00:00.000000Z'],
  ['"2025-03-09 03:00 America/New_York"', '2025-03-09T07:00:00.000000Z'],
  ['"1 July 2025 12:00:00.5 Asia/Kolkata"', '2025-07-01T06:30:00.500000Z'],
  ['"Tue, 3 Jun 2025 10:00 -0700 (PDT)"', '2025-06-03T17:00:00.000000Z'],
  ['"03 Jun 2025 10:00:00 EST"', '2025-06-03T15:00:00.000000Z'],
  ['"1747989009.213503"', '2025-05-23T08:30:09.213503Z'],
  ['1.747989009213e12', '2025-05-23T08:30:09.213000Z'],
  ['315532800', '1980-01-01T00:00:00.000000Z'],
  ['7289654399999999999', '2200-12-31T23:59:59.999999Z'],
  ['0.0', '1970-01-01T00:00:00.000000Z'],
  ['315532799', /rows.epochUnit/],
  ['-1747989009', /rows.epochUnit/],
  ['"2025-03-09 02:30 America/New_York"', /skip/],
  ['"2011-12-30 12:00 Pacific/Apia"', /skip/],
  ['"2025-11-02 01:30 America/New_York"', /twice/],
  ['"2025-04-06 01:45 Australia/Lord_Howe"', /twice/],
  ['"2025-07-01 12:00 IST"', /zone such as/],
  ['"2025-07-01 12:00 Mars/Olympus"', /zone such as/],
  ['"2025-07-01 13:00 PM"', /zone such as/],
  ['"Mon, 03 Jun 2025 10:00:00 GMT"', /date/],
  ['"Tue, 03 Jun 25 10:00:00 GMT"', /four-digit year/],
  ['"Tue, 03 Jun 2025 10:00:00 +9999"', /offset/],
  ['"9999-12-31T23:00:00-02:00"', /1 to 9999/],
]);

cases(
  'TIMESTAMP in millis',
  { type: 'TIMESTAMP' },
  [
    ['12345', '1970-01-01T00:00:12.345000Z'],
    ['-0.0001', '1969-12-31T23:59:59.999999Z'],
    ['1e30', /1 to 9999/],
  ],
  { epochUnit: 'millis' },
);

cases('TIMESTAMP(12)', { type: 'TIMESTAMP', timestampPrecision: '12' }, [
  ['"2025-05-23T08:30:09.123456789012Z"', '2025-05-23T08:30:09.123456789Z'],
  ['"2300-01-01"', /2262/],
]);

cases('JSON', { type: 'JSON' }, [
  ['{"n": 18446744073709551615, "s":"\\u00e9"}', '{"n": 18446744073709551615, "s":"\\u00e9"}'],
  ['"null"', '"null"'],
  ['null', null],
]);

cases('GEOGRAPHY', { type: 'GEOGRAPHY' }, [
  ['"point (1 2)"', 'point (1 2)'],
  ['"GEOMETRYCOLLECTION EMPTY"', 'GEOMETRYCOLLECTION EMPTY'],
  ['"{\\"type\\":\\"Point\\",\\"coordinates\\":[1,2]} "', '{"type":"Point","coordinates":[1,2]} '],
  ['{"coordinates":[1.10,2], "typ\\u0065":"Point"}', '{"coordinates":[1.10,2], "typ\\u0065":"Point"}'],
  ['{"type":"Feature","geometry":{"type":"Point","coordinates":[1,2]}}', /Feature/],
  ['"{\\"type\\":\\"Point\\",\\"coordinates\\":[1,2]"', /GeoJSON/],
  ['"Paris"', /WKT/],
  ['[1,2]', /WKT/],
]);

cases('INTERVAL', { type: 'INTERVAL' }, [
  ['"-1-2 +3 -4:5:6.7891239"', '-1-2 +3 -4:5:6.789123'],
  ['"10000-0 3660000 87840000:0:0"', '10000-0 3660000 87840000:0:0'],
  ['"10000-1 0 0:0:0"', /limit/],
  ['"0-12 0 0:0:0"', /11 months/],
  ['"0-0 0 0:0:123"', /Y-M/],
  ['"P1D"', /Y-M/],
]);

cases(
  'RANGE<DATE>',
  { type: 'RANGE', rangeElementType: { type: 'DATE' } },
  [
    ['"[2025-01-01, 2025-02-01)"', { start: '2025-01-01', end: '2025-02-01' }],
    ['"[UNBOUNDED,2025-02-01)"', { start: null, end: '2025-02-01' }],
    ['{"START":"Jan 1 2025","end":null}', { start: '2025-01-01', end: null }],
    ['"[2025-01-01, 2025-02-01]"', /\[start, end\)/],
    ['"[2025-01-01, 2025-01-01)"', /start before/],
    ['{"start":"2025-02-01","end":"2025-01-01"}', /start before/],
    ['{"from":"2025-01-01"}', /only start and end/],
    ['{"end":"2025-02-30"}', /no such date/],
  ],
  { unknownFields: 'ignore' },
);

test('protoc reads each of these values from Protobuf', () => {
  expectProtocToAgree(
    seen.flatMap(
      ({ fields, payloads, rows }) => setUp(fields, { rows, format: 'protobuf' }).encode(payloads).batches,
    ),
  );
});

testInParquet(seen);
