/**
 * Writes small files, each under a temporary name first. Waiting for the disk would take most of the time, so it is done
 * only where a power cut could cost something that the vault does not have: for a file that replaces another.
 */
import { closeSync, existsSync, fsync, futimesSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { parentsOf, shareEventLoop, temporaryName } from '../../storage/file-access';
import { ensureDirectory } from '../../storage/file-writing';
import { childLocation } from '../../storage/location';
import type { Content } from '../../vault/format';

export interface SmallFile {
  /** Must be a file key. */
  readonly path: string;
  readonly bytes: Uint8Array;
  readonly source: NonNullable<Content['source']>;
}

/** One outcome for each file. Each is open until all have been written. */
export function writeSmallFiles(root: string, files: readonly SmallFile[]): Promise<PromiseSettledResult<void>[]> {
  const folders = new Map<string, Promise<void>>();

  async function write({ path, bytes, source }: SmallFile): Promise<void> {
    for (const folder of parentsOf(root, path)) {
      if (!folders.has(folder)) folders.set(folder, ensureDirectory(folder));
      await folders.get(folder);
    }
    await shareEventLoop();
    const file = childLocation(root, path);
    const temporary = join(dirname(file), temporaryName());
    const descriptor = openSync(temporary, 'wx', source.mode);
    try {
      writeFileSync(descriptor, bytes);
      futimesSync(descriptor, new Date(), new Date(source.modifiedMs));
      if (existsSync(file)) await promisify(fsync)(descriptor);
      renameSync(temporary, file);
    } catch (error) {
      rmSync(temporary, { force: true });
      throw error;
    } finally {
      closeSync(descriptor);
    }
  }

  return Promise.allSettled(files.map(write));
}
