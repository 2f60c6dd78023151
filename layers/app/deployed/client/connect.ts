/** The command's and the library's way into a deployment: its home, its secrets and its provers. */
import { arnOf } from '../../../cloud/aws/arn';
import { callerPlace } from '../../../cloud/aws/caller';
import { Secrets } from '../../../cloud/aws/secrets';
import { SecretsKeyring } from '../../keyring';
import { type Config, parseConfig } from '../../settings/config';
import { createWorkspace, type Workspace, type WorkspaceOptions } from '../../workspace';
import { auditedIn, deploymentOf } from '../description/deployment';
import { Names } from '../description/names';

export async function connect(config: Config, options: WorkspaceOptions): Promise<Workspace> {
  const deployment = deploymentOf(config, await callerPlace(config.aws?.region));
  const deployed = auditedIn(deployment);
  const parameters = Object.fromEntries(deployed.map(({ name, parameter }) => [name, parameter]));
  const datasets = { ...config.datasets, ...parseConfig({ datasets: parameters }, config.source).datasets };
  const names = new Names(deployment.name);
  for (const { name, site, hasMerger } of deployment.datasets)
    if (hasMerger) datasets[name]!.merger = arnOf(site, 'lambda', `function:${names.merger(site.name)}`);
  const keyring = new SecretsKeyring(deployment.secrets, new Secrets(deployment.region));
  return createWorkspace({ ...config, datasets }, { ...options, home: deployment.home }, { deployment, keyring });
}
