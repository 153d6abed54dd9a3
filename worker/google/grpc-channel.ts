// A GrpcChannel is one HTTP/2 connection. It never reconnects, which leaves the pace of retries to the engine.
import { once } from 'node:events';
import { type ClientHttp2Session, connect, type OutgoingHttpHeaders } from 'node:http2';
import { Agent } from 'node:https';
import { connect as connectTcp, isIP } from 'node:net';
import { addAbortSignal, type Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { proxyEnvFor } from '../runtime/http.ts';
import { messageOf } from '../runtime/fault.ts';
import { type CallListener, type CallStatus, GrpcCall } from './grpc-call.ts';

/** Google's servers take 100 calls at once on a connection, and make later ones wait in silence. */
const MAX_CALLS = 64;
const PING_EVERY_MS = 30_000;
const PING_TIMEOUT_MS = 10_000;
/** Node counts unsent requests against this limit, and the worker's own budget already bounds them. */
const NO_MEMORY_LIMIT = 2 ** 20;

const HEADERS = {
  ':method': 'POST',
  'content-type': 'application/grpc',
  te: 'trailers',
  'user-agent': 'sluice',
};

/** TLS goes through the proxy that the environment names, if any. The signal destroys the socket. */
function openSocket(url: URL, signal: AbortSignal): Promise<Duplex> {
  const host = urlToHttpOptions(url).hostname!;
  return new Promise((resolve, reject) => {
    const own = (socket: Duplex): Duplex => addAbortSignal(signal, socket.on('error', reject));
    if (url.protocol === 'http:') return resolve(own(connectTcp({ host, port: Number(url.port || 80) })));
    const options = {
      host,
      port: Number(url.port || 443),
      servername: isIP(host) ? '' : host,
      ALPNProtocols: ['h2'],
    };
    // The agent calls back only for a tunnel. It returns the socket to the proxy then, and otherwise the one to the server.
    const agent = new Agent({ proxyEnv: proxyEnvFor(url) });
    const socket = own(
      agent.createConnection(options, (error, tunnel) => (error ? reject(error) : resolve(own(tunnel))))!,
    );
    socket.once('secureConnect', () => (socket as TLSSocket).alpnProtocol === 'h2' && resolve(socket));
  });
}

export class GrpcChannel {
  private readonly calls = new Set<GrpcCall>();
  private readonly closing = new AbortController();
  private readonly session: Promise<ClientHttp2Session>;
  private readonly onClose: () => void;
  /** A draining channel takes no new calls, and closes when its last one ends. */
  private draining = false;
  /** The server has sent GOAWAY, so a long call should end as soon as it can. */
  goingAway = false;

  constructor(url: URL, connectMs: number, onClose: () => void) {
    this.onClose = onClose;
    const timer = setTimeout(() => this.fail(`No connection to ${url.host} in ${connectMs} ms.`), connectMs);
    this.session = this.connect(url).finally(() => clearTimeout(timer));
  }

  get hasRoom(): boolean {
    return !this.draining && this.calls.size < MAX_CALLS;
  }

  call(headers: OutgoingHttpHeaders, { onMessage, onEnd }: CallListener): GrpcCall {
    const stream = this.session.then((session) => session.request({ ...HEADERS, ...headers }));
    const call = new GrpcCall(stream, {
      onMessage,
      onEnd: (status) => {
        this.calls.delete(call);
        // The server behind this connection may be overloaded or gone, so the next call gets a new connection.
        this.draining ||= ['UNAVAILABLE', 'DEADLINE_EXCEEDED', 'CANCELLED'].includes(status.code);
        if (this.draining && this.calls.size === 0) this.close(status);
        onEnd(status);
      },
    });
    this.calls.add(call);
    return call;
  }

  /** Ends the calls that are under way with this status. */
  close(status: CallStatus): void {
    this.draining = true;
    for (const call of this.calls) call.finish(status);
    this.closing.abort();
    this.onClose();
  }

  private fail(errorText: string): void {
    this.close({ code: 'UNAVAILABLE', errorText });
  }

  private async connect(url: URL): Promise<ClientHttp2Session> {
    const { signal } = this.closing;
    // Node's own message would quote a proxy's address with its password.
    const socket = await openSocket(url, signal).catch(({ code }: NodeJS.ErrnoException) => {
      throw new Error(`The connection to ${url.host} failed: ${code}`);
    });
    const session = connect(url.origin, { maxSessionMemory: NO_MEMORY_LIMIT, createConnection: () => socket })
      .on('goaway', () => (this.draining = this.goingAway = true))
      .on('error', (error) => this.fail(`The connection to ${url.host} failed: ${messageOf(error)}`))
      .on('close', () => setImmediate(() => this.fail(`${url.host} closed the connection.`)));
    await once(session, 'remoteSettings', { signal });
    const pings = setInterval(() => this.ping(session), PING_EVERY_MS).unref();
    return session.once('close', () => clearInterval(pings));
  }

  /** Google forbids pings on a connection that has no calls, so such a connection is closed instead. */
  private ping(session: ClientHttp2Session): void {
    if (this.calls.size === 0) return this.fail('The connection was idle.');
    if (session.closed) return;
    const timer = setTimeout(() => this.fail('The server does not answer pings.'), PING_TIMEOUT_MS).unref();
    session.ping(() => clearTimeout(timer));
  }
}
