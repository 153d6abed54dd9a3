// Runs the decoder and the encoder as a sink's settings ask, where a message may give any number of rows.
import { expect } from 'vitest';
import { rowsSpec } from '../../crds/rows.ts';
import { decoderSource } from '../../worker/rows/decode/decoder.ts';
import { decodeRows } from './decode-arrow.ts';
import { decodeProtobufRows } from './decode-protobuf.ts';
import { encodeAll, setUp } from './encode.ts';

export const columns = (types: Record<string, string>) =>
  Object.entries(types).map(([name, type]) => ({ name, type }));

/** For each input: its rows, its rejection, or 'skipped'. `files` are the keys of every Secret and ConfigMap. */
export async function outcomes(
  fields,
  rows,
  inputs,
  { files = { key: 'salt and\n' }, ...options }: any = {},
) {
  const { table, encoder } = setUp(fields, { rows, ...options });
  const mounts = async () =>
    new Map(Object.entries<string>(files).map(([key, text]) => [key, Buffer.from(text)]));
  const isPayload = (input) =>
    typeof input === 'string' || Buffer.isBuffer(input) || Buffer.isBuffer(input.payload);
  const { batches, rejected } = encodeAll(
    encoder,
    inputs.map((input) => (isPayload(input) ? input : JSON.stringify(input))),
    await decoderSource(rowsSpec.parse(rows), mounts)(),
  );
  const results: any[] = inputs.map(() => 'skipped');
  const settle = (index, result) => {
    expect(results[index], `the earlier outcome of message ${index}`).toBe('skipped');
    results[index] = result;
  };
  for (const batch of batches) {
    const stored = (batch.format === 'arrow' ? decodeRows : decodeProtobufRows)(table, batch);
    for (const [index, own] of Map.groupBy(stored, (_row, at) => batch.indexes[at])) settle(index, own);
  }
  for (const { index, ...rejection } of rejected) settle(index, rejection);
  return results;
}

export const ORDER = columns({ id: 'INT64', sku: 'STRING' });
export const one = async (fields, rows, input, options?) =>
  (await outcomes(fields, rows, [input], options))[0];
export const rejected = (words, column?) => ({
  reason: expect.stringMatching(words),
  ...(column && { column }),
});
