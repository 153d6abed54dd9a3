// The peak memory of a new worker on a hard backlog. Its destination works, then stalls, and then works again. Iggy is
// always the stand-in, which takes messages of any size.
import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { Arena, PARTITIONS } from './arena.ts';
import type { Contender } from './contender.ts';
import { MANY_PARTITIONS, peakWithLargeObjects } from './large-objects.ts';
import { type BenchOptions, shown, until } from './measure.ts';
import { STORES } from './other-sinks.ts';
import { redrive } from './redrive.ts';
import { type Relay, startRelay } from './relay.ts';
import { sparse } from './variants.ts';
import { columns, Random, toPayload, type Workload, workload } from './workloads.ts';

export const SINKS = ['atLeastOnce', 'exactlyOnce', 's3', 'parquet', 'scopedb'] as const;
type Sink = (typeof SINKS)[number];

/** Peak resident memory in MB, for each sink. */
export type MemoryFigures = Partial<Record<Sink, number>>;

interface Backlog {
  readonly title: string;
  readonly load: () => Workload;
  /** Once before the stall, and once more with it. */
  readonly messages: number;
  /** The messages become dead letters, and are then redriven. */
  readonly refused?: boolean;
  /** A BigQuerySink's `spec.rejected`. */
  readonly rejected?: object;
  readonly sinks?: readonly Sink[];
  /** Settings for large objects on many partitions. Such a backlog has no stall, and no count of messages. */
  readonly s3?: Parameters<typeof peakWithLargeObjects>[2];
}

const STALL_MS = 1000;

function small(width: number, sinks?: Sink[]): Backlog {
  const title = `100-byte messages, ${width.toLocaleString('en')} columns`;
  return { title, load: () => sparse(width, 5, 8), messages: 150_000, sinks };
}

function large(megabytes: number, messages: number): Backlog {
  const load = (): Workload => ({
    fields: columns({ id: 'INT64', note: 'STRING' }),
    payloads: [toPayload({ id: 1, note: 'x'.repeat(megabytes * 1e6) })],
  });
  return { title: `Messages of ${megabytes} MB`, load, messages };
}

function smallThenLarge(): Workload {
  const { fields, payloads } = large(1, 0).load();
  const short = toPayload({ id: 1, note: 'x'.repeat(80) });
  return { fields, payloads: [...Array(9850).fill(short), ...Array(150).fill(payloads[0])] };
}

function compressed(megabytes: number, messages: number): Backlog {
  const load = (): Workload => {
    const { fields, payloads } = large(megabytes, messages).load();
    return {
      fields,
      payloads: payloads.map((payload) => gzipSync(payload)),
      expected: payloads,
      rows: { compression: 'gzip' },
    };
  };
  return {
    title: `Messages that unpack to ${megabytes} MB`,
    load,
    messages,
    sinks: ['atLeastOnce', 'exactlyOnce'],
  };
}

function unfit(title: string, noteBytes: number, messages: number): Backlog {
  const load = (): Workload => ({
    fields: columns({ id: 'INT64', note: 'STRING' }),
    payloads: [toPayload({ id: 'none', note: 'x'.repeat(noteBytes) })],
  });
  return { title, load, messages, refused: true, sinks: ['atLeastOnce', 'exactlyOnce'] };
}

function dense(width: number): Workload {
  const names = Array.from({ length: width }, (_, index) => `c${index}`);
  const random = new Random();
  const message = (): object => Object.fromEntries(names.map((name) => [name, random.digits(20, 36)]));
  return {
    fields: names.map((name) => ({ name, type: 'STRING' })),
    payloads: Array.from({ length: 50 }, () => toPayload(message())),
  };
}

function largeObjects<S3 extends Backlog['s3'] & {}>(
  what: string,
  s3: S3,
  load = (): Workload => workload('flat'),
): Backlog {
  const title = `Objects of 128 MiB from ${MANY_PARTITIONS} partitions, ${what}`;
  return { title, load, messages: 0, s3, sinks: [s3.format === 'parquet' ? 'parquet' : 's3'] };
}

