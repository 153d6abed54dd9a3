// Sees each queued message through to stored, rejected or set aside.
import type { Tasks } from '../../runtime/tasks.ts';
import type { Budget } from '../buffer/budget.ts';
import { countMessages, divide, pick, slice } from '../buffer/chunk.ts';
import { lanesOf, type Part, setAllAside, settleAll } from '../buffer/lane.ts';
import type { Committer } from '../commit/committer.ts';
import type { Encoded, Encoder, Outcome, Target, WriteRequest } from '../destination.ts';
import { type DeadLetters, footprintOf } from '../reject/dead-letters.ts';
import type { Rejections } from '../reject/rejections.ts';
import type { Services } from '../services.ts';
import { Bisection } from './bisection.ts';
import { Calls } from './calls.ts';
import { type Batch, Queue } from './queue.ts';
import { Scheduler } from './scheduler.ts';

interface Needs extends Pick<Services, 'spec' | 'problems' | 'tally' | 'clock'> {
  readonly tasks: Tasks;
  readonly budget: Budget;
  readonly rejections: Rejections;
  readonly deadLetters: Pick<DeadLetters, 'bytes'>;
  readonly committer: Pick<Committer, 'hide'>;
  isReading(): boolean;
}

/** A batch ends with a whole poll, and rows may take more room than payloads, so its requests get this many times its bytes. */
const ENCODED_SHARE = 4;
const CONTROL_BYTES = 6 * 1024 * 1024;

/** Gives the messages that the encoder has taken, and has neither put into a request nor rejected. */
function skippedIn(parts: readonly Part[], { requests, rejected, taken }: Encoded): Part[] {
  if (requests.reduce((sum, { indexes }) => sum + indexes.length, rejected.length) === taken) return [];
  const handled = new Set(rejected.map(({ index }) => index));
  for (const { indexes } of requests) for (const index of Array.from(indexes)) handled.add(index);
  return divide(parts, (_chunk, _index, place) => !handled.has(place))[0];
}

export class Writer {
  readonly scheduler: Scheduler;
  private readonly needs: Needs;
  private readonly calls: Calls;
  private readonly queues = new Map<Target, Queue>();
  private readonly bisections = new Map<Queue, Bisection>();
  /** The queues that wait for their target's encoder. */
  private readonly opening = new Set<Queue>();
  private readonly controls = { freeBytes: CONTROL_BYTES };

  constructor(needs: Needs) {
    this.needs = needs;
    this.scheduler = new Scheduler({
      ...needs,
      write: (queue, encoder, batch) => this.write(queue, encoder, batch),
    });
    this.calls = new Calls({ ...needs, scheduler: this.scheduler });
  }

  add(routed: readonly { target: Target; part: Part }[]): void {
    for (const { target, part } of routed) {
      const queue = this.queues.get(target) ?? new Queue(target);
      this.queues.set(target, queue);
      if (queue.stall) setAllAside([part], queue.stall);
      else queue.add([part]);
      this.offer(queue);
    }
    this.scheduler.pump();
  }

  private requeue(queue: Queue, batch: Batch): void {
    queue.putBack(batch);
    this.offer(queue);
  }

  private offer(queue: Queue): void {
    const { scheduler, opening } = this;
    if (queue.isEmpty || opening.has(queue) || scheduler.has(queue)) return;
    opening.add(queue);
    this.needs.tasks.run(async () => {
      const encoder = await this.calls.ask(queue, [], () => queue.target.encoder());
      opening.delete(queue);
      if (encoder) scheduler.offer(queue, encoder);
      else this.offer(queue);
    });
  }

