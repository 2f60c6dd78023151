/** A prover at the other end of an HTTP connection. */
import { type IncomingMessage, request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import { z } from 'zod';
import { type Prover, proverOver, type Send } from '../audit/prover/prover';
import { decodeJson } from '../base/codec';
import { codeOf, messageOf, SafeAuditError } from '../base/errors';
import { bearer, compressJson, messageIn, pathOf, readBody } from './http';
import { whileThrottled } from './throttling';

/** A NAT gateway drops a connection that is silent for 350 seconds, as one is during a large proof. */
const KEEP_ALIVE_MS = 30_000;

class Throttled extends SafeAuditError {}

const CLOUD_RUN_HOST = /\.(run\.app|cloudfunctions\.net)$/;

const refusalSchema = z.object({ error: z.string() });

function baseUrlOf(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password) {
    throw new SafeAuditError(
      'usage',
      'A prover is named by a URL such as http://127.0.0.1:7370. Give its token in SAFEAUDIT_TOKEN.',
    );
  }
  url.pathname = url.pathname.replace(/\/?$/, '/');
  return url;
}

/** Cloud Run may cut the signature off the token that it checks. Given both headers, it checks only its own. */
export function tokenHeaders({ hostname }: URL, token: string): Record<string, string> {
  const authorization = bearer(token);
  return { authorization, ...(CLOUD_RUN_HOST.test(hostname) && { 'x-serverless-authorization': authorization }) };
}

function unreachable(where: string, cause: unknown): SafeAuditError {
  const remedy = /CERT|UNABLE_TO_VERIFY/.test(codeOf(cause) ?? '')
    ? "Check its certificate's name and dates. To trust one of your own, set NODE_EXTRA_CA_CERTS to that file."
    : 'Check that it is running, its address, and whether it speaks http or https.';
  return new SafeAuditError('unavailable', `${where} cannot be reached: ${messageOf(cause).trim()}. ${remedy}`, {
    cause,
  });
}

function reasonIn(body: Buffer, status: number | undefined): string {
  try {
    return decodeJson(body, refusalSchema, 'The refusal').error;
  } catch {
    return status === 401 || status === 403
      ? 'Its platform does not admit this caller. Check the "federation" of the site.'
      : 'Is this the address of "safeaudit serve", or of a prover function?';
  }
}

export function httpCaller(baseUrl: string, dataset: string, token?: () => Promise<string>): Send<string> {
  const base = baseUrlOf(baseUrl);
  const where = `The prover at ${base.origin}`;
  // Not fetch, which gives up on any answer that takes five minutes, as a large challenge may.
  const send = base.protocol === 'https:' ? requestHttps : requestHttp;
  const plainHeaders = {
    'content-type': 'application/json',
    'content-encoding': 'gzip',
    'accept-encoding': 'gzip',
  };

  const call: Send<string> = async (method, request, options) => {
    const body = await compressJson(request);
    const headers = { ...plainHeaders, ...(token && tokenHeaders(base, await token())) };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      send(new URL(pathOf(dataset, method), base), { method: 'POST', headers, signal: options?.signal }, resolve)
        .on('socket', (socket) => socket.setKeepAlive(true, KEEP_ALIVE_MS))
        .on('error', (cause) => reject(unreachable(where, cause)))
        .end(body);
    });
    const answer = await readBody(messageIn(response), "The prover's answer").catch((cause: unknown) => {
      throw cause instanceof SafeAuditError ? cause : unreachable(where, cause);
    });
    if (response.statusCode === 200) return decodeJson(answer, z.unknown(), "The prover's answer");
    const Refusal = response.statusCode === 429 ? Throttled : SafeAuditError;
    throw new Refusal(
      'unavailable',
      `${where} answered ${response.statusCode}: ${reasonIn(answer, response.statusCode)}`,
    );
  };
  return (method, request, options) =>
    whileThrottled(
      () => call(method, request, options),
      (error) => error instanceof Throttled,
      options?.signal,
    );
}

export function httpProver(...address: Parameters<typeof httpCaller>): Prover {
  return proverOver(httpCaller(...address));
}
