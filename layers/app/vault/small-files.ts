/** Writes small files as `writeObject` does, and several times faster: they wait for the disk together. */
import { closeSync, fsync, futimesSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { parentsOf, shareEventLoop, temporaryName } from '../../storage/file-access';
import { ensureDirectory, syncDirectory } from '../../storage/file-writing';
import { childLocation } from '../../storage/location';
import type { Content } from '../../vault/format';

export interface SmallFile {
  /** Must be a file key. */
  readonly path: string;
  readonly bytes: Uint8Array;
  readonly source: NonNullable<Content['source']>;
}

/** One outcome for each file. Each is open until all have been written. */
export async function writeSmallFiles(
  root: string,
  files: readonly SmallFile[],
): Promise<PromiseSettledResult<void>[]> {
  const folders = new Map<string, Promise<void>>();
  const written = new Set<string>();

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
      await promisify(fsync)(descriptor);
      renameSync(temporary, file);
      written.add(dirname(file));
    } catch (error) {
      rmSync(temporary, { force: true });
      throw error;
    } finally {
      closeSync(descriptor);
    }
  }

  const outcomes = await Promise.allSettled(files.map(write));
  await Promise.all([...written].map(syncDirectory));
  return outcomes;
}
