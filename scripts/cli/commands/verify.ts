import type { Command } from 'commander';
import type { VerifyOptions, VerifyResult } from '../../../layers/app';
import { formatCount, plural } from '../../../layers/base/text';
import { examples, run } from '../command';
import { EXIT } from '../exit';
import { exportLines, formatTime } from '../wording';

function linesOf(result: VerifyResult): string[] {
  const against = `Checked against the identity in ${result.identity.source} (${result.identity.fingerprint}).`;
  if (!result.authentic) return [`NOT AUTHENTIC. ${result.reason}`, against];
  const unchecked = result.proofsChecked
    ? []
    : ["The private scheme's proofs need the auditor's secret, so only the signatures were checked."];
  const found =
    'exportedAt' in result
      ? [`Authentic, as exported at ${formatTime(result.exportedAt)}.`, ...exportLines(result)]
      : [
          `Authentic: "${result.dataset}" was ${result.verdict.toUpperCase()} at ${formatTime(result.startedAt)}.`,
          `It holds proofs of ${formatCount(result.provedBlocks)} of ${plural(result.totalBlocks, 'block')}, and ${plural(result.findingCount, 'finding')}.`,
        ];
  const enclosed = result.identity.enclosed
    ? [
        'Warning: that file lies in the export, and a forger would enclose their own. Ask the owner to confirm its fingerprint.',
      ]
    : [];
  return [...found, ...unchecked, against, ...enclosed];
}

export function verifyCommand(program: Command): void {
  program
    .command('verify')
    .summary('check a receipt or an exported history, offline')
    .description(
      'Check the signature of a receipt and every proof in it. Exits 0 only for an authentic receipt of an intact audit; 1 if it is not authentic or reports damage; 3 if its audit was inconclusive.',
    )
    .argument('<receipt>', 'a file, an object in a bucket, or a folder from "history --export"')
    .option('--identity <file>', 'the owner\'s identity, from "key export" (default: the home\'s)')
    .addHelpText(
      'after',
      examples('safeaudit verify receipt.json', 'safeaudit verify receipt.json --identity acme.json'),
    )
    .action((receipt: string, options: VerifyOptions, command: Command) =>
      run(command, async ({ safe, out }) => {
        const result = await out.withProgress(
          'Verifying blocks',
          (onProgress) => safe.verify(receipt, { ...options, onProgress }),
          formatCount,
        );
        out.result(result, linesOf(result));
        return result.authentic ? EXIT[result.verdict] : EXIT.damaged;
      }),
    );
}
