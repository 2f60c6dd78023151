/** IAM statements, and the documents that hold them. */
import type { Grant } from '../../../layers/app/deployed/description/access';
import { arnOf, type AwsPlace } from '../../../layers/cloud/aws/arn';
import { splitBucketLocation } from '../../../layers/storage/location';

const MAX_MANAGED_POLICY_CHARS = 6144;

export interface Statement extends Omit<Grant, 'Resource' | 'Condition'> {
  readonly Sid?: string;
  /** @default Allow */
  readonly Effect?: 'Allow' | 'Deny';
  readonly Principal?: { readonly AWS: string } | { readonly Service: string };
  readonly Resource?: readonly string[];
  readonly Condition?: object;
}

export function allow(Action: readonly string[], ...Resource: string[]): Statement {
  return { Action, Resource };
}

export function service(name: string): { Service: string } {
  return { Service: `${name}.amazonaws.com` };
}

export function iamArn(place: AwsPlace, resource: string): string {
  return arnOf({ ...place, region: '' }, 'iam', resource);
}

export function folderAt({ partition }: AwsPlace, location: string): { bucket: string; arn: string; prefix: string } {
  const folder = splitBucketLocation(location);
  return { ...folder, arn: `arn:${partition}:s3:::${folder.bucket}` };
}

export function onlyOverTls(action: string, ...Resource: string[]): Statement {
  const Condition = { Bool: { 'aws:SecureTransport': 'false' } };
  return { Effect: 'Deny', Principal: { AWS: '*' }, Action: [action], Resource, Condition };
}

function distinct(statements: readonly Statement[]): Statement[] {
  return [...new Map(statements.map((each) => [JSON.stringify(each), each])).values()];
}

export function documentOf(statements: readonly Statement[]): string {
  const Statement = distinct(statements).map((each) => ({ Effect: 'Allow', ...each }));
  return JSON.stringify({ Version: '2012-10-17', Statement });
}

/** The grants for many datasets do not fit one policy. */
export function managedPoliciesOf(statements: readonly Statement[]): string[] {
  const groups: Statement[][] = [];
  for (const statement of distinct(statements)) {
    const last = groups.at(-1);
    if (last && documentOf([...last, statement]).length <= MAX_MANAGED_POLICY_CHARS) last.push(statement);
    else groups.push([statement]);
  }
  return groups.map(documentOf);
}
