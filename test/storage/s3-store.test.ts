import { createHash } from 'node:crypto';
import { MiB } from '../../layers/base/bytes';
import { openStore } from '../../layers/storage/open';
import { withRetries } from '../../layers/storage/retrying';
import { s3Failure } from '../../layers/storage/s3-failures';
import { S3Store } from '../../layers/storage/s3-store';
import { freePort } from '../../scripts/dev/emulators/loopback';
import { bytesOf, expectFailure, keysOf, listed, olderTexts, readText, streamOf, textOf } from './helpers';
import { type Answer, OBJECT_HEADERS, chunked, page, range, refusal, reply, startMockS3 } from './mock-s3';

const VERSION = 'abc-2@1798761600';
const RETRIES = 2;

async function storeAnswering(...answers: Answer[]) {
  const mock = await startMockS3(...answers);
  const driver = new S3Store('bucket', { endpoint: mock.endpoint });
  return { mock, store: withRetries(driver, { retries: RETRIES, firstWaitMs: 1 }) };
}

/** Sends half of bytes 2 to 5, and then does something else. */
function halfThen(then: Answer): Answer {
  return (response) => {
    response.writeHead(206, { ...OBJECT_HEADERS, 'content-range': 'bytes 2-5/10', 'content-length': 4 });
    response.write('XX', () => then(response));
  };
}
const hangUp: Answer = (response) => response.destroy();
const stall: Answer = () => {};

afterEach(() => jest.restoreAllMocks());
function setEnvironment(changes: NodeJS.ProcessEnv): void {
  jest.replaceProperty(process, 'env', { ...process.env, ...changes });
}

