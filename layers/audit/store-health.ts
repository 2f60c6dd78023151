/** What the ledger says of each of a vault's stores, and how many more may fail. */
import type { Address } from '../catalog/catalog';
import { storeIndexOf, storePrefix, toleratedOf } from '../catalog/stores';
import type { Books, Heads, LedgerBody, Verdict } from './ledger';

export interface StoreHealth {
  readonly location: string;
  readonly verdict: Verdict;
  readonly findings: number;
  readonly unproved: number;
}

export interface VaultHealth {
  readonly stores: readonly StoreHealth[];
  /** How many more stores may fail. Below 0, some file has more bad shares than the vault is built for. */
  readonly margin: number;
}

/** Without a list of stores, only the verdict on the whole vault speaks for one. */
function wasProved({ provedStores, summary }: LedgerBody, { location, endpoint }: Address): boolean {
  if (provedStores) return provedStores.some((store) => store.location === location && store.endpoint === endpoint);
  return summary.verdict === 'intact' && summary.mode !== 'keys';
}

/** Undefined for anything but a vault that has been audited. */
export async function vaultHealthOf(books: Books, heads: Heads): Promise<VaultHealth | undefined> {
  const addresses = heads.catalog?.body.settings.stores;
  if (!addresses || !heads.ledger) return undefined;
  const counts = addresses.map(({ location }) => ({ location, findings: 0, unproved: 0 }));
  const damagedIn = new Map<string, number[]>();
  for await (const { record } of books.openRecords(heads)) {
    const store = storeIndexOf(record.key);
    if (record.unproved) counts[store]!.unproved++;
    if (!record.finding) continue;
    counts[store]!.findings++;
    const object = record.key.slice(storePrefix(store).length);
    damagedIn.set(object, [...(damagedIn.get(object) ?? []), store]);
  }
  const { body } = heads.ledger;
  const stores = counts.map((store, slot): StoreHealth => {
    const isInDoubt = store.unproved > 0 || !wasProved(body, addresses[slot]!);
    return { ...store, verdict: store.findings > 0 ? 'damaged' : isInDoubt ? 'inconclusive' : 'intact' };
  });
  // A store that did not answer may have lost anything.
  const silent = counts.flatMap(({ unproved }, i) => (unproved > 0 ? i : []));
  let worst = silent.length;
  for (const damaged of damagedIn.values()) worst = Math.max(worst, new Set([...silent, ...damaged]).size);
  return { stores, margin: toleratedOf(stores.length) - worst };
}
