// What a worker serves at /status, and the operator turns into conditions. During an upgrade the two differ in
// version, so readers ignore fields that they do not know and take any reason as text.
import { z } from 'zod';

export const WORKER_PORT = 9464;

export const problem = z.object({
  /** error: messages are held up. warning: they flow, but something needs a person. notice: worth knowing. */
  severity: z.enum(['error', 'warning', 'notice']),
  /** In UpperCamelCase, fit for a condition; one of `Reason`. */
  reason: z.string(),
  /** What is wrong and what to do about it. It holds no secret, no payload and no running count. */
  message: z.string(),
});

export const queryReport = z.object({
  name: z.string().describe('The name of the query.'),
  state: z.string().describe('Checking, Waiting, Running, Sending, Finished, or Stopped by a fault.'),
  rowsSent: z.int().describe('Rows in the topic, of the run under way or else of the last.'),
  totalRows: z.int().optional().describe('The rows of that run, once BigQuery has them.'),
  cursor: z.string().optional().describe('Where the next window begins. Every row below it has been sent.'),
  missedRows: z.int().optional().describe('At most so many rows appeared too late to be sent.'),
  nullCursorRows: z.int().optional().describe('The rows that are not sent because their cursor is NULL.'),
  bytesBilled: z.number().describe('What all of its jobs have billed.'),
  jobId: z.string().optional().describe('The job under way.'),
  nextRunAt: z.string().optional().describe('When a waiting query starts its next job.'),
});

export const heldPartition = z.object({
  topic: z.string().describe('The topic.'),
  partition: z.int().describe('The partition.'),
  reason: z.string().describe('What holds it. The Ready condition has the details.'),
  lag: z.int().describe('Its messages that are not stored and visible yet.'),
});

export const deadLettersReport = z.object({
  waiting: z.int().describe('Letters that have been neither redriven nor discarded.'),
  oldest: z.string().optional().describe('When the oldest of them was rejected.'),
  causes: z.record(z.string(), z.int()).describe('The same letters, by cause.'),
});

export const redriveReport = z.object({
  request: z.string().describe('The value of spec.rejected.redrive, or the time of a request by command.'),
  finished: z.boolean().describe('Whether all of its dead letters have been fed to the sink.'),
  stored: z.int().optional().describe('The letters of the latest redrive that were stored.'),
  rejected: z.int().optional().describe('Those that were rejected again.'),
});

/** What `sluice offsets set` leaves in its pod's termination message. */
export const replayResult = z.object({
  repeated: z.int().describe('Messages that are stored again.'),
  skipped: z.int().describe('Messages that are skipped without having been stored.'),
  earlier: z
    .record(z.string(), z.string())
    .optional()
    .describe(
      'For each topic, where its partitions would have gone on, as PARTITION:OFFSET. Past some 300 partitions only the checkpoints keep them, which is enough for to: previous.',
    ),
});

export const workerReport = z.object({
  version: z.literal(1),
  shard: z.int(),
  shards: z.int(),
  /** Tells one run from the next: the counters below start at zero in each. */
  startedAt: z.string(),
  state: z.enum(['opening', 'running', 'draining']),
  /** Whether every table fits the sink; null while one has not been read. If false, a SchemaInvalid problem says why. */
  schemaValid: z.boolean().nullable(),
  /** The gravest first. */
  problems: z.array(problem),
  partitions: z.int(),
  /** Messages that Iggy holds and this worker has not finished with. */
  lag: z.number(),
  /** The partitions that a problem holds, up to a limit, those with the most lag first. */
  held: z.array(heldPartition).optional(),
  /** The age of the oldest of those messages. */
  lagSeconds: z.number().optional(),
  /** The share of the last seconds that the worker spent working, not waiting. */
  busy: z.number().optional(),
  read: z.number().optional(),
  stored: z.number(),
  /** Messages that the spec gives no row. */
  skipped: z.number().optional(),
  /** Rejected messages, by cause. */
  rejected: z.record(z.string(), z.number()),
  /** Paths of fields that had no column, up to a limit. */
  unknownFields: z.array(z.string()),
  /** How many values of each field went to the extra column of a table that evolves, for a limited number of fields. */
  collectedFields: z.record(z.string(), z.number()).optional(),
  /** From shard 0: the last value of spec.rejected.redrive that it has taken up. */
  redrive: redriveReport.optional(),
  /** From shard 0. */
  deadLetters: deadLettersReport.optional(),
  /** From a source. */
  queries: z.array(queryReport).optional(),
});

export type Problem = z.output<typeof problem>;
export type ReplayResult = z.output<typeof replayResult>;
export type QueryReport = z.output<typeof queryReport>;
export type WorkerReport = z.output<typeof workerReport>;

/** Few and fixed, since they label a metric and are kept in dead letters. */
export const REJECTION_CAUSES = [
  'malformedMessage',
  'invalidValue',
  'missingValue',
  'unknownField',
  'tooLarge',
  'noRoute',
  'refusedByDestination',
  'perhapsStored',
] as const;

export type RejectionCause = (typeof REJECTION_CAUSES)[number];

export function isReady({ state, problems }: WorkerReport): boolean {
  return state === 'running' && !problems.some(({ severity }) => severity === 'error');
}
