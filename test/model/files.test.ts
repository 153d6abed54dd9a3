// The guards of the way into files: how full files are, what drafts may take, and what trouble costs.
import { describe, expect, test, vi } from 'vitest';
import { isReady } from '../../crds/report.ts';
import { Fault } from '../../worker/runtime/fault.ts';
import { merged } from '../support/merged.ts';
import { PARQUET } from './world/files.ts';
import { many, ONCE, orders, running } from './world/world.ts';

const NEVER = { maxAge: '1h', maxMessages: 1_000_000 };
const DENIED = new Fault('PermissionDenied', 'The bucket is forbidden.');
const ROOMY = { memory: 2 ** 26 };

const filing = (rotation, spec = {}, options = {}) =>
  running({ kind: 'S3Sink', spec: merged(ONCE, spec, { s3: { rotation } }), ...options });
const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const sorted = (ids) => ids.toSorted((a, b) => a - b);
const sizes = ({ files }) => files.map(({ length }) => length);
const counts = ({ tally: { stored, storedBytes, skipped } }) => ({ stored, storedBytes, skipped });
const uploadsMeet = (fate) => (call) => (call.name === 'append' ? fate : undefined);
const onDay = (day) => ({ at: new Date(day * 86_400_000).toISOString().slice(0, 10) });

function countPolls({ iggy }) {
  const { mock } = vi.spyOn(iggy, 'poll');
  return () => mock.calls.filter(([{ topic }]) => topic === 'orders').length;
}

describe('a draft', () => {
  test('grows past its age while there is a backlog, and is stored once there is none', async () => {
    const { world, store } = await filing({ ...NEVER, maxAge: '1s' }, { batch: { maxRows: 2 } });
    world.send(0, many(300));
    await world.reaches(() => store.ids.length === 300, 20_000);
    expect(sizes(store)).toEqual([300]);
  });

  test('is stored at its age if its backlog cannot be read', async () => {
    const { world, worker, store } = await filing({ ...NEVER, maxAge: '1s' }, { batch: { maxRows: 2 } });
    world.fateOf = ({ name, topic }) =>
      name === 'poll' && topic === 'orders' && worker.tally.read > 0 ? 'hang' : undefined;
    world.send(0, many(10));
    await world.pass(5000);
    expect(store.ids).toEqual([0, 1]);
  });

  test('ends at maxMessages and at maxBytes, in the middle of a poll', async () => {
    const { world, store } = await filing({ ...NEVER, maxMessages: 7, maxBytes: 2048 });
    world.send(0, [...many(14), ...many(3, { filler: 'x'.repeat(800) })]);
    await world.pass(5000);
    expect(sizes(store)).toEqual([7, 7, 2]);
  });

  test('is stored when the worker stops', async () => {
    const { world, worker, store } = await filing(NEVER);
    world.send(0, many(3));
    await world.pass(3000);
    await worker.stop();
    expect([store.ids, world.storedOffset(0), store.drafts.size]).toEqual([[0, 1, 2], 2, 0]);
  });

  test('without rows leaves the disk, and its skipped messages do not wait for it', async () => {
    const { world, worker, store } = await filing({ maxAge: '20s' }, PARQUET);
    world.send(0, many(3, { flaw: 'skipped' }));
    await world.pass(10_000);
    expect([world.storedOffset(0), worker.tally.skipped]).toEqual([2, 3]);
    await world.pass(15_000);
    expect([store.files, store.drafts.size]).toEqual([[], 0]);
  });

  test('takes no message of a later history, and settles none', async () => {
    const { world, worker, store } = await filing({ ...NEVER, maxMessages: 6 }, PARQUET);
    world.send(0, many(4));
    await world.pass(3000);
    world.iggy.loseTail(orders(0), 2);
    world.send(0, many(3));
    await world.pass(10_000);
    expect([store.files, world.storedOffset(0)]).toEqual([[[0, 1, 2, 3]], 1]);
    worker.kill();
    world.start({ s3: { rotation: { maxAge: '1s' } } });
    await world.pass(10_000);
    expect(store.ids).toEqual(upTo(7));
  });
});

