// The operator and the plugin as clients of an API server. The host api.test is never looked up: a proxy leads it there.
import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createServer as createTlsServer, request } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { Resource } from '../../cli/kubectl/resource.ts';
import { CONSOLE_UNTIL } from '../../crds/workload.ts';
import { POD } from '../../operator/kube/objects.ts';
import { LABEL, ownerLabels } from '../../operator/owner.ts';
import { run } from '../cluster/run.ts';
import { listen } from '../iggy/support.ts';
import { containerStatus } from './fake-worker.ts';
import { IMAGE, install, type Installation } from './installation.ts';
import { newTenant } from './tenant.ts';

let cluster: Installation;
beforeAll(async () => {
  cluster = await install();
});
afterEach(() => cluster.stopOperators());
afterAll(() => cluster?.stop());

/** The variables for a client that can reach the API server only through a proxy, and what that is asked for. */
async function behindProxy(status = '200 OK') {
  const { server, folder, kubeconfig } = cluster.plane;
  const { hostname, port } = new URL(server);
  const tunnels = new Set();
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.add(url);
    socket.write(`HTTP/1.1 ${status}\r\n\r\n`);
    const onward = connect(Number(port), hostname).on('error', () => {});
    socket.on('close', () => onward.destroy());
    socket.pipe(onward).pipe(socket);
  });
  const KUBECONFIG = join(folder, 'proxied.kubeconfig');
  await writeFile(KUBECONFIG, (await readFile(kubeconfig, 'utf8')).replace(server, 'https://api.test'));
  return { tunnels, env: { KUBECONFIG, HTTPS_PROXY: `http://user:hush@${await listen(proxy)}` } };
}

/** Starts an operator behind a relay to the API server. `intercept` may answer a request itself, and then gives true. */
async function behindRelay(intercept) {
  const { server, folder } = cluster.plane;
  const pair = await cluster.plane.issue('relay', '/CN=relay', ['127.0.0.1']);
  const [cert, key, ca] = await Promise.all(
    [pair.cert, pair.key, join(folder, 'ca.crt')].map((path) => readFile(path)),
  );
  const relay = createTlsServer({ cert, key }, (incoming, outgoing) => {
    if (intercept(incoming, outgoing)) return;
    const { method, headers, url } = incoming;
    const onward = request(`${server}${url}`, { method, headers, ca }, (answer) => {
      outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
      pipeline(answer, outgoing, () => {});
    });
    incoming.pipe(onward).on('error', () => outgoing.destroy());
  });
  const KUBECONFIG = join(folder, 'relayed.kubeconfig');
  const direct = await readFile(join(folder, 'operator.kubeconfig'), 'utf8');
  await writeFile(KUBECONFIG, direct.replace(server, `https://${await listen(relay)}`));
  await cluster.startOperator({ KUBECONFIG });
}

test('a write that is answered with Retry-After waits that long, and is no fault of the sink', async () => {
  const writes: number[] = [];
  await behindRelay(({ method, url }, response) => {
    if (method !== 'PATCH' || !url.includes('/deployments/') || writes.push(Date.now()) > 1) return false;
    return response.writeHead(429, { 'retry-after': '2' }).end('Too many.');
  });
  const user = await newTenant(cluster);
  await user.create();
  await user.reaches('Starting');
  expect(writes[1] - writes[0]).toBeGreaterThanOrEqual(1990);
  expect((await user.events()).filter(({ type }) => type === 'Warning')).toEqual([]);
});

test('lists that fail together are tried again at scattered times, and the operator goes on', async () => {
  const lists = new Map<string, number[]>();
  await behindRelay(({ url }, response) => {
    if (!url.includes('limit=') || url.includes('none')) return false;
    lists.set(url, [...(lists.get(url) ?? []), Date.now()]);
    return lists.get(url).length < 3 && response.writeHead(503).end('Not now.');
  });
  const user = await newTenant(cluster);
  await user.create();
  await user.reaches('Starting');
  await expect.poll(() => [...lists.values()].map((times) => times.length)).toEqual(Array(8).fill(3));
  // The second pause is 500 to 1,500 ms. Eight of them fall within 120 ms in 3 runs of a million.
  const pauses = [...lists.values()].map(([, second, third]) => third - second);
  expect(Math.min(...pauses)).toBeGreaterThanOrEqual(490);
  expect(Math.max(...pauses) - Math.min(...pauses)).toBeGreaterThan(120);
});

