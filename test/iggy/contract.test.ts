// What Sluice relies on, checked alike on the stand-in and on real servers. CONTRIBUTING.md says how to name one.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { connectIggy } from '../../worker/iggy/open.ts';
import { textHeader } from '../../worker/iggy/headers.ts';
import { SERVERS } from './servers.ts';
import { ALL, clientFor, failure, optionsFor, outgoing, texts } from './support.ts';

const START = { offset: 0n };
const NO_SUCH_PARTITION = 0xfffffffe;

const field = (kind, hex) => ({ kind, value: Buffer.from(hex, 'hex') });
const kindOf = (call) =>
  call.then(
    () => 'done',
    (error) => error.kind ?? error,
  );

describe.for(SERVERS)('$name', ({ present, open, binary }) => {
  beforeEach(({ skip }) => skip(!present));

  let server;
  let iggy;
  let topics = 0;

  beforeAll(async () => {
    if (!present) return;
    server = await open();
    iggy = connectIggy(optionsFor(server.url, { credentials: async () => server.root }));
  });

  afterAll(async () => {
    iggy?.close();
    await server?.close();
  });

  const as = (credentials) => clientFor(server.url, { credentials: async () => credentials });
  const unusedName = () => ({ stream: server.stream, topic: `topic-${topics++}`, partition: 0 });
  const partitionOf = async (source) => (await iggy.getTopic(source)).partitions[source.partition];

  test('the topics of a stream are listed, and a missing stream is told from an empty one', async () => {
    const names = [unusedName(), unusedName()];
    for (const name of names) await iggy.createTopic(name, { partitions: 2 });
    expect(await iggy.listTopics(server.stream)).toEqual(
      expect.arrayContaining(names.map(({ topic }) => topic)),
    );
    expect(await kindOf(iggy.listTopics('no such stream'))).toBe('notFound');
  });

  /** For a moment after it has created a topic, 0.9 may answer a poll with a temporary failure. */
  async function served(source) {
    for (const { id: partition } of (await iggy.getTopic(source)).partitions) {
      await expect
        .poll(() => kindOf(iggy.poll({ ...source, partition }, START, ALL)))
        .not.toBe('unavailable');
    }
  }

  async function topicWith(...payloads) {
    const source = unusedName();
    await iggy.createTopic(source, { partitions: 2 });
    await served(source);
    await iggy.send(source, outgoing(...payloads));
    return source;
  }

  async function outcomes(client, source) {
    return {
      getTopic: await kindOf(client.getTopic(source)),
      poll: await kindOf(client.poll(source, START, ALL)),
      send: await kindOf(client.send(source, outgoing('x'))),
      storeOffset: await kindOf(client.storeOffset('sink', source, 0n)),
      getOffset: await kindOf(client.getOffset('sink', source)),
      deleteOffset: await kindOf(client.deleteOffset('sink', source)),
    };
  }

  describe('topics', () => {
    test('a new topic has empty partitions from 0, never expires, and is persisted after 0.8', async () => {
      const empty = {
        createdAt: expect.any(BigInt),
        currentOffset: 0n,
        messageCount: 0n,
        bytes: 0,
        segments: 1,
        incarnation: expect.any(String),
        countersAreExact: server.release === '0.8',
      };
      expect(await iggy.getTopic(await topicWith())).toEqual({
        partitions: [
          { id: 0, ...empty },
          { id: 1, ...empty },
        ],
        expiryMs: Infinity,
        maxBytes: Infinity,
        segmentBytes: server.release === '0.8' ? undefined : 2 ** 30,
        persisted: server.release !== '0.8',
      });
    });

    test('a topic with default options is not persisted', async () => {
      expect((await iggy.getTopic({ stream: server.stream, topic: 'first' })).persisted).toBe(false);
    });

    test('old segments can be deleted, but none past a stored offset', async ({ skip }) => {
      skip(server.release === '0.8', 'Its segments have one size for all topics.');
      const source = { ...unusedName(), partition: 0 };
      await iggy.createTopic(source, { partitions: 1, hasSmallSegments: true });
      for (let segment = 0; segment < 4; segment++)
        await iggy.send(source, Array(2).fill({ payload: Buffer.alloc(550_000, 'x') }));
      await iggy.send(source, [{ payload: Buffer.from('last') }]);
      await expect
        .poll(() => iggy.getTopic(source))
        .toMatchObject({ segmentBytes: 2 ** 20, partitions: [{ segments: 5 }] });
      const oldest = async () => (await iggy.markAt(source, { offset: 0n }))?.offset;
      await iggy.deleteSegments(source, 1);
      await expect.poll(oldest).toBe(2n);
      await iggy.storeOffset('reader', source, 6n);
      await iggy.deleteSegments(source, 3);
      await expect.poll(oldest).toBe(6n);
    });

    test('a topic can have an expiry, and after 0.8 has segments small enough to expire', async () => {
      const name = unusedName();
      await iggy.createTopic(name, { partitions: 1, expiryMicros: 86_400_000_000n, hasSmallSegments: true });
      expect((await iggy.getTopic(name)).expiryMs).toBe(86_400_000);
      expect(await server.options(name.topic)).toMatchObject({
        message_expiry: '86400000000',
        ...(server.release !== '0.8' && { segment_size: '1048576' }),
      });
    });

    test('creating a topic again leaves it as it is', async () => {
      const source = await topicWith('a');
      const before = await iggy.getTopic(source);
      await iggy.createTopic(source, { partitions: 5 });
      expect(await iggy.getTopic(source)).toEqual(before);
    });

    test('deleting a topic twice succeeds', async () => {
      const source = await topicWith();
      await iggy.deleteTopic(source);
      await iggy.deleteTopic(source);
      expect(await kindOf(iggy.getTopic(source))).toBe('notFound');
    });

    test('the newest offset is 0 for one message as for none', async () => {
      const source = await topicWith('a');
      expect(await partitionOf(source)).toMatchObject({ currentOffset: 0n, messageCount: 1n });
      await iggy.send(source, outgoing('b', 'c'));
      expect(await partitionOf(source)).toMatchObject({ currentOffset: 2n, messageCount: 3n });
    });

    test("a partition's size is about that of its messages", async () => {
      const { bytes } = await partitionOf(await topicWith(...Array(12).fill('x'.repeat(100_000))));
      expect(bytes / 1_200_000).toBeCloseTo(1, 1);
    });

    test('added partitions appear, and leave the others alone', async () => {
      const source = await topicWith('a');
      const before = await partitionOf(source);
      await server.addPartitions(source.topic, 1);
      const added = { ...source, partition: 2 };
      await iggy.send(added, outgoing('b'));
      expect(texts(await iggy.poll(added, START, ALL))).toEqual(['b']);
      expect(await partitionOf(source)).toEqual(before);
    });

    test('names stay text', async () => {
      const source = { ...unusedName(), topic: 'Zażółć a/b?c=d&e#f%2F+"' };
      const consumer = 'sluice.A b/c?d&e=f#%2F+"ż';
      await iggy.createTopic(source, { partitions: 1 });
      await iggy.send(source, outgoing('a'));
      await iggy.storeOffset(consumer, source, 0n);
      expect(texts(await iggy.poll(source, START, ALL))).toEqual(['a']);
      expect(await iggy.getOffset(consumer, source)).toBe(0n);
      await iggy.deleteOffset(consumer, source);
      expect(await iggy.getOffset(consumer, source)).toBeUndefined();
    });
  });

  describe('messages', () => {
    test('payloads and 128-bit ids come back exact', async () => {
      const source = await topicWith();
      const sent = [1n, 2n ** 53n + 1n, 2n ** 64n + 1n, 2n ** 128n - 1n].map((id, index) => ({
        id: String(id),
        payload: Buffer.from(Array.from({ length: 256 + index }, (_, byte) => byte)),
      }));
      await iggy.send(source, sent);
      expect([...(await iggy.poll(source, START, ALL)).page]).toMatchObject(
        sent.map((message, index) => ({ ...message, source, offset: BigInt(index), headers: [] })),
      );
    });

    test('a message gets an id, and its times in microseconds', async () => {
      const [first, second] = [...(await iggy.poll(await topicWith('a', 'b'), START, ALL)).page];
      expect(new Set(['0', first.id, second.id]).size).toBe(3);
      expect(Math.abs(Number(first.timestamp) / 1000 - Date.now())).toBeLessThan(600_000);
      expect(Math.abs(Number(first.originTimestamp) / 1000 - Date.now())).toBeLessThan(600_000);
    });

    test('headers of every kind come back exact', async () => {
      const sizes = { raw: 255, string: 3, bool: 1, float32: 4, float64: 8 };
      for (const bits of [8, 16, 32, 64, 128]) sizes[`int${bits}`] = sizes[`uint${bits}`] = bits / 8;
      const headers = Object.entries(sizes).map(([kind, size]) => ({
        key: field(kind, '01'.repeat(size)),
        value: field(kind, '00'.repeat(size - 1) + '01'),
      }));
      const source = await topicWith();
      await iggy.send(source, [{ payload: Buffer.from('a'), headers }, ...outgoing('b')]);
      const [first, second] = [...(await iggy.poll(source, START, ALL)).page];
      expect(new Set(first.headers)).toEqual(new Set(headers));
      expect(second).toMatchObject({ headers: [], payload: Buffer.from('b') });
    });

    test('headers come sorted by key, with only the last of a repeated key', async () => {
      const source = await topicWith();
      const [b1, ab, b2] = [textHeader('b', '1'), textHeader('ab', '2'), textHeader('b', '3')];
      const raw = { key: field('raw', '7a'), value: field('bool', '01') };
      await iggy.send(source, [{ payload: Buffer.from('a'), headers: [b1, ab, raw, b2] }]);
      expect([...(await iggy.poll(source, START, ALL)).page][0].headers).toEqual([raw, ab, b2]);
    });

    test('a header block that does not parse comes back as bytes', async () => {
      const source = await topicWith();
      const headers = Buffer.from('an encrypted block');
      await iggy.send(source, [{ payload: Buffer.from('a'), headers }]);
      expect([...(await iggy.poll(source, START, ALL)).page][0].headers).toEqual(headers);
    });

    test('a poll by offset takes its count from one partition, and stores nothing', async () => {
      const source = await topicWith('a', 'b', 'c');
      await iggy.send({ ...source, partition: 1 }, outgoing('other'));
      await iggy.send(source, outgoing('d', 'e'));
      const polled = await iggy.poll(source, { offset: 1n }, { ...ALL, count: 3 });
      expect(texts(polled)).toEqual(['b', 'c', 'd']);
      expect([...polled.page].map(({ offset }) => offset)).toEqual([1n, 2n, 3n]);
      expect(await iggy.getOffset('sluice', source)).toBeUndefined();
    });

    test('a poll past the end, or of an empty partition, is empty', async () => {
      const source = await topicWith('a');
      for (const offset of [1n, 2n ** 63n])
        expect(texts(await iggy.poll(source, { offset }, ALL))).toEqual([]);
      for (const from of [START, 'last', { timestamp: 1n }]) {
        expect(texts(await iggy.poll({ ...source, partition: 1 }, from, ALL))).toEqual([]);
      }
    });

    test('a poll of the last ones ends at the newest', async () => {
      const source = await topicWith('a', 'b', 'c');
      expect(texts(await iggy.poll(source, 'last', { ...ALL, count: 1 }))).toEqual(['c']);
      expect(texts(await iggy.poll(source, 'last', ALL))).toEqual(['a', 'b', 'c']);
    });

    test('a poll by time starts at the first message of that time or later, on disk or not', async () => {
      const source = await topicWith();
      for (const count of [700, 700, 1, 5, 5]) {
        await iggy.send(source, outgoing(...Array(count).fill('a')));
        await sleep(2);
      }
      const messages = [...(await iggy.poll(source, START, { ...ALL, count: 2000 })).page];
      expect(messages).toHaveLength(1411);
      const times = [0, 350, 699, 700, 1399, 1400, 1403, 1410].map((index) => messages[index].timestamp);
      for (const timestamp of [-1n, 0n, ...times.flatMap((time) => [time - 1n, time, time + 1n])]) {
        const expected = messages.filter((message) => message.timestamp >= timestamp).slice(0, 3);
        expect([...(await iggy.poll(source, { timestamp }, { ...ALL, count: 3 })).page]).toEqual(expected);
      }
    });

    test('a reply past the limit is cut to what fits, down to one message', async () => {
      const source = await topicWith(...Array(8).fill('x'.repeat(100_000)));
      const two = await iggy.poll(source, START, { count: 8, maxBytes: 300_000 });
      // 0.10 bounds the reply itself.
      expect([two.count, two.page.length]).toEqual([server.release === '0.10' ? 8 : 2, 2]);
      const one = await iggy.poll(source, START, { count: 8, maxBytes: 10 });
      expect([one.count, texts(one)]).toEqual([1, ['x'.repeat(100_000)]]);
    });

    test('a mark is that of the first message, small or large', async () => {
      const source = await topicWith('a', 'x'.repeat(1_000_000));
      const { page } = await iggy.poll(source, START, ALL);
      expect(await iggy.markAt(source, START)).toEqual(page.mark(0));
      expect(await iggy.markAt(source, { timestamp: page.mark(1).timestamp })).toEqual(page.mark(0));
      expect(await iggy.markAt(source, 'last')).toEqual(page.mark(1));
      expect(await iggy.markAt(source, { offset: 2n })).toBeUndefined();
    });

    test('a poll asks for room once, for about the page that is kept, and fails if that is denied', async () => {
      const source = await topicWith(...Array(8).fill('x'.repeat(100_000)));
      const asked = [];
      const admit = async (bytes) => void asked.push(bytes);
      const { page } = await iggy.poll(source, START, { count: 8, maxBytes: 300_000, admit });
      await iggy.poll(source, { offset: 8n }, { ...ALL, admit });
      expect(asked).toHaveLength(2);
      expect(Math.abs(page.footprint / asked[0] - 1)).toBeLessThan(0.3);
      const denial = new Error('no room');
      await expect(iggy.poll(source, START, { ...ALL, admit: () => Promise.reject(denial) })).rejects.toBe(
        denial,
      );
    });

    test('a wait ends when a message arrives, from 0.10', async () => {
      const source = await topicWith('a');
      const wait = iggy.waitForMessage(source, 1n, new AbortController().signal);
      await sleep(50);
      await iggy.send(source, outgoing('x'.repeat(1_000_000)));
      expect(await wait).toBe(server.release === '0.10' ? 'arrived' : 'unavailable');
    });

    test('a send past 2 MB is too large for HTTP alone', async () => {
      const source = await topicWith('x'.repeat(1_400_000));
      expect(await kindOf(iggy.send(source, outgoing('x'.repeat(3_000_000))))).toBe(
        binary ? 'done' : 'tooLarge',
      );
      expect([...(await iggy.poll(source, START, ALL)).page].map(({ payload }) => payload.length)).toEqual(
        binary ? [1_400_000, 3_000_000] : [1_400_000],
      );
    });

    test('calls may overlap', async () => {
      const source = await topicWith();
      const payloads = Array.from({ length: 50 }, (_, index) => String(index));
      await Promise.all(payloads.map((payload) => iggy.send(source, outgoing(payload))));
      const polls = payloads.map((offset) =>
        iggy.poll(source, { offset: BigInt(offset) }, { ...ALL, count: 1 }),
      );
      expect(new Set((await Promise.all(polls)).flatMap(texts))).toEqual(new Set(payloads));
    });
  });

  describe('offsets', () => {
    test('an offset belongs to one consumer and partition, and may go backwards', async () => {
      const source = await topicWith('a', 'b', 'c');
      expect(await iggy.getOffset('sink', source)).toBeUndefined();
      await iggy.storeOffset('sink', source, 2n);
      expect(await iggy.getOffset('sink', source)).toBe(2n);
      expect(await iggy.getOffset('other', source)).toBeUndefined();
      expect(await iggy.getOffset('sink', { ...source, partition: 1 })).toBeUndefined();
      await iggy.storeOffset('sink', source, 0n);
      expect(await iggy.getOffset('sink', source)).toBe(0n);
    });

    test('deleting an offset twice succeeds', async () => {
      const source = await topicWith('a');
      await iggy.storeOffset('sink', source, 0n);
      await iggy.deleteOffset('sink', source);
      await iggy.deleteOffset('sink', source);
      expect(await iggy.getOffset('sink', source)).toBeUndefined();
    });

    test('an offset past the end, or in an empty partition, is invalid', async () => {
      const source = await topicWith('a');
      expect(await kindOf(iggy.storeOffset('sink', source, 1n))).toBe('invalidOffset');
      expect(await kindOf(iggy.storeOffset('sink', { ...source, partition: 1 }, 0n))).toBe('invalidOffset');
    });
  });

  describe('a changed history', () => {
    test('a purge restarts the offsets, erases the stored ones and keeps the creation time', async ({
      skip,
    }) => {
      skip(server.release === '0.10');
      // Enough for 0.8 to write them to disk.
      const source = await topicWith(...Array(1024).fill('old'));
      await iggy.storeOffset('sink', source, 5n);
      const before = await partitionOf(source);
      await server.purge(source.topic);
      await expect.poll(() => iggy.getOffset('sink', source)).toBeUndefined();
      await expect
        .poll(() => partitionOf(source))
        .toEqual({ ...before, currentOffset: 0n, messageCount: 0n, bytes: 0 });
      expect(await kindOf(iggy.storeOffset('sink', source, 0n))).toBe('invalidOffset');
      await iggy.send(source, outgoing('new'));
      expect([...(await iggy.poll(source, START, ALL)).page]).toMatchObject([
        { offset: 0n, ...outgoing('new')[0] },
      ]);
    });

    test('a purge takes the messages that are not on disk yet, but 0.8 may go on showing them', async ({
      skip,
    }) => {
      skip(server.release === '0.10');
      const source = await topicWith('old');
      await server.purge(source.topic);
      await expect.poll(async () => (await partitionOf(source)).messageCount).toBe(0n);
      // It depends on how soon the server is set to save.
      const allowed = server.release === '0.8' ? [[], ['old']] : [[]];
      expect(texts(await iggy.poll(source, START, ALL))).toBeOneOf(allowed);
      await iggy.deleteTopic(source);
    });

    test('a topic that takes over a name has another incarnation, which a rename keeps', async () => {
      const [first, second] = [await topicWith('a'), await topicWith('b')];
      const [before, other] = [await partitionOf(first), await partitionOf(second)];
      await server.rename(first.topic, unusedName().topic);
      await server.rename(second.topic, first.topic);
      expect((await partitionOf(first)).incarnation).toBe(other.incarnation);
      expect(other.incarnation).not.toBe(before.incarnation);
      expect(texts(await iggy.poll(first, START, ALL))).toEqual(['b']);
    });

    test('a topic created again has a later creation time, no messages and no offsets', async () => {
      const source = await topicWith('old', 'old');
      await iggy.storeOffset('sink', source, 1n);
      const before = await partitionOf(source);
      await iggy.deleteTopic(source);
      await iggy.createTopic(source, { partitions: 1 });
      await iggy.send(source, outgoing('new'));
      expect((await partitionOf(source)).createdAt).toBeGreaterThan(before.createdAt);
      // 0.8 uses the topic's id again, and has nothing else that a restart leaves alone.
      expect((await partitionOf(source)).incarnation === before.incarnation).toBe(server.release === '0.8');
      expect(texts(await iggy.poll(source, START, ALL))).toEqual(['new']);
      expect(await iggy.getOffset('sink', source)).toBeUndefined();
    });
  });

  describe('what is missing', () => {
    const MISSING = {
      getTopic: 'notFound',
      poll: 'notFound',
      send: 'notFound',
      storeOffset: 'notFound',
      getOffset: 'done',
      deleteOffset: 'done',
    };

    test('a missing stream is named', async () => {
      const source = { ...unusedName(), stream: `${server.stream}-missing` };
      expect(await outcomes(iggy, source)).toEqual(MISSING);
      await expect(iggy.getTopic(source)).rejects.toThrow('the stream does not exist');
      await expect(iggy.createTopic(source, { partitions: 1 })).rejects.toThrow('the stream does not exist');
      await iggy.deleteTopic(source);
    });

    test('a missing topic is named, also to a user with no grants', async () => {
      const source = unusedName();
      expect(await outcomes(iggy, source)).toEqual(MISSING);
      expect(await outcomes(as(await server.addUser([])), source)).toEqual(MISSING);
      await expect(iggy.poll(source, START, ALL)).rejects.toThrow('the topic does not exist');
    });

    test('a missing partition is named', async () => {
      const source = { ...(await topicWith('a')), partition: 2 };
      expect(await outcomes(iggy, source)).toEqual({ ...MISSING, getTopic: 'done' });
      await expect(iggy.poll(source, START, ALL)).rejects.toThrow('the topic has no such partition');
    });
  });

  describe('users', () => {
    const every = (kind) => ({
      getTopic: kind,
      poll: kind,
      send: kind,
      storeOffset: kind,
      getOffset: kind,
      deleteOffset: kind,
    });

    test('a personal access token logs in', async () => {
      const source = await topicWith('a');
      const token = await server.addToken(await server.addUser(['read_topic'], source.topic));
      expect(texts(await as({ token }).poll(source, START, ALL))).toEqual(['a']);
    });

    test.for([
      ['password', () => ({ ...server.root, password: 'hush-hush' })],
      ['user', () => ({ username: 'nobody', password: 'hush-hush' })],
      ['token', () => ({ token: 'hush-hush' })],
    ])('a wrong %s fails the login, and no secret is repeated', async ([, credentials]) => {
      const error = await failure(as(credentials()).getTopic(unusedName()));
      expect(error.kind).toBe('loginFailed');
      expect(error.message).not.toContain('hush');
    });

    test.for([
      [[], every('forbidden')],
      [['read_topic'], { ...every('done'), send: 'forbidden' }],
      [['poll_messages'], { ...every('done'), getTopic: 'forbidden', send: 'forbidden' }],
      [['send_messages'], { ...every('forbidden'), send: 'done' }],
      [['read_topic', 'send_messages'], every('done')],
    ])('what %j on a topic allows', async ([grants, expected]) => {
      const source = await topicWith('a');
      expect(await outcomes(as(await server.addUser(grants, source.topic)), source)).toEqual(expected);
    });

    test('manage_topics on the stream allows every call', async () => {
      const client = as(await server.addUser(['manage_topics']));
      const source = unusedName();
      await client.createTopic(source, { partitions: 1 });
      await served(source);
      expect(await outcomes(client, source)).toEqual(every('done'));
      await client.deleteTopic(source);
    });

    test('a reader may "create" a topic that exists, and is told the grant for one that does not', async () => {
      const user = await server.addUser(['read_topics']);
      const client = as(user);
      const source = await topicWith();
      await client.createTopic(source, { partitions: 1 });
      await expect(client.createTopic(unusedName(), { partitions: 1 })).rejects.toThrow(
        `user "${user.username}" is not allowed to. Grant it manage_topics on that stream`,
      );
      expect(await kindOf(client.deleteTopic(source))).toBe('forbidden');
    });

    test('a send to a partition that cannot exist tells whether sending is allowed, and writes nothing', async () => {
      const source = await topicWith();
      const probe = async (...grants) => {
        const client = as(await server.addUser(grants, source.topic));
        return kindOf(client.send({ ...source, partition: NO_SUCH_PARTITION }, outgoing('{}')));
      };
      expect(await probe('read_topic', 'send_messages')).toBe('notFound');
      // Only the binary protocol of 0.9 looks for the partition first.
      expect(await probe('read_topic')).toBe(binary && server.release !== '0.8' ? 'notFound' : 'forbidden');
      expect((await iggy.getTopic(source)).partitions.map(({ messageCount }) => messageCount)).toEqual([
        0n,
        0n,
      ]);
    });
  });
});
