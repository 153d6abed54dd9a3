// A Bucket makes the sink's requests. Each is one attempt, and fails with a Fault.
import { createHash } from 'node:crypto';
import { Agent } from 'node:https';
import { Readable } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import {
  GetObjectCommand,
  HeadObjectCommand,
  PutObjectCommand,
  S3Client,
  type S3ClientConfig,
  type StorageClass,
} from '@aws-sdk/client-s3';
import { LONGEST_TIMER_MS, timerMillis } from '../../../crds/fields.ts';
import type { RetrySpec } from '../../../crds/pipeline.ts';
import type { S3Spec } from '../../../crds/s3.ts';
import { Fault, messageOf } from '../../runtime/fault.ts';
import { proxyEnvFor } from '../../runtime/http.ts';
import type { Mounts } from '../../runtime/mounts.ts';
import { type Access, readAccess } from './access.ts';
import { describeBucket, explain, noCredentials, noExactlyOnce, statusOf } from './explain.ts';
import type { ObjectMetadata } from './layout.ts';
import type { Spool } from './spool.ts';

export interface NewObject {
  readonly key: string;
  readonly body: Buffer | Spool;
  readonly contentType: string;
  readonly metadata: ObjectMetadata;
  /** A conditional write asks the store to keep an object that has the key already. */
  readonly conditional: boolean;
}

/** An upload is given a second for each megabyte, on top of retry.requestTimeout. */
const BYTES_A_MILLISECOND = 1000;

/** Returns the settings that the clients of S3 and of STS share. */
function connection(
  region: string,
  endpoint: string | undefined,
  retry: RetrySpec,
  { key, ca }: Access,
): Pick<S3ClientConfig, 'requestHandler' | 'credentials' | 'maxAttempts'> & {
  region: string;
  endpoint?: string;
} {
  const proxy = { proxyEnv: endpoint ? proxyEnvFor(new URL(endpoint)) : process.env };
  return {
    region,
    ...(endpoint && { endpoint }),
    // The key is copied, since the SDK adds properties of its own to the object.
    ...(key && { credentials: { ...key } }),
    maxAttempts: 1,
    requestHandler: {
      connectionTimeout: timerMillis(retry.connectTimeout),
      requestTimeout: timerMillis(retry.requestTimeout),
      socketTimeout: timerMillis(retry.requestTimeout),
      throwOnRequestTimeout: true,
      // MinIO drops a connection unannounced after it refuses a write, and requests are too few for reuse to pay.
      httpAgent: { keepAlive: false, maxSockets: Infinity, ...proxy },
      // Made by the SDK, an agent with a mistyped proxy would fail where nothing can catch it.
      httpsAgent: new Agent({ keepAlive: false, maxSockets: Infinity, ca, ...proxy }),
    },
  };
}

