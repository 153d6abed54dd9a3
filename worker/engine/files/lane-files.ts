// One lane's way into files: its messages go into an open draft, and closed drafts are written in their order.
import { asFault, Fault } from '../../runtime/fault.ts';
import type { Semaphore } from '../../runtime/semaphore.ts';
import type { Board, Tasks } from '../../runtime/tasks.ts';
import { within } from '../../runtime/timeout.ts';
import { partitionKey } from '../../state/position.ts';
import { fromSteps, toSteps } from '../../state/runs.ts';
import { countMessages, divide, slice } from '../buffer/chunk.ts';
import { type Lane, type Part, settleAll, type Trouble } from '../buffer/lane.ts';
import type { Committer } from '../commit/committer.ts';
import type { RejectedMessage } from '../destination.ts';
import type { Rejections } from '../reject/rejections.ts';
import type { Services } from '../services.ts';
import { Contents, NO_COUNTS, type Share } from './contents.ts';
import type { Appended, File, FileOutcome, FileStore } from './store.ts';

export interface FileNeeds extends Pick<Services, 'spec' | 'problems' | 'tally' | 'clock'> {
  readonly store: FileStore;
  readonly tasks: Tasks;
  readonly rejections: Rejections;
  readonly committer: Pick<Committer, 'claim'>;
}

interface Needs extends FileNeeds {
  readonly uploads: Semaphore;
  /** This is called when a draft has grown, or has been written or given up. */
  onChange(event: 'grown' | 'gone'): void;
}

/** One closed draft is being written, and one waits. */
const MAX_CLOSED = 2;
/** Messages wait this long in memory for a draft, and are then given back to be read again. */
const PATIENCE_MS = 2000;
/** A call counts as stalled after this long, and a second more for each megabyte that it sends. */
const STALL_MS = 10_000;
/** A checkpoint names the messages of a claimed file, and has to fit one request to Iggy. */
const MAX_BOUNDS = 100_000;

export class LaneFiles {
  readonly lane: Lane;
  open: Contents | undefined;
  closed: Contents[] = [];
  /** When the oldest message that is in no closed draft was first known of. */
  since: number | undefined;
  /** What a message has lately taken in a draft. */
  messageBytes = 0;
  private readonly needs: Needs;
  private readonly board: Board;
  private readonly halts: boolean;
  private writing: Promise<void> | undefined;
  private isResolving = false;

  constructor(needs: Needs, lane: Lane) {
    this.needs = needs;
    this.lane = lane;
    this.halts = needs.spec.rejected.action === 'halt';
    this.board = needs.problems.holding(() => [lane.source]);
  }

  /** The drafts, the oldest first. */
  get drafts(): Contents[] {
    return this.closed.concat(this.open ?? []);
  }

  get hasRoom(): boolean {
    return this.closed.length < MAX_CLOSED && !this.isResolving;
  }

  /** The messages of a lane must be added in turn. */
  async add(arrived: Part): Promise<void> {
    const { lane } = this;
    for (let part: Part | undefined = arrived; part;) {
      if (!this.open && !this.hasRoom) await within(PATIENCE_MS, this.writing!).catch(() => {});
      const prepared = await this.ask(() => this.needs.store.prepare());
      if ('fault' in prepared) return lane.setAside(part, prepared);
      if (!lane.admit(part)) return;
      if (!this.open && !this.hasRoom) return lane.repeat(part);
      part = this.withoutFiled(part);
      const appended: Appended | undefined = part && this.append(part);
      if (!part || !appended) return;
      const [rejection] = appended.rejected;
      if (rejection && this.halts) return this.halt(part, rejection);
      part = slice([part], appended.groups.length)[0];
    }
  }

  close(): void {
    const { open } = this;
    this.open = this.since = undefined;
    if (open) this.closed.push(open);
    this.writeNext();
  }

  /** Finds out what became of the lane's claimed file. Until then its messages must not be read again. */
  async resolveClaim(): Promise<void> {
    const { lane, board } = this;
    const { tasks, store } = this.needs;
    const file = lane.claim?.file;
    if (file === undefined) return;
    const outcome = await tasks.retry(() => store.resolve(file), { board, slow: this.slow() });
    tasks.throwIfAborted();
    // A change of history may have ended the claim meanwhile.
    if (!lane.claim || outcome.kind === 'absent') return;
    if (outcome.kind === 'exists') lane.filed = outcome.filed;
    else this.settleStored({ ...NO_COUNTS, ...lane.claim.counts, offsets: fromSteps(lane.claim.offsets) });
  }

  /** The next checkpoint must say so, or a successor would go back to a key that the store refuses. */
  private dropClaim(): void {
    this.lane.claim = undefined;
    this.lane.version++;
  }

  private settleStored({ offsets, stored, storedBytes, skipped }: Share): void {
    const { tally } = this.needs;
    tally.stored += stored;
    tally.storedBytes += storedBytes;
    tally.skipped += skipped;
    this.dropClaim();
    this.lane.settleOffsets(offsets);
  }

