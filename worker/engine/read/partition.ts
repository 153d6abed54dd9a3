// Keeps one partition's lane filled, with new messages and with those that are due to be read again.
import { type PartitionInfo, unlessNotFound } from '../../iggy/client.ts';
import type { Page } from '../../iggy/page.ts';
import { Fault } from '../../runtime/fault.ts';
import type { Board, Tasks } from '../../runtime/tasks.ts';
import { Cursor } from '../../state/cursor.ts';
import { FIRST_COUNT } from '../../state/poll-size.ts';
import { describePartition, lastOffset } from '../../state/position.ts';
import { clip } from '../../state/runs.ts';
import { EVENT_MS, type Finding } from '../../status/problems.ts';
import type { Lane, Part } from '../buffer/lane.ts';
import type { Services } from '../services.ts';
import type { Intake } from './intake.ts';
import type { PartitionNews } from './news.ts';
import type { Polls } from './polls.ts';

export interface ReaderNeeds extends Pick<Services, 'spec' | 'iggy' | 'problems' | 'tally' | 'clock'> {
  readonly tasks: Tasks;
  readonly polls: Polls;
  readonly intake: Intake;
  countLanes(): number;
}

/**
 * A checkpoint names each message that is set aside, and trouble can set aside a poll of every partition. So that it
 * fits one request to Iggy, the polls of all partitions together ask for no more than this many.
 */
const MESSAGES_IN_ALL_POLLS = 1_000_000;

/** The first run of offsets from `expected` on that the page passes over. */
function firstGap(page: Page, expected: number): [from: number, to: number] | undefined {
  if (page.length === 0 || page.offset(page.length - 1) === expected + page.length - 1) return undefined;
  for (let index = 0; index < page.length; expected = page.offset(index++) + 1)
    if (page.offset(index) > expected) return [expected, page.offset(index) - 1];
  return undefined;
}

export class PartitionReader {
  private readonly needs: ReaderNeeds;
  private readonly lane: Lane;
  private readonly news: PartitionNews;
  private readonly board: Board;
  /** The bytes of the reply that is being read, or undefined while it waits for memory. */
  private admitted: number | undefined = 0;

  constructor(needs: ReaderNeeds, news: PartitionNews) {
    this.needs = needs;
    this.lane = news.lane;
    this.news = news;
    this.board = needs.problems.holding(() => [news.lane.source]);
  }

  /** The lane must be open. */
  async run(): Promise<never> {
    const { lane } = this;
    const { iggy, spec, tasks, polls, intake } = this.needs;
    const cursor = new Cursor(iggy, lane.source, lane.position, {
      maxCount: Math.min(spec.batch.maxRows, Math.ceil(MESSAGES_IN_ALL_POLLS / this.needs.countLanes())),
      incarnation: lane.incarnation,
      admit: (bytes) => this.admit(bytes),
    });
    const hasWork = (): boolean => lane.due.length > 0 || this.wantsNew();
    this.noteFutureStart();
    for (;;) {
      await tasks.until(lane.changes, () => this.news.latest !== undefined && lane.mayRead && hasWork());
      const parts = await tasks.retry(() => polls.run(() => this.poll(cursor)), { board: this.board });
      for (const part of parts) await intake.add(part);
    }
  }

  private wantsNew(): boolean {
    return !this.news.isCaughtUp && this.lane.mayReadNew;
  }

  /** A cursor keeps only the last of the replies that it reads in one call. */
  private async admit(bytes: number): Promise<void> {
    const { budget } = this.needs.polls;
    budget.release(this.admitted ?? 0);
    this.admitted = undefined;
    await budget.acquire(bytes);
    this.admitted = bytes;
  }

