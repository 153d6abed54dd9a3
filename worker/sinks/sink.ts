// A sink's worker is made of the engine, an Iggy client and a destination.
import { checkpointTopic, consumerName, deadLetterTopic, letterTableReader } from '../../crds/names.ts';
import type { Sink } from '../../crds/resources.ts';
import { CheckpointLog } from '../state/checkpoint-log.ts';
import { systemClock } from '../runtime/clock.ts';
import type { Destination } from '../engine/destination.ts';
import { Engine } from '../engine/engine.ts';
import { EARLIEST, positionAtTime, type Start } from '../state/position.ts';
import { Redrives } from '../state/redrives.ts';
import { Problems } from '../status/problems.ts';
import { Tally } from '../status/tally.ts';
import { workerMetrics } from '../status/metrics.ts';
import type { IggyClient } from '../iggy/client.ts';
import { openIggy } from '../iggy/open.ts';
import type { Worker, WorkerOptions } from '../worker.ts';

/** Returns undefined for `latest` in a resource that no API server has created. */
export function startPosition({ metadata, spec }: Sink): Start | undefined {
  const { startFrom } = spec.iggy;
  if (startFrom === 'earliest') return EARLIEST;
  return positionAtTime(startFrom === 'latest' ? (metadata.creationTimestamp ?? '') : startFrom);
}

/** The resource must have a `startPosition`. */
export function createSink(
  options: WorkerOptions<Sink>,
  createDestination: (checkpoints: CheckpointLog, iggy: IggyClient) => Destination,
): Worker {
  const { resource, mounts, shard, log, clock = systemClock } = options;
  const { spec } = resource;
  const consumer = consumerName(resource);
  const iggy = openIggy(spec, mounts);
  const checkpoints = new CheckpointLog(iggy, checkpointTopic(resource), consumer);
  const tally = new Tally();
  const engine = new Engine({
    spec,
    shard,
    consumer,
    startFrom: startPosition(resource)!,
    deadLetterTopic: deadLetterTopic(resource),
    unusedLetterConsumer: 'table' in spec.rejected ? undefined : consumerName(letterTableReader(resource)),
    iggy,
    checkpoints,
    redrives: new Redrives(iggy, checkpoints, resource),
    destination: createDestination(checkpoints, iggy),
    problems: new Problems(log, clock),
    tally,
    clock,
    log,
  });
  return {
    metrics: workerMetrics(engine, tally),
    start: () => engine.start(),
    report: () => engine.report(),
    stop: () => engine.stop(),
  };
}
