// This module joins batches into a Parquet file. A few megabytes of them at a time give one page for each column, and
// compressed pages wait in memory until they fill a row group. The library writes the footer.
import { createRequire } from 'node:module';
import { setImmediate } from 'node:timers/promises';
import zlib from 'node:zlib';
import type { ColumnChunk, RowGroup } from 'hyparquet';
import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import type { compressionOf } from '../../../../crds/s3.ts';
import { copy, memory, OUTPUT, SCRATCH } from '../../../rows/cells/memory.ts';
import { release } from '../../../runtime/release.ts';
import { BATCH_HEADER_BYTES } from './batch.ts';
import { BOUND_BYTES, type Bounds, boundsOf, statisticsOf } from './bounds.ts';
import type { Leaf, ParquetSchema } from './schema.ts';

const { view, bytes } = memory;

type Compression = ReturnType<typeof compressionOf>;

/** An extent holds whole batches: one of any size, or several that take no more than SECTION_BYTES. */
export interface Extent {
  readonly length: number;
  copyTo(target: Uint8Array): void;
}

interface Page {
  /** The header and the body are stored in an ArrayBuffer of their own. */
  readonly stored: Uint8Array;
  readonly plainBytes: number;
  readonly levels: number;
  readonly nulls: number;
  readonly bounds: Bounds | undefined;
}

/** Up to this many bytes of batches become one page for each column. */
export const SECTION_BYTES = 4 * 2 ** 20;
/** A row group has about this size after compression. */
export const ROW_GROUP_BYTES = 8 * 2 ** 20;
/** The JavaScript objects of a waiting page take about this much memory. */
const PAGE_OBJECT_BYTES = 500;
const CODECS = { none: 'UNCOMPRESSED', gzip: 'GZIP', zstd: 'ZSTD' } as const;
const MAGIC = 'PAR1';
const [DATA_PAGE, PLAIN, RLE] = [0, 0, 3];
const THRIFT = { nextInt32: 0x15, dataPageHeader: 0x2c, stop: 0 };
/** Java's readers trust the bounds of strings only if the writer is named in this form. */
const CREATED_BY = `sluice version ${createRequire(import.meta.url)('#package').version}`;

/** Appends the next part of each batch to `to`, moves `cursors` past them, and returns the end. */
function joinParts(cursors: number[], to: number): number {
  for (let batch = 0; batch < cursors.length; batch++) {
    const start = cursors[batch]! + 4;
    const end = (cursors[batch] = start + view.getInt32(start - 4, true));
    copy(start, end, to);
    to += end - start;
  }
  return to;
}

/** A page has a kind of level, after its length, only if the schema calls for it. */
function joinLevels(cursors: number[], isNeeded: boolean, to: number): number {
  const end = joinParts(cursors, to + 4);
  view.setInt32(to, end - to - 4, true);
  return isNeeded ? end : to;
}

function packBooleans(start: number, end: number): number {
  let to = start;
  bytes.fill(0, end, end + 8);
  for (let at = start; at < end; at += 8) {
    let bits = 0;
    for (let bit = 0; bit < 8; bit++) bits |= view.getUint8(at + bit) << bit;
    view.setUint8(to++, bits);
  }
  return to;
}

/** The result has a buffer of its own, too large to be from Node's pool. With room for the worst case, zstd copies nothing. */
function compress(plain: Buffer, compression: 'gzip' | 'zstd'): Buffer {
  const chunkSize = plain.length + (plain.length >> 7) + Buffer.poolSize;
  if (compression === 'gzip') return zlib.gzipSync(plain, { chunkSize });
  return zlib.zstdCompressSync(plain, { chunkSize, params: { [zlib.constants.ZSTD_c_compressionLevel]: 1 } });
}

/** Writes a PageHeader in Thrift's compact form: a tag before each value, and a STOP after each struct. */
function pageHeader(plainBytes: number, storedBytes: number, levels: number): Uint8Array {
  const header = new ByteWriter(32);
  const writeIntegers = (...values: number[]): void => {
    for (const value of values) {
      header.appendUint8(THRIFT.nextInt32);
      header.appendZigZag(value);
    }
  };
  writeIntegers(DATA_PAGE, plainBytes, storedBytes);
  header.appendUint8(THRIFT.dataPageHeader);
  writeIntegers(levels, PLAIN, RLE, RLE);
  header.appendUint8(THRIFT.stop);
  header.appendUint8(THRIFT.stop);
  return header.getBytes();
}

