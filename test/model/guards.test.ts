// Each case takes away every defence but one, so that it fails without that one.
import { expect, test } from 'vitest';
import { CheckpointLog } from '../../worker/state/checkpoint-log.ts';
import { applyRecord, emptyState } from '../../worker/state/checkpoint-state.ts';
import { EARLIEST } from '../../worker/state/position.ts';
import { Iggy } from './world/iggy.ts';
import { Link } from './world/link.ts';
import { CHECKPOINTS, LETTERS, many, ONCE, orders, running, World } from './world/world.ts';

const OWN = { stream: 'shop', topic: CHECKPOINTS, partition: 0 };
const progress = (id, continued, more = {}) => ({
  type: 'progress',
  id,
  writer: id,
  receipts: [{ stream: id, rows: 1 }],
  partitions: Object.fromEntries(
    Object.entries(continued).map(([key, continues]) => [key, { position: EARLIEST, continues }]),
  ),
  ...more,
});
const openLog = (world, link = new Link(world)) => new CheckpointLog(world.iggy.client(link), OWN, 'sink');
const sorted = (ids) => ids.toSorted((a, b) => a - b);
const allIds = (world) => world.sent.map(({ id }) => id);
const sendTo = (topic) => (call) => call.name === 'send' && call.topic === topic && call.partition === 0;
const named = (name) => (call) => call.name === name && (call.topic ?? 'orders') === 'orders';

/** Gives the fate to all calls of some kinds, and to no others. */
function strike(world, fate, ...kinds) {
  world.fateOf = (call) => (kinds.some((isOfKind) => isOfKind(call)) ? fate : undefined);
}

/** Kills the workers, ends the faults, and gives a successor time to do all there is to do. */
async function crash(world, changes = {}) {
  for (const worker of world.workers) worker.kill();
  strike(world);
  const successor = world.start(changes);
  await world.pass(10_000);
  return successor;
}

test("a record's receipts are kept while it is the last of any partition, and no longer", () => {
  const state = emptyState();
  const kept = [
    progress('1', { a: null, b: null }),
    progress('2', { a: '1' }),
    progress('3', { b: '1' }),
    progress('4', { b: '3' }, { published: ['2'] }),
  ].map((record) => applyRecord(state, record) && Object.keys(state.unpublished).join());
  expect(kept).toEqual(['1', '1,2', '2,3', '4']);
});

test('a snapshot that a record has overtaken does not count', () => {
  const mark = (offset) => ({ offset, timestamp: 1n, id: '1' });
  const state = emptyState();
  applyRecord(state, progress('1', { a: null }));
  expect(applyRecord(state, { type: 'snapshot', through: mark(0n), state: emptyState() }, mark(1n))).toBe(
    false,
  );
  expect(state.partitions.a.record).toBe('1');
});

test('a record that Iggy has twice has counted', async () => {
  const world = new World();
  const append = world.iggy.append.bind(world.iggy);
  world.iggy.append = (source, messages) => append(source, [...messages, ...messages]);
  expect(await world.finish(openLog(world).append(progress('1', { a: null })))).toBe(true);
});

test('a record that lost to a rival does not count, though a snapshot follows before it is read back', async () => {
  const world = new World();
  const [rival, link] = [openLog(world), new Link(world)];
  for (const key of ['a', 'b', 'c']) await world.finish(rival.append(progress(key, { [key]: null })));
  world.fateOf = ({ name }) => {
    if (name === 'send') link.frozenUntil ||= Date.now() + 15_000;
  };
  const counted = openLog(world, link).append(progress('late', { a: null }));
  await world.pass(1000);
  await world.finish(rival.read().then(() => rival.snapshotIfDue()));
  expect(await world.finish(counted)).toBe(false);
});

test('a reader needs no record before the stored offset, unless no snapshot follows that', async () => {
  const world = new World();
  const log = openLog(world);
  for (const key of 'abcd') await world.finish(log.append(progress(key, { [key]: null })));
  const { offsets, messages } = world.iggy.partition(OWN);
  const keys = async () => Object.keys((await world.finish(openLog(world).read())).partitions).join('');
  offsets.set('sink', 2n);
  expect(await keys()).toBe('abcd');
  await world.finish(log.snapshotIfDue());
  messages.splice(0, Number(offsets.get('sink')));
  expect(await keys()).toBe('abcd');
});

test.each([
  ['deleted', (iggy) => iggy.topics.delete(CHECKPOINTS)],
  ['emptied', (iggy) => iggy.create(CHECKPOINTS, 1)],
])('an idle partition is recorded again when the checkpoints are %s', async (_how, lose) => {
  const { world, worker } = await running({ spec: ONCE, messages: many(3) });
  lose(world.iggy);
  await world.pass(10_000);
  expect(Object.keys((await world.finish(openLog(world).read())).partitions)).toHaveLength(1);
  expect(worker.report().problems).toMatchObject([{ reason: 'PossibleDuplicates' }]);
});

