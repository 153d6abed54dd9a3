// The operator as a process: its settings, its Roles, its lease, and an API server that goes away.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { Cache } from '../../operator/kube/cache.ts';
import { DEPLOYMENT, LEASE, SERVICE_ACCOUNT } from '../../operator/kube/objects.ts';
import { kill } from '../support/control-plane.ts';
import { HOME, install, type Installation, type Operator } from './installation.ts';
import { newTenant, until } from './tenant.ts';

let cluster: Installation;
beforeAll(async () => {
  cluster = await install({
    watchNamespaces: ['shop', 'bank', 'post'],
    apiServerFlags: ['--watch-cache=false'],
  });
});
afterEach(() => cluster.stopOperators());
afterAll(() => cluster?.stop());

const leads = (operator: Operator) => operator.metric('sluice_operator_leader');
const lease = () => cluster.api.get(LEASE, { namespace: HOME, name: 'sluice-operator' });

test('with Roles alone it serves its namespaces, though it lacks the Role in one of them', async () => {
  const [served, roleless, unlisted] = [
    await newTenant(cluster, 'shop'),
    await newTenant(cluster),
    await newTenant(cluster),
  ];
  for (const user of [unlisted, roleless, served]) await user.create();
  const operator = await cluster.startOperator({ SLUICE_WATCH_NAMESPACES: `${roleless.namespace},shop` });
  await served.reaches('Starting');
  expect(await unlisted.writes()).toEqual([]);
  await expect
    .poll(() => operator.log)
    .toContainEqual(
      expect.objectContaining({ namespace: roleless.namespace, error: expect.stringContaining('forbidden') }),
    );
});

test('with no rights in any of its namespaces it is not ready, and says why', async () => {
  const { namespace } = await newTenant(cluster);
  const operator = await cluster.startOperator({ SLUICE_WATCH_NAMESPACES: namespace });
  await expect.poll(async () => (await fetch(`${operator.url}/readyz`)).text()).toContain('forbidden');
  expect((await fetch(`${operator.url}/readyz`)).status).toBe(503);
});

test('one of two replicas leads, and the other takes over when it freezes or stops', async () => {
  const user = await newTenant(cluster, 'bank');
  const env = { SLUICE_LEASE_DURATION: '3s' };
  const first = await cluster.startOperator(env);
  await expect.poll(() => leads(first)).toBe(1);
  const second = await cluster.startOperator(env);
  await expect.poll(async () => (await fetch(`${second.url}/readyz`)).status).toBe(200);
  await user.create();
  await user.reaches('Starting');
  expect(await second.metric('sluice_operator_reconcile_seconds_count')).toBe(0);

  first.process.kill('SIGSTOP');
  try {
    await user.change({ replicas: 2 });
    await user.deployments(2);
  } finally {
    first.process.kill('SIGCONT');
  }
  await expect.poll(() => leads(first)).toBe(0);
  expect(await leads(second)).toBe(1);

  await kill(second.process, 'SIGTERM');
  expect(second.process.exitCode).toBe(0);
  await expect.poll(() => leads(first)).toBe(1);
  await kill(first.process, 'SIGTERM');
  expect((await lease()).spec.holderIdentity).toBe('');
});

test('watches survive a restart of the API server', async () => {
  const user = await newTenant(cluster, 'post');
  // The term outlasts the outage, so it is the same watches that must recover.
  const operator = await cluster.startOperator({ SLUICE_LEASE_DURATION: '5m' });
  await user.create();
  await user.reaches('Starting');
  await cluster.plane.restartApiServer();

  // Nothing here needs a new child, which a restarted API server may refuse until it has found the CRDs again.
  const { apiVersion, kind } = DEPLOYMENT;
  const metadata = { namespace: user.namespace, name: 'bigquerysink-orders-0' };
  const status = { conditions: [{ type: 'ReplicaFailure', status: 'True', message: 'There is no room.' }] };
  await until(() =>
    cluster.api.apply(
      DEPLOYMENT,
      { apiVersion, kind, metadata, status },
      { force: true, subresource: '/status' },
    ),
  );
  await user.reaches('PodRefused');
  await until(() => user.change({ suspend: true }));
  await user.deployments(0);
  expect(operator.log.filter(({ msg }) => msg === 'Leading')).toHaveLength(1);
  expect(
    await operator.metric('sluice_operator_watch_failures_total{resource="deployments"}'),
  ).toBeGreaterThan(0);
}, 180_000);

test('a watch whose version has expired lists again, drops what was deleted, and stays stopped', async () => {
  const user = await newTenant(cluster);
  const gone = await user.account('gone');
  const stop = new AbortController();
  const onFailure = vi.fn<(...args: any[]) => void>();
  const cache = new Cache({
    type: SERVICE_ACCOUNT,
    namespace: user.namespace,
    groupOf: () => 'all',
    onChange() {},
    onFailure,
  });
  const api = cluster.connect(stop.signal);
  const watch = api.watch.bind(api);
  const watches = vi.spyOn(api, 'watch').mockImplementationOnce(async function* (...args) {
    await cluster.api.delete(SERVICE_ACCOUNT, gone);
    await cluster.plane.compact((await user.account('new')).metadata.resourceVersion);
    yield* watch(...args);
  });
  const running = cache.run(api, stop.signal);
  const names = () => cache.group('all').map(({ metadata }) => metadata.name);
  await expect.poll(() => watches.mock.calls.length).toBe(2);
  expect(names()).toEqual(['new']);
  await user.account('newer');
  await expect.poll(names).toEqual(['new', 'newer']);

  stop.abort();
  await running;
  expect(watches).toHaveBeenCalledTimes(2);
  expect(onFailure).not.toHaveBeenCalled();
});

test('a watch that the server ends goes on without a list, and one outlives a handler that throws', async () => {
  const user = await newTenant(cluster);
  const stop = new AbortController();
  const onChange = vi.fn<() => void>().mockImplementationOnce(() => {
    throw new Error('A fault in the handler.');
  });
  const failures: string[] = [];
  const cache = new Cache({
    type: SERVICE_ACCOUNT,
    namespace: user.namespace,
    groupOf: () => 'all',
    onChange,
    onFailure: (error) => failures.push(String(error)),
  });
  const api = cluster.connect(stop.signal);
  const lists = vi.spyOn(api, 'list');
  const watches = vi.spyOn(api, 'watch').mockImplementationOnce(async function* () {});
  const running = cache.run(api, stop.signal);
  await expect.poll(() => watches.mock.calls.length).toBe(2);
  expect(lists).toHaveBeenCalledOnce();

  await user.account('first');
  await user.account('second');
  await expect.poll(() => cache.group('all')).toHaveLength(2);
  expect(failures).toEqual(['Error: A fault in the handler.']);
  stop.abort();
  await running;
});

test('wrong settings are named before anything starts', async () => {
  const main = join(import.meta.dirname, '../../cli/main.ts');
  const env = { KUBECONFIG: cluster.plane.kubeconfig, SLUICE_NAMESPACE: HOME, SLUICE_POLL_INTERVAL: '5' };
  await expect(promisify(execFile)(process.execPath, [main, 'operator'], { env })).rejects.toMatchObject({
    code: 2,
    stderr: expect.stringMatching(
      /SLUICE_WORKER_IMAGE: required[^]*SLUICE_POLL_INTERVAL: expected a duration/,
    ),
  });
});
