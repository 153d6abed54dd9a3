// A BigQuerySource's worker has a runner for each query of its shard.
import { timerMillis } from '../../../crds/fields.ts';
import { checkpointTopic, consumerName } from '../../../crds/names.ts';
import type { WorkerReport } from '../../../crds/report.ts';
import type { BigQuerySource } from '../../../crds/resources.ts';
import { type Identity, identityOf } from '../../google/identity.ts';
import { openRest } from '../../google/rest.ts';
import { CheckpointLog } from '../../state/checkpoint-log.ts';
import { systemClock } from '../../runtime/clock.ts';
import { owns } from '../../runtime/shard.ts';
import { Tally } from '../../status/tally.ts';
import { workerMetrics } from '../../status/metrics.ts';
import { openIggy } from '../../iggy/open.ts';
import { within } from '../../runtime/timeout.ts';
import type { PreviewOptions, Worker, WorkerOptions } from '../../worker.ts';
import { Jobs } from './jobs.ts';
import { oauthIdentity } from './oauth.ts';
import { QueryRunner } from './runner.ts';

const DRAIN_MS = 20_000;
const MAX_PROBLEMS = 20;

export function sourceIdentity({ resource, mounts, environment }: PreviewOptions<BigQuerySource>): Identity {
  const { spec } = resource;
  const secret = spec.bigquery.credentials?.oauthSecretRef?.name;
  if (secret === undefined) return identityOf({ spec, mounts, environment });
  const timeoutMs = timerMillis(spec.retry.requestTimeout);
  return oauthIdentity(secret, mounts, environment.SLUICE_GOOGLE_TOKEN_URL, timeoutMs);
}

function unsent(runner: QueryRunner): number {
  const { totalRows = 0, rowsSent } = runner.report();
  return Math.max(0, totalRows - rowsSent);
}

export function createWorker(options: WorkerOptions<BigQuerySource>): Worker {
  const { resource, mounts, environment, shard, log, clock = systemClock } = options;
  const { spec, metadata } = resource;
  const consumer = consumerName(resource);
  const iggy = openIggy(spec, mounts);
  const rest = openRest({ spec, mounts, environment }, sourceIdentity(options));
  const tally = new Tally();
  const context = {
    spec,
    consumer,
    createdAt: metadata.creationTimestamp ? Date.parse(metadata.creationTimestamp) : undefined,
    iggy,
    jobs: new Jobs(rest, spec.bigquery),
    checkpoints: new CheckpointLog(iggy, checkpointTopic(resource), consumer),
    tally,
    clock,
    log,
  };
  const runners = spec.queries
    .filter((_, index) => owns(shard, consumer, index))
    .map((query) => new QueryRunner(context, query));
  const startedAt = new Date().toISOString();
  let draining = false;

  function report(): WorkerReport {
    const problems = runners.flatMap((runner) => runner.problems());
    const isOpen = runners.every((runner) => runner.isChecked);
    return {
      version: 1,
      shard: shard.index,
      shards: shard.count,
      startedAt,
      state: draining ? 'draining' : isOpen ? 'running' : 'opening',
      schemaValid: problems.some(({ reason }) => reason === 'SchemaInvalid') ? false : isOpen || null,
      problems: ['error', 'warning', 'notice']
        .flatMap((severity) => problems.filter((problem) => problem.severity === severity))
        .slice(0, MAX_PROBLEMS),
      partitions: 0,
      lag: runners.reduce((sum, runner) => sum + unsent(runner), 0),
      stored: tally.stored,
      rejected: {},
      unknownFields: [],
      queries: runners.map((runner) => runner.report()),
    };
  }

  async function stop(): Promise<void> {
    draining = true;
    const groups = runners.map(({ context: { tasks } }) => tasks);
    for (const tasks of groups) tasks.windDown();
    // What has not been recorded by then, the next worker finds in the topic.
    await within(DRAIN_MS, Promise.all(groups.map((tasks) => tasks.finished()))).catch(() => {});
    for (const tasks of groups) tasks.abort();
    rest.close();
    iggy.close();
  }

  const measured = {
    report,
    bufferedBytes: 0,
    get lanes() {
      return runners.map((runner) => ({ source: runner.context.target, lag: unsent(runner) }));
    },
  };
  return {
    metrics: workerMetrics(measured, tally),
    start: () => runners.forEach((runner) => runner.start()),
    report,
    stop,
  };
}
