/** Serves provers over HTTP. */
import { timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import {
  createServer as createHttpServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
} from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Prover } from '../audit/prover/prover';
import { fromHex, sha256Hex } from '../base/bytes';
import { messageOf, SafeAuditError } from '../base/errors';
import { bearer, isLoopback, messageIn } from './http';
import { type Mergers, proverEndpoint, Refusal } from './prover-endpoint';

const DEFAULT_PORT = 7370;
const MIN_TOKEN_CHARS = 16;
const MAX_REQUEST_MS = 60_000;
const MAX_DRAIN_MS = 2000;

export interface ServerOptions {
  /** @default 127.0.0.1 */
  readonly host?: string;
  /** 0 picks a free one. @default 7370 */
  readonly port?: number;
  /** Callers must present it. Required unless the host is loopback. */
  readonly token?: string;
  /** PEM text. Without it the server speaks plain HTTP. */
  readonly tls?: { readonly cert: string; readonly key: string };
}

export interface ProverServer {
  readonly url: string;
  readonly datasets: readonly string[];
  /** The volumes for which it also writes runs. */
  readonly merging: readonly string[];
  close(): Promise<void>;
}

function authorise(headers: IncomingHttpHeaders, authorization: string | undefined): void {
  if (authorization) {
    const [given, wanted] = [headers.authorization ?? '', authorization].map((text) => fromHex(sha256Hex(text)));
    if (!timingSafeEqual(given!, wanted!))
      throw new Refusal(401, 'The token is missing or wrong. Set SAFEAUDIT_TOKEN.');
  } else if (headers.origin !== undefined || !isLoopback((headers.host ?? '').replace(/:\d+$/, ''))) {
    // Otherwise a web page open on this machine could list the data.
    throw new Refusal(403, 'Without a token, this prover answers only programs that call it by a loopback name.');
  }
}

/** Lets the caller finish sending, so that it gets to read the refusal, but not for long. */
function drain(request: IncomingMessage): void {
  if (request.complete) return;
  const timer = setTimeout(() => request.destroy(), MAX_DRAIN_MS).unref();
  request.once('end', () => clearTimeout(timer)).resume();
}

export async function serveProvers(
  provers: ReadonlyMap<string, Prover>,
  options: ServerOptions = {},
  mergers: Mergers = new Map(),
): Promise<ProverServer> {
  const { host = '127.0.0.1', port = DEFAULT_PORT, token, tls } = options;
  if (token ? token.trim().length < MIN_TOKEN_CHARS : !isLoopback(host)) {
    throw new SafeAuditError(
      'usage',
      `Serving on "${host}" ${token ? 'with a token needs one' : 'needs a token'} of at least ${MIN_TOKEN_CHARS} characters. ` +
        'Set SAFEAUDIT_TOKEN, here and for the auditor, to the output of: openssl rand -hex 32',
    );
  }

  const authorization = token && bearer(token);
  const endpoint = proverEndpoint(provers, (headers) => authorise(headers, authorization), mergers);
  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const abandoned = new AbortController();
    response.once('close', () => abandoned.abort());
    const call = { ...messageIn(request), method: request.method, path: request.url, signal: abandoned.signal };
    const { status, headers, body } = await endpoint(call);
    response.writeHead(status, headers).end(body);
    drain(request);
  }

  const listener = (request: IncomingMessage, response: ServerResponse): void => void handle(request, response);
  try {
    const settings = { requestTimeout: MAX_REQUEST_MS };
    const server = tls ? createHttpsServer({ ...settings, ...tls }, listener) : createHttpServer(settings, listener);
    await once(server.listen(port, host), 'listening');
    const bound = server.address() as AddressInfo;
    return {
      url: `${tls ? 'https' : 'http'}://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`,
      datasets: [...provers.keys()],
      merging: [...mergers.keys()],
      async close(): Promise<void> {
        server.close().closeAllConnections();
        await once(server, 'close');
      },
    };
  } catch (cause) {
    throw new SafeAuditError(
      'usage',
      `Cannot serve on ${host}, port ${port}: ${messageOf(cause)}. Check --host, --port and any TLS files.`,
      { cause },
    );
  }
}
