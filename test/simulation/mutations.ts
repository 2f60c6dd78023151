/** Changes valid input a little, which reaches further into a decoder than random bytes do. */
import { SafeAuditError } from '../../layers/base/errors';
import type { Random } from './random';

/** Undefined for a typed error. Any other fails the test. */
export function orRefusal<T>(work: () => Promise<T>): Promise<T | undefined> {
  return Promise.resolve()
    .then(work)
    .catch((error) => (error instanceof SafeAuditError ? undefined : Promise.reject(error)));
}

const ODD_VALUES = [
  null,
  true,
  -1,
  0,
  0.5,
  2 ** 53,
  1e308,
  '',
  '\0',
  '\ud800',
  '__proto__',
  '../x',
  'f'.repeat(64),
  [],
  [[]],
  {},
];

/** Replaces, removes, repeats or shifts one part. */
export function mutateValue(value, random: Random) {
  const names = typeof value === 'object' && value !== null ? Object.keys(value) : [];
  if (names.length === 0 || random.chance(0.05)) {
    if (typeof value === 'number' && random.chance(0.5)) return value + random.pick([-1, 1, 4096]);
    return random.pick(ODD_VALUES);
  }
  const name = random.pick(names);
  if (!Array.isArray(value))
    return { ...value, [name]: random.chance(0.1) ? undefined : mutateValue(value[name], random) };
  const item = value[name];
  const changed = mutateValue(item, random);
  return value.toSpliced(Number(name), 1, ...random.pick([[], [item, item], [changed], [changed], [changed]]));
}

/** Binary data can start with a brace too. */
function jsonIn(bytes: Uint8Array): object | undefined {
  try {
    return bytes[0] === '{'.charCodeAt(0) ? JSON.parse(Buffer.from(bytes).toString()) : undefined;
  } catch {
    return undefined;
  }
}

export function mutateBytes(bytes: Uint8Array, random: Random): Buffer {
  const at = random.below(bytes.length);
  const [before, after] = [bytes.subarray(0, at), bytes.subarray(at)];
  const json = jsonIn(bytes);
  if (json && random.chance(0.6)) return Buffer.from(JSON.stringify(mutateValue(json, random)));
  const flipped = Buffer.of(bytes[at] ^ (1 << random.below(8)));
  const inserted = Buffer.from(random.pick(['\n', '\0', '\\', '%', ': ', '- ', '*a', '[', '"']));
  return Buffer.concat(
    random.pick([
      [before],
      [after],
      [before, flipped, after.subarray(1)],
      [before, inserted, after],
      [before, random.bytes(8), after.subarray(8)],
    ]),
  );
}
