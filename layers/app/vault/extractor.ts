/** Writes a vault's files below one folder. Each appears whole or not at all, and one that fails keeps no other back. */
import { utimesSync } from 'node:fs';
import type { Progress } from '../../audit/job';
import { KiB } from '../../base/bytes';
import { codeOf, SafeAuditError } from '../../base/errors';
import { sumOf } from '../../base/lists';
import type { Run } from '../../base/runs';
import { fileFailure } from '../../storage/file-access';
import { createRoot, writeObject } from '../../storage/file-writing';
import { childLocation } from '../../storage/location';
import type { Content } from '../../vault/format';
import type { LogReader, Snapshot } from '../../vault/snapshot';
import type { Workspace } from '../workspace';
import { ownFolderOf } from './places';
import { type SmallFile, writeSmallFiles } from './small-files';

/** Files up to this size are held whole, and written many at a time. */
const SMALL_FILE_BYTES = 512 * KiB;
/** Well below macOS's default of 256 open files. */
const SMALL_FILES_AT_ONCE = 64;
const NAME_CLASH = /^(EEXIST|EISDIR|ENOTDIR|ENAMETOOLONG)$/;

/** Part of the log, and where it goes below a folder. */
export interface Copy {
  readonly path: string;
  readonly run: Run;
  readonly source?: Content['source'];
}

export class Extractor {
  readonly fetched = { files: 0, sizeBytes: 0 };
  readonly failed: { path: string; error: SafeAuditError }[] = [];
  private readonly ownFolderAt;

  constructor(
    workspace: Workspace,
    private readonly snapshot: Snapshot,
    private readonly root: string,
    private readonly progress: Progress | undefined,
  ) {
    this.ownFolderAt = ownFolderOf(workspace, snapshot.stores);
  }

  async extract(copies: readonly Copy[]): Promise<void> {
    if (copies.length === 0) return;
    for (const { path } of copies) {
      const own = this.ownFolderAt(childLocation(this.root, path));
      if (own) throw new SafeAuditError('usage', `"vault get" writes no file in ${own}. Write it elsewhere.`);
    }
    await createRoot(this.root).catch((error: unknown) => {
      throw new SafeAuditError('usage', fileFailure('create the folder', this.root, error).message);
    });
    this.progress?.planned(sumOf(copies, ({ run }) => run[1] - run[0]));
    const reader = this.snapshot.readerOf(copies.map(({ run }) => run));
    const held: (Copy & SmallFile)[] = [];
    try {
      for (const copy of copies.toSorted((a, b) => a.run[0] - b.run[0])) {
        await this.copy(copy, reader, held).catch((error: unknown) => this.setAside(copy, error));
        if (held.length === SMALL_FILES_AT_ONCE) await this.writeSmall(held.splice(0));
      }
      await this.writeSmall(held);
    } finally {
      await reader.close();
    }
  }

  /** Throws unless the failure says nothing of the other files. */
  private setAside({ path }: Copy, error: unknown): void {
    if (!(error instanceof SafeAuditError) || error.code === 'unavailable') throw error;
    this.failed.push({ path, error });
  }

  private async copy(copy: Copy, reader: LogReader, held: (Copy & SmallFile)[]): Promise<void> {
    const { progress, root } = this;
    const { path, run, source } = copy;
    const chunks = (async function* () {
      for await (const chunk of reader.read(run)) {
        progress?.done(chunk.length);
        yield chunk;
      }
    })();
    if (source && run[1] - run[0] <= SMALL_FILE_BYTES) {
      const parts = [];
      for await (const chunk of chunks) parts.push(chunk);
      held.push({ path, run, source, bytes: Buffer.concat(parts) });
      return;
    }
    try {
      await writeObject(root, path, chunks, false, source?.mode);
      if (source) utimesSync(childLocation(root, path), new Date(), new Date(source.modifiedMs));
    } catch (error) {
      throw this.failureOf(path, error);
    }
    this.count(copy);
  }

  private async writeSmall(files: readonly (Copy & SmallFile)[]): Promise<void> {
    const outcomes = await writeSmallFiles(this.root, files);
    for (const [i, outcome] of outcomes.entries()) {
      if (outcome.status === 'fulfilled') this.count(files[i]!);
      else this.setAside(files[i]!, this.failureOf(files[i]!.path, outcome.reason));
    }
  }

  private failureOf(path: string, error: unknown): SafeAuditError {
    const failure = fileFailure('write', childLocation(this.root, path), error);
    // A vault may hold both "a" and "a/b", and names that no file system takes.
    return NAME_CLASH.test(codeOf(failure.cause) ?? '') ? new SafeAuditError('usage', failure.message) : failure;
  }

  private count({ run }: Copy): void {
    this.fetched.files++;
    this.fetched.sizeBytes += run[1] - run[0];
  }
}
