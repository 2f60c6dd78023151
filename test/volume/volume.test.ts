import {
  closeSync,
  openSync,
  readdirSync,
  readFileSync,
  statSync,
  utimesSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { sumOf } from '../../layers/base/lists';
import { BLOCK, contentOf } from '../support/harness';
import { changed, STORED_BLOCK, VolumeRig } from './support';

const ORIGINAL = contentOf('volume', 9 * BLOCK + 100);
const usage = (message: RegExp) => ({ code: 'usage', message: expect.stringMatching(message) });

test('a push sends only what changed, and the file may grow, shrink and be empty', async () => {
  const rig = await VolumeRig.holding();
  expect(await rig.pull()).toHaveLength(0);
  const edited = changed(ORIGINAL, 2, 5);
  const steps: [Buffer, changedBlocks: number][] = [
    [ORIGINAL, 10],
    [edited, 2],
    [Buffer.concat([edited, contentOf('more', BLOCK)]), 2],
    [edited.subarray(0, 8 * BLOCK), 0],
    [Buffer.concat([edited.subarray(0, 8 * BLOCK), Buffer.alloc(3 * BLOCK)]), 3],
    [edited.subarray(0, 10), 1],
    [Buffer.alloc(0), 1],
  ];
  for (const [i, [content, changedBlocks]] of steps.entries()) {
    const pushed = await rig.push(content);
    expect(pushed).toMatchObject({ version: i + 2, sizeBytes: content.length, changedBlocks });
    await rig.expectToHold(content);
  }
  expect(await rig.verdict()).toBe('intact');
  expect(await rig.push(Buffer.alloc(0))).toMatchObject({ version: steps.length + 1, changedBlocks: 0 });
});

test('blocks of zeros take no room', async () => {
  const sparse = changed(Buffer.alloc(500 * BLOCK), 250);
  const rig = await VolumeRig.holding(sparse);
  expect((await rig.volumes.status('db')).storedBytes).toBe(4 * STORED_BLOCK);
  await rig.expectToHold(sparse);
});

test('commits at byte offsets behave as a buffer does, and leave nothing superseded', async () => {
  const offset = fc.oneof(
    fc.nat(12 * BLOCK),
    fc.nat(12).map((block) => block * BLOCK),
  );
  const write = fc.record({ offset, length: fc.oneof(fc.nat(3 * BLOCK), fc.constant(BLOCK)), fill: fc.nat(2) });
  const commit = fc.record({
    writes: fc.array(write, { maxLength: 3 }),
    sizeBytes: fc.option(offset, { nil: undefined, freq: 2 }),
  });
  const rig = await VolumeRig.holding();
  const volume = await rig.volumes.open('db');
  let model = Buffer.alloc(0);
  const resize = (sizeBytes: number) => (model = Buffer.concat([model], sizeBytes));

  for (const [{ writes, sizeBytes }, from] of fc.sample(fc.tuple(commit, offset), 60)) {
    const batch = writes.map(({ offset, length, fill }) => ({ offset, bytes: Buffer.alloc(length, fill) }));
    await volume.commit(batch, { sizeBytes });
    for (const { offset, bytes } of batch.filter(({ bytes }) => bytes.length > 0))
      resize(Math.max(model.length, offset + bytes.length)).set(bytes, offset);
    resize(sizeBytes ?? model.length);

    expect(await volume.size()).toBe(model.length);
    expect((await volume.read(0, 2 ** 40)).compare(model)).toBe(0);
    expect((await volume.read(from, 5000)).compare(model.subarray(from, from + 5000))).toBe(0);
    const { runs, storedBytes } = await rig.volumes.status('db');
    expect(storedBytes).toBeLessThanOrEqual(4 * BLOCK * Math.max(1, Math.ceil(model.length / BLOCK)));
    expect(await rig.data.keys()).toEqual(runs.map(({ key }) => key));
    expect(await rig.tags.keys('packs/')).toHaveLength(runs.length);
    expect(await rig.home.keys('datasets/db/volume/')).toHaveLength(runs.length + 1);
  }
});

test('overlapping commits keep their order, and another handle reads the newest', async () => {
  const rig = await VolumeRig.holding(ORIGINAL);
  const [writer, reader] = [await rig.volumes.open('db'), await rig.volumes.open('db')];
  await reader.read(0, 4);
  await Promise.all([writer.write(0, Buffer.from('aaaa')), writer.write(1, Buffer.from('bb')), writer.resize(3)]);
  expect(String(await reader.read(0, 10))).toBe('abb');
});

test('the owner downloads no block while the store side merges', async () => {
  const rig = await VolumeRig.holding(contentOf('larger', 20 * BLOCK));
  const honest = await rig.honestMerger();
  const volume = await rig.volumes.open('db');
  for (const block of [0, 1, 2]) await volume.write(block * BLOCK, contentOf('new', BLOCK));
  const prover = await rig.distantProver();

  const pushed = await rig.push(changed(await rig.pull(), 3), { merger: honest, prover });
  expect((await rig.runs()).map((key) => rig.dataBlocksOf(key))).toEqual([20, 4]);
  expect(pushed.cost.bytesRead).toBeLessThan(2 * BLOCK);
});

test('the home shows no checksum in the clear', async () => {
  const rig = await VolumeRig.holding(Buffer.alloc(40 * BLOCK, 1));
  const [key] = await rig.home.keys('datasets/db/volume/records/');
  const stored = Buffer.from(rig.home.bytesOf(key));
  // Equal blocks have equal checksums.
  expect(stored.indexOf(stored.subarray(100, 108), 101)).toBe(-1);
});

test('a file that changes during a push is refused, even if its time is put back', async () => {
  const rig = await VolumeRig.holding(ORIGINAL);
  const path = join(rig.folder, 'busy');
  writeFileSync(path, changed(ORIGINAL, 1));
  utimesSync(path, 1000, 1000);
  const onProgress = (done: number) => {
    const descriptor = openSync(path, 'r+');
    if (done > 0) writeSync(descriptor, 'torn', 5);
    closeSync(descriptor);
    utimesSync(path, 1000, 1000);
  };
  await expect(rig.volumes.push('db', path, { onProgress })).rejects.toMatchObject(usage(/changed while it was read/));
  await rig.expectToHold(ORIGINAL);
});

test('a pull that a writer overtakes gives the newer version, whole', async () => {
  const rig = await VolumeRig.holding(ORIGINAL);
  const middle = changed(ORIGINAL, 4);
  await rig.push(middle);
  const newest = changed(middle, 4, 6)
    .fill(0, 0, 2 * BLOCK)
    .subarray(0, 8 * BLOCK + 1);
  rig.data.once('read', new RegExp((await rig.runs())[1]), () => rig.push(newest, { full: true }));
  await rig.expectToHold(newest);
});

test('an audit that a writer overtakes raises no alarm', async () => {
  const rig = await VolumeRig.holding(ORIGINAL);
  await rig.push(changed(ORIGINAL, 4));
  rig.data.once('read', /^runs/, () => rig.push(changed(ORIGINAL, 5)));
  expect(await rig.verdict()).toBe('intact');
  rig.data.once('read', /^runs/, () => rig.push(ORIGINAL, { full: true }));
  expect((await rig.safe.audit('db')).problems).toMatchObject([{ message: expect.stringMatching(/Audit it again/) }]);
});

test('a repair that a writer overtakes reports no loss', async () => {
  const rig = await VolumeRig.holding(ORIGINAL);
  rig.data.once('read', /^runs/, () => rig.push(ORIGINAL, { full: true }));
  expect(await rig.volumes.repair('db')).toMatchObject({ version: 3, repaired: [] });
});

test.each<[string, (rig: VolumeRig, key: string) => unknown]>([
  ['is gone', (rig, key) => rig.data.delete(key)],
  ['was cut short', (rig, key) => rig.data.put(key, rig.blockOf(key, 0))],
  ['failed an audit', (rig, key) => (rig.data.bytesOf(key).fill(1), rig.verdict())],
])('a push sends again what it had in a run that %s', async (_, harm) => {
  const rig = await VolumeRig.holding(ORIGINAL);
  const latest = changed(ORIGINAL, 4).fill(0, 0, 2 * BLOCK);
  await rig.push(latest);
  const [, newest] = await rig.runs();
  await harm(rig, newest);
  expect(await rig.push(latest)).toMatchObject({ changedBlocks: 3, repaired: [newest] });
  await rig.expectToHold(latest);
  expect(await rig.verdict()).toBe('intact');
});

test('volumes can share a location with each other and with other files', async () => {
  const rig = await VolumeRig.holding(ORIGINAL);
  await rig.data.put('runs/notes.txt', Buffer.from('mine'));
  await rig.volumes.create('other', 's3://data', { blockSize: '4KiB' });
  const other = await rig.volumes.open('other');
  for (const text of ['one', 'two', 'three']) await other.write(0, Buffer.from(text));
  await rig.expectToHold(ORIGINAL);
  expect(await rig.data.keys('runs/notes')).toHaveLength(1);
  expect((await rig.volumes.list()).map(({ name }) => name)).toEqual(['db', 'other']);
});

test('a store that refuses deletes still takes commits, and is cleaned later', async () => {
  const rig = await VolumeRig.holding(ORIGINAL);
  rig.data.fail('delete', /./);
  expect((await rig.push(changed(ORIGINAL, 1), { full: true })).notCleaned).toMatch(/unreachable/);
  rig.data.before = undefined;
  await rig.push(changed(ORIGINAL, 1));
  expect(sumOf(await rig.data.keys(), (key) => rig.dataBlocksOf(key))).toBe(10);
});

test('mistakes are refused, and change nothing', async () => {
  const rig = await VolumeRig.holding(ORIGINAL);
  const { volumes, folder } = rig;
  const volume = await volumes.open('db');
  writeFileSync(join(folder, 'file'), 'kept');
  const mistakes: [() => Promise<unknown>, RegExp][] = [
    [() => volumes.create('DB', 's3://data'), /already a dataset/],
    [() => volumes.create('a/b', 's3://data'), /a name has/],
    [() => volumes.create('x', 's3://data', { blockSize: '1MiB' }), /4KiB to 256KiB/],
    [() => volumes.create('x', join(folder, 'file')), /not a folder/],
    [() => volumes.create('x', 's3://home/inside'), /SafeAudit's own/],
    [() => volumes.push('db', join(folder, 'absent')), /no such file/],
    [() => volumes.push('db', folder), /not a regular file/],
    [() => volumes.pull('db', folder), /not a file that can be written/],
    [() => volumes.pull('db', '-'), /not a file that can be written/],
    [() => volumes.pull('nothing', join(folder, 'file')), /no volume called/],
    [() => volume.read(-1, 1), /An offset cannot be -1/],
    [() => volume.write(0.5, Buffer.alloc(1)), /An offset/],
    [() => volume.write(0, 'text' as never), /Buffer/],
    [() => volume.write(2 ** 32, Buffer.alloc(1)), /holds at most 4 GiB/],
    [() => volume.resize(NaN), /A size/],
    [() => rig.safe.seal('s3://data', { name: 'x', blockSize: STORED_BLOCK }), /power of two/],
  ];
  for (const [mistake, message] of mistakes) await expect(mistake()).rejects.toMatchObject(usage(message));
  expect(await volumes.list()).toMatchObject([{ name: 'db', version: 2 }]);
  expect(readdirSync(folder).sort()).toEqual(['file', 'in']);
  expect(String(readFileSync(join(folder, 'file')))).toBe('kept');
});

test('a pull keeps a private file private', async () => {
  const rig = await VolumeRig.holding(ORIGINAL);
  writeFileSync(join(rig.folder, 'out'), '', { mode: 0o600 });
  await rig.pull();
  expect(statSync(join(rig.folder, 'out')).mode & 0o777).toBe(0o600);
});
