// This destination sends the row pipeline's batches to ScopeDB, and turns the answers into outcomes.
import type { ResourceOf } from '../../../crds/resources.ts';
import type { Destination, Outcome } from '../../engine/destination.ts';
import type { Message } from '../../iggy/client.ts';
import { Pipeline } from '../../rows/pipeline.ts';
import type { Batch, EncodedTable, Layout, TableStore } from '../../rows/store.ts';
import type { Mounts } from '../../runtime/mounts.ts';
import { Semaphore } from '../../runtime/semaphore.ts';
import type { Failure } from './answer.ts';
import { Client } from './client.ts';
import { explain } from './explain.ts';
import { layoutOf } from './layout.ts';
import { formatTable, type Table } from './table.ts';

type Spec = ResourceOf<'ScopeDBSink'>['spec'];

/** Fewer or other rows may avoid these statuses. A 413 comes from a proxy with a lower limit than ScopeDB's. */
const ROW_ERROR_STATUSES = [400, 413, 422];

function perhapsStored({ summary, errorText }: Failure, count: number): Outcome {
  const rejection = {
    cause: 'perhapsStored',
    column: null,
    reason: `ScopeDB may or may not have stored this row: ${summary}.`,
    detail: errorText,
    remedy: 'Look for the rows in the table before you redrive them, or set scopedb.retryAmbiguous to true.',
  } as const;
  return {
    kind: 'rowsRefused',
    rows: Array.from({ length: count }, (_, index) => ({ ...rejection, index })),
  };
}

class ScopeDBTable implements TableStore<Table> {
  readonly name: string;
  private readonly spec: Spec;
  private readonly connect: () => Client;
  private readonly catalog: Client;
  private readonly requests: Semaphore;
  private writes: Client;

  constructor(spec: Spec, mounts: Mounts) {
    this.name = formatTable(spec.scopedb);
    this.spec = spec;
    this.connect = () => new Client(spec.scopedb, spec.retry, mounts);
    this.catalog = this.connect();
    this.writes = this.connect();
    this.requests = new Semaphore(spec.batch.maxInFlight);
  }

  describe(): Promise<Table> {
    return this.catalog.readTable();
  }

  layout(table: Table): Layout {
    return layoutOf(table, this.spec);
  }

  request({ bytes, indexes }: Batch, table: EncodedTable): ReturnType<TableStore['request']> {
    const client = this.writes;
    const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    return {
      send: async (recall) => {
        const failure = await this.requests.run(() => client.ingest(body, indexes.length));
        return failure ? this.classify(failure, table, indexes.length, recall()) : { kind: 'stored' };
      },
    };
  }

  abandon(): void {
    this.writes.close();
    this.writes = this.connect();
  }

  close(): void {
    this.writes.close();
    this.catalog.close();
  }

  private async classify(
    failure: Failure,
    table: EncodedTable,
    rows: number,
    messages: readonly Message[],
  ): Promise<Outcome> {
    const { scopedb } = this.spec;
    const { definite, status = 0, errorText = 'The request is too large', rowErrors = new Map() } = failure;
    if (definite && ROW_ERROR_STATUSES.includes(status))
      return table.judge({ server: 'ScopeDB', errorText, rowErrors }, messages, performance.now());
    if (!definite && !scopedb.retryAmbiguous) {
      // Writes now wait for the catalog to answer, so that an outage does not turn the whole topic into dead letters.
      table.noteChange();
      return perhapsStored(failure, rows);
    }
    const fault = explain(failure, 'write to', scopedb, messages);
    if (!definite) return { kind: 'tryAgain', fault, leavesDoubt: true };
    return { kind: fault.transient ? 'tryAgain' : 'blocked', fault };
  }
}

export class ScopeDBDestination extends Pipeline implements Destination {
  private readonly table: ScopeDBTable;

  constructor(spec: Spec, mounts: Mounts) {
    const table = new ScopeDBTable(spec, mounts);
    super({ rows: spec.rows, topics: spec.iggy.topics, mounts, routing: { fallback: table } });
    this.table = table;
  }

  abandon(): void {
    this.table.abandon();
  }

  close(): void {
    this.table.close();
  }
}
