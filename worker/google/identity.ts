// The worker authenticates to Google with a service account key, or else with Application Default Credentials.
import { sign } from 'node:crypto';
import type { GoogleAuth } from 'google-auth-library';
import type { GoogleCredentials } from '../../crds/bigquery.ts';
import { timerMillis } from '../../crds/fields.ts';
import type { RetrySpec } from '../../crds/pipeline.ts';
import { Fault, messageOf } from '../runtime/fault.ts';
import type { Mounts } from '../runtime/mounts.ts';
import { within } from '../runtime/timeout.ts';
import type { GoogleEnvironment } from './endpoints.ts';
import { parseKeyFile, readKeyFile } from './service-account-key.ts';

const SCOPE = 'https://www.googleapis.com/auth/cloud-platform';
const KEY_TOKEN_SECONDS = 3600;
const RENEW_EARLY_SECONDS = 300;

export interface Identity {
  /** Returns the headers that authorise one call, or throws a Fault. */
  headers(): Promise<Record<string, string>>;
  /** Returns the identity's name in an IAM policy, such as serviceAccount:EMAIL, if it is known. */
  member(): Promise<string | undefined>;
  /** Drops the cached token, after Google has refused it. */
  forget(): void;
  /** This text replaces the usual advice about a refused token, which is to check the account and its key. */
  readonly advice?: string;
}

export interface Token {
  readonly value: string;
  readonly seconds: number;
}

/** Keeps a token until it is about to expire, or until the secret that it was made from changes. */
export class TokenCache {
  private current: { secret: string; renewAt: number; token: Promise<Token> } | undefined;

  async headers(secret: string, obtain: () => Promise<Token>): Promise<Record<string, string>> {
    if (this.current?.secret !== secret || Date.now() >= this.current.renewAt) {
      const entry = (this.current = { secret, renewAt: Infinity, token: obtain() });
      entry.token.then(
        ({ seconds }) => (entry.renewAt = Date.now() + (seconds - RENEW_EARLY_SECONDS) * 1000),
        () => (entry.renewAt = 0),
      );
    }
    return { authorization: `Bearer ${(await this.current.token).value}` };
  }

  forget(): void {
    this.current = undefined;
  }
}

/** The key is read for every call, so a rotated one needs no restart. Google takes a JWT signed with it as a token. */
export function keyIdentity(source: GoogleCredentials, mounts: Mounts): Identity {
  const tokens = new TokenCache();

  async function signToken(file: Buffer): Promise<Token> {
    const { client_email: email, private_key: key, private_key_id: keyId } = parseKeyFile(source, file);
    const iat = Math.floor(Date.now() / 1000);
    const claims = { iss: email, sub: email, scope: SCOPE, iat, exp: iat + KEY_TOKEN_SECONDS };
    const text = [{ alg: 'RS256', typ: 'JWT', kid: keyId }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    const signature = sign('sha256', Buffer.from(text), key).toString('base64url');
    return { value: `${text}.${signature}`, seconds: KEY_TOKEN_SECONDS };
  }

  return {
    async headers() {
      const file = await readKeyFile(source, mounts);
      return tokens.headers(file.toString(), () => signToken(file));
    },
    member: async () =>
      `serviceAccount:${parseKeyFile(source, await readKeyFile(source, mounts)).client_email}`,
    forget: () => tokens.forget(),
  };
}

/** With `projectId`, the library does not run gcloud to find one. Only this identity loads the library. */
export function defaultIdentity(
  projectId: string,
  timeoutMs: number,
  kubernetesAccount = 'NAMESPACE/ACCOUNT',
): Identity {
  let current: Promise<GoogleAuth> | undefined;

  function ask<T>(question: (auth: GoogleAuth) => Promise<T>): Promise<T> {
    current ??= import('google-auth-library').then(({ gcpMetadata, GoogleAuth }) => {
      // The library would remember for ever that a metadata server did not answer in the pod's first seconds.
      gcpMetadata.resetIsAvailableCache();
      return Object.assign(new GoogleAuth({ scopes: [SCOPE], projectId }), { useJWTAccessWithScope: true });
    });
    return current.then((auth) => within(timeoutMs, question(auth)));
  }

  return {
    async headers() {
      try {
        return Object.fromEntries(await ask((auth) => auth.getRequestHeaders()));
      } catch (error) {
        current = undefined;
        // A syntax error quotes the file.
        const cause =
          error instanceof SyntaxError ? 'the credential file is not JSON' : messageOf(error).split('\n')[0];
        throw new Fault(
          'Unauthenticated',
          `Application Default Credentials gave no token (${cause}). Set up Workload Identity, or name a key in spec.bigquery.credentials.`,
          { transient: true },
        );
      }
    },
    async member() {
      const email = (await ask((auth) => auth.getCredentials()).catch(() => undefined))?.client_email;
      // For a Kubernetes account that is linked to no IAM account, GKE gives the name of the identity pool.
      return (
        email && `serviceAccount:${email}${email.endsWith('.svc.id.goog') ? `[${kubernetesAccount}]` : ''}`
      );
    },
    forget: () => (current = undefined),
  };
}

export interface IdentityOptions {
  readonly spec: {
    readonly bigquery: { readonly projectId: string; readonly credentials?: GoogleCredentials | undefined };
    readonly retry: RetrySpec;
  };
  readonly mounts: Mounts;
  readonly environment: GoogleEnvironment;
}

export function identityOf({ spec, mounts, environment }: IdentityOptions): Identity {
  const { credentials, projectId } = spec.bigquery;
  if (credentials) return keyIdentity(credentials, mounts);
  return defaultIdentity(
    projectId,
    timerMillis(spec.retry.requestTimeout),
    environment.SLUICE_SERVICE_ACCOUNT,
  );
}
