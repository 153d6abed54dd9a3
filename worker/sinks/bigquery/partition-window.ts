// A time partition column takes only values in a window. BigQuery may refuse a whole request for one row outside its
// window without naming the row, and it accepts a row for an expired partition and then deletes it.
import type { Table } from '../../google/table.ts';

type Partitioning = NonNullable<Table['timePartitioning']>;

/** This many characters of an RFC 3339 time name its partition. */
const PARTITION_DIGITS: Partial<Record<string, number>> = { YEAR: 4, MONTH: 7, DAY: 10, HOUR: 13 };
const START = '0000-01-01T00:00:00Z';

function secondsYearsAway(now: number, years: number): number {
  return new Date(now).setUTCFullYear(new Date(now).getUTCFullYear() + years) / 1000;
}

export class PartitionWindow {
  /** All three are seconds since 1970. */
  private readonly earliest: number;
  private readonly latest: number;
  private readonly firstKept: number;

  constructor({ type, expirationMs }: Partitioning, now: number) {
    this.earliest = secondsYearsAway(now, -10);
    this.latest = secondsYearsAway(now, 1);
    // A partition's age counts from its end, so the one that holds this moment is the oldest that is kept.
    const oldest = new Date(Math.max(0, now - (expirationMs || Infinity))).toISOString();
    const digits = PARTITION_DIGITS[type] ?? 10;
    this.firstKept = Date.parse(oldest.slice(0, digits) + START.slice(digits)) / 1000;
  }

  problem(seconds: number): string | undefined {
    if (seconds < this.earliest || seconds > this.latest)
      return 'The table is partitioned by this column, and BigQuery takes only values from 10 years back to 1 year ahead.';
    if (seconds >= this.firstKept) return undefined;
    return "The row's partition has expired, so BigQuery would delete the row at once. To keep such rows, raise the table's partition_expiration_days.";
  }
}
