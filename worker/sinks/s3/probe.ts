// A probe tries on an empty object all that the sink will rely on, so that no message is at stake.
import { setTimeout as sleep } from 'node:timers/promises';
import type { S3Spec } from '../../../crds/s3.ts';
import type { Bucket, NewObject } from './bucket.ts';
import { noExactlyOnce } from './explain.ts';
import { lastMessageIn, metadataFor } from './layout.ts';

/** Cloudflare R2 takes one write to a key in a second. */
const GAP_BETWEEN_WRITES_MS = 1100;

export class Probe {
  private readonly bucket: Bucket;
  private readonly s3: S3Spec;
  private readonly object: NewObject;
  private passed = false;
  private wroteAt = -Infinity;
  private running: Promise<void> | undefined;

  constructor(bucket: Bucket, s3: S3Spec, key: string, conditional: boolean) {
    this.bucket = bucket;
    this.s3 = s3;
    this.object = {
      key,
      body: Buffer.alloc(0),
      contentType: 'text/plain',
      metadata: metadataFor({ offset: 0n, timestamp: 0n, id: '0' }),
      conditional,
    };
  }

  /** Throws a Fault. Calls that overlap share one run. */
  run(signal: AbortSignal): Promise<void> {
    this.running ??= this.attempt(signal).finally(() => (this.running = undefined));
    return this.running;
  }

  /** Runs the probe only if its last run failed, or there was none. */
  async ensurePassed(signal: AbortSignal): Promise<void> {
    if (!this.passed) await this.run(signal);
  }

  private async attempt(signal: AbortSignal): Promise<void> {
    try {
      await (this.object.conditional ? this.tryConflict(signal) : this.tryWrite(signal));
      this.passed = true;
    } catch (error) {
      this.passed = false;
      throw error;
    }
  }

  private async tryConflict(signal: AbortSignal): Promise<void> {
    const { bucket, s3, object } = this;
    const isRefused = async (): Promise<boolean> => (await this.write(signal)) === 'exists';
    if (!(await isRefused()) && !(await isRefused()))
      throw noExactlyOnce(s3, 'ignores If-None-Match and replaces an object that exists');
    if (!lastMessageIn((await bucket.metadataOf(object.key, signal)) ?? {}))
      throw noExactlyOnce(s3, `does not give back the metadata that Sluice wrote with "${object.key}"`);
  }

  /** Later runs only read, if they may, since a bucket with versioning keeps every write. */
  private async tryWrite(signal: AbortSignal): Promise<void> {
    const { bucket, object } = this;
    if (this.passed && (await bucket.metadataOf(object.key, signal).catch(() => undefined))) return;
    await this.write(signal);
  }

  private async write(signal: AbortSignal): ReturnType<Bucket['put']> {
    const wait = this.wroteAt + GAP_BETWEEN_WRITES_MS - performance.now();
    if (wait > 0) await sleep(wait, undefined, { signal });
    const answer = await this.bucket.put(this.object, signal);
    this.wroteAt = performance.now();
    return answer;
  }
}
