import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import fc from 'fast-check';
import { anyKey, byBytes } from '../support/arbitraries';
import { collect } from '../support/collect';
import { Shell } from '../support/command';
import { contentOf } from '../support/harness';
import { failure } from '../support/failure';
import { copyOf, garble, PARCEL, QUICK, Rig, STRIPE } from './rig';

test('any range of a file is read, wherever the stripes and parcels are cut', async () => {
  const size = 2 * PARCEL + 5;
  const rig = await Rig.holding({ before: 7, big: size, empty: 0 });
  const content = contentOf('big', size);
  const nearEdge = fc.tuple(fc.constantFrom(0, STRIPE, PARCEL, 2 * PARCEL), fc.integer({ min: -2, max: 2 }));
  const position = fc.oneof(
    fc.nat(size),
    nearEdge.map(([edge, by]) => Math.max(0, edge + by)),
  );
  await fc.assert(
    fc.asyncProperty(position, position, async (offset, length) => {
      expect((await rig.read('big', { offset, length })).equals(content.subarray(offset, offset + length))).toBe(true);
    }),
    { numRuns: 40 },
  );
  expect(await rig.read('empty')).toHaveLength(0);
  await expect(rig.read('big', { offset: size + 1 })).rejects.toMatchObject(failure('usage', /Give a range within/));

  rig.fetched.clear();
  await rig.read('big', { offset: PARCEL + 10, length: 10 });
  expect([...rig.fetched.values()]).toEqual([4096, 4096]);
});

test('versions count up through a removal, and the old ones stay readable', async () => {
  const rig = await Rig.holding({ a: 10, 'a/b': 3 });
  await rig.write('a', 20, 'second');
  await rig.safe.vaults.remove('v', 'a');
  expect(await rig.keys()).toEqual(['a/b@1']);
  await expect(rig.read('a')).rejects.toMatchObject(failure('usage', /removed in version 3/));
  await expect(rig.safe.vaults.remove('v', 'a')).rejects.toMatchObject(failure('usage', /is a folder/));
  await expect(rig.read('a', { version: 9 })).rejects.toMatchObject(failure('usage', /no version 9/));
  expect(await rig.write('a', 1)).toMatchObject({ version: 4 });
  expect(await rig.keys({ versions: true })).toEqual(['a@4', 'a@3 removed', 'a@2', 'a@1', 'a/b@1']);
  expect(await rig.read('a', { version: 2 })).toEqual(contentOf('second', 20));
});

test('listings are in byte order, and a prefix selects exactly its keys', async () => {
  const rig = await Rig.holding({});
  const keys = [...new Set(fc.sample(anyKey, 25))].filter((key) => key.split('/').every(Boolean));
  for (const key of keys) await rig.write(key, 0);
  for (const prefix of fc
    .sample(anyKey, 25)
    .map((key) => [...key][0] ?? '')
    .filter((each) => each !== '/')) {
    const expected = keys.filter((key) => key.startsWith(prefix)).sort(byBytes);
    expect(await rig.keys({ prefix })).toEqual(expected.map((key) => `${key}@1`));
  }
});

test.each(['', '/etc/passwd', '../up', 'a//b', 'a/', 'nul\0', '\ud800', 'x'.repeat(4001)])(
  'key %# is refused',
  async (key) => {
    await expect(new Rig().write(key, 1)).rejects.toMatchObject(failure('usage', /cannot be a key/));
  },
);

test('neither the stores nor the home see a name or any content', async () => {
  const rig = await Rig.holding({});
  await rig.safe.vaults.write('v', 'secret-plan.txt', Buffer.from('attack at dawn '.repeat(999)));
  for (const bucket of ['st1', 'st2', 'st3', 'st4', 'home']) {
    const all = [...(await copyOf(rig.bucket(bucket)))]
      .map(([key, bytes]) => key + Buffer.from(bytes).toString('latin1'))
      .join();
    for (const text of ['secret-plan', 'attack at'])
      expect(all).not.toMatch(new RegExp(`${text}|${Buffer.from(text).toString('hex')}`));
  }
});

test('a stream that fails stores no version, and writers at once all land', async () => {
  const rig = await Rig.holding({});
  async function* broken() {
    yield contentOf('a', PARCEL + 1);
    throw new Error('The source broke.');
  }
  await expect(rig.safe.vaults.write('v', 'a', broken())).rejects.toThrow('The source broke.');
  const written = await Promise.all([rig.write('a', 5), rig.write('a', 5), rig.write('b', 5)]);
  expect(written.map(({ key, version }) => key + version).sort()).toEqual(['a1', 'a2', 'b1']);
  expect(await rig.audit()).toMatchObject({ verdict: 'intact', margin: 1 });
});

