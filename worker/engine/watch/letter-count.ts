// Counts the dead letters that wait, from the topic itself, so that a restart forgets none.
import type { WorkerReport } from '../../../crds/report.ts';
import { type LetterNeeds, WaitingLetters } from './waiting-letters.ts';

type Count = NonNullable<WorkerReport['deadLetters']>;

export class LetterCount {
  /** The report is undefined until the letters have been counted. */
  report: Count | undefined;
  private readonly letters: WaitingLetters;
  private counting: Promise<void> | undefined;

  constructor(needs: LetterNeeds) {
    this.letters = new WaitingLetters(needs);
  }

  /** A check of the last session may still be under way, and two at once would miscount. */
  check(): Promise<void> {
    return (this.counting ??= this.count().finally(() => (this.counting = undefined)));
  }

  private async count(): Promise<void> {
    let count = structuredClone(this.report)!;
    for await (const { part } of this.letters.news(() => (count = { waiting: 0, causes: {} }))) {
      const { cause, rejectedAt } = part;
      count.waiting++;
      count.causes[cause] = (count.causes[cause] ?? 0) + 1;
      if (count.oldest === undefined || rejectedAt < count.oldest) count.oldest = rejectedAt;
    }
    this.report = count;
  }
}
