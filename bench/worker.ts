// The whole worker on a backlog, beside the other contenders.
import { Arena, type SluiceOptions } from './arena.ts';
import { benchConditions, type ConditionFigures, pacedTurn } from './conditions.ts';
import type { Contender } from './contender.ts';
import { type BenchOptions, inRounds, median, ratio, rounded, shown } from './measure.ts';
import { STORES } from './other-sinks.ts';
import { requests } from './requests.ts';
import { telemetry } from './telemetry.ts';
import { meanBytes, type Workload, workload } from './workloads.ts';

export interface PipelineFigures {
  readonly bytesPerMessage: number;
  /** Rows per CPU second. */
  readonly sluice: number;
  readonly plain: number;
  readonly vsPlain: number;
  /** Of payload. */
  readonly megabytesPerCpuSecond: number;
  readonly peakRssMb: number;
  /** CPU time with TLS to both servers, as a multiple of the usual. */
  readonly tlsCost: number;
  readonly baseline?: RivalFigures;
  readonly peer?: RivalFigures;
}

export interface RivalFigures {
  readonly rowsPerCpuSecond: number;
  /** Sluice's rate as a multiple of the rival's: for each CPU second, and on the clock with slow appends. */
  readonly sluiceIsFaster: number;
  readonly sluiceIsFasterWith100msAppends?: number;
  readonly peakRssMb: number;
}

export interface SinkFigures {
  readonly rowsPerCpuSecond: number;
  readonly vsBigQuery: number;
  readonly peakRssMb: number;
}

/** Each workload, with the messages of a turn. */
const PIPELINES = {
  flat: { load: () => workload('flat'), backlog: 300_000 },
  nested: { load: () => workload('nested'), backlog: 100_000 },
  // There are 329 examples.
  github: { load: () => workload('github', 329), backlog: 12_000 },
  telemetry: { load: telemetry, backlog: 100_000 },
  requests: { load: requests, backlog: 100_000 },
} satisfies Record<string, { load: () => Workload; backlog: number }>;

type PipelineName = keyof typeof PIPELINES;
export const PIPELINE_NAMES = Object.keys(PIPELINES) as PipelineName[];

export interface WorkerFigures
  extends Partial<Record<PipelineName, PipelineFigures>>, Partial<Record<keyof typeof STORES, SinkFigures>> {
  conditions?: ConditionFigures;
  /** Of all the workers that write to BigQuery. */
  peakRssMb?: number;
}

export const WORKER_CASES = [...PIPELINE_NAMES, ...Object.keys(STORES), 'conditions'];

/** The plain pipeline has a topic of its own, with this share of the messages. */
const PLAIN_SHARE = 1 / 8;

function backlogOf(name: PipelineName, { quick }: BenchOptions): number {
  return PIPELINES[name].backlog / (quick ? 2 : 1);
}

async function benchPipeline(
  arena: Arena,
  name: PipelineName,
  options: BenchOptions,
): Promise<PipelineFigures> {
  const load = PIPELINES[name].load();
  const backlog = backlogOf(name, options);
  const topic = await arena.topic(name, load);
  const start = (as: string, how?: SluiceOptions): Promise<Contender> =>
    arena.checked(load, () => arena.sluice(as, topic, load, how));
  const sluice = await start('sluice');
  const rivals: Contender[] = [];
  if (options.baseline) rivals.push(await start('baseline', { checkout: options.baseline }));
  const command = ['sh', '-c', `exec ${options.peer}`];
  const peer = options.peer
    ? await arena.checked(load, () => arena.peer('peer', topic, load, command), 'reordered')
    : undefined;
  if (peer) rivals.push(peer);
  const tls = await start('tls', await arena.tls());
  const plain = await arena.plain('plain', await arena.topic('plain', load), load);

  const rates = await inRounds(options, async (note) => {
    await topic.fill(backlog);
    await plain.topic.fill(backlog * PLAIN_SHARE);
    for (const contender of [tls, sluice, ...rivals, plain]) note(contender.name, await contender.turn());
  });
  const rivalFigures = Object.fromEntries(
    rivals.map(({ name, peakRssMb }): [string, RivalFigures] => [
      name,
      {
        rowsPerCpuSecond: rounded(median(rates[name]!)),
        sluiceIsFaster: ratio(rates.sluice!, rates[name]!),
        peakRssMb,
      },
    ]),
  );
  if (peer) {
    await topic.fill(backlog);
    const [own, other] = [await pacedTurn(arena, sluice, 100), await pacedTurn(arena, peer, 100)];
    rivalFigures.peer = {
      ...rivalFigures.peer!,
      sluiceIsFasterWith100msAppends: rounded(own.pace / other.pace),
    };
  }
  const rate = median(rates.sluice!);
  return {
    bytesPerMessage: Math.round(meanBytes(load)),
    sluice: rounded(rate),
    plain: rounded(median(rates.plain!)),
    vsPlain: ratio(rates.sluice!, rates.plain!),
    megabytesPerCpuSecond: rounded((rate * meanBytes(load)) / 1e6),
    peakRssMb: sluice.peakRssMb,
    tlsCost: ratio(rates.sluice!, rates.tls!),
    ...rivalFigures,
  };
}

async function benchSink(
  arena: Arena,
  name: keyof typeof STORES,
  options: BenchOptions,
): Promise<SinkFigures> {
  const load = workload('flat');
  const topic = await arena.topic('flat', load);
  const bigquery = await arena.checked(load, () => arena.sluice('sluice', topic, load));
  const store = await STORES[name](arena, topic, load);
  const sink = arena.start(name, topic, store.program(store.url));
  await sink.turn();
  await store.check();
  const rates = await inRounds(options, async (note) => {
    await topic.fill(backlogOf('flat', options));
    for (const contender of [bigquery, sink]) note(contender.name, await contender.turn());
  });
  return {
    rowsPerCpuSecond: rounded(median(rates[name]!)),
    vsBigQuery: ratio(rates[name]!, rates.sluice!),
    peakRssMb: sink.peakRssMb,
  };
}

export async function benchWorker(options: BenchOptions): Promise<WorkerFigures> {
  const { iggy, wants } = options;
  const figures: WorkerFigures = {};
  for (const name of PIPELINE_NAMES.filter(wants))
    figures[name] = shown(name, await Arena.with(iggy, (arena) => benchPipeline(arena, name, options)));
  if (wants('conditions')) figures.conditions = await benchConditions(options);
  const peaks = Object.values(figures).map(({ peakRssMb }) => peakRssMb);
  if (peaks.length > 0) figures.peakRssMb = Math.max(...peaks);
  for (const name of (['s3', 'parquet', 'scopedb'] as const).filter(wants))
    figures[name] = await Arena.with(iggy, (arena) => benchSink(arena, name, options));
  return figures;
}
