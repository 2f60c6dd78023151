/** Checksum lists as the real tools write them. */
import { execSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readManifest } from '../../layers/app/evidence/manifest';
import { MiB, sha256Hex } from '../../layers/base/bytes';
import { openStore } from '../../layers/storage/open';
import { collect } from '../support/collect';
import { Shell } from '../support/command';
import { contentOf, found, Harness } from '../support/harness';

const PLAIN_NAMES = ['a', 'sub/b c', ' lead', '*star', 'é (1) = ab', '#hash', '100%', '-'];
const ODD_NAMES = [...PLAIN_NAMES, 'new\nline', 'back\\slash', 'Icon\r', 'trail '];

function folderWith(names: string[], under = 'data'): Shell {
  return new Shell().write(Object.fromEntries(names.map((name) => [`${under}/${name}`, name])));
}

async function read(shell: Shell, list = 'list', data = 'data') {
  return Object.fromEntries(await readManifest(shell.path(list), await openStore({ location: shell.path(data) })));
}

const digestsOf = (names: string[], algorithm = 'sha256') =>
  Object.fromEntries(names.map((name) => [name, `${algorithm}:${hash(algorithm, name)}`]));

const each = (command: string) => `cd data && find . -type f -exec ${command} {} + > ../list`;
const inShell = (shell: Shell, command: string) => execSync(command, { cwd: shell.folder });

test.each([
  [each('sha256sum'), 'sha256', ODD_NAMES],
  [each('sha256sum -b'), 'sha256', ODD_NAMES],
  [each('sha256sum -z'), 'sha256', ODD_NAMES],
  [each('sha256sum --tag'), 'sha256', ODD_NAMES],
  [each('sha256sum --tag -z'), 'sha256', ODD_NAMES],
  [each('md5sum'), 'md5', ODD_NAMES],
  [each('md5sum --tag'), 'md5', ODD_NAMES],
  [each('shasum'), 'sha1', ODD_NAMES],
  [each('shasum -a 512 -b'), 'sha512', ODD_NAMES],
  [each('shasum -a 384 --tag'), 'sha384', PLAIN_NAMES],
  [each('openssl dgst -sha256'), 'sha256', PLAIN_NAMES],
  [each('openssl dgst -sha224 -r'), 'sha224', PLAIN_NAMES],
  ['find data -type f -exec sha256sum {} + > list', 'sha256', ODD_NAMES],
  ['find "$PWD/data" -type f -exec sha256sum {} + > list', 'sha256', ODD_NAMES],
  ['mv data old && find "$PWD/old" -type f -exec sha256sum {} + > list && mv old data', 'sha256', ODD_NAMES],
  ['find data -type f -exec md5sum {} + -exec sha256sum {} + > list', 'sha256', PLAIN_NAMES],
])('%s', async (command, algorithm, names) => {
  const shell = folderWith(names);
  inShell(shell, command);
  expect(await read(shell)).toEqual(digestsOf(names, algorithm));
});

