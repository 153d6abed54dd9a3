// The chart's admission policies, on an install that serves listed namespaces.
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { BIGQUERY, IGGY, install, type Installation, SINK, sinkManifest } from './installation.ts';
import { newTenant } from './tenant.ts';

let cluster: Installation;

const inShop = (...args: string[]) => cluster.plane.kubectl(['--namespace=shop', ...args]);
const createAs = (user: string, manifest: object) =>
  cluster.plane.kubectl(
    ['--namespace=shop', `--as=${user}`, 'create', '--dry-run=server', '--validate=false', '-f-'],
    JSON.stringify(manifest),
  );
const sink = (spec = {}) => sinkManifest('orders', spec);
const ofKind = (kind: string, spec: object) => ({ ...sink(), kind, spec: { iggy: IGGY, ...spec } });
const other = { name: 'other' };

beforeAll(async () => {
  cluster = await install({
    controllers: true,
    watchNamespaces: ['shop', 'leaving'],
    values: [
      'admissionPolicy.allowedEndpoints={http://iggy:3000,https://*.example.com,https://s3.eu-west-1.amazonaws.com}',
    ],
  });
  const sinks = '--resource=bigquerysinks,s3sinks,scopedbsinks,bigquerysources';
  for (const [role, users, ...rule] of [
    ['sinks', ['analyst', 'developer'], '--verb=create,get,patch', sinks],
    ['login', ['analyst'], '--verb=get', '--resource=secrets', '--resource-name=iggy'],
    [
      'identity',
      ['analyst'],
      '--verb=impersonate',
      '--resource=serviceaccounts',
      '--resource-name=s3sink-lake',
    ],
    ['deploy', ['developer'], '--verb=create', '--resource=deployments'],
  ]) {
    await inShop('create', 'role', role, ...rule);
    await inShop('create', 'rolebinding', role, `--role=${role}`, ...users.map((user) => `--user=${user}`));
  }
  // The API server takes up a policy within seconds.
  await vi.waitUntil(
    () =>
      createAs('analyst', sink({ serviceAccountName: 'loader' })).then(
        () => false,
        (error) => error.message.includes('Only those'),
      ),
    { timeout: 40_000 },
  );
});
afterAll(() => cluster?.stop());

const s3 = { bucket: 'archive', region: 'eu-west-1' };
const queries = [{ name: 'all', sql: 'SELECT 1' }];
const source = (bigquery = {}) =>
  ofKind('BigQuerySource', {
    iggy: { ...IGGY, topics: undefined },
    bigquery: { projectId: 'my-project', ...bigquery },
    queries,
  });
const scopedb = { endpoint: 'https://scope.example.com', table: 'orders' };

