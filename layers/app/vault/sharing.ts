/** A vault's tie to its group. The group's code is loaded only for a vault that has one. */
import type { Books } from '../../audit/ledger';
import { SafeAuditError } from '../../base/errors';
import type { Address, CatalogHead } from '../../catalog/catalog';
import type { GroupView } from '../../group/view';
import type { Charter } from '../../vault/format';
import type { Workspace } from '../workspace';
import { headOf } from './open';

export async function groupNamed(workspace: Workspace, name: string): Promise<GroupView> {
  return (await import('../group/open')).openGroup(workspace, name);
}

/** Undefined if the vault is not shared, or this home does not have its group. */
export async function groupOf(workspace: Workspace, { group }: Pick<Charter, 'group'>): Promise<GroupView | undefined> {
  return group && (await import('../group/open')).findGroup(workspace, group.id);
}

/** Tells the group's members where the vault is. They sign in as themselves. */
export async function announce(
  workspace: Workspace,
  group: string,
  name: string,
  stores: readonly Address[],
): Promise<void> {
  const places = stores.map(({ location, endpoint, region }) => ({ location, endpoint, region }));
  await (await import('../group/open')).shareVault(workspace, group, name, places);
}

/** Throws what would keep a member from the vault's stores or its keys. */
export async function checkSharing(
  workspace: Workspace,
  books: Books,
  { body }: CatalogHead,
  limit: number,
): Promise<void> {
  const group = await groupOf(workspace, (await headOf(books, body))?.body ?? {});
  if (!group) return;
  await (await import('../../group/checking')).checkGroup(group.state, group.head, limit);
  const announced = group.vaults[body.name]?.map(({ location }) => location);
  if (body.settings.stores!.every(({ location }, slot) => location === announced?.[slot])) return;
  throw new SafeAuditError(
    'usage',
    `The group does not know where all of its stores are. Run: safeaudit vault share ${body.name} ${group.name}`,
  );
}
