// The worker's HTTP client: connections to one server, trust, proxies, deadlines and sizes. It follows no redirect.
// It stands on node:http because loading undici or `fetch` adds 6 to 15 MB to every worker.
import { constants } from 'node:buffer';
import type http from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { urlToHttpOptions } from 'node:url';

/** This is shorter than load balancers and NAT gateways keep an idle connection, which some drop without a word. */
export const IDLE_CONNECTION_MS = 30_000;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const SAMPLE_BYTES = 1024;

/** An `import` of node:http reads all of its exports, and one of them loads undici. */
export const nodeHttp = process.getBuiltinModule('node:http');

/** Gives the environment in which an agent looks for HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Loopback is never proxied. */
export function proxyEnvFor({ hostname }: URL): NodeJS.ProcessEnv | undefined {
  return LOOPBACK.test(hostname) ? undefined : process.env;
}

/** Every socket reads into this one buffer, in place of a new one each time. Node's parser copies what it keeps. */
const READ_IN_PLACE = {
  onread: {
    buffer: Buffer.allocUnsafeSlow(256 * 1024),
    callback(this: Socket, bytes: number, buffer: Uint8Array): boolean {
      this.emit('data', buffer.subarray(0, bytes));
      return true;
    },
  },
};

export interface EndpointOptions {
  readonly url: string;
  /** Gives a private authority in PEM form, and is called again after a connection has failed. What it throws passes through. */
  readonly ca?: (() => Promise<Buffer>) | undefined;
  readonly connectTimeoutMs: number;
  /** The deadline runs from the connection to the end of the reply. */
  readonly requestTimeoutMs: number;
}

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** The path is percent-encoded already, and is added as it is to that of the endpoint. */
  readonly path: string;
  /** The content type is JSON unless these give another. */
  readonly headers?: http.OutgoingHttpHeaders;
  readonly body?: string | Buffer | undefined;
  /**
   * A connection that went stale looks just like a lost reply. By default such a request is sent `again`. One that
   * must not be repeated can `fail` instead, or `avoid` the doubt with a connection of its own.
   */
  readonly ifStale?: 'again' | 'fail' | 'avoid';
  /** How long the server may hold the request on purpose, which is added to the deadline. */
  readonly heldMs?: number;
  readonly signal?: AbortSignal;
  /** A reply of 200 past this size is abandoned with a ReplyTooLarge. */
  readonly maxReplyBytes?: number | undefined;
  /**
   * Takes the body of a reply of 200 piece by piece, in place of `Reply.body`. It is given the announced size. The
   * body and the deadline wait for it, and so does any failure but a close. What it throws passes through.
   */
  readonly receive?: (size: number | undefined) => Promise<(piece: Buffer) => void>;
}

export interface Reply {
  readonly status: number;
  readonly headers: http.IncomingHttpHeaders;
  readonly body: Buffer;
}

type Stage = 'connecting' | 'sending' | 'waiting' | 'receiving';

/** The exchange brought no whole reply. */
export class NoReply extends Error {
  /** Node's code for the cause, or one of CLOSED, CONNECT_TIMEOUT and REPLY_TIMEOUT. */
  readonly code: string;
  /** How far the exchange came. Before `waiting`, the server cannot have carried the request out. */
  readonly stage: Stage;
  readonly wasCut: boolean;

  constructor(code: string, stage: Stage = 'waiting') {
    super(code);
    this.code = code;
    this.stage = stage;
    this.wasCut = code === 'ECONNRESET' || code === 'EPIPE';
  }
}

export class ReplyTooLarge extends Error {
  /** The size is undefined if the reply did not announce it. */
  readonly size: number | undefined;
  /** The text that the body begins with, as far as it is known. */
  readonly sample: string;

  constructor(size: number | undefined, sample = '') {
    super('the reply is too large');
    this.size = size;
    this.sample = sample;
  }
}

export class HttpEndpoint {
  private readonly options: EndpointOptions;
  private readonly url: URL;
  private readonly secure: boolean;
  private readonly underWay = new Set<() => void>();
  private readonly agents: { pooled?: http.Agent; unpooled?: http.Agent } = {};
  private ca: Buffer | undefined;
  private closed = false;

  constructor(options: EndpointOptions) {
    this.options = options;
    this.url = new URL(options.url);
    this.secure = this.url.protocol === 'https:';
  }

  /** Any status is a Reply. Fails with a NoReply or a ReplyTooLarge. */
  async request(request: Request): Promise<Reply> {
    const { ifStale = 'again' } = request;
    if (this.secure) this.ca ??= await this.options.ca?.();
    if (this.closed || request.signal?.aborted) throw new NoReply('CLOSED', 'connecting');
    const outgoing = this.open(request, ifStale === 'avoid' ? 'unpooled' : 'pooled');
    try {
      return await this.exchange(outgoing, request);
    } catch (error) {
      outgoing.destroy();
      if (!(error instanceof NoReply)) throw error;
      this.ca = undefined;
      const stale = outgoing.reusedSocket && error.wasCut && error.stage !== 'receiving';
      if (stale && ifStale === 'again') return this.request({ ...request, ifStale: 'avoid' });
      throw error;
    }
  }

