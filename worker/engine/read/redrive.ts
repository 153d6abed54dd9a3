// Feeds dead letters to the sink again, through a lane of the dead-letter topic.
import type { WorkerReport } from '../../../crds/report.ts';
import { unlessNotFound } from '../../iggy/client.ts';
import type { Page } from '../../iggy/page.ts';
import type { Tasks } from '../../runtime/tasks.ts';
import { partitionInfo } from '../../state/cursor.ts';
import { rejectionOf } from '../../state/dead-letter-format.ts';
import { findLettersAt, type FoundLetter, LetterReader } from '../../state/dead-letter-reader.ts';
import { isAhead, type Mark, nextOffset, partitionKey } from '../../state/position.ts';
import type { Place } from '../../state/redrives.ts';
import { clip } from '../../state/runs.ts';
import type { Budget } from '../buffer/budget.ts';
import { divide } from '../buffer/chunk.ts';
import { type Lane, settleAll } from '../buffer/lane.ts';
import { canDoWithoutCheckpoints, checkpointsUnavailable } from '../commit/own-topics.ts';
import { bytesOf, isLarge, PAGE_BYTES, withPageOf } from '../reject/letter-pages.ts';
import type { Rejections } from '../reject/rejections.ts';
import type { Services } from '../services.ts';
import type { Intake } from './intake.ts';

interface Needs extends Pick<
  Services,
  'spec' | 'iggy' | 'consumer' | 'checkpoints' | 'redrives' | 'destination' | 'tally' | 'clock'
> {
  readonly tasks: Tasks;
  readonly budget: Budget;
  readonly intake: Intake;
  readonly rejections: Rejections;
  addLane(place: Place): { readonly lane: Lane; readonly opened: Promise<void> };
}

const CHECK_EVERY_MS = 500;
const CHECK_WITHOUT_GRANT_MS = 60_000;
/** Due letters that lie further apart are read by separate polls. */
const REREAD_SPAN = 10_000;

export class Redrive {
  lane: Lane | undefined;
  private readonly needs: Needs;
  /** The pass under way. It outlasts retries, since a new one has to begin with the topic's first letter. */
  private pass: { readonly reader: LetterReader; unfed: FoundLetter[] } | undefined;

  constructor(needs: Needs) {
    this.needs = needs;
  }

  get status(): WorkerReport['redrive'] {
    const { asked: { requests = [] } = {}, latest, through } = this.needs.redrives;
    const wanted = this.needs.spec.rejected.redrive;
    const request = wanted !== undefined && requests.includes(wanted) ? wanted : latest;
    if (request === undefined) return undefined;
    const { lane } = this;
    const isDone = (mark: Mark): boolean =>
      lane?.isOpen === true && !isAhead(mark, lane.position) && lane.lag === 0;
    const finished = !through || isDone(through);
    if (through && !lane?.redriven) return { request, finished };
    const { fed = 0, rejected = 0 } = (lane?.redriven?.request === latest && lane?.redriven) || {};
    return { request, finished, stored: Math.max(0, fed - rejected - (lane?.unfinished ?? 0)), rejected };
  }

  /** The checkpoints must have been read, and are read again by the committer. */
  async run(): Promise<never> {
    const { tasks, redrives, destination } = this.needs;
    for (let known: Mark | undefined; ;) {
      const hasGrant = await tasks.retry(() => this.takeUpSpec(), { severity: 'warning' });
      // If Iggy loses the checkpoints during a pass, the pass still has to end. Its remaining letters wait on.
      const through = (known = redrives.through ?? known);
      const lane = through && (this.lane ?? (await this.open()));
      if (lane && (isAhead(through, lane.position) || lane.due.length > 0)) {
        // The cause was fixed a moment ago, perhaps in the table.
        await destination.open();
        await tasks.retry(() => this.feed(lane, through), { severity: 'warning' });
      }
      await tasks.pause(hasGrant ? CHECK_EVERY_MS : CHECK_WITHOUT_GRANT_MS);
    }
  }

  private async takeUpSpec(): Promise<boolean> {
    const { redrives, spec } = this.needs;
    const request = spec.rejected.redrive;
    try {
      if (request !== undefined && !redrives.asked?.requests.includes(request))
        await redrives.request(request);
      else if (!redrives.isRegistered) await redrives.register();
      return true;
    } catch (error) {
      if (request === undefined && canDoWithoutCheckpoints(spec, error)) return false;
      throw checkpointsUnavailable(this.needs, error);
    }
  }

  private async open(): Promise<Lane> {
    const { lane, opened } = this.needs.addLane(this.needs.redrives.place);
    this.lane = lane;
    await opened;
    lane.isVerified = true;
    return lane;
  }

  /** Feeds the letters up to the mark, the due ones first. */
  private async feed(lane: Lane, through: Mark): Promise<void> {
    this.beginCount(lane);
    while (lane.due.length > 0 || isAhead(through, lane.position)) {
      await this.awaitRoom(lane);
      await (lane.due.length > 0 ? this.feedDue(lane) : this.feedNew(lane, through));
    }
    this.pass = undefined;
  }

  private async awaitRoom(lane: Lane): Promise<void> {
    const { tasks, budget } = this.needs;
    await tasks.until(lane.changes, () => lane.mayRead);
    await budget.acquire(0);
    tasks.throwIfAborted();
  }

