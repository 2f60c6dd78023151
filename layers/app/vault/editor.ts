/** Adds versions to a vault, and commits often enough that memory stays flat and a crash loses little. */
import type { Progress } from '../../audit/job';
import { copyInto, MiB } from '../../base/bytes';
import { MAX_EXAMPLES } from '../../base/limits';
import type { Stream } from '../../base/streams';
import type { Edit } from '../../catalog/tree';
import { Fingerprinter } from '../../vault/fingerprint';
import { type Content, splitVersionKey, type Version, versionKey } from '../../vault/format';
import type { LocalFile } from './local-file';
import { type Revision, setting } from './revision';
import type { VaultChanges, VaultOmission } from './types';

const VERSIONS_PER_COMMIT = 50_000;
const PARCELS_PER_COMMIT = 256;
const COMPARE_BYTES = 4 * MiB;

export class Editor {
  private readonly counts = { stored: 0, storedBytes: 0, unchanged: 0, removed: 0, skippedCount: 0, failedCount: 0 };
  private readonly omitted = { skipped: [] as VaultOmission[], failed: [] as VaultOmission[] };
  private readonly edits: Edit<Version>[] = [];
  private readonly fingerprint: Fingerprinter;
  private scratch?: Uint8Array;
  private hasCommitted = false;

  constructor(
    private readonly revision: Revision,
    /** The caller plans the bytes of files. */
    readonly progress?: Progress,
  ) {
    this.fingerprint = new Fingerprinter(revision.vault.secret, revision.vault.charter.id);
  }

  /** `previous` is the name's newest version, here and below. Returns the new one's number. */
  async addStream(name: string, previous: Version | undefined, chunks: Stream<Uint8Array>): Promise<number> {
    const address = this.revision.log.end;
    this.fingerprint.start();
    for await (const chunk of chunks) {
      this.progress?.planned(chunk.length);
      await this.append(chunk.length, (into, at) => copyInto(into, 0, chunk.subarray(at, at + into.length)));
    }
    return this.record(name, previous, {
      address,
      sizeBytes: this.revision.log.end - address,
      fingerprint: this.fingerprint.finish(),
    });
  }

  async addFile(name: string, previous: Version | undefined, file: LocalFile): Promise<number> {
    const { sizeBytes } = file;
    const address = this.revision.log.end;
    this.fingerprint.start();
    await this.append(sizeBytes, (into, at) => file.read(into, at));
    return this.record(name, previous, {
      address,
      sizeBytes,
      fingerprint: this.fingerprint.finish(),
      source: file.source,
    });
  }

  /** Stores the file only if it differs. It is read to find that out only if its size is the same and its times are not. */
  async updateFile(name: string, previous: Version | undefined, file: LocalFile): Promise<void> {
    const { sizeBytes, source } = file;
    const stored = previous?.content;
    const isUntouched =
      stored?.source?.modifiedMs === source.modifiedMs && stored.source.changedMs === source.changedMs;
    if (stored?.sizeBytes !== sizeBytes || !(isUntouched || (await this.fingerprintOf(file)) === stored.fingerprint)) {
      await this.addFile(name, previous, file);
      return;
    }
    this.counts.unchanged++;
    this.progress?.done(sizeBytes);
    if (!isUntouched) await this.edit({ ...previous!, content: { ...stored, source } });
  }

  async remove(current: Version): Promise<void> {
    await this.record(splitVersionKey(current.key).name, current, undefined);
  }

  omit(kind: 'skipped' | 'failed', key: string, reason: string): void {
    if (this.counts[`${kind}Count`]++ < MAX_EXAMPLES) this.omitted[kind].push({ key, reason });
  }

  async finish(key: string): Promise<VaultChanges> {
    if (this.edits.length > 0) await this.commit();
    else if (!this.hasCommitted) await this.revision.leave();
    return { ...this.revision.written, key, ...this.counts, ...this.omitted };
  }

  private async append(sizeBytes: number, fill: (into: Uint8Array, at: number) => Promise<void> | void): Promise<void> {
    const { log } = this.revision;
    for (let at = 0; at < sizeBytes;) {
      const into = log.room().subarray(0, sizeBytes - at);
      await fill(into, at);
      this.fingerprint.add(into);
      at += into.length;
      await log.advance(into.length);
      this.progress?.done(into.length);
      // In the middle of a file, this commits its parcels so far, which no version names yet.
      if (log.parcelCount >= PARCELS_PER_COMMIT) await this.commit();
    }
  }

  private async fingerprintOf(file: LocalFile): Promise<string> {
    this.fingerprint.start();
    for (let at = 0; at < file.sizeBytes; at += COMPARE_BYTES) {
      const into = (this.scratch ??= new Uint8Array(COMPARE_BYTES)).subarray(0, file.sizeBytes - at);
      await file.read(into, at);
      this.fingerprint.add(into);
    }
    return this.fingerprint.finish();
  }

  private async record(name: string, previous: Version | undefined, content: Content | undefined): Promise<number> {
    const version = (previous ? splitVersionKey(previous.key).version : 0) + 1;
    this.counts[content ? 'stored' : 'removed']++;
    this.counts.storedBytes += content?.sizeBytes ?? 0;
    await this.edit({ key: versionKey(name, version), writtenMs: this.revision.vault.tagger.now(), content });
    return version;
  }

  private async edit(version: Version): Promise<void> {
    if (this.edits.push(setting(version)) >= VERSIONS_PER_COMMIT) await this.commit();
  }

  private async commit(): Promise<void> {
    await this.revision.stage(this.edits.splice(0));
    await this.revision.commit();
    this.hasCommitted = true;
  }
}
