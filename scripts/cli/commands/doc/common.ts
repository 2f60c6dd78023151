/** What the document's commands share. */
import type { Command } from 'commander';
import type { DocumentCommit, DocumentInfo } from '../../../../layers/app';
import { MiB } from '../../../../layers/base/bytes';
import { codeOf, messageOf, SafeAuditError } from '../../../../layers/base/errors';
import { plural } from '../../../../layers/base/text';
import { type Context, run } from '../../command';
import { EXIT_DONE } from '../../exit';
import type { Output } from '../../output';

export const LOCATION = ['<location|name>', "the document's folder or prefix or, for the owner, its dataset"] as const;

/** A forged or rolled-back head is damage to a document, as a changed leaf is. */
export function runOnDocument(command: Command, work: (context: Context) => Promise<number>): Promise<void> {
  const asDamage = (cause: unknown): never => {
    throw codeOf(cause) === 'untrusted' ? new SafeAuditError('damaged', messageOf(cause), { cause }) : cause;
  };
  return run(command, (context) => work(context).catch(asDamage));
}

export function warnOfVoidHeads(out: Output, { voidHeads, version }: DocumentInfo): void {
  if (voidHeads === 0) return;
  out.notice(
    `Passed over ${plural(voidHeads, 'commit')} after version ${version}, made by someone who had been removed from the group. ` +
      'If they can still write to the store, take that access away. If the removal missed this document, ' +
      'the owner can keep their work, before the next edit, with "safeaudit doc recover --keep-void".',
  );
}

export function report(out: Output, commit: DocumentCommit, lines: string[], next?: string[]): number {
  const { location, notSealed, packBytes, sizeBytes } = commit;
  out.result(commit, lines, next);
  warnOfVoidHeads(out, commit);
  if (commit.dataset && packBytes > 2 * sizeBytes + MiB)
    out.notice(`Under half of what is stored is still in use. To free the rest, run: safeaudit doc repack ${location}`);
  if (notSealed) out.notice(`The commit stands, but is not sealed. ${notSealed} Run: safeaudit seal ${location}`);
  return EXIT_DONE;
}