  /** Takes one step: it reads a page, or feeds a run of its letters, or ends the pass. */
  private async feedNew(lane: Lane, through: Mark): Promise<void> {
    const { iggy, consumer, redrives } = this.needs;
    if (!this.pass || this.pass.reader.isStale)
      this.pass = { reader: new LetterReader(iggy, lane.source, consumer), unfed: [] };
    const { pass } = this;
    const [next] = pass.unfed;
    const isCovered = ({ mark }: FoundLetter): boolean => !isAhead(mark, { after: through });
    if (next && isCovered(next))
      return this.feedRun(lane, pass.unfed, firstRun(pass.unfed, isCovered), through);
    const page =
      !next &&
      (await partitionInfo(iggy, lane.source)
        .then((partition) => pass.reader.readPage(partition))
        .catch(unlessNotFound));
    if (page) {
      const owns = redrives.ownership();
      pass.unfed = page.filter(({ part, mark }) => isAhead(mark, lane.position) && owns(part.topic));
    } else if (!pass.reader.isStale) {
      lane.position = { after: through };
      lane.unread = 0;
      lane.version++;
    }
  }

  /** Feeds the first of the due letters. It ends early if others become due, which may be earlier ones. */
  private async feedDue(lane: Lane): Promise<void> {
    const { timesDue } = lane;
    const { letters, end } = await this.readDue(lane);
    while (letters.length > 0) {
      await this.awaitRoom(lane);
      if (lane.timesDue !== timesDue) return;
      await this.feedRun(lane, letters, firstRun(letters));
    }
    if (lane.timesDue === timesDue) lane.forgetDue(end);
  }

  /** Reads about a page of due letters, which are all that Iggy has of those before `end`. */
  private async readDue({ source, due, position }: Lane): Promise<{ letters: FoundLetter[]; end: number }> {
    const letters: FoundLetter[] = [];
    const end = due[0]! + REREAD_SPAN;
    let bytes = 0;
    try {
      for await (const found of findLettersAt(this.needs.iggy, source, clip(due, 0, end))) {
        // After a purge, the offset may mean a letter that the lane has yet to reach.
        if (!isAhead(found.mark, position)) letters.push(found);
        if ((bytes += bytesOf(found)) >= PAGE_BYTES) return { letters, end: Number(found.mark.offset) + 1 };
      }
    } catch (error) {
      unlessNotFound(error);
    }
    return { letters, end };
  }

  /** A redrive that begins while another is under way goes on with that one's counts. */
  private beginCount(lane: Lane): void {
    const request = this.needs.redrives.latest ?? '';
    if (lane.redriven?.request !== request)
      lane.redriven = { fed: 0, rejected: 0, ...(lane.unfinished > 0 && lane.redriven), request };
  }

  /**
   * Feeds the run, and takes it off the front of the queue. It does neither if letters have become due while a large
   * one was loaded, since those come first. `through` is given for letters that the lane has not read before.
   */
  private feedRun(lane: Lane, queue: FoundLetter[], run: FoundLetter[], through?: Mark): Promise<void> {
    const { timesDue } = lane;
    return withPageOf(this.needs, lane.source, run, async (page) => {
      if (lane.timesDue !== timesDue || this.needs.tasks.stopping) return page?.release();
      queue.splice(0, run.length);
      if (through) lane.unread = Math.max(0, Number(through.offset - run.at(-1)!.mark.offset));
      if (page) await this.add(lane, run, page, !through);
    });
  }

  private async add(lane: Lane, letters: FoundLetter[], page: Page, isReread: boolean): Promise<void> {
    const { intake, rejections, redrives, tally, clock } = this.needs;
    const fates = letters.map((found) => redrives.fateOf(found));
    const offsets = Float64Array.from(letters, ({ mark }) => Number(mark.offset));
    const last = letters.at(-1)!.mark;
    if (!isReread) {
      if (offsets[0]! < Number(nextOffset(lane.position))) lane.rewind(offsets[0]!);
      lane.position = { after: last };
      const fed = fates.filter((fate) => fate === 'redrive').length;
      tally.read += fed;
      lane.redriven!.fed += fed;
    }
    const nextLetters = letters.map(({ part: { redrives: passed, rejectedAt, cause } }, index) => ({
      redrives: passed + 1,
      wasRefused: cause === 'refusedByDestination',
      ...(fates[index] === 'keep' && { rejectedAt, kept: true as const }),
    }));
    const all = lane.open({ page, offsets, nextLetters, isReread, readAt: clock.now() });
    lane.forgetDue(Number(last.offset) + 1);
    // A letter whose copy is pending may have that copy already, so a later pass must leave it to that copy.
    const [[fed], others] = divide(
      [all],
      (_, index) => fates[index] === 'redrive' || lane.pendingLetters.has(offsets[index]!),
    );
    const [[kept], discarded] = divide(others, (_, index) => fates[index] === 'keep');
    settleAll(discarded);
    if (kept)
      rejections.keep(
        kept,
        Array.from(kept.indexes, (index) => rejectionOf(letters[index]!.part)),
      );
    if (fed) await intake.add(fed);
  }
}

/** Gives the leading letters that make one page: a large one alone, or small ones of one source partition. */
function firstRun(
  letters: readonly FoundLetter[],
  isWanted = (_found: FoundLetter): boolean => true,
): FoundLetter[] {
  const first = letters[0]!;
  if (isLarge(first)) return [first];
  const source = partitionKey(first.part);
  let bytes = 0;
  const end = letters.findIndex((found) => {
    const isFull = bytes >= PAGE_BYTES;
    bytes += bytesOf(found);
    return isFull || isLarge(found) || partitionKey(found.part) !== source || !isWanted(found);
  });
  return letters.slice(0, end < 0 ? letters.length : end);
}
