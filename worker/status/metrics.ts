// A worker's Prometheus metrics. All but the histogram are read from the engine when they are scraped.
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { isReady, REJECTION_CAUSES, type WorkerReport } from '../../crds/report.ts';
import type { Tally } from './tally.ts';

type Sample = readonly [labels: Record<string, string>, value: number];

/** The metrics are read from a sink's engine or a source's runner. */
export interface Measured {
  readonly lanes: readonly { source: { topic: string }; lag: number }[];
  readonly bufferedBytes: number;
  report(): WorkerReport;
}

interface Metric {
  readonly name: string;
  readonly help: string;
  readonly labelNames?: readonly string[];
  /** Samples with the same labels are added up. */
  read(engine: Measured, tally: Tally): number | Sample[];
}

const METRICS: readonly Metric[] = [
  {
    name: 'sluice_messages_read_total',
    help: 'Messages read from Iggy, again if they are read again.',
    read: (_, tally) => tally.read,
  },
  {
    name: 'sluice_rows_stored_total',
    help: 'Messages that the destination acknowledged.',
    read: (_, tally) => tally.stored,
  },
  {
    name: 'sluice_stored_bytes_total',
    help: 'Payload bytes of the stored messages.',
    read: (_, tally) => tally.storedBytes,
  },
  {
    name: 'sluice_messages_skipped_total',
    help: 'Messages that the spec gives no row.',
    read: (_, tally) => tally.skipped,
  },
  {
    name: 'sluice_messages_rejected_total',
    help: 'Messages that could not be stored.',
    labelNames: ['cause'],
    read: (_, tally) => REJECTION_CAUSES.map((cause) => [{ cause }, tally.rejected[cause] ?? 0]),
  },
  {
    name: 'sluice_dead_letters_total',
    help: 'Dead letters written to Iggy.',
    read: (_, tally) => tally.deadLetters,
  },
  {
    name: 'sluice_lag_messages',
    help: 'Messages that Iggy holds and the worker has not finished with.',
    labelNames: ['topic'],
    read: (engine) => engine.lanes.map((lane) => [{ topic: lane.source.topic }, lane.lag]),
  },
  {
    name: 'sluice_lag_seconds',
    help: 'The age of the oldest message that the worker has not finished with, looked up every 5 s.',
    read: (engine) => engine.report().lagSeconds ?? 0,
  },
  {
    name: 'sluice_dead_letters_waiting',
    help: 'Dead letters that have been neither redriven nor discarded. Only the first worker counts them.',
    labelNames: ['cause'],
    read: (engine) =>
      Object.entries(engine.report().deadLetters?.causes ?? {}).map(([cause, count]) => [{ cause }, count]),
  },
  {
    name: 'sluice_buffered_bytes',
    help: 'Bytes of the messages, requests and dead letters held in memory.',
    read: (engine) => engine.bufferedBytes,
  },
  {
    name: 'sluice_problems',
    help: 'Problems in the status.',
    labelNames: ['severity', 'reason'],
    read: (engine) => engine.report().problems.map(({ severity, reason }) => [{ severity, reason }, 1]),
  },
  {
    name: 'sluice_ready',
    help: '1 while the worker is open and nothing holds messages up.',
    read: (engine) => Number(isReady(engine.report())),
  },
];

const WRITE_DURATION = 'sluice_write_duration_seconds';

export const WORKER_METRICS = [...METRICS.map(({ name }) => name), WRITE_DURATION];

export function workerMetrics(engine: Measured, tally: Tally): Registry {
  const registry = new Registry();
  for (const metric of METRICS) {
    const { name, help, labelNames = [] } = metric;
    const options = {
      name,
      help,
      labelNames,
      registers: [],
      collect(this: Counter | Gauge): void {
        const samples = metric.read(engine, tally);
        this.reset();
        if (typeof samples === 'number') this.inc(samples);
        else for (const [labels, value] of samples) this.inc(labels, value);
      },
    };
    registry.registerMetric(name.endsWith('_total') ? new Counter(options) : new Gauge(options));
  }
  const durations = new Histogram({
    name: WRITE_DURATION,
    help: 'The time from sending a request to the destination until its outcome is known.',
    labelNames: ['outcome'],
    buckets: [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60],
    registers: [registry],
  });
  tally.onRequest = (outcome, ms) => durations.observe({ outcome }, ms / 1000);
  return registry;
}
