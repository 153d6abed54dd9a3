// The names of a query's jobs and messages follow from the spec alone, so they can be found again when the checkpoints
// are gone. Stored state and consumers depend on them, so they never change.
import { createHash } from 'node:crypto';
import type { QuerySpec } from '../../../crds/source.ts';
import type { QueryProgress } from '../../state/query-progress.ts';

const QUERY_DIGITS = 9;
const JOB_DIGITS = 18;
const ROW_DIGITS = 11;

function digest(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 24);
}

/** Returns `count` decimal digits, of which the first is not 0. */
function digits(hex: string, count: number): string {
  const lowest = 10n ** BigInt(count - 1);
  return String(lowest + (BigInt(`0x${hex}`) % (9n * lowest)));
}

export class QueryNames {
  /** When the origin changes, the query starts from its beginning. */
  readonly origin: string;
  /** When the definition changes, the query runs anew, but a cursor keeps its place. */
  readonly definition: string;
  readonly schedule: string;
  /** The ids of all the query's messages begin with this prefix. */
  readonly idPrefix: string;
  private readonly query: QuerySpec;

  constructor(consumer: string, query: QuerySpec) {
    const { name, sql, cursor } = query;
    this.query = query;
    this.origin = digest(cursor?.column.toLowerCase(), cursor?.type);
    this.definition = digest(consumer, name, sql.replaceAll('\r\n', '\n').trim(), this.origin);
    this.schedule = digest(query.schedule, query.timeZone);
    this.idPrefix = digits(this.definition, QUERY_DIGITS);
  }

  /** Jobs that look for late rows stay outside the numbered sequence, which must be the same in a replay. */
  jobKey({ edition, jobNumber, run }: Pick<QueryProgress, 'edition' | 'jobNumber' | 'run'>): string {
    return `${this.definition}_${edition}_${run?.check ? `check_${run.check.id}` : jobNumber}`;
  }

  jobId(progress: Parameters<QueryNames['jobKey']>[0]): string {
    return `sluice_${this.query.name}_${this.jobKey(progress)}`;
  }

  /** Returns the prefix of one result's ids. All that decides a row's payload and partition goes into it. */
  resultPrefix(jobId: string, createdAt: number, topic: string, partitions: number): string {
    const { format, csv, partitionKey } = this.query;
    const settings = [format, csv?.separator, csv?.arraySeparator, csv?.bytes, partitionKey];
    return this.idPrefix + digits(digest(jobId, createdAt, topic, partitions, settings), JOB_DIGITS);
  }
}

/** An id has 38 digits, which fit Iggy's 128 bits. Rows count from 0. */
export function messageId(resultPrefix: string, row: number): string {
  return resultPrefix + String(row).padStart(ROW_DIGITS, '0');
}

export function rowOf(id: string): number {
  return Number(id.slice(-ROW_DIGITS));
}
