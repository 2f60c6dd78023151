/** Rebuilding what audits found damaged, and moving a store's shares to a new one. */
import pMap from 'p-map';
import type { Progress } from '../../audit/job';
import type { LedgerRecord } from '../../audit/ledger';
import { codeOf, messageOf, SafeAuditError } from '../../base/errors';
import { prefixRange } from '../../base/keys';
import { MAX_EXAMPLES } from '../../base/limits';
import type { Address, Entry } from '../../catalog/catalog';
import { storeIndexOf, storePrefix } from '../../catalog/stores';
import { usdSchema } from '../../cost/prices';
import { Meter } from '../../cost/usage';
import { isFolder } from '../../storage/location';
import { failedWith, ifFound } from '../../storage/store';
import { HEADS, nameOfShare } from '../../vault/format';
import { headIn } from '../../vault/heads';
import { Rebuilder } from '../../vault/rebuild';
import type { OpenStore, Stores } from '../../vault/stores';
import { audit } from '../audit';
import { knownPlaceOf, pricesOf } from '../costs/places';
import type { AuditResult } from '../receipts';
import { parseInput } from '../settings/units';
import { progressOf, type ProgressOptions, type Workspace } from '../workspace';
import { powersKeeper } from './create';
import { headsOf, openOwned, type OwnedVault } from './open';
import { addReading, addressOf, admit, inUse, isSamePlace, requireApart, storesOf } from './places';
import { publish, Revision } from './revision';
import { announce, groupOf } from './sharing';
import type {
  VaultOmission,
  VaultRepairOptions,
  VaultRepairResult,
  VaultRepairs,
  VaultStore,
  VaultWriteOptions,
} from './types';

const SHARES_IN_FLIGHT = 3;
/** Each audit may find more than the one before. */
const MAX_ROUNDS = 4;
/** A repair can afford to wait for a cheap store, rather than pay a dear one as well. */
const PATIENCE_MS = 15_000;
/** For one share, on one store: the share, its tags and a look at it, twice over. */
const REQUESTS_PER_SHARE = 6;

export interface RepairLimits extends ProgressOptions {
  /** No share is begun after this time. */
  readonly deadlineMs?: number;
  /** No share is begun that could take the job's cost past this. */
  readonly budgetUsd?: number;
}

type Tally = { -readonly [Field in 'repaired' | 'repairedBytes' | 'deferred' | 'failedCount']: number } & {
  failed: VaultOmission[];
};

function emptyTally(): Tally {
  return { repaired: 0, repairedBytes: 0, deferred: 0, failedCount: 0, failed: [] };
}

function addFailure(tally: Tally, key: string, error: unknown): void {
  if (!(error instanceof SafeAuditError)) throw error;
  if (tally.failedCount++ < MAX_EXAMPLES) tally.failed.push({ key, reason: messageOf(error) });
}

function spentUsd(workspace: Workspace): number {
  return pricesOf(workspace)
    .cost(workspace.job?.meter.usage ?? [])
    .usd.toNumber();
}

/** At worst, every store is read twice. */
function mostUsdFor(workspace: Workspace, addresses: readonly Address[], { sizeBytes }: Entry): number {
  const meter = new Meter();
  for (const address of addresses) {
    const place = knownPlaceOf(address, workspace.here?.region);
    addReading(meter, workspace, address, 2 * sizeBytes).add(place, 'write', REQUESTS_PER_SHARE);
  }
  const { usd, unpriced } = pricesOf(workspace).cost(meter.usage);
  if (unpriced.length === 0) return usd.toNumber();
  throw new SafeAuditError(
    'usage',
    `The repair cannot keep a budget, as no price is known for: ${unpriced.slice(0, 3).join('; ')}. Add them under "prices:" (see docs/costs.md).`,
  );
}

function rebuilderOf({ books, heads, tagger }: OwnedVault, sources: Stores): Rebuilder {
  return new Rebuilder(tagger, sources, books.catalog.entriesOf(heads.catalog.body), headsOf(books));
}

