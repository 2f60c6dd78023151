import type { Command } from 'commander';
import type { SealOptions } from '../../../layers/app';
import { formatBytes, plural } from '../../../layers/base/text';
import { examples, refuseWhenRemote, repeatable, run } from '../command';
import { EXIT, EXIT_DONE, EXIT_INCOMPLETE } from '../exit';
import { budgetOption, schemeOption, tagStoreOption, withAccessOptions } from '../options';
import { sealLines } from '../wording';

export function sealCommand(program: Command): void {
  withAccessOptions(program.command('seal'))
    .summary('protect a folder or a bucket, or what is new in one')
    .description(
      'Read each new object once, store its tags, and enter it in the catalog. The first use makes the home and its key. Changes to sealed objects are never taken as good.',
    )
    .argument('<location|name>', 'a folder, s3://, gs:// or az://, or a dataset that is sealed or configured')
    .option('--name <name>', "what to call the dataset (default: the location's last part)")
    .option('--manifest <file>', 'check files against a sha256sum or md5sum list, or a BagIt bag, as they are sealed')
    .option('--include <pattern>', 'seal only keys that match; repeatable, and remembered', repeatable)
    .option('--exclude <pattern>', 'leave out keys that match; repeatable, and remembered', repeatable)
    .addOption(tagStoreOption())
    .option('--block-size <size>', 'a power of two from 4KiB to 1MiB, fixed by the first seal (default: 256KiB)')
    .addOption(schemeOption())
    .addOption(budgetOption())
    .option('--relocate', 'confirm that the data or the tags have moved to the locations given')
    .addHelpText(
      'after',
      examples(
        "safeaudit seal ./photos --exclude '*.tmp'",
        'safeaudit seal s3://acme-media/raw --name raw --tag-store s3://acme-tags',
        'safeaudit seal photos      # later: only what is new',
        'safeaudit seal media --remote',
      ),
    )
    .action((source: string, options: SealOptions, command: Command) =>
      run(command, async ({ safe, out, remote }) => {
        if (remote)
          refuseWhenRemote(
            options,
            'name',
            'include',
            'exclude',
            'tagStore',
            'blockSize',
            'scheme',
            'manifest',
            'endpoint',
            'region',
            'profile',
          );
        const report = remote
          ? await out.following('Sealing', (following) => safe.sealRemotely(source, { ...options, ...following }))
          : await out.withProgress('Sealing', (onProgress) =>
              safe.seal(source, { ...options, onProgress, onNewKey: out.announceKey, confirm: out.confirmCost }),
            );
        const { dataset, sealed, sealedBytes, alreadySealed, failedCount, mismatchCount } = report;
        const headline =
          sealed + failedCount + mismatchCount > 0
            ? `Sealed ${plural(sealed, 'new object')} (${formatBytes(sealedBytes)}).`
            : 'Nothing new to seal.';
        const isFirst = sealed > 0 && alreadySealed === 0;
        out.result(report, [headline, ...sealLines(report)], isFirst ? [`Next: safeaudit audit ${dataset}`] : []);
        return mismatchCount > 0 ? EXIT.damaged : failedCount > 0 ? EXIT_INCOMPLETE : EXIT_DONE;
      }),
    );
}
