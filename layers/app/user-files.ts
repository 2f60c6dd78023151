/** Small local files that a user names, and content that a program hands over. */
import { createReadStream, statSync } from 'node:fs';
import { access, constants, mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { isUint8Array } from 'node:util/types';
import { codeOf, messageOf, SafeAuditError } from '../base/errors';
import type { Stream } from '../base/streams';
import { formatBytes } from '../base/text';

export function unreadable(path: string, cause: unknown): SafeAuditError {
  const why = codeOf(cause) === 'ENOENT' ? 'there is no such file' : messageOf(cause);
  return new SafeAuditError('usage', `Cannot read ${path}: ${why}.`, { cause });
}

export async function readUserFile(path: string, maxBytes: number, what: string): Promise<Buffer> {
  const bytes = await buffer(createReadStream(path, { end: maxBytes })).catch((cause: unknown) => {
    throw unreadable(`the ${what} ${path}`, cause);
  });
  if (bytes.length <= maxBytes) return bytes;
  throw new SafeAuditError('usage', `${path} is over ${formatBytes(maxBytes)}, so it is no ${what}. Check the path.`);
}

/** Call it before anything is awaited. */
export function bytesOf(content: Uint8Array | Stream<Uint8Array>): Stream<Uint8Array> {
  if (isUint8Array(content)) return [content];
  // A stream that fails before it is read would end the process. Reading it throws the same error.
  if (content instanceof Readable) content.on('error', () => undefined);
  return (async function* () {
    for await (const chunk of content) {
      if (!isUint8Array(chunk))
        throw new SafeAuditError(
          'usage',
          'The content must come as bytes. Give a Buffer, or a stream that has no encoding set.',
        );
      yield chunk;
    }
  })();
}

async function writing(path: string, write: () => Promise<void>): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await write();
  } catch (cause) {
    throw new SafeAuditError('usage', `Cannot write ${path}: ${messageOf(cause)}. Choose another path.`, { cause });
  }
}

/** A secret is for the user alone, and never replaces a file. */
export function writeUserFile(path: string, bytes: Uint8Array, { secret = false } = {}): Promise<void> {
  return writing(path, () => writeFile(path, bytes, secret ? { flag: 'wx', mode: 0o600, flush: true } : {}));
}

/** For a file that is written only after long work. */
export function requireWritable(path: string): Promise<void> {
  return writing(path, async () => {
    const existing = statSync(path, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new Error('it is a folder');
    await access(existing ? path : dirname(path), constants.W_OK);
  });
}
