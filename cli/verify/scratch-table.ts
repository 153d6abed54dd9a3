// One check's table. Rows go through the worker's encoder and connections, but each answer comes back unjudged.
import { API_VERSION } from '../../crds/fields.ts';
import { type BigQuerySink, bigQuerySink } from '../../crds/resources.ts';
import { type TableName, tableResource } from '../../worker/google/table.ts';
import type { ApiField, ApiTable } from '../../worker/google/tables.ts';
import { copyPayload } from '../../worker/rows/decode/decoder.ts';
import { RowEncoder } from '../../worker/rows/encoder.ts';
import { Fault } from '../../worker/runtime/fault.ts';
import { layoutOf } from '../../worker/sinks/bigquery/layout.ts';
import type { Rows } from '../../worker/sinks/bigquery/write/append-request.ts';
import { createStream, isTransient } from '../../worker/sinks/bigquery/write/appender.ts';
import { type AppendAnswer, Connection } from '../../worker/sinks/bigquery/write/connection.ts';
import { explain } from '../../worker/sinks/bigquery/write/explain.ts';
import { type Answer, FLUSH_ROWS, tablePath } from '../../worker/sinks/bigquery/write/wire.ts';
import { pageOfLines } from '../trial.ts';
import { accepted, codeOf, expectSame, Mismatch } from './check.ts';
import { ID, type Service } from './service.ts';

/** A value as the REST API gives it. */
export type Cell = string | null | { readonly f: readonly Entry[] } | readonly Entry[];
type Entry = { readonly v: Cell };

interface Encoding {
  readonly format?: Rows['format'];
  /** The columns beside `id` that the encoder believes in, so that it can write what the table does not take. */
  readonly fields?: readonly ApiField[];
  readonly changes?: object;
}

export const SOURCE = { stream: 'verify', topic: 'messages', partition: 0 };
export const IGGY_SECRET = 'sluice-verify-iggy';

/** A row or a STRUCT becomes the list of its values. */
export function plain(cell: Cell): unknown {
  if (cell === null || typeof cell === 'string') return cell;
  return ('f' in cell ? cell.f : cell).map(({ v }) => plain(v));
}

/** A new table may give either answer, even after a success. */
export function isTableUnknown(answer: Answer<unknown>): boolean {
  return ['PERMISSION_DENIED', 'NOT_FOUND'].includes(codeOf(answer));
}

/** Opens a connection and sends its first request. The caller retires it. */
export async function connect(
  { channels }: Service,
  stream: string,
  rows: Rows,
  offset?: number,
): Promise<{ connection: Connection; answer: AppendAnswer }> {
  const connection = new Connection(channels, stream, rows.shape, () => {});
  const [answer] = await Promise.all([connection.append(rows, offset), connection.start()]);
  return { connection, answer };
}

/** One request, on a connection that has ended when it returns. */
export async function appendOnce(...request: Parameters<typeof connect>): Promise<AppendAnswer> {
  const { connection, answer } = await connect(...request);
  connection.retire();
  await connection.ended;
  return answer;
}

export class ScratchTable {
  readonly name: TableName;
  readonly made: ApiTable;
  readonly defaultStream: string;
  private readonly service: Service;

  private constructor(service: Service, name: TableName, made: ApiTable) {
    this.service = service;
    this.name = name;
    this.made = made;
    this.defaultStream = `${tablePath(name)}/streams/_default`;
  }

  /** The table has the column `id` before these. */
  static async create(
    service: Service,
    fields: readonly ApiField[] = [],
    settings?: object,
  ): Promise<ScratchTable> {
    const { name, made } = await service.createTable(fields, settings);
    return new ScratchTable(service, name, made);
  }

