// What Sluice needs of Iggy, whatever the transport. Times are microseconds since the epoch.
import type { TopicName } from '../../crds/names.ts';
import type { Reason } from '../../crds/reasons.ts';
import { Fault } from '../runtime/fault.ts';
import type { EndpointOptions } from '../runtime/http.ts';
import type { Page } from './page.ts';

export interface PartitionName extends TopicName {
  readonly partition: number;
}

/** A header's key or value: Iggy's name for its kind (`string`, `uint64`, ...) and its little-endian bytes. */
export interface HeaderField {
  readonly kind: string;
  readonly value: Buffer;
}

export interface Header {
  readonly key: HeaderField;
  readonly value: HeaderField;
}

export interface Message {
  readonly source: PartitionName;
  readonly offset: bigint;
  /** When the server received it. The messages of one send may share it. */
  readonly timestamp: bigint;
  /** When the producer made it. */
  readonly originTimestamp: bigint;
  /** An unsigned 128-bit number in decimal, chosen by the producer and not necessarily unique. */
  readonly id: string;
  /** Bytes where the server could not parse the block, as when the producer encrypts it. */
  readonly headers: readonly Header[] | Buffer;
  /** May be a view of a page, and is then valid until that is released. */
  readonly payload: Buffer;
}

/** What tells a message from any other that has stood at its offset. */
export type MessageMark = Pick<Message, 'offset' | 'timestamp' | 'id'>;

export interface OutgoingMessage {
  /** Left out, the server makes one. */
  readonly id?: string;
  readonly headers?: readonly Header[] | Buffer;
  readonly payload: Buffer;
}

export interface PartitionInfo {
  readonly id: number;
  readonly createdAt: bigint;
  /** The newest offset: 0 both for one message and for none. */
  readonly currentOffset: bigint;
  readonly messageCount: bigint;
  /** The size of its messages in Iggy's files. */
  readonly bytes: number;
  /** The files that hold them, the last of which is not sealed. */
  readonly segments: number;
  /**
   * Changes when the name comes to mean another partition, as after a rename or a new creation, and never otherwise.
   * On 0.8 it is the topic's id alone, which a topic created again, or one in another stream, may share.
   */
  readonly incarnation: string;
  /** False where the server may be a node of a cluster, whose offset, count and size can trail the partition. */
  readonly countersAreExact: boolean;
}

export interface TopicInfo {
  readonly partitions: readonly PartitionInfo[];
  /** Whether an acknowledged message is on disk. False where the server does not say. */
  readonly persisted: boolean;
  /** The age and the size past which the server removes messages, or Infinity. */
  readonly expiryMs: number;
  readonly maxBytes: number;
  /** The size at which a segment is sealed. Undefined where the server does not say. */
  readonly segmentBytes: number | undefined;
}

export interface NewTopic {
  readonly partitions: number;
  /** Left out, messages stay for ever, whatever the server's defaults. */
  readonly expiryMicros?: bigint;
  /** Only a full segment can be removed, and by default one holds 1 GiB. */
  readonly hasSmallSegments?: boolean;
}

/** The first message at or past an offset or a server time; or the newest ones. */
export type PollFrom = { readonly offset: bigint } | { readonly timestamp: bigint } | 'last';

export interface PollLimit {
  readonly count: number;
  /** A reply past this size is abandoned and asked for again with a count that fits. One message is always taken. */
  readonly maxBytes: number;
  /**
   * Called at most once, with about the page's footprint, for the reply that is kept, even an empty one. Where the
   * size is known beforehand the body waits for it, and the deadline with it. If it rejects, so does the poll.
   */
  readonly admit?: ((bytes: number) => Promise<void>) | undefined;
}

export interface Polled {
  readonly page: Page;
  /** The count that was asked for in the end. Fewer messages than this is no proof that the partition has no more. */
  readonly count: number;
}

export type WaitOutcome = 'arrived' | 'timeout' | 'unavailable';

