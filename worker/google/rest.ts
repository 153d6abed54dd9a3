// This client calls BigQuery's REST API, and handles the failures that mean the same for every call.
import { z } from 'zod';
import { timerMillis } from '../../crds/fields.ts';
import { Fault, messageOf } from '../runtime/fault.ts';
import { HttpEndpoint, type Reply } from '../runtime/http.ts';
import { requestRefused, unauthenticated } from './access.ts';
import { type Identity, identityOf, type IdentityOptions } from './identity.ts';

interface RestRequest {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  /** The path has the segments below /bigquery/v2, not yet escaped. */
  readonly path: readonly string[];
  /** The verb names a custom method, and follows the path after a colon. */
  readonly verb?: string;
  readonly query?: Record<string, string>;
  readonly headers?: Record<string, string>;
  readonly body?: object;
}

export interface RestReply {
  readonly ok: boolean;
  readonly status: number;
  readonly body: unknown;
  /** This is Google's error message, which is empty after a success. */
  readonly errorText: string;
}

const errorBody = z.object({
  error: z.object({ message: z.string(), errors: z.array(z.object({ reason: z.string() })).optional() }),
});

/** Returns undefined if the body is not JSON. */
export function jsonOf({ body }: Reply): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}

export function openRest(options: IdentityOptions, identity = identityOf(options)): RestClient {
  const { environment, spec } = options;
  return new RestClient(
    environment.SLUICE_BIGQUERY_API_URL,
    identity,
    timerMillis(spec.retry.requestTimeout),
  );
}

export class RestClient {
  readonly identity: Identity;
  private readonly url: URL;
  private readonly endpoint: HttpEndpoint;

  constructor(url: URL, identity: Identity, timeoutMs: number) {
    this.url = url;
    this.identity = identity;
    this.endpoint = new HttpEndpoint({
      url: url.href,
      connectTimeoutMs: timeoutMs,
      requestTimeoutMs: timeoutMs,
    });
  }

  /** Throws a Fault for an outage, a spent quota, a refused token, and a 403 that is not about a permission. */
  async call(request: RestRequest): Promise<RestReply> {
    const reply = await this.exchange(request);
    const { status } = reply;
    const body = jsonOf(reply);
    if (status === 204 || (status < 300 && body !== undefined))
      return { ok: true, status, body, errorText: '' };

    const error = errorBody.safeParse(body).data?.error;
    const errorText = error?.message ?? `HTTP status ${status}, and not in JSON`;
    const reason = error?.errors?.[0]?.reason;
    if (status === 401) throw await unauthenticated(this.identity);
    if (status === 429 || reason === 'rateLimitExceeded' || reason === 'quotaExceeded') {
      throw new Fault('QuotaExceeded', `A BigQuery quota is spent: ${errorText}`, { transient: true });
    }
    if (status === 403 && reason && !['accessDenied', 'forbidden'].includes(reason))
      throw requestRefused(reason, errorText);
    if (!error || status >= 499 || status === 408) throw this.unavailable(errorText);
    return { ok: false, status, body, errorText };
  }

  close(): void {
    this.endpoint.close();
  }

  private async exchange({ method, path, verb, query, headers, body }: RestRequest): Promise<Reply> {
    const resource = path.map(encodeURIComponent).join('/') + (verb ? `:${verb}` : '');
    const request = {
      method,
      path: `/bigquery/v2/${resource}${query ? `?${new URLSearchParams(query).toString()}` : ''}`,
      headers: { ...(await this.identity.headers()), ...headers },
      body: body && JSON.stringify(body),
    };
    return this.endpoint.request(request).catch((error: unknown) => {
      throw this.unavailable(messageOf(error));
    });
  }

  private unavailable(cause: string): Fault {
    return new Fault(
      'DestinationUnavailable',
      `BigQuery's API at ${this.url.origin} is not available: ${cause}`,
      { transient: true },
    );
  }
}
