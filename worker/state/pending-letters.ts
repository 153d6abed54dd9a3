// Rejected messages whose dead letters are not in Iggy yet. A checkpoint keeps their offsets and reasons, so that a
// successor writes the letters, and does not store as a row what may be a letter already.
import type { LetterGroup } from './checkpoint-format.ts';
import type { Rejection } from './rejection.ts';
import { fromSteps, toSteps } from './runs.ts';

export interface PendingLetter {
  readonly rejection: Rejection;
  /** The message's server time, or a later one of its history. */
  readonly until: bigint;
}

/** This limit keeps a record within one Iggy request when every message has a reason of its own. */
const MAX_REASONS = 200;
const REASON_LEFT_OUT = 'The worker stopped before it wrote the reason';

/** `reasons` collects the distinct rejections of all partitions in one checkpoint, which limits their number. */
export function packPendingLetters(
  pendingLetters: ReadonlyMap<number, PendingLetter>,
  reasons: Set<object>,
): LetterGroup[] {
  const groups = new Map<string, Omit<LetterGroup, 'steps'> & { steps: number[] }>();
  for (const [offset, letter] of [...pendingLetters].sort(([a], [b]) => a - b)) {
    const { cause, column, reason, detail } = letter.rejection;
    const exact = { cause, column, reason, detail };
    const hasRoom = reasons.size < MAX_REASONS || groups.has(JSON.stringify(exact));
    const rejection = hasRoom ? exact : { cause, column: null, reason: REASON_LEFT_OUT };
    const key = JSON.stringify(rejection);
    const group = groups.get(key) ?? { rejection, steps: new Array<number>(), until: 0n };
    group.steps.push(offset);
    if (letter.until > group.until) group.until = letter.until;
    groups.set(key, group);
    reasons.add(group);
  }
  return [...groups.values()].map((group) => ({ ...group, steps: toSteps(group.steps) }));
}

/** Format 1 can have two pending letters for one offset, and then only the later message can still be read. */
export function unpackPendingLetters(groups: readonly LetterGroup[] = []): Map<number, PendingLetter> {
  return new Map(
    groups
      .toSorted((a, b) => Number(a.until - b.until))
      .flatMap(({ rejection, steps, until }) =>
        fromSteps(steps).map((offset) => [offset, { rejection, until }] as const),
      ),
  );
}
