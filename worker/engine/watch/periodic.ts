import { asFault } from '../../runtime/fault.ts';
import type { Tasks } from '../../runtime/tasks.ts';
import type { Services } from '../services.ts';

const FIRST_CHECK_MS = 1000;
const CHECK_EVERY_MS = { least: 5000, most: 60_000 };

/** Repeats work that no message waits for, in a small share of the time. The stages report what makes it fail. */
export function runPeriodically(
  { clock, log }: Pick<Services, 'clock' | 'log'>,
  tasks: Tasks,
  check: () => Promise<void>,
): void {
  tasks.run(async () => {
    for (let pause = FIRST_CHECK_MS; ;) {
      await tasks.pause(pause);
      const startedAt = clock.now();
      await check().catch((error: unknown) => log.debug(asFault(error).message));
      pause = Math.min(Math.max(CHECK_EVERY_MS.least, 10 * (clock.now() - startedAt)), CHECK_EVERY_MS.most);
    }
  });
}
