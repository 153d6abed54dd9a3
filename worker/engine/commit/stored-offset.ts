// Keeps one lane's consumer offset in Iggy. It never passes a message that is not settled and visible.
import { isIggyError } from '../../iggy/client.ts';
import type { Semaphore } from '../../runtime/semaphore.ts';
import type { Tasks } from '../../runtime/tasks.ts';
import type { Lane } from '../buffer/lane.ts';
import type { Services } from '../services.ts';

interface Needs extends Pick<Services, 'iggy'> {
  readonly tasks: Tasks;
  readonly calls: Semaphore;
}

/** A changed history is no failure here, since the partition's reader notices and reports it. */
function unlessHistoryChanged(error: unknown): void {
  if (!isIggyError(error, 'notFound', 'invalidOffset')) throw error;
}

export class StoredOffset {
  /** The position of the lane's last checkpoint, which the offset does not pass either. */
  recorded: number;
  private readonly needs: Needs;
  private readonly lane: Lane;
  private stored: number;
  /** The lane's `rewinds` when the offset was stored. */
  private rewinds = 0;
  private isBusy = false;

  /** An offset of -1 stands for none. */
  constructor(needs: Needs, lane: Lane, stored: number, recorded: number) {
    this.needs = needs;
    this.lane = lane;
    this.stored = stored;
    this.recorded = recorded;
  }

  /** Starts to store the offset and gives that work, if the offset is out of date and none is under way. */
  update(): Promise<void> | undefined {
    const { tasks, calls } = this.needs;
    if (this.isBusy || (this.rewinds === this.lane.rewinds && this.wanted() === undefined)) return undefined;
    this.isBusy = true;
    return tasks.start(async () => {
      await tasks.retry(() => calls.run(() => this.store()));
      this.isBusy = false;
    });
  }

  private wanted(): number | undefined {
    if (!this.lane.isVerified || this.recorded === this.stored) return undefined;
    const offset = Math.min(this.recorded, this.lane.finishedThrough);
    return offset >= 0 && offset !== this.stored ? offset : undefined;
  }

  private async store(): Promise<void> {
    const { iggy } = this.needs;
    const { consumer, source, rewinds } = this.lane;
    if (this.rewinds !== rewinds) {
      // An offset from before the history changed would stand for other messages now.
      await iggy.deleteOffset(consumer, source).catch(unlessHistoryChanged);
      [this.rewinds, this.stored] = [rewinds, -1];
    }
    const offset = this.wanted();
    if (offset === undefined) return;
    await iggy.storeOffset(consumer, source, BigInt(offset)).catch(unlessHistoryChanged);
    this.stored = offset;
  }
}
