// A group of background jobs that retry, report and stop together.
import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { RetrySpec } from '../../crds/pipeline.ts';
import type { Problem } from '../../crds/report.ts';
import { Backoff } from './backoff.ts';
import type { Clock } from './clock.ts';
import { asFault, type Fault } from './fault.ts';
import type { Signal } from './signal.ts';

/** Where failures that last are shown. */
export interface Board {
  post(key: unknown, severity: Problem['severity'], faults: readonly Fault[]): void;
  clear(key: unknown): void;
  withdraw(key: unknown): void;
}

/** One run of failures at one piece of work. */
export interface Attempts {
  /** Waits for the next quick attempt and returns true, or returns false at once if quick attempts are no use. */
  quickly(...faults: Fault[]): Promise<boolean>;
  /** Shows the faults in the status, and waits for the next slow attempt. */
  slowly(...faults: Fault[]): Promise<void>;
  /** Waits for the next attempt, quick or slow. */
  failed(...faults: Fault[]): Promise<void>;
  /** Takes the faults out of the status again. */
  end(): void;
}

interface TaskContext {
  readonly spec: { readonly retry: RetrySpec };
  readonly problems: Board;
  readonly clock: Clock;
  readonly log: Logger;
}

interface RetryOptions {
  readonly severity?: Problem['severity'];
  readonly board?: Board;
  /** What the status shows while an attempt hangs. */
  readonly slow?: Fault;
}

/** The status mentions a wait or an attempt that takes longer. */
const SLOW_MS = 5000;
const LONGEST_ASKED_WAIT_MS = 15 * 60_000;

function askedWait(faults: readonly Fault[]): number {
  return Math.min(Math.max(...faults.map((fault) => fault.retryAfterMs)), LONGEST_ASKED_WAIT_MS);
}

export class Tasks {
  private readonly context: TaskContext;
  private readonly onCrash: (fault: Fault) => void;
  private readonly windingDown = new AbortController();
  private readonly aborted = new AbortController();
  private readonly running = new Set<Promise<void>>();
  private readonly reporting = new Set<Attempts>();

  constructor(context: TaskContext, onCrash: (fault: Fault) => void) {
    this.context = context;
    this.onCrash = onCrash;
    setMaxListeners(0, this.windingDown.signal, this.aborted.signal);
  }

  /** The signal aborts when the group winds down. */
  get signal(): AbortSignal {
    return this.windingDown.signal;
  }

  get stopping(): boolean {
    return this.signal.aborted;
  }

  /** Ends pauses and slow waits, by throwing in the jobs that make them. Quick attempts go on. */
  windDown(): void {
    this.windingDown.abort();
  }

  /** Ends quick attempts too. */
  abort(): void {
    this.windDown();
    this.aborted.abort();
    for (const attempts of this.reporting) attempts.end();
  }

  throwIfAborted(): void {
    this.aborted.signal.throwIfAborted();
  }

  run(job: () => Promise<void>): void {
    void this.start(job);
  }

  /** Like `run`, and gives a promise that resolves when the job has ended in any way. */
  start(job: () => Promise<void>): Promise<void> {
    const running = job()
      .catch((error: unknown) => {
        if (!(this.stopping && error instanceof Error && error.name === 'AbortError')) this.crash(error);
      })
      .finally(() => this.running.delete(running));
    this.running.add(running);
    return running;
  }

  async finished(): Promise<void> {
    while (this.running.size > 0) await Promise.all(this.running);
  }

  pause(ms: number): Promise<void> {
    return this.context.clock.sleep(ms, this.signal);
  }

  /** Waits until the function given to `subscribe` is called. */
  wait(subscribe: (wake: () => void) => void): Promise<void> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const stop = (): void => reject(signal.reason);
      signal.addEventListener('abort', stop);
      subscribe(() => {
        signal.removeEventListener('abort', stop);
        resolve();
      });
    });
  }

  /** Waits for a condition that can come true only with a change of the signal. */
  async until(changes: Signal, condition: () => boolean): Promise<void> {
    while (!condition()) await this.wait((wake) => changes.subscribe(wake));
  }

  attempts(severity: Problem['severity'] = 'error', board: Board = this.context.problems): Attempts {
    const { spec, clock, log } = this.context;
    const backoff = new Backoff(spec.retry);
    const attempts: Attempts = {
      quickly: async (...faults) => {
        this.throwIfAborted();
        const asked = askedWait(faults);
        const isTransient = faults.every((fault) => fault.transient) && asked <= SLOW_MS;
        const wait = isTransient ? backoff.quick() : undefined;
        if (wait === undefined) return false;
        for (const { reason, message } of faults) log.debug({ reason }, message);
        await clock.sleep(Math.max(wait, asked), this.aborted.signal);
        return true;
      },
      slowly: async (...faults) => {
        this.throwIfAborted();
        this.reporting.add(attempts);
        board.post(attempts, severity, faults);
        await this.pause(Math.max(backoff.slow(), askedWait(faults)));
      },
      failed: async (...faults) => {
        if (!(await attempts.quickly(...faults))) await attempts.slowly(...faults);
      },
      end: () => {
        this.reporting.delete(attempts);
        if (this.stopping) board.withdraw(attempts);
        else board.clear(attempts);
      },
    };
    return attempts;
  }

  /** Repeats the attempt until it succeeds or the group stops. */
  async retry<T>(attempt: () => Promise<T>, { severity, board, slow }: RetryOptions = {}): Promise<T> {
    let attempts: Attempts | undefined;
    try {
      for (;;) {
        this.throwIfAborted();
        const startedAt = performance.now();
        try {
          return await (slow ? this.watch(attempt(), () => slow, board) : attempt());
        } catch (error) {
          attempts ??= this.attempts(severity, board);
          // An attempt that was slow to fail has taken all the time that quick attempts are given.
          await attempts[performance.now() - startedAt > SLOW_MS ? 'slowly' : 'failed'](asFault(error));
        }
      }
    } finally {
      attempts?.end();
    }
  }

  /** If the work is still under way after `ms`, the status shows the fault that `onSlow` gives until it ends. */
  watch<T>(
    work: Promise<T>,
    onSlow: () => Fault | undefined,
    board = this.context.problems,
    ms = SLOW_MS,
  ): Promise<T> {
    const timer = setTimeout(() => {
      const fault = this.aborted.signal.aborted ? null : onSlow();
      if (fault) board.post(timer, 'error', [fault]);
      else if (fault === undefined) timer.refresh();
    }, ms).unref();
    return work.finally(() => {
      clearTimeout(timer);
      board.withdraw(timer);
    });
  }

  /** Repeats the attempt while quick attempts last, and then gives its Fault. */
  async tryQuickly<T>(attempt: () => Promise<T>): Promise<{ value: T } | { fault: Fault }> {
    for (let attempts: Attempts | undefined; ;) {
      const result = await attempt().then(
        (value) => ({ value }),
        (error: unknown) => ({ fault: asFault(error) }),
      );
      this.throwIfAborted();
      if ('value' in result || !(await (attempts ??= this.attempts()).quickly(result.fault))) return result;
    }
  }

  private crash(error: unknown): void {
    const fault = asFault(error);
    if (fault !== error) this.context.log.error({ stack: (error as Error).stack }, fault.message);
    this.onCrash(fault);
  }
}
