// How many workers a resource has: what its spec or its lag asks for, and no more than the cluster has room for. A
// missing worker leaves its partitions unread, so fewer workers that cover them all are better than more that do not.
import { millis } from '../crds/fields.ts';
import type { WorkerReport } from '../crds/report.ts';
import type { Status } from '../crds/status.ts';
import type { Autoscaling } from '../crds/workload.ts';
import type { Finding } from './finding.ts';
import type { Owner } from './owner.ts';

type Scale = NonNullable<Status['scale']>;

/** What has been seen of one resource without a break, and since when. Losing it only delays a change. */
export interface Trend {
  name?: string | undefined;
  since: number;
}

export interface ScaleFacts {
  readonly now: number;
  /** For each shard: why the cluster has no room for its pod, if it has none. */
  readonly unplaced: readonly (Finding | undefined)[];
  readonly reports: readonly WorkerReport[];
  /** Whether the workers are kept as they are. A new number would replace them. */
  readonly isKept?: boolean;
}

/** A refusal is final, while a cluster may add a node for a pod that fits nowhere. */
const PATIENCE_MS = { PodRefused: 10_000, Unschedulable: 3 * 60_000 };
const TRY_AGAIN_MS = 30 * 60_000;
/** Workers that spend less of their time working are waiting for the destination or for Iggy, and more would too. */
const BUSY = 0.6;
/** Workers are taken away only if those that are left would be no busier than this, which keeps the count steady. */
const COMFORTABLE = 0.4;

function autoscalingOf({ spec }: Owner): Autoscaling | undefined {
  return 'autoscaling' in spec && spec.replicas > 0 ? spec.autoscaling : undefined;
}

function wantedReplicas(owner: Owner): number {
  const { minReplicas, maxReplicas } = autoscalingOf(owner) ?? {};
  if (minReplicas === undefined) return owner.spec.replicas;
  return Math.min(Math.max(owner.status?.scale?.replicas ?? minReplicas, minReplicas), maxReplicas!);
}

/** A change of the spec lifts a limit, to see whether there is room now. */
function limitOf({ metadata, status }: Owner): Scale['limit'] {
  const limit = status?.scale?.limit;
  return limit?.generation === metadata.generation ? limit : undefined;
}

export function replicasOf(owner: Owner): number {
  return Math.min(wantedReplicas(owner), limitOf(owner)?.replicas ?? Infinity);
}

function lasts(trend: Trend, name: string | undefined, now: number): number {
  if (trend.name !== name) Object.assign(trend, { name, since: now });
  return now - trend.since;
}

/** How long messages wait by design, for others to share their object. More workers would not shorten that. */
function plannedWaitMs({ spec }: Owner): number {
  return 's3' in spec ? millis(spec.s3.rotation.maxAge) : 0;
}

function byLag(
  owner: Owner,
  autoscaling: Autoscaling,
  replicas: number,
  reports: readonly WorkerReport[],
): number {
  const { minReplicas, maxReplicas, targetLag } = autoscaling;
  const sum = (of: (report: WorkerReport) => number): number =>
    reports.reduce((all, each) => all + of(each), 0);
  const isSteady = reports.every(
    ({ state, problems }) => state === 'running' && problems.every(({ severity }) => severity !== 'error'),
  );
  if (reports.length < replicas || !isSteady) return replicas;

  const lagShare =
    typeof targetLag === 'number'
      ? sum(({ lag }) => lag) / targetLag
      : (Math.max(...reports.map(({ lagSeconds = 0 }) => lagSeconds)) * 1000 - plannedWaitMs(owner)) /
        millis(targetLag);
  const most = Math.max(
    minReplicas,
    Math.min(
      maxReplicas,
      sum(({ partitions }) => partitions),
    ),
  );
  // A worker with one partition has nothing to share.
  const isOverworked = reports.some(
    ({ busy = 0, partitions, lag }) => busy >= BUSY && partitions > 1 && lag > 0,
  );
  if (lagShare > 1 && isOverworked) return Math.min(2 * replicas, most);
  const fewer = Math.max(minReplicas, replicas >> 1);
  return Math.min(
    lagShare < 0.5 && sum(({ busy = 0 }) => busy) <= fewer * COMFORTABLE ? fewer : replicas,
    most,
  );
}

export function nextScale(
  owner: Owner,
  trend: Trend,
  { now, unplaced, reports, isKept }: ScaleFacts,
): Scale | undefined {
  const autoscaling = autoscalingOf(owner);
  const running = replicasOf(owner);
  let replicas = wantedReplicas(owner);
  let limit = limitOf(owner);
  if (limit && !isKept && Date.parse(limit.until) <= now) limit = undefined;

  const fault = unplaced.find((each) => each !== undefined);
  const placed = unplaced.filter((each) => each === undefined).length;
  if (fault && placed > 0) {
    if (
      lasts(trend, `${running} ${fault.reason}`, now) >= PATIENCE_MS[fault.reason as keyof typeof PATIENCE_MS]
    ) {
      const until = new Date(now + TRY_AGAIN_MS).toISOString().replace(/\.\d+/, '');
      limit = { replicas: placed, generation: owner.metadata.generation!, until, cause: fault.message };
    }
  } else if (autoscaling && running > 0 && unplaced.length === running) {
    const next = byLag(owner, autoscaling, running, reports);
    const delay = millis(next > running ? autoscaling.scaleUpDelay : autoscaling.scaleDownDelay);
    if (lasts(trend, `${running} ${next}`, now) >= delay && next !== running) replicas = next;
  } else {
    lasts(trend, undefined, now);
  }
  return autoscaling || limit ? { replicas, ...(limit && { limit }) } : undefined;
}
