/** The owner's signed list of what must exist. */
import { z } from 'zod';
import { countSchema, formatSchema, hashSchema, hexSchema, timeSchema } from '../base/codec';
import {
  MAX_REASON_CHARS,
  MAX_SEGMENT_BLOCKS,
  MAX_SEGMENTS_PER_OBJECT,
  MAX_VAULT_STORES,
  MAX_VERSION_CHARS,
} from '../base/limits';
import { getBlob, putBlob } from '../chain/blobs';
import { Chain, type Head } from '../chain/chain';
import { datasetIdOf, type Identity } from '../chain/identity';
import {
  blockCount,
  isScalarBlock,
  MAX_BLOCK_BYTES,
  MAX_SEGMENT_BYTES,
  MIN_BLOCK_BYTES,
  SEGMENT_ID_BYTES,
} from '../crypto/blocks';
import { withPrefix } from '../storage/prefixed';
import type { Store } from '../storage/store';
import { keySchema, pageRefSchema, Pages } from './pages';
import { policySchema } from './policy';
import { Replacements } from './replacements';
import { Tree } from './tree';

export const ENTRY_ID_BYTES = 8;
export const PACK_ID_BYTES = 16;

export const entryIdSchema = hexSchema(ENTRY_ID_BYTES);
export const versionSchema = z.string().max(MAX_VERSION_CHARS);
export const blockBytesSchema = z
  .int()
  .min(MIN_BLOCK_BYTES)
  .max(MAX_BLOCK_BYTES)
  .refine((size) => Number.isInteger(Math.log2(size)), 'expected a power of two');
/** A volume's blocks grow a little on their way to the store. */
export const storedBlockBytesSchema = z.union([blockBytesSchema, z.int().refine(isScalarBlock)]);

export const schemeSchema = z.enum(['public', 'private']);

export const segmentSchema = z.strictObject({
  id: hexSchema(SEGMENT_ID_BYTES),
  sizeBytes: z.int().positive().max(MAX_SEGMENT_BYTES),
  /** SHA-256 of the segment's records. */
  digest: hashSchema,
  pack: hexSchema(PACK_ID_BYTES),
  packOffset: countSchema,
});
export type Segment = z.infer<typeof segmentSchema>;

export const entrySchema = z.strictObject({
  key: keySchema,
  /** New whenever the owner vouches for the object anew. What the ledger says of an older id no longer applies. */
  id: entryIdSchema,
  /** The id before the owner gave up on unproved blocks. They saw no finding, so one under that id still applies. */
  releasedId: entryIdSchema.optional(),
  sizeBytes: countSchema,
  version: versionSchema,
  modifiedMs: z.number(),
  sealedMs: countSchema,
  storageClass: z.string().optional(),
  /** Of the whole object, as `algorithm:hex`, where one is known. */
  checksum: z.string().optional(),
  /** The object did not match `checksum`, so it has no blocks here. The entry keeps a later seal from taking it as new. */
  refused: z.literal(true).optional(),
  /** Mending found that the content no longer gives the sealed records. */
  unmendable: z.literal(true).optional(),
  segments: z.array(segmentSchema).max(MAX_SEGMENTS_PER_OBJECT),
});
export type Entry = z.infer<typeof entrySchema>;

export const addressSchema = z.strictObject({
  location: z.string(),
  endpoint: z.string().optional(),
  region: z.string().optional(),
  /** Where its keys are found. Never the keys. */
  profile: z.string().optional(),
  credentialsSecret: z.string().optional(),
});
export type Address = z.infer<typeof addressSchema>;

export const settingsSchema = z.strictObject({
  /** Set where SafeAudit writes the objects itself. Absent for a dataset of the user's own objects. */
  kind: z.enum(['vault', 'volume']).optional(),
  /** A vault's stores, of which `data` is the first. Each holds the keys under its `storePrefix`, and their tags. */
  stores: z.array(addressSchema).max(MAX_VAULT_STORES).optional(),
  data: addressSchema,
  /** Absent for the one inside the home, which moves with it. */
  tags: addressSchema.optional(),
  blockBytes: storedBlockBytesSchema,
  scheme: schemeSchema,
  policy: policySchema,
});
export type Settings = z.infer<typeof settingsSchema>;

const bodySchema = z.strictObject({
  name: z.string(),
  createdAt: timeSchema,
  committedAt: timeSchema,
  settings: settingsSchema,
  root: pageRefSchema.nullable(),
  /** Whether a seal has been through the whole location once. Until then, sealing counts as a one-off cost. */
  firstSealDone: z.boolean(),
  /** The newest acceptance, which names the one before. */
  acceptance: hashSchema.nullable(),
  /** The hash of what a vault, a volume or a document keeps besides its entries, so that the two move together. */
  state: hashSchema.optional(),
});
export type CatalogBody = z.infer<typeof bodySchema>;
export type CatalogHead = Head<CatalogBody>;

const acceptanceSchema = z.strictObject({
  format: formatSchema,
  previous: hashSchema.nullable(),
  at: timeSchema,
  reason: z.string().max(MAX_REASON_CHARS),
  objects: z.array(z.strictObject({ key: keySchema, kind: z.string(), version: versionSchema.optional() })),
});
export type Acceptance = z.infer<typeof acceptanceSchema>;

/** One dataset's part of a home. */
export interface DatasetHome {
  readonly name: string;
  readonly identity: Identity;
  readonly store: Store;
}

export function segmentBytesOf(blockBytes: number): number {
  return Math.min(MAX_SEGMENT_BYTES, MAX_SEGMENT_BLOCKS * blockBytes);
}

export function emptyBody(name: string, settings: Settings, at: string): CatalogBody {
  return { name, createdAt: at, committedAt: at, settings, root: null, firstSealDone: false, acceptance: null };
}

export class Catalog {
  readonly chain: Chain<CatalogBody>;
  readonly replacements: Replacements;
  private readonly pageStore: Store;
  private pages?: Pages<Entry>;

  constructor(
    { name, identity, store }: DatasetHome,
    private readonly pageBytes?: number,
  ) {
    this.pageStore = withPrefix(store, 'catalog/pages/');
    this.replacements = new Replacements(store);
    this.chain = new Chain({
      store: withPrefix(store, 'catalog/heads/'),
      type: 'catalog',
      scope: datasetIdOf(identity, name),
      bodySchema,
      trustedKeys: [identity.catalogKey],
    });
  }

  entriesOf({ root, settings: { blockBytes } }: Pick<CatalogBody, 'root' | 'settings'>): Tree<Entry> {
    // The block size is fixed for the life of a dataset, so all of its heads can share one page cache.
    const measure = ({ sizeBytes }: Entry): { blocks: number; bytes: number } => ({
      blocks: blockCount(sizeBytes, blockBytes),
      bytes: sizeBytes,
    });
    this.pages ??= new Pages(this.pageStore, { schema: entrySchema, measure }, this.pageBytes);
    return new Tree(this.pages, root);
  }

  putAcceptance(acceptance: Acceptance): Promise<string> {
    return putBlob(this.pageStore, JSON.stringify(acceptance));
  }

  /** Newest first. */
  async *acceptancesOf(body: CatalogBody): AsyncGenerator<Acceptance> {
    for (let hash = body.acceptance; hash !== null;) {
      const acceptance = await getBlob(this.pageStore, hash, acceptanceSchema);
      yield acceptance;
      hash = acceptance.previous;
    }
  }
}
