/** A dataset as a construct's property, and as the parameter from which the functions read it. */
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { ParameterTier, StringParameter } from 'aws-cdk-lib/aws-ssm';
import type { Construct } from 'constructs';
import { type Access, secretGrant } from '../../layers/app/deployed/description/access';
import { parameterText } from '../../layers/app/deployed/description/parameters';
import { isSealedAtSource, parameterOf, type Site } from '../../layers/app/deployed/description/reach';
import { configMistake, type DatasetConfig, parseConfig, type StoreConfig } from '../../layers/app/settings/config';
import { prefixWithin } from '../../layers/storage/location';
import { type Folder, folderOf, grantAccess, locationOf } from './access';
import { placeOf } from './places';
import type { NamedRole } from './roles';

export interface DatasetProps {
  /** Its catalog is kept under this name, so another name starts afresh. */
  readonly name: string;
  /** With an `endpoint` and a `credentialsSecret` in `settings`, only its name is used. */
  readonly bucket: IBucket;
  /** @default the whole bucket */
  readonly prefix?: string;
  /** KMS keys that objects are encrypted with, beside the bucket's `encryptionKey`. @default none */
  readonly encryptionKeys?: readonly IKey[];
  /** As in `safeaudit.yaml`, such as `weekly`, `6h`, `cron(0 3 * * ? *)` or `off`. @default daily */
  readonly schedule?: string;
  /** @default the site's */
  readonly tagBucket?: IBucket;
  /** Goes with `tagBucket`. @default the whole bucket */
  readonly tagPrefix?: string;
  /** Its other fields in `safeaudit.yaml`, such as `{ budgetUsd: { monthly: 10 } }`, which a schedule needs, or `kind: 'volume'`. @default none */
  readonly settings?: object;
}

/** A dataset in another cloud, or beside `safeaudit serve`. It is sealed at its source, and only audited from here. */
export interface ExternalDatasetProps {
  readonly name: string;
  /** Its fields in `safeaudit.yaml`, with its `location`, `schedule` and `prover`. */
  readonly settings: object;
}

export interface Dataset {
  readonly name: string;
  /** What the parameter says. Locations, regions and ARNs in it may hold tokens. */
  readonly config: DatasetConfig;
  /** JSON. */
  readonly parameter: string;
}

export interface StoreAccess {
  readonly config: StoreConfig;
  /** Absent if the data is reached with keys of its own, or not from AWS at all. */
  readonly data?: Folder;
}

export interface SiteDataset extends Dataset, Pick<StoreAccess, 'data'> {
  readonly tags: Folder;
}

interface Surroundings {
  /** Names the configuration in messages. */
  readonly source: string;
  readonly site: Pick<Site, 'region' | 'proverArn'>;
  readonly home: Folder;
  readonly tags: Folder;
}

/** Checks the props by the rules of the configuration file, so that the functions will not refuse them later. */
export function datasetOf(props: DatasetProps, { source, site, home, ...defaults }: Surroundings): SiteDataset {
  const { name } = props;
  const mistake = (problem: string): Error => configMistake({ source }, `datasets.${name}`, problem);
  const data = folderOf(props.bucket, props.prefix, props.encryptionKeys);
  const tags = props.tagBucket ? folderOf(props.tagBucket, props.tagPrefix) : defaults.tags;
  const location = locationOf(data);
  const tagStore = locationOf(tags);
  if ([locationOf(home), tagStore].some((own) => prefixWithin(own, location) !== undefined))
    throw mistake('it lies within the home or the tag store, where the auditor could read it');

  const typed = { schedule: 'daily', ...props.settings, ...(props.schedule && { schedule: props.schedule }) };
  // These may be tokens, which have no value to check yet.
  const checkable = { ...typed, location: 's3://bucket', tagStore: undefined, prover: undefined, tagRegion: undefined };
  const checked = parseConfig({ datasets: { [name]: checkable } }, source).datasets[name]!;

  const fields = parameterOf({ ...typed, location, tagStore }, checked.schedule, site) as DatasetConfig;
  const { region, tagRegion, prover } = fields;
  return {
    name,
    data: checked.credentialsSecret ? undefined : data,
    tags,
    config: { ...checked, location, tagStore, region, tagRegion, prover },
    parameter: parameterText(fields, source, `datasets.${name}`),
  };
}

export function externalDatasetOf({ name, settings }: ExternalDatasetProps, source: string): Dataset {
  const config = parseConfig({ datasets: { [name]: settings } }, source).datasets[name]!;
  const field = `datasets.${name}`;
  if (!config.prover || !isSealedAtSource(config))
    throw configMistake({ source }, field, "expected a store outside AWS, and its prover's URL");
  return { name, config, parameter: parameterText(parameterOf(settings, config.schedule), source, field) };
}

export function addParameter(
  scope: Construct,
  id: string,
  parameterName: string,
  stringValue: string,
): StringParameter {
  // Free up to 4 KiB, and moved to the paid tier only past that.
  return new StringParameter(scope, id, { parameterName, stringValue, tier: ParameterTier.INTELLIGENT_TIERING });
}

export function addParameters(scope: Construct, path: string, datasets: readonly Dataset[]): StringParameter[] {
  return datasets.map(({ name, parameter }) => addParameter(scope, `Parameter-${name}`, `${path}/${name}`, parameter));
}

export function grantStore(role: NamedRole, { data, config }: StoreAccess, access: Access): void {
  if (data) grantAccess(role, data, access);
  else role.take(secretGrant(placeOf(role), config.credentialsSecret!));
}

export function grantDataset(role: NamedRole, dataset: SiteDataset, access: Record<'data' | 'tags', Access>): void {
  grantStore(role, dataset, access.data);
  grantAccess(role, dataset.tags, access.tags);
}
