// The servers that every whole pipeline runs against, and the contenders that write to BigQuery.
import assert from 'node:assert/strict';
import { subscribe } from 'node:diagnostics_channel';
import type { ServerHttp2Stream } from 'node:http2';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { protos } from '@google-cloud/bigquery-storage';
import { startBigQuery } from '../sandbox/bigquery/index.ts';
import type { BigQueryStandIn, Call, Row } from '../sandbox/bigquery/types.ts';
import { makeCertificates } from '../test/support/certificates.ts';
import { Broker, messageId, type Topic } from './broker.ts';
import { Contender, type Program, type Setup, sluiceRun } from './contender.ts';
import { checkRows, type Precision } from './encode-check.ts';
import { GoogleEncoder } from './encode-google.ts';
import { until } from './measure.ts';
import { startRelay } from './relay.ts';
import { meanBytes, METADATA_FIELDS, type Workload } from './workloads.ts';

/** What another program needs to move the topic into the table. It comes as JSON on standard input. */
export interface PeerSettings extends Pick<Broker, 'credentials' | 'stream'> {
  readonly iggyUrl: string;
  readonly topic: string;
  readonly partitions: number;
  readonly consumer: string;
  readonly meanBytes: number;
  readonly apiUrl: string;
  readonly storageUrl: string;
  /** The stand-in takes either a service account's key or this access token. */
  readonly key: string;
  readonly token: string;
  readonly table: { readonly projectId: string; readonly dataset: string; readonly table: string };
  readonly fields: Workload['fields'];
}

export interface SluiceOptions extends Pick<Setup, 'checkout' | 'env' | 'iggyUrl'> {
  readonly delivery?: string;
  readonly rejected?: object | undefined;
}

export const PARTITIONS = 4;
const CHECKED_MESSAGES = 400;
const TABLE = 'rows';
const WINDOW_BYTES = 2 ** 20;
const widened = new WeakSet<object>();

// The stand-in's gRPC server has no option for its flow-control window. At the default of 64 kB a contender would wait
// for the window most of the time, and could not fill any real network.
subscribe('http2.server.stream.created', (message) => {
  const { session } = (message as { stream: ServerHttp2Stream }).stream;
  if (!session || widened.has(session)) return;
  widened.add(session);
  session.settings({ initialWindowSize: WINDOW_BYTES });
  session.setLocalWindowSize(4 * WINDOW_BYTES);
});

export class Arena {
  readonly broker: Broker;
  readonly bigquery: BigQueryStandIn;
  /** Sees every append. */
  onAppend: ((call: Call) => void) | undefined;
  private readonly key: string;
  /** By dataset, which has the name of its contender. */
  private readonly appended = new Map<string, number>();
  private readonly cleanUps: (() => unknown)[] = [];

  private constructor(broker: Broker, bigquery: BigQueryStandIn) {
    this.broker = broker;
    this.bigquery = bigquery;
    this.key = bigquery.createServiceAccountKey();
    bigquery.behaviour.keepRows = false;
    bigquery.intercept = (call) => {
      if (call.name !== 'append') return undefined;
      const dataset = call.table.split('.')[1]!;
      this.appended.set(dataset, (this.appended.get(dataset) ?? 0) + call.rows!);
      this.onAppend?.(call);
      return undefined;
    };
  }

  /** Runs `use` on new servers, and then stops them and all that was added. */
  static async with<Result>(
    iggy: string | undefined,
    use: (arena: Arena) => Promise<Result>,
  ): Promise<Result> {
    const arena = new Arena(await Broker.open(iggy), await startBigQuery());
    try {
      return await use(arena);
    } finally {
      for (const cleanUp of arena.cleanUps.reverse()) await cleanUp();
      await Promise.all([arena.broker.close(), arena.bigquery.close()]);
    }
  }

  /** A topic with a first few messages, for `checked`. */
  async topic(name: string, load: Workload, partitions = PARTITIONS): Promise<Topic> {
    const topic = await this.broker.topic(name, partitions, load);
    await topic.send(CHECKED_MESSAGES);
    return topic;
  }

  start(...given: ConstructorParameters<typeof Contender>): Contender {
    const contender = new Contender(...given);
    this.defer(() => contender.stop());
    return contender;
  }

  defer(cleanUp: () => unknown): void {
    this.cleanUps.push(cleanUp);
  }

  /** Starts `sluice run`, with no check of its rows. */
  async sluice(name: string, topic: Topic, load: Workload, options: SluiceOptions = {}): Promise<Contender> {
    const { routing, schema, changes, rows, configMaps } = load;
    const credentials = { secretRef: { name: 'google' } };
    const bigquery = {
      projectId: 'bench',
      dataset: name,
      table: TABLE,
      credentials,
      routing,
      schema,
      changes,
    };
    const program = sluiceRun(name, topic, {
      ...options,
      kind: 'BigQuerySink',
      spec: { delivery: options.delivery, rejected: options.rejected, bigquery, rows },
      secrets: { google: { 'key.json': this.key } },
      configMaps,
      env: { ...this.bigquery.env, ...options.env },
    });
    return this.startWriter(name, topic, load, program);
  }

