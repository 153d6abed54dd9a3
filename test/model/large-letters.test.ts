// Dead letters of several parts, which a worker has to redrive without holding many in memory.
import { expect, test } from 'vitest';
import { Budget } from '../../worker/engine/buffer/budget.ts';
import { withPageOf } from '../../worker/engine/reject/letter-pages.ts';
import { encodeLetter, PART_BYTES } from '../../worker/state/dead-letter-format.ts';
import { findLetters, loadLetter } from '../../worker/state/dead-letter-reader.ts';
import { Link } from './world/link.ts';
import { LETTERS, many, ONCE, orders, running, World } from './world/world.ts';

const SMALL = { flaw: 'unfit' };
const LARGE = { ...SMALL, filler: 'x'.repeat(2.5 * PART_BYTES) };
const SOURCE = { stream: 'shop', topic: LETTERS, partition: 0 };

function partsOf(offset, payload) {
  const message = { source: orders(0), offset, timestamp: 1n, originTimestamp: 0n, id: '1', headers: [] };
  const rejection = { cause: 'invalidValue', column: null, reason: 'It has "payload":"x"' };
  const letter = { consumer: 'sink', rejection, rejectedAt: '2027-01-01T00:00:00Z', redrives: 0 };
  return [...encodeLetter({ ...letter, message: { ...message, payload } })];
}

async function lettersIn(parts) {
  const world = new World();
  world.iggy.create(LETTERS, 1);
  world.iggy.append(SOURCE, parts);
  const iggy = world.iggy.client(new Link(world));
  const found = await world.finish(Array.fromAsync(findLetters(iggy, SOURCE, 'sink')));
  return { world, iggy, found, load: (letter) => world.finish(loadLetter(iggy, SOURCE, letter)) };
}

test.each([2 * PART_BYTES, 2 * PART_BYTES + 1, 3 * PART_BYTES - 1])(
  'a letter of %i bytes is whole although its parts lie far apart, repeated and out of order',
  async (bytes) => {
    const payloads = ['abcde', 'fghijkl'].map((pattern) => Buffer.alloc(bytes, pattern));
    const [[first, ...others], rivals] = payloads.map((payload, at) => partsOf(BigInt(at), payload));
    const between = many(20).flatMap((_, at) => partsOf(BigInt(10 + at), Buffer.from('{}')));
    const { found, load } = await lettersIn([...others, ...others, ...between, ...rivals, first]);
    const [rival, letter] = [await load(found.at(-2)), await load(found.at(-1))];
    expect(found).toHaveLength(22);
    expect([letter.message.payload.equals(payloads[0]), rival.message.payload.equals(payloads[1])]).toEqual([
      true,
      true,
    ]);
  },
);

test('a letter that has lost a part to retention since it was found is not given with a gap', async () => {
  const { world, found, load } = await lettersIn(partsOf(0n, Buffer.alloc(3 * PART_BYTES, 'a')));
  world.iggy.partition(SOURCE).messages.shift();
  expect(await load(found[0])).toBeUndefined();
});

test('a large letter is not loaded while the budget is spent', async () => {
  const { world, iggy, found } = await lettersIn(partsOf(0n, Buffer.alloc(3 * PART_BYTES, 'a')));
  const budget = new Budget(1000);
  budget.take(1000);
  let used;
  void withPageOf({ iggy, budget }, SOURCE, found, async () => (used = budget.used));
  await world.pass(10_000);
  expect(used).toBeUndefined();
  budget.release(1000);
  await world.pass(10_000);
  expect([used > 3 * PART_BYTES, budget.used]).toEqual([true, 0]);
});

/** A redrive has sent the rows of a small letter, and Iggy is slow to give the large one behind it again. */
async function loading(fateOfAppend) {
  const { world, worker, store } = await running({ spec: ONCE, messages: [SMALL], memory: 4_000_000 });
  world.send(0, [LARGE]);
  await world.reaches(() => worker.report().deadLetters?.waiting === 2);
  store.takesAll = true;
  const { poll } = worker.iggy;
  const { promise: goesOn, resolve: goOn } = Promise.withResolvers();
  let isLoading = false;
  worker.iggy.poll = async (source, from, limit) => {
    if (source.topic === LETTERS && worker.tally.read === 3 && !isLoading) {
      isLoading = true;
      await goesOn;
    }
    return poll(source, from, limit);
  };
  world.fateOf = ({ name }) => (name === 'append' ? fateOfAppend : undefined);
  await world.finish(worker.redrives.request('now'));
  expect(await world.reaches(() => isLoading)).toBe(true);
  return { world, worker, store, goOn };
}

test('a letter that becomes due again while a large one is loaded is not passed over', async () => {
  const { world, store, goOn } = await loading('fail');
  await world.pass(30_000);
  world.fateOf = () => undefined;
  goOn();
  await world.pass(30_000);
  expect(store.ids.toSorted()).toEqual([0, 1]);
});

test('a large letter that is loaded while the worker drains is left to the next worker', async () => {
  const { world, worker, store, goOn } = await loading('hang');
  const { read } = worker.tally;
  void worker.engine.stop();
  goOn();
  await world.reaches(() => worker.link.isDead);
  expect(worker.tally.read).toBe(read);
  world.fateOf = () => undefined;
  world.start();
  await world.pass(30_000);
  expect(store.ids.toSorted()).toEqual([0, 1]);
});

test('a redrive ends although retention takes a large letter while it is loaded', async () => {
  const { world, worker, store, goOn } = await loading();
  world.iggy.partition(SOURCE).messages.splice(0, 2);
  goOn();
  await world.pass(30_000);
  expect([store.ids, world.surprises, worker.report().redrive.finished]).toEqual([[0], [], true]);
});

test('a redrive loads the next large letter only when the last has left the budget', async () => {
  const { world, worker, store } = await running({ spec: ONCE, messages: many(6, LARGE) });
  store.takesAll = true;
  world.fateOf = ({ name }) => (name === 'append' ? 'slow' : undefined);
  await world.finish(worker.redrives.request('now'));
  let peak = 0;
  await world.reaches(() => {
    peak = Math.max(peak, worker.engine.bufferedBytes);
    return store.ids.length === 6;
  });
  expect(store.ids).toEqual([0, 1, 2, 3, 4, 5]);
  expect(peak / LARGE.filler.length).toSatisfy((letters) => letters >= 1 && letters < 2.5);
});

test.each([1, 2, 3, 4])(
  'large and small letters are each stored once by a redrive whose table comes and goes (seed %i)',
  async (seed) => {
    const messages = many(24).map((_, at) => ({
      ...(at % 4 === 3 ? LARGE : SMALL),
      table: 'ab'[at % 3 && 1],
    }));
    const { world, worker, store } = await running({ seed, spec: ONCE, messages, memory: 4_000_000 });
    store.takesAll = true;
    world.fateOf = ({ name }) => (name === 'poll' ? world.random.pick(['slow', undefined]) : undefined);
    await world.finish(worker.redrives.request('now'));
    for (let turn = 0; turn < 20; turn++) {
      if (!store.troubles.delete('b')) store.troubles.set('b', 'forbidden');
      await world.pass(world.random.below(6000));
    }
    await world.reaches(() => worker.report().redrive.finished);
    expect(store.ids.toSorted((a, b) => a - b)).toEqual(messages.map((_, id) => id));
    expect(worker.report().redrive).toMatchObject({ finished: true, stored: 24, rejected: 0 });
  },
);