/** Gives these stores their folder and the prover's parameters. Returns why not, for each that could not be reached. */
async function tend(
  workspace: Workspace,
  vault: OwnedVault,
  stores: Stores,
  slots: ReadonlySet<number>,
): Promise<Map<number, unknown>> {
  const keepPowers = powersKeeper(vault.tagger);
  const silence = new SafeAuditError(
    'unavailable',
    'The store does not answer. Try again, or use "vault replace-store".',
  );
  const failures = new Map<number, unknown>([...slots].map((slot) => [slot, silence]));
  const tendOne = async (store: OpenStore): Promise<void> => {
    const address = stores.addresses[store.slot]!;
    try {
      if (!slots.has(store.slot)) return;
      if (isFolder(address.location)) await workspace.openStore(address, { create: true });
      await keepPowers(store);
      failures.delete(store.slot);
    } catch (error) {
      failures.set(store.slot, error);
    }
  };
  await stores.most('repair', tendOne, PATIENCE_MS, stores.slots.length - stores.quorum + 1);
  return new Map(failures);
}

/** Whether the share was written again since its finding, by a repair that no audit has followed yet. */
async function awaitsAudit({ data }: OpenStore, entry: Entry, { version, finding }: LedgerRecord): Promise<boolean> {
  const now = await ifFound(data.stat(entry.key));
  if (now?.sizeBytes !== entry.sizeBytes) return false;
  return finding!.kind === 'missing' || (now.version !== version && now.version !== finding!.version);
}

/** Rebuilds the shares that the ledger has findings for. It runs no audit, and the findings stay open until one does. */
export async function repairFindings(
  workspace: Workspace,
  name: string,
  limits: RepairLimits = {},
): Promise<VaultRepairs> {
  const { deadlineMs = Infinity, budgetUsd } = limits;
  const vault = await openOwned(workspace, name);
  const stores = storesOf(workspace, vault.charter.stores, { hedgeMs: PATIENCE_MS });
  const rebuilder = rebuilderOf(vault, stores);
  const progress = progressOf(limits);
  const open = [];
  for await (const each of vault.books.openRecords(vault.heads)) open.push(each);
  const unreachable = await tend(workspace, vault, stores, new Set(open.map(({ entry }) => storeIndexOf(entry.key))));
  const tally = emptyTally();
  let reservedUsd = 0;

  async function mend({ entry, record }: { entry: Entry; record: LedgerRecord }): Promise<void> {
    const slot = storeIndexOf(entry.key);
    if (unreachable.has(slot)) return addFailure(tally, entry.key, unreachable.get(slot));
    const mostUsd = budgetUsd === undefined ? 0 : mostUsdFor(workspace, stores.addresses, entry);
    const isTooDear = mostUsd > 0 && spentUsd(workspace) + reservedUsd + mostUsd > budgetUsd!;
    if (isTooDear || workspace.now() >= deadlineMs) return void tally.deferred++;
    reservedUsd += mostUsd;
    try {
      const target = await stores.open(slot);
      if (await awaitsAudit(target, entry, record)) return;
      const { kind, blocks } = record.finding!;
      await rebuilder.rebuild({ entry, blocks: kind === 'tags-damaged' ? [] : blocks }, target);
      tally.repaired++;
      tally.repairedBytes += entry.sizeBytes;
    } catch (error) {
      // A store that has outlasted its retries would hold up each of its other shares as long.
      if (failedWith(error, 'transient')) unreachable.set(slot, error);
      addFailure(tally, entry.key, error);
    } finally {
      reservedUsd -= mostUsd;
      progress?.done(entry.sizeBytes);
    }
  }

  const found = open.filter(({ record }) => record.finding);
  for (const { entry } of found) progress?.planned(entry.sizeBytes);
  // A share whose tags are mended becomes a source for the others.
  for (const isTags of [true, false]) {
    const some = found.filter(({ record }) => (record.finding!.kind === 'tags-damaged') === isTags);
    await pMap(some, mend, { concurrency: SHARES_IN_FLIGHT });
  }
  return { dataset: name, ...tally };
}

