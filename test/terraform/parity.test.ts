/** The CDK's templates against Terraform's plans, with a mocked provider, for the same safeaudit.yaml. */
import { join } from 'node:path';
import { stringify } from 'yaml';
import { DEPLOYMENT_TAG } from '../../layers/app/deployed/description/deployment';
import { appOf, HERE } from '../infra/synth';
import { ALERT_KEY, factsOfCdk, factsOfTerraform } from './facts';
import { installedModules, INSTALL_TIMEOUT_MS, planned, Workspace } from './workspace';

const THERE = '222222222222';
const keyOf = (account, digit) => `arn:aws:kms:us-east-1:${account}:key/1234abcd-12ab-34cd-56ef-1234567890a${digit}`;
const budgetUsd = { monthly: '10' };
const GUID = '11111111-1111-4111-8111-111111111111';
const SPREAD = {
  aws: { ...HERE, name: 'acme', homeKey: keyOf(HERE.account, 0), tags: { owner: 'platform' } },
  reports: { to: ['finops@acme.example'], groupBy: 'team' },
  prices: {
    rates: [
      { cloud: 'aws', region: 'us-west-2', like: 'us-east-1' },
      { cloud: 's3.wasabisys.com', read: '0', stat: '0', list: '0', write: '0', retrieval: '0', internetEgress: '0' },
    ],
  },
  secrets: { owner: 'vault/owner', auditor: 'vault/auditor' },
  alerts: { email: ['ops@acme.example', 'sre@acme.example'] },
  sites: {
    near: { tagStore: 's3://acme-tags/near' },
    west: { region: 'us-west-2' },
    prod: { account: THERE, tagKey: keyOf(THERE, 1) },
    google: {
      cloud: 'gcp',
      region: 'us-central1',
      tagStore: 'gs://acme-tags',
      prover: 'https://prover.acme.example',
      federation: {
        provider: 'projects/1/locations/global/workloadIdentityPools/auditor/providers/aws',
        serviceAccount: 'caller@acme.example',
      },
    },
    azure: {
      cloud: 'azure',
      region: 'westus',
      tagStore: 'az://acme/tags',
      prover: 'https://azure.acme.example',
      federation: { tenantId: GUID, clientId: GUID, audience: GUID },
    },
  },
  datasets: {
    media: { location: 's3://acme-media/a b*', site: 'near', schedule: 'weekly', budgetUsd, exclude: ['{{x}}'] },
    inbox: { location: 's3://acme-inbox', site: 'west', schedule: 'off', create: true, labels: { team: 'video' } },
    logs: {
      location: 's3://acme-logs/app',
      site: 'prod',
      schedule: '6h',
      budgetUsd,
      create: true,
      kmsKeys: [keyOf(THERE, 2)],
    },
    research: { location: 'gs://acme-research', schedule: 'daily', budgetUsd },
    records: { location: 'az://acme/records', schedule: 'monthly', budgetUsd },
    copy: { location: 's3://copy', site: 'prod', endpoint: 'https://s3.acme.example', credentialsSecret: 'vault/copy' },
    served: {
      location: 's3://served',
      endpoint: 'https://minio.acme.example',
      prover: 'https://serve.acme.example',
      tokenSecret: 'vault/token',
    },
    archive: {
      stores: [
        { location: 's3://acme-archive/a', site: 'near', kmsKeys: [keyOf(HERE.account, 3)] },
        { location: 's3://acme-logs/archive', site: 'prod' },
        { location: 's3://archive', endpoint: 'https://s3.wasabisys.com', credentialsSecret: 'vault/wasabi' },
        'az://acme/archive',
      ],
      schedule: 'daily',
      repair: 'true',
      budgetUsd,
    },
    cold: { stores: [1, 2, 3, 4].map((n) => ({ location: `s3://acme-cold/${n}`, site: 'west' })) },
    disk: {
      kind: 'volume',
      location: 's3://acme-logs/disk',
      site: 'prod',
      merger: 'true',
      schedule: 'daily',
      budgetUsd,
    },
    db: { kind: 'volume', location: 's3://acme-db', site: 'near', merger: 'true', kmsKeys: [keyOf(HERE.account, 4)] },
    plain: { kind: 'volume', location: 's3://acme-plain', site: 'west' },
  },
  groups: {
    team: 's3://acme-shared/team',
    legal: { location: 's3://acme-legal', documents: 's3://acme-papers', kmsKeys: keyOf(HERE.account, 5) },
  },
};
const MANY = Array.from({ length: 50 }, (_, i) => [`d${i}`, { location: `s3://acme-data-${i}/in`, schedule: 'off' }]);

const workspace = new Workspace(join(installedModules(), 'aws'));
beforeAll(() => workspace.init(), INSTALL_TIMEOUT_MS);

async function planOf(config: object, account = HERE.account) {
  const mocks = `
    mock_provider "aws" {
      override_during = plan
      mock_data "aws_caller_identity" { defaults = { account_id = "${account}" } }
      mock_data "aws_partition" { defaults = { partition = "aws" } }
      mock_data "aws_region" { defaults = { region = "${HERE.region}" } }
      mock_resource "aws_kms_key" { defaults = { arn = "${ALERT_KEY}" } }
      mock_resource "aws_sqs_queue" { defaults = { arn = "arn:aws:sqs:${HERE.region}:${account}:queue" } }
    }
    variables { config_file = "safeaudit.yaml" }
    run "it" { command = plan }`;
  return (await workspace.write('safeaudit.yaml', stringify(config)).test('', mocks)).it;
}

test.each([
  ['the starter', {}, HERE.account],
  ['an audit account with sites in three clouds, a repairer, mergers and key managers', SPREAD, HERE.account],
  ["a site's account", SPREAD, THERE],
  [
    '50 datasets, one holding the home',
    { home: 's3://acme-data-0/in/home', datasets: Object.fromEntries(MANY) },
    HERE.account,
  ],
])('CDK and Terraform grant and configure the same for %s', async (_name, config, account) => {
  const plan = await planOf(config, account);
  const [cdk, terraform] = [factsOfCdk(appOf(config), account), factsOfTerraform(plan)];
  const onlyIn = (one, other) => [...one].filter((fact) => !other.has(fact)).sort();
  expect({ cdk: onlyIn(cdk, terraform), terraform: onlyIn(terraform, cdk) }).toEqual({ cdk: [], terraform: [] });
  expect([...cdk].filter((fact) => fact.startsWith('grant')).length).toBeGreaterThan(20);

  const tagged = plan.resource_changes.filter(({ change }) => 'tags' in change.after);
  expect(tagged.filter(({ change }) => !change.after.tags?.[DEPLOYMENT_TAG]).map(({ address }) => address)).toEqual([]);

  const attached = planned(plan, 'aws_iam_role_policy_attachment').map(({ role }) => role);
  const policies = planned(plan, 'aws_iam_policy').filter(({ name }) => !name.includes('-administer-'));
  expect(policies.map(({ name }) => name.replace(/\.\d+$/, ''))).toEqual(attached);
  for (const { policy } of policies) expect(policy.length).toBeLessThanOrEqual(6144);
  for (const role of attached) expect(attached.filter((each) => each === role).length).toBeLessThanOrEqual(10);
});

test('a mistake stops the plan, and names the field', async () => {
  const datasets = { media: { location: 's3://acme-media', schedule: 'daily' } };
  await expect(planOf({ datasets })).rejects.toThrow('datasets.media.budgetUsd.monthly');
});
