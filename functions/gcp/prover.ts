/** The prover as a Cloud Run function. */
import type { Domain } from 'node:domain';
import type { HttpFunction } from '@google-cloud/functions-framework';
import { googleCaller } from '../../layers/cloud/callers';
import { RUNTIMES } from '../../layers/cost/meters';
import { hostedProver, setting } from '../hosted-prover';

const endpoint = hostedProver(
  RUNTIMES.cloudRun,
  googleCaller(setting('SAFEAUDIT_AUDIENCE'), setting('SAFEAUDIT_CALLER')),
);

export const prover: HttpFunction = async (request, response) => {
  // The framework puts each call in a domain, which then tracks every promise and socket. The endpoint never throws.
  (process as { domain?: Domain }).domain?.exit();
  const abandoned = new AbortController();
  response.once('close', () => abandoned.abort());
  const { status, headers, body } = await endpoint({
    method: request.method,
    path: request.url,
    // The framework has read the body and decompressed it.
    headers: { ...request.headers, 'content-encoding': undefined },
    chunks: request.rawBody ? [request.rawBody] : [],
    signal: abandoned.signal,
  });
  response.writeHead(status, headers).end(body);
};
