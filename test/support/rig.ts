// A sink between stand-ins, for one test. Workers run in this process, or in their own where they are to be killed.
import { pino } from 'pino';
import { expect, onTestFinished } from 'vitest';
import { checkpointTopic, consumerName, deadLetterTopic } from '../../crds/names.ts';
import { resource } from '../../crds/resources.ts';
import { startIggy } from '../../sandbox/iggy/index.ts';
import { googleEnvironment } from '../../worker/google/endpoints.ts';
import { readDeadLetters } from '../../worker/state/dead-letter-reader.ts';
import { openIggy } from '../../worker/iggy/open.ts';
import { WORKERS } from '../../worker/kinds.ts';
import { merged } from './merged.ts';
import { sluice, spawnWorker, toManifest } from './processes.ts';
import { bigQueryTarget } from './targets/bigquery.ts';

const QUICK = {
  iggy: { pollInterval: '10ms' },
  retry: { maxAttempts: 3, initialDelay: '5ms', maxDelay: '20ms', maxReopenDelay: '100ms' },
  batch: { commitInterval: '20ms' },
};

export function range(from, to) {
  return Array.from({ length: to - from }, (_, index) => from + index);
}

/** A promise that the test resolves, to stall a request with. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(promise, { open: resolve });
}

export function reasons(report, severity = 'error') {
  return report.problems.filter((problem) => problem.severity === severity).map(({ reason }) => reason);
}

/** Waits for the worker to report the problem, and gives its message. */
export async function expectProblem(worker, reason) {
  let problems;
  await expect
    .poll(async () => (problems = (await worker.report()).problems).map((problem) => problem.reason))
    .toContain(reason);
  return problems.find((problem) => problem.reason === reason).message;
}

export async function expectReady(worker) {
  await expect
    .poll(async () => {
      const report = await worker.report();
      return [report.state, ...reasons(report)];
    })
    .toEqual(['running']);
}

/** Messages go to the topic shop/orders. `fields: null` leaves the table to be created. */
export async function createRig({
  spec = {},
  partitions = 1,
  createTarget = bigQueryTarget,
  fields,
  iggyOptions = {},
} = {}) {
  const iggy = await startIggy(iggyOptions);
  const target = await createTarget({ fields });
  const { createWorker } = await WORKERS[target.kind]();
  const stops = [];
  onTestFinished(async () => {
    target.onWrite = undefined;
    await Promise.all(stops.map((stop) => stop()));
    await Promise.all([iggy.close(), target.close()]);
  });
  iggy.createTopic('shop', 'orders', partitions);

  const secrets = { iggy: { username: 'iggy', password: 'iggy' }, ...target.secrets };
  const configMaps = {};
  const mounts = async (kind, name) =>
    new Map(
      Object.entries((kind === 'Secret' ? secrets : configMaps)[name] ?? {}).map(([key, value]) => [
        key,
        Buffer.from(value),
      ]),
    );
  const input = {
    iggy: { url: iggy.url, credentialsSecretRef: { name: 'iggy' }, stream: 'shop', topics: ['orders'] },
  };
  const document = (changes = {}, name = 'orders') => ({
    apiVersion: 'sluice.dev/v1alpha1',
    kind: target.kind,
    metadata: { name },
    spec: merged(input, QUICK, target.spec, spec, changes),
  });
  const sink = resource.parse(document());
  const consumer = consumerName(sink);
  const logs = [];

  return {
    iggy,
    target,
    bigquery: target.bigquery,
    secrets,
    configMaps,
    consumer,
    logs,
    checkpointTopic: checkpointTopic(sink).topic,
    deadLetterTopic: deadLetterTopic(sink).topic,

    /** A number stands for a message with that id, and an object for its JSON. */
    send(messages, partition = 0, topic = 'orders') {
      const toMessage = (message) => {
        if (typeof message === 'number') return JSON.stringify({ id: message });
        return message.constructor === Object && !('payload' in message) ? JSON.stringify(message) : message;
      };
      iggy.append('shop', topic, partition, messages.map(toMessage));
    },

    start(changes = {}, { shard = { index: 0, count: 1 }, clock, name } = {}) {
      const log = pino({ level: 'debug' }, { write: (line) => logs.push(JSON.parse(line)) });
      const environment = googleEnvironment.parse(target.env);
      const worker = createWorker({
        resource: resource.parse(document(changes, name)),
        mounts,
        shard,
        environment,
        log,
        clock,
      });
      stops.push(() => worker.stop());
      worker.start();
      return worker;
    },

    spawn(changes = {}, { shard = '0/1', env = {} } = {}) {
      const worker = spawnWorker(toManifest(document(changes), secrets), {
        env: { ...target.env, ...env },
        shard,
        onLog: (line) => logs.push(line),
      });
      stops.push(worker.kill);
      return worker;
    },

    sluice: (args, changes = {}) =>
      sluice([...args, '-f', '-'], { env: target.env, input: toManifest(document(changes), secrets) }),

    storedOffset: (partition = 0, topic = 'orders') => iggy.storedOffset(consumer, 'shop', topic, partition),

    /** Waits until the destination has exactly these ids, repeats included. */
    expectIds: (ids) => expect.poll(() => target.ids()).toEqual(ids),

    async deadLetters() {
      if (!iggy.topics('shop').includes(deadLetterTopic(sink).topic)) return [];
      const client = openIggy(
        sink.spec,
        async () => new Map(['username', 'password'].map((key) => [key, Buffer.from('iggy')])),
      );
      try {
        return await Array.fromAsync(readDeadLetters(client, deadLetterTopic(sink), consumer));
      } finally {
        client.close();
      }
    },
  };
}
