// How many messages to ask for. Iggy builds a whole reply in memory, and before 0.10 only the count bounds its size.
import type { PartitionInfo } from '../iggy/client.ts';
import type { Page } from '../iggy/page.ts';

const REPLY_BYTES = 4 * 1024 * 1024;
/** A reply well past the expected size is still taken, since asking again costs more. */
export const MAX_REPLY_BYTES = 2 * REPLY_BYTES;
const BASE64 = 4 / 3;
/** What a message takes beyond its payload: about this in a reply, and at most this in Iggy's files. */
const ENVELOPE_BYTES = 310;
/** The count stays low until the size of the messages is known. */
export const FIRST_COUNT = 8;
const COUNT_GROWTH = 8;

export class PollSize {
  private readonly maxCount: number;
  /** How many messages would fit a reply, by the size of the messages that were read last. */
  count: number;
  private unreadBytes = 0;
  private partitionBytes: number | undefined;

  constructor(maxCount: number) {
    this.maxCount = maxCount;
    this.count = Math.min(FIRST_COUNT, maxCount);
  }

  /** The mean size of the unread messages rises as large ones come near, which lowers the count in time. */
  countFor({ bytes, messageCount }: PartitionInfo, unread: number): number {
    this.unreadBytes +=
      this.partitionBytes === undefined
        ? bytes * Math.min(1, unread / (Number(messageCount) || 1))
        : Math.max(0, bytes - this.partitionBytes);
    this.partitionBytes = bytes;
    if (unread === 0) this.unreadBytes = 0;
    const fitting =
      this.unreadBytes > 0 ? (MAX_REPLY_BYTES * unread) / (this.unreadBytes * BASE64) : Infinity;
    return Math.max(1, Math.min(this.count, Math.floor(fitting)));
  }

  /** `unread` is what the partition has beyond the page; leave it out for messages that were read before. */
  note(page: Page, unread?: number): void {
    if (page.length === 0) return;
    const pageBytes = page.payloadEnd(page.length - 1) - page.payloadStart(0);
    const fitting = REPLY_BYTES / ((pageBytes / page.length) * BASE64 + ENVELOPE_BYTES);
    const warranted = Math.max(this.count, page.length * COUNT_GROWTH);
    this.count = Math.max(1, Math.min(Math.floor(fitting), warranted, this.maxCount));
    if (unread === undefined) return;
    const left = this.unreadBytes - pageBytes - page.length * ENVELOPE_BYTES;
    this.unreadBytes = unread === 0 ? 0 : Math.max(0, left);
  }
}
