// This module opens the Iggy client that a spec asks for, with credentials from the mounted Secrets.
import { timerMillis } from '../../crds/fields.ts';
import type { IggyConnection, RetrySpec } from '../../crds/pipeline.ts';
import { missingKeys, type Mounts, readKey } from '../runtime/mounts.ts';
import { loadSdk } from './binary/sdk.ts';
import { binaryTransport } from './binary/transport.ts';
import { Calls } from './calls.ts';
import type { IggyClient, IggyCredentials, IggyOptions } from './client.ts';
import { HttpTransport } from './http/transport.ts';

/** The client does no I/O until its first call. */
export function connectIggy(options: IggyOptions): IggyClient {
  const isBinary = options.url.startsWith('iggy');
  return new Calls(isBinary ? binaryTransport(options, loadSdk) : new HttpTransport(options));
}

async function readCredentials(mounts: Mounts, secret: string): Promise<IggyCredentials> {
  const keys = await mounts('Secret', secret);
  // `echo` and editors end a value with a line break. Spaces may belong to a password.
  const [username, password, token] = ['username', 'password', 'token'].map((key) =>
    new TextDecoder().decode(keys.get(key)).replace(/[\r\n]+$/, ''),
  );
  if (token) return { token: token.trim() };
  if (username && password) return { username: username.trim(), password };
  throw missingKeys('Secret', secret, keys, 'the keys username and password, or the key token, not empty');
}

export function openIggy(
  { iggy, retry }: { iggy: IggyConnection; retry: RetrySpec },
  mounts: Mounts,
): IggyClient {
  const { url, credentialsSecretRef, caSecretRef } = iggy;
  return connectIggy({
    url,
    credentials: () => readCredentials(mounts, credentialsSecretRef.name),
    secretName: credentialsSecretRef.name,
    ca: caSecretRef && (() => readKey(mounts, 'Secret', caSecretRef)),
    connectTimeoutMs: timerMillis(retry.connectTimeout),
    requestTimeoutMs: timerMillis(retry.requestTimeout),
  });
}
