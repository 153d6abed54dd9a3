// What `sluice check` reads: a table's schema, a sink's settings, and lines of messages.
import { createReadStream } from 'node:fs';
import { z } from 'zod';
import { GROUP } from '../crds/fields.ts';
import { type Resource, resource as anyResource } from '../crds/resources.ts';
import { binaryFormat, rowsOf, type RowsSpec } from '../crds/rows.ts';
import { exampleTopic } from '../crds/topics.ts';
import type { Table } from '../worker/google/table.ts';
import type { PartitionName } from '../worker/iggy/client.ts';
import { load, MAX_MESSAGE_BYTES } from '../worker/rows/cells/memory.ts';
import { Malformed, malformedMessage } from '../worker/rows/cells/refusal.ts';
import { checkDocument } from '../worker/rows/scan/json.ts';
import { type Decoder, decoderSource, withUnwrap } from '../worker/rows/decode/decoder.ts';
import type { EncoderSettings } from '../worker/rows/encoder.ts';
import type { Layout, TableFile } from '../worker/rows/store.ts';
import { messageOf } from '../worker/runtime/fault.ts';
import { ASCII } from '../worker/runtime/ascii.ts';
import type { CheckOptions } from './check.ts';
import { chooseTable, type Selector } from './check-table.ts';
import { readText } from './files.ts';
import { loadManifest, type Manifest, syntaxError, validate } from './manifest.ts';
import { UsageError } from './usage-error.ts';

export interface Settings extends EncoderSettings {
  readonly layout: Layout;
  readonly source: PartitionName;
  readonly decode: Decoder;
  readonly select: Selector | undefined;
}

export interface Line {
  /** From 1. */
  readonly number: number;
  /** Only the start of a line that is far past the limit on a message. */
  readonly bytes: Buffer;
}

const TABLE_FILES: Partial<
  Record<Resource['kind'], () => Promise<{ tableFile: TableFile<Resource['spec']> }>>
> = {
  BigQuerySink: () => import('../worker/sinks/bigquery/layout.ts'),
  S3Sink: () => import('../worker/sinks/s3/parquet/layout.ts'),
  ScopeDBSink: () => import('../worker/sinks/scopedb/layout.ts'),
};

const { LINE_FEED, CARRIAGE_RETURN } = ASCII;
const BYTE_ORDER_MARK = Buffer.from('\ufeff');
const BASE64 = z.union([z.base64(), z.base64url()]);
/** Any longer line is past the limit on a message, in base64 too. */
const MAX_LINE_BYTES = 2 * MAX_MESSAGE_BYTES;

function defaultManifest(): Manifest {
  const iggy = {
    url: 'http://iggy',
    credentialsSecretRef: { name: 'iggy' },
    stream: 'stream',
    topics: ['topic'],
  };
  const spec = { iggy, bigquery: { projectId: 'project', dataset: 'dataset', table: 'table' } };
  const sink = { apiVersion: `${GROUP}/v1alpha1`, kind: 'BigQuerySink', metadata: { name: 'check' }, spec };
  return { resource: anyResource.parse(sink), mounts: () => Promise.resolve(new Map()) };
}

async function readJson(path: string, origin: string): Promise<unknown> {
  const text = await readText(path);
  try {
    return JSON.parse(text);
  } catch (error) {
    const { line, problem } = findMistake(text) ?? { line: 1, problem: messageOf(error) };
    const { message } = syntaxError(`${path} is not JSON`, text, line, problem);
    throw new UsageError(`${message}\nIt should hold ${origin}.`);
  }
}

/** JSON.parse gives no position for most mistakes. */
function findMistake(text: string): { line: number; problem: string } | undefined {
  const bytes = Buffer.from(text).subarray(0, MAX_MESSAGE_BYTES);
  try {
    checkDocument(0, load(bytes, 0));
    return undefined;
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    return { line: bytes.toString('latin1', 0, error.at).split('\n').length, problem: error.problem };
  }
}

/** A BigQuery table, from any form in which `bq show` prints it. */
export async function readTable(path: string): Promise<Table> {
  const { tableFile, tableParser } = await import('../worker/sinks/bigquery/layout.ts');
  const document = await readJson(path, tableFile.origin);
  return validate(tableParser(document), document, path);
}

