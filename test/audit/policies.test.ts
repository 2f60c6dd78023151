import { setImmediate as nextTurn } from 'node:timers/promises';
import { StoreError } from '../../layers/storage/store';
import { collect } from '../support/collect';
import { BLOCK, DAY, found, Harness, objectsOf, ONE_BLOCK_SAMPLE, refuse, SMALL_SAMPLE } from '../support/harness';

describe('expiry', () => {
  const sealed = () =>
    Harness.sealed(
      { 'logs/a': 30 * BLOCK, kept: 4 * BLOCK },
      { dataset: { expire: [{ prefix: 'logs/', after: '30d' }] } },
    );

  test('excuses only objects under its prefix that are old enough, and seal then removes them', async () => {
    const h = await sealed();
    h.nowMs += 30 * DAY;
    await h.data.delete('logs/a');
    await h.data.delete('kept');
    const result = await h.audit();
    expect(found(result)).toEqual(['missing kept']);
    expect(result.expired).toBe(1);
    expect(await h.seal()).toMatchObject({ removed: 1, objects: 1 });
  });

  test('is confirmed for many objects at once, and one that cannot be looked at stops no seal', async () => {
    const h = await Harness.sealed(objectsOf(9, 0), { dataset: { expire: [{ prefix: 'k', after: '30d' }] } });
    h.nowMs += 30 * DAY;
    for (const key of await h.data.keys()) await h.data.delete(key);
    await h.write('new', 1);
    const stat = h.data.stat.bind(h.data);
    let [inFlight, most] = [0, 0];
    h.data.stat = async (key) => {
      most = Math.max(most, ++inFlight);
      await nextTurn();
      inFlight--;
      if (key === 'k0003') throw new StoreError('unreachable', 'Denied.');
      return stat(key);
    };
    expect(await h.seal()).toMatchObject({ removed: 8, sealed: 1, failed: [{ key: 'k0003', reason: 'unreadable' }] });
    expect(most).toBeGreaterThan(1);
  });

  test('does not excuse an early loss, even once its age has come', async () => {
    const h = await sealed();
    h.nowMs += 29 * DAY;
    await h.data.delete('logs/a');
    expect(found(await h.audit())).toEqual(['missing logs/a']);
    h.nowMs += 2 * DAY;
    expect((await h.seal()).removed).toBe(0);
    expect(found(await h.audit())).toEqual(['missing logs/a']);
  });

  test('does not excuse damage, and spends no sample on what may be gone', async () => {
    const h = await sealed();
    h.nowMs += 30 * DAY;
    h.data.flipBit('logs/a');
    await h.audit(SMALL_SAMPLE);
    expect(h.takeChallenged().map((block) => block.slice(0, 4))).toEqual(['kept', 'kept', 'kept']);
    expect(found(await h.audit({ full: true }))).toEqual(['corrupt logs/a']);
  });

  test('during the audit is excused, and counted', async () => {
    const h = await sealed();
    h.nowMs += 30 * DAY;
    h.data.once('read', /logs/, () => h.data.delete('logs/a'));
    expect(await h.audit({ full: true })).toMatchObject({ verdict: 'intact', expired: 1, provedBlocks: 4 });
  });
});

