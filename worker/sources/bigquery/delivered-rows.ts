// DeliveredRows notes which rows of a result the topic really holds. A crash of Iggy can lose messages that it had
// acknowledged, so a result counts as sent only once it has been read back.
import type { QueryContext } from './context.ts';
import { rowOf } from './names.ts';

const POLL = { count: 10_000, maxBytes: 1024 * 1024 };
/** If the worker's clock is further than this from BigQuery's, the search misses rows, and they are sent twice. */
const CLOCK_SKEW_MICROS = 60_000_000n;

export class DeliveredRows {
  private readonly total: number;
  /** Each row has one bit. */
  private readonly bits: Uint8Array;
  /** In each partition, retention has removed the result's messages before this row. */
  private readonly retainedFrom: number[] = [];

  constructor(total: number) {
    this.total = total;
    this.bits = new Uint8Array(Math.ceil(total / 8));
  }

  /** Notes the result's rows in one partition. `createdAt` is when BigQuery created the job. */
  async read(
    context: QueryContext,
    partition: number,
    resultPrefix: string,
    createdAt: number,
  ): Promise<void> {
    const { iggy, target, tasks } = context;
    const source = { ...target, partition };
    const [oldest, newest] = [await iggy.markAt(source, { offset: 0n }), await iggy.markAt(source, 'last')];
    if (!oldest || !newest) return void (this.retainedFrom[partition] = 0);
    // By Iggy's own clock, the job was created no earlier than this.
    const created = newest.timestamp - BigInt(Date.now() - createdAt) * 1000n;
    const start = await iggy.markAt(source, { timestamp: created - CLOCK_SKEW_MICROS });
    let firstRow: number | undefined;
    for (let { offset } = start ?? oldest; offset <= newest.offset && !tasks.stopping;) {
      const { page } = await iggy.poll(source, { offset }, POLL);
      if (page.length === 0) break;
      for (let index = 0; index < page.length; index++) {
        const id = page.ids.toString('latin1', page.idStart(index), page.idEnd(index));
        if (!id.startsWith(resultPrefix)) continue;
        const row = rowOf(id);
        firstRow ??= row;
        this.bits[Math.floor(row / 8)]! |= 1 << (row % 8);
      }
      offset = BigInt(page.offset(page.length - 1) + 1);
      page.release();
    }
    const isCut = oldest.offset > 0n && oldest.timestamp >= created;
    this.retainedFrom[partition] = isCut ? (firstRow ?? 0) : 0;
  }

  /** A row that retention has removed was delivered, and is not lost. */
  isLost(row: number, partition: number): boolean {
    return !this.has(row) && row >= (this.retainedFrom[partition] ?? 0);
  }

  /** Returns the first row at or after `from` that may be lost, or else the number of rows. */
  nextGap(from: number): number {
    let row = Math.max(from, Math.min(...this.retainedFrom));
    while (row < this.total && this.has(row)) row++;
    return row;
  }

  private has(row: number): boolean {
    return (this.bits[Math.floor(row / 8)]! & (1 << (row % 8))) !== 0;
  }
}
