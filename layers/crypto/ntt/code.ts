/**
 * The Reed-Solomon code of a run: `k` data blocks and `k` parity blocks, any `k` of which give back the data.
 *
 * Let `m` be the first power of two from `k` up. Each column of scalars is a polynomial `P` of degree below `m`. Its
 * values at points 0 to `k - 1` are the data, at the rest of the first `m` they are zero, and the parity is its values at
 * the `k` points from `m` on. The zeros are known without being stored, so a run of any length takes twice its data.
 */
import { asBuffer } from '../../base/bytes';
import { ORDER, power, readLittleEndian, SCALAR_BYTES, toLittleEndian } from '../scalars';
import { pointAt, Tile } from './tile';

/** Holds the sum of 2,048 products of two scalars. */
const WIDE_BITS = 528;

/** `count` blocks back to back, and the columns of them to work on. */
export interface Columns {
  readonly blocks: Uint8Array;
  readonly blockBytes: number;
  readonly count: number;
  readonly start: number;
  readonly end: number;
}

/** What all columns share. Factors are packed little-endian, one for each block in the buffer. */
export interface Decoding {
  /** For each block in the buffer, its number in the run: its own, or that of the parity block standing in for it. */
  readonly held: readonly number[];
  readonly before: Uint8Array;
  readonly after: Uint8Array;
}

function sizeFor(count: number): number {
  return 2 ** Math.ceil(Math.log2(count));
}

function positionOf(block: number, count: number): number {
  return block < count ? block : block - count + sizeFor(count);
}

function scalarAt(packed: Uint8Array, index: number): Uint8Array {
  return packed.subarray(index * SCALAR_BYTES, (index + 1) * SCALAR_BYTES);
}

/** Tiles of even width that cover the columns, with where each starts in a block. */
function* tilesOf({ start, end }: Columns, rows: number): Generator<[Tile, offset: number]> {
  const width = 2 * Math.ceil((end - start) / Math.ceil((end - start) / Tile.maxColumns(rows)) / 2);
  for (let column = start; column < end; column += width)
    yield [new Tile(rows, Math.min(width, end - column)), column * SCALAR_BYTES];
}

/** Replaces data with its parity. */
export function encode(columns: Columns): void {
  const { blockBytes, count } = columns;
  const blocks = asBuffer(columns.blocks);
  const size = sizeFor(count);
  const inverseSize = ORDER - (ORDER - 1n) / BigInt(size);
  for (const [tile, offset] of tilesOf(columns, size)) {
    for (let i = 0; i < count; i++) tile.load(i, blocks, i * blockBytes + offset);
    tile.interpolate(count);
    tile.evaluate(1, count, inverseSize);
    for (let i = 0; i < count; i++) tile.store(i, blocks, i * blockBytes + offset);
  }
}

/** Lowest coefficient first. Each product is one multiplication of long integers, which V8 does in near-linear time. */
function vanishingOn(points: readonly bigint[]): bigint[] {
  if (points.length === 1) return [ORDER - points[0]!, 1n];
  const digits = WIDE_BITS / 4;
  const packed = (some: readonly bigint[]): bigint =>
    BigInt(
      `0x${vanishingOn(some)
        .map((coefficient) => coefficient.toString(16).padStart(digits, '0'))
        .reverse()
        .join('')}`,
    );
  const half = points.length >> 1;
  const product = (packed(points.slice(0, half)) * packed(points.slice(half)))
    .toString(16)
    .padStart((points.length + 1) * digits, '0');
  return Array.from(
    { length: points.length + 1 },
    (_, i) => BigInt(`0x${product.slice(i * digits, (i + 1) * digits)}`) % ORDER,
  ).reverse();
}

/** With one exponentiation for them all. None may be zero. */
function inverses(values: readonly bigint[]): bigint[] {
  const before = [1n];
  for (const value of values) before.push((before.at(-1)! * value) % ORDER);
  let inverse = power(before.pop()!, ORDER - 2n);
  for (let i = values.length - 1; i >= 0; i--) {
    before[i] = (before[i]! * inverse) % ORDER;
    inverse = (inverse * values[i]!) % ORDER;
  }
  return before;
}

/**
 * Let `Z` vanish where `P` is unknown. Then `P * Z` is known everywhere, and at a root of `Z` its derivative is `P * Z'`.
 * So decoding multiplies by `Z`, differentiates, and divides by `Z'`. Taking `T * d/dT` keeps each coefficient in its row.
 */
export function planDecoding(held: readonly number[]): Decoding {
  const count = held.length;
  const size = sizeFor(count);
  const known = new Set(held.map((block) => positionOf(block, count)));
  const unknown = Array.from({ length: 2 * size }, (_, position) => position).filter(
    (position) => !known.has(position) && (position < count || position >= size),
  );
  const coefficients = vanishingOn(unknown.map(pointAt));
  const tile = new Tile(2 * size, 2);
  coefficients.forEach((z, i) => tile.load(i, Buffer.concat([z, (z * BigInt(i)) % ORDER].map(toLittleEndian)), 0));
  tile.evaluate(0, tile.rows);
  const valuesAt = (position: number): Buffer => {
    const values = Buffer.alloc(2 * SCALAR_BYTES);
    tile.store(position, values, 0);
    return values;
  };
  const divisors = held.map((block, i) =>
    block === i ? 1n : (readLittleEndian(scalarAt(valuesAt(i), 1)) * BigInt(tile.rows)) % ORDER,
  );
  return {
    held,
    before: Buffer.concat(held.map((block) => scalarAt(valuesAt(positionOf(block, count)), 0))),
    after: Buffer.concat(inverses(divisors).map(toLittleEndian)),
  };
}

/** Replaces each parity block in the buffer with the data block that belongs in its place. */
export function decode(columns: Columns, { held, before, after }: Decoding): void {
  const { blockBytes, count } = columns;
  const blocks = asBuffer(columns.blocks);
  const rows = 2 * sizeFor(count);
  const degrees = Array.from({ length: rows }, (_, degree) => toLittleEndian(BigInt(degree)));
  for (const [tile, offset] of tilesOf(columns, rows)) {
    held.forEach((block, i) => {
      tile.load(positionOf(block, count), blocks, i * blockBytes + offset);
      tile.scale(scalarAt(before, i), positionOf(block, count));
    });
    tile.interpolate(rows / 2 + count);
    degrees.forEach((degree, row) => tile.scale(degree, row));
    tile.evaluate(0, count);
    held.forEach((block, i) => {
      if (block === i) return;
      tile.scale(scalarAt(after, i), i);
      tile.store(i, blocks, i * blockBytes + offset);
    });
  }
}
