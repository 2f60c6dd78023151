/** `group add`, `remove` and `ls`. */
import { Readable } from 'node:stream';
import { type Command, Option } from 'commander';
import type { GroupStatus, Member } from '../../../../layers/app';
import { SafeAuditError } from '../../../../layers/base/errors';
import { formatCount, plural } from '../../../../layers/base/text';
import { type Context, examples, run } from '../../command';
import { EXIT_DONE, EXIT_INCOMPLETE } from '../../exit';
import { asOption } from '../../options';
import { tableOf, unlessZero } from '../../wording';
import { figuresOf, skipOption } from './common';

interface Options {
  readonly from?: string;
  readonly manager?: string;
  readonly as?: string;
  readonly skipUnreachable?: boolean;
}

function managerOption(): Option {
  return new Option('--manager <arn>', 'ask this key-manager Lambda; no secret and no home are needed');
}

function rowOf(status: GroupStatus): string[] {
  return [status.name, 'problem' in status ? 'error' : figuresOf(status), status.location];
}

/** A misspelt file's name would otherwise become a member. */
function isListFile(argument: string): boolean {
  return /^[.~]*\/|\.(txt|csv|tsv|lst|xlsx?)$/i.test(argument);
}

async function idsOf(
  { safe, out }: Context,
  named: readonly string[],
  file: string | undefined,
): Promise<readonly string[]> {
  const listFile = named.find(isListFile);
  if (listFile)
    throw new SafeAuditError(
      'usage',
      `${listFile} looks like a file. To read members from it, write --from before it.`,
    );
  if (file === undefined) return named;
  const { ids, heading } = await safe.groups.readList(file);
  if (heading !== undefined)
    out.notice(`Read the column "${heading}" of ${file}. That heading is not taken for a member.`);
  return named.concat(ids);
}

function changeCommand(group: Command, verb: string): Command {
  return group
    .command(verb)
    .argument('<name>', 'a group')
    .argument('[ids...]', 'email addresses or user names; letter case does not matter')
    .option('--from <file>', 'a list file: one member a line, or CSV with a column headed "email" or "id"')
    .addOption(managerOption());
}

export function addCommand(group: Command): void {
  changeCommand(group, 'add')
    .summary('add members')
    .description('Add members. With a key file, they can read all that the group has, from before they joined too.')
    .addHelpText(
      'after',
      examples(
        'safeaudit group add team alice@example.com bob@example.com',
        'safeaudit group add team --from staff.csv',
      ),
    )
    .action((name: string, named: string[], options: Options, command: Command) =>
      run(command, async (context) => {
        const { safe, out } = context;
        const ids = await idsOf(context, named, options.from);
        const result = await out.withProgress(
          'Adding',
          (onProgress) => safe.groups.add(name, ids, { ...options, onProgress }),
          formatCount,
        );
        const { name: group, added, alreadyMembers } = result;
        const headline = added > 0 ? `Added ${plural(added, 'member')}` : 'Nothing to add';
        const already = alreadyMembers > 0 ? ` (${formatCount(alreadyMembers)} already in)` : '';
        out.result(
          { group, ...result },
          [`${headline}${already}. "${group}" has ${figuresOf(result)}.`],
          unlessZero([added, `The owner gives each a key. Next: safeaudit group issue ${group} ID --out KEYFILE`]),
        );
        return EXIT_DONE;
      }),
    );
}

export function removeCommand(group: Command): void {
  changeCommand(group, 'remove')
    .summary('remove members, and change the key')
    .description(
      'Remove members, who can then read nothing that is written afterwards. If one is not a member, nothing changes.',
    )
    .addOption(skipOption())
    .addHelpText(
      'after',
      examples('safeaudit group remove team bob@example.com', 'safeaudit group remove team --from leavers.txt'),
    )
    .action((name: string, named: string[], options: Options, command: Command) =>
      run(command, async (context) => {
        const { safe, out } = context;
        const ids = await idsOf(context, named, options.from);
        const result = await out.withProgress(
          'Removing',
          (onProgress) => safe.groups.remove(name, ids, { ...options, onProgress }),
          formatCount,
        );
        out.notice(...result.unreachable);
        out.result({ group: result.name, ...result }, [
          `Removed ${plural(result.removed, 'member')}. "${result.name}" has ${figuresOf(result)}.`,
        ]);
        return EXIT_DONE;
      }),
    );
}

async function printGroups({ safe, out }: Context): Promise<number> {
  const groups = await safe.groups.list();
  const problems = groups.flatMap((status) => ('problem' in status ? status.problem : []));
  if (groups.length === 0) out.notice('There are no groups. Start with: safeaudit group create NAME LOCATION');
  out.result(
    { groups },
    groups.length > 0 ? [...tableOf(['NAME', 'MEMBERS', 'LOCATION'], groups.map(rowOf)), ...problems] : [],
  );
  return problems.length > 0 ? EXIT_INCOMPLETE : EXIT_DONE;
}

async function printMembers({ safe, out }: Context, name: string | undefined, options: Options): Promise<number> {
  const { members, ...summary } = await safe.groups.members(name, options);
  // As a comment, so that the output is itself a list file.
  const heading = {
    field: 'groups',
    items: Readable.from([summary]),
    lineOf: () => `# ${summary.name}: ${figuresOf(summary)}`,
  };
  return out.lists([heading, { field: 'members', items: members, lineOf: ({ id }: Member) => id }], '');
}

export function lsCommand(group: Command): void {
  group
    .command('ls')
    .summary("list the groups, or one group's members")
    .description("List the groups with their sizes, or one group's members in the form of a list file.")
    .argument('[name]', "a group (default: the key file's, else list the groups)")
    .addOption(managerOption())
    .addOption(asOption())
    .addHelpText(
      'after',
      examples('safeaudit group ls', 'safeaudit group ls team > members.txt', 'safeaudit group ls --as alice.key'),
    )
    .action((name: string | undefined, options: Options, command: Command) =>
      run(command, (context) =>
        (name ?? options.as ?? options.manager) === undefined
          ? printGroups(context)
          : printMembers(context, name, options),
      ),
    );
}
