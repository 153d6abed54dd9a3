// A Pool makes requests as a logged-in user, over a few connections that it opens as they are needed.
import { NoReply } from '../../runtime/http.ts';
import { Semaphore } from '../../runtime/semaphore.ts';
import type { IggyOptions } from '../client.ts';
import { Refusal } from '../transport.ts';
import { explainFailure, LOG_IN, refusedLogin } from '../explain.ts';
import { ADVICE, LOGIN_REFUSED, REFUSALS, ServerError, SESSION_ENDED, USER_INACTIVE } from './explain.ts';
import { Connection } from './connection.ts';
import type { Sdk } from './sdk.ts';

const MAX_CONNECTIONS = 4;

export class Pool {
  private readonly options: IggyOptions;
  private readonly slots = new Semaphore(MAX_CONNECTIONS);
  private connections: Connection[] = [];
  private idle: Connection[] = [];
  private closed = false;

  constructor(options: IggyOptions) {
    this.options = options;
  }

  request(sdk: Sdk, code: number, body: Buffer, maxReplyBytes?: number): Promise<Buffer> {
    return this.slots.run(() =>
      this.attempt(sdk, (connection) => connection.request(code, body, maxReplyBytes)),
    );
  }

  close(): void {
    this.closed = true;
    for (const connection of this.connections) connection.close();
  }

  private async attempt(
    sdk: Sdk,
    send: (connection: Connection) => Promise<Buffer>,
    isRetry = false,
  ): Promise<Buffer> {
    this.idle = this.idle.filter(({ usable }) => usable);
    const connection = this.idle.pop() ?? (await this.open(sdk));
    try {
      return await send(connection);
    } catch (error) {
      const number = error instanceof ServerError ? error.number : 0;
      const [kind, hasEnded] = [REFUSALS.get(number), SESSION_ENDED.includes(number)];
      // The other connections are likely to have the same trouble. After a refused grant the fix may be another user
      // in the Secret, which only a new login picks up.
      if (kind === 'forbidden' || hasEnded || error instanceof NoReply) {
        for (const each of [connection, ...this.idle]) each.close();
      }
      if (hasEnded && !isRetry) return this.attempt(sdk, send, true);
      throw kind === undefined ? error : new Refusal(kind, connection.user);
    } finally {
      this.idle.push(connection);
    }
  }

  private async open(sdk: Sdk): Promise<Connection> {
    const credentials = await this.options.credentials();
    const ca = await this.options.ca?.();
    if (this.closed) throw new NoReply('CLOSED');
    const connection = new Connection(sdk, this.options, credentials, ca);
    this.connections = [...this.connections.filter(({ usable }) => usable), connection];
    try {
      await connection.logIn();
      return connection;
    } catch (error) {
      connection.close();
      throw error instanceof ServerError && LOGIN_REFUSED.includes(error.number)
        ? refusedLogin(this.options, credentials, error.number === USER_INACTIVE)
        : explainFailure(error, LOG_IN, this.options, ADVICE);
    }
  }
}
