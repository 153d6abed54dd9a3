// A decoder puts a message's payload into INPUT, as JSON if it has another format.
import { isUtf8 } from 'node:buffer';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Fault } from '../../runtime/fault.ts';
import { unpack } from './compression.ts';
import type { RowsSpec } from '../../../crds/rows.ts';
import type { Page } from '../../iggy/page.ts';
import { type Mounts, readKey } from '../../runtime/mounts.ts';
import type { KnownType } from '../evolve/columns.ts';
import type { NumberOf } from '../scan/strings.ts';
import type { Rejection } from '../../state/rejection.ts';
import { copyIn, MAX_MESSAGE_BYTES, memory, viewOf } from '../cells/memory.ts';
import { OVERSIZED } from '../cells/refusal.ts';

const { view } = memory;

/** Small payloads may unpack to a lot, so work on a whole page lets other work run each time it has decoded this much. */
const BYTES_BETWEEN_YIELDS = 8 * 1024 * 1024;

export interface Decoder {
  /** Writes at most MAX_MESSAGE_BYTES at `to`, and returns their end. */
  (source: DataView, start: number, end: number, to: number): number | Rejection;
  readonly numberOf?: NumberOf | undefined;
  /** For payloads that carry their types, this gives the type of the documents that were decoded last. */
  readonly knownType?: (() => KnownType | undefined) | undefined;
  /** Each hashed column has a key here. The keys come with the decoder, since both are read from mounts. */
  readonly hmacKeys?: ReadonlyMap<string, Buffer> | undefined;
}

export const copyPayload: Decoder = copyIn;

export class PageLoader {
  readonly page: Page;
  private readonly payloads: DataView;
  private readonly decode: Decoder;
  private bytesSinceYield = 0;

  constructor(page: Page, decode: Decoder) {
    this.page = page;
    this.payloads = viewOf(page.payloads);
    this.decode = decode;
  }

  get shouldYield(): boolean {
    return this.bytesSinceYield > BYTES_BETWEEN_YIELDS;
  }

  /** Lets other work run, which may overwrite the shared memory. */
  yieldTurn(): Promise<void> {
    this.bytesSinceYield = 0;
    return nextTurn();
  }

  payload(index: number): Buffer {
    return this.page.payloads.subarray(this.page.payloadStart(index), this.page.payloadEnd(index));
  }

  /** Returns where the payload ends. A message past the limit is refused without being copied. */
  load(index: number, to: number): number | Rejection {
    const start = this.page.payloadStart(index);
    const end = this.page.payloadEnd(index);
    if (end - start > MAX_MESSAGE_BYTES) return OVERSIZED;
    const loaded = this.decode(this.payloads, start, end, to);
    if (typeof loaded === 'number') view.setUint8(loaded, 0);
    // A payload may also fail only after much of it has been unpacked.
    this.bytesSinceYield += typeof loaded === 'number' ? loaded - to : MAX_MESSAGE_BYTES;
    return loaded;
  }
}

/** Returns a decoder that passes each payload through `unwrap` first. */
export function withUnwrap(decode: Decoder, unwrap: (payload: Buffer) => Buffer | Rejection): Decoder {
  const load: Decoder = (source, start, end, to) => {
    const inner = unwrap(Buffer.from(source.buffer, source.byteOffset + start, end - start));
    if (!Buffer.isBuffer(inner)) return inner;
    return inner.length > MAX_MESSAGE_BYTES ? OVERSIZED : decode(viewOf(inner), 0, inner.length, to);
  };
  return Object.assign(load, decode);
}

/** A format's library is loaded only by a worker that reads it. */
async function formatSource({ protobuf, avro }: RowsSpec, mounts: Mounts): Promise<() => Promise<Decoder>> {
  if (protobuf) return (await import('./protobuf.ts')).protobufSource(protobuf, mounts);
  if (avro) return (await import('./avro.ts')).avroSource(avro, mounts);
  return () => Promise.resolve(copyPayload);
}

/** A line break at the end of a key is taken to come from the editor or the `echo` that made its file. */
async function readHmacKeys({ columns = [] }: RowsSpec, mounts: Mounts): Promise<Map<string, Buffer>> {
  const keys = new Map<string, Buffer>();
  for (const { name, hmacSecretRef: ref } of columns) {
    if (!ref) continue;
    const file = await readKey(mounts, 'Secret', ref);
    const key = isUtf8(file) ? Buffer.from(file.toString().replace(/\r?\n$/, '')) : file;
    if (key.length === 0)
      throw new Fault(
        'SecretMissing',
        `The key ${ref.key} of Secret "${ref.name}" is empty, so anyone could work out the hashes. Put a long random text in it.`,
      );
    keys.set(name, key);
  }
  return keys;
}

/** Returns a function that gives the decoder for the current definitions and keys, or rejects with a Fault. */
export function decoderSource(rows: RowsSpec, mounts: Mounts): () => Promise<Decoder> {
  const { compression } = rows;
  const source = formatSource(rows, mounts);
  return async () => {
    const format = await (await source)();
    const decode = compression
      ? withUnwrap(format, (payload) => unpack(compression, payload, MAX_MESSAGE_BYTES))
      : format;
    const hmacKeys = await readHmacKeys(rows, mounts);
    if (hmacKeys.size === 0) return decode;
    const withKeys: Decoder = (payloads, start, end, to) => decode(payloads, start, end, to);
    return Object.assign(withKeys, decode, { hmacKeys });
  };
}
