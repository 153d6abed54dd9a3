// This module turns the SDK's errors into faults that say what to do.
import type { S3Spec } from '../../../crds/s3.ts';
import { Fault } from '../../runtime/fault.ts';

/** The SDK puts the store's error code into `name`. */
interface SdkError extends NodeJS.ErrnoException {
  readonly $metadata?: { readonly httpStatusCode?: number };
  readonly $response?: { readonly headers?: Record<string, string> };
}

type Action = 's3:PutObject' | 's3:GetObject';

const MAX_QUOTED = 300;
const BAD_KEY =
  /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken(Id)?|RequestTimeTooSkewed)$/;
const WRONG_REGION = /^(PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraintException)$/;
const OVER_QUOTA = /SlowDown|Throttl|Quota|StorageFull/;

export function statusOf(error: unknown): number | undefined {
  return (error as SdkError).$metadata?.httpStatusCode;
}

export function describeBucket({ bucket, endpoint }: S3Spec): string {
  return `bucket "${bucket}" at ${endpoint ?? 'Amazon S3'}`;
}

/** `lack` completes "The bucket ...". */
export function noExactlyOnce(s3: S3Spec, lack: string): Fault {
  return new Fault(
    'Unsupported',
    `The ${describeBucket(s3)} ${lack}, so nothing is written to it under exactlyOnce. Check spec.s3.endpoint, upgrade the store, or set spec.delivery to atLeastOnce.`,
  );
}

/** Node's own message would quote the proxy's address with its password. */
function proxyAdvice({ code }: SdkError): string | undefined {
  return String(code).startsWith('ERR_PROXY_')
    ? 'The proxy gave no connection. Check HTTPS_PROXY and HTTP_PROXY, or list the host in NO_PROXY.'
    : undefined;
}

export function noCredentials(thrown: unknown, { assumeRole }: S3Spec): Fault {
  const { name, message, code } = thrown as SdkError;
  const status = statusOf(thrown);
  if (status === undefined && name === 'CredentialsProviderError') {
    return new Fault(
      'Unauthenticated',
      "The AWS SDK's default chain gives no credentials. Set spec.s3.credentialsSecretRef, or give the sink's ServiceAccount an IAM role.",
    );
  }
  const errorText = `${code ?? name}: ${proxyAdvice(thrown as SdkError) ?? message.split('\n')[0]}`.slice(
    0,
    MAX_QUOTED,
  );
  if (status === undefined || status >= 500 || OVER_QUOTA.test(name)) {
    const unreachable = `AWS STS, which gives the worker its credentials, does not answer. Check the workers' egress. ${errorText}`;
    return new Fault('Unauthenticated', unreachable, { transient: true });
  }
  const advice = assumeRole
    ? `Check spec.s3.assumeRole, that the role's trust policy admits the worker's own identity, and that this is allowed sts:AssumeRole.`
    : `Check the role's name, and that its trust policy admits the sink's ServiceAccount.`;
  return new Fault(
    'Unauthenticated',
    `AWS STS does not let the worker assume its role. ${advice} ${errorText}`,
  );
}

function unanswered(error: SdkError, s3: S3Spec): Fault {
  // A code reads the same at each attempt, and the text may not.
  const cause = error.code ?? error.message.slice(0, MAX_QUOTED);
  const remedy = /CERT|SIGNATURE/.test(cause)
    ? 'If its certificate is from a private authority, set spec.s3.caSecretRef.'
    : (proxyAdvice(error) ?? "Check spec.s3.endpoint, spec.s3.region and the workers' egress.");
  const message = `The ${describeBucket(s3)} does not answer (${cause}). ${remedy}`;
  return new Fault('DestinationUnavailable', message, { transient: true });
}

export function explain(thrown: unknown, s3: S3Spec, action: Action): Fault {
  if (thrown instanceof Fault) return thrown;
  const error = thrown as SdkError;
  const { name } = error;
  const status = statusOf(error);
  if (status === undefined) return unanswered(error, s3);

  const bucket = describeBucket(s3);
  const errorText = `HTTP ${status}, ${name}: ${error.message.split('\n')[0]}`.slice(0, MAX_QUOTED);
  const { credentialsSecretRef: secret, assumeRole, encryption } = s3;
  const identity = assumeRole
    ? `the role ${assumeRole.roleArn}`
    : secret
      ? `the key in Secret "${secret.name}"`
      : "the worker's own AWS identity";
  if (name === 'NoSuchBucket')
    return new Fault('BucketNotFound', `There is no ${bucket}. Create it, or correct spec.s3.bucket.`);
  if (status === 301 || WRONG_REGION.test(name)) {
    const region = error.$response?.headers?.['x-amz-bucket-region'] ?? "the bucket's region";
    return new Fault(
      'BucketNotFound',
      `The ${bucket} is not in ${s3.region}. Set spec.s3.region to ${region}. ${errorText}`,
    );
  }
  if (status === 401 || BAD_KEY.test(name))
    return new Fault('Unauthenticated', `The ${bucket} does not accept ${identity}. ${errorText}`);
  if (status === 429 || status === 507 || OVER_QUOTA.test(name))
    return new Fault('QuotaExceeded', `The ${bucket} takes no more for now. ${errorText}`, {
      transient: true,
    });
  const forEncryption = encryption?.type.startsWith('aws:kms')
    ? ', and kms:GenerateDataKey on its KMS key.'
    : encryption
      ? '.'
      : '. If its policy demands encryption, set spec.s3.encryption.';
  if (status === 403)
    return new Fault(
      'PermissionDenied',
      `Allow ${identity} ${action} below the prefix in the ${bucket}${action === 's3:PutObject' ? forEncryption : '.'} ${errorText}`,
    );
  if (status >= 500 || status === 408 || status === 409 || name === 'RequestTimeout')
    return new Fault('DestinationUnavailable', `The ${bucket} failed a request. ${errorText}`, {
      transient: true,
    });
  const setting =
    name === 'InvalidStorageClass'
      ? 'storageClass'
      : encryption && /KMS|encryption/i.test(errorText) && 'encryption';
  const check = setting ? ` Check spec.s3.${setting}.` : '';
  return new Fault('WriteRefused', `The ${bucket} refuses a request.${check} ${errorText}`);
}

export function foreignObject(s3: S3Spec, key: string): Fault {
  return new Fault(
    'WriteRefused',
    `The object "${key}" in the ${describeBucket(s3)} is in the way, and its metadata does not say which messages it holds. If a later release of Sluice wrote it, run that release; otherwise move it away.`,
  );
}
