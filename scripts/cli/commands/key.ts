import type { Command } from 'commander';
import type { KeyInfo, PushedKey } from '../../../layers/app';
import { examples, refuseVerb, run } from '../command';
import { EXIT_DONE } from '../exit';
import type { Output } from '../output';

function show(out: Output, key: KeyInfo & Partial<PushedKey>): number {
  if (key.created) out.announceKey(key);
  out.result(key, [
    `Fingerprint:       ${key.fingerprint}`,
    `Owner's secret:    ${key.secrets.owner ?? 'not here, so this machine cannot seal'}`,
    `Auditor's secret:  ${key.secrets.auditor ?? 'not here'}`,
    ...Object.entries(key.groups ?? {}).map(([name, secret]) =>
      secret
        ? `Group "${name}": the secret "${secret}"`
        : `Group "${name}": not created yet. After deploying, run "safeaudit group create", and push again.`,
    ),
  ]);
  return EXIT_DONE;
}

function verb(key: Command, name: string, summary: string, exampleArguments = ''): Command {
  return key
    .command(name, { isDefault: name === 'show' })
    .summary(summary)
    .addHelpText('after', examples(`safeaudit key ${name} ${exampleArguments}`.trimEnd()));
}

export function keyCommand(program: Command): void {
  const key = program
    .command('key')
    .summary("show, export, back up or restore the home's key")
    .description(
      'A home has one key for life. Its public half is the identity; its secret is needed to seal and accept, and to read vaults, volumes and documents.',
    )
    .addHelpText(
      'after',
      examples(
        'safeaudit key',
        'safeaudit key backup /media/usb/safeaudit.secret',
        'safeaudit key export > identity.json',
      ),
    );

  verb(key, 'show', 'print the fingerprint, and where the secrets are')
    .description('Print the fingerprint, and where the secrets are. No secret is printed.')
    // As the default, it is handed any misspelt verb.
    .allowExcessArguments()
    .action((_options: object, command: Command) => {
      if (command.args[0] !== undefined) refuseVerb(key, command.args[0]);
      return run(command, async ({ safe, out }) => show(out, await safe.key()));
    });

  verb(key, 'create', 'make the home and its key')
    .description('Make the home and its key, unless it has one. The first seal does this too.')
    .action((_options: object, command: Command) =>
      run(command, async ({ safe, out }) => show(out, await safe.createKey())),
    );

  verb(key, 'push', "put the key in the deployment's Secrets Manager")
    .description(
      "Put the key in the deployment's Secrets Manager, making one if there is none, and each key manager's secret.",
    )
    .action((_options: object, command: Command) =>
      run(command, async ({ safe, out }) => show(out, await safe.pushKey()), { remote: true }),
    );

  verb(key, 'export', 'print the public identity', '> identity.json')
    .description('Print the public identity, for provers and for whoever checks receipts.')
    .action((_options: object, command: Command) =>
      run(command, async ({ safe, out }) => {
        const { identity } = await safe.key();
        out.result(identity, JSON.stringify(identity, undefined, 2).split('\n'));
        return EXIT_DONE;
      }),
    );

  verb(key, 'backup', "write the owner's secret to a new file", '/media/usb/safeaudit.secret')
    .description("Write the owner's secret to a file that only you can read. The auditor's secret follows from it.")
    .argument('<file>', 'a file that does not exist yet')
    .action((file: string, _options: object, command: Command) =>
      run(command, async ({ safe, out }) => {
        await safe.backUpKey(file);
        out.result({ backup: file }, [
          `Wrote the secret to ${file}. Whoever holds it can seal in your name and read your vaults, so keep it away from the data.`,
        ]);
        return EXIT_DONE;
      }),
    );

  verb(key, 'restore', 'put back both secrets from a backup', '/media/usb/safeaudit.secret')
    .description(
      "Put back both secrets from a backup, and the identity if the home lacks it. Another home's secret is refused.",
    )
    .argument('<file>', 'from "key backup"')
    .action((file: string, _options: object, command: Command) =>
      run(command, async ({ safe, out }) => show(out, await safe.restoreKey(file))),
    );
}
