import fc from 'fast-check';
import { compareKeys } from '../../layers/base/keys';
import { canonicalId } from '../../layers/group/members';
import { SeenHeads } from '../../layers/group/seen';
import { capacityOf } from '../../layers/group/state';
import { FaultyStore } from '../support/faulty-store';
import { failure } from '../support/failure';
import { idsOf, TestGroup } from './fixtures';

const REMOVED = failure('usage', /was removed from the group "team"/);

test('after any changes, the partitions hold exactly the members, and none is sparse or overfull', async () => {
  const pool = [...idsOf(60), 'm00', 'm00!', 'm0000', 'é', '\uff5e', '😀'];
  const step = fc.tuple(fc.boolean(), fc.oneof(fc.subarray(pool, { maxLength: 3 }), fc.subarray(pool)));
  await fc.assert(
    fc.asyncProperty(
      fc.array(step, { minLength: 4, maxLength: 8 }),
      fc.integer({ min: 4, max: 12 }),
      async (steps, size) => {
        const group = await TestGroup.of([], size);
        const model = new Set<string>();
        for (const [adding, chosen] of steps) {
          const ids = adding ? chosen : chosen.filter((id) => model.has(id));
          if (ids.length === 0) continue;
          await (adding ? group.manager.add(ids) : group.manager.remove(ids));
          for (const id of ids) model[adding ? 'add' : 'delete'](id);
          expect(await group.ids()).toEqual([...model].sort(compareKeys));
          const sizes = (await group.partitions()).map(({ members }) => members);
          expect(Math.max(...sizes)).toBeLessThanOrEqual(capacityOf(size));
          if (sizes.length > 1) expect(Math.min(...sizes)).toBeGreaterThanOrEqual(size / 3);
        }
        const owner = await group.asOwner();
        for (const { key } of await group.partitions())
          expect(await (await group.as(key)).keyOf(owner.epoch)).toEqual(await owner.keyOf(owner.epoch));
      },
    ),
    { numRuns: 20 },
  );
});

test('adding a member reads one list and writes one, and leaves every other header alone', async () => {
  const group = await TestGroup.of(idsOf(800));
  const before = await group.partitions();
  const requests: string[] = [];
  group.store.before = (operation, key) => requests.push(`${operation} ${key}`);
  await group.newManager().add(['m400a']);
  const made = [...requests];
  const changed = (await group.partitions()).filter((each, i) => each.header !== before[i].header);
  expect(changed).toMatchObject([{ key: 'm400', members: 9 }]);
  expect(before.filter(({ list }) => made.join().includes(list))).toMatchObject([{ key: 'm400' }]);
  // The list, one path of the tree, whose leaf is split, and the head.
  expect(made.filter((request) => request.startsWith('put'))).toHaveLength(5);
});

test('a removal gives every partition a new header, and rewrites one list', async () => {
  const group = await TestGroup.of(idsOf(32));
  const before = await group.partitions();
  await group.manager.remove(['m010']);
  const after = await group.partitions();
  expect(after.map(({ header }, i) => header === before[i].header)).toEqual([false, false, false, false]);
  expect(after.map(({ list }, i) => list === before[i].list)).toEqual([true, false, true, true]);
});

test('a member has the keys of every epoch up to their removal, and of none after it', async () => {
  const group = await TestGroup.of(idsOf(20));
  const leaver = await group.issue('m003');
  for (const id of idsOf(6)) await group.manager.remove([id]);
  await group.manager.add(['late']);
  const [owner, gone, late] = [await group.asOwner(), await group.as(leaver), await group.as('late')];
  const keys = new Set<string>();
  for (const epoch of [3, 7, 1, 4, 5, 2, 6]) {
    const key = await owner.keyOf(epoch);
    keys.add(key.join());
    expect(await late.keyOf(epoch)).toEqual(key);
    if (epoch <= 4) expect(await gone.keyOf(epoch)).toEqual(key);
    else await expect(gone.keyOf(epoch)).rejects.toMatchObject(REMOVED);
  }
  expect(keys.size).toBe(7);
  await expect(late.keyOf(8)).rejects.toMatchObject(failure('untrusted', /no epoch 8/));
});

