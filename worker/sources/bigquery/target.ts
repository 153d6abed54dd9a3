// This module creates a query's topic, and sends rows to its partitions.
import { noteDurability, provide } from '../../state/own-topics.ts';
import { Fault } from '../../runtime/fault.ts';
import { isIggyError, type OutgoingMessage, type TopicInfo } from '../../iggy/client.ts';
import type { QueryContext } from './context.ts';
import { rowOf } from './names.ts';

export interface RowMessage extends OutgoingMessage {
  readonly id: string;
}

/** Over HTTP, which needs more than TCP, this many bytes surround a request's messages and each payload. */
const REQUEST_BYTES = 100;
const MESSAGE_BYTES = 61;

export function requestBytes(payloads: readonly Buffer[]): number {
  return payloads.reduce((sum, payload) => sum + messageBytes(payload), REQUEST_BYTES);
}

function messageBytes({ length }: Buffer): number {
  return MESSAGE_BYTES + Math.ceil(length / 3) * 4;
}

/** Creates the topic if it is missing, and fails if it has no partition to write to. */
export async function provideTarget(context: QueryContext): Promise<TopicInfo> {
  const { iggy, target, query } = context;
  const topic = await provide(context, target, () =>
    iggy.createTopic(target, { partitions: query.partitions }),
  );
  if (topic.partitions.length === 0) {
    throw new Fault('TopicNotFound', `Topic ${target.stream}/${target.topic} has no partitions. Add one.`);
  }
  noteDurability(context, target, topic, 'lose the newest rows');
  return topic;
}

/** Returns undefined if the partition is empty. */
export async function newestId(
  { iggy, target }: QueryContext,
  partition: number,
): Promise<string | undefined> {
  return (await iggy.markAt({ ...target, partition }, 'last'))?.id;
}

/** Sends the rows of one result that belong in one partition, in their order. */
export class PartitionSender {
  /** This partition has its share of all rows before this one. */
  nextRow = 0;
  private readonly context: QueryContext;
  private readonly partition: number;
  private readonly resultPrefix: string;
  private limit: number;

  constructor(context: QueryContext, partition: number, resultPrefix: string) {
    this.context = context;
    this.partition = partition;
    this.resultPrefix = resultPrefix;
    this.limit = context.spec.batch.maxRequestBytes;
  }

  /** The newest message shows how far an earlier worker or an unanswered request got. Returns false if there is none. */
  async findResumeRow(): Promise<boolean> {
    const id = await newestId(this.context, this.partition);
    if (id?.startsWith(this.resultPrefix)) this.nextRow = Math.max(this.nextRow, rowOf(id) + 1);
    return id !== undefined;
  }

  /** Returns false if the partition no longer exists. */
  async send(messages: readonly RowMessage[]): Promise<boolean> {
    for (let failed = false; messages.length > 0 && rowOf(messages.at(-1)!.id) >= this.nextRow;) {
      const exists = await this.context.tasks.retry(async () => {
        try {
          if (failed) await this.findResumeRow();
          await this.request(this.nextBatch(messages));
          failed = false;
          return true;
        } catch (error) {
          failed = true;
          if (isIggyError(error, 'notFound')) return false;
          throw error;
        }
      });
      if (!exists) return false;
    }
    return true;
  }

  private nextBatch(messages: readonly RowMessage[]): RowMessage[] {
    const batch: RowMessage[] = [];
    let bytes = REQUEST_BYTES;
    const first = messages.findIndex(({ id }) => rowOf(id) >= this.nextRow);
    for (const message of first < 0 ? [] : messages.slice(first)) {
      bytes += messageBytes(message.payload);
      if (bytes > this.limit && batch.length > 0) break;
      batch.push(message);
    }
    return batch;
  }

  private async request(batch: readonly RowMessage[]): Promise<void> {
    const { iggy, target, tally } = this.context;
    const last = batch.at(-1);
    if (!last) return;
    try {
      await iggy.send({ ...target, partition: this.partition }, batch);
    } catch (error) {
      if (!isIggyError(error, 'tooLarge')) throw error;
      if (batch.length === 1)
        throw new Fault('RowUnsendable', `Row ${rowOf(last.id) + 1} is too large. ${error.message}`);
      this.limit = requestBytes(batch.map(({ payload }) => payload)) / 2;
      return;
    }
    this.nextRow = rowOf(last.id) + 1;
    tally.stored += batch.length;
    for (const { payload } of batch) tally.storedBytes += payload.length;
  }
}
