/** Who may do what in which folder of a bucket: the trust table, as IAM statements. */
import { arnOf, type AwsPlace } from '../../../cloud/aws/arn';
import type { DatasetConfig, StoreConfig } from '../../settings/config';

/** Patterns of keys, relative to a folder. */
export interface Access {
  readonly read: readonly string[];
  readonly write?: readonly string[];
  readonly delete?: readonly string[];
  /** What it writes may go up in parts, which it may then abandon. */
  readonly inParts?: boolean;
  /** Without it, S3 answers "denied" for an object that is missing. */
  readonly list?: boolean;
}

/** The part of a statement that is the same in a role's policy and in a resource's. */
export interface Grant {
  readonly Action: readonly string[];
  readonly Resource: readonly string[];
  readonly Condition?: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

export interface PolicyStatement extends Grant {
  readonly Effect: 'Allow';
  readonly Principal: { readonly AWS: string };
}

const IDENTITY = 'identity.json';
const CATALOGS = 'datasets/*/catalog/*';
const LEDGERS = 'datasets/*/ledger/*';
const TAGS = ['powers/*', 'packs/*'];
const USAGE = 'usage/*';
const SEALER_WRITES = [IDENTITY, CATALOGS, 'runs/seal/*'];
const AUDITOR_WRITES = [LEDGERS, 'datasets/*/receipts/*', 'runs/audit/*', 'leases/*', USAGE];

/** A store's shares lie under its two-digit number. */
const SHARES = ['??/*', 'tags/*'];
const RUNS = 'runs/*';
const GROUP = 'group/*';
/** What a removal reads of each document. None of it is text. */
const DOCUMENT_HEADS = ['heads/*', '*/heads/*', 'document.json', '*/document.json'];

/** The folder of the home in which a key manager remembers heads. */
export const SEEN = 'seen';

/** What a prover is denied where the home lies within one of its datasets. */
export const PRIVATE_IN_HOME = ['datasets/*', 'runs/*', 'leases/*', USAGE, 'reports/*'];

export const ACCESS = {
  prover: {
    home: { read: [IDENTITY] },
    tags: { read: TAGS, list: true },
    data: { read: ['*'], list: true },
  },
  sealer: {
    home: { read: [...SEALER_WRITES, LEDGERS], write: [...SEALER_WRITES, USAGE], list: true },
    tags: { read: TAGS, write: TAGS, list: true },
    data: { read: ['*'], list: true },
  },
  auditor: {
    home: {
      read: [...AUDITOR_WRITES, IDENTITY, CATALOGS, 'datasets/*/vault/*', 'datasets/*/volume/*'],
      write: [...AUDITOR_WRITES, 'reports/*'],
      delete: ['datasets/*/ledger/draws/*'],
      list: true,
    },
  },
  repairer: {
    home: { read: [IDENTITY, CATALOGS, LEDGERS, 'datasets/*/vault/*'], write: [USAGE], list: true },
    data: { read: SHARES, write: SHARES, inParts: true, list: true },
  },
  merger: {
    home: { read: [IDENTITY] },
    data: { read: [RUNS, 'uploads/*'], write: [RUNS], inParts: true, list: true },
  },
  keyManager: {
    seen: { read: ['*'], write: ['*'], delete: ['*'], list: true },
    group: { read: [GROUP, ...DOCUMENT_HEADS], write: [GROUP], list: true },
    documents: { read: DOCUMENT_HEADS, list: true },
  },
  stateMachine: { home: { read: ['runs/*'] } },
} satisfies Record<string, Record<string, Access>>;

/** `prefix` is empty, or ends in a slash. */
export function bucketGrants(bucketArn: string, prefix: string, access: Access): Grant[] {
  const byAction = {
    's3:GetObject': access.read,
    's3:PutObject': access.write,
    's3:AbortMultipartUpload': access.inParts ? access.write : undefined,
    's3:DeleteObject': access.delete,
  };
  const grants = Object.entries(byAction).flatMap(([action, patterns]): Grant[] =>
    patterns ? [{ Action: [action], Resource: objectArns(bucketArn, prefix, patterns) }] : [],
  );
  // "IfExists", because the check that S3 makes before it admits that an object is missing need not name a prefix.
  const within = prefix !== '' && { Condition: { StringLikeIfExists: { 's3:prefix': `${literal(prefix)}*` } } };
  return access.list ? [...grants, { Action: ['s3:ListBucket'], Resource: [bucketArn], ...within }] : grants;
}

/** In the key's own policy, `*` stands for the key. */
export function keyGrant(access: Access, keyArn = '*'): Grant {
  return {
    Action: access.write ? ['kms:Decrypt', 'kms:GenerateDataKey'] : ['kms:Decrypt'],
    Resource: [keyArn],
    Condition: { StringLike: { 'kms:ViaService': 's3.*.amazonaws.com' } },
  };
}

/** For a prover on Azure. One on Google Cloud takes a signed request, which needs no permission. */
const ENTRA_TOKEN_GRANT: Grant = {
  Action: ['sts:GetWebIdentityToken'],
  Resource: ['*'],
  Condition: {
    'ForAllValues:StringEquals': { 'sts:IdentityTokenAudience': 'api://AzureADTokenExchange' },
    NumericLessThanEquals: { 'sts:DurationSeconds': '300' },
  },
};

/** Secrets Manager ends an ARN with six characters of its own. */
export function secretGrant(place: AwsPlace, name: string): Grant {
  return {
    Action: ['secretsmanager:GetSecretValue'],
    Resource: [arnOf(place, 'secretsmanager', `secret:${name}-??????`)],
  };
}

/** What the auditor needs to call a dataset's prover, or a vault's provers. */
export function proverGrants(place: AwsPlace, dataset: DatasetConfig): Grant[] {
  return (dataset.stores ?? [dataset]).flatMap((store) => callingGrants(place, store));
}

function callingGrants(place: AwsPlace, { prover, tokenSecret, federation }: StoreConfig): Grant[] {
  if (prover?.startsWith('arn:')) return [{ Action: ['lambda:InvokeFunction'], Resource: [prover] }];
  if (tokenSecret) return [secretGrant(place, tokenSecret)];
  return federation && 'tenantId' in federation ? [ENTRA_TOKEN_GRANT] : [];
}

/** Any identity, as the sender may be verified by its domain, and in SES's sandbox each recipient is one too. */
export function emailGrant(place: AwsPlace, from: string): Grant {
  return {
    Action: ['ses:SendRawEmail'],
    // SES also authorises the identity's default configuration set, if it has one.
    Resource: ['identity/*', 'configuration-set/*'].map((each) => arnOf(place, 'ses', each)),
    Condition: { StringEquals: { 'ses:FromAddress': from } },
  };
}

/** A resource's policy cannot name a role that is yet to be made, and forgets one that is made again. A condition can. */
export function admitting(roleArn: string, grant: Grant): PolicyStatement {
  return {
    Effect: 'Allow',
    Principal: { AWS: roleArn.replace(/:role\/.*/, ':root') },
    ...grant,
    Condition: { ...grant.Condition, ArnEquals: { 'aws:PrincipalArn': roleArn } },
  };
}

export function objectArns(bucketArn: string, prefix: string, patterns: readonly string[]): string[] {
  return patterns.map((pattern) => `${bucketArn}/${literal(prefix)}${pattern}`);
}

/** In a policy these three characters are wildcards, or start a variable. */
function literal(prefix: string): string {
  return prefix.replace(/[*?$]/g, '${$&}');
}
