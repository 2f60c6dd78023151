/** Making a vault, and sharing one with a group. */
import { z } from 'zod';
import { codeOf, SafeAuditError } from '../../base/errors';
import { MIN_VAULT_STORES } from '../../base/limits';
import { DEFAULT_BLOCK_BYTES } from '../../crypto/blocks';
import type { Tagger } from '../../vault/shares';
import type { OpenStore } from '../../vault/stores';
import { configOf } from '../datasets';
import { createManaged } from '../managed';
import { requireAsConfigured, storesToCreate } from '../settings/configured';
import { blockSizeSchema, choice, nameSchema, parseInput } from '../settings/units';
import type { Workspace } from '../workspace';
import { addressOf, admit, inUse, requireApart } from './places';
import { Revision } from './revision';
import { announce, groupNamed } from './sharing';
import type { VaultCreateOptions, VaultInfo, VaultStore, VaultWriteOptions } from './types';

const optionsSchema = z.object({
  name: nameSchema,
  blockSize: blockSizeSchema.default(DEFAULT_BLOCK_BYTES),
  scheme: choice('public', 'private').default('public'),
});

/** Gives a store the prover's parameters unless it has sound ones. They are computed once for all stores. */
export function powersKeeper({ engine, secret, signer, layout, scheme }: Tagger): (store: OpenStore) => Promise<void> {
  let powers: Promise<Uint8Array> | undefined;
  return async ({ tags }) => {
    try {
      await layout.getPowers(tags);
    } catch (error) {
      if (codeOf(error) !== 'untrusted') throw error;
      await layout.putPowers(tags, signer, await (powers ??= engine.makePowers(secret, layout.blockBytes, scheme)));
    }
  };
}

export async function create(
  workspace: Workspace,
  name: string,
  given: readonly VaultStore[],
  options: VaultCreateOptions,
): Promise<VaultInfo> {
  const configured = configOf(workspace, name);
  const { blockSize = configured?.blockSize, scheme: askedScheme = configured?.scheme } = options;
  const { blockSize: blockBytes, scheme } = parseInput(
    optionsSchema,
    { name, blockSize, scheme: askedScheme },
    'Cannot create the vault',
  );
  const addresses = storesToCreate(workspace.config, name, configured, given.map(addressOf));
  if (addresses.length < MIN_VAULT_STORES) {
    throw new SafeAuditError(
      'usage',
      `A vault needs at least ${MIN_VAULT_STORES} stores, so that one may be down or lying, and ${addresses.length} were given.`,
    );
  }
  const settings = { kind: 'vault', blockBytes, scheme, policy: {} } as const;
  requireAsConfigured(workspace.config, name, { ...settings, stores: [...addresses], data: addresses[0]! });
  requireApart(workspace, addresses);
  // Before any folder is made.
  if ((await workspace.home.datasetNames()).includes(name))
    throw new SafeAuditError('usage', `There is already a dataset called "${name}". Choose another name.`);
  const group = options.group === undefined ? undefined : await groupNamed(workspace, options.group);
  const stores = await admit(workspace, addresses, (store, [key]) => {
    if (key !== undefined) throw inUse(store, key);
  });

  await createManaged(workspace, name, { ...settings, stores, data: stores[0]! }, options);
  return Revision.run(workspace, name, { group }, async (revision) => {
    const { snapshot, vault } = revision;
    const keepPowers = powersKeeper(vault.tagger);
    await Promise.all(stores.map(async (_, slot) => keepPowers(await snapshot.stores.open(slot))));
    await revision.commit();
    if (group) await announce(workspace, group.name, name, stores);
    return revision.info;
  });
}

/** The members can read all that the vault holds, older versions included. Those of an earlier group read nothing new. */
export async function share(
  workspace: Workspace,
  name: string,
  groupName: string,
  options: VaultWriteOptions,
): Promise<VaultInfo> {
  const group = await groupNamed(workspace, groupName);
  return Revision.run(workspace, name, { ...options, group }, async (revision) => {
    await revision.commit();
    await announce(workspace, group.name, name, revision.snapshot.stores.addresses);
    return revision.info;
  });
}
