/** Runs the built bundle of the Google or the Azure prover as a loopback HTTP server. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { freePort, launch } from '../../scripts/dev/emulators/loopback';
import { CHECKOUT, Shell } from './command';
import { ENTRA_FEDERATION, GOOGLE_FEDERATION, type IdentityServices } from './identity-services';

export const REGIONS = { gcp: 'us-central1', azure: 'westus' };

export interface HostedProverOptions {
  /** The text of identity.json. */
  readonly identity: string;
  readonly datasets: Record<string, { location: string; tagStore: string }>;
  readonly services: IdentityServices;
  /** Those of the storage emulator, and any setting to change. */
  readonly variables: Record<string, string | undefined>;
}

/** `site` is what the Terraform module would output, less the tag store. */
export async function startHostedProver(cloud: 'gcp' | 'azure', options: HostedProverOptions) {
  const { folder } = new Shell().write(unzipSync(readFileSync(join(CHECKOUT, `dist/bundles/${cloud}/prover.zip`))));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const { tenantId, clientId, audience } = ENTRA_FEDERATION;
  const variables = {
    SAFEAUDIT_IDENTITY: options.identity,
    SAFEAUDIT_DATASETS: JSON.stringify(options.datasets),
    SAFEAUDIT_RUNS_IN: `${cloud}:${REGIONS[cloud]}`,
    SAFEAUDIT_MEMORY_MB: '2048',
    ...(cloud === 'gcp'
      ? { SAFEAUDIT_AUDIENCE: url, SAFEAUDIT_CALLER: GOOGLE_FEDERATION.serviceAccount }
      : { SAFEAUDIT_AUDIENCE: audience, SAFEAUDIT_CALLER: clientId, SAFEAUDIT_TENANT_ID: tenantId }),
    IDENTITY_EMULATOR_HOST: options.services.url,
    ...options.variables,
  };
  const command = [process.execPath, join(__dirname, 'function-host.js'), cloud, folder, String(port)];
  const stop = await launch(`The ${cloud} prover`, url, variables, command);
  const federation = cloud === 'gcp' ? GOOGLE_FEDERATION : ENTRA_FEDERATION;
  return { url, site: { cloud, region: REGIONS[cloud], prover: url, federation }, stop };
}