describe('uploads', () => {
  test('that hang hold a partition at two drafts, and show in the status', async () => {
    const { world, worker, store } = await filing({ ...NEVER, maxMessages: 5 });
    world.fateOf = uploadsMeet('hang');
    world.send(0, many(200));
    await world.pass(15_000);
    expect([store.drafts.size, worker.engine.bufferedBytes]).toEqual([2, 0]);
    expect(worker.report().problems).toMatchObject([{ message: expect.stringContaining('slow to answer') }]);
    const polls = countPolls(worker);
    await world.pass(4000);
    expect(polls()).toBe(0);
  });

  test('that keep pace make no message be read twice', async () => {
    const { world, worker, store } = await filing({ ...NEVER, maxMessages: 2 }, { batch: { maxRows: 64 } });
    const polls = countPolls(worker);
    world.send(0, many(60));
    await world.reaches(() => store.ids.length === 60, 30_000);
    expect([store.ids.length, polls() < 6]).toEqual([60, true]);
  });

  test('are no more at once than batch.maxInFlight', async () => {
    const { world } = await filing({ maxMessages: 1 }, {}, { partitions: 7 });
    let uploads = 0;
    world.fateOf = ({ name }) => (name === 'append' ? (uploads++, 'hang') : undefined);
    for (const partition of upTo(7)) world.send(partition, [{}]);
    await world.pass(8000);
    expect(uploads).toBe(4);
  });
});

describe('trouble', () => {
  test.each(['probeFault', 'diskFault'])('from a %s ends with a file, however young', async (fault) => {
    const { world, worker, store } = await filing(NEVER);
    world.send(0, many(2));
    await world.pass(3000);
    store[fault] = DENIED;
    world.send(0, many(2));
    expect(await world.reaches(() => world.reported.has('PermissionDenied'), 5000)).toBe(true);
    store[fault] = undefined;
    await world.pass(10_000);
    expect([store.ids, isReady(worker.report()), store.drafts.size]).toEqual([upTo(4), true, 0]);
  });

  test('frees the disk, and a key that was refused is not claimed again', async () => {
    const { world, worker, store } = await filing({ ...NEVER, maxMessages: 4 });
    store.troubles.set('a', 'forbidden');
    world.send(0, many(6));
    await world.reaches(() => world.reported.has('PermissionDenied'));
    expect(store.drafts.size).toBe(0);
    await worker.stop();
    store.troubles.clear();
    world.start({ s3: { prefix: 'new' } });
    await world.pass(5000);
    expect([...store.objects.keys()].map((key) => key.startsWith('new'))).toEqual([true]);
  });

  test.each(['the same worker', 'a successor'])(
    'that loses the answers to an upload is resolved by %s, which counts its messages',
    async (who) => {
      const { world, worker, store } = await filing({ ...NEVER, maxMessages: 3 }, PARQUET);
      world.fateOf = ({ name }) => ({ append: 'loseReply', head: 'fail' })[name];
      world.send(0, [{}, { flaw: 'skipped' }, {}, {}]);
      await world.pass(15_000);
      expect([store.files, worker.tally.stored]).toEqual([[[0, 2, 3]], 0]);
      if (who === 'a successor') worker.kill();
      world.fateOf = () => undefined;
      const last = who === 'a successor' ? world.start() : worker;
      await world.pass(15_000);
      expect([store.files, world.storedOffset(0)]).toEqual([[[0, 2, 3]], 3]);
      expect(counts(last)).toEqual({ stored: 3, storedBytes: 3 * '{"id":0,"table":"a"}'.length, skipped: 1 });
      expect(Object.values(last.checkpoints.state.partitions).map(({ claim }) => claim)).toEqual([undefined]);
    },
  );

  test('with the second file of a draft leaves the first stored once', async () => {
    const { world, store } = await filing({ ...NEVER, maxMessages: 4 }, PARQUET);
    world.fateOf = () => void (store.files.length === 1 && store.troubles.set('a', 'forbidden'));
    world.send(0, [20_830, 20_831, 20_830, 20_831].map(onDay));
    await world.reaches(() => world.reported.has('PermissionDenied'));
    world.fateOf = () => undefined;
    store.troubles.clear();
    await world.pass(10_000);
    expect(store.files).toEqual([
      [0, 2],
      [1, 3],
    ]);
  });

  test('from a rejected message under halt stores those before it, and none after', async () => {
    const { world, store } = await filing(NEVER, { ...PARQUET, rejected: { action: 'halt' } });
    world.send(0, [{}, {}, { flaw: 'unfit' }, {}]);
    await world.pass(15_000);
    expect([store.ids, world.storedOffset(0), world.reported.has('Halted')]).toEqual([[0, 1], 1, true]);
  });
});

