import fc from 'fast-check';
import { decode, encode, planDecoding } from '../../layers/crypto/ntt/code';
import { narrow, widen } from '../../layers/crypto/ntt/sectors';
import { nttTasks } from '../../layers/crypto/ntt/tasks';
import { itemsOf } from '../../layers/crypto/layout';
import { ORDER, power, readLittleEndian, toLittleEndian } from '../../layers/crypto/scalars';
import { contentOf } from '../support/harness';

const pack = (scalars: bigint[]) => Buffer.concat(scalars.map(toLittleEndian));
const unpack = (bytes: Uint8Array) => itemsOf(bytes, 32).map(readLittleEndian);
const columnsOf = (blocks: Buffer, count: number) => {
  const blockBytes = blocks.length / count;
  return { blocks, blockBytes, count, start: 0, end: blockBytes / 32 };
};

function parityOf(data: Buffer, count: number): Buffer {
  const parity = Buffer.from(data);
  encode(columnsOf(parity, count));
  return parity;
}

/** `held[i]` is `i`, or the parity block that stands in for it. */
function decoded(data: Buffer, held: number[]): Buffer {
  const all = itemsOf(Buffer.concat([data, parityOf(data, held.length)]), data.length / held.length);
  const blocks = Buffer.concat(held.map((block) => all[block]));
  decode(columnsOf(blocks, held.length), planDecoding(held));
  return blocks;
}

/** The definition in docs/volumes.md, by Lagrange's formula. */
function parityByDefinition(data: bigint[]): bigint[] {
  const root = power(7n, (ORDER - 1n) / 4096n);
  const point = (i: number) => power(root, parseInt([...i.toString(2).padStart(12, '0')].reverse().join(''), 2));
  const size = 2 ** Math.ceil(Math.log2(data.length));
  const points = Array.from({ length: size }, (_, i) => point(i));
  const others = (i: number, at: bigint) =>
    points.reduce((p, x, j) => (j === i ? p : (p * (at - x + ORDER)) % ORDER), 1n);
  const weighted = data.map((value, i) => value * power(others(i, points[i]), ORDER - 2n));
  return data.map((_, j) => weighted.reduce((sum, value, i) => sum + value * others(i, point(size + j)), 0n) % ORDER);
}

const scalar = fc.oneof(
  fc.bigInt(0n, 2n ** 256n - 1n),
  fc.constantFrom(0n, 1n, ORDER - 1n, ORDER, ORDER / 2n, ORDER / 2n + 1n, 2n ** 256n - 1n),
);

test('the parity is what the definition says, for any 256 bits', () => {
  fc.assert(
    fc.property(fc.array(scalar, { minLength: 1, maxLength: 19, size: 'max' }), (data) => {
      expect(unpack(parityOf(pack(data), data.length))).toEqual(parityByDefinition(data));
    }),
    { numRuns: 60 },
  );
});

test('any half of the blocks gives back the data', () => {
  const halves = fc.integer({ min: 1, max: 40 }).chain((count) => {
    const blocks = Array.from({ length: 2 * count }, (_, block) => block);
    return fc.shuffledSubarray(blocks, { minLength: count, maxLength: count });
  });
  fc.assert(
    fc.property(halves, fc.constantFrom(1, 2, 5, 131), (survivors, columns) => {
      const count = survivors.length;
      const data = contentOf(String(survivors), count * columns * 32);
      widen(data);
      const standIns = survivors.filter((block) => block >= count);
      const held = survivors.map((_, i) => (survivors.includes(i) ? i : standIns.pop()!));
      expect(decoded(data, held).equals(data)).toBe(true);
    }),
    { numRuns: 60 },
  );
});

test.each([2048, 1025])('a run of %i blocks stays exact with the largest limbs', (count) => {
  // Equal rows double at every level, and rows that alternate give the largest differences.
  const limbs = BigInt(`0x7fff${'7fffff'.repeat(10)}`) % ORDER;
  const rows = Array.from({ length: count }, (_, i) => [
    ORDER - 1n,
    limbs,
    i % 2 ? limbs : 0n,
    2n ** 248n - 1n - BigInt(i),
  ]);
  const data = pack(rows.flat());
  expect(
    decoded(
      data,
      rows.map((_, i) => count + i),
    ).equals(data),
  ).toBe(true);
});

test('the largest run of one unreduced value has that value, reduced, for its parity', () => {
  const largest = 2n ** 256n - 1n;
  expect(new Set(unpack(parityOf(Buffer.alloc(2048 * 32, 0xff), 2048)))).toEqual(new Set([largest % ORDER]));
});

test('narrowing undoes widening, and reads v + r as v', () => {
  const original = contentOf('sectors', 70 * 32);
  const wide = Buffer.from(original);
  widen(wide);
  expect(unpack(wide)).toEqual(itemsOf(original.subarray(0, 70 * 31), 31).map(readLittleEndian));
  const unreduced = pack(unpack(wide).map((value, i) => value + BigInt(i % 3) * ORDER));
  narrow(unreduced);
  expect(unreduced.subarray(0, 70 * 31)).toEqual(original.subarray(0, 70 * 31));
});

test('only a payload of zeros has the blank checksum', () => {
  const sizeBytes = 64;
  // Payload i has its one bit in byte i, and the last has none.
  const data = Buffer.alloc((sizeBytes + 1) * sizeBytes);
  const offsets = Array.from({ length: sizeBytes + 1 }, (_, i) => i * sizeBytes);
  for (let i = 0; i < sizeBytes; i++) data[offsets[i] + i] = 1;
  const checksums = unpack(nttTasks.checksums(contentOf('secret', 32), { data, offsets, sizeBytes }, 31));
  expect(checksums.map((checksum) => checksum === 0n)).toEqual(offsets.map((_, i) => i === sizeBytes));
});