describe('reading bytes 2 to 5', () => {
  test('asks for that range of the pinned version, with the key as it is', async () => {
    const { store, mock } = await storeAnswering(range('2-5/10', '2345'));
    expect(await readText(store, 'a/..//b +%/', 4, { offset: 2, pin: VERSION })).toBe('2345');
    expect(mock.requests).toMatchObject([
      { path: '/bucket/a/..//b%20%2B%25/', headers: { range: 'bytes=2-5', 'if-match': '"abc-2"' } },
    ]);
  });

  test.each<[string, Answer, string]>([
    ['ignores the range', reply(200, '0123456789'), 'unreachable'],
    ['decodes the whole object', chunked(200, '0123'), 'unreachable'],
    ['sends another range', range('3-6/10', '3456'), 'unreachable'],
    ['sends part of the range', range('2-3/10', '23'), 'unreachable'],
    ['garbles the range', range('nonsense', '2345'), 'unreachable'],
    ['sends more than the range', range('2-5/10', '23456'), 'unreachable'],
    ['has only four bytes', range('2-3/4', '23'), 'too-short'],
    ['ignores If-Match', range('2-5/10', '2345', { etag: '"other"' }), 'changed'],
    [
      'has the same ETag from another time',
      range('2-5/10', '2345', { 'last-modified': 'Fri, 01 Jan 2027 00:00:02 GMT' }),
      'changed',
    ],
    ['has archived the object', refusal(403, 'InvalidObjectState'), 'offline'],
    ['denies access', refusal(403, 'AccessDenied'), 'unreachable'],
    ['is some web server', reply(404, '<html>Not here</html>'), 'unreachable'],
  ])('from a service that %s fails without a retry', async (_fault, answer, failure) => {
    const { store, mock } = await storeAnswering(answer);
    await expectFailure(readText(store, 'key', 4, { offset: 2, pin: VERSION }), failure);
    expect(mock.requests).toHaveLength(1);
  });

  test.each<[string, Answer]>([
    ['throttling', refusal(503, 'SlowDown')],
    ['throttling by KMS', refusal(400, 'KMS.ThrottlingException')],
    ['an internal error', refusal(500, 'InternalError')],
    ["a proxy's error page", reply(502, '<html><hr>Bad gateway</html>')],
    ['a dropped connection', hangUp],
    ['a body that is cut off', halfThen(hangUp)],
    ['a body that ends early', chunked(206, 'XX', { 'content-range': 'bytes 2-5/10' })],
  ])('outlasts %s, but not for ever', async (_fault, answer) => {
    const passing = await storeAnswering(answer, range('2-5/10', '2345'));
    expect(await readText(passing.store, 'key', 4, { offset: 2 })).toBe('2345');

    const lasting = await storeAnswering(answer);
    await expectFailure(readText(lasting.store, 'key', 4, { offset: 2 }), 'transient');
    expect(lasting.mock.requests).toHaveLength(1 + RETRIES);
  });

  test.each([
    ['before', stall],
    ['during', halfThen(stall)],
  ])('gives up on a service that stalls %s the body', async (_when, answer) => {
    const store = new S3Store('bucket', { endpoint: (await startMockS3(answer)).endpoint, idleTimeoutMs: 200 });
    await expectFailure(readText(store, 'key', 4, { offset: 2 }), 'transient', /stalled/);
  });

  test.each(['Thu, 31 Dec 2026 23:59:59 GMT', 'Fri, 01 Jan 2027 00:00:01 GMT'])(
    'accepts the pinned ETag with its time rounded to %s',
    async (time) => {
      const rounded = { 'last-modified': time };
      const answers = [range('2-5/10', '2345', rounded), refusal(416, 'InvalidRange'), reply(200, '', rounded)];
      const { store } = await storeAnswering(...answers);
      expect(await readText(store, 'key', 4, { offset: 2, pin: VERSION })).toBe('2345');
      await expectFailure(readText(store, 'key', 4, { offset: 20, pin: VERSION }), 'too-short');
    },
  );

  test('goes by the exact time where there is no ETag', async () => {
    const { store } = await storeAnswering(range('2-5/10', '2345', { etag: '' }));
    expect(await readText(store, 'key', 4, { offset: 2, pin: '@1798761600' })).toBe('2345');
    await expectFailure(readText(store, 'key', 4, { offset: 2, pin: '@1798761601' }), 'changed');
  });

  test('finds out whether a refused range means another version', async () => {
    const { store } = await storeAnswering(refusal(416, 'InvalidRange'), reply(200, '', { etag: '"other"' }));
    await expectFailure(readText(store, 'key', 4, { offset: 2, pin: VERSION }), 'changed');
  });
});

test('the whole object will do when that is the range', async () => {
  const { store } = await storeAnswering(reply(200, '0123'));
  expect(await readText(store, 'key', 4, { offset: 0 })).toBe('0123');
});

test('get holds a body of unannounced length to its limit', async () => {
  const { store } = await storeAnswering(chunked(200, '0123'));
  expect(await textOf(store, 'key')).toBe('0123');
  await expectFailure(store.get('key', 3), 'too-large');
});

describe('stat', () => {
  test('agrees with a listing that has milliseconds and bare ETags', async () => {
    const { store } = await storeAnswering(page(['key']), reply(200, '0123456789'));
    expect(await listed(store)).toEqual([await store.stat('key')]);
  });

  test.each<[string, Answer[], string, RegExp]>([
    ['a missing key', [reply(404), refusal(404, 'NoSuchKey')], 'not-found', /s3:\/\/bucket\/key/],
    ['a missing bucket', [reply(404), refusal(404, 'NoSuchBucket')], 'unreachable', /no such bucket/],
    ['a 404 that nothing explains', [reply(404)], 'unreachable', /404/],
    ['a denial', [reply(403), refusal(403, 'AccessDenied')], 'unreachable', /s3:ListBucket.*AccessDenied: Refused/],
    ['an expired session', [reply(400), refusal(400, 'ExpiredToken')], 'unreachable', /renew/],
    ['a disabled key', [reply(400), refusal(400, 'KMS.DisabledException')], 'unreachable', /KMS key.*enabled/],
  ])('tells %s for what it is', async (_case, answers, failure, message) => {
    await expectFailure((await storeAnswering(...answers)).store.stat('key'), failure, message);
  });
});

