// The guards of the way into files under trouble: what it costs, and that no message is stored twice.
import { describe, expect, test, vi } from 'vitest';
import { isReady } from '../../crds/report.ts';
import { merged } from '../support/merged.ts';
import { FORBIDDEN, PARQUET } from './world/files.ts';
import { NEVER, TIRELESS, filing, upTo, counts, onDay } from './world/filing.ts';
import { Iggy } from './world/iggy.ts';
import { CHECKPOINTS, LETTERS, many, orders } from './world/world.ts';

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
