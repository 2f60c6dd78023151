import { blankAudit, recordFailure } from '../../layers/app/audit';
import { storeProverOf } from '../../layers/app/datasets';
import { forward, proverOver } from '../../layers/audit/prover/prover';
import { MAX_MESSAGE_BYTES } from '../../layers/base/limits';
import { BLOCK, found, Harness, objectsOf, refuse } from '../support/harness';

test('an audit that fails before it has read the catalog is recorded, with the open findings', async () => {
  const h = await Harness.sealed({ a: 2 * BLOCK });
  h.data.flipBit('a', BLOCK);
  await h.audit();
  h.nowMs++;
  const { receipt } = await recordFailure(await blankAudit(h.workspace, 'data', {}), new Error('A crash.'));
  expect(receipt).toMatchObject({
    verdict: 'damaged',
    findings: [{ key: 'a', ranges: [{ offset: BLOCK, length: BLOCK }] }],
    problems: [{ reason: 'crash' }],
  });
});

test('an audit that learns nothing new writes no page of the ledger', async () => {
  const h = await Harness.sealed(objectsOf(3));
  await h.write('k0000', BLOCK);
  h.data.flipBit('k0001');
  await h.data.delete('k0002');
  await h.audit();
  const pages = await h.home.keys('datasets/data/ledger/pages/');
  expect(found(await h.audit())).toEqual(['corrupt k0001', 'missing k0002']);
  expect(await h.home.keys('datasets/data/ledger/pages/')).toEqual(pages);
});

test('an audit of one key reads one path of a ledger in which nothing is open', async () => {
  const sizes = Object.fromEntries(Object.keys(objectsOf(200)).map((key) => [key.padEnd(4000, '-'), 0]));
  const keys = Object.keys(sizes);
  const h = await Harness.sealed(sizes);
  for (const key of keys) await h.write(key, 0);
  await h.audit();
  let pages = 0;
  h.home.before = (operation, key) => (pages += Number(operation === 'get' && key.includes('ledger/pages')));
  expect(await h.audit({ keys: [keys[0]] })).toMatchObject({ verdict: 'intact' });
  expect(pages).toBe(2);
});

test('damage to every other block under a long key is confirmed in messages that a prover takes', async () => {
  const key = 'k'.repeat(4000);
  const h = await Harness.sealed({ [key]: 2700 * BLOCK }, { dataset: { scheme: 'private' } });
  for (let block = 0; block < 2700; block += 2) h.data.flipBit(key, block * BLOCK);
  const { books, heads } = await h.open();
  const honest = await storeProverOf(h.workspace, books.home.identity, 'data', heads.catalog.body.settings);
  const prover = proverOver((method, request) =>
    JSON.stringify(request).length > MAX_MESSAGE_BYTES ? refuse() : forward(honest, method, request),
  );
  expect(await h.audit({ full: true, prover })).toMatchObject({ verdict: 'damaged', provedBlocks: 1350 });
});

test.each([
  ['a head', 'heads/999999999990.json', /Restore it from a backup/],
  ['a stored sample', 'draws/old.json', /Delete it/],
])('%s that is cut short is reported with a remedy', async (_, key, remedy) => {
  const h = await Harness.sealed({ a: 1 });
  await h.home.put(`datasets/data/ledger/${key}`, Buffer.from('{'));
  const { message } = await h.audit().then(
    ({ problems }) => problems[0],
    (error) => error,
  );
  expect(message).toMatch(remedy);
});
