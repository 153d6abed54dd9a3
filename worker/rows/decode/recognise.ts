// This module recognises payloads that are rejected only because the sink was not told their format.
import type { RowsSpec } from '../../../crds/rows.ts';
import type { Rejection } from '../../state/rejection.ts';

const CONNECT_ENVELOPE = /^\s*\{\s*"schema"\s*:\s*(?:null\s*,\s*"payload"|\{\s*"type"\s*:)/;
const CONNECT_ADVICE = 'The message is a Kafka Connect envelope: set rows.root to $.payload.';
const SINGLE_OBJECT_ADVICE =
  "It is in Avro's single-object encoding: give its schema in rows.avro.configMapRef.";
const REGISTRY_ADVICE =
  "It begins as a schema registry's framing does, with a zero byte and a schema id, and Sluice asks no registry. Have the producer send it without those five bytes, and give the schema in rows.avro or rows.protobuf.";
const SEVERAL_VALUES = 'expected nothing after the first value';

/** `head` has the first bytes of the payload in hex. */
function signatureAdvice(head: string, { compression, avro }: RowsSpec): string | false {
  if (head.startsWith('1f8b08')) return compression !== 'gzip' && 'It is gzip: set rows.compression to gzip.';
  if (head.startsWith('28b52ffd'))
    return compression !== 'zstd' && 'It is zstd: set rows.compression to zstd.';
  if (head.startsWith('4f626a01')) return !avro && 'It is an Avro container file: set rows.avro to {}.';
  if (head.startsWith('c301')) return !avro?.configMapRef && SINGLE_OBJECT_ADVICE;
  // Schema ids count up from 1, so their first byte is zero too.
  return /^0000(?!000000)\w{8}/.test(head) && REGISTRY_ADVICE;
}

function adviceFor({ cause, reason }: Rejection, rows: RowsSpec, payload: Buffer): string | false {
  if (cause === 'unknownField' || cause === 'missingValue')
    return (
      !rows.root &&
      CONNECT_ENVELOPE.test(payload.toString('latin1', 0, 100)) &&
      payload.includes('"payload"') &&
      CONNECT_ADVICE
    );
  if (cause !== 'malformedMessage') return false;
  if (reason.includes(SEVERAL_VALUES))
    return (
      !rows.lines &&
      /}\s*\n\s*{/.test(payload.toString('latin1')) &&
      'If it holds one document a line, set rows.lines to true.'
    );
  return signatureAdvice(payload.toString('hex', 0, 6), rows);
}

/** Adds the setting that would fix the rejection, if the payload shows which format it is in. */
export function recognise(rejection: Rejection, rows: RowsSpec, payload: Buffer): Rejection {
  const advice = adviceFor(rejection, rows, payload);
  return advice ? { ...rejection, reason: `${rejection.reason} ${advice}`, remedy: undefined } : rejection;
}
