/** Works out which key of a dataset each name in a checksum list means. */
import { basename, dirname, posix, relative, resolve } from 'node:path';
import type { Manifest } from '../../audit/seal/checksums';
import { SafeAuditError } from '../../base/errors';
import { isFolder, resolveLocation } from '../../storage/location';
import type { StoreReader } from '../../storage/store';
import { type ChecksumList, readChecksumList } from './checksum-lists';

/** How many names are looked up, to learn what they are relative to. */
const NAMES_TRIED = 20;

/** Undefined for a name outside the dataset. */
type KeyOf = (name: string) => string | undefined;

const LEADING_DOTS = /^(\.\/+)+/;
const UNTIDY = /(^|\/)\.\.?(\/|$)|\/\//;

/** As `posix.normalize`, which is too slow to call several times for each line of a long list. */
function tidy(name: string): string {
  const path = name.replace(LEADING_DOTS, '');
  return UNTIDY.test(path) ? posix.normalize(path) : path;
}

function within(folder: string, path: string): string | undefined {
  return path.startsWith(folder) ? path.slice(folder.length) : undefined;
}

function below(folder: string): KeyOf {
  return (name) => within(folder, tidy(name));
}

/** For names that start from `folder`, or are absolute. */
function startingFrom(folder: string, location: string): KeyOf {
  const [start, root] = [posix.join(folder, '/'), posix.join(location, '/')];
  return (name) => {
    const path = tidy(name);
    if (path.startsWith('/') || path.startsWith('../')) return within(root, resolve(folder, path));
    return start === root ? path : within(root, start + path);
  };
}

/** The folders that hold every name, outermost first. */
function sharedFolders({ lines }: ChecksumList): string[] {
  const paths = lines.map(({ name }) => tidy(name));
  const folders: string[] = [];
  for (const { index } of paths[0]!.matchAll(/\//g)) {
    const folder = paths[0]!.slice(0, index + 1);
    if (!paths.every((path) => path.startsWith(folder))) break;
    folders.push(folder);
  }
  return folders;
}

/** What the names may be relative to, likeliest first. The last ones are for data that has moved since. */
function* readings(list: ChecksumList, location: string): Generator<KeyOf> {
  if (isFolder(location)) {
    for (const folder of new Set([location, dirname(resolveLocation(list.file)), resolveLocation('.')]))
      yield startingFrom(folder, location);
  } else {
    yield (name) => name.replace(LEADING_DOTS, '');
  }
  yield* [`${basename(location)}/`, ...(list.isBag ? ['data/'] : sharedFolders(list))].map(below);
}

function withSlashes(name: string): string {
  return name.replaceAll('\\', '/');
}

/** Those of a list from Windows too. Elsewhere a backslash is part of a name, so that reading comes first. */
function* allReadings(list: ChecksumList, location: string): Generator<KeyOf> {
  yield* readings(list, location);
  const has = (char: string): boolean => list.lines.some(({ name }) => name.includes(char));
  if (has('/') || !has('\\')) return;
  const lines = list.lines.map((line) => ({ ...line, name: withSlashes(line.name) }));
  for (const keyOf of readings({ ...list, lines }, location)) yield (name) => keyOf(withSlashes(name));
}

async function isIn(data: StoreReader, key: string): Promise<boolean> {
  // A store may refuse a name that is absent or that it could never hold.
  const spellings = [...new Set([key, commonSpelling(key)])];
  return Promise.any(spellings.map((spelling) => data.stat(spelling))).then(Boolean, () => false);
}

/** The reading under which most of the names exist. */
async function bestReading(list: ChecksumList, data: StoreReader): Promise<KeyOf> {
  let best: { found: number; keyOf?: KeyOf } = { found: 0 };
  for (const keyOf of allReadings(list, data.location)) {
    const keys = list.lines.flatMap(({ name }) => keyOf(name) ?? []);
    const step = Math.ceil(keys.length / NAMES_TRIED);
    const tried = keys.filter((_, i) => i % step === 0);
    const seen = await Promise.all(tried.map((key) => isIn(data, key)));
    const found = (keys.length * seen.filter(Boolean).length) / tried.length;
    if (found > best.found) best = { found, keyOf };
    if (found === list.lines.length) break;
  }
  if (best.keyOf) return best.keyOf;
  throw new SafeAuditError(
    'usage',
    `${list.file} names files such as "${list.lines[0]!.name}", and none of those tried is in ${data.location}. ` +
      'Its names must be relative to the dataset.',
  );
}

/** Lists differ from stores in Unicode form (macOS), separators (Windows), "%25" (bagit-python) and a final CR (shasum). */
function commonSpelling(key: string): string {
  return tidy(withSlashes(key.normalize()).replaceAll('%25', '%').trimEnd());
}

/** Otherwise such a file would be called missing, and be sealed unchecked under its real name. */
async function respell(manifest: Map<string, string>, data: StoreReader): Promise<void> {
  const absent = new Set(manifest.keys());
  const wanted = new Set<string>();
  for (const key of absent) {
    const common = commonSpelling(key);
    if (common !== key) wanted.add(common);
  }
  const unlisted = new Map<string, string>();
  for await (const { key } of data.list()) {
    if (absent.delete(key)) continue;
    const common = commonSpelling(key);
    if (wanted.has(common) || manifest.has(common)) unlisted.set(common, key);
  }
  for (const key of unlisted.size > 0 ? absent : []) {
    const stored = unlisted.get(commonSpelling(key));
    if (stored === undefined || manifest.has(stored)) continue;
    manifest.set(stored, manifest.get(key)!);
    manifest.delete(key);
  }
}

/** Names outside the dataset are left out. */
export async function readManifest(path: string, data: StoreReader): Promise<Manifest> {
  const list = await readChecksumList(path);
  const { file, isBag } = list;
  const keyOf = await bestReading(list, data);
  // A list that was written into the folder which it covers names itself, as it was when half written.
  const itself = isFolder(data.location) ? relative(data.location, resolveLocation(file)) : basename(file);
  const manifest = new Map<string, string>();
  for (const { name, checksum } of list.lines) {
    const key = keyOf(name);
    if (key === undefined || (key === itself && !isBag)) continue;
    const earlier = manifest.get(key);
    if (earlier?.length === checksum.length && earlier !== checksum)
      throw new SafeAuditError('usage', `${file} gives two checksums for "${name}". Remove the wrong one.`);
    if (checksum.length > (earlier?.length ?? 0)) manifest.set(key, checksum);
  }
  await respell(manifest, data);
  return manifest;
}
