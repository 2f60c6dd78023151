/** `vault put`, `get`, `ls`, `rm` and `sync`. */
import type { Command } from 'commander';
import type { Costed, GetOptions, VaultChanges, VaultFile, VaultListOptions } from '../../../../layers/app';
import { SafeAuditError } from '../../../../layers/base/errors';
import { formatBytes, plural } from '../../../../layers/base/text';
import { type Context, examples, run, wholeNumber } from '../../command';
import { EXIT_DONE, EXIT_INCOMPLETE } from '../../exit';
import { asOption, rangeOption } from '../../options';
import type { Output } from '../../output';
import { formatTime, reasonLines } from '../../wording';
import { pendingLines, waitOption, writing } from './common';

type Waiting = { wait?: string };
type Getting = { version?: number; range?: GetOptions; as?: string };

function report(out: Output, changes: Costed<VaultChanges>, headline: string): number {
  const { skipped, skippedCount, failed, failedCount } = changes;
  out.result(changes, [
    headline,
    ...reasonLines(`Skipped ${plural(skippedCount, 'item')}:`, skipped, skippedCount),
    ...reasonLines(`FAILED on ${plural(failedCount, 'item')}:`, failed, failedCount),
    ...pendingLines(changes),
  ]);
  return failedCount > 0 ? EXIT_INCOMPLETE : EXIT_DONE;
}

function storedLine({ key, version, stored, storedBytes }: VaultChanges): string {
  const size = formatBytes(storedBytes);
  return version === undefined
    ? `Stored ${plural(stored, 'file')} (${size}) under ${key || '/'}.`
    : `Stored ${key} (${size}) as version ${version}.`;
}

function fileLine({ writtenAt, sizeBytes, version, deleted, key }: VaultFile): string {
  return `${formatTime(writtenAt)}  ${(deleted ? 'removed' : String(sizeBytes)).padStart(13)}  ${`v${version}`.padEnd(4)}  ${key}`;
}

export async function putFiles(
  { safe, out }: Context,
  name: string,
  path: string,
  key: string | undefined,
  options: Waiting = {},
): Promise<number> {
  if (path === '-' && key === undefined)
    throw new SafeAuditError('usage', 'Give a key for what is read from standard input.');
  const changes = await writing(out, 'Uploading', options, (given) =>
    path === '-' ? safe.vaults.write(name, key!, process.stdin, given) : safe.vaults.put(name, path, key, given),
  );
  return report(out, changes, storedLine(changes));
}

export async function getFiles(
  { safe, out }: Context,
  name: string,
  key: string,
  file: string,
  { version, range, as }: Getting,
): Promise<number> {
  const options = { ...range, version, as };
  if (file === '-') return out.content(safe.vaults.read(name, key, options));
  const got = await out.withProgress('Downloading', (onProgress) =>
    safe.vaults.get(name, key, file, { ...options, onProgress }),
  );
  out.result({ dataset: name, key, file, ...got }, [
    `Checked and wrote ${plural(got.files, 'file')} (${formatBytes(got.sizeBytes)}) to ${file}.`,
  ]);
  return EXIT_DONE;
}

export function listFiles({ safe, out }: Context, name: string, options: VaultListOptions): Promise<number> {
  return out.lists([{ field: 'files', items: safe.vaults.list(name, options), lineOf: fileLine }], 'No files.');
}

export function putCommand(vault: Command): void {
  vault
    .command('put')
    .summary('store a file or a folder')
    .description('Store a file, or every file in a folder, as a new version. Exits 3 if some file could not be read.')
    .argument('<name>', 'a vault')
    .argument('<path>', 'a file, a folder, or - for standard input')
    .argument('[key]', "where in the vault; / is its top (default: the path's last part)")
    .addOption(waitOption())
    .addHelpText(
      'after',
      examples('safeaudit vault put archive ./photos', 'pg_dump shop | safeaudit vault put archive - db/shop.sql'),
    )
    .action((name: string, path: string, key: string | undefined, options: Waiting, command: Command) =>
      run(command, (context) => putFiles(context, name, path, key, options)),
    );
}

