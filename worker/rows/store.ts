// A store with tables implements these types: it describes a table, formats scanned rows, and sends them once.
import type { z } from 'zod';
import type { EvolveSpec } from '../../crds/table-schema.ts';
import type { Outcome, WriteRequest } from '../engine/destination.ts';
import type { Message } from '../iggy/client.ts';
import type { Rejection } from '../state/rejection.ts';
import type { Field, FieldSpec, Kind } from './cells/field.ts';
import type { MirrorSpec } from './changes/change.ts';
import type { NewColumn } from './evolve/columns.ts';
import type { Remedy } from './scan/unknown-fields.ts';

/** A batch has the rows of one request. */
export interface Batch {
  /** No other view shares the ArrayBuffer of these bytes. */
  readonly bytes: Uint8Array;
  /** This has the message of each row, in rising order. All the rows of a message are in one batch. */
  readonly indexes: readonly number[];
}

export type Reject = (index: number, rejection: Rejection) => void;

/** A format turns the records of one table into batches. It may use OUTPUT from the first `add` until `flush`. */
export interface Format<B extends Batch> {
  /** A columnar format needs its records to stay in memory until `flush`. */
  readonly isColumnar: boolean;
  /** The rows added so far take about this many bytes. */
  readonly bytes: number;
  /**
   * Takes the rows of one message, and does not keep the list. `sourceBytes` bounds their texts and lists. Throws a
   * Refusal or a Full, and then has added nothing.
   */
  add(records: readonly number[], index: number, sourceBytes: number): void;
  /** Ends a pass. */
  flush(reject: Reject): B[];
}

export interface Column extends FieldSpec {
  /** The type is spelled as the store spells it. */
  readonly type: string;
  /** The store takes no value for a column that it computes. */
  readonly computed: boolean;
  /** Such a column is sent even if the sink never sets it, as when its default is not wanted. */
  readonly isAlwaysSent?: boolean;
  /** Each problem is a sentence that names the column and says why it cannot be written. */
  readonly problems: readonly string[];
}

export interface Evolution<B extends Batch = Batch> extends EvolveSpec {
  /** Returns the layout that the table would have with these columns, and changes nothing in the store. */
  extended(columns: readonly NewColumn[]): Layout<B>;
}

/** A layout describes a table in the pipeline's terms. */
export interface Layout<B extends Batch = Batch> {
  readonly name: string;
  readonly columns: readonly Column[];
  /** These problems concern the table as a whole. */
  readonly problems: readonly string[];
  /** For each kind of value that the sink itself writes, this has the types that hold it, the usual one first. */
  readonly types: Partial<Record<Kind, readonly string[]>>;
  readonly remedy: Remedy;
  /** This is set if the table gets a column for each new field. The store must then have `growth`. */
  readonly evolution?: Evolution<B> | undefined;
  /** This is set if the table follows changes. `columns` then ends with a change's type and sequence number. */
  readonly changes?: MirrorSpec | undefined;
  /** Returns the statement that adds a column. */
  addColumn(name: string, type: string): string;
  /** The root's children are the columns that are written. */
  format(root: Field): Format<B>;
}

/** A server has refused a request, and some row may be the cause. */
export interface RowRefusal {
  /** This is the store's name, as people write it. */
  readonly server: string;
  readonly errorText: string;
  /** This has the server's words about each row that it named, by the row's place in the batch. */
  readonly rowErrors: ReadonlyMap<number, string>;
}

/** This is the table as it was when a request was encoded. `since` is a moment of `performance.now()`. */
export interface EncodedTable {
  /** Marks the table as changed, so that nothing more is encoded until it has been read again. */
  noteChange(): void;
  /** Returns whether a read at or after `since` finds the table unchanged. Rejects with a Fault. */
  isCurrent(since: number): Promise<boolean>;
  /** Blames rows only if the table is unchanged. Rejects with a Fault. */
  judge(refusal: RowRefusal, messages: readonly Message[], since: number): Promise<Outcome>;
}

/** A store adds the columns that messages need through this interface. */
export interface Growth<Table> {
  /** Returns how long to wait before the table, as it was last described, may be changed again. */
  waitMs(): number;
  /** Adds the columns unless the table has changed. Gives the store's reason if it refuses them, or throws a Fault. */
  add(table: Table, columns: readonly NewColumn[]): Promise<string | undefined>;
}

/** This is one table of a store. `Table` is its description, which must survive JSON.stringify. */
export interface TableStore<Table = unknown, B extends Batch = Batch> {
  readonly name: string;
  /** Reads the table, after creating or extending it if the spec says so. Rejects with a Fault. */
  describe(): Promise<Table>;
  layout(table: Table): Layout<B>;
  readonly growth?: Growth<Table>;
  /** The outcomes name rows by their place in the batch. A call may reject with a Fault only if nothing was stored. */
  request(batch: B, table: EncodedTable): Pick<WriteRequest, 'send' | 'dryRun'>;
}

/** Commands use this to read a table from a JSON file instead of a server. */
export interface TableFile<Spec> {
  /** This says what the file should hold. */
  readonly origin: string;
  /** Returns what the file would hold, if the spec declares its table. */
  declared?(spec: Spec): unknown;
  parser(document: unknown, spec: Spec): z.ZodType<Layout>;
}
