import { Home } from '../../layers/app/home';
import { collect } from '../support/collect';
import { BLOCK, found, Harness, objectsOf, refuse } from '../support/harness';

const SIZES = { a: 2 * BLOCK, b: BLOCK };

describe('sealing never blesses a change', () => {
  test('it enters new keys only', async () => {
    const h = await Harness.sealed(SIZES);
    await h.write('a', SIZES.a, 'ransomware');
    await h.data.delete('b');
    await h.write('c', 5);
    expect(await h.seal()).toMatchObject({ sealed: 1, changed: 1, resealed: 0, removed: 0, objects: 3 });
    expect(found(await h.audit())).toEqual(['changed a', 'missing b']);
  });

  test('also when it merges after a lost race', async () => {
    const h = await Harness.sealed(SIZES);
    await h.write('new', BLOCK, 'ransomware');
    await h.write('ours', 5);
    h.home.once('put', /catalog\/heads/, async () => {
      await h.write('new', BLOCK);
      await h.seal({ exclude: ['ours'] });
      await h.write('new', BLOCK, 'ransomware');
    });
    expect(await h.seal()).toMatchObject({ sealed: 1, objects: 4 });
    expect(found(await h.audit())).toEqual(['changed new']);
  });

  test('an object that changes while it is read is left out, and reported', async () => {
    const h = await Harness.sealed({});
    await h.write('a', BLOCK);
    h.data.once('read', /a/, () => h.write('a', BLOCK, 'other'));
    expect(await h.seal()).toMatchObject({ sealed: 0, failed: [{ key: 'a', reason: 'changing' }] });
    expect(await h.seal()).toMatchObject({ sealed: 1, failed: [] });
  });
});

describe('sealing', () => {
  test('writes tags, then pages, then the head', async () => {
    const h = await Harness.sealed({});
    await h.write('a', BLOCK);
    const writes = [];
    h.tags.before = h.home.before = (operation, key) =>
      operation === 'put' && writes.push(/packs|pages|heads/.exec(key)[0]);
    await h.seal();
    expect(writes).toEqual(['packs', 'pages', 'heads']);
  });

  test('keeps what came before a failed shard, and a rerun goes on', async () => {
    const h = await Harness.sealed({}, { sealLimits: { shardPieces: 2 } });
    for (const key of Object.keys(objectsOf(6))) await h.write(key, 10);
    h.data.before = (_, key) => key === 'k0004' && refuse();
    await expect(h.seal()).rejects.toThrow(/run it again/);
    h.data.before = undefined;
    expect(await h.seal()).toMatchObject({ alreadySealed: 4, sealed: 2 });
    expect(await h.audit()).toMatchObject({ verdict: 'intact', provedBlocks: 6 });
  });

  test('with nothing new, writes nothing', async () => {
    const h = await Harness.sealed(SIZES);
    h.tags.fail('put', /./);
    h.home.fail('put', /./);
    expect(await h.seal()).toMatchObject({ sealed: 0, alreadySealed: 2 });
  });

  test('leaves out an object that the catalog could not read back', async () => {
    const h = await Harness.sealed(SIZES);
    await h.write('odd', 0);
    Object.assign(await h.data.stat('odd'), { version: 'v'.repeat(300) });
    expect(await h.seal()).toMatchObject({ objects: 2, failed: [{ key: 'odd' }] });
    expect(await collect(h.safe.list())).toHaveLength(2);
  });
});

