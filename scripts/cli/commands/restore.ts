import type { Command } from 'commander';
import type { RestoreOptions, RestoreResult } from '../../../layers/app';
import { plural } from '../../../layers/base/text';
import { examples, run } from '../command';
import { EXIT, EXIT_DONE } from '../exit';
import { dryRunOption } from '../options';
import { firstFew, reasonLines, unlessZero } from '../wording';

function linesOf({ dryRun, restored, restoredCount, mendedCount, failed, failedCount }: RestoreResult): string[] {
  if (restoredCount + mendedCount + failedCount === 0) return ['Nothing to restore.'];
  return [
    `${dryRun ? 'Would restore' : 'Restored'} ${plural(restoredCount, 'object')}.`,
    ...firstFew(restored, restoredCount, ({ key, source }) => `${key}  (from ${source})`),
    ...unlessZero([mendedCount, `${dryRun ? 'Would mend' : 'Mended'} the tags of ${plural(mendedCount, 'object')}.`]),
    ...reasonLines(`FAILED on ${plural(failedCount, 'object')}:`, failed, failedCount),
  ];
}

export function restoreCommand(program: Command): void {
  program
    .command('restore')
    .summary('bring back the sealed content of damaged objects')
    .description(
      'Replace each damaged object with an older version from its bucket, or with another copy, once every block of that has matched what was sealed. Mend damaged tags. Exits 1 if any damage is left.',
    )
    .argument('[name]', 'a dataset (default: the only one)')
    .argument('[keys...]', 'the objects to restore (default: every open finding)')
    .option('--from <location|name>', 'another copy, with the same keys')
    .option('--overwrite', 'let a copy replace a "changed" object, whose present content may then be lost')
    .addOption(dryRunOption())
    .addHelpText(
      'after',
      examples('safeaudit restore media --dry-run', 'safeaudit restore photos --from /mnt/backup/photos'),
    )
    .action((name: string | undefined, keys: string[], options: RestoreOptions, command: Command) =>
      run(command, async ({ safe, out }) => {
        const result = await out.withProgress('Restoring', (onProgress) =>
          safe.restore(name, { ...options, keys, onProgress }),
        );
        const changed = result.dryRun ? 0 : result.restoredCount + result.mendedCount;
        out.result(
          result,
          linesOf(result),
          unlessZero([changed, `A proof closes the findings. Next: safeaudit audit ${result.dataset}`]),
        );
        return result.failedCount > 0 ? EXIT.damaged : EXIT_DONE;
      }),
    );
}
