/** Moves a document's old heads into its archive. */
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { codeOf } from '../base/errors';
import { MAX_HEAD_BYTES } from '../base/limits';
import { numberedKey } from '../chain/numbering';
import { MemoryStore } from '../storage/memory-store';
import { failedWith, ifFound, isObject } from '../storage/store';
import { bundleOf, findBundle, HEADS_PER_BUNDLE, MAX_BUNDLE_BYTES, putBundle } from './archive';
import type { History } from './history';
import { HEADS_PREFIX, sequenceOfHead } from './keys';

const READS_IN_FLIGHT = 16;

/** Undefined in place of what is damaged. */
function unlessDamaged<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (codeOf(error) === 'untrusted' || failedWith(error, 'too-large')) return undefined;
    throw error;
  });
}

/** True if these are the heads that lead up to the next bundle's first. */
async function requireAncestors(history: History, first: number, heads: readonly string[]): Promise<true> {
  const held = new MemoryStore();
  for (const [i, text] of heads.entries()) await held.put(numberedKey(first + i), Buffer.from(text));
  const next = await history.chain.at(first + HEADS_PER_BUNDLE);
  for await (const head of history.chainIn(held).history(next, first)) void head;
  return true;
}

/** Whether the store is seen to have a sound bundle. Damaged heads stay where a restore can find them. */
async function ensureBundle(history: History, first: number): Promise<boolean> {
  const { store } = history;
  const isSound = async (heads: readonly string[] | undefined): Promise<boolean> =>
    (heads && (await unlessDamaged(requireAncestors(history, first, heads)))) ?? false;
  if (await isSound(await unlessDamaged(findBundle(store, first)))) return true;

  const keys = Array.from({ length: HEADS_PER_BUNDLE }, (_, i) => HEADS_PREFIX + numberedKey(first + i));
  const textOf = async (key: string): Promise<string> =>
    Buffer.from((await unlessDamaged(ifFound(store.get(key, MAX_HEAD_BYTES)))) ?? []).toString();
  const heads = await pMap(keys, textOf, { concurrency: READS_IN_FLIGHT });
  if (!(await isSound(heads))) return false;
  await putBundle(store, first, heads);
  return isDeepStrictEqual(await unlessDamaged(findBundle(store, first)), heads);
}

/** Leaves a bundle's worth before `newest` alone, and deletes nothing. Returns a test for the keys that can now go. */
export async function archiveHeads(history: History, newest: number): Promise<(key: string) => boolean> {
  const looseBytes = new Map<number, number>();
  for await (const listed of history.store.list({ prefix: HEADS_PREFIX })) {
    const sequence = sequenceOfHead(listed.key);
    if (!sequence || !isObject(listed)) continue;
    looseBytes.set(bundleOf(sequence), (looseBytes.get(bundleOf(sequence)) ?? 0) + listed.sizeBytes);
  }
  const archived = new Set<number>();
  for (const [first, sizeBytes] of looseBytes) {
    // Escaping a head's quotes lengthens it.
    const isDue = first + 2 * HEADS_PER_BUNDLE <= newest && sizeBytes <= MAX_BUNDLE_BYTES / 2;
    if (isDue && (await ensureBundle(history, first))) archived.add(first);
  }
  return (key) => archived.has(bundleOf(sequenceOfHead(key)));
}
