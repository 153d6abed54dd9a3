// This module says what the statuses of Iggy's HTTP API mean.
import type { Reply } from '../../runtime/http.ts';
import { type Advice, Refusal, type RefusalKind, UnexpectedAnswer } from '../transport.ts';
import { errorCode } from './replies.ts';

export const ADVICE: Advice = {
  listener: 'its HTTP API is enabled and listens on this address (port 3000 by default)',
  wrongPort:
    "Check that the address is that of Iggy's HTTP API (port 3000 by default) and not its TCP port (8090), and whether it needs http or https.",
  wrongRelease:
    "Sluice knows the HTTP API of Iggy 0.8 to 0.10: check the server's release, and that iggy.url leads to that API.",
};
const CHECK_NODES =
  'Iggy does not accept the login that it has just given: check that all its nodes have the same http.jwt secrets and the same time.';
const CHECK_URL = "Check that iggy.url leads straight to Iggy's HTTP API (port 3000 by default).";

const REFUSALS = new Map<number | string, RefusalKind>([
  [403, 'forbidden'],
  [404, 'absent'],
  ['invalid_offset', 'invalidOffset'],
  ['topic_name_already_exists', 'exists'],
  ['unsupported_option_key', 'unknownOption'],
]);
/** Iggy gives the status 400 to failures of its disks and shards, and to a topic that is being changed. */
const TRANSIENT_CODES =
  /^(cannot_|shard_|transient_|lifecycle_busy|history_unavailable|not_primary|request_too_old)/;

/** `user` names who asked. A login has no user yet, so Iggy's answer to it is not taken for a Refusal. */
export function failureOf({ status, body }: Reply, user?: string): Refusal | UnexpectedAnswer {
  if (status === 413) return new Refusal('tooLarge');
  const code = errorCode(body);
  // A proxy's own 404 or 403, as while it has no route to the server, says nothing about what Iggy holds.
  const refusal = code && user && (REFUSALS.get(status) ?? REFUSALS.get(code));
  if (refusal) return new Refusal(refusal, user);
  const answer = code ? `HTTP ${status} (${code})` : `HTTP ${status}`;
  if (status === 401) return new UnexpectedAnswer('loginFailed', answer, CHECK_NODES);
  const isTransient = status >= 500 || [408, 409, 429].includes(status) || TRANSIENT_CODES.test(code ?? '');
  if (isTransient) return new UnexpectedAnswer('unavailable', answer);
  return new UnexpectedAnswer('refused', answer, code || status === 422 ? undefined : CHECK_URL);
}
