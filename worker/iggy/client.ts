// These types are what Sluice needs of Iggy, whatever the transport. Times are microseconds since the epoch.
import type { TopicName } from '../../crds/names.ts';
import type { Reason } from '../../crds/reasons.ts';
import { Fault } from '../runtime/fault.ts';
import type { EndpointOptions } from '../runtime/http.ts';
import type { Page } from './page.ts';

export interface PartitionName extends TopicName {
  readonly partition: number;
}

/** A header's key or value has Iggy's name for its kind (`string`, `uint64`, ...) and its little-endian bytes. */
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
  /** The server sets this time on receipt. The messages of one send may share it. */
  readonly timestamp: bigint;
  /** The producer sets this time. */
  readonly originTimestamp: bigint;
  /** The id is an unsigned 128-bit number in decimal. The producer chooses it, and it need not be unique. */
  readonly id: string;
  /** The headers are bytes if the server could not parse the block, as when the producer encrypts it. */
  readonly headers: readonly Header[] | Buffer;
  /** The payload may be a view of a page, and is then valid until the page is released. */
  readonly payload: Buffer;
}

/** A mark tells a message from any other that has had the same offset. */
export type MessageMark = Pick<Message, 'offset' | 'timestamp' | 'id'>;

export interface OutgoingMessage {
  /** The server makes an id for a message that has none. */
  readonly id?: string;
  readonly headers?: readonly Header[] | Buffer;
  readonly payload: Buffer;
}

export interface PartitionInfo {
  readonly id: number;
  readonly createdAt: bigint;
  /** The newest offset is 0 both for one message and for none. */
  readonly currentOffset: bigint;
  readonly messageCount: bigint;
  /** This is the size of the messages in Iggy's files. */
  readonly bytes: number;
  /** A segment is one of those files. The last one is not sealed. */
  readonly segments: number;
  /**
   * The incarnation changes when the name comes to mean another partition, as after a rename or a new creation, and
   * never otherwise. On 0.8 it is the topic's id alone, which a topic created again, or one in another stream, may
   * share.
   */
  readonly incarnation: string;
  /** The offset, count and size may be out of date if the server could be a node of a cluster. */
  readonly countersAreExact: boolean;
}

export interface TopicInfo {
  readonly partitions: readonly PartitionInfo[];
  /** In a persisted topic, an acknowledged message is on disk. It is false if the server does not say. */
  readonly persisted: boolean;
  /** The server removes messages past this age or this size. Either may be Infinity. */
  readonly expiryMs: number;
  readonly maxBytes: number;
  /** A segment is sealed at this size. It is undefined if the server does not say. */
  readonly segmentBytes: number | undefined;
}

export interface NewTopic {
  readonly partitions: number;
  /** Without an expiry, messages stay for ever, whatever the server's defaults. */
  readonly expiryMicros?: bigint;
  /** Only a full segment can be removed, and by default one holds 1 GiB. */
  readonly hasSmallSegments?: boolean;
}

/** A poll starts at the first message at or past an offset or a server time, or takes the newest messages. */
export type PollFrom = { readonly offset: bigint } | { readonly timestamp: bigint } | 'last';

export interface PollLimit {
  readonly count: number;
  /** A reply past this size is abandoned and asked for again with a count that fits. One message is always taken. */
  readonly maxBytes: number;
  /**
   * The poll calls this at most once, with about the page's footprint, for the reply that is kept, even an empty one.
   * Where the size is known beforehand the body waits for it, and the deadline with it. If it rejects, so does the
   * poll.
   */
  readonly admit?: ((bytes: number) => Promise<void>) | undefined;
}

export interface Polled {
  readonly page: Page;
  /** The last attempt asked for this count. A shorter page is no proof that the partition has no more. */
  readonly count: number;
}

export type WaitOutcome = 'arrived' | 'timeout' | 'unavailable';

export type IggyErrorKind =
  /** The server is unreachable, silent or overloaded. A write may or may not have happened. */
  | 'unavailable'
  | 'loginFailed'
  | 'forbidden'
  /** The stream, the topic or the partition does not exist. */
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

/** The message says what was attempted and what to do: for `forbidden`, the user and the grant that is needed. */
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

/** Lets a `catch` take a missing stream, topic or partition as no result. */
export function unlessNotFound(error: unknown): undefined {
  if (!isIggyError(error, 'notFound')) throw error;
  return undefined;
}

export type IggyCredentials =
  { readonly username: string; readonly password: string } | { readonly token: string };

export interface IggyOptions extends EndpointOptions {
  /** Every login calls this function, so that a changed Secret is used. What it throws passes through. */
  readonly credentials: () => Promise<IggyCredentials>;
  /** The message about a refused login names this Secret. */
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
  /** A poll never stores an offset. */
  poll(source: PartitionName, from: PollFrom, limit: PollLimit): Promise<Polled>;
  /** Returns the mark of the first message of a poll. Over HTTP its payload is not kept, nor read if it is large. */
  markAt(source: PartitionName, from: PollFrom): Promise<MessageMark | undefined>;
  /**
   * Waits some seconds for a message at or past the offset. Never rejects: `unavailable` comes at once if the server
   * has no long poll or has too many waiting, and also stands for any failure. An abort gives `timeout`.
   */
  waitForMessage(source: PartitionName, offset: bigint, signal: AbortSignal): Promise<WaitOutcome>;
  /** Sends all the messages in one request, or none. Once it has succeeded, the payloads may be freed. */
  send(target: PartitionName, messages: readonly OutgoingMessage[]): Promise<void>;
  /** Returns the last offset consumed, or undefined if none is stored or there is no such topic. */
  getOffset(consumer: string, source: PartitionName): Promise<bigint | undefined>;
  storeOffset(consumer: string, source: PartitionName, offset: bigint): Promise<void>;
  /** Succeeds if no offset is stored. */
  deleteOffset(consumer: string, source: PartitionName): Promise<void>;
  /** Fails the calls under way, and all later ones. */
  close(): void;
}
