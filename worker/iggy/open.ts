// This module opens the Iggy client that a spec asks for, with credentials from the mounted Secrets.
import { timerMillis } from '../../crds/fields.ts';
import type { IggyConnection, RetrySpec } from '../../crds/pipeline.ts';
import type { IggyClient, IggyCredentials } from './client.ts';
import { connectIggy } from './connect.ts';
import { missingKeys, type Mounts, readKey } from '../runtime/mounts.ts';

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
