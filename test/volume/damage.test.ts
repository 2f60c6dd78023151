import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Merger } from '../../layers/app';
import { itemsOf } from '../../layers/crypto/layout';
import { ORDER, readLittleEndian, toLittleEndian } from '../../layers/crypto/scalars';
import { StoreError } from '../../layers/storage/store';
import { BLOCK, contentOf } from '../support/harness';
import { changed, STORED_BLOCK, VolumeRig } from './support';

const FIRST = contentOf('volume', 12 * BLOCK + 100);
const SECOND = changed(FIRST, 1, 2, 7);
const LATEST = changed(SECOND, 7);
const damaged = (message: RegExp) => ({ code: 'damaged', message: expect.stringMatching(message) });

/** With runs of 13, 3 and 1 data blocks. */
async function threeRuns(): Promise<VolumeRig> {
  const rig = await VolumeRig.holding(FIRST);
  for (const content of [SECOND, LATEST]) await rig.push(content);
  expect((await rig.runs()).map((key) => rig.dataBlocksOf(key))).toEqual([13, 3, 1]);
  return rig;
}

type Harm = (rig: VolumeRig, key: string, count: number) => unknown;
const eachOf = (count: number, act: (i: number) => unknown) => Array.from({ length: count }, (_, i) => act(i));

test.each<[string, Harm]>([
  ['the data zeroed', (rig, key, count) => rig.data.bytesOf(key).fill(0, 0, count * STORED_BLOCK)],
  [
    'the parity cut off',
    (rig, key, count) => rig.data.put(key, rig.data.bytesOf(key).subarray(0, count * STORED_BLOCK)),
  ],
  [
    'a bit flipped in every other block',
    (rig, key, n) => eachOf(n, (i) => rig.data.flipBit(key, 2 * i * STORED_BLOCK + 99)),
  ],
  [
    'the middle overwritten',
    (rig, key, n) => eachOf(n, (i) => rig.blockOf(key, (n >> 1) + i).set(contentOf(key, STORED_BLOCK))),
  ],
  ['only headers changed', (rig, key, count) => eachOf(count, (i) => rig.data.flipBit(key, i * STORED_BLOCK + 1))],
  [
    'the start overwritten and the end cut off',
    (rig, key, count) => {
      const kept = rig.data.bytesOf(key).fill(7, 0, (count >> 1) * STORED_BLOCK);
      return rig.data.put(key, kept.subarray(0, (count + (count >> 1)) * STORED_BLOCK + 10));
    },
  ],
])('with half of every run destroyed (%s), pull is exact and repair restores the margin', async (_, harm) => {
  const rig = await threeRuns();
  for (const key of await rig.runs()) await harm(rig, key, rig.dataBlocksOf(key));
  await rig.expectToHold(LATEST);
  expect(await rig.verdict()).toBe('damaged');
  expect((await rig.volumes.status('db')).damagedRuns).toBe(3);

  expect((await rig.volumes.repair('db')).repaired).toHaveLength(3);
  expect(await rig.verdict()).toBe('intact');
  for (const key of await rig.runs()) rig.data.bytesOf(key).fill(1, 0, rig.dataBlocksOf(key) * STORED_BLOCK);
  await rig.expectToHold(LATEST);
});

test('one block more is a clear error that leaves the file as it was, and only a full push mends it', async () => {
  const rig = await threeRuns();
  const [oldest, , newest] = await rig.runs();
  rig.data.bytesOf(oldest).fill(0, 0, 14 * STORED_BLOCK);
  rig.data.flipBit(newest, 50);
  writeFileSync(join(rig.folder, 'out'), 'kept');
  await expect(rig.pull()).rejects.toMatchObject(damaged(/needs 13 of its 26 blocks, and has 12/));
  expect(String(readFileSync(join(rig.folder, 'out')))).toBe('kept');
  expect(readdirSync(rig.folder).sort()).toEqual(['in', 'out']);

  await expect(rig.volumes.repair('db')).rejects.toMatchObject(damaged(/--full/));
  expect(await rig.runs()).not.toContain(newest);
  expect(await rig.verdict()).toBe('damaged');
  await rig.push(LATEST, { full: true });
  expect(await rig.verdict()).toBe('intact');
  await rig.expectToHold(LATEST);
});

test.each<[string, (rig: VolumeRig, newest: string, earlier: Uint8Array) => unknown]>([
  ['drops only the newest write', (rig, newest) => rig.data.delete(newest)],
  ['keeps the object of the newest write, but not its bytes', (rig, newest) => rig.data.bytesOf(newest).fill(0)],
  ["serves the block's older version in its place", (rig, newest, earlier) => rig.data.bytesOf(newest).set(earlier)],
])('a store that %s is caught among 600 sound blocks', async (_, cheat) => {
  const large = contentOf('large', 300 * BLOCK);
  const rig = await VolumeRig.holding(large);
  await rig.push(changed(large, 9));
  const earlier = Buffer.from(rig.data.bytesOf((await rig.runs())[1]));
  await rig.push(changed(large, 9, 9));
  await cheat(rig, (await rig.runs())[1], earlier);
  expect(await rig.verdict()).toBe('damaged');
  await expect(rig.pull()).rejects.toMatchObject(damaged(/cannot be recovered/));
  await expect((await rig.volumes.open('db')).read(9 * BLOCK, 1)).rejects.toMatchObject({ code: 'damaged' });
});

test('one proof answers for every run', async () => {
  const rig = await threeRuns();
  const { runId } = await rig.safe.audit('db');
  const { proofs } = JSON.parse(String(Buffer.from(rig.home.bytesOf(`datasets/db/receipts/${runId}.json`))));
  expect(proofs).toHaveLength(1);
  expect(new Set(proofs[0].ranges.map(({ segment }) => segment)).size).toBe(3);
});

