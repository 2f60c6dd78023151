/** Moves shares to the stores with their tags, and back with every block checked. */
import { type ByteRange, readChecked, TagsDamaged } from '../audit/checked-read';
import type { Sealer } from '../audit/seal/sealer';
import type { TagLayout } from '../audit/tag-store';
import { MiB, sha256Hex } from '../base/bytes';
import { codeOf } from '../base/errors';
import type { Entry } from '../catalog/catalog';
import { blockCount, type Scheme } from '../crypto/blocks';
import type { Shares } from '../crypto/erasure/code';
import { itemsOf } from '../crypto/layout';
import type { ObjectInfo } from '../storage/store';
import { entryOf, segmentIdOf, type Spread } from './format';
import { type OpenStore, type Stores, TooFewStores } from './stores';

/** Once enough stores have a share, a silent one gets this long, and the time that the share takes on a slow line. */
export const LINGER_MS = 5000;
const SLOW_BYTES_PER_MS = MiB / 1000;

export interface Tagger extends Pick<Sealer, 'engine' | 'secret' | 'signer' | 'now'> {
  readonly layout: TagLayout;
  readonly scheme: Scheme;
}

/** Shares of one size that lie back to back in `bytes`, or one that stands for them all. */
interface Untagged extends Pick<Spread, 'name' | 'seed' | 'shareBytes'> {
  readonly bytes: Uint8Array;
}

/** Shares that every store should have, and which of them it was not seen to get. */
export interface Written {
  readonly entries: Entry[];
  readonly missedSlots: readonly number[];
}

export function copiesOf(name: string, bytes: Uint8Array): Untagged {
  return { name, seed: sha256Hex(bytes), shareBytes: bytes.length, bytes };
}

function offsetOf({ bytes, shareBytes }: Pick<Untagged, 'bytes' | 'shareBytes'>, slot: number): number {
  return bytes.length === shareBytes ? 0 : slot * shareBytes;
}

/** The records of each share, under its segment's id. */
export async function recordsOf(
  { engine, secret, layout: { blockBytes, recordBytes }, scheme }: Tagger,
  shares: Pick<Untagged, 'bytes' | 'shareBytes'>,
  segments: readonly string[],
): Promise<Uint8Array[]> {
  const sizeBytes = shares.shareBytes;
  const count = blockCount(sizeBytes, blockBytes);
  const ranges = segments.map((segment, slot) => ({
    segment,
    first: 0,
    count,
    bufferOffset: offsetOf(shares, slot),
    sizeBytes,
  }));
  return itemsOf(await engine.tagBlocks(secret, shares.bytes, ranges, blockBytes, scheme), count * recordBytes);
}

export async function tagged(
  tagger: Tagger,
  shares: Untagged,
  slots: readonly number[],
): Promise<{ spread: Spread; records: Uint8Array[] }> {
  const { name, seed, shareBytes } = shares;
  const records = await recordsOf(
    tagger,
    shares,
    slots.map((slot) => segmentIdOf(seed, slot)),
  );
  return { spread: { name, seed, shareBytes, digests: records.map(sha256Hex), writtenMs: tagger.now() }, records };
}

export function putTags(
  { layout, signer }: Tagger,
  { tags }: OpenStore,
  entry: Entry,
  records: Uint8Array,
): Promise<void> {
  const { id, sizeBytes, digest, pack } = entry.segments[0]!;
  const label = { segment: id, key: entry.key, offset: 0, sizeBytes };
  return tags.put(layout.packKey(pack), layout.encodeSection(signer, label, digest, records));
}

/** Once `signal` is aborted, `bytes` may be reused: an upload that had not taken them all by then stores nothing. */
export function putShare(
  { data }: OpenStore,
  { key, sizeBytes }: Entry,
  bytes: Uint8Array,
  signal?: AbortSignal,
): Promise<ObjectInfo> {
  // eslint-disable-next-line @typescript-eslint/require-await -- a store takes an asynchronous source
  async function* chunks(): AsyncGenerator<Uint8Array> {
    signal?.throwIfAborted();
    yield bytes;
    signal?.throwIfAborted();
  }
  return data.upload(key, chunks(), { sizeBytes });
}

export function asStored(entry: Entry, object: ObjectInfo | undefined): Entry {
  return object ? { ...entry, version: object.version, storageClass: object.storageClass } : entry;
}

/** Returns once all but f stores have their share. The entries of the others are there for audits to find missing. */
export async function spreadShares(
  tagger: Tagger,
  stores: Stores,
  shares: Untagged,
): Promise<Written & Pick<Spread, 'digests' | 'writtenMs'>> {
  const { spread, records } = await tagged(tagger, shares, stores.slots);
  const entries = stores.slots.map((slot) => entryOf(spread, slot));
  const givenUp = new AbortController();
  const write = async (store: OpenStore): Promise<ObjectInfo> => {
    const { slot } = store;
    const offset = offsetOf(shares, slot);
    // Tags first: a share that a store is seen to have is then whole.
    await putTags(tagger, store, entries[slot]!, records[slot]!);
    return putShare(store, entries[slot]!, shares.bytes.subarray(offset, offset + shares.shareBytes), givenUp.signal);
  };
  const lingerMs = LINGER_MS + shares.shareBytes / SLOW_BYTES_PER_MS;
  const stored = await stores.write('write', write, lingerMs).finally(() => givenUp.abort());
  return {
    ...spread,
    entries: entries.map((entry, slot) => asStored(entry, stored.get(slot))),
    missedSlots: stores.slots.filter((slot) => !stored.has(slot)),
  };
}

async function readShare(
  { data, tags }: OpenStore,
  layout: TagLayout,
  entry: Entry,
  range: ByteRange,
): Promise<Uint8Array> {
  const chunks = [];
  const readAt = (into: Uint8Array, offset: number): Promise<void> => data.read(entry.key, into, { offset });
  for await (const chunk of readChecked({ entry, tags, layout }, readAt, range)) chunks.push(chunk);
  return chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
}

interface Wanted {
  readonly what: string;
  readonly needed: number;
  /** Of the stores that may be asked. */
  readonly entries: ReadonlyMap<number, Entry>;
}

/** The same blocks, from `first` up to `end`, of just enough shares. */
export interface Columns {
  readonly first: number;
  readonly shares: Shares;
}

/** Where too few shares are sound throughout, each half is tried alone, as their bad blocks need not be the same. */
export async function readColumns(
  stores: Stores,
  layout: TagLayout,
  wanted: Wanted,
  first: number,
  end: number,
): Promise<Columns[]> {
  const { what, needed, entries } = wanted;
  const read = (store: OpenStore): Promise<Uint8Array> => {
    const entry = entries.get(store.slot)!;
    const offset = first * layout.blockBytes;
    return readShare(store, layout, entry, {
      offset,
      length: Math.min(end * layout.blockBytes, entry.sizeBytes) - offset,
    });
  };
  try {
    return [{ first, shares: await stores.some(what, needed, read, [...entries.keys()]) }];
  } catch (error) {
    const isBadBlock = (failure: unknown): boolean =>
      codeOf(failure) === 'damaged' && !(failure instanceof TagsDamaged);
    if (end - first === 1 || !(error instanceof TooFewStores && [...error.failures.values()].some(isBadBlock)))
      throw error;
    const middle = (first + end) >> 1;
    const left = await readColumns(stores, layout, wanted, first, middle);
    return [...left, ...(await readColumns(stores, layout, wanted, middle, end))];
  }
}
