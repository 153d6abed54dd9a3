import { isUtf8 } from 'node:buffer';
import type { Header, HeaderField, Message } from './client.ts';

const INTEGER_KIND = /^(u?)int(8|16|32|64|128)$/;

export function textHeader(key: string, value: string): Header {
  return {
    key: { kind: 'string', value: Buffer.from(key) },
    value: { kind: 'string', value: Buffer.from(value) },
  };
}

/** Returns the JSON of Iggy's HTTP API, in which a page also keeps headers. It is empty if there are none. */
export function formatHeaders(headers: Message['headers']): string {
  if (headers.length === 0) return '';
  if (Buffer.isBuffer(headers)) return `"${headers.toString('base64')}"`;
  const field = ({ kind, value }: HeaderField): string =>
    `{"kind":${JSON.stringify(kind)},"value":"${value.toString('base64')}"}`;
  return `[${headers.map(({ key, value }) => `{"key":${field(key)},"value":${field(value)}}`).join()}]`;
}

/** A page takes this text unchecked, so text that is no headers is kept as bytes, like a block that does not parse. */
export function parseHeaders(text: string): Message['headers'] {
  type Field = { kind: string; value: string };
  const field = ({ kind, value }: Field): HeaderField => ({ kind, value: Buffer.from(value, 'base64') });
  try {
    const parsed = JSON.parse(text) as string | { key: Field; value: Field }[];
    if (typeof parsed === 'string') return Buffer.from(parsed, 'base64');
    return parsed.map(({ key, value }) => ({ key: field(key), value: field(value) }));
  } catch {
    return Buffer.from(text);
  }
}

export function findHeader(message: Pick<Message, 'headers'>, key: string): HeaderField | undefined {
  if (Buffer.isBuffer(message.headers)) return undefined;
  const wanted = Buffer.from(key);
  return message.headers.find((header) => header.key.kind === 'string' && header.key.value.equals(wanted))
    ?.value;
}

/** Returns text that reads back as the same value. Raw bytes, unknown kinds and malformed values become base64. */
export function headerText(field: HeaderField): string {
  return typedText(field) ?? field.value.toString('base64');
}

function typedText({ kind, value }: HeaderField): string | undefined {
  switch (kind) {
    case 'string':
      return isUtf8(value) ? value.toString() : undefined;
    case 'bool':
      return value.length === 1 ? ['false', 'true'][value.readUInt8()] : undefined;
    case 'float32':
      return value.length === 4 ? floatText(shortestFloat32(value.readFloatLE())) : undefined;
    case 'float64':
      return value.length === 8 ? floatText(value.readDoubleLE()) : undefined;
    default:
      return integerText(kind, value);
  }
}

function integerText(kind: string, bytes: Buffer): string | undefined {
  const match = INTEGER_KIND.exec(kind);
  const bits = bytes.length * 8;
  if (match === null || Number(match[2]) !== bits) return undefined;
  const unsigned = bytes.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
  return String(match[1] === 'u' ? unsigned : BigInt.asIntN(bits, unsigned));
}

function floatText(value: number): string {
  return Object.is(value, -0) ? '-0' : String(value);
}

/** Returns the fewest digits that name the same 32-bit number: 0.1 rather than 0.10000000149011612. */
function shortestFloat32(value: number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Object.is(Math.fround(short), value)) return short;
  }
  return value;
}
