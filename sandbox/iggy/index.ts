// A stand-in for an Iggy server's HTTP API, held in memory. test/iggy/contract.test.ts keeps it true to real ones.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { type AddressInfo, isIPv6 } from 'node:net';
import { Api } from './api.ts';
import type { Partition } from './partition.ts';
import { CALL_NAMES, serve } from './server.ts';
import { Store, type Topic } from './store.ts';
import type { IggyStandIn, IggyStandInOptions, StoredMessage } from './types.ts';
import { type User, Users } from './users.ts';
import { originTimestamp } from './replies.ts';

export type * from './types.ts';

const HOUR_MS = 3_600_000;

export async function startIggy(options: IggyStandInOptions = {}): Promise<IggyStandIn> {
  const { host = '127.0.0.1', tls, tokenLifetimeMs = HOUR_MS, release = '0.10' } = options;
  const store = new Store();
  const users = new Users(tokenLifetimeMs);
  const api = new Api(store, users, release, () => standIn.counterLagMs);
  const server = tls === undefined ? http.createServer() : https.createServer(tls);
  // Iggy never closes an idle connection.
  server.keepAliveTimeout = 0;
  await once(server.listen(options.port ?? 0, host), 'listening');
  const { port } = server.address() as AddressInfo;

  const topicOf = (stream: string, topic: string): Topic =>
    found(store.streams.get(stream)?.topics.get(topic), `topic ${stream}/${topic}`);
  const partitionOf = (stream: string, topic: string, partition: number): Partition =>
    found(topicOf(stream, topic).partitions[partition], `partition ${partition} in ${stream}/${topic}`);
  const userOf = (name: string): User => found(users.byName.get(name), `user ${name}`);

  async function stop(): Promise<void> {
    users.endLogins();
    if (!server.listening) return;
    const closed = once(server.close(), 'close');
    server.closeAllConnections();
    await closed;
  }

  const standIn: IggyStandIn = {
    url: `${tls === undefined ? 'http' : 'https'}://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    calls: Object.fromEntries(CALL_NAMES.map((name) => [name, 0])) as IggyStandIn['calls'],
    intercept: undefined,
    counterLagMs: options.counterLagMs ?? 0,

    close: stop,
    stop,
    async start() {
      if (server.listening) return;
      for (const stream of store.streams.values()) {
        for (const topic of stream.topics.values()) topic.partitions.forEach((each) => each.restart(release));
      }
      await once(server.listen(port, host), 'listening');
    },
    wipe() {
      store.streams.clear();
      users.reset();
    },

    createTopic(streamName, topic, partitions = 1) {
      const stream = store.streams.get(streamName) ?? store.addStream(streamName);
      if (stream.topics.has(topic)) throw new Error(`The topic ${streamName}/${topic} exists already.`);
      store.addTopic(stream, topic, partitions, {});
    },
    deleteTopic(stream, topic) {
      const { name } = topicOf(stream, topic);
      store.streams.get(stream)?.topics.delete(name);
    },
    renameTopic(stream, from, to) {
      const topic = topicOf(stream, from);
      const { topics } = found(store.streams.get(stream), `stream ${stream}`);
      if (topics.has(to)) throw new Error(`The topic ${stream}/${to} exists already.`);
      topics.delete(from);
      topics.set(to, { ...topic, name: to });
    },
    topicOptions: (stream, topic) => ({ ...topicOf(stream, topic).options }),
    topics: (stream) => [...(store.streams.get(stream)?.topics.keys() ?? [])],
    addPartitions: (stream, topic, count) => store.addPartitions(topicOf(stream, topic), count),
    removePartitions(stream, topic, count) {
      topicOf(stream, topic).partitions.splice(-count, count);
    },

    append(stream, topic, partition, messages) {
      partitionOf(stream, topic, partition).append(
        messages.map((message) =>
          typeof message === 'string' || Buffer.isBuffer(message) ? { payload: message } : message,
        ),
        store.now(),
      );
    },
    generate: (stream, topic, partition, count, payloadAt) =>
      partitionOf(stream, topic, partition).generate(count, store.now(), payloadAt),
    messages: (stream, topic, partition) => messagesOf(partitionOf(stream, topic, partition)),
    storedOffset: (consumer, stream, topic, partition) =>
      store.streams.get(stream)?.topics.get(topic)?.partitions[partition]?.storedOffsets.get(consumer),

    purge(stream, topic) {
      if (release === '0.10')
        throw new Error("Iggy 0.10 has no purge: start the stand-in with release '0.9'.");
      topicOf(stream, topic).partitions.forEach((partition) => partition.purge(release));
    },
    setClockBack: (ms) => store.setClockBack(ms),
    loseTail: (stream, topic, partition, count) => partitionOf(stream, topic, partition).loseTail(count),
    skipOffsets: (stream, topic, partition, count) =>
      partitionOf(stream, topic, partition).skipOffsets(count),
    expire: (stream, topic, partition, count) => partitionOf(stream, topic, partition).expire(count),

    addUser: (name, password, grants) => users.add(name, password, grants),
    setGrants(name, grants) {
      userOf(name).grants = grants;
    },
    setPassword(name, password) {
      userOf(name).password = password;
    },
    addToken: (user) => users.addPersonalToken(userOf(user)),
    expireTokens: () => users.endLogins(),
  };
  server.on('request', (incoming, outgoing) => void serve(api, standIn, incoming, outgoing));
  return standIn;
}

function messagesOf(partition: Partition): StoredMessage[] {
  const messages: StoredMessage[] = [];
  partition.read(0, Infinity, (batch, offset) =>
    messages.push({
      offset: BigInt(offset),
      timestamp: BigInt(batch.timestamp),
      originTimestamp: BigInt(originTimestamp(batch)),
      id: batch.idAt(offset),
      headers: batch.headersAt(offset),
      payload: batch.payloadAt(offset),
    }),
  );
  return messages;
}

function found<Item>(item: Item | undefined, what: string): Item {
  if (item === undefined) throw new Error(`There is no ${what}.`);
  return item;
}