describe('listing', () => {
  test('decodes keys once, and only if the service encoded them', async () => {
    const encoded = await storeAnswering(page(['a+b', 'a%2525', 'a%2Bb', 'bad%FF']));
    expect(await listed(encoded.store)).toMatchObject([
      { key: 'a b' },
      { key: 'a%25' },
      { key: 'a+b' },
      { skipped: 'bad-name' },
    ]);
    const plain = await storeAnswering(page(['a%25', 'a+b'], { encoded: false }));
    expect(await keysOf(plain.store)).toEqual(['a%25', 'a+b']);
  });

  test('goes on past empty pages, and asks for no more than is expected', async () => {
    const { store, mock } = await storeAnswering(
      page(['a'], { token: '1' }),
      page([], { token: '2' }),
      page(['b', 'c'], { token: '3' }),
      page(['d']),
    );
    expect(await keysOf(store, { expected: 3 })).toEqual(['a', 'b', 'c', 'd']);
    expect(mock.requests.map(({ query }) => query.get('max-keys'))).toEqual(['3', '2', '2', '1000']);
  });

  test('resumes after its last key, however often it breaks', async () => {
    const keys = ['a', 'b', 'c', 'd'];
    const answers = keys.flatMap((key) => [page([key], { token: key }), refusal(503, 'SlowDown')]);
    const { store, mock } = await storeAnswering(...answers, page([]));
    expect(await keysOf(store)).toEqual(keys);
    expect(mock.requests.map(({ query }) => query.get('start-after')).filter(Boolean)).toEqual(keys);
  });

  test.each<[string, Answer]>([
    ['is cut short with no token', page(['a'], { truncated: true })],
    ['repeats its token', page([], { token: 'same' })],
    ['is a web page', reply(200, '<html><body>Welcome</body></html>')],
  ])('that %s is unreachable', async (_fault, answer) => {
    await expectFailure(listed((await storeAnswering(answer)).store), 'unreachable', /S3-compatible/);
  });

  test.each<[string, Answer[], object]>([
    ['is in UTF-16 order', [page(['%F0%9F%98%80', '%EF%BD%9E'])], {}],
    ['repeats a key on the next page', [page(['a'], { token: '1' }), page(['a'])], {}],
    ['ignores `after`', [page(['a'])], { after: 'b' }],
    ['ignores `prefix`', [page(['a'])], { prefix: 'b' }],
  ])('that %s is unordered', async (_fault, answers, options) => {
    const { endpoint } = await startMockS3(...answers);
    await expectFailure(listed(await openStore({ location: 's3://bucket', endpoint }), options), 'unordered');
  });
});

test('older versions are paged until another key begins', async () => {
  const version = (key: string, id: string, latest = false) =>
    `<Version><Key>${key}</Key><VersionId>${id}</VersionId><IsLatest>${latest}</IsLatest><Size>1</Size>` +
    '<LastModified>2027-01-01T00:00:00Z</LastModified></Version>';
  const versions = (next: string, ...entries: string[]) =>
    reply(
      200,
      `<R><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated><NextKeyMarker>${next}</NextKeyMarker>` +
        `<NextVersionIdMarker>marker</NextVersionIdMarker>${entries.join('')}</R>`,
    );
  const { store, mock } = await storeAnswering(
    versions('a+b', version('a+b', '3', true), version('a+b', '2')),
    versions('a+bc', version('a+b', '1'), version('a+bc', '9')),
    ...[refusal(503, 'SlowDown'), range('0-0/1', 'y'), range('0-0/1', 'x')],
  );
  expect(await olderTexts(store, 'a b')).toEqual(['y', 'x']);
  expect(mock.requests.map(({ query }) => query.get('versionId') ?? query.get('key-marker'))).toEqual([
    null,
    'a b',
    '2',
    '2',
    '1',
  ]);
});

