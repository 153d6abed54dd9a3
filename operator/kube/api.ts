// Plain JSON requests to the API server. The Kubernetes client gives only the address and the credentials,
// because its serializer drops the fields that it does not know and its informers end at the first error.
import type { IncomingMessage } from 'node:http';
import { Agent, request, type RequestOptions } from 'node:https';
import { createInterface } from 'node:readline';
import { json, text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import type { KubeObject, ObjectType } from './objects.ts';

export const FIELD_MANAGER = 'sluice';
const REQUEST_TIMEOUT_MS = 30_000;
const WATCH_SECONDS = 120;
const PAGE_SIZE = 250;
const LONGEST_ASKED_WAIT_SECONDS = 60;
const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/;

const agents: { direct?: Agent; proxied?: Agent } = {};

/** HTTPS_PROXY and NO_PROXY hold as they do for kubectl, but never for the API server of the pod's own cluster. */
function agentFor({ hostname }: URL): Agent {
  const host = hostname.replace(/^\[|\]$/g, '');
  const options = { keepAlive: true, timeout: REQUEST_TIMEOUT_MS };
  return LOOPBACK.test(host) || host === process.env.KUBERNETES_SERVICE_HOST
    ? (agents.direct ??= new Agent(options))
    : (agents.proxied ??= new Agent({ ...options, proxyEnv: process.env }));
}

/** Node's own message would quote the proxy's address with its password. */
function explainProxy(error: NodeJS.ErrnoException): never {
  if (!String(error.code).startsWith('ERR_PROXY_')) throw error;
  throw new Error('The proxy gave no connection. Check HTTPS_PROXY, or list the API server in NO_PROXY.');
}

type Query = Record<string, string | undefined>;

export interface Place {
  /** Left out, a list or a watch covers the whole cluster. */
  readonly namespace?: string | undefined;
  readonly name?: string;
}

export interface WatchEvent<T> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: T;
}

interface Failure {
  readonly code: number;
  readonly message: string;
  readonly reason?: string;
  readonly details?: { readonly causes?: readonly { readonly reason?: string }[] };
}

export class ApiError extends Error {
  readonly code: number;
  /** The reason of the failure and those of its causes, such as Conflict or NamespaceTerminating. */
  readonly reasons: readonly (string | undefined)[];

  constructor({ code, message, reason, details }: Failure) {
    super(message);
    this.code = code;
    this.reasons = [reason, ...(details?.causes ?? []).map((cause) => cause.reason)];
  }
}

export function hasCode(error: unknown, ...codes: number[]): boolean {
  return error instanceof ApiError && codes.includes(error.code);
}

function unlessMissing(error: unknown): undefined {
  if (!hasCode(error, 404)) throw error;
}

function pathOf({ apiVersion, plural }: ObjectType, { namespace, name }: Place): string {
  const group = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
  return `${group}${namespace ? `/namespaces/${namespace}` : ''}/${plural}${name ? `/${name}` : ''}`;
}

interface Call {
  readonly query?: Query;
  readonly body?: object;
  readonly contentType?: string;
  readonly timeoutMs?: number;
}

export class Api {
  readonly #config: KubeConfig;
  readonly #signal: AbortSignal;
  /** The API server has asked to be left alone until then. */
  #notBefore = 0;

  /** `signal` ends every request, those in flight included. */
  constructor(config: KubeConfig, signal: AbortSignal) {
    this.#config = config;
    this.#signal = signal;
  }

  get<T>(type: ObjectType<T>, place: Place): Promise<T | undefined> {
    return this.#json<T>('GET', pathOf(type, place)).catch(unlessMissing);
  }

