import { createHash, randomBytes } from 'node:crypto';

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

/** A view with Buffer's methods. Buffers arrive from other threads as plain arrays. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function toHex(bytes: Uint8Array): string {
  return asBuffer(bytes).toString('hex');
}

/** The text must already be valid hex: schemas check that at the edge. */
export function fromHex(hex: string): Buffer {
  return Buffer.from(hex, 'hex');
}

export function randomHex(sizeBytes: number): string {
  return randomBytes(sizeBytes).toString('hex');
}

export function sha256Hex(data: Uint8Array | string): string {
  return createHash('sha256').update(data).digest('hex');
}

/** To or from shared memory, Node 20's `set` and `copy` go word by word, or byte by byte if unaligned. `fill` uses memcpy. */
export function copyInto(target: Uint8Array, offset: number, source: Uint8Array): void {
  if (source.length > 0) asBuffer(target).fill(source, offset, offset + source.length);
}