test("one object's writes land in the order of the calls, and their many small parcels come back together", async () => {
  const [rig, shell] = [await Rig.holding({}), new Shell()];
  const keys = [...'abcdefghij', 'a'];
  const written = await Promise.all(keys.map((key, i) => rig.write(`d/${key}`, 5, `${i}`)));
  expect(written.at(-1).version).toBe(2);
  await rig.safe.vaults.get('v', 'd', shell.path('out'));
  for (const key of keys)
    expect(readFileSync(shell.path('out', key))).toEqual(contentOf(`${keys.lastIndexOf(key)}`, 5));
});

test('a file of many parcels is committed in parts, and appears only when whole', async () => {
  const rig = await Rig.holding({});
  const chunk = contentOf('chunk', PARCEL);
  let midway;
  async function* chunks() {
    for (let i = 0; i < 257; i++) yield chunk;
    midway = [await rig.keys(), (await collect(rig.safe.list('v', { prefix: '01/data/' }))).length];
  }
  await rig.safe.vaults.write('v', 'huge', chunks());
  expect(midway).toEqual([[], 256]);
  expect(await rig.read('huge', { offset: 256 * PARCEL - 2, length: 4 })).toEqual(
    Buffer.concat([chunk.subarray(-2), chunk.subarray(0, 2)]),
  );
});

describe('folders', () => {
  test('many small files share parcels, fill several pages, and come back with their modes and times', async () => {
    const files = Object.fromEntries(
      Array.from({ length: 600 }, (_, i) => [`src/${i % 3}/${i}`, contentOf(`${i}`, i)]),
    );
    const shell = new Shell().write(files);
    chmodSync(shell.path('src/1/1'), 0o700);
    utimesSync(shell.path('src/1/1'), 1000, 2000);
    symlinkSync('1/1', shell.path('src/link'));
    const rig = await Rig.holding({});
    expect(await rig.safe.vaults.put('v', shell.path('src'))).toMatchObject({
      stored: 600,
      skipped: [{ key: 'src/link', reason: 'symlink' }],
    });
    expect(await rig.bucket('st1').keys('01/data/')).toHaveLength(1);
    expect((await rig.bucket('st1').keys('01/index/')).length).toBeGreaterThan(3);

    expect(await rig.safe.vaults.get('v', 'src/1', shell.path('out'))).toMatchObject({ files: 200 });
    for (const name of readdirSync(shell.path('out')))
      expect(readFileSync(shell.path('out', name))).toEqual(files[`src/1/${name}`]);
    const { mode, mtimeMs } = statSync(shell.path('out/1'));
    expect([mode & 0o777, mtimeMs]).toEqual([0o700, 2_000_000]);
  });

  test('sync sends what changed, and removes only below its prefix', async () => {
    const shell = new Shell().write({ 'd/same': 'a', 'd/touched': 'b', 'd/edited': 'c', 'd/gone': 'd', 'd/x': 'e' });
    const rig = await Rig.holding({ 'd-other': 1 });
    const sync = () => rig.safe.vaults.sync('v', shell.path('d'));
    utimesSync(shell.path('d/edited'), 5, 5);
    await sync();

    utimesSync(shell.path('d/touched'), 1, 1);
    writeFileSync(shell.path('d/edited'), 'C');
    // The same size and modification time as before.
    utimesSync(shell.path('d/edited'), 5, 5);
    for (const name of ['d/gone', 'd/x']) rmSync(shell.path(name));
    shell.write({ 'd/x/y': 'f' });
    expect(await sync()).toMatchObject({ stored: 2, storedBytes: 2, unchanged: 2, removed: 2 });
    expect(await rig.keys()).toEqual(['d-other@1', 'd/edited@2', 'd/same@1', 'd/touched@1', 'd/x/y@1']);

    const before = await rig.bucket('st1').keys();
    expect(await sync()).toMatchObject({ stored: 0, unchanged: 4, removed: 0 });
    expect(await rig.bucket('st1').keys()).toEqual(before);
  });

  test('a file that changes while it is read is reported, and keeps its old version', async () => {
    const shell = new Shell().write({ 'd/a': 'old', 'd/b': 'b' });
    const rig = await Rig.holding({});
    await rig.safe.vaults.sync('v', shell.path('d'));
    shell.write({ 'd/a': contentOf('a', 2 * PARCEL), 'd/b': 'new' });
    const onProgress = (done) => done === PARCEL && utimesSync(shell.path('d/a'), 1, 1);
    const { failed } = await rig.safe.vaults.sync('v', shell.path('d'), undefined, { onProgress });
    expect(failed).toEqual([{ key: 'd/a', reason: expect.stringMatching(/changed while it was read/) }]);
    expect([`${await rig.read('d/a')}`, `${await rig.read('d/b')}`]).toEqual(['old', 'new']);
  });

  test('a file that is lost leaves nothing behind, and does not keep the others back', async () => {
    const rig = await Rig.holding({ 'd/lost': 100 });
    const [share] = await rig.bucket('st1').keys('01/data/');
    await rig.write('d/kept', 100);
    for (const n of [1, 2, 3]) rig.bucket(`st${n}`).flipBit(`0${n}${share.slice(2)}`);
    const shell = new Shell().write({ old: 'as it was' });
    await expect(rig.safe.vaults.get('v', 'd', shell.path('out'))).rejects.toMatchObject(
      failure('damaged', /Wrote 1 file, and not 1 more.*"d\/lost"/),
    );
    expect(readdirSync(shell.path('out'))).toEqual(['kept']);
    await expect(rig.safe.vaults.get('v', 'd/lost', shell.path('old'))).rejects.toMatchObject(
      failure('damaged', /3 stores failed/),
    );
    expect(readFileSync(shell.path('old'), 'utf8')).toBe('as it was');
  });

  test('a name that is both a file and a folder is reported, and the rest is written', async () => {
    const rig = await Rig.holding({ 'a/b': 1, a: 2 ** 20 + 1, z: 1 });
    const out = new Shell().path('out');
    await expect(rig.safe.vaults.get('v', '/', out)).rejects.toMatchObject(
      failure('usage', /Wrote 2 files, and not 1/),
    );
    expect(readdirSync(out)).toEqual(['a', 'z']);
  });

  test('get follows no link out of its folder', async () => {
    const rig = await Rig.holding({ 'd/link/a': 1 });
    const shell = new Shell();
    for (const name of ['out', 'elsewhere']) mkdirSync(shell.path(name));
    symlinkSync('../elsewhere', shell.path('out/link'));
    await expect(rig.safe.vaults.get('v', 'd', shell.path('out'))).rejects.toThrow(/symlink/);
    expect(existsSync(shell.path('elsewhere/a'))).toBe(false);
  });
});

