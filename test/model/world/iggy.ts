// Iggy in memory, with counters that can trail its log.
import { IggyError } from '../../../worker/iggy/client.ts';
import { Page } from '../../../worker/iggy/page.ts';

export class Iggy {
  topics = new Map();
  counterLagMs = 0;
  /** Sees each offset before it is stored. */
  onOffset = (_source, _offset) => {};
  #time = 0n;

  create(topic, count) {
    const createdAt = this.#now();
    const partition = () => ({ createdAt, messages: [], end: 0n, offsets: new Map() });
    this.topics.set(topic, Array.from({ length: count }, partition));
  }

  partition({ topic, partition }) {
    const found = this.topics.get(topic)?.[partition];
    if (!found) throw new IggyError('notFound', `There is no ${topic}/${partition}.`);
    return found;
  }

  append(source, messages) {
    const partition = this.partition(source);
    const timestamp = this.#now();
    for (const { payload, headers = [] } of messages) {
      const offset = partition.end++;
      const id = `${timestamp}${offset}`;
      const copy = Buffer.from(payload);
      partition.messages.push({ source, offset, timestamp, originTimestamp: 0n, id, headers, payload: copy });
    }
  }

  loseTail(source, count) {
    const partition = this.partition(source);
    partition.end = partition.messages.splice(-count)[0]?.offset ?? partition.end;
    for (const [consumer, offset] of partition.offsets)
      if (offset >= partition.end) partition.offsets.set(consumer, partition.end && partition.end - 1n);
  }

  client(link) {
    const lost = () => Promise.reject(new IggyError('unavailable', 'Iggy does not answer.'));
    const call = (name, { topic, partition }, work) => link.call({ name, topic, partition }, work, lost);
    return {
      getTopic: (name) => call('getTopic', { topic: name.topic }, () => this.#describe(name)),
      createTopic: (name, { partitions }) =>
        call('createTopic', name, () => this.topics.has(name.topic) || this.create(name.topic, partitions)),
      poll: async (source, from, { count, admit }) => {
        const page = Page.of(await call('poll', source, () => this.#read(source, from, count)));
        await admit?.(page.footprint);
        return { page };
      },
      markAt: async (source, from) => {
        const [first] = await call('poll', source, () => this.#read(source, from, 1));
        return first && { offset: first.offset, timestamp: first.timestamp, id: first.id };
      },
      waitForMessage: async () => 'unavailable',
      send: (target, messages) => call('send', target, () => this.append(target, messages)),
      getOffset: (consumer, source) =>
        call('getOffset', source, () =>
          this.topics.get(source.topic)?.[source.partition]?.offsets.get(consumer),
        ),
      storeOffset: (consumer, source, offset) =>
        call('storeOffset', source, () => {
          const partition = this.partition(source);
          if (offset >= partition.end) throw new IggyError('invalidOffset', 'That is past the end.');
          this.onOffset(source, offset);
          partition.offsets.set(consumer, offset);
        }),
      deleteOffset: (consumer, source) =>
        call('deleteOffset', source, () => this.partition(source).offsets.delete(consumer)),
      close: () => (link.isDead = true),
    };
  }

  #now() {
    const now = BigInt(Date.now()) * 1000n;
    return (this.#time = now > this.#time ? now : this.#time + 1n);
  }

  #read(source, from, count) {
    const { messages } = this.partition(source);
    if (from === 'last') return messages.slice(-count);
    const first = messages.findIndex((message) =>
      'offset' in from ? message.offset >= from.offset : message.timestamp >= from.timestamp,
    );
    return first < 0 ? [] : messages.slice(first, first + count);
  }

  #describe({ topic }) {
    this.partition({ topic, partition: 0 });
    const knownBy = BigInt(Date.now() + 1 - this.counterLagMs) * 1000n;
    const partitions = this.topics.get(topic).map(({ createdAt, messages, end }, id) => {
      const count = messages.findLastIndex(({ timestamp }) => timestamp < knownBy) + 1;
      const next = messages[count]?.offset ?? end;
      return {
        id,
        createdAt,
        currentOffset: next && next - 1n,
        messageCount: BigInt(count),
        bytes: 100 * count,
        segments: 1,
        incarnation: String(createdAt),
        countersAreExact: false,
      };
    });
    return { partitions, persisted: true, expiryMs: this.expiryMs ?? Infinity, maxBytes: Infinity };
  }
}
