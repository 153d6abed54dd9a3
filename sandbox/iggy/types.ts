// The controls of the Iggy stand-in. Times are microseconds since the epoch.
// A control throws if the stream, topic, partition or user that it names does not exist, unless it says otherwise.

/** '0.9' is the 0.9.0-edge.5 server, whose topics ask for fsync with the option `enforce_fsync`. */
export type Release = '0.8' | '0.9' | '0.10';

export interface IggyStandInOptions {
  /** 127.0.0.1 by default. */
  readonly host?: string;
  /** A free one by default. */
  readonly port?: number;
  readonly tls?: { readonly cert: string | Buffer; readonly key: string | Buffer };
  /** How long a login lasts: an hour by default. */
  readonly tokenLifetimeMs?: number;
  /** '0.10' by default. */
  readonly release?: Release;
  /** The first value of the stand-in's `counterLagMs`. */
  readonly counterLagMs?: number;
}

export interface HeaderField {
  readonly kind: string;
  readonly value: Buffer;
}

/** Bytes stand for a block that the server cannot parse. */
export type Headers = readonly { readonly key: HeaderField; readonly value: HeaderField }[] | Buffer;

export interface NewMessage {
  readonly payload: string | Buffer;
  /** An unsigned 128-bit number. Left out or zero, the server makes one. */
  readonly id?: string | bigint;
  readonly headers?: Headers;
}

export interface StoredMessage {
  readonly offset: bigint;
  readonly timestamp: bigint;
  readonly originTimestamp: bigint;
  /** In decimal. */
  readonly id: string;
  /** As a poll shows them: sorted by key, and with only the last of a repeated key. */
  readonly headers: Headers;
  readonly payload: Buffer;
}

/** Iggy spells a permission in the singular or the plural, depending on its scope. Either does here. */
export type Permission =
  `${'manage' | 'read'}_${'stream' | 'topic'}${'' | 's'}` | 'poll_messages' | 'send_messages';

/** A permission alone holds for every stream. */
export type Grant =
  Permission | { readonly permission: Permission; readonly stream: string; readonly topic?: string };

export type CallName =
  | 'ping'
  | 'login'
  | 'createStream'
  | 'getStream'
  | 'listTopics'
  | 'getTopic'
  | 'createTopic'
  | 'deleteTopic'
  | 'deleteSegments'
  | 'poll'
  /** A deferred poll of 0.10 that may wait. One that may not is a `poll`. */
  | 'wait'
  | 'send'
  | 'getOffset'
  | 'storeOffset'
  | 'deleteOffset';

export interface Call {
  readonly name: CallName;
  readonly stream?: string;
  readonly topic?: string;
  readonly partition?: number;
}

export type Fault =
  /** Not carried out, and answered with this status and Iggy's name for the error. */
  | { readonly status: number; readonly code?: string }
  /** Not carried out, and the connection is cut. */
  | 'dropRequest'
  /** Carried out, and then the connection is cut. */
  | 'dropReply'
  /** A poll finds no messages and a newest offset of 0. Other calls are not affected. */
  | 'emptyReply';

export interface IggyStandIn {
  /** The root user is iggy, with the password iggy. */
  readonly url: string;
  /** How many requests of each kind have arrived, whatever became of them. */
  readonly calls: Record<CallName, number>;
  /** Sees each request before it is carried out, which waits for the promise, if one is returned. */
  intercept: ((call: Call) => Fault | undefined | Promise<Fault | undefined>) | undefined;
  /** As on a follower in a cluster, a topic's offsets, counts and sizes leave out the messages newer than this. */
  counterLagMs: number;

  /** Stops listening and cuts every connection. */
  close(): Promise<void>;
  /** Like a shutdown: the data stays, and all logins end. */
  stop(): Promise<void>;
  /** Listens again on the same port. On 0.8, a partition's creation time moves a little at its first restart. */
  start(): Promise<void>;
  /** Leaves an empty server at the same address: no streams, no logins, and no user but root as it began. */
  wipe(): void;

  /** Makes the stream too, if it is missing. Throws if the topic exists. */
  createTopic(stream: string, topic: string, partitions?: number): void;
  deleteTopic(stream: string, topic: string): void;
  /** The topic keeps its id, its messages and its stored offsets. Throws if the new name is taken. */
  renameTopic(stream: string, from: string, to: string): void;
  /** What the topic was created with, by the names of Iggy's options. An expiry is in microseconds. */
  topicOptions(stream: string, topic: string): Record<string, string>;
  /** None if there is no such stream. */
  topics(stream: string): string[];
  addPartitions(stream: string, topic: string, count: number): void;
  /** Removes the last ones, with their messages and stored offsets. */
  removePartitions(stream: string, topic: string, count: number): void;

  /** Has no size limit, as over TCP. The messages share one server time, later than that of any earlier call. */
  append(
    stream: string,
    topic: string,
    partition: number,
    messages: readonly (string | Buffer | NewMessage)[],
  ): void;
  /** Like `append`, but takes no memory: each payload is made when it is read, and must be the same every time. */
  generate(
    stream: string,
    topic: string,
    partition: number,
    count: number,
    payloadAt: (offset: number) => Buffer,
  ): void;
  messages(stream: string, topic: string, partition: number): StoredMessage[];
  /** Undefined if none is stored, and also if there is no such partition. */
  storedOffset(consumer: string, stream: string, topic: string, partition: number): bigint | undefined;

  /**
   * Empties every partition: offsets start again at 0, stored offsets are erased, and creation times stay.
   * On 0.8, polls still show the messages that were not saved (at 1024, or at a restart), and fail once they are.
   * Throws on 0.10, which has no purge.
   */
  purge(stream: string, topic: string): void;
  /**
   * Like a crash before a flush: the newest messages vanish and their offsets are used again. A stored offset past the
   * end reads as the newest offset, which is 0 if no message is left; each later restart works that out anew.
   */
  loseTail(stream: string, topic: string, partition: number, count: number): void;
  /** Like a restart on a machine whose clock is behind: new messages get earlier times than those before them. */
  setClockBack(ms: number): void;
  /** Leaves a hole of this many offsets before the next message. */
  skipOffsets(stream: string, topic: string, partition: number, count: number): void;
  /** Like retention: the oldest messages vanish. Unlike a real server's, it heeds no stored offset. */
  expire(stream: string, topic: string, partition: number, count: number): void;

  addUser(name: string, password: string, grants: readonly Grant[]): void;
  /** Takes effect at once, also for logins that exist. */
  setGrants(name: string, grants: readonly Grant[]): void;
  /** Logins that exist stay valid. */
  setPassword(name: string, password: string): void;
  /** Makes a personal access token. */
  addToken(user: string): string;
  /** Ends all logins. Personal access tokens stay valid. */
  expireTokens(): void;
}
