import { setImmediate as nextTurn } from 'node:timers/promises';
import { StoreError } from '../../layers/storage/store';
import { World } from '../simulation/world';
import { collect } from '../support/collect';
import { BLOCK, contentOf, found, Harness } from '../support/harness';

const SIZE = 2 * BLOCK + 1;
const KEYS = ['a', 'b', 'c'];
const FROM = { from: 's3://home/copy' };

/** With a sound copy of each object beside the home. */
async function sealed() {
  const h = new Harness({ home: 's3://home/own' });
  for (const key of KEYS) await Promise.all([h.write(key, SIZE), h.home.put(`copy/${key}`, contentOf(key, SIZE))]);
  await h.seal();
  return h;
}

async function stateOf(h) {
  const home = (await h.home.keys()).filter((key) => key.includes('datasets/'));
  return [await collect(h.data.list()), await collect(h.tags.list()), home];
}

async function loseTags(h) {
  for (const key of await h.tags.keys('packs/')) await h.tags.delete(key);
}

const reasons = ({ failed }) => failed.map(({ key, reason }) => `${key}: ${reason}`);

test('older versions bring back what ransomware replaced and deleted, after a dry run that changes nothing', async () => {
  const world = new World(1);
  const h = {
    data: world.bucket('data'),
    tags: world.bucket('tags'),
    home: world.bucket('home'),
    safe: world.process().safe,
  };
  for (const key of KEYS) await h.data.put(key, contentOf(key, SIZE));
  await h.safe.seal('data');
  await h.data.put('a', contentOf('first attack', SIZE));
  await h.data.put('a', contentOf('second attack', SIZE));
  await h.data.put('b', Buffer.of(1));
  await h.data.delete('c');
  expect(found(await h.safe.audit())).toEqual(['changed a', 'changed b', 'missing c']);
  const before = await stateOf(h);
  expect(await h.safe.restore('data', { dryRun: true })).toMatchObject({ dryRun: true, restoredCount: 3 });
  expect(await stateOf(h)).toEqual(before);

  expect(await h.safe.restore('data', { keys: ['b'] })).toMatchObject({ restoredCount: 1 });
  const { restored } = await h.safe.restore();
  expect(restored).toContainEqual({ key: 'b', source: 'its present version' });
  expect(restored).toContainEqual({ key: 'a', source: 'the version of 2030-01-01T00:00:00.001Z' });
  expect(await h.safe.audit()).toMatchObject({ verdict: 'intact' });
});

test('a copy is checked before it replaces anything, and an edit is kept unless told otherwise', async () => {
  const h = await sealed();
  h.data.flipBit('a');
  h.data.flipBit('b');
  h.home.flipBit('copy/b', SIZE - 1);
  await h.write('c', SIZE, 'an edit');
  await h.audit();
  expect(reasons(await h.safe.restore())[0]).toMatch(/name a copy with --from/);
  const untouched = await Promise.all([h.data.stat('b'), h.data.stat('c')]);
  expect(reasons(await h.safe.restore('data', FROM)).sort()).toEqual([
    expect.stringMatching(/^b: no older version or object in .* has the sealed content/),
    expect.stringMatching(/^c: .*--overwrite/),
  ]);
  expect(await Promise.all([h.data.stat('b'), h.data.stat('c')])).toEqual(untouched);
  await h.safe.restore('data', { ...FROM, overwrite: true });
  expect(found(await h.audit())).toEqual(['corrupt b']);
});

test('what is written after the audit, or during the restore, is never overwritten', async () => {
  const h = await sealed();
  h.data.flipBit('a');
  h.data.flipBit('b');
  await h.data.delete('c');
  await h.audit();
  await h.write('a', SIZE, 'new work');
  h.home.before = (_, key) => (key.startsWith('copy/') ? h.write(key.slice(5), SIZE, 'new work') : undefined);
  expect(await h.safe.restore('data', { ...FROM, overwrite: true })).toMatchObject({
    restoredCount: 0,
    failedCount: 3,
  });
  for (const key of KEYS) expect(contentOf('new work', SIZE).equals(h.data.bytesOf(key))).toBe(true);
});

test('an object that was put right in place needs no source, and one with no finding is refused', async () => {
  const h = await sealed();
  h.data.flipBit('a', BLOCK);
  await h.audit();
  h.data.flipBit('a', BLOCK);
  expect((await h.safe.restore()).restored).toEqual([{ key: 'a', source: 'its present version' }]);
  await expect(h.safe.restore('data', { keys: ['b'] })).rejects.toThrow(/no open finding/);
});

