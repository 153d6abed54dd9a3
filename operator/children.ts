// Pure builders: from a resource to each object that the operator keeps for it.
import type { V1DeploymentSpec, V1JobSpec, V1Probe } from '@kubernetes/client-node';
import { WORKER_PORT } from '../crds/report.ts';
import type { ReplayRequest } from '../crds/workload.ts';
import {
  DEPLOYMENT,
  JOB,
  type Labels,
  type ObjectType,
  type OwnerReference,
  SERVICE_ACCOUNT,
} from './kube/objects.ts';
import {
  accountName,
  deploymentName,
  digest,
  jobName,
  LABEL,
  type Owner,
  ownerReference,
  workerLabels,
} from './owner.ts';
import { childLabels, type PodRole, podTemplate } from './pod-template.ts';
import { replicasOf } from './scale.ts';
import type { Settings } from './settings.ts';

/** The longest that deleting offsets may hold up the deletion of a resource. */
export const DELETION_SECONDS = 180;

export interface Child {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace: string;
    readonly labels: Labels;
    readonly annotations?: Labels | undefined;
    readonly ownerReferences?: readonly OwnerReference[] | undefined;
  };
  readonly spec?: V1DeploymentSpec | V1JobSpec;
  readonly automountServiceAccountToken?: boolean;
}

/** Deployment tools would take an object with one of their labels for their own, and prune it. */
const TRACKING_LABEL =
  /^(app\.kubernetes\.io\/(instance|managed-by)$|([^/]*\.)?(fluxcd\.io|argoproj\.io|helm\.sh|k14s\.io|applyset\.kubernetes\.io|sluice\.dev)\/)/;

function child(
  owner: Owner,
  settings: Settings,
  type: ObjectType,
  name: string,
  more: Partial<Child['metadata']>,
): Child {
  const { namespace } = owner.metadata;
  // Pods do not inherit labels, by which they could join a Service.
  const inherited = Object.entries(owner.metadata.labels ?? {}).filter(([key]) => !TRACKING_LABEL.test(key));
  const labels = { ...Object.fromEntries(inherited), ...childLabels(owner, settings, more.labels) };
  return {
    apiVersion: type.apiVersion,
    kind: type.kind,
    metadata: { name, namespace, ownerReferences: [ownerReference(owner)], ...more, labels },
  };
}

export function serviceAccount(owner: Owner, settings: Settings): Child {
  const annotations = owner.spec.serviceAccountAnnotations;
  return {
    ...child(owner, settings, SERVICE_ACCOUNT, accountName(owner), { annotations }),
    automountServiceAccountToken: false,
  };
}

function probe(path: string, periodSeconds: number, failureThreshold: number): V1Probe {
  return { httpGet: { path, port: 'http' }, periodSeconds, failureThreshold, timeoutSeconds: 5 };
}

export function workerDeployment(owner: Owner, settings: Settings, shard: number): Child {
  const shards = replicasOf(owner);
  // A selector cannot change, so the API server itself refuses to give a running shard other partitions.
  const matchLabels = { ...workerLabels(owner), [LABEL.shard]: `${shard}`, [LABEL.shards]: `${shards}` };
  const template = podTemplate(owner, settings, {
    labels: matchLabels,
    serviceAccountName: accountName(owner),
    args: ['run', '--shard', `${shard}/${shards}`, '--listen', `0.0.0.0:${WORKER_PORT}`],
    container: {
      ports: [{ name: 'http', containerPort: WORKER_PORT }],
      startupProbe: probe('/healthz', 1, 120),
      livenessProbe: probe('/healthz', 10, 6),
      readinessProbe: probe('/readyz', 5, 2),
    },
  });
  const revision = { [LABEL.revision]: digest(template) };
  Object.assign(template.metadata.labels, revision);
  return {
    ...child(owner, settings, DEPLOYMENT, deploymentName(owner, shard), {
      labels: { ...matchLabels, ...revision },
    }),
    spec: {
      replicas: 1,
      paused: false,
      revisionHistoryLimit: 1,
      // The old worker drains and ends before the new one takes its partitions.
      strategy: { type: 'Recreate' },
      selector: { matchLabels },
      template,
    },
  };
}

interface Errand extends Omit<PodRole, 'labels'> {
  readonly purpose: string;
  /** Only a Job of the component `offsets` needs the workers stopped. */
  readonly component: 'offsets' | 'command' | 'console';
  readonly request?: string;
  readonly limits: Omit<V1JobSpec, 'template'>;
  readonly metadata?: Partial<Child['metadata']>;
}

/** A Job cannot be changed, so its name is a hash of all that it does. */
function job(owner: Owner, settings: Settings, errand: Errand): Child {
  const content = podTemplate(owner, settings, { ...errand, labels: {} });
  const name = jobName(owner, `${errand.purpose}-${digest(owner.metadata.uid, errand.request, content)}`);
  const labels = { [LABEL.component]: errand.component, [LABEL.job]: name };
  return {
    ...child(owner, settings, JOB, name, { ...errand.metadata, labels }),
    spec: {
      ...errand.limits,
      podReplacementPolicy: 'Failed',
      template: podTemplate(owner, settings, { ...errand, labels }),
    },
  };
}

/** The kubelet tries again, with a capped delay, for as long as it takes. */
const UNTIL_DONE = { restartPolicy: 'OnFailure', limits: { backoffLimit: 2 ** 31 - 2 } } as const;

export function replayJob(owner: Owner, settings: Settings, request: ReplayRequest): Child {
  const { id, dryRun, ...options } = request;
  const earlier = request.to === 'previous' && JSON.stringify(owner.status?.replay?.earlier);
  return job(owner, settings, {
    purpose: 'replay',
    component: dryRun ? 'command' : 'offsets',
    request: id,
    serviceAccountName: accountName(owner),
    args: [
      'offsets',
      'set',
      ...Object.entries({ ...options, ...(earlier && { earlier }) }).map(
        ([name, value]) => `--${name}=${value}`,
      ),
      ...(dryRun ? ['--dry-run'] : []),
      `--request=${owner.metadata.uid}/${id}`,
      '--result=/dev/termination-log',
    ],
    ...UNTIL_DONE,
  });
}

export function redriveJob(owner: Owner, settings: Settings, request: string): Child {
  const args = ['dead-letters', 'redrive', `--request=${request}`];
  return job(owner, settings, {
    purpose: 'redrive',
    component: 'command',
    serviceAccountName: accountName(owner),
    args,
    ...UNTIL_DONE,
  });
}

/** An idle pod in which `kubectl sluice` runs commands. Its deadline holds if the operator is not there to end it. */
export function consoleJob(owner: Owner, settings: Settings): Child {
  return job(owner, settings, {
    purpose: 'console',
    component: 'console',
    serviceAccountName: accountName(owner),
    args: ['idle'],
    restartPolicy: 'Never',
    limits: { backoffLimit: 0, activeDeadlineSeconds: 6 * 3600 },
  });
}

/** It has no owner and no owned account, since a foreground deletion would collect both before it had run. */
export function deletionJob(owner: Owner, settings: Settings): Child {
  return job(owner, settings, {
    purpose: 'delete',
    component: 'offsets',
    serviceAccountName: owner.spec.serviceAccountName ?? 'default',
    args: ['offsets', 'delete'],
    restartPolicy: 'Never',
    limits: { backoffLimit: 2, activeDeadlineSeconds: DELETION_SECONDS, ttlSecondsAfterFinished: 3600 },
    metadata: { ownerReferences: undefined },
  });
}
