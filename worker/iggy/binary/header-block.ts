// A block of headers or topic options has keys and values in turn, each a u8 kind, a u32 length and the data.
import { type Header, type HeaderField, IggyError } from '../client.ts';
import { quoted } from '../explain.ts';

/** The kinds are in the order of Iggy's numbers, from 1. */
const KINDS = [
  'raw',
  'string',
  'bool',
  ...['int', 'uint'].flatMap((family) => [8, 16, 32, 64, 128].map((bits) => family + bits)),
  'float32',
  'float64',
];
const FIXED_SIZES = KINDS.map((kind) => (kind === 'bool' ? 1 : Number(/\d+/.exec(kind)?.[0] ?? 0) / 8));
const PREFIX_BYTES = 5;
const MAX_FIELD_BYTES = 255;

export function writeHeaders(headers: readonly Header[] | Buffer = []): Buffer {
  if (Buffer.isBuffer(headers)) return headers;
  return Buffer.concat(headers.flatMap(({ key, value }) => [...writeField(key), ...writeField(value)]));
}

function writeField({ kind, value }: HeaderField): Buffer[] {
  if (!KINDS.includes(kind)) throw new IggyError('refused', `Iggy has no header kind ${quoted(kind)}.`);
  const prefix = Buffer.alloc(PREFIX_BYTES, KINDS.indexOf(kind) + 1);
  prefix.writeUInt32LE(value.length, 1);
  return [prefix, value];
}

/**
 * Returns the headers as the HTTP API shows them, so that a row does not depend on the transport: sorted by key, with
 * only the last of a repeated key, and as bytes if the block does not parse.
 */
export function readHeaders(block: Buffer): Header[] | Buffer {
  const headers: Header[] = [];
  for (let at = 0; at < block.length;) {
    const key = readField(block, at);
    const value = key && readField(block, (at += PREFIX_BYTES + key.value.length));
    if (key === undefined || value === undefined) return block;
    at += PREFIX_BYTES + value.value.length;
    headers.push({ key, value });
  }
  return headers.sort(byKey).filter((header, index) => {
    const next = headers[index + 1];
    return next === undefined || byKey(header, next) !== 0;
  });
}

function readField(block: Buffer, at: number): HeaderField | undefined {
  const start = at + PREFIX_BYTES;
  if (start > block.length) return undefined;
  const index = block.readUInt8(at) - 1;
  const kind = KINDS[index];
  const length = block.readUInt32LE(at + 1);
  const fits = length >= 1 && length <= MAX_FIELD_BYTES && length === (FIXED_SIZES[index] || length);
  if (kind === undefined || !fits || start + length > block.length) return undefined;
  return { kind, value: block.subarray(start, start + length) };
}

function byKey({ key: a }: Header, { key: b }: Header): number {
  return KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) || a.value.compare(b.value);
}
