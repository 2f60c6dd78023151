import { existsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import type { Command } from 'commander';
import type { GetOptions } from '../../../layers/app';
import { formatBytes } from '../../../layers/base/text';
import { type Context, examples, run } from '../command';
import { EXIT_DONE } from '../exit';
import { rangeOption } from '../options';
import { getFiles } from './vault/files';

function isFolder(path: string): boolean {
  return path.endsWith('/') || (existsSync(path) && statSync(path).isDirectory());
}

async function getObject(
  { safe, out }: Context,
  dataset: string,
  key: string,
  path: string,
  range?: GetOptions,
): Promise<number> {
  if (path === '-') return out.content((await safe.store(dataset)).get(key, range));
  const file = isFolder(path) ? `${path.replace(/\/$/, '')}/${basename(key)}` : path;
  const got = await out.withProgress('Downloading', (onProgress) =>
    safe.get(dataset, key, file, { ...range, onProgress }),
  );
  out.result({ dataset, key, file, ...got }, [`Checked and wrote ${file} (${formatBytes(got.sizeBytes)}).`]);
  return EXIT_DONE;
}

export function getCommand(program: Command): void {
  program
    .command('get')
    .summary('download an object, checking each block')
    .description(
      'Download an object, or part of one, and check each block against its sealed hash. Exits 1, leaving no file, if one differs.',
    )
    .argument('<name>', 'a dataset, or a vault')
    .argument('<key>', 'the object, as "ls" lists it')
    .argument('<out>', 'a file or a folder to write it to, or - for standard output')
    .addOption(rangeOption())
    .addHelpText(
      'after',
      examples(
        'safeaudit get backups 2027/db.dump db.dump',
        'safeaudit get media intro.mp4 - --range 0-1048575 | head -c 16',
      ),
    )
    .action((given: string, key: string, path: string, options: { range?: GetOptions }, command: Command) =>
      run(command, async (context) => {
        const { name, kind } = await context.safe.find(given);
        return kind === 'vault'
          ? getFiles(context, name, key, path, options)
          : getObject(context, name, key, path, options.range);
      }),
    );
}
