// What a worker watches beside its work: the letters that wait, and the age of its lag.
import { expect, test, vi } from 'vitest';
import { encodeRecord } from '../../worker/state/checkpoint-format.ts';
import { LetterCount } from '../../worker/engine/watch/letter-count.ts';
import { LETTERS, many, ONCE, running, World } from './world/world.ts';

const UNFIT = { flaw: 'unfit' };
const UNROUTABLE = { flaw: 'unroutable' };

async function restarted(world) {
  for (const worker of world.workers) worker.kill();
  const successor = world.start();
  await world.pass(15_000);
  return successor;
}

test('the letters that wait, and the counts of a redrive, outlast a restart', async () => {
  const { world, worker, store } = await running({
    spec: ONCE,
    messages: [...many(3, UNFIT), ...many(2, UNROUTABLE)],
  });
  await world.pass(6000);
  const { deadLetters } = worker.report();
  expect(deadLetters).toMatchObject({ waiting: 5, causes: { noRoute: 2 }, oldest: expect.any(String) });
  expect((await restarted(world)).report().deadLetters).toEqual(deadLetters);

  store.flawOf = ({ flaw }) => (flaw === 'unfit' ? undefined : flaw);
  for (const [request, stored] of [
    ['first', 3],
    ['second', 0],
  ]) {
    await world.finish([...world.workers][0].redrives.request(request));
    await world.pass(10_000);
    expect((await restarted(world)).report()).toMatchObject({
      deadLetters: { waiting: 2, causes: { noRoute: 2 } },
      redrive: { request, finished: true, stored, rejected: 2 },
    });
  }
});

test('two counts of the waiting letters that overlap share one reading', async () => {
  const { world, worker } = await running({ spec: ONCE, messages: many(3, UNFIT) });
  await world.pass(6000);
  const count = new LetterCount(worker);
  await world.finish(count.check());
  world.send(0, many(2, UNFIT));
  await world.pass(6000);
  const polls = vi.spyOn(worker.iggy, 'poll');
  await world.finish(Promise.all([count.check(), count.check()]));
  expect(count.report.waiting).toBe(5);
  expect(
    polls.mock.calls.filter(([{ topic }]) => topic === LETTERS).map(([, { offset }]) => offset),
  ).not.toContain(0n);
});

test.each(['deadLetter', 'drop', 'halt'])(
  'letters that a discard does not select wait as before, under %s',
  async (action) => {
    const { world, worker, store } = await running({ spec: ONCE, messages: [UNFIT, UNROUTABLE, UNFIT] });
    await world.pass(6000);
    const { oldest } = worker.report().deadLetters;
    await worker.stop();
    store.takesAll = true;
    const next = world.start({ rejected: { action } });
    await world.finish(next.redrives.request(undefined, { causes: ['noRoute'], discards: true }));
    await world.pass(15_000);
    expect(next.report()).toMatchObject({ read: 0, deadLetters: { waiting: 2, oldest } });
    expect(store.ids).toEqual([]);

    await world.finish(next.redrives.request('all'));
    await world.pass(15_000);
    expect(store.ids.toSorted()).toEqual([0, 2]);
    expect(next.report().deadLetters).toEqual({ waiting: 0, causes: {} });
  },
);

test('the age of the lag is that of the oldest waiting message, with a warning before it expires', async () => {
  const world = new World({ partitions: 9 });
  world.iggy.expiryMs = 100_000;
  const worker = world.start();
  await world.pass(600_000);
  expect(worker.report().lagSeconds).toBe(0);

  world.store.troubles.set('b', 'forbidden');
  world.send(7, [{ table: 'b' }]);
  const reasons = () => worker.report().problems.map(({ reason }) => reason);
  async function flow(seconds) {
    for (let second = 0; second < seconds; second++) {
      world.send(second % 7, [{}]);
      await world.pass(1000);
    }
  }
  await flow(60);
  expect([worker.report().lagSeconds, reasons().includes('RetentionNear')]).toEqual([60, false]);
  await flow(30);
  expect(reasons()).toContain('RetentionNear');

  world.store.troubles.clear();
  await world.pass(15_000);
  expect([worker.report().lagSeconds, reasons().includes('RetentionNear')]).toEqual([0, false]);
});

