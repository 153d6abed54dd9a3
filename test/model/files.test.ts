// The guards of the way into files: how full files are, what drafts may take, and what trouble costs.
import { describe, expect, test, vi } from 'vitest';
import { isReady } from '../../crds/report.ts';
import { Fault } from '../../worker/runtime/fault.ts';
import { merged } from '../support/merged.ts';
import { FORBIDDEN, PARQUET } from './world/files.ts';
import { Iggy } from './world/iggy.ts';
import { CHECKPOINTS, LETTERS, many, ONCE, orders, running } from './world/world.ts';

const NEVER = { maxAge: '1h', maxMessages: 1_000_000 };
/** A call that fails is tried again at once, for as long as a test needs. */
const TIRELESS = { retry: { maxAttempts: 100, initialDelay: '200ms', maxDelay: '200ms' } };
const ROOMY = { memory: 2 ** 26 };

const filing = (rotation, spec = {}, options = {}) =>
  running({ kind: 'S3Sink', spec: merged(ONCE, spec, { s3: { rotation } }), ...options });
const upTo = (count) => Array.from({ length: count }, (_, index) => index);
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

describe('trouble', () => {
  test.each(['probeFault', 'diskFault'])('from a %s ends with a file, however young', async (fault) => {
    const { world, worker, store } = await filing(NEVER);
    world.send(0, many(2));
    await world.pass(3000);
    store[fault] = FORBIDDEN;
    world.send(0, many(2));
    expect(await world.reaches(() => world.reported.has('PermissionDenied'), 5000)).toBe(true);
    store[fault] = undefined;
    await world.pass(10_000);
    expect([store.ids, isReady(worker.report()), store.drafts.size]).toEqual([upTo(4), true, 0]);
  });

  test.each([
    ['JSON', {}],
    ['Parquet', PARQUET],
  ])('from a refused key frees the disk, and ends with a new prefix: %s', async (_format, spec) => {
    const forbidden = merged(spec, { s3: { prefix: 'forbidden' } });
    const { world, worker, store } = await filing({ ...NEVER, maxMessages: 4 }, forbidden);
    world.send(0, many(6));
    expect(await world.reaches(() => world.reported.has('PermissionDenied'), 5000)).toBe(true);
    expect(store.drafts.size).toBe(0);
    await worker.stop();
    world.start({ s3: { prefix: 'new' } });
    await world.pass(10_000);
    expect(store.files[0]).toEqual([0, 1, 2, 3]);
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

  test('is resolved from a claim of release 0.2, which has no counts', async () => {
    const { world, worker, store } = await filing({ ...NEVER, maxMessages: 3 }, PARQUET);
    const append = worker.checkpoints.append.bind(worker.checkpoints);
    worker.checkpoints.append = (record) => {
      for (const { claim } of Object.values(record.partitions)) delete claim?.counts;
      return append(record);
    };
    world.fateOf = ({ name }) => (name === 'append' ? (worker.kill(), 'loseReply') : undefined);
    world.send(0, many(3));
    await world.reaches(() => store.files.length > 0);
    world.fateOf = () => undefined;
    const next = world.start();
    await world.pass(10_000);
    expect([store.files, world.storedOffset(0), next.tally.stored]).toEqual([[upTo(3)], 2, 0]);
  });

  test.each(['before', 'during'])(
    'with the whole bucket %s an upload ends no claim of an older spec',
    async (when) => {
      const { world, worker, store } = await filing({ maxMessages: 4 });
      world.fateOf = ({ name }) => (name === 'append' ? (worker.kill(), 'late') : undefined);
      world.send(0, many(4));
      await world.reaches(() => worker.link.isDead);
      const forbid = () => void store.troubles.set('a', 'forbidden');
      world.fateOf = ({ name }) => (name === 'append' ? forbid() : undefined);
      if (when === 'before') forbid();
      world.start({ s3: { prefix: 'new' } });
      await world.pass(5000);
      world.fateOf = () => undefined;
      store.troubles.clear();
      await world.pass(25_000);
      expect(store.files).toEqual([upTo(4)]);
    },
  );

  test('leaves files as large as they were, and in their order', async () => {
    const { world, store } = await filing({ ...NEVER, maxMessages: 20 }, { batch: { maxRows: 3 } });
    store.troubles.set('a', 'forbidden');
    world.send(0, many(20));
    await world.reaches(() => world.reported.has('PermissionDenied'));
    store.troubles.clear();
    await world.pass(10_000);
    expect(store.files).toEqual([upTo(20)]);
  });

  test('that begins while messages wait for a draft sets those aside too', async () => {
    const { world, store } = await filing({ maxMessages: 3 }, { delivery: 'atLeastOnce' });
    store.troubles.set('a', 'forbidden');
    let uploads = 0;
    world.fateOf = ({ name }) => {
      if (name === 'append' && ++uploads === 2) store.troubles.clear();
    };
    world.send(0, many(8));
    await world.pass(10_000);
    expect(store.ids).toEqual(upTo(8));
  });

  test('that is being resolved when the topic is replaced settles nothing of the new one', async () => {
    const spec = { ...PARQUET, retry: { maxAttempts: 1 } };
    const { world, worker, store } = await filing({ maxMessages: 8 }, spec);
    world.fateOf = ({ name, topic }) =>
      topic === 'orders' && name === 'poll' && worker.tally.read > 0
        ? 'slow'
        : { append: 'loseReply', head: 'fail' }[name];
    world.send(0, many(9));
    await world.reaches(() => store.files.length > 0);
    world.iggy.create('orders', 1);
    world.send(0, many(10));
    await world.pass(15_000);
    world.fateOf = () => undefined;
    await world.pass(15_000);
    expect([store.ids, world.surprises]).toEqual([upTo(19).filter((id) => id !== 8), []]);
  });

  test('with the messages before a rejected one comes before the halt', async () => {
    const { world, worker, store } = await filing(NEVER, { ...PARQUET, rejected: { action: 'halt' } });
    const prepare = vi.spyOn(worker.destination, 'prepare');
    prepare.mockResolvedValueOnce().mockRejectedValueOnce(FORBIDDEN);
    world.send(0, [{}, {}, { flaw: 'unfit' }]);
    await world.reaches(() => world.reported.has('Halted'));
    await world.pass(400);
    expect([store.ids, world.reported.has('PermissionDenied')]).toEqual([[0, 1], true]);
  });

  test('with the second file of a draft leaves the first stored once', async () => {
    const { world, store } = await filing({ ...NEVER, maxMessages: 4 }, PARQUET);
    world.fateOf = () => {
      if (store.files.length === 1) store.troubles.set('a', 'forbidden');
    };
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

describe('a JSON file that its writer did not live to record', () => {
  /** Stores a file, and kills the worker before it learns so. */
  async function dieInUpload(world, worker) {
    world.fateOf = ({ name }) => {
      if (name === 'append') worker.kill();
    };
    await world.reaches(() => world.store.files.length > 0);
    world.fateOf = () => undefined;
  }

  /** The file has the first four of six messages. */
  async function unrecorded() {
    const scene = await filing({ ...NEVER, maxMessages: 4 });
    scene.world.send(0, many(6));
    await dieInUpload(scene.world, scene.worker);
    return scene;
  }

  const SHORTER = { ...TIRELESS, s3: { rotation: { maxMessages: 2, maxAge: '1s' } } };

  test.each(['its claim', 'its name'])('is found by %s, and holds just its messages', async (how) => {
    const { world, store } = await unrecorded();
    if (how === 'its name') world.iggy.topics.delete(CHECKPOINTS);
    const { tally } = world.start(SHORTER);
    await world.pass(10_000);
    expect([store.ids, tally.stored]).toEqual([upTo(6), 6]);
    world.iggy.loseTail(orders(0), 4);
    world.send(0, many(2));
    await world.pass(10_000);
    expect(store.ids).toEqual(upTo(8));
  });

  test('holds nothing of an older topic that has come in its place meanwhile', async () => {
    const older = new Iggy();
    const { world, store } = await filing({ ...NEVER, maxMessages: 4 });
    older.create('orders', 1);
    older.append(orders(0), [{ payload: Buffer.from('{"id":4}') }]);
    await world.pass(1000);
    world.send(0, many(4));
    await dieInUpload(world, [...world.workers][0]);
    world.iggy.topics.delete(CHECKPOINTS);
    world.fateOf = ({ name }) => (name === 'append' || name === 'head' ? 'fail' : undefined);
    world.start(merged(SHORTER, { s3: { rotation: { maxMessages: 3, maxAge: '1h' } } }));
    await world.pass(2000);
    world.iggy.topics.set('orders', older.topics.get('orders'));
    await world.pass(8000);
    world.fateOf = () => undefined;
    await world.pass(5000);
    await [...world.workers][0].stop();
    expect(store.ids).toContain(4);
  });

  test('holds no dead letter of an earlier offset, or of another partition', async () => {
    const { world, worker, store } = await filing({}, PARQUET, { partitions: 2 });
    for (const [partition, first] of [
      [1, 'skipped'],
      [0, 'unfit'],
    ]) {
      world.send(partition, [{ flaw: first }, { flaw: 'unfit' }]);
      await world.pass(8000);
    }
    await worker.stop();
    const letters = world.iggy.topics.get(LETTERS)[0].messages;
    const reversed = letters.map(({ payload, headers }) => ({ payload, headers })).toReversed();
    for (const [at, letter] of letters.entries()) Object.assign(letter, reversed[at]);
    const asJson = {
      s3: { format: 'jsonLines', schema: undefined, timeColumn: undefined },
      rows: undefined,
      rejected: { redrive: 'now' },
    };
    await dieInUpload(world, world.start(asJson));
    world.start(asJson);
    await world.pass(15_000);
    expect(store.ids).toEqual([3, 2, 1]);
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