describe('damaged tags', () => {
  test.each([
    ['a flipped bit', async (h) => (await h.recordsOf('a'))[20]++, 1],
    ['a lost pack', loseTags, 3],
  ])('are mended after %s, without writing the data', async (_, damage, mendedCount) => {
    const h = await sealed();
    await damage(h);
    expect(found(await h.audit())).toContain('tags-damaged a');
    const before = await stateOf(h);
    expect(await h.safe.restore('data', { dryRun: true })).toMatchObject({ mendedCount });
    expect(await stateOf(h)).toEqual(before);
    expect(await h.safe.restore()).toMatchObject({ mendedCount, restoredCount: 0, failedCount: 0 });
    expect(await collect(h.data.list())).toEqual(before[0]);
    expect(await h.audit()).toMatchObject({ verdict: 'intact' });
  });

  test('are never made from rotten content, but are from a sound copy', async () => {
    const h = await sealed();
    await loseTags(h);
    h.data.flipBit('a');
    await h.data.delete('b');
    await h.write('c', SIZE, 'an edit');
    await h.audit();
    for (const dryRun of [true, false])
      expect(await h.safe.restore('data', { dryRun })).toMatchObject({ mendedCount: 0, failedCount: 3 });
    expect(await h.tags.keys('packs/')).toEqual([]);

    const result = await h.safe.restore('data', FROM);
    expect(result).toMatchObject({ restoredCount: 2, mendedCount: 2 });
    expect(reasons(result)).toEqual([expect.stringMatching(/^c: .*--overwrite/)]);
    await h.safe.restore('data', { ...FROM, overwrite: true });
    expect(await h.audit({ full: true })).toMatchObject({ verdict: 'intact' });
  });

  test("need the owner's secret, which restoring content does not", async () => {
    const h = await sealed();
    (await h.recordsOf('a'))[20]++;
    h.data.flipBit('b');
    await h.audit();
    h.workspace.keyring.read = async () => undefined;
    const result = await h.safe.restore('data', FROM);
    expect(result.restored).toMatchObject([{ key: 'b' }]);
    expect(reasons(result)).toEqual([expect.stringMatching(/^a: .*secret/)]);
  });
});

describe('an object that cannot be read', () => {
  async function unreadable(meanwhile?) {
    const h = await sealed();
    await meanwhile?.(h);
    h.data.fail('read', /a/);
    expect(await h.audit()).toMatchObject({ verdict: 'inconclusive', unproved: [{ key: 'a' }] });
    return h;
  }

  test('is replaced when it is named, and only then', async () => {
    const h = await unreadable();
    expect(await h.safe.restore('data', FROM)).toMatchObject({ restoredCount: 0, failedCount: 0 });
    expect(await h.safe.restore('data', { ...FROM, keys: ['a'] })).toMatchObject({ restored: [{ key: 'a' }] });
    h.data.before = undefined;
    expect(await h.audit()).toMatchObject({ verdict: 'intact' });
  });

  test('is kept if it may be an edit', async () => {
    const h = await unreadable(({ data }) => data.put('a', contentOf('an edit', SIZE)));
    expect(reasons(await h.safe.restore('data', { ...FROM, keys: ['a'] }))).toEqual([
      expect.stringMatching(/--overwrite/),
    ]);
  });
});

test('rot in a version that was proved is no edit, even with the tags lost', async () => {
  const h = await sealed();
  await h.write('a', SIZE);
  await h.audit();
  await loseTags(h);
  h.data.flipBit('a');
  await h.audit();
  expect(await h.safe.restore('data', FROM)).toMatchObject({ restoredCount: 1, mendedCount: 3, failedCount: 0 });
});

test('what has taken the name of a missing object is pointed out, and the report is in key order', async () => {
  const h = await sealed();
  for (const key of KEYS) await h.data.delete(key);
  await h.audit();
  h.data.upload = async (key) => {
    if (key === 'a') await nextTurn();
    throw new StoreError('exists', 'EEXIST');
  };
  expect(reasons(await h.safe.restore('data', FROM))).toEqual(
    KEYS.map((key) => expect.stringMatching(`^${key}: .*move it away`)),
  );
});

test('an empty object needs no source', async () => {
  const h = await Harness.sealed({ a: 1, empty: 0 });
  await h.data.delete('empty');
  await h.audit();
  expect(await h.safe.restore()).toMatchObject({ restoredCount: 1, failedCount: 0 });
  expect(await h.audit()).toMatchObject({ verdict: 'intact' });
});

test('an empty object that was overwritten comes back from its older version, with no --overwrite', async () => {
  const world = new World(1);
  const [data, { safe }] = [world.bucket('data'), world.process()];
  await data.put('empty', new Uint8Array());
  await safe.seal('data');
  await data.put('empty', contentOf('attack', 9));
  await safe.audit('data');
  expect(await safe.restore('data')).toMatchObject({ restoredCount: 1, failedCount: 0 });
});
