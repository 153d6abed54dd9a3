// The cluster as a reconcile sees it: reads come from the watch caches, and writes go through them.
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { KINDS, type Kind } from '../crds/definition.ts';
import { API_VERSION } from '../crds/fields.ts';
import { consumerName } from '../crds/names.ts';
import type { Status } from '../crds/status.ts';
import type { Child } from './children.ts';
import { editUndone, eventFor, type News } from './events.ts';
import type { Api } from './kube/api.ts';
import { Cache } from './kube/cache.ts';
import { hasHandEdits, reclaimed } from './kube/hand-edits.ts';
import {
  DEPLOYMENT,
  type Deployment,
  EVENT,
  JOB,
  type Job,
  keyOf,
  type KubeObject,
  type ObjectType,
  POD,
  type Pod,
  SERVICE_ACCOUNT,
} from './kube/objects.ts';
import {
  accountName,
  deploymentName,
  digest,
  familyOf,
  FINALIZER,
  LABEL,
  MANAGED,
  type Owner,
  ownerLabels,
  selectorOf,
  type Stored,
} from './owner.ts';
import type { Plan } from './plan.ts';
import type { Observed, Wanted } from './wanted.ts';

export interface ClusterOptions {
  readonly api: Api;
  readonly namespace: string | undefined;
  readonly log: Logger;
  onChange(family: string): void;
  onWatchFailure(resource: string, error: unknown): void;
}

/** For each child, a hash of what was last applied, and one of that together with what the API server made of it. */
export type Applied = Map<string, { readonly child: string; readonly whole: string }>;

const familyOfChild = ({ metadata }: KubeObject): string => familyOf(metadata.namespace, metadata.labels);
const familyOfOwner = (stored: Stored): string => familyOf(stored.metadata.namespace, ownerLabels(stored));

export function typeOf({ kind, plural }: Kind): ObjectType<Stored> {
  return { apiVersion: API_VERSION, kind, plural };
}

/** One spelling for the ways in which a pod of the namespace can write the same address. */
function plainAddress(text: string, namespace: string): string {
  const url = URL.parse(text);
  if (!url) return text;
  const host = url.hostname.toLowerCase().replace(/(\.svc(\.cluster\.local)?)?\.?$/, '');
  const service = host.endsWith(`.${namespace}`) ? host.slice(0, -namespace.length - 1) : host;
  return `${service}:${url.port}${url.pathname.replace(/\/+$/, '')}`;
}

function offsetsPlace(stored: Stored): string {
  const { namespace } = stored.metadata;
  const { url, stream } = stored.spec.iggy;
  return JSON.stringify([namespace, plainAddress(url, namespace), stream, consumerName(stored)]);
}

/** Comparing the two objects would not do: defaults and admission webhooks change what is applied. */
function fingerprint(child: Child, { metadata, spec }: KubeObject): string {
  const annotations = Object.keys(child.metadata.annotations ?? {}).map((key) => metadata.annotations?.[key]);
  return digest(child, metadata.uid, metadata.labels, annotations, metadata.ownerReferences, spec);
}

export class Cluster {
  readonly #options: ClusterOptions;
  readonly #api: Api;
  readonly #owners: { kind: Kind; cache: Cache<Stored> }[];
  /** From each family to its resource, for as long as that exists. */
  readonly #families = new Map<string, { kind: Kind; cache: Cache<Stored>; key: string }>();
  readonly #accounts: Cache<KubeObject>;
  readonly #deployments: Cache<Deployment>;
  readonly #jobs: Cache<Job>;
  readonly #pods: Cache<Pod>;

  constructor(options: ClusterOptions) {
    this.#options = options;
    this.#api = options.api;
    this.#accounts = this.#childCache(SERVICE_ACCOUNT);
    this.#deployments = this.#childCache(DEPLOYMENT);
    this.#jobs = this.#childCache(JOB);
    this.#pods = this.#childCache(POD);
    this.#owners = KINDS.map((kind) => ({ kind, cache: this.#ownerCache(kind) }));
  }

