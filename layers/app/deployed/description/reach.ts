/** How a deployment reaches each dataset: through which site, with which prover, and what the functions are told. */
import type { AwsPlace } from '../../../cloud/aws/arn';
import { cloudOf, isFolder, prefixWithin } from '../../../storage/location';
import { type Config, configMistake, type DatasetConfig, type StoreConfig } from '../../settings/config';
import type { Schedule } from '../../settings/schedule';

const DEFAULT_SWEEP = '90d';

export type SiteConfig = NonNullable<Config['sites']>[string];

/** The storage side on AWS: a prover and a tag bucket beside some of the data. */
export interface Site extends AwsPlace {
  readonly name: string;
  readonly tagStore: string;
  /** The configuration says that the tag store's bucket is not the stack's to make. */
  readonly tagStoreExists: boolean;
  /** The KMS key of the tag store's bucket. */
  readonly tagKey?: string;
  readonly proverArn: string;
}

/** All there is to a dataset that is sealed at its source, and has a prover there. */
export interface AuditedDataset {
  readonly name: string;
  /** Without one, it is run on request only. Null says so in as many words. */
  readonly schedule?: Schedule | null;
  /** The dataset's configuration as the functions read it, from a parameter. */
  readonly parameter: object;
}

/** A place that a prover on AWS serves. */
export interface ServedStore {
  readonly site: Site;
  readonly location: string;
  /** Set if it is read with the keys in this secret, and not with the functions' roles. */
  readonly credentialsSecret?: string;
  readonly kmsKeys: readonly string[];
}

/** One that a prover on AWS serves. The deployment also seals it, unless it is a volume. */
export interface DeployedDataset extends AuditedDataset, ServedStore {
  readonly tagStore: string;
  /** Whether the stack makes the data bucket. */
  readonly create: boolean;
  readonly isVolume?: boolean;
  /** Whether its site has a merger for it. */
  readonly hasMerger?: boolean;
}

export interface DeployedStore extends Omit<ServedStore, 'site'> {
  /** Absent for a store that has a prover outside AWS. */
  readonly site?: Site;
  readonly isRepairable: boolean;
  /** Its entry in the vault's parameter. */
  readonly parameter: object;
}

export interface DeployedVault extends AuditedDataset {
  readonly stores: readonly DeployedStore[];
  readonly hasRepairer: boolean;
}

/** What a dataset is placed among. */
export interface Surroundings {
  readonly config: Config;
  readonly sites: readonly Site[];
  readonly home: string;
}

type Mistake = (field: string, problem: string) => Error;

function mistakesIn(config: Config, path: string): Mistake {
  return (field, problem) => configMistake(config, `datasets.${path}.${field}`, problem);
}

/** Such a dataset's runs only audit, so that none of its bytes leaves the place where it lies. */
export function isSealedAtSource({ location, endpoint, prover }: StoreConfig): boolean {
  // The rest of an ARN may be CDK tokens.
  return cloudOf(location) !== 'aws' || (endpoint !== undefined && prover?.startsWith('arn:') === false);
}

/** The repairer has a role on AWS, and the keys that the configuration names. */
export function isRepairable({ location, endpoint, credentialsSecret }: StoreConfig): boolean {
  return cloudOf(location) === 'aws' && (endpoint === undefined || credentialsSecret !== undefined);
}

export function sitesIn(config: Config, cloud: string): [string, SiteConfig][] {
  return Object.entries(config.sites ?? {}).filter(([, site]) => site.cloud === cloud);
}

/** False for one in a folder, which the same file may describe for local use. */
export function isForDeployment(config: Config, name: string, dataset: DatasetConfig): boolean {
  const stores = dataset.stores ?? [dataset];
  const slot = stores.findIndex(({ location }) => isFolder(location));
  if (slot < 0) return true;
  const asking = { ...dataset, site: stores.some(({ site }) => site), merger: dataset.merger === true };
  const field = (['schedule', 'site', 'repair', 'merger'] as const).find((each) => asking[each]);
  if (!field) return false;
  throw mistakesIn(config, name)(
    dataset.stores ? `stores.${slot}` : 'location',
    `a deployment cannot reach a folder. Write s3://BUCKET, or remove "${field}"`,
  );
}

function siteOf({ site: named, endpoint }: StoreConfig, sites: readonly Site[], mistake: Mistake): Site {
  // A store outside AWS lies beside no site, so any will do.
  const takesFirst = named === undefined && (sites.length === 1 || endpoint !== undefined);
  const site = takesFirst ? sites[0] : sites.find((each) => each.name === named);
  if (site) return site;
  throw mistake('site', `expected one of: ${sites.map((each) => each.name).join(', ')}`);
}

/** The auditor may read the home, and must never be able to read data. */
function requireOutside(own: string, location: string, mistake: Mistake): void {
  if (prefixWithin(own, location) !== undefined)
    throw mistake('location', `it lies within ${own}, which is SafeAudit's own`);
}

