// BigQuery as the checks reach it: the worker's own clients, and scratch tables that are made and removed at a safe pace.
import { randomBytes } from 'node:crypto';
import type { GoogleCredentials } from '../../crds/bigquery.ts';
import type { GoogleEnvironment } from '../../worker/google/endpoints.ts';
import type { Identity } from '../../worker/google/identity.ts';
import { RestClient } from '../../worker/google/rest.ts';
import { formatTable, type TableName } from '../../worker/google/table.ts';
import { type ApiField, type ApiTable, insertTable } from '../../worker/google/tables.ts';
import type { Clock } from '../../worker/runtime/clock.ts';
import { Fault, messageOf } from '../../worker/runtime/fault.ts';
import type { Mounts } from '../../worker/runtime/mounts.ts';
import { Semaphore } from '../../worker/runtime/semaphore.ts';
import { Channels } from '../../worker/sinks/bigquery/write/channels.ts';
import { tablePath } from '../../worker/sinks/bigquery/write/wire.ts';

export interface Target {
  readonly projectId: string;
  /** A source has none, and only its job calls are checked. */
  readonly dataset?: string | undefined;
  readonly location?: string | undefined;
  readonly identity: Identity;
  /** What `identity` is made from, for the checks that start a worker. */
  readonly credentials?: GoogleCredentials | undefined;
  readonly mounts: Mounts;
  readonly environment: GoogleEnvironment;
}

export const REQUEST_MS = 30_000;
/** The write path can take a minute or so to learn of a new table or column. */
export const PATIENCE_MS = 120_000;
const POLL_MS = 2000;
/** BigQuery lets a user create 10 tables a second, and a running sink may need some of those. */
const TABLE_GAP_MS = 200;
const TABLE_LIFETIME_MS = 3_600_000;

/** The first column of every scratch table. It numbers the messages. */
export const ID: ApiField = { name: 'id', type: 'INT64', mode: 'REQUIRED' };

export class Service {
  readonly target: Target;
  readonly rest: RestClient;
  readonly channels: Channels;
  readonly clock: Clock;
  private readonly signal: AbortSignal;
  private readonly prefix = `sluice_verify_${randomBytes(4).toString('hex')}`;
  private readonly tables: TableName[] = [];
  private readonly turns = new Semaphore(1);
  private names = 0;

  constructor(target: Target, clock: Clock, signal: AbortSignal) {
    const { environment, identity } = target;
    this.target = target;
    this.clock = clock;
    this.signal = signal;
    this.rest = new RestClient(environment.SLUICE_BIGQUERY_API_URL, identity, REQUEST_MS);
    const timeouts = { connectMs: REQUEST_MS, requestMs: REQUEST_MS };
    this.channels = new Channels(environment.SLUICE_BIGQUERY_STORAGE_URL, identity, timeouts);
  }

  /** A name that no table or job has. */
  newName(): string {
    return `${this.prefix}_${this.names++}`;
  }

  newTableName(): TableName {
    return { projectId: this.target.projectId, dataset: this.target.dataset!, table: this.newName() };
  }

  createTable(fields: readonly ApiField[], settings?: object): Promise<{ name: TableName; made: ApiTable }> {
    return this.turns.run(async () => {
      await this.sleep(TABLE_GAP_MS);
      const name = this.newTableName();
      const made = await insertTable(this.rest, name, {
        ...settings,
        description: 'A scratch table of sluice verify. It may be deleted.',
        schema: { fields: [ID, ...fields] },
        expirationTime: String(Date.now() + TABLE_LIFETIME_MS),
      }).catch((error: unknown) => {
        // The table may exist although the answer was lost.
        if (error instanceof Fault && error.transient) this.tables.push(name);
        throw error;
      });
      this.tables.push(name);
      return { name, made };
    });
  }

  /** Rejects once the command is interrupted. */
  sleep(ms = POLL_MS): Promise<void> {
    return this.clock.sleep(ms, this.signal);
  }

  /** Gives the first value that `isFinal` accepts, or the last one after PATIENCE_MS. */
  async poll<T>(look: () => T | Promise<T>, isFinal: (value: T) => boolean): Promise<T> {
    for (const deadline = this.clock.now() + PATIENCE_MS; ; await this.sleep()) {
      const value = await look();
      if (isFinal(value) || this.clock.now() >= deadline) return value;
    }
  }

  /** Removes the tables, also after an interruption, and gives those that are left to expire. */
  async close(): Promise<{ table: string; reason: string }[]> {
    this.channels.close();
    const left = await Promise.all(
      this.tables.map(async (name, place) => {
        await this.clock.sleep(place * TABLE_GAP_MS, new AbortController().signal);
        const reason = await this.rest
          .call({ method: 'DELETE', path: tablePath(name).split('/') })
          .then((reply) => (reply.ok || reply.status === 404 ? undefined : reply.errorText), messageOf);
        return reason === undefined ? [] : { table: formatTable(name), reason };
      }),
    );
    this.rest.close();
    return left.flat();
  }
}
