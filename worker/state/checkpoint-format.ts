// The stored form of checkpoints. Format 2 adds fields to format 1, so one schema reads both.
import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import type { Message, OutgoingMessage } from '../iggy/client.ts';
import { findHeader, textHeader } from '../iggy/headers.ts';
import { Fault } from '../runtime/fault.ts';
import { storedRejection } from './dead-letter-format.ts';
import { storedOrder } from './order.ts';
import { storedBigInt, storedMark, storedPosition, toStoredJson } from './position.ts';
import { queryProgress } from './query-progress.ts';

const VERSION_HEADER = 'sluice-checkpoint-version';
const VERSION = '2';
const READABLE_VERSIONS = ['1', VERSION];

const receipt = z.object({ stream: z.string(), rows: z.int() });

/** The bounds of runs of offsets, each as its distance from the one before. */
const runSteps = z.array(z.int());

/** Messages that were rejected for one reason, and whose dead letters may not be in Iggy yet. */
const letterGroup = z.object({
  rejection: storedRejection,
  /** The messages' offsets, each as its distance from the one before. */
  steps: z.array(z.union([z.int(), z.string()])),
  /** The latest of the messages' server times. A later message at one of these offsets is of another history. */
  until: storedBigInt,
});

const redriven = z.object({ request: z.string(), fed: z.int(), rejected: z.int() });

const fileCounts = z.object({ stored: z.int(), storedBytes: z.int(), skipped: z.int() });

const partitionProgress = z.object({
  /** Every message before the position is settled, except those that the fields below name. */
  position: storedPosition,
  /** The incarnation tells the partition from another that takes its name. */
  incarnation: z.string().optional(),
  /** Messages that are still to be stored. */
  pending: runSteps.optional(),
  /** The dead letters that are pending. The field has its name from format 1. */
  owed: z.array(letterGroup).optional(),
  /** The record's receipts that hold the partition's rows, by index. Format 1 means all of them. */
  receipts: z.array(z.int()).optional(),
  /** Messages to store again if those receipts can no longer be published. */
  unpublished: runSteps.optional(),
  /** Format 1 has this position to go back to in place of `unpublished`. */
  fallback: storedPosition.optional(),
  /** The file that was about to be written, in its destination's words, its messages, and what they add to the metrics. */
  claim: z.object({ file: z.string(), offsets: runSteps, counts: fileCounts.optional() }).optional(),
  /** A stored offset up to this one may date from before a replay or a change of history, and so proves nothing. */
  staleThrough: z.int().optional(),
  /** The dead-letter topic has this: how many letters the latest redrive has fed to the sink, and how many came back. */
  redriven: redriven.optional(),
  order: storedOrder.optional(),
});

const idleStream = receipt.extend({ usedAt: z.number() });

/** What a redrive or a discard does to the dead letters that it selects. The others are copied to the topic's end. */
const pass = z.object({
  /** The newest letter when the pass was asked for. */
  through: storedMark,
  causes: z.array(z.string()).optional(),
  /** The pass selects letters that were rejected from this time on, in milliseconds. */
  since: z.number().optional(),
  discards: z.boolean().optional(),
});

/** Sinks that share a consumer name share these checkpoints and their dead letters, but each redrives its own. */
const redrive = z.object({
  /** The sink's namespace and name, and every topic that it has read. Format 1 has neither. */
  sink: z.string().optional(),
  topics: z.array(z.string()).default([]),
  /** The passes, the oldest first. */
  passes: z.array(pass),
  /** The values of spec.rejected.redrive that were taken up, the newest last. */
  requests: z.array(z.string()),
  /** What the status calls the latest redrive, if that was asked for without such a value. */
  label: z.string().optional(),
});

/** Where the partitions of each topic would have gone on without a move of the offsets, as PARTITION:OFFSET. */
const replay = z.object({ request: z.string(), earlier: z.record(z.string(), z.string()) });