  /** The command must `exec` the process that does the work, since only that one is paused and measured. */
  peer(name: string, topic: Topic, load: Workload, command: readonly string[]): Promise<Contender> {
    const { broker, bigquery } = this;
    const settings: PeerSettings = {
      iggyUrl: broker.url,
      credentials: broker.credentials,
      stream: broker.stream,
      topic: topic.name,
      partitions: topic.partitions,
      consumer: name,
      meanBytes: meanBytes(load),
      apiUrl: bigquery.apiUrl,
      storageUrl: bigquery.storageUrl,
      key: this.key,
      token: bigquery.createAccessToken(bigquery.metadataEmail),
      table: { projectId: 'bench', dataset: name, table: TABLE },
      fields: load.fields,
    };
    return this.startWriter(name, topic, load, {
      command,
      env: bigquery.env,
      input: JSON.stringify(settings),
    });
  }

  /** Starts a contender, compares its first rows with the messages, and leaves it paused. */
  async checked(
    load: Workload,
    start: () => Promise<Contender>,
    precision: Precision = 'exact',
  ): Promise<Contender> {
    const { bigquery } = this;
    bigquery.behaviour.keepRows = true;
    const contender = await start();
    await contender.reach();
    const tables = tablesOf(contender.name, load);
    const visible = (): number => tables.reduce((sum, table) => sum + bigquery.rowCount(table), 0);
    await until(`the rows of ${contender.name}`, () => visible() >= contender.topic.sent);
    await contender.turn();
    bigquery.behaviour.keepRows = false;
    const rows = await bigquery.query(tables.map((table) => `SELECT * FROM ${table}`).join(' UNION ALL '));
    check(contender.topic, load, rows, precision);
    return contender;
  }

  /** Like `checked`, for the pipeline of `plain.ts`. */
  async plain(name: string, topic: Topic, load: Workload): Promise<Contender> {
    const serializedRows: Uint8Array[] = [];
    this.onAppend = ({ protoRows = [] }) => serializedRows.push(...protoRows);
    const contender = await this.peer(name, topic, load, [
      process.execPath,
      join(import.meta.dirname, 'plain.ts'),
    ]);
    await contender.turn();
    this.onAppend = undefined;
    const request = protos.google.cloud.bigquery.storage.v1.AppendRowsRequest.encode({
      protoRows: { rows: { serializedRows } },
    });
    const rows = new GoogleEncoder([...load.fields, ...METADATA_FIELDS]).decode(request.finish());
    check(topic, load, rows, 'rounded');
    return contender;
  }

  /** With these options a worker reaches both Iggy and the Storage Write API through TLS. */
  async tls(): Promise<SluiceOptions> {
    const { ca, ...identity } = makeCertificates();
    const folder = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
    const NODE_EXTRA_CA_CERTS = join(folder, 'ca.crt');
    writeFileSync(NODE_EXTRA_CA_CERTS, ca);
    const iggy = await startRelay(this.broker.url, identity);
    const storage = await startRelay(this.bigquery.storageUrl, { ...identity, ALPNProtocols: ['h2'] });
    this.defer(() => rmSync(folder, { recursive: true }));
    this.defer(() => Promise.all([iggy.close(), storage.close()]));
    return { iggyUrl: iggy.url, env: { NODE_EXTRA_CA_CERTS, SLUICE_BIGQUERY_STORAGE_URL: storage.url } };
  }

  private async startWriter(
    name: string,
    topic: Topic,
    load: Workload,
    program: Program,
  ): Promise<Contender> {
    const tableConstraints = load.changes && { primaryKey: { columns: load.changes.key } };
    for (const table of tablesOf(name, load))
      await this.bigquery.createTable(table, [...load.fields, ...METADATA_FIELDS], { tableConstraints });
    return this.start(name, topic, program, () => this.appended.get(name) ?? 0);
  }
}

function tablesOf(dataset: string, { routing }: Workload): string[] {
  const routed = routing?.routes.map(({ table }) => table) ?? [];
  return [TABLE, ...routed].map((table) => `bench.${dataset}.${table}`);
}

function check(topic: Topic, load: Workload, rows: readonly Row[], precision: Precision): void {
  const { fields, payloads, expected = payloads } = load;
  assert.equal(new Set(rows.map((row) => [row.iggy_partition_id, row.iggy_offset].join())).size, topic.sent);
  for (const row of rows) {
    assert.deepEqual([row.iggy_topic, row.iggy_id], [topic.name, messageId(Number(row.iggy_offset))]);
    assert.ok(row.iggy_timestamp);
  }
  const messages = rows.map((row) => expected[Number(row.iggy_offset) % expected.length]!);
  checkRows(fields, messages, rows, precision);
}