test('prune frees what no kept version needs, and nothing else', async () => {
  const rig = await Rig.holding({ a: PARCEL + 9, gone: 50, kept: 9 });
  await rig.write('a', 70, 'second');
  await rig.safe.vaults.remove('v', 'gone');
  await rig.bucket('st1').put(`01/data/${'0'.repeat(32)}`, Buffer.from('left by a crash'));
  await rig.bucket('st1').put('01/notes.txt', Buffer.from('not ours'));
  const shares = async () => (await rig.bucket('st1').keys('01/data/')).length;

  const before = await rig.bucket('st1').keys();
  expect(await rig.safe.vaults.prune('v', { keep: 1, dryRun: true })).toMatchObject({ versions: 2 });
  expect(await rig.bucket('st1').keys()).toEqual(before);
  expect([await rig.safe.vaults.prune('v'), await shares()]).toMatchObject([{ versions: 0 }, 5]);
  expect(await rig.read('gone', { version: 1 })).toHaveLength(50);
  expect([await rig.safe.vaults.prune('v', { keep: 1 }), await shares()]).toMatchObject([{ versions: 2 }, 2]);

  expect(await rig.keys({ versions: true })).toEqual(['a@2', 'gone@2 removed', 'kept@1']);
  expect(await rig.bucket('st1').keys('01/')).toHaveLength(2 + 2 + 1 + 1);
  expect(await rig.bucket('st1').keys('tags/packs/')).toHaveLength(2 + 2 + 1);
  expect(await rig.audit()).toMatchObject({ verdict: 'intact' });
  await garble(rig.bucket('st2'));
  expect([await rig.holds('a', 70, 'second'), await rig.holds('kept', 9)]).toEqual([true, true]);
});

test.each([
  [['s3://st1', 's3://st2', 's3://st3'], /at least 4 stores/],
  [Rig.locations(17), /at most 16/],
  [['s3://st1', 's3://st2', 's3://st3', 's3://st1/'], /named twice/],
  [['s3://st1/a/b', 's3://st2', 's3://st3', 's3://st1/a'], /are nested/],
  [['s3://st1', 's3://st2', 's3://st3', 's3://home/vault'], /SafeAudit's own/],
  [['s3://st1', 's3://st2', 's3://st3', { location: 's3://st1', endpoint: 'http://127.0.0.1:1' }], /another name for/],
  [['s3://st1', 's3://st2', 's3://st3', 's3://used'], /already holds "03\/x"/],
  [['s3://st1', 's3://st2', 's3://st3', 's3://down'], /is down/],
])('create refuses bad stores %#, and leaves nothing behind', async (stores, message) => {
  const rig = new Rig();
  await rig.bucket('used').put('03/x', Buffer.from('x'));
  rig.outages.set('down', 'down');
  await expect(rig.safe.vaults.create('v', stores, QUICK)).rejects.toMatchObject(failure('usage', message));
  expect([await rig.bucket('home').keys(), await rig.bucket('st1').keys()]).toEqual([[], []]);
});
