/** Opens a vault: for its owner from the home, and for a group's member from the stores alone. */
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Books } from '../../audit/ledger';
import { taggingSecretOf } from '../../audit/schemes';
import { layoutOf } from '../../audit/seal/tagging';
import { randomHex } from '../../base/bytes';
import { FORMAT, formatSchema } from '../../base/codec';
import { codeOf, SafeAuditError } from '../../base/errors';
import type { CatalogBody, Settings } from '../../catalog/catalog';
import { getBlob, putBlob } from '../../chain/blobs';
import { headRefSchema, refOf } from '../../chain/chain';
import { catalogSigner } from '../../chain/identity';
import { withPrefix } from '../../storage/prefixed';
import type { Store } from '../../storage/store';
import { type Charter, ID_BYTES, type Roots, type VaultHead } from '../../vault/format';
import { chainIn, headsOnStores, newestOf } from '../../vault/heads';
import { memberKeys, ownerKeys } from '../../vault/keys';
import type { Tagger } from '../../vault/shares';
import { decryptRoots, EMPTY_ROOTS, Snapshot } from '../../vault/snapshot';
import { isDamage } from '../../vault/stores';
import type { SealedDataset } from '../datasets';
import { ownerSecret } from '../keys';
import { openManaged } from '../managed';
import type { Workspace } from '../workspace';
import { storesOf } from './places';
import type { VaultReadOptions } from './types';

/** More answers than are needed cost little, and help where more stores are stale than the vault is built for. */
const EXTRA_HEADS_MS = 200;

const stateSchema = z.strictObject({ format: formatSchema, head: headRefSchema });

export interface OwnedVault extends SealedDataset {
  /** Undefined only if making the vault was cut short. */
  readonly head: VaultHead | undefined;
  readonly charter: Charter;
  readonly secret: Uint8Array;
  readonly tagger: Tagger;
}

/** Holds the chain of heads. Only one that the catalog names has taken effect. */
export function headsOf({ home }: Books): Store {
  return withPrefix(home.store, 'vault/heads/');
}

function statesOf({ home }: Books): Store {
  return withPrefix(home.store, 'vault/states/');
}

/** Returns the catalog's `state` for this head. */
export function putState(books: Books, head: VaultHead): Promise<string> {
  return putBlob(statesOf(books), JSON.stringify({ format: FORMAT, head: refOf(head) }));
}

export async function headOf(books: Books, { state }: CatalogBody): Promise<VaultHead | undefined> {
  if (state === undefined) return undefined;
  let cause: unknown;
  try {
    const { sequence, hash } = (await getBlob(statesOf(books), state, stateSchema)).head;
    const head = await chainIn(headsOf(books), books.home).at(sequence);
    if (head.hash === hash) return head;
  } catch (error) {
    if (!isDamage(error)) throw error;
    cause = error;
  }
  const { name, store } = books.home;
  throw new SafeAuditError(
    'untrusted',
    `The newest head of "${name}" in ${store.location} is missing or was edited. The stores have copies. ` +
      `Run: safeaudit vault recover ${name} STORE...`,
    { cause },
  );
}

export function taggerOf({ engine, now }: Workspace, books: Books, settings: Settings, secret: Uint8Array): Tagger {
  const { scheme } = settings;
  const layout = layoutOf({ books, settings });
  return { engine, now, scheme, layout, secret: taggingSecretOf(scheme, secret), signer: catalogSigner(secret) };
}

export async function openOwned(workspace: Workspace, name: string): Promise<OwnedVault> {
  const dataset = await openManaged(workspace, name, 'vault');
  const { body } = dataset.heads.catalog;
  const { stores = [], blockBytes, scheme } = body.settings;
  const [secret, head] = await Promise.all([ownerSecret(workspace), headOf(dataset.books, body)]);
  const blank = { id: randomHex(ID_BYTES), createdAt: body.createdAt, blockBytes, scheme, keys: [] };
  // The stores may have moved between the head and a recovery.
  const charter = { ...(head?.body ?? blank), stores };
  return { ...dataset, head, charter, secret, tagger: taggerOf(workspace, dataset.books, body.settings, secret) };
}

export async function rootsOf({ head, secret }: OwnedVault): Promise<Roots> {
  return head ? decryptRoots(head.body, ownerKeys(secret)) : EMPTY_ROOTS;
}

async function openShared(workspace: Workspace, name: string, keyFile: string): Promise<Snapshot> {
  const group = await (await import('../group/open')).openGroupAs(workspace, keyFile);
  if (!Object.hasOwn(group.vaults, name)) {
    const shared = Object.keys(group.vaults).join(', ') || 'none';
    throw new SafeAuditError(
      'usage',
      `No vault called "${name}" is shared with the group "${group.name}". It has: ${shared}.`,
    );
  }
  const vault = { name, identity: group.owner };
  const stores = storesOf(workspace, group.vaults[name]!);
  const head = newestOf(await headsOnStores(stores, vault, EXTRA_HEADS_MS));
  const seen = head && (await group.seen.last(head.body.id));
  if (!head || head.sequence < (seen?.sequence ?? 0)) {
    throw new SafeAuditError(
      'damaged',
      `The stores of "${name}" have lost its newest state. Ask its owner to run: safeaudit vault repair ${name}`,
    );
  }
  const keys = memberKeys(group);
  const roots = await decryptRoots(head.body, keys);
  await group.seen.remember(head.body.id, refOf(head));
  return new Snapshot(vault, stores, head.body, roots, keys);
}

export async function openSnapshot(workspace: Workspace, name: string, options: VaultReadOptions): Promise<Snapshot> {
  if (options.as !== undefined) return openShared(workspace, name, options.as);
  const vault = await openOwned(workspace, name);
  const { books, charter, secret } = vault;
  return new Snapshot(
    books.home,
    storesOf(workspace, charter.stores),
    charter,
    await rootsOf(vault),
    ownerKeys(secret),
  );
}

/** Rethrows a reader's failure. A prune deletes what only older states name, which is no damage. */
export async function failRead(
  workspace: Workspace,
  { vault: { name }, roots }: Snapshot,
  options: VaultReadOptions,
  cause: unknown,
): Promise<never> {
  const newest = codeOf(cause) === 'damaged' && (await openSnapshot(workspace, name, options).catch(() => undefined));
  if (!newest || isDeepStrictEqual(newest.roots, roots)) throw cause;
  throw new SafeAuditError(
    'unavailable',
    `"${name}" changed while it was read, and part of its older state is gone. Run the command again.`,
    { cause },
  );
}
