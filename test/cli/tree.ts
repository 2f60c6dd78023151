/** The tree of commands, for tests that walk all of it. */
import type { Command } from 'commander';
import { pathOf } from '../../scripts/cli/command';
import { createProgram } from '../../scripts/cli/program';

function below(command: Command): Command[] {
  return command.commands.flatMap((each) => [each, ...below(each)]);
}

/** By what is typed after "safeaudit", such as `vault put`. */
export function commandsOf(program = createProgram()): Map<string, Command> {
  return new Map(below(program).map((command) => [pathOf(command).replace('safeaudit ', ''), command]));
}

/** The arguments of each `safeaudit` in some lines of shell. */
export function invocationsIn(text: string): string[][] {
  const parts = text.replace(/ +#.*/g, '').split(/\n|\|\|?|&&?| > /);
  return parts.flatMap((part) => {
    const line = /^\s*(?:[A-Z_]+=(?:'.*?'|\S*) )*safeaudit\b(.*)/.exec(part)?.[1];
    return line === undefined
      ? []
      : [(line.match(/'.*?'|".*?"|\S+/g) ?? []).map((word) => word.replace(/^['"]|['"]$/g, ''))];
  });
}

/** Which command these arguments would run. Throws if they are wrong, and runs nothing. */
export function commandFor(args: string[]): string {
  const program = createProgram();
  let chosen: string;
  for (const [path, command] of commandsOf(program))
    if (command.commands.length === 0) command.action(() => void (chosen = path));
  program.parse(args, { from: 'user' });
  return chosen;
}
