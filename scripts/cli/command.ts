/** What every command shares. The library loads only when one runs, so that `--help` answers at once. */
import { type Command, InvalidArgumentError } from 'commander';
import type { OpenOptions, SafeAudit } from '../../layers/app';
import { SafeAuditError } from '../../layers/base/errors';
import { Output } from './output';

export interface Context {
  readonly safe: SafeAudit;
  readonly out: Output;
  /** Whether --remote was given. */
  readonly remote: boolean;
}

const COMMON_VERBS = ['audit', 'status', 'findings', 'history', 'clean', 'estimate', 'report'];

type GlobalOptions = Pick<OpenOptions, 'home' | 'keys' | 'threads' | 'remote'> & { config?: string; json?: boolean };

/** Runs a command's work, which returns the exit code. */
export async function run(
  command: Command,
  work: (context: Context) => Promise<number>,
  fixed: OpenOptions = {},
): Promise<void> {
  const { json = false, home, keys, config, threads, remote } = command.optsWithGlobals<GlobalOptions>();
  // A group's member or administrator may have no right to a deployment's home, so no configuration may lead there.
  const { as, manager } = command.opts<{ as?: string; manager?: string }>();
  const asGuest = (as ?? manager) === undefined ? {} : { remote: false };
  const { SafeAudit } = await import('../../layers/app');
  const safe = await SafeAudit.open({ home, keys, config, threads, remote, ...asGuest, ...fixed });
  try {
    process.exitCode = await work({ safe, out: new Output(json), remote: remote ?? false });
  } finally {
    await safe.close();
  }
}

/** Refuses options that only work done in this process can honour. */
export function refuseWhenRemote<Options extends object>(options: Options, ...names: (keyof Options & string)[]): void {
  const flag = names
    .find((name) => options[name] !== undefined)
    ?.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  if (flag)
    throw new SafeAuditError(
      'usage',
      `--${flag} does not go with --remote. A deployment takes its settings from safeaudit.yaml.`,
    );
}

export function pathOf(command: Command): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
}

/** Each kind has verbs of its own, so people try another's. */
export function refuseVerb(family: Command, verb: string): never {
  const verbs = family.commands.map((command) => command.name()).join(', ');
  const isCommon = family.name() !== 'key' && COMMON_VERBS.includes(verb);
  const hint = isCommon ? ` Vaults, volumes and documents are datasets too, so run: safeaudit ${verb}` : '';
  throw new SafeAuditError('usage', `"${pathOf(family)}" has no command "${verb}". It has: ${verbs}.${hint}`);
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}
