// This destination joins the row pipeline to BigQuery's write path, and flushes streams for the engine.
import { mayBeCalled, type NamedTable, namedTables } from '../../../crds/bigquery-tables.ts';
import { timerMillis } from '../../../crds/fields.ts';
import type { BigQuerySink } from '../../../crds/resources.ts';
import type { Destination, Receipt } from '../../engine/destination.ts';
import type { GoogleEnvironment } from '../../google/endpoints.ts';
import { openRest, type RestClient } from '../../google/rest.ts';
import type { TableName } from '../../google/table.ts';
import { getTable } from '../../google/tables.ts';
import type { EarlierMessages } from '../../rows/changes/order-watch.ts';
import { Pipeline } from '../../rows/pipeline.ts';
import type { Mounts } from '../../runtime/mounts.ts';
import type { StreamAllowance } from '../../state/stream-allowance.ts';
import { routingOf } from './routing.ts';
import { TableWriter } from './table-writer.ts';
import { type Appender, defaultStreams, DryRuns, isStreamGone } from './write/appender.ts';
import { BufferedStreams } from './write/buffered-streams.ts';
import { Channels } from './write/channels.ts';
import { ConnectionPool } from './write/connection-pool.ts';
import { explain } from './write/explain.ts';
import { FLUSH_ROWS, tableOfStream } from './write/wire.ts';

const DEAD_STREAM_CODES = new Set(['INVALID_ARGUMENT', 'FAILED_PRECONDITION', 'OUT_OF_RANGE']);

interface BigQueryOptions {
  readonly spec: BigQuerySink['spec'];
  readonly mounts: Mounts;
  readonly environment: GoogleEnvironment;
  readonly allowance: StreamAllowance;
  readonly iggy: EarlierMessages;
}

export class BigQueryDestination extends Pipeline implements Destination {
  private readonly rest: RestClient;
  private readonly channels: Channels;
  private readonly appender: Appender;
  private readonly streams: BufferedStreams | undefined;
  private readonly tables: readonly NamedTable[];

  constructor(options: BigQueryOptions) {
    const { spec, mounts, environment, allowance, iggy } = options;
    const rest = openRest(options);
    const timeouts = {
      connectMs: timerMillis(spec.retry.connectTimeout),
      requestMs: timerMillis(spec.retry.requestTimeout),
    };
    const channels = new Channels(environment.SLUICE_BIGQUERY_STORAGE_URL, rest.identity, timeouts);
    const connections = new ConnectionPool(channels, spec.bigquery.maxConnections);
    const spareStreams = 2 * spec.batch.maxInFlight;
    const streams =
      spec.delivery === 'exactlyOnce'
        ? new BufferedStreams({ channels, connections, spareStreams, allowance })
        : undefined;
    const appender = streams ?? defaultStreams(connections);
    const dryRuns = new DryRuns(channels, connections, allowance.clock);
    const routing = routingOf(
      spec,
      (name, own) => new TableWriter(name, { spec: own, rest, appender, dryRuns }),
    );
    const changes = spec.bigquery.changes && { spec: spec.bigquery.changes, iggy };
    super({ rows: spec.rows, topics: spec.iggy.topics, mounts, changes, routing });
    this.rest = rest;
    this.channels = channels;
    this.appender = appender;
    this.streams = streams;
    this.tables = namedTables(spec.bigquery);
  }

  async publish(receipt: Receipt): Promise<'published' | 'gone'> {
    const result = await this.flush(receipt);
    this.streams?.noteFlush(receipt, result);
    return result;
  }

  async handOver(): Promise<void> {
    await this.streams?.handOver();
  }

  abandon(): void {
    this.appender.abandon();
  }

  close(): void {
    this.abandon();
    this.channels.close();
    this.rest.close();
  }

  private async flush({ stream, rows }: Receipt): Promise<'published' | 'gone'> {
    const metadata = await this.channels.metadata('write_stream', stream);
    const answer = await this.channels.unary(FLUSH_ROWS, metadata, {
      writeStream: stream,
      offset: { value: rows - 1 },
    });
    if ('reply' in answer || answer.failure.code === 'ALREADY_EXISTS') return 'published';
    const { failure } = answer;
    const table = tableOfStream(stream);
    if (isStreamGone(failure) || DEAD_STREAM_CODES.has(failure.code)) return 'gone';
    // A table that the spec has moved away from must not hold the messages that the new one is to get.
    if (failure.code === 'PERMISSION_DENIED' && !(this.writesTo(table) && (await getTable(this.rest, table))))
      return 'gone';
    throw await explain(failure, table, this.rest);
  }

  /** A stream's name may give its project by number. */
  private writesTo({ projectId, dataset, table }: TableName): boolean {
    return this.tables.some(
      (own) =>
        mayBeCalled(own, table) &&
        own.dataset === dataset &&
        (own.projectId === projectId || /^\d+$/.test(projectId)),
    );
  }
}
