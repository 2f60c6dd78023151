/** What leads someone who has no `safeaudit.yaml` to a deployment: `ACCOUNT/REGION/NAME`. Every alert gives it. */
import { SafeAuditError } from '../../../base/errors';

export const ADDRESS_VARIABLE = 'SAFEAUDIT_DEPLOYMENT';

export interface DeploymentAddress {
  readonly account: string;
  readonly region: string;
  readonly name: string;
}

/** The shell command after which `safeaudit` works on this deployment. */
export function exportOf({ account, region, name }: DeploymentAddress): string {
  return `export ${ADDRESS_VARIABLE}=${account}/${region}/${name}`;
}

export function parseAddress(text: string): DeploymentAddress {
  const [, account, region, name] = /^(\d{12})\/([a-z0-9-]+)\/([a-z0-9-]+)$/.exec(text.trim()) ?? [];
  if (account && region && name) return { account, region, name };
  throw new SafeAuditError(
    'usage',
    `${ADDRESS_VARIABLE} is "${text}". Write ACCOUNT/REGION/NAME, such as 111111111111/us-east-1/safeaudit, or unset it.`,
  );
}
