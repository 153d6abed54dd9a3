// Which of a draft's folders get an object of their own. Without a limit, stray times would each make a tiny one.
import { partitionKey } from '../../../state/position.ts';
import type { Origin } from '../layout.ts';

export interface Folder {
  readonly first: Origin;
  /** The start of its period, or null for messages that have none. */
  readonly millis: number | null;
  readonly messages: number;
}

const FEW_MESSAGES = 100;
const YEAR_MS = 366 * 86_400_000;
/** A time this much later or earlier than its message's arrival is taken for a mistake, unless many messages have it. */
const PLAUSIBLE_MS = { late: 10 * YEAR_MS, early: YEAR_MS };

function lateness({ first, millis }: Folder): number {
  return Number(first.timestamp / 1000n) - millis!;
}

/** The folders that have no object of their own. Of the small ones, those nearest to their time of arrival have. */
export function outlierFolders<Each extends Folder>(
  folders: readonly Each[],
  maxSmallObjects: number,
): Set<Each> {
  const outliers = new Set(
    folders.filter(({ millis, messages }) => millis === null || messages < FEW_MESSAGES),
  );
  const plausible = [...outliers]
    .filter(
      (each) =>
        each.millis !== null && lateness(each) <= PLAUSIBLE_MS.late && -lateness(each) <= PLAUSIBLE_MS.early,
    )
    .sort((a, b) => Math.abs(lateness(a)) - Math.abs(lateness(b)));
  for (const ofSource of bySource(plausible))
    for (const each of ofSource.slice(0, maxSmallObjects)) outliers.delete(each);
  return outliers;
}

/** The dead letters of a redrive are of any partition, and an object is of one. */
export function bySource<Each extends Folder>(folders: Iterable<Each>): Each[][] {
  const groups = new Map<string, Each[]>();
  for (const folder of folders) {
    const key = partitionKey(folder.first.source);
    (groups.get(key) ?? groups.set(key, []).get(key)!).push(folder);
  }
  return [...groups.values()];
}
