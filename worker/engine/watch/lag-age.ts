// Finds the age of the oldest message that waits, and warns before the topic's limits reach it.
import { unlessNotFound } from '../../iggy/client.ts';
import type { Finding } from '../../status/problems.ts';
import type { Lane } from '../buffer/lane.ts';
import type { TopicReader } from '../read/topic.ts';
import type { Services } from '../services.ts';

type Needs = Pick<Services, 'iggy' | 'problems' | 'clock'>;

/** Each lane costs a poll, so only the lanes of a topic that are likeliest to be furthest behind are asked about. */
const SAMPLED_LANES = 4;
const WARNING_SHARE = 0.75;

function timeReached({ position, trouble }: Lane): number {
  if (trouble || 'offset' in position) return 0;
  return Number('after' in position ? position.after.timestamp : position.timestamp);
}

function isNearLimit({ latest, lanes }: TopicReader, ageMs: number): boolean {
  if (!latest) return false;
  const { partitions, expiryMs, maxBytes } = latest;
  const isFilling = ({ source, lag }: Lane): boolean => {
    const { bytes = 0, messageCount = 1n } = partitions.find(({ id }) => id === source.partition) ?? {};
    return (bytes * lag) / Number(messageCount) > (WARNING_SHARE * maxBytes) / partitions.length;
  };
  return ageMs > WARNING_SHARE * expiryMs || (maxBytes < Infinity && lanes.some(isFilling));
}

export class LagAge {
  private readonly needs: Needs;
  private readonly topics: () => readonly TopicReader[];
  /** When Iggy received the oldest waiting message of each topic, as of the last check that succeeded. */
  private oldest = new Map<TopicReader, number>();

  constructor(needs: Needs, topics: () => readonly TopicReader[]) {
    this.needs = needs;
    this.topics = topics;
  }

  /** The age is undefined until a check has found the waiting messages. It goes on growing while Iggy does not answer. */
  get seconds(): number | undefined {
    const behind = this.topics().filter(({ lanes }) => lanes.some(({ lag }) => lag > 0));
    if (behind.some((topic) => !this.oldest.has(topic))) return undefined;
    return Math.round(Math.max(0, ...behind.map((topic) => this.ageMs(topic))) / 1000);
  }

  async check(): Promise<void> {
    const topics = this.topics();
    const oldest = new Map<TopicReader, number>();
    for (const topic of topics) oldest.set(topic, await this.oldestOf(topic));
    this.oldest = oldest;
    const findings = topics
      .filter((topic) => isNearLimit(topic, this.ageMs(topic)))
      .map(({ name }): Finding => ({
        reason: 'RetentionNear',
        message: `Unread messages are near the expiry or the size limit of topic ${name.stream}/${name.topic}. Iggy spares them only in partitions where this sink has stored an offset. Raise the limit, or let the sink catch up.`,
      }));
    this.needs.problems.post(LagAge, 'warning', findings);
  }

  private ageMs(topic: TopicReader): number {
    return this.needs.clock.now() - this.oldest.get(topic)!;
  }

  private async oldestOf(topic: TopicReader): Promise<number> {
    const behind = topic.lanes.filter(({ lag }) => lag > 0).sort((a, b) => timeReached(a) - timeReached(b));
    const times = behind.slice(0, SAMPLED_LANES).map(async ({ source, position, finishedThrough }) => {
      const from = 'timestamp' in position ? position : { offset: BigInt(finishedThrough + 1) };
      const mark = await this.needs.iggy.markAt(source, from).catch(unlessNotFound);
      return mark ? Number(mark.timestamp / 1000n) : Infinity;
    });
    // A partition that cannot be polled hides only its own age.
    const known = (await Promise.allSettled(times)).map((time) =>
      time.status === 'fulfilled' ? time.value : (this.oldest.get(topic) ?? Infinity),
    );
    return Math.min(...known);
  }
}
