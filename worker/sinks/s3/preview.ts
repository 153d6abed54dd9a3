// This preview shows what `sluice plan` can tell of a Parquet sink without writing.
import { consumerName } from '../../../crds/names.ts';
import type { ResourceOf } from '../../../crds/resources.ts';
import type { Preview, Previews } from '../../rows/preview.ts';
import { asFault } from '../../runtime/fault.ts';
import type { PreviewOptions } from '../../worker.ts';
import { Bucket } from './bucket.ts';
import { describeBucket } from './explain.ts';
import { checkKeyLength, probeKey } from './layout.ts';
import { declaredLayout } from './parquet/layout.ts';

export function openPreviews({ resource, mounts }: PreviewOptions<ResourceOf<'S3Sink'>>): Previews {
  const { spec } = resource;
  const { s3, retry, delivery } = spec;
  const consumer = consumerName(resource);
  const check = async (): Promise<void> => {
    checkKeyLength(spec, consumer);
    await new Bucket(s3, retry, mounts).checkReachable(probeKey(s3, consumer, 0));
  };
  const rights = delivery === 'exactlyOnce' ? 's3:PutObject and s3:GetObject' : 's3:PutObject';
  const preview = async (): Promise<Preview> => ({
    layout: declaredLayout(s3),
    isNew: false,
    columns: [],
    settings: [],
    faults: await check().then(
      () => [],
      (error: unknown) => [asFault(error)],
    ),
    unchecked: [`${rights} below the prefix in the ${describeBucket(s3)}`],
  });
  return { routing: { fallback: { name: `s3://${s3.bucket}/${s3.prefix}`, preview } }, close() {} };
}
