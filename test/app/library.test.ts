/** The library as a long-running program uses it. */
import { createReadStream } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SafeAudit } from '../../layers/app';
import { ThreadLoan } from '../../layers/app/threads';
import { bytesOf } from '../../layers/app/user-files';
import { collect } from '../support/collect';
import { Shell } from '../support/command';
import { Harness, objectsOf } from '../support/harness';

test('open instances share their threads, until the last gives them back', async () => {
  const [first, second] = [new ThreadLoan(0), new ThreadLoan(0)];
  const { engine } = first.take();
  expect(second.take().engine).toBe(engine);
  await first.giveBack();
  await first.giveBack();
  await expect(engine.publicKey(Buffer.alloc(32, 1))).resolves.toMatch(/^[0-9a-f]+$/);
  await second.giveBack();
  await expect(engine.publicKey(Buffer.alloc(32, 1))).rejects.toThrow(/closed/);
});

test('an audit after close is a whole one', async () => {
  const shell = new Shell().write({ 'data/a': 'one' });
  const safe = await SafeAudit.open({ home: shell.path('home'), threads: 0 });
  await safe.seal(shell.path('data'), { blockSize: '4KiB' });
  await safe.close();
  expect(await safe.audit()).toMatchObject({ verdict: 'intact', provedBlocks: 1 });
});

test.each(['/srv/home', { hom: '/srv/home' }])('open(%j) does not fall back on the default home', async (options) => {
  await expect(SafeAudit.open(options as never)).rejects.toMatchObject({ code: 'usage' });
});

test('a call by name makes no more requests in a home with many datasets', async () => {
  const h = await Harness.sealed({ a: 1 });
  const requests = async () => (await h.safe.get('data', 'a', new Shell().path('a'))).cost.requests;
  const withOne = await requests();
  for (let i = 0; i < 20; i++) await h.home.put(`datasets/other${i}/file`, Buffer.from('x'));
  expect(await requests()).toBe(withOne);
});

test("a group's spoilt record hides no dataset", async () => {
  const h = await Harness.sealed({ a: 1 });
  await h.home.put('groups/team.json', Buffer.from('{'));
  expect(await h.safe.overview()).toMatchObject({ datasets: [{ objects: 1 }], error: expect.stringContaining('team') });
  expect((await h.safe.overview('data')).error).toBeUndefined();
});

test('puts at once share their commits, and so do not race', async () => {
  const h = await Harness.sealed({ a: 1 });
  const file = new Shell().write({ file: 'one' }).path('file');
  const put = h.home.put.bind(h.home);
  const headsTried: string[] = [];
  h.home.put = async (key, ...rest) => {
    if (key.includes('/heads/')) await sleep(50, headsTried.push(key));
    return put(key, ...rest);
  };
  await Promise.all(Object.keys(objectsOf(20)).map((key) => h.safe.put('data', file, key)));
  expect(headsTried).toEqual([...new Set(headsTried)]);
  expect(await h.audit({ full: true })).toMatchObject({ verdict: 'intact', objects: 21 });
});

test("a stream that fails before it is read fails its reader, and not the caller's process", async () => {
  const content = bytesOf(createReadStream(new Shell().path('missing')));
  await sleep(50);
  await expect(collect(content as AsyncIterable<Uint8Array>)).rejects.toMatchObject({ code: 'ENOENT' });
  await expect(collect(bytesOf('text' as never) as AsyncIterable<Uint8Array>)).rejects.toMatchObject({ code: 'usage' });
});
