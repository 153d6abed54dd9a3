// Of the S3 formats only Parquet rejects messages. In JSON, a payload that is not JSON is stored as text or base64.
import { millis } from '../../../crds/fields.ts';
import type { ResourceOf } from '../../../crds/resources.ts';
import type { Destination, Routed, Slice } from '../../engine/destination.ts';
import type { Draft, FileOutcome, FileStore, Rotation } from '../../engine/files/store.ts';
import { asFault, type Fault } from '../../runtime/fault.ts';
import type { Mounts } from '../../runtime/mounts.ts';
import { readClaim } from './claim.ts';
import { describeBucket } from './explain.ts';
import { checkKeyLength, type Origin } from './layout.ts';
import { ParquetDraft } from './parquet/draft.ts';
import { ParquetTable } from './parquet/table.ts';
import { beginsWith, RecordsDraft } from './records-draft.ts';
import { Spool } from './spool.ts';
import { type Store, Uploader } from './uploader.ts';

type Spec = ResourceOf<'S3Sink'>['spec'];

export class S3Destination implements Destination, FileStore {
  readonly files = this;
  readonly name: string;
  readonly rotation: Rotation;
  readonly neverRejects: boolean;
  readonly namesShowProgress: boolean;
  private readonly spec: Spec;
  private readonly probe: Store['probe'];
  private readonly uploader: Uploader;
  private readonly table: ParquetTable | undefined;

  constructor(spec: Spec, consumer: string, store: Store, mounts: Mounts) {
    const { s3, delivery } = spec;
    const { maxBytes, maxAge, maxMessages = Infinity, maxDiskBytes } = s3.rotation;
    this.name = `The ${describeBucket(s3)}`;
    this.rotation = { maxBytes, maxMessages, maxAgeMs: millis(maxAge), maxDiskBytes };
    this.spec = spec;
    this.probe = store.probe;
    this.uploader = new Uploader(store, s3, consumer, delivery === 'exactlyOnce');
    this.table = s3.format === 'parquet' ? new ParquetTable(spec, mounts) : undefined;
    this.neverRejects = this.namesShowProgress = !this.table;
  }

  async open(): Promise<readonly Fault[]> {
    const checks = await Promise.allSettled([
      this.checkLocally(),
      this.table?.prepare(),
      this.probe.run(this.uploader.signal),
    ]);
    return checks.flatMap((check) => (check.status === 'rejected' ? asFault(check.reason) : []));
  }

  async route({ indexes }: Slice): Promise<Routed> {
    return { groups: new Map(this.table && [[this.table, indexes]]), rejected: [] };
  }

  async prepare(): Promise<void> {
    await this.table?.prepare();
    await this.probe.ensurePassed(this.uploader.signal);
  }

  draft(first: Origin, text: string | undefined): Draft {
    const { uploader, table } = this;
    const claim = text === undefined ? undefined : readClaim(text);
    if (claim && 'layout' in claim && claim.bucket === uploader.s3.bucket && beginsWith(claim, first))
      return new RecordsDraft(uploader, first, claim);
    return table ? new ParquetDraft(uploader, table) : new RecordsDraft(uploader, first);
  }

  resolve(text: string): Promise<FileOutcome> {
    return this.uploader.resolve(readClaim(text));
  }

  abandon(): void {
    this.uploader.abandon();
  }

  findings(): ReturnType<Destination['findings']> {
    return this.table?.findings() ?? { schemaValid: true, unknownFields: [] };
  }

  close(): void {
    this.uploader.abandon();
  }

  /** Throws the Faults that the first object would meet on the disk, or for the length of its key. */
  private async checkLocally(): Promise<void> {
    checkKeyLength(this.spec, this.uploader.consumer);
    new Spool({ isBody: false }).close();
  }
}
