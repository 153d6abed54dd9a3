// A TableWriter reads one BigQuery table, sends its rows, and turns the answers into outcomes.
import type { BigQuerySink } from '../../../crds/resources.ts';
import type { Outcome } from '../../engine/destination.ts';
import type { RestClient } from '../../google/rest.ts';
import { formatTable, type Table, type TableName, tableResource } from '../../google/table.ts';
import { type ApiTable, insertTable, patchTable } from '../../google/tables.ts';
import type { Message } from '../../iggy/client.ts';
import type { EncodedTable, Growth, Layout, TableStore } from '../../rows/store.ts';
import { planRecord } from '../../rows/table/plan.ts';
import type { RowsBatch } from './batch.ts';
import { layoutOf } from './layout.ts';
import { addColumns, findTable, provideTable, updateWaitMs } from './provide-table.ts';
import { type Appended, type Appender, type DryRuns, isTransient } from './write/appender.ts';
import { explain, isUnknownColumn } from './write/explain.ts';
import type { Failure } from './write/wire.ts';

interface TableWriterOptions {
  readonly spec: BigQuerySink['spec'];
  readonly rest: RestClient;
  readonly appender: Appender;
  readonly dryRuns: DryRuns;
}

/** A changed table refuses whole requests, so a refused row need not wait for a read that is newer than this. */
const RECENT_READ_MS = 1000;

export class TableWriter implements TableStore<Table, RowsBatch> {
  readonly name: string;
  readonly growth: Growth<Table> = {
    waitMs: () => updateWaitMs(this.described!),
    add: (known, columns) =>
      addColumns(this.options.rest, this.table, known, columns, this.options.spec.bigquery.changes?.key),
  };
  private readonly table: TableName;
  private readonly options: TableWriterOptions;
  private described: ApiTable | undefined;

  constructor(table: TableName, options: TableWriterOptions) {
    this.name = formatTable(table);
    this.table = table;
    this.options = options;
  }

  async describe(): Promise<Table> {
    const { spec, rest } = this.options;
    const { table: name } = this;
    // No table is created or changed into one that the sink could not write to.
    const check = (table: object): void =>
      void planRecord(
        this.layout(tableResource.parse(table)),
        spec.rows,
        spec.bigquery.routing !== undefined,
      );
    this.described = await provideTable(name, await findTable(rest, name, spec), spec, {
      insert(definition) {
        check(definition);
        return insertTable(rest, name, definition);
      },
      patch(read, body) {
        check({ ...read, ...body });
        return patchTable(rest, name, read, body);
      },
    });
    return tableResource.parse(this.described);
  }

  layout(table: Table): Layout<RowsBatch> {
    return layoutOf(this.table, table, this.options.spec);
  }

  request(batch: RowsBatch, table: EncodedTable): ReturnType<TableStore['request']> {
    const { appender, dryRuns } = this.options;
    const append = appender.request(this.table, batch, batch.indexes.length);
    const outcomeOf = async (
      attempt: Promise<Appended>,
      recall: () => readonly Message[],
    ): Promise<Outcome> => {
      const sentAt = performance.now();
      const appended = await attempt;
      if ('failure' in appended) return this.classify(appended.failure, table, sentAt, recall);
      if (appended.schemaChanged) table.noteChange();
      return { kind: 'stored', receipt: appended.receipt };
    };
    const send = (recall: () => readonly Message[]): Promise<Outcome> => outcomeOf(append.send(), recall);
    // Only the default stream takes changes, so they have no dry run.
    if (this.options.spec.bigquery.changes) return { send };
    return {
      send,
      dryRun: async (recall, isControl) => {
        const outcome = await outcomeOf(dryRuns.append(this.table, batch, isControl), recall);
        if (outcome.kind === 'stored') append.blameStream?.();
        return outcome;
      },
    };
  }

  private async classify(
    failure: Failure,
    table: EncodedTable,
    sentAt: number,
    recall: () => readonly Message[],
  ): Promise<Outcome> {
    const { code, storageCode, errorText } = failure;
    const { rest } = this.options;
    if (isTransient(failure)) return { kind: 'tryAgain', fault: await explain(failure, this.table, rest) };
    if (code === 'INVALID_ARGUMENT' && !isUnknownColumn(failure) && !storageCode?.startsWith('KMS')) {
      const rowErrors = new Map(failure.rowErrors?.map((error) => [error.index, error.errorText]));
      return table.judge({ server: 'BigQuery', errorText, rowErrors }, recall(), sentAt - RECENT_READ_MS);
    }
    // Reading the table also tells a missing one from a forbidden one, which the write path does not.
    if (code !== 'UNAUTHENTICATED' && !(await table.isCurrent(sentAt))) return { kind: 'stale' };
    return { kind: 'blocked', fault: await explain(failure, this.table, rest) };
  }
}
