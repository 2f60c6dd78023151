import { openGroupAs } from '../../layers/app/group/open';
import { Home } from '../../layers/app/home';
import { SafeAudit } from '../../layers/app/safeaudit';
import { openOwned } from '../../layers/app/vault/open';
import { memberKeys } from '../../layers/vault/keys';
import { MemoryStore } from '../../layers/storage/memory-store';
import { Shell } from '../support/command';
import { contentOf } from '../support/harness';
import { failure } from '../support/failure';
import { copyOf, garble, QUICK, resetTo, Rig } from './rig';

const STORES = ['st1', 'st2', 'st3', 'st4'];

/** A vault that is shared with ana and bob, and a machine that has no home. */
async function shared() {
  const rig = new Rig();
  const shell = new Shell();
  await rig.safe.groups.create('team', 's3://team');
  await rig.safe.groups.add('team', ['ana@example.com', 'bob@example.com']);
  const [ana, bob] = ['ana', 'bob'].map((name) => ({ as: shell.path(`${name}.key`) }));
  await rig.safe.groups.issue('team', 'ana@example.com', ana.as);
  await rig.safe.groups.issue('team', 'bob@example.com', bob.as);
  await rig.safe.vaults.create('v', Rig.locations(), { ...QUICK, group: 'team' });
  await rig.write('before', 100);

  const memory = new MemoryStore();
  const openStore = async (address, options) =>
    address.location.startsWith('/') ? memory : rig.workspace.openStore(address, options);
  const workspace = {
    ...rig.workspace,
    openStore,
    home: new Home(shell.path('no-home'), openStore),
    keyring: undefined,
  };
  return { rig, ana, bob, workspace, member: new SafeAudit(workspace) };
}

test('members read from the stores alone, and a removed one has no key to what is written afterwards', async () => {
  const { rig, ana, bob, workspace, member } = await shared();
  expect(await rig.read('before', bob, member)).toEqual(contentOf('before', 100));
  await rig.safe.groups.remove('team', ['bob@example.com']);
  await rig.write('after', 100);

  await expect(rig.keys(bob, member)).rejects.toMatchObject({ code: 'usage' });
  const { keys } = (await openOwned(rig.workspace, 'v')).charter;
  const bobsKeys = memberKeys(await openGroupAs(workspace, bob.as));
  expect((await Promise.allSettled(keys.map(bobsKeys))).at(-1).status).toBe('rejected');
  const newest = (await rig.bucket('st1').keys('01/index/')).map((key) =>
    Buffer.from(rig.bucket('st1').bytesOf(key)).readUInt32BE(1),
  );
  expect(newest.sort()).toEqual([0, 0, 1, 1]);

  await garble(rig.bucket('st1'));
  expect(await rig.keys(ana, member)).toEqual(['after@1', 'before@1']);
  expect(await rig.read('before', ana, member)).toEqual(contentOf('before', 100));
});

test('a member is not fooled by a store that was rolled back, nor by all of them once it has seen more', async () => {
  const { rig, ana, member } = await shared();
  const earlier = await Promise.all(STORES.map((name) => copyOf(rig.bucket(name))));
  await rig.write('after', 1);
  await resetTo(rig.bucket('st1'), earlier[0]);
  rig.outages.set('st4', 'stalled');
  expect(await rig.keys(ana, member)).toEqual(['after@1', 'before@1']);
  for (const [i, name] of STORES.entries()) await resetTo(rig.bucket(name), earlier[i]);
  await expect(rig.keys(ana, member)).rejects.toMatchObject(failure('damaged', /lost its newest state/));
});

test('members follow a replaced store, and an owner who has lost the group still reads', async () => {
  const { rig, ana, member } = await shared();
  await rig.safe.vaults.replaceStore('v', '1', 's3://new1');
  for (const name of ['st1', 'st2']) rig.outages.set(name, 'down');
  expect(await rig.keys(ana, member)).toEqual(['before@1']);
  rig.outages.clear();

  const home = await rig.otherHome();
  expect(await home.vaults.recover('v', ['s3://st3'])).toMatchObject({ group: 'team' });
  expect(await rig.holds('before', 100, 'before', home)).toBe(true);
  await expect(rig.write('after', 1, 'after', home)).rejects.toMatchObject(failure('usage', /vault share v GROUP/));
  await home.groups.create('others', 's3://others');
  await home.vaults.share('v', 'others');
  await rig.write('after', 1, 'after', home);
  await expect(rig.keys(ana, member)).rejects.toMatchObject(failure('usage', /not shared with the group "team"/));
});
