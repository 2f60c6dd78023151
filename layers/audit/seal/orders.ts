/** What `seal` and `accept` decide to do. These are the only two ways into the catalog. */
import pMap, { pMapIterable } from 'p-map';
import { SafeAuditError } from '../../base/errors';
import { compareKeys, isAbove } from '../../base/keys';
import { MAX_SEGMENTS_PER_OBJECT } from '../../base/limits';
import { type Aligned, alignByKey, type Keyed, type Stream } from '../../base/streams';
import { type Entry, segmentBytesOf } from '../../catalog/catalog';
import { Rules } from '../../catalog/policy';
import type { Tree } from '../../catalog/tree';
import { ifFound, isObject, type Listed, type ObjectInfo, type SkippedEntry, StoreError } from '../../storage/store';
import { type Books, currentRecord, type Heads, isOpen, type LedgerRecord } from '../ledger';
import { objectInfoSchema } from '../prover/prover';
import type { Sealer } from './sealer';
import { mendOrder, omit, type Order, type SealTally } from './shard';
import { omissionOf } from './tagging';

const STATS_IN_FLIGHT = 16;

export type Orders = (tally: SealTally) => Stream<Order>;

interface OpenObject {
  readonly record: LedgerRecord;
  readonly entry: Entry;
}

function rulesOf({ settings, ownPrefixes, now }: Sealer): Rules {
  return new Rules(settings.policy, ownPrefixes, now());
}

function sealOrder({ settings }: Sealer, object: ObjectInfo, tally: SealTally, replaces?: string): Order | undefined {
  const { key, sizeBytes } = object;
  // An entry that broke the catalog's limits would make its whole page unreadable.
  const fits = objectInfoSchema.safeParse(object).success;
  if (fits && sizeBytes <= MAX_SEGMENTS_PER_OBJECT * segmentBytesOf(settings.blockBytes)) {
    return { action: 'seal', key, object, replaces };
  }
  omit(tally, 'failed', {
    key,
    reason: 'too-large',
    detail: 'The object has too many blocks, or its key or version is too long.',
  });
  return undefined;
}

function noteSkipped({ key, skipped }: SkippedEntry, tally: SealTally): void {
  omit(tally, skipped === 'unreadable' ? 'failed' : 'skipped', { key, reason: skipped });
}

/** Which keys a seal looks at. By default, all. */
export interface SealScope {
  /** These keys only, each looked at directly. */
  readonly keys?: readonly string[];
  readonly after?: string;
  /** Ends the seal after the key for which it first says so. */
  readonly endsAfter?: (key: string) => boolean;
}

function entriesOf({ books, settings }: Sealer, heads: Heads): Tree<Entry> {
  return books.catalog.entriesOf(heads.catalog?.body ?? { root: null, settings });
}

function sortedKeys(keys: readonly string[]): string[] {
  return [...new Set(keys)].sort(compareKeys);
}

type Row = Aligned<[Listed, Entry, LedgerRecord, ...Keyed[]]>;

/** `removal` is set for an object that has expired, or that may have and cannot be looked at. */
interface LookedAt {
  readonly row: Row;
  readonly removal?: Order | StoreError;
}

function rowsIn(sealer: Sealer, heads: Heads, { keys, after }: SealScope): AsyncIterable<Row> {
  const { data, books } = sealer;
  const entries = entriesOf(sealer, heads);
  const records = books.ledger.recordsOf(heads.ledger?.body);
  if (!keys) {
    // Every key in a manifest gets a row, so that one which is nowhere else is seen to be missing.
    const expected = sortedKeys([...(sealer.checksums?.manifest.keys() ?? [])]).flatMap((key) =>
      isAbove(key, after) ? { key } : [],
    );
    return alignByKey<[Listed, Entry, LedgerRecord, Keyed]>(
      data.list({ after }),
      entries.scan({ after }),
      records.scan({ after }),
      expected,
    );
  }
  return pMapIterable(
    sortedKeys(keys),
    async (key): Promise<Aligned<[Listed, Entry, LedgerRecord]>> => [
      key,
      ...(await Promise.all([ifFound(data.stat(key)), entries.get(key), records.get(key)])),
    ],
    {
      concurrency: STATS_IN_FLIGHT,
    },
  );
}

/** An object that a listing left out has expired only if a direct look agrees. */
async function* withRemovals(sealer: Sealer, rules: Rules, rows: AsyncIterable<Row>): AsyncGenerator<LookedAt> {
  async function look(row: Row): Promise<LookedAt> {
    const [key, listed, entry, stored] = row;
    if (!entry || (listed && isObject(listed))) return { row };
    if (!rules.mayHaveExpired(entry) || currentRecord(stored, entry)?.finding) return { row };
    try {
      if (await ifFound(sealer.data.stat(key))) return { row };
      return { row, removal: { action: 'remove', key, replaces: entry.id } };
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      return { row, removal: error };
    }
  }
  if (sealer.settings.policy.expire?.length) yield* pMapIterable(rows, look, { concurrency: STATS_IN_FLIGHT });
  else for await (const row of rows) yield { row };
}

