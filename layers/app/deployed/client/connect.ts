/** The command's and the library's way into a deployment: its home, its secrets and its provers. */
import { SafeAuditError } from '../../../base/errors';
import { arnOf } from '../../../cloud/aws/arn';
import { callerPlace } from '../../../cloud/aws/caller';
import { openStore } from '../../../storage/open';
import { type SecretService, SecretsKeyring } from '../../keyring';
import { type Config, parseConfig } from '../../settings/config';
import { createWorkspace, type Workspace, type WorkspaceOptions } from '../../workspace';
import { parseAddress } from '../description/address';
import { auditedIn, type Deployment, deploymentOf } from '../description/deployment';
import { Names } from '../description/names';
import { DeployedHome } from './home';

export async function connect(config: Config, options: WorkspaceOptions): Promise<Workspace> {
  return workspaceOf(config, deploymentOf(config, await callerPlace(config.aws?.region)), options);
}

/** Needs no configuration. `text` is the address that an alert gives. */
export async function connectTo(text: string, options: WorkspaceOptions): Promise<Workspace> {
  const address = parseAddress(text);
  const caller = await callerPlace(address.region);
  // Another account may well have a deployment of the same name, whose verdicts say nothing of this one.
  if (caller.account !== address.account)
    throw new SafeAuditError(
      'usage',
      `The deployment is in account ${address.account}, and your credentials are for ${caller.account}. Set AWS_PROFILE.`,
    );
  const config = await (await import('./recall')).recallConfig(address);
  return workspaceOf(config, { ...deploymentOf(config, caller), isRecalled: true }, options);
}

/** Most commands read no secret, and start sooner without its SDK. */
function secretsIn(region: string): SecretService {
  const open = async (): Promise<SecretService> => new (await import('../../../cloud/aws/secrets')).Secrets(region);
  return {
    get: async (name) => (await open()).get(name),
    create: async (...secret) => (await open()).create(...secret),
  };
}

function workspaceOf(config: Config, deployment: Deployment, options: WorkspaceOptions): Workspace {
  const deployed = auditedIn(deployment);
  const parameters = Object.fromEntries(deployed.map(({ name, parameter }) => [name, parameter]));
  const datasets = { ...config.datasets, ...parseConfig({ datasets: parameters }, config.source).datasets };
  const names = new Names(deployment.name);
  for (const { name, site, hasMerger } of deployment.datasets)
    if (hasMerger) datasets[name]!.merger = arnOf(site, 'lambda', `function:${names.merger(site.name)}`);
  return createWorkspace(
    { ...config, datasets },
    { ...options, home: deployment.home },
    {
      deployment,
      home: new DeployedHome(deployment.home, openStore),
      keyring: new SecretsKeyring(deployment.secrets, secretsIn(deployment.region)),
    },
  );
}