/** Takes the piece at each of `cursors`, and moves them on. */
function nextPage({ element, repeats, isOptional }: Leaf, cursors: number[], compression: Compression): Page {
  let [levels, nulls] = [0, 0];
  for (let batch = 0; batch < cursors.length; cursors[batch++]! += 8) {
    levels += view.getInt32(cursors[batch]!, true);
    nulls += view.getInt32(cursors[batch]! + 4, true);
  }
  const values = joinLevels(cursors, isOptional, joinLevels(cursors, repeats, OUTPUT));
  const end = joinParts(cursors, values);
  const bounds = nulls < levels ? boundsOf(element, values, end) : undefined;
  const plain = bytes.subarray(OUTPUT, element.type === 'BOOLEAN' ? packBooleans(values, end) : end);
  const body = compression === 'none' ? plain : compress(plain, compression);

  const header = pageHeader(plain.length, body.length, levels);
  const stored = Buffer.allocUnsafeSlow(header.length + body.length);
  stored.set(header);
  stored.set(body, header.length);
  if (body !== plain) release(new Uint8Array(body.buffer));
  return { stored, plainBytes: header.length + plain.length, levels, nulls, bounds };
}

function sum<Item>(items: readonly Item[], count: (item: Item) => number | bigint): bigint {
  return items.reduce((total, item) => total + BigInt(count(item)), 0n);
}

/** Pages holds the pages of one row group, by column. */
class Pages {
  bytes = 0;
  readonly columns: Page[][];
  private rows = 0;
  private readonly leaves: readonly Leaf[];
  private readonly compression: Compression;

  constructor(leaves: readonly Leaf[], compression: Compression) {
    this.leaves = leaves;
    this.compression = compression;
    this.columns = leaves.map(() => []);
  }

  add(section: readonly Extent[]): void {
    let end = SCRATCH;
    for (const extent of section) extent.copyTo(bytes.subarray(end, (end += extent.length)));
    const cursors: number[] = [];
    for (let at = SCRATCH; at < end; at += view.getInt32(at, true)) {
      this.rows += view.getInt32(at + 4, true);
      cursors.push(at + BATCH_HEADER_BYTES);
    }
    this.leaves.forEach((leaf, column) => {
      const page = nextPage(leaf, cursors, this.compression);
      this.columns[column]!.push(page);
      this.bytes += page.stored.length + PAGE_OBJECT_BYTES;
    });
  }

  /** Returns the footer's entry for these pages, which begin at `start` in the file. */
  describe(start: bigint): RowGroup {
    let [position, plainBytes] = [start, 0n];
    const columns = this.leaves.map(({ element, path }, column): ColumnChunk => {
      const pages = this.columns[column]!;
      const bounds = pages.map((page) => page.bounds).filter((each) => each !== undefined);
      const meta_data = {
        type: element.type!,
        encodings: ['PLAIN' as const, 'RLE' as const],
        path_in_schema: path,
        codec: CODECS[this.compression],
        num_values: sum(pages, (page) => page.levels),
        total_uncompressed_size: sum(pages, (page) => page.plainBytes),
        total_compressed_size: sum(pages, (page) => page.stored.length),
        data_page_offset: position,
        statistics: { null_count: sum(pages, (page) => page.nulls), ...statisticsOf(element, bounds) },
      };
      position += meta_data.total_compressed_size;
      plainBytes += meta_data.total_uncompressed_size;
      return { file_offset: 0n, meta_data };
    });
    return {
      columns,
      num_rows: BigInt(this.rows),
      file_offset: start,
      total_byte_size: plainBytes,
      total_compressed_size: position - start,
    };
  }
}

function sectionsOf(extents: Iterable<Extent>): Extent[][] {
  const sections: Extent[][] = [];
  let length = Infinity;
  for (const extent of extents) {
    if (length + extent.length > SECTION_BYTES) {
      sections.push([]);
      length = 0;
    }
    sections.at(-1)!.push(extent);
    length += extent.length;
  }
  return sections;
}

/** Returns the magic number that begins a file, and the footer for these row groups. */
function withoutPages({ elements }: ParquetSchema, groups: RowGroup[]): Buffer {
  const writer = new ByteWriter();
  const settings = { createdBy: CREATED_BY, statisticsTruncateLength: BOUND_BYTES };
  const file = new ParquetWriter({ writer, schema: elements, ...settings });
  file.row_groups = groups;
  file.num_rows = sum(groups, (group) => group.num_rows);
  void file.finish();
  return Buffer.from(writer.getBuffer());
}

export function emptyParquet(schema: ParquetSchema): Buffer {
  return withoutPages(schema, []);
}

/** Yields the file in chunks that the caller may release. Other work gets a turn after each section. */
export async function* parquetFile(
  schema: ParquetSchema,
  extents: Iterable<Extent>,
  compression: Compression,
): AsyncGenerator<Uint8Array> {
  const sections = sectionsOf(extents);
  const groups: RowGroup[] = [];
  let position = BigInt(MAGIC.length);
  yield Buffer.from(MAGIC);
  for (let next = 0; next < sections.length;) {
    const pages = new Pages(schema.leaves, compression);
    while (next < sections.length && pages.bytes < ROW_GROUP_BYTES) {
      pages.add(sections[next++]!);
      await setImmediate();
    }
    groups.push(pages.describe(position));
    position += groups.at(-1)!.total_compressed_size!;
    for (const page of pages.columns.flat()) yield page.stored;
  }
  yield withoutPages(schema, groups).subarray(MAGIC.length);
}
