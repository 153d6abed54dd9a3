// `sluice demo`: sample messages pass through the real worker, between the stand-ins.
import { setTimeout as sleep } from 'node:timers/promises';
import { styleText } from 'node:util';
import { pino } from 'pino';
import { consumerName, deadLetterTopic } from '../crds/names.ts';
import { googleEnvironment } from '../worker/google/endpoints.ts';
import { tableResource } from '../worker/google/table.ts';
import { leavesOf } from '../worker/rows/evolve/columns.ts';
import { readDeadLetters } from '../worker/state/dead-letter-reader.ts';
import { Fault } from '../worker/runtime/fault.ts';
import { openIggy } from '../worker/iggy/open.ts';
import { createWorker } from '../worker/sinks/bigquery/sink.ts';
import type { Worker } from '../worker/worker.ts';
import { readLines } from './check-input.ts';
import { loadManifest } from './manifest.ts';
import { formatRows } from './sandbox/client.ts';
import { asSandboxSink, redirect, type Redirected } from './sandbox/redirect.ts';
import {
  examplePath,
  requireDuckDb,
  SLUICE,
  type StandIns,
  startStandIns,
  tablesOf,
} from './sandbox/stand-ins.ts';
import { counted, formatColumns } from './terminal.ts';

const MESSAGES = 20_000;
/** So many samples come first, and the others last, when the table has its first columns. */
const EARLY_SAMPLES = 2;
const BAR_WIDTH = 20;
const PIPE_UPDATES = 4;
const PATIENCE_MS = 60_000;

function heading(text: string): void {
  console.log(`\n${styleText('bold', text)}\n`);
}

function show(text: string, style?: 'dim' | 'cyan' | 'yellow'): void {
  for (const line of text.split('\n')) console.log(line && `  ${style ? styleText(style, line) : line}`);
}

function plainOrder(id: number): string {
  const total = `${id % 500}.${String(id % 100).padStart(2, '0')}`;
  const time = new Date(Date.UTC(2026, 0, 2) + id * 1000).toISOString();
  return `{"id":${id},"customer":"Customer ${id % 97}","total":${total},"placed_at":"${time}"}`;
}

/** Waits until the worker is done with so many messages, and says what became of them. */
async function settled(worker: Worker, count: number): Promise<string> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(10)) {
    const { stored, rejected } = worker.report();
    const letters = Object.values(rejected).reduce((sum, each) => sum + each, 0);
    if (stored + letters >= count) return `${counted(stored, 'row')}, ${counted(letters, 'dead letter')}`;
  }
  const problems = worker.report().problems.map(({ message }) => message);
  throw new Fault('InternalError', ['The worker is stuck.', ...problems].join('\n'));
}

/** A terminal gets one line that fills up, and a pipe gets a few. */
function showProgress(step: number, outcome: string): void {
  const bar = styleText('green', '█'.repeat(step)) + styleText('dim', '░'.repeat(BAR_WIDTH - step));
  if (process.stdout.isTTY) process.stdout.write(`\r  ${bar}  ${outcome}${step === BAR_WIDTH ? '\n' : ''}`);
  else if (step % (BAR_WIDTH / PIPE_UPDATES) === 0) show(`${bar}  ${outcome}`);
}

async function move({ iggy }: StandIns, sink: Redirected, samples: readonly string[]): Promise<void> {
  const { resource, mounts, variables } = sink;
  const worker = createWorker({
    resource,
    mounts,
    shard: { index: 0, count: 1 },
    environment: googleEnvironment.parse(variables),
    log: pino({ level: 'silent' }),
  });
  const plain = Array.from({ length: MESSAGES - samples.length }, (_, at) =>
    plainOrder(samples.length + at + 1),
  );
  const messages = samples.toSpliced(EARLY_SAMPLES, 0, ...plain);
  const each = MESSAGES / BAR_WIDTH;
  worker.start();
  try {
    for (let step = 1; step <= BAR_WIDTH; step++) {
      iggy.append('shop', 'orders', 0, messages.slice((step - 1) * each, step * each));
      showProgress(step, await settled(worker, step * each));
    }
  } finally {
    await worker.stop();
  }
}

async function showQuery({ bigquery }: StandIns, sql: string): Promise<void> {
  const [names = '', ...rows] = formatRows(await bigquery.query(sql)).split('\n');
  show(`${sql}\n`, 'cyan');
  show(names, 'dim');
  show(`${rows.join('\n')}\n`);
}

async function showTable({ bigquery }: StandIns, { resource }: Redirected): Promise<void> {
  const [name = ''] = tablesOf(resource).keys();
  const { fields } = tableResource.parse(await bigquery.getTable(name)).schema;
  const own = fields.filter((field) => /^(?:iggy|sluice)_/.test(field.name));
  const found = leavesOf(fields.filter((field) => !own.includes(field)));
  show(formatColumns(found.map((column) => [column.name, column.type])));
  show(
    `\nIt also has sluice_extra, and ${own.length - 1} iggy_* columns that say where each row came from.`,
    'dim',
  );
}

async function showDeadLetters({ resource, mounts }: Redirected): Promise<void> {
  const iggy = openIggy(resource.spec, mounts);
  try {
    for await (const { message, rejection } of readDeadLetters(
      iggy,
      deadLetterTopic(resource),
      consumerName(resource),
    )) {
      show(message.payload.toString());
      show(rejection.reason, 'yellow');
    }
  } finally {
    iggy.close();
  }
}

export async function demo(): Promise<void> {
  requireDuckDb('demo');
  const manifest = await loadManifest({ file: examplePath('evolve.yaml') });
  const resource = asSandboxSink(manifest.resource);
  const samples = (await readLines(examplePath('varied.jsonl'))).map(({ bytes }) => bytes.toString());
  console.log(`${styleText('bold', 'Sluice')} moves Apache Iggy topics into BigQuery.`);
  console.log('This is the real worker, between local stand-ins for both.');
  const standIns = await startStandIns(resource);
  try {
    const sink = redirect(resource, manifest.mounts, standIns.access);
    heading(
      `1. ${counted(MESSAGES, 'message')} go to the topic shop/orders. These are the first two and the last two:`,
    );
    show(samples.join('\n'));

    heading(
      '2. Nobody has written a schema. The worker creates the table, and adds columns as new fields come:',
    );
    await move(standIns, sink, samples);
    show('');
    await showTable(standIns, sink);

    heading('3. Every value is exact:');
    await showQuery(
      standIns,
      'SELECT id, customer, total, ship_to.zip, sluice_extra FROM shop.orders\nWHERE id NOT BETWEEN 4 AND 20000 ORDER BY iggy_offset',
    );
    const [first, second] = samples
      .slice(0, 2)
      .map((sample) => JSON.parse(sample) as { id: number; total: number });
    show(`JSON.parse would have made that id ${first?.id}, and that total ${second?.total}.`, 'dim');
    show('A total that is no number is neither guessed at nor dropped: it is kept in sluice_extra.', 'dim');

    heading('4. What cannot be a row is a dead letter that says why:');
    await showDeadLetters(sink);
    console.log(`\nTry your own sink and messages: ${styleText('cyan', `${SLUICE} sandbox -f SINK.yaml`)}`);
  } finally {
    await standIns.close();
  }
}
