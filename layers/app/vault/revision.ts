/**
 * The owner's changes to a vault.
 *
 * The order of writing is: parcels and pages to the stores, a head to the home, the catalog, and last a copy of the
 * head to the stores. The catalog's commit is the moment at which a change takes effect. A crash before it leaves only
 * objects that nothing names, and after it the next write or repair publishes the head.
 */
import { z } from 'zod';
import type { Books } from '../../audit/ledger';
import { KiB } from '../../base/bytes';
import { SafeAuditError } from '../../base/errors';
import { compareKeys } from '../../base/keys';
import { MAX_HEAD_BYTES } from '../../base/limits';
import type { Keyed } from '../../base/streams';
import { DAY_MS } from '../../base/time';
import { type Address, Catalog, type CatalogHead, type Entry } from '../../catalog/catalog';
import { storePrefix, toleratedOf } from '../../catalog/stores';
import type { Edit, Tree } from '../../catalog/tree';
import { numberedKey } from '../../chain/numbering';
import type { GroupAccess } from '../../group/access';
import { type Charter, codingOf, HEADS, type Parcel, type VaultHead, type Version } from '../../vault/format';
import { chainIn, headIn } from '../../vault/heads';
import { keysFor, ownerKeys } from '../../vault/keys';
import { LogWriter } from '../../vault/log-writer';
import { copiesOf, spreadShares, type Written } from '../../vault/shares';
import { encryptRoots, Snapshot } from '../../vault/snapshot';
import type { Stores } from '../../vault/stores';
import { type Amendment, commitAmendment, openManaged } from '../managed';
import { durationSchema, parseInput } from '../settings/units';
import { note, type Workspace } from '../workspace';
import { whileLocked } from './lock';
import { headsOf, openOwned, type OwnedVault, putState, rootsOf } from './open';
import { storesOf } from './places';
import { groupOf } from './sharing';
import type { VaultInfo, VaultWriteOptions, VaultWritten } from './types';

const MAX_WAIT_MS = DAY_MS;
const FEW_EDITS = 256;
const SMALL_PAGE_BYTES = 8 * KiB;
const optionsSchema = z.object({
  wait: durationSchema.pipe(z.number().max(MAX_WAIT_MS, 'the longest wait is a day')).optional(),
});

export function setting<T extends Keyed>(entry: T): Edit<T> {
  return { key: entry.key, apply: () => entry };
}

export function removing<T extends Keyed>(key: string): Edit<T> {
  return { key, apply: () => undefined };
}

export function sorted<T extends Keyed>(edits: readonly T[]): T[] {
  return edits.toSorted((a, b) => compareKeys(a.key, b.key));
}

export function describe({ stores, blockBytes, group }: Charter, written: VaultWritten): VaultInfo {
  const { needed } = codingOf(stores.length, blockBytes);
  return {
    ...written,
    stores: stores.map(({ location }) => location),
    tolerated: toleratedOf(stores.length),
    needed,
    group: group?.name,
  };
}

/** A small write touches three places in the catalog for each store, so it cuts the pages there small. */
function booksFor(books: Books, editCount: number): Pick<Books, 'catalog'> {
  return editCount <= FEW_EDITS ? { catalog: new Catalog(books.home, SMALL_PAGE_BYTES) } : books;
}

/** Copies a head that has taken effect to the stores, and enters the copies in the catalog, unless that was done. */
export async function publish(
  { books, tagger }: Pick<OwnedVault, 'books' | 'tagger'>,
  stores: Stores,
  catalog: CatalogHead,
  head: VaultHead,
): Promise<{ catalog: CatalogHead; missedSlots: readonly number[] }> {
  const key = numberedKey(head.sequence);
  if (await books.catalog.entriesOf(catalog.body).get(storePrefix(0) + HEADS + key))
    return { catalog, missedSlots: [] };
  const bytes = await headsOf(books).get(key, MAX_HEAD_BYTES);
  const { entries, missedSlots, writtenMs } = await spreadShares(tagger, stores, copiesOf(HEADS + key, bytes));
  // After a later head, this one may already have been pruned.
  const amend = ({ body }: CatalogHead): Amendment => ({
    edits: body.state === catalog.body.state ? entries.map(setting) : [],
  });
  const committer = { ...tagger, books: booksFor(books, entries.length) };
  return { catalog: await commitAmendment(committer, catalog, writtenMs, amend), missedSlots };
}

interface Intent extends VaultWriteOptions {
  /** Nothing is added that a removed member must not see, so the group is not needed. */
  readonly addsNothing?: boolean;
  /** Shares the vault with this group from now on. */
  readonly group?: GroupAccess;
  /** Only as many stores need to answer as give back a file. */
  readonly isRescue?: boolean;
}

async function requireGroup(workspace: Workspace, name: string, { group }: Charter): Promise<GroupAccess | undefined> {
  if (!group) return undefined;
  const found = await groupOf(workspace, { group });
  if (found) return found;
  throw new SafeAuditError(
    'usage',
    `"${name}" is shared with the group "${group.name}", which this home does not have. Restore the group, or make a new one and run: safeaudit vault share ${name} GROUP`,
  );
}

/** A home that was restored from a backup, or that has a twin, would otherwise write over what it does not know of. */
async function requireCurrent({ books, head, charter }: OwnedVault, stores: Stores, needed: number): Promise<void> {
  const { name } = books.home;
  const found = await stores.most('write', ({ data, slot }) => headIn(data, slot, books.home), 0, needed);
  const isNews = (other: VaultHead | undefined): boolean =>
    other !== undefined &&
    (!head || (other.body.id === charter.id && other.sequence >= head.sequence && other.hash !== head.hash));
  if (![...found.values()].some(isNews)) return;
  throw new SafeAuditError(
    'usage',
    `The stores hold a newer state of "${name}" than this home does. To take it up, run: safeaudit vault recover ${name} STORE...`,
  );
}

