// A WatchedTable keeps one table's encoder in step with the table, at a bounded rate of reads.
import { setTimeout as sleep } from 'node:timers/promises';
import { asFault, Fault } from '../../runtime/fault.ts';
import { type EncoderSettings, RowEncoder } from '../encoder.ts';
import type { TableStore } from '../store.ts';

/** All the tables of a sink share one such object. */
export interface TableSettings extends EncoderSettings {
  /** No table may be read before this time. */
  nextReadAt: number;
}

interface KnownTable {
  readonly table: unknown;
  readonly fingerprint: string;
  readonly encoder: RowEncoder;
  readonly readAt: number;
}

const MAX_UNKNOWN_FIELDS = 100;
/** Each attempt makes the table's rows wait, and may count against its daily limit of updates. */
const RETRY_REFUSED_COLUMNS_MS = 15 * 60_000;
const GAP_BETWEEN_READS_OF_A_TABLE_MS = 250;
/** Google allows a user 100 reads a second, and several workers may be one user. */
const GAP_BETWEEN_READS_MS = 25;

export class WatchedTable {
  /** This is null until the table has been read. */
  schemaValid: boolean | null = null;
  /** Messages have had these fields, which the present schema lacks. */
  readonly unknownFields = new Set<string>();
  /** In a table that evolves, this counts the values of each field that have gone to the extra column. */
  readonly collectedFields = new Map<string, number>();
  /** This is set while new fields go to the extra column because the store has refused their columns. */
  refusal: { readonly fault: Fault; readonly retryAt: number } | undefined;
  private readonly store: TableStore;
  private readonly settings: TableSettings;
  private known: KnownTable | undefined;
  private growing: Promise<void> | undefined;
  private reading: { startedAt: number; readonly result: Promise<RowEncoder> } | undefined;
  private lastRoot: RowEncoder['root'] | undefined;
  private lastReadAt = -Infinity;
  private changedAt = -Infinity;

  constructor(store: TableStore, settings: TableSettings) {
    this.store = store;
    this.settings = settings;
  }

  /**
   * Returns the encoder for the table as it was at or after a moment of `performance.now()`. It is the same object for
   * as long as the table is the same, until refused columns are tried again. Throws a Fault.
   */
  async encoder(since = -Infinity): Promise<RowEncoder> {
    const notBefore = Math.max(since, this.changedAt);
    for (;;) {
      if (this.known && this.known.readAt >= notBefore) return this.known.encoder;
      const reading = (this.reading ??= { startedAt: Infinity, result: this.read() });
      if (reading.startedAt >= notBefore) return reading.result;
      await reading.result.catch(() => {});
    }
  }

  /** Marks the table as changed, so that nothing more is encoded until it has been read again. */
  noteChange(): void {
    this.changedAt = performance.now();
  }

  /** Returns whether the status would gain one of these fields. */
  isAnyNew(fields: readonly string[]): boolean {
    return (
      this.unknownFields.size < MAX_UNKNOWN_FIELDS && fields.some((field) => !this.unknownFields.has(field))
    );
  }

  noteUnknownFields(fields: readonly string[]): void {
    for (const field of fields)
      if (this.unknownFields.size < MAX_UNKNOWN_FIELDS) this.unknownFields.add(field);
  }

  noteCollected(paths: readonly string[]): void {
    const { collectedFields: counts } = this;
    for (const path of paths)
      if (counts.size < MAX_UNKNOWN_FIELDS || counts.has(path)) counts.set(path, (counts.get(path) ?? 0) + 1);
  }

  /** Gives the table the encoder's new columns, unless it has changed. Batches that ask together share one update. */
  grow(encoder: RowEncoder): Promise<void> {
    return (this.growing ??= this.addColumns(encoder).finally(() => (this.growing = undefined)));
  }

  private async addColumns(encoder: RowEncoder): Promise<void> {
    const { known, store } = this;
    if (known?.encoder !== encoder || known.readAt < this.changedAt || this.refusal) return;
    await sleep(store.growth!.waitMs());
    const errorText = await store.growth!.add(known.table, encoder.newColumns());
    if (errorText !== undefined && this.known?.encoder === encoder) {
      const fault = new Fault(
        'ColumnsRefused',
        `New fields go to the extra column. List the field at fault in rows.drop, or give it another column in rows.columns. ${errorText}`,
      );
      this.refusal = { fault, retryAt: performance.now() + RETRY_REFUSED_COLUMNS_MS };
      encoder.stopGrowing();
    }
    this.noteChange();
  }

  private async read(): Promise<RowEncoder> {
    const readAt = await this.waitForRateLimit();
    try {
      const table = await this.store.describe();
      const fingerprint = JSON.stringify(table);
      const isRetryDue = this.refusal !== undefined && readAt >= this.refusal.retryAt;
      const encoder =
        this.known?.fingerprint === fingerprint && !isRetryDue ? this.known.encoder : this.compile(table);
      this.known = { table, fingerprint, encoder, readAt };
      this.schemaValid = true;
      return encoder;
    } catch (error) {
      const fault = asFault(error);
      // While only reads of the table fail, rows still go by the schema that is known.
      if (fault.reason === 'SchemaInvalid' || fault.reason === 'TableNotFound') {
        this.known = undefined;
        this.schemaValid = fault.reason === 'SchemaInvalid' ? false : null;
      }
      throw fault;
    } finally {
      this.reading = undefined;
    }
  }

  private compile(table: unknown): RowEncoder {
    this.unknownFields.clear();
    this.refusal = undefined;
    const encoder = new RowEncoder(this.store.layout(table), this.settings);
    if (this.lastRoot) encoder.root.inherit(this.lastRoot);
    this.lastRoot = encoder.root;
    return encoder;
  }

  private async waitForRateLimit(): Promise<number> {
    const { settings } = this;
    await sleep(Math.max(0, this.lastReadAt + GAP_BETWEEN_READS_OF_A_TABLE_MS - performance.now()));
    const turn = Math.max(performance.now(), settings.nextReadAt);
    settings.nextReadAt = turn + GAP_BETWEEN_READS_MS;
    await sleep(Math.max(0, turn - performance.now()));
    this.lastReadAt = this.reading!.startedAt = performance.now();
    return this.lastReadAt;
  }
}
