// Reads one partition in order, and proves with each poll that the server's history is still the one it has been
// reading: the last message read must come back unchanged. In a cluster a topic's counters trail its log, so only
// polls decide what is read; the counters can merely call a poll's answer into doubt.
import {
  IggyError,
  type IggyClient,
  type Message,
  type PartitionInfo,
  type PartitionName,
  type PollFrom,
  type PollLimit,
} from '../iggy/client.ts';
import { Page } from '../iggy/page.ts';
import { Fault } from '../runtime/fault.ts';
import { MAX_REPLY_BYTES, PollSize } from './poll-size.ts';
import {
  describePartition,
  EARLIEST,
  isAhead,
  isAt,
  type Mark,
  nextOffset,
  type Position,
  type Start,
} from './position.ts';

export interface Read {
  /** An empty page means that the cursor has caught up. */
  readonly page: Page;
  /**
   * same: nothing changed before these messages. changed: offsets that were read now mean other messages, or none.
   * unknown: the last message read is no longer there to compare, as after retention.
   */
  readonly history: 'same' | 'changed' | 'unknown';
}

export interface CursorOptions {
  readonly maxCount?: number | undefined;
  /** The incarnation of the partition that the position belongs to. */
  readonly incarnation?: string | undefined;
  readonly admit?: PollLimit['admit'];
}

/** From this size on, a message is not read a second time to begin the next poll. */
const LARGE_MESSAGE_BYTES = 256 * 1024;

function firstMark(page: Page): Mark | undefined {
  return page.length > 0 ? page.mark(0) : undefined;
}

/** The index of the first message that passes the test, or else the page's length. */
export function firstWhere(page: Page, test: (mark: Mark) => boolean): number {
  let index = 0;
  while (index < page.length && !test(page.mark(index))) index++;
  return index;
}

/** Counts the messages from a position on, by the partition's counters. */
export function countUnread({ currentOffset, messageCount }: PartitionInfo, position: Position): number {
  const ahead = currentOffset + 1n - (nextOffset(position) ?? 0n);
  return Math.max(0, Math.min(Number(ahead), Number(messageCount)));
}

export class Cursor {
  position: Position;
  incarnation: string | undefined;
  private readonly iggy: IggyClient;
  private readonly source: PartitionName;
  private readonly size: PollSize;
  private readonly admit: PollLimit['admit'];
  private isMarkLarge = false;
  /** A mark that has been found missing, with no message to go on from. */
  private missing: Mark | undefined;
  /** A mark that has been found past the end of its partition. */
  private purged: Mark | undefined;

  constructor(iggy: IggyClient, source: PartitionName, position: Position, options: CursorOptions = {}) {
    this.iggy = iggy;
    this.source = source;
    this.position = position;
    this.incarnation = options.incarnation;
    this.size = new PollSize(options.maxCount ?? 1000);
    this.admit = options.admit;
  }

  /** `partition` was read before this call. A call that fails leaves the cursor where it was. */
  async read(partition: PartitionInfo): Promise<Read> {
    const from = this.position;
    const count = this.size.countFor(partition, countUnread(partition, from));
    const read = await ('after' in from
      ? this.readAfter(from.after, partition, count)
      : this.readAt(from, count));
    const { page, history, restart } = read;
    if (history === 'same' && 'after' in from) await this.ruleOutPurged(from.after, page, partition);
    if (page.length === 0) await this.confirmEnd(restart ? EARLIEST : from, partition, history);
    // A partition can be replaced before its first message is read, and then no mark shows the change.
    if (history === 'same' && partition.incarnation !== (this.incarnation ?? partition.incarnation))
      this.incarnation = (await partitionInfo(this.iggy, this.source)).incarnation;
    this.incarnation = restart ?? this.incarnation ?? partition.incarnation;

    if (page.length > 0) {
      this.position = { after: page.mark(page.length - 1) };
      this.isMarkLarge = page.payloadBytes(page.length - 1) >= LARGE_MESSAGE_BYTES;
      this.size.note(page, countUnread(partition, this.position));
    } else if (restart) {
      this.position = EARLIEST;
    } else if (history !== 'same' && 'after' in from) {
      const isKnown = this.missing === from.after;
      this.missing = from.after;
      if (isKnown) return { page, history: 'unknown' };
    }
    return { page, history };
  }