describe('accept', () => {
  test('seals what was reported, forgets what is gone, and records the reason', async () => {
    const h = await Harness.sealed(SIZES);
    await h.write('a', 5);
    await h.data.delete('b');
    await h.audit();
    expect(await h.accept({ all: true, reason: 'tidied' })).toMatchObject({ resealed: 1, removed: 1, objects: 1 });
    expect(await collect(h.safe.findings())).toEqual([]);
    expect(await h.audit()).toMatchObject({ verdict: 'intact', provedBytes: 5 });
    expect((await h.safe.history()).acceptances).toMatchObject([
      {
        reason: 'tidied',
        objects: [
          { key: 'a', kind: 'changed' },
          { key: 'b', kind: 'missing' },
        ],
      },
    ]);
  });

  test('takes only the keys that it is given', async () => {
    const h = await Harness.sealed(SIZES);
    h.data.flipBit('a');
    h.data.flipBit('b');
    await h.audit();
    await h.accept({ keys: ['a'] });
    expect(found(await h.audit())).toEqual(['corrupt b']);
  });

  test('pins the version that was reported', async () => {
    const h = await Harness.sealed(SIZES);
    await h.write('a', 5, 'meant');
    await h.data.delete('b');
    await h.audit();
    await h.write('a', 5, 'ransomware');
    await h.write('b', BLOCK, 'ransomware');
    const report = await h.accept();
    expect(report).toMatchObject({ resealed: 0, removed: 0 });
    expect(report.failed.map(({ reason }) => reason)).toEqual(['not-as-reported', 'not-as-reported']);
  });

  test('pins that version while it reads, too', async () => {
    const h = await Harness.sealed(SIZES);
    await h.write('a', 5, 'meant');
    await h.audit();
    h.data.once('read', /a/, () => h.write('a', 5, 'ransomware'));
    expect(await h.accept()).toMatchObject({ resealed: 0, failed: [{ key: 'a', reason: 'changing' }] });
  });

  test.each([
    [{ keys: ['a'] }, /no open finding/],
    [{ all: true, reason: ' ' }, /say why/],
    [{}, /either/],
    [{ all: true, keys: ['a'] }, /either/],
  ])('refuses %j', async (options, message) => {
    const h = await Harness.sealed({ a: 1 });
    await expect(h.accept(options)).rejects.toMatchObject({ code: 'usage', message: expect.stringMatching(message) });
  });

  test('gives up on unproved blocks only when asked, and blesses no change by it', async () => {
    const h = await Harness.sealed(SIZES);
    await h.write('a', SIZES.a, 'ransomware');
    await h.audit({ cheats: { prove: refuse } });
    expect((await h.accept()).released).toBe(0);
    expect((await h.accept({ all: true, unproved: true })).released).toBe(2);
    expect(await collect(h.safe.unproved())).toEqual([]);
    expect(found(await h.audit())).toEqual(['changed a']);
  });
});

describe('mending', () => {
  async function withLostTags() {
    const h = await Harness.sealed({ a: 2 * BLOCK });
    const records = Buffer.from(await h.recordsOf('a'));
    await h.tags.delete((await h.tags.keys('packs/'))[0]);
    expect(found(await h.audit())).toEqual(['tags-damaged a']);
    return { h, records };
  }

  test('writes the very same records, and the finding stays until an audit proves them', async () => {
    const { h, records } = await withLostTags();
    expect((await h.seal()).mended).toBe(1);
    expect(Buffer.from(await h.recordsOf('a'))).toEqual(records);
    expect(await collect(h.safe.findings())).toHaveLength(1);
    expect((await h.audit()).verdict).toBe('intact');
  });

  test.each(['seal', 'accept'])(
    'by %s: tags that do not match never reach the store, and the object is corrupt',
    async (verb) => {
      const { h } = await withLostTags();
      h.data.flipBit('a');
      expect(await h[verb]()).toMatchObject({ mended: 0, resealed: 0, failed: [{ key: 'a', reason: 'corrupt' }] });
      expect(await h.tags.keys('packs/')).toEqual([]);
      expect(found(await h.audit())).toEqual(['corrupt a']);
    },
  );

  test('works once the content is back', async () => {
    const { h } = await withLostTags();
    h.data.flipBit('a');
    await h.seal();
    await h.audit();
    await h.write('a', 2 * BLOCK);
    expect((await h.seal()).mended).toBe(1);
    expect((await h.audit()).verdict).toBe('intact');
  });
});

test('a seal reaches the tag store as it is configured, in a region of its own', async () => {
  const h = await Harness.sealed({ a: 1 }, { dataset: { region: 'eu-west-1', tagRegion: 'us-east-2' } });
  expect((await h.open()).heads.catalog.body.settings.tags).toEqual({ location: 's3://tags', region: 'us-east-2' });
});

test('sealing a dataset by its name does not go through the others', async () => {
  const h = await Harness.sealed({ a: 1 });
  const listing = jest.spyOn(Home.prototype, 'datasetNames');
  await h.seal();
  await h.safe.seal('s3://data', { name: 'data' });
  expect(listing).not.toHaveBeenCalled();
  listing.mockRestore();
});
