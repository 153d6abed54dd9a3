// The status that the operator writes on every kind of resource.
import { z } from 'zod';
import { deadLettersReport, heldPartition, queryReport, redriveReport, replayResult } from './report.ts';
import { MOST_REQUEST_IDS, replayRequest } from './workload.ts';

const time = z.string().meta({ format: 'date-time' });
const settledRequest = replayRequest
  .omit({ dryRun: true })
  .extend({ time: time.describe('When it was settled.') });

const condition = z.object({
  type: z
    .string()
    .describe('Ready, SchemaValid or Degraded; and, only while true, Reconciling, Stalled or Suspended.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether the condition holds.'),
  reason: z.string().describe('The cause, in one word. The reference explains each.'),
  message: z.string().describe('What is the matter, and what to do about it.'),
  observedGeneration: z.int().describe('The generation of the spec that it speaks of.'),
  lastTransitionTime: z.string().meta({ description: 'When its status last changed.', format: 'date-time' }),
});

export const resourceStatus = z
  .object({
    observedGeneration: z.int().describe('The generation of the spec that this status speaks of.'),
    observedAt: time.describe(
      'When the operator last wrote this status, which it does at least every 5 minutes. An older one says nothing of the present.',
    ),
    conditions: z.array(condition).meta({
      description: 'The state of the resource, as kstatus reads it.',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['type'],
    }),
    target: z.string().describe('Where the data goes.'),
    consumer: z.string().describe('The name under which offsets are stored in Iggy.'),
    serviceAccount: z.string().describe('The ServiceAccount of the workers.'),
    selector: z.string().describe('The label selector of the worker pods.'),
    replicas: z.int().describe('Worker pods that exist.'),
    readyReplicas: z.int().describe('Workers that run the present spec, with nothing holding them up.'),
    workers: z.string().describe('Ready workers, out of those wanted.'),
    partitions: z.int().describe('Partitions that the workers read.'),
    lag: z
      .int()
      .describe(
        'Messages that wait in Iggy, or rows that a source has yet to send. Absent unless every worker has said.',
      ),
    lagSeconds: z.int().describe('The age of the oldest message that waits.'),
    read: z.int().describe('Messages read since the workers last started.'),
    held: z
      .array(heldPartition)
      .describe(
        'The partitions that a problem holds, up to 50, those with the most lag first. All others flow.',
      ),
    stored: z.int().describe('Messages stored since the workers last started.'),
    skipped: z
      .int()
      .describe(
        'Messages that spec.rows gave no row since the workers last started. Absent while there are none.',
      ),
    rejected: z.int().describe('Messages rejected since the workers last started.'),
    rejectedByCause: z.record(z.string(), z.int()).describe('The same, by cause.'),
    unknownFields: z.array(z.string()).describe('Fields that had no column, up to a limit.'),
    collectedFields: z
      .record(z.string(), z.int())
      .describe(
        'For tables that evolve: how many values of each field went to the extra column since the workers last started, for up to 50 fields.',
      ),
    queries: z.array(queryReport).describe("A source's queries, as the workers last reported them."),
    notices: z.array(z.string()).describe('What is worth knowing, but holds nothing up.'),
    scale: z
      .object({
        replicas: z
          .int()
          .describe('The workers that are wanted, by spec.autoscaling or else by spec.replicas.'),
        limit: z
          .object({
            replicas: z.int().describe('The workers that run instead, and cover all the partitions.'),
            cause: z.string().describe('Why the cluster took no more.'),
            generation: z.int().describe('The generation of the spec that it holds for.'),
            until: time.describe('When more workers are tried again.'),
          })
          .optional()
          .describe('Present while the cluster has no room for them all.'),
      })
      .describe('The number of workers, where that is not simply spec.replicas.'),
    replay: settledRequest
      .extend({
        ...replayResult.partial().shape,
        outcome: z
          .enum(['Done', 'Skipped'])
          .describe('Done, or Skipped if the resource was created with the request in it.'),
      })
      .describe('The last request in spec.replay that has been settled.'),
    replayDryRun: settledRequest
      .extend(replayResult.omit({ earlier: true }).partial().shape)
      .describe('What the last request with dryRun would do.'),
    replayIds: z
      .array(z.string().max(100))
      .max(MOST_REQUEST_IDS)
      .describe('The ids of all settled requests, none of which runs again.'),
    redrive: redriveReport.describe('The last redrive that the workers have taken up.'),
    deadLetters: deadLettersReport.describe('The dead letters that wait, as the workers last reported them.'),
  })
  .partial()
  .describe('What the operator and the workers have found.');

export type Condition = z.output<typeof condition>;
export type Status = z.output<typeof resourceStatus>;