  private async write(queue: Queue, encoder: Encoder, batch: Batch): Promise<void> {
    const { scheduler } = this;
    const encoded = encoder.encode(batch.parts, ENCODED_SHARE * scheduler.batchBytes);
    queue.putBack({ ...batch, parts: slice(batch.parts, encoded.taken) });
    this.offer(queue);
    const bytes = encoded.requests.reduce(
      (sum, request) => sum + request.bytes,
      footprintOf(encoded.rejected),
    );
    scheduler.requestBytes += bytes;
    try {
      await this.deliver(queue, { ...batch, parts: slice(batch.parts, 0, encoded.taken) }, encoded);
    } finally {
      for (const request of encoded.requests) request.release();
      scheduler.requestBytes -= bytes;
    }
  }

  private async deliver(queue: Queue, batch: Batch, encoded: Encoded): Promise<void> {
    const { rejections, spec } = this.needs;
    const { parts } = batch;
    const { requests, rejected } = encoded;
    const isConfirmed = await this.calls.ask(queue, parts, () => encoded.confirm());
    if (isConfirmed === undefined) return;
    if (!isConfirmed) return this.requeue(queue, batch);
    if (rejected.length > 0 && spec.rejected.action === 'halt')
      return this.requeue(queue, { ...batch, parts: rejections.add(parts, rejected) });

    const sent = requests.map((request) => ({
      request,
      batch: { ...batch, parts: pick(parts, request.indexes) },
    }));
    const skipped = skippedIn(parts, encoded);
    this.needs.tally.skipped += countMessages(skipped);
    settleAll(skipped);
    if (rejected.length > 0) rejections.reject(parts, rejected);
    // Unlike Promise.all alone, this leaves nothing running when one fails.
    const sending = sent.map((each) => this.send(queue, each.request, each.batch));
    await Promise.allSettled(sending);
    await Promise.all(sending);
  }

  private async send(queue: Queue, request: WriteRequest, first: Batch): Promise<void> {
    const { parts } = first;
    const bisection = this.bisectionOf(queue);
    const dryRun = request.dryRun && { bytes: request.bytes, send: request.dryRun.bind(request) };
    for (let batch: Batch | undefined = first; batch;) {
      // A row that was refused alone goes on in dry runs, which rule out a stream that no longer works.
      const isDry = dryRun !== undefined && batch.suspicion?.aloneSince !== undefined;
      const { outcome, ticket } = await this.calls.send(queue, parts, isDry ? dryRun : request);
      if (outcome.kind === 'stored' && isDry) return bisection.cleared(batch);
      if (outcome.kind === 'stored') bisection.stored(ticket, parts, dryRun !== undefined);
      if (outcome.kind !== 'refused') return this.follow(queue, batch, outcome);
      batch = bisection.refused(ticket, batch, outcome);
    }
  }

  private follow(queue: Queue, batch: Batch, outcome: Exclude<Outcome, { kind: 'refused' }>): void {
    const { rejections, committer } = this.needs;
    const { parts } = batch;
    const wasFailing = queue.isFailing;
    queue.isFailing = 'fault' in outcome;
    switch (outcome.kind) {
      case 'stored':
        this.count(parts);
        return outcome.receipt ? committer.hide(outcome.receipt, parts) : settleAll(parts);
      case 'rowsRefused':
        return this.requeue(queue, { ...batch, parts: rejections.add(parts, outcome.rows) });
      case 'stale':
        return this.requeue(queue, batch);
      case 'blocked':
      case 'tryAgain': {
        // One failure may concern only these messages; a second in a row is taken to concern all of the target's.
        const lanes = lanesOf(parts);
        return setAllAside(
          [...parts, ...queue.remove(({ chunk }) => wasFailing || lanes.has(chunk.lane))],
          outcome,
        );
      }
    }
  }

  private count(parts: readonly Part[]): void {
    const { tally } = this.needs;
    tally.stored += countMessages(parts);
    for (const { bytes } of parts) tally.storedBytes += bytes;
  }

  private bisectionOf(queue: Queue): Bisection {
    const { needs, calls, controls, bisections } = this;
    const requeue = (batch: Batch): void => this.requeue(queue, batch);
    if (!bisections.has(queue))
      bisections.set(queue, new Bisection({ ...needs, calls, controls, queue, requeue }));
    return bisections.get(queue)!;
  }
}
