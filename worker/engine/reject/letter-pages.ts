// Turns dead letters back into pages of their messages. A letter of several parts has a page to itself, and is loaded
// only when the budget has room for it.
import type { IggyClient, PartitionName } from '../../iggy/client.ts';
import { Page } from '../../iggy/page.ts';
import { PART_BYTES, toLetter } from '../../state/dead-letter-format.ts';
import { type FoundLetter, loadLetter } from '../../state/dead-letter-reader.ts';
import type { Budget } from '../buffer/budget.ts';

/** Small letters share a page until they take this much memory. */
export const PAGE_BYTES = 1024 * 1024;
/** A found letter takes about this much beyond its payload. */
const OBJECT_BYTES = 1000;

export function isLarge({ part }: FoundLetter): boolean {
  return part.parts > 1;
}

/** The bytes of a letter's message, or a little more. */
export function bytesOf(found: FoundLetter): number {
  return OBJECT_BYTES + (isLarge(found) ? found.part.parts * PART_BYTES : found.part.payload.length);
}

/**
 * Takes small letters of one topic, or one large letter. `use` owns the page, which is undefined if Iggy no longer
 * has the whole letter. The budget counts a large letter until `use` has ended.
 */
export async function withPageOf<T>(
  { iggy, budget }: { readonly iggy: IggyClient; readonly budget: Budget },
  source: PartitionName,
  letters: readonly FoundLetter[],
  use: (page: Page | undefined) => Promise<T>,
): Promise<T> {
  const first = letters[0]!;
  if (!isLarge(first)) return use(Page.of(letters.map(({ part }) => toLetter(part).message)));
  await budget.acquire(bytesOf(first));
  try {
    const letter = await loadLetter(iggy, source, first);
    return await use(letter && Page.around(letter.message));
  } finally {
    budget.release(bytesOf(first));
  }
}
