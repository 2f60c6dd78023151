import { type Command, Option } from 'commander';
import type { SealedObject } from '../../../layers/app';
import { SafeAuditError } from '../../../layers/base/errors';
import { plural } from '../../../layers/base/text';
import { type Context, examples, run } from '../command';
import type { Output } from '../output';
import { formatTime } from '../wording';
import { listFiles } from './vault/files';

type Options = { prefix?: string; format?: string };

function lineOf({ sealedAt, sizeBytes, key }: SealedObject): string {
  return `${formatTime(sealedAt)}  ${String(sizeBytes).padStart(13)}  ${key}`;
}

async function printChecksums(out: Output, objects: AsyncIterable<SealedObject>, algorithm: string): Promise<number> {
  const { checksumLine } = await import('../../../layers/app/evidence/checksum-lists');
  let unknown = 0;
  async function* lines(): AsyncGenerator<string> {
    for await (const { key, checksum } of objects) {
      const line = checksumLine(algorithm, key, checksum);
      if (line === undefined) unknown++;
      else yield line;
    }
  }
  const exitCode = await out.lists(
    [{ field: 'lines', items: lines(), lineOf: String, isExact: true }],
    `No ${algorithm} checksum is known.`,
  );
  if (unknown > 0)
    out.notice(
      `Left out ${plural(unknown, 'object')} with no known ${algorithm} checksum. Those come from "seal --manifest" and "put".`,
    );
  return exitCode;
}

async function list(context: Context, given: string | undefined, { prefix, format }: Options): Promise<number> {
  const { safe, out } = context;
  const { name, kind } = await safe.find(given);
  if (kind && format)
    throw new SafeAuditError('usage', `"${name}" is a ${kind}, which has no checksum list. Leave out --format.`);
  if (kind === 'vault') return listFiles(context, name, { prefix });
  if (kind === 'volume')
    out.notice(`A volume holds one file, stored as these runs. See: safeaudit volume status ${name}`);
  const items = safe.list(name, { prefix });
  return format
    ? printChecksums(out, items, format.replace('sum', ''))
    : out.lists([{ field: 'objects', items, lineOf }], 'No sealed objects.');
}

export function lsCommand(program: Command): void {
  program
    .command('ls')
    .summary("list a dataset's objects, or a vault's files")
    .description(
      'List the catalog: when each object was sealed, its size in bytes, and its key. For a vault, this is "vault ls".',
    )
    .argument('[name]', 'a dataset (default: the only one)')
    .argument('[prefix]', 'only keys that start with this')
    .option('--prefix <prefix>', 'the same, where the name is left out')
    .addOption(
      new Option('--format <format>', 'write a checksum list instead').choices([
        'sha256sum',
        'sha512sum',
        'sha1sum',
        'md5sum',
      ]),
    )
    .addHelpText(
      'after',
      examples('safeaudit ls photos 2026/ --json', 'safeaudit ls photos --format sha256sum > SHA256SUMS'),
    )
    .action((name: string | undefined, prefix: string | undefined, options: Options, command: Command) =>
      run(command, (context) => list(context, name, { ...options, prefix: prefix ?? options.prefix })),
    );
}
