/** Whatever one file of the home suffers, what an audit calls intact can be read. */
import { Home } from '../../layers/app/home';
import { SafeAudit } from '../../layers/app/safeaudit';
import { ask } from '../../layers/cloud/aws/client';
import { Team } from '../document/team';
import { idsOf } from '../group/fixtures';
import type { FaultyStore } from '../support/faulty-store';
import { BLOCK, contentOf, Harness } from '../support/harness';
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

test("an auditor who is refused the owner's secret can audit a vault and a document", async () => {
  const [rig, team] = [await Rig.holding({ a: 10 }), await Team.with('text')];
  for (const { keyring } of [rig.workspace, team.world.observer()]) {
    const { read } = keyring;
    const denied = Object.assign(new Error('Not authorized.'), { name: 'AccessDeniedException' });
    keyring.read = (role) => (role === 'owner' ? ask('read the secret', Promise.reject(denied)) : read(role));
  }
  expect([(await rig.audit()).verdict, await team.verdict()]).toEqual(['intact', 'intact']);
});

test('reading a document and its group stays within the budget', async () => {
  const team = await Team.with('text');
  for (const id of idsOf(40)) await team.owner.groups.add('team', [id]);
  const readsWith = async (budget?: number) => {
    let reads = 0;
    team.world.bucket('group').before = () => reads++;
    expect(await team.owner.audit('data', { full: true, budget })).toMatchObject({ verdict: 'intact' });
    return reads;
  };
  expect(await readsWith(0.0003)).toBeLessThan((await readsWith()) / 2);
});

test("a member whose memory is in their own home can audit the group's document", async () => {
  const team = await Team.with('text');
  const theirs = new Harness().workspace;
  const { openStore, now } = team.world.observer();
  const safe = new SafeAudit({ ...theirs, openStore, now, home: new Home('s3://device-ann', openStore) });
  await team.member('ann').cat();
  await safe.seal('data');
  expect(await safe.audit('data')).toMatchObject({ verdict: 'intact' });
});
