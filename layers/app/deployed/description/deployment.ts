/** A deployment as its configuration describes it. Every name follows from that, so nothing has to be looked up. */
import { arnOf, type AwsPlace } from '../../../cloud/aws/arn';
import { cloudOf, splitBucketLocation } from '../../../storage/location';
import { type Config, configMistake } from '../../settings/config';
import { scheduleSchema } from '../../settings/schedule';
import { Names } from './names';
import {
  type AuditedDataset,
  type DeployedDataset,
  deployedDataset,
  type DeployedVault,
  deployedVault,
  externalDataset,
  isForDeployment,
  isSealedAtSource,
  parameterOf,
  type Site,
  type SiteConfig,
  sitesIn,
} from './reach';

export const DEFAULT_NAME = 'safeaudit';
export const DEFAULT_SITE = 'main';
export const DEFAULT_CONCURRENCY = 20;
/** Each is one commit to a catalog, so they are few, and each may spend its share of what a budget has left. */
export const UPLOAD_BATCHES_AT_ONCE = 2;
const STARTER_MONTHLY_USD = '10';
/** The cost allocation tag that every resource carries. Its value is the deployment's name. */
export const DEPLOYMENT_TAG = 'safeaudit:deployment';
/** Late enough for the last runs of the month before to have ended. */
export const REPORT_SCHEDULE = 'cron(0 6 1 * ? *)';

export const DEPLOY = 'Run "cdk deploy --all", or "terraform apply".';

/** One that has a key manager. */
export interface DeployedGroup {
  readonly name: string;
  readonly location: string;
  /** Where else it has documents. */
  readonly documents: readonly string[];
  readonly kmsKeys: readonly string[];
}

export interface Deployment extends AwsPlace {
  readonly name: string;
  readonly home: string;
  readonly homeExists: boolean;
  /** The KMS key of the home's bucket. */
  readonly homeKey?: string;
  readonly secrets: { readonly owner: string; readonly auditor: string };
  readonly alertEmails: readonly string[];
  /** Shards of one run at a time. */
  readonly concurrency: number;
  readonly sites: readonly Site[];
  readonly datasets: readonly DeployedDataset[];
  readonly externalDatasets: readonly AuditedDataset[];
  readonly vaults: readonly DeployedVault[];
  readonly groups: readonly DeployedGroup[];
  /** `prices` and `reports` as the functions read them, from a parameter. */
  readonly settings: Pick<Config, 'reports'> & { readonly prices?: object };
  readonly tags: Readonly<Record<string, string>>;
  /** It was read back from AWS, with no file to hold it against. */
  readonly isRecalled?: boolean;
}

/** Everything that has runs. */
export function auditedIn({
  datasets,
  externalDatasets,
  vaults,
}: Pick<Deployment, 'datasets' | 'externalDatasets' | 'vaults'>): AuditedDataset[] {
  return [...datasets, ...externalDatasets, ...vaults];
}

interface MadeBucket {
  readonly purpose: 'home' | 'tags' | 'data';
  readonly bucket: string;
  /** Absent for the home. */
  readonly site?: Site;
}

/** The stacks make data buckets on request, and a home or tag store that is a whole bucket with no data in it. */
export function madeBuckets({ home, homeExists, sites, datasets, vaults, groups }: Deployment): MadeBucket[] {
  const bucketOf = (location: string): string => splitBucketLocation(location).bucket;
  const stores = [
    { purpose: 'home' as const, location: home, exists: homeExists },
    ...sites.map((site) => ({ purpose: 'tags' as const, location: site.tagStore, exists: site.tagStoreExists, site })),
  ];
  const served = [...datasets, ...vaults.flatMap((vault) => vault.stores.filter(({ site }) => site))];
  const taken = [
    ...stores.filter(({ exists }) => exists),
    ...served.filter((each) => !each.credentialsSecret),
    ...groups,
  ].map(({ location }) => bucketOf(location));
  return [
    ...stores.filter(
      ({ location }) => splitBucketLocation(location).prefix === '' && !taken.includes(bucketOf(location)),
    ),
    ...datasets
      .filter(({ create }) => create)
      .map(({ location, site }) => ({ purpose: 'data' as const, location, site })),
  ]
    .map((made) => ({
      purpose: made.purpose,
      bucket: bucketOf(made.location),
      ...('site' in made && { site: made.site }),
    }))
    .filter(({ bucket }, index, all) => all.findIndex((each) => each.bucket === bucket) === index);
}

/** The key that new objects in the bucket get: the first one named for anything that lies in it. */
export function keyOfBucket({ home, homeKey, sites, datasets }: Deployment, bucket: string): string | undefined {
  return [
    { location: home, key: homeKey },
    ...sites.map(({ tagStore, tagKey }) => ({ location: tagStore, key: tagKey })),
    ...datasets.map(({ location, kmsKeys }) => ({ location, key: kmsKeys[0] })),
  ].find(({ location, key }) => key && splitBucketLocation(location).bucket === bucket)?.key;
}

/** Keys may come URL-encoded, so an upload rule matches only as far as that changes nothing. The sealer checks the rest. */
export function plainStartOf(prefix: string): string {
  return /^[\w./-]*/.exec(prefix)![0];
}

