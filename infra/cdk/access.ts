/** Grants the rows of the trust table. */
import { Stack, Token, TokenComparison } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import {
  type Access,
  admitting,
  bucketGrants,
  type Grant,
  keyGrant,
  objectArns,
  PRIVATE_IN_HOME,
} from '../../layers/app/deployed/description/access';
import { SafeAuditError } from '../../layers/base/errors';
import type { NamedRole } from './roles';

/** A bucket, or a prefix in one. */
export interface Folder {
  readonly bucket: IBucket;
  /** Empty, or ends in a slash. */
  readonly prefix: string;
  /** Every key that an object in it may be encrypted with. */
  readonly keys: readonly IKey[];
}

export function folderOf(bucket: IBucket, prefix = '', keys: readonly IKey[] = []): Folder {
  if (Token.isUnresolved(prefix))
    throw new SafeAuditError('usage', `${bucket.node.path}: a prefix must be known at synth, so it cannot be a token`);
  return {
    bucket,
    prefix: prefix.replace(/([^/])\/*$/, '$1/'),
    keys: [...new Set(bucket.encryptionKey ? [bucket.encryptionKey, ...keys] : keys)],
  };
}

export function locationOf({ bucket, prefix }: Folder): string {
  return `s3://${bucket.bucketName}/${prefix}`.slice(0, -1);
}

/** Grants in the role's policy, and in that of a bucket or key in another account if this app defines it. */
export function grantAccess(role: NamedRole, { bucket, prefix, keys }: Folder, access: Access): void {
  const allow = (resource: IBucket | IKey, grant: Grant, inResourcePolicy = grant): void => {
    role.take(grant);
    if (Token.compareStrings(resource.env.account, Stack.of(role).account) === TokenComparison.DIFFERENT)
      resource.addToResourcePolicy(PolicyStatement.fromJson(admitting(role.predictedArn, inResourcePolicy)));
  };
  for (const grant of bucketGrants(bucket.bucketArn, prefix, access)) allow(bucket, grant);
  for (const key of keys) allow(key, keyGrant(access, key.keyArn), keyGrant(access));
}

/** Reading a dataset would otherwise include a home that lies within it. */
export function keepOutOfHome(role: NamedRole, { bucket, prefix }: Folder): void {
  const Resource = objectArns(bucket.bucketArn, prefix, PRIVATE_IN_HOME);
  role.addToPrincipalPolicy(PolicyStatement.fromJson({ Effect: 'Deny', Action: 's3:GetObject', Resource }));
}
