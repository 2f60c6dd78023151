/** The checksum lists that sha256sum, md5sum, their BSD and OpenSSL cousins, and BagIt tools write. */
import { createReadStream, existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { MiB } from '../../base/bytes';
import { codeOf, SafeAuditError } from '../../base/errors';
import { formatBytes } from '../../base/text';
import { unreadable } from '../user-files';

const MAX_LIST_BYTES = 256 * MiB;
const MAX_LINE_CHARS = 65_536;
/** A CR at the end of a piece waits for the LF that may follow. */
const LINE_END = /\r\n|\r(?!$)|\n/;
const ALGORITHMS_BY_DIGITS: Record<number, string> = {
  128: 'sha512',
  96: 'sha384',
  64: 'sha256',
  56: 'sha224',
  40: 'sha1',
  32: 'md5',
};
const STRONGEST_FIRST = ['sha512', 'sha384', 'sha256', 'sha224', 'sha1', 'md5'];
/** Their lines look like SHA-2's, so only the list's name can keep every file from being called damaged. */
const OTHER_ALGORITHM = /(^|[^a-z0-9])(b[23]sums?|blake[23]|sha3[-_]?(sum|\d{3}))|\.(b[23]|sha3)$/i;

const TAGGED = /^([\w-]+) ?\((.*)\) ?= ([0-9a-f]+)\s*$/is;
const PLAIN = /^([0-9a-f]+)(?: [ *^]?|\t)(.+)$/is;
const IN_BAG = /^([0-9a-f]+)[ \t]+\*?(.+)$/is;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', '\\': '\\' };

export interface Line {
  readonly name: string;
  /** `algorithm:hex`. */
  readonly checksum: string;
}

export interface ChecksumList {
  /** For a bag, the list of its payload. */
  readonly file: string;
  readonly isBag: boolean;
  readonly lines: readonly Line[];
}

/** Undefined for a line that is no checksum. */
function parseLine(text: string, isBag: boolean): Line | undefined {
  // A backslash in front says that the name has escapes.
  const isEscaped = !isBag && text.startsWith('\\');
  const line = isEscaped ? text.slice(1) : text;
  const tagged = isBag ? null : TAGGED.exec(line);
  const [, hex = '', written = ''] = tagged ? ['', tagged[3], tagged[2]] : ((isBag ? IN_BAG : PLAIN).exec(line) ?? []);
  const algorithm = ALGORITHMS_BY_DIGITS[hex.length];
  if (!algorithm || (tagged && tagged[1]!.toLowerCase().replace(/2?-/, '') !== algorithm)) return undefined;
  const name = isBag
    ? written.replace(/%(0a|0d|25)/gi, decodeURIComponent)
    : isEscaped
      ? written.replace(/\\([nr\\])/g, (_, letter: string) => ESCAPES[letter]!)
      : written;
  return { name, checksum: `${algorithm}:${hex.toLowerCase()}` };
}

/** Piece by piece, so that a long list is never in memory twice, and a file that is none is refused at its start. */
async function* textOf(file: string): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  const stream = createReadStream(file, { end: MAX_LIST_BYTES });
  try {
    for await (const bytes of stream) yield decoder.decode(bytes as Buffer, { stream: true });
    yield decoder.decode();
  } catch (cause) {
    if (codeOf(cause) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw unreadable(`the manifest ${file}`, cause);
    throw new SafeAuditError('usage', `${file} is not UTF-8. Save it as UTF-8.`);
  }
  // A pipe has no size to refuse it by.
  requireFits(file, stream.bytesRead);
}

function requireFits(file: string, sizeBytes: number): void {
  if (sizeBytes <= MAX_LIST_BYTES) return;
  throw new SafeAuditError(
    'usage',
    `${file} is over ${formatBytes(MAX_LIST_BYTES)}. Split it, and seal with each part.`,
  );
}

async function linesOf(file: string, isBag: boolean): Promise<Line[]> {
  requireFits(file, statSync(file, { throwIfNoEntry: false })?.size ?? 0);
  const lines: Line[] = [];
  let number = 1;
  const notALine = (): Error =>
    new SafeAuditError(
      'usage',
      `${file}, line ${number}: expected a SHA-2, SHA-1 or MD5 checksum and a name, as sha256sum writes them.`,
    );
  function add(text: string): void {
    const content = text.trimStart();
    if (content !== '' && !content.startsWith('#')) {
      const line = parseLine(content, isBag);
      if (!line) throw notALine();
      lines.push(line);
    }
    number++;
  }

  let rest = '';
  let isZeroed = false;
  for await (const text of textOf(file)) {
    // With --zero, lines end in NUL and names are not escaped.
    isZeroed ||= text.includes('\0');
    const whole = (rest + text).split(isZeroed ? '\0' : LINE_END);
    rest = whole.pop()!;
    whole.forEach(add);
    if (rest.length > MAX_LINE_CHARS) throw notALine();
  }
  add(isZeroed ? rest : rest.replace(/\r$/, ''));
  return lines;
}

/** A bag has a list for each algorithm, and may have one for its tag files too. */
function filesOf(path: string): { files: string[]; isBag: boolean } {
  const name = basename(path);
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory() && name !== 'bagit.txt') {
    if (!OTHER_ALGORITHM.test(name)) return { files: [path], isBag: /^(tag)?manifest-\w+\.txt$/.test(name) };
    throw new SafeAuditError('usage', `By its name, ${path} holds BLAKE or SHA-3. Give a SHA-2, SHA-1 or MD5 list.`);
  }
  const bag = name === 'bagit.txt' ? dirname(path) : path;
  const strongest = (kind: string): string | undefined =>
    STRONGEST_FIRST.map((algorithm) => join(bag, `${kind}-${algorithm}.txt`)).find(existsSync);
  const payload = strongest('manifest');
  if (payload) return { files: [payload, strongest('tagmanifest') ?? []].flat(), isBag: true };
  throw new SafeAuditError(
    'usage',
    `${bag} is no BagIt bag, as it has no manifest-sha256.txt or the like. Name the list's file.`,
  );
}

/** `path` is a list, or a bag. */
export async function readChecksumList(path: string): Promise<ChecksumList> {
  const { files, isBag } = filesOf(path);
  const lines = (await Promise.all(files.map((file) => linesOf(file, isBag)))).flat();
  if (lines.length === 0) throw new SafeAuditError('usage', `${files[0]} lists no files.`);
  return { file: files[0]!, isBag, lines };
}

/** A line that `sha256sum --check` reads. Undefined if the checksum is of another algorithm, or unknown. */
export function checksumLine(algorithm: string, key: string, checksum: string | undefined): string | undefined {
  if (!checksum?.startsWith(`${algorithm}:`)) return undefined;
  const name = key.replace(
    /[\\\n\r]/g,
    (char) => `\\${Object.keys(ESCAPES).find((letter) => ESCAPES[letter] === char)}`,
  );
  // A bare "-" would mean standard input.
  return `${name === key ? '' : '\\'}${checksum.slice(algorithm.length + 1)}  ${name === '-' ? './-' : name}`;
}
