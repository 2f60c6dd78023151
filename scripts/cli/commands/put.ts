import type { Command } from 'commander';
import { SafeAuditError } from '../../../layers/base/errors';
import { formatBytes } from '../../../layers/base/text';
import { type Context, examples, run } from '../command';
import { EXIT_DONE } from '../exit';
import { putFiles } from './vault/files';

type Options = { replace?: string };

async function putObject(
  { safe, out }: Context,
  dataset: string,
  file: string,
  key: string | undefined,
  options: Options,
): Promise<number> {
  if (file === '-')
    throw new SafeAuditError('usage', 'Only a vault takes standard input. Save it to a file, and put that.');
  const stored = await out.withProgress('Uploading', (onProgress) =>
    safe.put(dataset, file, key, { ...options, onProgress, onNewKey: out.announceKey }),
  );
  out.result({ dataset, ...stored }, [`Sealed and stored ${stored.key} (${formatBytes(stored.sizeBytes)}).`]);
  return EXIT_DONE;
}

export function putCommand(program: Command): void {
  program
    .command('put')
    .summary('upload a file, sealing it on the way')
    .description(
      'Seal a file before it leaves this machine, and store it in a dataset. The store is then never trusted with a first read.',
    )
    .argument('<name>', 'a dataset that is sealed or configured, or a vault')
    .argument('<file>', 'what to upload')
    .argument('[key]', "where in the dataset; one that ends in / gets the file's name (default: that name)")
    .option('--replace <reason>', 'replace an existing object, and record why')
    .addHelpText(
      'after',
      examples(
        'safeaudit put backups db.dump 2027/db.dump',
        'safeaudit put backups db.dump latest.dump --replace nightly',
      ),
    )
    .action((given: string, file: string, key: string | undefined, options: Options, command: Command) =>
      run(command, async (context) => {
        const { name, kind } = await context.safe.find(given);
        if (kind !== 'vault') return putObject(context, name, file, key, options);
        if (options.replace === undefined) return putFiles(context, name, file, key);
        throw new SafeAuditError('usage', `"${name}" is a vault, which keeps every version. Leave out --replace.`);
      }),
    );
}
