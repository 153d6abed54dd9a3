// A cluster that gives every pod a proxy. The host iggy.test is never looked up: the proxy leads it to the stand-in.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { kubectl, SYSTEM } from './cluster.ts';
import { openScene } from './scene.ts';
import { NUMBERED, sequence } from './sequence.ts';

const scene = await openScene('proxy');

test("workers use the proxy except for NO_PROXY, and the operator's calls stay in the cluster", async () => {
  const { hostname: host, port } = new URL(scene.iggy.url);
  const asked = new Set();
  const proxy = createServer((incoming, outgoing) => {
    const { method, headers } = incoming;
    const target = new URL(incoming.url);
    asked.add(target.host);
    const onward = request({ host, port, method, headers, path: target.pathname + target.search });
    incoming
      .pipe(onward)
      .on('response', (reply) => reply.pipe(outgoing.writeHead(reply.statusCode)))
      .on('error', () => outgoing.destroy());
  }).on('connect', ({ url }, socket) => {
    asked.add(url);
    socket.destroy();
  });
  await once(proxy.listen(0, host), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  const address = `http://${host}:${proxy.address().port}`;
  const variables = Object.entries({ HTTP_PROXY: address, HTTPS_PROXY: address, NO_PROXY: host });

  await scene.install({ workers: { env: variables.map(([name, value]) => ({ name, value })) } });
  const operator = (...args: string[]) => kubectl(...args, 'deployment/sluice-operator', '-n', SYSTEM);
  await operator('set', 'env', `--env=HTTP_PROXY=${address}`, `--env=HTTPS_PROXY=${address}`);
  await operator('rollout', 'status', '--timeout=150s');

  await scene.createEnds('orders', NUMBERED);
  const messages = sequence(scene, 'orders');
  messages.send(3);
  await scene.apply(scene.sink('orders', { iggy: { url: 'http://iggy.test:3000' } }));
  await scene.wait('orders', 'jsonpath={.status.stored}=3');
  expect(await messages.settle()).toEqual([]);
  expect([...asked]).toEqual(['iggy.test:3000']);

  await scene.plugin('suspend', 'orders');
  await scene.wait('orders', 'jsonpath={.status.replicas}=0');
});
