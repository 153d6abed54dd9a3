// This transport speaks Iggy's binary protocol, through the SDK of the server's release.
import type { IggyOptions } from '../client.ts';
import { Refusal, type Transport } from '../transport.ts';
import { ADVICE } from './explain.ts';
import { Pool } from './pool.ts';
import { readOffset, readPoll, readTopic, readTopicNames } from './replies.ts';
import * as requests from './requests.ts';
import type { Release, Sdk } from './sdk.ts';

type Command = keyof typeof requests.COMMANDS;

export function binaryTransport(options: IggyOptions, loadSdk: () => Promise<Sdk>): Transport {
  const pool = new Pool(options);
  let loaded: Sdk | undefined;
  const sdk = async (): Promise<Sdk> => (loaded ??= await loadSdk());
  const release = async (): Promise<Release> => (await sdk()).release;
  const request = async (command: Command, body: Buffer, maxBytes?: number): Promise<Buffer> =>
    pool.request(await sdk(), requests.COMMANDS[command], body, maxBytes);

  async function change(command: Command, body: Buffer): Promise<void> {
    await request(command, body);
  }

  /** Iggy answers a read of something that does not exist with a success that has no body. */
  async function find(command: Command, body: Buffer): Promise<Buffer> {
    const reply = await request(command, body);
    if (reply.length === 0) throw new Refusal('absent');
    return reply;
  }

  const poll: Transport['poll'] = async (source, from, { count, maxBytes }) =>
    readPoll(
      await release(),
      await request('poll', requests.pollBody(source, from, count), maxBytes),
      source,
    );

  return {
    options,
    advice: ADVICE,
    async findStream(stream) {
      await find('getStream', requests.identifier(stream));
    },
    listTopics: async (stream) =>
      readTopicNames(await release(), await request('listTopics', requests.identifier(stream))),
    getTopic: async (name) => readTopic(await release(), await find('getTopic', requests.topicBody(name))),
    createTopic: async (name, topic, more) =>
      change('createTopic', requests.newTopicBody(await release(), name, topic, more)),
    deleteSegments: async (source, count) => change('deleteSegments', requests.segmentsBody(source, count)),
    deleteTopic: async (name) => change('deleteTopic', requests.topicBody(name)),
    poll,
    async markAt(source, from) {
      const page = await poll(source, from, { count: 1, maxBytes: Infinity });
      const mark = page.length > 0 ? page.mark(0) : undefined;
      page.release();
      return mark;
    },
    // The releases that this transport speaks to have no long poll.
    waitForMessage: async () => 'unavailable',
    send: async (target, messages) => change('send', requests.sendBody(await sdk(), target, messages)),
    getOffset: async (consumer, source) =>
      readOffset(await find('getOffset', requests.offsetBody(consumer, source))),
    storeOffset: async (consumer, source, offset) =>
      change('storeOffset', requests.changeOffsetBody(await release(), consumer, source, offset)),
    deleteOffset: async (consumer, source) =>
      change('deleteOffset', requests.changeOffsetBody(await release(), consumer, source)),
    close: () => pool.close(),
  };
}
