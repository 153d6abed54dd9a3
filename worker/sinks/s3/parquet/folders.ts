// Only some of a draft's folders get an object of their own. Without a limit, each stray time would make a tiny one.
import { partitionKey } from '../../../state/position.ts';
import type { Origin } from '../layout.ts';

export interface Folder {
  readonly first: Origin;
  /** The folder's period starts at this time, which is null for messages that have none. */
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

/** Returns the folders that get no object of their own. The small ones nearest to their time of arrival do get one. */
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

/** A redrive mixes dead letters of any partition, but an object holds only one partition. */
export function bySource<Each extends Folder>(folders: Iterable<Each>): Each[][] {
  const groups = new Map<string, Each[]>();
  for (const folder of folders) {
    const key = partitionKey(folder.first.source);
    (groups.get(key) ?? groups.set(key, []).get(key)!).push(folder);
  }
  return [...groups.values()];
}
