// This draft is a growing JSON or raw object. It holds consecutive messages, and is named after the first.
import { pipeline } from 'node:stream';
import zlib from 'node:zlib';
import { compressionOf, type S3Spec } from '../../../crds/s3.ts';
import type { Slice } from '../../engine/destination.ts';
import type { Appended, Draft, File } from '../../engine/files/store.ts';
import { type Mark, partitionKey } from '../../state/position.ts';
import type { RecordsClaim } from './claim.ts';
import { leadingRun, metadataFor, objectKey, type Origin } from './layout.ts';
import { appendRecords, trailerOf } from './records.ts';
import { Spool, spoolOf } from './spool.ts';
import type { Uploader } from './uploader.ts';

const CONTENT_TYPES: Record<string, string> = {
  jsonLines: 'application/x-ndjson',
  jsonArray: 'application/json',
  raw: 'application/octet-stream',
  gzip: 'application/gzip',
  zstd: 'application/zstd',
};

export function beginsWith(claim: RecordsClaim, { source, offset, timestamp }: Origin): boolean {
  return (
    claim.source === partitionKey(source) &&
    BigInt(claim.from) === offset &&
    claim.timestamp === String(timestamp)
  );
}

export class RecordsDraft implements Draft {
  isFull = false;
  private readonly uploader: Uploader;
  private readonly s3: S3Spec;
  private readonly first: Origin;
  private readonly claimed: RecordsClaim | undefined;
  private readonly spool: Spool;
  private last: (Mark & Origin) | undefined;
  private body: Spool | undefined;

  /** `claimed` is an object that begins with the same message, and was not found. */
  constructor(uploader: Uploader, first: Origin, claimed?: RecordsClaim) {
    this.uploader = uploader;
    this.s3 = { ...uploader.s3, ...claimed?.layout };
    this.first = first;
    this.claimed = claimed;
    this.spool = new Spool({ isBody: compressionOf(this.s3) === 'none' });
  }

  get bytes(): number {
    return this.spool.length;
  }

  append(slice: Slice): Appended {
    const { s3, spool, first } = this;
    const { page, indexes } = slice;
    // A sink that has changed to Parquet writes no more in the old form than was claimed.
    const through = this.claimed && this.uploader.s3.format === 'parquet' ? this.claimed.through : Infinity;
    // A redrive mixes dead letters of any partition.
    const isOfSource = partitionKey(page.source) === partitionKey(first.source);
    const run = isOfSource
      ? Math.min(leadingRun(slice, s3, this.last), through + 1 - page.offset(indexes[0]!))
      : 0;
    const count = run > 0 ? appendRecords({ page, indexes: indexes.subarray(0, run) }, s3, spool) : 0;
    if (count > 0) this.last = { source: page.source, ...page.mark(indexes[count - 1]!) };
    this.isFull =
      count < indexes.length || spool.length >= s3.rotation.maxBytes || this.last!.offset >= through;
    return { groups: new Int32Array(count), rejected: [] };
  }

  plan(): number[][] {
    return [[0]];
  }

  async finish(): Promise<File> {
    const { uploader, s3, first, claimed } = this;
    const { bucket, pathTemplate, format } = s3;
    const last = this.last!;
    const compression = compressionOf(s3);
    const ownKey = (): string =>
      objectKey(uploader.s3, uploader.consumer, first, uploader.exactlyOnce ? undefined : last);
    const claim = {
      bucket,
      key: claimed?.key ?? ownKey(),
      source: partitionKey(first.source),
      from: Number(first.offset),
      through: Number(last.offset),
      timestamp: String(first.timestamp),
      layout: { pathTemplate, format, compression },
    };
    const body = (this.body ??= await this.seal());
    const contentType = CONTENT_TYPES[compression === 'none' ? format : compression]!;
    const kind = claim.key === ownKey() ? 'shared' : 'older';
    return uploader.file({ body, contentType, metadata: metadataFor(last) }, claim, kind);
  }

  discard(): void {
    this.spool.close();
    this.body?.close();
  }

  private async seal(): Promise<Spool> {
    const { s3, spool } = this;
    const compression = compressionOf(s3);
    if (compression === 'none') {
      spool.append(trailerOf(s3));
      return spool;
    }
    async function* content(): AsyncGenerator<Buffer> {
      yield* spool.chunks();
      yield trailerOf(s3);
    }
    const compressor = compression === 'gzip' ? zlib.createGzip() : zlib.createZstdCompress();
    // An error also ends the compressor, and so reaches its reader.
    return spoolOf(pipeline(content(), compressor, () => {}));
  }
}
