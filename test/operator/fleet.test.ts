// What holds for many sinks at once: the chart's defaults, a staged rollout, and a cluster that lacks room or fails.
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { DEPLOYMENT } from '../../operator/kube/objects.ts';
import { containerStatus } from './fake-worker.ts';
import { IMAGE, install, type Installation } from './installation.ts';
import { moreReconciles, newTenant, until } from './tenant.ts';

const QUICK = { SLUICE_POLL_INTERVAL: '100ms' };

let cluster: Installation;
beforeAll(async () => {
  cluster = await install({ controllers: true });
});
afterEach(() => cluster.stopOperators());
afterAll(() => cluster?.stop());

test("workers get the fleet's defaults, and their sink's labels", async () => {
  const proxy = { name: 'HTTPS_PROXY', value: 'http://proxy:3128' };
  const [spot, night] = ['spot', 'night'].map((key) => ({ key, operator: 'Exists' }));
  await cluster.startOperator({
    SLUICE_COMMON_LABELS: '{"cost-centre":"data"}',
    SLUICE_WORKER_ENV: JSON.stringify([proxy]),
    SLUICE_WORKER_DEFAULTS: JSON.stringify({
      resources: { requests: { cpu: 1 } },
      nodeSelector: { pool: 'data', zone: 'a' },
      tolerations: [spot],
    }),
  });
  const user = await newTenant(cluster);
  await user.create({ logLevel: 'debug', pod: { nodeSelector: { zone: 'b' }, tolerations: [night] } });
  await user.kubectl('label', 'bigquerysink/orders', 'team=shop');
  await expect
    .poll(() => user.deployments())
    .toMatchObject([
      {
        metadata: { generation: 1, labels: { 'cost-centre': 'data', team: 'shop' } },
        spec: {
          template: {
            metadata: { labels: { 'cost-centre': 'data' } },
            spec: {
              nodeSelector: { pool: 'data', zone: 'b' },
              tolerations: [spot, night],
              containers: [
                {
                  resources: { requests: { cpu: '1' } },
                  env: expect.arrayContaining([proxy, { name: 'SLUICE_LOG_LEVEL', value: 'debug' }]),
                },
              ],
            },
          },
        },
      },
    ]);
});

test('a wrong image stops one sink, and the right one reaches them all', async () => {
  await cluster.startOperator(QUICK);
  const users = [await newTenant(cluster), await newTenant(cluster), await newTenant(cluster)];
  const pods = new Map(await Promise.all(users.map(async (user) => [user, (await user.running())[0].pod])));
  const imageOf = async (user) => (await user.deployments())[0].spec.template.spec.containers[0].image;
  async function upgradeTo(image: string) {
    await cluster.stopOperators();
    return cluster.startOperator({ ...QUICK, SLUICE_WORKER_IMAGE: image });
  }
  const firstWith = (image: string, among) =>
    until(async () => {
      const images = await Promise.all(among.map(imageOf));
      expect(images).toContain(image);
      return among[images.indexOf(image)];
    });
  async function nextPod(user) {
    await user.pods(0);
    await user.end(pods.get(user));
    return (await user.pods())[0];
  }

  await upgradeTo('wrong');
  const first = await firstWith('wrong', users);
  const waiting = { reason: 'ImagePullBackOff', message: 'There is no such image.' };
  await first.setStatus(await nextPod(first), {
    ...containerStatus({ state: { waiting } }),
    phase: 'Pending',
  });
  await first.reaches('ImagePullFailed');
  const operator = await upgradeTo('wrong');
  let others = users.filter((user) => user !== first);
  for (const user of others) {
    await moreReconciles(operator, user.touch);
    await expect
      .poll(() => user.condition('Degraded'))
      .toMatchObject({ reason: 'RolloutHalted', message: expect.stringContaining(first.namespace) });
    await user.reaches('Running');
    expect(await imageOf(user)).toBe(IMAGE);
  }

  const [evicted] = others;
  await evicted.kubectl('delete', 'pod', pods.get(evicted).metadata.name, '--force');
  await evicted.reaches('Starting');
  await moreReconciles(operator, evicted.touch);
  expect(await imageOf(evicted)).toBe(IMAGE);
  pods.set(evicted, (await evicted.run((await evicted.pods())[0])).pod);
  await evicted.reaches('Running');

  await upgradeTo('right');
  await first.run(
    await until(async () => {
      const [pod] = await first.pods();
      expect(pod.spec.containers[0].image).toBe('right');
      return pod;
    }),
  );
  while (others.length > 0) {
    const user = await firstWith('right', others);
    await user.run(await nextPod(user));
    expect((await user.reaches('Running')).Degraded.status).toBe('False');
    others = others.filter((each) => each !== user);
  }
}, 180_000);