const checkpointState = z
  .object({
    partitions: z.record(z.string(), partitionProgress.extend({ record: z.string(), writer: z.string() })),
    /** The receipts that may not have been published, by the id of their record. */
    unpublished: z.record(z.string(), z.array(receipt)),
    redrives: z.array(redrive).optional(),
    /** Format 1 has these two in place of `redrives`. */
    redriveThrough: storedMark.optional(),
    redriveRequest: z.string().optional(),
    /** The server time of the last dead letter that had been redriven when the offsets were last set. */
    redrivenAtReplay: storedBigInt.optional(),
    /** The last two replays, the newest last. */
    replays: z.array(replay).optional(),
    /** The time up to which the allowance of write streams is spent. */
    streamsPaidUntil: z.number(),
    /** Write streams that workers left behind with all their rows published. */
    idleStreams: z.array(idleStream).default([]),
    /** A source's progress, by the name of the query. */
    queries: z.record(z.string(), z.object({ record: z.string(), progress: queryProgress })).optional(),
  })
  .transform(({ redriveThrough: through, redriveRequest: request, redrives, ...state }) => {
    const ofFormat1: Redrive[] = [
      { topics: [], passes: through ? [{ through }] : [], requests: request === undefined ? [] : [request] },
    ];
    return { ...state, redrives: redrives ?? ofFormat1 };
  });

const checkpointRecord = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('progress'),
    id: z.string(),
    writer: z.string(),
    /** The record counts only if `continues` is each partition's last record (null: it has none). */
    partitions: z.record(z.string(), partitionProgress.extend({ continues: z.string().nullable() })),
    receipts: z.array(receipt),
    /** Format 1 lists here the earlier records whose receipts are all published. */
    published: z.array(z.string()).optional(),
    redrivenAtReplay: storedBigInt.optional(),
    replay: replay.optional(),
  }),
  redrive.omit({ requests: true, passes: true }).extend({
    ...pass.partial().shape,
    type: z.literal('redrive'),
    id: z.string(),
    request: z.string().optional(),
  }),
  /** This record pays for a new write stream. */
  z.object({ type: z.literal('stream'), id: z.string(), at: z.number() }),
  z.object({ type: z.literal('leaveStreams'), id: z.string(), at: z.number(), streams: z.array(idleStream) }),
  /** This record counts only if the stream is still idle. */
  z.object({ type: z.literal('takeStream'), id: z.string(), stream: z.string() }),
  z.object({
    type: z.literal('query'),
    id: z.string(),
    name: z.string(),
    /** The record counts only if this is the query's last record (null: it has none). */
    continues: z.string().nullable(),
    progress: queryProgress,
  }),
  /** A snapshot counts only if it stands directly behind `through`, the last message that went into it. */
  z.object({ type: z.literal('snapshot'), id: z.string(), through: storedMark, state: checkpointState }),
]);

export type CheckpointState = z.output<typeof checkpointState>;
export type CheckpointRecord = z.output<typeof checkpointRecord>;
export type ProgressRecord = Extract<CheckpointRecord, { type: 'progress' }>;
export type PartitionProgress = z.output<typeof partitionProgress>;
export type LetterGroup = z.output<typeof letterGroup>;
export type IdleStream = z.output<typeof idleStream>;
export type Pass = z.output<typeof pass>;
export type Replay = z.output<typeof replay>;
export type Redrive = z.output<typeof redrive>;

export function encodeRecord(record: CheckpointRecord): OutgoingMessage {
  return { headers: [textHeader(VERSION_HEADER, VERSION)], payload: gzipSync(toStoredJson(record)) };
}

/** Gives undefined for a message that is not a checkpoint. Throws a Fault for one that this release cannot read. */
export function decodeRecord(message: Message): CheckpointRecord | undefined {
  const version = findHeader(message, VERSION_HEADER)?.value.toString();
  if (version === undefined) return undefined;
  const place = `Message ${message.offset} of topic ${message.source.topic}`;
  if (!READABLE_VERSIONS.includes(version)) {
    throw new Fault(
      'CheckpointsUnavailable',
      `${place} is a checkpoint from a newer Sluice. Run that release again.`,
    );
  }
  try {
    return checkpointRecord.parse(JSON.parse(gunzipSync(message.payload).toString()));
  } catch {
    throw new Fault(
      'CheckpointsUnavailable',
      `${place} is a checkpoint that this release cannot read. If a newer Sluice wrote it, run that release again. If it is damaged, delete the topic: a sink then goes on from its stored offsets, and may repeat its newest rows.`,
    );
  }
}
