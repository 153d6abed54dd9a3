import { millis } from '../../crds/fields.ts';
import type { RetrySpec } from '../../crds/pipeline.ts';

const FIRST_REOPEN_DELAY_MS = 1000;

function jittered(first: number, longest: number, step: number): number {
  return Math.min(first * 2 ** step, longest) * (0.5 + Math.random() / 2);
}

/** The waits between the attempts at one piece of work: a few quick ones, then slow ones without end. */
export class Backoff {
  private readonly retry: RetrySpec;
  private quickWaits = 0;
  private slowWaits = 0;

  constructor(retry: RetrySpec) {
    this.retry = retry;
  }

  /** Gives undefined once the quick attempts are used up. */
  quick(): number | undefined {
    if (this.quickWaits + 1 >= this.retry.maxAttempts) return undefined;
    return jittered(millis(this.retry.initialDelay), millis(this.retry.maxDelay), this.quickWaits++);
  }

  slow(): number {
    return jittered(FIRST_REOPEN_DELAY_MS, millis(this.retry.maxReopenDelay), this.slowWaits++);
  }
}
