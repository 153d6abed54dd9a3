// Channels holds the HTTP/2 connections to the Storage Write API, and makes unary calls on them.
import { GrpcChannel } from '../../../google/grpc-channel.ts';
import type { Identity } from '../../../google/identity.ts';
import { type Answer, type Failure, failureOfCall, type Method } from './wire.ts';

interface Timeouts {
  readonly connectMs: number;
  readonly requestMs: number;
}

export type Metadata = Readonly<Record<string, string>>;

/** The header grpc-timeout takes eight digits. */
const LONGEST_DEADLINE_MS = 99_999_999;

export const GIVEN_UP: Failure = { code: 'CANCELLED', errorText: 'The worker gave the request up.' };

export class Channels {
  readonly timeouts: Timeouts;
  private readonly url: URL;
  private readonly identity: Identity;
  private readonly channels = new Set<GrpcChannel>();
  private closed = false;

  constructor(url: URL, identity: Identity, timeouts: Timeouts) {
    this.url = url;
    this.identity = identity;
    this.timeouts = timeouts;
  }

  /** Google's front end finds the table's region by the routing header. Throws a Fault if there is no token. */
  async metadata(routingKey: string, resource: string): Promise<Metadata> {
    const routing = `${routingKey}=${resource.split('/').map(encodeURIComponent).join('/')}`;
    return { ...(await this.identity.headers()), 'x-goog-request-params': routing };
  }

  /** Returns a channel with room for one more call. */
  choose(): GrpcChannel {
    if (this.closed) throw new Error('The destination is closed.');
    for (const channel of this.channels) if (channel.hasRoom) return channel;
    const channel = new GrpcChannel(this.url, this.timeouts.connectMs, () => this.channels.delete(channel));
    this.channels.add(channel);
    return channel;
  }

  unary<Reply>(method: Method<Reply>, metadata: Metadata, request: object): Promise<Answer<Reply>> {
    const { requestMs } = this.timeouts;
    const headers = {
      ...metadata,
      ':path': method.path,
      'grpc-timeout': `${Math.min(requestMs, LONGEST_DEADLINE_MS)}m`,
    };
    return new Promise((resolve) => {
      let reply: Reply | undefined;
      const call = this.choose().call(headers, {
        onMessage: (message) => (reply = method.deserialize(message)),
        onEnd: (status) => {
          clearTimeout(timer);
          if (status.code !== 'OK') resolve({ failure: failureOfCall(status) });
          else
            resolve(reply ? { reply } : { failure: { code: 'INTERNAL', errorText: 'The answer is empty.' } });
        },
      });
      const timer = setTimeout(() => call.finish(this.timedOut()), requestMs);
      call.write([method.serialize(request)]);
      call.end();
    });
  }

  timedOut(): Failure {
    return { code: 'DEADLINE_EXCEEDED', errorText: `No answer in ${this.timeouts.requestMs} ms.` };
  }

  close(): void {
    this.closed = true;
    for (const channel of this.channels) channel.close(GIVEN_UP);
  }
}