async function clientConfig(s3: S3Spec, retry: RetrySpec, access: Access): Promise<S3ClientConfig> {
  const { region, endpoint, pathStyle = endpoint !== undefined, assumeRole: role } = s3;
  const credentials =
    role &&
    (await import('@aws-sdk/credential-providers')).fromTemporaryCredentials({
      params: { RoleArn: role.roleArn, ExternalId: role.externalId, RoleSessionName: 'sluice' },
      // A private authority replaces the public ones, which AWS's own STS needs.
      clientConfig: connection(region, role.endpoint, retry, {
        ...access,
        ca: role.endpoint ? access.ca : undefined,
      }),
    });
  return {
    ...connection(region, endpoint, retry, access),
    ...(credentials && { credentials }),
    forcePathStyle: pathStyle,
    // Without a logger, the SDK prints a line of its own for each upload that fails.
    logger: { debug() {}, info() {}, warn() {}, error() {} },
    // Other stores than Amazon's refuse the SDK's CRC headers.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  };
}

async function md5Of(body: NewObject['body']): Promise<string> {
  const hash = createHash('md5');
  for await (const chunk of Buffer.isBuffer(body) ? [body] : body.chunks()) hash.update(chunk);
  return hash.digest('base64');
}

/** The SDK leaves a stream out of the signature, unless it is given the hash. */
function signBody(command: PutObjectCommand, sha256: string): void {
  command.middlewareStack.add(
    (next) => (args) => {
      (args.request as { headers: Record<string, string> }).headers['x-amz-content-sha256'] = sha256;
      return next(args);
    },
    { step: 'build' },
  );
}

export class Bucket {
  private readonly s3: S3Spec;
  private readonly retry: RetrySpec;
  private readonly mounts: Mounts;
  private current: { access: Access; client: S3Client } | undefined;
  /** A bucket with Object Lock demands Content-MD5. Others are spared the cost, since the signature covers the body. */
  private withMd5 = false;

  constructor(s3: S3Spec, retry: RetrySpec, mounts: Mounts) {
    this.s3 = s3;
    this.retry = retry;
    this.mounts = mounts;
  }

  async put(object: NewObject, abortSignal: AbortSignal): Promise<'stored' | 'exists'> {
    const { s3, withMd5 } = this;
    const { body } = object;
    const client = await this.client();
    const md5 = withMd5 ? await md5Of(body) : undefined;
    // A read that fails ends the request at its timeout.
    const content = Buffer.isBuffer(body)
      ? body
      : Readable.from(body.chunks(), { objectMode: false }).on('error', () => {});
    const command = new PutObjectCommand({
      Bucket: s3.bucket,
      Key: object.key,
      Body: content,
      ContentLength: body.length,
      ContentType: object.contentType,
      ContentMD5: md5,
      Metadata: object.metadata,
      IfNoneMatch: object.conditional ? '*' : undefined,
      ServerSideEncryption: s3.encryption?.type,
      SSEKMSKeyId: s3.encryption?.kmsKeyId,
      StorageClass: s3.storageClass as StorageClass | undefined,
    });
    if (!Buffer.isBuffer(body)) signBody(command, body.sha256());
    const timeout = timerMillis(this.retry.requestTimeout) + body.length / BYTES_A_MILLISECOND;
    const requestTimeout = Math.min(timeout, LONGEST_TIMER_MS);
    try {
      if ((await client.send(command, { abortSignal, requestTimeout })).ETag) return 'stored';
    } catch (error) {
      if (object.conditional && statusOf(error) === 412) return 'exists';
      if (object.conditional && statusOf(error) === 501) throw noExactlyOnce(s3, 'has no conditional writes');
      if (!withMd5 && statusOf(error) === 400 && /Content-MD5/i.test(messageOf(error))) {
        this.withMd5 = true;
        return this.put(object, abortSignal);
      }
      throw explain(error, s3, 's3:PutObject');
    } finally {
      if (content instanceof Readable) content.destroy();
    }
    const message = `The ${describeBucket(s3)} answers a write with no ETag, as S3 never does. Check spec.s3.endpoint.`;
    throw new Fault('WriteRefused', message);
  }

  /** Returns undefined if there is no such object. Amazon S3 denies that request to those who may not list the bucket. */
  async metadataOf(key: string, abortSignal: AbortSignal): Promise<ObjectMetadata | undefined> {
    const client = await this.client();
    try {
      const command = new HeadObjectCommand({ Bucket: this.s3.bucket, Key: key });
      return (await client.send(command, { abortSignal })).Metadata ?? {};
    } catch (error) {
      if (statusOf(error) === 404) return undefined;
      throw explain(error, this.s3, 's3:GetObject');
    }
  }

  /** Shows without a write that the bucket exists and knows the credentials. Unlike HEAD, GET says why it fails. */
  async checkReachable(key: string): Promise<void> {
    const client = await this.client();
    try {
      const { Body } = await client.send(new GetObjectCommand({ Bucket: this.s3.bucket, Key: key }));
      await Body?.transformToByteArray();
    } catch (error) {
      const isReached = ['NoSuchKey', 'AccessDenied', 'InvalidObjectState'].includes((error as Error).name);
      if (!isReached) throw explain(error, this.s3, 's3:GetObject');
    }
  }

  /** Makes a new client whenever the Secrets have changed. */
  private async client(): Promise<S3Client> {
    const access = await readAccess(this.s3, this.mounts);
    if (!this.current || !isDeepStrictEqual(access, this.current.access)) {
      const config = await clientConfig(this.s3, this.retry, access).catch((error: unknown) =>
        Promise.reject(explain(error, this.s3, 's3:GetObject')),
      );
      this.current = { access, client: new S3Client(config) };
    }
    const { client } = this.current;
    // The credentials are fetched first, so that a refusal by STS is not taken for one by the bucket.
    await client.config
      .credentials()
      .catch((error: unknown) => Promise.reject(noCredentials(error, this.s3)));
    return client;
  }
}
