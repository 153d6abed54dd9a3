// What a worker reports while it does not know everything yet, or its topics change under it.
import { expect, test, vi } from 'vitest';
import { IggyError } from '../../worker/iggy/client.ts';
import { CHECKPOINTS, LETTERS, many, ONCE, orders, running, World } from './world/world.ts';

const reasonsOf = (worker) => worker.report().problems.map(({ reason }) => reason);

test('a gap in the offsets is named', async () => {
  const { world, worker } = await running({ messages: [{}] });
  world.send(0, many(5));
  world.iggy.partition(orders(0)).messages.splice(2, 2);
  await world.pass(3000);
  expect(worker.report().problems).toMatchObject([
    { reason: 'OffsetGap', message: expect.stringMatching(/^Offsets 2 to 3 /) },
  ]);
});

test('lost checkpoints mean possible duplicates only under exactlyOnce', async () => {
  const { world, worker } = await running({ messages: [{}] });
  world.iggy.topics.delete(CHECKPOINTS);
  await world.pass(10_000);
  expect([worker.checkpoints.losses, reasonsOf(worker)]).toEqual([1, []]);
});

test('under exactlyOnce, nothing is read before the checkpoints are', async () => {
  const { world, worker, store } = await running({ spec: ONCE, messages: many(3) });
  world.iggy.partition(orders(0)).offsets.clear();
  worker.kill();
  world.fateOf = ({ topic }) => (topic === CHECKPOINTS ? 'fail' : undefined);
  const next = world.start();
  await world.pass(20_000);
  expect([next.tally.read, store.ids, reasonsOf(next)]).toEqual([0, [0, 1, 2], ['IggyUnavailable']]);
});

test("a redrive's counts are absent, and not 0, until the worker has found them", async () => {
  const { world, worker, store } = await running({ spec: ONCE, messages: [{ flaw: 'unfit' }] });
  store.takesAll = true;
  await world.finish(worker.redrives.request('now'));
  await world.pass(10_000);
  worker.kill();
  world.fateOf = ({ name, topic }) => (name === 'getOffset' && topic === LETTERS ? 'hang' : undefined);
  const next = world.start();
  await world.pass(5000);
  expect(next.report().redrive).toEqual({ request: 'now', finished: false });
});

test('the age of the lag is absent until it has been measured', async () => {
  const world = new World();
  world.store.troubles.set('a', 'forbidden');
  world.send(0, [{}]);
  const worker = world.start();
  await world.reaches(() => worker.report().lag > 0);
  expect(worker.report().lagSeconds).toBeUndefined();
});

test('the age of the lag is that of a held partition, although it has read further than the others', async () => {
  const { world, worker, store } = await running({ partitions: 6 });
  for (let partition = 0; partition < 5; partition++) world.send(partition, [{}]);
  await world.pass(3000);
  store.troubles.set('b', 'forbidden');
  world.send(5, [{ table: 'b' }]);
  const { poll } = worker.iggy;
  worker.iggy.poll = (source, ...rest) =>
    source.topic === 'orders' && source.partition < 5 ? new Promise(() => {}) : poll(source, ...rest);
  await world.pass(30_000);
  for (let partition = 0; partition < 5; partition++) world.send(partition, [{}]);
  await world.pass(70_000);
  expect(worker.report().lagSeconds).toBe(100);
});

test('a partition that is removed while its poll waits for memory is no fault', async () => {
  const { world, worker } = await running({ partitions: 2, memory: 1000 });
  world.send(0, many(200));
  world.send(1, [{}]);
  const { budget } = worker.engine.session;
  budget.take(1000);
  await world.pass(3000);
  world.iggy.topics.get('orders').pop();
  await world.pass(3000);
  budget.release(1000);
  const reasons = new Set();
  await world.reaches(() => {
    for (const reason of reasonsOf(worker)) reasons.add(reason);
    return world.storedOffset(0) === 199;
  });
  expect([[...reasons], world.surprises]).toEqual([[], []]);
});

test('an offset that Iggy refuses is reported, and stored once it is allowed', async () => {
  const { world, worker } = await running();
  const refusal = vi.spyOn(worker.iggy, 'storeOffset').mockRejectedValue(new IggyError('forbidden', 'No.'));
  world.send(0, [{}]);
  await world.pass(5000);
  expect(worker.report().problems).toMatchObject([{ message: 'No.' }]);
  refusal.mockRestore();
  await world.pass(10_000);
  expect([world.storedOffset(0), reasonsOf(worker)]).toEqual([0, []]);
});

test('an outage is not taken for a dead-letter topic that needs a person, or is missing', async () => {
  const world = new World();
  const calls = new Set();
  world.fateOf = ({ name, topic }) => (topic === LETTERS ? (calls.add(name), 'fail') : undefined);
  const worker = world.start();
  await world.pass(20_000);
  expect([reasonsOf(worker), [...calls]]).toEqual([['IggyUnavailable'], ['getTopic']]);
});

test('no letters wait where there is no dead-letter topic', async () => {
  const { worker } = await running({ spec: { rejected: { action: 'drop' } } });
  expect(worker.report().deadLetters).toEqual({ waiting: 0, causes: {} });
});

test('a topic that has never been found does not keep the warning about retention from another', async () => {
  const world = new World({ spec: { iggy: { topics: ['missing', 'orders'] } } });
  world.iggy.expiryMs = 20_000;
  world.store.troubles.set('a', 'forbidden');
  world.send(0, [{}]);
  const worker = world.start();
  await world.pass(30_000);
  expect(reasonsOf(worker)).toContain('RetentionNear');
});