test('checkpoints that are lost together with their worker are reported by the next', async () => {
  const { world } = await running({ spec: ONCE, messages: many(3) });
  world.iggy.topics.delete(CHECKPOINTS);
  await crash(world);
  expect(world.reported).toContain('PossibleDuplicates');
});

test('a stored offset that is past the checkpoint counts', async () => {
  const { world, store } = await running({ spec: ONCE, messages: many(3) });
  const { length } = world.iggy.partition(OWN).messages;
  world.send(0, many(3));
  await world.reaches(() => world.storedOffset(0) === 5);
  world.iggy.partition(OWN).messages.length = length;
  world.iggy.partition(OWN).end = BigInt(length);
  await crash(world);
  expect(sorted(store.ids)).toEqual(allIds(world));
});

test('a stored offset of another history does not', async () => {
  const { world, store } = await running({ spec: ONCE, messages: many(3) });
  world.iggy.create('orders', 1);
  world.send(0, many(8));
  world.iggy.partition(orders(0)).offsets.set('sink', 6n);
  await crash(world);
  expect(sorted(store.ids)).toEqual(allIds(world));
});

test('nor does one from before a change of history that could not be deleted, through two crashes', async () => {
  const { world, store } = await running({ spec: ONCE, messages: many(10) });
  strike(world, 'fail', named('deleteOffset'), named('storeOffset'));
  world.iggy.create('orders', 1);
  world.iggy.partition(orders(0)).offsets.set('sink', 9n);
  store.troubles.set('a', 'forbidden');
  for (let round = 0; round < 2; round++) {
    world.send(0, [{}, { table: 'b' }, ...many(6)]);
    await world.pass(20_000);
    for (const worker of world.workers) worker.kill();
    world.start({ batch: { maxRows: 1 } });
  }
  store.troubles.clear();
  await crash(world);
  expect(sorted(store.ids)).toEqual(allIds(world));
});

test('a successor hands on which stored offsets are of an earlier history', async () => {
  const { world } = await running({ messages: many(10) });
  world.iggy.create('orders', 1);
  world.send(0, [{}]);
  await world.pass(5000);
  world.send(0, [{}]);
  const { checkpoints } = await crash(world);
  expect(Object.values(checkpoints.state.partitions)).toMatchObject([
    { position: { after: { offset: 1n } }, staleThrough: 9 },
  ]);
});

test('the stored offset does not pass the checkpoint', async () => {
  const { world } = await running({ messages: [{}] });
  let checkpoints = 0;
  world.fateOf = (call) => (!sendTo(CHECKPOINTS)(call) ? undefined : ++checkpoints === 1 ? 'slow' : 'fail');
  world.send(0, [{}]);
  await world.reaches(() => checkpoints === 1);
  world.send(0, [{}]);
  await world.pass(5000);
  expect([world.store.ids, world.storedOffset(0)]).toEqual([[0, 1, 2], 1]);
});

test('messages that take the offsets of lost ones much later are not taken for those', async () => {
  const { world, store } = await running({ spec: ONCE, messages: many(2) });
  store.troubles.set('a', 'forbidden');
  world.send(0, many(2));
  await world.pass(3000);
  world.iggy.loseTail(orders(0), 2);
  await world.pass(15_000);
  store.troubles.clear();
  world.send(0, many(4));
  await world.pass(15_000);
  expect(sorted(store.ids)).toEqual([0, 1, 4, 5, 6, 7]);
});

test('no offset is stored until a poll has shown that the history still stands', async () => {
  const { world, worker } = await running({ messages: many(3) });
  worker.kill();
  world.iggy.create('orders', 1);
  world.send(0, many(8));
  world.iggy.onOffset = ({ topic }) => topic === 'orders' && world.surprises.push(topic);
  strike(world, 'fail', named('poll'));
  world.start();
  await world.pass(10_000);
  expect(world.surprises).toEqual([]);
});

test('refused rows that wait for evidence leave no trace on the messages that take their offsets', async () => {
  const { world, store } = await running({ spec: { ...ONCE, retry: { maxReopenDelay: '1m' } } });
  world.send(0, many(2, { flaw: 'unnamed' }));
  await world.pass(40_000);
  world.iggy.create('orders', 1);
  world.send(0, many(4));
  await world.pass(60_000);
  expect(sorted(store.ids)).toEqual([2, 3, 4, 5]);
});

test('the stored offset is taken away when the history changes, until the new one has an offset', async () => {
  const { world } = await running({ messages: many(10) });
  world.iggy.loseTail(orders(0), 5);
  await world.pass(15_000);
  expect(world.storedOffset(0)).toBe(-1);
  await crash(world);
  expect(world.storedOffset(0)).toBe(-1);
});