export function senderOf({ reports }: Pick<Config, 'reports'>): string | undefined {
  return reports?.to?.length ? (reports.from ?? reports.to[0]) : undefined;
}

/** Whether the configuration is for a deployment, whose home and secrets the command then uses. */
export function isDeployed({ aws, secrets, sites, alerts, groups, datasets }: Config): boolean {
  return (
    Boolean(aws ?? secrets ?? sites ?? alerts ?? groups) ||
    Object.values(datasets).some(({ schedule }) => schedule !== undefined)
  );
}

export function stateMachineArnOf(deployment: Deployment): string {
  return arnOf(deployment, 'states', `stateMachine:${new Names(deployment.name).stateMachine}`);
}

/** `defaults` stand in for an account or region that the configuration leaves out. They may be CDK tokens. */
export function deploymentOf(config: Config, defaults: AwsPlace): Deployment {
  const {
    name = DEFAULT_NAME,
    account = defaults.account,
    region = defaults.region,
    concurrency = DEFAULT_CONCURRENCY,
    homeExists = false,
    homeKey,
    tags,
  } = config.aws ?? {};
  const names = new Names(name);
  const place = { partition: defaults.partition, account, region };
  const home = config.home ?? names.bucket('home', place);
  if (cloudOf(home) !== 'aws')
    throw configMistake(config, 'home', 'a deployment keeps its home in a bucket. Write s3://BUCKET, or leave it out');

  const configured = Object.entries(config.datasets);
  const inBuckets = configured.filter(([each, dataset]) => isForDeployment(config, each, dataset));
  const vaults = inBuckets.filter(([, { stores }]) => stores);
  const external = inBuckets.filter(([, dataset]) => !dataset.stores && isSealedAtSource(dataset));
  const onAws = inBuckets.filter(([, dataset]) => !dataset.stores && !isSealedAtSource(dataset));
  const hasAwsStore = inBuckets.some(([, dataset]) => !(dataset.stores ?? [dataset]).every(isSealedAtSource));

  const named = sitesIn(config, 'aws').map(([site, given]) => awsSite(config, names, place, site, given));
  const needsSite = named.length === 0 && (hasAwsStore || configured.length === 0);
  const sites = needsSite ? [awsSite(config, names, place, DEFAULT_SITE, { cloud: 'aws' })] : named;
  const around = { config, sites, home };
  return {
    name,
    ...place,
    home,
    homeExists,
    homeKey,
    secrets: config.secrets ?? { owner: `${name}/owner`, auditor: `${name}/auditor` },
    alertEmails: config.alerts?.email ?? [],
    concurrency,
    sites,
    datasets:
      configured.length > 0
        ? onAws.map(([each, dataset]) => deployedDataset(each, dataset, around))
        : [starterDataset(names, sites[0]!)],
    externalDatasets: external.map(([each, dataset]) => externalDataset(each, dataset, around)),
    vaults: vaults.map(([each, vault]) => deployedVault(each, vault, around)),
    groups: groupsIn(config),
    settings: { prices: config.typedPrices, reports: config.reports },
    tags: { ...tags, [DEPLOYMENT_TAG]: name },
  };
}

function groupsIn(config: Config): DeployedGroup[] {
  return Object.entries(config.groups ?? {}).map(([name, { location, documents = [], kmsKeys = [] }]) => {
    const stray = [location, ...documents].find((each) => cloudOf(each) !== 'aws');
    if (stray === undefined) return { name, location, documents, kmsKeys };
    const field = `groups.${name}.${stray === location ? 'location' : 'documents'}`;
    throw configMistake(config, field, 'a key manager reaches only S3. Write s3://BUCKET/PREFIX');
  });
}

function awsSite(config: Config, names: Names, place: AwsPlace, name: string, given: SiteConfig): Site {
  const { account = place.account, region = place.region, tagStoreExists = false, tagKey } = given;
  const at = { ...place, account, region };
  const { tagStore = names.bucket(`tags-${name}`, at) } = given;
  if (cloudOf(tagStore) !== 'aws')
    throw configMistake(config, `sites.${name}.tagStore`, 'expected a bucket, such as s3://acme-tags');
  const stray = (['prover', 'tokenSecret', 'federation'] as const).find((field) => given[field]);
  if (stray)
    throw configMistake(
      config,
      `sites.${name}.${stray}`,
      'a site on AWS gets a prover of its own. Set its "cloud" to gcp or azure, or move this field to a dataset',
    );
  const proverArn = arnOf(at, 'lambda', `function:${names.prover(name)}`);
  return { name, ...at, tagStore, tagStoreExists, tagKey, proverArn };
}

function starterDataset(names: Names, site: Site): DeployedDataset {
  const places = { location: names.bucket('data', site), tagStore: site.tagStore };
  const typed = { ...places, schedule: 'daily', budgetUsd: { monthly: STARTER_MONTHLY_USD } };
  const schedule = scheduleSchema.parse(typed.schedule);
  const parameter = parameterOf(typed, schedule, site);
  return { name: 'data', schedule, site, ...places, kmsKeys: [], create: true, parameter };
}
