import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { SafeAudit } from '../../layers/app';
import { openStore } from '../../layers/storage/open';
import { temporaryFolder } from '../storage/helpers';
import { BLOCK, DAY, Harness, ONE_BLOCK_SAMPLE, refuse } from '../support/harness';

const root = temporaryFolder();
const [folder, older, identity] = ['export', 'older', 'identity.json'].map((name) => join(root, name));
let h, exported, outsider;

/** The home stays in memory, and the export goes to disk. */
function exportTo(directory: string, harness = h) {
  return new SafeAudit({ ...harness.workspace, openStore }).exportHistory('data', directory);
}

beforeAll(async () => {
  h = await Harness.sealed({ '=cmd': 10, changed: 10, large: 5 * BLOCK, rotten: 10 });
  await h.write('changed', 11);
  await h.audit({ full: true });
  await exportTo(older);
  await h.accept();
  h.nowMs += DAY;
  await h.audit({ ...ONE_BLOCK_SAMPLE, cheats: { list: refuse, prove: refuse } });
  h.nowMs += DAY;
  h.data.flipBit('rotten');
  await h.audit({ keys: ['rotten', '=cmd'] });
  h.nowMs += DAY;
  await h.audit(ONE_BLOCK_SAMPLE);
  await h.write('new', 10);
  await h.seal();
  exported = await exportTo(folder);
  writeFileSync(identity, h.home.bytesOf('identity.json'));
  outsider = await SafeAudit.open({ home: join(root, 'no-home'), config: {}, threads: 0 });
});

const verify = (directory = folder) => outsider.verify(directory, { identity });

function filesIn(directory: string): string[] {
  return readdirSync(directory, { recursive: true, encoding: 'utf8' }).filter((name) =>
    statSync(join(directory, name)).isFile(),
  );
}

/** Undefined removes the file. */
async function verifyWith(name: string, content: Uint8Array | string | undefined) {
  const path = join(folder, name);
  const original = existsSync(path) ? readFileSync(path) : undefined;
  const set = (bytes) => (bytes === undefined ? rmSync(path) : writeFileSync(path, bytes));
  mkdirSync(dirname(path), { recursive: true });
  set(content);
  const { authentic } = await verify();
  set(original);
  return { name, authentic };
}

test('an outsider with only the identity sees the audits, the acceptance and the gap', async () => {
  // Neither the audit that failed nor the one of two keys fills the gap.
  const gaps = [{ from: '2030-01-01T00:00:00.001Z', to: '2030-01-04T00:00:00.004Z' }];
  expect(exported).toMatchObject({ audits: 4, acceptances: 1, gaps });
  expect(await verify()).toMatchObject({ ...exported, authentic: true, verdict: 'damaged', proofsChecked: true });
  expect(await verify(older)).toMatchObject({ authentic: true, audits: 1 });
});

test('the table says when each object was last proved in full, and keeps a key from being a formula', () => {
  const rows = parse(readFileSync(join(folder, 'objects.csv')), { columns: true, objname: 'key' });
  expect(rows).toMatchObject({
    "'=cmd": { provedAt: expect.stringMatching(/^2030-01-0[34]/), finding: '' },
    large: { provedAt: '2030-01-01T00:00:00.001Z' },
    rotten: { provedAt: '2030-01-01T00:00:00.001Z', finding: 'corrupt' },
    new: { provedAt: '', sampledAt: '' },
  });
});

test('removing, editing or turning back any one file is caught', async () => {
  const names = filesIn(folder);
  expect(names.length).toBeGreaterThan(14);
  for (const name of names) {
    const bytes = readFileSync(join(folder, name));
    const edited = Buffer.from(bytes);
    const digit = bytes.findIndex((byte, i) => i > bytes.length / 3 && byte >= 0x30 && byte <= 0x39);
    edited[Math.max(0, digit)] ^= 1;
    const earlier = existsSync(join(older, name)) ? [readFileSync(join(older, name))] : [];
    for (const content of [undefined, edited, ...earlier.filter((each) => !each.equals(bytes))])
      expect(await verifyWith(name, content)).toEqual({ name, authentic: false });
  }
});

test('so are a history cut back to before the damage, a planted file and another owner', async () => {
  const cut = join(root, 'cut');
  cpSync(older, cut, { recursive: true });
  cpSync(join(folder, 'summary.json'), join(cut, 'summary.json'));
  expect(await verify(cut)).toMatchObject({ authentic: false, reason: expect.stringMatching(/removed or replaced/) });

  for (const name of ['receipts/planted.json', 'planted.json', 'receipts/planted.txt'])
    expect(await verifyWith(`evidence/${name}`, '{}')).toMatchObject({ authentic: false });
  expect(await verifyWith('evidence/receipts/.DS_Store', '')).toMatchObject({ authentic: true });

  await exportTo(join(root, 'other'), await Harness.sealed({ a: 1 }));
  expect(await verify(join(root, 'other'))).toMatchObject({ authentic: false });
});

test('a wrong path is not called a forgery, and an identity from inside the export is pointed out', async () => {
  expect(await verify(join(older, 'summary.json'))).toMatchObject({ authentic: true, identity: { enclosed: false } });
  await expect(verify(root)).rejects.toThrow(/is no export/);
  writeFileSync(join(root, 'export.zip'), 'PK');
  await expect(verify(join(root, 'export.zip'))).rejects.toThrow(/Unpack it/);
  const { identity: used } = await outsider.verify(older, { identity: join(older, 'identity.json') });
  expect(used.enclosed).toBe(true);
});

test('an export needs an empty folder and every receipt, and leaves nothing if it fails', async () => {
  await expect(exportTo(folder)).rejects.toThrow(/not an empty folder/);
  await h.home.delete((await h.home.keys('datasets/data/receipts/'))[0]);
  await expect(exportTo(join(root, 'failed'))).rejects.toThrow(/is missing/);
  expect(readdirSync(join(root, 'failed'))).toEqual([]);
});
