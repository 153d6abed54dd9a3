// Reads a topic once a tick, to find its partitions and to tell their readers when they have moved.
import { millis } from '../../../crds/fields.ts';
import type { TopicName } from '../../../crds/names.ts';
import { isIggyError, type PartitionName, type TopicInfo } from '../../iggy/client.ts';
import { Fault } from '../../runtime/fault.ts';
import { owns, type Shard } from '../../runtime/shard.ts';
import { Signal } from '../../runtime/signal.ts';
import { type Lane, sourcesOf } from '../buffer/lane.ts';
import { PartitionNews } from './news.ts';
import { PartitionReader, type ReaderNeeds } from './partition.ts';

export interface TopicNeeds extends ReaderNeeds {
  readonly shard: Shard;
  /** Gives the partition's lane at once, and a promise of its being open. */
  addLane(source: PartitionName): { readonly lane: Lane; readonly opened: Promise<void> };
}

/** Asking for the topic is nearly all that an idle worker does, so a quiet one is asked for less often. */
const QUIET_AFTER_MS = 5000;
const QUIET_TICKS = 3;
const WATCHED_TICKS = 10;
/** A worker's idle partitions are polled in spite of their counters: each this often, and together four a second. */
const AUDIT_MS = { least: 10_000, forEachLane: 250, most: 60_000 };

export class TopicReader {
  /** Whether every partition that Iggy has listed has its lane. */
  isFound = false;
  /** What Iggy last said of the topic. */
  latest: TopicInfo | undefined;
  readonly name: TopicName;
  /** This signal is notified whenever a listing shows the topic among the sink's. */
  readonly listings = new Signal();
  private readonly needs: TopicNeeds;
  private readonly owned = new Map<number, PartitionNews>();
  private readonly seen = new Set<number>();
  private readonly foundAt: number;

  constructor(needs: TopicNeeds, name: TopicName) {
    this.needs = needs;
    this.name = name;
    this.foundAt = needs.clock.now();
  }

  get lanes(): Lane[] {
    return Array.from(this.owned.values(), ({ lane }) => lane);
  }

  async run(): Promise<never> {
    const { iggy, spec, tasks, problems } = this.needs;
    const { name, owned } = this;
    const board = problems.holding(() => sourcesOf(this.lanes));
    const slow = new Fault('IggyUnavailable', `Iggy is slow to describe topic ${name.stream}/${name.topic}.`);
    for (;;) {
      const topic = await tasks.retry(
        () =>
          iggy.getTopic(name).catch((error: unknown) => {
            // After a failure the server may be another one, whatever it says about the partitions.
            for (const news of owned.values()) news.askForPoll();
            if (spec.iggy.topicPattern !== undefined && isIggyError(error, 'notFound')) return undefined;
            throw error;
          }),
        { board, slow },
      );
      tasks.throwIfAborted();
      this.latest = topic;
      // Under a pattern, a topic that has been deleted is no fault. It has no partitions until it is listed again.
      this.update(topic ?? { partitions: [], persisted: true });
      if (!topic) await tasks.wait((wake) => this.listings.subscribe(wake));
      let ticks = 0;
      do await tasks.pause(millis(spec.iggy.pollInterval));
      while (++ticks < this.ticksBetweenReads());
    }
  }

  private update({ partitions, persisted }: Pick<TopicInfo, 'partitions' | 'persisted'>): void {
    const { needs, name, owned, seen } = this;
    const message = `Iggy does not promise that topic ${name.stream}/${name.topic} is on disk, so a crash of Iggy can lose messages before they are read.`;
    if (persisted) needs.problems.clear(message);
    else if (!this.isFound) needs.problems.post(message, 'notice', [{ reason: 'WeakDurability', message }]);

    for (const { id } of partitions) {
      if (!seen.has(id) && owns(needs.shard, name.topic, id)) this.addReader(id);
      seen.add(id);
    }
    const byId = new Map(partitions.map((partition) => [partition.id, partition]));
    const { least, forEachLane, most } = AUDIT_MS;
    const auditMs = Math.min(Math.max(least, needs.countLanes() * forEachLane), most);
    for (const [id, news] of owned) {
      news.update(byId.get(id), auditMs);
      // The messages of a partition that has been removed will not come again, so they hold nothing up.
      if (!byId.has(id)) news.lane.shelveDue();
    }
    this.isFound = true;
  }

  private addReader(partition: number): void {
    const { lane, opened } = this.needs.addLane({ ...this.name, partition });
    const news = new PartitionNews(this.needs, lane);
    this.owned.set(partition, news);
    this.needs.tasks.run(() => opened.then(() => new PartitionReader(this.needs, news).run()));
  }

  private ticksBetweenReads(): number {
    const owned = [...this.owned.values()];
    const movedAt = Math.max(this.foundAt, ...owned.map((news) => news.movedAt));
    if (this.needs.clock.now() - movedAt <= QUIET_AFTER_MS) return 1;
    return owned.every((news) => news.isWatched) ? WATCHED_TICKS : QUIET_TICKS;
  }
}
