import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { expectProtocToAgree } from '../support/protoc.ts';
import { readWithPyarrow } from '../support/pyarrow.ts';
import {
  columns,
  damaged,
  Dice,
  object,
  SCALAR_TYPES,
  scalarColumn,
  SEEDED,
  settings,
  value,
} from './arbitraries.ts';
import { forPyarrow, setUp } from './encode.ts';
import { expected } from './oracle.ts';

const SCALE = Number(process.env.PROPERTY_SCALE ?? 1);
const seeds = fc.noBias(fc.integer());

/** Returns how many became rows. */
function expectAsOracle(fields: any[], rows: object, payloads: Buffer[], maxRequestBytes?: number) {
  const { results } = setUp(fields, { rows, maxRequestBytes }).encode(payloads);
  expect(setUp(fields, { rows, maxRequestBytes, format: 'protobuf' }).encode(payloads).results).toEqual(
    results,
  );
  payloads.forEach((payload, index) => {
    const { row, rejected } = results[index];
    const outcome = row ?? (rejected.cause === 'malformedMessage' ? 'malformed' : 'rejected');
    expect(outcome, `${payload.toString()} in ${JSON.stringify({ fields, rows })}`).toEqual(
      expected(payload, fields, rows),
    );
  });
  return results.filter(({ row }) => row).length;
}

test.each(SCALAR_TYPES)('%s values, whole or damaged, are what the oracle says', async (type) => {
  let stored = 0;
  const numRuns = 30 * SCALE;
  const property = fc.property(seeds, (seed) => {
    const dice = new Dice(seed);
    const column = { name: 'v', ...scalarColumn(dice, type) };
    const payloads = Array.from({ length: 50 }, () => {
      const json = Buffer.from(value(dice, column));
      return Buffer.concat([
        Buffer.from('{"v":'),
        dice.oneIn(4) ? damaged(dice, json) : json,
        Buffer.from('}'),
      ]);
    });
    stored += expectAsOracle([column], settings(dice), payloads);
  });
  await fc.assert(property, { ...SEEDED, numRuns });
  expect(stored).toBeGreaterThan(numRuns * 50 * 0.3);
});

test('each message of a batch is what the oracle says of it alone, however the batch is split', async () => {
  let stored = 0;
  const numRuns = 200 * SCALE;
  const property = fc.property(seeds, (seed) => {
    const dice = new Dice(seed);
    const fields = columns(dice);
    const payloads = Array.from({ length: 40 }, () => {
      const payload = Buffer.from(
        dice.pick(['', '', '', '\ufeff', ' ']) + object(dice, fields) + dice.pick(['', '\r\n']),
      );
      return dice.oneIn(5) ? damaged(dice, payload) : payload;
    });
    stored += expectAsOracle(fields, settings(dice), payloads, dice.pick([8_000_000, 12_000]));
  });
  await fc.assert(property, { ...SEEDED, numRuns });
  expect(stored).toBeGreaterThan(numRuns * 40 * 0.3);
});

test('protoc reads the Protobuf rows of random tables', () => {
  const batches = Array.from({ length: 100 }, (_, seed) => {
    const dice = new Dice(seed);
    const fields = columns(dice);
    return setUp(fields, { format: 'protobuf' }).encode(
      Array.from({ length: 30 }, () => object(dice, fields)),
    ).batches;
  });
  expectProtocToAgree(batches.flat());
});

test('pyarrow finds the same rows in the same bytes', () => {
  const encoded = Array.from({ length: 100 }, (_, seed) => {
    const dice = new Dice(seed);
    const fields = columns(dice);
    const { batches, rows } = setUp(fields).encode(Array.from({ length: 70 }, () => object(dice, fields)));
    return { batches: batches.filter(({ format }) => format === 'arrow'), rows };
  });
  const rows = encoded.flatMap(({ batches, rows }) =>
    batches.flatMap(({ indexes }) => indexes.map((index) => rows[index])),
  );
  expect(rows.length).toBeGreaterThan(2000);
  expect(readWithPyarrow(encoded.flatMap(({ batches }) => batches.map(forPyarrow)))).toEqual(rows);
});