  /** Settles the messages that a file holds already, and gives the others. */
  private withoutFiled(part: Part): Part | undefined {
    const { filed } = this.lane;
    if (!filed || filed.source !== partitionKey(part.page.source)) return part;
    if (part.page.offset(part.indexes[0]!) > filed.through.offset) return part;
    // Both must agree, since offsets start again after a purge and a clock can be set back.
    const [stored, [others]] = divide(
      [part],
      ({ page }, index) =>
        page.offset(index) >= filed.from &&
        page.offset(index) <= filed.through.offset &&
        page.timestamp(index) <= filed.through.timestamp,
    );
    this.needs.tally.stored += countMessages(stored);
    this.needs.tally.storedBytes += stored[0]?.bytes ?? 0;
    settleAll(stored);
    return others;
  }

  /** The messages before the rejected one go into a draft first, since a halted lane takes none. */
  private async halt(part: Part, rejection: RejectedMessage): Promise<void> {
    for (const before of slice([part], 0, rejection.index)) await this.add(before);
    const rest = slice([part], rejection.index);
    if (this.lane.admit(rest[0]!)) this.needs.rejections.add(rest, [{ ...rejection, index: 0 }]);
  }

  /** Gives undefined if the draft has failed, and the messages are set aside. */
  private append(part: Part): Appended | undefined {
    const { lane, needs } = this;
    const { store, rejections, tally } = needs;
    if (this.open?.isStale) this.close();
    let appended;
    try {
      this.open ??= new Contents(
        lane,
        store.draft({ source: part.page.source, ...part.page.mark(part.indexes[0]!) }, lane.claim?.file),
      );
      const offered = slice([part], 0, store.rotation.maxMessages - this.open.count)[0]!;
      appended = this.open.draft.append(offered, this.halts);
    } catch (error) {
      const trouble = { fault: asFault(error) };
      this.giveUp(this.open ? [this.open] : [], trouble);
      lane.setAside(part, trouble);
      return undefined;
    }
    const { open } = this;
    const { rejected } = appended;
    this.since ??= part.chunk.readAt;
    if (!this.halts && rejected.length > 0) rejections.reject([part], rejected);
    tally.skipped += open.note(part, appended);
    if (open.count > 0) this.messageBytes = open.draft.bytes / open.count;
    if (open.draft.isFull || open.count >= store.rotation.maxMessages || open.bounds > MAX_BOUNDS)
      this.close();
    needs.onChange('grown');
    return appended;
  }

  private writeNext(): void {
    const { tasks, uploads } = this.needs;
    const [contents] = this.closed;
    if (this.writing || !contents) return;
    this.writing = tasks.start(async () => {
      try {
        await uploads.run(() => this.write(contents));
        if (this.isResolving) await this.resolveClaim();
      } finally {
        contents.draft.discard();
        this.closed = this.closed.filter((other) => other !== contents);
        this.writing = undefined;
        this.isResolving = false;
        this.needs.onChange('gone');
        this.writeNext();
      }
    });
  }

  private async write(contents: Contents): Promise<void> {
    const { lane } = this;
    const { tasks, committer } = this.needs;
    tasks.throwIfAborted();
    for (const groups of contents.draft.plan()) {
      const finished = await this.ask(() => contents.draft.finish(groups), contents.draft.bytes);
      if ('fault' in finished) return this.fail(finished);
      const file = finished.value;
      if (file.claim !== undefined) {
        const { offsets, ...counts } = contents.sum(groups);
        await committer.claim(lane, { file: file.claim, offsets: toSteps(offsets), counts });
      }
      const sent = await this.ask(() => this.send(file), file.bytes);
      if ('fault' in sent) {
        if (!file.isInDoubt) this.dropClaim();
        return this.fail(sent);
      }
      // Iggy's history may have changed during the upload.
      const share = contents.sum(groups);
      if (sent.value.kind === 'exists' && share.offsets.length > 0) lane.filed = sent.value.filed;
      // The later drafts go too, since each must begin where the file before it ends.
      if (sent.value.kind !== 'stored') return this.giveUp(this.all());
      contents.forget(groups);
      this.settleStored(share);
    }
  }

  private async send(file: File): Promise<FileOutcome> {
    const { tally, clock } = this.needs;
    const sentAt = clock.now();
    try {
      const outcome = await file.send();
      tally.onRequest(outcome.kind === 'absent' ? 'blocked' : outcome.kind, clock.now() - sentAt);
      return outcome;
    } catch (error) {
      tally.onRequest(asFault(error).transient ? 'tryAgain' : 'blocked', clock.now() - sentAt);
      throw error;
    }
  }

  private fail(trouble: Trouble): void {
    this.isResolving = true;
    this.giveUp(this.all(), trouble);
  }

  private all(): Contents[] {
    return this.closed.splice(0).concat(this.open ?? []);
  }

  /** The drafts, of which the open one is the last, leave the disk. Their messages are read again. */
  private giveUp(drafts: readonly Contents[], trouble?: Trouble): void {
    this.open = this.since = undefined;
    this.needs.onChange('gone');
    for (const contents of drafts) {
      contents.draft.discard();
      this.lane.repeatOffsets(contents.sum().offsets, trouble);
    }
  }

  private ask<T>(call: () => Promise<T>, bytes = 0): Promise<{ value: T } | { fault: Fault }> {
    const { tasks } = this.needs;
    return tasks.watch(tasks.tryQuickly(call), () => this.slow(), this.board, STALL_MS + bytes / 1000);
  }

  private slow(): Fault {
    const message = `${this.needs.store.name} is slow to answer. Its messages wait, and are sent again after retry.requestTimeout.`;
    return new Fault('DestinationUnavailable', message);
  }
}
