/** A suite's rows, for the terminal and as Markdown. */
import Table from 'cli-table3';
import { meetsTarget, type Row } from './suite';

const HEAD = ['', 'Measured', 'Target', 'From'];
const UNIT = /\b(seconds|bytes|mib|mb per second)$/;
const SYMBOLS: Record<string, string> = { seconds: 's', bytes: 'bytes', mib: 'MiB', 'mb per second': 'MB/s' };

function numberOf(figure: number): string {
  return figure.toLocaleString('en', Number.isInteger(figure) ? {} : { maximumSignificantDigits: 3 });
}

/** `resticCpuSeconds` and 2 give "restic CPU 2 s". */
function figureOf([name, figure]: [string, number]): string {
  const words = name
    .replace(/([a-z\d])([A-Z])(?!$)/g, '$1 $2')
    .replace('MBPer', 'MB Per')
    .toLowerCase();
  const label = words.replace(UNIT, '').replace(/\b(cpu|sdk|sha256|usd|x25519)\b/g, (word) => word.toUpperCase());
  return `${label.trim()} ${numberOf(figure)} ${SYMBOLS[UNIT.exec(words)?.[0] ?? ''] ?? ''}`.trim();
}

function cellsOf(row: Row, missed: string, separator: string): string[] {
  const { what, measured, target, figures } = row;
  const limit = !target ? 'none' : 'atLeast' in target ? `at least ${target.atLeast}` : `at most ${target.atMost}`;
  return [
    what,
    numberOf(measured),
    meetsTarget(row) ? limit : `${limit}, ${missed}`,
    Object.entries(figures).map(figureOf).join(separator),
  ];
}

export function tableOf(rows: readonly Row[]): string {
  const table = new Table({ head: HEAD, style: { head: [], border: [] } });
  table.push(...rows.map((row) => cellsOf(row, 'MISSED', '\n')));
  return table.toString();
}

export function markdownOf(rows: readonly Row[]): string {
  const lines = [HEAD, HEAD.map(() => '---'), ...rows.map((row) => cellsOf(row, '**missed**', '; '))];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
