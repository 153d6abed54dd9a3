// This module turns a failure into a Fault.
import type { Reason } from '../../../crds/reasons.ts';
import type { ScopeDBSpec } from '../../../crds/scopedb.ts';
import { Fault } from '../../runtime/fault.ts';
import type { Message } from '../../iggy/client.ts';
import type { NoReply } from '../../runtime/http.ts';
import { withoutValues } from '../../rows/table/refusal.ts';
import type { Failure } from './answer.ts';
import { formatTable } from './table.ts';

const CHECK_ENDPOINT = 'Check scopedb.endpoint, and that the network lets it be reached.';

export function whyNoReply({ code, wasCut }: NoReply): string {
  if (wasCut) return 'the connection was cut';
  if (code === 'CONNECT_TIMEOUT') return 'there was no connection within retry.connectTimeout';
  if (code === 'REPLY_TIMEOUT') return 'there was no reply within retry.requestTimeout';
  if (/CERT|UNABLE_TO_VERIFY/.test(code))
    return `the server's certificate is not trusted (${code}; a private authority goes in scopedb.caSecretRef)`;
  return `the connection failed (${code})`;
}

function diagnose({ status, definite, errorText }: Failure, spec: ScopeDBSpec): [Reason, advice: string] {
  if (status === undefined) return ['DestinationUnavailable', CHECK_ENDPOINT];
  if (status === 429) return ['QuotaExceeded', 'If this lasts, lower batch.maxInFlight or add capacity.'];
  if (status === 408 || status >= 500) return ['DestinationUnavailable', 'If this lasts, ask ScopeDB why.'];
  if (status >= 300 && status < 400)
    return ['WriteRefused', 'Sluice follows no redirect: put the final address in scopedb.endpoint.'];
  if (status === 401) {
    const ref = spec.apiKeySecretRef;
    return [
      'Unauthenticated',
      ref ? `Put a valid API key in Secret "${ref.name}".` : 'Name an API key in scopedb.apiKeySecretRef.',
    ];
  }
  if (status === 403)
    return ['PermissionDenied', "The API key needs to read the table's definition and to append rows."];
  if (!definite || errorText === undefined)
    return ['DestinationUnavailable', "Check that scopedb.endpoint leads to ScopeDB's 0.5 HTTP API."];
  if (status === 404) return ['TableNotFound', 'Create the table, or correct its name in spec.scopedb.'];
  return ['WriteRefused', 'The rows wait until it accepts them.'];
}

/** Explains a failure that no row can have caused. `messages` are those of the request. */
export function explain(
  failure: Failure,
  attempt: 'read' | 'write to',
  spec: ScopeDBSpec,
  messages: readonly Message[] = [],
): Fault {
  const { summary, errorText, status, retryAfterMs } = failure;
  const [reason, advice] = diagnose(failure, spec);
  const said = errorText ? ` It said: ${withoutValues(errorText, messages)}` : '';
  return new Fault(
    reason,
    `Could not ${attempt} table ${formatTable(spec)} at ${spec.endpoint}: ${summary}. ${advice}${said}`,
    {
      transient: reason === 'DestinationUnavailable' || reason === 'QuotaExceeded' || status === 409,
      retryAfterMs,
    },
  );
}
