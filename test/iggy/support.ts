import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { startIggy } from '../../sandbox/iggy/index.ts';
import { connectIggy } from '../../worker/iggy/open.ts';

export const ROOT = { username: 'iggy', password: 'iggy' };
export const ALL = { count: 1000, maxBytes: 10_000_000 };
export const ORDERS = { stream: 'shop', topic: 'orders', partition: 0 };

export function optionsFor(url, more = {}) {
  return { url, credentials: async () => ROOT, connectTimeoutMs: 20_000, requestTimeoutMs: 20_000, ...more };
}

/** Closed when the test ends. */
export function clientFor(url, more = {}) {
  const client = connectIggy(optionsFor(url, more));
  onTestFinished(() => client.close());
  return client;
}

/** A stand-in that has the topic ORDERS, and is closed when the test ends. */
export async function standInWithOrders(options = {}) {
  const iggy = await startIggy(options);
  onTestFinished(() => iggy.close());
  iggy.createTopic('shop', 'orders');
  return iggy;
}

/** Listens on loopback until the test ends, and gives the host and port. */
export async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `127.0.0.1:${server.address().port}`;
}

export function outgoing(...payloads) {
  return payloads.map((payload) => ({ payload: Buffer.from(payload) }));
}

export function texts({ page }) {
  return [...page].map(({ payload }) => payload.toString());
}

export function failure(call) {
  return call.then(
    () => Promise.reject(new Error('The call succeeded.')),
    (error) => error,
  );
}
