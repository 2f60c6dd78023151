/** Writing to a dataset and reading from it, with nothing taken on trust from the store. */
import { createReadStream, type Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { isUint8Array } from 'node:util/types';
import { MiB } from '../../base/bytes';
import { SafeAuditError } from '../../base/errors';
import { MAX_KEY_CHARS, MAX_REASON_CHARS } from '../../base/limits';
import type { Stream } from '../../base/streams';
import { isFolder, prefixWithin, resolveLocation } from '../../storage/location';
import { openStore } from '../../storage/open';
import { bytesOf, unreadable } from '../user-files';
import type { Workspace } from '../workspace';
import { Downloader, type GetOptions } from './downloader';
import { type PutOptions, Uploader, type UploadQueue } from './uploader';

export type { GetOptions, PutOptions };

export interface StoredObject {
  readonly key: string;
  readonly sizeBytes: number;
  readonly version: string;
  /** `sha256:` and hex. */
  readonly checksum: string;
}

/** Fails before its end if the file was written meanwhile, as half of each version would be sealed as good. */
async function* contentOf(path: string, before: Stats): AsyncGenerator<Uint8Array> {
  try {
    yield* createReadStream(path, { highWaterMark: MiB });
    if ((await stat(path)).mtimeMs === before.mtimeMs) return;
  } catch (cause) {
    throw unreadable(path, cause);
  }
  throw new SafeAuditError(
    'usage',
    `${path} changed while it was read. Nothing was stored; put it once it is complete.`,
  );
}

/** One dataset, for an application to upload to and download from. Calls may overlap. */
export class AuditableStore {
  private readonly uploader: Uploader;
  private readonly downloader: Downloader;

  constructor(
    private readonly workspace: Workspace,
    readonly dataset: string,
    queue?: UploadQueue,
  ) {
    this.uploader = new Uploader(workspace, dataset, queue);
    this.downloader = new Downloader(workspace, dataset);
  }

  /** Seals the content before it leaves this machine. On return it is in the store and in the catalog. */
  async put(key: string, content: Uint8Array | Stream<Uint8Array>, options: PutOptions = {}): Promise<StoredObject> {
    const source = bytesOf(content);
    const { replace, sizeBytes = isUint8Array(content) ? content.length : undefined } = options;
    if (sizeBytes === undefined || !Number.isSafeInteger(sizeBytes) || sizeBytes < 0)
      throw new SafeAuditError('usage', 'Give sizeBytes with a stream, as a whole number.');
    // A store would list half of a surrogate pair as another key, and may take a final slash for a folder.
    if (key === '' || key.length > MAX_KEY_CHARS || /\p{Surrogate}|\/$/u.test(key))
      throw new SafeAuditError('usage', `A key has 1 to ${MAX_KEY_CHARS} whole characters, and does not end in "/".`);
    if (replace !== undefined && (replace.trim() === '' || replace.length > MAX_REASON_CHARS)) {
      throw new SafeAuditError('usage', `Say why the object is replaced, in up to ${MAX_REASON_CHARS} characters.`);
    }
    const { object, checksum } = await this.uploader.upload(key, source, sizeBytes, options);
    return { key, sizeBytes, version: object.version, checksum };
  }

  /** The file's name is the default key, and completes one that ends in "/". */
  async putFile(path: string, key?: string, options: Omit<PutOptions, 'sizeBytes'> = {}): Promise<StoredObject> {
    const file = await stat(path).catch((cause: unknown) => {
      throw unreadable(path, cause);
    });
    if (!file.isFile())
      throw new SafeAuditError(
        'usage',
        `${path} is not a regular file. Put files one at a time, or copy a folder in and seal it.`,
      );
    const wholeKey = key === undefined || key.endsWith('/') ? (key ?? '') + basename(path) : key;
    return this.put(wholeKey, contentOf(path, file), { ...options, sizeBytes: file.size });
  }

  /** Yields only bytes whose block has matched its sealed hash, and throws `damaged` at one that does not. Needs no secret. */
  async *get(key: string, options: GetOptions = {}): AsyncGenerator<Uint8Array> {
    yield* (await this.downloader.open(key, options)).chunks;
  }

  /** The file appears, or is replaced, only if all of it is sound. */
  async getFile(key: string, path: string, options: GetOptions = {}): Promise<{ sizeBytes: number }> {
    const location = resolveLocation(path);
    const existing = await stat(location).catch(() => undefined);
    if (!isFolder(location) || path.endsWith('/') || existing?.isFile() === false) {
      throw new SafeAuditError(
        'usage',
        `${path} is not a file that can be written. Name the file, or - for standard output.`,
      );
    }
    if (existing) await this.requireReplaceable(location);
    const { chunks, sizeBytes } = await this.downloader.open(key, options);
    const folder = await openStore({ location: dirname(location) }, { create: true });
    await folder.upload(basename(location), chunks, { sizeBytes });
    return { sizeBytes };
  }

  private async requireReplaceable(file: string): Promise<void> {
    const { data, tags } = await this.downloader.current();
    const { home, keysFolder } = this.workspace;
    const holder = [data.location, tags.location, home.location, keysFolder].find(
      (location) => prefixWithin(location, file) !== undefined,
    );
    if (holder) throw new SafeAuditError('usage', `"get" replaces no file in ${holder}. Write it elsewhere.`);
  }
}