  async list<T>(
    type: ObjectType<T>,
    place: Place,
    labelSelector?: string,
  ): Promise<{ items: T[]; resourceVersion: string }> {
    type Page = { items: T[]; metadata: { resourceVersion: string; continue?: string } };
    const items: T[] = [];
    for (let next: string | undefined; ;) {
      const query = { labelSelector, limit: String(PAGE_SIZE), continue: next };
      const page: Page = await this.#json('GET', pathOf(type, place), { query });
      items.push(...page.items);
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  }

  /** The server ends a watch after a while. One that outlasts that is a dead connection, and fails. */
  async *watch<T>(
    type: ObjectType<T>,
    place: Place,
    from: { resourceVersion: string; labelSelector: string | undefined },
  ): AsyncGenerator<WatchEvent<T>> {
    const response = await this.#send('GET', pathOf(type, place), {
      query: { ...from, watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: String(WATCH_SECONDS) },
      timeoutMs: (WATCH_SECONDS + 10) * 1000,
    });
    try {
      for await (const line of createInterface({ input: response })) {
        const event: WatchEvent<T> | { type: 'ERROR'; object: Failure } = JSON.parse(line);
        if (event.type === 'ERROR') throw new ApiError(event.object);
        yield event;
      }
    } finally {
      response.destroy();
    }
  }

  create<T>(type: ObjectType<T>, namespace: string, body: object): Promise<T> {
    return this.#json('POST', pathOf(type, { namespace }), { body, query: { fieldManager: FIELD_MANAGER } });
  }

  replace<T extends KubeObject>(type: ObjectType<T>, body: T): Promise<T> {
    return this.#json('PUT', pathOf(type, body.metadata), { body });
  }

  /** Server-side apply. `force` takes back the fields that someone else has set. */
  apply<T>(
    type: ObjectType<T>,
    body: { metadata: Place },
    { force, subresource = '' }: { force: boolean; subresource?: '' | '/status' },
  ): Promise<T> {
    return this.#json('PATCH', pathOf(type, body.metadata) + subresource, {
      body,
      contentType: 'application/apply-patch+yaml',
      query: { fieldManager: FIELD_MANAGER, force: String(force) },
    });
  }

  /** Fails with a conflict if the object has changed since it was read. */
  merge<T extends KubeObject>(
    type: ObjectType<T>,
    { metadata }: T,
    patch: { metadata?: object; spec?: object },
  ): Promise<T> {
    return this.#json('PATCH', pathOf(type, metadata), {
      body: { ...patch, metadata: { ...patch.metadata, resourceVersion: metadata.resourceVersion } },
      contentType: 'application/merge-patch+json',
      query: { fieldManager: FIELD_MANAGER },
    });
  }

  /**
   * Fails with a conflict if the object has changed since it was read. Server-side apply would not do: it makes null of
   * a map that loses its last key, and then refuses the whole status.
   */
  replaceStatus<T extends KubeObject>(type: ObjectType<T>, { metadata }: T, status: object): Promise<T> {
    return this.#json('PATCH', `${pathOf(type, metadata)}/status`, {
      body: [
        { op: 'replace', path: '/metadata/resourceVersion', value: metadata.resourceVersion },
        { op: 'add', path: '/status', value: status },
      ],
      contentType: 'application/json-patch+json',
      query: { fieldManager: FIELD_MANAGER },
    });
  }

  /** Deletes this very object, and never a later one of the same name. */
  async delete(type: ObjectType, { metadata }: KubeObject): Promise<void> {
    const body = { propagationPolicy: 'Background', preconditions: { uid: metadata.uid } };
    await this.#json('DELETE', pathOf(type, metadata), { body }).catch(unlessMissing);
  }

  async #json<T>(method: string, path: string, call: Call = {}): Promise<T> {
    return (await json(await this.#send(method, path, call))) as T;
  }

  async #send(method: string, path: string, call: Call): Promise<IncomingMessage> {
    const wait = this.#notBefore - Date.now();
    if (wait > 0) await sleep(wait * (1 + Math.random() / 4), undefined, { signal: this.#signal });
    const url = new URL(`${this.#config.getCurrentCluster()?.server.replace(/\/$/, '')}${path}`);
    for (const [key, value] of Object.entries(call.query ?? {})) if (value) url.searchParams.set(key, value);
    const body = call.body ? JSON.stringify(call.body) : '';
    const options: RequestOptions = {
      method,
      headers: {
        'user-agent': 'sluice-operator',
        'content-type': call.contentType ?? 'application/json',
        'content-length': Buffer.byteLength(body),
      },
    };
    await this.#config.applyToHTTPSOptions(options);
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const timeout = call.timeoutMs ?? REQUEST_TIMEOUT_MS;
      const sent = request(url, { ...options, agent: agentFor(url), signal: this.#signal, timeout }, resolve);
      sent.on('timeout', () => sent.destroy(new Error(`The API server was silent for ${timeout / 1000} s.`)));
      sent.on('error', reject).end(body);
    }).catch(explainProxy);
    const { statusCode: code = 0, headers } = response;
    if (code < 300) return response;
    const asked = Math.min(Number(headers['retry-after']) || 0, LONGEST_ASKED_WAIT_SECONDS);
    this.#notBefore = Math.max(this.#notBefore, Date.now() + asked * 1000);
    const answer = await text(response);
    const failure = headers['content-type'] === 'application/json' ? JSON.parse(answer) : {};
    throw new ApiError({ message: answer.trim(), ...failure, code });
  }
}
