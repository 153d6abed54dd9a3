// The operator and the plugin as clients of an API server. The host api.test is never looked up: a proxy leads it there.
import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { Resource } from '../../cli/kubectl/resource.ts';
import { CONSOLE_UNTIL } from '../../crds/workload.ts';
import { run } from '../cluster/run.ts';
import { listen } from '../iggy/support.ts';
import { install, type Installation } from './installation.ts';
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
