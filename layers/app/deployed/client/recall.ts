/** Works out a deployment's configuration from what its functions were given, for someone who lacks the file. */
import { SafeAuditError } from '../../../base/errors';
import { placeOfArn } from '../../../cloud/aws/arn';
import { functionVariables, parametersIn } from '../../../cloud/aws/deployed-settings';
import { type Config, parseConfig } from '../../settings/config';
import { ADDRESS_VARIABLE, type DeploymentAddress } from '../description/address';
import { Names } from '../description/names';

interface StoreParameter {
  readonly prover?: string;
  readonly stores?: readonly StoreParameter[];
}

/** It lacks what only deploying needs: groups, KMS keys, alerts, and which buckets the stacks make. */
export async function recallConfig(address: DeploymentAddress): Promise<Config> {
  const { region, name } = address;
  const names = new Names(name);
  const [sealer, auditor, shared, deployed] = await Promise.all([
    functionVariables(region, names.sealer),
    functionVariables(region, names.auditor),
    parametersIn(region, `/${name}`),
    parametersIn(region, names.datasetParameters),
  ]);
  if (!sealer || !auditor || deployed.size === 0)
    throw new SafeAuditError(
      'usage',
      `There is no deployment called "${name}" in ${region}. Correct ${ADDRESS_VARIABLE}, or unset it and use safeaudit.yaml.`,
    );

  // A site shows in the ARN of its prover.
  const sites: Record<string, object> = {};
  const withSite = (store: StoreParameter): object => {
    if (store.stores) return { ...store, stores: store.stores.map(withSite) };
    if (!store.prover?.startsWith('arn:')) return store;
    const { account, region: siteRegion } = placeOfArn(store.prover);
    const functionName = store.prover.split(':')[6]!;
    const site = functionName.startsWith(names.prover('')) ? functionName.slice(names.prover('').length) : 'other';
    sites[site] ??= { account, region: siteRegion };
    return { ...store, site };
  };
  const datasets = Object.fromEntries(
    [...deployed].map(([path, text]) => [path.split('/').at(-1)!, withSite(JSON.parse(text) as StoreParameter)]),
  );
  const config = {
    ...(JSON.parse(shared.get(names.settingsParameter) ?? '{}') as object),
    aws: address,
    home: auditor.SAFEAUDIT_HOME,
    secrets: { owner: sealer.SAFEAUDIT_SECRET, auditor: auditor.SAFEAUDIT_SECRET },
    sites,
    datasets,
  };
  return parseConfig(config, 'safeaudit.yaml');
}
