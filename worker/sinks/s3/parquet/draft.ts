// A draft keeps the rows of all folders in one temporary file, as batches. They become Parquet one folder at a time.
import { compressionOf } from '../../../../crds/s3.ts';
import type { Slice } from '../../../engine/destination.ts';
import { type Appended, type Draft, type File, NO_GROUP } from '../../../engine/files/store.ts';
import { recycle, release } from '../../../runtime/release.ts';
import { Semaphore } from '../../../runtime/semaphore.ts';
import { partitionKey } from '../../../state/position.ts';
import { folderSeconds, parquetKey, parquetMetadata } from '../layout.ts';
import { Spool, spoolOf } from '../spool.ts';
import { PARQUET_TYPE, type Uploader } from '../uploader.ts';
import { emptyParquet, type Extent, parquetFile, ROW_GROUP_BYTES, SECTION_BYTES } from './file.ts';
import { bySource, type Folder, outlierFolders } from './folders.ts';
import type { ParquetTable } from './table.ts';

interface DraftFolder extends Folder {
  readonly group: number;
  messages: number;
  rows: number;
  /** This list has the start and the end of each extent of the spool that holds the folder's batches. */
  readonly extents: number[];
}

export const PASS_BYTES = 1024 * 1024;
const MAX_FOLDERS = 4096;
/** A footer describes each column of each row group, and is made in memory. */
const MAX_COLUMN_CHUNKS = 32_768;

/** A file that is being made holds a row group in memory. */
const oneAtATime = new Semaphore(1);

/** Returns the first messages, as far as their server times are in one period. */
function leadingPeriod({ page, indexes }: Slice, seconds: number): { slice: Slice; period: number } {
  const periodOf = (index: number): number => Math.floor(page.timestamp(index) / (seconds * 1e6));
  const period = periodOf(indexes[0]!);
  let end = 1;
  while (end < indexes.length && periodOf(indexes[end]!) === period) end++;
  return { slice: { page, indexes: indexes.subarray(0, end) }, period };
}

export class ParquetDraft implements Draft {
  private readonly uploader: Uploader;
  private readonly table: ParquetTable;
  private readonly spool = new Spool({ isBody: false });
  private readonly folders = new Map<string, DraftFolder>();
  private outliers = new Set<DraftFolder>();
  private body: Spool | undefined;

  constructor(uploader: Uploader, table: ParquetTable) {
    this.uploader = uploader;
    this.table = table;
  }

  get bytes(): number {
    return this.spool.length;
  }

  get isFull(): boolean {
    const widest = (MAX_COLUMN_CHUNKS / this.table.schema.leaves.length) * ROW_GROUP_BYTES;
    return (
      this.bytes >= Math.min(this.uploader.s3.rotation.maxBytes, widest) || this.folders.size >= MAX_FOLDERS
    );
  }

  append(offered: Slice, isStrict: boolean): Appended {
    const { spool, table } = this;
    const { s3 } = this.uploader;
    const seconds = folderSeconds(s3);
    const byArrival = seconds && s3.timeColumn === undefined ? leadingPeriod(offered, seconds) : undefined;
    const slice = byArrival?.slice ?? offered;
    const room = Math.min(PASS_BYTES, s3.rotation.maxBytes - spool.length);
    const { taken, batches, rejected } = table.encode([slice], room);
    if (isStrict && rejected.length > 0) return { groups: new Int32Array(0), rejected };

    const groups = new Int32Array(taken).fill(NO_GROUP);
    for (const { bytes, indexes, period: ownPeriod } of batches) {
      const period = byArrival?.period ?? ownPeriod;
      const millis = period === null ? null : period * seconds! * 1000;
      const folder = this.folderOf(slice, indexes[0]!, millis);
      for (const index of indexes) {
        if (groups[index] === NO_GROUP) folder.messages++;
        groups[index] = folder.group;
      }
      folder.rows += indexes.length;
      const { extents } = folder;
      const isAdjacent =
        extents.at(-1) === spool.length && spool.length + bytes.length - extents.at(-2)! <= SECTION_BYTES;
      if (isAdjacent) extents.pop();
      else extents.push(spool.length);
      spool.append(bytes);
      extents.push(spool.length);
      recycle(new Uint8Array(bytes.buffer));
    }
    return { groups, rejected };
  }

  plan(): number[][] {
    const { timeColumn, rotation } = this.uploader.s3;
    const folders = [...this.folders.values()];
    if (timeColumn !== undefined) this.outliers = outlierFolders(folders, rotation.maxSmallObjects);
    const own = folders.filter((folder) => !this.outliers.has(folder)).map((folder) => [folder]);
    return [...own, ...bySource(this.outliers)].map((file) => file.map(({ group }) => group));
  }

  async finish(groups: readonly number[]): Promise<File> {
    const { uploader } = this;
    const { s3, consumer } = uploader;
    const all = [...this.folders.values()];
    const folders = groups.map((group) => all[group]!);
    const { first, millis } = folders[0]!;
    const key = parquetKey(s3, consumer, first, this.outliers.has(folders[0]!) ? null : millis);
    const rows = folders.reduce((sum, folder) => sum + folder.rows, 0);
    const { schema } = this.table;
    const chunks = parquetFile(schema, this.extentsOf(folders), compressionOf(s3));
    this.body?.close();
    const body = (this.body = await oneAtATime.run(() => spoolOf(chunks, release)));
    const claim = { bucket: s3.bucket, key, empty: emptyParquet(schema).toString('base64') };
    const content = { body, contentType: PARQUET_TYPE, metadata: parquetMetadata(rows) };
    return uploader.file(content, claim, 'random');
  }

  discard(): void {
    this.spool.close();
    this.body?.close();
  }

  private folderOf({ page, indexes }: Slice, place: number, millis: number | null): DraftFolder {
    const { folders } = this;
    const key = `${partitionKey(page.source)} ${millis}`;
    if (!folders.has(key)) {
      const first = { source: page.source, ...page.mark(indexes[place]!) };
      folders.set(key, { group: folders.size, first, millis, messages: 0, rows: 0, extents: [] });
    }
    return folders.get(key)!;
  }

  private *extentsOf(folders: readonly DraftFolder[]): Generator<Extent> {
    for (const { extents } of folders) {
      for (let at = 0; at < extents.length; at += 2) {
        const start = extents[at]!;
        yield { length: extents[at + 1]! - start, copyTo: (target) => this.spool.read(start, target) };
      }
    }
  }
}
