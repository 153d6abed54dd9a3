// Calls, timers and memory that must not pile up, although nothing would be lost if they did.
import { expect, test, vi } from 'vitest';
import { IggyError } from '../../worker/iggy/client.ts';
import { PART_BYTES } from '../../worker/state/dead-letter-format.ts';
import { CHECKPOINTS, LETTERS, many, ONCE, running, World } from './world/world.ts';

const UNFIT = { flaw: 'unfit' };

/** Gives the fate to the calls of one name, and lists them. */
function strike(world, callName, fate) {
  const calls = [];
  world.fateOf = (call) => (call.name === callName ? (calls.push(call), fate) : undefined);
  return calls;
}

async function trickle(world, seconds) {
  for (let second = 0; second < seconds; second++) {
    world.send(0, [{}]);
    await world.pass(1000);
  }
}

test('a partition stores one offset at a time, so that a late call cannot set it back', async () => {
  const { world } = await running({ messages: [{}] });
  const calls = strike(world, 'storeOffset', 'hang');
  await trickle(world, 15);
  expect(calls.filter(({ topic }) => topic === 'orders')).toHaveLength(1);
});

test('a draft that keeps growing needs no more timers than a new one', async () => {
  const rotation = { maxAge: '10m', maxMessages: 1000 };
  const { world } = await running({ kind: 'S3Sink', spec: { s3: { rotation } } });
  await trickle(world, 2);
  const timers = vi.getTimerCount();
  await trickle(world, 30);
  expect(vi.getTimerCount()).toBeLessThan(timers + 10);
});

test('a quiet topic is asked for less often than a busy one', async () => {
  const { world } = await running();
  const calls = strike(world, 'getTopic');
  const count = () => calls.splice(0).filter(({ topic }) => topic === 'orders').length;
  await trickle(world, 30);
  const whileBusy = count();
  await world.pass(30_000);
  expect(count()).toBeLessThan(0.7 * whileBusy);
});

test('an idle partition is polled only now and then, where Iggy has no long polls', async () => {
  const { world } = await running({ messages: [{}] });
  const calls = strike(world, 'poll');
  await world.pass(60_000);
  expect(calls.filter(({ topic }) => topic === 'orders').length).toBeLessThan(10);
});

test('a worker keeps at most 16 long polls open', async () => {
  const world = new World({ partitions: 20 });
  for (let partition = 0; partition < 20; partition++) world.send(partition, [{}]);
  const waits = vi.spyOn(world.start().iggy, 'waitForMessage').mockReturnValue(new Promise(() => {}));
  await world.pass(30_000);
  expect(waits).toHaveBeenCalledTimes(16);
});

test('the later parts of a dead letter are not sent once an earlier one has failed', async () => {
  const { world, worker } = await running({ memory: 4_000_000 });
  const sends = vi.spyOn(worker.iggy, 'send');
  const parts = new Set();
  world.fateOf = ({ name, topic }) => {
    if (name !== 'send' || topic !== LETTERS) return undefined;
    const [, messages] = sends.mock.calls.findLast(([target]) => target.topic === LETTERS);
    for (const { payload } of messages) parts.add(JSON.parse(payload).part);
    return 'fail';
  };
  world.send(0, [{ ...UNFIT, filler: 'x'.repeat(5 * PART_BYTES) }]);
  await world.pass(20_000);
  expect([parts.has(0), parts.has(5)]).toEqual([true, false]);
});

test('a retry in a redrive reads about a page of the letters that are due, and not all', async () => {
  const messages = many(3000, UNFIT);
  const spec = { ...ONCE, batch: { maxRows: 1000 } };
  const { world, worker, store } = await running({ spec, messages, memory: 20_000_000 });
  await world.reaches(() => worker.report().deadLetters?.waiting === messages.length);
  store.takesAll = true;
  strike(world, 'append', 'hang');
  await world.finish(worker.redrives.request('now'));
  await world.reaches(() => worker.tally.read === 2 * messages.length);
  strike(world, 'append', 'fail');
  await world.pass(30_000);

  const polls = vi.spyOn(worker.iggy, 'poll');
  await world.pass(20_000);
  const starts = polls.mock.calls.filter(([{ topic }]) => topic === LETTERS).map(([, { offset }]) => offset);
  expect([starts.length > 0, starts.filter((offset) => offset > 1500n)]).toEqual([true, []]);
});

test('the log shows five rejected messages of a cause, and then their number', async () => {
  const { world, worker } = await running();
  const warn = vi.spyOn(worker.log, 'warn');
  world.send(0, many(12, UNFIT));
  await world.pass(15_000);
  expect(warn.mock.calls.map(([, text]) => text).filter((text) => text.startsWith('Rejected'))).toEqual([
    ...many(5, 'Rejected a message: It does not fit'),
    'Rejected 7 more messages',
  ]);
});

test('the offset that guards a snapshot is stored once, and not at every commit', async () => {
  const { world } = await running({ messages: [{}] });
  const calls = strike(world, 'storeOffset');
  await trickle(world, 10);
  expect(calls.filter(({ topic }) => topic === CHECKPOINTS)).toEqual([]);
});

test('a sink that may not write checkpoints tries to register once a minute', async () => {
  const world = new World();
  const { redrives } = world.start();
  const register = vi.spyOn(redrives, 'register').mockRejectedValue(new IggyError('forbidden', 'No.'));
  await world.pass(100_000);
  expect(register).toHaveBeenCalledTimes(2);
});
