// What a test file works in: a namespace, the two stand-ins, and the chart's values that lead workers to them.
import { afterAll, beforeAll, beforeEach, expect } from 'vitest';
import { startBigQuery, type TableField } from '../../sandbox/bigquery/index.ts';
import { startIggy } from '../../sandbox/iggy/index.ts';
import { apply, createNamespace, get, helm, kubectl, plugin, RELEASE, release, SYSTEM } from './cluster.ts';

export const STREAM = 'shop';
export const WORKERS = '--selector=app.kubernetes.io/component=worker';
export const OPERATORS = '--selector=app.kubernetes.io/component=operator';
export const tableId = (name: string) => `test-project.shop.${name}`;

/** Each look starts a kubectl, so they are spaced out. */
export const eventually = <T>(look: () => Promise<T> | T) =>
  expect.poll(look, { interval: 1000, timeout: 150_000 });

/** A bare name is a BigQuerySink's; other kinds are given as `kind/name`. */
const qualified = (name: string) => (name.includes('/') ? name : `bigquerysink/${name}`);

export function secret(name: string, stringData: Record<string, string>) {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData };
}

export function imageValues(reference: string) {
  const [, repository, tag] = /^(.+?)(?::([^:/]+))?$/.exec(reference);
  return { image: { repository, tag: tag ?? 'latest' } };
}

export async function openScene(name: string, iggyOptions = {}) {
  const namespace = `sluice-test-${name}`;
  const host = process.env.SLUICE_TEST_HOST;
  const [iggy, bigquery] = await Promise.all([startIggy({ host, ...iggyOptions }), startBigQuery({ host })]);
  const standardValues = {
    ...imageValues(process.env.SLUICE_TEST_IMAGE),
    operator: { pollInterval: '1s', counterInterval: '1s' },
    google: {
      bigqueryApiUrl: bigquery.apiUrl,
      bigqueryStorageUrl: bigquery.storageUrl,
      metadataHost: bigquery.metadataHost,
    },
  };
  const inNamespace = (...args: string[]) => kubectl('--namespace', namespace, ...args);

  const scene = {
    namespace,
    iggy,
    bigquery,
    kubectl: inNamespace,
    plugin: (...args: string[]) => plugin(namespace, ...args),
    apply: (...objects: object[]) => apply(namespace, ...objects),
    get: (...args: string[]) => get(namespace, ...args),
    install: (values = {}, chart?: string) => release('install', [standardValues, values], chart),
    upgrade: (values = {}) => release('upgrade', [standardValues, values]),
    uninstall: () => helm('uninstall', RELEASE, '--namespace', SYSTEM, '--wait', '--ignore-not-found'),

    /** A topic and a table, both under the name of the sink that is to join them. */
    async createEnds(sink: string, fields: TableField[], partitions = 1) {
      iggy.createTopic(STREAM, sink, partitions);
      await bigquery.createTable(tableId(sink), fields);
    },

    sink: (sink: string, spec: Record<string, any> = {}) => ({
      apiVersion: 'sluice.dev/v1alpha1',
      kind: 'BigQuerySink',
      metadata: { name: sink },
      spec: {
        ...spec,
        iggy: {
          url: iggy.url,
          credentialsSecretRef: { name: 'iggy' },
          stream: STREAM,
          topics: [sink],
          ...spec.iggy,
        },
        bigquery: { projectId: 'test-project', dataset: 'shop', table: sink },
      },
    }),

    /** A BigQuerySink's offset in the first partition of its topic. */
    storedOffset: (sink: string) =>
      iggy.storedOffset(`sluice.bigquerysink.${namespace}.${sink}`, STREAM, sink, 0),

    patch: (sink: string, spec: object) =>
      inNamespace('patch', qualified(sink), '--type=merge', '--patch', JSON.stringify({ spec })),
    wait: (sink: string, state = 'condition=Ready') =>
      inNamespace('wait', qualified(sink), `--for=${state}`, '--timeout=150s'),

    async condition(sink: string, type: string) {
      const { status } = await scene.get(qualified(sink));
      return status?.conditions?.find((condition) => condition.type === type);
    },

    workerPods: async (sink: string): Promise<any[]> =>
      (await scene.get('pods', `${WORKERS},sluice.dev/name=${sink}`)).items,

    /** Equal before and after something only if no worker was replaced or restarted in between. */
    workerRuns: async (sink: string) =>
      (await scene.workerPods(sink)).map((pod) => pod.status.containerStatuses?.[0].containerID),
  };

  beforeAll(async () => {
    await Promise.all([createNamespace(SYSTEM), createNamespace(namespace)]);
    await scene.apply(secret('iggy', { username: 'iggy', password: 'iggy' }));
  });

  beforeEach(({ onTestFailed }) =>
    onTestFailed(async () => {
      const reports = await Promise.allSettled([
        inNamespace('get', 'sluice,deployments,jobs,pods'),
        inNamespace('events', '--types=Warning'),
        inNamespace('logs', '--selector=app.kubernetes.io/managed-by=sluice', '--prefix', '--tail=25'),
        kubectl('--namespace', SYSTEM, 'get', 'pods'),
        kubectl('--namespace', SYSTEM, 'logs', OPERATORS, '--prefix', '--tail=25'),
      ]);
      for (const report of reports)
        console.error(report.status === 'fulfilled' ? report.value : report.reason);
    }),
  );

  afterAll(async () => {
    await Promise.all([scene.uninstall(), kubectl('delete', 'namespace', namespace, '--wait=false')]);
    // The operator lost its rights before it could free the lease, and the next would have to wait that out.
    await kubectl('--namespace', SYSTEM, 'delete', 'leases', '--all');
    // The workers drain into the stand-ins, so those close last.
    await inNamespace('wait', 'pods', WORKERS, '--for=delete', '--timeout=150s');
    await Promise.all([iggy.close(), bigquery.close()]);
  });

  return scene;
}

export type Scene = Awaited<ReturnType<typeof openScene>>;
