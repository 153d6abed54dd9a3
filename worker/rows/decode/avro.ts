// This module reads Avro's container files, single-object encoding and bare datums. Each datum becomes a JSON line.
import { isUtf8 } from 'node:buffer';
import { crc32 } from 'node:zlib';
import type avro from 'avsc';
import snappy from 'snappyjs';
import type { RowsSpec } from '../../../crds/rows.ts';
import { Fault, messageOf } from '../../runtime/fault.ts';
import type { Mounts } from '../../runtime/mounts.ts';
import { ASCII } from '../../runtime/ascii.ts';
import { Full, MAX_MESSAGE_BYTES, memory, SCRATCH } from '../cells/memory.ts';
import { type DatumWriter, datumWriter, parseSchema } from './avro-json.ts';
import { schemaType } from './avro-types.ts';
import { begin, DAMAGED, input, readBlockCount, readLong, take, takeSized } from './avro-wire.ts';
import { beginOutput, configMapSource, decodingRejection, Undecodable, within } from './binary-format.ts';
import { unpack, UNPACKS_TOO_LARGE } from './compression.ts';
import type { Decoder } from './decoder.ts';

const { view, bytes } = memory;

const { LINE_FEED } = ASCII;
const CONTAINER = Buffer.from('Obj\x01').readUInt32LE();
const SINGLE_OBJECT = 0x01c3;
const SINGLE_OBJECT_HEADER = 10;
const SYNC_BYTES = 16;
const EMPTY_FINGERPRINT = 0xc15d213aa4d7a795n;
const MAX_SCHEMA_BYTES = 256 * 1024;
const MAX_BLOCKS = 10_000;
const CACHED_SCHEMA_BYTES = 1024 * 1024;

const NO_SCHEMA = new Undecodable(
  'it is no container file, and so needs its schema in rows.avro.configMapRef',
);
const UNKNOWN_FINGERPRINT = new Undecodable(
  'its fingerprint is that of no schema in rows.avro.configMapRef. Add the schema that wrote it',
);

interface Schemas {
  readonly current: DatumWriter;
  readonly byFingerprint: ReadonlyMap<bigint, DatumWriter>;
}

/** Computes the CRC-64-AVRO of the schema's canonical form. */
function fingerprintOf(type: avro.Type): bigint {
  let sum = EMPTY_FINGERPRINT;
  for (const byte of Buffer.from(JSON.stringify(type.schema()))) {
    sum ^= BigInt(byte);
    for (let bit = 0; bit < 8; bit++) sum = (sum >> 1n) ^ (sum & 1n ? EMPTY_FINGERPRINT : 0n);
  }
  return sum;
}

function loadSchemas(files: ReadonlyMap<string, Buffer>, currentKey: string): Schemas {
  const byFingerprint = new Map<bigint, DatumWriter>();
  let current: avro.Type | undefined;
  for (const key of new Set([currentKey, ...files.keys()])) {
    try {
      const text = new TextDecoder().decode(files.get(key));
      const type = parseSchema(text, key === currentKey && files.size > 1);
      current ??= type;
      const fingerprint = fingerprintOf(type);
      if (!byFingerprint.has(fingerprint)) byFingerprint.set(fingerprint, datumWriter(type, current));
    } catch (error) {
      const cause =
        error instanceof Undecodable ? `in a default, ${error.problem}` : messageOf(error).slice(0, 300);
      throw new Fault(
        'AvroInvalid',
        `The key ${key} in rows.avro.configMapRef is not an Avro schema: ${cause}.`,
      );
    }
  }
  return { current: byFingerprint.get(fingerprintOf(current!))!, byFingerprint };
}

/** Container files mostly repeat a few schemas, and reading one takes as long as a thousand datums. */
const schemaCache = { writers: new Map<string, DatumWriter>(), bytes: 0 };

function writerFor(schema: Buffer | undefined): DatumWriter {
  if (!schema || schema.length > MAX_SCHEMA_BYTES)
    throw new Undecodable(`its schema is missing, or is past the limit of ${MAX_SCHEMA_BYTES} bytes`);
  const text = schema.toString();
  const { writers } = schemaCache;
  if (writers.has(text)) return writers.get(text)!;
  if ((schemaCache.bytes += text.length + 4096) > CACHED_SCHEMA_BYTES) {
    writers.clear();
    schemaCache.bytes = text.length;
  }
  try {
    return writers.set(text, datumWriter(parseSchema(text, false))).get(text)!;
  } catch {
    throw new Undecodable('the schema in its header is not valid');
  }
}

