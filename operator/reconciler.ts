// Brings one resource a step nearer to its spec, and says where it stands. It is not told what woke it.
import { z } from 'zod';
import type { Kind } from '../crds/definition.ts';
import { resource } from '../crds/resources.ts';
import type { Status } from '../crds/status.ts';
import { DELETION_SECONDS } from './children.ts';
import type { Applied, Cluster } from './cluster.ts';
import { type News, newsBetween, offsetsDeleted, offsetsKept } from './events.ts';
import { type Finding, finding, isStalled } from './finding.ts';
import { ApiError, hasCode } from './kube/api.ts';
import { FINALIZER, LABEL, type Owner, type Stored } from './owner.ts';
import { hasFailed, jobFault, jobResult, planFor } from './plan.ts';
import { mayBeRunning } from './pod-health.ts';
import type { Poller } from './poller.ts';
import { settleReplays } from './replay.ts';
import { rollOf, type Rollout } from './rollout.ts';
import { nextScale, type Trend } from './scale.ts';
import type { Settings } from './settings.ts';
import { rollState, stageOf } from './stage.ts';
import { bareStatus, changeBetween, type Shard, statusOf, timestamp, unplacedBecause } from './status.ts';
import { type Observed, type Wanted, wantedFor } from './wanted.ts';

/** How soon a resource is looked at again while it waits for something that no watch reports. */
const WAITING_MS = 5000;
/** A status is written at least this often, so that its readers can tell when the operator is gone. */
const HEARTBEAT_MS = 4 * 60_000;

/** What is remembered of a resource. Losing it costs a few writes that change nothing. */
interface Memory {
  stored: Stored;
  readonly applied: Applied;
  readonly trend: Trend;
  statusWrittenAt: number;
  refusalSaidAt?: number;
  deletingSince?: number;
  farewellSaid?: boolean;
}

/** Whether an answer of the API server means more than that the request is to be sent again. */
function isFailure(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code !== 429 && !error.reasons.includes('Conflict');
}

/** Whether the API server objects to the request itself. */
const isRefusal = (error: unknown): error is ApiError => hasCode(error, 400, 403, 413, 422);

/** The resource, or what is wrong with it. The CRD that let it in may be of another release than this operator. */
function readSpec(kind: Kind, stored: Stored): Owner | string {
  const { data, error } = resource.safeParse(stored);
  if (error) return z.prettifyError(error);
  const broken = kind.clusterRules.find((rule) => !rule.holds(data.spec));
  return broken?.message ?? { ...data, metadata: stored.metadata, status: stored.status };
}

export class Reconciler {
  readonly #cluster: Cluster;
  readonly #poller: Poller;
  readonly #rollout: Rollout;
  readonly #settings: Settings;
  readonly #memories = new Map<string, Memory>();

  constructor(cluster: Cluster, poller: Poller, rollout: Rollout, settings: Settings) {
    this.#rollout = rollout;
    this.#cluster = cluster;
    this.#poller = poller;
    this.#settings = settings;
  }

  /** Resolves to the milliseconds after which it should run again. */
  async reconcile(family: string): Promise<number | undefined> {
    const found = this.#cluster.find(family);
    const memory = await this.#recall(family, found?.stored);
    if (!found || !memory) return undefined;
    try {
      return await this.#step(family, found.kind, memory);
    } catch (error) {
      if (isRefusal(error)) await this.#reportRefusal(found.kind, memory, error);
      throw error;
    }
  }

  async #step(family: string, kind: Kind, memory: Memory): Promise<number | undefined> {
    const { stored } = memory;
    const deleting = stored.metadata.deletionTimestamp !== undefined;
    const hasFinalizer = stored.metadata.finalizers?.includes(FINALIZER) ?? false;
    const needsFinalizer = stored.spec.deletionPolicy === 'deleteOffsets';
    if (deleting && !hasFinalizer) return undefined;
    if (deleting && !needsFinalizer) return this.#release(kind, memory, offsetsKept(stored));
    if (hasFinalizer !== needsFinalizer) {
      await this.#cluster.setFinalizer(kind, stored, needsFinalizer);
      return 0;
    }

