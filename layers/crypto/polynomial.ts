/**
 * Blocks as polynomials: a block's sectors are its coefficients. Sealing evaluates each at a secret point; proving adds
 * them up by weight and divides the sum by `T - z`. None of this depends on what a tag is, or touches the curve.
 */
import { asBuffer, copyInto, fromHex } from '../base/bytes';
import { WEIGHT_BYTES } from './challenge';
import { kernel } from './kernel';
import { type Block, sectorCount } from './layout';
import { ORDER, readLittleEndian, SCALAR_BYTES, toLittleEndian } from './scalars';

/** Copies the part of a block that begins at `start` into the kernel, and pads it with zeros to `sizeBytes`. */
function loadRow(row: number, bytes: Buffer, start: number, sizeBytes: number): void {
  const { heap, ROWS, ROW_BYTES } = kernel();
  const target = ROWS + row * ROW_BYTES;
  const part = bytes.subarray(start, start + sizeBytes);
  copyInto(heap, target, part);
  if (part.length < sizeBytes) heap.fill(0, target + part.length, target + sizeBytes);
}

// The powers that this thread's kernel holds. They are extended on demand, so small blocks never pay for large ones.
let powers = { base: 0n, groupCount: 0, next: 1n };

function providePowers(base: bigint, groupCount: number): void {
  const wasm = kernel();
  if (powers.base !== base) powers = { base, groupCount: 0, next: 1n };
  for (; powers.groupCount < groupCount; powers.groupCount++) {
    for (let term = 0; term < wasm.GROUP_TERMS; term++) {
      wasm.heap.set(toLittleEndian(powers.next), wasm.FACTORS + term * wasm.FACTOR_BYTES);
      powers.next = (powers.next * base) % ORDER;
    }
    wasm.setPowers(powers.groupCount);
  }
}

export function evaluate({ bytes, sectorBytes }: Block, point: bigint): bigint {
  const wasm = kernel();
  const groupBytes = wasm.GROUP_TERMS * sectorBytes;
  const groupCount = Math.ceil(bytes.length / groupBytes);
  const sliceGroups = wasm.SLICE_SECTORS / wasm.GROUP_TERMS;
  providePowers(point, groupCount);
  const value = wasm.heap.subarray(wasm.VALUE, wasm.VALUE + wasm.VALUE_BYTES).fill(0);
  for (let first = 0; first < groupCount; first += sliceGroups) {
    const count = Math.min(sliceGroups, groupCount - first);
    loadRow(0, bytes, first * groupBytes, count * groupBytes);
    wasm.evaluateSlice(first, count, sectorBytes);
  }
  return readLittleEndian(value) % ORDER;
}

/**
 * A weighted sum of polynomials, so far zero. Its coefficients are wide little-endian integers, reduced only when the
 * sum is opened. It lies in shared memory, so that threads can take turns adding to it and nothing is sent back.
 */
export function emptySum(coefficientCount: number): Uint8Array {
  return new Uint8Array(new SharedArrayBuffer(coefficientCount * kernel().SUM_BYTES));
}

interface WeightedBlock extends Block {
  readonly weight: Uint8Array;
}

/** Adds each block, times its packed weight, to `sum`. */
export function addWeighted(sum: Uint8Array, blocks: readonly Block[], weights: Uint8Array): void {
  const { GROUP_TERMS } = kernel();
  // A group costs as much as its longest block, so like goes with like.
  const longestFirst = blocks
    .map((block, i) => ({ ...block, weight: weights.subarray(i * WEIGHT_BYTES, (i + 1) * WEIGHT_BYTES) }))
    .sort((a, b) => b.bytes.length - a.bytes.length);
  for (const sectorBytes of new Set(blocks.map((block) => block.sectorBytes))) {
    const alike = longestFirst.filter((block) => block.sectorBytes === sectorBytes);
    for (let first = 0; first < alike.length; first += GROUP_TERMS) {
      addGroup(asBuffer(sum), alike.slice(first, first + GROUP_TERMS), sectorBytes);
    }
  }
}

function addGroup(sum: Buffer, longestFirst: readonly WeightedBlock[], sectorBytes: number): void {
  const wasm = kernel();
  const { heap, FACTORS, FACTOR_BYTES, SUMS, SUM_BYTES } = wasm;
  heap.fill(0, FACTORS, FACTORS + wasm.GROUP_TERMS * FACTOR_BYTES);
  longestFirst.forEach(({ weight }, row) => heap.set(weight, FACTORS + row * FACTOR_BYTES));
  wasm.setWeights();
  const sectors = sectorCount(longestFirst[0]!.bytes.length, sectorBytes);
  for (let first = 0; first < sectors; first += wasm.SLICE_SECTORS) {
    const count = Math.min(wasm.SLICE_SECTORS, sectors - first);
    longestFirst.forEach(({ bytes }, row) => loadRow(row, bytes, first * sectorBytes, count * sectorBytes));
    sum.copy(heap, SUMS, first * SUM_BYTES, (first + count) * SUM_BYTES);
    wasm.combineSlice(longestFirst.length, count, sectorBytes);
    heap.copy(sum, first * SUM_BYTES, SUMS, SUMS + count * SUM_BYTES);
  }
}

/** No coefficient overflows its width, so whole sums add as single long integers. */
function merge(sums: readonly Uint8Array[], sizeBytes: number): Uint8Array {
  const total = new Uint32Array(sizeBytes / 4);
  for (const sum of sums) {
    const words = new Uint32Array(sum.buffer, sum.byteOffset, total.length);
    for (let i = 0, carry = 0; i < total.length; i++) {
      const word = total[i]! + words[i]! + carry;
      total[i] = word;
      carry = word > 0xffffffff ? 1 : 0;
    }
  }
  return new Uint8Array(total.buffer);
}

export interface Opening {
  readonly value: bigint;
  /** The coefficients of `(F(T) - value) / (T - point)`, lowest first, as packed little-endian scalars. */
  readonly quotient: Uint8Array;
}

/** Opens `F`, the total of `sums`, at `point`. Horner's rule passes through the quotient's coefficients on its way. */
export function open(sums: readonly Uint8Array[], coefficientCount: number, point: bigint): Opening {
  const { SUM_BYTES } = kernel();
  // One conversion each way, of all coefficients from the highest down, costs far less than one for each.
  const digits = asBuffer(merge(sums, coefficientCount * SUM_BYTES))
    .reverse()
    .toString('hex');
  const steps: string[] = [];
  let value = 0n;
  for (let at = 0; at < digits.length; at += 2 * SUM_BYTES) {
    if (at > 0) steps.push(value.toString(16).padStart(2 * SCALAR_BYTES, '0'));
    value = (value * point + BigInt(`0x${digits.slice(at, at + 2 * SUM_BYTES)}`)) % ORDER;
  }
  return { value, quotient: new Uint8Array(fromHex(steps.join('')).reverse()) };
}
