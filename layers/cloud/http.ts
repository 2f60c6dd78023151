/** What the HTTP prover and its client agree on: `POST /v1/datasets/NAME/METHOD`, with JSON both ways. */
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { encodeJson } from '../base/codec';
import { codeOf, SafeAuditError } from '../base/errors';
import { MAX_MESSAGE_BYTES } from '../base/limits';
import type { Stream } from '../base/streams';
import { formatBytes } from '../base/text';

export const ROUTE = /^\/v1\/datasets\/([^/]+)\/([a-z]+)$/;

export interface Message {
  /** With names in lower case. */
  readonly headers: IncomingHttpHeaders;
  readonly chunks: Stream<Uint8Array>;
}

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  const address = host.replace(/^\[|\]$/g, '');
  return isIP(address) === 0
    ? address.toLowerCase() === 'localhost'
    : loopback.check(address, isIP(address) === 6 ? 'ipv6' : 'ipv4');
}

/** The value of the Authorization header. A token that came from a file may have kept its line ending. */
export function bearer(token: string): string {
  const value = `Bearer ${token.trim()}`;
  if (/^[\t -~\x80-\xff]*$/.test(value)) return value;
  throw new SafeAuditError(
    'usage',
    "The prover's token holds a character that HTTP cannot carry. Make one with: openssl rand -hex 32",
  );
}

export function pathOf(dataset: string, method: string): string {
  return `v1/datasets/${dataset}/${method}`;
}

export class TooLarge extends SafeAuditError {
  constructor(what: string) {
    super('untrusted', `${what} is larger than the limit of ${formatBytes(MAX_MESSAGE_BYTES)}.`);
  }
}

export function compressJson(value: unknown): Promise<Buffer> {
  return promisify(gzip)(encodeJson(value));
}

export function messageIn(incoming: IncomingMessage): Message {
  // The connection is kept, so that a server can still say why it stopped reading.
  return { headers: incoming.headers, chunks: incoming.iterator({ destroyOnReturn: false }) };
}

/** The limit holds both before and after decompression. */
export async function readBody(message: Message, what: string): Promise<Buffer> {
  if (Number(message.headers['content-length']) > MAX_MESSAGE_BYTES) throw new TooLarge(what);
  const chunks: Uint8Array[] = [];
  let sizeBytes = 0;
  for await (const chunk of message.chunks) {
    if ((sizeBytes += chunk.length) > MAX_MESSAGE_BYTES) throw new TooLarge(what);
    chunks.push(chunk);
  }
  const body = Buffer.concat(chunks);
  if (message.headers['content-encoding'] !== 'gzip') return body;
  return promisify(gunzip)(body, { maxOutputLength: MAX_MESSAGE_BYTES }).catch((cause: unknown) => {
    if (codeOf(cause) === 'ERR_BUFFER_TOO_LARGE') throw new TooLarge(what);
    throw new SafeAuditError('untrusted', `${what} is not valid gzip.`, { cause });
  });
}