  /**
   * Reads messages before the position again. The first `length` of the page are certain to be the same ones as
   * before. Gives undefined if `read` has to find out first what became of the history.
   */
  async reread(offset: number, maxCount: number): Promise<{ page: Page; length: number } | undefined> {
    const { position } = this;
    const page = await this.poll({ offset: BigInt(offset) }, Math.min(maxCount, this.size.count));
    this.size.note(page);
    if ('after' in position && (await this.stands(position.after))) {
      if (page.length === 0) throw this.contradiction();
      return { page, length: page.length };
    }
    if ('after' in position && this.missing !== position.after) return undefined;
    return { page, length: firstWhere(page, (mark) => isAhead(mark, position)) };
  }

  private async poll(from: PollFrom, count: number): Promise<Page> {
    const { admit } = this;
    return (await this.iggy.poll(this.source, from, { count, maxBytes: MAX_REPLY_BYTES, admit })).page;
  }

  private async stands(mark: Mark): Promise<boolean> {
    return isAt(await this.iggy.markAt(this.source, { offset: mark.offset }), mark);
  }

  /** `restart` is the incarnation of a partition that has been read anew from its first message. */
  private async restart(count: number): Promise<Read & { restart: string }> {
    const { incarnation } = await partitionInfo(this.iggy, this.source);
    return { page: await this.poll(EARLIEST, count), history: 'changed', restart: incarnation };
  }

  private async readAt(from: Start, count: number): Promise<Read & { restart?: string }> {
    const page = await this.poll(from, count);
    if (page.length > 0 || !('offset' in from) || from.offset === 0n) return { page, history: 'same' };
    const newest = await this.iggy.markAt(this.source, 'last');
    return newest && newest.offset + 1n < from.offset ? this.restart(count) : { page, history: 'same' };
  }

  private async readAfter(
    mark: Mark,
    partition: PartitionInfo,
    count: number,
  ): Promise<Read & { restart?: string }> {
    if (!this.isMarkLarge && count > 1) {
      const page = await this.poll({ offset: mark.offset }, count + 1);
      if (!isAt(firstMark(page), mark)) return this.resume(mark, count);
      if (page.length > 1 || partition.currentOffset <= mark.offset)
        return { page: page.from(1), history: 'same' };
      page.release();
    }
    // If the mark still stands afterwards, these messages came from its history.
    const page = await this.poll({ offset: mark.offset + 1n }, count);
    return (await this.stands(mark)) ? { page, history: 'same' } : this.resume(mark, count);
  }

  /** The mark did not come back. A false alarm ends up just behind the mark. */
  private async resume(mark: Mark, count: number): Promise<Read & { restart?: string }> {
    const partition = await partitionInfo(this.iggy, this.source);
    const isAnother = partition.incarnation !== (this.incarnation ?? partition.incarnation);
    if (isAnother || partition.createdAt > mark.timestamp) return this.restart(count);

    const byOffset = await this.iggy.markAt(this.source, { offset: mark.offset });
    const page = isAt(byOffset, mark) ? undefined : await this.readLater(mark, count);
    if (!page) return { page: await this.poll({ offset: mark.offset + 1n }, count), history: 'same' };
    const byTime = firstMark(page);
    if (byTime && byTime.offset <= mark.offset) return { page, history: 'changed' };
    // Offsets past the mark are unread whatever their times, even if the server's clock was set back.
    if (byOffset && byOffset.offset > mark.offset && (!byTime || byOffset.offset < byTime.offset))
      return { page: await this.poll({ offset: byOffset.offset }, count), history: 'unknown' };
    if (byOffset?.offset === mark.offset) return this.restart(count);
    if (byTime) return { page, history: 'unknown' };
    const newest = await this.iggy.markAt(this.source, 'last');
    // Retention empties a partition too, but leaves its newest offset as it is.
    const end = newest ? newest.offset + 1n : partition.currentOffset && partition.currentOffset + 1n;
    return { page, history: end <= mark.offset ? 'changed' : 'unknown' };
  }

