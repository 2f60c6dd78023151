/** `group`, and `group create`. */
import type { Command } from 'commander';
import type { CreateGroupOptions } from '../../../../layers/app';
import { examples, run, wholeNumber } from '../../command';
import { EXIT_DONE } from '../../exit';
import { withAccessOptions } from '../../options';
import { figuresOf } from './common';
import { delegateCommand, issueCommand } from './keys';
import { addCommand, lsCommand, removeCommand } from './members';
import { pruneCommand } from './upkeep';

function createCommand(group: Command): void {
  withAccessOptions(group.command('create'))
    .summary('make an empty group')
    .description('Make an empty group. If the location already holds your group of this name, point the home at it.')
    .argument('<name>', 'what to call it')
    .argument('<location>', 'a folder or a bucket that the members can reach')
    .option('--partition-size <count>', 'members who share one header (default: 1000)', wholeNumber(4, 4000))
    .addHelpText(
      'after',
      examples('safeaudit group create team ./shared/team', 'safeaudit group create team s3://acme-shared/team'),
    )
    .action((name: string, location: string, options: CreateGroupOptions, command: Command) =>
      run(command, async ({ safe, out }) => {
        const made = await safe.groups.create(name, location, { ...options, onNewKey: out.announceKey });
        const result = { group: made.name, ...made };
        if (made.created)
          out.result(
            result,
            [`Created the group "${name}" in ${made.location}.`],
            [`Next: safeaudit group add ${name} ID...`],
          );
        else out.result(result, [`Found the group "${name}" in ${made.location}: ${figuresOf(made)}.`]);
        return EXIT_DONE;
      }),
    );
}

export function groupCommand(program: Command): void {
  const group = program
    .command('group')
    .summary('say who may read shared vaults and documents')
    .description('A group shares one key among any number of members, and changes it at once when one is removed.')
    .addHelpText(
      'after',
      examples(
        'safeaudit group create team ./shared/team',
        'safeaudit group add team alice@example.com bob@example.com',
        'safeaudit group issue team alice@example.com --out alice.key',
        'safeaudit group remove team bob@example.com',
      ),
    );
  for (const register of [
    createCommand,
    addCommand,
    removeCommand,
    issueCommand,
    lsCommand,
    pruneCommand,
    delegateCommand,
  ])
    register(group);
}
