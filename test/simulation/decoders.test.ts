/** Whatever is read from a store, a prover or a user gives a result or a typed error, and never a false `intact`. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { readChecksumList } from '../../layers/app/evidence/checksum-lists';
import { encodeSecret, readSecretFile } from '../../layers/app/keyring';
import { loadConfig } from '../../layers/app/settings/config';
import { compileDossier } from '../../layers/audit/dossier';
import { dispatch } from '../../layers/audit/prover/prover';
import { checkReceipt } from '../../layers/audit/verify-receipt';
import { sha256Hex } from '../../layers/base/bytes';
import { blobKey } from '../../layers/chain/blobs';
import { readBody } from '../../layers/cloud/http';
import { temporaryFolder } from '../storage/helpers';
import { collect } from '../support/collect';
import { BLOCK, contentOf, Harness } from '../support/harness';
import { mutateBytes, mutateValue, orRefusal } from './mutations';
import { simulation } from './world';

const SIZES = { a: BLOCK + 1, b: 10, c: 10 };

simulation('fuzzing every file of the home and the tag store', 1, async ({ random }) => {
  const h = await Harness.sealed(SIZES, { dataset: { scheme: random.pick(['public', 'private']) } });
  await h.write('c', 11);
  await h.safe.audit();
  await h.accept();
  h.data.flipBit('b');
  await h.safe.audit();
  // An audit that dies leaves its sample behind.
  h.home.fail('put', /receipts/);
  await orRefusal(() => h.safe.audit());
  h.home.before = undefined;

  for (const store of [h.home, h.tags]) {
    for (const key of await store.keys()) {
      const known = new Map<string, Uint8Array>();
      for (const each of await h.home.keys()) known.set(each, h.home.bytesOf(each));
      const original = store.bytesOf(key);
      await store.put(key, mutateBytes(original, random));
      h.workspace.home['knownIdentity'] = undefined;
      const result = await orRefusal(() => h.safe.audit('data', { full: true }));
      expect({ key, verdict: result?.verdict }).not.toMatchObject({ verdict: 'intact' });
      expect(result?.problems ?? []).not.toContainEqual(expect.objectContaining({ reason: 'crash' }));
      const got = await orRefusal(async () => Buffer.concat(await collect((await h.safe.store()).get('a'))));
      expect(got?.equals(contentOf('a', SIZES.a)) ?? true).toBe(true);
      await orRefusal(() => h.safe.report());
      await orRefusal(async () => {
        const { books, heads } = await h.open();
        await collect((await compileDossier(books, heads, { untilMs: h.nowMs, maxGapMs: 1 })).objects());
      });
      for (const each of await h.home.keys()) await h.home.delete(each);
      for (const [each, bytes] of known) await h.home.put(each, bytes);
      await store.put(key, original);
    }
  }
});

simulation('fuzzing pages that have the right hash, and receipts', 1, async ({ random }) => {
  const h = await Harness.sealed(SIZES);
  h.data.flipBit('b');
  const receipt = h.home.bytesOf(h.receiptKey(await h.audit()));
  const { books, heads } = await h.open();
  const check = (bytes) =>
    checkReceipt(bytes, { engine: h.workspace.engine, identity: books.home.identity, folder: h.home });
  const sound = await check(receipt);
  for (let round = 0; round < 40; round++) {
    expect((await orRefusal(() => check(mutateBytes(receipt, random)))) ?? sound).toEqual(sound);
    const book = random.pick(['catalog', 'ledger']);
    const { body } = heads[book];
    const keyOf = (hash) => `datasets/data/${book}/pages/${blobKey(hash)}`;
    const page = gzipSync(mutateBytes(gunzipSync(h.home.bytesOf(keyOf(body.root.hash))), random));
    const changed = { ...body, root: { ...body.root, hash: sha256Hex(page) } };
    await h.home.put(keyOf(changed.root.hash), page);
    const tree = book === 'catalog' ? books.catalog.entriesOf(changed) : books.ledger.recordsOf(changed);
    await orRefusal(() => collect<unknown>(tree.scan()));
  }
});

simulation("fuzzing a prover's answers, and the requests to it", 2, async ({ random }) => {
  const h = await Harness.sealed(SIZES);
  h.data.flipBit('a', BLOCK);
  await h.write('c', 10);
  const garble = async (request, honest) => {
    const answer = await honest(request);
    return random.chance(0.4) ? mutateValue(answer, random) : answer;
  };
  for (let round = 0; round < 4; round++) {
    const result = await h.audit({ full: true, cheats: { list: garble, stat: garble, prove: garble, locate: garble } });
    expect(result.verdict).not.toBe('intact');
    expect(result.problems).not.toContainEqual(expect.objectContaining({ reason: 'crash' }));
  }
  const prover = await h.prover();
  for (const { method, request } of h.calls.splice(0))
    await orRefusal(() => dispatch(prover, method, mutateValue(request, random))());
});

const file = join(temporaryFolder(), 'input');
const HEX = sha256Hex('');

simulation('fuzzing the files that users write, and compressed bodies', 100, async ({ random }) => {
  const samples: [string, () => Promise<unknown>][] = [
    [`${HEX}  a\n\\${HEX} *b\\nc\nSHA256 (d) = ${HEX}\n`, () => readChecksumList(file)],
    [encodeSecret('owner', Buffer.alloc(32)), () => readSecretFile('owner', file)],
    [
      'datasets:\n  a: &a\n    location: s3://acme/a\n    schedule: daily\n    sweep: 90d\n    blockSize: 4KiB\n    budgetUsd: { monthly: 10 }\n    expire: [{ prefix: logs/, after: 30d }]\n  b: *a\n',
      () => loadConfig(file),
    ],
  ];
  for (const [text, decode] of samples) {
    writeFileSync(file, text);
    await decode();
    writeFileSync(file, mutateBytes(Buffer.from(text), random));
    await orRefusal(decode);
  }
  const chunks = [mutateBytes(gzipSync(HEX), random)];
  const body = await orRefusal(() => readBody({ headers: { 'content-encoding': 'gzip' }, chunks }, 'The body'));
  expect(['', HEX]).toContain(String(body ?? HEX));
});
