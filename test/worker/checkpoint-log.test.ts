import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { startIggy } from '../../sandbox/iggy/index.ts';
import { CheckpointLog } from '../../worker/state/checkpoint-log.ts';
import { StreamAllowance } from '../../worker/state/stream-allowance.ts';
import { connectIggy } from '../../worker/iggy/open.ts';
import { textHeader } from '../../worker/iggy/headers.ts';

async function setUp() {
  const iggy = await startIggy();
  iggy.createTopic('shop', 'orders');
  const credentials = async () => ({ username: 'iggy', password: 'iggy' });
  const client = connectIggy({
    url: iggy.url,
    credentials,
    connectTimeoutMs: 10_000,
    requestTimeoutMs: 10_000,
  });
  onTestFinished(() => (client.close(), iggy.close()));
  return { iggy, openLog: () => new CheckpointLog(client, { stream: 'shop', topic: 'checkpoints' }, 'sink') };
}

function progress(continues, offset) {
  const partitions = Object.fromEntries(
    Object.entries(continues).map(([key, record]) => [key, { continues: record, position: { offset } }]),
  );
  return { type: 'progress', id: randomUUID(), writer: 'w', partitions, receipts: [], published: [] };
}

test('a record counts for all its partitions or for none', async () => {
  const { openLog } = await setUp();
  const [one, other] = [openLog(), openLog()];
  expect(await one.append(progress({ a: null }, 1n))).toBe(true);
  expect(await other.append(progress({ a: null, b: null }, 2n))).toBe(false);
  expect((await one.read()).partitions).toEqual({ a: expect.objectContaining({ position: { offset: 1n } }) });
});

test('recovery needs only the records since the last snapshot', async () => {
  const { iggy, openLog } = await setUp();
  const log = openLog();
  await log.append(progress({ quiet: null }, 7n));
  let last = null;
  for (let offset = 0n; offset < 520n; offset++) {
    const record = progress({ busy: last }, offset);
    await log.append(record);
    await log.snapshotIfDue();
    last = record.id;
  }
  const guard = iggy.storedOffset('sink', 'shop', 'checkpoints', 0);
  expect(guard).toBeGreaterThan(490n);
  iggy.expire('shop', 'checkpoints', 0, Number(guard) + 1);

  const { partitions } = await openLog().read();
  expect(partitions).toMatchObject({
    quiet: { position: { offset: 7n } },
    busy: { position: { offset: 519n } },
  });
});

test('a crash loop gets a burst of streams, and then 2,000 an hour', async () => {
  const { openLog } = await setUp();
  let now = 1e12;
  const clock = { now: () => now };
  const afterARestart = async () => {
    const log = openLog();
    await log.read();
    await new StreamAllowance(log, clock).pay();
  };
  await openLog().append({ type: 'stream', id: randomUUID(), at: now + 997 * 1800 });
  await afterARestart();
  await afterARestart();
  await expect(afterARestart()).rejects.toMatchObject({ reason: 'QuotaExceeded' });
  now += 1800;
  await afterARestart();
  await expect(afterARestart()).rejects.toMatchObject({ reason: 'QuotaExceeded' });
});

test('a stray message is passed over, and a newer format is refused', async () => {
  const { iggy, openLog } = await setUp();
  await openLog().append(progress({ a: null }, 1n));
  iggy.append('shop', 'checkpoints', 0, ['hello']);
  expect(Object.keys((await openLog().read()).partitions)).toEqual(['a']);

  iggy.append('shop', 'checkpoints', 0, [
    { payload: '{}', headers: [textHeader('sluice-checkpoint-version', '3')] },
  ]);
  await expect(openLog().read()).rejects.toThrow('from a newer Sluice');
});