test('with a quota for two workers of four, two share all the partitions', async () => {
  await cluster.startOperator(QUICK);
  const user = await newTenant(cluster);
  await user.kubectl('create', 'quota', 'room', '--hard=pods=2');
  await expect.poll(() => user.kubectl('get', 'quota/room', '-ojsonpath={.status.used.pods}')).toBe('0');
  await user.create({ replicas: 4 });
  const pods = await user.pods(2, 'app.kubernetes.io/component=worker,sluice.dev/shards=2');
  for (const pod of pods) await user.run(pod, { lag: 3 });
  expect(await user.reaches('Running')).toMatchObject({
    workers: '2/2',
    lag: 6,
    Degraded: { reason: 'ScaleLimited', message: expect.stringMatching(/room for 2 of 4[^]*exceeded quota/) },
  });
}, 120_000);

test('a redrive or a replay whose pod the quota refuses says so', async () => {
  await cluster.startOperator({ ...QUICK, SLUICE_COUNTER_INTERVAL: '500ms' });
  const [redriven, replayed] = [await newTenant(cluster), await newTenant(cluster)];
  await redriven.running();
  await replayed.create({ suspend: true });
  await replayed.reaches('Suspended');
  for (const user of [redriven, replayed]) await user.kubectl('create', 'quota', 'room', '--hard=pods=0');
  await redriven.change({ rejected: { redrive: 'coupons' } });
  await replayed.change({ replay: { id: '1', to: 'earliest' } });
  const message = expect.stringMatching(/has no pod.*describe job/);
  expect((await replayed.reaches('ReplayFailed')).Ready).toMatchObject({ message });
  await expect.poll(() => redriven.condition('Degraded')).toMatchObject({ reason: 'RedriveFailed', message });
}, 120_000);

test('an error of the API server leaves a healthy sink Ready', async () => {
  const operator = await cluster.startOperator(QUICK);
  const user = await newTenant(cluster);
  await user.running();
  // Nothing listens for this webhook, so the API server answers writes of Deployments with 500.
  await user.apply({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'absent' },
    webhooks: [
      {
        name: 'absent.sluice.test',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { service: { namespace: user.namespace, name: 'absent' } },
        rules: [
          {
            apiGroups: ['apps'],
            apiVersions: ['v1'],
            operations: ['UPDATE'],
            resources: [DEPLOYMENT.plural],
          },
        ],
      },
    ],
  });
  await until(() =>
    expect(user.kubectl('annotate', 'deployment', '--all', '--dry-run=server', 'a=b')).rejects.toThrow(
      'Internal error',
    ),
  );
  await user.kubectl('label', 'bigquerysink/orders', 'team=shop');
  await expect
    .poll(() => operator.metric('sluice_operator_reconciles_total{result="error"}'))
    .toBeGreaterThan(1);
  expect(await user.condition('Ready')).toMatchObject({ status: 'True', reason: 'Running' });
  await user.kubectl('delete', 'validatingwebhookconfiguration', 'absent');
});