test('a topic that takes the name while no worker runs is read whole, though its messages are older', async () => {
  const world = new World({ spec: ONCE });
  world.send(0, many(3));
  const older = world.iggy.topics.get('orders');
  world.iggy.create('orders', 1);
  world.send(0, many(6));
  await crash(world);
  world.iggy.topics.set('orders', older);
  await crash(world);
  expect(sorted(world.store.ids)).toEqual(allIds(world));
});

test('a topic that is emptied and refilled to the same counters is read again', async () => {
  const { world, store } = await running({ messages: many(3) });
  world.iggy.loseTail(orders(0), 3);
  world.send(0, many(3));
  await world.pass(15_000);
  expect(sorted(store.ids)).toEqual(allIds(world));
});

test.each([
  ['are set aside', {}],
  ['have a pending letter', { flaw: 'unfit' }],
])('messages that %s leave no trace on those that take their offsets', async (_what, message) => {
  const { world, store } = await running({ spec: ONCE, messages: many(2) });
  strike(world, 'fail', sendTo(LETTERS), named('append'));
  world.send(0, many(2, message));
  await world.pass(3000);
  world.iggy.loseTail(orders(0), 2);
  world.send(0, many(4));
  strike(world);
  await world.pass(15_000);
  expect([sorted(store.ids), world.letters().size]).toEqual([[0, 1, 4, 5, 6, 7], 0]);
});

test('a message that is under way when its history ends holds up no offset of the next', async () => {
  const { world, store } = await running({ spec: ONCE, messages: many(2) });
  world.fateOf = ({ name, table }) => (name === 'append' && table === 'b' ? 'hang' : undefined);
  world.send(0, [{ table: 'b' }]);
  await world.pass(2000);
  world.iggy.loseTail(orders(0), 1);
  world.send(0, many(2));
  await world.pass(40_000);
  strike(world);
  await world.pass(20_000);
  expect([sorted(store.ids), world.storedOffset(0)]).toEqual([[0, 1, 3, 4], 3]);
});

test.each([
  ['row', {}],
  ['dead letter', { flaw: 'unfit' }],
])('a %s that comes while a checkpoint is under way waits for the next', async (_what, message) => {
  const { world, worker, store } = await running({ spec: ONCE, messages: [{}] });
  let checkpoints = 0;
  world.fateOf = (call) => (!sendTo(CHECKPOINTS)(call) ? undefined : ++checkpoints === 1 ? 'slow' : 'fail');
  world.send(0, [{}, { flaw: 'unfit' }]);
  await world.reaches(() => checkpoints === 1);
  world.send(0, [message]);
  await world.pass(5000);
  expect([store.ids, [...world.letters()], worker.report().lag]).toEqual([[0, 1], [2], 1]);
  strike(world);
  await world.pass(10_000);
  expect(world.storedOffset(0)).toBe(3);
});

test('a worker that has lost the race for a checkpoint never publishes the rows that it had', async () => {
  const { world, worker, store } = await running({ spec: ONCE, messages: [{}] });
  let checkpoints = 0;
  world.fateOf = (call) => (sendTo(CHECKPOINTS)(call) && ++checkpoints === 1 ? 'hang' : undefined);
  world.send(0, [{}]);
  await world.reaches(() => checkpoints === 1);
  const rival = world.start();
  await world.pass(25_000);
  rival.kill();
  world.send(0, [{}]);
  await world.pass(10_000);
  expect([store.ids, worker.report().problems[0].reason]).toEqual([[0, 1, 2], 'Fenced']);
});

test('a pending letter outlives a crash, though the message would fit now', async () => {
  const { world, store } = await running({ spec: ONCE, messages: [{}] });
  strike(world, 'loseReply', sendTo(LETTERS));
  world.send(0, [{ flaw: 'unfit' }]);
  await world.pass(5000);
  store.takesAll = true;
  await crash(world);
  expect([store.ids, world.storedOffset(0)]).toEqual([[0], 1]);
});

test.each([true, false])(
  'a stream that is gone is reported, and its rows are stored again; crash: %s',
  async (crashes) => {
    const { world, store } = await running({ spec: ONCE, messages: [{}] });
    strike(world, 'fail', named('flush'));
    world.send(0, [{}]);
    await world.pass(8000);
    world.send(0, [{}]);
    await world.pass(3000);
    expect([...store.streams.values()].flatMap(({ ids }) => ids)).toEqual([0, 1]);
    for (const stream of store.streams.values()) stream.death = 'NOT_FOUND';
    strike(world);
    await (crashes ? crash(world) : world.pass(10_000));
    expect([sorted(store.ids), world.reported.has('PossibleDuplicates')]).toEqual([[0, 1, 2], true]);
  },
);

