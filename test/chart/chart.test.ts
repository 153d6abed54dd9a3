import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { KINDS } from '../../crds/definition.ts';
import { resource } from '../../crds/resources.ts';
import { settings as operatorSettings } from '../../operator/settings.ts';
import { googleEnvironment } from '../../worker/google/endpoints.ts';
import { CHART, listed, ofKind, render } from './render.ts';

const read = (file: string) => readFileSync(join(CHART, file), 'utf8');
const operatorPod = (values: object) => ofKind(render(values), 'Deployment')[0].spec.template;
const settings = (pod: any) =>
  Object.fromEntries(pod.spec.containers[0].env.map(({ name, value }) => [name, value]));

test('Helm finds no fault in it', () => {
  expect(execFileSync('helm', ['lint', '--strict', CHART], { encoding: 'utf8' })).toContain(
    '0 chart(s) failed',
  );
});

test("it has the package's version", () => {
  const { version } = JSON.parse(read('../../package.json'));
  expect(parse(read('Chart.yaml'))).toMatchObject({ version, appVersion: version });
});

test('the sink in its notes is valid', () => {
  const [, manifest] = /<<EOF\n([^]*?)\nEOF/.exec(read('templates/NOTES.txt'));
  expect(resource.parse(parse(manifest)).kind).toBe('BigQuerySink');
});

test('the longest release name gives legal and distinct names', () => {
  const monitoring = { provider: 'gke', dashboard: { enabled: true } };
  const objects = render(
    { operator: { replicas: 2 }, networkPolicy: { enabled: true }, monitoring },
    'r'.repeat(53),
  );
  for (const { kind, metadata } of objects)
    expect(metadata.name.length).toBeLessThanOrEqual(kind.startsWith('ValidatingAdmission') ? 253 : 63);
  expect(new Set(listed(objects)).size).toBe(objects.length);
});

