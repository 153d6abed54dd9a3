// The adapter's own safeguards, around a double of the SDK with the habits of 0.8: it never notices a lost
// connection, and has no deadline and no limit. The real SDK runs in the contract, where it is installed.
import { EventEmitter, once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import http from 'node:http';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import tls from 'node:tls';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { loadSdk } from '../../worker/iggy/binary/sdk.ts';
import { binaryTransport } from '../../worker/iggy/binary/transport.ts';
import { proxyFor } from '../../worker/iggy/binary/tunnel.ts';
import { Calls } from '../../worker/iggy/calls.ts';
import { makeCertificates } from '../support/certificates.ts';
import { clientFor, failure, listen, ORDERS, optionsFor, outgoing, ROOT } from './support.ts';

/** A request is a line of JSON. A reply is a line with an error number, or 0. */
function getRawClient({ transport, options }, leader?) {
  let socket;
  const lines = new EventEmitter();
  const connection = Object.assign(new EventEmitter(), {
    isConnectedTo: (host, port) => host === socket.remoteAddress && port === socket.remotePort,
    async redirect(host, port) {
      socket?.destroy();
      socket = (transport === 'TLS' ? tls : net).connect({ ...options, host, port });
      createInterface(socket)
        .on('line', (line) => lines.emit('line', line))
        .on('error', () => {});
      socket.on('end', () => connection.emit('error', new Error('reconnect maxRetries exceeded')));
    },
  });
  void connection.redirect(options.host, options.port);
  async function exchange(request) {
    socket.write(`${JSON.stringify(request)}\n`);
    const number = Number(...(await once(lines, 'line')));
    if (number !== 0)
      throw new Error(`command: { code: 1, name: any } error: {code: ${number}, message: any }`);
    return { data: Buffer.alloc(16) };
  }
  return {
    connection,
    async authenticate(login) {
      await exchange({ login });
      while (leader && !connection.isConnectedTo(...leader)) {
        await connection.redirect(...leader);
        await exchange({ login });
      }
    },
    sendCommand: (code) => exchange({ code }),
    getReadStream: () => socket,
    destroy: () => socket.destroy(),
  };
}

/** `answer` gives the reply to a request, or nothing for silence. */
async function scene(
  answer,
  options = {},
  { scheme = 'iggy', server = net.createServer(), via = null, leader = null } = {},
) {
  const seen = [];
  server.on(server instanceof tls.Server ? 'secureConnection' : 'connection', (socket) => {
    const lines = createInterface(socket).on('error', () => {});
    lines.on('line', (line) => {
      const request = JSON.parse(line);
      seen.push(request.login ? 'login' : 'call');
      const reply = answer(request, socket);
      if (reply !== undefined) socket.write(`${reply}\n`);
    });
  });
  const address = await listen(server);
  const url = `${scheme}://${via ? await via(address) : address}`;
  const client = new Calls(
    binaryTransport(optionsFor(url, options), async () => ({
      release: '0.8',
      getRawClient: (config) => getRawClient(config, leader),
    })),
  );
  onTestFinished(() => client.close());
  return { client, seen, send: () => client.send(ORDERS, outgoing('a')) };
}

const inTurn =
  (...replies) =>
  (request) =>
    request.login ? 0 : replies.shift();

describe('links', () => {
  test('calls share at most four', async () => {
    const { send, seen } = await scene(() => 0);
    await Promise.all(Array.from({ length: 20 }, send));
    expect(seen.filter((each) => each === 'login')).toHaveLength(4);
  });

  test('a login that is never answered times out, and the versions are named', async () => {
    const { send } = await scene(() => undefined, { requestTimeoutMs: 100 });
    await expect(send()).rejects.toThrow(
      /no whole reply within 0.1 s.*apache-iggy@0.10 for Iggy 0.9. Iggy 0.10 needs its HTTP API/,
    );
  });

  test('a cut fails the call, which is not repeated, and the next call logs in again', async () => {
    const { send, seen } = await scene((_, socket) => (seen.length === 2 ? void socket.end() : 0));
    expect(await failure(send())).toMatchObject({
      kind: 'unavailable',
      message: expect.stringContaining('was cut'),
    });
    await send();
    expect(seen).toEqual(['login', 'call', 'login', 'call']);
  });

  test('a session that has ended is replaced once', async () => {
    const { send, seen } = await scene(inTurn(40, 0, 30, 30));
    await send();
    expect(seen).toEqual(['login', 'call', 'login', 'call']);
    expect((await failure(send())).kind).toBe('unavailable');
  });

  test('a reply past the limit is abandoned before its end', async () => {
    let polls = 0;
    const { client } = await scene((request, socket) =>
      request.login || ++polls === 2 ? 0 : void socket.write(Buffer.from([0, 0, 0, 0, 0xb8, 0x0b, 0, 0])),
    );
    // The frame announces 3000 bytes.
    expect((await client.poll(ORDERS, { offset: 0n }, { count: 20, maxBytes: 1000 })).count).toBe(6);
  });

  test('a corrected Secret is used after a wrong token and after a missing grant', async () => {
    let credentials = { token: 'hush' };
    const answer = ({ login }) => (login ? (login.token ? 53 : 0) : credentials === ROOT ? 0 : 41);
    const { send, seen } = await scene(answer, { credentials: async () => credentials });
    expect(await failure(send())).toMatchObject({
      kind: 'loginFailed',
      message: expect.not.stringContaining('hush'),
    });
    credentials = { username: 'weak', password: 'weak' };
    await expect(send()).rejects.toThrow('user "weak" is not allowed to');
    credentials = ROOT;
    await send();
    expect(seen).toEqual(['login', 'login', 'call', 'login', 'call']);
  });

  test.for([
    [58, 'unavailable'],
    [10_006, 'unavailable'],
    [3009, 'refused'],
  ])('error %i is %s', async ([number, kind]) => {
    expect((await failure((await scene(inTurn(number))).send())).kind).toBe(kind);
  });

  test('closing fails the calls under way and later ones', async () => {
    const { client, send } = await scene((request) => (request.login ? 0 : client.close()));
    await expect(send()).rejects.toThrow('closed');
    await expect(send()).rejects.toThrow('closed');
  });

  test('TLS needs a trusted certificate, and naming an authority turns it on', async () => {
    const { ca, cert, key } = makeCertificates();
    const untrusting = await scene(
      () => 0,
      {},
      { scheme: 'iggy+tls', server: tls.createServer({ cert, key }) },
    );
    await expect(untrusting.send()).rejects.toThrow('certificate is not trusted');
    expect(untrusting.seen).toEqual([]);
    const trusting = await scene(
      () => 0,
      { ca: async () => ca },
      { server: tls.createServer({ cert, key }) },
    );
    await trusting.send();
    expect(trusting.seen).toEqual(['login', 'call']);
  });
});

// The hosts under .test are never looked up: the proxy leads every tunnel to the server on loopback.
describe('HTTPS_PROXY', () => {
  let tunnels;
  beforeEach(() => {
    tunnels = [];
    for (const name of ['https_proxy', 'no_proxy', 'NO_PROXY']) vi.stubEnv(name, undefined);
    return () => vi.unstubAllEnvs();
  });

  const proxy =
    (status = '200 OK') =>
    async (address) => {
      const server = http.createServer().on('connect', ({ url, headers }, socket) => {
        tunnels.push(`${url} ${atob(headers['proxy-authorization'].split(' ')[1])}`);
        socket.write(`HTTP/1.1 ${status}\r\n\r\n`);
        const onward = net.connect(Number(address.split(':')[1]), '127.0.0.1').on('error', () => {});
        socket.on('close', () => onward.destroy());
        socket.pipe(onward).pipe(socket);
      });
      vi.stubEnv('HTTPS_PROXY', `http://user:hush%40@${await listen(server)}`);
      return 'iggy.test';
    };

  test('gives a tunnel that is kept, and a new one after a cut', async () => {
    const answer = (_, socket) => (seen.length === 3 ? void socket.end() : 0);
    const { send, seen } = await scene(answer, {}, { via: proxy() });
    await send();
    await expect(send()).rejects.toThrow('was cut');
    await send();
    expect(tunnels).toEqual(['iggy.test:8090 user:hush@', 'iggy.test:8090 user:hush@']);
  });

  test("also leads to a cluster's leader", async () => {
    await (await scene(() => 0, {}, { via: proxy(), leader: ['leader.test', 8091] })).send();
    expect(tunnels).toEqual(['iggy.test:8090 user:hush@', 'leader.test:8091 user:hush@']);
  });

  test.for([
    ['DNS:iggy.test', 'sent'],
    ['IP:127.0.0.1', 'for another host name'],
  ])("checks the server's own certificate, here for %s", async ([names, outcome]) => {
    const { ca, cert, key } = makeCertificates(names);
    const server = tls.createServer({ cert, key });
    const { send } = await scene(() => 0, { ca: async () => ca }, { server, via: proxy() });
    expect(await send().then(() => 'sent', String)).toContain(outcome);
  });

  test('is named, without its password, when it refuses or is mistyped', async () => {
    const { send } = await scene(() => 0, {}, { via: proxy('403 Forbidden') });
    const refused = await failure(send());
    vi.stubEnv('HTTPS_PROXY', 'http://user:hush@127.0.0.1:port');
    for (const { message } of [refused, await failure(send())]) {
      expect(message).toContain('HTTPS_PROXY');
      expect(message).not.toContain('hush');
    }
  });

  test('is not for loopback, a Service by name, or a host in NO_PROXY', () => {
    vi.stubEnv('HTTPS_PROXY', 'http://proxy.test:3128');
    vi.stubEnv('NO_PROXY', 'iggy.data, .inside.test');
    const direct = [
      '127.0.0.1',
      '::1',
      'iggy',
      'iggy.a.svc',
      'iggy.a.svc.cluster.local',
      'iggy.data',
      'a.inside.test',
    ];
    const proxied = ['iggy.test', 'svc.test', '192.0.2.1', '2001:db8::1'];
    expect([...direct, ...proxied].filter((host) => proxyFor({ host, port: 8090 }))).toEqual(proxied);
  });
});

describe('loading the SDK', () => {
  async function installed(version) {
    const root = await mkdtemp(join(tmpdir(), 'sluice-sdk-'));
    onTestFinished(() => rm(root, { recursive: true }));
    const folder = join(root, 'node_modules/apache-iggy');
    await mkdir(join(folder, 'node_modules/@node-rs/xxhash'), { recursive: true });
    await writeFile(join(folder, 'package.json'), JSON.stringify({ version, type: 'module' }));
    await writeFile(join(folder, 'index.js'), 'export function getRawClient() {}');
    await writeFile(join(folder, 'node_modules/@node-rs/xxhash/index.js'), 'exports.xxh3 = {};');
    return join(root, 'main.js');
  }

  test.for([
    ['0.8.0', '0.8'],
    ['0.10.0', '0.9'],
  ])('version %s speaks to %s', async ([version, release]) => {
    expect(await loadSdk(await installed(version))).toMatchObject({
      release,
      getRawClient: expect.any(Function),
    });
  });

  test('a version with unknown layouts is refused', async () => {
    await expect(loadSdk(await installed('0.11.0'))).rejects.toThrow(
      'version 0.11.0 of it is not one that Sluice knows',
    );
  });

  test.skipIf(process.env.IGGY_BINARY_URL)('without it, the error says what to install', async () => {
    const client = clientFor(`iggy://${await listen(net.createServer())}`);
    expect(await failure(client.getTopic(ORDERS))).toMatchObject({
      transient: false,
      message: expect.stringMatching(/not installed. Install apache-iggy@0.8 .*HTTP API/),
    });
  });
});
