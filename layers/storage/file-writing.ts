/**
 * Writes that survive a crash. The order is: a temporary file, fsync, link or rename, fsync of the directory.
 * So a key never names part of an object, and what has been acknowledged is on the disk.
 */
import { type Stats, lstatSync } from 'node:fs';
import { type FileHandle, link, mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SafeAuditError, codeOf } from '../base/errors';
import { alreadyExists } from './failures';
import {
  describeFile,
  isFileKey,
  isRealDirectory,
  isRegularFile,
  parentsOf,
  requireRoot,
  temporaryName,
} from './file-access';
import { childLocation } from './location';
import { type ObjectInfo, StoreError } from './store';

/** A function fills the file itself, in any order. */
type Content = Uint8Array | AsyncIterable<Uint8Array> | ((file: FileHandle) => Promise<void>);

/** Makes the folder, and any missing above it, for the owner alone. */
export async function createRoot(root: string): Promise<void> {
  const outermost = await mkdir(root, { recursive: true, mode: 0o700 });
  if (outermost === undefined) return;
  for (let made = root; made.length >= outermost.length; made = dirname(made)) await syncDirectory(dirname(made));
}

export async function writeObject(...parameters: Parameters<typeof writeAndDescribe>): Promise<void> {
  await writeAndDescribe(...parameters);
}

/** Without a `mode`, a file that is replaced passes on its own, and its owner where that is allowed. */
export async function writeAndDescribe(
  root: string,
  key: string,
  content: Content,
  ifAbsent: boolean,
  mode?: number,
): Promise<ObjectInfo> {
  if (!isFileKey(key)) {
    throw new SafeAuditError(
      'usage',
      `${JSON.stringify(key)} cannot name a file in ${root}. Use a relative path with no empty, "." or ".." part.`,
    );
  }
  requireRoot(root);
  for (const parent of parentsOf(root, key)) await ensureDirectory(parent);

  const path = childLocation(root, key);
  const temporary = join(dirname(path), temporaryName());
  const replaced =
    mode === undefined && !ifAbsent && isRegularFile(root, key)
      ? lstatSync(path, { throwIfNoEntry: false })
      : undefined;
  let written: Stats;
  try {
    written = await writeAndSync(temporary, content, mode, replaced);
    // Unlike rename, link refuses to replace, which makes it the conditional write.
    await (ifAbsent ? link : rename)(temporary, path);
  } catch (error) {
    throw codeOf(error) === 'EEXIST' && isRegularFile(root, key) ? alreadyExists(path) : error;
  } finally {
    await rm(temporary, { force: true });
  }
  await syncDirectory(dirname(path));
  return describeFile(key, written);
}

/** Leaves emptied directories in place: removing one could pull it from under another writer. */
export async function deleteObject(root: string, key: string): Promise<void> {
  if (!isRegularFile(root, key)) return;
  const path = childLocation(root, key);
  await rm(path, { force: true });
  await syncDirectory(dirname(path));
}

export async function ensureDirectory(path: string): Promise<void> {
  if (isRealDirectory(path)) return;
  try {
    await mkdir(path);
  } catch (cause) {
    if (codeOf(cause) !== 'EEXIST') throw cause;
    if (!isRealDirectory(path)) {
      throw new StoreError('unreachable', `${path} is a file or a symlink, where a folder is needed. Move it away.`, {
        cause,
      });
    }
  }
  await syncDirectory(dirname(path));
}

async function writeAndSync(
  path: string,
  content: Content,
  mode: number | undefined,
  replaced: Stats | undefined,
): Promise<Stats> {
  // A private file's new content must not be open to others even for a moment.
  const file = await open(path, 'wx', replaced ? 0o600 : mode);
  try {
    if (typeof content === 'function') await content(file);
    else await (Symbol.asyncIterator in content ? writeFile(file, content) : file.writeFile(content));
    if (replaced) await inheritAccess(file, replaced);
    await file.sync();
    return await file.stat();
  } finally {
    await file.close();
  }
}

async function inheritAccess(file: FileHandle, { uid, gid, mode }: Stats): Promise<void> {
  const keptOwner = await file.chown(uid, gid).then(
    () => true,
    () => false,
  );
  // Set-user-ID and its like would lend a new owner's rights.
  await file.chmod(mode & (keptOwner ? 0o7777 : 0o777));
}

async function syncDirectory(path: string): Promise<void> {
  const directory = await open(path, 'r');
  try {
    await directory.sync();
  } catch (error) {
    // Some network file systems have no such call, and commit names on the server instead.
    if (codeOf(error) !== 'EINVAL') throw error;
  } finally {
    await directory.close();
  }
}
