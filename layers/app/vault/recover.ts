/** Rebuilds a vault's part of a home from its stores. It reads the heads and the index, and none of the data. */
import type { Books } from '../../audit/ledger';
import { sha256Hex, toHex } from '../../base/bytes';
import { isoTime } from '../../base/codec';
import { codeOf, SafeAuditError } from '../../base/errors';
import { prefixRange } from '../../base/keys';
import { MAX_HEAD_BYTES, MAX_VAULT_STORES } from '../../base/limits';
import { groupBy } from '../../base/lists';
import { type Address, type CatalogHead, emptyBody, type Entry, type Settings } from '../../catalog/catalog';
import { storePrefix } from '../../catalog/stores';
import { numberedKey } from '../../chain/numbering';
import { MemoryStore } from '../../storage/memory-store';
import { isObject, type ObjectInfo } from '../../storage/store';
import { entryOf, HEADS, segmentIdOf, type Spread, spreadOf, type VaultHead } from '../../vault/format';
import { chainIn, headIn, type Named, newestOf } from '../../vault/heads';
import { ownerKeys } from '../../vault/keys';
import { asStored, copiesOf, LINGER_MS, tagged, type Tagger } from '../../vault/shares';
import { decryptRoots, Snapshot } from '../../vault/snapshot';
import { type OpenStore, type Stores, TooFewStores } from '../../vault/stores';
import { ownerSecret } from '../keys';
import { nameSchema, parseInput } from '../settings/units';
import { note, type Workspace } from '../workspace';
import { headOf, headsOf, putState, taggerOf } from './open';
import { addressOf, isSamePlace, requireApart, storesOf } from './places';
import { describe, setting, sorted } from './revision';
import type { VaultRecovered, VaultRecoverOptions, VaultStore } from './types';

/** A store that is away now may hold a head that the lost home never got to the others. The next one must outrank it. */
const SKIPPED_HEADS = 1000;

/** A store that holds a head under this slot's prefix. */
interface Claim {
  readonly address: Address;
  readonly slot: number;
  readonly head: VaultHead;
}

async function claimsOf(workspace: Workspace, vault: Named, given: readonly Address[]): Promise<Claim[]> {
  const look = async ({ data, slot: position }: OpenStore): Promise<Claim[]> => {
    const heads = await Promise.all(Array.from({ length: MAX_VAULT_STORES }, (_, slot) => headIn(data, slot, vault)));
    const claims = heads.flatMap((head, slot) => (head ? { address: given[position]!, slot, head } : []));
    if (claims.length > 0) return claims;
    throw new SafeAuditError('damaged', `${data.location} holds no vault of that name that this secret signed.`);
  };
  try {
    return [...(await storesOf(workspace, given).most('recover', look, LINGER_MS, 1)).values()].flat();
  } catch (error) {
    if (!(error instanceof TooFewStores)) throw error;
    throw new SafeAuditError(
      'usage',
      `Cannot find "${vault.name}". Check its name, the stores and the secret. ${error.reasons}`,
    );
  }
}

/** Where each store is now. One that was moved is known by what it holds, and one that was not named stays where it was. */
function placesOf(newest: VaultHead, claims: readonly Claim[], given: readonly Address[]): Address[] {
  const { id, stores: known } = newest.body;
  // A store that was replaced since still holds heads, which name it.
  const current = claims.filter(
    ({ slot, head: { body } }) =>
      body.id === id && slot < known.length && isSamePlace(body.stores[slot]!, known[slot]!),
  );
  const placed = known.map(
    (address, slot) => current.find((claim) => claim.slot === slot && isSamePlace(claim.address, address))?.address,
  );
  for (const { address, slot } of current) if (!placed.includes(address)) placed[slot] ??= address;
  return known.map((address, slot) => {
    const now = placed[slot] ?? given.find((other) => isSamePlace(other, address) && !placed.includes(other));
    return now && !isSamePlace(now, address) ? now : { ...address, ...now };
  });
}

