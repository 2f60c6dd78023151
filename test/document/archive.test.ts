/** A repack gathers old heads into bundles, and nobody who is behind can tell. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { HEADS_PER_BUNDLE } from '../../layers/document/archive';
import { mutateBytes, orRefusal } from '../simulation/mutations';
import { collect } from '../support/collect';
import { DOC, headKey, Team } from './team';

const BUNDLE = 'archive/000000000001.json.gz';
const COMMITS = 2 * HEADS_PER_BUNDLE;
const TYPED = 'a'.repeat(COMMITS);

async function type(team: Team): Promise<void> {
  const ann = await team.member('ann').open();
  for (const char of TYPED) {
    ann.splice(ann.length, 0, char);
    await ann.commit();
  }
  team.world.nowMs += 60_000;
}

test('a reader, an editor and a commit under way all carry on, and the log stays whole', async () => {
  const team = await Team.with('.');
  await team.member('eve').cat();
  const [slow, idle] = [await team.member('bob').open(), await team.member('bob', { device: 'other' }).open()];
  let repacked;
  team.bucket.once('put', /^heads/, async () => {
    await type(team);
    repacked = await team.owner.documents.repack(DOC);
  });
  slow.splice(0, 0, 'slow ');
  await slow.commit();
  expect(repacked).toMatchObject({ archivedHeads: HEADS_PER_BUNDLE, deletedPacks: COMMITS + 2 });
  expect(await team.bucket.keys('heads/')).toHaveLength(COMMITS + 3 - HEADS_PER_BUNDLE);

  idle.splice(0, 1, 'idle ');
  await idle.commit();
  expect(await team.member('eve').cat()).toBe(`slow idle ${TYPED}`);
  expect(await collect(team.owner.documents.log(DOC))).toHaveLength(COMMITS + 4);
  await team.owner.groups.remove('team', ['ann']);
  expect((await team.owner.audit('data')).verdict).toBe('intact');
});

test('a head that is stored under an archived number neither counts nor stays', async () => {
  const team = await Team.with('.');
  const { bucket } = team;
  const slow = await team.member('bob').open();
  await team.member('eve').cat();
  const put = bucket.put.bind(bucket);
  bucket.put = async (key, bytes, condition) => {
    if (!key.startsWith('heads/')) return put(key, bytes, condition);
    bucket.put = put;
    await type(team);
    await team.owner.documents.repack(DOC);
    // The answer is lost, and the retry meets the first attempt.
    await put(key, bytes, condition);
    return put(key, bytes, condition);
  };
  slow.splice(0, 0, 'slow ');
  await slow.commit();
  expect(await team.member('eve').cat()).toBe(`slow .${TYPED}`);
  expect(await bucket.keys(headKey(2))).toEqual([]);
});

test('a damaged head stays where a restore finds it, and a damaged bundle gives an error or the same log', async () => {
  const team = await Team.with('.');
  const { bucket, owner, world } = team;
  await type(team);
  const original = Buffer.from(bucket.bytesOf(headKey(9)));
  await bucket.put(headKey(9), original.subarray(1));
  expect(await owner.documents.repack(DOC)).toMatchObject({ archivedHeads: 0 });
  await bucket.put(headKey(9), original);
  bucket.fail('delete', new RegExp(headKey(100)));
  await expect(owner.documents.repack(DOC)).rejects.toMatchObject({ code: 'unavailable' });
  bucket.before = undefined;
  expect((await owner.documents.repack(DOC)).archivedHeads).toBeGreaterThan(0);

  const headOf = async () => (await team.member('bob').history()).chain.at(9);
  const [sound, bundle] = [await headOf(), bucket.bytesOf(BUNDLE)];
  for (let round = 0; round < 20; round++) {
    const changed =
      round % 2 ? mutateBytes(bundle, world.random) : gzipSync(mutateBytes(gunzipSync(bundle), world.random));
    await bucket.put(BUNDLE, changed);
    expect((await orRefusal(headOf)) ?? sound).toEqual(sound);
  }
  await bucket.delete(BUNDLE);
  expect((await owner.audit('data')).verdict).toBe('damaged');
});