test('an operator outside the cluster goes through HTTPS_PROXY', async () => {
  const { tunnels, env } = await behindProxy();
  await cluster.startOperator(env);
  const user = await newTenant(cluster);
  await user.create();
  await user.reaches('Starting');
  expect([...tunnels]).toEqual(['api.test:443']);
  await cluster.stopOperators();
});

test('a proxy that refuses, or is mistyped, is named without its password', async () => {
  const { env } = await behindProxy('403 Forbidden');
  for (const HTTPS_PROXY of [env.HTTPS_PROXY, 'http://user:hush@127.0.0.1:port']) {
    const { log } = await cluster.startOperator({ ...env, HTTPS_PROXY });
    await expect.poll(() => JSON.stringify(log)).toContain('HTTPS_PROXY');
    expect(JSON.stringify(log)).not.toContain('hush');
  }
});

test('the plugin goes through HTTPS_PROXY', async () => {
  const { tunnels, env } = await behindProxy();
  const user = await newTenant(cluster);
  await user.create();
  const main = join(import.meta.dirname, '../../cli/kubectl/main.ts');
  await run([process.execPath, main, 'suspend', 'bqsink/orders', '-n', user.namespace], {
    env: { ...env, PATH: process.env.PATH, KUBECACHEDIR: join(cluster.plane.folder, 'cache') },
  });
  expect((await user.sink()).spec.suspend).toBe(true);
  expect([...tunnels]).toEqual(['api.test:443']);
});

test('the plugin keeps its console for as long as a command runs', async () => {
  const { namespace, create, sink } = await newTenant(cluster);
  await create();
  vi.stubEnv('KUBECACHEDIR', join(cluster.plane.folder, 'cache'));
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] });
  onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
  const resource = await Resource.find('bqsink/orders', { namespace, kubeconfig: cluster.plane.kubeconfig });
  const minutesLeft = async () =>
    (Date.parse((await sink()).metadata.annotations[CONSOLE_UNTIL]) - Date.now()) / 60_000;
  await resource.withConsole(async () => {
    for (let minute = 0; minute < 15; minute++) {
      vi.advanceTimersByTime(60_000);
      await expect.poll(minutesLeft).toBeGreaterThan(5);
    }
  });
  expect(vi.getTimerCount()).toBe(0);
});

test('the plugin says why its console does not start', async () => {
  const user = await newTenant(cluster);
  const { namespace } = user;
  await cluster.startOperator();
  await user.create({ suspend: true });
  await user.reaches('Suspended');
  await user.account('default');
  const labels = { ...ownerLabels(await user.sink()), [LABEL.component]: 'console' };
  await user.kubectl('label', 'namespace', namespace, 'pod-security.kubernetes.io/enforce-');
  const spec = { containers: [{ name: 'worker', image: IMAGE }] };
  const pod = await cluster.api.create(POD, namespace, { metadata: { name: 'console', labels }, spec });
  await user.setStatus(pod, containerStatus({ state: { waiting: { reason: 'ImagePullBackOff' } } }));

  vi.stubEnv('KUBECACHEDIR', join(cluster.plane.folder, 'cache'));
  const resource = await Resource.find('bqsink/orders', { namespace, kubeconfig: cluster.plane.kubeconfig });
  // The clock runs a hundred times as fast.
  const began = Date.now();
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => began + (new Date().getTime() - began) * 100);
  onTestFinished(() => void (clock.mockRestore(), vi.unstubAllEnvs()));
  await expect(resource.askConsole(['offsets'])).rejects.toThrow(`The image ${IMAGE} cannot be pulled`);
});