export class Revision {
  /** The vault as this revision found it. */
  readonly snapshot: Snapshot;
  readonly log: LogWriter;
  /** The trees with all that is staged. */
  files: Tree<Version>;
  parcels: Tree<Parcel>;
  /** The shares that the next commit enters in the catalog. */
  readonly staged: Entry[] = [];
  private catalog: CatalogHead;
  private stores: Stores;
  private startedMs: number;
  private readonly pending = new Set<string>();

  private constructor(
    private readonly workspace: Workspace,
    readonly vault: OwnedVault,
    private charter: Charter,
    { stores, roots }: Pick<Snapshot, 'stores' | 'roots'>,
  ) {
    const { books, heads, secret, tagger } = vault;
    const onWrite = async (name: string, page: Uint8Array): Promise<void> =>
      this.add(await spreadShares(tagger, stores, copiesOf(name, page)));
    this.snapshot = new Snapshot(books.home, stores, charter, roots, ownerKeys(secret), { onWrite });
    this.log = new LogWriter(this.snapshot, tagger);
    ({ files: this.files, parcels: this.parcels } = this.snapshot);
    this.catalog = heads.catalog;
    this.stores = stores;
    this.startedMs = workspace.now();
  }

  /** Runs `work` as the vault's only writer. */
  static async run<T>(
    workspace: Workspace,
    name: string,
    intent: Intent,
    work: (revision: Revision) => Promise<T>,
  ): Promise<T> {
    const { wait } = parseInput(optionsSchema, intent, 'Cannot write');
    const { books } = await openManaged(workspace, name, 'vault');
    return whileLocked(books.home, { now: workspace.now, onBusy: intent.onBusy }, async () => {
      const vault = await openOwned(workspace, name);
      let { charter } = vault;
      const stores = storesOf(workspace, charter.stores, { lingerMs: wait });
      const needed = intent.isRescue ? codingOf(stores.slots.length, charter.blockBytes).needed : stores.quorum;
      await requireCurrent(vault, stores, needed);
      if (!intent.addsNothing || !vault.head) {
        const group = intent.group ?? (await requireGroup(workspace, name, charter));
        charter = { ...charter, ...(await keysFor(charter, ownerKeys(vault.secret), group)) };
      }
      return work(new Revision(workspace, vault, charter, { stores, roots: await rootsOf(vault) }));
    });
  }

  get written(): VaultWritten {
    return { dataset: this.vault.books.home.name, pending: [...this.pending] };
  }

  get info(): VaultInfo {
    return describe(this.charter, this.written);
  }

  /** Stores all that was appended to the log, and the pages that the edits change. One edit for each key, in any order. */
  async stage(versions: readonly Edit<Version>[], parcels: readonly Edit<Parcel>[] = []): Promise<void> {
    const stored = await this.log.drain();
    for (const parcel of stored) this.add(parcel);
    [this.files, this.parcels] = await Promise.all([
      this.files.edit(sorted(versions)),
      this.parcels.edit(sorted([...parcels, ...stored.map(({ parcel }) => setting(parcel))])),
    ]);
  }

  /** For the next commit. The new store must already have its shares. */
  moveTo(addresses: readonly Address[]): void {
    this.charter = { ...this.charter, stores: [...addresses] };
    this.stores = storesOf(this.workspace, addresses);
  }

  /** Makes what is staged take effect, and takes these shares out of the catalog. */
  async commit(droppedKeys: readonly string[] = []): Promise<void> {
    const { books, tagger } = this.vault;
    const { charter, snapshot, files, parcels } = this;
    const roots = await encryptRoots(snapshot.keys, {
      ...snapshot.roots,
      files: files.root,
      parcels: parcels.root,
      end: this.log.end,
    });
    const chain = chainIn(headsOf(books), books.home);
    const head = await chain.commit(tagger.signer, await chain.latest(), () => Promise.resolve({ ...charter, roots }));
    const state = await putState(books, head);
    const edits = [...this.staged.splice(0).map(setting), ...droppedKeys.map(removing<Entry>)];
    const base = this.catalog;
    const committer = { ...tagger, books: booksFor(books, edits.length) };
    this.catalog = await commitAmendment(committer, base, this.startedMs, ({ body }) => {
      if (body.state === base.body.state)
        return { edits, state, settings: { ...body.settings, stores: charter.stores, data: charter.stores[0]! } };
      throw new SafeAuditError(
        'unavailable',
        `Another writer took "${body.name}" over while this one was silent. Run the command again.`,
      );
    });
    this.startedMs = this.workspace.now();
    await this.publish(head);
  }

  /** For a revision that changes nothing: an earlier one may have been cut short. */
  async leave(): Promise<void> {
    const { head } = this.vault;
    await (head ? this.publish(head) : this.commit());
  }

  private async publish(head: VaultHead): Promise<void> {
    const { catalog, missedSlots } = await publish(this.vault, this.stores, this.catalog, head);
    this.add({ entries: [], missedSlots });
    this.catalog = catalog;
    note(this.workspace, { catalog: catalog.body });
  }

  private add({ entries, missedSlots }: Written): void {
    this.staged.push(...entries);
    for (const slot of missedSlots) this.pending.add(this.stores.addresses[slot]!.location);
  }
}
