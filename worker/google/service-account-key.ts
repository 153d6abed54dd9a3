// This module reads the key that a spec names. Other types of credential file can make Google's library read any file
// or call any address, so the file never reaches the library: three fields are taken from it. No message quotes it.
import { createPrivateKey } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import type { GoogleCredentials } from '../../crds/bigquery.ts';
import { Fault } from '../runtime/fault.ts';
import { type Mounts, readKey } from '../runtime/mounts.ts';

const HOW_TO_GET_ONE = 'Use the JSON file that `gcloud iam service-accounts keys create` writes.';
const HOW_TO_CONVERT =
  `${HOW_TO_GET_ONE} Or convert this one, with the KEY_ID from \`gcloud iam service-accounts keys list\`: ` +
  'openssl pkcs12 -in key.p12 -passin pass:notasecret -nocerts -nodes -legacy | openssl pkey | ' +
  `jq -Rs '{type: "service_account", client_email: "EMAIL", private_key_id: "KEY_ID", private_key: .}' > key.json`;

const keyFile = z.object({
  type: z.literal('service_account'),
  client_email: z.string().regex(/^[\w.+-]+@[\w.-]+$/),
  private_key: z.string(),
  private_key_id: z.string().min(1),
});

function describeSource({ secretRef, file, env }: GoogleCredentials): string {
  if (secretRef) return `The key ${secretRef.key} of Secret "${secretRef.name}"`;
  return file === undefined ? `The environment variable ${env}` : `The file ${file}`;
}

function invalid(source: GoogleCredentials, problem: string, remedy = HOW_TO_GET_ONE): Fault {
  return new Fault('CredentialsInvalid', `${describeSource(source)} ${problem}. ${remedy}`);
}

export async function readKeyFile(source: GoogleCredentials, mounts: Mounts): Promise<Buffer> {
  if (source.secretRef) return readKey(mounts, 'Secret', source.secretRef);
  if (source.file !== undefined) {
    return readFile(source.file).catch(({ code }: NodeJS.ErrnoException) => {
      throw invalid(source, code === 'ENOENT' ? 'does not exist' : `cannot be read (${code})`);
    });
  }
  const text = process.env[source.env!];
  if (text === undefined) throw invalid(source, 'is not set');
  return Buffer.from(text);
}

function parseJson(source: GoogleCredentials, bytes: Buffer): unknown {
  const text = new TextDecoder().decode(bytes).trim();
  try {
    return JSON.parse(text);
  } catch {
    if (text === '') throw invalid(source, 'is empty');
    if (/^e[wy][\w+/=\s]+$/.test(text))
      throw invalid(source, 'is base64, not JSON: it was encoded once too often');
    if (bytes[0] === 0x30 && bytes[1] === 0x82)
      throw invalid(source, 'is a .p12 key, not JSON', HOW_TO_CONVERT);
    throw invalid(source, 'is not JSON in UTF-8');
  }
}

export function parseKeyFile(source: GoogleCredentials, bytes: Buffer): z.output<typeof keyFile> {
  const { data, error } = keyFile.safeParse(parseJson(source, bytes));
  if (error) {
    const fields = error.issues.map(({ path }) => String(path[0] ?? 'type'));
    throw invalid(
      source,
      fields.includes('type')
        ? 'does not have "type": "service_account", which is the only type that Sluice takes from a spec'
        : `has no valid ${fields.join(', ')}`,
    );
  }
  try {
    createPrivateKey(data.private_key);
  } catch {
    throw invalid(source, 'has a private_key that is not a PEM private key; its line breaks may be damaged');
  }
  return data;
}
