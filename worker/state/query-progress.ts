// How far a query has come, as its checkpoints store it.
import { z } from 'zod';

/** One run of the query, or one window of its cursor. */
const run = z.object({
  startedAt: z.number(),
  /** The end of the window. An integer cursor has none until a job has found the column's maximum. */
  to: z.string().optional(),
  /** A run that looks for late rows: a recount, or with `from` a window that is sent again. `id` names its job. */
  check: z.object({ id: z.string(), from: z.string().optional() }).optional(),
  /** When the job may start. */
  notBefore: z.number().optional(),
  /** A job is recorded before it is started, so one that exists without a record proves that checkpoints were lost. */
  job: z
    .object({
      projectId: z.string(),
      location: z.string(),
      /** The job existed without a record, and may have been sent in full. */
      inherited: z.boolean(),
      /** The time is known once the job has succeeded. */
      createdAt: z.number().optional(),
      bytesBilled: z.number().optional(),
      /** The start of the ids under which `rowsSent` rows went out. */
      resultPrefix: z.string().optional(),
    })
    .optional(),
});

/** How many rows a cursor has sent, from `from` on. Each range begins where the one before it ends. */
const rowCounts = z.object({
  from: z.string(),
  /** The windows that are too old to be sent again, taken together. */
  history: z.object({ to: z.string(), rows: z.number() }),
  recent: z.array(
    z.object({
      to: z.string(),
      /** The end of the first window has none until it is counted, and its rows are among the history's. */
      rows: z.number().optional(),
      /** The first recount at or after this time is its last. */
      until: z.number(),
      late: z.boolean().optional(),
      resends: z.int().optional(),
    }),
  ),
  countedAt: z.number(),
  /** When the history and the NULL cursors are next counted. */
  fullCountAt: z.number(),
  missed: z.number(),
  missedAt: z.number().optional(),
  nulls: z.number(),
});

export const queryProgress = z.object({
  /** The revision counts the records, and so tells a log that has gone back from one that another worker has moved on. */
  revision: z.int(),
  origin: z.string(),
  definition: z.string(),
  /** The last `rerun` and `cursor.start` that were taken up. To take one out of the spec asks for nothing. */
  rerun: z.string().optional(),
  start: z.string().optional(),
  /** The edition tells the jobs of this definition from those of an earlier time when the query read the same. */
  edition: z.int(),
  /** When the query's last job that succeeded was created, by BigQuery's clock. */
  lastJobAt: z.number(),
  /** The number of the job under way, or else of the next. */
  jobNumber: z.int(),
  /** The start of the last run that was sent in full. */
  lastRunAt: z.number().optional(),
  /** The schedule, and since when it holds. Its times before that are not made up for. */
  schedule: z.string(),
  scheduledAt: z.number(),
  /** Every row below the cursor has been sent. */
  cursor: z.string().optional(),
  counts: rowCounts.optional(),
  run: run.optional(),
  /** The rows sent in the run under way, or else in the last. */
  rowsSent: z.number(),
  totalRows: z.number().optional(),
  bytesBilled: z.number(),
  /** Why the query may not run until a person has said so. */
  held: z.string().optional(),
});

export type QueryProgress = z.output<typeof queryProgress>;
export type Run = z.output<typeof run>;
export type RowCounts = z.output<typeof rowCounts>;
