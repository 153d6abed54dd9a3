import { gzipSync, zstdCompressSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { one, ORDER, outcomes, rejected } from './outcomes.ts';

describe.each([
  ['gzip', gzipSync],
  ['zstd', zstdCompressSync],
])('%s', (compression, pack) => {
  const packed = pack('{"id":1}\n');

  test('reads every member, and refuses damage', async () => {
    const inputs = [
      Buffer.concat([packed, pack('{"id":2}')]),
      packed.subarray(0, -3),
      Buffer.concat([packed, Buffer.from('\0more')]),
      '{"id":1}',
      '',
    ];
    expect(await outcomes(ORDER, { compression, lines: true }, inputs)).toMatchObject([
      [{ id: '1' }, { id: '2' }],
      ...inputs.slice(1).map(() => rejected(/cannot be unpacked/)),
    ]);
  });

  test('stops at the limit, though the payload stands for 4 GiB', async () => {
    const bomb = Buffer.concat(Array(512).fill(pack(Buffer.alloc(8 * 2 ** 20, ' '))));
    expect(await outcomes(ORDER, { compression }, [bomb, packed])).toMatchObject([
      { cause: 'tooLarge', ...rejected(/unpacks to/) },
      [{ id: '1' }],
    ]);
  });

  test('is recognised where it is not set', async () => {
    expect(await one(ORDER, {}, packed)).toMatchObject(rejected(`rows.compression to ${compression}`));
  });
});