/** The newest head, and the stores as they are now. What was named may be only enough to find the rest. */
async function locate(
  workspace: Workspace,
  vault: Named,
  given: readonly Address[],
  force: boolean,
): Promise<{ head: VaultHead; stores: Stores }> {
  const claims = await claimsOf(workspace, vault, given);
  for (let head = newestOf(claims.map((claim) => claim.head))!; ;) {
    const stores = storesOf(workspace, placesOf(head, claims, given));
    const answers = await stores.most('recover', ({ data, slot }) => headIn(data, slot, vault), LINGER_MS, 1);
    if (answers.size < stores.quorum && !force) {
      throw new SafeAuditError(
        'unavailable',
        `Only ${answers.size} of the ${stores.slots.length} stores answered, and it takes ${stores.quorum} to be sure of the newest state. Bring more back, or add --force to take what these have.`,
      );
    }
    const newest = newestOf([
      head,
      ...[...answers.values()].flatMap((other) => (other?.body.id === head.body.id ? other : [])),
    ])!;
    if (newest.sequence === head.sequence) return { head, stores };
    head = newest;
  }
}

/** As most stores have it, since a store could space the same signed JSON differently. */
async function bytesOf(stores: Stores, vault: Named, { sequence, hash }: VaultHead): Promise<Uint8Array> {
  const key = numberedKey(sequence);
  const read = async ({ data, slot }: OpenStore): Promise<Uint8Array> => {
    const bytes = await data.get(storePrefix(slot) + HEADS + key, MAX_HEAD_BYTES);
    const held = new MemoryStore();
    await held.put(key, bytes);
    if ((await chainIn(held, vault).at(sequence)).hash === hash) return bytes;
    throw new SafeAuditError('damaged', 'It holds another head of that number.');
  };
  const copies = await stores.most('recover', read, LINGER_MS, 1);
  return [...groupBy(copies.values(), toHex).values()].sort((a, b) => b.length - a.length)[0]![0]!;
}

async function listingOf({ data, slot }: OpenStore): Promise<Map<string, ObjectInfo>> {
  const objects = new Map<string, ObjectInfo>();
  for await (const listed of data.list({ prefix: storePrefix(slot) }))
    if (isObject(listed)) objects.set(listed.key, listed);
  return objects;
}

/** An entry for every share that the head depends on. Pages and heads are tagged again, which gives the same tags. */
async function inventoryOf(
  vault: Named,
  tagger: Tagger,
  secret: Uint8Array,
  { head, stores }: { head: VaultHead; stores: Stores },
  headBytes: Uint8Array,
): Promise<{ entries: Entry[]; files: number; sizeBytes: number }> {
  const spreads = new Map<string, Spread>();
  const onRead = async (name: string, bytes: Uint8Array): Promise<void> => {
    if (!spreads.has(name)) spreads.set(name, (await tagged(tagger, copiesOf(name, bytes), stores.slots)).spread);
  };
  await onRead(HEADS + numberedKey(head.sequence), headBytes);
  const keys = ownerKeys(secret);
  const snapshot = new Snapshot(vault, stores, head.body, await decryptRoots(head.body, keys), keys, { onRead });
  const totals = { files: 0, sizeBytes: 0 };
  for await (const { content } of snapshot.newest()) {
    totals.files += content ? 1 : 0;
    totals.sizeBytes += content?.sizeBytes ?? 0;
  }
  for await (const parcel of snapshot.parcels.scan()) spreads.set(parcel.id, spreadOf(snapshot.coding, parcel));

  const listings = await stores.most('recover', listingOf, LINGER_MS, 1);
  const entries = stores.slots.flatMap((slot) =>
    [...spreads.values()]
      .map((spread) => entryOf(spread, slot))
      .map((entry) => asStored(entry, listings.get(slot)?.get(entry.key))),
  );
  return { entries, ...totals };
}