describe('while the disk is full', () => {
  const PARTITIONS = 12;

  test.each([
    ['maxBytes', { maxBytes: 8192 }],
    ['maxMessages', { maxMessages: 50, maxBytes: 8192 * 2 }],
  ])('partitions take turns, and each file reaches %s', async (_limit, limit) => {
    const rotation = { ...NEVER, ...limit, maxDiskBytes: 8192 };
    const { world, store } = await filing(rotation, { batch: { maxRows: 4 } }, { partitions: PARTITIONS });
    for (const partition of upTo(PARTITIONS)) world.send(partition, many(1000));
    let peak = 0;
    const onDisk = () => [...store.drafts].reduce((sum, { bytes }) => sum + bytes, 0);
    world.fateOf = () => void (peak = Math.max(peak, onDisk()));
    expect(await world.reaches(() => store.files.length >= 2 * PARTITIONS, 30_000)).toBe(true);
    expect(Math.min(...sizes(store))).toBeGreaterThanOrEqual(50);
    expect(new Set(store.ids.map((id) => Math.floor(id / 1000))).size).toBe(PARTITIONS);
    expect(peak).toBeLessThan(5 * 8192);
  });

  /** The drafts of partition 0 fill the disk, and wait for an upload that hangs. The others have had one message each. */
  async function crowded(rotation = {}, spec = {}) {
    const all = { maxAge: '1h', maxMessages: 10, maxDiskBytes: 1024, ...rotation };
    const scene = await filing(all, { retry: { maxAttempts: 10 }, ...spec }, { partitions: 4 });
    const { world } = scene;
    scene.fateOf = () => undefined;
    world.fateOf = (call) => (call.name === 'append' && call.partition === 0 ? 'hang' : scene.fateOf(call));
    for (const partition of [1, 2, 3]) world.send(partition, [{}]);
    await world.pass(3000);
    world.send(0, many(10));
    await world.pass(3000);
    return scene;
  }

  test('a few messages wait in Iggy until they are old', async () => {
    const { world, worker, store } = await crowded({ maxAge: '10s' });
    await world.pass(8000);
    const { read } = worker.tally;
    world.send(1, many(2));
    await world.pass(8000);
    expect(worker.tally.read).toBe(read);
    await world.pass(5000);
    expect(store.files.at(-1)).toEqual([13, 14]);
  });

  test('messages that had trouble get a turn, however few', async () => {
    const { world, store } = await crowded();
    world.send(1, many(9));
    store.diskFault = DENIED;
    await world.pass(8000);
    expect(sorted(store.ids)).toEqual([0, ...upTo(9).map((id) => 13 + id)]);
  });

  test('a partition that cannot be read loses its turn', async () => {
    const scene = await crowded();
    const { world, store } = scene;
    scene.fateOf = ({ name, partition }) =>
      name === 'poll' && [1, 2].includes(partition) ? 'hang' : undefined;
    for (const partition of [1, 2]) world.send(partition, many(10));
    await world.pass(3000);
    world.send(3, many(9));
    await world.pass(5000);
    expect(store.files).toEqual([]);
    await world.pass(7000);
    expect(sizes(store)).toContain(10);
  });

  test('a partition that waits for a retry holds no turn', async () => {
    const scene = await crowded({}, { retry: { maxAttempts: 3, maxReopenDelay: '1h' } });
    const { world, store } = scene;
    store.probeFault = new Fault('QuotaExceeded', 'Later.', { retryAfterMs: 60_000 });
    for (const partition of [1, 2]) world.send(partition, many(10));
    await world.pass(3000);
    store.probeFault = undefined;
    world.send(3, many(9));
    await world.pass(3000);
    expect(sizes(store)).toContain(10);
  });

  test('a partition with a turn reads for one file at a time', async () => {
    const scene = await crowded({}, { batch: { maxRows: 3 } });
    scene.fateOf = uploadsMeet('hang');
    scene.world.send(1, many(50));
    await scene.world.pass(8000);
    expect(scene.worker.tally.read).toBe(13 + 9);
  });
});

describe('messages that are scattered', () => {
  const rotation = { ...NEVER, maxSmallObjects: 0, maxBytes: '1Gi' };
  const spec = merged(PARQUET, {
    s3: { pathTemplate: '{date}' },
    batch: { maxRows: 10_000 },
    rejected: { action: 'drop' },
  });

  test('over many folders wait in Iggy once their drafts take much memory', async () => {
    const { world, worker } = await filing(rotation, spec, { ...ROOMY, partitions: 4 });
    for (const partition of upTo(4)) {
      world.send(partition, upTo(3000).map(onDay));
      await world.pass(3000);
    }
    expect(worker.tally.read).toBe(9000);
  });

  test('between two folders end their draft before a claim could not list them', async () => {
    const { world, store } = await filing(rotation, spec, ROOMY);
    world.send(
      0,
      upTo(52_000).map((id) => onDay(20_830 + (id % 2))),
    );
    expect(await world.reaches(() => store.files.length === 2, 10_000)).toBe(true);
  });

  test('among rejected ones end the drafts before a checkpoint could not list them', async () => {
    const { world, store } = await filing(rotation, spec, { ...ROOMY, partitions: 3 });
    for (const partition of upTo(3))
      world.send(
        partition,
        upTo(68_000).map((id) => (id % 2 ? { flaw: 'unfit' } : {})),
      );
    expect(await world.reaches(() => store.files.length > 0, 10_000)).toBe(true);
  });
});
