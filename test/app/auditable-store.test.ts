import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { MiB, sha256Hex } from '../../layers/base/bytes';
import { temporaryFolder } from '../storage/helpers';
import { collect } from '../support/collect';
import { BLOCK, contentOf, found, Harness } from '../support/harness';

const CONTENT = contentOf('a', 3 * BLOCK + 7);

async function opened(dataset = {}) {
  const h = new Harness({ dataset, home: 's3://home/own' });
  const store = await h.safe.store('data');
  const read = async (key, options?) => Buffer.concat(await collect(store.get(key, options)));
  return { h, store, read };
}

test('what is put is stored as it is, and passes an audit', async () => {
  const { h, store, read } = await opened();
  h.data.fail('read', /./);
  expect(await store.put('a', CONTENT)).toMatchObject({ checksum: `sha256:${sha256Hex(CONTENT)}` });
  await store.put('empty', Buffer.alloc(0));
  h.data.before = undefined;
  expect([Buffer.from(h.data.bytesOf('a')), await read('a'), await read('empty')]).toEqual([
    CONTENT,
    CONTENT,
    Buffer.alloc(0),
  ]);
  expect(await h.safe.audit('data', { full: true })).toMatchObject({ verdict: 'intact', provedBlocks: 4 });
});

test('a store that keeps other bytes than it was sent is found out', async () => {
  const { h, store } = await opened();
  const upload = h.data.upload.bind(h.data);
  h.data.upload = (key, ...rest) => upload(key, ...rest).finally(() => h.data.flipBit(key));
  await store.put('a', CONTENT);
  expect(found(await h.safe.audit())).toEqual(['corrupt a']);
});

test('any range gives its bytes, and fails only if it touches the bad block', async () => {
  const { h, store, read } = await opened();
  await store.put('a', CONTENT);
  h.data.flipBit('a', BLOCK + 5);
  const nearEdge = fc.tuple(fc.nat(3), fc.integer({ min: -1, max: 7 })).map(([i, by]) => Math.max(0, i * BLOCK + by));
  await fc.assert(
    fc.asyncProperty(nearEdge, nearEdge, async (offset, length) => {
      const reading = read('a', { offset, length });
      if (length > 0 && offset < 2 * BLOCK && offset + length > BLOCK)
        await expect(reading).rejects.toMatchObject({ code: 'damaged', message: expect.stringContaining('4096-8191') });
      else expect((await reading).equals(CONTENT.subarray(offset, offset + length))).toBe(true);
    }),
  );
  for (const range of [{ offset: CONTENT.length + 1 }, { offset: -1 }, { length: 0.5 }])
    await expect(read('a', range)).rejects.toMatchObject({ code: 'usage' });
});

test('a stream that reuses its buffer may span segments, and is restored without its tags', async () => {
  const { h, store, read } = await opened({ scheme: 'private' });
  const content = contentOf('large', 16 * MiB + BLOCK + 1);
  function* reusing() {
    const buffer = Buffer.alloc(1_000_003);
    for (let at = 0; at < content.length; at += buffer.length) yield buffer.subarray(0, content.copy(buffer, 0, at));
  }
  await store.put('a', reusing(), { sizeBytes: content.length });
  for (const offset of [8 * MiB - 2, 16 * MiB - 2])
    expect(await read('a', { offset, length: 5 })).toEqual(content.subarray(offset, offset + 5));

  await h.home.put('copy/a', content);
  await h.data.delete('a');
  for (const key of await h.tags.keys('packs/')) await h.tags.delete(key);
  await h.safe.audit();
  expect(await h.safe.restore('data', { from: 's3://home/copy' })).toMatchObject({ restoredCount: 1, mendedCount: 1 });
  expect(sha256Hex(await read('a'))).toBe(sha256Hex(content));
  expect(await h.safe.audit()).toMatchObject({ verdict: 'intact', provedBlocks: 4098 });
});

