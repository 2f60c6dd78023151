/**
 * A volume's work for the threads. Blocks lie in shared memory, and scalars are packed little-endian.
 *
 * A block's checksum is `g(alpha)`, for the polynomial `g` of its payload. With the header as the lowest coefficient, the
 * value that its tag needs is `header + alpha * checksum`. Both are linear, so the parity's follow from the data's.
 */
import { asBuffer } from '../../base/bytes';
import type { BlockRange } from '../blocks';
import { blockIdsOf, itemsOf } from '../layout';
import { evaluate } from '../polynomial';
import { deriveSecretKey } from '../public-keys';
import { makeTags } from '../public-tags';
import { ORDER, readLittleEndian, SCALAR_BYTES, toLittleEndian } from '../scalars';
import { decode, encode, planDecoding } from './code';
import { narrow, widen } from './sectors';

/** Pieces of one size in a buffer. */
export interface Pieces {
  readonly data: Uint8Array;
  readonly offsets: readonly number[];
  readonly sizeBytes: number;
}

function piecesOf({ data, offsets, sizeBytes }: Pieces): Buffer[] {
  return offsets.map((offset) => asBuffer(data).subarray(offset, offset + sizeBytes));
}

/** Much of a disk image is zeros, which take far less time to recognise than to evaluate. */
function isBlank(bytes: Buffer): boolean {
  return bytes[0] === 0 && bytes.subarray(1).equals(bytes.subarray(0, -1));
}

function scalarsOf(packed: Uint8Array): bigint[] {
  return itemsOf(packed, SCALAR_BYTES).map(readLittleEndian);
}

function pack(scalars: readonly bigint[]): Uint8Array {
  return new Uint8Array(Buffer.concat(scalars.map(toLittleEndian)));
}

function withParity(scalars: Uint8Array): Uint8Array {
  const both = new Uint8Array(Buffer.concat([scalars, scalars]));
  const count = scalars.length / SCALAR_BYTES;
  encode({ blocks: both.subarray(scalars.length), blockBytes: SCALAR_BYTES, count, start: 0, end: 1 });
  return both;
}

export const nttTasks = {
  encodeRun: encode,
  planRunDecoding: planDecoding,
  decodeRun: decode,
  withParity,
  widenBlocks: (pieces: Pieces): void => piecesOf(pieces).forEach(widen),
  narrowBlocks: (pieces: Pieces): void => piecesOf(pieces).forEach(narrow),

  checksums(secret: Uint8Array, pieces: Pieces, sectorBytes: number): Uint8Array {
    const { alpha } = deriveSecretKey(secret);
    return pack(piecesOf(pieces).map((bytes) => (isBlank(bytes) ? 0n : evaluate({ bytes, sectorBytes }, alpha))));
  },

  /** Of the data blocks and then of the parity. */
  runValues(secret: Uint8Array, headers: Uint8Array, checksums: Uint8Array): Uint8Array {
    const { alpha } = deriveSecretKey(secret);
    const lowest = scalarsOf(headers);
    return withParity(pack(scalarsOf(checksums).map((checksum, i) => (lowest[i]! + alpha * checksum) % ORDER)));
  },

  /** Never publish two tags of one block id over different values. */
  tagValues: (secret: Uint8Array, range: BlockRange, values: Uint8Array): Uint8Array =>
    makeTags(deriveSecretKey(secret), blockIdsOf([range]), scalarsOf(values)),
};
