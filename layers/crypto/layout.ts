/** Turns ranges into block ids and block contents, and refuses ranges that make no sense. Loads no curve code. */
import { asBuffer } from '../base/bytes';
import { SafeAuditError } from '../base/errors';
import {
  blockCount,
  type BlockRange,
  DATA_SECTOR_BYTES,
  isScalarBlock,
  type LoadedRange,
  MAX_BLOCK_BYTES,
  MIN_BLOCK_BYTES,
  SEGMENT_ID_BYTES,
} from './blocks';

export const BLOCK_ID_BYTES = SEGMENT_ID_BYTES + 4;
/** An uncompressed point. */
export const POWER_BYTES = 96;
const MAX_SEGMENT_BLOCKS = 2 ** 32;

/** A block's bytes, and how they are read as the coefficients of a polynomial. */
export interface Block {
  readonly bytes: Buffer;
  readonly sectorBytes: number;
}

export function isHex(text: string, sizeBytes: number): boolean {
  return text.length === 2 * sizeBytes && /^[0-9a-f]*$/.test(text);
}

export function sectorCount(sizeBytes: number, sectorBytes = DATA_SECTOR_BYTES): number {
  return Math.ceil(sizeBytes / sectorBytes);
}

/** Cuts packed items of one size apart, without copying. */
export function itemsOf(packed: Uint8Array, itemBytes: number): Uint8Array[] {
  return Array.from({ length: packed.length / itemBytes }, (_, i) =>
    packed.subarray(i * itemBytes, (i + 1) * itemBytes),
  );
}

/** The ids of all the blocks, packed in order. */
export function blockIdsOf(ranges: readonly BlockRange[]): Buffer {
  const ids = Buffer.alloc(BLOCK_ID_BYTES * ranges.reduce((total, range) => total + range.count, 0));
  let offset = 0;
  for (const { segment, first, count } of ranges) {
    ids.fill(segment.padEnd(2 * BLOCK_ID_BYTES, '0'), offset, offset + count * BLOCK_ID_BYTES, 'hex');
    for (let i = 0; i < count; i++) offset = ids.writeUInt32BE(first + i, offset + SEGMENT_ID_BYTES);
  }
  return ids;
}

export function blocksOf(data: Uint8Array, ranges: readonly LoadedRange[], blockBytes: number): Block[] {
  const buffer = asBuffer(data);
  return ranges.flatMap(({ bufferOffset, sizeBytes, count, sectorBytes = DATA_SECTOR_BYTES }) =>
    Array.from({ length: count }, (_, i) => ({
      bytes: buffer.subarray(bufferOffset + i * blockBytes, bufferOffset + Math.min(sizeBytes, (i + 1) * blockBytes)),
      sectorBytes,
    })),
  );
}

export function checkBlockBytes(blockBytes: number): void {
  if (isScalarBlock(blockBytes)) return;
  if (!(blockBytes >= MIN_BLOCK_BYTES && blockBytes <= MAX_BLOCK_BYTES && Number.isInteger(Math.log2(blockBytes)))) {
    throw new SafeAuditError(
      'usage',
      `Blocks cannot have ${blockBytes} bytes. Use a power of two from 4 KiB to 1 MiB.`,
    );
  }
}

function isCount(value: number): boolean {
  return Number.isSafeInteger(value) && value >= 0;
}

export function checkRange({ segment, first, count }: BlockRange): void {
  if (!isHex(segment, SEGMENT_ID_BYTES)) {
    throw new SafeAuditError('usage', `A segment id is not valid. Give ${SEGMENT_ID_BYTES} bytes in lower-case hex.`);
  }
  if (!isCount(first) || !isCount(count) || first + count > MAX_SEGMENT_BLOCKS) {
    throw new SafeAuditError(
      'usage',
      `Segment ${segment} cannot have ${count} blocks from index ${first}. Use whole numbers that stay below 2^32.`,
    );
  }
}

export function checkLoadedRanges(data: Uint8Array, ranges: readonly LoadedRange[], blockBytes: number): void {
  checkBlockBytes(blockBytes);
  for (const range of ranges) {
    checkRange(range);
    const { segment, count, bufferOffset, sizeBytes } = range;
    if (!isCount(bufferOffset) || !isCount(sizeBytes) || bufferOffset + sizeBytes > data.length) {
      throw new SafeAuditError(
        'usage',
        `A range of segment ${segment} lies outside its buffer. Load all of its bytes.`,
      );
    }
    if (blockCount(sizeBytes, blockBytes) !== count) {
      throw new SafeAuditError(
        'usage',
        `${sizeBytes} bytes of segment ${segment} are not ${count} blocks of ${blockBytes}. Check the block size.`,
      );
    }
  }
}
