/** Reads sealed content from anywhere, and lets no byte out before its block has matched the hash that was sealed. */
import { hash } from 'node:crypto';
import { pMapIterable } from 'p-map';
import { MiB, sha256Hex } from '../base/bytes';
import { SafeAuditError } from '../base/errors';
import type { Entry, Segment } from '../catalog/catalog';
import { blockCount, HASH_BYTES } from '../crypto/blocks';
import { failedWith, type StoreReader } from '../storage/store';
import { SECTION_HEADER_BYTES, type TagLayout } from './tag-store';

const READ_BYTES = 8 * MiB;
const READS_IN_FLIGHT = 4;

export interface SealedContent {
  readonly entry: Entry;
  readonly tags: StoreReader;
  readonly layout: TagLayout;
  /** Gives the sealed records of the segment at this offset, where the stored ones are damaged. */
  readonly recompute?: (segment: Segment, offset: number) => Promise<Uint8Array>;
}

export interface ByteRange {
  readonly offset: number;
  readonly length: number;
}

export type ReadAt = (into: Uint8Array, offset: number) => Promise<void>;

/** The fault lies with the tags, so another copy of the data would not help. */
export class TagsDamaged extends SafeAuditError {
  constructor(key: string) {
    super(
      'damaged',
      `The tags of "${key}" are damaged, so its content cannot be checked. Audit it with --key, and then "safeaudit restore" mends them.`,
    );
  }
}

async function recordsOf(
  { entry, tags, layout }: SealedContent,
  { sizeBytes, pack, packOffset, digest }: Segment,
): Promise<Uint8Array> {
  const records = new Uint8Array(blockCount(sizeBytes, layout.blockBytes) * layout.recordBytes);
  await tags
    .read(layout.packKey(pack), records, { offset: packOffset + SECTION_HEADER_BYTES })
    .catch((error: unknown) => {
      if (!failedWith(error, 'not-found') && !failedWith(error, 'too-short')) throw error;
    });
  if (sha256Hex(records) !== digest) throw new TagsDamaged(entry.key);
  return records;
}

/** Throws `damaged` at the first block that differs. */
export async function* readChecked(
  content: SealedContent,
  readAt: ReadAt,
  { offset, length }: ByteRange = { offset: 0, length: content.entry.sizeBytes },
): AsyncGenerator<Uint8Array> {
  const { key, segments } = content.entry;
  const { blockBytes, recordBytes } = content.layout;
  const end = offset + length;
  const { recompute: fetchRecords = (segment: Segment) => recordsOf(content, segment) } = content;

  /** Whole blocks, each read with the records of its own. */
  async function* reads(): AsyncGenerator<{ start: number; sizeBytes: number; records: Uint8Array }> {
    let segmentStart = 0;
    for (const segment of segments) {
      const from = Math.max(segmentStart, offset - (offset % blockBytes));
      const to = Math.min(segmentStart + segment.sizeBytes, blockCount(end, blockBytes) * blockBytes);
      const records = from < to && length > 0 ? await fetchRecords(segment, segmentStart) : undefined;
      for (let start = from; records && start < to; start += READ_BYTES) {
        yield {
          start,
          sizeBytes: Math.min(READ_BYTES, to - start),
          records: records.subarray(((start - segmentStart) / blockBytes) * recordBytes),
        };
      }
      segmentStart += segment.sizeBytes;
    }
  }

  yield* pMapIterable(
    reads(),
    async ({ start, sizeBytes, records }) => {
      const bytes = Buffer.allocUnsafeSlow(sizeBytes);
      await readAt(bytes, start);
      for (let at = 0, recordEnd = recordBytes; at < sizeBytes; at += blockBytes, recordEnd += recordBytes) {
        const block = bytes.subarray(at, at + blockBytes);
        if (hash('sha256', block, 'buffer').equals(records.subarray(recordEnd - HASH_BYTES, recordEnd))) continue;
        throw new SafeAuditError(
          'damaged',
          `"${key}" is not as it was sealed, in bytes ${start + at}-${start + at + block.length - 1}. Audit it with --key, and then restore it.`,
        );
      }
      return bytes.subarray(Math.max(0, offset - start), end - start);
    },
    { concurrency: READS_IN_FLIGHT },
  );
}
