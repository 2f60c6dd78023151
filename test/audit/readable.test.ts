/** Whatever one file of the home suffers, what an audit calls intact can be read. */
import { Team } from '../document/team';
import type { FaultyStore } from '../support/faulty-store';
import { BLOCK, contentOf } from '../support/harness';
import { copyOf, resetTo, Rig } from '../vault/rig';
import { VolumeRig } from '../volume/support';

async function vault() {
  const rig = await Rig.holding({ a: 10 });
  return { home: rig.bucket('home'), audit: () => rig.safe.audit('v'), read: () => rig.read('a') };
}

async function volume() {
  const rig = await VolumeRig.holding(contentOf('db', 2 * BLOCK));
  return { home: rig.home, audit: () => rig.safe.audit('db'), read: () => rig.pull() };
}

const FAULTS = {
  lost: (home: FaultyStore, key: string) => home.delete(key),
  rotten: (home: FaultyStore, key: string) => home.flipBit(key, 30),
};

test.each([
  ['vault', vault],
  ['volume', volume],
])('a %s is not intact without the files that reading it needs', async (kind, make) => {
  const { home, audit, read } = await make();
  const sound = await copyOf(home);
  const outcomes = [];
  for (const key of [...sound.keys()].filter((each) => each.includes(`/${kind}/`) && sound.get(each).length > 30)) {
    for (const fault of Object.values(FAULTS)) {
      await fault(home, key);
      if (!(await read().then(Boolean, () => false))) outcomes.push(await audit());
      await resetTo(home, new Map([...sound].map(([name, bytes]) => [name, Buffer.from(bytes)])));
    }
  }
  expect(outcomes).toMatchObject(Array(4).fill({ verdict: 'inconclusive', problems: [{ reason: 'untrusted-home' }] }));
});

test('a document whose group is lost is inconclusive, and its damage is still found', async () => {
  const team = await Team.with('text');
  await resetTo(team.world.bucket('group'));
  const problems = [{ reason: 'unreadable' }];
  expect(await team.owner.audit('data')).toMatchObject({ verdict: 'inconclusive', problems });
  await team.bucket.delete('document.json');
  expect(await team.owner.audit('data')).toMatchObject({ verdict: 'damaged', findingCount: 1, problems });
});