describe('rights', () => {
  test('listed namespaces get Roles, and nothing but the admission policy is cluster-wide', () => {
    const values = { watchNamespaces: ['shop', 'system', 'shop'], admissionPolicy: { enabled: false } };
    expect(listed(render(values))).toEqual([
      'Deployment system/sluice-operator',
      'Role shop/sluice-operator',
      'Role system/sluice-lease',
      'Role system/sluice-operator',
      'RoleBinding shop/sluice-operator',
      'RoleBinding system/sluice-lease',
      'RoleBinding system/sluice-operator',
      'ServiceAccount system/sluice-operator',
    ]);
  });

  test.each(['sluice-operator', 'sluice-view', 'sluice-edit'])('%s covers every kind', (name) => {
    const { rules } = ofKind(render(), 'ClusterRole').find(({ metadata }) => metadata.name === name);
    expect(rules.flatMap((rule) => rule.resources)).toEqual(
      expect.arrayContaining(KINDS.map(({ plural }) => plural)),
    );
  });

  test('no role has a wildcard, or reaches Secrets, tokens or the inside of a pod', () => {
    const rules = render().flatMap((object) => object.rules ?? []);
    const words = rules.flatMap((rule) => [...rule.apiGroups, ...rule.resources, ...rule.verbs]);
    expect(words).toContain('deployments');
    expect(words.filter((word) => /\*|secrets|configmaps|token|^pods\//.test(word))).toEqual([]);
  });
});

describe('the operator', () => {
  test('passes on every Google endpoint that a worker reads', () => {
    const google = {
      bigqueryApiUrl: 'https://api.test/',
      bigqueryStorageUrl: 'https://storage.test/',
      tokenUrl: 'https://oauth.test/token',
    };
    const variables = { ...settings(operatorPod({ google })), SLUICE_NAMESPACE: 'system' };
    const { env } = operatorSettings.parse(variables).worker;
    expect(Object.values(googleEnvironment.parse(env)).map(String)).toEqual(Object.values(google));
  });

  test("passes on the fleet's defaults, and every object has its labels", () => {
    const commonLabels = { 'cost-centre': 'data' };
    const defaults = { nodeSelector: { pool: 'data' }, tolerations: [{ key: 'spot' }] };
    const values = { commonLabels, workers: { defaults, rollout: { maxUnavailable: 3, timeout: '1m' } } };
    const given = operatorSettings.parse({ ...settings(operatorPod(values)), SLUICE_NAMESPACE: 'system' });
    expect(given).toMatchObject({
      commonLabels,
      worker: { defaults },
      rollout: { maxUnavailable: 3, timeoutMs: 60_000 },
    });
    expect(given.worker.defaults.resources.limits).toEqual({ memory: '512Mi' });
    const unlabelled = render(values).filter(({ metadata }) => !metadata.labels?.['cost-centre']);
    expect(unlabelled.map(({ kind }) => kind)).toEqual([]);
  });

  test('shares its image and its pull secrets, in either spelling, with the workers', () => {
    const digest = `sha256:${'a'.repeat(64)}`;
    const pod = operatorPod({
      image: { repository: 'registry.test:5000/sluice', tag: '1', digest },
      imagePullSecrets: ['one', { name: 'two' }],
    });
    expect(pod.spec.containers[0].image).toBe(`registry.test:5000/sluice@${digest}`);
    expect(pod.spec.imagePullSecrets).toEqual([{ name: 'one' }, { name: 'two' }]);
    expect(settings(pod)).toMatchObject({
      SLUICE_WORKER_IMAGE: `registry.test:5000/sluice@${digest}`,
      SLUICE_WORKER_PULL_SECRETS: 'one,two',
    });
  });

  test('takes scheduling and labels, but keeps those that select it', () => {
    const scheduling = {
      nodeSelector: { pool: '1' },
      tolerations: [{ key: 'a' }],
      priorityClassName: 'high',
    };
    const podLabels = { team: 'true', 'app.kubernetes.io/component': 'other' };
    expect(operatorPod({ operator: { ...scheduling, podLabels } })).toMatchObject({
      metadata: { labels: { team: 'true', 'app.kubernetes.io/component': 'operator' } },
      spec: scheduling,
    });
  });
});

describe('network policies', () => {
  const policies = (networkPolicy: object, values = {}) =>
    ofKind(render({ ...values, networkPolicy: { enabled: true, ...networkPolicy } }), 'NetworkPolicy');
  const prometheus = { podSelector: { matchLabels: { app: 'prometheus' } } };

  test('by default nobody reaches the operator, and only the operator reaches workers', () => {
    const [operator, workers] = policies({}, { watchNamespaces: ['shop'] });
    expect(operator.spec.policyTypes).toContain('Ingress');
    expect(operator.spec.ingress).toBeUndefined();
    expect(workers.metadata.namespace).toBe('shop');
    expect(workers.spec.policyTypes).toEqual(['Ingress']);
    expect(workers.spec.ingress).toEqual([
      {
        ports: [{ port: 9464 }],
        from: [
          {
            namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'system' } },
            podSelector: operator.spec.podSelector,
          },
        ],
      },
    ]);
    expect(operatorPod({}).metadata.labels).toMatchObject(operator.spec.podSelector.matchLabels);
  });

  test('named peers read the metrics, and workers keep DNS when their egress is limited', () => {
    const iggy = { ports: [{ port: 3000 }] };
    const [operator, workers] = policies({
      metricsFrom: [prometheus],
      workerNamespaces: ['shop'],
      workerEgress: [iggy],
    });
    expect(operator.spec.ingress).toEqual([{ from: [prometheus], ports: [{ port: 8080 }] }]);
    expect(workers.spec.ingress[0].from).toContainEqual(prometheus);
    expect(workers.spec.policyTypes).toEqual(['Ingress', 'Egress']);
    expect(workers.spec.egress).toMatchObject([{ ports: [{ port: 53 }, { port: 53 }] }, iggy]);
  });
});

test.each([
  [{ watchNamespace: ['shop'] }, /watchNamespace'? (is )?not allowed/],
  [{ watchNamespaces: 'shop' }, /watchNamespaces.*array/],
  [{ watchNamespaces: [''] }, /watchNamespaces/],
  [{ image: { tag: 1.1 } }, /tag.*string/],
  [{ image: { repository: 'registry.test/sluice:1' } }, /Give the tag in image.tag/],
  [{ operator: { pollInterval: '5' } }, /pollInterval/],
  [{ monitoring: { provider: 'prometheus' } }, /prometheus-operator/],
  [{ networkPolicy: { enabled: true, workerEgress: [{ ports: [{ port: 443 }] }] } }, /workerNamespaces/],
])('it refuses %j', (values, message) => {
  expect(() => render(values)).toThrow(message);
});
