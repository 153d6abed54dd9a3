// Makes a resource's status of what was observed, with no I/O.
import { isDeepStrictEqual } from 'node:util';
import { type Problem, WORKER_PORT, type WorkerReport } from '../crds/report.ts';
import type { Condition, Status } from '../crds/status.ts';
import { type Finding, finding, isNormal, isStalled } from './finding.ts';
import { type Deployment, findCondition, type Pod } from './kube/objects.ts';
import { settledConsumer } from './obstacles.ts';
import { accountName, type Owner, selectorOf, type Stored, workerLabels } from './owner.ts';
import { containerOf, podFault, recentFailure } from './pod-health.ts';
import type { Answer } from './poller.ts';
import { type Replays, settleReplays } from './replay.ts';
import { replicasOf } from './scale.ts';

/** How long a new worker may take to listen before its silence counts. */
const STARTUP_MS = 60_000;
const COLLECTED_FIELDS = 50;
const HELD_PARTITIONS = 50;
const MESSAGE_LENGTH = 8000;
const LISTED = 20;

export interface Shard {
  readonly deployment: Deployment | undefined;
  /** The pod that runs the present spec. */
  readonly pod: Pod | undefined;
  /** An earlier pod that is being deleted. In a rollout, Kubernetes waits for it without a limit. */
  readonly leaving: Pod | undefined;
  readonly answer: Answer | undefined;
}

export interface Facts {
  readonly now: number;
  readonly target: string;
  /** Takes precedence over the state of the shards. */
  readonly finding: Finding | undefined;
  /** What leaves Ready as it is: notices where they are normal, and otherwise warnings. */
  readonly remarks: readonly Finding[];
  readonly shards: readonly Shard[];
  readonly podCount: number;
  readonly replays: Replays;
  readonly scale: Status['scale'];
}

type Verdict = Pick<Condition, 'status' | 'reason' | 'message'>;

export const timestamp = (now: number): string => new Date(now).toISOString().replace(/\.\d+/, '');

const distinct = (texts: string[]): string[] => [...new Set(texts)].slice(0, LISTED);
const sum = (numbers: number[]): number => Math.round(numbers.reduce((total, each) => total + each, 0));
const rejectedBy = (report: WorkerReport): number => sum(Object.values(report.rejected));

function problemsOf(reports: readonly WorkerReport[], severity: Problem['severity']): Problem[] {
  return reports.flatMap(({ problems }) => problems.filter((problem) => problem.severity === severity));
}

/** The reason of the first, with the messages of all. */
function combined(problems: readonly Omit<Finding, 'ready'>[]): Omit<Finding, 'ready'> | undefined {
  const [first] = problems;
  return (
    first && { reason: first.reason, message: distinct(problems.map((each) => each.message)).join('\n') }
  );
}

const STARTING = finding('Starting', 'The workers are starting.');

function whyNoPod({ deployment, leaving }: Shard): Finding {
  const refusal = findCondition(deployment, 'ReplicaFailure');
  if (refusal) return finding('PodRefused', `Kubernetes refuses the worker's pod: ${refusal.message}`);
  if (!leaving) return STARTING;
  const { name, namespace } = leaving.metadata;
  return finding(
    'Starting',
    `The new worker starts once pod ${name} has ended. If its node is lost: kubectl -n ${namespace} delete pod ${name} --force`,
  );
}

/** Why the cluster has no room for a shard's pod, if it has none. */
export function unplacedBecause(owner: Owner, shard: Shard): Finding | undefined {
  const found = shard.pod ? podFault(owner, shard.pod) : whyNoPod(shard);
  return found?.reason === 'PodRefused' || found?.reason === 'Unschedulable' ? found : undefined;
}

function scaleLimited({ replicas, limit }: NonNullable<Status['scale']>): Finding[] {
  if (!limit || limit.replicas >= replicas) return [];
  const message = `The cluster has room for ${limit.replicas} of ${replicas} workers, so those share all the partitions. More are tried at ${limit.until}, or when the spec changes. ${limit.cause}`;
  return [finding('ScaleLimited', message)];
}

/** What keeps a shard from being ready. */
function shardFindings(owner: Owner, shard: Shard, now: number): Finding[] {
  const { pod, answer } = shard;
  if (!pod) return [whyNoPod(shard)];
  const fault = podFault(owner, pod);
  if (fault) return [fault];
  const starting = recentFailure(owner, pod, now) ?? STARTING;
  if (answer?.report) {
    const errors = problemsOf([answer.report], 'error');
    if (errors.length > 0) return errors.map((error) => ({ ...error, ready: 'False' }));
    return answer.report.state === 'running' ? [] : [starting];
  }
  const container = containerOf(pod);
  const isNew =
    !container?.ready && now - Date.parse(container?.state?.running?.startedAt ?? '') < STARTUP_MS;
  if (!answer || isNew) return [starting];
  const message =
    `The operator cannot get a report from pod ${pod.metadata.name} (${answer.failure}), though data may still flow. ` +
    `Check the pod's node, and that network policies let the operator reach port ${WORKER_PORT}.`;
  return [finding('WorkerUnreachable', message, 'Unknown')];
}

