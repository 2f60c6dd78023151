import { costed } from '../../layers/app/costed';
import { SafeAudit } from '../../layers/app/safeaudit';
import { repairFindings } from '../../layers/app/vault/repair';
import { collect } from '../support/collect';
import { BLOCK, found } from '../support/harness';
import { failure } from '../support/failure';
import { copyOf, garble, PARCEL, QUICK, resetTo, Rig, STRIPE } from './rig';

const SIZE = PARCEL + 3 * STRIPE;
const verdicts = ({ stores }) => stores.map(({ verdict }) => verdict[0] + verdict[2]).join(' ');

/** `earlier` is what the store held one write ago. */
const FAULTS = {
  down: (rig, name) => rig.outages.set(name, 'down'),
  stalled: (rig, name) => rig.outages.set(name, 'stalled'),
  emptied: (rig, name) => resetTo(rig.bucket(name)),
  'rolled back': (rig, name, earlier) => resetTo(rig.bucket(name), earlier),
  garbled: (rig, name) => garble(rig.bucket(name)),
};

describe.each([
  [4, ['st1'], Object.keys(FAULTS)],
  [7, ['st2', 'st6'], ['stalled', 'garbled']],
])('with %i stores, of which %s', (count, names, faults) => {
  test.each(faults)('are %s, reads and writes work, and repair restores the margin', async (fault) => {
    const rig = await Rig.holding({ a: 10 }, count);
    const earlier = await Promise.all(names.map((name) => copyOf(rig.bucket(name))));
    await rig.write('a', SIZE);
    for (const [i, name] of names.entries()) await FAULTS[fault](rig, name, earlier[i]);

    expect(await rig.holds('a', SIZE)).toBe(true);
    const { pending } = await rig.write('b', 100);
    expect(pending).toEqual(rig.outages.size > 0 ? names.map((name) => `s3://${name}`) : []);
    rig.outages.clear();
    const audit = await rig.safe.audit('v');
    const failing = audit.stores.filter(({ verdict }) => verdict !== 'intact').map(({ location }) => location.slice(5));
    expect([audit.verdict === 'intact', failing, audit.margin]).toEqual([false, names, 0]);

    expect(await rig.safe.vaults.repair('v')).toMatchObject({ verdict: 'intact', audit: { margin: names.length } });
    // Leaves just enough stores, the repaired ones among them.
    const others = Rig.locations(count)
      .map((location) => location.slice(5))
      .filter((name) => !names.includes(name));
    for (const name of others.slice(1)) rig.outages.set(name, 'down');
    expect([await rig.holds('a', SIZE), await rig.holds('b', 100)]).toEqual([true, true]);
  });
});

test('a write that was given up on, and wakes later, stores no other share in its place', async () => {
  const rig = await Rig.holding({});
  let wake;
  const asleep = new Promise((resolve) => (wake = resolve));
  rig.bucket('st2').before = (operation) => operation === 'put' && asleep;
  expect(await rig.write('a', 6 * PARCEL)).toMatchObject({ pending: ['s3://st2'] });
  wake();
  const { findings } = await rig.audit();
  expect([...new Set(findings.map(({ kind }) => kind))]).toEqual(['missing']);
});

test('a read that a prune overtakes reports no damage', async () => {
  const rig = await Rig.holding({ a: 6 * PARCEL });
  const chunks = rig.safe.vaults.read('v', 'a')[Symbol.asyncIterator]();
  await chunks.next();
  await rig.write('a', 1);
  await rig.safe.vaults.prune('v', { keep: 1 });
  await expect(collect({ [Symbol.asyncIterator]: () => chunks })).rejects.toMatchObject(
    failure('unavailable', /changed while it was read/),
  );
});

test.each(['states', 'heads'])("a home that has lost a vault's %s points to recover", async (part) => {
  const rig = await Rig.holding({});
  const home = rig.bucket('home');
  for (const key of await home.keys(`datasets/v/vault/${part}/`)) await home.delete(key);
  await expect(rig.keys()).rejects.toMatchObject(failure('untrusted', /vault recover v/));
});

