/** `group issue` and `delegate`. */
import type { Command } from 'commander';
import type { IssueOptions } from '../../../../layers/app';
import { examples, run } from '../../command';
import { EXIT_DONE } from '../../exit';
import { skipOption } from './common';

export function issueCommand(group: Command): void {
  group
    .command('issue')
    .summary("write a member's key file")
    .description("Write a member's key to a new file. With it and access to the store, they use --as KEYFILE.")
    .argument('<name>', 'a group')
    .argument('<id>', 'a member')
    .requiredOption('--out <file>', 'a file that does not exist yet')
    .option('--replace', "revoke the member's earlier key file, as after a loss")
    .addOption(skipOption())
    .addHelpText('after', examples('safeaudit group issue team alice@example.com --out alice.key'))
    .action((name: string, id: string, options: IssueOptions & { out: string }, command: Command) =>
      run(command, async ({ safe, out }) => {
        const result = await safe.groups.issue(name, id, options.out, options);
        out.notice(...result.unreachable);
        out.result(result, [
          `Wrote the key of ${result.id} to ${result.keyFile}. Whoever holds it is that member, so hand it over privately.`,
          ...(options.replace ? ['Their earlier key file opens nothing that is written from now on.'] : []),
        ]);
        return EXIT_DONE;
      }),
    );
}

export function delegateCommand(group: Command): void {
  group
    .command('delegate')
    .summary("write one group's master secret, for a key manager")
    .description(
      "Write the group's master secret to a new file. It gives full power over this group, and over nothing else.",
    )
    .argument('<name>', 'a group')
    .requiredOption('--out <file>', 'a file that does not exist yet')
    .addHelpText('after', examples('safeaudit group delegate team --out team.secret'))
    .action((name: string, options: { out: string }, command: Command) =>
      run(command, async ({ safe, out }) => {
        await safe.groups.delegate(name, options.out);
        out.result({ group: name, secretFile: options.out }, [
          `Wrote the master secret of "${name}" to ${options.out}. Put it in the key manager's secret, and delete the file.`,
        ]);
        return EXIT_DONE;
      }),
    );
}