function readiness(findings: readonly Finding[]): Finding {
  const fault = combined(findings.filter(({ ready, reason }) => ready === 'False' && reason !== 'Starting'));
  if (fault) return { ...fault, ready: 'False' };
  return (
    findings.find(({ ready }) => ready === 'Unknown') ??
    findings[0] ??
    finding('Running', 'Every worker is running.', 'True')
  );
}

function schemaVerdict(reports: readonly WorkerReport[]): Verdict {
  if (reports.some(({ schemaValid }) => schemaValid === false)) {
    const problems = reports.flatMap((report) => report.problems);
    const causes = combined(problems.filter(({ reason }) => reason === 'SchemaInvalid'));
    return { status: 'False', reason: 'SchemaInvalid', message: causes?.message ?? '' };
  }
  return reports.some(({ schemaValid }) => schemaValid)
    ? { status: 'True', reason: 'SchemaFits', message: 'The schema fits the spec.' }
    : { status: 'Unknown', reason: 'NotChecked', message: 'No running worker has read the schema.' };
}

function degradedVerdict(reports: readonly WorkerReport[], crashes: readonly Finding[]): Verdict {
  const mostRejectedFirst = reports.toSorted((one, other) => rejectedBy(other) - rejectedBy(one));
  const warnings = problemsOf(mostRejectedFirst, 'warning');
  // One for each reason: shards that differ only in their examples would bury the leading cause.
  const leading = warnings.filter((each) => each === warnings.find(({ reason }) => reason === each.reason));
  const warning = combined([...leading, ...crashes]);
  if (warning) return { status: 'True', ...warning };
  return reports.length > 0
    ? { status: 'False', reason: 'NoWarnings', message: 'The workers have no warnings.' }
    : { status: 'Unknown', reason: 'NotChecked', message: 'No running worker has reported.' };
}

function conditions(
  { metadata, status }: Stored,
  { ready, reason, message }: Finding,
  others: Record<string, Verdict>,
  now: number,
): Condition[] {
  const verdicts: Record<string, Verdict> = { Ready: { status: ready, reason, message }, ...others };
  // Helm and Flux print only this one's message.
  if (ready !== 'True')
    verdicts[isStalled(reason) ? 'Stalled' : 'Reconciling'] = { status: 'True', reason, message };
  return Object.entries(verdicts).map(([type, verdict]) => ({
    type,
    ...verdict,
    message: verdict.message.slice(0, MESSAGE_LENGTH),
    observedGeneration: metadata.generation ?? 0,
    lastTransitionTime:
      status?.conditions?.find((each) => each.type === type && each.status === verdict.status)
        ?.lastTransitionTime ?? timestamp(now),
  }));
}

function counters(reports: readonly WorkerReport[], shards: number): Status {
  if (reports.length === 0) return {};
  const byCause = new Map<string, number>();
  for (const [cause, count] of reports.flatMap((report) => Object.entries(report.rejected))) {
    byCause.set(cause, sum([byCause.get(cause) ?? 0, count]));
  }
  const collected = new Map<string, number>();
  for (const [field, count] of reports.flatMap((report) => Object.entries(report.collectedFields ?? {})))
    collected.set(field, sum([collected.get(field) ?? 0, count]));
  const mostCollected = [...collected].sort((one, other) => other[1] - one[1]).slice(0, COLLECTED_FIELDS);
  const unknownFields = distinct(reports.flatMap((report) => report.unknownFields).sort());
  // A worker that has not reached Iggy yet knows of no partition, and its lag of 0 means nothing.
  const informed = reports.filter(({ state, partitions }) => state !== 'opening' || partitions > 0);
  const skipped = sum(reports.map((report) => report.skipped ?? 0));
  const ages = reports.flatMap((report) => report.lagSeconds ?? []);
  const held = reports.flatMap((report) => report.held ?? []).sort((one, other) => other.lag - one.lag);
  return {
    partitions: sum(reports.map((report) => report.partitions)),
    stored: sum(reports.map((report) => report.stored)),
    ...(skipped > 0 && { skipped }),
    rejected: sum(reports.map(rejectedBy)),
    ...(informed.length === shards && { lag: sum(reports.map((report) => report.lag)) }),
    ...(informed.length === shards && ages.length > 0 && { lagSeconds: Math.round(Math.max(...ages)) }),
    ...(reports.every(({ read }) => read !== undefined) && { read: sum(reports.map(({ read }) => read!)) }),
    ...(held.length > 0 && { held: held.slice(0, HELD_PARTITIONS) }),
    ...(byCause.size > 0 && { rejectedByCause: Object.fromEntries(byCause) }),
    ...(unknownFields.length > 0 && { unknownFields }),
    ...(collected.size > 0 && { collectedFields: Object.fromEntries(mostCollected) }),
  };
}

