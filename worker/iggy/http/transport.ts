// This transport speaks Iggy's HTTP API, from 0.8 to 0.10.
import type { TopicName } from '../../../crds/names.ts';
import { type Reply, ReplyTooLarge, type Request } from '../../runtime/http.ts';
import { release } from '../../runtime/release.ts';
import { Semaphore } from '../../runtime/semaphore.ts';
import type * as iggy from '../client.ts';
import type { Page } from '../page.ts';
import { Refusal, type Transport, UnexpectedAnswer } from '../transport.ts';
import { EnvelopeReader, UnusualLayout } from './envelope.ts';
import { ADVICE } from './explain.ts';
import { firstMark, offsetReply, read, readAnyPoll, topicNamesReply, topicReply } from './replies.ts';
import { encoded, offsetBody, pollPath, sendBody, streamPath, topicBody, topicPath } from './requests.ts';
import { isCutUpload, Session } from './session.ts';

/** The server takes 32 writes for each login, and still counts a write that has timed out here. */
const MAX_WRITES_IN_FLIGHT = 16;
/** The server takes 64 long polls for each user, whom other workers may share. */
const MAX_WAITS = 32;
/** A long poll ends sooner than proxies give up on a reply. */
const WAIT_MS = 10_000;
/** A quicker way of polling is not tried for this long after it has failed. */
const PAUSE_MS = 30_000;
/** This is the default of the server's http.max_request_size. */
const USUAL_REQUEST_LIMIT = 2_000_000;
/** Up to this size, reading a reply to its end is cheaper than a new connection. */
const SMALL_REPLY_BYTES = 256 * 1024;

export class HttpTransport implements Transport {
  readonly options: iggy.IggyOptions;
  readonly advice = ADVICE;
  private readonly session: Session;
  private readonly writes = new Semaphore(MAX_WRITES_IN_FLIGHT);
  /** An idle worker gets the same answer again and again, and reading it would be most of its work. */
  private readonly lastTopics = new Map<string, { body: Buffer; topic: iggy.TopicInfo }>();
  /** Each read of a topic sets this again, so that an upgrade of the server is noticed. */
  private hasDeferredPolls: boolean | undefined;
  private readonly pausedUntil = { waiting: 0, bounding: 0, streaming: 0 };
  private waits = 0;

  constructor(options: iggy.IggyOptions) {
    this.options = options;
    this.session = new Session(options);
  }

  async findStream(stream: string): Promise<void> {
    await this.get(streamPath(stream));
  }

  async listTopics(stream: string): Promise<string[]> {
    return read(topicNamesReply, (await this.get(`${streamPath(stream)}/topics`)).body);
  }

  async getTopic(name: TopicName): Promise<iggy.TopicInfo> {
    const path = topicPath(name);
    const { body } = await this.get(path);
    const last = this.lastTopics.get(path);
    if (last?.body.equals(body)) return last.topic;
    const { hasDeferredPolls, ...topic } = read(topicReply, body);
    this.hasDeferredPolls = hasDeferredPolls;
    this.lastTopics.set(path, { body, topic });
    return topic;
  }

  createTopic(name: TopicName, topic: iggy.NewTopic, options: Record<string, string>): Promise<void> {
    return this.write('POST', `${streamPath(name.stream)}/topics`, topicBody(name.topic, topic, options));
  }

  deleteSegments(source: iggy.PartitionName, count: number): Promise<void> {
    const path = `${topicPath(source)}/partitions/${source.partition}?segments_count=${count}`;
    return this.write('DELETE', path);
  }

  deleteTopic(name: TopicName): Promise<void> {
    return this.write('DELETE', topicPath(name));
  }

  async poll(source: iggy.PartitionName, from: iggy.PollFrom, limit: iggy.PollLimit): Promise<Page> {
    // A bound would cut the newest messages off a poll of the last ones.
    if (this.hasDeferredPolls && from !== 'last' && limit.count > 1 && !this.isPaused('bounding')) {
      try {
        const bounded = pollPath(source, from, limit.count, { waitMs: 0, replyBytes: limit.maxBytes });
        return await this.readPage(source, bounded, limit);
      } catch (error) {
        if (!(error instanceof UnexpectedAnswer)) throw error;
        this.pause('bounding');
      }
    }
    return this.readPage(source, pollPath(source, from, limit.count), limit);
  }

  markAt(source: iggy.PartitionName, from: iggy.PollFrom): Promise<iggy.MessageMark | undefined> {
    return this.readMark(source, pollPath(source, from, 1));
  }

