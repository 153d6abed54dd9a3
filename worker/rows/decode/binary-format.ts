// The decoders of Protobuf and Avro share this module. Each `write` function writes JSON at `to` and returns the end.
import { isDeepStrictEqual } from 'node:util';
import { headerText } from '../../iggy/headers.ts';
import { missingKeys, type Mounts } from '../../runtime/mounts.ts';
import type { Rejection } from '../../state/rejection.ts';
import { writeFloat, writeInteger } from '../cells/digits.ts';
import { enclose, type Literal, writeBase64, writeText } from '../cells/json-text.ts';
import { Full, MAX_MESSAGE_BYTES, memory, REGISTER } from '../cells/memory.ts';
import { storeSafeInteger } from '../cells/numbers.ts';
import { malformedMessage, tooLarge } from '../cells/refusal.ts';
import type { Decoder } from './decoder.ts';

const { view, bytes } = memory;

/** Protobuf's own parsers stop at this depth too. */
const MAX_DEPTH = 100;
/** Some values take no bytes on the wire, so a small payload can stand for a vast text. */
const JSON_TOO_LONG = new Full(
  `The JSON form of the message passes the limit of ${MAX_MESSAGE_BYTES} bytes (9 MiB).`,
);

const output = { limit: 0, depth: 0 };

/** This is thrown for bytes that do not fit their schema. Its `problem` holds nothing of the payload. */
export class Undecodable {
  readonly problem: string;

  constructor(problem: string) {
    this.problem = problem;
  }
}

export function decodingRejection(error: unknown, format: string): Rejection {
  if (error instanceof Full) return tooLarge(error.reason);
  if (!(error instanceof Undecodable)) throw error;
  return malformedMessage(`The message cannot be read as ${format}: ${error.problem}.`);
}

/** Gives a function that looks at the ConfigMap each time, so that a changed schema needs no restart. */
export function configMapSource(
  { name, key }: { name: string; key: string },
  mounts: Mounts,
  load: (files: ReadonlyMap<string, Buffer>) => Decoder,
): () => Promise<Decoder> {
  let loaded: { readonly files: ReadonlyMap<string, Buffer>; readonly decode: Decoder } | undefined;
  return async () => {
    const files = await mounts('ConfigMap', name);
    if (!files.has(key)) throw missingKeys('ConfigMap', name, files, `the key ${key}`);
    if (!loaded || !isDeepStrictEqual(files, loaded.files)) loaded = { files, decode: load(files) };
    return loaded.decode;
  };
}

/** Call this before the JSON of a message is written at `to`. */
export function beginOutput(to: number): void {
  output.limit = to + MAX_MESSAGE_BYTES;
  output.depth = 0;
}

/** Returns `to`, or throws a Full if that is past the limit. */
export function within(to: number): number {
  if (to > output.limit) throw JSON_TOO_LONG;
  return to;
}

export function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new Undecodable(`it is nested deeper than the limit of ${MAX_DEPTH} levels`);
}

/** Goes one level down with a step of 1, and back up with -1. */
export function nest(step: 1 | -1): void {
  checkDepth((output.depth += step));
}

/** Does what `enclose` does, within the limit. */
export function close(bracket: number, start: number, to: number): number {
  return within(enclose(bracket, start, to));
}

export function writeLiteral(text: Literal, to: number): number {
  within(to + text.length);
  return text.write(to);
}

export function writeString(start: number, end: number, to: number): number {
  return within(writeText(start, end, to, output.limit));
}

export function writeBytes(start: number, end: number, to: number): number {
  return within(writeBase64(start, end, to, output.limit));
}

export function writeWhole(value: number, to: number): number {
  storeSafeInteger(REGISTER, value, 8);
  return writeInteger(REGISTER, to);
}

export function writeDouble(value: number, to: number): number {
  if (!Number.isFinite(value)) return to + bytes.write(`"${value}"`, to, 'latin1');
  if (Object.is(value, -0)) return to + bytes.write('-0', to, 'latin1');
  if (Number.isSafeInteger(value)) return writeWhole(value, to);
  return Number.isInteger(value) ? to + bytes.write(String(value), to, 'latin1') : writeFloat(value, to);
}

/** Returns the shortest double that names the 32-bit float in REGISTER: 0.1, and not 0.10000000149011612. */
export function shortFloat(): number {
  const value = view.getFloat32(REGISTER, true);
  for (let scale = 1; scale <= 1e6 && Math.abs(value) < 1e6; scale *= 10) {
    const short = Math.round(value * scale) / scale;
    if (Math.fround(short) === value) return short;
  }
  return Number(headerText({ kind: 'float32', value: bytes.subarray(REGISTER, REGISTER + 4) }));
}