test.each([
  ['removed and added again', (group) => group.manager.remove(['a']).then(() => group.manager.add(['a']))],
  ['replaced', (group) => group.manager.replace('a')],
])('the old key file of a member who was %s neither opens nor signs', async (_, change) => {
  const group = await TestGroup.of(['a', 'b']);
  const old = await group.issue('a');
  await change(group);
  const [stale, fresh] = [await group.as(old), await group.as('a')];
  await expect(stale.keyOf(2)).rejects.toMatchObject(REMOVED);
  expect(await fresh.keyOf(2)).toEqual(await (await group.asOwner()).keyOf(2));

  const signs = ({ self }, epoch) => fresh.editorOf(epoch, self.signer.publicKey, self.credential);
  expect([await signs(stale, 1), await signs(stale, 2), await signs(fresh, 1), await signs(fresh, 2)]).toEqual([
    'a',
    undefined,
    undefined,
    'a',
  ]);
  // The refusal is the mathematics', and not only the program's.
  const posing = await group.as({ ...(await group.issue('a')), decryptionKey: old.decryptionKey });
  await expect(posing.keyOf(2)).rejects.toMatchObject(failure('usage', /does not open/));
});

test('a credential serves only its own signing key, in its own group', async () => {
  const [group, other] = [await TestGroup.of(['a', 'b']), await TestGroup.of(['a'])];
  const [a, b, foreign, owner] = [await group.as('a'), await group.as('b'), await other.as('a'), await group.asOwner()];
  expect(await a.editorOf(1, owner.self.signer.publicKey, '')).toBe('');
  expect(await a.editorOf(1, b.self.signer.publicKey, a.self.credential)).toBeUndefined();
  expect(await a.editorOf(1, b.self.signer.publicKey, b.self.credential.replace('b', 'a'))).toBeUndefined();
  expect(await a.editorOf(1, foreign.self.signer.publicKey, foreign.self.credential)).toBeUndefined();
  expect(await a.editorOf(2, b.self.signer.publicKey, b.self.credential)).toBeUndefined();
});

test('a removal that names a stranger changes nothing, and nor does adding a member again', async () => {
  const group = await TestGroup.of(['alice', 'bob']);
  const before = await group.store.keys();
  await expect(group.manager.remove(['alice', 'bbo'])).rejects.toMatchObject(
    failure('usage', /^"bbo" is not a member.*Nothing was changed/),
  );
  expect(await group.manager.add(['ALICE ', 'alice'])).toMatchObject({ added: 0, alreadyMembers: 1 });
  expect(await group.store.keys()).toEqual(before);
});

test('a group can lose its last member, and gain another', async () => {
  const group = await TestGroup.of(['a']);
  const key = await group.issue('a');
  expect(await group.manager.remove(['a'])).toMatchObject({ memberCount: 0, partitions: 0 });
  await expect((await group.as(key)).keyOf(2)).rejects.toMatchObject(REMOVED);
  await group.manager.add(['b']);
  expect(await (await group.as('b')).keyOf(1)).toEqual(await (await group.as(key)).keyOf(1));
});

test('a later decryption reads neither the list nor the powers, and survives a damaged shortcut', async () => {
  const group = await TestGroup.of(idsOf(16));
  const [key, memory] = [await group.issue('m000'), new FaultyStore()];
  await (await group.as(key, memory)).keyOf(1);
  await group.manager.remove(['m015']);
  const expected = await (await group.asOwner()).keyOf(2);
  const view = await group.as(key, memory);
  group.store.fail('get', new RegExp(`${view.head.body.powers}|${(await group.partitions())[0].list}`));
  expect(await view.keyOf(2)).toEqual(expected);

  group.store.before = undefined;
  const [place] = await memory.keys('shortcuts/');
  const saved = JSON.parse(Buffer.from(memory.bytesOf(place)).toString());
  for (const text of ['{', JSON.stringify({ ...saved, shortcut: '01'.repeat(32) + saved.shortcut.slice(64) })]) {
    await memory.put(place, Buffer.from(text));
    expect(await (await group.as(key, memory)).keyOf(2)).toEqual(expected);
  }
});

