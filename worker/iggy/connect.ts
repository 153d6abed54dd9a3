import { loadSdk } from './binary/sdk.ts';
import { binaryTransport } from './binary/transport.ts';
import { Calls } from './calls.ts';
import type { IggyClient, IggyOptions } from './client.ts';
import { HttpTransport } from './http/transport.ts';

/** The client does no I/O until its first call. */
export function connectIggy(options: IggyOptions): IggyClient {
  return new Calls(
    options.url.startsWith('iggy') ? binaryTransport(options, loadSdk) : new HttpTransport(options),
  );
}
