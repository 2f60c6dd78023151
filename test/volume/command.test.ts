import { existsSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { Shell, usageError } from '../support/command';
import { BLOCK, contentOf } from '../support/harness';
import { changed, STORED_BLOCK } from './support';

test('the commands work on plain folders, for a file of more than one run', async () => {
  const first = contentOf('image', 2100 * BLOCK + 5);
  const latest = changed(first, 3, 2099);
  const shell = new Shell().write({ 'disk.img': first });
  expect(await shell.json('volume', 'create', 'vm', 'store', '--block-size', '4KiB')).toMatchObject({
    exit: 0,
    runs: [],
  });
  expect((await shell.run('volume', 'push', 'vm', 'disk.img')).stdout).toMatch(/^Sent 2,101 of 2,101 blocks/);
  shell.write({ 'disk.img': latest });
  expect(await shell.json('volume', 'push', 'vm', 'disk.img')).toMatchObject({ exit: 0, changedBlocks: 2, version: 3 });

  const { runs } = await shell.json('volume', 'status', 'vm');
  expect(runs.map(({ dataBlocks }) => dataBlocks).sort((a, b) => a - b)).toEqual([2, 53, 2048]);
  for (const { key, dataBlocks } of runs) {
    const path = shell.path('store', key);
    writeFileSync(path, readFileSync(path).fill(0, 0, dataBlocks * STORED_BLOCK));
  }
  expect((await shell.run('volume', 'pull', 'vm', 'store/out.img')).stdout).toMatch(
    /Recovered blocks of 3 damaged runs/,
  );
  expect(readFileSync(shell.path('store/out.img')).compare(latest)).toBe(0);
  expect(await shell.json('audit', 'vm')).toMatchObject({ exit: 1, verdict: 'damaged' });
  expect(await shell.json('volume', 'repair', 'vm')).toMatchObject({ exit: 0, version: 4 });
  expect((await shell.run('status')).stdout).toMatch(/ damaged .*\n.*closed after its last audit/);
  expect(await shell.json('audit', 'vm')).toMatchObject({ exit: 0, verdict: 'intact' });

  const { volumes } = await shell.json('volume', 'status');
  const { key } = volumes[0].runs[0];
  expect(await shell.json('volume', 'pull', 'vm', `store/${key}`)).toMatchObject(usageError(/writes no file in/));
  truncateSync(shell.path('store', key), STORED_BLOCK);
  expect(await shell.json('volume', 'pull', 'vm', 'lost.img')).toMatchObject({ exit: 1, error: { code: 'damaged' } });
  expect(existsSync(shell.path('lost.img'))).toBe(false);
});
