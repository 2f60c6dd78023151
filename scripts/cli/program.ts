/** The tree of commands. Building it loads none of the library. */
import { Command, Option } from 'commander';
import { pathOf, refuseVerb, wholeNumber } from './command';
import { acceptCommand } from './commands/accept';
import { auditCommand } from './commands/audit';
import { cleanCommand } from './commands/clean';
import { demoCommand } from './commands/demo';
import { docCommand } from './commands/doc';
import { doctorCommand } from './commands/doctor';
import { estimateCommand } from './commands/estimate';
import { findingsCommand } from './commands/findings';
import { getCommand } from './commands/get';
import { groupCommand } from './commands/group';
import { historyCommand } from './commands/history';
import { keyCommand } from './commands/key';
import { lsCommand } from './commands/ls';
import { putCommand } from './commands/put';
import { reportCommand } from './commands/report';
import { restoreCommand } from './commands/restore';
import { sealCommand } from './commands/seal';
import { serveCommand } from './commands/serve';
import { statusCommand } from './commands/status';
import { vaultCommand } from './commands/vault';
import { verifyCommand } from './commands/verify';
import { volumeCommand } from './commands/volume';
import { failureLine, oneLine } from './exit';

const COMMANDS = [
  demoCommand,
  sealCommand,
  auditCommand,
  verifyCommand,
  statusCommand,
  lsCommand,
  findingsCommand,
  historyCommand,
  acceptCommand,
  restoreCommand,
  putCommand,
  getCommand,
  cleanCommand,
  vaultCommand,
  volumeCommand,
  groupCommand,
  docCommand,
  estimateCommand,
  reportCommand,
  keyCommand,
  serveCommand,
  doctorCommand,
];

/** A mistake in the arguments is followed by the right ones. */
function addGuidance(command: Command): void {
  command.showHelpAfterError(`Usage: ${pathOf(command)} ${command.usage()}  (add --help for more)`);
  if (command.parent) command.on('command:*', ([verb]: [string]) => refuseVerb(command, verb));
  command.commands.forEach(addGuidance);
}

export function createProgram(): Command {
  const program = new Command('safeaudit')
    .description('Prove that data in a folder or a bucket is intact, without downloading it.')
    .optionsGroup('Options for every command:')
    .option('--json', 'print one JSON document, and nothing else, on standard output')
    .option('--home <location>', 'catalogs and receipts (default: $SAFEAUDIT_HOME, else ~/.safeaudit)')
    .option('--config <file>', 'configuration (default: $SAFEAUDIT_CONFIG, else ./safeaudit.yaml if present)')
    .option('--remote', 'use the AWS deployment; "seal" and "audit" then run there')
    .option('--keys <folder>', 'secrets (default: $SAFEAUDIT_KEYS, else "keys" in a local home)')
    .addOption(
      new Option('--threads <count>', 'worker threads (default: one for each core)').argParser(wholeNumber(0, 256)),
    )
    .optionsGroup('Options:')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(failureLine(oneLine(text))) })
    .exitOverride()
    .addHelpText(
      'after',
      `
Examples:
  safeaudit demo
  safeaudit seal ./photos
  safeaudit audit photos

Exit codes: 0 intact or done, 1 damaged, 2 wrong usage or configuration, 3 inconclusive or incomplete.`,
    );

  for (const register of COMMANDS) register(program);
  addGuidance(program);
  return program;
}
