/**
 * A systematic Reed-Solomon code over GF(256), modulo x^8 + x^4 + x^3 + x^2 + 1.
 *
 * Shares 0 to k-1 are the data. Share i from k on is the sum over j of `i / (i XOR j)` times data share j. Those rows are
 * a Cauchy matrix, each scaled by a constant, so any k shares give all the others. With k = 1 every share is a copy.
 */
import { copyInto } from '../../base/bytes';
import { kernel } from '../kernel';

interface CodeKernel extends Readonly<Record<`CODE_${'SLICE_BYTES' | 'INPUTS' | 'OUTPUT' | 'TABLES'}`, number>> {
  readonly heap: Buffer;
  addCodedRow(row: number, factor: number, sizeBytes: number): void;
  clearCodedOutput(sizeBytes: number): void;
}

/** By their number, and all of one length. */
export type Shares = ReadonlyMap<number, Uint8Array>;

const MODULUS = 0x11d;
const POWERS = new Uint8Array(255);
const LOGARITHMS = new Uint8Array(256);
for (let exponent = 0, power = 1; exponent < 255; exponent++, power = (power << 1) ^ (power & 0x80 ? MODULUS : 0)) {
  POWERS[exponent] = power;
  LOGARITHMS[power] = exponent;
}

function times(a: number, b: number): number {
  return a && b && POWERS[(LOGARITHMS[a]! + LOGARITHMS[b]!) % 255]!;
}

function over(a: number, b: number): number {
  return a && POWERS[(LOGARITHMS[a]! + 255 - LOGARITHMS[b]!) % 255]!;
}

/** A share as a sum of the data shares. */
function rowOf(share: number, needed: number): number[] {
  return Array.from({ length: needed }, (_, j) => (share < needed ? Number(share === j) : over(share, share ^ j)));
}

/** Each wanted share as a sum of the known ones, by Gauss-Jordan elimination on one equation for each data share. */
function factorsOf(known: readonly number[], wanted: readonly number[]): number[][] {
  const needed = known.length;
  const columns = [...known, ...wanted].map((share) => rowOf(share, needed));
  let equations = known.map((_, j) => columns.map((column) => column[j]!));
  for (let at = 0; at < needed; at++) {
    const found = equations.findIndex((equation, i) => i >= at && equation[at] !== 0);
    const pivot = equations[found]!.map((value, _, equation) => over(value, equation[at]!));
    equations[found] = equations[at]!;
    equations = equations.map((equation, i) =>
      i === at ? pivot : equation.map((value, j) => value ^ times(equation[at]!, pivot[j]!)),
    );
  }
  return wanted.map((_, i) => equations.map((equation) => equation[needed + i]!));
}

let prepared: CodeKernel | undefined;

function prepare(): CodeKernel {
  const wasm = kernel() as unknown as CodeKernel;
  for (let factor = 0, at = wasm.CODE_TABLES; factor < 256; factor++) {
    for (const shift of [0, 4]) for (let half = 0; half < 16; half++) wasm.heap[at++] = times(factor, half << shift);
  }
  return wasm;
}

/** Fills `wanted` from exactly as many `known` shares as there are data shares. This both encodes and decodes. */
export function deriveShares(known: Shares, wanted: Shares): void {
  const wasm = (prepared ??= prepare());
  const { heap, CODE_SLICE_BYTES, CODE_INPUTS, CODE_OUTPUT } = wasm;
  const factors = factorsOf([...known.keys()], [...wanted.keys()]);
  const inputs = [...known.values()];
  const outputs = [...wanted.values()];
  const length = outputs[0]?.length ?? 0;
  for (let start = 0; start < length; start += CODE_SLICE_BYTES) {
    const sizeBytes = Math.min(CODE_SLICE_BYTES, length - start);
    const sum = heap.subarray(CODE_OUTPUT, CODE_OUTPUT + sizeBytes);
    inputs.forEach((input, row) =>
      copyInto(heap, CODE_INPUTS + row * CODE_SLICE_BYTES, input.subarray(start, start + sizeBytes)),
    );
    outputs.forEach((output, i) => {
      wasm.clearCodedOutput(sizeBytes);
      factors[i]!.forEach((factor, row) => wasm.addCodedRow(row, factor, sizeBytes));
      copyInto(output, start, sum);
    });
  }
}
