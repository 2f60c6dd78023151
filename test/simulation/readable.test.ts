/** Each stored thing of a group, a document and a shared vault is destroyed in turn. `intact` must mean readable. */
import { SafeAudit } from '../../layers/app/safeaudit';
import { DOC, Team } from '../document/team';
import { collect } from '../support/collect';
import { copyOf, QUICK, resetTo, Rig } from '../vault/rig';
import { orRefusal } from './mutations';

const TEXT = 'word '.repeat(2000);

/** Eve's commit outlives her removal, Ann's is not sealed, and Ann's key file is older than most of the group's heads. */
async function inUse(): Promise<Team> {
  const team = await Team.with(TEXT);
  await team.owner.vaults.create('v', Rig.locations(), { ...QUICK, group: 'team' });
  await team.owner.vaults.write('v', 'a', Buffer.from('file'));
  await team.member('eve').append('eve');
  await team.owner.groups.remove('team', ['eve']);
  await team.join('cy', 'di', 'ed', 'flo');
  await team.owner.seal('data');
  await team.member('ann').append(' ann');
  return team;
}

const textOf = async (stream) => String(Buffer.concat(await collect(stream)));

async function works(reading: Promise<string>, expected: string): Promise<boolean> {
  const text = await orRefusal(() => reading);
  expect(text === undefined || text === expected).toBe(true);
  return text !== undefined;
}

test.each([
  ['group', ['data', 'v'], /./],
  ['data', ['data'], /./],
  ['st1', ['v'], /./],
  ['home', ['data', 'v'], /^(groups|seen|datasets\/v\/vault\/(heads|states))\//],
])('whatever is lost from the bucket "%s"', async (name, datasets, things) => {
  const team = await inUse();
  const { world } = team;
  const [bucket, home] = [world.bucket(name), world.bucket('home')];
  const [sound, soundHome] = [await copyOf(bucket), await copyOf(home)];
  const falselyIntact = [];
  let noticed = 0;
  for (const key of [undefined, ...sound.keys()].filter((key) => things.test(key ?? 'groups/'))) {
    if (key && world.random.chance(0.5)) await bucket.delete(key);
    else if (key) await bucket.put(key, Buffer.from(sound.get(key)).reverse());
    const owner = new SafeAudit(world.observer());
    const ann = team.member('ann', { device: 'new' });
    const readers = {
      data: () => [team.cat(), ann.cat()].map((reading) => works(reading, `${TEXT}eve ann`)),
      v: () =>
        [owner.vaults.read('v', 'a'), ann.vaults.read('v', 'a', { as: ann.as })].map((s) => works(textOf(s), 'file')),
    };
    for (const dataset of datasets) {
      const isIntact = (await owner.audit(dataset, { full: true })).verdict === 'intact';
      if (!key) expect(isIntact).toBe(true);
      if (!isIntact) noticed++;
      if ((await Promise.all(readers[dataset]())).includes(false) && isIntact) falselyIntact.push(`${dataset} ${key}`);
    }
    await resetTo(world.bucket('device-new'));
    await resetTo(home, soundHome);
    if (key) await bucket.put(key, sound.get(key));
  }
  expect(falselyIntact).toEqual([]);
  expect(noticed).toBeGreaterThan(2);
});

test('a pack that was lost before the seal, and a head that nobody signed, are not intact either', async () => {
  const team = await inUse();
  const pack = (await team.bucket.keys('packs/')).at(-1);
  const bytes = team.bucket.bytesOf(pack);
  await team.bucket.delete(pack);
  await team.owner.seal('data');
  expect(await team.owner.audit('data')).toMatchObject({
    verdict: 'inconclusive',
    problems: [{ message: expect.stringMatching(/cannot be read.*is missing.*doc recover/) }],
  });
  await team.bucket.put(pack, bytes);
  expect(await team.verdict()).toBe('intact');
  await team.bucket.put('heads/999999999990.json', Buffer.from('junk'));
  expect(await team.verdict()).toBe('inconclusive');
});

test("a group's location can be a dataset, for an auditor that cannot open it", async () => {
  const team = await inUse();
  await team.owner.seal('s3://group', { ...QUICK, exclude: ['group/documents/'] });
  await team.owner.documents.recover(DOC);
  await team.owner.groups.remove('team', ['bob']);
  await team.owner.seal('group');
  expect((await team.owner.audit('group', { full: true })).verdict).toBe('intact');
  await team.world.bucket('group').delete((await team.world.bucket('group').keys('group/heads/'))[0]);
  expect((await team.owner.audit('group')).verdict).toBe('damaged');
});
