import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { Server } from 'node:net';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { proverOver } from '../../layers/audit/prover/prover';
import { MAX_MESSAGE_BYTES } from '../../layers/base/limits';
import { httpProver } from '../../layers/cloud/http-prover';
import { serveProvers } from '../../layers/cloud/prover-server';
import { Harness } from '../support/harness';

const TOKEN = 'a-token-of-enough-length';
const LIST = '/v1/datasets/data/list';
const PAGE = { entries: [], more: false };
const TOO_LARGE = Buffer.alloc(MAX_MESSAGE_BYTES + 1, ' ');
const GZIP = { 'content-encoding': 'gzip' };

const servers = [];
afterEach(async () => {
  jest.restoreAllMocks();
  await Promise.all(servers.splice(0).map((server) => server.close()));
});

async function serve(options = {}, answer = async () => PAGE) {
  servers.push(await serveProvers(new Map([['data', proverOver(answer)]]), { port: 0, ...options }));
  return servers.at(-1).url;
}

async function statusOf(url, { path = LIST, body = '{}', ...options } = {}) {
  const [response] = await once(
    request(url + path, { method: 'POST', agent: false, ...options })
      .on('error', () => undefined)
      .end(body),
    'response',
  );
  expect(JSON.parse(await text(response))).toEqual(response.statusCode === 200 ? PAGE : { error: expect.any(String) });
  return response.statusCode;
}

describe('the server', () => {
  test('listens on loopback by default, where it needs no token', async () => {
    const url = await serve();
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect(await httpProver(url, 'data').list({})).toEqual(PAGE);
  });

  test.each([
    ['0.0.0.0', undefined],
    ['::', ''],
    ['', undefined],
    ['localhost.example', undefined],
    ['0.0.0.0', 'short'],
    ['127.0.0.1', ' '.repeat(20)],
  ])('refuses the host %j with the token %j, before it listens', async (host, token) => {
    const listen = jest.spyOn(Server.prototype, 'listen').mockImplementation(() => {
      throw new Error('It tried to listen.');
    });
    await expect(serve({ host, token })).rejects.toMatchObject({
      code: 'usage',
      message: expect.stringMatching(/SAFEAUDIT_TOKEN/),
    });
    expect(listen).not.toHaveBeenCalled();
  });

  test('with a token, answers only those who present it', async () => {
    const url = await serve({ token: TOKEN });
    for (const wrong of [undefined, `${TOKEN}x`])
      await expect(httpProver(url, 'data', wrong && (async () => wrong)).list({})).rejects.toThrow(
        /401.*SAFEAUDIT_TOKEN/,
      );
    expect(await httpProver(url, 'data', async () => TOKEN).list({})).toEqual(PAGE);
  });

  test('takes a token that kept its line ending, at either end, and refuses one that no header can hold', async () => {
    const url = await serve({ token: `${TOKEN}\r` });
    expect(await httpProver(url, 'data', async () => `${TOKEN}\n`).list({})).toEqual(PAGE);
    await expect(serve({ token: `${TOKEN}€` })).rejects.toThrow(/HTTP cannot carry/);
  });

  test.each([
    [403, 'a web page', { headers: { origin: 'https://page.example' } }],
    [403, 'a name rebound to loopback', { headers: { host: 'page.example' } }],
    [404, 'another dataset', { path: '/v1/datasets/other/list' }],
    [404, 'another method', { path: '/v1/datasets/data/constructor' }],
    [405, 'PUT', { method: 'PUT' }],
    [400, 'what is not JSON', { body: '{' }],
    [400, 'what is not gzip', { headers: GZIP }],
    [400, 'an unknown field', { body: '{"prefix":""}' }],
    [413, 'a declared size past the limit', { body: TOO_LARGE, headers: { connection: 'keep-alive' } }],
    [
      413,
      'a stream past the limit',
      { body: TOO_LARGE, headers: { connection: 'keep-alive', 'transfer-encoding': 'chunked' } },
    ],
    [413, 'what decompresses past the limit', { body: gzipSync(TOO_LARGE), headers: GZIP }],
  ])('answers %i to %s, and goes on serving', async (status, _, options) => {
    const url = await serve();
    expect([await statusOf(url, options), await statusOf(url)]).toEqual([status, 200]);
  });

  test('turns away calls past its limit', async () => {
    let release;
    const released = new Promise((resolve) => (release = () => resolve(PAGE)));
    const url = await serve({}, () => released);
    const calls = Array.from({ length: 33 }, () => statusOf(url));
    expect(await Promise.race(calls)).toBe(429);
    release();
    expect((await Promise.all(calls)).filter((status) => status === 200)).toHaveLength(32);
  });

  test('says so when its port is taken', async () => {
    await expect(serve({ port: Number(new URL(await serve()).port) })).rejects.toThrow(/EADDRINUSE.*--port/);
  });
});

describe('the client', () => {
  function flood(response) {
    response.on('drain', () => response.write(TOO_LARGE)).write(TOO_LARGE);
  }

  test.each([
    ['a web page', /not JSON/, (response) => response.end('<html>')],
    ['a redirect', /answered 307/, (response) => response.writeHead(307, { location: LIST }).end()],
    ['an endless answer', /larger than the limit/, flood],
    [
      'what decompresses past the limit',
      /larger than the limit/,
      (response) => response.writeHead(200, GZIP).end(gzipSync(TOO_LARGE)),
    ],
    ['half an answer', /did not answer/, (response) => response.write('{')],
    ['a dropped connection', /cannot be reached.*http or https/, (response) => response.destroy()],
    ['an answer that is cut off', /cannot be reached/, (response) => response.write('{', () => response.destroy())],
  ])('is inconclusive on %s', async (_, message, respond) => {
    const server = createServer((asked, response) => asked.resume().on('end', () => respond(response))).listen(
      0,
      '127.0.0.1',
    );
    servers.push({ close: () => server.close().closeAllConnections() });
    await once(server, 'listening');
    const h = await Harness.sealed({ a: 1 });
    const timeout = message.source === 'did not answer' ? '200ms' : undefined;
    const result = await h.audit({ prover: `http://127.0.0.1:${server.address().port}`, timeout });
    expect(result).toMatchObject({ verdict: 'inconclusive', findings: [] });
    expect(result.problems[0].message).toMatch(message);
  });

  test.each(['127.0.0.1:7370', 'ftp://127.0.0.1', 'http://user:hunter2@127.0.0.1'])(
    'refuses %s without repeating it',
    (url) => {
      expect(() => httpProver(url, 'data')).toThrow(/^A prover is named by a URL(?!.*hunter2)/);
    },
  );
});
