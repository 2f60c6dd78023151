/** Finding a document, its group and its dataset from its location or its name. */
import { statSync } from 'node:fs';
import { messageOf, SafeAuditError } from '../../base/errors';
import type { Address } from '../../catalog/catalog';
import { noDocumentIn, requireDescriptor, requireOwnHeads } from '../../document/formats';
import { History, type View } from '../../document/history';
import type { GroupAccess } from '../../group/access';
import { cloudOf, isFolder, resolveLocation, splitBucketLocation } from '../../storage/location';
import { configOf, isDataset, locationOf, settingsOf, tagAddressOf } from '../datasets';
import { allRecords, findGroup, openGroupAs } from '../group/open';
import { seal, type SealOptions } from '../seal';
import { note, type ProgressOptions, type Workspace } from '../workspace';
import { datasetsOver } from './retire';

export interface DocumentOptions {
  /** A member's key file. @default the owner, from the home */
  readonly as?: string;
}

export type DocumentProgress = DocumentOptions & ProgressOptions;

export interface DocumentInfo {
  readonly location: string;
  readonly group: string;
  /** The number of the head that gave this text. */
  readonly version: number;
  /** In code points. */
  readonly length: number;
  readonly sizeBytes: number;
  /** The text with its overhead, and all that edits have replaced since the last repack. */
  readonly packBytes: number;
  /** How many heads after this version were made by removed members, and passed over. */
  readonly voidHeads: number;
}

export interface DocumentCommit extends DocumentInfo {
  /** False if there was nothing to commit. */
  readonly changed: boolean;
  /** The dataset in which the owner's commit was sealed. */
  readonly dataset?: string;
  /** Why the owner's commit, which stands, could not be sealed. */
  readonly notSealed?: string;
}

export interface Session {
  readonly history: History;
  /** The owner's datasets whose location is the document's. Undefined for a member. */
  readonly datasets?: readonly string[];
}

/** With the endpoint and keys that the dataset has. */
async function addressOfDataset(workspace: Workspace, name: string): Promise<Address> {
  const configured = configOf(workspace, name);
  const head = configured ? undefined : await (await workspace.home.booksOf(name)).catalog.chain.latest();
  return settingsOf(configured, head?.body.settings)!.data;
}

/** A member's document is reached as its group is. Until it is read, the bucket is the best hint of which that is. */
async function addressByGroups(workspace: Workspace, location: string): Promise<Address> {
  if (isFolder(location)) return { location };
  const groups = (await allRecords(workspace)).map(({ address }) => address);
  const inCloud = groups.filter((address) => cloudOf(address.location) === cloudOf(location));
  const { bucket } = splitBucketLocation(location);
  const agree = inCloud.every(({ endpoint }) => endpoint === inCloud[0]!.endpoint);
  const group = inCloud.find((address) => splitBucketLocation(address.location).bucket === bucket);
  return { ...(group ?? (agree ? inCloud[0] : undefined)), location };
}

/** The owner may give a dataset's name. A folder of that name comes first. */
async function locate(workspace: Workspace, given: string, { as }: DocumentOptions): Promise<string> {
  const isMissing = (location: string): boolean =>
    isFolder(location) && !statSync(location, { throwIfNoEntry: false })?.isDirectory();
  let location = resolveLocation(given);
  if (isMissing(location) && as === undefined && (await isDataset(workspace, given)))
    location = (await locationOf(workspace, given)) ?? location;
  if (isMissing(location)) throw noDocumentIn(location);
  return location;
}

export async function openSession(workspace: Workspace, given: string, { as }: DocumentOptions): Promise<Session> {
  const location = await locate(workspace, given, { as });
  const member = as === undefined ? undefined : await openGroupAs(workspace, as);
  const datasets = member
    ? undefined
    : (await datasetsOver(workspace, location)).flatMap(({ name, prefix }) => (prefix === '' ? name : []));
  const [dataset] = datasets ?? [];
  const address = member
    ? tagAddressOf(location, member.address)
    : dataset === undefined
      ? await addressByGroups(workspace, location)
      : await addressOfDataset(workspace, dataset);
  const store = await workspace.openStore(address);
  const descriptor = await requireDescriptor(store);
  const group: GroupAccess | undefined = member ?? (await findGroup(workspace, descriptor.group));
  if (group?.id !== descriptor.group) {
    await requireOwnHeads(store, descriptor);
    throw new SafeAuditError(
      'usage',
      member
        ? `${as} is a key to the group "${member.name}", and the document in ${location} belongs to another. Use that group's key file.`
        : `The document in ${location} belongs to no group of the home ${workspace.home.location}. A member opens it with --as KEYFILE.`,
    );
  }
  note(workspace, { dataset });
  return { history: new History(store, descriptor, group, workspace.now), datasets };
}

export function infoOf({ store, group }: History, { head, tip, tree, revision }: View): DocumentInfo {
  return {
    location: store.location,
    group: group.name,
    version: head.sequence,
    length: tree.chars,
    sizeBytes: tree.bytes,
    packBytes: revision.packBytes,
    voidHeads: tip.sequence - head.sequence,
  };
}

export type Sealing = Pick<DocumentCommit, 'dataset' | 'notSealed'>;

/** Never throws: a caller who took the commit for failed would make it again. */
export async function sealNew(
  workspace: Workspace,
  { history, datasets }: Session,
  options?: SealOptions,
): Promise<Sealing> {
  if (!datasets) return {};
  const { location } = history.store;
  if (datasets.length === 0) return { notSealed: 'It is no dataset of this home yet.' };
  try {
    for (const name of datasets) {
      const [failure] = (await seal(workspace, location, { ...options, name })).failed;
      if (failure) return { notSealed: `${failure.key} failed: ${failure.detail ?? failure.reason}` };
    }
    return { dataset: datasets[0] };
  } catch (error) {
    return { notSealed: messageOf(error) };
  }
}
