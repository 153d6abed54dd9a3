// A resource's checkpoint topic. It has one partition, so Iggy puts the records of all workers into one order.
import { randomUUID } from 'node:crypto';
import type { TopicName } from '../../crds/names.ts';
import {
  IggyError,
  type IggyClient,
  type Message,
  type PartitionInfo,
  type PartitionName,
  unlessNotFound,
} from '../iggy/client.ts';
import { Semaphore } from '../runtime/semaphore.ts';
import {
  type CheckpointRecord,
  type CheckpointState,
  decodeRecord,
  encodeRecord,
} from './checkpoint-format.ts';
import { applyRecord, emptyState } from './checkpoint-state.ts';
import { Cursor, partitionInfo } from './cursor.ts';
import { sendOrCreate } from './own-topics.ts';
import { type Mark, markOf } from './position.ts';

const RECORDS_PER_SNAPSHOT = 500;
/** Old records may expire: the offset stored before the last snapshot keeps it, and all after it, from retention. */
const TOPIC = { partitions: 1, hasSmallSegments: true, expiryMicros: 7n * 24n * 3600n * 1_000_000n };

interface View {
  readonly state: CheckpointState;
  readonly cursor: Cursor;
  last?: Mark;
  /** The offset of the last snapshot that counted, and the records read since. */
  snapshotOffset?: bigint;
  sinceSnapshot: number;
}

export class CheckpointLog {
  readonly source: PartitionName;
  private readonly iggy: IggyClient;
  private readonly consumer: string;
  private readonly lock = new Semaphore(1);
  private view: View | undefined;
  private guardedOffset: bigint | undefined;
  /** Whether each record that was sent from here counted; undefined until it has been read back. */
  private readonly sent = new Map<string, boolean | undefined>();
  /** Counts the times that records which were read before were no longer in the topic. */
  losses = 0;

  constructor(iggy: IggyClient, topic: TopicName, consumer: string) {
    this.iggy = iggy;
    this.source = { ...topic, partition: 0 };
    this.consumer = consumer;
  }

  /** The state as of the last read. */
  get state(): CheckpointState {
    return this.view?.state ?? emptyState();
  }

  /** Reads up to the end. A missing topic is an empty one. */
  read(): Promise<CheckpointState> {
    return this.lock.run(async () => {
      await this.catchUp();
      return this.state;
    });
  }

  create(): Promise<void> {
    return this.iggy.createTopic(this.source, TOPIC);
  }

  /** Writes the record, reads it back, and says whether it counted. After a failure, call it again with the same record. */
  append(record: CheckpointRecord): Promise<boolean> {
    return this.lock.run(async () => {
      if (this.sent.has(record.id)) await this.catchUp();
      else this.sent.set(record.id, undefined);
      if (this.sent.get(record.id) === undefined) {
        await this.send(record);
        await this.catchUp();
      }
      const counted = this.sent.get(record.id);
      if (counted === undefined) {
        throw new IggyError(
          'unavailable',
          `Iggy took a checkpoint for ${this.source.topic}, but does not return it.`,
        );
      }
      this.sent.delete(record.id);
      return counted;
    });
  }

  /** Forgets a record whose `append` failed and will not be called again. */
  giveUp(record: CheckpointRecord): void {
    this.sent.delete(record.id);
  }

  /** Snapshots keep recovery short. One that another worker's record overtakes does not count, and is made again later. */
  snapshotIfDue(): Promise<void> {
    return this.lock.run(async () => {
      const { view } = this;
      if (!view?.last) return;
      if (view.snapshotOffset === undefined || view.sinceSnapshot >= RECORDS_PER_SNAPSHOT) {
        await this.send({
          type: 'snapshot',
          id: randomUUID(),
          through: view.last,
          state: view.state,
        });
        await this.catchUp();
      }
      const snapshotOffset = this.view?.snapshotOffset;
      if (snapshotOffset === undefined || snapshotOffset === this.guardedOffset) return;
      // The offset is two back, so that retention also spares the message against which the snapshot is checked.
      await this.iggy.storeOffset(this.consumer, this.source, snapshotOffset > 2n ? snapshotOffset - 2n : 0n);
      this.guardedOffset = snapshotOffset;
    });
  }

  private send(record: CheckpointRecord): Promise<void> {
    return sendOrCreate(this.iggy, this.source, [encodeRecord(record)], TOPIC);
  }

  private async catchUp(): Promise<void> {
    const partition = await partitionInfo(this.iggy, this.source).catch(unlessNotFound);
    if (partition && this.view && (await this.follow(this.view, partition))) return;

    const before = this.view?.last;
    this.view = partition && (await this.load(partition));
    this.guardedOffset = undefined;
    if (before) this.losses++;
  }

  private async load(partition: PartitionInfo): Promise<View> {
    const guard = await this.iggy.getOffset(this.consumer, this.source);
    // Only the records before one that awaits its outcome show whether it counted, and a snapshot may follow it.
    for (const offset of guard && this.sent.size === 0 ? [guard, 0n] : [0n]) {
      const view: View = {
        state: emptyState(),
        cursor: new Cursor(this.iggy, this.source, { offset }),
        sinceSnapshot: 0,
      };
      if ((await this.follow(view, partition)) && (offset === 0n || view.snapshotOffset !== undefined))
        return view;
    }
    throw new IggyError('unavailable', `Topic ${this.source.topic} changed while it was being read.`);
  }

  /** Gives false if the topic no longer continues what the view has read: other readers would then not share its state. */
  private async follow(view: View, partition: PartitionInfo): Promise<boolean> {
    for (;;) {
      const from = view.cursor.position;
      const { page, history } = await view.cursor.read(partition);
      const messages = [...page];
      try {
        if (history !== 'same') return false;
        const records = messages.map(decodeRecord);
        messages.forEach((message, index) => this.apply(view, message, records[index]));
      } catch (error) {
        view.cursor.position = from;
        throw error;
      }
      page.release();
      if (messages.length === 0) return true;
    }
  }

  private apply(view: View, message: Message, record: CheckpointRecord | undefined): void {
    const counted = record !== undefined && applyRecord(view.state, record, view.last);
    view.last = markOf(message);
    view.sinceSnapshot++;
    if (record?.type === 'snapshot' && counted) {
      view.snapshotOffset = message.offset;
      view.sinceSnapshot = 0;
    }
    if (record && this.sent.has(record.id))
      this.sent.set(record.id, counted || this.sent.get(record.id) === true);
  }
}
