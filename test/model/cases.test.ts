// Orders of events that random runs seldom meet, each spelled out on virtual time.
import { expect, test } from 'vitest';
import { isReady } from '../../crds/report.ts';
import { sleep } from './world/link.ts';
import { LETTERS, many, ONCE, orders, running } from './world/world.ts';

const isLetter = ({ name, topic, partition }) => name === 'send' && topic === LETTERS && partition === 0;

test.each([1, 2, 3, 4])(
  'a table that breaks during a search gets no good row blamed: seed %i',
  async (seed) => {
    const { world, store } = await running({ seed });
    world.send(0, [...many(8), ...many(30).map((_, at) => (at % 5 === 0 ? { flaw: 'unnamed' } : {}))]);
    let appends = 0;
    world.fateOf = ({ name }) => {
      if (name === 'append' && ++appends === 10 * seed) store.troubles.set('a', 'refusing');
    };
    await world.pass(20_000);
    expect([...world.letters()].filter((id) => !world.sent[id].flaw)).toEqual([]);
  },
);

test('a long search in one partition holds up no other of the same table', async () => {
  const { world } = await running({ partitions: 3, messages: many(40), spec: { batch: { maxRows: 200 } } });
  world.fateOf = ({ name }) => (name === 'append' ? 'slow' : undefined);
  world.send(0, many(100, { flaw: 'unnamed' }));
  world.send(1, many(20));
  world.send(2, [...many(20), { flaw: 'unnamed' }]);
  await world.reaches(() => world.storedOffset(1) === 19 && world.storedOffset(2) === 20, 600_000);
  expect(world.letters().size).toBeLessThan(20);
});

test('a lost tail repeats nothing of a topic that replaced an empty one', async () => {
  const { world, store } = await running({ spec: ONCE });
  world.iggy.create('orders', 1);
  world.send(0, many(4));
  await world.pass(5000);
  world.iggy.loseTail(orders(0), 1);
  await world.pass(5000);
  expect(store.ids).toHaveLength(4);
});

test('a message that comes during a poll is read next', async () => {
  const { world, worker } = await running({ messages: [{}] });
  const { poll } = worker.iggy;
  worker.iggy.poll = async (source, ...rest) => {
    const polled = await poll(source, ...rest);
    if (source.topic !== 'orders' || world.sent.length > 2) return polled;
    world.send(0, [{}]);
    return sleep(1000).then(() => polled);
  };
  world.send(0, [{}]);
  await world.pass(5000);
  expect(world.store.ids).toEqual([0, 1, 2]);
});

test('a stream for dry runs that has died is replaced within seconds', async () => {
  const { world, store } = await running({ spec: ONCE });
  world.send(0, [{}, { flaw: 'unnamed' }]);
  await world.reaches(() => world.storedOffset(0) === 1);
  for (const stream of store.streams.values()) stream.death = 'INVALID_ARGUMENT';
  world.send(0, many(5));
  await world.pass(20_000);
  expect([world.storedOffset(0), world.letters()]).toEqual([6, new Set([1])]);
});

test('a control that hangs shows in the status', async () => {
  const { world, worker } = await running();
  world.send(0, [{}]);
  await world.reaches(() => world.storedOffset(0) === 0);
  let appends = 0;
  world.fateOf = ({ name }) => (name === 'append' && ++appends > 2 ? 'hang' : undefined);
  world.send(0, [{ flaw: 'unnamed' }]);
  await world.pass(15_000);
  expect(worker.report().held).toMatchObject([{ reason: 'DestinationUnavailable', lag: 1 }]);
});

test('routing that hangs shows in the status', async () => {
  const { world, worker } = await running();
  worker.destination.route = () => new Promise(() => {});
  world.send(0, [{}]);
  await world.pass(10_000);
  expect(worker.report().held).toMatchObject([{ reason: 'DestinationUnavailable', lag: 1 }]);
});

test('a worker that fails at the same message again and again is never ready', async () => {
  const { world, worker } = await running();
  worker.destination.route = async () => ({});
  world.send(0, [{}]);
  await world.reaches(() => world.reported.has('InternalError'));
  expect(await world.reaches(() => isReady(worker.report()), 30_000)).toBe(false);
});

test('a partition stays held while its dead letter cannot be written', async () => {
  const { world, worker } = await running({ spec: ONCE });
  world.fateOf = (call) => (isLetter(call) ? 'fail' : undefined);
  world.send(0, [{ flaw: 'unfit' }, {}, { flaw: 'unfit' }]);
  await world.reaches(() => worker.report().held.length > 0);
  world.send(0, many(50));
  expect(await world.reaches(() => worker.report().held.length === 0, 30_000)).toBe(false);
  expect(world.store.ids).toEqual([1]);
});

test('the pending letter of a message that retention has removed leaves the checkpoints', async () => {
  const { world, worker } = await running({ spec: ONCE });
  world.fateOf = (call) => (isLetter(call) ? 'fail' : undefined);
  world.send(0, [{ flaw: 'unfit' }, {}]);
  await world.reaches(() => worker.report().held.length > 0);
  world.iggy.partition(orders(0)).messages.shift();
  await world.pass(20_000);
  expect(Object.values(worker.checkpoints.state.partitions).map(({ owed }) => owed)).toEqual([undefined]);
  expect(world.storedOffset(0)).toBe(1);
});

test('a held partition that is not listed leaves the status, and goes on if it comes back', async () => {
  const { world, worker, store } = await running({ partitions: 2 });
  store.troubles.set('a', 'forbidden');
  world.send(1, many(3));
  await world.reaches(() => worker.report().held.length > 0);
  const partition = world.iggy.topics.get('orders').pop();
  await world.pass(10_000);
  expect(worker.report()).toMatchObject({ held: [], lag: 0, problems: [] });
  store.troubles.clear();
  world.iggy.topics.get('orders').push(partition);
  await world.pass(5000);
  expect(world.unsettled(1)).toEqual([]);
});

test('a partition that a failed flush has held goes on, though others keep the stream busy', async () => {
  const { world } = await running({ partitions: 2, spec: { ...ONCE, batch: { maxInFlight: 1 } } });
  let flushes = 0;
  world.fateOf = ({ name }) => (name !== 'flush' ? undefined : ++flushes <= 4 ? 'fail' : 'slow');
  world.send(0, [{}]);
  await world.reaches(() => flushes === 4);
  world.send(0, [{}]);
  for (let turn = 0; turn < 60; turn++) {
    world.send(1, [{}]);
    await world.pass(500);
  }
  expect(world.storedOffset(0)).toBe(1);
});

test('files keep their order when a poll overtakes messages that are set aside', async () => {
  const spec = { ...ONCE, s3: { rotation: { maxMessages: 5 } }, retry: { maxReopenDelay: '100ms' } };
  const { world, store } = await running({ kind: 'S3Sink', spec });
  let polls = 0;
  world.fateOf = ({ name, topic }) =>
    name === 'poll' && topic === 'orders' && ++polls === 2 ? 'slow' : undefined;
  store.troubles.set('a', 'forbidden');
  world.send(0, many(20));
  await world.reaches(() => world.reported.has('PermissionDenied'));
  store.troubles.clear();
  await world.pass(10_000);
  expect(store.ids).toEqual(world.sent.map(({ id }) => id));
});

test('of two problems with the same words, the status shows the graver', async () => {
  const { worker } = await running();
  for (const severity of ['warning', 'error'])
    worker.problems.post(severity, severity, [{ reason: 'Fenced', message: 'Why' }]);
  expect(worker.report().problems).toEqual([{ severity: 'error', reason: 'Fenced', message: 'Why' }]);
});