test.each([
  ['too few bytes', 'b', () => [CONTENT], { sizeBytes: CONTENT.length + 1 }, /that were stated/],
  ['too many bytes', 'b', () => [CONTENT, CONTENT], { sizeBytes: CONTENT.length }, /that were stated/],
  ['a stream of no stated size', 'b', () => [CONTENT], {}, /Give sizeBytes/],
  ['a stream of text', 'b', () => Readable.from(['text']), { sizeBytes: 4 }, /as bytes/],
  ['a key that is taken', 'a', () => Buffer.of(1), {}, /already in/],
  ['a key that is stored but not sealed', 'theirs', () => Buffer.of(1), {}, /already in/],
  ['a blank reason', 'a', () => Buffer.of(1), { replace: ' ' }, /Say why/],
  ['a folder as the key', 'b/', () => CONTENT, {}, /does not end in/],
  ['half a character', '\ud83d', () => CONTENT, {}, /whole characters/],
])('%s is refused, and changes no object', async (_, key, content, options, message) => {
  const { h, store } = await opened();
  await store.put('a', CONTENT);
  await h.write('theirs', 1);
  const before = await collect(h.data.list());
  await expect(store.put(key, content(), options)).rejects.toThrow(message);
  expect(await collect(h.data.list())).toEqual(before);
  expect(await collect(h.safe.list())).toHaveLength(1);
});

test('calls that overlap share commits, and those on one key keep their order', async () => {
  const { h, store, read } = await opened({ scheme: 'private' });
  // Memory answers before any other call can go on, which no real store does.
  h.home.before = () => nextTurn();
  await Promise.all(
    Array.from({ length: 40 }, (_, i) => store.put(`k${i % 20}`, Buffer.from(`${i}`), { replace: 'newer' })),
  );
  expect(String(await read('k7'))).toBe('27');
  expect((await h.open()).heads.catalog.sequence).toBeLessThan(40);
  expect((await h.safe.history()).acceptances.flatMap(({ objects }) => objects)).toHaveLength(20);
  expect(await h.safe.audit('data', { full: true })).toMatchObject({ verdict: 'intact', objects: 20 });
});

test('an object that is replaced while it is read is not called damaged', async () => {
  const { h, store, read } = await opened();
  const newer = contentOf('newer', CONTENT.length);
  await store.put('a', CONTENT);
  h.data.once('read', /a/, async () => (await h.safe.store()).put('a', newer, { replace: 'by another process' }));
  await expect(read('a')).rejects.toMatchObject({ code: 'unavailable' });
  expect(await read('a')).toEqual(newer);

  h.data.once('read', /a/, () => store.put('a', newer.subarray(1), { replace: 'by a shorter one' }));
  await expect(read('a')).rejects.toThrow(/was replaced while it was read/);

  let between;
  h.home.once('put', /catalog\/heads/, async () => (between = await read('a').catch((error) => error)));
  await store.put('a', Buffer.of(1), { replace: 'by this one' });
  expect(between).toMatchObject({ code: 'unavailable' });
});

test.each([
  ['rot in the last block', (h) => h.data.flipBit('a', 3 * BLOCK), /is not as it was sealed/],
  ['other content', (h) => h.write('a', CONTENT.length, 'other'), /is not as it was sealed/],
  ['another size', (h) => h.write('a', CONTENT.length + 1), /another size/],
  ['a missing object', (h) => h.data.delete('a'), /is missing/],
  [
    'rot with a hash to match',
    async (h) => {
      h.data.flipBit('a');
      (await h.recordsOf('a')).set(Buffer.from(sha256Hex(h.data.bytesOf('a').subarray(0, BLOCK)), 'hex'), 48);
    },
    /tags of "a" are damaged/,
  ],
])('%s leaves no file, and keeps one that was there', async (_, damage, message) => {
  const { h, store } = await opened();
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'old'), 'kept');
  await store.put('a', CONTENT);
  await damage(h);
  for (const name of ['old', 'new'])
    await expect(store.getFile('a', join(folder, name))).rejects.toMatchObject({
      code: 'damaged',
      message: expect.stringMatching(message),
    });
  expect([readdirSync(folder), readFileSync(join(folder, 'old'), 'utf8')]).toEqual([['old'], 'kept']);
});
