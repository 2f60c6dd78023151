import { writeFileSync } from 'node:fs';
import { MiB } from '../../layers/base/bytes';
import { cloudOf } from '../../layers/storage/location';
import { type StoreAddress, openStore } from '../../layers/storage/open';
import type { StoreRequest } from '../../layers/storage/store';
import { freePort } from '../../scripts/dev/emulators/loopback';
import { bytesOf, expectFailure, keysOf, listed, readText, streamOf, temporaryFolder } from './helpers';
import { type Answer, OBJECT_HEADERS, page, range, refusal, reply, startMockS3 } from './mock-s3';

async function open(address: StoreAddress) {
  const events: StoreRequest[] = [];
  return { events, store: await openStore(address, { onRequest: (event) => events.push(event) }) };
}

async function bucketAnswering(...answers: Answer[]) {
  const mock = await startMockS3(...answers);
  return { mock, ...(await open({ location: 's3://bucket/data', endpoint: mock.endpoint })) };
}

const cutOff: Answer = (response) => {
  response.writeHead(206, { ...OBJECT_HEADERS, 'content-range': 'bytes 0-3/10', 'content-length': 4 });
  response.write('XXX', () => setTimeout(() => response.destroy(), 200));
};

test('every attempt at a read counts, with the bytes that arrived', async () => {
  const { store, events, mock } = await bucketAnswering(
    refusal(503, 'SlowDown'),
    (response) => response.destroy(),
    cutOff,
    range('0-3/10', '0123', { 'x-amz-storage-class': 'GLACIER_IR' }),
  );
  await readText(store, 'key', 4, { offset: 0 });
  expect(events).toEqual([
    { kind: 'read', bytes: 0 },
    { kind: 'read', bytes: 0 },
    { kind: 'read', bytes: 3, storageClass: 'STANDARD' },
    { kind: 'read', bytes: 4, storageClass: 'GLACIER_IR' },
  ]);
  expect(mock.requests).toHaveLength(4);
});

test('pages, follow-up requests, writes and deletes count', async () => {
  const { store, events, mock } = await bucketAnswering(
    ...[page(['data/a'], { token: '1' }), page([], { token: '2' }), page(['data/b'])],
    ...[reply(404), refusal(404, 'NoSuchKey')],
    ...[refusal(416, 'InvalidRange'), reply(200)],
    ...[refusal(503, 'SlowDown'), reply(200), reply(204)],
  );
  await listed(store);
  await expectFailure(store.stat('key'), 'not-found');
  await expectFailure(readText(store, 'key', 1, { offset: 9, pin: 'other@1' }), 'changed');
  await store.put('key', bytesOf('abc'));
  await store.delete('key');
  expect(events.map(({ kind, bytes }) => `${kind}:${bytes}`).join(' ')).toBe(
    'list:0 list:0 list:0 stat:0 read:0 read:0 stat:0 write:3 write:3 delete:0',
  );
  expect(mock.requests).toHaveLength(events.length);
});

test.each([
  ['aws:kms', 'false', true],
  ['aws:kms:dsse', 'false', true],
  ['aws:kms', 'true', undefined],
  ['AES256', 'false', undefined],
])('with %s and a Bucket Key %s, kmsCall is %s', async (encryption, bucketKey, kmsCall) => {
  const { store, events } = await bucketAnswering(
    reply(200, '', {
      'x-amz-server-side-encryption': encryption,
      'x-amz-server-side-encryption-bucket-key-enabled': bucketKey,
    }),
  );
  await store.get('key', 1);
  await store.put('key', bytesOf('x'));
  await store.stat('key');
  expect(events.map((event) => event.kmsCall)).toEqual([kmsCall, kmsCall, undefined]);
});

test('an upload repeats only the part that failed, and drops its parts when it is refused', async () => {
  const started = reply(200, '<R><UploadId>id</UploadId></R>');
  const { store, events, mock } = await bucketAnswering(
    ...[started, reply(200), refusal(503, 'SlowDown'), reply(200), refusal(412, 'PreconditionFailed'), reply(204)],
  );
  const sizeBytes = 8 * MiB + 5;
  await expectFailure(store.upload('key', streamOf(Buffer.alloc(sizeBytes)), { sizeBytes, ifAbsent: true }), 'exists');
  expect(events.map(({ kind, bytes }) => `${kind}:${bytes}`).join(' ')).toBe(
    'write:0 write:8388608 write:5 write:5 write:0 delete:0',
  );
  expect(mock.requests.map(({ method }) => method).join(' ')).toBe('POST PUT PUT PUT POST DELETE');
});

test("an upload never returns another writer's version", async () => {
  const { store } = await bucketAnswering(reply(200), reply(200, '', { etag: '"other"' }));
  await expectFailure(store.upload('key', streamOf(bytesOf('x')), { sizeBytes: 1 }), 'changed');
});

test('a request that never left does not count', async () => {
  const refused = await open({ location: 's3://bucket', endpoint: `http://127.0.0.1:${await freePort()}` });
  await expectFailure(refused.store.get('key', 1), 'unreachable');
  const { endpoint } = await startMockS3(reply(200));
  const keyless = await open({ location: 's3://bucket', endpoint, credentials: () => Promise.reject(Error('locked')) });
  await expectFailure(keyless.store.stat('key'), 'unreachable', /keys: locked/);
  expect([...refused.events, ...keyless.events]).toEqual([]);
});

test('a folder counts each operation, and a listing per 1,000 entries', async () => {
  const location = temporaryFolder();
  const { store, events } = await open({ location });
  for (let index = 0; index < 1000; index++) writeFileSync(`${location}/${index}`, '');
  await keysOf(store);
  await store.put('key', bytesOf('abc'));
  await keysOf(store);
  await store.stat('key');
  await readText(store, 'key', 2, { offset: 0 });
  await readText(store, 'key', 0, { offset: 0 });
  await store.get('key', 3);
  await store.delete('key');
  await expectFailure(store.get('key', 3), 'not-found');
  expect(events.map(({ kind, bytes }) => `${kind}:${bytes}`).join(' ')).toBe(
    'list:0 write:3 list:0 list:0 stat:0 read:2 read:3 delete:0 read:0',
  );
});

test('stores at one endpoint keep their own keys', async () => {
  const { endpoint, requests } = await startMockS3(reply(200));
  for (const accessKeyId of ['first', undefined, 'second']) {
    const credentials = accessKeyId ? async () => ({ accessKeyId, secretAccessKey: 'secret' }) : undefined;
    await (await openStore({ location: 's3://bucket', endpoint, credentials })).stat('key');
  }
  const signers = requests.map(({ headers }) => /Credential=(\w+)/.exec(headers.authorization!)![1]);
  expect(signers).toEqual(['first', 'test', 'second']);
});

test('a listing gives the Intelligent-Tiering class as it is', async () => {
  const fields = '<Size>1</Size><LastModified>2027-01-01T00:00:00Z</LastModified>';
  const object = `<Contents><Key>data/a</Key>${fields}<StorageClass>INTELLIGENT_TIERING</StorageClass></Contents>`;
  const { store } = await bucketAnswering(reply(200, `<R><IsTruncated>false</IsTruncated>${object}</R>`));
  expect(await listed(store)).toMatchObject([{ key: 'a', storageClass: 'INTELLIGENT_TIERING' }]);
});

test('a location names its cloud', () => {
  expect(['/srv', 's3://b', 'gs://b', 'az://a/c'].map(cloudOf)).toEqual(['local', 'aws', 'gcp', 'azure']);
});
