// Has Google's own Protobuf library judge rows by their descriptor.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import protobuf from 'protobufjs';
import { expect } from 'vitest';

/** A message of these fields, by number. */
function encode(...fields) {
  const writer = protobuf.Writer.create();
  for (const [number, value] of fields) {
    if (typeof value === 'number') writer.uint32(number * 8).uint32(value);
    else writer.uint32(number * 8 + 2).bytes(Buffer.from(value));
  }
  return Buffer.from(writer.finish());
}

/** The DescriptorProto of a message whose fields, numbered from 1, are lists of these types. */
function listsOf(name, types) {
  const field = (type, at) => encode([1, `f${at}`], [3, at + 1], [4, 3], [5, 11], [6, type]);
  return encode([1, name], ...types.map((type, at) => [2, field(type, at)]));
}

/**
 * protoc must take each descriptor, read its rows into text, and make the same bytes of that text again. It could not
 * with a field that is unknown, of the wrong wire type, cut short or required and missing.
 */
export function expectProtocToAgree(batches) {
  expect(batches.length).toBeGreaterThan(0);
  const names = batches.map((_, at) => `batch${at}`);
  const files = batches.map(({ schema }, at) =>
    encode([1, names[at]], [2, names[at]], [4, schema], [4, listsOf('Rows', ['Row'])]),
  );
  const all = listsOf(
    'All',
    names.map((name) => `${name}.Rows`),
  );
  files.push(encode([1, 'all'], ...names.map((name) => [3, name]), [4, all]));
  const folder = mkdtempSync(join(tmpdir(), 'sluice-protoc-'));
  const run = (mode, input) => {
    const args = [`--descriptor_set_in=${join(folder, 'set')}`, `--${mode}=All`, 'all'];
    const { error, status, stderr, stdout } = spawnSync('protoc', args, { input, maxBuffer: 2 ** 28 });
    expect({ error, status, stderr: String(stderr) }).toEqual({ status: 0, stderr: '' });
    return stdout;
  };
  try {
    writeFileSync(join(folder, 'set'), encode(...files.map((file) => [1, file])));
    const sent = encode(...batches.map(({ bytes }, at) => [at + 1, bytes]));
    expect(run('encode', run('decode', sent)).equals(sent)).toBe(true);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
