/** What a removal records of documents, and whose heads count afterwards. */
import { z } from 'zod';
import { Chain, refOf } from '../../layers/chain/chain';
import { numberedKey } from '../../layers/chain/numbering';
import { documentChain, noteDocument } from '../../layers/group/documents';
import { FaultyStore } from '../support/faulty-store';
import { failure } from '../support/failure';
import { TestGroup } from './fixtures';

const ID = 'd0'.repeat(16);

async function setUp() {
  const group = await TestGroup.of(['ann', 'bob', 'eve']);
  const [ann, bob, eve] = [await group.as('ann'), await group.as('bob'), await group.as('eve')];
  const store = new FaultyStore();
  group.documents.set('heads', store);
  await noteDocument(ann, ID, 'heads');
  const trustedKeys = [ann, bob, eve].map(({ self }) => self.signer.publicKey);
  const chain = new Chain({
    store,
    ...documentChain(ann.id, ID),
    bodySchema: z.object({ by: z.string() }),
    trustedKeys,
  });
  const commit = async ({ self }) =>
    refOf(await chain.commit(self.signer, await chain.latest(), async () => ({ by: self.id })));
  const authorOf = async ({ sequence }, { self }) =>
    (await ann.refresh()).authorOf(ID, { sequence, epoch: 1 }, self.signer.publicKey, self.credential);
  const recorded = async (epoch: number) => (await ann.refresh()).lastHeadOf(ID, epoch);
  return { group, store, ann, bob, eve, commit, authorOf, recorded };
}

test("a commit that races a removal counts if its editor remains, and not if it is the removed member's", async () => {
  const { group, bob, eve, commit, authorOf } = await setUp();
  const early = await commit(eve);
  const late = [];
  group.store.once('put', /heads/, async () => late.push(await commit(bob), await commit(eve)));
  await group.manager.remove(['eve']);
  expect(await authorOf(early, eve)).toEqual({ id: 'eve', through: early });
  expect(await authorOf(late[0], bob)).toEqual({ id: 'bob' });
  expect(await authorOf(late[1], eve)).toBeUndefined();

  // A later removal records Eve's head too, which does not make it good. Bob's stays good, and his next is not.
  await group.manager.remove(['bob']);
  expect(await authorOf(late[1], eve)).toBeUndefined();
  expect(await authorOf(late[0], bob)).toEqual({ id: 'bob', through: late[1] });
  expect(await authorOf(await commit(bob), bob)).toBeUndefined();
});

test('a record goes back only for a document that was noted anew', async () => {
  const { group, store, ann, commit, recorded } = await setUp();
  const [first, second] = [await commit(ann), await commit(ann)];
  await group.manager.remove(['eve']);
  await store.delete(numberedKey(2));
  await group.manager.remove(['bob']);
  await noteDocument(await ann.refresh(), ID, 'heads');
  await group.manager.replace('ann');
  expect([await recorded(1), await recorded(2), await recorded(3)]).toEqual([second, second, first]);
});

test.each([
  ['gone', ({ group }) => group.documents.clear()],
  ['topped by junk', ({ store }) => store.put(numberedKey(9), Buffer.from('junk'))],
  ['badly noted', ({ group }) => group.store.put(`group/documents/${ID}.json`, Buffer.from('{"format":1}'))],
])('a document that is %s stops a removal only until it is skipped', async (_, spoil) => {
  const made = await setUp();
  const { group, eve, commit, authorOf } = made;
  const head = await commit(eve);
  await spoil(made);
  await expect(group.manager.remove(['eve'])).rejects.toMatchObject(
    failure('unavailable', /^Nobody was removed.*--skip-unreachable/),
  );
  expect(await group.ids()).toContain('eve');
  expect(await group.manager.remove(['eve'], { skipUnreachable: true })).toMatchObject({
    unreachable: [expect.stringContaining(ID)],
  });
  expect(await authorOf(head, eve)).toBeUndefined();
});
