/** Works out which configuration and which home a caller means. */
import { SafeAuditError } from '../base/errors';
import { isFolder, prefixWithin, resolveLocation } from '../storage/location';
import { locationOf } from './datasets';
import { ADDRESS_VARIABLE } from './deployed/description/address';
import { isDeployed } from './deployed/description/deployment';
import { type Config, loadConfig, parseConfig } from './settings/config';
import { createWorkspace, type Workspace, type WorkspaceOptions } from './workspace';

export interface OpenOptions extends WorkspaceOptions {
  /** The path of a configuration file, or its content. @default $SAFEAUDIT_CONFIG, else ./safeaudit.yaml if there is one */
  readonly config?: string | object;
  /** Use the home, secrets and provers of the AWS deployment. @default whether the configuration describes one */
  readonly remote?: boolean;
}

export async function openWorkspace(options: OpenOptions): Promise<Workspace> {
  const given = options.config;
  const address = process.env[ADDRESS_VARIABLE];
  if (address && given === undefined && options.home === undefined && options.remote !== false)
    return (await import('./deployed/client/connect')).connectTo(address, options);

  const config = typeof given === 'object' ? parseConfig(given, 'The configuration') : await loadConfig(given);
  if (config.wasFound) await refuseIfAmongData(config, options);

  const named = options.home ?? (process.env.SAFEAUDIT_HOME || undefined);
  const bucket = named !== undefined && !isFolder(resolveLocation(named)) ? resolveLocation(named) : undefined;
  // Naming a folder as the home is how to work locally with a deployment's configuration.
  const { remote = isDeployed(config) && (named === undefined || bucket !== undefined) } = options;
  if (!remote) return createWorkspace(config, options);
  const { connect } = await import('./deployed/client/connect');
  return connect({ ...config, home: bucket ?? config.home }, options);
}

/** Whoever can damage the data could plant a file there that excuses the damage, or that names a home of their own. */
async function refuseIfAmongData(config: Config, options: WorkspaceOptions): Promise<void> {
  const without = createWorkspace(parseConfig({}, config.source), options);
  const names = isFolder(without.home.location) ? await without.home.datasetNames() : [];
  const sealed = await Promise.all(names.map((name) => locationOf(without, name)));
  const here = resolveLocation('.');
  const holder = [...Object.values(config.datasets).map(({ location }) => location), ...sealed].find(
    (location) => location !== undefined && prefixWithin(location, here) !== undefined,
  );
  if (!holder) return;
  throw new SafeAuditError(
    'usage',
    `${config.source} lies inside ${holder}, so whoever can change the data can change the audit. Move it out, or name it with --config.`,
  );
}
