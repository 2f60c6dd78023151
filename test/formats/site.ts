/** A folder that stands in for every bucket, so that what is stored in it names no path and can be moved. */
import { join } from 'node:path';
import { SafeAudit } from '../../layers/app/safeaudit';
import { parseConfig } from '../../layers/app/settings/config';
import { createWorkspace, type Workspace } from '../../layers/app/workspace';
import { openStore } from '../../layers/storage/open';
import { withPrefix } from '../../layers/storage/prefixed';
import { contentOf } from '../support/harness';

export const FROZEN_AT = '2027-01-04T12:00:00Z';
export const STORES = [1, 2, 3, 4].map((number) => `s3://vault-${number}`);
export const CONTENT = {
  photo: contentOf('photo', 9000),
  firstDraft: contentOf('first draft', 100),
  secondDraft: contentOf('second draft', 9000),
  disk: contentOf('disk', 20_000),
  page: contentOf('page', 4096),
  /** One commit for each letter: enough for a repack to archive heads. */
  diary: 'a'.repeat(520),
  plan: 'A plan, with é and 😀.\n'.repeat(400),
};

export function siteIn(folder: string, { home = 'home', config = {} } = {}): { safe: SafeAudit; workspace: Workspace } {
  let nowMs = Date.parse(FROZEN_AT);
  const workspace = createWorkspace(
    parseConfig(config, 'The sample'),
    { home: `s3://${home}`, keys: join(folder, 'keys'), threads: 0 },
    {
      now: () => nowMs++,
      async openStore({ location }, options) {
        const store = await openStore({ location: location.replace('s3:/', folder) }, { ...options, create: true });
        return { ...withPrefix(store, ''), location };
      },
    },
  );
  return { safe: new SafeAudit(workspace), workspace };
}
