#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { codeOf } from '../../layers/base/errors';
import { EXIT, reportError } from './exit';
import { createProgram } from './program';

const LONG_JOB_MS = 3000;
const EXIT_DELAY_MS = 100;

// eslint-disable-next-line @typescript-eslint/no-require-imports -- resolves from the source and from dist alike
const { version } = require('safeaudit/package.json') as { version: string };

// On a large machine V8 lets the heap grow to four times what is in use, which a long job would then hold.
// Setting a flag slows the start of threads, so short jobs go without.
setTimeout(() => setFlagsFromString('--heap-growing-percent=100'), LONG_JOB_MS).unref();

const program = createProgram();
// After a command's name, --version is that command's own option.
if (process.argv.slice(2).every((argument) => argument.startsWith('-'))) program.version(version);

// Node's own exit code for a crash is 1, which here would mean damage; and one that ends early must not exit 0.
process.exitCode = EXIT.inconclusive;
const wantsJson = process.argv.includes('--json');
process.on('uncaughtException', (error) => process.exit(reportError(error, wantsJson)));
process.stdout.on('error', (error) => {
  // A reader such as `head` has seen enough.
  if (codeOf(error) === 'EPIPE') process.exit();
  throw error;
});

void program
  .parseAsync()
  .catch((error: unknown) => {
    if (error instanceof CommanderError && error.exitCode === 0) process.exitCode = EXIT.intact;
    else process.exitCode = reportError(error, wantsJson);
  })
  // A request that a stalled store never answered must not keep the process alive.
  .then(() => setTimeout(() => process.stdout.write('', () => process.exit()), EXIT_DELAY_MS).unref());
