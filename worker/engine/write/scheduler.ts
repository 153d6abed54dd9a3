// Decides which queue gets the next batch. Targets take turns at a fixed number of batches and bytes in flight.
import type { Tasks } from '../../runtime/tasks.ts';
import type { Budget } from '../buffer/budget.ts';
import type { Encoder } from '../destination.ts';
import type { DeadLetters } from '../reject/dead-letters.ts';
import type { Services } from '../services.ts';
import type { Batch, Queue } from './queue.ts';

interface Needs extends Pick<Services, 'spec' | 'clock'> {
  readonly tasks: Tasks;
  readonly budget: Budget;
  /** Rejections take more memory than small messages do, so they pause encoding as requests do. */
  readonly deadLetters: Pick<DeadLetters, 'bytes'>;
  /** Whether Iggy has more messages that are about to be read. */
  isReading(): boolean;
  /** Encodes the batch before it first waits, and sees it through. */
  write(queue: Queue, encoder: Encoder, batch: Batch): Promise<void>;
}

/** While more is being read, a small batch waits this long to grow. */
const LINGER_MS = 200;
/** With this share of the memory in use, the fullest queue no longer waits to grow. */
const CROWDED = 0.75;
/** While a target does not answer, the others get this share of every limit on top of what is in use. */
const SHARE_BESIDE_A_STALL = 0.5;

export class Scheduler {
  /** The size of the requests that have been encoded and not released, with the rejections that came with them. */
  requestBytes = 0;
  /** The payload bytes that make a batch of rows. */
  readonly batchBytes: number;
  private readonly needs: Needs;
  /** The queues that have messages and an encoder, in the order of their turns. */
  private readonly ready = new Map<Queue, Encoder>();
  private inFlight = 0;
  private maxInFlight: number;
  private maxRequestBytes: number;
  private stalls = 0;
  private hasAlarm = false;

  constructor(needs: Needs) {
    const { maxRequestBytes, maxBufferedBytes, maxInFlight } = needs.spec.batch;
    this.needs = needs;
    this.maxInFlight = maxInFlight;
    this.maxRequestBytes = maxBufferedBytes;
    this.batchBytes = Math.min(maxRequestBytes / 2, maxBufferedBytes / maxInFlight);
  }

  has(queue: Queue): boolean {
    return this.ready.has(queue);
  }

  offer(queue: Queue, encoder: Encoder): void {
    this.ready.set(queue, encoder);
    this.pump();
  }

  countStalls(change: 1 | -1): void {
    const { budget, spec } = this.needs;
    this.stalls += change;
    if (this.stalls > 0 && this.stalls - change > 0) return;
    const ceiling = (limit: number, used: number): number =>
      this.stalls === 0 ? limit : Math.max(limit, used) + limit * SHARE_BESIDE_A_STALL;
    budget.setCeiling(ceiling(budget.limit, budget.used));
    this.maxRequestBytes = ceiling(budget.limit, this.requestBytes);
    this.maxInFlight = ceiling(spec.batch.maxInFlight, this.inFlight);
    this.pump();
  }

  /** Starts batches, as far as there is room. Call it after any change. */
  pump(): void {
    for (let queue = this.next(); queue; queue = this.next()) this.start(queue);
    if (this.ready.size > 0) this.setAlarm();
  }

  private next(): Queue | undefined {
    const { budget, deadLetters, clock, tasks } = this.needs;
    if (this.ready.size === 0 || this.inFlight >= this.maxInFlight) return undefined;
    if (this.requestBytes + deadLetters.bytes >= this.maxRequestBytes) return undefined;
    const isUrgent = tasks.stopping || !this.needs.isReading();
    const readBy = clock.now() - LINGER_MS;
    let fullest: Queue | undefined;
    for (const queue of this.ready.keys()) {
      if (queue.isEmpty) this.ready.delete(queue);
      if (queue.count > (fullest?.count ?? 0)) fullest = queue;
      if (!this.mayStart(queue)) continue;
      if (this.takesSuspects(queue) || (queue.first && (isUrgent || this.isDue(queue, readBy)))) return queue;
    }
    const isCrowded = budget.used >= budget.limit * CROWDED;
    return isCrowded && fullest && this.mayStart(fullest) ? fullest : undefined;
  }

  private mayStart(queue: Queue): boolean {
    return !queue.stall && (queue.inFlight === 0 || !queue.isFailing);
  }

  /** The search for refused rows leaves half the batches in flight to other messages. */
  private takesSuspects(queue: Queue): boolean {
    return queue.hasSuspects && queue.suspectsInFlight < this.needs.spec.batch.maxInFlight / 2;
  }

  private isDue({ first, count, bytes }: Queue, readBy: number): boolean {
    const { spec } = this.needs;
    const { lane, readAt } = first!.chunk;
    if (readAt <= readBy || (lane.trouble && lane.due.length === 0)) return true;
    return count >= spec.batch.maxRows || bytes >= this.batchBytes;
  }

  private start(queue: Queue): void {
    const { spec, tasks } = this.needs;
    const encoder = this.ready.get(queue)!;
    const suspects = this.takesSuspects(queue) ? 1 : 0;
    const batch = suspects ? queue.takeSuspects() : queue.take(spec.batch.maxRows, this.batchBytes);
    const count = (change: 1 | -1): void => {
      this.inFlight += change;
      queue.inFlight += change;
      queue.suspectsInFlight += change * suspects;
    };
    this.ready.delete(queue);
    count(1);
    tasks.run(() =>
      this.needs.write(queue, encoder, batch).finally(() => {
        count(-1);
        this.pump();
      }),
    );
  }

  /** Messages that wait grow old with no other event. */
  private setAlarm(): void {
    const { tasks } = this.needs;
    if (this.hasAlarm || tasks.stopping) return;
    this.hasAlarm = true;
    tasks.run(async () => {
      await tasks.pause(LINGER_MS / 4);
      this.hasAlarm = false;
      this.pump();
    });
  }
}