/** Enters new keys and mends damaged tags. A sealed entry is replaced or removed only as the owner's policy allows. */
export function ordersToSeal(sealer: Sealer, heads: Heads, scope: SealScope = {}): Orders {
  const rules = rulesOf(sealer);
  const reportedPrefixes = new Set<string>();
  const manifest = sealer.checksums?.manifest;

  function forNew(listed: Listed, tally: SealTally): Order | undefined {
    const own = rules.ownPrefixOf(listed.key);
    if (own !== undefined && !reportedPrefixes.has(own)) {
      reportedPrefixes.add(own);
      omit(tally, 'skipped', { key: own, reason: 'own-files' });
    }
    if (isObject(listed)) return rules.selects(listed.key) ? sealOrder(sealer, listed, tally) : undefined;
    if (rules.misses(listed.key)) noteSkipped(listed, tally);
    return undefined;
  }

  function forSealed(
    object: ObjectInfo,
    entry: Entry,
    record: LedgerRecord | undefined,
    tally: SealTally,
  ): Order | undefined {
    const expected = manifest?.get(entry.key);
    if (entry.refused && expected !== undefined) return sealOrder(sealer, object, tally, entry.id);
    const resized = entry.refused ?? object.sizeBytes !== entry.sizeBytes;
    // Tagging it again shows that the bytes which are hashed are the sealed ones.
    if (expected !== undefined && expected !== entry.checksum && !resized) return mendOrder(entry, object, true);
    if (expected !== undefined && resized)
      omit(tally, 'mismatch', {
        key: entry.key,
        reason: 'mismatch',
        detail: 'Its size has changed since it was sealed.',
      });
    if (!resized && (record?.finding?.kind === 'tags-damaged' || entry.unmendable)) return mendOrder(entry, object);
    const moved = resized || object.version !== entry.version;
    if (moved && rules.resealsChanges && !record?.finding && !entry.refused)
      return sealOrder(sealer, object, tally, entry.id);
    const acquitted = !resized && record?.vouched && record.version === object.version;
    tally.counts[moved && !acquitted ? 'changed' : 'alreadySealed']++;
    return undefined;
  }

  return async function* (tally) {
    for await (const { row, removal } of withRemovals(sealer, rules, rowsIn(sealer, heads, scope))) {
      const [key, listed, entry, stored] = row;
      const record = currentRecord(stored, entry);
      if (manifest?.has(key) && !listed && rules.selects(key)) omit(tally, 'mismatch', { key, reason: 'missing' });
      let order: Order | undefined;
      if (!entry) order = listed && forNew(listed, tally);
      else if (listed && isObject(listed)) order = forSealed(listed, entry, record, tally);
      else if (removal instanceof StoreError) omit(tally, 'failed', omissionOf(key, removal));
      else order = removal;
      if (order) yield order;
      if (scope.endsAfter?.(key)) return;
    }
  };
}

export interface AcceptRequest {
  /** Without keys, every open finding. */
  readonly keys?: readonly string[];
  /** With no keys, also give up on the blocks that audits could not prove. */
  readonly unproved?: boolean;
}

/** Takes the owner's word for what an audit reported, and for nothing that happened since. */
export async function ordersToAccept(sealer: Sealer, heads: Heads, request: AcceptRequest): Promise<Orders> {
  const { books, data } = sealer;
  const rules = rulesOf(sealer);
  const named = request.keys && (await openObjectsAt(books, heads, request.keys));

  async function orderFor({ record: { finding }, entry }: OpenObject, tally: SealTally): Promise<Order | undefined> {
    const { key, id: replaces } = entry;
    if (!finding)
      return request.keys || request.unproved ? { action: 'release', key, replaces, accepts: 'unproved' } : undefined;
    const object = await ifFound(data.stat(key));
    const accepts = finding.kind;
    if (accepts === 'tags-damaged' && object?.sizeBytes === entry.sizeBytes)
      return { ...mendOrder(entry, object), accepts };
    if (accepts === 'tags-damaged' || object?.version !== finding.version) {
      omit(tally, 'failed', { key, reason: 'not-as-reported' });
      return undefined;
    }
    if (!object || !rules.selects(key)) return { action: 'remove', key, replaces, accepts };
    const order = sealOrder(sealer, object, tally, replaces);
    return order && { ...order, accepts };
  }

  return async function* (tally) {
    const tryOne = (open: OpenObject): Promise<Order | undefined> =>
      orderFor(open, tally).catch((error: unknown) => {
        if (!(error instanceof StoreError)) throw error;
        omit(tally, 'failed', omissionOf(open.entry.key, error));
        return undefined;
      });
    for await (const order of pMapIterable(named ?? books.openRecords(heads), tryOne, { concurrency: STATS_IN_FLIGHT }))
      if (order) yield order;
  };
}

export function openObjectsAt(books: Books, heads: Heads, keys: readonly string[]): Promise<OpenObject[]> {
  const entries = books.catalog.entriesOf(heads.catalog!.body);
  const records = books.ledger.recordsOf(heads.ledger?.body);
  const lookUp = async (key: string): Promise<OpenObject> => {
    const entry = await entries.get(key);
    const record = currentRecord(await records.get(key), entry);
    if (entry && isOpen(record)) return { record, entry };
    const { name } = books.home;
    throw new SafeAuditError(
      'usage',
      `"${key}" has no open finding. An audit must report it first; see: safeaudit findings ${name}`,
    );
  };
  return pMap(sortedKeys(keys), lookUp, { concurrency: STATS_IN_FLIGHT });
}
