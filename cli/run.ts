import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { collectDefaultMetrics } from 'prom-client';
import { googleEnvironment } from '../worker/google/endpoints.ts';
import type { Shard } from '../worker/runtime/shard.ts';
import { messageOf } from '../worker/runtime/fault.ts';
import { serveStatus } from '../worker/status/server.ts';
import { WORKERS } from '../worker/kinds.ts';
import { startPosition } from '../worker/sinks/sink.ts';
import { readEnvironment } from './environment.ts';
import { createLogger } from './log.ts';
import { loadManifest, type ManifestOptions } from './manifest.ts';
import { UsageError } from './usage-error.ts';
import { letHeapGrowWithLoad } from './v8.ts';

export interface RunOptions extends ManifestOptions {
  readonly shard: string;
  readonly listen: string;
}

function parseShard(text: string): Shard {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index >= count)
    throw new UsageError('--shard is INDEX/COUNT and counts from 0: 0/2 and 1/2 are the two halves.');
  return { index, count };
}

function parseAddress(text: string): [host: string, port: number] {
  const [, host, port] = /^\[?(.+?)\]?:(\d+)$/.exec(text) ?? [];
  if (host === undefined) throw new UsageError('--listen is HOST:PORT, such as 127.0.0.1:9464.');
  return [host, Number(port)];
}

export async function run(options: RunOptions, stop: AbortSignal): Promise<void> {
  const shard = parseShard(options.shard);
  const address = parseAddress(options.listen);
  const { resource, mounts } = await loadManifest(options);
  if (resource.kind !== 'BigQuerySource' && !startPosition(resource)) {
    throw new UsageError(
      `spec.iggy.startFrom: latest is the time when a cluster created the resource. Here, give a time such as ${new Date().toISOString()}.`,
    );
  }
  if (resource.spec.suspend) throw new UsageError('spec.suspend is true, so there is nothing to run.');

  const table =
    resource.kind === 'BigQuerySource' && process.stdout.isTTY
      ? new (await import('./query-table.ts')).QueryTable()
      : undefined;
  const log = await createLogger(() => table?.erase());
  const worker = (await WORKERS[resource.kind]()).createWorker({
    resource,
    mounts,
    shard,
    environment: readEnvironment(googleEnvironment),
    log,
  });
  collectDefaultMetrics({ register: worker.metrics, eventLoopMonitoringPrecision: 1000 });
  const server = await serveStatus(worker, ...address).catch((error: unknown) => {
    throw new UsageError(
      `Cannot listen on ${options.listen}: ${messageOf(error)}. Choose another address with --listen.`,
    );
  });
  const { port } = server.address() as AddressInfo;
  log.info({ kind: resource.kind, resource: resource.metadata.name, shard: options.shard, port }, 'Started');
  worker.start();
  letHeapGrowWithLoad();
  table?.follow(() => worker.report().queries ?? []);

  if (!stop.aborted) await once(stop, 'abort');
  log.info('Draining');
  await worker.stop();
  const { stored, rejected, queries = [] } = worker.report();
  log.info({ stored, rejected }, 'Stopped');
  table?.draw(queries);
  // Google's library may still be waiting for a token, which nothing can cancel.
  process.exit(0);
}
