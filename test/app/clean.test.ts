import { createManaged } from '../../layers/app/managed';
import { ownerSession } from '../../layers/app/seal';
import { layoutOf } from '../../layers/audit/seal/tagging';
import { blobKey } from '../../layers/chain/blobs';
import { BLOCK, contentOf, DAY, Harness } from '../support/harness';

const NOTHING = { packs: 0, pages: 0 };

/** One object, whose first pack and page have just gone out of use. */
async function replaced({ afterDays = 0 } = {}) {
  const h = new Harness({ dataset: { scheme: 'private' } });
  for (const store of [h.tags, h.home]) Object.assign(store, { now: () => h.nowMs });
  const store = await h.safe.store();
  await store.put('a', contentOf('first', 10));
  h.nowMs += afterDays * DAY;
  await store.put('a', contentOf('second', 10), { replace: 'newer' });
  return h;
}

test('a pack goes 30 days after its last use, however old it is, and all else stays', async () => {
  const h = await replaced({ afterDays: 100 });
  const [pack] = await h.tags.keys('packs/');
  const others = [`${pack}.bak`, `packs/${'0'.repeat(32)}/${'1'.repeat(32)}`];
  for (const key of others) await h.tags.put(key, Buffer.of(1));
  await h.safe.audit();
  h.nowMs += 29 * DAY;
  expect(await h.safe.clean()).toMatchObject(NOTHING);
  h.nowMs += 2 * DAY;
  expect(await h.safe.clean('data', { dryRun: true })).toMatchObject({ packs: 1, pages: 1 });
  expect(await h.safe.clean()).toMatchObject({ packs: 1, pages: 1 });
  expect(await h.safe.clean()).toMatchObject(NOTHING);
  expect(await h.tags.keys('packs/')).toEqual(expect.arrayContaining(others));
  expect(await h.safe.audit('data', { full: true })).toMatchObject({ verdict: 'intact' });
  expect(await h.safe.history()).toMatchObject({ audits: { length: 2 }, acceptances: [{ reason: 'newer' }] });
});

test('nothing is removed if a page in use cannot be read', async () => {
  const h = await replaced();
  h.nowMs += 31 * DAY;
  h.home.flipBit(`datasets/data/catalog/pages/${blobKey((await h.open()).heads.catalog.body.root.hash)}`);
  await expect(h.safe.clean()).rejects.toMatchObject({ code: 'untrusted' });
  expect(await h.tags.keys('packs/')).toHaveLength(2);
});

test.each([
  [24, true],
  [31, false],
])('a seal that stalls for %i days while a clean-up runs never names what is gone', async (days, commits) => {
  const h = await replaced();
  await h.write('b', 10);
  const put = h.tags.put.bind(h.tags);
  h.tags.put = async (...request) => {
    await put(...request);
    h.nowMs += days * DAY;
    await h.safe.clean();
  };
  expect(await h.seal().then(Boolean, () => false)).toBe(commits);
  expect(await h.safe.audit('data', { full: true })).toMatchObject({ verdict: 'intact', objects: commits ? 2 : 1 });
});

test("a vault is cleaned in each of its stores, and a dataset's commands refuse it", async () => {
  const h = await replaced();
  const stores = [{ location: 's3://tags/one' }, { location: 's3://tags/two' }];
  const settings = { kind: 'vault', stores, data: stores[0], blockBytes: BLOCK, scheme: 'public', policy: {} } as const;
  await createManaged(h.workspace, 'safe', settings);
  const { sealer } = await ownerSession(h.workspace, 'safe', {});
  for (const name of ['one', 'two'])
    await h.tags.put(`${name}/tags/${layoutOf(sealer).packKey('0'.repeat(32))}`, Buffer.of(1));
  h.nowMs += 31 * DAY;
  expect(await h.safe.clean('safe')).toMatchObject({ packs: 2, pages: 0 });

  const store = await h.safe.store('safe');
  for (const call of [() => store.put('a', Buffer.of(1)), () => store.get('a').next(), () => h.safe.restore('safe')])
    await expect(call()).rejects.toThrow(/is a vault/);
});
