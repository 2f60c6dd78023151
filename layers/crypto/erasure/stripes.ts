/**
 * Encrypts content and spreads it over shares, in stripes that can each be read alone.
 *
 * A stripe is one AES-256-GCM message with its tag, cut into one block for each data share. Its nonce is its number, so
 * a key must serve one content only. The last stripe is cut into equal, shorter blocks, and padded with zeros.
 */
import { copyInto } from '../../base/bytes';
import { decrypt, encrypt, MAC_BYTES, NONCE_BYTES } from '../aead';
import { deriveShares, type Shares } from './code';

export interface Coding {
  readonly shares: number;
  /** How many shares give the rest. */
  readonly needed: number;
  readonly blockBytes: number;
}

/** How much content a full stripe holds. */
export function stripeBytesOf({ needed, blockBytes }: Coding): number {
  return needed * blockBytes - MAC_BYTES;
}

export function shareBytesOf(coding: Coding, contentBytes: number): number {
  const stripes = Math.ceil(contentBytes / stripeBytesOf(coding));
  return Math.ceil((contentBytes + stripes * MAC_BYTES) / coding.needed);
}

function nonceOf(stripe: number): Buffer {
  const nonce = Buffer.alloc(NONCE_BYTES);
  nonce.writeUInt32BE(stripe, NONCE_BYTES - 4);
  return nonce;
}

/** Undefined if it is not authentic. */
export function decryptStripe(key: Uint8Array, stripe: number, message: Uint8Array): Buffer | undefined {
  return decrypt(key, nonceOf(stripe), message);
}

/** Small content as a lone stripe 0, of any length. */
export function encryptWhole(key: Uint8Array, content: Uint8Array): Buffer {
  return Buffer.concat(encrypt(key, nonceOf(0), content));
}

/** Fills `shares`, which each have `shareBytesOf` the content. */
export function encodeStripes(
  coding: Coding,
  key: Uint8Array,
  content: Uint8Array,
  shares: readonly Uint8Array[],
): void {
  const { needed, blockBytes } = coding;
  const stripeBytes = stripeBytesOf(coding);
  for (let stripe = 0; stripe * stripeBytes < content.length; stripe++) {
    const blocks = shares.map((share) => share.subarray(stripe * blockBytes, (stripe + 1) * blockBytes));
    const width = blocks[0]!.length;
    const plain = content.subarray(stripe * stripeBytes, (stripe + 1) * stripeBytes);
    const padding = Buffer.alloc(needed * width - plain.length - MAC_BYTES);
    let filled = 0;
    for (let part of [...encrypt(key, nonceOf(stripe), plain), padding]) {
      while (part.length > 0) {
        const taken = part.subarray(0, width - (filled % width));
        copyInto(blocks[Math.floor(filled / width)]!, filled % width, taken);
        filled += taken.length;
        part = part.subarray(taken.length);
      }
    }
    const numbered = [...blocks.entries()];
    deriveShares(new Map(numbered.slice(0, needed)), new Map(numbered.slice(needed)));
  }
}

/** The content of each stripe from `first` on, given its blocks in `needed` shares. Undefined for one that is not authentic. */
export function* decodeStripes(
  coding: Coding,
  key: Uint8Array,
  contentBytes: number,
  first: number,
  shares: Shares,
): Generator<Buffer | undefined> {
  const { needed, blockBytes } = coding;
  const stripeBytes = stripeBytesOf(coding);
  const { length } = [...shares.values()][0]!;
  const message = Buffer.allocUnsafeSlow(needed * Math.min(blockBytes, length));
  for (let stripe = first, at = 0; at < length; stripe++, at += blockBytes) {
    const width = Math.min(blockBytes, length - at);
    const known = new Map([...shares].map(([share, bytes]) => [share, bytes.subarray(at, at + width)]));
    const lost = new Map<number, Uint8Array>();
    for (let share = 0; share < needed; share++) {
      if (known.has(share)) copyInto(message, share * width, known.get(share)!);
      else lost.set(share, message.subarray(share * width, (share + 1) * width));
    }
    if (lost.size > 0) deriveShares(known, lost);
    const sizeBytes = Math.min(stripeBytes, contentBytes - stripe * stripeBytes);
    yield decryptStripe(key, stripe, message.subarray(0, sizeBytes + MAC_BYTES));
  }
}
