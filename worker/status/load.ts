import { performance } from 'node:perf_hooks';

const WINDOW_MS = 5000;

/** How much of its time the process works rather than waits. Time that a CPU limit takes away counts as work. */
export class Load {
  private start = performance.eventLoopUtilization();
  private last = 0;

  /** Gives the share over the last few seconds, or since the last call if that was earlier. */
  share(): number {
    const { idle, active, utilization } = performance.eventLoopUtilization(this.start);
    if (idle + active < WINDOW_MS) return this.last;
    this.start = performance.eventLoopUtilization();
    return (this.last = Math.round(utilization * 100) / 100);
  }
}
