// Two things happen at nearly one time, and the second finds the world changed.
import { expect, test, vi } from 'vitest';
import { validate } from '../../worker/engine/reject/validate.ts';
import { Session } from '../../worker/engine/session.ts';
import { Fault } from '../../worker/runtime/fault.ts';
import { CheckpointLog } from '../../worker/state/checkpoint-log.ts';
import { applyRecord, emptyState } from '../../worker/state/checkpoint-state.ts';
import { moveOffsets } from '../../worker/state/offsets.ts';
import { partitionKey } from '../../worker/state/position.ts';
import { Link } from './world/link.ts';
import { CHECKPOINTS, many, orders, running } from './world/world.ts';

test('under halt, a message that stops fitting after it was validated still halts its partition', async () => {
  const { world, worker, store } = await running({ spec: { rejected: { action: 'halt' } } });
  const { groups } = await worker.destination.route({ indexes: new Int32Array() });
  const [table] = groups.keys();
  const { encoder } = table;
  let calls = 0;
  table.encoder = () => ((store.takesAll = ++calls === 1), encoder());
  world.send(0, [{}, { flaw: 'unfit' }, {}]);
  await world.pass(10_000);
  expect([store.ids, world.letters().size, [...world.reported]]).toEqual([[0], 0, ['Halted']]);
});

test('a rejection does not count if the table has changed since the message was encoded', async () => {
  const results = [
    { rejected: [{ index: 0 }], confirm: async () => false },
    { rejected: [], confirm: async () => true },
  ];
  const target = {
    encoder: async () => ({ encode: () => ({ taken: 1, requests: [], ...results.shift() }) }),
  };
  expect(await validate({}, { groups: new Map([[target, Int32Array.of(0)]]), rejected: [] })).toEqual([]);
});

test('a control that meets a short outage is sent again, and the refused row is found', async () => {
  const { world, store } = await running({ messages: [{}] });
  const append = store.append.bind(store);
  let outages = 2;
  store.append = (name, rows, offset) =>
    rows.values[0].id === 0 && outages-- > 0
      ? { failure: { code: 'UNAVAILABLE', errorText: 'Later' } }
      : append(name, rows, offset);
  world.send(0, [{ flaw: 'unnamed' }]);
  await world.pass(20_000);
  expect([outages < 0, [...world.letters()]]).toEqual([true, [1]]);
});

test("a session's second failure does not end the requests of the next session", async () => {
  const { world, worker } = await running();
  const abandon = vi.spyOn(worker.destination, 'abandon');
  const session = new Session(worker, () => {});
  for (const tasks of [session.writing, session.committing])
    tasks.run(() => Promise.reject(new Fault('Fenced', 'Another worker has taken over.')));
  await world.pass(100);
  expect(abandon).toHaveBeenCalledOnce();
});

test('of two workers that go on from one record of a query, only the first counts', () => {
  const state = emptyState();
  const record = (id) => ({ type: 'query', id, name: 'orders', continues: null, progress: {} });
  expect([applyRecord(state, record('first')), applyRecord(state, record('second'))]).toEqual([true, false]);
});

test('no snapshot is made of checkpoints that have just been lost', async () => {
  const { world, worker } = await running({ messages: [{}] });
  await worker.stop();
  const checkpoints = new CheckpointLog(
    world.iggy.client(new Link(world)),
    worker.checkpoints.source,
    'sink',
  );
  await world.finish(checkpoints.read());
  world.iggy.topics.delete(CHECKPOINTS);
  await world.finish(checkpoints.read().then(() => checkpoints.snapshotIfDue()));
  expect(world.iggy.topics.has(CHECKPOINTS)).toBe(false);
});

/** A sink has stored five messages, and a second worker, which owns no partition, is to move its offset. */
async function withMover() {
  const { world, worker } = await running({ messages: many(5) });
  await worker.stop();
  const mover = world.start({ iggy: { topics: ['other'] } }, { index: 1, count: 2 });
  const partition = { source: orders(0), stored: 4n, end: 5n, isEmpty: false };
  const move = (to) =>
    world.finish(moveOffsets(mover, [{ partition, to }], mover.redrives, { request: 'again', earlier: {} }));
  const position = () => mover.checkpoints.state.partitions[partitionKey(orders(0))].position;
  return { world, mover, move, position };
}

test('a moved offset names the message before it, so that a purge before the next start skips nothing', async () => {
  const { move, position } = await withMover();
  await move({ offset: 3n });
  expect(position()).toMatchObject({ after: { offset: 2n } });
  await move({ timestamp: 7n });
  expect(position()).toEqual({ timestamp: 7n });
});

test('a move that a checkpoint has overtaken leaves the stored offset as it is', async () => {
  const { world, mover, move } = await withMover();
  vi.spyOn(mover.checkpoints, 'append').mockResolvedValue(false);
  expect([await move({ offset: 3n }), world.storedOffset(0)]).toEqual([false, 4]);
});
