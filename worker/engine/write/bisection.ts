// Carries out the search for the rows that one target refuses without naming them. `Blame` makes the decisions.
import { Page } from '../../iggy/page.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { Tasks } from '../../runtime/tasks.ts';
import { countMessages, divide, messagesOf, slice } from '../buffer/chunk.ts';
import { type Lane, lanesOf, type Part, setAllAside } from '../buffer/lane.ts';
import type { Outcome } from '../destination.ts';
import type { Rejections } from '../reject/rejections.ts';
import type { Suspicion, Ticket } from './blame.ts';
import type { Calls } from './calls.ts';
import type { Batch, Queue } from './queue.ts';

type Refused = Extract<Outcome, { kind: 'refused' }>;

interface Needs {
  readonly tasks: Tasks;
  readonly clock: Clock;
  readonly rejections: Rejections;
  /** All targets share the memory that is left for their controls. */
  readonly controls: { freeBytes: number };
  readonly calls: Calls;
  readonly queue: Queue;
  requeue(batch: Batch): void;
}

/** Messages that wait for the target to accept a request that is sent after `after`. */
interface Waiting {
  readonly batch: Batch;
  readonly refusal: Refused;
  readonly after: number;
  /** Whether only a control will do, and they are then rejected. */
  readonly isToVerify: boolean;
}

/** Evidence that is already on its way arrives within this time, and the status need not mention the wait. */
const GRACE_MS = 1000;
/** An old row may no longer fit, as when its partition has expired. */
const CONTROL_LIFE_MS = 60_000;

/** Lanes are parted first, so that the rows of one do not wait for the search in another. */
function halves(parts: readonly Part[]): Part[][] {
  const lanes = [...lanesOf(parts)];
  const half = countMessages(parts) >> 1;
  if (lanes.length <= 1) return [slice(parts, 0, half), slice(parts, half)];
  const early = new Set(lanes.slice(0, lanes.length >> 1));
  return [true, false].map((isEarly) => parts.filter(({ chunk }) => early.has(chunk.lane) === isEarly));
}

export class Bisection {
  private readonly needs: Needs;
  /** A message that the target has accepted, where the target has dry runs. */
  private control: { readonly page: Page; readonly keptAt: number } | undefined;
  private waiting: Waiting[] = [];
  private isControlling = false;
  private isTiming = false;
  /** The lanes whose messages were set aside for want of evidence, and since when those are suspected. */
  private readonly held = new Map<Lane, number>();

  constructor(needs: Needs) {
    this.needs = needs;
  }

  /** Call it before the parts are settled. */
  stored(ticket: Ticket, parts: readonly Part[], hasDryRuns: boolean): void {
    if (hasDryRuns) this.keepControl(parts);
    this.accepted(ticket, false);
    for (const lane of this.held.keys()) {
      if (lane.trouble?.needsEvidence) lane.noteEvidence();
      else this.held.delete(lane);
    }
  }

  /** Returns the batch if its request is to be sent again at once. */
  refused(ticket: Ticket, batch: Batch, refusal: Refused): Batch | undefined {
    const { parts } = batch;
    const count = countMessages(parts);
    const before = batch.suspicion ?? this.earlierSuspicion(parts);
    const { action, suspicion } = this.needs.queue.blame.refused(
      ticket,
      count,
      before,
      this.control !== undefined,
    );
    const suspects = { ...batch, suspicion, refusal: refusal.fault };
    for (const part of parts) part.chunk.lane.noteRefusal(part);
    if (action === 'resend') return suspects;
    if (action === 'split') this.resume(suspects);
    else if (action === 'reject') this.reject(parts, refusal);
    else this.wait(action === 'sample' ? this.sample(suspects) : suspects, refusal, action === 'verify');
    return undefined;
  }

  /** A dry run has taken the batch's one message, so it gets one more attempt, and then waits for the next retry. */
  cleared({ parts, isCleared, refusal }: Batch): void {
    if (isCleared) setAllAside(parts, { fault: refusal! });
    else this.needs.requeue({ parts, isCleared: true });
  }

  private earlierSuspicion(parts: readonly Part[]): Suspicion | undefined {
    const since = Math.max(
      ...parts.map(({ chunk }) => (chunk.isReread && this.held.get(chunk.lane)) || Infinity),
    );
    return since < Infinity ? { since } : undefined;
  }

