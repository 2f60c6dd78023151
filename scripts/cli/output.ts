/** Results go to standard output, as text or as one JSON document. Progress and notices go to standard error. */
import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { pipeline } from 'node:stream/promises';
import type { JobCost, KeyInfo } from '../../layers/app';
import type { RemoteOptions } from '../../layers/app/deployed/client/remote';
import { SafeAuditError } from '../../layers/base/errors';
import { formatBytes, formatCount, printable } from '../../layers/base/text';
import { describeError, EXIT_DONE, reportError } from './exit';
import { costLines, newKeyLines } from './wording';

const FLUSH_CHARS = 64 * 1024;

interface ListSection<T> {
  readonly field: string;
  readonly items: AsyncIterable<T>;
  /** The lines are a file format with escapes of its own, so only a terminal gets ours. */
  readonly isExact?: boolean;
  lineOf(item: T): string;
}

function textOf(lines: readonly string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join('');
}

/** JSON leaves some control characters raw, and their escapes mean the same. */
function jsonOf(value: unknown, indent?: number): string {
  return JSON.stringify(value, undefined, indent).split('\n').map(printable).join('\n');
}

export class Output {
  constructor(readonly json: boolean) {}

  /** In text, the result's cost follows `lines`, and `next` comes last. */
  result(value: object, lines: readonly string[], next: readonly string[] = []): void {
    const { cost } = value as { cost?: JobCost };
    process.stdout.write(this.json ? `${jsonOf(value, 2)}\n` : textOf([...lines, ...costLines(cost), ...next]));
  }

  /** For a result whose text has been said already. */
  jsonOnly(value: object): void {
    if (this.json) this.result(value, []);
  }

  /** A file's content, in place of a result. */
  async content(chunks: AsyncIterable<Uint8Array>): Promise<number> {
    if (this.json) throw new SafeAuditError('usage', 'With --json, name a file to write to.');
    await pipeline(chunks, process.stdout, { end: false });
    return EXIT_DONE;
  }

  /** Text that has no place in the JSON document. */
  say(...lines: string[]): void {
    if (!this.json) process.stdout.write(textOf(lines));
  }

  /** A whole file's worth, whose own format has escaped what it must. Only a terminal needs more. */
  document(text: string): void {
    process.stdout.write(process.stdout.isTTY ? textOf(text.trimEnd().split(/\r?\n/)) : text);
  }

  /** Asks on the terminal. With nobody there, the answer is no. */
  readonly confirmCost = async (estimatedUsd: number): Promise<boolean> => {
    if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
    const terminal = createInterface({ input: process.stdin, output: process.stderr });
    try {
      const question = `This could cost up to $${estimatedUsd.toFixed(2)}, and no budget is set. Go ahead? [y/N] `;
      return /^y(es)?$/i.test(
        (await Promise.race([terminal.question(question), once(terminal, 'close').then(() => '')])).trim(),
      );
    } finally {
      terminal.close();
    }
  };

  readonly announceKey = (key: KeyInfo): void => this.notice(...newKeyLines(key));

  notice(...lines: string[]): void {
    process.stderr.write(textOf(lines));
  }

  /** Prints lists of any length in constant memory, and returns the exit code. */
  async lists(sections: readonly ListSection<unknown>[], whenEmpty: string): Promise<number> {
    let pending = '';
    let flushed = false;
    let count = 0;
    const flush = async (): Promise<void> => {
      flushed = true;
      if (!process.stdout.write(pending)) await once(process.stdout, 'drain');
      pending = '';
    };
    try {
      for (const [i, section] of sections.entries()) {
        if (this.json) pending += `${i === 0 ? '{' : '\n], '}"${section.field}": [`;
        let separator = '\n';
        for await (const item of section.items) {
          if (this.json) pending += separator + jsonOf(item);
          else
            pending +=
              section.isExact && !process.stdout.isTTY ? `${section.lineOf(item)}\n` : textOf([section.lineOf(item)]);
          separator = ',\n';
          count++;
          if (pending.length >= FLUSH_CHARS) await flush();
        }
      }
    } catch (error) {
      if (!flushed) throw error;
      // Part of the document is out, so it is closed with the error inside it.
      process.stdout.write(pending + (this.json ? `\n], "error": ${jsonOf(describeError(error))}}\n` : ''));
      return reportError(error, false);
    }
    if (this.json) pending += '\n]}\n';
    else if (count === 0) this.notice(whenEmpty);
    await flush();
    return EXIT_DONE;
  }

  /** Follows a run in the deployment. */
  following<T>(label: string, work: (options: RemoteOptions) => Promise<T>): Promise<T> {
    const onStart = (arn: string): void => this.notice(`Started ${arn}. It goes on if you stop this command.`);
    return this.withProgress(`${label}, in shards`, (onProgress) => work({ onStart, onProgress }), formatCount);
  }

  /** Shows a bar while `work` runs, if standard error is a terminal. */
  async withProgress<T>(
    label: string,
    work: (onProgress?: (done: number, total: number) => void) => Promise<T>,
    formatAmount = formatBytes,
  ): Promise<T> {
    if (!process.stderr.isTTY) return work();
    const { SingleBar, Presets } = await import('cli-progress');
    const format = `${printable(label)} {bar} {percentage}%  {amount}  {duration_formatted}`;
    // `linewrap` leaves the terminal's settings alone, so that Ctrl-C has nothing to restore.
    const bar = new SingleBar(
      { format, barsize: 24, clearOnComplete: true, emptyOnZero: true, linewrap: true },
      Presets.shades_classic,
    );
    let started = false;
    try {
      return await work((done, total) => {
        const payload = { amount: `${formatAmount(done)} of ${formatAmount(total)}` };
        if (!started) bar.start(total, done, payload);
        started = true;
        bar.setTotal(total);
        bar.update(done, payload);
      });
    } finally {
      if (started) bar.stop();
    }
  }
}
