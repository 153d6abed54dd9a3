// The worker's gRPC client against the stand-in, which runs on grpc-js, and against servers that misbehave.
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import tls from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { keyIdentity } from '../../worker/google/identity.ts';
import { appendRequest } from '../../worker/sinks/bigquery/write/append-request.ts';
import { Channels } from '../../worker/sinks/bigquery/write/channels.ts';
import { ConnectionPool } from '../../worker/sinks/bigquery/write/connection-pool.ts';
import { CREATE_WRITE_STREAM } from '../../worker/sinks/bigquery/write/wire.ts';
import { DEFAULT_STREAM, ID, ids, PARENT, setUp, TABLE } from '../sandbox/bigquery-client.ts';
import { makeCertificates } from '../support/certificates.ts';

const { schema, batch } = ids(1);
const ROWS = { format: 'arrow', shape: 'ids', schema, bytes: batch };
const STORED = { reply: expect.anything() };
const failure = (code, words) => ({ failure: { code, errorText: expect.stringMatching(words) } });

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

function open(bigquery, url = bigquery.storageUrl, { limit = 8, ...timeouts } = {}) {
  const key = Buffer.from(bigquery.createServiceAccountKey());
  const identity = keyIdentity({ secretRef: { name: 'a', key: 'key' } }, async () => new Map([['key', key]]));
  const channels = new Channels(new URL(url), identity, {
    connectMs: 60_000,
    requestMs: 60_000,
    ...timeouts,
  });
  onTestFinished(() => channels.close());
  const pool = new ConnectionPool(channels, limit);
  const create = async () =>
    channels.unary(CREATE_WRITE_STREAM, await channels.metadata('parent', PARENT), {
      parent: PARENT,
      writeStream: { type: 'BUFFERED' },
    });
  return { create, append: (stream = DEFAULT_STREAM) => pool.append(stream, ROWS) };
}

const forward = (port) => (socket) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});

async function tlsFront(bigquery) {
  const { ca, ...keys } = makeCertificates('IP:127.0.0.1,DNS:storage.test');
  const usual = tls.getCACertificates();
  onTestFinished(() => tls.setDefaultCACertificates(usual));
  const front = tls.createServer(
    { ...keys, ALPNProtocols: ['h2'] },
    forward(new URL(bigquery.storageUrl).port),
  );
  return { port: await listen(front), trust: () => tls.setDefaultCACertificates([ca]) };
}

test('the first request of a call holds the rows themselves, as every later one does', () => {
  for (const stream of [DEFAULT_STREAM, undefined]) expect(appendRequest(ROWS, 0, stream).at(-1)).toBe(batch);
});

test('over TLS, the certificate is checked', async () => {
  const { bigquery } = await setUp();
  const { port, trust } = await tlsFront(bigquery);
  const { append } = open(bigquery, `https://127.0.0.1:${port}`);
  expect(await append()).toMatchObject(failure('UNAVAILABLE', /UNABLE_TO_VERIFY/));
  trust();
  expect(await append()).toMatchObject(STORED);
});

