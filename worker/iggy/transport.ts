// The HTTP API and the binary protocol both implement this contract, and report failures in the same way.
import type { TopicName } from '../../crds/names.ts';
import type {
  IggyClient,
  IggyErrorKind,
  IggyOptions,
  NewTopic,
  PartitionInfo,
  PartitionName,
  PollFrom,
  PollLimit,
  TopicInfo,
} from './client.ts';
import type { Page } from './page.ts';

/** This expiry or size means no limit. Zero would mean the server's default. */
export const UNLIMITED = 2n ** 64n - 1n;

/** A transport reports whatever is absent or exists already as a Refusal. Its poll by time is only a hint. */
export interface Transport extends Omit<IggyClient, 'poll' | 'createTopic'> {
  readonly options: IggyOptions;
  readonly advice: Advice;
  findStream(stream: string): Promise<void>;
  createTopic(name: TopicName, topic: NewTopic, options: Record<string, string>): Promise<void>;
  /** A reply past `maxBytes` is a ReplyTooLarge. A transport need not call `admit`, and may call it twice. */
  poll(source: PartitionName, from: PollFrom, limit: PollLimit): Promise<Page>;
}

/** Advice is for someone whose address may lead to the wrong server or port. */
export interface Advice {
  /** This text completes "Check that Iggy is running, and that ...". */
  readonly listener: string;
  readonly wrongPort: string;
  readonly wrongRelease: string;
}

/** This answer has no meaning particular to the call. Its message completes "Could not ... at <url>: ". */
export class UnexpectedAnswer extends Error {
  readonly kind: IggyErrorKind;

  constructor(kind: IggyErrorKind, answer: string, advice?: string) {
    const usual =
      kind === 'unavailable' ? "If this lasts, see Iggy's log and load." : "Iggy's log has the details.";
    super(`the server answered ${answer}. ${advice ?? usual}`);
    this.kind = kind;
  }
}

export type RefusalKind = 'absent' | 'exists' | 'forbidden' | 'invalidOffset' | 'tooLarge' | 'unknownOption';

export class Refusal extends Error {
  readonly kind: RefusalKind;
  /** This text names the user who asked. */
  readonly user: string;

  constructor(kind: RefusalKind, user = 'the user') {
    super(kind);
    this.kind = kind;
    this.user = user;
  }
}

export function isRefusal(error: unknown, kind: RefusalKind): boolean {
  return error instanceof Refusal && error.kind === kind;
}

/** The message holds nothing of the reply, which may carry payloads or a token. */
export class MalformedReply extends Error {}

/** The creation times of Iggy 0.8 move when it restarts, and it is the one release without clusters. */
export function partitionIdentity(
  isRelease08: boolean,
  topicId: number | bigint,
  createdAt: bigint,
): Pick<PartitionInfo, 'createdAt' | 'incarnation' | 'countersAreExact'> {
  const incarnation = isRelease08 ? `${topicId}` : `${topicId}-${createdAt}`;
  return { createdAt, incarnation, countersAreExact: isRelease08 };
}

/** Converts a topic's limits. A limit that Iggy does not give counts as very large, but not as absent. */
export function limitsOf(
  expiryMicros: unknown,
  maxBytes: unknown,
  segmentBytes: unknown,
): Pick<TopicInfo, 'expiryMs' | 'maxBytes' | 'segmentBytes'> {
  const limit = (value: unknown): number =>
    String(value) === String(UNLIMITED) ? Infinity : Number(value) || Number.MAX_VALUE;
  return {
    expiryMs: limit(expiryMicros) / 1000,
    maxBytes: limit(maxBytes),
    segmentBytes: Number(segmentBytes) || undefined,
  };
}

/** `option` gives one of the topic's options as text. */
export function isPersisted(option: (key: string) => unknown): boolean {
  return (
    option('durability') === 'persisted' ||
    (option('enforce_fsync') === 'true' && option('messages_required_to_save') === '1')
  );
}

/** These options ask that acknowledged messages be on disk, newest release first. Iggy 0.8 ignores them all. */
export const DURABLE_OPTIONS: readonly Record<string, string>[] = [
  { durability: 'persisted', consumer_offset_durability: 'persisted' },
  { enforce_fsync: 'true', messages_required_to_save: '1' },
  {},
];
