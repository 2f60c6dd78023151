/** The GCS and Azure drivers against a scripted server, for what their emulators cannot produce. */
import { writeFileSync } from 'node:fs';
import { DefaultAzureCredential } from '@azure/identity';
import { GoogleAuth } from 'google-auth-library';
import { MiB } from '../../layers/base/bytes';
import { AzureStore } from '../../layers/storage/azure-store';
import { GcsStore } from '../../layers/storage/gcs-store';
import { openStore } from '../../layers/storage/open';
import { withRetries } from '../../layers/storage/retrying';
import type { StoreRequest } from '../../layers/storage/store';
import { AZURE_ACCOUNT, azureVariables } from '../../scripts/dev/emulators/clouds';
import { freePort } from '../../scripts/dev/emulators/loopback';
import { bytesOf, expectFailure, keysOf, listed, olderTexts, readText, streamOf, temporaryFolder } from './helpers';
import { type Answer, OBJECT_HEADERS, range, reply, startMockS3 } from './mock-s3';

const VERSION = '7';
const HEADERS = { etag: '"7"', 'x-goog-generation': VERSION };
const RETRIES = 2;
/** Longer than a test may take, so that no time-out covers for a failure that went unnoticed. */
const NEVER_MS = 600_000;

afterEach(() => jest.restoreAllMocks());
function setEnvironment(changes: NodeJS.ProcessEnv): void {
  jest.replaceProperty(process, 'env', { ...process.env, ...changes });
}

function storeAt(cloud: string, endpoint: string, idleTimeoutMs?: number) {
  const events: StoreRequest[] = [];
  const onRequest = (event: StoreRequest) => events.push(event);
  const driver =
    cloud === 'gcp'
      ? new GcsStore('bucket', { endpoint, idleTimeoutMs }, onRequest)
      : new AzureStore(`${AZURE_ACCOUNT}/container`, { endpoint, idleTimeoutMs }, onRequest);
  return { events, store: withRetries(driver, { retries: RETRIES, firstWaitMs: 1 }) };
}

async function storeAnswering(cloud: string, answers: Answer[], idleTimeoutMs?: number) {
  const mock = await startMockS3(...answers);
  const endpoint = cloud === 'gcp' ? mock.endpoint : `${mock.endpoint}/${AZURE_ACCOUNT}`;
  setEnvironment(azureVariables(`${mock.endpoint}/${AZURE_ACCOUNT}`));
  return { mock, ...storeAt(cloud, endpoint, idleTimeoutMs) };
}

function halfThen(then: Answer): Answer {
  return (response) => {
    response.writeHead(206, { ...OBJECT_HEADERS, ...HEADERS, 'content-range': 'bytes 2-5/10', 'content-length': 4 });
    response.write('XX', () => setTimeout(then, 200, response));
  };
}
const hangUp: Answer = (response) => response.destroy();
const stall: Answer = () => {};
const good = range('2-5/10', '2345', HEADERS);

