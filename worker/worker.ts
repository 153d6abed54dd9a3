// The contract between a worker of any kind and the program that runs it.
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { WorkerReport } from '../crds/report.ts';
import type { Resource } from '../crds/resources.ts';
import type { GoogleEnvironment } from './google/endpoints.ts';
import type { Clock } from './runtime/clock.ts';
import type { Shard } from './runtime/shard.ts';
import type { Mounts } from './runtime/mounts.ts';

export interface WorkerOptions<Kind extends Resource = Resource> {
  readonly resource: Kind;
  readonly mounts: Mounts;
  readonly shard: Shard;
  readonly environment: GoogleEnvironment;
  readonly log: Logger;
  readonly clock?: Clock;
}

export interface Worker {
  readonly metrics: Registry;
  /** Returns at once. Whatever is wrong shows in the report, and is tried again. */
  start(): void;
  report(): WorkerReport;
  /** Drains, within 25 s. */
  stop(): Promise<void>;
}

/** What `sluice plan` has in place of a worker's options. */
export type PreviewOptions<Kind extends Resource = Resource> = Omit<WorkerOptions<Kind>, 'shard' | 'log'>;
