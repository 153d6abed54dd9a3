// The chart's CRD and RBAC on a real control plane, and operator processes that run under the chart's account.
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { KubeConfig } from '@kubernetes/client-node';
import { API_VERSION } from '../../crds/fields.ts';
import { Api } from '../../operator/kube/api.ts';
import type { ObjectType } from '../../operator/kube/objects.ts';
import type { Stored } from '../../operator/owner.ts';
import { type ControlPlane, kill, startControlPlane } from '../support/control-plane.ts';
import { type FakeWorker, startFakeWorker } from './fake-worker.ts';

const ROOT = join(import.meta.dirname, '../..');
const CONTROLLERS = 'deployment,replicaset,job,garbagecollector,namespace,serviceaccount,resourcequota';

export const HOME = 'sluice-system';
export const OPERATOR_USER = `system:serviceaccount:${HOME}:sluice-operator`;
export const IMAGE = 'registry.test/sluice:1';
export const SINK: ObjectType<Stored> = {
  apiVersion: API_VERSION,
  kind: 'BigQuerySink',
  plural: 'bigquerysinks',
};

export const IGGY = {
  url: 'http://iggy:3000',
  credentialsSecretRef: { name: 'iggy' },
  stream: 'shop',
  topics: ['orders'],
};
export const BIGQUERY = { projectId: 'my-project', dataset: 'shop', table: 'orders' };

export function sinkManifest(name: string, spec: object = {}): object {
  const { apiVersion, kind } = SINK;
  return { apiVersion, kind, metadata: { name }, spec: { iggy: IGGY, bigquery: BIGQUERY, ...spec } };
}

export interface Operator {
  readonly process: ChildProcess;
  readonly url: string;
  readonly log: Record<string, unknown>[];
  /** The value of a sample, named with its labels as /metrics prints it. 0 if there is none. */
  metric(sample: string): Promise<number>;
}

export interface Write {
  readonly verb: string;
  readonly objectRef: { resource: string; subresource?: string; namespace: string; name?: string };
}

export interface Installation {
  readonly plane: ControlPlane;
  /** With an administrator's rights. */
  readonly api: Api;
  /** Another such client, whose requests `signal` ends. */
  connect(signal: AbortSignal): Api;
  startOperator(env?: Record<string, string>): Promise<Operator>;
  /** Every write that an operator has asked for, the lease's aside, from the API server's audit log. */
  readonly writes: () => Promise<Write[]>;
  /** It outlives the operators, so that they never ask an address that has been given up. */
  readonly startWorker: typeof startFakeWorker;
  stopOperators(): Promise<void>;
  stop(): Promise<void>;
}

export interface InstallOptions {
  readonly controllers?: boolean;
  readonly watchNamespaces?: readonly string[];
  /** More of the chart's values, as `helm --set` takes them. */
  readonly values?: readonly string[];
  readonly apiServerFlags?: readonly string[];
}

export function namespaceManifest(name: string): object {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
}

async function renderChart(watchNamespaces: readonly string[], values: readonly string[]): Promise<string> {
  const { stdout } = await promisify(execFile)('helm', [
    'template',
    'sluice',
    join(ROOT, 'charts/sluice'),
    `--namespace=${HOME}`,
    `--set-json=watchNamespaces=${JSON.stringify(watchNamespaces)}`,
    ...values.map((value) => `--set=${value}`),
    '--show-only=templates/crds.yaml',
    '--show-only=templates/rbac.yaml',
    '--show-only=templates/admission.yaml',
  ]);
  const namespaces = [HOME, ...watchNamespaces].map(
    (name) => `---\n${JSON.stringify(namespaceManifest(name))}\n`,
  );
  return namespaces.join('') + stdout;
}

async function spawnOperator(
  env: Record<string, string | undefined>,
  running: ChildProcess[],
): Promise<Operator> {
  const child = spawn(process.execPath, [join(ROOT, 'cli/main.ts'), 'operator'], {
    env: { SLUICE_NAMESPACE: HOME, SLUICE_WORKER_IMAGE: IMAGE, SLUICE_LISTEN: '127.0.0.1:0', ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  running.push(child);
  const log: Record<string, unknown>[] = [];
  const url = await new Promise<string>((resolve, reject) => {
    child.once('exit', (code) => reject(new Error(`The operator ended with ${code}.`)));
    createInterface({ input: child.stdout }).on('line', (line) => {
      const entry = JSON.parse(line);
      log.push(entry);
      if (entry.listen) resolve(`http://127.0.0.1:${entry.listen.port}`);
    });
  });
  async function metric(sample: string): Promise<number> {
    const lines = (await (await fetch(`${url}/metrics`)).text()).split('\n');
    return Number(lines.find((line) => line.startsWith(`${sample} `))?.slice(sample.length) ?? 0);
  }
  return { process: child, url, log, metric };
}

export async function install(options: InstallOptions = {}): Promise<Installation> {
  const { controllers = false, watchNamespaces = [], values = [], apiServerFlags = [] } = options;
  const folder = await mkdtemp(join(tmpdir(), 'sluice-audit-'));
  const [policy, auditLog] = [join(folder, 'policy.json'), join(folder, 'audit.log')];
  const rules = [
    { level: 'None', resources: [{ group: 'coordination.k8s.io' }] },
    { level: 'Metadata', users: [OPERATOR_USER], verbs: ['create', 'update', 'patch', 'delete'] },
  ];
  await writeFile(
    policy,
    JSON.stringify({
      apiVersion: 'audit.k8s.io/v1',
      kind: 'Policy',
      omitStages: ['ResponseComplete'],
      rules,
    }),
  );
  const plane = await startControlPlane({
    controllerManager: controllers,
    certificateNames: ['api.test'],
    manifests: await renderChart(watchNamespaces, values),
    flags: {
      'kube-apiserver': [
        `--audit-policy-file=${policy}`,
        `--audit-log-path=${auditLog}`,
        '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
        ...apiServerFlags,
      ],
      'kube-controller-manager': [
        `--controllers=${CONTROLLERS}`,
        '--kube-api-qps=200',
        '--kube-api-burst=200',
      ],
    },
  });
  await plane.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
  const token = await plane.kubectl(['create', 'token', 'sluice-operator', `--namespace=${HOME}`]);
  const kubeconfig = await plane.writeKubeconfig('operator', { token: token.trim() });
  const config = new KubeConfig();
  config.loadFromFile(plane.kubeconfig);
  const running: ChildProcess[] = [];
  const workers: FakeWorker[] = [];

  async function stopOperators(): Promise<void> {
    await Promise.all(running.splice(0).map((child) => kill(child, 'SIGTERM')));
  }

  return {
    plane,
    api: new Api(config, AbortSignal.any([])),
    connect: (signal) => new Api(config, signal),
    startOperator: (env) =>
      spawnOperator(
        { KUBECONFIG: kubeconfig, SLUICE_WATCH_NAMESPACES: watchNamespaces.join(), ...env },
        running,
      ),
    writes: async () =>
      (await readFile(auditLog, 'utf8'))
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    async startWorker(report) {
      const worker = await startFakeWorker(report);
      workers.push(worker);
      return worker;
    },
    stopOperators,
    async stop() {
      await Promise.all(running.map((child) => kill(child)));
      for (const worker of workers) worker.close();
      await plane.stop();
      await rm(folder, { recursive: true });
    },
  };
}
