// The Iggy that contenders read: a real one or the stand-in. The benchmark keeps to a stream of its own.
import { randomBytes } from 'node:crypto';
import { startIggy } from '../sandbox/iggy/index.ts';
import type { IggyStandIn } from '../sandbox/iggy/types.ts';
import type { OutgoingMessage } from '../worker/iggy/client.ts';
import { sendBody, topicBody } from '../worker/iggy/http/requests.ts';
import { meanBytes, type Workload } from './workloads.ts';

/** In base64 and with its envelope, this much stays under Iggy's default limit on a request. */
const SEND_BYTES = 1_000_000;
const ENVELOPE_BYTES = 300;

/** The id of the message at an offset, which no double can hold. */
export function messageId(offset: number): string {
  return String(10n ** 38n + 1_000_003n * BigInt(offset + 1));
}

export class Broker {
  readonly url: string;
  readonly credentials: { readonly username: string; readonly password: string };
  readonly stream = `bench-${randomBytes(2).toString('hex')}`;
  readonly standIn: IggyStandIn | undefined;
  private token = '';

  private constructor(address: string, standIn: IggyStandIn | undefined) {
    const { origin, username, password } = new URL(address);
    this.url = origin;
    this.credentials = {
      username: decodeURIComponent(username) || 'iggy',
      password: decodeURIComponent(password) || 'iggy',
    };
    this.standIn = standIn;
  }

  /** Without an address it starts the stand-in. */
  static async open(address?: string): Promise<Broker> {
    const standIn = address === undefined ? await startIggy() : undefined;
    const broker = new Broker(address ?? standIn!.url, standIn);
    const login = await broker.call('POST', '/users/login', JSON.stringify(broker.credentials));
    broker.token = JSON.parse(login).access_token.token;
    await broker.call('POST', '/streams', JSON.stringify({ name: broker.stream }));
    return broker;
  }

  async topic(
    name: string,
    partitions: number,
    load: Pick<Workload, 'payloads' | 'headers'>,
  ): Promise<Topic> {
    await this.call('POST', `/streams/${this.stream}/topics`, topicBody(name, { partitions }, {}));
    return new Topic(this, name, partitions, load);
  }

  async call(method: string, path: string, body?: string | Buffer): Promise<string> {
    const headers = { 'content-type': 'application/json', authorization: `Bearer ${this.token}` };
    const reply = await fetch(this.url + path, { method, headers, body });
    const text = await reply.text();
    if (reply.ok) return text;
    if (method === 'GET' && reply.status === 404) return 'null';
    throw new Error(`Iggy answered ${method} ${path} with ${reply.status}: ${text}`);
  }

  async close(): Promise<void> {
    await (this.standIn?.close() ?? this.call('DELETE', `/streams/${this.stream}`));
  }
}

/** Every partition holds the same messages. */
export class Topic {
  readonly broker: Broker;
  readonly name: string;
  readonly partitions: number;
  private readonly load: Pick<Workload, 'payloads' | 'headers'>;
  private readonly path: string;
  private sentToEach = 0;
  /** The requests that `fill` repeats. */
  private cycle: { readonly sends: Buffer[]; readonly length: number } | undefined;

  constructor(broker: Broker, name: string, partitions: number, load: Topic['load']) {
    this.broker = broker;
    this.name = name;
    this.partitions = partitions;
    this.load = load;
    this.path = `/streams/${broker.stream}/topics/${name}`;
  }

  get sent(): number {
    return this.sentToEach * this.partitions;
  }

  /** Adds messages evenly, with the ids of `messageId`. */
  async send(wanted: number): Promise<void> {
    const each = Math.ceil(wanted / this.partitions);
    const messages = Array.from({ length: each }, (_, index) => this.sentToEach + index).map((offset) => ({
      id: messageId(offset),
      payload: this.payloadAt(offset),
    }));
    await this.post(this.sendsOf(messages), each);
  }

  /** Adds at least so many messages, cheaply: Iggy makes up the ids, and the stand-in keeps no payloads. */
  async fill(wanted: number): Promise<void> {
    const { broker, name, partitions, load } = this;
    const each = Math.ceil(wanted / partitions);
    if (broker.standIn && !load.headers) {
      for (let partition = 0; partition < partitions; partition++)
        broker.standIn.generate(broker.stream, name, partition, each, (offset) => this.payloadAt(offset));
      this.sentToEach += each;
      return;
    }
    const cycle = load.payloads.slice(0, each);
    this.cycle ??= { sends: this.sendsOf(cycle.map((payload) => ({ payload }))), length: cycle.length };
    for (let added = 0; added < each; added += this.cycle.length)
      await this.post(this.cycle.sends, this.cycle.length);
  }

  /** Asks Iggy, and so works for a topic that a worker writes. */
  async countMessages(): Promise<number> {
    return JSON.parse(await this.broker.call('GET', this.path)).messages_count;
  }

  /** How many messages lie at or before the consumer's stored offsets. */
  async committedBy(consumer: string): Promise<number> {
    let count = 0;
    for (let partition = 0; partition < this.partitions; partition++) {
      const query = `consumer_id=${consumer}&partition_id=${partition}`;
      const stored = JSON.parse(await this.broker.call('GET', `${this.path}/consumer-offsets?${query}`));
      count += stored ? stored.stored_offset + 1 : 0;
    }
    return count;
  }

  payloadAt(offset: number): Buffer {
    return this.load.payloads[offset % this.load.payloads.length]!;
  }

  /** The bodies of the requests that put these messages into every partition. */
  private sendsOf(messages: readonly OutgoingMessage[]): Buffer[] {
    const { broker, name: topic, partitions, load } = this;
    const perSend = Math.ceil(SEND_BYTES / (meanBytes(load) + ENVELOPE_BYTES));
    const sends: Buffer[] = [];
    for (let first = 0; first < messages.length; first += perSend) {
      const some = messages
        .slice(first, first + perSend)
        .map((message) => ({ ...message, headers: load.headers }));
      for (let partition = 0; partition < partitions; partition++)
        sends.push(sendBody({ stream: broker.stream, topic, partition }, some));
    }
    return sends;
  }

  private async post(sends: readonly Buffer[], messagesForEach: number): Promise<void> {
    for (const body of sends) await this.broker.call('POST', `${this.path}/messages`, body);
    this.sentToEach += messagesForEach;
  }
}