test('a repair whose sample finds more damage goes on to prove every block', async () => {
  const rig = await Rig.holding({ a: 1, b: 1, c: 1 });
  const { datasets } = rig.workspace.config;
  // A sample of three blocks a store.
  const stores = Rig.locations().map((location) => ({ location }));
  datasets.v = { kind: 'vault', stores, ...stores[0], damage: 0.5, confidence: 0.85 };
  const store = rig.bucket('st2');
  const keys = await store.keys('02/');
  for (const key of keys) store.flipBit(key, 0);
  await rig.safe.audit('v', { keys: [keys[0]] });
  expect(await rig.safe.vaults.repair('v')).toMatchObject({ verdict: 'intact', repaired: keys.length });
});

test('past the limit, reads and writes fail and say why', async () => {
  const rig = await Rig.holding({ a: SIZE });
  for (const name of ['st1', 'st3']) rig.outages.set(name, 'down');
  await expect(rig.write('b', 1)).rejects.toMatchObject(
    failure('unavailable', /takes 3 of the stores.*Store 1: .*Store 3: /),
  );
  await garble(rig.bucket('st2'));
  await expect(rig.read('a')).rejects.toMatchObject(failure('unavailable', /takes 2 of the stores/));
  rig.outages.clear();
  for (const name of ['st1', 'st3']) await garble(rig.bucket(name));
  await expect(rig.read('a')).rejects.toMatchObject(failure('damaged', /3 stores failed/));
  expect(await rig.keys()).toEqual(['a@1']);
  expect(await rig.safe.vaults.repair('v')).toMatchObject({
    verdict: 'damaged',
    failedCount: 6,
    audit: { margin: -2 },
  });
});

test('bad blocks on every store are survived, so long as they are different blocks', async () => {
  const rig = await Rig.holding({ a: PARCEL });
  for (const n of [1, 2, 3, 4])
    rig.bucket(`st${n}`).flipBit((await rig.bucket(`st${n}`).keys(`0${n}/data/`))[0], 5 * n * BLOCK);
  expect(await rig.holds('a', PARCEL)).toBe(true);
  expect(await rig.safe.vaults.repair('v')).toMatchObject({ verdict: 'intact', repaired: 4 });
});

test('tags that every store has lost are made again', async () => {
  const rig = await Rig.holding({ a: 100 });
  for (const n of [1, 2, 3, 4])
    for (const key of await rig.bucket(`st${n}`).keys('tags/')) await rig.bucket(`st${n}`).delete(key);
  await rig.bucket('st1').delete((await rig.bucket('st1').keys('01/data/'))[0]);
  expect(await rig.safe.vaults.repair('v')).toMatchObject({ verdict: 'intact' });
  expect(await rig.holds('a', 100)).toBe(true);
});

test('a head that every store has lost is noticed, and put back from the home', async () => {
  const rig = await Rig.holding({ a: 1 });
  for (const n of [1, 2, 3, 4]) await rig.bucket(`st${n}`).delete((await rig.bucket(`st${n}`).keys(`0${n}/heads/`))[0]);
  expect(found(await rig.safe.audit('v'))).toEqual([1, 2, 3, 4].map((n) => `missing 0${n}/heads/999999999997.json`));
  expect(await rig.safe.vaults.repair('v')).toMatchObject({ verdict: 'intact', repaired: 4 });
});