describe('a replayed state', () => {
  const ROLLED_BACK = failure('untrusted', /rolled back/);

  test('is refused by the manager, by a member who saw the newer one, and with a key issued since', async () => {
    const group = await TestGroup.of(['a', 'b', 'eve']);
    const [a, memory] = [await group.issue('a'), new FaultyStore()];
    await group.manager.remove(['eve']);
    const [view, b] = [await group.as(a, memory), await group.issue('b')];
    await group.store.delete((await group.heads())[0]);
    for (const attempt of [
      () => group.manager.add(['c']),
      () => group.as(a, memory),
      () => view.refresh(),
      () => group.as(b),
    ])
      await expect(attempt()).rejects.toMatchObject(ROLLED_BACK);
  });

  test('is refused when it is copied to the newest number, or continued by a manager with no memory', async () => {
    const group = await TestGroup.of(['a', 'eve']);
    const [a, memory] = [await group.issue('a'), new FaultyStore()];
    await group.manager.remove(['eve']);
    await group.as(a, memory);
    const [newest, older] = await group.heads();
    await group.store.put(newest, group.store.bytesOf(older));
    await expect(group.as(a)).rejects.toMatchObject(failure('untrusted', /was edited/));

    await group.store.delete(newest);
    const forgetful = group.newManager();
    for (const id of ['b', 'c']) await forgetful.add([id]);
    await expect(group.as(a, memory)).rejects.toMatchObject(failure('untrusted', /was rewritten/));
  });

  test("cannot bring back one partition's old header", async () => {
    const group = await TestGroup.of(['a', 'eve']);
    const pageOf = async () => `group/pages/${(await group.manager.state.latest()).body.partitions!.hash}.json.gz`;
    const old = await pageOf();
    await group.manager.remove(['eve']);
    await group.store.put(await pageOf(), group.store.bytesOf(old));
    await expect(group.newManager().remove(['a'])).rejects.toMatchObject(failure('untrusted', /was edited/));
  });
});

test('the memory of heads only goes forward, also when processes race, until it is told to forget', async () => {
  const memory = new FaultyStore();
  const seen = new SeenHeads(memory);
  const head = (sequence: number) => ({ sequence, hash: String(sequence).repeat(64) });
  await Promise.all([2, 5, 3].map((sequence) => seen.remember('x', head(sequence))));
  await seen.remember('x', head(4));
  expect(await seen.last('x')).toEqual(head(5));
  memory.once('get', /seen/, () => seen.remember('x', head(6)));
  expect(await seen.last('x')).toEqual(head(6));
  await seen.forget('x');
  expect(await seen.last('x')).toBeUndefined();
});

test('an identity has one spelling', () => {
  for (const text of [' JOSÉ@Example.com\t', 'jose\u0301@example.com'])
    expect(canonicalId(text)).toBe('josé@example.com');
  fc.assert(
    fc.property(fc.stringMatching(/^([a-zA-ZßẞİıΣςǅKÅ]|\u0301|\u0307|\u030c|\u0323|\u0345){1,6}$/), (text) => {
      expect(canonicalId(canonicalId(text))).toBe(canonicalId(text));
      expect(canonicalId(text.normalize('NFD'))).toBe(canonicalId(text));
    }),
  );
});

test.each(['', 'a b', 'a,b', 'a\u200bb', 'a\x1b[2J', '\ud800', '#a', '<a@b>', 'x'.repeat(255)])(
  '%j is no identity',
  (text) => {
    expect(() => canonicalId(text)).toThrow(/is not an identity/);
  },
);
