// Large buffers are reused or freed by hand. Left to the garbage collector they set off a full collection for every
// 64 MB, and fresh memory costs a page fault for every 4 kB; together that is more than encoding their rows costs.

/** The most that waits in the pool. A buffer over half of this is never kept. */
const POOL_BYTES = 8 * 2 ** 20;
/** The allocator itself reuses anything smaller. */
const SMALLEST_POOLED = 32 * 1024;

/** The pooled buffers, the oldest first. */
const pool: ArrayBuffer[] = [];
let pooledBytes = 0;

/** Gives a buffer of at least `bytes` and at most a quarter more, with any content. Give it to `recycle` or just drop it. */
export function acquire(bytes: number): Buffer {
  if (bytes < SMALLEST_POOLED || bytes > POOL_BYTES / 2) return Buffer.allocUnsafeSlow(bytes);
  const index = pool.findLastIndex(({ byteLength }) => byteLength >= bytes && byteLength <= bytes * 1.25);
  // The spare room lets this buffer serve the next request of about the same size.
  if (index < 0) return Buffer.allocUnsafeSlow(Math.ceil(bytes * 1.0625));
  const memory = pool.splice(index, 1)[0]!;
  pooledBytes -= memory.byteLength;
  return Buffer.from(memory);
}

/** Like `release`, but keeps the memory for `acquire`. */
export function recycle(view: ArrayBufferView): void {
  const { byteLength } = view;
  if (byteLength < SMALLEST_POOLED || byteLength > POOL_BYTES / 2) return release(view);
  const memory = detach(view, byteLength);
  if (memory === undefined) return;
  pool.push(memory);
  for (pooledBytes += byteLength; pooledBytes > POOL_BYTES;) {
    const oldest = new Uint8Array(pool.shift()!);
    pooledBytes -= oldest.length;
    release(oldest);
  }
}

/**
 * Frees the memory of a buffer that nothing will use again; every view of it is then empty. A slice of a shared
 * buffer is left alone, and so is everything on Node 20.
 */
export function release(view: ArrayBufferView): void {
  detach(view, 0);
}

function detach({ buffer, byteLength }: ArrayBufferView, keptBytes: number): ArrayBuffer | undefined {
  const whole = byteLength > 0 && byteLength === buffer.byteLength;
  return whole ? (buffer as Transferable).transfer?.(keptBytes) : undefined;
}

interface Transferable {
  transfer?(byteLength: number): ArrayBuffer;
}