test('HTTPS_PROXY gives a tunnel, and its refusal shows no password', async () => {
  const { bigquery } = await setUp();
  const { port, trust } = await tlsFront(bigquery);
  trust();
  const seen = [];
  const proxy = createHttpServer().on('connect', ({ url }, socket) => {
    if (seen.push(url) === 1) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    return forward(port)(socket);
  });
  for (const name of ['https_proxy', 'no_proxy', 'NO_PROXY']) vi.stubEnv(name, undefined);
  vi.stubEnv('HTTPS_PROXY', `http://user:hush@127.0.0.1:${await listen(proxy)}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { append } = open(bigquery, 'https://storage.test');
  expect(await append()).toMatchObject(failure('UNAVAILABLE', /storage.test failed: ERR_PROXY_TUNNEL$/));
  expect([await append(), await append()]).toMatchObject([STORED, STORED]);
  expect(seen).toEqual(['storage.test:443', 'storage.test:443']);
});

test('a server that never speaks, and a call that is never answered, each have a deadline', async () => {
  const { bigquery } = await setUp();
  const mute = `http://127.0.0.1:${await listen(createServer((socket) => socket.resume()))}`;
  expect(await open(bigquery, mute, { connectMs: 50 }).append()).toMatchObject(
    failure('UNAVAILABLE', /No connection .* in 50 ms/),
  );
  bigquery.intercept = () => new Promise(() => {});
  const { append, create } = open(bigquery, undefined, { requestMs: 50 });
  expect([await append(), await create()]).toMatchObject(Array(2).fill(failure('DEADLINE_EXCEEDED', /./)));
});

test('a connection that goes silent is found by a ping', async () => {
  const { bigquery } = await setUp();
  const link = createServer(forward(new URL(bigquery.storageUrl).port));
  const [url, connected] = [`http://127.0.0.1:${await listen(link)}`, once(link, 'connection')];
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const { append } = open(bigquery, url);
  await append();
  const [socket] = await connected;
  socket.unpipe().resume();
  const answer = append();
  vi.advanceTimersByTime(40_000);
  expect(await answer).toMatchObject(failure('UNAVAILABLE', /does not answer pings/));
  expect(await append()).toMatchObject(STORED);
});

const GRPC = { ':status': 200, 'content-type': 'application/grpc' };
const APPENDED = Buffer.from('00000000020a00', 'hex');

test('after GOAWAY, requests under way are answered and later ones use a new connection', async () => {
  const { bigquery } = await setUp();
  const sessions = new Set();
  const server = createHttp2Server().on('stream', (stream) => {
    sessions.add(stream.session);
    stream.session.goaway();
    stream
      .on('error', () => {})
      .on('end', () => stream.end())
      .resume()
      .respond(GRPC);
    setTimeout(() => stream.write(APPENDED), 20);
  });
  const { append } = open(bigquery, `http://127.0.0.1:${await listen(server)}`);
  expect([await append(), await append()]).toMatchObject([STORED, STORED]);
  expect(sessions.size).toBe(2);
});

test.each([
  ['UNAVAILABLE', /HTTP 400/, (stream) => stream.respond({ ':status': 400 }, { endStream: true })],
  ['UNAVAILABLE', /REFUSED_STREAM/, (stream) => stream.close(7)],
  ['UNAVAILABLE', /./, (stream) => stream.session.destroy()],
  [
    'UNAVAILABLE',
    /before the answer/,
    (stream) => (stream.respond(GRPC), stream.end(APPENDED.subarray(0, 6))),
  ],
  [
    'INTERNAL',
    /cannot be read/,
    (stream) => (stream.respond(GRPC), stream.write(Buffer.from('0000000001ff', 'hex'))),
  ],
  [
    'NOT_FOUND',
    /^né 100%$/,
    (stream) =>
      stream.respond({ ...GRPC, 'grpc-status': 5, 'grpc-message': 'n%C3%A9 100%' }, { endStream: true }),
  ],
])('a broken answer is %s: %s', async (code, words, answer) => {
  const { bigquery } = await setUp();
  const server = createHttp2Server().on('stream', (stream) => answer(stream.on('error', () => {})));
  const { append, create } = open(bigquery, `http://127.0.0.1:${await listen(server)}`);
  expect([await append(), await create()]).toMatchObject(Array(2).fill(failure(code, words)));
});

test("a table whose appends hang gives up the pool's last connection to another", async () => {
  const { bigquery } = await setUp();
  await bigquery.createTable(`${TABLE}2`, ID);
  bigquery.intercept = ({ table }) => (table === TABLE ? new Promise(() => {}) : undefined);
  const { append } = open(bigquery, undefined, { limit: 1 });
  const hanging = append();
  expect(await append(`${PARENT}2/streams/_default`)).toMatchObject(STORED);
  expect(await hanging).toMatchObject(failure('DEADLINE_EXCEEDED', /maxConnections/));
});

test('refusals that name no row keep their call', async () => {
  const { bigquery } = await setUp();
  Object.assign(bigquery.behaviour, { rowErrors: 'none', refuseRow: () => 'No' });
  const { append } = open(bigquery);
  const calls = vi.spyOn(Channels.prototype, 'choose');
  onTestFinished(() => calls.mockRestore());
  for (let count = 0; count < 3; count++)
    expect(await append()).toMatchObject(failure('INVALID_ARGUMENT', /No/));
  expect(calls).toHaveBeenCalledOnce();
});
