import type { Page } from '../../iggy/page.ts';
import type { RejectedMessage, Routed } from '../destination.ts';

const ENCODE_BYTES = 2 * 1024 * 1024;

/** Gives the messages of a page that would be rejected, in order. Nothing is sent. Throws a Fault. */
export async function validate(page: Page, { groups, rejected }: Routed): Promise<RejectedMessage[]> {
  const found = [...rejected];
  for (const [target, all] of groups) {
    for (let indexes = all; indexes.length > 0;) {
      const encoded = (await target.encoder()).encode([{ page, indexes }], ENCODE_BYTES);
      for (const request of encoded.requests) request.release();
      if (!(await encoded.confirm())) continue;
      for (const each of encoded.rejected) found.push({ ...each, index: indexes[each.index]! });
      indexes = indexes.subarray(encoded.taken);
    }
  }
  return found.sort((a, b) => a.index - b.index);
}
