import type { Command } from 'commander';
import { formatBytes, plural } from '../../../layers/base/text';
import { examples, run } from '../command';
import { EXIT_DONE } from '../exit';
import { dryRunOption } from '../options';
import { deletionLine } from '../wording';

export function cleanCommand(program: Command): void {
  program
    .command('clean')
    .summary('delete unused tags and pages')
    .description(
      'Delete the packs of tags and the pages that have been out of use for 30 days. It never touches data, receipts or heads, and is safe while other jobs run.',
    )
    .argument('[name]', 'a dataset (default: the only one)')
    .addOption(dryRunOption())
    .addHelpText('after', examples('safeaudit clean media --dry-run'))
    .action((name: string | undefined, options: { dryRun?: boolean }, command: Command) =>
      run(command, async ({ safe, out }) => {
        const cleaned = await safe.clean(name, options);
        const { dryRun, packs, pages, bytes } = cleaned;
        out.result(cleaned, [
          deletionLine(
            dryRun,
            packs + pages,
            `${plural(packs, 'pack')} and ${plural(pages, 'page')} (${formatBytes(bytes)})`,
          ),
        ]);
        return EXIT_DONE;
      }),
    );
}
