// How many batches a worker has under way, and when a small one goes.
import { expect, test, vi } from 'vitest';
import { Budget } from '../../worker/engine/buffer/budget.ts';
import { Scheduler } from '../../worker/engine/write/scheduler.ts';
import { LETTERS, many, running } from './world/world.ts';

/** Makes every append hang, and lists them. */
function hangAppends(world) {
  const appends = [];
  world.fateOf = (call) => (call.name === 'append' ? (appends.push(call), 'hang') : undefined);
  return appends;
}

/** Each batch of these is one request, since the model's table has a second shape only for every seventh id. */
function sendPlain(world, count) {
  world.send(0, many(count, { id: 1 }));
}

test('no more than maxInFlight batches await an answer', async () => {
  const { world } = await running({ memory: 10_000_000 });
  const appends = hangAppends(world);
  sendPlain(world, 600);
  await world.pass(5000);
  expect(appends).toHaveLength(4);
});

test('encoding pauses while requests take maxBufferedBytes', async () => {
  const { world, worker } = await running({ spec: { batch: { maxInFlight: 16 } }, memory: 1_000_000 });
  const { route } = worker.destination;
  const inflate = (encoded) => ({
    ...encoded,
    requests: encoded.requests.map((request) => ({ ...request, bytes: 400_000 })),
  });
  const inflated = new WeakSet();
  worker.destination.route = async (slice) => {
    const routed = await route(slice);
    const [target] = routed.groups.keys();
    if (inflated.has(target)) return routed;
    inflated.add(target);
    const { encode } = await target.encoder();
    target.encoder = async () => ({ encode: (slices) => inflate(encode(slices)) });
    return routed;
  };
  const appends = hangAppends(world);
  sendPlain(world, 600);
  await world.pass(5000);
  expect(appends).toHaveLength(3);
});

test('encoding pauses while rejections take maxBufferedBytes, although their messages take less', async () => {
  const { world, worker } = await running({ spec: { batch: { maxInFlight: 64 } }, memory: 200_000 });
  worker.engine.session.budget.setCeiling(Infinity);
  world.fateOf = ({ name, topic }) => (name === 'send' && topic === LETTERS ? 'hang' : undefined);
  world.send(0, many(1000, { flaw: 'unfit' }));
  await world.pass(10_000);
  expect([worker.tally.read, worker.tally.rejected.invalidValue < 300]).toEqual([1000, true]);
  world.fateOf = () => undefined;
  expect(await world.reaches(() => world.storedOffset(0) === 999)).toBe(true);
});

test('a table that has just failed gets one batch at a time', async () => {
  const { world } = await running({ memory: 10_000_000 });
  let count = 0;
  world.fateOf = ({ name }) => (name !== 'append' ? undefined : count++ === 0 ? 'fail' : 'hang');
  sendPlain(world, 1);
  await world.reaches(() => count === 2);
  sendPlain(world, 600);
  await world.pass(5000);
  expect(count).toBe(2);
});

test("a quiet table's row does not wait for a backlog of another table", async () => {
  const { world, store } = await running({ partitions: 2, memory: 10_000_000 });
  world.fateOf = ({ name, partition }) => (name === 'poll' && partition === 1 ? 'slow' : undefined);
  world.send(1, many(3000));
  await world.pass(3000);
  world.send(0, [{ table: 'b' }]);
  await world.pass(3000);
  expect([store.ids.includes(3000), store.ids.length < 3000]).toEqual([true, true]);
});

test('batches that wait for room share one timer', async () => {
  const { world } = await running({ memory: 10_000_000 });
  hangAppends(world);
  sendPlain(world, 200);
  await world.pass(2000);
  const timers = vi.getTimerCount();
  sendPlain(world, 1200);
  await world.pass(5000);
  expect(vi.getTimerCount()).toBeLessThan(timers + 10);
});

test('a second stall makes no more room than the first', () => {
  const budget = new Budget(1000);
  const setCeiling = vi.spyOn(budget, 'setCeiling');
  const scheduler = new Scheduler({ budget, spec: { batch: { maxBufferedBytes: 1000, maxInFlight: 4 } } });
  for (const change of [1, 1, -1, -1]) {
    budget.take(1000);
    scheduler.countStalls(change);
  }
  expect(setCeiling.mock.calls).toEqual([[1500], [1000]]);
});