  /** A sink from SOURCE into this table. */
  sink({ url = 'http://127.0.0.1', delivery = 'atLeastOnce', changes = undefined as unknown }): BigQuerySink {
    const { credentials } = this.service.target;
    const { stream, topic } = SOURCE;
    return bigQuerySink.parse({
      apiVersion: API_VERSION,
      kind: 'BigQuerySink',
      metadata: { name: 'verify' },
      spec: {
        iggy: { url, credentialsSecretRef: { name: IGGY_SECRET }, stream, topics: [topic] },
        bigquery: { ...this.name, credentials, extendedTypes: true, changes },
        retry: { maxReopenDelay: '5s' },
        delivery,
      },
    });
  }

  /** The requests for some messages, each of which is JSON text or an object. */
  encode(messages: readonly (string | object)[], { format, fields, changes }: Encoding = {}): Rows[] {
    const { spec } = this.sink({ changes });
    const table = tableResource.parse(fields ? { schema: { fields: [ID, ...fields] } } : this.made);
    const lines = messages.map((message, at) => ({
      number: at + 1,
      bytes: Buffer.from(typeof message === 'string' ? message : JSON.stringify(message)),
    }));
    const slice = { page: pageOfLines(lines, SOURCE), indexes: Int32Array.from(lines.keys()) };
    const encoder = new RowEncoder(layoutOf(this.name, table, spec, format), spec);
    const { batches, rejected } = encoder.encode([slice], Infinity, copyPayload);
    const [first] = rejected;
    if (first) throw new Mismatch(`With the table as BigQuery describes it, Sluice rejects: ${first.reason}`);
    return [...batches];
  }

  /** One request of rows that have only an id. */
  rowsOf(ids: readonly number[], format?: Rows['format']): Rows {
    const messages = ids.map((id) => ({ id }));
    return this.encode(messages, { format, fields: [] })[0]!;
  }

  /** Waits for the write path to know the table. Throws a Fault for an answer that says nothing about the request. */
  async settled<Reply>(call: () => Promise<Answer<Reply>>): Promise<Answer<Reply>> {
    const answer = await this.service.poll(call, (each) => !isTableUnknown(each));
    if ('reply' in answer) return answer;
    const { failure } = answer;
    if (isTableUnknown(answer) || isTransient(failure) || failure.code === 'UNAUTHENTICATED')
      throw await explain(failure, this.name, this.service.rest);
    return answer;
  }

  append(rows: Rows, stream = this.defaultStream, offset?: number): Promise<AppendAnswer> {
    return this.settled(() => appendOnce(this.service, stream, rows, offset));
  }

  async write(messages: readonly (string | object)[], encoding?: Encoding): Promise<void> {
    for (const rows of this.encode(messages, encoding)) accepted(await this.append(rows));
  }

  async bufferedStream(): Promise<string> {
    return accepted(await this.settled(() => createStream(this.service.channels, tablePath(this.name)))).name;
  }

  flush(writeStream: string, offset: number): Promise<Answer<object>> {
    const { channels } = this.service;
    return this.settled(async () =>
      channels.unary(FLUSH_ROWS, await channels.metadata('write_stream', writeStream), {
        writeStream,
        offset: { value: offset },
      }),
    );
  }

  /** Waits for this many rows, and gives all that there are, by id. It runs no job. */
  async read(count: number): Promise<unknown[][]> {
    const rows = await this.service.poll(
      () => this.list(),
      ({ length }) => length >= count,
    );
    return rows.sort(([a], [b]) => Number(a) - Number(b));
  }

  async expectIds(subject: string, ids: readonly number[]): Promise<void> {
    const found = (await this.read(ids.length)).map(([id]) => Number(id));
    expectSame(subject, found, ids);
  }

  private async list(): Promise<unknown[][]> {
    const reply = await this.service.rest.call({
      method: 'GET',
      path: [...tablePath(this.name).split('/'), 'data'],
      query: { 'formatOptions.useInt64Timestamp': 'true' },
    });
    if (!reply.ok) throw new Fault('RequestRefused', `The rows cannot be read back: ${reply.errorText}`);
    return ((reply.body as { rows?: Cell[] }).rows ?? []).map((row) => plain(row) as unknown[]);
  }
}
