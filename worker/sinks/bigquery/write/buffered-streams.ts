// Under exactlyOnce, a stream has one request under way, at the offset behind its last acknowledged row. If a request's
// fate is unknown, sending it again at that offset settles the matter. Where other rows turn out to be there, the
// stream is given up: rows past its last receipt are never flushed, and so never seen.
import type { Receipt } from '../../../engine/destination.ts';
import type { TableName } from '../../../google/table.ts';
import { MAX_STREAM_IDLE_MS } from '../../../state/checkpoint-state.ts';
import type { StreamAllowance } from '../../../state/stream-allowance.ts';
import type { Rows } from './append-request.ts';
import {
  type Append,
  type Appended,
  type Appender,
  createStream,
  isStreamGone,
  isTransient,
  unusableStream,
} from './appender.ts';
import { type Channels, GIVEN_UP } from './channels.ts';
import type { ConnectionPool } from './connection-pool.ts';
import { type Failure, tablePath } from './wire.ts';

interface BufferedStreamsOptions {
  readonly channels: Channels;
  readonly connections: ConnectionPool;
  /** There may be this many streams beyond one for each table. */
  readonly spareStreams: number;
  readonly allowance: StreamAllowance;
}

interface Stream {
  readonly name: string;
  /** `rows` counts the rows that have been acknowledged, and `published` those that have been flushed. */
  rows: number;
  published: number;
  usedAt: number;
  /** This request may have left rows after `rows`. It is UNKNOWN if any request may have. */
  unconfirmed?: object | undefined;
  isDead?: boolean;
}

/** A slot lets one request at a time append to a table. It gets a stream when it needs one. */
interface Slot {
  stream?: Stream | undefined;
  shape?: string;
  /** The allowance has already been charged for the slot's next stream. */
  isPaid?: boolean;
}

const UNKNOWN = {};

class Slots {
  isAbandoned = false;
  readonly tables = new Map<string, { readonly free: Slot[]; readonly waiting: ((slot: Slot) => void)[] }>();
  private spare: number;

  constructor(spare: number) {
    this.spare = spare;
  }

  /** Prefers the slot on which the request is unconfirmed, and then one whose connection has the shape already. */
  take(table: string, shape: string, request: object, mayGrow: boolean): Slot | Promise<Slot> {
    const slots = this.tables.get(table);
    if (!slots) {
      this.tables.set(table, { free: [], waiting: [] });
      return {};
    }
    const { free, waiting } = slots;
    const best = [
      free.findIndex(({ stream }) => stream?.unconfirmed === request),
      free.findLastIndex((slot) => slot.shape === shape && !slot.stream?.unconfirmed),
    ].find((index) => index >= 0);
    if (best !== undefined) return free.splice(best, 1)[0]!;
    if (this.spare === 0 || !mayGrow) return free.shift() ?? new Promise((resolve) => waiting.push(resolve));
    this.spare--;
    return {};
  }

  release(table: string, slot: Slot): void {
    const { free, waiting } = this.tables.get(table)!;
    const next = waiting.shift();
    if (next) next(slot);
    else free.push(slot);
  }

  abandon(): void {
    this.isAbandoned = true;
    for (const { waiting } of this.tables.values()) for (const wake of waiting.splice(0)) wake({});
  }
}

export class BufferedStreams implements Appender {
  private readonly options: BufferedStreamsOptions;
  private readonly streams = new Map<string, Stream>();
  private slots: Slots;

  constructor(options: BufferedStreamsOptions) {
    this.options = options;
    this.slots = new Slots(options.spareStreams);
  }

  request(table: TableName, rows: Rows, count: number): Append {
    const { slots } = this;
    const path = tablePath(table);
    const request = {};
    let last: Stream | undefined;
    return {
      send: async () => {
        if (slots.isAbandoned) return { failure: GIVEN_UP };
        const slot = await slots.take(path, rows.shape, request, this.options.allowance.hasRoom);
        try {
          const failure = slots.isAbandoned ? undefined : await this.provideStream(path, slot);
          if (failure || slots.isAbandoned) return { failure: failure ?? GIVEN_UP };
          slot.shape = rows.shape;
          last = slot.stream!;
          return await this.append(last, request, rows, count);
        } finally {
          slots.release(path, slot);
        }
      },
      blameStream: () => {
        if (last) last.isDead = true;
      },
    };
  }

  noteFlush({ stream: name, rows }: Receipt, result: 'published' | 'gone'): void {
    const stream = this.streams.get(name);
    if (stream && result === 'gone') stream.isDead = true;
    else if (stream) stream.published = Math.max(stream.published, rows);
  }

  abandon(): void {
    this.slots.abandon();
    this.slots = new Slots(this.options.spareStreams);
    this.streams.clear();
    this.options.connections.cancelAll();
  }

  /** Leaves the streams whose rows are all visible to the next worker, so that a rollout opens no new ones. */
  async handOver(): Promise<void> {
    const idle = [...this.slots.tables.values()]
      .flatMap(({ free }) => free.flatMap(({ stream }) => stream ?? []))
      .filter(({ rows, published, isDead }) => rows === published && !isDead);
    this.abandon();
    await this.options.allowance.leave(
      idle.map(({ name, rows, usedAt }) => ({ stream: name, rows, usedAt })),
    );
  }

  private async provideStream(path: string, slot: Slot): Promise<Failure | undefined> {
    const { channels, allowance } = this.options;
    const old = slot.stream;
    if (old && !old.isDead && allowance.clock.now() - old.usedAt < MAX_STREAM_IDLE_MS) return undefined;
    if (old) this.streams.delete(old.name);
    slot.stream = undefined;

    const idle = await allowance.take(path);
    if (idle) {
      const { stream: name, rows, usedAt } = idle;
      slot.stream = { name, rows, published: rows, usedAt, unconfirmed: UNKNOWN };
    } else {
      // Attempts that fail are paced by the engine, so an outage does not use up the allowance.
      if (!slot.isPaid) await allowance.pay();
      slot.isPaid = true;
      const answer = await createStream(channels, path);
      if ('failure' in answer) return answer.failure;
      slot.isPaid = false;
      slot.stream = { name: answer.reply.name, rows: 0, published: 0, usedAt: allowance.clock.now() };
    }
    this.streams.set(slot.stream.name, slot.stream);
    return undefined;
  }

  private async append(stream: Stream, request: object, rows: Rows, count: number): Promise<Appended> {
    const answer = await this.options.connections.append(stream.name, rows, stream.rows);
    if ('reply' in answer || (answer.failure.code === 'ALREADY_EXISTS' && stream.unconfirmed === request)) {
      stream.rows += count;
      stream.usedAt = this.options.allowance.clock.now();
      stream.unconfirmed = undefined;
      const schemaChanged = 'reply' in answer && answer.reply.updatedSchema !== undefined;
      return { schemaChanged, receipt: { stream: stream.name, rows: stream.rows } };
    }
    const { failure } = answer;
    const { code } = failure;
    if (isTransient(failure))
      stream.unconfirmed = (stream.unconfirmed ?? request) === request ? request : UNKNOWN;
    // A stream that has died while idle may say so with no more than this code. On a new one it has another cause.
    const mayBeDead = code === 'FAILED_PRECONDITION';
    const isUnusable = isStreamGone(failure) || code === 'ALREADY_EXISTS' || code === 'OUT_OF_RANGE';
    stream.isDead ||= isUnusable || mayBeDead;
    return isUnusable || (mayBeDead && stream.rows > 0) ? unusableStream(failure) : answer;
  }
}