/** Whether this is, byte for byte, the newest head that the catalog has on the stores. */
async function isNewestCopy({ catalog }: Books, { body }: CatalogHead, headBytes: Uint8Array): Promise<boolean> {
  for await (const { segments } of catalog.entriesOf(body).scan(prefixRange(storePrefix(0) + HEADS)))
    return segments[0]!.id === segmentIdOf(sha256Hex(headBytes), 0);
  return false;
}

async function requireBehind(
  books: Books,
  existing: CatalogHead | undefined,
  found: VaultHead,
  headBytes: Uint8Array,
): Promise<void> {
  if (!existing) return;
  const { name, settings } = existing.body;
  const unlessLost = async (cause: unknown): Promise<VaultHead> => {
    if (codeOf(cause) !== 'untrusted') throw cause;
    if (await isNewestCopy(books, existing, headBytes)) return found;
    throw new SafeAuditError(
      'usage',
      `The stores do not hold the head of "${name}" that this home has lost. Recover what they have into a new home (--home).`,
      { cause },
    );
  };
  const head = settings.kind === 'vault' ? await headOf(books, existing.body).catch(unlessLost) : undefined;
  if (settings.kind !== 'vault' || (head && head.body.id !== found.body.id))
    throw new SafeAuditError(
      'usage',
      `This home has another dataset called "${name}". Recover into a new home (--home).`,
    );
  if (head && head.sequence > found.sequence)
    throw new SafeAuditError(
      'usage',
      `This home has a newer state of "${name}" than the stores. Run: safeaudit vault repair ${name}`,
    );
}

export async function recover(
  workspace: Workspace,
  name: string,
  named: readonly VaultStore[],
  { force = false }: VaultRecoverOptions,
): Promise<VaultRecovered> {
  parseInput(nameSchema, name, 'Cannot recover');
  if (named.length === 0) throw new SafeAuditError('usage', "Name the vault's stores.");
  const given = named.map(addressOf);
  requireApart(workspace, given);
  if (!(await workspace.home.findIdentity()))
    throw new SafeAuditError(
      'usage',
      `The home ${workspace.home.location} has no key. First run: safeaudit key restore BACKUP`,
    );
  const secret = await ownerSecret(workspace);
  const books = await workspace.home.booksOf(name);
  const located = await locate(workspace, books.home, given, force);
  const { head, stores } = located;
  const existing = (await books.heads()).catalog;
  const headBytes = await bytesOf(stores, books.home, head);
  await requireBehind(books, existing, head, headBytes);

  const { blockBytes, scheme, createdAt } = head.body;
  const addresses = [...stores.addresses];
  const settings: Settings = { kind: 'vault', stores: addresses, data: addresses[0]!, blockBytes, scheme, policy: {} };
  const tagger = taggerOf(workspace, books, settings, secret);
  const { entries, ...totals } = await inventoryOf(books.home, tagger, secret, located, headBytes);

  // The stores are left as they are, so that a drill does not disturb the home that is in use.
  const chain = chainIn(headsOf(books), books.home);
  await headsOf(books).put(numberedKey(head.sequence), headBytes);
  const latest = (await chain.latest())!;
  await chain.commit(tagger.signer, { ...latest, sequence: latest.sequence + SKIPPED_HEADS }, () =>
    Promise.resolve(head.body),
  );
  const state = await putState(books, head);
  const { root } = await books.catalog.entriesOf({ root: null, settings }).edit(sorted(entries.map(setting)));
  const { body } = await books.catalog.chain.commit(tagger.signer, existing, (current) => {
    if (current?.hash !== existing?.hash)
      throw new SafeAuditError('unavailable', `"${name}" was written meanwhile. Run the command again.`);
    return Promise.resolve({
      ...emptyBody(name, settings, createdAt),
      committedAt: isoTime(workspace.now()),
      firstSealDone: true,
      root,
      state,
    });
  });
  note(workspace, { dataset: name, catalog: body });
  const unused = given
    .filter((address) => !addresses.some((other) => isSamePlace(address, other)))
    .map(({ location }) => location);
  return { ...describe({ ...head.body, stores: addresses }, { dataset: name, pending: [] }), ...totals, unused };
}