export function deployedDataset(name: string, dataset: DatasetConfig, around: Surroundings): DeployedDataset {
  const mistake = mistakesIn(around.config, name);
  const { location, schedule, credentialsSecret, kmsKeys = [], create = false } = dataset;
  const site = siteOf(dataset, around.sites, mistake);
  const { tagStore = site.tagStore } = dataset;
  if (cloudOf(tagStore) !== 'aws') throw mistake('tagStore', 'expected a bucket, such as s3://acme-tags');
  if (credentialsSecret) {
    if (create) throw mistake('create', 'the stack cannot make a bucket that has keys of its own');
    if (dataset.tagStore && !dataset.tagRegion)
      throw mistake('tagStore', "its tags are kept on AWS. Leave it out for the site's, or add its tagRegion");
  }
  for (const own of [around.home, tagStore]) requireOutside(own, location, mistake);
  const parameter = parameterOf({ ...around.config.typed[name], location, tagStore }, schedule, site);
  const volume = { isVolume: dataset.kind === 'volume', hasMerger: dataset.merger === true };
  return { name, schedule, site, location, credentialsSecret, tagStore, kmsKeys, create, ...volume, parameter };
}

/** What a store outside AWS takes from its site. One with a prover of its own is never sent a site's credentials. */
function fromSiteOutside(config: Config, store: StoreConfig, mistake: Mistake): Omit<SiteConfig, 'cloud'> {
  if (store.prover) return {};
  const cloud = cloudOf(store.location);
  const candidates = sitesIn(config, cloud);
  const [siteName, site] =
    (store.site === undefined && candidates.length === 1
      ? candidates[0]
      : candidates.find(([each]) => each === store.site)) ?? [];
  if (!site)
    throw mistake('site', `name a site that has "cloud: ${cloud}", or give the URL of "safeaudit serve" as its prover`);
  const { region, tagStore, prover, tokenSecret, federation } = site;
  const missing = Object.entries({ region, tagStore, prover, federation: federation ?? tokenSecret }).find(
    ([, value]) => value === undefined,
  );
  if (!missing) return { region, tagStore, prover, tokenSecret, federation };
  throw configMistake(
    config,
    `sites.${siteName}.${missing[0]}`,
    'copy it from the "site" output of the Terraform module',
  );
}

export function externalDataset(name: string, dataset: DatasetConfig, { config }: Surroundings): AuditedDataset {
  const mistake = mistakesIn(config, name);
  const { location, schedule } = dataset;
  if (dataset.create) throw mistake('create', 'the stack makes buckets on AWS only');
  const typed = { ...fromSiteOutside(config, dataset, mistake), ...config.typed[name], location };
  return { name, schedule, parameter: parameterOf(typed, schedule) };
}

export function deployedVault(name: string, vault: DatasetConfig, around: Surroundings): DeployedVault {
  const { config, sites, home } = around;
  const hostedProvers = new Set<string>();
  const stores = vault.stores!.map((store, slot): DeployedStore => {
    const mistake = mistakesIn(config, `${name}.stores.${slot}`);
    const { location, credentialsSecret, kmsKeys = [] } = store;
    const described = { location, credentialsSecret, kmsKeys, isRepairable: isRepairable(store) };
    if (!isSealedAtSource(store)) {
      requireOutside(home, location, mistake);
      if (prefixWithin(location, home) !== undefined) throw mistake('location', `it holds the home, ${home}`);
      const site = siteOf(store, sites, mistake);
      return { ...described, site, parameter: storeParameterOf(store, site) };
    }
    // Each store keeps its own tags.
    const { tagStore: _tagStore, ...ofSite } = fromSiteOutside(config, store, mistake);
    // It would look for this store's shares in the other, and report them all missing.
    if (ofSite.prover && hostedProvers.has(ofSite.prover))
      throw mistake('site', 'a prover outside AWS serves one store of a vault. Give this store another site');
    if (ofSite.prover) hostedProvers.add(ofSite.prover);
    return { ...described, parameter: storeParameterOf({ ...ofSite, ...store }) };
  });
  const { schedule, repair = false } = vault;
  const typed = { ...config.typed[name], stores: stores.map(({ parameter }) => parameter) };
  return { name, schedule, stores, hasRepairer: repair, parameter: parameterOf(typed, schedule) };
}

type Prover = Pick<Site, 'region' | 'proverArn'>;

/** The fields that the functions need, with what the site adds. */
export function storeParameterOf(typed: object, site?: Prover): object {
  const { site: _site, kmsKeys: _kmsKeys, create: _create, ...needed } = typed as Record<string, unknown>;
  const ofSite = site && { prover: site.proverArn, ...(needed.endpoint === undefined && { region: site.region }) };
  return { ...ofSite, ...needed };
}

export function parameterOf(typed: object, schedule: Schedule | null | undefined, site?: Prover): object {
  const hasKeys = (typed as StoreConfig).credentialsSecret !== undefined;
  return {
    // Without it the tags would be reached as the data is.
    ...(site && hasKeys && { tagRegion: site.region }),
    ...(schedule ? { sweep: DEFAULT_SWEEP } : { schedule: 'off' }),
    ...storeParameterOf(typed, site),
  };
}