describe('repairing from the findings', () => {
  const repair = (rig, limits = {}) =>
    costed(rig.workspace, 'repair', (workspace) => repairFindings(workspace, 'v', limits));

  test('fetches only the damaged blocks from the others, and from the cheapest', async () => {
    const rig = new Rig({ config: { runsIn: 'aws:eu-west-1' } });
    const regions = ['eu-west-1', 'us-east-1', 'eu-west-1', 'eu-west-1'];
    await rig.safe.vaults.create(
      'v',
      Rig.locations().map((location, i) => ({ location, region: regions[i] })),
      QUICK,
    );
    rig.workspace.here = { cloud: 'aws', region: 'eu-west-1' };
    await rig.write('a', 3 * PARCEL);
    const [first, second] = await rig.bucket('st1').keys('01/data/');
    rig.bucket('st1').flipBit(first, 7 * BLOCK);
    await rig.bucket('st1').delete(second);
    expect(verdicts(await rig.audit())).toBe('dm it it it');

    rig.fetched.clear();
    const home = await rig.bucket('home').keys('datasets/');
    expect(await repair(rig)).toMatchObject({ repaired: 2, failedCount: 0 });
    expect(Object.fromEntries(rig.fetched)).toEqual({ st1: 32 * BLOCK, st3: 33 * BLOCK, st4: 33 * BLOCK });
    expect(await rig.bucket('home').keys('datasets/')).toEqual(home);
    expect(await rig.safe.audit('v')).toMatchObject({ verdict: 'intact' });
  });

  test('stops at its budget and its deadline, and goes on from there', async () => {
    const rig = await Rig.holding({ a: 8 * PARCEL });
    for (const key of await rig.bucket('st4').keys('04/data/')) await rig.bucket('st4').delete(key);
    await rig.safe.audit('v');
    expect(await repair(rig, { deadlineMs: rig.nowMs })).toMatchObject({ repaired: 0, deferred: 8 });
    const first = await repair(rig, { budgetUsd: 0.0005 });
    expect([first.repaired > 0, first.deferred > 0, first.cost.usd <= 0.0005]).toEqual([true, true, true]);
    expect(await repair(rig, { budgetUsd: 1 })).toMatchObject({ repaired: first.deferred, deferred: 0 });
    expect(await rig.safe.audit('v')).toMatchObject({ verdict: 'intact' });
  });
});

test('two lost stores are replaced in turn, and a store in use is refused', async () => {
  const rig = await Rig.holding({ a: SIZE });
  for (const name of ['st1', 'st3']) rig.outages.set(name, 'down');
  const replace = (old, location) => rig.safe.vaults.replaceStore('v', old, location);
  await expect(replace('s3://st1', 's3://st2/inside')).rejects.toMatchObject(failure('usage', /nested/));
  await expect(replace('s3://other', 's3://new1')).rejects.toMatchObject(failure('usage', /does not name one store/));
  await rig.bucket('used').put('01/data/x', Buffer.from('x'));
  await expect(replace('1', 's3://used')).rejects.toMatchObject(failure('usage', /already holds/));

  expect(await replace('s3://st1', 's3://new1')).toMatchObject({ verdict: 'inconclusive', audit: { margin: 0 } });
  expect(await replace('3', 's3://new3')).toMatchObject({ verdict: 'intact', audit: { margin: 1 } });
  for (const name of ['st2', 'st4']) rig.outages.set(name, 'down');
  expect(await rig.holds('a', SIZE)).toBe(true);
});

test('a writer that was silent for too long loses its lock, and cannot commit over the next', async () => {
  const rig = await Rig.holding({});
  async function* slow() {
    yield Buffer.from('late');
    rig.nowMs += 60_000;
    await rig.write('a', 3, 'a', new SafeAudit(rig.workspace));
  }
  await expect(rig.safe.vaults.write('v', 'a', slow())).rejects.toMatchObject(
    failure('unavailable', /Another writer took/),
  );
  expect([await rig.keys({ versions: true }), await rig.holds('a', 3)]).toEqual([['a@1'], true]);
});