  private async poll(cursor: Cursor): Promise<Part[]> {
    const { tasks, polls } = this.needs;
    const { lane } = this;
    const { latest } = this.news;
    tasks.throwIfAborted();
    if (!latest || !lane.mayRead) return [];
    const unanswered = (): Fault | undefined =>
      this.admitted === undefined
        ? undefined
        : new Fault('IggyUnavailable', 'Iggy is slow to answer a poll. If this lasts, see its log and load.');
    const read = async (): Promise<Part[]> =>
      (lane.due.length > 0 && !this.wantsNew() && (await this.readAgain(cursor))) ||
      this.readOn(cursor, latest);
    try {
      const parts = await tasks.watch(read(), unanswered, this.board).catch(unlessNotFound);
      // The next reading of the topic tells whether it or just this partition is gone.
      if (!parts) this.news.update(undefined, Infinity);
      return parts ?? [];
    } finally {
      polls.budget.release(this.admitted ?? 0);
      this.admitted = 0;
    }
  }

  private async readOn(cursor: Cursor, partition: PartitionInfo): Promise<Part[]> {
    const { tasks, tally, clock } = this.needs;
    const { lane } = this;
    const { page, history } = await cursor.read(partition);
    tasks.throwIfAborted();
    const first = page.length > 0 ? page.offset(0) : undefined;
    const expected = lastOffset(lane.position) + 1;
    const hasMoved = cursor.position !== lane.position;
    if (history === 'changed') {
      lane.rewind(first ?? (hasMoved ? 0 : Infinity));
      this.warn(
        'HistoryChanged',
        (place) =>
          `The history of ${place} changed: it was purged, re-created or replaced by another topic, or Iggy lost its newest messages. Reading goes on with the first message not yet seen.`,
      );
    }
    // Where reading begins afresh, the offsets before the first message are no gap.
    this.noteGap(firstGap(page, history === 'changed' || expected === 0 ? (first ?? 0) : expected));
    if (history !== 'unknown' || hasMoved) lane.isVerified = history === 'same' || hasMoved;
    lane.position = cursor.position;
    lane.incarnation = cursor.incarnation;
    tally.read += page.length;
    this.news.notePoll(partition, page.length === 0);
    if (first !== undefined) return [lane.open({ page, isReread: false, readAt: clock.now() })];
    page.release();
    return [];
  }

  /** Gives undefined if a change of history has to be ruled out first. */
  private async readAgain(cursor: Cursor): Promise<Part[] | undefined> {
    const { tasks, clock, spec } = this.needs;
    const { lane } = this;
    const from = lane.due[0]!;
    const near = clip(lane.due, from, from + (lane.isProbing ? FIRST_COUNT : spec.batch.maxRows));
    const read = await cursor.reread(from, near.at(-1)! - from);
    tasks.throwIfAborted();
    if (!read) return undefined;
    const { page, length } = read;
    // Earlier messages that have become due meanwhile would be taken for missing.
    const isOvertaken = lane.due[0]! < from;
    if (length === 0 || isOvertaken) {
      if (!isOvertaken) lane.shelveDue();
      page.release();
      return [];
    }
    this.noteGap(page.offset(0) > from ? [from, page.offset(0) - 1] : undefined);
    return lane.reopen({ page, isReread: true, readAt: clock.now() }, length);
  }

  private noteGap(gap: [from: number, to: number] | undefined): void {
    if (!gap) return;
    this.warn(
      'OffsetGap',
      (place) =>
        `Offsets ${gap[0]} to ${gap[1]} of ${place} have no messages. Either retention removed them unread, or Iggy skipped the numbers after a crash.`,
    );
  }

  private noteFutureStart(): void {
    const { position } = this.lane;
    const waitMs = 'timestamp' in position ? Number(position.timestamp / 1000n) - this.needs.clock.now() : 0;
    if (waitMs < 60_000) return;
    const time = new Date(this.needs.clock.now() + waitMs).toISOString().slice(0, 16);
    this.warn(
      'StartInFuture',
      () =>
        `Reading is set to begin at ${time}Z, and skips every message before then. If that is not meant, correct spec.iggy.startFrom or replay from an earlier time.`,
      waitMs,
    );
  }

  private warn(reason: Finding['reason'], describe: (place: string) => string, forMs = EVENT_MS): void {
    const { lane, needs } = this;
    const message = describe(describePartition(lane.source));
    needs.problems.post(`${reason} ${lane.key}`, 'warning', [{ reason, message }], forMs);
  }
}
