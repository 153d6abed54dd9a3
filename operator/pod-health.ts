// What a pod's own status says about it.
import { type Finding, finding } from './finding.ts';
import { type ContainerStatus, findCondition, type Pod, type Termination } from './kube/objects.ts';
import type { Owner } from './owner.ts';
import { CONTAINER } from './pod-template.ts';

/** How long after its grace period a pod is still waited for. On a lost node it would never end. */
const OVERDUE_MS = 30_000;
const RECENT_FAILURE_MS = 15 * 60_000;
const PULL_FAILURES = /Image|Registry|Signature/;
/** The kubelet keeps only the end of the log, which may be no more than the native stack. */
const HEAP_EXHAUSTED = /JavaScript heap out of memory|node::OOMErrorHandler/;
/** The operator writes the arguments and has checked the manifest, so only another release refuses them. */
const OTHER_RELEASE = /^(error: unknown (option|command) |\S+\.json is not valid:$)/m;
const ORDINARY_WAITS = ['ContainerCreating', 'PodInitializing'];

export function containerOf(pod: Pod): ContainerStatus | undefined {
  return pod.status.containerStatuses?.find(({ name }) => name === CONTAINER);
}

export function mayBeRunning({ metadata, status }: Pod, now: number): boolean {
  if (status.phase === 'Succeeded' || status.phase === 'Failed') return false;
  // deletionTimestamp is the end of the grace period.
  return !metadata.deletionTimestamp || now < Date.parse(metadata.deletionTimestamp) + OVERDUE_MS;
}

/** Node sizes its heap by the limit, so it may give up before the kernel steps in. */
function ranOutOfMemory(ended: Termination | undefined): boolean {
  return ended?.reason === 'OOMKilled' || HEAP_EXHAUSTED.test(ended?.message ?? '');
}

/** The log's last line, or after a crash, which Node signs with its version, the line of the error. */
function lastWords(log = ''): string {
  const lines = log.trim().split('\n');
  const error = lines.at(-1)?.startsWith('Node.js v') && lines.findLast((line) => /^\w*Error\b/.test(line));
  return error || lines.at(-1) || 'it left no message';
}

function outOfMemory(owner: Owner, pod: Pod): Finding {
  const limit =
    pod.spec.containers.find(({ name }) => name === CONTAINER)?.resources?.limits?.memory ?? 'none';
  return finding(
    'OutOfMemory',
    `Pod ${pod.metadata.name} ran out of memory, with a limit of ${limit}. ` +
      `Raise spec.pod.resources.limits.memory${'queries' in owner.spec ? '' : ', or lower spec.batch.maxBufferedBytes'}.`,
  );
}

/** How the container's last run ended, if badly. It may be running again by now. */
export function lastFailure(owner: Owner, pod: Pod): Finding | undefined {
  const { name, namespace } = pod.metadata;
  const container = containerOf(pod);
  const ended = container?.state?.terminated ?? container?.lastState?.terminated;
  if (ranOutOfMemory(ended)) return outOfMemory(owner, pod);
  if (!ended?.exitCode) return undefined;
  const advice = OTHER_RELEASE.test(ended.message ?? '')
    ? `The image ${container?.image} is of another release than the operator. Clear workers.image in the chart's values.`
    : `For its log: kubectl -n ${namespace} logs ${name}`;
  return finding(
    'ContainerFailed',
    `Pod ${name} ended with exit code ${ended.exitCode}: ${lastWords(ended.message)}\n${advice}`,
  );
}

/** Why the pod's container is not running, if that needs a person. */
export function podFault(owner: Owner, pod: Pod): Finding | undefined {
  const { name, namespace } = pod.metadata;
  const unscheduled = findCondition(pod, 'PodScheduled', 'False');
  if (unscheduled?.reason === 'Unschedulable') {
    return finding(
      'Unschedulable',
      `No node can take pod ${name}. Add nodes, or change the resources or the scheduling in spec.pod. The scheduler says: ${unscheduled.message}`,
    );
  }
  const container = containerOf(pod);
  if (!container || container.state?.running) return undefined;
  const waiting = container.state?.waiting;
  if (PULL_FAILURES.test(waiting?.reason ?? '')) {
    // Without the kubelet's message, which alternates between the error and its back-off.
    return finding(
      'ImagePullFailed',
      `The image ${container.image} cannot be pulled. Check image and imagePullSecrets in the chart's values; ` +
        `the pull secrets must exist in the namespace ${namespace}. For the registry's answer: kubectl -n ${namespace} describe pod ${name}`,
    );
  }
  const failure = lastFailure(owner, pod);
  if (failure || !waiting?.reason || ORDINARY_WAITS.includes(waiting.reason)) return failure;
  return finding('ContainerFailed', `Pod ${name} cannot start: ${waiting.message ?? waiting.reason}`);
}

/** A failure stays in view after the restart, since the next one is probably on its way. */
export function recentFailure(owner: Owner, pod: Pod, now: number): Finding | undefined {
  const finishedAt = containerOf(pod)?.lastState?.terminated?.finishedAt ?? '';
  return now - Date.parse(finishedAt) < RECENT_FAILURE_MS ? lastFailure(owner, pod) : undefined;
}
