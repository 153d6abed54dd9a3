import type { Reason } from '../../crds/reasons.ts';

/** A failure that a user can be told about. Its message goes into logs and status as it is. */
export class Fault extends Error {
  readonly reason: Reason;
  /** Whether the failure is likely to pass by itself, and so is worth a few quick attempts before it is reported. */
  readonly transient: boolean;
  /** How long the server asked to be left alone. */
  readonly retryAfterMs: number;

  constructor(reason: Reason, message: string, options: { transient?: boolean; retryAfterMs?: number } = {}) {
    super(message);
    this.reason = reason;
    this.transient = options.transient ?? false;
    this.retryAfterMs = options.retryAfterMs ?? 0;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function asFault(error: unknown): Fault {
  return error instanceof Fault
    ? error
    : new Fault('InternalError', `Sluice met an unexpected error: ${messageOf(error)}`);
}
