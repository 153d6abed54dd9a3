// An Uploader writes objects, each in one request, and finds out what became of those that were claimed.
import { setMaxListeners } from 'node:events';
import type { S3Spec } from '../../../crds/s3.ts';
import type { File, FileOutcome } from '../../engine/files/store.ts';
import { asFault, Fault } from '../../runtime/fault.ts';
import type { Bucket, NewObject } from './bucket.ts';
import { type Claim, outcomeOf } from './claim.ts';
import { describeBucket, foreignObject } from './explain.ts';
import { type ObjectMetadata, parquetMetadata } from './layout.ts';
import type { Probe } from './probe.ts';

export const PARQUET_TYPE = 'application/vnd.apache.parquet';

export interface Store {
  readonly bucket: Pick<Bucket, 'put' | 'metadataOf'>;
  readonly probe: Pick<Probe, 'run' | 'ensurePassed'>;
}

/**
 * The kind of a key says whether a refusal ends the claim on a key. It does for a `random` one, which no one else
 * writes. It does not for a `shared` one, to which another worker's request may be on its way. An `older` one is shared
 * and from an earlier spec, which may have been changed because of the refusal: its claim ends if the probe passes
 * before and after.
 */
type KeyKind = 'random' | 'shared' | 'older';

function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

export class Uploader {
  readonly s3: S3Spec;
  readonly consumer: string;
  readonly exactlyOnce: boolean;
  private readonly store: Store;
  private requests = sharedController();
  /** This is true if the last upload ended with an unknown outcome. */
  private isFailing = false;

  constructor(store: Store, s3: S3Spec, consumer: string, exactlyOnce: boolean) {
    this.store = store;
    this.s3 = s3;
    this.consumer = consumer;
    this.exactlyOnce = exactlyOnce;
  }

  get signal(): AbortSignal {
    return this.requests.signal;
  }

  abandon(): void {
    this.requests.abort();
    this.requests = sharedController();
  }

  async file(content: Omit<NewObject, 'key' | 'conditional'>, claim: Claim, kind: KeyKind): Promise<File> {
    const { signal, exactlyOnce } = this;
    const probe = (): Promise<void> => this.store.probe.run(signal);
    // In an outage, the probe fails in place of objects whose claims would each have to be resolved.
    if (this.isFailing || kind === 'older') await probe();
    const object = { ...content, key: claim.key, conditional: exactlyOnce };
    let attempts = 0;
    const file = {
      bytes: object.body.length,
      claim: exactlyOnce ? JSON.stringify(claim) : undefined,
      isInDoubt: kind === 'shared',
      send: async (): Promise<FileOutcome> => {
        try {
          const found = await this.create(object, attempts++ > 0, signal);
          this.isFailing = false;
          const isOwn = Object.entries(object.metadata).every(([name, value]) => found[name] === value);
          return isOwn ? { kind: 'stored' } : this.judge(claim, found);
        } catch (error) {
          this.isFailing = asFault(error).transient;
          file.isInDoubt ||= this.isFailing;
          if (kind === 'older' && !file.isInDoubt) await probe().catch(() => (file.isInDoubt = true));
          throw error;
        }
      },
    };
    return file;
  }

  async resolve(claim: Claim): Promise<FileOutcome> {
    const { signal } = this;
    const { bucket, key } = claim;
    if (bucket !== this.s3.bucket) return { kind: 'absent' };
    if ('empty' in claim) {
      const body = Buffer.from(claim.empty, 'base64');
      const empty = { key, body, contentType: PARQUET_TYPE, metadata: parquetMetadata(0), conditional: true };
      const found = await this.create(empty, true, signal).catch((error: unknown) => {
        const { reason, message, transient } = asFault(error);
        const why = `A write of "${key}" was cut short, and its partition waits until that key can be written or read.`;
        throw new Fault(reason, `${why} ${message}`, { transient });
      });
      return this.judge(claim, found);
    }
    // Amazon S3 denies a read of an object that does not exist, to those who may not list the bucket.
    const found = await this.store.bucket.metadataOf(key, signal).catch((error: unknown) => {
      if (asFault(error).reason !== 'PermissionDenied') throw error;
    });
    return (found ? outcomeOf(claim, found) : undefined) ?? { kind: 'absent' };
  }

  /** Gives the metadata of whichever object has the key afterwards. */
  private async create(object: NewObject, isRepeat: boolean, signal: AbortSignal): Promise<ObjectMetadata> {
    const { bucket } = this.store;
    const { key, conditional } = object;
    // A store may hang up on the body of a write that it refuses, so a conflict can look like a failure each time.
    const earlier = isRepeat && conditional && (await bucket.metadataOf(key, signal).catch(() => undefined));
    if (earlier) return earlier;
    if ((await bucket.put(object, signal)) === 'stored') return object.metadata;
    const found = await bucket.metadataOf(key, signal);
    if (found) return found;
    const message = `The object "${key}" in the ${describeBucket(this.s3)} is said to exist, but is not found.`;
    throw new Fault('DestinationUnavailable', message, { transient: true });
  }

  private judge(claim: Claim, metadata: ObjectMetadata): FileOutcome {
    const outcome = outcomeOf(claim, metadata);
    if (!outcome) throw foreignObject(this.s3, claim.key);
    return outcome;
  }
}