describe('onChange: reseal', () => {
  const sealed = () => Harness.sealed({ a: BLOCK, b: BLOCK }, { dataset: { onChange: 'reseal' } });

  test('takes a change as waiting to be sealed, and is noted in the receipt', async () => {
    const h = await sealed();
    await h.write('a', 7);
    const result = await h.audit();
    expect(h.receiptOf(result)).toMatchObject({ verdict: 'intact', unsealed: 1, policy: { onChange: 'reseal' } });
    expect((await h.seal()).resealed).toBe(1);
    expect(await h.audit()).toMatchObject({ verdict: 'intact', unsealed: 0, provedBytes: BLOCK + 7 });
  });

  test('counts a change made during the audit', async () => {
    const h = await sealed();
    h.data.once('read', /a/, () => h.write('a', BLOCK, 'edit'));
    expect(await h.audit()).toMatchObject({ verdict: 'intact', unsealed: 1 });
  });

  test('excuses neither rot nor loss, and an overwrite does not close a finding', async () => {
    const h = await sealed();
    h.data.flipBit('a');
    await h.data.delete('b');
    expect(found(await h.audit())).toEqual(['corrupt a', 'missing b']);
    await h.write('a', BLOCK, 'cover-up');
    expect((await h.seal()).resealed).toBe(0);
    expect(found(await h.audit())).toEqual(['changed a', 'missing b']);
  });

  test("does not let a prover's word clear blocks that it stalled on", async () => {
    const h = await sealed();
    h.data.flipBit('a');
    await h.audit({ cheats: { prove: refuse } });
    const object = { ...(await h.data.stat('a')), version: 'invented' };
    const entries = [object, await h.data.stat('b')];
    for (const cheats of [
      { list: () => ({ entries, more: false }) },
      { stat: () => ({ sightings: [{ state: 'present', object }] }) },
    ]) {
      expect(await h.audit({ cheats })).toMatchObject({ verdict: 'inconclusive', unproved: [{ key: 'a' }] });
    }
    expect(found(await h.audit())).toEqual(['corrupt a']);
  });
});

describe('patterns', () => {
  test('choose what is sealed, and what counts as unsealed', async () => {
    const h = await Harness.sealed(
      { 'a.jpg': 1, 'tmp/b.jpg': 1, 'c.txt': 1 },
      { dataset: { include: '*.jpg', exclude: 'tmp/' } },
    );
    expect((await collect(h.safe.list())).map(({ key }) => key)).toEqual(['a.jpg']);
    expect(await h.audit()).toMatchObject({ verdict: 'intact', unsealed: 0 });
  });

  test('never exempt what is already sealed', async () => {
    const h = await Harness.sealed({ a: 1 });
    h.workspace.config.datasets.data.exclude = ['a'];
    await h.seal();
    await h.data.delete('a');
    expect(found(await h.audit())).toEqual(['missing a']);
  });
});

describe('an archive age', () => {
  async function archived() {
    const h = await Harness.sealed({ old: 2 * BLOCK }, { dataset: { archiveAfter: '90d' } });
    h.nowMs += 90 * DAY;
    await h.write('young', BLOCK);
    await h.seal();
    return h;
  }

  test('gives older objects a roll call only', async () => {
    const h = await archived();
    h.data.fail('read', /old/, 'offline');
    expect(await h.audit({ full: true })).toMatchObject({ verdict: 'intact', archived: 1, provedBlocks: 1 });
    await h.data.delete('old');
    expect(found(await h.audit())).toEqual(['missing old']);
  });

  test("comes from the catalog, not from the prover's word", async () => {
    const h = await archived();
    Object.assign(await h.data.stat('young'), { modifiedMs: 0, storageClass: 'GLACIER' });
    h.data.fail('read', /./, 'offline');
    expect(await h.audit()).toMatchObject({ verdict: 'inconclusive', unproved: [{ key: 'young', reason: 'offline' }] });
  });

  test('exempts neither a new version nor an audit of that key', async () => {
    const h = await archived();
    expect((await h.audit({ keys: ['old'] })).provedBlocks).toBe(2);
    await h.write('old', 2 * BLOCK, 'ransomware');
    expect(found(await h.audit(ONE_BLOCK_SAMPLE))).toEqual(['changed old']);
  });
});

test('sealWithin makes an audit inconclusive once a new object has waited longer', async () => {
  const h = await Harness.sealed({ a: 1 }, { dataset: { sealWithin: '2d' } });
  await h.write('new', 1);
  h.nowMs += DAY;
  expect((await h.audit()).verdict).toBe('intact');
  h.nowMs += DAY;
  expect(await h.audit()).toMatchObject({ verdict: 'inconclusive', problems: [{ reason: 'unsealed' }] });
  await h.seal();
  expect((await h.audit()).verdict).toBe('intact');
});
