/** `--help` and `status` answer at once because of what they do not load. */
import { SafeAudit } from '../../layers/app/safeaudit';
import { parseConfig } from '../../layers/app/settings/config';
import { createWorkspace } from '../../layers/app/workspace';
import { Engine } from '../../layers/crypto/engine';
import { isFolder } from '../../layers/storage/location';
import { openStore } from '../../layers/storage/open';
import { dependencies } from '../../package.json';
import { createProgram } from '../../scripts/cli/program';
import { Shell } from '../support/command';
import { commandsOf } from './tree';

jest.mock('../../layers/app', () => {
  throw new Error('The library was loaded.');
});

/** Ends the command at the first such package, so that it cannot go on to call a cloud. */
function refusing(packages: RegExp): Shell {
  const env = { ...process.env, NODE_OPTIONS: '--require ./refuse.cjs' };
  return new Shell({ env }).write({
    'refuse.cjs': `const Module = require('node:module'), load = Module._load;
      Module._load = (name, ...rest) => {
        if (!${packages}.test(name)) return load(name, ...rest);
        console.error('Loaded ' + name);
        process.exit(99);
      };`,
  });
}

test.each([...commandsOf().keys()])('%s --help does not load the library', async (path) => {
  const program = createProgram();
  commandsOf(program)
    .get(path)
    .configureOutput({ writeOut: () => undefined });
  await expect(program.parseAsync([...path.split(' '), '--help'], { from: 'user' })).rejects.toMatchObject({
    code: 'commander.helpDisplayed',
  });
});

test('the built command loads only two small packages for --help', async () => {
  const heavy = Object.keys(dependencies).filter((name) => !['commander', 'pretty-bytes'].includes(name));
  const shell = refusing(new RegExp(`^(${heavy.join('|')})`));
  expect(await shell.run('vault', 'put', '--help')).toMatchObject({ code: 0, stderr: '' });
});

test('reading a home loads no cloud SDK, no curve and no thread, whatever is in the clouds', async () => {
  const shell = refusing(/aws-sdk|smithy|azure|google|jose|mcl-wasm|piscina/);
  shell.write({ 'clouds/s3/media/a': 'one', 'clouds/gs/scans/a': 'one', 'clouds/az/acme/logs/a': 'one' });
  const workspace = createWorkspace(
    parseConfig({}, 'The test'),
    { home: shell.path('.safeaudit') },
    {
      engine: new Engine({ threads: 0 }),
      // A folder stands in for each bucket.
      openStore: ({ location }, options) =>
        isFolder(location)
          ? openStore({ location }, options)
          : openStore({ location: shell.path('clouds', location.replace(':/', '')) }, { create: true }),
    },
  );
  const safe = new SafeAudit(workspace);
  const small = { blockSize: '4KiB' };
  for (const location of ['s3://media', 'gs://scans', 'az://acme/logs']) await safe.seal(location, small);
  await safe.groups.create('team', 's3://team', { partitionSize: 4 });
  const stores = ['s3://one', 'gs://two', 'az://acme/three', 's3://four'];
  await safe.vaults.create('archive', stores, { ...small, group: 'team' });
  await safe.volumes.create('db', 'gs://runs', small);
  await safe.audit('archive');
  shell.write({ 'safeaudit.yaml': 'datasets: { later: { location: "s3://later", profile: other } }' });

  const { exit, datasets, groups } = await shell.json('status');
  expect([exit, ...[...datasets, ...groups].map(({ name }) => name)].join(' ')).toBe(
    '0 archive db later logs media scans team',
  );
  for (const line of ['volume status', 'history archive', 'findings media', 'ls scans'])
    expect([line, (await shell.run(...line.split(' '))).code]).toEqual([line, 0]);
  expect(await shell.run('audit', 'media')).toMatchObject({ code: 99, stderr: expect.stringContaining('Loaded') });
});