    const owner = readSpec(kind, stored);
    if (typeof owner !== 'string') return this.#advance(family, kind, owner, memory);
    if (deleting) return this.#release(kind, memory, offsetsKept(stored, owner));
    const message = `${owner}\nFix the spec, or upgrade the operator if the CRD is newer. Running workers are left alone.`;
    return this.#report(kind, memory, bareStatus(stored, finding('InvalidSpec', message), Date.now()));
  }

  async #advance(family: string, kind: Kind, owner: Owner, memory: Memory): Promise<number | undefined> {
    const asked = wantedFor(owner, this.#settings, Date.now());
    const observed = await this.#cluster.observe(owner, asked);
    const { now } = observed;
    const { wanted, kept } = stageOf(family, owner, asked, observed, this.#rollout);
    const { shards, awaited } = this.#shards(family, wanted, observed);
    const roll = kept ? undefined : rollOf(observed.deployments);
    const state = roll && rollState(owner, shards, roll.wasReady);
    if (state) this.#rollout.note(family, state);

    const plan = planFor(
      owner,
      this.#settings,
      state === 'back' ? asked : wanted,
      observed,
      kept !== undefined,
    );
    const failure = await this.#cluster
      .carryOut(owner, plan, observed, memory.applied)
      .catch((error: unknown) => {
        if (!isFailure(error)) throw error;
        return error;
      });
    // A failure of the API server itself says nothing of workers that already run as they should.
    const isHarmless = failure && failure.code >= 500 && shards.length > 0 && shards.every(({ pod }) => pod);
    const found =
      failure && !isHarmless
        ? finding(
            'ApplyFailed',
            `The API server refuses an object that this resource needs: ${failure.message}`,
          )
        : plan.finding;

    if (owner.metadata.deletionTimestamp) {
      const outcome = {
        hasSucceeded: jobResult(wanted.job, observed) !== undefined,
        hasFailed: hasFailed(wanted.job, observed),
      };
      const farewell = this.#farewell(memory, outcome, found, failure ?? undefined);
      if (farewell) return this.#release(kind, memory, farewell);
    }

    // A new leader has heard from no worker yet, and must not take that for a change.
    if (awaited && !found && owner.status?.observedGeneration === owner.metadata.generation)
      return WAITING_MS;
    const { dryRun, redrive } = wanted.sideJobs;
    const jobWarning = (reason: 'ReplayFailed' | 'RedriveFailed', job: typeof dryRun): Finding[] =>
      [jobFault(owner, job, observed) ?? []].flat().map(({ message }) => finding(reason, message));
    const reports = shards.flatMap(({ answer }) => answer?.report ?? []);
    const unplaced = kept || found ? [] : shards.map((shard) => unplacedBecause(owner, shard));
    const replayJob = owner.metadata.deletionTimestamp ? undefined : (wanted.job ?? dryRun);
    const status = statusOf(owner, {
      now,
      target: kind.target(owner),
      finding: found,
      remarks: [
        ...jobWarning('ReplayFailed', dryRun),
        ...jobWarning('RedriveFailed', redrive),
        ...(kept ? [kept] : []),
      ],
      shards,
      podCount: observed.pods.filter((pod) => pod.metadata.labels?.[LABEL.shard] && mayBeRunning(pod, now))
        .length,
      replays: settleReplays(owner, jobResult(replayJob, observed), timestamp(now)),
      scale: nextScale(owner, memory.trend, { now, unplaced, reports, isKept: kept !== undefined }),
    });
    const again = await this.#report(kind, memory, status);
    // The status has this failure already, so it is thrown as a plain error, only to be retried.
    if (failure) throw new Error(failure.message);
    const isWaiting =
      (found && found.ready !== 'True') || kept || roll || status.scale || unplaced.some(Boolean);
    return isWaiting ? Math.min(again, WAITING_MS) : again;
  }

  /** Also notices that a resource has gone, or has been replaced by another of its name. */
  async #recall(family: string, stored: Stored | undefined): Promise<Memory | undefined> {
    const known = this.#memories.get(family);
    if (known && stored?.metadata.uid === known.stored.metadata.uid) return Object.assign(known, { stored });
    this.#memories.delete(family);
    this.#poller.follow(family, []);
    if (known && !known.farewellSaid) await this.#cluster.announce(known.stored, offsetsKept(known.stored));
    if (stored)
      this.#memories.set(family, { stored, applied: new Map(), trend: { since: 0 }, statusWrittenAt: 0 });
    return this.#memories.get(family);
  }

  #shards(family: string, wanted: Wanted, observed: Observed): { shards: Shard[]; awaited: boolean } {
    const live = observed.pods.filter(
      (pod) => !pod.metadata.deletionTimestamp && mayBeRunning(pod, observed.now),
    );
    const leaving = observed.pods.filter((pod) => pod.metadata.deletionTimestamp);
    const pairs = wanted.deployments.map(({ metadata: { name, labels } }) => ({
      deployment: observed.deployments.find(({ metadata }) => metadata.name === name),
      pod: live.find(({ metadata }) => metadata.labels?.[LABEL.revision] === labels[LABEL.revision]),
      leaving: leaving.find(({ metadata }) => metadata.labels?.[LABEL.shard] === labels[LABEL.shard]),
    }));
    this.#poller.follow(
      family,
      pairs.flatMap(({ pod }) => pod ?? []),
    );
    const answers = pairs.map(({ pod }) => pod && this.#poller.answer(family, pod));
    return {
      shards: pairs.map((pair, shard) => ({
        ...pair,
        answer: answers[shard] === 'awaited' ? undefined : answers[shard],
      })),
      awaited: answers.includes('awaited'),
    };
  }

  /** The Event that ends a deletion, once the offsets are gone or there is no use in waiting for that. */
  #farewell(
    memory: Memory,
    outcome: { hasSucceeded: boolean; hasFailed: boolean },
    found: Finding | undefined,
    refusal: ApiError | undefined,
  ): News | undefined {
    if (outcome.hasSucceeded) return offsetsDeleted(memory.stored);
    memory.deletingSince ??= Date.now();
    const overdue = Date.now() - memory.deletingSince > DELETION_SECONDS * 1000;
    const hopeless =
      outcome.hasFailed ||
      isStalled(found?.reason ?? '') ||
      found?.reason === 'ServiceAccountMissing' ||
      refusal?.reasons.includes('NamespaceTerminating');
    if (!hopeless && !overdue) return undefined;
    const failure = found?.reason === 'DeletingOffsets' ? 'The Job did not succeed.' : found?.message;
    return offsetsKept(memory.stored, failure);
  }

  async #release(kind: Kind, memory: Memory, farewell: News): Promise<undefined> {
    if (!memory.farewellSaid) await this.#cluster.announce(memory.stored, farewell);
    memory.farewellSaid = true;
    await this.#cluster.setFinalizer(kind, memory.stored, false);
    // A Job that lived on could delete the offsets of a new resource with this name.
    await this.#cluster.removeJobs(memory.stored);
  }

  /** Keeps a refused request from leaving an old status on show. If no status is taken at all, Events say so. */
  async #reportRefusal(kind: Kind, memory: Memory, refusal: ApiError): Promise<void> {
    const message = `The operator cannot keep this resource up to date, though data may still flow. The API server refuses: ${refusal.message}`;
    const cause = finding('ApplyFailed', message, 'Unknown');
    try {
      await this.#report(kind, memory, bareStatus(memory.stored, cause, Date.now()));
    } catch (error) {
      if (!isRefusal(error) || Date.now() - (memory.refusalSaidAt ?? 0) < HEARTBEAT_MS) return;
      memory.refusalSaidAt = Date.now();
      await this.#cluster.announce(memory.stored, { type: 'Warning', reason: cause.reason, message });
    }
  }

  /** Writes the status if it has changed, but counters alone no sooner than their interval allows. */
  async #report(kind: Kind, memory: Memory, status: Status): Promise<number> {
    const { stored } = memory;
    const { counterIntervalMs } = this.#settings;
    const untilHeartbeat = (Date.parse(stored.status?.observedAt ?? '') || 0) + HEARTBEAT_MS - Date.now();
    const change = changeBetween(stored.status, status);
    const untilCounters =
      change === 'none' ? counterIntervalMs : memory.statusWrittenAt + counterIntervalMs - Date.now();
    const wait = Math.min(untilHeartbeat, untilCounters);
    if (change !== 'state' && wait > 0) return wait;
    await this.#cluster.writeStatus(kind, stored, { ...status, observedAt: timestamp(Date.now()) });
    memory.statusWrittenAt = Date.now();
    for (const news of newsBetween(stored.status, status)) await this.#cluster.announce(stored, news);
    return Math.min(counterIntervalMs, HEARTBEAT_MS);
  }
}
