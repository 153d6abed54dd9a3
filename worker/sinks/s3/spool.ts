// A spool is a temporary file. It has no name, so the system frees it however the worker ends.
import { createHash, type Hash, randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Fault } from '../../runtime/fault.ts';

const CHUNK_BYTES = 256 * 1024;
/** Piped streams hold two or three chunks between them. Left to the garbage collector, chunks pile up by the hundred. */
const REUSED_BUFFERS = 8;

function onDisk<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new Fault(
      'DiskUnavailable',
      `Objects are built in ${tmpdir()}, which cannot be used (${(error as NodeJS.ErrnoException).code}). Give the worker a folder there that it can write and that has room, name another in TMPDIR, or lower spec.s3.rotation.maxDiskBytes and maxBytes.`,
    );
  }
}

/** A spool's calls block, since they seldom reach further than the system's cache. They throw a Fault. */
export class Spool {
  length = 0;
  private descriptor: number;
  private readonly hash: Hash | undefined;

  /** `isBody` says that the spool will be uploaded as it is. */
  constructor({ isBody }: { isBody: boolean }) {
    const path = join(tmpdir(), `sluice-${randomUUID()}`);
    this.descriptor = onDisk(() => openSync(path, 'wx+', 0o600));
    onDisk(() => unlinkSync(path));
    this.hash = isBody ? createHash('sha256') : undefined;
  }

  append(bytes: Uint8Array): void {
    onDisk(() => writeFileSync(this.descriptor, bytes));
    this.hash?.update(bytes);
    this.length += bytes.length;
  }

  /** Fills the whole buffer, or throws. */
  read<Bytes extends Uint8Array>(position: number, buffer: Bytes): Bytes {
    const count = onDisk(() => readSync(this.descriptor, buffer, 0, buffer.length, position));
    if (count < buffer.length) throw new Error('A temporary file ends early.');
    return buffer;
  }

  /** The reader must keep pace, since a chunk's memory is used again for a later one. */
  async *chunks(): AsyncGenerator<Buffer> {
    const buffers: Buffer[] = [];
    for (let at = 0; at < this.length; at += CHUNK_BYTES) {
      if (at > 0) await setImmediate();
      const length = Math.min(CHUNK_BYTES, this.length - at);
      const buffer = (buffers[(at / CHUNK_BYTES) % REUSED_BUFFERS] ??= Buffer.allocUnsafeSlow(length));
      yield this.read(at, buffer.subarray(0, length));
    }
  }

  /** Returns the hash in hex. Only a body has one. */
  sha256(): string {
    return this.hash!.copy().digest('hex');
  }

  /** A second call does nothing. */
  close(): void {
    if (this.descriptor >= 0) closeSync(this.descriptor);
    this.descriptor = -1;
  }
}

/** Writes all that the source yields into a new body. */
export async function spoolOf(
  source: AsyncIterable<Uint8Array>,
  onWritten?: (chunk: Uint8Array) => void,
): Promise<Spool> {
  const spool = new Spool({ isBody: true });
  try {
    for await (const chunk of source) {
      spool.append(chunk);
      onWritten?.(chunk);
    }
    return spool;
  } catch (error) {
    spool.close();
    throw error;
  }
}
