/** The `group prune` use case. */
import { sumOf } from '../../base/lists';
import { unusedPages } from '../../group/pruning';
import { retire } from '../document/retire';
import type { Workspace } from '../workspace';
import { ownedGroup } from './open';

export interface GroupPruned {
  readonly name: string;
  readonly dryRun: boolean;
  readonly pages: number;
  readonly freedBytes: number;
}

export async function prune(workspace: Workspace, name: string, dryRun = false): Promise<GroupPruned> {
  const { state, secret } = await ownedGroup(workspace, name);
  const unused = await unusedPages(state, workspace.now());
  const keys = new Set(unused.map(({ key }) => key));
  if (!dryRun && keys.size > 0) await retire(workspace, state.store, (key) => keys.has(key));
  return { name: secret.name, dryRun, pages: keys.size, freedBytes: sumOf(unused, ({ sizeBytes }) => sizeBytes) };
}
