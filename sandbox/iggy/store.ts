import { Partition } from './partition.ts';

export const UNLIMITED = 2n ** 64n - 1n;

interface Named {
  readonly id: number;
  readonly name: string;
  readonly createdAt: number;
}

export interface Topic extends Named {
  /** Those that were given, each as Iggy shows it. */
  readonly options: Readonly<Record<string, string>>;
  readonly partitions: Partition[];
}

export interface Stream extends Named {
  readonly topics: Map<string, Topic>;
}

export class Store {
  readonly streams = new Map<string, Stream>();
  private lastTime = 0;
  private behindMs = 0;

  /** Microseconds since the epoch, and never the same twice. */
  now(): number {
    return (this.lastTime = Math.max(this.lastTime + 1, (Date.now() - this.behindMs) * 1000));
  }

  setClockBack(ms: number): void {
    this.behindMs += ms;
    this.lastTime = 0;
  }

  addStream(name: string): Stream {
    const stream = { id: freeId(this.streams), name, createdAt: this.now(), topics: new Map() };
    this.streams.set(name, stream);
    return stream;
  }

  addTopic(stream: Stream, name: string, partitions: number, options: Topic['options']): Topic {
    const topic = { id: freeId(stream.topics), name, createdAt: this.now(), partitions: [], options };
    this.addPartitions(topic, partitions);
    stream.topics.set(name, topic);
    return topic;
  }

  addPartitions(topic: Topic, count: number): void {
    const createdAt = this.now();
    for (let added = 0; added < count; added++) topic.partitions.push(new Partition(createdAt));
  }
}

/** Finds what a path names. As in Iggy, a name that reads as a 32-bit number is an id. */
export function identified<Item extends Named>(
  items: Map<string, Item>,
  identifier: string,
): Item | undefined {
  if (!/^\+?\d+$/.test(identifier) || Number(identifier) >= 2 ** 32) return items.get(identifier);
  return [...items.values()].find(({ id }) => id === Number(identifier));
}

/** Ids are used again. */
function freeId(items: Map<string, Named>): number {
  const taken = new Set([...items.values()].map(({ id }) => id));
  let id = 0;
  while (taken.has(id)) id++;
  return id;
}
