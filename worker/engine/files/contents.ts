// A draft, and which of its lane's messages went into each of its groups.
import { appendRun, NO_RUNS, type Runs, union } from '../../state/runs.ts';
import { pick } from '../buffer/chunk.ts';
import { type Lane, type Part, settleAll } from '../buffer/lane.ts';
import { type Appended, type Draft, NO_GROUP } from './store.ts';

export interface Share {
  offsets: Runs;
  stored: number;
  storedBytes: number;
  skipped: number;
}

export const NO_COUNTS = { stored: 0, storedBytes: 0, skipped: 0 } as const;

/** About what the engine and the store keep in memory for each group, and for each of `bounds`. */
const GROUP_BYTES = 1000;
const BOUND_BYTES = 32;

/** Halving keeps the work near linear, where thousands of sets are joined. */
function unionOf(sets: readonly Runs[]): Runs {
  if (sets.length <= 1) return sets[0] ?? NO_RUNS;
  const half = sets.length >> 1;
  return union(unionOf(sets.slice(0, half)), unionOf(sets.slice(half)));
}

export class Contents {
  readonly draft: Draft;
  /** The messages that have rows. */
  count = 0;
  /** How many numbers it takes to say which message is in which group. */
  bounds = 0;
  private readonly lane: Lane;
  private readonly rewinds: number;
  private readonly shares = new Map<number, Share>();
  private last: Share | undefined;

  constructor(lane: Lane, draft: Draft) {
    this.lane = lane;
    this.draft = draft;
    this.rewinds = lane.rewinds;
  }

  /** Whether Iggy's history has changed since the draft was begun. */
  get isStale(): boolean {
    return this.rewinds !== this.lane.rewinds;
  }

  /** The memory that the draft takes, while its messages are on disk. */
  get footprint(): number {
    return this.shares.size * GROUP_BYTES + this.bounds * BOUND_BYTES;
  }

  /**
   * Takes over the messages that the draft has taken and not rejected. A skipped one goes with the message before it,
   * so that a filter leaves no holes for checkpoints to list. Gives how many had none before them, and are settled.
   */
  note(part: Part, { groups, rejected }: Appended): number {
    const { chunk, page, indexes } = part;
    const added = new Map<Share, number[]>();
    const [spooled, skipped]: [number[], number[]] = [[], []];
    let [nextRejected, lastGroup] = [0, NO_GROUP];
    let runs: number[] | undefined;
    for (let place = 0; place < groups.length; place++) {
      const group = groups[place]!;
      const index = indexes[place]!;
      if (nextRejected < rejected.length && rejected[nextRejected]!.index === place) {
        nextRejected++;
        continue;
      }
      if (group !== NO_GROUP && group !== lastGroup) {
        this.last = this.shareOf((lastGroup = group));
        runs = undefined;
      }
      const share = this.last;
      (share ? spooled : skipped).push(place);
      if (!share) continue;
      if (group === NO_GROUP) share.skipped++;
      else {
        this.count++;
        share.stored++;
        share.storedBytes += page.payloadBytes(index);
      }
      const offset = chunk.offsets[index]!;
      runs ??= added.get(share) ?? added.set(share, []).get(share)!;
      appendRun(runs, offset, offset + 1);
    }
    for (const [share, offsets] of added) {
      this.bounds -= share.offsets.length;
      share.offsets = union(share.offsets, offsets);
      this.bounds += share.offsets.length;
    }
    for (const each of pick([part], spooled)) this.lane.spool(each);
    settleAll(pick([part], skipped));
    return skipped.length;
  }

  /** Adds up these groups, or all. The sum leaves out offsets that have come to mean other messages. */
  sum(groups: readonly number[] = [...this.shares.keys()]): Share {
    const shares = groups.map((group) => this.shareOf(group));
    const total = (key: Exclude<keyof Share, 'offsets'>): number =>
      shares.reduce((sum, share) => sum + share[key], 0);
    return {
      offsets: this.lane.unchangedSince(this.rewinds, unionOf(shares.map(({ offsets }) => offsets))),
      stored: total('stored'),
      storedBytes: total('storedBytes'),
      skipped: total('skipped'),
    };
  }

  /** Takes groups that are stored out of later sums. */
  forget(groups: readonly number[]): void {
    for (const group of groups) this.shares.delete(group);
  }

  private shareOf(group: number): Share {
    if (!this.shares.has(group)) this.shares.set(group, { offsets: NO_RUNS, ...NO_COUNTS });
    return this.shares.get(group)!;
  }
}