  /** Resolves once the children are known. A kind whose CRD is missing holds up no other. */
  async watch(signal: AbortSignal): Promise<void> {
    const children = [this.#accounts, this.#deployments, this.#jobs, this.#pods];
    for (const cache of [...children, ...this.#owners.map((each) => each.cache)])
      void cache.run(this.#api, signal);
    await Promise.all(children.map((cache) => cache.filled));
  }

  find(family: string): { kind: Kind; stored: Stored } | undefined {
    const entry = this.#families.get(family);
    const stored = entry?.cache.get(entry.key);
    return entry && stored && { kind: entry.kind, stored };
  }

  *resources(): Generator<Stored> {
    for (const { cache, key } of this.#families.values()) {
      const stored = cache.get(key);
      if (stored) yield stored;
    }
  }

  deployments(): Iterable<Deployment> {
    return this.#deployments.all();
  }

  async observe(owner: Owner, wanted: Wanted): Promise<Observed> {
    const { namespace, generation } = owner.metadata;
    const family = familyOfOwner(owner);
    const deployments = this.#deployments.group(family);
    const jobs = this.#jobs.group(family);
    let pods = this.#pods.group(family);

    // The caches hold only what has our labels. A name may be taken by a stranger, or by a child that lost them.
    const known = new Set([...deployments, ...jobs].map(({ metadata }) => metadata.name));
    const shards = pods.flatMap(({ metadata }) => metadata.labels?.[LABEL.shard]?.match(/^\d{1,3}$/) ?? []);
    const names = wanted.deployments.map(({ metadata }) => metadata.name);
    for (const name of new Set([...names, ...shards.map((shard) => deploymentName(owner, shard))])) {
      const found = known.has(name) ? undefined : await this.#api.get(DEPLOYMENT, { namespace, name });
      if (found) deployments.push(found);
    }
    const place = { namespace, name: accountName(owner) };
    const account = this.#accounts.get(keyOf(place)) ?? (await this.#api.get(SERVICE_ACCOUNT, place));

    // Before one set of pods takes over from another, a watch that may be behind is not proof enough.
    const starts = [...names, ...(wanted.job ? [wanted.job.metadata.name] : [])].some(
      (name) => !known.has(name),
    );
    if (starts && generation !== 1) {
      pods = (await this.#api.list(POD, { namespace }, `${MANAGED},${selectorOf(ownerLabels(owner))}`)).items;
    }
    return { now: Date.now(), account, deployments, jobs, pods, rivals: this.#rivals(owner) };
  }

  async carryOut(owner: Owner, { remove, apply }: Plan, observed: Observed, applied: Applied): Promise<void> {
    for (const deployment of remove.deployments) await this.#api.delete(DEPLOYMENT, deployment);
    for (const job of remove.jobs) await this.#api.delete(JOB, job);
    if (apply.account)
      await this.#apply(SERVICE_ACCOUNT, this.#accounts, apply.account, observed.account, applied);
    for (const child of apply.deployments) {
      const found = observed.deployments.find(({ metadata }) => metadata.name === child.metadata.name);
      const live = found && (await this.#clearWay(found));
      const isUnchanged = applied.get(`${child.kind}/${child.metadata.name}`)?.child === digest(child);
      const result = await this.#apply(DEPLOYMENT, this.#deployments, child, live, applied);
      if (found && (isUnchanged || hasHandEdits(found)) && !isDeepStrictEqual(found.spec, result.spec))
        await this.announce(owner, editUndone(child.metadata.name));
    }
    for (const job of apply.jobs)
      this.#jobs.written(await this.#api.create(JOB, job.metadata.namespace, job));
  }

  async removeJobs(stored: Stored): Promise<void> {
    for (const job of this.#jobs.group(familyOfOwner(stored))) await this.#api.delete(JOB, job);
  }

  async setFinalizer(kind: Kind, stored: Stored, present: boolean): Promise<void> {
    const others = stored.metadata.finalizers?.filter((each) => each !== FINALIZER) ?? [];
    const finalizers = present ? [...others, FINALIZER] : others;
    this.#written(await this.#api.merge(typeOf(kind), stored, { metadata: { finalizers } }));
  }

  /** Fails with a conflict if the resource has changed since it was read. */
  async writeStatus(kind: Kind, stored: Stored, status: Status): Promise<void> {
    this.#written(await this.#api.replaceStatus(typeOf(kind), stored, status));
  }

  /** Never fails: an Event is a courtesy, and a namespace that is being deleted takes none. */
  async announce(stored: Stored, news: News): Promise<void> {
    const { namespace, name } = stored.metadata;
    const log = this.#options.log.child({ kind: stored.kind, namespace, name, reason: news.reason });
    log[news.type === 'Normal' ? 'info' : 'warn'](news.message);
    await this.#api
      .create(EVENT, namespace, eventFor(stored, news, Date.now()))
      .catch((error) => log.debug({ error: String(error) }, 'Cannot record the Event'));
  }

  /** Deals with the kinds of drift that an apply alone cannot repair. */
  async #clearWay(deployment: Deployment): Promise<Deployment> {
    let live = deployment;
    if (live.spec.strategy.type !== 'Recreate') {
      // Recreate forbids the rollingUpdate that the other strategy brought as a default.
      const strategy = { type: 'Recreate', rollingUpdate: null };
      live = await this.#api.merge(DEPLOYMENT, live, { spec: { strategy } });
    }
    if (!hasHandEdits(live)) return live;
    const managedFields = reclaimed(live, DEPLOYMENT.apiVersion);
    return this.#api.merge(DEPLOYMENT, live, { metadata: { managedFields } });
  }

  async #apply<T extends KubeObject>(
    type: ObjectType<T>,
    cache: Cache<T>,
    child: Child,
    live: T | undefined,
    applied: Applied,
  ): Promise<T> {
    const key = `${child.kind}/${child.metadata.name}`;
    if (live && applied.get(key)?.whole === fingerprint(child, live)) return live;
    // Force only with the uid of an object that was found to be ours.
    const body = { ...child, metadata: { ...child.metadata, uid: live?.metadata.uid } };
    const result = cache.written(await this.#api.apply(type, body, { force: live !== undefined }));
    applied.set(key, { child: digest(child), whole: fingerprint(child, result) });
    return result;
  }

  #written(stored: Stored): void {
    this.#families.get(familyOfOwner(stored))?.cache.written(stored);
  }

  #rivals(stored: Stored): Stored[] {
    const place = offsetsPlace(stored);
    return this.#owners
      .flatMap(({ cache }) => cache.group(place))
      .filter(({ metadata }) => metadata.uid !== stored.metadata.uid && !metadata.deletionTimestamp);
  }

  #childCache<T extends KubeObject>(type: ObjectType<T>): Cache<T> {
    return new Cache<T>({
      type,
      namespace: this.#options.namespace,
      labelSelector: MANAGED,
      groupOf: familyOfChild,
      onChange: (child) => this.#options.onChange(familyOfChild(child)),
      onFailure: (error) => this.#options.onWatchFailure(type.plural, error),
    });
  }

  #ownerCache(kind: Kind): Cache<Stored> {
    const cache: Cache<Stored> = new Cache({
      type: typeOf(kind),
      namespace: this.#options.namespace,
      groupOf: offsetsPlace,
      onChange: (stored) => {
        const [family, key] = [familyOfOwner(stored), keyOf(stored.metadata)];
        if (cache.get(key)) this.#families.set(family, { kind, cache, key });
        else this.#families.delete(family);
        for (const each of [stored, ...this.#rivals(stored)]) this.#options.onChange(familyOfOwner(each));
      },
      onFailure: (error) => this.#options.onWatchFailure(kind.plural, error),
    });
    return cache;
  }
}
