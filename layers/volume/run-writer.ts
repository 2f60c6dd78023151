/**
 * The owner's side of making a run: upload the new blocks, have the merger build the run, tag it, and check it.
 *
 * The tags are made from the records alone. So they say what the run must be, and whatever else the merger wrote fails.
 */
import { Readable } from 'node:stream';
import { layoutOf } from '../audit/seal/tagging';
import { randomHex, sha256Hex } from '../base/bytes';
import { FORMAT, validate } from '../base/codec';
import { ENTRY_ID_BYTES } from '../catalog/catalog';
import { sign } from '../chain/signature';
import { HASH_BYTES, SEGMENT_ID_BYTES, TAG_BYTES } from '../crypto/blocks';
import { itemsOf } from '../crypto/layout';
import { SCALAR_BYTES } from '../crypto/scalars';
import { shareOf } from '../crypto/statement';
import type { Selection } from './layout';
import { type MergeAnswer, mergeAnswerSchema, type MergeOrder, orderStatement } from './merger';
import type { Owner } from './owner';
import { Records } from './records';
import { proves, readsBack } from './run-check';
import { prefixesOf } from './shape';
import { putRecords, type StoredRun } from './state';

export interface RunContent {
  /** The new blocks, in narrow sectors. */
  readonly fresh: Uint8Array;
  readonly freshRecords: readonly Uint8Array[];
  readonly kept: readonly Selection<StoredRun>[];
}

/** Returns nothing if the run is not what it should be. `id` must be new, for a retry too. */
export async function writeRun(owner: Owner, id: string, content: RunContent): Promise<StoredRun | undefined> {
  const { shape, signer, tags, datasetId, now } = owner;
  const keptRecords = content.kept.flatMap(({ run, slots }) => slots.map((slot) => run.records.at(slot)));
  const records = new Records(Buffer.concat([...content.freshRecords, ...keptRecords]));
  // Two tags for one block id over different values would give away the key, so every attempt draws a new segment id.
  const segment = randomHex(SEGMENT_ID_BYTES);
  const [answer, { values, blockTags }, digest] = await Promise.all([
    requestMerge(owner, id, content),
    tagsOf(owner, segment, records),
    putRecords(owner, id, records),
  ]);
  if ('lostInput' in answer) return undefined;
  const hashes = Buffer.from(answer.hashes, 'base64');
  if (hashes.length !== blockTags.length * HASH_BYTES) return undefined;

  const tagRecords = Buffer.concat(itemsOf(hashes, HASH_BYTES).flatMap((hash, block) => [blockTags[block]!, hash]));
  const { version, modifiedMs, storageClass } = answer.object;
  const key = prefixesOf(datasetId).runs + id;
  const sizeBytes = blockTags.length * shape.blockBytes;
  const sealed = { id: segment, sizeBytes, digest: sha256Hex(tagRecords), pack: id, packOffset: 0 };
  const layout = layoutOf(owner);
  const section = layout.encodeSection(signer, { segment, key, offset: 0, sizeBytes }, sealed.digest, tagRecords);
  await tags.put(layout.packKey(id), section);
  const entry = {
    key,
    id: randomHex(ENTRY_ID_BYTES),
    sizeBytes,
    version,
    modifiedMs,
    sealedMs: now(),
    storageClass,
    segments: [sealed],
  };
  // A proof only saves the download. Where this process would read the run to make one, comparing is far less work.
  const isSound = await (owner.isProverInProcess ? readsBack(owner, entry, values) : proves(owner, entry, false));
  return isSound ? { id, entry, records, digest } : undefined;
}

async function requestMerge(owner: Owner, id: string, { fresh, freshRecords, kept }: RunContent): Promise<MergeAnswer> {
  const { data, datasetId, shape, signer, merger } = owner;
  if (fresh.length > 0)
    await data.upload(prefixesOf(datasetId).uploads + id, Readable.from([fresh]), { sizeBytes: fresh.length });
  const order: MergeOrder = {
    format: FORMAT,
    blockBytes: shape.blockBytes,
    run: id,
    uploaded: freshRecords.length,
    kept: kept.map(({ run, slots }) => ({ run: run.id, slots: [...slots] })),
  };
  const answer = await merger({ ...order, signature: sign(signer, orderStatement(datasetId, order)) });
  return validate(answer, mergeAnswerSchema, "The merger's answer");
}

async function tagsOf(
  { engine: { pool }, secret }: Owner,
  segment: string,
  records: Records,
): Promise<{ values: Uint8Array; blockTags: Uint8Array[] }> {
  const values = await pool.run('runValues', secret, records.headers(), records.checksums());
  const shares = pool.split(2 * records.count).map((share) => {
    const range = { segment, first: share.start, count: share.end - share.start };
    return pool.run('tagValues', secret, range, shareOf(values, SCALAR_BYTES, share));
  });
  return { values, blockTags: itemsOf(Buffer.concat(await Promise.all(shares)), TAG_BYTES) };
}
