// The access key and the certificate authority are read from the mounted Secrets for every request.
import type { S3Spec } from '../../../crds/s3.ts';
import { Fault } from '../../runtime/fault.ts';
import { missingKeys, type Mounts, readKey } from '../../runtime/mounts.ts';

interface AccessKey {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

export interface Access {
  /** Without a key, the SDK uses its default chain. */
  readonly key: AccessKey | undefined;
  readonly ca: Buffer | undefined;
}

const KEYS = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'] as const;

async function readAccessKey(mounts: Mounts, secret: string): Promise<AccessKey> {
  const found = await mounts('Secret', secret);
  const [accessKeyId, secretAccessKey, sessionToken] = KEYS.map((key) => found.get(key)?.toString().trim());
  if (!accessKeyId || !secretAccessKey)
    throw missingKeys('Secret', secret, found, `the keys ${KEYS[0]} and ${KEYS[1]}, not empty`);
  if (/[^ -~]/.test(accessKeyId + (sessionToken ?? ''))) {
    const message = `In Secret "${secret}", ${KEYS[0]} and ${KEYS[2]} must each be one line of ASCII text.`;
    throw new Fault('CredentialsInvalid', message);
  }
  return { accessKeyId, secretAccessKey, ...(sessionToken && { sessionToken }) };
}

export async function readAccess(
  { credentialsSecretRef, caSecretRef }: S3Spec,
  mounts: Mounts,
): Promise<Access> {
  return {
    key: credentialsSecretRef && (await readAccessKey(mounts, credentialsSecretRef.name)),
    ca: caSecretRef && (await readKey(mounts, 'Secret', caSecretRef)),
  };
}
