// V8's settings for the commands that run long.
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from 'node:v8';

/** Both halves of the young generation. With less, a busy worker spends a tenth of its time collecting it. */
const BUSY_YOUNG_BYTES = 12 * 2 ** 20;
const SMALL_HEAP_BYTES = 30 * 2 ** 20;

/**
 * With memory to spare, V8 lets garbage grow to several times what is alive, in each of its generations. The young one
 * stays at the size that it has, so call this before any large import.
 */
export function keepHeapSmall(growthPercent: number): void {
  setFlagsFromString(`--heap-growing-percent=${growthPercent}`);
  setFlagsFromString('--semi-space-growth-factor=1');
}

/**
 * V8 takes limits only before it starts, so after each collection this sets the factors that come to the same. The young
 * generation may double until it is large enough. A small heap may grow by more, since the buffers that pass through
 * count as growth, and would otherwise set off a full collection every few polls.
 */
export function letHeapGrowWithLoad(): void {
  let flags = '';
  new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space')!;
    const isSmall = getHeapStatistics().used_heap_size - young.space_used_size < SMALL_HEAP_BYTES;
    const wanted = `--semi-space-growth-factor=${young.space_size < BUSY_YOUNG_BYTES ? 2 : 1} --heap-growing-percent=${isSmall ? 200 : 50}`;
    if (wanted !== flags) setFlagsFromString((flags = wanted));
  }).observe({ entryTypes: ['gc'] });
}

/** The way of a message is many small functions. V8's usual budget leaves most as calls, which cost a tenth of its time. */
export function inlineMore(): void {
  setFlagsFromString('--max-inlined-bytecode-size=1200');
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=6000');
  setFlagsFromString('--max-inlined-bytecode-size-absolute=10000');
}
