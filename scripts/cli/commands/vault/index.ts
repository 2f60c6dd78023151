/** `vault`, `vault create` and `share`. */
import type { Command } from 'commander';
import type { VaultCreateOptions } from '../../../../layers/app';
import { examples, run } from '../../command';
import { EXIT_DONE } from '../../exit';
import { schemeOption } from '../../options';
import { type Access, infoLines, pendingLines, storesFrom, waitOption, withAccess, writing } from './common';
import { getCommand, lsCommand, putCommand, rmCommand, syncCommand } from './files';
import { pruneCommand, recoverCommand, repairCommand, replaceStoreCommand } from './upkeep';

function createCommand(vault: Command): void {
  withAccess(vault.command('create'), true)
    .summary('make a vault over four or more stores')
    .description(
      'Make a vault. Missing folders are made, and buckets must exist. Four stores survive one failure, seven two, and so on up to sixteen.',
    )
    .argument('<name>', 'what to call it')
    .argument('[stores...]', "folders, s3://, gs:// or az://, in any mix (default: the configuration's)")
    .option('--group <name>', "let this group's members read the vault")
    .option('--block-size <size>', 'a power of two from 4KiB to 1MiB (default: 256KiB)')
    .addOption(schemeOption())
    .addHelpText(
      'after',
      examples(
        'safeaudit vault create archive /mnt/a /mnt/b /mnt/c /mnt/d',
        'safeaudit vault create archive /mnt/a s3://acme s3://acme-w gs://acme --endpoint 3=https://s3.wasabisys.com --profile 3=wasabi',
      ),
    )
    .action((name: string, stores: string[], options: VaultCreateOptions & Access, command: Command) =>
      run(command, async ({ safe, out }) => {
        const info = await safe.vaults.create(name, storesFrom(stores, options), {
          ...options,
          onNewKey: out.announceKey,
        });
        out.result(
          info,
          [
            `Created the vault "${name}".`,
            ...infoLines(info),
            ...pendingLines(info),
            'You cannot read it without the secret. Back it up: safeaudit key backup FILE',
          ],
          [`Next: safeaudit vault put ${name} PATH`],
        );
        return EXIT_DONE;
      }),
    );
}

function shareCommand(vault: Command): void {
  vault
    .command('share')
    .summary("let a group's members read a vault")
    .description(
      "Let a group's members read all of a vault, older versions included. An earlier group reads nothing that is written afterwards.",
    )
    .argument('<name>', 'a vault')
    .argument('<group>', 'a group of this home')
    .addOption(waitOption())
    .addHelpText('after', examples('safeaudit vault share archive finance'))
    .action((name: string, group: string, options: { wait?: string }, command: Command) =>
      run(command, async ({ safe, out }) => {
        const info = await writing(out, 'Sharing', options, (given) => safe.vaults.share(name, group, given));
        out.result(info, [
          `The members of "${info.group}" can read "${name}", with --as KEYFILE.`,
          ...pendingLines(info),
        ]);
        return EXIT_DONE;
      }),
    );
}

export function vaultCommand(program: Command): void {
  const vault = program
    .command('vault')
    .summary('keep files encrypted over four or more stores, and survive losing one')
    .description(
      'A vault encrypts files and spreads them over four or more stores, so that it works with one in four down or lying. "safeaudit audit" checks each store.',
    )
    .addHelpText(
      'after',
      examples(
        'safeaudit vault create archive /mnt/disk s3://acme-vault gs://acme-vault az://acme/vault',
        'safeaudit vault put archive ./photos',
        'safeaudit vault get archive photos/a.jpg a.jpg',
        'safeaudit audit archive || safeaudit vault repair archive',
      ),
    );
  for (const register of [
    createCommand,
    putCommand,
    syncCommand,
    getCommand,
    lsCommand,
    rmCommand,
    shareCommand,
    pruneCommand,
    repairCommand,
    replaceStoreCommand,
    recoverCommand,
  ])
    register(vault);
}
