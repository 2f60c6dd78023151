/** `group prune`. */
import type { Command } from 'commander';
import { formatBytes, plural } from '../../../../layers/base/text';
import { examples, run } from '../../command';
import { EXIT_DONE } from '../../exit';
import { dryRunOption } from '../../options';
import { deletionLine } from '../../wording';

export function pruneCommand(group: Command): void {
  group
    .command('prune')
    .summary('give space back')
    .description('Delete the lists and pages that the group has not used for 30 days. Its heads stay.')
    .argument('<name>', 'a group')
    .addOption(dryRunOption())
    .addHelpText('after', examples('safeaudit group prune team --dry-run', 'safeaudit group prune team'))
    .action((name: string, options: { dryRun?: boolean }, command: Command) =>
      run(command, async ({ safe, out }) => {
        const pruned = await safe.groups.prune(name, options);
        const { dryRun, pages, freedBytes } = pruned;
        out.result({ group: pruned.name, ...pruned }, [
          deletionLine(dryRun, pages, `${plural(pages, 'old page')} (${formatBytes(freedBytes)})`),
        ]);
        return EXIT_DONE;
      }),
    );
}
