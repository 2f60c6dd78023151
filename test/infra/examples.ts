/** Configurations, and someone else's app, for the suites that synthesise. */
import { Stack } from 'aws-cdk-lib';
import { Key } from 'aws-cdk-lib/aws-kms';
import { AuditSide, DataBucket, HomeBucket, StorageSide, TagBucket } from '../../infra/cdk';
import { HERE, newApp } from './synth';

export const FAR = { account: '222222222222', region: 'eu-west-1' };
export const keyArn = ({ account, region }, id) =>
  `arn:aws:kms:${region}:${account}:key/${id.repeat(8)}-1111-2222-3333-444444444444`;
export const budgetUsd = { monthly: 5 };
export const TWO_ACCOUNTS = {
  aws: { ...HERE, concurrency: 7, homeKey: keyArn(HERE, 'b') },
  alerts: { email: 'ops@example.com' },
  sites: { near: {}, far: FAR },
  datasets: {
    media: { location: 's3://media/raw', site: 'far', schedule: 'weekly', budgetUsd, kmsKeys: keyArn(FAR, 'a') },
    made: { location: 's3://made', site: 'far', schedule: 'off', create: true, exclude: '{{a,b},c}' },
    logs: { location: 's3://logs', site: 'near', schedule: 'cron(0 3 * * ? *)', budgetUsd },
  },
};
export const EXTRAS = {
  datasets: {
    archive: {
      stores: ['s3://aaa', 's3://bbb/in', 's3://ccc', 's3://ddd'],
      schedule: 'daily',
      repair: true,
      budgetUsd,
    },
    db: { kind: 'volume', location: 's3://disks/db', merger: true },
  },
  groups: { team: 's3://shared/team' },
};
export const datasetsOf = (count) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, i) => [
      `${'d'.repeat(58)}${i}`,
      { location: `s3://${'b'.repeat(58)}${i}`, schedule: 'daily', budgetUsd },
    ]),
  );

/** Someone else's app, with both sides in one stack. */
export function ownApp(change: { storage?: object; audit?: object; dataset?: object } = {}) {
  const app = newApp();
  const stack = new Stack(app, 'Own');
  const homeBucket = new HomeBucket(stack, 'Home');
  const bucket = new DataBucket(stack, 'Data', { encryptionKey: new Key(stack, 'Key', { enableKeyRotation: true }) });
  const site = new StorageSide(stack, 'Storage', {
    homeBucket,
    tagBucket: new TagBucket(stack, 'Tags'),
    datasets: [{ name: 'photos', bucket, prefix: 'photos', settings: { sweep: '30d', budgetUsd }, ...change.dataset }],
    ...change.storage,
  });
  new AuditSide(stack, 'Audit', { homeBucket, sites: [site], ...change.audit });
  return app;
}