export type IggyErrorKind =
  /** No connection, no answer, overload. A write may or may not have happened. */
  | 'unavailable'
  | 'loginFailed'
  | 'forbidden'
  /** The stream, the topic or the partition. */
  | 'notFound'
  /** An offset was stored past the end of the partition. */
  | 'invalidOffset'
  /** The request is over the server's size limit. */
  | 'tooLarge'
  | 'refused';

const REASONS: Record<IggyErrorKind, Reason> = {
  unavailable: 'IggyUnavailable',
  loginFailed: 'IggyLoginFailed',
  forbidden: 'IggyPermissionDenied',
  notFound: 'TopicNotFound',
  invalidOffset: 'HistoryChanged',
  tooLarge: 'IggyUnavailable',
  refused: 'IggyUnavailable',
};

/** Its message says what was attempted and what to do: for `forbidden`, the user and the grant that is needed. */
export class IggyError extends Fault {
  readonly kind: IggyErrorKind;

  constructor(kind: IggyErrorKind, message: string) {
    super(REASONS[kind], message, { transient: kind === 'unavailable' });
    this.kind = kind;
  }
}

export function isIggyError(error: unknown, ...kinds: IggyErrorKind[]): error is IggyError {
  return error instanceof IggyError && kinds.includes(error.kind);
}

/** For a `catch` that takes a missing stream, topic or partition as no result. */
export function unlessNotFound(error: unknown): undefined {
  if (!isIggyError(error, 'notFound')) throw error;
  return undefined;
}

export type IggyCredentials =
  { readonly username: string; readonly password: string } | { readonly token: string };

export interface IggyOptions extends EndpointOptions {
  /** Called at every login, so that a changed Secret is used. What it throws passes through. */
  readonly credentials: () => Promise<IggyCredentials>;
  /** The Secret that holds them, for the message about a refused login. */
  readonly secretName?: string | undefined;
}

/** Calls log in as needed, may overlap, and fail with an IggyError. Repeating a failed one is up to the caller. */
export interface IggyClient {
  listTopics(stream: string): Promise<string[]>;
  getTopic(name: TopicName): Promise<TopicInfo>;
  /** Succeeds if the topic exists already. It is `persisted` where the server can. The stream must exist. */
  createTopic(name: TopicName, topic: NewTopic): Promise<void>;
  /** Succeeds if there is no such topic. */
  deleteTopic(name: TopicName): Promise<void>;
  /** Removes the oldest sealed segments, but none that ends past a stored offset. It may take effect a moment later. */
  deleteSegments(source: PartitionName, count: number): Promise<void>;
  /** Never stores an offset. */
  poll(source: PartitionName, from: PollFrom, limit: PollLimit): Promise<Polled>;
  /** The mark of the first message that a poll would give. Over HTTP its payload is not kept, nor read if it is large. */
  markAt(source: PartitionName, from: PollFrom): Promise<MessageMark | undefined>;
  /**
   * Waits some seconds for a message at or past the offset. Never rejects: `unavailable` comes at once if the server
   * has no long poll or has too many waiting, and also stands for any failure. An abort gives `timeout`.
   */
  waitForMessage(source: PartitionName, offset: bigint, signal: AbortSignal): Promise<WaitOutcome>;
  /** One request, so all or nothing. Once it has succeeded, the payloads may be freed. */
  send(target: PartitionName, messages: readonly OutgoingMessage[]): Promise<void>;
  /** The last offset consumed. Undefined if none is stored, and also if there is no such topic. */
  getOffset(consumer: string, source: PartitionName): Promise<bigint | undefined>;
  storeOffset(consumer: string, source: PartitionName, offset: bigint): Promise<void>;
  /** Succeeds if none is stored. */
  deleteOffset(consumer: string, source: PartitionName): Promise<void>;
  /** Fails the calls under way, and all later ones. */
  close(): void;
}
