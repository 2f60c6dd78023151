/** Whatever a release has stored opens in every later one. The samples are never edited; their secrets guard nothing. */
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { unzipSync } from 'fflate';
import { serveGroupRequest } from '../../layers/app/group/key-manager';
import { DrawFiles } from '../../layers/audit/auditor/sample';
import { readPart } from '../../layers/audit/verify-receipt';
import { Replacements } from '../../layers/catalog/replacements';
import { collect } from '../support/collect';
import { found } from '../support/harness';
import { CONTENT, siteIn, STORES } from './site';

const bytesOf = async (stream) => Buffer.concat(await collect(stream));

// v1.zip is that of release 0.1.0.
describe.each(['v1.zip', '0.2.0.zip'])('%s', (sample) => {
  let folder, safe, workspace;
  const at = (path) => join(folder, path);

  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'safeaudit-released-'));
    for (const [path, bytes] of Object.entries(unzipSync(readFileSync(join(__dirname, sample))))) {
      mkdirSync(dirname(at(path)), { recursive: true });
      writeFileSync(at(path), bytes, { mode: 0o600 });
    }
    ({ safe, workspace } = siteIn(folder));
  });
  afterEach(() => rmSync(folder, { recursive: true }));

  test('the catalog, ledger, sample and tags go on being audited and sealed onto', async () => {
    expect(found({ findings: await collect(safe.findings('photos')) })).toEqual(['missing lost']);
    expect(await safe.history('photos')).toMatchObject({
      audits: [{ verdict: 'damaged' }, { verdict: 'intact' }],
      acceptances: [{ reason: 'meant', objects: [{ key: 'accepted' }] }],
    });
    const draws = new DrawFiles((await workspace.home.booksOf('photos')).home.store);
    expect(await draws.load(await draws.names())).toMatchObject([{ key: 'a.jpg', block: 2 }]);
    writeFileSync(at('photos/lost'), CONTENT.photo);
    writeFileSync(at('photos/new'), CONTENT.page);
    expect(await safe.seal('photos')).toMatchObject({ sealed: 1, objects: 4 });
    expect(await safe.audit('photos')).toMatchObject({ verdict: 'intact', provedBlocks: 10 });
    await safe.get('photos', 'put.jpg', at('out'));
    expect(readFileSync(at('out'))).toEqual(CONTENT.photo);
  });

  test.each(['secret', 'plan', 'archive', 'disk'])('"%s" is proved in full', async (name) => {
    const { verdict, provedBlocks, totalBlocks } = await safe.audit(name, { full: true });
    expect([verdict, provedBlocks]).toEqual(['intact', totalBlocks]);
  });

  test.each(['public.json', 'private.json', 'export'])('%s verifies', async (path) => {
    expect(await safe.verify(at(path))).toMatchObject({ authentic: true });
  });

  test("a receipt's part is read", async () => {
    const hash = basename(readdirSync(at('large/receipt-parts'))[0], '.json');
    const { part } = await readPart(await workspace.openStore({ location: 's3://large' }), hash);
    expect(part.findings).toMatchObject([{ key: 'a.jpg', kind: 'corrupt' }]);
  });

  test('usage is reported', async () => {
    const report = await safe.report({ month: '2027-01' });
    expect(report.totalUsd).toBeGreaterThan(0);
    expect(await report.render('csv')).toMatch(/photos.*video|video.*photos/);
  });

  test('the vault gives every version, also with a store and the home lost', async () => {
    expect(await bytesOf(safe.vaults.read('archive', 'draft', { as: at('ann.key') }))).toEqual(CONTENT.secondDraft);
    rmSync(at('vault-1'), { recursive: true });
    const anew = siteIn(folder, { home: 'new-home' }).safe;
    await anew.restoreKey(at('keys/owner.secret'));
    await anew.vaults.recover('archive', STORES);
    expect(await collect(anew.vaults.list('archive'))).toMatchObject([{ key: 'draft', version: 2 }]);
    expect(await bytesOf(anew.vaults.read('archive', 'draft'))).toEqual(CONTENT.secondDraft);
    expect(await bytesOf(anew.vaults.read('archive', 'draft', { version: 1 }))).toEqual(CONTENT.firstDraft);
  });

  test('the volume is decoded from its parity, and written to', async () => {
    const expected = Buffer.concat([CONTENT.page, Buffer.alloc(4096), CONTENT.disk.subarray(8192)]);
    const [runs] = readdirSync(at('disk/runs'));
    for (const run of readdirSync(at(`disk/runs/${runs}`))) {
      const bytes = readFileSync(at(`disk/runs/${runs}/${run}`));
      writeFileSync(at(`disk/runs/${runs}/${run}`), bytes.fill(0, 0, bytes.length / 2));
    }
    await safe.volumes.pull('disk', at('out'));
    expect(readFileSync(at('out'))).toEqual(expected);
    await safe.volumes.repair('disk');
    const volume = await safe.volumes.open('disk');
    await volume.write(1, Buffer.from('x'));
    expect(Buffer.from(await volume.read(0, expected.length))).toEqual(expected.fill('x', 1, 2));
  });

  if (sample !== 'v1.zip') {
    test("what each of a vault's stores proved is read", async () => {
      const { ledger } = await (await workspace.home.booksOf('archive')).heads();
      expect(ledger.body.provedStores.map(({ location }) => location)).toEqual(STORES);
    });

    test('an entry that was released keeps its former id', async () => {
      const books = await workspace.home.booksOf('secret');
      const entry = await books.catalog.entriesOf((await books.heads()).catalog.body).get('a.jpg');
      expect(entry.releasedId).toHaveLength(entry.id.length);
    });

    test("a document's archived heads are read", async () => {
      expect(readdirSync(at('diary/archive'))).toHaveLength(1);
      expect((await collect(safe.documents.log('s3://diary'))).length).toBeGreaterThan(CONTENT.diary.length);
      expect((await safe.documents.read('s3://diary')).content.toString()).toBe(CONTENT.diary);
    });

    test('a notice of a replacement is read', async () => {
      const { home } = await workspace.home.booksOf('photos');
      const isUnderWay = await new Replacements(home.store).underWay(workspace.now());
      expect(['gone.jpg', 'a.jpg'].map(isUnderWay)).toEqual([true, false]);
    });
  }

  test('members keep their access across epochs, and a removed one stays out', async () => {
    await safe.documents.splice('s3://plan', { at: 0, insert: 'New: ' }, { as: at('ann.key') });
    expect((await safe.documents.read('s3://plan')).content.toString()).toBe(`New: Ann: Bob: ${CONTENT.plan}`);
    await expect(safe.documents.read('s3://plan', { as: at('bob.key') })).rejects.toMatchObject({ code: 'usage' });
    const secretOf = async () => readFileSync(at('team.secret'), 'utf8');
    const { result } = await serveGroupRequest(workspace, secretOf, { action: 'list', group: 'team' });
    expect(result.members.map(({ id }) => id)).toEqual(['ann', 'cy', 'di', 'ed', 'flo']);
  });
});
