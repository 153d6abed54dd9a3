// From a lane into the queues: messages that need no writing are dealt with, and the rest are routed to their targets.
import { Fault } from '../../runtime/fault.ts';
import type { Tasks } from '../../runtime/tasks.ts';
import { partitionKey } from '../../state/position.ts';
import { countMessages, divide, partOf } from '../buffer/chunk.ts';
import { type Part, settleAll } from '../buffer/lane.ts';
import type { Routed } from '../destination.ts';
import type { FileScheduler } from '../files/file-scheduler.ts';
import type { Rejections } from '../reject/rejections.ts';
import { validate } from '../reject/validate.ts';
import type { Services } from '../services.ts';
import type { Writer } from '../write/writer.ts';

interface Needs extends Pick<Services, 'spec' | 'destination' | 'checkpoints' | 'problems' | 'tally'> {
  readonly tasks: Tasks;
  readonly writer: Writer;
  readonly fileScheduler: FileScheduler | undefined;
  readonly rejections: Rejections;
}

const SLOW = new Fault('DestinationUnavailable', 'The destination is slow to describe its tables.');

export class Intake {
  private readonly needs: Needs;

  constructor(needs: Needs) {
    this.needs = needs;
  }

  /** The messages of a lane must be added in turn. */
  async add(arrived: Part): Promise<void> {
    const { tasks, rejections, fileScheduler, problems } = this.needs;
    const { lane } = arrived.chunk;
    const part = lane.admit(arrived) && rejections.withoutRejected(arrived);
    if (!part) return;
    if (fileScheduler) return fileScheduler.add(part);
    const board = problems.holding(() => [lane.source]);
    const routed = await tasks.tryQuickly(() => tasks.watch(this.route(part), () => SLOW, board));
    if ('fault' in routed) lane.setAside(part, routed);
    else if (lane.admit(part)) this.dispatch(part, routed.value);
  }

  /** Under halt none that follows a rejected message may be sent, so `rejected` has the first that would be, at any step. */
  private async route(part: Part): Promise<Routed> {
    const { spec, destination, checkpoints } = this.needs;
    const { lane, nextLetters } = part.chunk;
    const known = nextLetters ? checkpoints.state.partitions[partitionKey(part.page.source)] : lane;
    const routed = await destination.route(part, !nextLetters, known?.order);
    if (!nextLetters) lane.order = routed.order;
    if (spec.rejected.action !== 'halt') return routed;
    return { groups: routed.groups, rejected: (await validate(part.page, routed)).slice(0, 1) };
  }

  private dispatch(part: Part, { groups, rejected }: Routed): void {
    const { spec, writer, rejections } = this.needs;
    const { chunk } = part;
    const haltsAt = spec.rejected.action === 'halt' ? rejected[0]?.index : undefined;
    const queued = [...groups].flatMap(([target, all]) => {
      const indexes = haltsAt === undefined ? all : all.filter((index) => index < haltsAt);
      return indexes.length > 0 ? { target, part: partOf(chunk, indexes) } : [];
    });
    if (queued.reduce((sum, each) => sum + each.part.indexes.length, 0) < part.indexes.length) {
      const isQueued = new Uint8Array(chunk.page.length);
      for (const each of queued) for (const index of each.part.indexes) isQueued[index] = 1;
      const [others] = divide([part], (_, index) => !isQueued[index]);
      const places = new Map(Array.from(others[0]!.indexes, (index, place) => [index, place]));
      const inOthers = rejected.map((each) => ({ ...each, index: places.get(each.index)! }));
      const skipped = rejections.add(others, inOthers);
      this.needs.tally.skipped += countMessages(skipped);
      settleAll(skipped);
    }
    writer.add(queued);
  }
}