  async waitForMessage(
    source: iggy.PartitionName,
    offset: bigint,
    signal: AbortSignal,
  ): Promise<iggy.WaitOutcome> {
    if (this.waits >= MAX_WAITS || this.isPaused('waiting')) return 'unavailable';
    this.waits++;
    try {
      if (this.hasDeferredPolls === undefined) await this.getTopic(source);
      if (!this.hasDeferredPolls) return 'unavailable';
      const path = pollPath(source, { offset }, 1, { waitMs: WAIT_MS, replyBytes: 0 });
      return (await this.readMark(source, path, { heldMs: WAIT_MS, signal })) ? 'arrived' : 'timeout';
    } catch (error) {
      if (error instanceof UnexpectedAnswer) this.pause('waiting');
      return signal.aborted ? 'timeout' : 'unavailable';
    } finally {
      this.waits--;
    }
  }

  async send(target: iggy.PartitionName, messages: readonly iggy.OutgoingMessage[]): Promise<void> {
    const body = sendBody(target, messages);
    try {
      await this.write('POST', `${topicPath(target)}/messages`, body, 'avoid');
      release(body);
    } catch (error) {
      // The session has tried twice, the second time straight after a login, so the server is up.
      throw isCutUpload(error) && body.length > USUAL_REQUEST_LIMIT ? new Refusal('tooLarge') : error;
    }
  }

  async getOffset(consumer: string, source: iggy.PartitionName): Promise<bigint> {
    const query = `consumer_id=${encoded(consumer)}&partition_id=${source.partition}`;
    return read(offsetReply, (await this.get(`${topicPath(source)}/consumer-offsets?${query}`)).body);
  }

  storeOffset(consumer: string, source: iggy.PartitionName, offset: bigint): Promise<void> {
    return this.write('PUT', `${topicPath(source)}/consumer-offsets`, offsetBody(consumer, source, offset));
  }

  deleteOffset(consumer: string, source: iggy.PartitionName): Promise<void> {
    const path = `${topicPath(source)}/consumer-offsets/${encoded(consumer)}?partition_id=${source.partition}`;
    return this.write('DELETE', path);
  }

  close(): void {
    this.session.close();
  }

  private async readPage(source: iggy.PartitionName, path: string, limit: iggy.PollLimit): Promise<Page> {
    const streaming = !this.isPaused('streaming');
    const pieces: Buffer[] = [];
    let reader!: EnvelopeReader;
    const receive: Request['receive'] = async (size) => {
      if (size !== undefined) await limit.admit?.(Math.ceil(size * 0.75));
      reader = new EnvelopeReader(source, size ?? 0);
      return (piece) => {
        if (!streaming) return void pieces.push(piece);
        reader.push(piece);
        release(piece);
      };
    };
    try {
      await this.get(path, { maxReplyBytes: limit.maxBytes, receive });
      return streaming ? reader.finish() : readAnyPoll(Buffer.concat(pieces), source);
    } catch (error) {
      if (!(error instanceof UnusualLayout)) throw error;
      this.pause('streaming');
      return this.readPage(source, path, limit);
    }
  }

  /** A large reply is abandoned after its start, unless the mark is not there. */
  private async readMark(
    source: iggy.PartitionName,
    path: string,
    more: Partial<Request> = {},
  ): Promise<iggy.MessageMark | undefined> {
    try {
      const { body } = await this.get(path, { maxReplyBytes: SMALL_REPLY_BYTES, ...more });
      const page = readAnyPoll(body, source);
      return page.length > 0 ? page.mark(0) : undefined;
    } catch (error) {
      if (!(error instanceof ReplyTooLarge) || more.maxReplyBytes) throw error;
      return firstMark(error.sample) ?? this.readMark(source, path, { ...more, maxReplyBytes: Infinity });
    }
  }

  private isPaused(feature: keyof typeof this.pausedUntil): boolean {
    return performance.now() < this.pausedUntil[feature];
  }

  private pause(feature: keyof typeof this.pausedUntil): void {
    this.pausedUntil[feature] = performance.now() + PAUSE_MS;
  }

  private get(path: string, more?: Partial<Request>): Promise<Reply> {
    return this.session.request({ method: 'GET', path, ...more });
  }

  private async write(
    method: Request['method'],
    path: string,
    body?: Request['body'],
    ifStale?: 'avoid',
  ): Promise<void> {
    await this.writes.run(() => this.session.request({ method, path, body, ifStale }));
  }
}
