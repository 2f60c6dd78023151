/** `ls` and `get`, for the owner and for a group's members. */
import { stat } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { z } from 'zod';
import { isoTime } from '../../base/codec';
import { SafeAuditError } from '../../base/errors';
import type { Run } from '../../base/runs';
import { formatCount, plural } from '../../base/text';
import { childLocation, isFolder, resolveLocation } from '../../storage/location';
import { requireFileName, splitVersionKey, type Version } from '../../vault/format';
import type { LogReader, Snapshot } from '../../vault/snapshot';
import { parseInput } from '../settings/units';
import { progressOf, type Workspace } from '../workspace';
import { type Copy, Extractor } from './extractor';
import { failRead, openSnapshot } from './open';
import type { VaultFetched, VaultFile, VaultGetOptions, VaultListOptions } from './types';

/** This many files are put in the order of the log, so that each parcel is fetched once for them all. */
const FILES_PER_BATCH = 20_000;

const amountSchema = z.int('expected a whole number').nonnegative().optional();
const optionsSchema = z.object({
  version: z.int().min(1).max(1e11).optional(),
  offset: amountSchema,
  length: amountSchema,
});

/** Empty for the whole vault, and otherwise ending in "/". */
export function prefixOf(key: string): string {
  const folder = key.replace(/\/$/, '');
  if (folder === '' || folder === '.') return '';
  requireFileName(folder);
  return `${folder}/`;
}

/** `ifFolder` says what to do about a key that has files below it. */
export async function noSuchFile(snapshot: Snapshot, key: string, ifFolder: string): Promise<SafeAuditError> {
  const { name } = snapshot.vault;
  for await (const { content } of snapshot.newest(prefixOf(key)))
    if (content) return new SafeAuditError('usage', `"${key}" is a folder. ${ifFolder}`);
  return new SafeAuditError('usage', `"${name}" has no file at "${key}". See: safeaudit vault ls ${name}`);
}

async function* filesOf(
  snapshot: Snapshot,
  { prefix: given = '', versions }: VaultListOptions,
): AsyncGenerator<VaultFile> {
  const prefix = given === '/' ? '' : given;
  for await (const { key, writtenMs, content } of versions ? snapshot.versions(prefix) : snapshot.newest(prefix)) {
    if (!content && !versions) continue;
    const { name: fileName, version } = splitVersionKey(key);
    yield {
      key: fileName,
      version,
      sizeBytes: content?.sizeBytes ?? 0,
      writtenAt: isoTime(writtenMs),
      deleted: !content,
    };
  }
}

export async function* list(workspace: Workspace, name: string, options: VaultListOptions): AsyncGenerator<VaultFile> {
  const snapshot = await openSnapshot(workspace, name, options);
  try {
    yield* filesOf(snapshot, options);
  } catch (error) {
    await failRead(workspace, snapshot, options, error);
  }
}

/** Throws unless `found` is a file that holds the range's start. */
async function runOf(
  snapshot: Snapshot,
  key: string,
  found: Version | undefined,
  options: VaultGetOptions,
): Promise<Run> {
  const seeVersions = `See: safeaudit vault ls ${snapshot.vault.name} --versions`;
  if (!found && options.version === undefined)
    throw await noSuchFile(snapshot, key, 'Name one file in it, or fetch all of it into a folder.');
  if (!found) throw new SafeAuditError('usage', `"${key}" has no version ${options.version}. ${seeVersions}`);
  if (!found.content) {
    const { version } = splitVersionKey(found.key);
    throw new SafeAuditError(
      'usage',
      `"${key}" was removed in version ${version}. Name an earlier one with --version. ${seeVersions}`,
    );
  }
  const { address, sizeBytes } = found.content;
  const { offset = 0, length = sizeBytes } = options;
  if (offset > sizeBytes)
    throw new SafeAuditError('usage', `"${key}" has ${sizeBytes} bytes. Give a range within them.`);
  return [address + offset, address + Math.min(sizeBytes, offset + length)];
}

export async function* read(
  workspace: Workspace,
  name: string,
  key: string,
  options: VaultGetOptions,
): AsyncGenerator<Uint8Array> {
  const { version } = parseInput(optionsSchema, options, 'Cannot read');
  const snapshot = await openSnapshot(workspace, name, options);
  let reader: LogReader | undefined;
  try {
    const run = await runOf(snapshot, key, await snapshot.find(key, version), options);
    reader = snapshot.readerOf([run]);
    yield* reader.read(run);
  } catch (error) {
    await failRead(workspace, snapshot, options, error);
  } finally {
    await reader?.close();
  }
}

async function extractFolder(extractor: Extractor, snapshot: Snapshot, prefix: string): Promise<void> {
  const batch: Copy[] = [];
  for await (const { key, content } of snapshot.newest(prefix)) {
    if (!content) continue;
    const { address, sizeBytes, source } = content;
    batch.push({ path: splitVersionKey(key).name.slice(prefix.length), run: [address, address + sizeBytes], source });
    if (batch.length === FILES_PER_BATCH) await extractor.extract(batch.splice(0));
  }
  await extractor.extract(batch);
  const { fetched, failed } = extractor;
  const first = failed.find(({ error }) => error.code === 'damaged') ?? failed[0];
  if (!first) return;
  throw new SafeAuditError(
    first.error.code,
    `Wrote ${plural(fetched.files, 'file')}, and not ${formatCount(failed.length)} more, among them "${prefix}${first.path}". ${first.error.message}`,
  );
}

/** `key` names a file or, failing that, a folder. */
export async function get(
  workspace: Workspace,
  name: string,
  key: string,
  out: string,
  options: VaultGetOptions,
): Promise<VaultFetched> {
  const { version, offset, length } = parseInput(optionsSchema, options, 'Cannot read');
  const location = resolveLocation(out);
  const existing = await stat(location).catch(() => undefined);
  if (!isFolder(location) || (existing && !existing.isFile() && !existing.isDirectory()))
    throw new SafeAuditError(
      'usage',
      `${out} is not a file or a folder that can be written. Name one, or - for standard output.`,
    );
  const snapshot = await openSnapshot(workspace, name, options);

  async function fetch(): Promise<VaultFetched> {
    const found = await snapshot.find(key, version);
    const isPart = (offset ?? length) !== undefined;

    if (!found?.content && version === undefined && !isPart) {
      const extractor = new Extractor(workspace, snapshot, location, progressOf(options));
      await extractFolder(extractor, snapshot, prefixOf(key));
      if (extractor.fetched.files > 0) return extractor.fetched;
    }
    const run = await runOf(snapshot, key, found, options);
    const file = existing?.isDirectory() || out.endsWith('/') ? childLocation(location, basename(key)) : location;
    const extractor = new Extractor(workspace, snapshot, dirname(file), progressOf(options));
    await extractor.extract([{ path: basename(file), run, source: isPart ? undefined : found?.content?.source }]);
    if (extractor.failed[0]) throw extractor.failed[0].error;
    return extractor.fetched;
  }
  return fetch().catch((error: unknown) => failRead(workspace, snapshot, options, error));
}
