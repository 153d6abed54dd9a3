import type { RejectionCause } from '../../crds/report.ts';

/** What a worker has done since it started, for the status and the metrics. */
export class Tally {
  read = 0;
  stored = 0;
  /** The size of the stored messages' payloads. */
  storedBytes = 0;
  skipped = 0;
  deadLetters = 0;
  readonly rejected: Partial<Record<RejectionCause, number>> = {};
  onRequest: (outcome: string, ms: number) => void = () => {};
}
