// Calls implements IggyClient over either transport. It adds the client's guarantees, and explains failures.
import type { TopicName } from '../../crds/names.ts';
import { ReplyTooLarge } from '../runtime/http.ts';
import type * as iggy from './client.ts';
import { IggyError, isIggyError, type PartitionName, type PollFrom } from './client.ts';
import { explainFailure, quoted } from './explain.ts';
import { Page } from './page.ts';
import { offsetAtTime } from './seek.ts';
import { DURABLE_OPTIONS, isRefusal, Refusal, type RefusalKind, type Transport } from './transport.ts';

/** No topic has this many partitions, so a send to a later one only asks whether sending is allowed. */
const IMPOSSIBLE_PARTITION = 2 ** 31;

/** This is the smallest segment size that Iggy takes. */
const SMALL_SEGMENTS = { segment_size: String(2 ** 20) };

/** A Purpose describes a call for its error messages. */
interface Purpose {
  /** The action completes "Could not ... <target>". */
  readonly action: string;
  /** A call about a whole stream has the topic ''. */
  readonly target: TopicName;
  /** A call about a whole topic has no partition. */
  readonly partition?: number;
  /** The grant is the least permission that allows the call. */
  readonly grant:
    'read_topic' | 'read_topics' | 'poll_messages' | 'send_messages' | 'manage_topic' | 'manage_topics';
}

export class Calls implements iggy.IggyClient {
  private readonly transport: Transport;

  constructor(transport: Transport) {
    this.transport = transport;
  }

  listTopics(stream: string): Promise<string[]> {
    const target = { stream, topic: '' };
    return this.call({ action: 'list the topics of', target, grant: 'read_topics' }, async () => {
      const names = await this.transport.listTopics(stream);
      // A stream that does not exist may be listed as an empty one.
      if (names.length === 0 && (await this.isStreamAbsent(stream))) throw new Refusal('absent');
      return names;
    });
  }

  getTopic(name: TopicName): Promise<iggy.TopicInfo> {
    return this.call({ action: 'read', target: name, grant: 'read_topic' }, () =>
      this.transport.getTopic(name),
    );
  }

  createTopic(name: TopicName, topic: iggy.NewTopic): Promise<void> {
    const segments = topic.hasSmallSegments ? SMALL_SEGMENTS : {};
    return this.call({ action: 'create', target: name, grant: 'manage_topics' }, async () => {
      for (const options of DURABLE_OPTIONS) {
        try {
          return await this.transport.createTopic(name, topic, { ...options, ...segments });
        } catch (error) {
          if (isRefusal(error, 'unknownOption') && options !== DURABLE_OPTIONS.at(-1)) continue;
          if (isRefusal(error, 'exists')) return;
          if (!isRefusal(error, 'forbidden')) throw error;
          // The server checks the grant first, and a user whose topic was made for it needs none.
          if (typeof (await outcomeOf(this.transport.getTopic(name))) === 'object') return;
          throw error;
        }
      }
    });
  }

  deleteTopic(name: TopicName): Promise<void> {
    return this.call({ action: 'delete', target: name, grant: 'manage_topic' }, () =>
      unlessAbsent(this.transport.deleteTopic(name)),
    );
  }

  deleteSegments(source: PartitionName, count: number): Promise<void> {
    return this.call(partitionPurpose('remove old messages from', source, 'manage_topic'), () =>
      this.transport.deleteSegments(source, count),
    );
  }

  poll(source: PartitionName, from: PollFrom, limit: iggy.PollLimit): Promise<iggy.Polled> {
    return this.call(partitionPurpose('poll', source, 'poll_messages'), async () => {
      let admission: Promise<void> | undefined;
      const admit = async (bytes: number): Promise<void> => (admission ??= limit.admit?.(bytes));
      const start = await this.exactStart(source, from);
      for (let { count } = limit; ;) {
        try {
          const maxBytes = count > 1 ? limit.maxBytes : Infinity;
          const page = start
            ? await this.transport.poll(source, start, { count, maxBytes, admit })
            : Page.of([]);
          await admit(page.footprint);
          return { page, count };
        } catch (error) {
          if (!(error instanceof ReplyTooLarge) || count <= 1) throw error;
          count = fittingCount(error, count, limit.maxBytes);
        }
      }
    });
  }

  markAt(source: PartitionName, from: PollFrom): Promise<iggy.MessageMark | undefined> {
    return this.call(partitionPurpose('poll', source, 'poll_messages'), async () => {
      const start = await this.exactStart(source, from);
      return start && this.transport.markAt(source, start);
    });
  }

  waitForMessage(source: PartitionName, offset: bigint, signal: AbortSignal): Promise<iggy.WaitOutcome> {
    return this.transport.waitForMessage(source, offset, signal);
  }

  async send(target: PartitionName, messages: readonly iggy.OutgoingMessage[]): Promise<void> {
    if (messages.length === 0) return;
    const purpose = partitionPurpose('send to', target, 'send_messages');
    try {
      await this.call(purpose, () => this.transport.send(target, messages));
    } catch (error) {
      if (target.partition < IMPOSSIBLE_PARTITION || !isIggyError(error, 'unavailable', 'refused'))
        throw error;
      // A cluster may fail to route the send rather than report the missing partition. This call fails if Iggy is down.
      await this.call(purpose, () => Promise.reject(new Refusal('absent')));
    }
  }

  getOffset(consumer: string, source: PartitionName): Promise<bigint | undefined> {
    return this.call(offsetPurpose('read', consumer, source), () =>
      unlessAbsent(this.transport.getOffset(consumer, source)),
    );
  }

