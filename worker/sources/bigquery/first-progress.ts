// This module gives the first progress of a query that the checkpoints do not know, or know from another spec. An
// unknown query may have run all the same, before its checkpoints were lost.
import { type QueryContext, warnOfEvent } from './context.ts';
import type { QueryProgress } from '../../state/query-progress.ts';
import { newestId, provideTarget } from './target.ts';
import { startOf } from './windows.ts';

type FirstProgress = Omit<QueryProgress, 'revision'>;

/** This is a little under the six months for which BigQuery remembers a job. */
const JOB_MEMORY_MS = 175 * 24 * 3_600_000;
const LOST_RUN =
  'Its checkpoints are lost. It goes on at the next time in its schedule, and does not take up a run that was under way.';

/** `evidence` completes "Its checkpoints seem lost, since ...". */
export function holdMessage({ query }: QueryContext, evidence: string): string {
  const from = query.cursor ? ', or set cursor.start to where it should go on' : '';
  return `Its checkpoints seem lost, since ${evidence}. It waits, so that nothing is billed or sent twice unasked. To run it from its start, set rerun to any new text${from}.`;
}

/** Lists when each edition that BigQuery remembers had its first job, with 0 if another identity ran it. */
async function editionTimes({ jobs, names, spec }: QueryContext, location: string): Promise<number[]> {
  const { projectId } = spec.bigquery;
  for (const times: number[] = []; ;) {
    const jobId = names.jobId({ edition: times.length, jobNumber: 0 });
    const job = await jobs.find({ projectId, location, jobId });
    if (!job) return times;
    times.push(job === 'foreign' ? 0 : job.statistics.creationTime);
  }
}

/** Looks for signs of an earlier run when BigQuery knows no job of the query. */
async function otherEvidence(context: QueryContext): Promise<string | undefined> {
  const { names, target, checkpoints, createdAt, clock } = context;
  for (const { id } of (await provideTarget(context)).partitions) {
    if ((await newestId(context, id))?.startsWith(names.idPrefix))
      return `topic ${target.stream}/${target.topic} has rows of it that no checkpoint accounts for`;
  }
  const isOld = createdAt !== undefined && clock.now() - createdAt > JOB_MEMORY_MS;
  const known = Object.values(checkpoints.state.queries ?? {}).map(({ progress }) => progress);
  // A query that is new in an old resource has others beside it that have run.
  return isOld && known.every(({ lastRunAt, bytesBilled }) => lastRunAt === undefined && bytesBilled === 0)
    ? 'there are none, and the resource is older than the jobs that BigQuery remembers'
    : undefined;
}

/** Tells whether the spec asks for the query to run from its start. */
export function startsAnew({ names, query }: QueryContext, progress: QueryProgress): boolean {
  const { rerun = progress.rerun, cursor } = query;
  const start = (cursor && startOf(cursor)) ?? progress.start;
  return names.origin !== progress.origin || rerun !== progress.rerun || start !== progress.start;
}

function afterChange(
  context: QueryContext,
  fresh: FirstProgress,
  previous: QueryProgress,
  times: number[],
): FirstProgress {
  // An edition that is newer than the checkpoint had records of its own, which are lost. Its jobs are taken up again.
  const isUnrecorded =
    previous.definition === fresh.definition
      ? times.length - 1 > previous.edition
      : (times.at(-1) ?? 0) > previous.lastJobAt;
  const changed = {
    ...fresh,
    edition: isUnrecorded ? fresh.edition - 1 : fresh.edition,
    rerun: fresh.rerun ?? previous.rerun,
    lastJobAt: previous.lastJobAt,
    bytesBilled: previous.bytesBilled,
  };
  // A rerun does not wait for the schedule.
  if (startsAnew(context, previous)) return { ...changed, scheduledAt: 0 };
  const { cursor, start, held, lastRunAt = 0, schedule, scheduledAt } = previous;
  return {
    ...changed,
    cursor,
    start,
    held: context.query.cursor && held,
    schedule,
    scheduledAt: Math.max(lastRunAt, scheduledAt),
  };
}

export async function firstProgress(
  context: QueryContext,
  location: string,
  previous: QueryProgress | undefined,
): Promise<FirstProgress> {
  const { names, query, clock } = context;
  const times = await editionTimes(context, location);
  const edition = times.length;
  const fresh = {
    origin: names.origin,
    definition: names.definition,
    rerun: query.rerun,
    start: query.cursor && startOf(query.cursor),
    edition,
    lastJobAt: 0,
    jobNumber: 0,
    schedule: names.schedule,
    scheduledAt: clock.now(),
    rowsSent: 0,
    bytesBilled: 0,
  };
  if (previous) return afterChange(context, fresh, previous, times);

  const evidence = edition > 0 ? undefined : await otherEvidence(context);
  if (edition === 0 && evidence === undefined) return fresh;
  if (query.schedule !== undefined && !query.cursor) {
    warnOfEvent(context, 'CheckpointsLost', LOST_RUN);
    return fresh;
  }
  // If the query has jobs, they are taken up again one by one, for as long as their results last.
  return evidence === undefined
    ? { ...fresh, edition: edition - 1, scheduledAt: 0 }
    : { ...fresh, held: holdMessage(context, evidence) };
}