describe('writing', () => {
  test('sends a plain body with an MD5, and none of the newer checksums', async () => {
    const { store, mock } = await storeAnswering(reply(200));
    await store.put('key', bytesOf('abc'));
    const { headers } = mock.requests[0]!;
    expect(headers).toMatchObject({ 'content-md5': 'kAFQmDzST7DWlj99KOF/cg==', 'content-length': '3' });
    expect(Object.keys(headers).join()).not.toMatch(/checksum|trailer|content-encoding|if-none-match/);
  });

  test.each<[string, Answer]>([
    ['a conditional race', refusal(409, 'ConditionalRequestConflict')],
    ['a lost answer', hangUp],
  ])('after %s, tries again and finds the key taken', async (_fault, answer) => {
    const { store, mock } = await storeAnswering(answer, refusal(412, 'PreconditionFailed'));
    await expectFailure(store.put('key', bytesOf('x'), { ifAbsent: true }), 'exists');
    expect(mock.requests.map(({ headers }) => headers['if-none-match'])).toEqual(['*', '*']);
  });

  test('says when a service has no conditional writes', async () => {
    const { store } = await storeAnswering(refusal(501, 'NotImplemented'));
    await expectFailure(store.put('key', bytesOf('x'), { ifAbsent: true }), 'unreachable', /conditional writes/);
  });
});

describe('completing an upload of two parts', () => {
  const PART_TAG = '0123456789abcdef0123456789abcdef';
  const OWN_TAG = `${createHash('md5').update(PART_TAG.repeat(2), 'hex').digest('hex')}-2`;
  const gone = refusal(404, 'NoSuchUpload');
  const taken = refusal(412, 'PreconditionFailed');

  async function upload(ifAbsent: boolean, ...answers: Answer[]) {
    const part = reply(200, '', { etag: `"${PART_TAG}"` });
    const { store } = await storeAnswering(reply(200, '<R><UploadId>u</UploadId></R>'), part, part, ...answers);
    return store.upload('key', streamOf(Buffer.alloc(8 * MiB + 1)), { sizeBytes: 8 * MiB + 1, ifAbsent });
  }

  test.each([
    ['the upload gone', false, gone],
    ['the key taken', true, taken],
  ])('succeeds if its answer was lost, though a second attempt finds %s', async (_what, ifAbsent, answer) => {
    const { version } = await upload(ifAbsent, hangUp, answer, reply(200, '', { etag: `"${OWN_TAG}"` }));
    expect(version).toBe(`${OWN_TAG}@1798761600`);
  });

  test.each<[string, boolean, Answer[], string, RegExp]>([
    ["does not take another writer's object for its own", false, [hangUp, gone, reply(200)], 'unreachable', /again/],
    ['loses a race', true, [refusal(409, 'ConditionalRequestConflict'), gone, reply(200)], 'exists', /exists/],
    ['reads a refusal in the body of a 200', true, [refusal(200, 'PreconditionFailed')], 'exists', /exists/],
  ])('%s', async (_case, ifAbsent, answers, failure, message) => {
    await expectFailure(upload(ifAbsent, ...answers), failure, message);
  });
});

