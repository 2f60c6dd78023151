/**
 * Old heads, gathered byte for byte into a few compressed objects. None can be dropped, because a reader who is behind
 * follows them from the last one that they saw.
 */
import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { MiB } from '../base/bytes';
import { decodeJson, encodeJson, FORMAT, formatSchema } from '../base/codec';
import { SafeAuditError } from '../base/errors';
import { MAX_HEAD_BYTES } from '../base/limits';
import { alreadyExists } from '../storage/failures';
import { withPrefix } from '../storage/prefixed';
import { failedWith, ifFound, type Store, unlessTaken } from '../storage/store';
import { HEADS_PREFIX, sequenceOfHead } from './keys';

export const HEADS_PER_BUNDLE = 256;
export const MAX_BUNDLE_BYTES = 64 * MiB;
/** A walk down the chain reads ahead into the next bundle. */
const CACHED_BUNDLES = 2;

const bundleSchema = z.strictObject({ format: formatSchema, heads: z.array(z.string()).length(HEADS_PER_BUNDLE) });

/** The number of the first head in the bundle that would hold this one. */
export function bundleOf(sequence: number): number {
  return sequence - ((sequence - 1) % HEADS_PER_BUNDLE);
}

function bundleKey(first: number): string {
  return `archive/${String(first).padStart(12, '0')}.json.gz`;
}

export async function putBundle(store: Store, first: number, heads: readonly string[]): Promise<void> {
  await store.put(bundleKey(first), await promisify(gzip)(encodeJson({ format: FORMAT, heads })));
}

/** Oldest first. Nothing in them is checked yet. */
export async function findBundle(store: Store, first: number): Promise<string[] | undefined> {
  const what = `${bundleKey(first)} in ${store.location}`;
  const stored = await ifFound(store.get(bundleKey(first), MAX_BUNDLE_BYTES));
  if (!stored) return undefined;
  let plain: Buffer;
  try {
    plain = gunzipSync(stored, { maxOutputLength: MAX_BUNDLE_BYTES });
  } catch (cause) {
    throw new SafeAuditError('untrusted', `${what} is damaged.`, { cause });
  }
  return decodeJson(plain, bundleSchema, what).heads;
}

/** A document's heads, to be read wherever they are. A listing has only those outside the archive. */
export function headsWithArchive(store: Store): Store {
  const loose = withPrefix(store, HEADS_PREFIX);
  const bundles = new LRUCache<number, string[]>({
    max: CACHED_BUNDLES,
    ignoreFetchAbort: true,
    fetchMethod: (first) => findBundle(store, first),
  });
  const placeOf = (key: string): { first: number; index: number } => {
    const sequence = sequenceOfHead(HEADS_PREFIX + key);
    return { first: bundleOf(sequence), index: sequence - bundleOf(sequence) };
  };
  return {
    ...loose,
    async get(key, maxBytes) {
      const { first, index } = placeOf(key);
      const known = bundles.get(first);
      try {
        return known ? Buffer.from(known[index]!) : await loose.get(key, maxBytes);
      } catch (error) {
        const bundle = failedWith(error, 'not-found') && (await bundles.fetch(first));
        if (!bundle) throw error;
        return Buffer.from(bundle[index]!);
      }
    },
    async put(key, bytes, condition) {
      const isStored = await unlessTaken(loose.put(key, bytes, condition));
      // A writer who was held up may have taken a number that was free only because its head has been archived.
      const isArchived = await ifFound(store.stat(bundleKey(placeOf(key).first)));
      if (isStored && !isArchived) return;
      // A retried write can lose to its own first attempt. Another's head is left for the repack to take.
      const held = isArchived && (isStored ? bytes : await ifFound(loose.get(key, MAX_HEAD_BYTES)));
      if (held && Buffer.compare(held, bytes) === 0) await loose.delete(key);
      throw alreadyExists(HEADS_PREFIX + key);
    },
  };
}