test('a checkpoint comes early once much waits for one', async () => {
  const { world } = await running({ spec: { ...ONCE, batch: { commitInterval: '5m' } } });
  world.send(0, many(300, { flaw: 'unfit' }));
  await world.pass(10_000);
  expect(world.letters().size).toBeGreaterThan(200);
});

test('under halt, no message is stored behind the one that a table refuses, beyond its poll', async () => {
  const { world, store } = await running({ spec: { rejected: { action: 'halt' } } });
  strike(world, 'slow', named('append'));
  world.send(0, [{}, { flaw: 'named' }, ...many(40)]);
  await world.pass(15_000);
  expect(Math.max(...store.ids)).toBeLessThan(8);
});

test('a file is written only once its claim has counted, and two successors go by the claim', async () => {
  const spec = { ...ONCE, s3: { rotation: { maxMessages: 4 } } };
  const { world, store } = await running({ kind: 'S3Sink', spec });
  strike(world, 'fail', sendTo(CHECKPOINTS));
  world.send(0, many(4));
  await world.pass(5000);
  expect(store.ids).toEqual([]);

  world.fateOf = ({ name }) => (name === 'append' ? 'loseReply' : name === 'head' ? 'fail' : undefined);
  await world.reaches(() => store.ids.length > 0);
  for (const worker of world.workers) worker.kill();
  strike(world, 'slow', named('poll'));
  const { tally } = world.start({ batch: { maxRows: 1 } });
  await world.reaches(() => tally.stored > 0);
  await world.pass(2000);
  await crash(world, { s3: { pathTemplate: 'new' } });
  expect([store.ids, world.storedOffset(0)]).toEqual([allIds(world), 3]);
});

test.each(['a lost tail', 'an older topic'])(
  'a file settles no message of another history: %s',
  async (change) => {
    const { world, store } = await running({ kind: 'S3Sink', spec: ONCE });
    const older = new Iggy();
    older.create('orders', 1);
    older.append(orders(0), [{ payload: Buffer.from('{"id":4}') }]);
    strike(world, 'loseReply', named('append'));
    await world.pass(1000);
    world.send(0, many(4));
    await world.reaches(() => world.storedOffset(0) === 3);
    world.iggy.loseTail(orders(0), 2);
    world.send(0, [{}]);
    if (change === 'an older topic') world.iggy.topics.set('orders', older.topics.get('orders'));
    await world.pass(20_000);
    expect(store.ids).toEqual(allIds(world));
  },
);

test('a successor writes a claimed file under the claimed name, whatever its own prefix', async () => {
  const { world, store } = await running({ kind: 'S3Sink', spec: ONCE });
  strike(world, 'fail', named('append'));
  world.send(0, many(4));
  await world.pass(5000);
  await crash(world, { s3: { prefix: 'new' } });
  expect([...store.objects.keys()].map((key) => key.startsWith('new'))).toEqual([false]);
});

test('the claim on a file ends with its history', async () => {
  const { world, worker } = await running({ kind: 'S3Sink', spec: ONCE });
  strike(world, 'loseReply', named('append'));
  world.send(0, many(4));
  await world.reaches(() => world.storedOffset(0) === 3);
  world.iggy.create('orders', 1);
  await world.pass(5000);
  expect(Object.values(worker.checkpoints.state.partitions).map(({ claim }) => claim)).toEqual([undefined]);
});

test('a redrive stores each letter once, through repeated letters and a table that holds some', async () => {
  const letters = [...many(3, { flaw: 'unfit' }), { flaw: 'unfit', table: 'b' }, { flaw: 'unfit' }];
  const { world, worker, store } = await running({
    spec: ONCE,
    messages: [{ flaw: 'unfit', table: 'b' }, ...letters],
  });
  const topic = { ...OWN, topic: LETTERS };
  world.iggy.append(topic, world.iggy.partition(topic).messages.slice(1, 2));
  store.takesAll = true;
  store.troubles.set('b', 'forbidden');
  await world.finish(worker.redrives.request('now'));
  await world.pass(10_000);
  store.troubles.clear();
  await world.pass(10_000);
  expect(sorted(store.ids)).toEqual(allIds(world));
});

test('a redrive that is held in the middle goes back for the letters that were set aside', async () => {
  const { world, worker, store } = await running({ spec: ONCE, partitions: 2, memory: 3000 });
  for (let turn = 0; turn < 8; turn++) {
    world.send(turn % 2, [{ flaw: 'unfit' }]);
    await world.reaches(() => world.letters().size > turn);
  }
  store.takesAll = true;
  store.troubles.set('a', 'forbidden');
  await world.finish(worker.redrives.request('now'));
  await world.pass(5000);
  store.troubles.clear();
  await world.pass(15_000);
  expect(sorted(store.ids)).toEqual(allIds(world));
});
