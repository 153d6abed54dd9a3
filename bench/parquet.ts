// From payload bytes to a Parquet file in memory, beside pyarrow's JSON reader and Parquet writer. Both get the same
// columns, and write plain pages with statistics and zstd at level 1.
import { rowsSpec } from '../crds/rows.ts';
import { s3Spec } from '../crds/s3.ts';
import { readWithPyarrow } from '../test/support/pyarrow.ts';
import { Page } from '../worker/iggy/page.ts';
import { recycle, release } from '../worker/runtime/release.ts';
import { ParquetDraft, PASS_BYTES } from '../worker/sinks/s3/parquet/draft.ts';
import { parquetFile } from '../worker/sinks/s3/parquet/file.ts';
import { ParquetTable } from '../worker/sinks/s3/parquet/table.ts';
import type { Uploader } from '../worker/sinks/s3/uploader.ts';
import { checkRows } from './encode-check.ts';
import { pyarrowFields, startPyarrow } from './encode-pyarrow.ts';
import { asMessages, cpuSeconds, inTurns, median } from './encode.ts';
import { type BenchOptions, ratio, rounded } from './measure.ts';
import { type SchemaField, workload, type WorkloadName } from './workloads.ts';

export interface ParquetFigures {
  /** Rows per CPU second. */
  readonly sluice: number;
  readonly pyarrow: number;
  readonly vsPyarrow: number;
  /** Beside pyarrow with dictionaries, as it has by default. */
  readonly vsUsualPyarrow: number;
  /** Beside pyarrow, if Sluice's time includes its two temporary files and the SHA-256 for the upload. */
  readonly vsPyarrowWithDisk: number;
  /** The size of the file, as a multiple of pyarrow's. */
  readonly size: number;
}

/** About 10 MB of payload. */
const FILE_ROWS = { flat: 30_000, nested: 8000, github: 1000 };
const CHECKED_ROWS = 300;
/** Code that runs once for a column of thousands of rows is compiled in full only after many files. */
const WARM_UP_SECONDS = 3;

const file = Buffer.alloc(2 ** 24);

/** Each of them makes one file of the payloads. That of `inMemory` lasts until its next call. */
async function fileMakers(
  fields: SchemaField[],
  payloads: Buffer[],
): Promise<{ inMemory: () => Promise<Buffer>; onDisk: () => Promise<void> }> {
  const settings = { format: 'parquet', schema: { fields }, pathTemplate: '', rotation: { maxBytes: '1Gi' } };
  const s3 = s3Spec.parse({ bucket: 'bench', ...settings });
  const table = new ParquetTable(
    { s3, rows: rowsSpec.parse({ unknownFields: 'ignore' }) },
    async () => new Map(),
  );
  await table.prepare();
  const page = Page.of(asMessages(payloads));
  const indexes = Int32Array.from(payloads.keys());
  return {
    async inMemory() {
      const batches: Uint8Array[] = [];
      for (let next = 0; next < indexes.length;) {
        const pass = table.encode([{ page, indexes: indexes.subarray(next) }], PASS_BYTES);
        batches.push(...pass.batches.map(({ bytes }) => bytes));
        next += pass.taken;
      }
      const stretches = batches.map((bytes) => ({
        length: bytes.length,
        copyTo: (target: Uint8Array) => target.set(bytes),
      }));
      let length = 0;
      for await (const chunk of parquetFile(table.schema, stretches, 'zstd')) {
        file.set(chunk, length);
        length += chunk.length;
        release(chunk);
      }
      for (const { buffer } of batches) recycle(new Uint8Array(buffer));
      return file.subarray(0, length);
    },
    async onDisk() {
      const draft = new ParquetDraft({ s3, consumer: 'bench', file() {} } as unknown as Uploader, table);
      for (let next = 0; next < indexes.length;)
        next += draft.append({ page, indexes: indexes.subarray(next) }, false).groups.length;
      await draft.finish(draft.plan()[0]!);
      draft.discard();
    },
  };
}

async function benchWorkload(name: WorkloadName, rounds: number): Promise<ParquetFigures> {
  const { fields: all, payloads, jsonShapes } = workload(name, FILE_ROWS[name]);
  const fields = pyarrowFields(all, jsonShapes);
  const some = payloads.slice(0, CHECKED_ROWS);
  const sample = await (await fileMakers(fields, some)).inMemory();
  checkRows(fields, some, readWithPyarrow([{ parquet: sample }]), 'exact');
  const { inMemory, onDisk } = await fileMakers(fields, payloads);
  const timed = (makeFile: () => Promise<unknown>) => async (seconds: number) => {
    const start = cpuSeconds();
    let rows = 0;
    for (; cpuSeconds() - start < seconds; rows += payloads.length) await makeFile();
    return rows / (cpuSeconds() - start);
  };
  const same = await startPyarrow(fields, [payloads], 'parquet');
  const usual = await startPyarrow(fields, [payloads], 'dictionaries');
  try {
    await timed(inMemory)(WARM_UP_SECONDS);
    const rates = await inTurns(
      { sluice: timed(inMemory), disk: timed(onDisk), same: same.measure, usual: usual.measure },
      rounds,
    );
    return {
      sluice: Math.round(median(rates.sluice)),
      pyarrow: Math.round(median(rates.same)),
      vsPyarrow: ratio(rates.sluice, rates.same),
      vsUsualPyarrow: ratio(rates.sluice, rates.usual),
      vsPyarrowWithDisk: ratio(rates.disk, rates.same),
      size: rounded((await inMemory()).length / same.sample.bytes.length),
    };
  } finally {
    same.stop();
    usual.stop();
  }
}

export async function benchParquet({ quick }: BenchOptions): Promise<Record<WorkloadName, ParquetFigures>> {
  const rounds = quick ? 7 : 41;
  return {
    flat: await benchWorkload('flat', rounds),
    nested: await benchWorkload('nested', rounds),
    github: await benchWorkload('github', rounds),
  };
}
