// The contract between the engine and a store of files. Messages of one partition are appended to a draft on disk, and
// give their memory back at once. A closed draft becomes one file or several, which are written one after another.
import type { Message } from '../../iggy/client.ts';
import type { Mark } from '../../state/position.ts';
import type { RejectedMessage, Slice } from '../destination.ts';

/** When a draft is closed, and how much all drafts may take. */
export interface Rotation {
  readonly maxMessages: number;
  readonly maxBytes: number;
  readonly maxAgeMs: number;
  readonly maxDiskBytes: number;
}

/** The messages of a file that is known by its two ends. */
export interface Filed {
  /** The partition, as `partitionKey` names it. */
  readonly source: string;
  readonly from: number;
  readonly through: Mark;
}

export type FileOutcome =
  /** The file holds exactly the messages that it was made of. */
  | { readonly kind: 'stored' }
  /** A file begins with the same message. It may end earlier or later. */
  | { readonly kind: 'exists'; readonly filed: Filed }
  /** The messages are to be written again. The store sees to it that a late request does not store them twice. */
  | { readonly kind: 'absent' };

export interface File {
  readonly bytes: number;
  /** Text that a checkpoint must hold before the file is sent. */
  readonly claim: string | undefined;
  /** Whether the claim must still be resolved after a failure. */
  readonly isInDoubt: boolean;
  /** Makes one attempt. Rejects with a Fault. */
  send(): Promise<FileOutcome>;
}

export const NO_GROUP = -1;

export interface Appended {
  /** The group of each message that was taken. One with NO_GROUP is rejected, or skipped on purpose. */
  readonly groups: Int32Array;
  readonly rejected: readonly RejectedMessage[];
}

export interface Draft {
  readonly bytes: number;
  readonly isFull: boolean;
  /**
   * Takes messages from the front: at least one, unless it is full. With `isStrict` it takes none if it rejects any.
   * Throws a Fault, and is then of no more use.
   */
  append(slice: Slice, isStrict: boolean): Appended;
  /** Gives the groups that go into each of the draft's files. */
  plan(): number[][];
  /** The file lasts until the next call, or `discard`. Rejects with a Fault. */
  finish(groups: readonly number[]): Promise<File>;
  discard(): void;
}

export interface FileStore {
  readonly name: string;
  readonly rotation: Rotation;
  /** Whether files are named after their first message, so that they show what is stored even without checkpoints. */
  readonly namesShowProgress: boolean;
  /** The engine calls this before each append. Rejects with a Fault while no file can be written. */
  prepare(): Promise<void>;
  /** Opens a draft that will begin with this message. `claim` is the partition's last, if any. Throws a Fault. */
  draft(first: Pick<Message, 'source' | 'offset' | 'timestamp'>, claim: string | undefined): Draft;
  /** Finds out what became of a claimed file whose writer has died or given up. Rejects with a Fault. */
  resolve(claim: string): Promise<FileOutcome>;
}