  /** Fails the requests under way, and all later ones. */
  close(): void {
    this.closed = true;
    for (const close of this.underWay) close();
    for (const agent of Object.values(this.agents)) agent.destroy();
  }

  private open({ method, path, headers, body }: Request, kind: 'pooled' | 'unpooled'): http.ClientRequest {
    const { Agent, request } = this.secure ? https : nodeHttp;
    const content = body !== undefined && {
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(body),
    };
    try {
      return request({
        ...urlToHttpOptions(this.url),
        path: this.url.pathname.replace(/\/+$/, '') + path,
        method,
        headers: { ...content, ...headers },
        ca: this.ca,
        agent: (this.agents[kind] ??= new Agent({
          keepAlive: kind === 'pooled',
          ...READ_IN_PLACE,
          timeout: IDLE_CONNECTION_MS,
          proxyEnv: proxyEnvFor(this.url),
        })),
      });
    } catch (error) {
      // Node's own message would quote the proxy's address with its password.
      throw new NoReply(codeOf(error), 'connecting');
    }
  }

  private exchange(outgoing: http.ClientRequest, request: Request): Promise<Reply> {
    const { body, heldMs = 0, signal, receive } = request;
    let stage: Stage = 'connecting';
    let deadline: NodeJS.Timeout | undefined;
    let settled = false;
    let close: () => void;
    return new Promise<Reply>((resolve, reject) => {
      let receiver: Promise<unknown> = Promise.resolve();
      const fail = (code: string): void => {
        const error = new NoReply(code, stage);
        receiver.then(() => reject(error), reject);
      };
      const failAfter = (ms: number, code = 'REPLY_TIMEOUT'): void => {
        clearTimeout(deadline);
        if (!settled) deadline = setTimeout(fail, Math.min(ms, 2 ** 31 - 1), code);
      };
      const connected = (): void => {
        stage = body === undefined ? 'waiting' : 'sending';
        failAfter(this.options.requestTimeoutMs + heldMs);
      };
      close = () => reject(new NoReply('CLOSED', stage));
      this.underWay.add(close);
      signal?.addEventListener('abort', close);
      failAfter(this.options.connectTimeoutMs, 'CONNECT_TIMEOUT');
      outgoing.on('error', (error) => fail(codeOf(error)));
      outgoing.once('socket', (socket) => {
        if (this.secure ? (socket as TLSSocket).authorized : !socket.connecting) connected();
        else socket.once(this.secure ? 'secureConnect' : 'connect', connected);
      });
      outgoing.once('response', (incoming) => {
        stage = 'receiving';
        incoming.on('error', (error) => fail(codeOf(error)));
        const takePieces: Request['receive'] =
          receive &&
          (async (size) => {
            clearTimeout(deadline);
            const take = await (receiver = receive(size));
            failAfter(this.options.requestTimeoutMs);
            return take;
          });
        readReply(incoming, request.maxReplyBytes, takePieces).then(resolve, reject);
      });
      if (body !== undefined) {
        outgoing.write(body, (error) => {
          if (!error && stage === 'sending') stage = 'waiting';
        });
      }
      outgoing.end();
    }).finally(() => {
      settled = true;
      clearTimeout(deadline);
      this.underWay.delete(close);
      signal?.removeEventListener('abort', close);
    });
  }
}

/** The promise stays pending if the connection fails. */
async function readReply(
  incoming: http.IncomingMessage,
  maxBytes = Infinity,
  receive: Request['receive'],
): Promise<Reply> {
  const { statusCode: status = 0, headers } = incoming;
  const announced = headers['content-length'] === undefined ? undefined : Number(headers['content-length']);
  const limit = Math.min(status === 200 ? maxBytes : Infinity, constants.MAX_STRING_LENGTH);
  const tooLarge = (announced ?? 0) > limit;
  const pieces: Buffer[] = [];
  const take = status === 200 && !tooLarge && receive ? await receive(announced) : pieces.push.bind(pieces);
  let size = 0;
  return new Promise((resolve, reject) => {
    incoming.on('end', () => resolve({ status, headers, body: Buffer.concat(pieces) }));
    incoming.on('data', (piece: Buffer) => {
      try {
        size += piece.length;
        take(piece);
        if (size > limit || (tooLarge && size >= SAMPLE_BYTES)) {
          throw new ReplyTooLarge(announced, Buffer.concat(pieces, SAMPLE_BYTES).toString('latin1'));
        }
      } catch (error) {
        incoming.removeAllListeners('data');
        reject(error);
      }
    });
  });
}

function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? (error as Error).name;
}
