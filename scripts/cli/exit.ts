/** Exit codes, and how a failure is shown. */
import { CommanderError } from 'commander';
import { messageOf, SafeAuditError } from '../../layers/base/errors';
import { printable } from '../../layers/base/text';

export const EXIT = { intact: 0, damaged: 1, usage: 2, inconclusive: 3 } as const;
export const EXIT_DONE = EXIT.intact;
export const EXIT_INCOMPLETE = EXIT.inconclusive;

/** Commander's messages start with "error:", and put a suggestion on a line of its own. */
export function oneLine(commanderText: string): string {
  return commanderText
    .replace(/^error: /, '')
    .trimEnd()
    .replace('\n(Did you mean', ' (Did you mean');
}

export function failureLine(message: string): string {
  return `safeaudit: ${printable(message)}\n`;
}

export function describeError(error: unknown): { code: string; message: string } {
  if (error instanceof CommanderError) {
    const isBare = error.code === 'commander.help';
    return { code: 'usage', message: isBare ? 'Name a command. --help lists them.' : oneLine(error.message) };
  }
  return { code: error instanceof SafeAuditError ? error.code : 'crash', message: messageOf(error) };
}

/** Returns the exit code. */
export function reportError(error: unknown, asJson: boolean): number {
  const described = describeError(error);
  if (asJson) process.stdout.write(`${JSON.stringify({ error: described })}\n`);
  // Commander has printed its own.
  if (!(error instanceof CommanderError)) process.stderr.write(failureLine(described.message));
  if (described.code === 'crash') process.stderr.write(`${(error as Error | undefined)?.stack ?? ''}\n`);
  return described.code === 'usage' || described.code === 'damaged' ? EXIT[described.code] : EXIT.inconclusive;
}
