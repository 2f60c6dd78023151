/** A vault as a construct's property: each of its stores at a site, or behind a prover outside AWS. */
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { parameterText } from '../../layers/app/deployed/description/parameters';
import { isSealedAtSource, parameterOf, storeParameterOf } from '../../layers/app/deployed/description/reach';
import { configMistake, parseConfig, type StoreConfig } from '../../layers/app/settings/config';
import { prefixWithin } from '../../layers/storage/location';
import { type Folder, folderOf, locationOf } from './access';
import type { Dataset, StoreAccess } from './datasets';
import type { StorageSide } from './storage-side';

export interface SiteStoreProps {
  /** Whose prover serves it. */
  readonly site: StorageSide;
  /** With an `endpoint` and a `credentialsSecret` in `settings`, only its name is used. */
  readonly bucket: IBucket;
  /** @default the whole bucket */
  readonly prefix?: string;
  /** KMS keys that objects are encrypted with, beside the bucket's `encryptionKey`. @default none */
  readonly encryptionKeys?: readonly IKey[];
  /** Its other fields in `safeaudit.yaml`. @default none */
  readonly settings?: object;
}

/** A store in another cloud, or beside `safeaudit serve`. */
export interface ExternalStoreProps {
  /** Its fields in `safeaudit.yaml`, with its `location` and `prover`. */
  readonly settings: object;
}

export interface VaultProps {
  readonly name: string;
  /** In the order in which the vault has them. */
  readonly stores: readonly (SiteStoreProps | ExternalStoreProps)[];
  /** Its other fields in `safeaudit.yaml`, such as `{ repair: true, budgetUsd: { monthly: 10 } }`. The schedule is daily by default. */
  readonly settings?: object;
}

export interface Vault extends Dataset {
  readonly stores: readonly (StoreAccess & { readonly site?: StorageSide })[];
}

/** Checks the props by the rules of the configuration file, so that the functions will not refuse them later. */
export function vaultOf(
  { name, stores: given, settings }: VaultProps,
  source: string,
  home: Folder,
  sites: readonly StorageSide[],
): Vault {
  const field = `datasets.${name}`;
  const typed = { schedule: 'daily', ...settings };
  // A site's location and prover may be tokens, which have no value to check yet.
  const checkable = given.map((store) =>
    'site' in store ? { ...store.settings, location: 's3://bucket', prover: undefined } : store.settings,
  );
  const checked = parseConfig({ datasets: { [name]: { ...typed, stores: checkable } } }, source).datasets[name]!;

  const stores = given.map((store, slot): Vault['stores'][number] => {
    const mistake = (problem: string): Error => configMistake({ source }, `${field}.stores.${slot}`, problem);
    const config = checked.stores![slot]!;
    if (!('site' in store)) {
      if (config.prover && isSealedAtSource(config)) return { config };
      throw mistake("expected a site and a bucket, or a store outside AWS and its prover's URL");
    }
    if (!sites.includes(store.site)) throw mistake('its site is not among the sites');
    const data = folderOf(store.bucket, store.prefix, store.encryptionKeys);
    const location = locationOf(data);
    if ((prefixWithin(locationOf(home), location) ?? prefixWithin(location, locationOf(home))) !== undefined)
      throw mistake('it overlaps the home');
    return {
      site: store.site,
      data: config.credentialsSecret ? undefined : data,
      config: storeParameterOf({ ...store.settings, location }, store.site.site) as StoreConfig,
    };
  });
  const configs = stores.map(({ config }) => config);
  const parameter = parameterText(parameterOf({ ...typed, stores: configs }, checked.schedule), source, field);
  return { name, stores, config: { ...checked, stores: configs }, parameter };
}
