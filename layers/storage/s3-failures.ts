/** Turns what the SDK throws into store failures. Only an answer about the object itself may say it is gone. */
import { SafeAuditError, codeOf, messageOf } from '../base/errors';
import { MAX_DETAIL_CHARS } from '../base/limits';
import { alreadyExists, notFound } from './failures';
import { BROKEN_CONNECTION, PASSING_STATUSES, UPLOAD_ENDED, neverConnected } from './network';
import { StoreError, type StoreFailure } from './store';

export interface S3Request {
  readonly action: 'list' | 'read' | 'write' | 'delete';
  /** The URL of the object, or of the prefix being listed. */
  readonly subject: string;
  readonly endpoint: string | undefined;
}

interface SdkError {
  readonly name?: string;
  readonly Region?: string;
  readonly $metadata?: { readonly httpStatusCode?: number; readonly clockSkewCorrected?: boolean };
  readonly $response?: { readonly headers?: Readonly<Record<string, string | undefined>> };
}

const PERMISSIONS = {
  list: 's3:ListBucket (s3:ListBucketVersions for older versions)',
  read: 's3:GetObject and s3:ListBucket (without which a missing object is denied too), and kms:Decrypt on any KMS key',
  write: 's3:PutObject, and kms:GenerateDataKey and kms:Decrypt on any KMS key',
  delete: 's3:DeleteObject',
} as const;

const BAD_CREDENTIALS = /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|TokenRefreshRequired)$/;
const PASSING_NAMES: ReadonlySet<string> = new Set([
  ...['RequestTimeout', 'RequestTimeTooSkewed', 'InternalError', 'BadDigest', 'IncompleteBody'],
  ...['SlowDown', 'ThrottlingException', 'KMS.ThrottlingException'],
  ...['ConditionalRequestConflict', 'OperationAborted'],
]);
const REDIRECT_STATUSES = new Set([301, 307, 400]);

export function statusOf(error: unknown): number | undefined {
  return (error as SdkError).$metadata?.httpStatusCode;
}

/** False if the SDK failed for want of credentials or a connection. */
export function wasSent(error: unknown): boolean {
  return statusOf(error) !== undefined || (isBrokenConnection(error) && !neverConnected(error));
}

function isBrokenConnection(error: unknown): boolean {
  // The SDK keeps only the text of an error from another realm, which under jest is any from a socket.
  const text = `${(error as SdkError).name} ${messageOf(error)}`;
  return text.includes('TimeoutError') || BROKEN_CONNECTION.test(codeOf(error) ?? '');
}

/** The bucket's region, if the service refused the request and named one. */
export function regionNamedBy(error: unknown): string | undefined {
  const { $response, Region } = error as SdkError;
  const region = $response?.headers?.['x-amz-bucket-region'] ?? Region ?? '';
  return REDIRECT_STATUSES.has(statusOf(error) ?? 0) && /^[a-z0-9-]+$/i.test(region) ? region : undefined;
}

export function s3Failure(error: unknown, { action, subject, endpoint }: S3Request): SafeAuditError {
  if (error instanceof SafeAuditError) return error;
  const { name = 'Error', $metadata } = error as SdkError;
  const status = statusOf(error);
  const service = endpoint ?? 'AWS';
  const fail = (failure: StoreFailure, explanation: string): StoreError =>
    new StoreError(failure, `Cannot ${action} ${subject}: ${explanation}`, { cause: error });

  if (name === 'NoSuchKey' && action !== 'list') return notFound(subject);
  if (name === 'NoSuchKey') {
    return fail(
      'unreachable',
      `${service} took the bucket for an object. Leave the bucket's name out of the endpoint.`,
    );
  }
  // A multipart upload may be refused in the body of a 200, so the name counts as well as the status.
  if (action === 'write' && (status === 412 || name === 'PreconditionFailed')) return alreadyExists(subject);
  if (name === 'NoSuchUpload') return fail('unreachable', UPLOAD_ENDED);
  if (name === 'InvalidObjectState') return fail('offline', 'it is archived. Restore it first.');
  if (name === 'NoSuchBucket') {
    return fail('unreachable', `${service} has no such bucket. Check its name and the endpoint, or create it.`);
  }
  if (name === 'CredentialsProviderError') {
    return fail(
      'unreachable',
      `there are no usable AWS credentials (${messageOf(error)}). ` +
        'Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run `aws sso login`.',
    );
  }
  if (BAD_CREDENTIALS.test(name)) {
    return fail('unreachable', `${service} rejected the credentials (${name}). Check or renew them.`);
  }
  if (isBrokenConnection(error)) {
    return fail('transient', `the connection to ${service} stalled or broke (${messageOf(error)}). Try again.`);
  }
  if (status === undefined && messageOf(error).includes('EPROTO')) {
    return fail('unreachable', `${service} does not speak TLS. Check its port, and whether it is http://.`);
  }
  if (status === undefined) {
    return fail('unreachable', `no answer from ${service} (${messageOf(error)}). Check the endpoint and the network.`);
  }
  // The SDK learns the service's clock from a refusal, so the next attempt is signed with the right time.
  if (PASSING_STATUSES.has(status) || PASSING_NAMES.has(name) || $metadata?.clockSkewCorrected) {
    return fail('transient', `${service} answered ${status} (${name}). Try again later.`);
  }
  // AWS names the action that was denied, and the kind of policy that denied it.
  const detail = `${name}: ${messageOf(error).split('\n')[0]!.slice(0, MAX_DETAIL_CHARS)}`;
  if (name.startsWith('KMS.')) {
    return fail('unreachable', `its KMS key cannot be used. Check that the key exists and is enabled. (${detail})`);
  }
  if (status === 401 || status === 403) {
    const remedy = `Check the credentials, and that they allow ${PERMISSIONS[action]}.`;
    return fail('unreachable', `access is denied. ${remedy} (${detail})`);
  }
  if (status === 501 && action === 'write') {
    return fail('unreachable', `${service} lacks conditional writes (If-None-Match). Keep this store elsewhere.`);
  }
  return fail('unreachable', `${service} answered ${status} (${detail}). Check the endpoint and the region.`);
}
