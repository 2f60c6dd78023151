/** Tags an object on its way to the store, so that the store is never trusted with a first read. */
import { createHash } from 'node:crypto';
import { pMapIterable } from 'p-map';
import { MiB, randomHex, sha256Hex } from '../../base/bytes';
import { SafeAuditError } from '../../base/errors';
import { MAX_SEGMENTS_PER_OBJECT } from '../../base/limits';
import type { Stream } from '../../base/streams';
import { PACK_ID_BYTES, type Segment, segmentBytesOf } from '../../catalog/catalog';
import { blockCount, SEGMENT_ID_BYTES } from '../../crypto/blocks';
import type { ObjectInfo, Store, UploadOptions } from '../../storage/store';
import type { Sealer } from './sealer';
import { layoutOf } from './tagging';

/** Divides every segment size. */
const CHUNK_BYTES = 8 * MiB;

export interface Uploaded {
  readonly object: ObjectInfo;
  readonly segments: Segment[];
  readonly checksum: string;
}

/** Copies, as a caller may reuse its buffers. */
async function* chunksOf(
  source: Stream<Uint8Array>,
  sizeBytes: number,
): AsyncGenerator<{ offset: number; bytes: Uint8Array }> {
  const wrongSize = (): Error =>
    new SafeAuditError(
      'usage',
      `The content does not have the ${sizeBytes} bytes that were stated. Nothing was stored.`,
    );
  let chunk: Uint8Array | undefined;
  let offset = 0;
  let filled = 0;
  for await (const piece of source) {
    for (let at = 0; at < piece.length;) {
      if (offset === sizeBytes) throw wrongSize();
      chunk ??= new Uint8Array(Math.min(CHUNK_BYTES, sizeBytes - offset));
      const taken = piece.subarray(at, at + chunk.length - filled);
      chunk.set(taken, filled);
      at += taken.length;
      filled += taken.length;
      if (filled < chunk.length) continue;
      yield { offset, bytes: chunk };
      [offset, filled, chunk] = [offset + filled, 0, undefined];
    }
  }
  if (offset !== sizeBytes) throw wrongSize();
}

/** The records of the blocks that begin this far into a segment. */
export function tagChunk(
  { engine, secret, settings: { blockBytes, scheme } }: Sealer,
  segment: string,
  offset: number,
  bytes: Uint8Array,
): Promise<Uint8Array> {
  const blocks = { segment, first: offset / blockBytes, count: blockCount(bytes.length, blockBytes) };
  return engine.tagBlocks(secret, bytes, [{ ...blocks, bufferOffset: 0, sizeBytes: bytes.length }], blockBytes, scheme);
}

/** The tags are stored before the object appears. The caller commits the entry. */
export async function uploadTagged(
  sealer: Sealer,
  data: Store,
  key: string,
  source: Stream<Uint8Array>,
  options: UploadOptions,
): Promise<Uploaded> {
  const { engine, signer, tags, settings, progress } = sealer;
  const layout = layoutOf(sealer);
  const segmentBytes = segmentBytesOf(settings.blockBytes);
  const segmentCount = Math.ceil(options.sizeBytes / segmentBytes);
  if (segmentCount > MAX_SEGMENTS_PER_OBJECT)
    throw new SafeAuditError('usage', `"${key}" has too many blocks. Use a dataset with larger ones.`);
  const ids = Array.from({ length: segmentCount }, () => randomHex(SEGMENT_ID_BYTES));
  const whole = createHash('sha256');
  const segments: Segment[] = [];
  progress?.planned(options.sizeBytes);

  const chunks = chunksOf(source, options.sizeBytes);
  const tagged = pMapIterable(
    chunks,
    async ({ offset, bytes }) => {
      const records = await tagChunk(sealer, ids[Math.floor(offset / segmentBytes)]!, offset % segmentBytes, bytes);
      return { end: offset + bytes.length, bytes, records };
    },
    { concurrency: engine.concurrency + 1 },
  );

  async function* outgoing(): AsyncGenerator<Uint8Array> {
    const pending: Uint8Array[] = [];
    for await (const { end, bytes, records } of tagged) {
      whole.update(bytes);
      pending.push(records);
      if (end % segmentBytes === 0 || end === options.sizeBytes) {
        const all = Buffer.concat(pending.splice(0));
        const offset = segments.length * segmentBytes;
        const segment = {
          id: ids[segments.length]!,
          sizeBytes: end - offset,
          digest: sha256Hex(all),
          pack: randomHex(PACK_ID_BYTES),
          packOffset: 0,
        };
        const label = { segment: segment.id, key, offset, sizeBytes: segment.sizeBytes };
        await tags.put(layout.packKey(segment.pack), layout.encodeSection(signer, label, segment.digest, all));
        segments.push(segment);
      }
      progress?.done(bytes.length);
      yield bytes;
    }
  }
  try {
    const object = await data.upload(key, outgoing(), options);
    return { object, segments, checksum: `sha256:${whole.digest('hex')}` };
  } finally {
    // Closes the source after a failure, without waiting for one that has stalled.
    chunks.return(undefined).catch(() => undefined);
  }
}
