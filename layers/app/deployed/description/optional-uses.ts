/** What the optional functions use, which Terraform grants and `doctor` looks for in the policies of others. */
import { childLocation } from '../../../storage/location';
import { ACCESS, type Access, SEEN } from './access';
import type { DeployedGroup, Deployment } from './deployment';
import type { DeployedStore, Site } from './reach';

/** A role's use of one folder. */
export interface Use {
  readonly location: string;
  readonly access: Access;
  /** Besides the bucket's own. */
  readonly keys?: readonly string[];
  /** Where the bucket is, if that is not the audit side. */
  readonly site?: Site;
}

export interface Needs {
  readonly uses: readonly Use[];
  /** Those that hold a store's keys. */
  readonly secrets: readonly string[];
}

export function needsOf(stores: readonly Omit<DeployedStore, 'parameter' | 'isRepairable'>[], access: Access): Needs {
  return {
    uses: stores.flatMap(({ location, credentialsSecret, kmsKeys, site }) =>
      credentialsSecret ? [] : { location, access, keys: kmsKeys, site },
    ),
    secrets: stores.flatMap(({ credentialsSecret }) => credentialsSecret ?? []),
  };
}

function withHome({ home }: Deployment, access: Access, { uses, secrets }: Needs): Needs {
  return { uses: [{ location: home, access }, ...uses], secrets };
}

/** What a site's prover needs for the vaults' stores there. */
export function vaultNeedsAt({ vaults }: Deployment, site: Site): Needs {
  const stores = vaults.flatMap((vault) => vault.stores).filter((store) => store.site === site);
  return needsOf(stores, ACCESS.prover.data);
}

/** Undefined where no vault asks for a repairer. */
export function repairerNeeds(deployment: Deployment): Needs | undefined {
  const stores = deployment.vaults.flatMap((vault) => (vault.hasRepairer ? vault.stores : []));
  const needs = needsOf(
    stores.filter(({ isRepairable }) => isRepairable),
    ACCESS.repairer.data,
  );
  return stores.length > 0 ? withHome(deployment, ACCESS.repairer.home, needs) : undefined;
}

/** Undefined where no volume of the site asks for a merger. */
export function mergerNeeds(deployment: Deployment, site: Site): Needs | undefined {
  const volumes = deployment.datasets.filter((dataset) => dataset.hasMerger && dataset.site === site);
  return volumes.length > 0
    ? withHome(deployment, ACCESS.merger.home, needsOf(volumes, ACCESS.merger.data))
    : undefined;
}

export function keyManagerUses({ home }: Deployment, { location, documents, kmsKeys: keys }: DeployedGroup): Use[] {
  return [
    { location: childLocation(home, SEEN), access: ACCESS.keyManager.seen },
    { location, access: ACCESS.keyManager.group, keys },
    ...documents.map((each) => ({ location: each, access: ACCESS.keyManager.documents, keys })),
  ];
}
