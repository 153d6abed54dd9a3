// Payloads that are rejected only because the sink was not told what they are.
import type { RowsSpec } from '../../../crds/rows.ts';
import type { Rejection } from '../../state/rejection.ts';

const SIGNATURES: readonly {
  readonly begins: RegExp;
  readonly advice: (rows: RowsSpec) => string | false;
}[] = [
  {
    begins: /^1f8b08/,
    advice: ({ compression }) => compression !== 'gzip' && 'It is gzip: set rows.compression to gzip.',
  },
  {
    begins: /^28b52ffd/,
    advice: ({ compression }) => compression !== 'zstd' && 'It is zstd: set rows.compression to zstd.',
  },
  {
    begins: /^4f626a01/,
    advice: ({ avro }) => !avro && 'It is an Avro container file: set rows.avro to {}.',
  },
  {
    begins: /^c301/,
    advice: ({ avro }) =>
      !avro?.configMapRef &&
      "It is in Avro's single-object encoding: give its schema in rows.avro.configMapRef.",
  },
  {
    // Schema ids count up from 1, so their first byte is zero too.
    begins: /^0000(?!000000)\w{8}/,
    advice: () =>
      "It begins as a schema registry's framing does, with a zero byte and a schema id, and Sluice asks no registry. Have the producer send it without those five bytes, and give the schema in rows.avro or rows.protobuf.",
  },
];

const CONNECT_ENVELOPE = /^\s*\{\s*"schema"\s*:\s*(?:null\s*,\s*"payload"|\{\s*"type"\s*:)/;
const CONNECT_ADVICE = 'The message is a Kafka Connect envelope: set rows.root to $.payload.';
const SEVERAL_VALUES = 'expected nothing after the first value';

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
  const head = payload.toString('hex', 0, 6);
  return SIGNATURES.find(({ begins }) => begins.test(head))?.advice(rows) ?? false;
}

/** Adds the setting that would fix the rejection, if the payload shows which format it is in. */
export function recognise(rejection: Rejection, rows: RowsSpec, payload: Buffer): Rejection {
  const advice = adviceFor(rejection, rows, payload);
  return advice ? { ...rejection, reason: `${rejection.reason} ${advice}`, remedy: undefined } : rejection;
}
