/** `doc`, and `doc create`. */
import type { Command } from 'commander';
import type { CreateDocumentOptions } from '../../../../layers/app';
import { plural } from '../../../../layers/base/text';
import { examples } from '../../command';
import { EXIT_DONE, EXIT_INCOMPLETE } from '../../exit';
import { asOption } from '../../options';
import { report, runOnDocument } from './common';
import { catCommand, editCommand, logCommand, spliceCommand } from './text';
import { recoverCommand, repackCommand } from './upkeep';

function createCommand(doc: Command): void {
  doc
    .command('create')
    .summary('encrypt a text for a group')
    .description("Encrypt a text for a group, in an empty folder or prefix. The owner's is also sealed as a dataset.")
    .argument('<location>', 'an empty folder, or s3://, gs:// or az:// with a prefix')
    .option('--group <name>', 'who may read and edit it')
    .option('--from <file>', 'the text to start with, in UTF-8 (default: none)')
    .option('--name <name>', "what to call the dataset (default: the location's last part)")
    .addOption(asOption())
    .addHelpText('after', examples('safeaudit doc create ./plan --group team --from plan.md', 'safeaudit audit plan'))
    .action((location: string, options: CreateDocumentOptions, command: Command) =>
      runOnDocument(command, async ({ safe, out }) => {
        const made = await out.withProgress('Encrypting', (onProgress) =>
          safe.documents.create(location, { ...options, onProgress }),
        );
        const { dataset, group, version, length } = made;
        const what = dataset ? `the document "${dataset}"` : 'a document';
        report(
          out,
          made,
          [
            `Created ${what} in ${made.location}, for the group "${group}". Its version ${version} has ${plural(length, 'character')}.`,
          ],
          [`Next: safeaudit doc edit ${location}${options.as === undefined ? '' : ` --as ${options.as}`}`],
        );
        return made.notSealed ? EXIT_INCOMPLETE : EXIT_DONE;
      }),
    );
}

export function docCommand(program: Command): void {
  const doc = program
    .command('doc')
    .summary('edit encrypted texts with a group')
    .description('Texts that a group edits in place, while they stay encrypted in the store.')
    .addHelpText(
      'after',
      examples(
        'safeaudit doc create ./plan --group team --from plan.md',
        'safeaudit doc edit ./plan --as ann.key',
        'safeaudit doc cat ./plan',
      ),
    );
  for (const register of [
    createCommand,
    catCommand,
    spliceCommand,
    editCommand,
    logCommand,
    repackCommand,
    recoverCommand,
  ])
    register(doc);
}
