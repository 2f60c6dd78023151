/** `doc cat`, `splice`, `edit` and `log`. */
import { type Command, InvalidArgumentError } from 'commander';
import type { DocumentCommit, DocumentLogEntry, DocumentOptions } from '../../../../layers/app';
import { SafeAuditError } from '../../../../layers/base/errors';
import { formatCount, plural, printable } from '../../../../layers/base/text';
import { examples, wholeNumber } from '../../command';
import { EXIT_DONE } from '../../exit';
import { asOption } from '../../options';
import { formatTime } from '../../wording';
import { LOCATION, report, runOnDocument, warnOfVoidHeads } from './common';

const count = wholeNumber(0, Number.MAX_SAFE_INTEGER);

/** Node turns each byte of an argument that is not UTF-8 into this character. */
function typedText(text: string): string {
  if (!text.includes('\ufffd')) return text;
  throw new InvalidArgumentError(
    'It has bytes that are not UTF-8, or the U+FFFD that stands for such bytes. Check the locale, or use "doc edit".',
  );
}

function versionLine({ changed, version, length }: DocumentCommit): string {
  return changed ? `Committed version ${version} (${plural(length, 'character')}).` : 'Nothing to commit.';
}

function logLine({ version, at, editor, action, inserted = 0, deleted = 0 }: DocumentLogEntry): string {
  const what =
    action === 'void'
      ? 'VOID: made after their removal'
      : `${action}${inserted + deleted > 0 ? ` +${formatCount(inserted)} -${formatCount(deleted)}` : ''}`;
  return [String(version).padStart(6), (at ? formatTime(at) : '-').padEnd(20), editor ?? '(owner)', what].join('  ');
}

export function catCommand(doc: Command): void {
  doc
    .command('cat')
    .summary('print the text')
    .description('Check the whole text, then print it. If any part fails the check, print nothing and exit 1.')
    .argument(...LOCATION)
    .addOption(asOption())
    .addHelpText(
      'after',
      examples('safeaudit doc cat ./plan', 'safeaudit doc cat s3://acme/plan --as ann.key > plan.md'),
    )
    .action((location: string, options: DocumentOptions, command: Command) =>
      runOnDocument(command, async ({ safe, out }) => {
        const { content, ...info } = await out.withProgress('Reading', (onProgress) =>
          safe.documents.read(location, { ...options, onProgress }),
        );
        if (out.json) out.jsonOnly({ ...info, text: content.toString() });
        // Another member's text must not steer this terminal.
        else if (process.stdout.isTTY)
          process.stdout.write(content.toString().replace(/[^\t\n\r]+|\r(?!\n)/g, printable));
        else process.stdout.write(content);
        warnOfVoidHeads(out, info);
        return EXIT_DONE;
      }),
    );
}

export function spliceCommand(doc: Command): void {
  doc
    .command('splice')
    .summary('insert, delete or replace text')
    .description('Commit one edit. Positions count Unicode code points from 0, so none lies inside a character.')
    .argument(...LOCATION)
    .option('--at <position>', 'how many characters come before the edit (default: all, which appends)', count)
    .option('--delete <count>', 'how many to delete there (default: 0)', count)
    .option('--insert <text>', 'what to put there; write --insert=TEXT if it looks like an option', typedText)
    .addOption(asOption())
    .addHelpText(
      'after',
      examples(
        'safeaudit doc splice ./plan --at 0 --delete 5 --insert Final',
        "safeaudit doc splice ./plan --insert ' The end.' --as ann.key",
      ),
    )
    .action(
      (
        location: string,
        options: DocumentOptions & { at?: number; delete?: number; insert?: string },
        command: Command,
      ) =>
        runOnDocument(command, async ({ safe, out }) => {
          const { at, delete: deleteCount, insert, as } = options;
          if (deleteCount === undefined && insert === undefined)
            throw new SafeAuditError('usage', 'Say what to do, with --insert TEXT, --delete COUNT or both.');
          if (deleteCount && at === undefined)
            throw new SafeAuditError('usage', 'Say where to delete, with --at POSITION.');
          const commit = await safe.documents.splice(location, { at, deleteCount, insert }, { as });
          return report(out, commit, [versionLine(commit)]);
        }),
    );
}

export function editCommand(doc: Command): void {
  doc
    .command('edit')
    .summary('edit the text in $EDITOR')
    .description(
      'Open the text in $EDITOR (else $VISUAL, else vi), and commit the difference over whatever others committed meanwhile. ' +
        'The plain text is in a private temporary folder until then, and stays there if the commit fails.',
    )
    .argument(...LOCATION)
    .addOption(asOption())
    .addHelpText(
      'after',
      examples('safeaudit doc edit ./plan', "EDITOR='code --wait' safeaudit doc edit ./plan --as ann.key"),
    )
    .action((location: string, options: DocumentOptions, command: Command) =>
      runOnDocument(command, async ({ safe, out }) => {
        const { withTextEditor } = await import('./text-editor');
        const commit = await withTextEditor(out, (revise) => safe.documents.edit(location, revise, options));
        return report(out, commit, [versionLine(commit)]);
      }),
    );
}

export function logCommand(doc: Command): void {
  doc
    .command('log')
    .summary('show who changed it, and when')
    .description('List the commits, newest first, with the characters that each inserted and deleted.')
    .argument(...LOCATION)
    .option('--limit <count>', 'only the newest (default: all)', wholeNumber(1, Number.MAX_SAFE_INTEGER))
    .addOption(asOption())
    .addHelpText('after', examples('safeaudit doc log ./plan --limit 10'))
    .action((location: string, options: DocumentOptions & { limit?: number }, command: Command) =>
      runOnDocument(command, ({ safe, out }) =>
        out.lists([{ field: 'commits', items: safe.documents.log(location, options), lineOf: logLine }], 'No commits.'),
      ),
    );
}