export function getCommand(vault: Command): void {
  vault
    .command('get')
    .summary('fetch a file or a folder')
    .description(
      'Fetch a file, part of one, or all below a prefix. A file appears only if all of it is sound. Exits 1 if too many stores are damaged, and 3 if too many are down.',
    )
    .argument('<name>', 'a vault')
    .argument('<key>', 'a file, a folder, or / for everything')
    .argument('<out>', 'a file or a folder to write it to, or - for standard output')
    .option(
      '--version <number>',
      'an older version of the file, as "vault ls --versions" numbers them',
      wholeNumber(1, 1e11),
    )
    .addOption(rangeOption())
    .addOption(asOption())
    .addHelpText(
      'after',
      examples(
        'safeaudit vault get archive photos ./restored',
        'safeaudit vault get archive db/shop.sql old.sql --version 3',
        'safeaudit vault get archive intro.mp4 - --range 0-1048575 --as ana.key',
      ),
    )
    .action((name: string, key: string, file: string, options: Getting, command: Command) =>
      run(command, (context) => getFiles(context, name, key, file, options)),
    );
}

export function lsCommand(vault: Command): void {
  vault
    .command('ls')
    .summary('list the files')
    .description('List the files: when each was stored, its size in bytes, its version and its key.')
    .argument('<name>', 'a vault')
    .argument('[prefix]', 'only keys that start with this')
    .option('--versions', 'also list older versions and removals')
    .addOption(asOption())
    .addHelpText(
      'after',
      examples('safeaudit vault ls archive photos/', 'safeaudit vault ls archive db/shop.sql --versions --json'),
    )
    .action((name: string, prefix: string | undefined, options: VaultListOptions, command: Command) =>
      run(command, (context) => listFiles(context, name, { ...options, prefix })),
    );
}

export function rmCommand(vault: Command): void {
  vault
    .command('rm')
    .summary('remove a file, keeping its older versions')
    .description('Mark a file as removed. Its older versions can be read until "vault prune --keep" deletes them.')
    .argument('<name>', 'a vault')
    .argument('<key>', 'a file, or a folder with a final /')
    .addOption(waitOption())
    .addHelpText(
      'after',
      examples('safeaudit vault rm archive photos/a.jpg', 'safeaudit vault rm archive photos/2019/'),
    )
    .action((name: string, key: string, options: Waiting, command: Command) =>
      run(command, async ({ safe, out }) => {
        const changes = await writing(out, 'Removing', options, (given) => safe.vaults.remove(name, key, given));
        return report(out, changes, `Removed ${plural(changes.removed, 'file')}. The older versions stay.`);
      }),
    );
}

export function syncCommand(vault: Command): void {
  vault
    .command('sync')
    .summary('make the vault follow a folder')
    .description(
      'Store the files that are new or changed, and mark those that are gone as removed. Exits 3 if some file could not be read.',
    )
    .argument('<name>', 'a vault')
    .argument('<folder>', 'what to follow')
    .argument('[prefix]', "where in the vault; / is its top (default: the folder's name)")
    .addOption(waitOption())
    .addHelpText(
      'after',
      examples('safeaudit vault sync archive ./photos', 'safeaudit vault sync archive /srv/www sites/www'),
    )
    .action((name: string, folder: string, prefix: string | undefined, options: Waiting, command: Command) =>
      run(command, async ({ safe, out }) => {
        const changes = await writing(out, 'Uploading', options, (given) =>
          safe.vaults.sync(name, folder, prefix, given),
        );
        const { stored, removed, unchanged, failedCount } = changes;
        const done =
          stored + removed + failedCount > 0
            ? `${storedLine(changes)} Removed ${plural(removed, 'file')}.`
            : 'Nothing to sync.';
        return report(out, changes, `${done} Unchanged: ${plural(unchanged, 'file')}.`);
      }),
    );
}