/** All but the table. */
export async function readSink(
  command: string,
  { file, mounts: folder, base64, table }: CheckOptions,
): Promise<Omit<Settings, 'layout'> & { readonly resource: Resource }> {
  const { resource, mounts } =
    file === undefined ? defaultManifest() : await loadManifest({ file, mounts: folder });
  const { kind, spec } = resource;
  const files = [file].flat().join(', ');
  if (kind === 'BigQuerySource' || ('s3' in spec && !spec.s3.schema)) {
    const found = 's3' in spec ? `an S3Sink of ${spec.s3.format}` : `a ${kind}`;
    throw new UsageError(
      `sluice ${command} needs a BigQuerySink, a ScopeDBSink or an S3Sink of Parquet, and ${files} holds ${found}.`,
    );
  }
  if (table !== undefined && (file === undefined || resource.kind !== 'BigQuerySink'))
    throw new UsageError('--table names a table of a BigQuerySink, which -f must give.');
  const chosen = resource.kind === 'BigQuerySink' ? chooseTable(resource, table) : undefined;
  const { iggy } = spec;
  const rows = rowsOf(spec);
  const definitions = (rows.protobuf ?? rows.avro)?.configMapRef?.name;
  if (definitions !== undefined && (await mounts('ConfigMap', definitions)).size === 0)
    throw new UsageError(
      `The sink reads ${rows.avro ? 'Avro' : 'Protobuf'}, so ${files} must also hold its ConfigMap "${definitions}".`,
    );
  const decode = await decoderSource(rows, mounts)();
  const isBase64 = base64 || binaryFormat(rows) !== undefined;
  return {
    resource: chosen?.resource ?? resource,
    select: chosen?.select,
    rows,
    routing: 'bigquery' in spec ? spec.bigquery.routing : undefined,
    source: { stream: iggy.stream, topic: chosen?.topic ?? exampleTopic(iggy), partition: 0 },
    decode: isBase64
      ? withUnwrap(decode, (line) => fromBase64(line) ?? malformedMessage(needsBase64(rows)))
      : decode,
  };
}

export async function readSettings(options: CheckOptions): Promise<Settings> {
  const { schema: path, file } = options;
  const { resource, ...settings } = await readSink('check', options);
  const { kind, spec } = resource;
  const { tableFile } = await TABLE_FILES[kind]!();
  const document = path === undefined ? tableFile.declared?.(spec) : await readJson(path, tableFile.origin);
  if (document === undefined)
    throw new UsageError(
      `sluice check needs the table's columns. Add --schema FILE, with ${tableFile.origin}, or -f with a sink that declares them.`,
    );
  const layout = validate(tableFile.parser(document, spec), document, path ?? [file].flat().join(', '));
  return { ...settings, layout };
}

export function fromBase64(line: Buffer): Buffer | undefined {
  const text = line.toString('latin1').trim();
  return BASE64.safeParse(text).success ? Buffer.from(text, 'base64') : undefined;
}

export function needsBase64(rows: RowsSpec): string {
  const format = binaryFormat(rows);
  return `${format ? `The sink reads ${format}, so each` : 'Each'} line must be one message in base64.`;
}

async function* readChunks(path: string): AsyncGenerator<Buffer> {
  try {
    yield* path === '-' ? process.stdin : createReadStream(path, { highWaterMark: 256 * 1024 });
  } catch (error) {
    throw new UsageError(`Cannot read ${path}: ${messageOf(error)}`);
  }
  yield Buffer.of(LINE_FEED);
}

function content(line: Buffer, number: number): Buffer | undefined {
  const start = number === 1 && line.subarray(0, 3).equals(BYTE_ORDER_MARK) ? 3 : 0;
  const bytes = line.subarray(start, line.at(-1) === CARRIAGE_RETURN ? -1 : undefined);
  return bytes.some((byte) => byte !== 0x20 && byte !== 0x09 && byte !== CARRIAGE_RETURN) ? bytes : undefined;
}

/** The lines that are not blank, a few at a time. They stay bytes, since invalid UTF-8 is a fault of one message. */
export async function* streamLines(path: string): AsyncGenerator<Line[]> {
  let number = 0;
  let begun: Buffer[] = [];
  let begunBytes = 0;
  for await (const chunk of readChunks(path)) {
    const lines: Line[] = [];
    let start = 0;
    for (let feed; (feed = chunk.indexOf(LINE_FEED, start)) >= 0; start = feed + 1) {
      const last = chunk.subarray(start, feed);
      const bytes = content(begunBytes > 0 ? Buffer.concat([...begun, last]) : last, ++number);
      if (bytes) lines.push({ number, bytes });
      [begun, begunBytes] = [[], 0];
    }
    if (begunBytes < MAX_LINE_BYTES) begun.push(chunk.subarray(start));
    begunBytes += chunk.length - start;
    if (lines.length > 0) yield lines;
  }
}

export async function readLines(path: string): Promise<Line[]> {
  const groups: Line[][] = [];
  for await (const lines of streamLines(path)) groups.push(lines);
  return groups.flat();
}
