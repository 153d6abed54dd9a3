import zlib from 'node:zlib';
import { consumerName } from '../../../crds/names.ts';
import type { ResourceOf } from '../../../crds/resources.ts';
import { compressionOf } from '../../../crds/s3.ts';
import { Fault } from '../../runtime/fault.ts';
import { createSink } from '../sink.ts';
import type { Worker, WorkerOptions } from '../../worker.ts';
import { Bucket } from './bucket.ts';
import { S3Destination } from './destination.ts';
import { probeKey } from './layout.ts';
import { Probe } from './probe.ts';

/** Throws a Fault if the spec asks for zstd on a Node that has none. */
export function createWorker(options: WorkerOptions<ResourceOf<'S3Sink'>>): Worker {
  const { resource, mounts, shard } = options;
  const { s3, retry, delivery } = resource.spec;
  if (compressionOf(s3) === 'zstd' && !('zstdCompress' in zlib)) {
    const message = `zstd needs Node 22.15 or later, and this is ${process.versions.node}. Upgrade Node, or set spec.s3.compression to gzip.`;
    throw new Fault('Unsupported', message);
  }
  const consumer = consumerName(resource);
  const bucket = new Bucket(s3, retry, mounts);
  const probe = new Probe(bucket, s3, probeKey(s3, consumer, shard.index), delivery === 'exactlyOnce');
  return createSink(options, () => new S3Destination(resource.spec, consumer, { bucket, probe }, mounts));
}
