// When a target refuses a request and names no row, either a row or the target is at fault. Its words are no evidence;
// only the order of its answers is. A row is blamed if it is refused alone both before and after the target accepts
// another request. Where a known good row can be sent as a control, one more of those must be accepted afterwards.

/** What was known when a request was sent. Times count the events of one target. */
export interface Ticket {
  readonly sentAt: number;
  /** When the newest request that the target had accepted by then was sent. */
  readonly acceptedAt: number;
}

/** The refusals that make some messages suspect. */
export interface Suspicion {
  /** When a request that held them was first refused. */
  readonly since: number;
  /** When the one message was first refused alone, and how often it has been. */
  readonly aloneSince?: number;
  readonly aloneRefusals?: number;
}

export type Action =
  /** Send each half. */
  | 'split'
  /** Send a few of the messages alone, and each half once the target has accepted something. */
  | 'sample'
  /** Send the message again now. */
  | 'resend'
  /** Go on once the target has accepted a request that is sent after now. */
  | 'wait'
  /** Reject the message once the target has accepted a control that is sent after now. */
  | 'verify'
  | 'reject';

/** After this many refusals in a row, the target itself is suspected until it accepts something. */
export const SUSPECT_STREAK = 32;
/** A target that refuses requests at random would get good rows blamed after fewer. */
export const REFUSALS_ALONE = 3;

export class Blame {
  private now = 0;
  private acceptedAt = 0;
  private streak = 0;

  /** Gives a time after everything that has been sent or answered. */
  tick(): number {
    return ++this.now;
  }

  sending(): Ticket {
    return { sentAt: this.tick(), acceptedAt: this.acceptedAt };
  }

  accepted({ sentAt }: Ticket): void {
    this.acceptedAt = Math.max(this.acceptedAt, sentAt);
    this.streak = 0;
  }

  /** The target has refused a row that it took before, so no refusal counts until it accepts something again. */
  controlRefused(): void {
    this.streak = Infinity;
  }

  refused(
    ticket: Ticket,
    count: number,
    before: Suspicion | undefined,
    hasControl: boolean,
  ): { action: Action; suspicion: Suspicion } {
    const now = this.tick();
    const isTargetSuspected = ++this.streak > SUSPECT_STREAK;
    const since = before?.since ?? now;
    if (count > 1) {
      const action = !isTargetSuspected ? 'split' : hasControl ? 'wait' : 'sample';
      return { action, suspicion: { since } };
    }
    const suspicion = {
      since,
      aloneSince: before?.aloneSince ?? now,
      aloneRefusals: (before?.aloneRefusals ?? 0) + 1,
    };
    // With no control, evidence cannot be had on demand, so what came since the message's batch was refused counts too.
    const from = hasControl ? suspicion.aloneSince : since;
    if (ticket.acceptedAt > from && suspicion.aloneRefusals >= REFUSALS_ALONE) {
      if (hasControl) return { action: 'verify', suspicion };
      if (!isTargetSuspected) return { action: 'reject', suspicion };
    }
    const isWorthResending = suspicion.aloneRefusals === 1 || (this.acceptedAt > from && !isTargetSuspected);
    return { action: isWorthResending ? 'resend' : 'wait', suspicion };
  }
}
