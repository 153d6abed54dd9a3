// This module unpacks compressed bytes, and stops as soon as they pass a limit.
import zlib from 'node:zlib';
import { Fault } from '../../runtime/fault.ts';
import type { Rejection } from '../../state/rejection.ts';
import { MAX_MESSAGE_BYTES } from '../cells/memory.ts';
import { malformedMessage, tooLarge } from '../cells/refusal.ts';

export type Codec = 'gzip' | 'deflate' | 'zstd';

export const UNPACKS_TOO_LARGE = tooLarge(
  `The message unpacks to more than the limit of ${MAX_MESSAGE_BYTES} bytes (9 MiB).`,
);

const ZSTD_MAGIC = 0xfd2fb528;
const ZSTD_SKIPPABLE = 0x184d2a5;
const MAX_ZSTD_FRAMES = 10_000;

/** Finds the end of a zstd frame, or throws. Node reads only the first frame, and may accept one that is cut short. */
function zstdFrameEnd(data: Buffer, at: number): number {
  if (data.readUInt32LE(at) >>> 4 === ZSTD_SKIPPABLE) return at + 8 + data.readUInt32LE(at + 4);
  if (data.readUInt32LE(at) !== ZSTD_MAGIC) throw new RangeError();
  const flags = data.readUInt8(at + 4);
  const isSingleSegment = (flags >> 5) & 1;
  at += 6 - isSingleSegment + [0, 1, 2, 4][flags & 3]! + [isSingleSegment, 2, 4, 8][flags >> 6]!;
  for (let block = 0; (block & 1) === 0;) {
    block = data.readUIntLE(at, 3);
    // A block of one repeated byte holds that byte alone.
    at += 3 + ((block & 6) === 2 ? 1 : block >> 3);
  }
  return at + (flags & 4);
}

function unpackZstd(data: Buffer, options: zlib.ZstdOptions, limit: number): Buffer | Rejection {
  const parts: Buffer[] = [];
  let at = 0;
  do {
    const end = zstdFrameEnd(data, at);
    if (end > data.length) throw new RangeError();
    if (parts.length === MAX_ZSTD_FRAMES)
      return tooLarge(`The message has more than the limit of ${MAX_ZSTD_FRAMES} zstd frames.`);
    const part = zlib.zstdDecompressSync(data.subarray(at, (at = end)), {
      ...options,
      maxOutputLength: limit + 1,
    });
    if ((limit -= part.length) < 0) return UNPACKS_TOO_LARGE;
    // A small part would keep the whole of Node's chunk alive.
    parts.push(at < data.length ? Buffer.from(part) : part);
  } while (at < data.length);
  return parts.length === 1 ? parts[0]! : Buffer.concat(parts);
}

function unpackGzip(data: Buffer, options: zlib.ZlibOptions): Buffer {
  const { buffer, engine } = zlib.gunzipSync(data, { ...options, info: true }) as unknown as {
    buffer: Buffer;
    engine: zlib.Gunzip;
  };
  // Node passes over whatever follows a zero byte after the last member.
  if (data.subarray(engine.bytesWritten).some(Boolean)) throw new RangeError();
  return buffer;
}

/** Throws a Fault on a Node without zstd. */
export function unpack(codec: Codec, data: Buffer, limit: number): Buffer | Rejection {
  if (codec === 'zstd' && !('zstdDecompressSync' in zlib))
    throw new Fault(
      'Unsupported',
      `Reading zstd needs Node 22.15 or later, and this is ${process.versions.node}.`,
    );
  // A chunk of under 4 KiB comes from Node's pool, which costs far less than a buffer of its own.
  const options = { maxOutputLength: Math.max(1, limit), chunkSize: data.length < 512 ? 2048 : 16_384 };
  try {
    if (codec === 'zstd') return unpackZstd(data, options, limit);
    return codec === 'gzip' ? unpackGzip(data, options) : zlib.inflateRawSync(data, options);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') return UNPACKS_TOO_LARGE;
    return malformedMessage(
      `The message cannot be unpacked as ${codec}: it is something else, or is damaged or cut short.`,
    );
  }
}