describe.each(['gcp', 'azure'])('on %s', (cloud) => {
  test('every attempt at a read is one request, metered with the bytes that arrived', async () => {
    const { store, mock, events } = await storeAnswering(cloud, [reply(503), halfThen(hangUp), good], NEVER_MS);
    expect(await readText(store, 'key', 4, { offset: 2, pin: VERSION })).toBe('2345');
    expect(events).toEqual([0, 2, 4].map((bytes) => ({ kind: 'read', bytes })));
    expect(mock.requests).toHaveLength(3);
  });

  test.each<[string, Answer]>([
    ['throttling', reply(429)],
    ['an internal error', reply(500, '<html><hr>Error</html>')],
    ['a dropped connection', hangUp],
  ])('%s is retried by one layer only', async (_fault, answer) => {
    const { store, mock, events } = await storeAnswering(cloud, [answer]);
    await expectFailure(readText(store, 'key', 4, { offset: 2 }), 'transient');
    await expectFailure(store.stat('key'), 'transient');
    await expectFailure(listed(store), 'transient');
    await expectFailure(store.put('key', bytesOf('x')), 'transient');
    await expectFailure(store.delete('key'), 'transient');
    expect(mock.requests).toHaveLength(5 * (1 + RETRIES));
    expect(events).toHaveLength(mock.requests.length);
  });

  test.each([
    ['before', stall],
    ['during', halfThen(stall)],
  ])('a stall %s the body ends the request', async (_when, answer) => {
    const { store } = await storeAnswering(cloud, [answer], 150);
    await expectFailure(readText(store, 'key', 4, { offset: 2 }), 'transient', /stalled/);
  });

  test.each<[string, Answer, string]>([
    ['ignores the range', reply(200, '0123456789', HEADERS), 'unreachable'],
    ['sends another range', range('3-6/10', '3456', HEADERS), 'unreachable'],
    ['ignores the pin', range('2-5/10', '2345', { etag: '"8"', 'x-goog-generation': '8' }), 'changed'],
    ['denies access', reply(403), 'unreachable'],
    ['is some web server', reply(404, '<html>Not here</html>'), 'unreachable'],
  ])('a read from a service that %s fails', async (_fault, answer, failure) => {
    const { store } = await storeAnswering(cloud, [answer, reply(failure === 'changed' ? 200 : 404)]);
    await expectFailure(readText(store, 'key', 4, { offset: 2, pin: VERSION }), failure);
  });

  test.each(['<html><body>Welcome</body></html>', '{}'])('%s is not an empty listing', async (body) => {
    await expectFailure(listed((await storeAnswering(cloud, [reply(200, body)])).store), 'unreachable');
  });

  test('reads share a connection', async () => {
    const { store, mock } = await storeAnswering(cloud, [good]);
    for (let count = 0; count < 4; count++) await readText(store, 'key', 4, { offset: 2 });
    expect(mock.connectionCount).toBeLessThanOrEqual(2);
  });

  test('an endpoint where nothing listens is named, and not metered', async () => {
    const endpoint = `http://127.0.0.1:${await freePort()}/${AZURE_ACCOUNT}`;
    setEnvironment(azureVariables(endpoint));
    const { store, events } = storeAt(cloud, endpoint);
    await expectFailure(store.stat('key'), 'unreachable', /127.0.0.1.*ECONNREFUSED/);
    expect(events).toEqual([]);
  });

  test('an https endpoint is not asked without credentials', async () => {
    jest.spyOn(GoogleAuth.prototype, 'getRequestHeaders').mockRejectedValue(new Error('none found'));
    jest.spyOn(DefaultAzureCredential.prototype, 'getToken').mockRejectedValue(new Error('none found'));
    const { store, events } = storeAt(cloud, `https://127.0.0.1:${await freePort()}/${AZURE_ACCOUNT}`);
    await expectFailure(store.stat('key'), 'unreachable', /no usable \w+ credentials \(none found\).*login/);
    expect(events).toEqual([]);
  });
});

