// The peak memory of an S3Sink that makes objects of 128 MiB from hundreds of partitions. The backlog is far more than
// can be waited for, so a run ends once a few full objects are stored.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { HeadObjectCommand, ListObjectsV2Command } from '@aws-sdk/client-s3';
import type { Arena } from './arena.ts';
import { until } from './measure.ts';
import { bucketFor } from './other-sinks.ts';
import { meanBytes, type Workload } from './workloads.ts';

export const MANY_PARTITIONS = 300;
const OBJECT_BYTES = 128 * 2 ** 20;
/** A run ends at this many objects. With a `timeColumn` a rotation makes dozens, whose size is not checked. */
const OBJECTS = { full: 4, byTime: 500 };

export async function peakWithLargeObjects(
  arena: Arena,
  load: Workload,
  s3: { format: string; timeColumn?: string },
): Promise<number> {
  const topic = await arena.broker.topic('backlog', MANY_PARTITIONS, load);
  await topic.fill((MANY_PARTITIONS * 10 * OBJECT_BYTES) / meanBytes(load));
  const schema = s3.format === 'parquet' ? { fields: load.fields } : undefined;
  const rotation = { maxBytes: OBJECT_BYTES, maxAge: '1h' };
  const { client, Bucket, url, program } = await bucketFor(arena, topic, 's3', { ...s3, schema, rotation });
  const worker = arena.start('s3', topic, program(url));
  let keys: string[] = [];
  await until('some objects', async () => {
    await sleep(200);
    const { Contents = [] } = await client.send(new ListObjectsV2Command({ Bucket }));
    keys = Contents.map(({ Key }) => Key!).filter((key) => !key.startsWith('_sluice'));
    // Asking for the peak fails if the worker has ended.
    return worker.peakRssMb > 0 && keys.length >= OBJECTS[s3.timeColumn ? 'byTime' : 'full'];
  });
  for (const Key of s3.timeColumn ? [] : keys) {
    const { Metadata = {} } = await client.send(new HeadObjectCommand({ Bucket, Key }));
    const first = Number(/-(\d{20})-/.exec(Key)![1]);
    const messages = Number(Metadata['sluice-rows'] ?? Number(Metadata['sluice-last-offset']) + 1 - first);
    // No format makes a message half as large again.
    assert.ok(1.5 * messages * meanBytes(load) > OBJECT_BYTES, `${Key} has only ${messages} messages.`);
  }
  return worker.peakRssMb;
}