function unpackSnappy(block: Buffer, limit: number): Buffer {
  let data: Buffer;
  try {
    data = snappy.uncompress(block.subarray(0, -4), limit);
  } catch (error) {
    throw messageOf(error).includes('too big') ? new Full(UNPACKS_TOO_LARGE.reason) : DAMAGED;
  }
  if (crc32(data) !== block.readUInt32BE(block.length - 4)) throw DAMAGED;
  return data;
}

function unpackBlock(codec: string, block: Buffer, limit: number): Buffer {
  if (codec === 'null') return block;
  if (codec === 'snappy') return unpackSnappy(block, limit);
  if (codec !== 'deflate' && codec !== 'zstandard')
    throw new Undecodable('its codec is none of null, deflate, snappy and zstandard');
  const data = unpack(codec === 'deflate' ? codec : 'zstd', block, limit);
  if (Buffer.isBuffer(data)) return data;
  throw data.cause === 'tooLarge' ? new Full(data.reason) : DAMAGED;
}

/** Splits a container file into its header and its blocks, which are views of the payload. */
function readContainer(payload: Buffer): {
  header: Map<string, Buffer>;
  blocks: { count: number; data: Buffer }[];
} {
  const partFrom = (start: number): Buffer => payload.subarray(start - SCRATCH, input.at - SCRATCH);
  begin(payload);
  take(4);
  const header = new Map<string, Buffer>();
  for (let count; (count = readBlockCount()) > 0;) {
    for (; count > 0; count--) {
      const [key, value] = [partFrom(takeSized()).toString(), partFrom(takeSized())];
      if (key === 'avro.schema' || key === 'avro.codec') header.set(key, value);
    }
  }
  const sync = partFrom(take(SYNC_BYTES));
  const blocks = [];
  while (input.at < input.end) {
    const count = readLong();
    if (blocks.push({ count, data: partFrom(takeSized()) }) > MAX_BLOCKS)
      throw new Full(`The message has more than the limit of ${MAX_BLOCKS} Avro blocks.`);
    if (count < 0 || !partFrom(take(SYNC_BYTES)).equals(sync)) throw DAMAGED;
  }
  return { header, blocks };
}

let lastSchema: avro.Type | undefined;

/** The data must be exactly `count` datums. */
function writeDatums({ write, schema }: DatumWriter, data: Buffer, count: number, to: number): number {
  lastSchema = schema;
  begin(data);
  for (; count > 0; count--) {
    to = within(write(to));
    view.setUint8(to++, LINE_FEED);
  }
  if (input.at < input.end) throw DAMAGED;
  return to;
}

function writePayload(payload: Buffer, schemas: Schemas | undefined, to: number): number {
  beginOutput(to);
  if (payload.length >= 4 && payload.readUInt32LE() === CONTAINER) {
    const { header, blocks } = readContainer(payload);
    const write = writerFor(header.get('avro.schema'));
    const codec = header.get('avro.codec')?.toString() ?? 'null';
    let room = MAX_MESSAGE_BYTES;
    for (const { count, data } of blocks) {
      const unpacked = unpackBlock(codec, data, room);
      room = Math.max(0, room - unpacked.length);
      to = writeDatums(write, unpacked, count, to);
    }
    return to;
  }
  if (!schemas) throw NO_SCHEMA;
  const hasMarker = payload.length >= SINGLE_OBJECT_HEADER && payload.readUInt16LE() === SINGLE_OBJECT;
  const write = hasMarker && schemas.byFingerprint.get(payload.readBigUInt64LE(2));
  if (write) return writeDatums(write, payload.subarray(SINGLE_OBJECT_HEADER), 1, to);
  try {
    // A bare datum whose first number is -98 begins as the marker does.
    return writeDatums(schemas.current, payload, 1, to);
  } catch (error) {
    throw hasMarker && error instanceof Undecodable ? UNKNOWN_FINGERPRINT : error;
  }
}

function decoderFor(schemas: Schemas | undefined): Decoder {
  const decode: Decoder = (source, start, end, to) => {
    try {
      const payload = Buffer.from(source.buffer, source.byteOffset + start, end - start);
      const written = writePayload(payload, schemas, to);
      if (!isUtf8(bytes.subarray(to, written))) throw new Undecodable('a string is not valid UTF-8');
      return written;
    } catch (error) {
      return decodingRejection(error, 'Avro');
    }
  };
  return Object.assign(decode, { knownType: () => lastSchema && schemaType(lastSchema) });
}

export function avroSource(
  { configMapRef: ref }: NonNullable<RowsSpec['avro']>,
  mounts: Mounts,
): () => Promise<Decoder> {
  if (ref) return configMapSource(ref, mounts, (files) => decoderFor(loadSchemas(files, ref.key)));
  const decode = decoderFor(undefined);
  return () => Promise.resolve(decode);
}