  storeOffset(consumer: string, source: PartitionName, offset: bigint): Promise<void> {
    return this.call(offsetPurpose('store', consumer, source), () =>
      this.transport.storeOffset(consumer, source, offset),
    );
  }

  deleteOffset(consumer: string, source: PartitionName): Promise<void> {
    return this.call(offsetPurpose('delete', consumer, source), () =>
      unlessAbsent(this.transport.deleteOffset(consumer, source)),
    );
  }

  close(): void {
    this.transport.close();
  }

  /** Returns undefined if no message is as late as the time. */
  private async exactStart(source: PartitionName, from: PollFrom): Promise<PollFrom | undefined> {
    if (from === 'last' || 'offset' in from) return from;
    const offset = await offsetAtTime(from.timestamp, (probe) => this.transport.markAt(source, probe));
    return offset === undefined ? undefined : { offset };
  }

  private async isStreamAbsent(stream: string): Promise<boolean> {
    return (await outcomeOf(this.transport.findStream(stream))) === 'absent';
  }

  private async call<Result>(purpose: Purpose, work: () => Promise<Result>): Promise<Result> {
    try {
      return await work().catch(async (error: unknown) => {
        throw error instanceof Refusal ? await this.explainRefusal(error, purpose) : error;
      });
    } catch (error) {
      throw explainFailure(error, attemptOf(purpose), this.transport.options, this.transport.advice);
    }
  }

  private async explainRefusal({ kind, user }: Refusal, purpose: Purpose): Promise<IggyError> {
    const start = `Could not ${attemptOf(purpose)}`;
    switch (kind) {
      case 'absent':
        return this.explainAbsence(start, purpose);
      case 'exists':
      case 'unknownOption':
        return new IggyError('refused', `${start}: Iggy refuses the request. Its log has the details.`);
      case 'forbidden':
        return new IggyError(
          kind,
          `${start}: ${user} is not allowed to. Grant it ${purpose.grant} on that ${purpose.grant.endsWith('topics') ? 'stream' : 'topic'} in Iggy.`,
        );
      case 'invalidOffset':
        return new IggyError(
          kind,
          purpose.action === 'poll'
            ? `${start}: its offsets are out of order in Iggy's files, as after Iggy 0.8 has purged messages that it had not saved yet. Delete the topic and create it again.`
            : `${start}: the partition ends before that offset. It has been purged or created again, or Iggy has lost messages.`,
        );
      case 'tooLarge':
        return new IggyError(
          kind,
          `${start}: the request is over the size limit. Raise Iggy's http.max_request_size (2 MB by default), and that of any proxy before it.`,
        );
    }
  }

  /** Most of Iggy's refusals do not say what is missing, so this method asks. */
  private async explainAbsence(start: string, { target, partition, grant }: Purpose): Promise<IggyError> {
    const missing = (what: string): IggyError =>
      new IggyError(
        'notFound',
        `${start}: the ${what} does not exist. Create it in Iggy, or correct the name.`,
      );
    if (grant.endsWith('topics') || (await this.isStreamAbsent(target.stream))) return missing('stream');
    const topic = partition === undefined ? 'absent' : await outcomeOf(this.transport.getTopic(target));
    if (topic === 'absent') return missing('topic');
    // Iggy 0.9 lists a new partition a moment before it can serve it.
    return typeof topic === 'object' && topic.partitions.some(({ id }) => id === partition)
      ? new IggyError(
          'unavailable',
          `${start}: Iggy does not serve the partition yet. If this lasts, see its log.`,
        )
      : new IggyError('notFound', `${start}: the topic has no such partition.`);
  }
}

/**
 * Each attempt makes Iggy build a whole reply, so the next count goes by this one's size. Over HTTP its start also
 * tells how many messages it has and how large the first is. Whatever their sizes, the count at least halves.
 */
function fittingCount({ size, sample }: ReplyTooLarge, asked: number, maxBytes: number): number {
  const count = Math.min(asked, Number(/"count":(\d+)/.exec(sample)?.[1] ?? asked));
  const firstBytes = Number(/"payload_length":(\d+)/.exec(sample)?.[1] ?? 0) * (4 / 3);
  const fitting = firstBytes > maxBytes / 2 ? 1 : (0.9 * count * maxBytes) / (size ?? 1);
  return Math.max(1, Math.floor(Math.min(fitting, count / 2)));
}

function outcomeOf<Result>(call: Promise<Result>): Promise<Result | RefusalKind> {
  return call.catch((error: unknown) => (error instanceof Refusal ? error.kind : Promise.reject(error)));
}

function unlessAbsent<Result>(call: Promise<Result>): Promise<Result | undefined> {
  return call.catch((error: unknown) => (isRefusal(error, 'absent') ? undefined : Promise.reject(error)));
}

function partitionPurpose(action: string, target: PartitionName, grant: Purpose['grant']): Purpose {
  return { action, target, partition: target.partition, grant };
}

function offsetPurpose(verb: string, consumer: string, target: PartitionName): Purpose {
  return partitionPurpose(`${verb} the offset of consumer ${quoted(consumer)} in`, target, 'poll_messages');
}

function attemptOf({ action, target, partition }: Purpose): string {
  if (target.topic === '') return `${action} stream ${quoted(target.stream)}`;
  const part = partition === undefined ? '' : `partition ${partition} of `;
  return `${action} ${part}topic ${quoted(target.topic)} in stream ${quoted(target.stream)}`;
}
