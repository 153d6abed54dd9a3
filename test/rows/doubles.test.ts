// Decimals of 16 to 20 digits take a way of their own to a FLOAT64. JavaScript's own parser is the judge.
import { expect, test } from 'vitest';
import { load, memory, REGISTER } from '../../worker/rows/cells/memory.ts';
import { skipNumber, storeFloat } from '../../worker/rows/cells/numbers.ts';
import { seeded } from '../chaos/random.ts';

const COUNT = 20_000;
const random = seeded(1, 'doubles');
const digits = (count) =>
  [1 + random.below(9), ...Array.from({ length: count - 1 }, () => random.below(10))].join('');

function isMisread(text) {
  load(Buffer.from(text), 0);
  skipNumber(0);
  storeFloat(REGISTER);
  return memory.view.getFloat64(REGISTER, true) !== Number(text);
}

test('a long decimal becomes the nearest double', () => {
  const texts = Array.from({ length: COUNT }, () => `${digits(16 + random.below(5))}e-${random.below(25)}`);
  expect(texts.filter(isMisread)).toEqual([]);
});

test('so does one at or beside the middle between two doubles', () => {
  const texts = Array.from({ length: COUNT }, () => {
    const middle = 2n * (2n ** 52n + (BigInt(digits(17)) % 2n ** 52n)) + 1n;
    const places = 1 + random.below(4);
    return `${middle * 5n ** BigInt(places) + BigInt(random.below(3) - 1)}e-${places}`;
  });
  expect(texts.filter(isMisread)).toEqual([]);
});