/** What was last known stays on show: the cursor is what a person needs once the checkpoints are lost. */
function queriesOf({ spec, status }: Owner, reports: readonly WorkerReport[]): Status {
  if (!('queries' in spec)) return {};
  const reported = reports.flatMap((report) => report.queries ?? []);
  const queries = spec.queries.flatMap(({ name }) => {
    const [now, before] = [reported, status?.queries].map((all) => all?.find((each) => each.name === name));
    const lacksCursor = now && now.cursor === undefined && ['Checking', 'Stopped'].includes(now.state);
    return lacksCursor && before?.cursor ? { ...now, cursor: before.cursor } : (now ?? before ?? []);
  });
  return queries.length > 0 ? { queries } : {};
}

export function statusOf(owner: Owner, facts: Facts): Status {
  const { now, shards, scale } = facts;
  const remarks = [...facts.remarks, ...(scale ? scaleLimited(scale) : [])];
  const reports = shards.flatMap(({ answer }) => answer?.report ?? []);
  const findings = shards.map((shard) => shardFindings(owner, shard, now));
  const ready = facts.finding ?? readiness(findings.flat());
  const readyReplicas = findings.filter((each) => each.length === 0).length;
  const crashes = shards.flatMap(({ pod }) => (pod && recentFailure(owner, pod, now)) ?? []);
  const notices = distinct(
    [...remarks.filter(({ reason }) => isNormal(reason)), ...problemsOf(reports, 'notice')].map(
      ({ reason, message }) => `${reason}: ${message}`,
    ),
  );
  const redrive = shards[0]?.answer?.report?.redrive ?? owner.status?.redrive;
  const deadLetters = shards[0]?.answer?.report?.deadLetters ?? owner.status?.deadLetters;
  const suspended: Verdict = { status: 'True', reason: 'Suspended', message: 'spec.suspend is true.' };
  const others = {
    SchemaValid: schemaVerdict(reports),
    Degraded: degradedVerdict(reports, [...crashes, ...remarks.filter(({ reason }) => !isNormal(reason))]),
    ...(owner.spec.suspend && { Suspended: suspended }),
  };
  return {
    observedGeneration: owner.metadata.generation,
    conditions: conditions(owner, ready, others, now),
    target: facts.target,
    consumer: settledConsumer(owner),
    serviceAccount: accountName(owner),
    selector: selectorOf(workerLabels(owner)),
    replicas: facts.podCount,
    readyReplicas,
    workers: `${readyReplicas}/${owner.spec.suspend ? 0 : replicasOf(owner)}`,
    ...counters(reports, shards.length),
    ...queriesOf(owner, reports),
    ...(notices.length > 0 && { notices }),
    ...(scale && { scale }),
    ...facts.replays,
    ...(redrive && { redrive }),
    ...(deadLetters && { deadLetters }),
  };
}

/** A status that says only why there is no full one. What has been settled stays on record. */
export function bareStatus(stored: Stored, cause: Finding, now: number): Status {
  const { redrive, deadLetters, selector, queries, consumer, scale } = stored.status ?? {};
  const others = { SchemaValid: schemaVerdict([]), Degraded: degradedVerdict([], []) };
  return {
    observedGeneration: stored.metadata.generation,
    conditions: conditions(stored, cause, others, now),
    ...(selector && { selector }),
    ...(queries && { queries }),
    ...(consumer && { consumer }),
    ...(scale && { scale }),
    ...(deadLetters && { deadLetters }),
    ...settleReplays(stored, undefined, timestamp(now)),
    ...(redrive && { redrive }),
  };
}

export function changeBetween(
  { observedAt: _observedAt, ...before }: Status = {},
  after: Status,
): 'none' | 'counters' | 'state' {
  const state = (status: Status): Status => ({
    ...status,
    lag: 0,
    lagSeconds: 0,
    held: [],
    read: 0,
    deadLetters: undefined,
    redrive: status.redrive && { request: status.redrive.request, finished: status.redrive.finished },
    stored: 0,
    skipped: 0,
    rejected: 0,
    rejectedByCause: {},
    unknownFields: [],
    collectedFields: {},
    queries: status.queries?.map(({ name, state: stage }) => ({
      name,
      state: stage,
      rowsSent: 0,
      bytesBilled: 0,
    })),
  });
  if (isDeepStrictEqual(before, after)) return 'none';
  return isDeepStrictEqual(state(before), state(after)) ? 'counters' : 'state';
}
