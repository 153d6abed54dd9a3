// The life of an installation that is limited to one namespace, in the order that docs/install.md gives.
import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHART } from '../chart/render.ts';
import { apply, createNamespace, get, kubectl, SYSTEM } from './cluster.ts';
import { eventually, openScene, OPERATORS, STREAM } from './scene.ts';
import { NUMBERED, sequence } from './sequence.ts';

const UNWATCHED = 'sluice-test-unwatched';

const LEAVING = 'sluice-test-leaving';

const scene = await openScene('install');
const { ports } = await get('default', 'endpointslice/kubernetes');
const values = {
  watchNamespaces: [scene.namespace, LEAVING],
  networkPolicy: { enabled: true, apiServer: { ports: ports.map(({ port }) => port) } },
};
const messages = sequence(scene, 'kept');
const { storedOffset } = scene;
let runs: string[];

test('with Roles alone, it serves the listed namespace and no other', async ({ onTestFinished }) => {
  // An earlier version of the chart, whose resource had another short name.
  const earlier = await mkdtemp(join(tmpdir(), 'sluice-chart-'));
  onTestFinished(() => rm(earlier, { recursive: true }));
  await cp(CHART, earlier, { recursive: true });
  const definitions = join(earlier, 'templates/crds.yaml');
  await writeFile(definitions, (await readFile(definitions, 'utf8')).replace('- bqsink', '- earlier'));

  await createNamespace(LEAVING);
  const notes = await scene.install(values, earlier);
  expect(notes).toContain(`kubectl -n ${scene.namespace} wait --for=condition=Ready`);
  const clusterWide = ['clusterroles,clusterrolebindings', '--selector=app.kubernetes.io/name=sluice'];
  expect(await kubectl('get', ...clusterWide, '--output=name')).toBe('');

  await createNamespace(UNWATCHED);
  await apply(UNWATCHED, scene.sink('ignored'));
  for (const sink of ['kept', 'cleared']) await scene.createEnds(sink, NUMBERED);
  scene.iggy.append(STREAM, 'cleared', 0, ['{"n": 0}']);
  messages.send(10);
  await scene.apply(scene.sink('kept'), scene.sink('cleared', { deletionPolicy: 'deleteOffsets' }));
  await scene.wait('kept');
  expect(await messages.settle()).toEqual([]);
  expect((await get(UNWATCHED, 'deployments')).items).toEqual([]);
  runs = await scene.workerRuns('kept');
});

test('an upgrade brings the new CRD, although a listed namespace has been deleted', async () => {
  await kubectl('delete', 'namespace', LEAVING, '--timeout=150s');
  const shortNames = async () => (await get(SYSTEM, 'crd/bigquerysinks.sluice.dev')).spec.names.shortNames;
  expect(await shortNames()).toEqual(['earlier']);
  await scene.upgrade(values);
  expect(await shortNames()).toEqual(['bqsink']);
});

test('after an uninstall the sinks stay, and their workers go on', async () => {
  await scene.uninstall();
  await kubectl('wait', 'pods', OPERATORS, '--namespace', SYSTEM, '--for=delete', '--timeout=150s');
  expect(await scene.kubectl('get', 'bigquerysinks', '--output=name')).toContain('kept');
  messages.send(10);
  expect(await messages.settle()).toEqual([]);
});

test('a reinstall takes the sinks up again, without restarting their workers', async () => {
  await scene.install({ ...values, watchNamespaces: [scene.namespace] });
  await eventually(async () => (await scene.get('bigquerysink/kept')).status.stored).toBe(20);
  await scene.wait('kept');
  expect(await scene.workerRuns('kept')).toEqual(runs);
});

test('a sink with deleteOffsets takes its offsets with it', async () => {
  await eventually(() => storedOffset('cleared')).toBe(0n);
  await scene.kubectl('delete', 'bigquerysink/cleared', '--timeout=150s');
  expect(storedOffset('cleared')).toBeUndefined();
});

test('any other sink is deleted with the operator gone, and its offsets stay', async () => {
  await scene.uninstall();
  await scene.kubectl('delete', 'bigquerysink/kept', '--timeout=150s');
  await eventually(() => scene.kubectl('get', 'deployments,jobs,pods', '--output=name')).toBe('');
  expect(storedOffset('kept')).toBe(19n);
});