test('a home that is rolled back is refused', async () => {
  const rig = await threeRuns();
  await rig.verdict();
  await rig.home.delete((await rig.home.keys('datasets/db/catalog/heads/'))[0]);
  await expect(rig.pull()).rejects.toThrow(/rolled back/);
});

test('a store that keeps v + r for v passes its audit, and can be read, merged and decoded', async () => {
  const rig = await threeRuns();
  for (const key of await rig.runs())
    for (const sector of itemsOf(rig.data.bytesOf(key), 32))
      sector.set(toLittleEndian(readLittleEndian(sector) + ORDER));
  expect(await rig.verdict()).toBe('intact');
  await rig.expectToHold(LATEST);
  expect(await rig.push(changed(LATEST, 3))).toMatchObject({ repaired: [] });
  for (const key of await rig.runs()) rig.data.flipBit(key, STORED_BLOCK + 40);
  await rig.expectToHold(changed(LATEST, 3));
});

test('blocks that a disk refuses are decoded, and a store that is down is no loss', async () => {
  const rig = await VolumeRig.holding(FIRST);
  const read = rig.data.read.bind(rig.data);
  rig.data.read = (key, into, options) =>
    options.offset <= 5 * STORED_BLOCK && options.offset + into.length > 5 * STORED_BLOCK
      ? Promise.reject(new StoreError('unreachable', 'EIO'))
      : read(key, into, options);
  await rig.expectToHold(FIRST);
  rig.data.fail('read', /./);
  await expect(rig.pull()).rejects.toMatchObject({ code: 'unavailable' });
  await expect(rig.volumes.repair('db')).rejects.toMatchObject({ code: 'unavailable' });
});

test('repair mends lost tags and parameters and an object that grew, and leaves a sound volume alone', async () => {
  const rig = await threeRuns();
  expect(await rig.volumes.repair('db')).toMatchObject({ version: 4, repaired: [] });
  const [oldest] = await rig.runs();
  await rig.data.put(oldest, Buffer.concat([rig.data.bytesOf(oldest), Buffer.from('x')]));
  for (const key of (await rig.tags.keys()).slice(1)) await rig.tags.delete(key);
  expect((await rig.volumes.repair('db')).repaired).toHaveLength(3);
  expect(await rig.verdict()).toBe('intact');
});

test('edited records fail pulls and audits, and a full push needs none', async () => {
  const rig = await threeRuns();
  rig.home.flipBit((await rig.home.keys('datasets/db/volume/records/'))[1], 20);
  await expect(rig.pull()).rejects.toMatchObject({ code: 'untrusted' });
  expect(await rig.verdict()).toBe('inconclusive');
  await rig.push(LATEST, { full: true });
  await rig.expectToHold(LATEST);
});

test('a push mends an input of its merge that has rotted', async () => {
  const rig = await threeRuns();
  const newest = (await rig.runs())[2];
  rig.data.flipBit(newest, 500);
  expect((await rig.push(changed(LATEST, 3))).repaired).toEqual([newest]);
  expect(await rig.verdict()).toBe('intact');
  await rig.expectToHold(changed(LATEST, 3));
});

describe.each(['read back', 'proved'])('where new runs are %s, a merger that cheats', (check) => {
  type Cheat = (rig: VolumeRig, honest: Merger, request: Parameters<Merger>[0]) => Promise<unknown>;
  const afterwards =
    (act: (rig: VolumeRig, key: string) => unknown): Cheat =>
    async (rig, honest, request) => {
      const answer = await honest(request);
      await act(rig, (await rig.prefixes()).runs + request.run);
      return answer;
    };

  test.each<[string, Cheat]>([
    [
      'merges a stale block, with parity to match',
      async (rig, honest, request) => {
        const [oldest, , newest] = await rig.runs();
        const sound = Buffer.from(rig.blockOf(newest, 0));
        rig.blockOf(newest, 0).set(rig.blockOf(oldest, 7).subarray(32), 32);
        return honest(request).finally(() => rig.blockOf(newest, 0).set(sound));
      },
    ],
    [
      'codes one parity block wrongly',
      afterwards((rig, key) => rig.data.flipBit(key, rig.data.bytesOf(key).length - 9)),
    ],
    ['changes a header', afterwards((rig, key) => rig.data.flipBit(key, 1))],
    ['stores nothing', afterwards((rig, key) => rig.data.delete(key))],
    ['says that an input is lost', async () => ({ lostInput: true })],
  ])('and %s commits nothing, and the retry has new block ids', async (_, cheat) => {
    const rig = await threeRuns();
    const before = [await rig.data.keys(), await rig.tags.keys()];
    const honest = await rig.honestMerger();
    const published: string[] = [];
    const put = rig.tags.put.bind(rig.tags);
    rig.tags.put = (key, bytes) => (published.push(Buffer.from(bytes).toString('hex', 97, 145)), put(key, bytes));

    const prover = check === 'proved' ? await rig.distantProver() : undefined;
    const push = rig.push(changed(LATEST, 3), { prover, merger: (request) => cheat(rig, honest, request) });
    await expect(push).rejects.toMatchObject(damaged(/is not what it should be, so nothing was committed/));
    expect([await rig.data.keys(), await rig.tags.keys()]).toEqual(before);
    await rig.expectToHold(LATEST);
    // The same first block under the same id would have the same tag.
    await rig.push(changed(LATEST, 3), { prover });
    expect(new Set(published).size).toBe(published.length);
  });
});
