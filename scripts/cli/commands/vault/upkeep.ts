/** `vault repair`, `replace-store`, `recover` and `prune`. */
import type { Command } from 'commander';
import type { Costed, VaultRepairOptions, VaultRepairResult } from '../../../../layers/app';
import { formatBytes, plural } from '../../../../layers/base/text';
import { examples, run, wholeNumber } from '../../command';
import { EXIT, EXIT_DONE } from '../../exit';
import { budgetOption, dryRunOption, proverOption } from '../../options';
import type { Output } from '../../output';
import { auditLines, deletionLine, reasonLines, unlessZero } from '../../wording';
import { type Access, infoLines, pendingLines, storesFrom, waitOption, withAccess, writing } from './common';

function reportRepair(out: Output, result: Costed<VaultRepairResult>): number {
  const { repaired, repairedBytes, deferred, failed, failedCount, audit } = result;
  const isIdle = repaired + deferred + failedCount === 0 && audit.verdict === 'intact';
  const lines = [
    isIdle ? 'Nothing to repair.' : `Rebuilt ${plural(repaired, 'share')} (${formatBytes(repairedBytes)}).`,
    ...unlessZero([deferred, `The budget left no room for ${plural(deferred, 'share')}. Raise it, and repair again.`]),
    ...reasonLines(`FAILED on ${plural(failedCount, 'share')}:`, failed, failedCount),
    ...auditLines(audit),
  ];
  const replace = `If a store is gone for good: safeaudit vault replace-store ${audit.dataset} OLD NEW`;
  out.result(result, lines, audit.verdict === 'inconclusive' ? [replace] : []);
  return EXIT[audit.verdict];
}

function withAuditOptions(command: Command): Command {
  return command.addOption(budgetOption('rebuilding and auditing')).addOption(proverOption());
}

export function repairCommand(vault: Command): void {
  withAuditOptions(vault.command('repair'))
    .summary('rebuild what a store has lost')
    .description(
      'Rebuild damaged shares from the other stores, and audit. If no audit has reported damage, it first proves every block to find some. Exits as that closing audit does.',
    )
    .argument('<name>', 'a vault')
    .option('--full', 'prove every block first, in any case')
    .option('--no-full', 'look for damage with an ordinary audit only')
    .addHelpText(
      'after',
      examples('safeaudit vault repair archive', 'safeaudit vault repair archive --no-full --budget 5'),
    )
    .action((name: string, options: VaultRepairOptions, command: Command) =>
      run(command, async ({ safe, out }) =>
        reportRepair(
          out,
          await out.withProgress('Repairing', (onProgress) =>
            safe.vaults.repair(name, { ...options, onProgress, confirm: out.confirmCost }),
          ),
        ),
      ),
    );
}

export function replaceStoreCommand(vault: Command): void {
  withAuditOptions(withAccess(vault.command('replace-store'), false))
    .summary('move one store to a new place')
    .description(
      "Rebuild one store's shares in a new store, switch to that, and audit. The old store need not answer, and is left as it is.",
    )
    .argument('<name>', 'a vault')
    .argument('<old>', "the store's location, or its number")
    .argument('<new>', 'an empty folder or prefix')
    .addHelpText(
      'after',
      examples(
        'safeaudit vault replace-store archive gs://acme-vault s3://acme-eu/vault',
        'safeaudit vault replace-store archive 1 /mnt/new-disk',
      ),
    )
    .action((name: string, old: string, location: string, options: VaultRepairOptions & Access, command: Command) =>
      run(command, async ({ safe, out }) => {
        const [store] = storesFrom([location], options);
        const result = await writing(out, 'Rebuilding', {}, (given) =>
          safe.vaults.replaceStore(name, old, store!, { ...options, ...given, confirm: out.confirmCost }),
        );
        out.say(`The vault now uses ${location}, and no longer needs the old store.`);
        return reportRepair(out, result);
      }),
    );
}

export function recoverCommand(vault: Command): void {
  withAccess(vault.command('recover'), true)
    .summary('bring a vault back after losing the home')
    .description(
      'Rebuild what the home knew of a vault from its stores, named in any order. Run "safeaudit key restore" first. It writes nothing to the stores.',
    )
    .argument('<name>', "the vault's name")
    .argument('<stores...>', 'where its stores are now; lost ones may be left out')
    .option('--force', 'go on although too few stores answer to be sure of the newest state')
    .addHelpText(
      'after',
      examples('safeaudit key restore backup.secret', 'safeaudit vault recover archive /mnt/d /mnt/a /mnt/b'),
    )
    .action((name: string, stores: string[], options: { force?: boolean } & Access, command: Command) =>
      run(command, async ({ safe, out }) => {
        const result = await safe.vaults.recover(name, storesFrom(stores, options), options);
        out.result(
          result,
          [
            `Recovered "${name}": ${plural(result.files, 'file')} (${formatBytes(result.sizeBytes)}).`,
            ...infoLines(result),
            ...result.unused.map((location) => `Not one of its stores, or not answering: ${location}`),
          ],
          [`Next: safeaudit audit ${name}`],
        );
        return EXIT_DONE;
      }),
    );
}

export function pruneCommand(vault: Command): void {
  vault
    .command('prune')
    .summary('give space back')
    .description(
      'Delete from the stores what no version needs: old pages of the index, and what interrupted writes left. With --keep, delete older versions too, for good.',
    )
    .argument('<name>', 'a vault')
    .option(
      '--keep <count>',
      'versions of each file to keep; a removal counts as one (default: all)',
      wholeNumber(1, 1e9),
    )
    .addOption(dryRunOption())
    .addOption(waitOption())
    .addHelpText('after', examples('safeaudit vault prune archive', 'safeaudit vault prune archive --keep 3 --dry-run'))
    .action((name: string, options: { keep?: number; dryRun?: boolean; wait?: string }, command: Command) =>
      run(command, async ({ safe, out }) => {
        const result = await writing(out, 'Pruning', options, (given) =>
          safe.vaults.prune(name, { ...options, ...given }),
        );
        const { dryRun, versions, objects, freedBytes } = result;
        out.result(result, [
          deletionLine(
            dryRun,
            versions + objects,
            `${plural(versions, 'version')}, and ${plural(objects, 'object')} (${formatBytes(freedBytes)}) from the stores`,
          ),
          ...pendingLines(result),
        ]);
        return EXIT_DONE;
      }),
    );
}
