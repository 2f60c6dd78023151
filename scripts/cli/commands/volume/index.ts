/** `volume`, and `volume create`. */
import type { Command } from 'commander';
import type { CreateVolumeOptions } from '../../../../layers/app';
import { examples, run } from '../../command';
import { EXIT_DONE } from '../../exit';
import { tagStoreOption, withAccessOptions } from '../../options';
import { pullCommand, pushCommand } from './files';
import { repairCommand, statusCommand } from './upkeep';

function createCommand(volume: Command): void {
  withAccessOptions(volume.command('create'))
    .summary('make an empty volume')
    .description('Make an empty volume. The first use makes the home and its key.')
    .argument('<name>', 'what to call it')
    .argument('[location]', "a folder, s3://, gs:// or az://, to hold the runs (default: the configuration's)")
    .option('--block-size <size>', 'the unit of change: a power of two from 4KiB to 256KiB, for good (default: 64KiB)')
    .addOption(tagStoreOption())
    .addHelpText(
      'after',
      examples(
        'safeaudit volume create db ./store',
        'safeaudit volume create vm s3://acme-disks --tag-store s3://acme-tags',
      ),
    )
    .action((name: string, location: string | undefined, options: CreateVolumeOptions, command: Command) =>
      run(command, async ({ safe, out }) => {
        const status = await safe.volumes.create(name, location, { ...options, onNewKey: out.announceKey });
        out.result(
          { dataset: name, ...status },
          [`Created the volume "${name}" in ${status.location}. Its version ${status.version} is empty.`],
          [`Next: safeaudit volume push ${name} FILE`],
        );
        return EXIT_DONE;
      }),
    );
}

export function volumeCommand(program: Command): void {
  const volume = program
    .command('volume')
    .summary('keep a file that changes, such as a database, provably recoverable')
    .description(
      'A volume holds the latest version of a file that is rewritten in place, as a log of erasure-coded runs. An audit that passes shows that all of it can be recovered.',
    )
    .addHelpText(
      'after',
      examples(
        'safeaudit volume create db ./store',
        'safeaudit volume push db app.sqlite',
        'safeaudit audit db',
        'safeaudit volume pull db restored.sqlite',
      ),
    );
  for (const register of [createCommand, pushCommand, pullCommand, repairCommand, statusCommand]) register(volume);
}
