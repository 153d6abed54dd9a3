// Where a worker goes on, when Iggy's counters, names, checkpoints and offsets disagree with each other.
import { describe, expect, test } from 'vitest';
import { textHeader } from '../../worker/iggy/headers.ts';
import { createRig, expectProblem, expectReady, gate, range, reasons } from '../support/rig.ts';
import { FIELDS, TABLE } from '../support/targets/bigquery.ts';

const expectOffset = (rig, offset, ...where) =>
  expect.poll(() => rig.storedOffset(...where)).toBe(BigInt(offset));

describe.each(['atLeastOnce', 'exactlyOnce'])('%s', (delivery) => {
  test('counters that trail the log skip, repeat and stop nothing', async () => {
    const rig = await createRig({ partitions: 2, spec: { delivery }, iggyOptions: { counterLagMs: 300 } });
    for (const round of range(0, 6)) {
      rig.send([...range(round * 10, round * 10 + 10), 'nonsense'], round % 2);
      const worker = rig.start(round === 5 ? { rejected: { redrive: 'now' } } : {});
      await expectOffset(rig, (round >> 1) * 11 + 10, round % 2);
      expect([...reasons(worker.report()), ...reasons(worker.report(), 'warning')]).toEqual(['RowsRejected']);
      await worker.stop();
    }
    expect(await rig.target.ids()).toEqual(range(0, 60));
  });

  describe.each(['0.8', '0.10'])('on Iggy %s', (release) => {
    test.each([
      ['runs', 100],
      ['is down', 100],
      ['runs', 700],
    ])('an older topic takes the name while the worker %s, with %i messages', async (state, count) => {
      const rig = await createRig({ spec: { delivery }, iggyOptions: { release } });
      rig.iggy.createTopic('shop', 'orders-v2');
      rig.send(range(500, 500 + count), 0, 'orders-v2');
      rig.send(range(0, 500));
      const worker = rig.start();
      await expectOffset(rig, 499);
      if (state === 'is down') await worker.stop();
      rig.iggy.renameTopic('shop', 'orders', 'orders-v1');
      rig.iggy.renameTopic('shop', 'orders-v2', 'orders');
      await expectProblem(state === 'is down' ? rig.start() : worker, 'HistoryChanged');
      await expectOffset(rig, count - 1);
      expect(await rig.target.ids()).toEqual(range(0, 500 + count));
    });
  });

  test('a purge that is refilled to the same count and size is seen', async () => {
    const rig = await createRig({ spec: { delivery }, iggyOptions: { release: '0.9' } });
    rig.send(range(10, 20));
    rig.start();
    await expectOffset(rig, 9);
    rig.iggy.purge('shop', 'orders');
    rig.send(range(20, 30));
    await rig.expectIds(range(10, 30));
  });

  test('an idle partition gets a new checkpoint when their topic is deleted', async () => {
    const rig = await createRig({ spec: { delivery } });
    rig.send(range(0, 400));
    const worker = rig.start();
    await expectOffset(rig, 399);
    rig.iggy.deleteTopic('shop', rig.checkpointTopic);
    await expect
      .poll(
        () =>
          rig.iggy.topics('shop').includes(rig.checkpointTopic) &&
          rig.iggy.messages('shop', rig.checkpointTopic, 0).length,
      )
      .toBeGreaterThan(1);
    await worker.stop();

    rig.iggy.loseTail('shop', 'orders', 0, 300);
    rig.send(range(400, 800));
    rig.start();
    await rig.expectIds(range(0, 800));
  });

  test('halt goes on when its message is purged', async () => {
    const rig = await createRig({
      spec: { delivery, rejected: { action: 'halt' } },
      iggyOptions: { release: '0.9' },
    });
    rig.send([0, 'nonsense', 2]);
    const worker = rig.start();
    await expectProblem(worker, 'Halted');
    rig.iggy.purge('shop', 'orders');
    await expectReady(worker);
    await expect.poll(() => worker.report().lag).toBe(0);
    rig.send([3, 4, 5]);
    await rig.expectIds([0, 3, 4, 5]);
  });
});

test('a stored offset that is past the checkpoint wins, so clean starts repeat nothing', async () => {
  const rig = await createRig();
  rig.iggy.addUser('sink', 'secret', ['manage_topics', 'send_messages']);
  rig.secrets.iggy = { username: 'sink', password: 'secret' };
  for (const id of range(0, 4)) {
    rig.send([id]);
    const worker = rig.start();
    await expectOffset(rig, id);
    await worker.stop();
    rig.iggy.setGrants('sink', ['read_topics']);
  }
  expect(await rig.target.ids()).toEqual(range(0, 4));
});

test('a stored offset from before a replay does not', async () => {
  const rig = await createRig();
  rig.send(range(0, 3));
  const worker = rig.start();
  await expectOffset(rig, 2);
  await worker.stop();
  rig.iggy.intercept = ({ name }) => (name === 'storeOffset' ? { status: 403 } : undefined);
  await rig.sluice(['offsets', 'set', '--to', '1']);
  rig.iggy.intercept = undefined;
  expect(rig.storedOffset()).toBe(2n);
  rig.start();
  await rig.expectIds([0, 1, 1, 2, 2]);
});

