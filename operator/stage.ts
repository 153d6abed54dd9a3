// Whether a resource's workers may be changed now: not while it is paused, or waits for its turn in a rollout.
import { isReady } from '../crds/report.ts';
import { PAUSED } from '../crds/workload.ts';
import type { Child } from './children.ts';
import { type Finding, finding } from './finding.ts';
import { findCondition, type KubeObject } from './kube/objects.ts';
import { LABEL, type Owner, owns } from './owner.ts';
import type { Observed, Wanted } from './wanted.ts';
import { containerOf, podFault } from './pod-health.ts';
import { ROLLING, rollOf, type Rollout, rollText } from './rollout.ts';
import type { Shard } from './status.ts';

export interface Stage {
  /** While the workers are kept, this has their Deployments as they are. */
  readonly wanted: Wanted;
  /** Why the workers are kept as they are. */
  readonly kept?: Finding;
}

const revisionOf = ({ metadata }: Child | KubeObject): string | undefined =>
  metadata.labels?.[LABEL.revision];

function keep(owner: Owner, wanted: Wanted, { deployments }: Observed, kept: Finding): Stage {
  const live = deployments
    .filter((each) => owns(owner, each))
    .map(({ metadata: { name, namespace, labels = {} } }) => ({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, namespace, labels },
    }));
  const shardOf = ({ metadata }: Child): number => Number(metadata.labels[LABEL.shard]);
  return {
    wanted: { ...wanted, job: undefined, deployments: live.sort((a, b) => shardOf(a) - shardOf(b)) },
    kept,
  };
}

/** Whether the workers would be replaced although their resource has not changed. */
function isOutdated({ metadata, status }: Owner, wanted: Wanted, { deployments }: Observed): boolean {
  const live = wanted.deployments.flatMap(
    (child) => deployments.find((each) => each.metadata.name === child.metadata.name) ?? [],
  );
  return (
    status?.observedGeneration === metadata.generation &&
    live.length === deployments.length &&
    live.length === wanted.deployments.length &&
    live.some((each, shard) => revisionOf(each) !== revisionOf(wanted.deployments[shard]!))
  );
}

function areRunning({ deployments, pods }: Observed): boolean {
  const running = pods.filter((pod) => containerOf(pod)?.state?.running).map(revisionOf);
  return deployments.every((each) => running.includes(revisionOf(each)));
}

export function stageOf(
  family: string,
  owner: Owner,
  wanted: Wanted,
  observed: Observed,
  rollout: Rollout,
): Stage {
  if (owner.metadata.annotations?.[PAUSED] === 'true' && !owner.metadata.deletionTimestamp) {
    const message = `The operator leaves the workers as they are until the annotation ${PAUSED} is removed.`;
    return keep(owner, wanted, observed, finding('Paused', message));
  }
  let roll = rollOf(observed.deployments);
  if (!roll && isOutdated(owner, wanted, observed)) {
    const haltedAt = rollout.haltedAt(observed.now);
    if (haltedAt) {
      const message = `The chart's last change is not rolled out to this resource, because the workers of ${haltedAt} did not come back from it. Fix or revert the change. An edit of this spec, or a replay, brings it here at once.`;
      return keep(owner, wanted, observed, finding('RolloutHalted', message));
    }
    // Workers that are down need no turn: the change may be their fix, and they must not halt the rollout.
    if (!areRunning(observed)) return { wanted };
    if (!rollout.takeTurn(family, observed.now)) {
      const message = "The workers wait for their turn to get the chart's last change.";
      return keep(owner, wanted, observed, finding('RolloutWaiting', message));
    }
    roll = { since: observed.now, wasReady: findCondition(owner, 'Ready') !== undefined };
  }
  if (!roll) return { wanted };
  const annotations = { [ROLLING]: rollText(roll) };
  const deployments = wanted.deployments.map((child) => ({
    ...child,
    metadata: { ...child.metadata, annotations },
  }));
  return { wanted: { ...wanted, deployments } };
}

/** How the workers of a resource that has been rolled are doing. */
export function rollState(
  owner: Owner,
  shards: readonly Shard[],
  wasReady: boolean,
): 'starting' | 'faulty' | 'back' {
  if (shards.every(({ answer }) => answer?.report && (!wasReady || isReady(answer.report)))) return 'back';
  return shards.some(({ pod }) => pod && podFault(owner, pod)) ? 'faulty' : 'starting';
}
