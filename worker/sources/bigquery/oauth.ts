// This identity gets OAuth tokens from a Secret, which it reads for every call. No message quotes a value.
import { z } from 'zod';
import { type Identity, type Token, TokenCache } from '../../google/identity.ts';
import { jsonOf } from '../../google/rest.ts';
import { Fault } from '../../runtime/fault.ts';
import { HttpEndpoint } from '../../runtime/http.ts';
import { missingKeys, type Mounts } from '../../runtime/mounts.ts';

const KEYS = ['access_token', 'refresh_token', 'client_id', 'client_secret'] as const;
const WANTED =
  'the keys refresh_token, client_id and client_secret, or the key access_token alone, not empty';
const HEADER_TEXT = /^[!#-~]*$/;

const grant = z.object({ access_token: z.string().regex(HEADER_TEXT), expires_in: z.number() });
const refusal = z.object({ error: z.string().regex(/^[a-z_]+$/) });

export function oauthIdentity(secret: string, mounts: Mounts, tokenUrl: URL, timeoutMs: number): Identity {
  const tokens = new TokenCache();
  const endpoint = new HttpEndpoint({
    url: tokenUrl.origin,
    connectTimeoutMs: timeoutMs,
    requestTimeoutMs: timeoutMs,
  });

  function valueOf(keys: ReadonlyMap<string, Buffer>, key: string): string {
    const value = new TextDecoder().decode(keys.get(key)).trim();
    if (HEADER_TEXT.test(value)) return value;
    throw new Fault(
      'CredentialsInvalid',
      `The key ${key} of Secret "${secret}" must hold the value alone, in UTF-8, with no quotes or spaces.`,
    );
  }

  async function refresh(form: string): Promise<Token> {
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const path = tokenUrl.pathname + tokenUrl.search;
    const answer = await endpoint
      .request({ method: 'POST', path, headers, body: form, ifStale: 'avoid' })
      .then(jsonOf, () => undefined);
    const { data } = grant.safeParse(answer);
    if (data) return { value: data.access_token, seconds: data.expires_in };
    const code = refusal.safeParse(answer).data?.error;
    throw new Fault(
      'Unauthenticated',
      code
        ? `Google refuses the refresh token in Secret "${secret}" (${code}). See whether it has expired or was revoked, and whether it belongs to this client_id and client_secret.`
        : `${tokenUrl.origin} gives no access token. Check the workers' egress and DNS.`,
      { transient: code === undefined },
    );
  }

  return {
    advice: `An access token lasts an hour: put a new one in Secret "${secret}", or a refresh_token with its client_id and client_secret.`,
    async headers() {
      const keys = await mounts('Secret', secret);
      const [accessToken, refresh_token, client_id, client_secret] = KEYS.map((key) => valueOf(keys, key));
      if (accessToken && !refresh_token) return { authorization: `Bearer ${accessToken}` };
      if (!refresh_token || !client_id || !client_secret) throw missingKeys('Secret', secret, keys, WANTED);
      const form = new URLSearchParams({
        grant_type: 'refresh_token',
        refresh_token,
        client_id,
        client_secret,
      }).toString();
      return tokens.headers(form, () => refresh(form));
    },
    member: async () => undefined,
    forget: () => tokens.forget(),
  };
}
