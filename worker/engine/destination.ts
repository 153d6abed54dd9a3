// The contract between the engine and a place where messages are stored. A destination sorts messages by target,
// encodes them, makes one attempt at a request and says what became of it. It never sleeps, retries or touches an
// offset: queues, memory, backoff, dead letters and checkpoints belong to the engine.
import type { WorkerReport } from '../../crds/report.ts';
import type { Message } from '../iggy/client.ts';
import type { Page } from '../iggy/page.ts';
import type { Fault } from '../runtime/fault.ts';
import type { Order } from '../state/order.ts';
import type { Rejection } from '../state/rejection.ts';
import type { FileStore } from './files/store.ts';

/** Some messages of one page, by their rising indexes in it. */
export interface Slice {
  readonly page: Page;
  readonly indexes: Int32Array;
}

export interface RejectedMessage extends Rejection {
  readonly index: number;
}

/** Rows that are stored but stay invisible until `publish`: the first `rows` rows of `stream`. */
export interface Receipt {
  readonly stream: string;
  readonly rows: number;
}

export type Outcome =
  | { readonly kind: 'stored'; readonly receipt?: Receipt | undefined }
  /** Nothing was stored because of these messages, and perhaps others. An index counts within the request. */
  | { readonly kind: 'rowsRefused'; readonly rows: readonly RejectedMessage[] }
  /** Nothing was stored, and either some message or the whole target is at fault. */
  | { readonly kind: 'refused'; readonly fault: Fault; readonly detail: string }
  /** The request may or may not have been stored. The engine sends it again, or later encodes its messages anew. */
  | {
      readonly kind: 'tryAgain';
      readonly fault: Fault;
      /** No later answer will tell, so a message that is rejected after this is marked as perhaps stored. */
      readonly leavesDoubt?: boolean;
    }
  /** Nothing was stored, because the target has changed since the messages were encoded. */
  | { readonly kind: 'stale' }
  /** Nothing was stored, and a person may have to act. */
  | { readonly kind: 'blocked'; readonly fault: Fault };

export interface WriteRequest {
  /** The request's messages, in rising order. An index counts through all the slices that were encoded together. */
  readonly indexes: ArrayLike<number>;
  /** The memory that the request holds until `release`. */
  readonly bytes: number;
  /** Sending never rejects. `recall` gives the request's messages as objects, which only a refusal needs. */
  send(recall: () => readonly Message[]): Promise<Outcome>;
  /** Like `send`, but the rows never become visible. A control is a row that the target has accepted before. */
  dryRun?(recall: () => readonly Message[], isControl?: boolean): Promise<Outcome>;
  /** The engine calls this once, when the request will not be sent again. */
  release(): void;
}

/** Each of the first `taken` messages is in exactly one request, or is rejected, or is skipped on purpose. */
export interface Encoded {
  /** The encoder takes at least one message, and the engine offers the others again. */
  readonly taken: number;
  readonly requests: readonly WriteRequest[];
  readonly rejected: readonly RejectedMessage[];
  /**
   * Whether the target is still the one that was encoded for. The engine asks before it acts on the result, and
   * encodes again after false. Rejects with a Fault.
   */
  confirm(): Promise<boolean>;
}

export interface Encoder {
  /** The value stays the same for as long as the target takes the same messages. */
  readonly schema?: unknown;
  /**
   * Takes messages from the front until the requests hold about `maxBytes` together; a first message that needs more
   * is still taken. The requests keep no hold on the pages, and the work spent on messages not taken is small.
   */
  encode(slices: readonly Slice[], maxBytes: number): Encoded;
}

/** A table or a bucket. The engine queues work for each, and its trouble holds up no other. */
export interface Target {
  readonly name: string;
  /** Rejects with a Fault while the target cannot be written. */
  encoder(): Promise<Encoder>;
}

/** Each message is in exactly one group, or is rejected, or is skipped on purpose. Indexes are those of the page. */
export interface Routed {
  readonly groups: ReadonlyMap<Target, Int32Array>;
  readonly rejected: readonly RejectedMessage[];
  /** A sink of database changes has the partition's checkpoint keep this from now on. */
  readonly order?: Order | undefined;
}

export interface Destination {
  /** A destination that stores files has this. Messages go into its drafts, and its targets only validate them. */
  readonly files?: FileStore;
  /** Whether the destination can store any message, and so needs no dead letters. */
  readonly neverRejects?: boolean;
  /** Looks at the targets afresh and returns all that is wrong with them. It is called again and again, slowly. */
  open(): Promise<readonly Fault[]>;
  /** Says which topics the sink has now, before any message of a new one is routed. */
  noteTopics?(topics: readonly string[]): void;
  /**
   * Waits for no target. Rejects with a Fault if no message can be routed. `isInOrder` says that the page comes from
   * its partition, and not from dead letters. `order` is the last that was given for that partition.
   */
  route(slice: Slice, isInOrder?: boolean, order?: Order): Promise<Routed>;
  /** Makes a receipt's rows visible, and may be repeated. `gone` means that they may never be. Rejects with a Fault. */
  publish?(receipt: Receipt): Promise<'published' | 'gone'>;
  /** Ends the requests made so far, sent or not. No later receipt covers a row that they stored. */
  abandon(): void;
  /** Gives the problems that need a person, although messages flow. */
  warnings?(): readonly Fault[];
  /** Gives the parts of the status that only the destination knows. */
  findings(): Pick<WorkerReport, 'schemaValid' | 'unknownFields' | 'collectedFields'>;
  /** Leaves open streams to the next worker. The engine calls it after the last commit of a clean stop. */
  handOver?(): Promise<void>;
  close(): void;
}
