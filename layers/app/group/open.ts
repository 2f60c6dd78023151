/** Finding a group: by its name in the owner's home, or from a member's key file. */
import { constants, existsSync } from 'node:fs';
import { access } from 'node:fs/promises';
import { z } from 'zod';
import { KiB } from '../../base/bytes';
import { decodeJson, encodeReadableJson, FORMAT, formatSchema } from '../../base/codec';
import { SafeAuditError } from '../../base/errors';
import { MAX_IDENTITY_BYTES } from '../../base/limits';
import { type Address, addressSchema } from '../../catalog/catalog';
import { findDescriptor, hasHeads } from '../../document/formats';
import { HEADS_PREFIX } from '../../document/keys';
import { decodeKey, type Issuer } from '../../group/key-file';
import { callingThread, Manager } from '../../group/manager';
import { memberReader, ownerReader } from '../../group/readers';
import { type GroupSecret, groupSecretOf } from '../../group/secrets';
import { SeenHeads } from '../../group/seen';
import { GroupState, idSchema } from '../../group/state';
import { GroupView } from '../../group/view';
import { isFolder, resolveLocation } from '../../storage/location';
import { withPrefix } from '../../storage/prefixed';
import { ifFound, type Store, unlessTaken } from '../../storage/store';
import { tagAddressOf } from '../datasets';
import { ownerSecret } from '../keys';
import { nameSchema } from '../settings/units';
import { readUserFile } from '../user-files';
import type { Workspace } from '../workspace';

const GROUPS_PREFIX = 'groups/';
const MAX_RECORD_BYTES = 16 * KiB;

const recordSchema = z.strictObject({ format: formatSchema, name: nameSchema, id: idSchema, address: addressSchema });
/** What the home keeps of a group. */
export type GroupRecord = Omit<z.infer<typeof recordSchema>, 'format'>;

export interface OwnedGroup extends Issuer {
  readonly manager: Manager;
}

/** Names that differ only by letter case would share a file on some systems, so they are one name everywhere. */
function recordKey(name: string): string {
  return `${GROUPS_PREFIX}${name.toLowerCase()}.json`;
}

export async function findRecord({ home }: Workspace, name: string): Promise<GroupRecord | undefined> {
  if (!nameSchema.safeParse(name).success || !(await home.findIdentity())) return undefined;
  const bytes = await ifFound((await home.store()).get(recordKey(name), MAX_RECORD_BYTES));
  return bytes && decodeJson(bytes, recordSchema, `${recordKey(name)} in ${home.location}`);
}

export async function allRecords(workspace: Workspace): Promise<GroupRecord[]> {
  if (!(await workspace.home.findIdentity())) return [];
  const records: GroupRecord[] = [];
  for await (const { key } of withPrefix(await workspace.home.store(), GROUPS_PREFIX).list()) {
    const record = key.endsWith('.json') ? await findRecord(workspace, key.replace(/\.json$/, '')) : undefined;
    if (record) records.push(record);
  }
  return records;
}

/** False if the name is taken, unless `replace` is set. */
export async function putRecord({ home }: Workspace, record: GroupRecord, replace: boolean): Promise<boolean> {
  const bytes = encodeReadableJson({ format: FORMAT, ...record });
  return unlessTaken((await home.store()).put(recordKey(record.name), bytes, { ifAbsent: !replace }));
}

/** A document whose creation was cut short has a descriptor and no heads. With neither, it has moved or is gone. */
async function openHeads({ openStore }: Workspace, heads: string, group: Address): Promise<Store> {
  const store = await openStore(tagAddressOf(resolveLocation(heads.replace(/\/heads\/?$/, '')), group));
  if ((await hasHeads(store)) || (await findDescriptor(store))) return withPrefix(store, HEADS_PREFIX);
  throw new SafeAuditError('unavailable', `There is no document in ${store.location}.`);
}

function requireFolder(name: string, { location }: Address, ifMoved: string): void {
  if (!isFolder(location) || existsSync(location)) return;
  throw new SafeAuditError(
    'unavailable',
    `The group "${name}" is kept in ${location}, which cannot be found. Check that its disk is mounted. If it has moved, ${ifMoved}.`,
  );
}

/** The home is the memory, so the owner and a key manager that share one know each other's heads. */
export async function managerOf(workspace: Workspace, secret: GroupSecret, address: Address): Promise<Manager> {
  return new Manager({
    secret,
    store: await workspace.openStore(address),
    memory: await workspace.home.store(),
    openDocument: (location) => openHeads(workspace, location, address),
    pool: workspace.engine.pool,
    now: workspace.now,
  });
}

export async function ownedGroup(workspace: Workspace, nameOrRecord: string | GroupRecord): Promise<OwnedGroup> {
  const { id, name, address } =
    typeof nameOrRecord === 'string' ? await requireRecord(workspace, nameOrRecord) : nameOrRecord;
  requireFolder(name, address, `run "safeaudit group create ${name} NEW_LOCATION"`);
  const secret = groupSecretOf(await ownerSecret(workspace), id, name);
  const manager = await managerOf(workspace, secret, address);
  const owner = await workspace.home.identity();
  return { manager, state: manager.state, secret, address, owner, pool: callingThread };
}

async function requireRecord(workspace: Workspace, name: string): Promise<GroupRecord> {
  const record = await findRecord(workspace, name);
  if (record) return record;
  throw new SafeAuditError(
    'usage',
    `The home ${workspace.home.location} has no group called "${name}". ` +
      'Make one with "safeaudit group create NAME LOCATION", or see what there is with "safeaudit group ls".',
  );
}

export async function openGroup(workspace: Workspace, name: string): Promise<GroupView> {
  const group = await ownedGroup(workspace, name);
  return GroupView.open(group.state, ownerReader(group, await ownerSecret(workspace)));
}

/** The owner's group with this id. Undefined if the home has none. */
export async function findGroup(workspace: Workspace, id: string): Promise<GroupView | undefined> {
  const record = (await allRecords(workspace)).find((each) => each.id === id);
  return record && openGroup(workspace, record.name);
}

/** Needs no home, and makes no key. */
export async function openGroupAs(workspace: Workspace, keyFile: string): Promise<GroupView> {
  const key = decodeKey(await readUserFile(keyFile, MAX_IDENTITY_BYTES, 'key file'), keyFile);
  const memory = await memoryFor(workspace, keyFile);
  const { name, address, id, managerKey } = key.group;
  requireFolder(name, address, `change "location" in ${keyFile}`);
  const state = new GroupState(await workspace.openStore(address), id, managerKey, new SeenHeads(memory));
  return GroupView.open(state, memberReader(key, memory, callingThread));
}

/** A folder beside the key file. Where none can be written, as for a mounted secret, the member's own home serves. */
async function memoryFor({ openStore, home }: Workspace, keyFile: string): Promise<Store> {
  try {
    const location = `${resolveLocation(keyFile)}.state`;
    const beside = await openStore({ location }, { create: true });
    await access(location, constants.W_OK);
    return beside;
  } catch {
    return openStore({ location: home.location }, { create: true });
  }
}

/** Tells the members where a vault is. Call it again when its stores change. */
export async function shareVault(
  workspace: Workspace,
  groupName: string,
  vaultName: string,
  stores: readonly Address[],
): Promise<void> {
  await (await ownedGroup(workspace, groupName)).manager.shareVault(vaultName, stores);
}
