// This client reads a table and ingests rows. It follows no redirect, so the key goes to the endpoint alone.
import { timerMillis } from '../../../crds/fields.ts';
import type { RetrySpec } from '../../../crds/pipeline.ts';
import type { ScopeDBSpec } from '../../../crds/scopedb.ts';
import { Fault } from '../../runtime/fault.ts';
import { HttpEndpoint, NoReply, ReplyTooLarge, type Request } from '../../runtime/http.ts';
import { type Mounts, readKey } from '../../runtime/mounts.ts';
import { type Answer, countFailure, type Failure, readReply } from './answer.ts';
import { explain, whyNoReply } from './explain.ts';
import { type Table, tableDefinition, tablePath } from './table.ts';

const NDJSON = { 'content-type': 'application/x-ndjson', 'content-encoding': 'zstd' };

export class Client {
  private readonly spec: ScopeDBSpec;
  private readonly mounts: Mounts;
  private readonly endpoint: HttpEndpoint;

  constructor(spec: ScopeDBSpec, retry: RetrySpec, mounts: Mounts) {
    const { endpoint, caSecretRef } = spec;
    this.spec = spec;
    this.mounts = mounts;
    this.endpoint = new HttpEndpoint({
      url: endpoint,
      ca: caSecretRef && (() => readKey(mounts, 'Secret', caSecretRef)),
      connectTimeoutMs: timerMillis(retry.connectTimeout),
      requestTimeoutMs: timerMillis(retry.requestTimeout),
    });
  }

  /** Throws a Fault if the table cannot be read. */
  async readTable(): Promise<Table> {
    const path = tablePath(this.spec);
    const answer = await this.request({ method: 'GET', path });
    if ('failure' in answer) throw explain(answer.failure, 'read', this.spec);
    const table = tableDefinition.safeParse(answer.body).data;
    if (table) return table;
    throw explain({ definite: true, summary: 'the reply is not a table definition' }, 'read', this.spec);
  }

  /** Makes one attempt, and returns undefined if every row is stored. It throws only before anything is sent. */
  async ingest(bytes: Buffer, rows: number): Promise<Failure | undefined> {
    const path = `${tablePath(this.spec)}/ingest`;
    // A stale connection would look like a lost reply, and so make dead letters for nothing.
    const ifStale = this.spec.retryAmbiguous ? 'fail' : 'avoid';
    const answer = await this.request({ method: 'POST', path, headers: NDJSON, body: bytes, ifStale });
    return 'failure' in answer ? answer.failure : countFailure(answer.body, rows);
  }

  /** Ends the calls under way, and any later ones. */
  close(): void {
    this.endpoint.close();
  }

  private async request(request: Request): Promise<Answer> {
    const key = await this.readApiKey();
    try {
      const headers = { ...request.headers, ...(key !== undefined && { authorization: `Bearer ${key}` }) };
      return readReply(await this.endpoint.request({ ...request, headers }), key);
    } catch (error) {
      if (error instanceof ReplyTooLarge)
        return { failure: { definite: false, summary: 'the reply is too large to read' } };
      if (!(error instanceof NoReply)) throw error;
      // Half a zstd frame cannot be stored.
      const definite = ['connecting', 'sending'].includes(error.stage);
      return { failure: { definite, summary: whyNoReply(error) } };
    }
  }

  private async readApiKey(): Promise<string | undefined> {
    const ref = this.spec.apiKeySecretRef;
    if (!ref) return undefined;
    const key = new TextDecoder().decode(await readKey(this.mounts, 'Secret', ref)).trim();
    if (/^[!-~]+$/.test(key)) return key;
    throw new Fault(
      'CredentialsInvalid',
      `The key ${ref.key} of Secret "${ref.name}" must hold the API key alone: one word of ASCII, without "Bearer".`,
    );
  }
}
