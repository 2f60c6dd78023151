/** Hands a text to the user's editor. What they save is never thrown away before it is committed. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readTextFile } from '../../../../layers/app/document/create';
import { codeOf, messageOf, SafeAuditError } from '../../../../layers/base/errors';
import type { Output } from '../../output';

const TERMINAL_SIGNALS = ['SIGINT', 'SIGQUIT'] as const;
const PASSED_SIGNALS = ['SIGTERM', 'SIGHUP'] as const;

async function runEditor(file: string, out: Output): Promise<void> {
  const editor = process.env.EDITOR || process.env.VISUAL || 'vi';
  // As for git, the variable is a shell command. The file's name goes in as an argument, and is never parsed.
  const child = spawn('sh', ['-c', `${editor} "$@"`, 'sh', file], {
    stdio: ['inherit', out.json ? process.stderr : 'inherit', 'inherit'],
  });
  // The terminal signals the editor too, which decides what Ctrl-C means.
  const ignore = (): void => undefined;
  const pass = (signal: NodeJS.Signals): void => void child.kill(signal);
  for (const signal of TERMINAL_SIGNALS) process.on(signal, ignore);
  for (const signal of PASSED_SIGNALS) process.on(signal, pass);
  try {
    const [code, signal] = (await once(child, 'exit')) as [number | null, string | null];
    if (code === 0) return;
    throw new SafeAuditError(
      'usage',
      `The editor "${editor}" ended with ${signal ?? `exit code ${code}`}, so nothing was committed. $EDITOR names the one to use.`,
    );
  } finally {
    for (const signal of TERMINAL_SIGNALS) process.off(signal, ignore);
    for (const signal of PASSED_SIGNALS) process.off(signal, pass);
  }
}

/** `commit` calls `revise` once. If it fails after the user changed the text, their file is kept, and the error names it. */
export async function withTextEditor<T>(
  out: Output,
  commit: (revise: (text: string) => Promise<string>) => Promise<T>,
): Promise<T> {
  // Only this user can enter it, so the editor's swap and backup files are private too.
  const folder = await mkdtemp(join(tmpdir(), 'safeaudit-'));
  const file = join(folder, 'document.txt');
  let given: Buffer | undefined;
  let result: T;
  try {
    result = await commit(async (text) => {
      await writeFile(file, text, { mode: 0o600 });
      given = Buffer.from(text);
      await runEditor(file, out);
      return (await readTextFile(file)).toString();
    });
  } catch (cause) {
    const isUntouched =
      !given ||
      (await readFile(file).then(
        (saved) => saved.equals(given!),
        (error) => codeOf(error) === 'ENOENT',
      ));
    if (isUntouched) {
      await rm(folder, { recursive: true, force: true });
      throw cause;
    }
    const code = cause instanceof SafeAuditError ? cause.code : 'unavailable';
    const message = `${messageOf(cause)} What you saved is kept, unencrypted, in ${file}`;
    throw new SafeAuditError(code, message, { cause });
  }
  await rm(folder, { recursive: true, force: true });
  return result;
}
