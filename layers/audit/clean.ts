/**
 * Removes packs and pages that nothing can still need.
 *
 * A job works from a head that was current when it began, and commits within the grace period or not at all. So
 * whatever is older than that period, and is named by no head that was current during it, is safe to remove.
 */
import pMap from 'p-map';
import { blobKey } from '../chain/blobs';
import type { Chain, Head } from '../chain/chain';
import { withPrefix } from '../storage/prefixed';
import { isObject, type ObjectInfo, type Store } from '../storage/store';
import { GRACE_MS } from './job';
import type { Books, Heads } from './ledger';
import { TagLayout } from './tag-store';

const DELETES_IN_FLIGHT = 16;
const PACK_NAME = /^[0-9a-f]{32}$/;
export const PAGE_NAME = /^[0-9a-f]{64}\.json\.gz$/;

export interface Cleaned {
  packs: number;
  pages: number;
  bytes: number;
}

/** Newest first, down to the one that was current at that time. */
export async function* currentSince<Body extends object>(
  chain: Chain<Body>,
  latest: Head<Body> | undefined,
  sinceMs: number,
  timeOf: (body: Body) => string,
): AsyncGenerator<Body> {
  for await (const { body } of latest ? chain.history(latest) : []) {
    yield body;
    if (Date.parse(timeOf(body)) < sinceMs) return;
  }
}

/** The objects with such a name that are not live, and were written before `sinceMs`. */
export async function* unusedIn(
  store: Store,
  name: RegExp,
  live: ReadonlySet<string>,
  sinceMs: number,
): AsyncGenerator<ObjectInfo> {
  for await (const entry of store.list()) {
    if (isObject(entry) && name.test(entry.key) && !live.has(entry.key) && entry.modifiedMs < sinceMs) yield entry;
  }
}

/** `nowMs` is from before the heads were read. */
export async function clean(
  books: Books,
  heads: Heads,
  tagStores: readonly Store[],
  nowMs: number,
  dryRun: boolean,
): Promise<Cleaned> {
  const { catalog, ledger, home } = books;
  if (!heads.catalog) throw books.notSealed();
  const sinceMs = nowMs - GRACE_MS;

  // Any page that cannot be read throws here, before anything is removed.
  const pages = new Set<string>();
  const packs = new Set<string>();
  for await (const body of currentSince(catalog.chain, heads.catalog, sinceMs, ({ committedAt }) => committedAt)) {
    for await (const { segments } of catalog.entriesOf(body).unseen(pages))
      for (const { pack } of segments) packs.add(pack);
  }
  for await (const body of currentSince(ledger.chain, heads.ledger, sinceMs, ({ summary }) => summary.finishedAt)) {
    for await (const record of ledger.recordsOf(body).unseen(pages)) void record;
  }
  for await (const { previous } of catalog.acceptancesOf(heads.catalog.body)) if (previous) pages.add(previous);
  const livePages = new Set([...pages, heads.catalog.body.acceptance ?? ''].map(blobKey));

  const cleaned = { packs: 0, pages: 0, bytes: 0 };
  async function sweep(kind: 'packs' | 'pages', store: Store, name: RegExp, live: ReadonlySet<string>): Promise<void> {
    const remove = async ({ key, sizeBytes }: ObjectInfo): Promise<void> => {
      if (!dryRun) await store.delete(key);
      cleaned[kind]++;
      cleaned.bytes += sizeBytes;
    };
    await pMap(unusedIn(store, name, live, sinceMs), remove, { concurrency: DELETES_IN_FLIGHT });
  }
  const { blockBytes, scheme } = heads.catalog.body.settings;
  const packsPrefix = new TagLayout(home.identity, home.name, blockBytes, scheme).packKey('');
  for (const tags of tagStores) await sweep('packs', withPrefix(tags, packsPrefix), PACK_NAME, packs);
  for (const book of ['catalog', 'ledger'])
    await sweep('pages', withPrefix(home.store, `${book}/pages/`), PAGE_NAME, livePages);
  if (!dryRun) await catalog.replacements.withdrawExpired(nowMs);
  return cleaned;
}
