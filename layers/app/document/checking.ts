/** An audit's attempt to read a document. */
import { randomInt } from 'node:crypto';
import { SafeAuditError } from '../../base/errors';
import type { Address } from '../../catalog/catalog';
import type { Range } from '../../document/change';
import { requireDescriptor, requireOwnHeads } from '../../document/formats';
import { History } from '../../document/history';
import { MAX_LEAF_BYTES } from '../../document/node';
import type { TextTree } from '../../document/tree';
import { checkGroup } from '../../group/checking';
import { isMembersMemory } from '../../group/readers';
import { SeenHeads } from '../../group/seen';
import { findGroup } from '../group/open';
import type { Workspace } from '../workspace';

/** The whole text if it fits in `limit` leaves, and otherwise a character from each of so many equal parts. */
function rangesOf({ chars, bytes }: TextTree, limit: number): Range[] {
  if (bytes <= limit * MAX_LEAF_BYTES) return [{ at: 0, chars }];
  const boundary = (part: number): number => Math.floor((chars * part) / limit);
  return Array.from({ length: limit }, (_, part) => ({ at: randomInt(boundary(part), boundary(part + 1)), chars: 1 }));
}

/** Throws what a reader would meet. A document of someone else's group is only so many objects here. */
export async function checkDocument(workspace: Workspace, address: Address, limit: number): Promise<void> {
  const store = await workspace.openStore(address);
  const descriptor = await requireDescriptor(store);
  const group = await findGroup(workspace, descriptor.group);
  if (!group) {
    await requireOwnHeads(store, descriptor);
    const home = await workspace.home.store();
    if (!(await new SeenHeads(home).last(descriptor.group)) || (await isMembersMemory(home, descriptor.group))) return;
    throw new SafeAuditError(
      'usage',
      'This home has lost the record of its group. Run "safeaudit group create" with the group\'s name and location.',
    );
  }
  await checkGroup(group.state, group.head, limit);
  await new History(store, descriptor, group, workspace.now).withLatest(({ tree }) => tree.read(rangesOf(tree, limit)));
}