test.each([
  ['a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['upper-case digits', (text) => text.replace(/^\w+/gm, (hex) => hex.toUpperCase())],
  ['comments, empty lines and no last line feed', (text) => `# made today\n\n${text.trimEnd()}`],
  ['backslashes between folders', (text) => text.replaceAll('/', '\\')],
  ['spaces at the ends of lines', (text) => text.replaceAll('\n', ' \n')],
  ['decomposed accents', (text) => text.normalize('NFD')],
])('a list with %s reads the same', async (_, change) => {
  const names = ['a', 'sub/é'];
  const shell = folderWith(names).write({
    list: change(names.map((name) => `${sha256Hex(name)}  ${name}\n`).join('')),
  });
  expect(await read(shell)).toEqual(digestsOf(names));
});

test('a long list is read whole, wherever its pieces end, and a fault in it is found by its line', async () => {
  const names = Array.from({ length: 3000 }, (_, i) => `資料 ${'é'.repeat(i % 7)}${i}`);
  const list = names.map((name) => `${sha256Hex(name)}  ${name}\r\n`).join('');
  const shell = folderWith(names.slice(0, 1));
  expect(await read(shell.write({ list }))).toEqual(digestsOf(names));
  await expect(read(shell.write({ list: `${list}total: 3000` }))).rejects.toThrow('line 3001:');
});

test('a list made on Windows, where every name has a backslash, is understood', async () => {
  const names = ['sub/a', 'sub/b'];
  const list = names.map((name) => `${sha256Hex(name)} *.\\${name.replace('/', '\\')}\r\n`).join('');
  expect(await read(folderWith(names).write({ list }))).toEqual(digestsOf(names));
});

test('a list in the folder that it covers does not accuse itself', async () => {
  const shell = folderWith(['a']).write({ 'data/SUMS': '' });
  inShell(shell, 'cd data && sha256sum * > SUMS');
  expect(await read(shell, 'data/SUMS')).toEqual(digestsOf(['a']));
});

test('a bag gives its strongest list, for the whole bag or its payload', async () => {
  const names = ['a b', 'new\nline', '50%', 'b%25c'];
  // As RFC 8493 has it, and, for the last, as bagit-python writes it: it leaves "%" alone.
  const written = ['a b', 'new%0Aline', '50%25', 'b%25c'];
  const listOf = (algorithm) => names.map((name, i) => `${hash(algorithm, name)}  data/${written[i]}\n`).join('');
  const shell = folderWith(names, 'bag/data').write({
    'bag/bagit.txt': 'bagit.txt',
    'bag/manifest-md5.txt': listOf('md5'),
    'bag/manifest-sha256.txt': listOf('sha256'),
    'bag/tagmanifest-sha256.txt': `${sha256Hex('bagit.txt')} bagit.txt\n`,
  });
  for (const list of ['bag', 'bag/bagit.txt', 'bag/manifest-sha256.txt'])
    expect(await read(shell, list, 'bag/data')).toEqual(digestsOf(names));
  expect(Object.keys(await read(shell, 'bag', 'bag')).sort()).toEqual([
    'bagit.txt',
    ...names.map((name) => `data/${name}`).sort(),
  ]);
});

test.each([
  ['cksum data/a > list', /line 1: expected/],
  ['b2sum --tag data/a > list', /line 1: expected/],
  ['shasum -a 512256 --tag data/a > list', /line 1: expected/],
  ['sha256sum data/a | iconv -t utf-16 > list', /not UTF-8/],
  [': > list', /lists no files/],
  ['mkdir list', /no BagIt bag/],
  [':', /no such file/],
  ['echo > other && sha256sum other > list', /none of those tried is in/],
  ['sha256sum data/a > list && echo > data/a && sha256sum data/a >> list', /two checksums/],
])('"%s" is refused', async (command, message) => {
  const shell = folderWith(['a']);
  inShell(shell, command);
  await expect(read(shell)).rejects.toMatchObject({ code: 'usage', message: expect.stringMatching(message) });
});

test('old rot is named and stays a finding until it is put right', async () => {
  const sizes = { empty: 0, good: 17 * MiB, rotten: 5000, gone: 1 };
  const h = new Harness({ dataset: { scheme: 'private' } });
  const lines = Object.entries(sizes).map(([key, size]) => `${sha256Hex(contentOf(key, size))}  ./${key}\n`);
  const manifest = new Shell().write({ list: lines.join('') }).path('list');
  for (const key of ['empty', 'good', 'rotten']) await h.write(key, sizes[key]);
  await h.write('unlisted', 1);
  h.data.flipBit('rotten', 4999);
  const report = await h.seal({ manifest });
  expect(report).toMatchObject({ sealed: 3, matched: 2, mismatchCount: 2 });
  expect(report.mismatch.map(({ key, reason }) => `${reason} ${key}`).sort()).toEqual([
    'mismatch rotten',
    'missing gone',
  ]);
  await h.seal();
  expect(found(await h.safe.audit())).toEqual(['corrupt rotten']);

  await h.write('rotten', sizes.rotten);
  await h.write('gone', 1);
  expect(await h.seal({ manifest })).toMatchObject({ mismatchCount: 0 });
  expect(await h.safe.audit()).toMatchObject({ verdict: 'intact', objects: 5 });
});

test('a file that differs may be accepted as it is', async () => {
  const h = new Harness();
  await h.write('a', 10);
  await h.seal({ manifest: new Shell().write({ list: `${sha256Hex('')}  a` }).path('list') });
  await h.audit();
  await h.accept();
  expect(await h.audit()).toMatchObject({ verdict: 'intact', provedBlocks: 1 });
});

test('a list that comes after the seal checks what was sealed, and fills in the checksums', async () => {
  const h = await Harness.sealed({ a: 10, b: 10, c: 10 });
  await h.write('c', 10, 'other');
  const contents = { a: contentOf('a', 10), b: contentOf('other', 10), c: contentOf('other', 10) };
  const list = Object.entries(contents).map(([key, content]) => `${sha256Hex(content)}  ${key}\n`);
  const { mismatch } = await h.seal({ manifest: new Shell().write({ list: list.join('') }).path('list') });
  expect(mismatch.map(({ key }) => key)).toEqual(['b', 'c']);
  expect((await collect(h.safe.list())).map(({ checksum }) => checksum)).toEqual([
    `sha256:${sha256Hex(contents.a)}`,
    undefined,
    undefined,
  ]);
});

test('the command exits 1 on rot, and writes a list that sha256sum checks', async () => {
  const shell = folderWith([...ODD_NAMES, 'rotten']);
  inShell(shell, each('sha256sum'));
  shell.write({ 'data/rotten': 'rot', 'data/unlisted': '' });
  expect(await shell.seal('data', '--manifest', 'list')).toMatchObject({ exit: 1, mismatch: [{ key: 'rotten' }] });
  const { stdout, stderr } = await shell.run('ls', '--format', 'sha256sum');
  expect(stderr).toMatch(/Left out 1 object/);
  shell.write({ written: stdout });
  const check = () => String(inShell(shell, 'cd data && sha256sum --strict -c ../written 2>&1'));
  expect(check().match(/: OK\n/g)).toHaveLength(ODD_NAMES.length);
  expect(await read(shell, 'written')).toEqual(digestsOf(ODD_NAMES));
});
