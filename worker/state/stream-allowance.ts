// BigQuery allows a project 10,000 new write streams an hour. A sink's allowance is kept in its checkpoints, so that it
// holds across all its workers however often they restart, and so are the streams that a worker leaves to the next.
import { randomUUID } from 'node:crypto';
import type { Clock } from '../runtime/clock.ts';
import { Fault } from '../runtime/fault.ts';
import type { CheckpointRecord, IdleStream } from './checkpoint-format.ts';
import type { CheckpointLog } from './checkpoint-log.ts';
import { MAX_STREAM_IDLE_MS, STREAM_PRICE_MS } from './checkpoint-state.ts';

const STREAMS_IN_A_BURST = 1000;

export class StreamAllowance {
  readonly clock: Clock;
  private readonly checkpoints: CheckpointLog;
  /** Idle streams that this worker has asked for, so that two of its requests do not ask for one. */
  private readonly asked = new WeakSet<IdleStream>();

  /** Payments that Iggy may have taken without an answer. */
  private readonly unconfirmed: CheckpointRecord[] = [];

  constructor(checkpoints: CheckpointLog, clock: Clock) {
    this.checkpoints = checkpoints;
    this.clock = clock;
  }

  get hasRoom(): boolean {
    return this.checkpoints.state.streamsPaidUntil - this.clock.now() < STREAMS_IN_A_BURST * STREAM_PRICE_MS;
  }

  /** Pays for a new stream. Throws a Fault while the allowance is spent. */
  async pay(): Promise<void> {
    if (!this.hasRoom) {
      const message =
        "The sink has opened many write streams lately, and slows down to stay within the project's quota. See whether its workers keep crashing.";
      throw new Fault('QuotaExceeded', message, { transient: true });
    }
    const payment = this.unconfirmed.pop() ?? { type: 'stream', id: randomUUID(), at: this.clock.now() };
    await this.checkpoints.append(payment).catch((error: unknown) => {
      this.unconfirmed.push(payment);
      throw error;
    });
  }

  /** Gives a stream of the table that an earlier worker left, and that no other worker gets. */
  async take(tablePath: string): Promise<IdleStream | undefined> {
    const { checkpoints, asked, clock } = this;
    for (;;) {
      const idle = checkpoints.state.idleStreams.findLast(
        (each) =>
          each.stream.startsWith(`${tablePath}/`) &&
          clock.now() - each.usedAt < MAX_STREAM_IDLE_MS &&
          !asked.has(each),
      );
      if (!idle) return undefined;
      asked.add(idle);
      if (await checkpoints.append({ type: 'takeStream', id: randomUUID(), stream: idle.stream }))
        return idle;
    }
  }

  /** All the rows of these streams must be published, and the caller must never append to them again. */
  async leave(streams: IdleStream[]): Promise<void> {
    if (streams.length === 0) return;
    await this.checkpoints.append({ type: 'leaveStreams', id: randomUUID(), at: this.clock.now(), streams });
  }
}