describe('connecting', () => {
  test.each(['EHOSTUNREACH', 'ENETUNREACH'])('takes a lost route (%s) to be passing', (code) => {
    const request = { action: 'read', subject: 's3://bucket/key', endpoint: undefined } as const;
    expect(s3Failure(Object.assign(new Error(code), { code }), request)).toMatchObject({ failure: 'transient' });
  });

  const signedRegion = ({ headers }: { headers: { authorization?: string } }) => headers.authorization?.split('/')[2];

  test('follows a bucket to its region, and stays there', async () => {
    const moved = refusal(301, 'PermanentRedirect', { 'x-amz-bucket-region': 'eu-west-2' });
    const { store, mock } = await storeAnswering(moved, reply(200, 'x'));
    await store.stat('key');
    await store.get('key', 1);
    expect(mock.requests.map(signedRegion)).toEqual(['us-east-1', 'eu-west-2', 'eu-west-2']);
  });

  test.each([
    [{ AWS_REGION: 'eu-north-1' }, 'eu-north-1'],
    [{ AWS_REGION: undefined, AWS_DEFAULT_REGION: 'sa-east-1' }, 'sa-east-1'],
    [{ AWS_REGION: undefined }, 'us-east-1'],
  ])('with %o signs for %s, at the endpoint in the environment', async (variables, region) => {
    const mock = await startMockS3(reply(200));
    setEnvironment({ ...variables, AWS_ENDPOINT_URL_S3: mock.endpoint });
    await (await openStore({ location: 's3://bucket/data' })).stat('key');
    expect(mock.requests.map((request) => [request.path, signedRegion(request)])).toEqual([
      ['/bucket/data/key', region],
    ]);
  });

  test('stores at one endpoint share a connection', async () => {
    const mock = await startMockS3(range('0-0/1', 'x'));
    for (const location of ['s3://one', 's3://two', 's3://three']) {
      await readText(await openStore({ location, endpoint: mock.endpoint }), 'key', 1, { offset: 0 });
    }
    expect(mock.connectionCount).toBe(1);
  });

  test('requests that are in flight together each go to their own bucket and key, with keys fetched once', async () => {
    const { endpoint } = await startMockS3((response) => reply(200, response.req.url!.split('?')[0])(response));
    const credentials = jest.fn(async () => ({ accessKeyId: 'id', secretAccessKey: 'secret' }));
    const stores = ['one', 'two', 'three'].map((bucket) => new S3Store(bucket, { endpoint, credentials }));
    const reads = Array.from({ length: 30 }, async (_, index) => {
      const store = stores[index % stores.length]!;
      // Each starts at another step of the others' middleware.
      for (let tick = 0; tick < index; tick++) await Promise.resolve();
      expect(Buffer.from(await store.get(`${index}`, 100)).toString()).toBe(`${store.location.slice(4)}/${index}`);
    });
    await Promise.all(reads);
    expect(credentials).toHaveBeenCalledTimes(1);
  });

  test("corrects for this machine's clock", async () => {
    const date = new Date(Date.now() + 3_600_000).toUTCString();
    const { store } = await storeAnswering(refusal(403, 'RequestTimeTooSkewed', { date }), reply(200, 'x'));
    expect(await textOf(store, 'key')).toBe('x');
  });

  test('names the remedy for missing and for rejected credentials', async () => {
    const rejected = await storeAnswering(refusal(403, 'InvalidAccessKeyId'));
    await expectFailure(listed(rejected.store), 'unreachable', /rejected the credentials/);

    setEnvironment({ AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined });
    const missing = await storeAnswering(reply(200));
    await expectFailure(missing.store.stat('key'), 'unreachable', /no usable AWS credentials.*AWS_PROFILE/);
  });

  test('names an endpoint where nothing listens', async () => {
    const store = await openStore({ location: 's3://bucket', endpoint: `http://127.0.0.1:${await freePort()}` });
    await expectFailure(store.stat('key'), 'unreachable', /no answer from http:\/\/127.0.0.1/);
  });

  test('names the mistake in an endpoint with the wrong scheme, or with the bucket in it', async () => {
    const { mock, store } = await storeAnswering(refusal(404, 'NoSuchKey'));
    await expectFailure(listed(store), 'unreachable', /Leave the bucket's name out of the endpoint/);
    const secure = await openStore({ location: 's3://bucket', endpoint: mock.endpoint.replace('http', 'https') });
    await expectFailure(listed(secure), 'unreachable', /does not speak TLS/);
  });

  test.each(['localhost:9000', 'http://user:secret@localhost'])('refuses the endpoint %s', async (endpoint) => {
    await expect(openStore({ location: 's3://bucket', endpoint })).rejects.toMatchObject({
      code: 'usage',
      message: expect.not.stringContaining('secret'),
    });
  });
});