  /** Reads the first messages that are past the mark by their time or their offset. Gives undefined if the mark is met. */
  private async readLater(mark: Mark, count: number): Promise<Page | undefined> {
    for (let page = await this.poll({ timestamp: mark.timestamp }, count); ;) {
      if (firstWhere(page, (each) => isAt(each, mark)) < page.length) return undefined;
      const first = firstWhere(
        page,
        ({ offset, timestamp }) => offset > mark.offset || timestamp > mark.timestamp,
      );
      if (page.length === 0 || first < page.length) return page.from(first);
      page = await this.poll({ offset: BigInt(page.offset(first - 1) + 1) }, count);
    }
  }

  /**
   * Iggy 0.8 goes on serving the messages that it had not saved when a topic was purged, and they hide the new ones
   * at their offsets. The one sign is a mark that still stands past the end, by counters that are exact there.
   */
  private async ruleOutPurged(mark: Mark, page: Page, partition: PartitionInfo): Promise<void> {
    const endsBefore = ({ countersAreExact, currentOffset, messageCount }: PartitionInfo): boolean =>
      countersAreExact && (currentOffset < mark.offset || (currentOffset === 0n && messageCount === 0n));
    // What `partition` says may be older than the mark.
    if (page.length === 0 && endsBefore(partition) && endsBefore(await partitionInfo(this.iggy, this.source)))
      this.purged = mark;
    if (this.purged !== mark) return;
    throw new Fault(
      'HistoryChanged',
      `Iggy still serves purged messages in ${describePartition(this.source)}, and they hide the new ones. That is a fault of Iggy 0.8: delete the topic and create it again.`,
    );
  }

  /** A read that failed inside the server looks empty, so an end that the counters contradict needs a second look. */
  private async confirmEnd(
    position: Position,
    partition: PartitionInfo,
    history: Read['history'],
  ): Promise<void> {
    if (partition.messageCount === 0n || (history === 'same' && countUnread(partition, position) === 0))
      return;
    const newest = await this.iggy.markAt(this.source, 'last');
    if (!newest || isAhead(newest, position)) throw this.contradiction();
  }

  private contradiction(): IggyError {
    const place = describePartition(this.source);
    return new IggyError(
      'unavailable',
      `Iggy has more messages in ${place} than its polls return. See Iggy's log.`,
    );
  }
}

export async function partitionInfo(iggy: IggyClient, source: PartitionName): Promise<PartitionInfo> {
  const found = (await iggy.getTopic(source)).partitions.find(({ id }) => id === source.partition);
  if (!found) throw new IggyError('notFound', `Iggy has no ${describePartition(source)}.`);
  return found;
}

/** The newest message of a partition, if it has any. */
export async function newestMark(
  iggy: IggyClient,
  source: PartitionName,
  { messageCount }: PartitionInfo,
): Promise<Mark | undefined> {
  const newest = await iggy.markAt(source, 'last');
  if (newest || messageCount === 0n) return newest;
  throw new IggyError(
    'unavailable',
    `Iggy does not return the newest message of ${describePartition(source)}.`,
  );
}

/** The messages of a partition from a position up to its present end. A payload lasts until the next is asked for. */
export async function* readToEnd(
  iggy: IggyClient,
  source: PartitionName,
  from: Position,
  maxCount?: number,
): AsyncGenerator<Message> {
  const partition = await partitionInfo(iggy, source);
  for (const cursor = new Cursor(iggy, source, from, { maxCount }); ;) {
    const { page } = await cursor.read(partition);
    if (page.length === 0) return;
    try {
      yield* page;
    } finally {
      page.release();
    }
  }
}