describe('GCS', () => {
  const json = (value: object) => reply(200, JSON.stringify(value));
  const object = (name: string) => ({ name, size: '1', generation: VERSION, timeCreated: '2027-01-01T00:00:00Z' });
  const listing = (names: string[], nextPageToken?: string) =>
    json({ kind: 'storage#objects', items: names.map(object), nextPageToken });

  test('a listing starts at a key, and goes on past an empty page', async () => {
    const { store, mock } = await storeAnswering('gcp', [listing(['a', 'b'], '1'), listing([], '2'), listing(['c'])]);
    expect(await keysOf(store, { after: 'a' })).toEqual(['b', 'c']);
    expect(mock.requests.map(({ query }) => `${query.get('startOffset')} ${query.get('pageToken')}`)).toEqual([
      'a null',
      'a 1',
      'a 2',
    ]);
  });

  test.each([
    ['decoded', { 'x-goog-stored-content-encoding': 'gzip' }],
    ['compressed', { 'x-goog-stored-content-encoding': 'identity', 'content-encoding': 'gzip' }],
  ])('an object that was %s on the way is refused', async (_how, headers) => {
    const { store } = await storeAnswering('gcp', [reply(200, '0123', headers)]);
    await expectFailure(readText(store, 'key', 4, { offset: 0 }), 'unreachable', /stored bytes/);
    await expectFailure(store.get('key', 4), 'unreachable', /stored bytes/);
  });

  test('a read reports its class, and a 404 the listing that follows it', async () => {
    const cold = range('0-0/1', 'x', { 'x-goog-storage-class': 'ARCHIVE' });
    const { store, events } = await storeAnswering('gcp', [cold, reply(404), listing([])]);
    await readText(store, 'key', 1, { offset: 0 });
    await expectFailure(store.stat('key'), 'not-found');
    expect(events).toEqual([
      { kind: 'read', bytes: 1, storageClass: 'ARCHIVE' },
      { kind: 'stat', bytes: 0 },
      { kind: 'list', bytes: 0 },
    ]);
  });

  test('an upload sends again a part that was not all kept, and is cancelled when its source fails', async () => {
    const { store, mock } = await storeAnswering('gcp', [
      reply(200, '', { location: 'http://127.0.0.1:1/upload/storage/v1/b/bucket/o?upload_id=u' }),
      ...[reply(308, '', { range: 'bytes=0-262143' }), reply(308, '', { range: 'bytes=0-8388607' }), reply(499)],
    ]);
    const upload = store.upload('key', streamOf(Buffer.alloc(8 * MiB + 1)), { sizeBytes: 9 * MiB });
    await expect(upload).rejects.toThrow(/fewer/);
    expect(
      mock.requests
        .slice(1)
        .map(({ method, query, headers }) => [method, query.get('upload_id'), headers['content-range']]),
    ).toEqual([
      ['PUT', 'u', 'bytes 0-8388607/*'],
      ['PUT', 'u', 'bytes 0-8388607/*'],
      ['DELETE', 'u', undefined],
    ]);
  });

  test('an upload that the service has dropped is not taken for a missing bucket', async () => {
    const { store } = await storeAnswering('gcp', [
      reply(200, '', { location: 'http://127.0.0.1:1/upload/storage/v1/b/bucket/o?upload_id=u' }),
      ...[reply(308, '', { range: 'bytes=0-8388607' }), reply(404)],
    ]);
    const upload = store.upload('key', streamOf(Buffer.alloc(8 * MiB + 1)), { sizeBytes: 8 * MiB + 1 });
    await expectFailure(upload, 'unreachable', /ended the upload/);
  });

  test('a write that was damaged on the way is sent again', async () => {
    const message = `Provided MD5 hash "a" doesn't match calculated MD5 hash "b".`;
    const refused = reply(400, JSON.stringify({ error: { message } }));
    const { store, mock } = await storeAnswering('gcp', [refused, json(object('key'))]);
    await store.put('key', bytesOf('x'));
    expect(mock.requests).toHaveLength(2);
  });

  test('a federated identity needs only its token, and no right to look up a project', async () => {
    const token = JSON.stringify({ access_token: 'token', expires_in: 3600 });
    const { endpoint, requests } = await startMockS3(reply(200, token, { 'content-type': 'application/json' }));
    const file = `${temporaryFolder()}/credentials.json`;
    const credentials = {
      type: 'external_account',
      audience: '//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/provider',
      subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
      credential_source: { file },
      token_url: `${endpoint}/token`,
      cloud_resource_manager_url: `${endpoint}/projects/`,
    };
    writeFileSync(file, JSON.stringify(credentials));
    setEnvironment({ GOOGLE_APPLICATION_CREDENTIALS: file, GCE_METADATA_HOST: endpoint, NO_PROXY: '127.0.0.1' });
    const { store } = storeAt('gcp', `https://127.0.0.1:${await freePort()}`);
    await expectFailure(store.stat('key'), 'unreachable', /no usable answer/);
    expect(requests.map(({ path }) => path)).toEqual(['/token']);
  });
});