describe('someone who may create sinks but no Deployments', () => {
  test('may use the Secrets that they can read', async () => {
    await expect(createAs('analyst', sink({ pod: { nodeSelector: { pool: 'data' } } }))).resolves.toContain(
      'created',
    );
  });

  test('may use a key that they can read, or a cloud identity that they may impersonate', async () => {
    const own = { name: 'iggy' };
    for (const manifest of [
      ofKind('S3Sink', { s3: { ...s3, credentialsSecretRef: own } }),
      source({ credentials: { secretRef: own } }),
      { ...ofKind('S3Sink', { s3 }), metadata: { name: 'lake' } },
    ])
      await expect(createAs('analyst', manifest)).resolves.toContain('created');
  });

  test.each([
    ['impersonate ServiceAccount s3sink-orders', ofKind('S3Sink', { s3 })],
    ['impersonate ServiceAccount bigquerysource-orders', source()],
    ['Secret other', sink({ iggy: { ...IGGY, credentialsSecretRef: other } })],
    ['Secret other', sink({ iggy: { ...IGGY, caSecretRef: other } })],
    ['Secret other', sink({ bigquery: { ...BIGQUERY, credentials: { secretRef: other } } })],
    ['Secret other', ofKind('S3Sink', { s3: { ...s3, credentialsSecretRef: other } })],
    ['Secret other', ofKind('ScopeDBSink', { scopedb: { ...scopedb, apiKeySecretRef: other } })],
    [
      'ConfigMap other',
      sink({
        rows: { format: 'protobuf', protobuf: { configMapRef: { ...other, key: 'set' }, message: 'a.B' } },
      }),
    ],
    [
      'Secret other',
      sink({ rows: { columns: [{ name: 'mail', from: '$.mail', hmacSecretRef: { ...other, key: 'k' } }] } }),
    ],
    ['serviceAccountName', sink({ serviceAccountName: 'loader' })],
    ['serviceAccountAnnotations', sink({ serviceAccountAnnotations: { role: 'admin' } })],
    ['pod.priorityClassName', sink({ pod: { priorityClassName: 'high' } })],
    ['pod.tolerations', sink({ pod: { tolerations: [{ operator: 'Exists' }] } })],
    ['pod.labels', sink({ pod: { labels: { app: 'checkout' } } })],
    ['pod.annotations', sink({ pod: { annotations: { inject: 'true' } } })],
  ])('is refused %s, which a developer may use (%#)', async (words, manifest) => {
    await expect(createAs('analyst', manifest)).rejects.toThrow(words);
    await expect(createAs('developer', manifest)).resolves.toContain('created');
  });

  test("cannot turn someone else's sink to their own ends, though they may label it", async () => {
    await cluster.api.create(SINK, 'shop', sink({ iggy: { ...IGGY, credentialsSecretRef: other } }));
    const patch = JSON.stringify({ spec: { iggy: { url: 'https://mine.example.com' } } });
    const asAnalyst = (verb, ...rest) => inShop('--as=analyst', verb, 'bigquerysink/orders', ...rest);
    await expect(asAnalyst('patch', '--type=merge', `--patch=${patch}`)).rejects.toThrow('Secret other');
    await expect(asAnalyst('label', 'team=shop')).resolves.toContain('labeled');
    await inShop('delete', 'bigquerysink/orders');
  });
});

test.each([
  ['http://iggy:3000/', true],
  ['https://iggy.example.com', true],
  ['http://iggy:30001', false],
  ['https://iggy.example.com.elsewhere.test', false],
  ['https://elsewhere.test/a.example.com', false],
  ['https://elsewhere.test\\.example.com', false],
  ['https://iggy-0.eu.example.com', true],
])('allowedEndpoints holds for everyone: %s', async (url, isAllowed) => {
  const outcome = await createAs('developer', sink({ iggy: { ...IGGY, url } })).catch(String);
  expect(outcome).toContain(isAllowed ? 'created' : 'allowedEndpoints');
});

const roleArn = 'arn:aws:iam::123456789012:role/lake';

test.each([
  [{}, true],
  [{ region: undefined }, false],
  [{ region: 'us-west-2', endpoint: 'https://s3.example.com' }, true],
  [{ assumeRole: { roleArn } }, false],
  [{ assumeRole: { roleArn, endpoint: 'https://sts.example.com' } }, true],
  [{ assumeRole: { roleArn, endpoint: 'https://sts.elsewhere.test' } }, false],
])("allowedEndpoints also holds for Amazon's own addresses: %j", async (more, isAllowed) => {
  const outcome = await createAs('developer', ofKind('S3Sink', { s3: { ...s3, ...more } })).catch(String);
  expect(outcome).toContain(isAllowed ? 'created' : 'allowedEndpoints');
});

test('a namespace that is being deleted keeps the Role until the operator has removed its finalizers', async () => {
  const user = await newTenant(cluster, 'leaving');
  await cluster.startOperator();
  await user.create({ deletionPolicy: 'deleteOffsets', suspend: true });
  await user.reaches('Suspended');
  await cluster.stopOperators();
  await user.kubectl('delete', 'namespace', 'leaving', '--wait=false');
  const namespace = () => user.kubectl('get', 'namespace', 'leaving', '--ignore-not-found', '-oyaml');
  await expect.poll(namespace, { timeout: 60_000 }).toContain('NamespaceContentRemaining');
  expect(await user.kubectl('get', 'role,rolebinding', '-oname')).toMatch(/^role\.[^]*^rolebinding\./m);

  await cluster.startOperator();
  await expect.poll(namespace, { timeout: 90_000 }).toBe('');
}, 180_000);
