import type { AddResult, ChangeOptions, RemoveOptions, RemoveResult } from '../../group/manager';
import { type Costed, costed } from '../costed';
import type { Workspace } from '../workspace';
import type { GroupListing, GroupStatus, ManagerOption, MembersOptions } from './administration';
import type { MemberList } from './list-file';
import type { CreatedGroup, CreateGroupOptions, IssuedKey, IssueOptions } from './owner';
import type { GroupPruned } from './prune';

export type { GroupSummary } from '../../group/manager';
export type { Member } from '../../group/members';
export type { GroupRequest } from '../../group/requests';
export type { CreatedGroup, CreateGroupOptions, GroupListing, GroupPruned, GroupStatus, IssuedKey, IssueOptions };
export type { MemberList, MembersOptions, AddResult as AddedMembers, RemoveResult as RemovedMembers };
export type AddMembersOptions = ManagerOption & ChangeOptions;
export type RemoveMembersOptions = ManagerOption & RemoveOptions;

/** Who may read shared vaults and documents. Identities are compared without regard to letter case. */
export class Groups {
  constructor(private readonly workspace: Workspace) {}

  /** Makes the home's key if need be. Given a location that already holds this group, it makes the home point there. */
  create(name: string, location: string, options?: CreateGroupOptions): Promise<Costed<CreatedGroup>> {
    return costed(this.workspace, 'group', async (workspace) =>
      (await import('./owner')).createGroup(workspace, name, location, options),
    );
  }

  /** New members can read what was written before they joined. Those who are members already stay as they are. */
  add(name: string, ids: readonly string[], options: AddMembersOptions = {}): Promise<Costed<AddResult>> {
    return costed(this.workspace, 'group', async (workspace) =>
      (await import('./administration')).addMembers(workspace, name, ids, options),
    );
  }

  /** Starts a new epoch without them. Throws `usage`, and changes nothing, if one of them is not a member. */
  remove(name: string, ids: readonly string[], options: RemoveMembersOptions = {}): Promise<Costed<RemoveResult>> {
    return costed(this.workspace, 'group', async (workspace) =>
      (await import('./administration')).removeMembers(workspace, name, ids, options),
    );
  }

  /** Writes a member's key to a new file that only this user can read. */
  issue(name: string, id: string, keyFile: string, options?: IssueOptions): Promise<Costed<IssuedKey>> {
    return costed(this.workspace, 'group', async (workspace) =>
      (await import('./owner')).issue(workspace, name, id, keyFile, options),
    );
  }

  /** Writes the group's master secret to a new file, for a key manager. */
  async delegate(name: string, secretFile: string): Promise<void> {
    await (await import('./owner')).delegate(this.workspace, name, secretFile);
  }

  /** Deletes the lists and pages that the group has not used for 30 days. */
  prune(name: string, { dryRun }: { readonly dryRun?: boolean } = {}): Promise<Costed<GroupPruned>> {
    return costed(this.workspace, 'group', async (workspace) =>
      (await import('./prune')).prune(workspace, name, dryRun),
    );
  }

  /** The home's groups. */
  async list(): Promise<GroupStatus[]> {
    return (await import('./administration')).listGroups(this.workspace);
  }

  /** The name may be left out with a key file. */
  async members(name: string | undefined, options: MembersOptions = {}): Promise<GroupListing> {
    return (await import('./administration')).listMembers(this.workspace, name, options);
  }

  /** The identities in a text or CSV file. */
  async readList(file: string): Promise<MemberList> {
    return (await import('./list-file')).readMemberList(file);
  }
}