describe('Azure', () => {
  const blob = (name: string, fields = '', properties = '') =>
    `<Blob><Name>${name}</Name>${fields}<Properties><Last-Modified>${OBJECT_HEADERS['last-modified']}</Last-Modified>` +
    `<Etag>7</Etag><Content-Length>${fields.includes('isfolder') ? 0 : 1}</Content-Length>${properties}</Properties></Blob>`;
  const listing = (blobs: string[], marker = '') =>
    reply(
      200,
      `<EnumerationResults ContainerName="container"><Blobs>${blobs.join('')}</Blobs><NextMarker>${marker}</NextMarker></EnumerationResults>`,
      { 'content-type': 'application/xml' },
    );

  test('a listing starts from a key, and goes on past empty pages', async () => {
    const answers = [
      listing([blob('a')]),
      listing([], '1'),
      listing([blob('b'), blob('c')], '2'),
      listing([], '3'),
      listing([blob('d')]),
    ];
    const { store, mock, events } = await storeAnswering('azure', answers);
    expect(await keysOf(store, { after: 'b' })).toEqual(['c', 'd']);
    expect(mock.requests.slice(1).map(({ query }) => `${query.get('startFrom')} ${query.get('marker')}`)).toEqual([
      'b null',
      'b 1',
      'b 2',
      'b 3',
    ]);
    expect(events).toHaveLength(mock.requests.length);
  });

  test('a hierarchical namespace lists in byte order, without its directories', async () => {
    const file = (name: string) => blob(name, '', '<ResourceType>file</ResourceType>');
    const directory = blob(
      'a',
      '<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>',
      '<ResourceType>directory</ResourceType>',
    );
    const { store } = await storeAnswering('azure', [listing([directory, file('a/z'), file('a.txt')])]);
    expect(await keysOf(store)).toEqual(['a.txt', 'a/z']);
  });

  test('names are decoded once, and those that no URL can reach are skipped', async () => {
    const { store, mock } = await storeAnswering('azure', [
      listing(['Icon&#xD;', 'Icon&amp;#xD;', 'a/../b'].map((name) => blob(name))),
    ]);
    expect(await listed(store)).toMatchObject([{ key: 'Icon\r' }, { key: 'Icon&#xD;' }, { skipped: 'bad-name' }]);
    await expectFailure(store.stat('a/../b'), 'unreachable');
    await expect(store.put('a\\b', bytesOf('x'))).rejects.toMatchObject({ code: 'usage' });
    expect(mock.requests).toHaveLength(1);
  });

  test.each(['report.', 'Acme Inc./report'])(
    '%s, whose dot Azure would drop, is never written or deleted',
    async (key) => {
      const { store, mock } = await storeAnswering('azure', [reply(201)]);
      await expect(store.put(key, bytesOf('x'))).rejects.toThrow(/ends in a dot/);
      const upload = store.upload(key, streamOf(Buffer.alloc(8 * MiB + 1)), { sizeBytes: 8 * MiB + 1 });
      await expect(upload).rejects.toThrow(/ends in a dot/);
      await store.delete(key);
      expect(mock.requests).toEqual([]);
    },
  );

  test('a page may take longer to arrive than a connection may be idle', async () => {
    const slowly: Answer = (response) => setTimeout(listing([blob('a')]), 50, response);
    expect(await keysOf((await storeAnswering('azure', [slowly], 1)).store)).toEqual(['a']);
  });

  test.each([
    [403, 'AuthorizationFailure', /firewall/],
    [409, 'BlobImmutableDueToPolicy', /retention policy/],
    [409, 'SnapshotsPresent', /snapshots/],
    [412, 'LeaseIdMissing', /lease/],
  ])('%d %s has its own remedy', async (status, code, remedy) => {
    const { store } = await storeAnswering('azure', [reply(status, '', { 'x-ms-error-code': code })]);
    await expectFailure(store.delete('key'), 'unreachable', remedy);
  });

  test('the versions of a deleted blob come newest first', async () => {
    const ids = ['2027-01-01T00:00:00.1000000Z', '2027-01-01T00:00:00.2000000Z'];
    const versions = listing([...ids.map((id) => blob('key', `<VersionId>${id}</VersionId>`)), blob('key2')], 'more');
    const { store, mock } = await storeAnswering('azure', [
      listing([]),
      versions,
      range('0-0/1', 'y'),
      range('0-0/1', 'x'),
    ]);
    expect(await olderTexts(store, 'key')).toEqual(['y', 'x']);
    expect(mock.requests.slice(2).map(({ query }) => query.get('versionid'))).toEqual(ids.toReversed());
  });

  test('the current version is not an older one', async () => {
    const current = blob('key', '<VersionId>2027</VersionId><IsCurrentVersion>true</IsCurrentVersion>');
    expect(await olderTexts((await storeAnswering('azure', [listing([current])])).store, 'key')).toEqual([]);
  });

  test('a signature goes with the request, and into no message', async () => {
    const { endpoint, requests } = await startMockS3(reply(403));
    setEnvironment({
      AZURE_STORAGE_ACCOUNT: AZURE_ACCOUNT,
      AZURE_STORAGE_SAS_TOKEN: 'sv=1&sig=secret',
      AZURE_STORAGE_SERVICE_ENDPOINT: `${endpoint}/${AZURE_ACCOUNT}`,
    });
    const store = await openStore({ location: `az://${AZURE_ACCOUNT}/container` });
    await expectFailure(store.stat('key'), 'unreachable', /^(?!.*secret).*Storage Blob Data Reader/);
    expect(requests[0]!.query.get('sig')).toBe('secret');
  });

  test("one account's key is not used for another, nor a token without TLS", async () => {
    const { endpoint } = await startMockS3(reply(200));
    setEnvironment(azureVariables(`${endpoint}/${AZURE_ACCOUNT}`));
    await expect(openStore({ location: 'az://other/container', endpoint })).rejects.toThrow(/tokens are not sent/);
  });

  test('a broken connection string is named, and not shown', async () => {
    setEnvironment({ AZURE_STORAGE_CONNECTION_STRING: 'AccountKey=secret' });
    await expect(openStore({ location: 'az://account/container' })).rejects.toThrow(/^(?!.*secret).*not a connection/);
  });
});
