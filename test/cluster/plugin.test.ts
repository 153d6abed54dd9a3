// A day's work on one sink, done with `kubectl sluice` alone.
import { gzipSync } from 'node:zlib';
import { beforeAll, expect, test } from 'vitest';
import { eventually, openScene, STREAM, tableId, WORKERS } from './scene.ts';
import { NUMBERED, sequence } from './sequence.ts';

const scene = await openScene('plugin');
const { plugin } = scene;
const messages = sequence(scene, 'orders', 2);

beforeAll(async () => {
  await scene.createEnds('orders', NUMBERED, 2);
  messages.send(10);
  scene.iggy.append(STREAM, 'orders', 0, ['{"n": 1000, "coupon": "SPRING"}']);
  await scene.install();
  await scene.apply(scene.sink('orders'));
  await scene.wait('orders', 'jsonpath={.status.stored}=10');
});

test('status accounts for every message, and logs shows the worker', async () => {
  await eventually(() => plugin('status', 'orders')).toMatch(
    /Read +11[^]*stored +10[^]*rejected +1 +1 unknownField[^]*orders +0 +5 +5 +0\s+orders +1 +4 +4 +0/,
  );
  expect(await plugin('logs', 'bqsink/orders')).toContain('bigquerysink-orders-0');
  await expect(plugin('status', 'absent')).rejects.toThrow('Sluice has no resource absent');
});

test("plan and verify run with the sink's Secrets and identity", async () => {
  await expect(plugin('plan', 'orders')).rejects.toThrow(
    /2 partitions +11 messages[^]*coupon[^]*0 problems. Of the newest 11 messages, 1 would be rejected/,
  );
  expect(await plugin('verify', 'orders', '--only', 'flush', '--only', 'worker')).toMatch(
    /\n3 checks: 3 held/,
  );
});

test('a dead letter is looked at and redriven, with no restart', async () => {
  const runs = await scene.workerRuns('orders');
  expect(await plugin('dead-letters', 'orders')).toMatch(/unknownField: 1 dead letter[^]*coupon/);
  await scene.bigquery.alterTable(tableId('orders'), [...NUMBERED, { name: 'coupon', type: 'STRING' }]);
  await plugin('redrive', 'orders');
  await eventually(() => scene.bigquery.query('SELECT coupon FROM shop.orders WHERE n = 1000')).toEqual([
    { coupon: 'SPRING' },
  ]);
  expect(await scene.workerRuns('orders')).toEqual(runs);
});

test('a replay of a paused sink is refused at once', async () => {
  await scene.kubectl('annotate', 'bigquerysink/orders', 'sluice.dev/paused=true');
  await expect(plugin('replay', 'orders', '--to=earliest')).rejects.toThrow('paused sink');
  await scene.kubectl('annotate', 'bigquerysink/orders', 'sluice.dev/paused-');
});

test('while suspended, the offsets are shown, moved and moved back', async () => {
  await plugin('suspend', 'orders');
  await scene.kubectl('wait', 'pods', WORKERS, '--for=delete', '--timeout=150s');
  const before = await plugin('offsets', 'orders');
  expect(await plugin('status', 'orders')).toMatch(/Ready: True \(Suspended\)[^]*orders +0 +5 +5 +0/);
  expect(await plugin('dead-letters', 'orders')).toContain('no dead letters waiting');
  expect(await plugin('plan', 'orders')).toContain('0 would be rejected');
  expect(await plugin('replay', 'orders', '--to=earliest', '--dry-run')).toContain(
    '11 messages would be stored again',
  );
  expect(await plugin('offsets', 'orders')).toBe(before);
  expect(await plugin('replay', 'orders', '--to=earliest')).toContain('11 messages will be stored again');
  expect(await plugin('replay', 'orders', '--to=previous')).toContain('11 skipped');
  expect(await plugin('offsets', 'orders')).toBe(before);

  await plugin('resume', 'orders');
  messages.send(2);
  expect(await messages.settle()).toEqual([]);
});

test('a command whose pod ends says that it was cut off', async ({ onTestFinished }) => {
  await plugin('suspend', 'orders');
  await scene.kubectl('wait', 'pods', WORKERS, '--for=delete', '--timeout=150s');
  onTestFinished(() => void (scene.iggy.intercept = undefined));
  const isWaiting = new Promise((resolve) => {
    scene.iggy.intercept = () => new Promise(() => resolve(true));
  });
  const command = plugin('offsets', 'orders').catch(String);
  await isWaiting;
  await scene.patch('orders', { logLevel: 'debug' });
  expect(await command).toContain('The command was cut off');
});

test('a burst adds a worker, which goes again after it', async ({ onTestFinished }) => {
  await scene.createEnds('burst', NUMBERED, 2);
  const autoscaling = { maxReplicas: 8, targetLag: 1000, scaleUpDelay: '2s', scaleDownDelay: '5s' };
  // With the limit, and payloads that unpack to far more than the stand-ins carry, the worker is the slowest part.
  const pod = { resources: { limits: { cpu: '100m' } } };
  await scene.apply(scene.sink('burst', { autoscaling, pod, rows: { compression: 'gzip' } }));
  await scene.wait('burst');
  const padding = ' '.repeat(30_000);
  let sent = 0;
  // The burst keeps a backlog, since a fast machine would keep up with a fixed rate.
  const burst = setInterval(() => {
    if (sent / 2 - Number(scene.storedOffset('burst') ?? 0) > 4000) return;
    for (const partition of [0, 1]) {
      const payloads = Array.from({ length: 500 }, () => gzipSync(`{"n": ${sent++}${padding}}`));
      scene.iggy.append(STREAM, 'burst', partition, payloads);
    }
  }, 200);
  onTestFinished(() => clearInterval(burst));
  await scene.wait('burst', 'jsonpath={.status.scale.replicas}=2');
  clearInterval(burst);
  await scene.wait('burst', 'jsonpath={.status.workers}=2/2');
  await eventually(async () => (await scene.get('bigquerysink/burst')).status).toMatchObject({
    workers: '1/1',
    lag: 0,
  });
  expect(
    await scene.bigquery.query('SELECT count(*) AS total, count(DISTINCT n) AS different FROM shop.burst'),
  ).toEqual([{ total: String(sent), different: String(sent) }]);
});
