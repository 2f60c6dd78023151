/** Moves blocks between sectors of 31 bytes, as data comes, and sectors of 32, as the code needs. Both work in place. */
import { asBuffer } from '../../base/bytes';
import { DATA_SECTOR_BYTES } from '../blocks';
import { ORDER, readLittleEndian, SCALAR_BYTES, toLittleEndian } from '../scalars';

const LAST_WORD_AT = SCALAR_BYTES - 4;

function viewOf({ buffer, byteOffset, byteLength }: Uint8Array): DataView {
  return new DataView(buffer, byteOffset, byteLength);
}

/** Spreads the narrow sectors at the start of `bytes` over all of it. */
export function widen(bytes: Uint8Array): void {
  const view = viewOf(bytes);
  for (let sector = bytes.length / SCALAR_BYTES - 1; sector >= 0; sector--) {
    const from = sector * DATA_SECTOR_BYTES;
    const to = sector * SCALAR_BYTES;
    view.setInt32(to + LAST_WORD_AT, view.getInt32(from + LAST_WORD_AT, true) & 0xffffff, true);
    for (let at = LAST_WORD_AT - 4; at >= 0; at -= 4) view.setInt32(to + at, view.getInt32(from + at, true), true);
  }
}

/** A store may keep `v + r` for `v` and still pass every audit, so such a sector is read as `v`. */
export function narrow(bytes: Uint8Array): void {
  const view = viewOf(bytes);
  for (let from = 0, to = 0; from < bytes.length; from += SCALAR_BYTES, to += DATA_SECTOR_BYTES) {
    if (bytes[from + DATA_SECTOR_BYTES] !== 0) {
      const sector = asBuffer(bytes).subarray(from, from + SCALAR_BYTES);
      sector.set(toLittleEndian(readLittleEndian(sector) % ORDER));
    }
    for (let at = 0; at < SCALAR_BYTES; at += 4) view.setInt32(to + at, view.getInt32(from + at, true), true);
  }
}