describe('recover', () => {
  test.each(['down', 'emptied', 'rolled back', 'garbled'])('finds the newest state with a store %s', async (fault) => {
    const rig = await Rig.holding({ a: 10 });
    const earlier = await copyOf(rig.bucket('st1'));
    await rig.write('a', SIZE, 'second');
    await FAULTS[fault](rig, 'st1', earlier);
    const home = await rig.otherHome();
    rig.fetched.clear();
    const recovered = await home.vaults.recover('v', ['s3://st1', 's3://st4', 's3://st2', 's3://st3']);
    expect([recovered, rig.fetched.size]).toMatchObject([{ files: 1, stores: Rig.locations() }, 0]);
    expect([await rig.holds('a', SIZE, 'second', home), await rig.keys({ versions: true }, home)]).toEqual([
      true,
      ['a@2', 'a@1'],
    ]);
    expect(verdicts(await rig.audit(home))).toMatch(/^(dm|ic) it it it$/);
    rig.outages.clear();
    expect(await rig.write('a', 1, 'third', home)).toMatchObject({ version: 3 });
    expect(await home.vaults.repair('v')).toMatchObject({ verdict: 'intact' });
  });

  test('follows stores that moved, and passes over one that was replaced', async () => {
    const rig = await Rig.holding({ a: 10 });
    await rig.safe.vaults.replaceStore('v', '2', 's3://new2');
    await resetTo(rig.bucket('moved'), await copyOf(rig.bucket('st3')));
    rig.outages.set('st3', 'down');
    const home = await rig.otherHome();
    expect(await home.vaults.recover('v', ['s3://moved', 's3://st2'])).toMatchObject({
      stores: ['s3://st1', 's3://new2', 's3://moved', 's3://st4'],
      unused: ['s3://st2'],
    });
    expect(await rig.write('b', 1, 'b', home)).toMatchObject({ pending: [] });
    expect(await rig.audit(home)).toMatchObject({ verdict: 'intact' });
  });

  test('needs the right name, and enough stores unless it is forced', async () => {
    const rig = await Rig.holding({ a: 10 });
    const home = await rig.otherHome();
    await expect(home.vaults.recover('w', Rig.locations())).rejects.toMatchObject(failure('usage', /Cannot find "w"/));
    for (const name of ['st1', 'st2']) rig.outages.set(name, 'down');
    await expect(home.vaults.recover('v', Rig.locations())).rejects.toMatchObject(failure('unavailable', /--force/));
    expect(await rig.bucket('home2').keys('datasets/')).toEqual([]);
    await home.vaults.recover('v', Rig.locations(), { force: true });
    expect(await rig.holds('a', 10, 'a', home)).toBe(true);
  });

  test('a home that has fallen behind writes and prunes nothing until it has caught up', async () => {
    const rig = await Rig.holding({ a: 10 });
    const twin = await rig.otherHome();
    await twin.vaults.recover('v', Rig.locations());
    await rig.write('b', 10, 'b', twin);
    await expect(rig.write('c', 1)).rejects.toMatchObject(failure('usage', /newer state.*vault recover/));
    await expect(rig.safe.vaults.prune('v')).rejects.toMatchObject(failure('usage', /newer state/));
    await rig.safe.vaults.recover('v', Rig.locations());
    await rig.write('c', 1);
    expect([await rig.keys(), (await rig.audit()).verdict]).toEqual([['a@1', 'b@1', 'c@1'], 'intact']);
  });
});

test('an audit that did not look at a store does not call it intact', async () => {
  const rig = await Rig.holding({ a: 10 });
  const verdictsOf = ({ stores }) => stores.map(({ verdict }) => verdict);
  const [key] = await rig.bucket('st1').keys('01/data/');
  rig.bucket('st1').flipBit(key);
  const others = ['inconclusive', 'inconclusive', 'inconclusive'];
  expect(verdictsOf(await rig.safe.audit('v', { keys: [key] }))).toEqual(['damaged', ...others]);
  expect(verdictsOf(await rig.safe.audit('v'))).toEqual(['damaged', 'intact', 'intact', 'intact']);

  rig.bucket('home').once('get', /catalog\/pages/, () => Promise.reject(new Error('A crash.')));
  expect(verdictsOf(await rig.safe.audit('v'))).toEqual(['damaged', ...others]);
});

test('a home that has lost only its heads of the vault takes them back, but no older ones', async () => {
  const rig = await Rig.holding({ a: 100 });
  const stores = ['st1', 'st2', 'st3', 'st4'].map((name) => rig.bucket(name));
  const older = await Promise.all(stores.map(copyOf));
  await rig.write('b', 100);
  const newer = await Promise.all(stores.map(copyOf));
  for (const key of await rig.bucket('home').keys('datasets/v/vault/')) await rig.bucket('home').delete(key);
  expect((await rig.audit()).problems).toMatchObject([
    { message: expect.stringMatching(/Run: safeaudit vault recover/) },
  ]);

  for (const [i, store] of stores.entries()) await resetTo(store, older[i]);
  await expect(rig.safe.vaults.recover('v', Rig.locations())).rejects.toMatchObject(failure('usage', /new home/));
  for (const [i, store] of stores.entries()) await resetTo(store, newer[i]);
  await rig.safe.vaults.recover('v', Rig.locations());
  await rig.write('c', 100);
  expect([await rig.keys(), (await rig.audit()).verdict]).toEqual([['a@1', 'b@1', 'c@1'], 'intact']);
});
