import type { BigQuerySink } from '../../../crds/resources.ts';
import { systemClock } from '../../runtime/clock.ts';
import { StreamAllowance } from '../../state/stream-allowance.ts';
import type { Worker, WorkerOptions } from '../../worker.ts';
import { createSink } from '../sink.ts';
import { BigQueryDestination } from './destination.ts';
import { letterTableSink, withLetterTable } from './letter-table.ts';

export function createWorker(options: WorkerOptions<BigQuerySink>): Worker {
  const worker = createTableSink(options);
  const { resource, shard, log } = options;
  if (resource.spec.rejected.table === undefined || shard.index > 0) return worker;
  const letterSink = {
    ...options,
    resource: letterTableSink(resource),
    shard: { index: 0, count: 1 },
    log: log.child({ part: 'rejected.table' }),
  };
  return withLetterTable(worker, createTableSink(letterSink));
}

function createTableSink(options: WorkerOptions<BigQuerySink>): Worker {
  const { resource, mounts, environment, clock = systemClock } = options;
  return createSink(options, (checkpoints, iggy) => {
    const allowance = new StreamAllowance(checkpoints, clock);
    return new BigQueryDestination({ spec: resource.spec, mounts, environment, allowance, iggy });
  });
}