test('previous goes back in any number of partitions, also when an attempt is repeated', async () => {
  const rig = await createRig();
  rig.iggy.addPartitions('shop', 'orders', 799);
  for (const partition of [0, 799]) rig.send(range(0, 5), partition);
  const set = (to, request) => rig.sluice(['offsets', 'set', '--to', to, '--request', request]);
  const stored = () => [rig.storedOffset(0), rig.storedOffset(799)];
  expect(await set('previous', 'none')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no earlier'),
  });
  await set('latest', 'first');
  expect(stored()).toEqual([4n, 4n]);
  for (let attempt = 0; attempt < 2; attempt++) {
    expect((await set('previous', 'back')).stdout).toContain('repeats 10 messages');
    expect(stored()).toEqual([undefined, undefined]);
  }
});

test('a time in the future is refused for offsets, and is a warning for startFrom', async () => {
  const rig = await createRig();
  const tomorrow = new Date(Date.now() + 86_400_000).toISOString();
  expect(await rig.sluice(['offsets', 'set', '--to', tomorrow])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is in the future'),
  });
  expect(await expectProblem(rig.start({ iggy: { startFrom: tomorrow } }), 'StartInFuture')).toContain(
    tomorrow.slice(0, 13),
  );
});

test('offsets can be set to the very end while the counters trail', async () => {
  const rig = await createRig({ iggyOptions: { counterLagMs: 20_000 } });
  rig.send(range(0, 5));
  expect(await rig.sluice(['offsets', 'set', '--to', '5'])).toMatchObject({ code: 0 });
  expect(rig.storedOffset()).toBe(4n);
});

test('two sinks with one consumer name redrive only their own letters, once', async () => {
  const rig = await createRig({ spec: { iggy: { consumer: 'shared' } } });
  rig.iggy.createTopic('shop', 'returns');
  await rig.bigquery.createTable('acme.shop.returns', FIELDS);
  rig.send([rig.target.unfit(0), 'nonsense']);
  rig.send([rig.target.unfit(1), 'nonsense'], 0, 'returns');
  const start = (suffix) =>
    ['orders', 'returns'].map((name) =>
      rig.start(
        {
          iggy: { topics: [name] },
          bigquery: { table: name },
          rejected: { redrive: suffix && name + suffix },
        },
        { name },
      ),
    );
  const before = start(undefined);
  await expect.poll(() => rig.deadLetters()).toHaveLength(4);
  await Promise.all(before.map((worker) => worker.stop()));

  for (const table of [TABLE, 'acme.shop.returns'])
    await rig.bigquery.alterTable(table, [...FIELDS, { name: 'surprise', type: 'BOOL' }]);
  const workers = start('-1');
  await expect
    .poll(() => workers.map((worker) => worker.report()))
    .toMatchObject([
      { partitions: 1, stored: 1, redrive: { request: 'orders-1', finished: true } },
      { partitions: 1, stored: 1, redrive: { request: 'returns-1', finished: true } },
    ]);
  await Promise.all(workers.map((worker) => worker.stop()));
  expect([await rig.target.ids(), await rig.target.ids('acme.shop.returns')]).toEqual([[0], [1]]);
  expect(await rig.deadLetters()).toHaveLength(6);
});

test('a redrive request that comes back, as with a reverted manifest, does not run again', async () => {
  const rig = await createRig();
  rig.send(['nonsense']);
  for (const redrive of [undefined, 'jan', 'feb', 'jan']) {
    const worker = rig.start({ rejected: { redrive } });
    await expectOffset(rig, 0);
    await expect
      .poll(() => worker.report().redrive)
      .toEqual(redrive && { request: redrive, finished: true, stored: 0, rejected: 1 });
    await worker.stop();
  }
  expect(await rig.deadLetters()).toHaveLength(3);
});

test('a redrive that a missing table holds goes on after a restart', async () => {
  const rig = await createRig({ spec: { delivery: 'exactlyOnce' } });
  rig.send(range(0, 30).map(rig.target.unfit));
  const first = rig.start();
  await expectOffset(rig, 29);
  await first.stop();
  const redrive = { bigquery: { table: 'wider' }, rejected: { redrive: 'now' } };
  const second = rig.start(redrive);
  await expect.poll(() => second.report().held).toMatchObject([{ topic: rig.deadLetterTopic, lag: 30 }]);
  expect(second.report().partitions).toBe(1);
  await second.stop();
  expect((await rig.sluice(['dead-letters', 'list'])).stdout).toContain('30 dead letters');

  const third = rig.start(redrive);
  await expectProblem(third, 'TableNotFound');
  await rig.bigquery.createTable('acme.shop.wider', [...FIELDS, { name: 'surprise', type: 'BOOL' }]);
  await expect.poll(() => third.report().redrive.finished).toBe(true);
  expect(await rig.target.ids('acme.shop.wider')).toEqual(range(0, 30));
});

test('a checkpoint of an unknown kind is explained', async () => {
  const rig = await createRig();
  rig.iggy.createTopic('shop', rig.checkpointTopic);
  rig.iggy.append('shop', rig.checkpointTopic, 0, [
    { payload: '{}', headers: [textHeader('sluice-checkpoint-version', '1')] },
  ]);
  expect(await expectProblem(rig.start(), 'CheckpointsUnavailable')).toContain('this release cannot read');
});

test('a long poll tells of a message before the counters do', async () => {
  const rig = await createRig();
  await expectReady(rig.start());
  await expect.poll(() => rig.iggy.calls.wait).toBeGreaterThan(0);
  const never = gate();
  rig.iggy.intercept = ({ name, topic }) => (name === 'getTopic' && topic === 'orders' ? never : undefined);
  rig.send([0]);
  await rig.expectIds([0]);
});