export async function repair(
  workspace: Workspace,
  name: string,
  options: VaultRepairOptions,
  tally = emptyTally(),
): Promise<VaultRepairResult> {
  const budgetUsd =
    options.budget === undefined ? undefined : Number(parseInput(usdSchema, options.budget, 'The budget'));
  const { onProgress, confirm, prover, token } = options;
  const check = (full: boolean): Promise<AuditResult> => {
    const budget = budgetUsd === undefined ? undefined : Math.max(0, budgetUsd - spentUsd(workspace)).toFixed(10);
    return audit(workspace, name, { full, budget, onProgress, confirm, prover, token });
  };
  const vault = await openOwned(workspace, name);
  const stores = storesOf(workspace, vault.charter.stores);
  const unreachable = await tend(workspace, vault, stores, new Set(stores.slots));
  if (stores.slots.length - unreachable.size >= stores.quorum) {
    if (vault.head) await publish(vault, stores, vault.heads.catalog, vault.head);
    else await Revision.run(workspace, name, {}, (revision) => revision.commit());
  }

  const { full = !vault.heads.ledger?.body.summary.findingCount } = options;
  let result = full ? await check(true) : undefined;
  let mayProveAll = !full && options.full === undefined;
  for (let round = 0; result?.verdict !== 'intact' && round < MAX_ROUNDS; round++) {
    const { repaired, repairedBytes, deferred, failedCount, failed } = await repairFindings(workspace, name, {
      budgetUsd,
      onProgress,
    });
    Object.assign(tally, { deferred, failedCount, failed });
    tally.repaired += repaired;
    tally.repairedBytes += repairedBytes;
    if (result && repaired === 0) break;
    // A sample that found new damage has seen only part of it, and so would each further sample.
    const provesAll: boolean = mayProveAll && (result?.newFindingCount ?? 0) > 0;
    mayProveAll &&= !provesAll;
    result = await check(provesAll);
  }
  return { dataset: name, verdict: result!.verdict, ...tally, audit: result! };
}

function slotOf(addresses: readonly Address[], name: string, old: string): number {
  const { location } = addressOf(old);
  const slots = addresses.flatMap((address, slot) =>
    address.location === location || String(slot + 1) === old ? slot : [],
  );
  if (slots.length === 1) return slots[0]!;
  const known = addresses.map((address, slot) => `${slot + 1} (${address.location})`).join(', ');
  throw new SafeAuditError(
    'usage',
    `"${old}" does not name one store of "${name}". Give its location or its number: ${known}`,
  );
}

async function fill(
  rebuilder: Rebuilder,
  shares: AsyncIterable<Entry>,
  target: OpenStore,
  tally: Tally,
  progress?: Progress,
): Promise<void> {
  const copy = async (entry: Entry): Promise<void> => {
    const { key, sizeBytes } = entry;
    progress?.planned(sizeBytes);
    try {
      // An earlier attempt may have got this far.
      if ((await ifFound(target.data.stat(key)))?.sizeBytes === sizeBytes) return;
      await rebuilder.rebuild({ entry }, target, true);
      tally.repaired++;
      tally.repairedBytes += sizeBytes;
    } catch (error) {
      // What is lost for good must not keep the rest from moving. The closing audit reports it.
      if (codeOf(error) !== 'damaged') throw error;
    } finally {
      progress?.done(sizeBytes);
    }
  };
  await pMap(shares, copy, { concurrency: SHARES_IN_FLIGHT });
}

/** The new store takes the old one's place only once it has its shares. The old one is left as it is. */
export async function replaceStore(
  workspace: Workspace,
  name: string,
  old: string,
  store: VaultStore,
  options: VaultRepairOptions & VaultWriteOptions,
): Promise<VaultRepairResult> {
  const tally = emptyTally();
  await Revision.run(workspace, name, { ...options, addsNothing: true, isRescue: true }, async (revision) => {
    const { vault, snapshot } = revision;
    const before = vault.charter.stores;
    const slot = slotOf(before, name, old);
    const given = addressOf(store);
    // The same place may come back with other credentials.
    requireApart(workspace, [...before.filter((other, i) => i !== slot || !isSamePlace(other, given)), given]);
    const entries = vault.books.catalog.entriesOf(vault.heads.catalog.body);
    const [address] = await admit(workspace, [given], async (place, keys) => {
      // It may hold what an earlier attempt wrote. Every vault's heads have the same names, so those must be read.
      const isOurs = async (key: string): Promise<boolean> =>
        nameOfShare(key).startsWith(HEADS)
          ? (await headIn(place, slot, vault.books.home))?.body.id === vault.charter.id
          : (await entries.get(key)) !== undefined;
      for (const key of keys) if (storeIndexOf(key) !== slot || !(await isOurs(key))) throw inUse(place, key);
    });

    const after = before.with(slot, address!);
    const target = await storesOf(workspace, after).open(slot);
    await powersKeeper(vault.tagger)(target);
    await fill(
      rebuilderOf(vault, snapshot.stores),
      entries.scan(prefixRange(storePrefix(slot))),
      target,
      tally,
      progressOf(options),
    );
    revision.moveTo(after);
    await revision.commit();
    const shared = await groupOf(workspace, vault.charter);
    if (shared) await announce(workspace, shared.name, name, after);
  });
  return repair(workspace, name, { ...options, full: false }, tally);
}
