// This module reads ScopeDB's replies, and above all decides whether a request can have been stored.
import { z } from 'zod';
import type { Reply } from '../../runtime/http.ts';

export interface Failure {
  /** After a definite failure nothing was stored, and nothing will be. */
  readonly definite: boolean;
  /** There is no status if no reply came. */
  readonly status?: number;
  /** The summary says what happened. It never changes with the attempt, and never quotes a row. */
  readonly summary: string;
  /** This is the server's own message, which may change and may quote a row. */
  readonly errorText?: string;
  readonly retryAfterMs?: number;
  /** The errors are keyed by line number. They are given only if the server says that the list is complete. */
  readonly rowErrors?: ReadonlyMap<number, string>;
}

export type Answer = { readonly body: unknown } | { readonly failure: Failure };

/** An error code that comes with any other status than its own proves nothing. */
const STATUS_OF_CODE = new Map([
  ['bad_request', 400],
  ['not_found', 404],
  ['method_not_allowed', 405],
  ['request_timeout', 408],
  ['conflict', 409],
  ['precondition_failed', 412],
  ['too_many_requests', 429],
  ['internal_server_error', 500],
  ['service_unavailable', 503],
]);
/** A gateway gives these instead of passing a request on, so they are definite in any form. */
const GATEWAY_REFUSALS = [301, 302, 307, 308, 401, 403, 413, 429];

/** The 0.5 API sends no such details. Earlier servers do. */
const details = z.object({
  status: z.string().optional(),
  row_errors: z
    .array(z.object({ row_index: z.int(), column: z.string().nullish(), message: z.string() }))
    .default([])
    .catch([]),
  row_errors_truncated: z.boolean().default(false).catch(true),
});
const serverError = z.object({
  code: z.string(),
  message: z.string(),
  details: details.optional().catch(undefined),
});
const errorBody = z.union([z.object({ error: serverError }).transform(({ error }) => error), serverError]);

/** Returns undefined unless the body is JSON. A server may echo the key, which must reach no log or dead letter. */
function parseBody({ body }: Reply, key: string | undefined): unknown {
  try {
    return JSON.parse(body.toString(), (name, value: unknown) =>
      key && name === 'message' && typeof value === 'string' ? value.replaceAll(key, '(the key)') : value,
    );
  } catch {
    return undefined;
  }
}

/** The header holds seconds or a date. */
function retryAfterMs(header = ''): number {
  return Math.max(0, /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()) || 0;
}

function completeRowErrors(list: z.output<typeof details> | undefined): Failure['rowErrors'] {
  if (list?.status !== 'rejected' || list.row_errors_truncated) return undefined;
  return new Map(
    list.row_errors.map(({ row_index, column, message }) => [
      row_index,
      column ? `${column}: ${message}` : message,
    ]),
  );
}

export function readReply(reply: Reply, key: string | undefined): Answer {
  const { status, headers } = reply;
  const body = parseBody(reply, key);
  if (status === 200) return { body };
  const error = errorBody.safeParse(body).data;
  const isConsistent =
    (STATUS_OF_CODE.get(error?.code ?? '') ?? status) === status && error?.details?.status !== 'unknown';
  const isRefusal = error ? status >= 400 && status < 500 : false;
  return {
    failure: {
      definite: isConsistent && (isRefusal || GATEWAY_REFUSALS.includes(status)),
      status,
      summary: `the server answered HTTP ${status}${error ? '' : ', not in the form of a ScopeDB error'}`,
      errorText: error?.message,
      retryAfterMs: retryAfterMs(headers['retry-after']),
      rowErrors: completeRowErrors(error?.details),
    },
  };
}

/** Checks that a reply of 200 counts as many rows as the request had. */
export function countFailure(body: unknown, rows: number): Failure | undefined {
  const count = z.object({ num_rows_inserted: z.number() }).safeParse(body).data?.num_rows_inserted;
  if (count === rows) return undefined;
  const summary =
    count === undefined ? 'the reply has no count of rows' : 'the reply has a wrong count of rows';
  return { definite: false, summary };
}
