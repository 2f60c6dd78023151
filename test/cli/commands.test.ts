import { once } from 'node:events';
import { readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { Shell, usageError } from '../support/command';

test('a dataset from its first seal to an accepted change, as scripts see it', async () => {
  const shell = new Shell().write({ 'photos/a': 'one', 'photos/2026/b': 'two' });
  expect(await shell.seal('photos')).toMatchObject({ exit: 0, dataset: 'photos', sealed: 2 });
  expect(await shell.json('ls', '--prefix', '2026/')).toMatchObject({
    exit: 0,
    objects: [{ key: '2026/b', sizeBytes: 3 }],
  });
  expect(await shell.json('audit', '--receipt', 'good.json')).toMatchObject({
    exit: 0,
    verdict: 'intact',
    findings: [],
    provedBlocks: 2,
    totalBlocks: 2,
  });
  expect(await shell.json('verify', 'good.json')).toMatchObject({ exit: 0, authentic: true });

  shell.write({ 'photos/a': 'edited' });
  const findings = [{ key: 'a', kind: 'changed' }];
  expect(await shell.json('audit', 'photos', '--receipt', 'bad.json')).toMatchObject({
    exit: 1,
    verdict: 'damaged',
    findings,
  });
  expect(await shell.json('verify', 'bad.json')).toMatchObject({ exit: 1, authentic: true });
  shell.write({ 'forged.json': readFileSync(shell.path('bad.json'), 'utf8').replace('damaged', 'intact') });
  expect(await shell.json('verify', 'forged.json')).toMatchObject({ exit: 1, authentic: false });
  expect(await shell.json('findings')).toMatchObject({ exit: 0, findings, unproved: [] });
  expect(await shell.json('status')).toMatchObject({
    exit: 0,
    datasets: [{ openFindings: 1, lastAudit: { verdict: 'damaged' } }],
  });
  expect(await shell.json('accept', 'photos', 'a', '--reason', 'mine')).toMatchObject({ exit: 0, accepted: 1 });

  // As when a disk is not mounted.
  renameSync(shell.path('photos'), shell.path('away'));
  expect(await shell.json('audit', '--receipt', 'unsure.json')).toMatchObject({
    exit: 3,
    verdict: 'inconclusive',
    findings: [],
  });
  expect(await shell.json('verify', 'unsure.json')).toMatchObject({ exit: 3, authentic: true });
  expect(await shell.json('seal', 'away', '--name', 'photos')).toMatchObject(usageError(/--relocate/));
  expect(await shell.json('seal', 'away', '--name', 'photos', '--relocate')).toMatchObject({
    exit: 0,
    alreadySealed: 2,
  });
  expect((await shell.json('audit', '--full')).exit).toBe(0);
  const { audits, acceptances } = await shell.json('history');
  expect(audits.map(({ verdict }) => verdict)).toEqual(['intact', 'inconclusive', 'damaged', 'intact']);
  expect(acceptances).toMatchObject([{ reason: 'mine' }]);
});

test('without a name, audit takes every dataset and gives the worst verdict', async () => {
  const shell = new Shell().write({ 'one/a': '1', 'two/b': '2' });
  await shell.seal('one');
  await shell.seal('two');
  rmSync(shell.path('one/a'));
  expect(await shell.json('audit')).toMatchObject({
    exit: 1,
    findings: [{ dataset: 'one', key: 'a' }],
    datasets: [{ verdict: 'damaged' }, { verdict: 'intact' }],
  });
  shell.write({ '.safeaudit/datasets/two/ledger/heads/999999999998.json': '{}' });
  expect(await shell.json('audit', 'two')).toMatchObject({
    exit: 3,
    verdict: 'inconclusive',
    error: { code: 'untrusted' },
  });
});

test('demo detects its own damage, and leaves no home', async () => {
  const shell = new Shell();
  expect(await shell.json('demo')).toMatchObject({ exit: 0, detected: true });
  expect(readdirSync(shell.folder)).toEqual([]);
});

test.each([
  ['nonsense', /unknown command/],
  ['vault', /Name a command/],
  ['audit --nonsense', /unknown option/],
  ['audit', /no datasets/],
  ['audit --confidence 100%', /confidence/],
  ['seal', /missing required argument/],
  ['seal nowhere', /does not exist/],
  ['seal . --block-size 5000', /power of two/],
  ['verify nothing.json', /no such file/],
  ['ls', /no datasets/],
  ['accept --all', /--reason/],
  ['status --config nothing.yaml', /no such file/],
  ['key', /no identity/],
])('"%s" exits 2 with one JSON document, and creates nothing', async (line, message) => {
  const shell = new Shell();
  expect(await shell.json(...line.split(' '))).toEqual(usageError(message));
  expect(readdirSync(shell.folder)).toEqual([]);
});

test('control characters in a key never reach the terminal, and survive in JSON', async () => {
  const key = 'a\x1b[2J\nphotos: INTACT\x9b\u202e';
  const shell = new Shell().write({ [`photos/${key}`]: 'one' });
  await shell.seal('photos');
  rmSync(shell.path('photos', key));
  for (const args of [['audit'], ['ls'], ['findings'], ['audit', '--key', `${key}?`], ['findings', '--json']]) {
    const { stdout, stderr } = await shell.run(...args);
    expect(stdout + stderr).toContain('a\\u001b[2J');
    expect(stdout + stderr).not.toMatch(/[^\n -~]|^photos: INTACT/m);
  }
  expect((await shell.json('ls')).objects[0].key).toBe(key);
});

describe('serve', () => {
  const owner = new Shell();
  beforeAll(async () => {
    await owner.write({ 'photos/a': 'one' }).seal('photos', '--tag-store', 'tags');
  });

  async function auditThrough(shell, ...args) {
    const server = shell.start('serve', '--port', '0', ...args);
    const exited = once(server, 'exit');
    try {
      const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(String(await Promise.race([once(server.stdout, 'data'), exited])));
      expect(await owner.json('audit', '--prover', url, '--keys', 'kept-keys')).toMatchObject({
        exit: 0,
        provedBlocks: 1,
      });
    } finally {
      server.kill();
    }
    expect(await exited).toEqual([0, null]);
  }

  beforeAll(() => renameSync(owner.path('.safeaudit/keys'), owner.path('kept-keys')));

  test('works with the keys folder removed', () => auditThrough(owner));

  test('works with only an identity and a configuration, and makes no home', async () => {
    const prover = new Shell().write({
      'identity.json': (await owner.run('key', 'export')).stdout,
      'safeaudit.yaml': `datasets:\n  photos:\n    location: ${owner.path('photos')}\n    tagStore: ${owner.path('tags')}\n`,
    });
    await auditThrough(prover, '--identity', 'identity.json');
    expect(readdirSync(prover.folder)).toEqual(['identity.json', 'safeaudit.yaml']);
  });
});

test('a configuration with the short extension is not passed over in silence', async () => {
  const shell = new Shell().write({ 'safeaudit.yml': 'home: ./elsewhere\n' });
  expect(await shell.json('status')).toMatchObject(usageError(/safeaudit.yml is not read. Rename it/));
  expect(await shell.json('status', '--config', 'safeaudit.yml')).toMatchObject({ exit: 0 });
});
