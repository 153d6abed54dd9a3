// Decides, with no I/O, what to do next for one resource. One rule orders everything: nothing starts while a
// pod that it does not account for may still run, so two processes never hold the same partition.
import type { Child } from './children.ts';
import { type Finding, finding } from './finding.ts';
import { type Deployment, findCondition, type Job, type Pod } from './kube/objects.ts';
import { obstacleTo } from './obstacles.ts';
import { deploymentName, LABEL, type Owner, owns } from './owner.ts';
import { containerOf, lastFailure, mayBeRunning, podFault } from './pod-health.ts';
import type { Settings } from './settings.ts';
import type { Observed, Wanted } from './wanted.ts';

export interface Plan {
  readonly remove: { readonly deployments: readonly Deployment[]; readonly jobs: readonly Job[] };
  readonly apply: {
    readonly account?: Child | undefined;
    readonly deployments: readonly Child[];
    readonly jobs: readonly Child[];
  };
  /** Why the workers' own state is not the whole story. */
  readonly finding?: Finding | undefined;
}

const NOTHING: Plan['apply'] = { deployments: [], jobs: [] };
/** A Job's status never says that its pod was refused, so one that has none after this long counts as refused. */
const FIRST_POD_MS = 15_000;

function podsOf({ metadata: { name } }: Child, { pods }: Observed): Pod[] {
  return pods.filter(({ metadata }) => metadata.labels?.[LABEL.job] === name);
}

function liveJob({ metadata: { name } }: Child, { jobs }: Observed): Job | undefined {
  return jobs.find(({ metadata }) => metadata.name === name);
}

/** The last message of a Job that has succeeded. Its container decides, since a sidecar can keep the Job going. */
export function jobResult(job: Child | undefined, observed: Observed): string | undefined {
  if (!job) return undefined;
  const pods = podsOf(job, observed);
  const ended = pods.map((pod) => containerOf(pod)?.state?.terminated).find((each) => each?.exitCode === 0);
  if (ended) return ended.message ?? '';
  return pods.length === 0 && findCondition(liveJob(job, observed), 'Complete') ? '' : undefined;
}

export function hasFailed(job: Child | undefined, observed: Observed): boolean {
  return job !== undefined && findCondition(liveJob(job, observed), 'Failed') !== undefined;
}

export function jobFault(owner: Owner, job: Child | undefined, observed: Observed): Finding | undefined {
  if (!job || jobResult(job, observed) !== undefined) return undefined;
  const pods = podsOf(job, observed);
  const ageMs = observed.now - Date.parse(liveJob(job, observed)?.metadata.creationTimestamp ?? '');
  if (pods.length === 0 && ageMs > FIRST_POD_MS) {
    const { name, namespace } = job.metadata;
    const message = `Job ${name} has no pod. For the cause, such as a ResourceQuota: kubectl -n ${namespace} describe job ${name}`;
    return finding('PodRefused', message);
  }
  return pods.map((pod) => podFault(owner, pod) ?? lastFailure(owner, pod)).findLast(Boolean);
}

function jobFinding(owner: Owner, job: Child, observed: Observed): Finding {
  const { name } = job.metadata;
  const fault = jobFault(owner, job, observed);
  if (owner.metadata.deletionTimestamp) {
    return fault ?? finding('DeletingOffsets', `Job ${name} is deleting the stored offsets.`);
  }
  if (!fault) return finding('Replaying', `The workers are stopped while Job ${name} moves the offsets.`);
  return finding(
    'ReplayFailed',
    `${fault.message}\nThe workers stay stopped while it is tried again. Fix the cause, or remove spec.replay to go on without it.`,
  );
}

function restingFinding({ spec }: Owner): Finding {
  // Ready, as a Deployment with no replicas is: tools that wait on health must not wait for a resumption.
  const kept = 'No worker runs, and the offsets are kept.';
  return spec.suspend
    ? finding('Suspended', `${kept} Set spec.suspend to false to resume.`, 'True')
    : finding('ScaledToZero', `${kept} Raise spec.replicas to resume.`, 'True');
}

/** With `keepsWorkers`, the plan covers only the Jobs that run beside the workers. */
export function planFor(
  owner: Owner,
  settings: Settings,
  wanted: Wanted,
  observed: Observed,
  keepsWorkers = false,
): Plan {
  const { account, job } = wanted;
  const sideJobs = Object.values(wanted.sideJobs).filter((each) => each !== undefined);
  const wantedJobs = job ? [job, ...sideJobs] : sideJobs;
  const isResting = !job && wanted.deployments.length === 0;
  const obstacle =
    isResting && sideJobs.length === 0 ? undefined : obstacleTo(wanted, owner, settings, observed);
  const ours = observed.deployments.filter((each) => owns(owner, each));
  // A Job that has failed is made anew.
  const keptJobs = wantedJobs
    .filter((each) => !hasFailed(each, observed))
    .map((each) => liveJob(each, observed));
  const jobs = observed.jobs.filter(
    (each) => !keptJobs.includes(each) && each.metadata.labels?.[LABEL.job] === each.metadata.name,
  );
  if (obstacle) {
    const deployments = ours.filter((each) => !keepsWorkers && obstacle.stop?.includes(each));
    return { remove: { deployments, jobs }, apply: NOTHING, finding: obstacle.finding };
  }

  const missing = (all: readonly Child[]): Child[] => all.filter((each) => !liveJob(each, observed));
  const beside = {
    account: sideJobs.length > 0 ? account : undefined,
    deployments: [],
    jobs: missing(sideJobs),
  };
  if (keepsWorkers) {
    const paused = finding('Paused', 'No worker runs, and the operator starts none while it is paused.');
    return { remove: { deployments: [], jobs }, apply: beside, finding: isResting ? paused : undefined };
  }

  const shards = String(wanted.deployments.length);
  const kept = ours.filter(({ spec }) => spec.selector.matchLabels?.[LABEL.shards] === shards);
  const remove = { deployments: ours.filter((each) => !kept.includes(each)), jobs };
  const keptNames = new Set(kept.map(({ metadata }) => metadata.name));
  const isAccountedFor = ({ metadata: { labels = {} } }: Pod): boolean =>
    labels[LABEL.job]
      ? labels[LABEL.component] !== 'offsets' ||
        labels[LABEL.job] === (job && liveJob(job, observed)?.metadata.name)
      : labels[LABEL.shards] === shards && keptNames.has(deploymentName(owner, labels[LABEL.shard] ?? ''));
  const strays = observed.pods.filter((pod) => mayBeRunning(pod, observed.now) && !isAccountedFor(pod));
  if (strays.length > 0 || remove.deployments.length > 0) {
    const names = strays.slice(0, 5).map(({ metadata }) => metadata.name);
    const message = `Waiting for the old pods to drain and end${names.length > 0 ? `: ${names.join(', ')}` : ''}.`;
    return { remove, apply: beside, finding: finding('Stopping', message) };
  }
  return {
    remove,
    apply: { account, deployments: wanted.deployments, jobs: missing(wantedJobs) },
    finding: job ? jobFinding(owner, job, observed) : isResting ? restingFinding(owner) : undefined,
  };
}
