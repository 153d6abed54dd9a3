// A Connection is logged in, and serves one request at a time. The SDK has no deadline and no limit on a reply, and may
// hang after a cut, so the Connection watches the socket itself. After a failure it is never used again.
import { isIP, type Socket } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { IDLE_CONNECTION_MS, NoReply, ReplyTooLarge } from '../../runtime/http.ts';
import type { IggyCredentials, IggyOptions } from '../client.ts';
import { describeUser } from '../explain.ts';
import { ServerError } from './explain.ts';
import type { Sdk, SdkClient } from './sdk.ts';
import { type Address, openTunnel, proxyFor } from './tunnel.ts';

const DEFAULT_PORT = 8090;
/** The buffer exceeds any request, since the 0.8 SDK wrongly reports a write that fills it as failed. */
const SOCKET_BUFFER_BYTES = 2 ** 30;

function usesTls({ url, ca }: IggyOptions): boolean {
  return url.startsWith('iggy+tls:') || ca !== undefined;
}

export class Connection {
  /** Once a failure is set, the connection cannot be used any more. */
  private failure: Error | undefined;
  private interrupt: ((error: Error) => void) | undefined;
  private timer: NodeJS.Timeout | undefined;
  private maxReplyBytes = Infinity;
  private replyBytes = 0;
  /** A reply's frame has its size at this offset. */
  private readonly sizeAt: number;
  private readonly options: IggyOptions;
  private readonly credentials: IggyCredentials;
  private readonly sdk: Sdk;
  private readonly ca: Buffer | undefined;
  private readonly closing = new AbortController();
  private server: Address;
  private client: SdkClient | undefined;

  constructor(sdk: Sdk, options: IggyOptions, credentials: IggyCredentials, ca: Buffer | undefined) {
    const { hostname, port } = new URL(options.url);
    this.server = { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || DEFAULT_PORT) };
    this.sizeAt = sdk.release === '0.8' ? 4 : 48;
    this.sdk = sdk;
    this.options = options;
    this.credentials = credentials;
    this.ca = ca;
  }

  get usable(): boolean {
    return this.failure === undefined;
  }

  get user(): string {
    return describeUser(this.credentials, this.client?.userId);
  }

  async logIn(): Promise<void> {
    this.failAfter(this.options.connectTimeoutMs, 'CONNECT_TIMEOUT');
    const socket = await this.untilFailure(() => this.connect());
    socket.on('close', () => this.fail(new NoReply('ECONNRESET')));
    socket.prependListener('data', (piece: Buffer) => {
      const hasSize = this.replyBytes === 0 && piece.length >= this.sizeAt + 4;
      const size = hasSize ? piece.readUInt32LE(this.sizeAt) : undefined;
      this.replyBytes += piece.length;
      if ((size ?? this.replyBytes) > this.maxReplyBytes) this.fail(new ReplyTooLarge(size));
    });
  }

  async request(code: number, body: Buffer, maxReplyBytes = Infinity): Promise<Buffer> {
    this.maxReplyBytes = maxReplyBytes;
    this.replyBytes = 0;
    this.failAfter(this.options.requestTimeoutMs, 'REPLY_TIMEOUT');
    return (await this.untilFailure(() => this.client!.sendCommand(code, body))).data;
  }

  close(): void {
    this.fail(new NoReply('CLOSED'));
  }

  /** Returns the socket that is logged in. */
  private async connect(): Promise<Socket> {
    const { options, credentials, server, closing } = this;
    const proxy = proxyFor(server);
    const address = proxy ? await openTunnel(proxy, server, closing.signal) : server;
    closing.signal.throwIfAborted();
    const servername = isIP(server.host) ? undefined : server.host;
    const client = (this.client = this.sdk.getRawClient({
      transport: usesTls(options) ? 'TLS' : 'TCP',
      options: {
        ...address,
        ca: this.ca,
        servername,
        // The address may be a tunnel's, which no certificate lists.
        ...(proxy && {
          checkServerIdentity: (_, cert) => checkServerIdentity(servername ?? this.server.host, cert),
        }),
        highWaterMark: SOCKET_BUFFER_BYTES,
      },
      credentials,
      // The `maxReplyBytes` of each request applies instead.
      maxResponseFrameSize: 2 ** 32,
      reconnect: { enabled: false },
    }));
    // The 0.8 SDK emits a lost connection here, and an error with no listener would end the process.
    client.connection.on('error', () => {});
    if (proxy) this.redirectThrough(proxy, client);
    const first = client.getReadStream();
    this.watch(first);
    first.once(usesTls(options) ? 'secureConnect' : 'connect', () =>
      this.failAfter(options.requestTimeoutMs, 'REPLY_TIMEOUT'),
    );
    await client.authenticate(credentials);
    // In a cluster, the login has moved to the leader.
    const socket = client.getReadStream();
    if (socket !== first) this.watch(socket);
    return socket;
  }

  /** The SDK would dial a cluster's leader directly, and it has no option for that. */
  private redirectThrough(proxy: string, { connection }: SdkClient): void {
    const redirect = connection.redirect?.bind(connection);
    connection.isConnectedTo = (host, port) => host === this.server.host && port === this.server.port;
    connection.redirect = async (host, port) => {
      this.server = { host, port };
      const listener = await openTunnel(proxy, this.server, this.closing.signal);
      await redirect?.(listener.host, listener.port);
    };
  }

  private watch(socket: Socket): void {
    socket.setNoDelay();
    socket.prependListener('end', () => this.fail(new NoReply('ECONNRESET')));
    socket.prependListener('error', (error: NodeJS.ErrnoException) =>
      this.fail(new NoReply(error.code ?? error.name)),
    );
  }

  private async untilFailure<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await new Promise<Result>((resolve, reject) => {
        if (this.failure !== undefined) throw this.failure;
        this.interrupt = reject;
        work().then(resolve, (error: unknown) => {
          // Only the error's text has its number in every version of the SDK.
          const number = /error: \{code: (\d+)/.exec(String(error))?.[1];
          if (number !== undefined) reject(new ServerError(Number(number)));
          else if (error instanceof NoReply) this.fail(error);
          else this.fail(new NoReply(error instanceof Error ? error.name : 'Error'));
        });
      });
    } finally {
      this.interrupt = undefined;
      this.failAfter(IDLE_CONNECTION_MS, 'CLOSED');
    }
  }

  private failAfter(ms: number, code: string): void {
    clearTimeout(this.timer);
    if (this.usable) this.timer = setTimeout(() => this.fail(new NoReply(code)), ms);
  }

  private fail(error: Error): void {
    if (this.failure !== undefined) return;
    this.failure = error;
    clearTimeout(this.timer);
    this.interrupt?.(error);
    this.client?.destroy();
    this.closing.abort();
  }
}