test('a redrive of rows that are still refused ends, although no good row comes to show that the table works', async () => {
  const { world } = await running({ spec: ONCE, messages: [{}, ...many(5, { flaw: 'unnamed' })] });
  const worker = await restarted(world);
  await world.finish(worker.redrives.request('again'));
  await world.pass(20_000);
  expect(worker.report()).toMatchObject({
    held: [],
    redrive: { finished: true, rejected: 5 },
    deadLetters: { waiting: 5 },
  });
});

test("a redrive's retries read only the letters that failed, and join those of several parts", async () => {
  const large = { ...UNFIT, table: 'b', filler: 'x'.repeat(600_000) };
  const messages = [...many(300, UNFIT), large, ...many(20, UNFIT)];
  const { world, worker, store } = await running({ spec: ONCE, messages });
  await world.reaches(() => worker.report().deadLetters?.waiting === messages.length);
  store.takesAll = true;
  store.troubles.set('b', 'forbidden');
  await world.finish(worker.redrives.request('now'));
  await world.pass(20_000);

  const polls = vi.spyOn(worker.iggy, 'poll');
  await world.pass(20_000);
  store.troubles.clear();
  await world.reaches(() => store.ids.length === messages.length);
  const starts = polls.mock.calls.filter(([{ topic }]) => topic === LETTERS).map(([, { offset }]) => offset);
  expect(starts.length).toBeGreaterThan(0);
  expect(starts.filter((offset) => offset < 200n)).toEqual([]);
  expect(store.ids.toSorted((a, b) => a - b)).toEqual(messages.map((_, id) => id));
});

test('a redrive id is remembered however many follow, and one past the limit is refused', async () => {
  const { world, worker } = await running({ spec: ONCE, messages: [{}] });
  const { redrives } = worker;
  const ids = Array.from({ length: 1000 }, (_, id) => `${id}`);
  const records = ids.map((id) => encodeRecord({ type: 'redrive', id, request: id, topics: [] }));
  world.iggy.append(worker.checkpoints.source, records);
  await world.finish(worker.checkpoints.read());
  await expect(world.finish(redrives.request('more'))).rejects.toThrow('has had 1000 redrive ids');
  await world.finish(redrives.request(undefined, { label: 'by command' }));
  const successor = await restarted(world);
  expect(successor.redrives.asked.requests).toEqual(ids);
  expect(successor.report().redrive.request).toBe('by command');
});

test('a discard that no worker has carried out is not forgotten for later passes', async () => {
  const { world, worker, store } = await running({ spec: ONCE, messages: [UNFIT] });
  await world.pass(6000);
  await worker.stop();
  const { redrives } = world.start({}, { index: 1, count: 2 });
  await world.finish(redrives.request(undefined, { discards: true }));
  await world.finish(Promise.all(many(99).map(() => redrives.request())));
  await expect(world.finish(redrives.request())).rejects.toThrow('100 redrives and discards wait');

  store.takesAll = true;
  const next = await restarted(world);
  await world.finish(next.redrives.request());
  await world.pass(5000);
  expect([store.ids, next.report().deadLetters.waiting]).toEqual([[], 0]);
});

test('a refused row is found although its dry runs meet a dead stream, and no message follows it', async () => {
  const { world, store } = await running({ messages: [{}, { flaw: 'unnamed' }] });
  for (const stream of store.streams.values()) stream.death = 'INVALID_ARGUMENT';
  world.send(0, [{ flaw: 'unnamed' }]);
  await world.pass(20_000);
  expect(world.storedOffset(0)).toBe(2);
});
