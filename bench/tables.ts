// The figures as the tables of docs/performance.md. A part that did not run has no table.
import { format } from 'prettier';
import { BACKLOGS, SINKS } from './memory.ts';
import type { Figures } from './parts.ts';
import { VARIANTS } from './variants.ts';
import { PIPELINE_NAMES, type PipelineFigures } from './worker.ts';

type Value = number | undefined;
type Line = readonly [title: string, ...values: Value[]];

function table(heading: string, columns: readonly string[], lines: readonly Line[]): string[] {
  const filled = lines.filter(([, ...values]) => values.some((value) => value !== undefined));
  if (filled.length === 0) return [];
  const rows = [
    columns,
    columns.map((_, index) => (index === 0 ? '---' : '--:')),
    ...filled.map(([title, ...values]) => [
      title,
      ...values.map((value) => value?.toLocaleString('en') ?? ''),
    ]),
  ];
  return [`### ${heading}`, rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n')];
}

/** One column for each key, and one line for each way to take a value from its figures. */
function across<Each>(
  heading: string,
  byColumn: Readonly<Record<string, Each | undefined>>,
  lines: Readonly<Record<string, (figures: Each) => Value>>,
): string[] {
  const present = Object.entries(byColumn).filter((entry): entry is [string, Each] => entry[1] !== undefined);
  return table(
    heading,
    ['', ...present.map(([title]) => title)],
    Object.entries(lines).map(([title, take]) => [title, ...present.map(([, figures]) => take(figures))]),
  );
}

function inCode<Each>(entries: readonly (readonly [string, Each])[]): Record<string, Each> {
  return Object.fromEntries(entries.map(([name, figures]) => [`\`${name}\``, figures]));
}

export function markdown({
  encode,
  parquetFormat,
  worker = {},
  cliffs = {},
  memory = {},
  startup,
  check,
  source,
  operator,
}: Figures): Promise<string> {
  const sections = [
    across<PipelineFigures>('The whole worker', inCode(PIPELINE_NAMES.map((name) => [name, worker[name]])), {
      'Mean message, bytes': (it) => it.bytesPerMessage,
      'Rows per CPU second': (it) => it.sluice,
      'MB of payload per CPU second': (it) => it.megabytesPerCpuSecond,
      'CPU with TLS, times the usual': (it) => it.tlsCost,
      'Times as fast as `plain`': (it) => it.vsPlain,
      'Times as fast as `baseline`': (it) => it.baseline?.sluiceIsFaster,
      'Times as fast as `peer`': (it) => it.peer?.sluiceIsFaster,
      'The same on the clock, with 100 ms appends': (it) => it.peer?.sluiceIsFasterWith100msAppends,
      'Peak memory, MB': (it) => it.peakRssMb,
      'That of `baseline`': (it) => it.baseline?.peakRssMb,
      'That of `peer`': (it) => it.peer?.peakRssMb,
    }),
    across(
      'Conditions',
      { '`flat`': worker.conditions },
      {
        'Rows a second with 100 ms appends, times the usual': (it) => it.with100msAppends,
        'Rows a second under `exactlyOnce`, times the usual': (it) => it.exactlyOnceThroughput,
        'Rows per CPU second under `exactlyOnce`, times the usual': (it) => it.exactlyOnce,
        'Rows per CPU second with 40 partitions, times the usual': (it) => it.tenTimesPartitions,
        'The highest peak of memory in those cases, MB': (it) => it.peakRssMb,
        'p99 from send to append at 1,000 messages a second, ms': (it) => it.p99LatencyMs,
        'An idle worker with 100 partitions, % of a core': (it) => it.idlePercentOfACore,
      },
    ),
    table(
      'Other settings and messages',
      ['', 'CPU, times that of `flat`', 'Target', 'Peak memory, MB'],
      Object.entries(cliffs).map(([name, it]) => [
        VARIANTS[name]!.title,
        it.cost,
        Number(it.limit.toFixed(2)),
        it.peakRssMb,
      ]),
    ),
    table(
      'Peak memory on a hard backlog, in MB',
      ['', '`atLeastOnce`', '`exactlyOnce`', 'S3Sink', 'Parquet', 'ScopeDBSink'],
      Object.entries(memory).map(([name, peaks]) => [
        BACKLOGS[name]!.title,
        ...SINKS.map((sink) => peaks[sink]),
      ]),
    ),
    across(
      'Starting',
      { Sluice: startup?.sluice, '`baseline`': startup?.baseline },
      {
        'To the first row, ms': (it) => it.firstRowMs,
        'Memory when idle, MB': (it) => it.idleMb,
      },
    ),
    table(
      'The other kinds and commands',
      ['', 'Rows per CPU second', 'Peak memory, MB'],
      Object.entries({
        'S3Sink, `flat`, uncompressed, to MinIO': worker.s3,
        'S3Sink, `flat`, Parquet with zstd, to MinIO': worker.parquet,
        'ScopeDBSink, `flat`': worker.scopedb,
        [`BigQuerySource, ${source?.rows.toLocaleString('en')} rows of four columns`]: source,
        [`\`sluice check\`, ${check?.megabytes} MB of \`flat\``]: check,
      }).map(([title, it]) => [title, it?.rowsPerCpuSecond, it?.peakRssMb]),
    ),
    across('The encoder alone', inCode(Object.entries(encode ?? {})), {
      'Rows per CPU second, without metadata columns': (it) => Number(it.sluice.toPrecision(3)),
      'Times as fast as `google`': (it) => it.vsGoogle,
      'Times as fast as `pyarrow`': (it) => it.vsPyarrow,
      'CPU with the metadata columns, times the usual': (it) => it.metadataCost,
      'With shuffled keys': (it) => it.shuffledCost,
      'With 1% bad messages': (it) => it.badMessagesCost,
      'With ten times the rows in a batch': (it) => it.tenTimesRowsCost,
      'With ten times the columns': (it) => it.tenTimesColumnsCost,
    }),
    across('Parquet alone', inCode(Object.entries(parquetFormat ?? {})), {
      'Rows per CPU second': (it) => Number(it.sluice.toPrecision(3)),
      'Times as fast as `pyarrow`, with zstd and no dictionaries in both': (it) => it.vsPyarrow,
      'The same, where `pyarrow` keeps its dictionaries': (it) => it.vsUsualPyarrow,
      "The first again, with Sluice's temporary files and SHA-256": (it) => it.vsPyarrowWithDisk,
      'Size of the file, times that of `pyarrow`': (it) => it.size,
    }),
    across(
      'The operator',
      { [`${operator?.sinks} sinks`]: operator },
      {
        'Until all have their Deployments, s': (it) => it.secondsToDeployments,
        'Peak memory, MB': (it) => it.peakMegabytes,
        "Writes in 35 s once all are ready, the lease's aside": (it) => it.settledWrites,
        'Cores in that time': (it) => it.settledCores,
      },
    ),
  ];
  return format(sections.flat().join('\n\n'), { parser: 'markdown' });
}
