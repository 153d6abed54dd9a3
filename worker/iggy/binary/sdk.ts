// The official SDK connects, logs in, frames requests and finds a cluster's leader. The bodies are written and read
// here instead: the SDK rounds times to milliseconds, and fails a whole poll over one odd header.
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { pathToFileURL } from 'node:url';
import { Fault } from '../../runtime/fault.ts';
import type { IggyCredentials } from '../client.ts';

export interface SdkClient {
  sendCommand(code: number, body: Buffer): Promise<{ readonly data: Buffer }>;
  authenticate(credentials: IggyCredentials): Promise<unknown>;
  getReadStream(): Socket;
  destroy(): void;
  readonly userId?: number;
  readonly connection: NodeJS.EventEmitter & {
    /** From 0.9, a login calls these two to move to a cluster's leader. */
    isConnectedTo?: (host: string, port: number) => boolean;
    redirect?: (host: string, port: number) => Promise<void>;
  };
}

interface SdkConfig {
  readonly transport: 'TCP' | 'TLS';
  readonly options: ConnectionOptions & { readonly highWaterMark: number };
  readonly credentials: IggyCredentials;
  readonly maxResponseFrameSize: number;
  readonly reconnect: { readonly enabled: false };
}

/** `release` is the release of the servers that the SDK can talk to. From 0.9 a send carries XXH3 checksums. */
export type Sdk = {
  readonly getRawClient: (config: SdkConfig) => SdkClient;
} & ({ readonly release: '0.8' } | { readonly release: '0.9'; readonly checksum: (bytes: Buffer) => bigint });

export type Release = Sdk['release'];

export const MATCHING_SDK = 'apache-iggy@0.8 for Iggy 0.8, or apache-iggy@0.10 for Iggy 0.9';

/** Looks for the package as a module at `base` would. */
export async function loadSdk(base = import.meta.url): Promise<Sdk> {
  const require = createRequire(base);
  const version = installedVersion(require);
  if (!/^0\.(8|10)\./.test(version)) throw unusable(`version ${version} of it is not one that Sluice knows`);
  const entry = require.resolve('apache-iggy');
  const { getRawClient } = (await import(pathToFileURL(entry).href)) as Sdk;
  if (version.startsWith('0.8.')) return { release: '0.8', getRawClient };
  // The SDK's own send cannot carry every header unchanged. This is the package that it takes its checksums from.
  const { xxh3 } = createRequire(entry)('@node-rs/xxhash') as { xxh3: { xxh64(bytes: Buffer): bigint } };
  return { release: '0.9', getRawClient, checksum: (bytes) => xxh3.xxh64(bytes) };
}

function installedVersion(require: NodeJS.Require): string {
  try {
    return (require('apache-iggy/package.json') as { version: string }).version;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') throw unusable('it is not installed');
    throw error;
  }
}

function unusable(why: string): Fault {
  return new Fault(
    'IggyUnavailable',
    `An iggy:// address needs the package apache-iggy, and ${why}. Install ${MATCHING_SDK}, beside Sluice (for the image, build it with --build-arg IGGY_SDK_VERSION=<version>). Or set iggy.url to Iggy's HTTP API, such as http://iggy:3000, which needs no package and is the only way to Iggy 0.10.`,
  );
}
