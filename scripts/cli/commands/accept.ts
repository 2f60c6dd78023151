import type { Command } from 'commander';
import type { AcceptOptions } from '../../../layers/app';
import { plural } from '../../../layers/base/text';
import { examples, run } from '../command';
import { EXIT_DONE, EXIT_INCOMPLETE } from '../exit';
import { budgetOption } from '../options';
import { sealLines } from '../wording';

export function acceptCommand(program: Command): void {
  program
    .command('accept')
    .summary('take reported changes as intended')
    .description(
      'Close findings on your own word. A changed or corrupt object is sealed as it was reported, and a missing one is forgotten. An object that has changed again since the audit is refused.',
    )
    .argument('[name]', 'a dataset (default: the only one)')
    .argument('[keys...]', 'the objects to accept')
    .option('--all', 'every open finding')
    .option('--unproved', 'with --all, also give up on blocks that audits could not prove')
    .addOption(budgetOption())
    .requiredOption('--reason <text>', 'why; kept in the history')
    .addHelpText(
      'after',
      examples(
        'safeaudit accept photos 2026/a.jpg --reason "rotated by hand"',
        'safeaudit accept photos --all --reason "ticket 4711: old exports deleted"',
      ),
    )
    .action((name: string | undefined, keys: string[], options: AcceptOptions, command: Command) =>
      run(command, async ({ safe, out }) => {
        const report = await out.withProgress('Sealing', (onProgress) =>
          safe.accept(name, { ...options, keys, onProgress, confirm: out.confirmCost }),
        );
        const accepted = report.resealed + report.removed + report.released + report.mended;
        out.result({ accepted, ...report }, [
          accepted + report.failedCount > 0 ? `Accepted ${plural(accepted, 'object')}.` : 'Nothing to accept.',
          ...sealLines(report),
        ]);
        return report.failedCount > 0 ? EXIT_INCOMPLETE : EXIT_DONE;
      }),
    );
}
