/** `doc repack` and `recover`. */
import type { Command } from 'commander';
import type { RecoverDocumentOptions } from '../../../../layers/app';
import { formatBytes, plural } from '../../../../layers/base/text';
import { examples } from '../../command';
import { asOption, dryRunOption } from '../../options';
import { unlessZero } from '../../wording';
import { LOCATION, report, runOnDocument } from './common';

export function repackCommand(doc: Command): void {
  doc
    .command('repack')
    .summary('free the space of old versions (owner)')
    .description(
      "Write the text anew under the group's present key, and delete the packs of older versions. Others may go on editing.",
    )
    .argument(...LOCATION)
    .addHelpText('after', examples('safeaudit doc repack ./plan'))
    .action((location: string, _options: object, command: Command) =>
      runOnDocument(command, async ({ safe, out }) => {
        const done = await out.withProgress('Repacking', (onProgress) =>
          safe.documents.repack(location, { onProgress }),
        );
        return report(out, done, [
          `Repacked as version ${done.version}, and deleted ${plural(done.deletedPacks, 'old pack')} (${formatBytes(done.deletedBytes)}).`,
          ...unlessZero([done.archivedHeads, `Gathered ${plural(done.archivedHeads, 'old head')} into the archive.`]),
          `The location holds ${formatBytes(done.storedBytes)}, for ${formatBytes(done.sizeBytes)} of text.`,
        ]);
      }),
    );
}

export function recoverCommand(doc: Command): void {
  doc
    .command('recover')
    .summary('go back to the newest version that can be read')
    .description(
      'The last resort, after "safeaudit restore". The owner moves forged or unreadable heads to rejected/, and gives up their edits. ' +
        'A member who saw one of those then runs it with --as, to accept the history as it now is.',
    )
    .argument(...LOCATION)
    .addOption(dryRunOption())
    .option('--keep-void', "accept a removed member's newest commits, which their removal did not record (owner)")
    .addOption(asOption())
    .addHelpText('after', examples('safeaudit doc recover ./plan --dry-run', 'safeaudit doc recover ./plan'))
    .action((location: string, options: RecoverDocumentOptions, command: Command) =>
      runOnDocument(command, async ({ safe, out }) => {
        const done = await safe.documents.recover(location, options);
        const [reject, has] = options.dryRun ? ['Would reject', 'would have'] : ['Rejected', 'has'];
        return report(out, done, [
          ...done.rejected.map(({ sequence, problem }) => `${reject} head ${sequence}. ${problem}`),
          `The document ${has} the text of version ${done.soundVersion}.`,
        ]);
      }),
    );
}
