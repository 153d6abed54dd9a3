// With retryOnSchemaChange, a worker asks for a redrive itself, and only when that will store something.
import { expect, test } from 'vitest';
import { Fault } from '../../worker/runtime/fault.ts';
import { PART_BYTES } from '../../worker/state/dead-letter-format.ts';
import { many, ONCE, running } from './world/world.ts';

const spec = { ...ONCE, rejected: { retryOnSchemaChange: true } };
const UNFIT = { flaw: 'unfit' };
const UNROUTABLE = { flaw: 'unroutable' };
const countPasses = ({ redrives }) => redrives.asked?.passes.length ?? 0;

async function withLetters(messages) {
  const { world, worker, store } = await running({ spec, messages, memory: 4_000_000 });
  await world.pass(20_000);
  expect([worker.report().deadLetters.waiting, countPasses(worker)]).toEqual([
    messages.filter(({ flaw }) => flaw).length,
    0,
  ]);
  return { world, worker, store };
}

test.each([
  ['a small letter', [UNFIT]],
  ['a letter of several parts', [{ ...UNFIT, filler: 'x'.repeat(2 * PART_BYTES) }]],
  ['a letter before more than a page of others', [UNFIT, ...many(1200, UNROUTABLE)]],
])('%s is redriven once its table takes it', async (_name, messages) => {
  const { world, worker, store } = await withLetters(messages);
  store.takesAll = true;
  store.flawOf = ({ flaw }) => (flaw === 'unfit' ? undefined : flaw);
  await world.pass(60_000);
  expect([store.ids, countPasses(worker)]).toEqual([[0], 1]);
});

test('a letter that only the destination refuses asks for no redrive', async () => {
  const { world } = await withLetters([{}, { flaw: 'unnamed' }]);
  expect([...world.letters()]).toEqual([1]);
});

test('no further redrive is asked for while one is held', async () => {
  const { world, worker, store } = await withLetters([UNFIT]);
  store.takesAll = true;
  store.troubles.set('a', 'forbidden');
  await world.pass(60_000);
  expect(countPasses(worker)).toBe(1);
});

test('a table that cannot be described does not keep the letters of another waiting', async () => {
  const { world, worker, store } = await withLetters([UNFIT, { ...UNFIT, table: 'b' }]);
  const { route } = worker.destination;
  worker.destination.route = async (slice) => {
    const routed = await route(slice);
    const [target] = routed.groups.keys();
    target.encoder = () => Promise.reject(new Fault('TableNotFound', 'The table is gone.'));
    return routed;
  };
  store.takesAll = true;
  expect(await world.reaches(() => countPasses(worker) === 1)).toBe(true);
});
