// The guards of drafts: how full files are, and what memory and disk they may take.
import { describe, expect, test } from 'vitest';
import { Fault } from '../../worker/runtime/fault.ts';
import { merged } from '../support/merged.ts';
import { FORBIDDEN, PARQUET } from './world/files.ts';
import {
  NEVER,
  TIRELESS,
  ROOMY,
  filing,
  upTo,
  sizes,
  uploadsMeet,
  onDay,
  countPolls,
} from './world/filing.ts';
import { many, orders } from './world/world.ts';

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

  test('that is begun while the worker stops is stored too', async () => {
    const { world, worker, store } = await filing({ ...NEVER, maxMessages: 3 });
    world.fateOf = uploadsMeet('slow');
    world.send(0, many(8));
    await world.reaches(() => worker.tally.read === 8);
    await worker.stop();
    expect(sizes(store)).toEqual([3, 3, 2]);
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

  /** The drafts of partition 0 fill the disk, and wait for an upload that hangs. The others have had `earlier`. */
  async function crowded(rotation = {}, spec = {}, earlier = [{}]) {
    const all = { maxAge: '1h', maxMessages: 8, maxDiskBytes: 1024, ...rotation };
    const scene = await filing(all, { retry: { maxAttempts: 10 }, ...spec }, { partitions: 4 });
    const { world } = scene;
    scene.fateOf = () => undefined;
    world.fateOf = (call) => (call.name === 'append' && call.partition === 0 ? 'hang' : scene.fateOf(call));
    for (const partition of [1, 2, 3]) world.send(partition, earlier);
    await world.pass(3000);
    world.send(0, many(8, { filler: 'x'.repeat(100) }));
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
    expect(store.files.at(-1)).toEqual([11, 12]);
  });

  test('messages that had trouble get a turn, however few and young', async () => {
    const { world, store } = await crowded({ maxAge: '10s' }, {}, []);
    store.diskFault = FORBIDDEN;
    world.send(1, [{}]);
    await world.reaches(() => world.reported.has('PermissionDenied'));
    await world.pass(3000);
    expect(store.files).toEqual([[8]]);
  });

  test.each([0, 1])(
    'a partition that cannot be read loses its turn, with %i messages in a draft',
    async (count) => {
      const scene = await crowded({}, {}, many(count));
      const { world, store } = scene;
      scene.fateOf = ({ name, partition }) =>
        name === 'poll' && [1, 2].includes(partition) ? 'hang' : undefined;
      for (const partition of [1, 2]) world.send(partition, many(8));
      await world.pass(3000);
      world.send(3, many(8));
      await world.pass(5000);
      expect(store.files).toEqual([]);
      await world.pass(7000);
      expect(sizes(store)).toContain(8);
    },
  );

  test('a partition gets no turn while its last file is on its way', async () => {
    const scene = await crowded();
    const { world, store } = scene;
    scene.fateOf = ({ name, partition }) => (name === 'append' && partition === 1 ? 'hang' : undefined);
    for (const partition of [0, 1, 2]) {
      world.send(partition, many(8));
      await world.pass(2500);
    }
    expect(sizes(store)).toEqual([8]);
  });

  test('a turn ends when there is room again, and its draft stays open', async () => {
    const rotation = { ...NEVER, maxBytes: 8192, maxDiskBytes: 4096 };
    const { world, worker, store } = await filing(rotation, TIRELESS, { partitions: 2 });
    world.send(1, [{ filler: 'x'.repeat(1000) }]);
    await world.pass(2000);
    world.fateOf = uploadsMeet('fail');
    world.send(0, [{ filler: 'x'.repeat(9000) }]);
    await world.pass(2000);
    let hasTurn = false;
    world.fateOf = ({ name, topic, partition }) => {
      if (name === 'append') return hasTurn ? undefined : 'fail';
      return name === 'poll' && topic === 'orders' && partition === 1
        ? ((hasTurn = true), 'slow')
        : undefined;
    };
    world.send(1, many(8));
    await world.pass(10_000);
    expect([store.files, worker.tally.read]).toEqual([[[1]], 10]);
  });

  test('a partition that waits for a retry holds no turn', async () => {
    const scene = await crowded({}, { retry: { maxAttempts: 3, maxReopenDelay: '1h' } });
    const { world, store } = scene;
    store.probeFault = new Fault('QuotaExceeded', 'Later.', { retryAfterMs: 60_000 });
    for (const partition of [1, 2]) world.send(partition, many(20));
    await world.pass(3000);
    store.probeFault = undefined;
    world.send(3, many(7));
    await world.pass(3000);
    expect(sizes(store)).toContain(8);
  });

  test('a partition with a turn reads for one file at a time', async () => {
    const scene = await crowded({}, { batch: { maxRows: 3 } });
    scene.fateOf = uploadsMeet('hang');
    scene.world.send(1, many(50));
    await scene.world.pass(8000);
    expect(scene.worker.tally.read).toBe(11 + 9);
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
    const inTurn = (count) => upTo(count).map((id) => onDay(20_830 + (id % 2)));
    world.send(0, inTurn(49_000));
    await world.pass(5000);
    expect(store.files).toEqual([]);
    world.send(0, inTurn(2000));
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
