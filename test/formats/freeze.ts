/** `npx tsx test/formats/freeze.ts FILE.zip` stores a little of everything, for a release that brings a new format. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { DrawFiles } from '../../layers/audit/auditor/sample';
import { proverOver } from '../../layers/audit/prover/prover';
import { SpillingList } from '../../layers/audit/receipt';
import { MAX_RECEIPT_ENTRIES } from '../../layers/base/limits';
import { Replacements } from '../../layers/catalog/replacements';
import { pathsUnder } from '../../scripts/dev/bench/files';
import { isolateThisProcess } from '../../scripts/dev/emulators/environment';
import { CONTENT, FROZEN_AT, siteIn, STORES } from './site';

const blockSize = '4KiB';

async function freeze(folder: string): Promise<void> {
  const at = (path: string): string => join(folder, path);
  const datasets = {
    photos: {
      location: 's3://photos',
      tagStore: 's3://tags',
      blockSize,
      schedule: 'weekly',
      labels: { team: 'video' },
    },
    secret: { location: 's3://photos', blockSize, scheme: 'private', include: 'a.jpg' },
    plan: { location: 's3://plan', blockSize },
    diary: { location: 's3://diary', blockSize },
  };
  const { safe, workspace } = siteIn(folder, { config: { datasets } });

  mkdirSync(at('photos'));
  for (const key of ['a.jpg', 'accepted', 'lost']) writeFileSync(at(`photos/${key}`), CONTENT.photo);
  await safe.seal('photos');
  await safe.put('photos', at('photos/a.jpg'), 'put.jpg');
  await safe.audit('photos', { receipt: at('public.json') });
  for (const key of ['accepted', 'lost']) rmSync(at(`photos/${key}`));
  await safe.audit('photos');
  await safe.accept('photos', { keys: ['accepted'], reason: 'meant' });
  await safe.exportHistory('photos', at('export'));
  await safe.seal('secret');
  await safe.audit('secret', { receipt: at('private.json') });
  await safe.audit('secret', { prover: proverOver(() => Promise.reject(new Error('It is down.'))) });
  await safe.accept('secret', { all: true, unproved: true, reason: 'gave up' });

  // Only a job that was killed leaves a sample or a notice, and only a large audit has parts.
  const books = await workspace.home.booksOf('photos');
  const entry = await books.catalog.entriesOf((await books.heads()).catalog!.body).get('a.jpg');
  await new DrawFiles(books.home.store).save('killed', [{ key: 'a.jpg', entryId: entry!.id, block: 2 }]);
  await new Replacements(books.home.store).announce('gone.jpg', workspace.now());
  const findings = new SpillingList(await workspace.openStore({ location: 's3://large' }), 'findings');
  const ranges = Array(MAX_RECEIPT_ENTRIES + 1).fill({ offset: 0, length: 1 });
  await findings.add({ key: 'a.jpg', kind: 'corrupt', ranges, foundAt: FROZEN_AT, lastGoodAt: FROZEN_AT });

  await safe.groups.create('team', 's3://team', { partitionSize: 4 });
  await safe.groups.add('team', ['ann', 'bob', 'cy', 'di', 'ed', 'flo']);
  for (const id of ['ann', 'bob']) await safe.groups.issue('team', id, at(`${id}.key`));
  await safe.groups.delegate('team', at('team.secret'));
  await safe.documents.create('s3://plan', { group: 'team', name: 'plan', text: CONTENT.plan });
  await safe.vaults.create('archive', STORES, { blockSize, group: 'team' });
  await safe.vaults.write('archive', 'draft', CONTENT.firstDraft);
  await safe.documents.splice('s3://plan', { at: 0, insert: 'Bob: ' }, { as: at('bob.key') });
  await safe.groups.remove('team', ['bob']);
  await safe.documents.splice('s3://plan', { at: 0, insert: 'Ann: ' }, { as: at('ann.key') });
  await safe.seal('plan');
  await safe.vaults.write('archive', 'draft', CONTENT.secondDraft);
  await safe.vaults.write('archive', 'removed', CONTENT.firstDraft);
  await safe.vaults.remove('archive', 'removed');
  await safe.audit('archive');

  await safe.documents.create('s3://diary', { group: 'team', name: 'diary', text: '' });
  const diary = await safe.documents.open('s3://diary', { as: at('ann.key') });
  for (const insert of CONTENT.diary) {
    diary.splice(0, 0, insert);
    await diary.commit();
  }
  await safe.documents.repack('s3://diary');

  await safe.volumes.create('disk', 's3://disk', { blockSize });
  const volume = await safe.volumes.open('disk');
  await volume.write(0, CONTENT.disk);
  await volume.commit([
    { offset: 0, bytes: CONTENT.page },
    { offset: 4096, bytes: Buffer.alloc(4096) },
  ]);
}

isolateThisProcess('http://127.0.0.1:1');
const folder = mkdtempSync(join(tmpdir(), 'safeaudit-freeze-'));
void freeze(folder)
  .then(() => {
    const files = Object.fromEntries(pathsUnder(folder).map((path) => [path, readFileSync(join(folder, path))]));
    writeFileSync(process.argv[2]!, zipSync(files), { flag: 'wx' });
  })
  .finally(() => rmSync(folder, { recursive: true }));