  private accepted(ticket: Ticket, isControl: boolean): void {
    const { waiting } = this;
    this.needs.queue.blame.accepted(ticket);
    this.waiting = [];
    for (const each of waiting) {
      if (each.after > ticket.sentAt || (each.isToVerify && !isControl)) this.waiting.push(each);
      else if (each.isToVerify) this.reject(each.batch.parts, each.refusal);
      else this.resume(each.batch);
    }
  }

  private resume(batch: Batch): void {
    for (const parts of halves(batch.parts).reverse()) this.needs.requeue({ ...batch, parts });
  }

  /** Sends the last message alone, where a run of bad ones has most likely ended, and any other. Returns the rest. */
  private sample(batch: Batch): Batch {
    const { parts } = batch;
    const last = countMessages(parts) - 1;
    const other = Math.floor(Math.random() * last);
    for (const place of [other, last])
      this.needs.requeue({ ...batch, parts: slice(parts, place, place + 1) });
    return { ...batch, parts: [...slice(parts, 0, other), ...slice(parts, other + 1, last)] };
  }

  private reject(
    parts: readonly Part[],
    { detail }: Refused,
    reason = 'The destination refused this row alone, while it accepted others',
  ): void {
    const rejection = { cause: 'refusedByDestination', column: null, reason, detail } as const;
    this.needs.rejections.add(
      parts,
      Array.from({ length: countMessages(parts) }, (_, index) => ({ ...rejection, index })),
    );
  }

  private wait(batch: Batch, refusal: Refused, isToVerify: boolean): void {
    const { tasks } = this.needs;
    this.waiting.push({ batch, refusal, after: this.needs.queue.blame.tick(), isToVerify });
    if (!this.isControlling) tasks.run(() => this.sendControls());
    if (!this.isTiming) tasks.run(() => this.giveUpInTime());
  }

  private async sendControls(): Promise<void> {
    const { queue, calls } = this.needs;
    this.isControlling = true;
    while (this.control && this.waiting.length > 0) {
      const ticket = queue.blame.sending();
      const parts = this.waiting.flatMap(({ batch }) => batch.parts);
      const { page } = this.control;
      const isAccepted = await calls.accepts(queue, parts, page);
      if (isAccepted) {
        this.accepted(ticket, true);
      } else if (await calls.accepts(queue, parts, page)) {
        // The first refusal was a dead stream's, so those before it prove nothing either, and the search begins again.
        for (const { batch } of this.waiting.splice(0)) this.needs.requeue({ parts: batch.parts });
      } else {
        queue.blame.controlRefused();
        this.dropControl();
        this.setWaitingAside();
      }
    }
    this.isControlling = false;
  }

  private async giveUpInTime(): Promise<void> {
    const { queue } = this.needs;
    this.isTiming = true;
    while (this.waiting.length > 0) {
      const start = this.needs.queue.blame.tick();
      await this.needs.tasks.pause(GRACE_MS);
      const isIdle = !this.isControlling && queue.inFlight === 0 && queue.isEmpty;
      if (isIdle && this.waiting.some(({ after }) => after < start)) this.setWaitingAside();
    }
    this.isTiming = false;
  }

  private setWaitingAside(): void {
    for (const { batch, refusal } of this.waiting.splice(0)) {
      // A letter that the destination refused before loses nothing by going back, and so needs no evidence.
      const [again, parts] = divide(
        batch.parts,
        ({ nextLetters }, index) => nextLetters?.[index]!.wasRefused === true,
      );
      this.reject(again, refusal, 'The destination refused this row again');
      for (const lane of lanesOf(parts))
        this.held.set(lane, Math.max(batch.suspicion!.since, this.held.get(lane) ?? 0));
      setAllAside(parts, { fault: refusal.fault, needsEvidence: true });
    }
  }

  private keepControl(parts: readonly Part[]): void {
    const { controls, clock } = this.needs;
    const first = slice(parts, 0, 1);
    const isFresh =
      this.control && (this.isControlling || clock.now() - this.control.keptAt < CONTROL_LIFE_MS);
    if (isFresh || first[0]!.bytes > controls.freeBytes) return;
    this.dropControl();
    this.control = { page: Page.of(messagesOf(first)), keptAt: clock.now() };
    controls.freeBytes -= this.control.page.footprint;
    // Messages that waited for any acceptance need not wait for one more.
    if (this.waiting.length > 0) this.needs.tasks.run(() => this.sendControls());
  }

  private dropControl(): void {
    this.needs.controls.freeBytes += this.control?.page.footprint ?? 0;
    this.control = undefined;
  }
}
