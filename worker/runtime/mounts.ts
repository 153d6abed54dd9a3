// The Secrets and ConfigMaps that a resource refers to. They are read at each use, so a change needs no restart.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Fault } from './fault.ts';

export type MountKind = 'Secret' | 'ConfigMap';

/** Reads the keys of one object. It gives none if the object does not exist, since that is how the kubelet mounts a missing one. */
export type Mounts = (kind: MountKind, name: string) => Promise<ReadonlyMap<string, Buffer>>;

export function mountsInFolder(root: string): Mounts {
  return async (kind, name) => {
    const folder = join(root, `${kind.toLowerCase()}s`, name);
    const entries = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') return [];
      throw error;
    });
    // Names that begin with ".." are the kubelet's means of swapping all keys at once.
    const keys = entries.filter((key) => !key.startsWith('..'));
    return new Map(
      await Promise.all(keys.map(async (key) => [key, await readFile(join(folder, key))] as const)),
    );
  };
}

export function missingKeys(
  kind: MountKind,
  name: string,
  found: ReadonlyMap<string, Buffer>,
  wanted: string,
): Fault {
  return new Fault(
    `${kind}Missing`,
    found.size === 0
      ? `${kind} "${name}" does not exist or is empty. Create it in the sink's namespace, with ${wanted}.`
      : `${kind} "${name}" needs ${wanted}, but has only: ${[...found.keys()].sort().join(', ')}.`,
  );
}

export async function readKey(
  mounts: Mounts,
  kind: MountKind,
  ref: { name: string; key: string },
): Promise<Buffer> {
  const keys = await mounts(kind, ref.name);
  const value = keys.get(ref.key);
  if (!value) throw missingKeys(kind, ref.name, keys, `the key ${ref.key}`);
  return value;
}
