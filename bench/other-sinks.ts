// The contenders that write to S3 and to ScopeDB.
import assert from 'node:assert/strict';
import {
  CreateBucketCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  type S3Client,
} from '@aws-sdk/client-s3';
import { startScopeDB } from '../sandbox/scopedb/index.ts';
import { minio, ROOT_KEY } from '../test/support/minio.ts';
import { readWithPyarrow } from '../test/support/pyarrow.ts';
import type { Arena } from './arena.ts';
import type { Topic } from './broker.ts';
import { sluiceRun } from './contender.ts';
import { checkRows } from './encode-check.ts';
import { METADATA_FIELDS, type SchemaField, type Workload } from './workloads.ts';

export interface Store {
  readonly url: string;
  /** The command of a sink that reaches the store at this address. */
  program(url: string): ReturnType<typeof sluiceRun>;
  /** Compares all that is stored with the topic's messages. */
  check(): Promise<void>;
}

const SCOPEDB_TYPES: Record<string, string> = {
  INT64: 'int',
  FLOAT64: 'float',
  // ScopeDB has no decimal type.
  NUMERIC: 'float',
  BOOL: 'boolean',
  STRING: 'string',
  TIMESTAMP: 'timestamp',
};

/** A new bucket in MinIO, and a sink to it with these settings. */
export async function bucketFor(
  { broker }: Arena,
  topic: Topic,
  consumer: string,
  settings: object,
): Promise<Omit<Store, 'check'> & { client: S3Client; Bucket: string }> {
  const { client, url } = await minio();
  const Bucket = broker.stream;
  await client.send(new CreateBucketCommand({ Bucket }));
  // A turn ends with objects that only their age cuts.
  const s3 = {
    bucket: Bucket,
    credentialsSecretRef: { name: 's3' },
    rotation: { maxAge: '1s' },
    ...settings,
  };
  const program: Store['program'] = (endpoint) =>
    sluiceRun(consumer, topic, {
      kind: 'S3Sink',
      spec: { s3: { ...s3, endpoint } },
      secrets: { s3: ROOT_KEY },
    });
  return { client, Bucket, url, program };
}

/** The sink's consumer is `s3`. */
async function s3Store(arena: Arena, topic: Topic): Promise<Store> {
  const { client, Bucket, ...store } = await bucketFor(arena, topic, 's3', {});
  return {
    ...store,
    async check() {
      const { Contents = [] } = await client.send(new ListObjectsV2Command({ Bucket }));
      const lines: string[] = [];
      for (const { Key } of Contents.filter((object) => object.Key?.endsWith('.jsonl'))) {
        const { Body } = await client.send(new GetObjectCommand({ Bucket, Key }));
        lines.push(...(await Body!.transformToString()).trimEnd().split('\n'));
      }
      assert.deepEqual([lines.length, new Set(lines).size], [topic.sent, topic.sent]);
      for (const line of lines) {
        const { offset } = JSON.parse(line) as { offset: number };
        assert.ok(line.endsWith(`"payload":${topic.payloadAt(offset).toString()}}`));
      }
    },
  };
}

/** The sink's consumer is `parquet`. */
async function parquetStore(arena: Arena, topic: Topic, { fields }: Workload): Promise<Store> {
  const settings = { format: 'parquet', schema: { fields: [...fields, ...METADATA_FIELDS] } };
  const { client, Bucket, ...store } = await bucketFor(arena, topic, 'parquet', settings);
  return {
    ...store,
    async check() {
      const { Contents = [] } = await client.send(new ListObjectsV2Command({ Bucket }));
      const files = Contents.filter(({ Key }) => Key?.endsWith('.parquet')).map(async ({ Key }) => {
        const { Body } = await client.send(new GetObjectCommand({ Bucket, Key }));
        return { parquet: await Body!.transformToByteArray() };
      });
      const rows = readWithPyarrow(await Promise.all(files));
      const offsets = rows.map((row) => Number(row.iggy_offset));
      assert.equal(rows.length, topic.sent);
      checkRows(
        fields,
        offsets.map((offset) => topic.payloadAt(offset)),
        rows,
        'exact',
      );
    },
  };
}

/** The sink's consumer is `scopedb`. Rows are kept until the check, or not at all if `checked` is false. */
export async function scopeDBStore(
  arena: Arena,
  topic: Topic,
  { fields }: Workload,
  checked = true,
): Promise<Store> {
  const scopedb = await startScopeDB();
  arena.defer(() => scopedb.close());
  const table = 'scopedb.public.bench';
  scopedb.putTable(
    table,
    [...fields, ...METADATA_FIELDS].map(({ name, type }) => ({ name, data_type: SCOPEDB_TYPES[type]! })),
  );
  if (!checked) scopedb.countOnly();
  return {
    url: scopedb.url,
    program: (endpoint) =>
      sluiceRun('scopedb', topic, { kind: 'ScopeDBSink', spec: { scopedb: { endpoint, table: 'bench' } } }),
    async check() {
      const rows = scopedb.rows(table);
      assert.equal(rows.length, topic.sent);
      checkRows(
        fields.map((field): SchemaField =>
          field.type === 'NUMERIC' ? { ...field, type: 'FLOAT64' } : field,
        ),
        rows.map((row) => topic.payloadAt(Number(row.iggy_offset))),
        rows,
        'exact',
      );
      scopedb.countOnly();
    },
  };
}

export const STORES = { s3: s3Store, parquet: parquetStore, scopedb: scopeDBStore };