export const BACKLOGS: Record<string, Backlog> = {
  columns100: small(100),
  // JSON has no columns.
  columns500: small(500, ['atLeastOnce', 'exactlyOnce', 'parquet', 'scopedb']),
  columns5000: small(5000, ['atLeastOnce', 'exactlyOnce', 'parquet', 'scopedb']),
  mixed: { title: 'Small messages, then 600 of 1 MB', load: smallThenLarge, messages: 40_000 },
  messages5MB: large(5, 24),
  messages8MB: large(7.9, 16),
  messages60MB: { ...large(60, 4), title: 'Messages of 60 MB, too large for a row', refused: true },
  gzip5MB: compressed(5, 24),
  gzip60MB: { ...compressed(60, 100), refused: true },
  lettersMany: unfit('200,000 small messages that fit no row', 80, 100_000),
  letters8MB: {
    ...unfit('Messages of 7.9 MB that fit no row, with `retryOnSchemaChange`', 7.9e6, 16),
    rejected: { retryOnSchemaChange: true },
  },
  largeLines: largeObjects('`jsonLines`', { format: 'jsonLines' }),
  largeArrays: largeObjects('`jsonArray` in gzip', { format: 'jsonArray', compression: 'gzip' }),
  largeRaw: largeObjects('`raw` in zstd', { format: 'raw', compression: 'zstd' }),
  largeParquet: largeObjects('Parquet', { format: 'parquet' }),
  largeWide: largeObjects('2,000 full columns', { format: 'parquet', compression: 'none' }, () =>
    dense(2000),
  ),
  largeScattered: largeObjects('times over 5,000 folders', { format: 'parquet', timeColumn: 'created_at' }),
};

async function peakOf(
  arena: Arena,
  sink: Sink,
  { load: make, messages, refused, rejected, s3 }: Backlog,
): Promise<number> {
  const load = make();
  if (s3) return peakWithLargeObjects(arena, load, s3);
  const topic = await arena.broker.topic('backlog', PARTITIONS, load);
  await topic.fill(messages);
  let relay: Relay;
  let worker: Contender;
  if (sink === 's3' || sink === 'parquet' || sink === 'scopedb') {
    const store = await STORES[sink](arena, topic, load, false);
    relay = await startRelay(store.url);
    worker = arena.start(sink, topic, store.program(relay.url));
  } else {
    relay = await startRelay(arena.bigquery.storageUrl);
    worker = await arena.sluice(sink, topic, load, {
      delivery: sink,
      rejected,
      env: { SLUICE_BIGQUERY_STORAGE_URL: relay.url },
    });
  }
  arena.defer(() => relay.close());
  const committed = (): Promise<void> =>
    until(`the offsets of ${sink}`, async () => (await topic.committedBy(sink)) === topic.sent);
  await (refused ? committed() : worker.reach());
  await Promise.all([relay.stall(STALL_MS), topic.fill(messages)]);
  await committed();
  if (!refused) assert.equal(await worker.delivered(), topic.sent);
  // S3 takes a message of any size as JSON.
  else if (sink !== 's3') await redrive(worker);
  return worker.peakRssMb;
}

export async function benchMemory({ quick, wants }: BenchOptions): Promise<Record<string, MemoryFigures>> {
  const figures: Record<string, MemoryFigures> = {};
  for (const [name, backlog] of Object.entries(BACKLOGS).filter(([name]) => wants(name))) {
    const peaks: MemoryFigures = (figures[name] = {});
    for (const sink of quick && !backlog.s3 ? (['exactlyOnce'] as const) : (backlog.sinks ?? SINKS))
      peaks[sink] = shown(
        `${name}, ${sink}`,
        await Arena.with(undefined, (arena) => peakOf(arena, sink, backlog)),
      );
  }
  return figures;
}
