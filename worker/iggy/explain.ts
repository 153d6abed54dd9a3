// Both transports explain failures here. The same failure always gives the same text, so that a status does not flap.
// No text of the server's or of Node's is repeated, since it can hold changing addresses, tokens or payloads.
import { NoReply, ReplyTooLarge } from '../runtime/http.ts';
import { type IggyCredentials, IggyError, type IggyOptions } from './client.ts';
import { type Advice, MalformedReply, UnexpectedAnswer } from './transport.ts';

export const LOG_IN = 'log in';
const CHECK_SERVER = 'Check that Iggy is running and that the network lets this address be reached.';
const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)|CERT_(UNTRUSTED|SIGNATURE)|INVALID_CA/;

/** `attempt` completes "Could not ...". Errors that are not about the exchange are returned as they are. */
export function explainFailure(
  error: unknown,
  attempt: string,
  options: IggyOptions,
  advice: Advice,
): unknown {
  const failure = (cause: string, kind: IggyError['kind'] = 'unavailable'): IggyError =>
    new IggyError(kind, `Could not ${attempt} at ${options.url}: ${cause}`);
  if (error instanceof NoReply) return failure(whyNoReply(error, attempt, options, advice));
  if (error instanceof ReplyTooLarge) return failure('the reply is too large to read.');
  if (error instanceof UnexpectedAnswer) return failure(error.message, error.kind);
  if (!(error instanceof MalformedReply)) return error;
  return failure(`the reply cannot be read, as ${error.message}. ${advice.wrongRelease}`);
}

function whyNoReply({ code, wasCut }: NoReply, attempt: string, options: IggyOptions, hints: Advice): string {
  const { listener, wrongPort } = hints;
  // A port that speaks another protocol answers with nonsense, with silence or by hanging up.
  const advice = attempt === LOG_IN ? wrongPort : CHECK_SERVER;
  if (wasCut) return `the connection was cut. ${advice}`;
  if (code.startsWith('HPE_')) return `the reply is not HTTP. ${wrongPort}`;
  if (code === 'EPROTO' || code.startsWith('ERR_SSL_')) return `the TLS handshake failed. ${wrongPort}`;
  if (UNTRUSTED.test(code)) {
    return options.ca === undefined
      ? "the server's certificate is not trusted. Name the authority that signed it in iggy.caSecretRef."
      : "the server's certificate is not signed by the authority in iggy.caSecretRef. Put the right one there, in PEM form.";
  }
  switch (code) {
    case 'CLOSED':
      return 'the client was closed.';
    case 'REPLY_TIMEOUT':
      return `there was no whole reply within ${options.requestTimeoutMs / 1000} s. ${advice}`;
    case 'CONNECT_TIMEOUT':
      return `there was no connection within ${options.connectTimeoutMs / 1000} s. ${CHECK_SERVER} ${wrongPort}`;
    case 'ECONNREFUSED':
      return `the connection was refused. Check that Iggy is running, and that ${listener}.`;
    case 'ENOTFOUND':
    case 'EAI_AGAIN':
      return 'the host name was not found. Check iggy.url; a Service in another namespace is <service>.<namespace>.';
    case 'ERR_PROXY_TUNNEL':
    case 'ERR_PROXY_INVALID_CONFIG':
      return 'the proxy gave no connection. Check HTTPS_PROXY and HTTP_PROXY, or list this host in NO_PROXY.';
    case 'ERR_TLS_CERT_ALTNAME_INVALID':
      return "the server's certificate is for another host name. Use a name that it lists in iggy.url.";
    case 'CERT_HAS_EXPIRED':
    case 'CERT_NOT_YET_VALID':
      return "the server's certificate has expired or is not valid yet. Renew it, or check the clock.";
    default:
      return `the connection failed (${code}). ${CHECK_SERVER}`;
  }
}

export function refusedLogin(
  { url, secretName }: IggyOptions,
  credentials: IggyCredentials,
  inactive: boolean,
): IggyError {
  const named = secretName === undefined ? '' : ` ${quoted(secretName)}`;
  const secret = `the Secret${named} of iggy.credentialsSecretRef`;
  const cause = inactive
    ? 'the user is inactive. Activate it in Iggy.'
    : 'token' in credentials
      ? `the personal access token is wrong or has expired. Put a valid one in ${secret}.`
      : `Iggy does not accept user ${quoted(credentials.username)} with this password. Correct them in ${secret}.`;
  return new IggyError('loginFailed', `Could not ${LOG_IN} at ${url}: ${cause}`);
}

export function describeUser(credentials: IggyCredentials, id?: number | bigint): string {
  return 'token' in credentials
    ? `the token's owner${id === undefined ? '' : ` (user id ${id})`}`
    : `user ${quoted(credentials.username)}`;
}

export function quoted(name: string): string {
  return JSON.stringify(name);
}
