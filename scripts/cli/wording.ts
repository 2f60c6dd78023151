/** Results as sentences and tables, for the commands that show the same things. */
import type {
  AuditResult,
  ExportResult,
  Finding,
  JobCost,
  KeyInfo,
  Omission,
  SealReport,
  Unproved,
} from '../../layers/app';
import { healthLines } from '../../layers/audit/health-wording';
import { formatBytes, formatCount, plural } from '../../layers/base/text';
import { describeUnpriced } from '../../layers/cost/unpriced';

const SHOWN = 20;
const SHOWN_RANGES = 3;

const OMISSIONS: Record<Omission['reason'], string> = {
  symlink: 'a symbolic link',
  'special-file': 'not a regular file',
  'bad-name': 'its name cannot be a key',
  'own-files': "SafeAudit's own files",
  unreadable: 'cannot be read',
  offline: 'archived; restore it, then seal again',
  changing: 'changed while it was being read; try again',
  'too-large': 'too large',
  'over-budget': 'over budget',
  mismatch: 'differs from the manifest',
  missing: 'in the manifest, and not there',
  corrupt: 'its content is not what was sealed, so its tags cannot be mended; audit again',
  'not-as-reported': 'has changed since it was reported; audit again first',
};

export function formatTime(time: string): string {
  return `${time.slice(0, 10)} ${time.slice(11, 19)}Z`;
}

/** Users' text goes in the last column, where its width on a terminal does not matter. */
export function tableOf(head: string[], rows: string[][]): string[] {
  const all = [head, ...rows];
  const widths = head.map((_, column) => all.reduce((widest, row) => Math.max(widest, row[column]!.length), 0));
  return all.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]!))
      .join('  ')
      .trimEnd(),
  );
}

export function firstFew<T>(items: readonly T[], total: number, lineOf: (item: T) => string): string[] {
  const lines = items.slice(0, SHOWN).map((item) => `  ${lineOf(item)}`);
  return total > lines.length ? [...lines, `  and ${formatCount(total - lines.length)} more`] : lines;
}

/** A count, and the first of the things that it counts. Nothing if it is zero. */
export function reasonLines(
  heading: string,
  items: readonly { key: string; reason: string }[],
  total: number,
): string[] {
  return [...unlessZero([total, heading]), ...firstFew(items, total, ({ key, reason }) => `${key}  (${reason})`)];
}

export function deletionLine(dryRun: boolean, count: number, what: string): string {
  return count === 0 ? 'Nothing to delete.' : `${dryRun ? 'Would delete' : 'Deleted'} ${what}.`;
}

export function findingLine({ key, kind, ranges = [], detail }: Finding): string {
  const shown = ranges.slice(0, SHOWN_RANGES).map(({ offset, length }) => `${offset}-${offset + length - 1}`);
  const more = ranges.length > shown.length ? ` and ${plural(ranges.length - shown.length, 'more range')}` : '';
  const where = shown.length > 0 ? `bytes ${shown.join(', ')}${more}` : detail;
  return `${kind.padEnd(12)}  ${key}${where ? `  (${where})` : ''}`;
}

export function unprovedLine({ key, reason, detail }: Unproved): string {
  return `${'unproved'.padEnd(12)}  ${key}  (${reason}${detail ? `: ${detail}` : ''})`;
}

function omissionLine({ key, reason, detail }: Omission): string {
  return `${key}  (${['unreadable', 'over-budget', 'mismatch'].includes(reason) && detail ? detail : OMISSIONS[reason]})`;
}

function percent(share: number): string {
  return `${Number((share * 100).toPrecision(6))}%`;
}

/** The lines whose count is not zero. */
export function unlessZero(...entries: [count: number, line: string][]): string[] {
  return entries.flatMap(([count, line]) => (count > 0 ? line : []));
}

export function costLines(cost: JobCost | undefined): string[] {
  if (!cost) return [];
  const amount = `$${cost.usd >= 0.1 ? cost.usd.toFixed(2) : cost.usd.toLocaleString('en-US', { maximumSignificantDigits: 2 })}`;
  return [
    ...(cost.unpriced.length > 0
      ? [`Its cost is unknown, as ${describeUnpriced(cost.unpriced)}`]
      : unlessZero([cost.usd, `Cost: about ${amount}.`])),
    ...(cost.notRecorded
      ? [`Its usage could not be recorded, so reports and budgets lack it: ${cost.notRecorded}`]
      : []),
  ];
}

export function auditLines(result: AuditResult): string[] {
  const { dataset, verdict, findingCount, assurance, problems } = result;
  const stated = new Set(problems.map(({ message }) => message));
  const unproved = result.unproved.map((each) =>
    stated.has(each.detail ?? '') ? { ...each, detail: undefined } : each,
  );
  const lines = [
    `${dataset}: ${verdict.toUpperCase()}`,
    ...firstFew(result.findings, findingCount, findingLine),
    ...firstFew(unproved, result.unprovedCount, unprovedLine),
    ...problems.map(({ message }) => `  ${message}`),
    `Checked ${plural(result.objects, 'object')}. Proved ${formatCount(result.provedBlocks)} of ${plural(result.totalBlocks, 'block')} (${formatBytes(result.provedBytes)}).`,
    ...healthLines(result),
  ];
  if (result.kind === 'volume') {
    if (verdict === 'intact' && assurance)
      lines.push('Every run was sampled, so all of the latest version can be recovered.');
  } else if (verdict !== 'damaged' && assurance && result.sampledBlocks > 0 && assurance.confidence < 1) {
    const confidence = percent(Math.floor(assurance.confidence * 1e4) / 1e4);
    lines.push(
      `This sample finds damage to ${percent(assurance.damage)} of the blocks with ${confidence} confidence. --full proves them all.`,
    );
  }
  return [
    ...lines,
    ...unlessZero(
      [result.unsealed, `Not sealed yet: ${plural(result.unsealed, 'object')}. Run: safeaudit seal ${dataset}`],
      [result.expired, `Expired, as configured: ${plural(result.expired, 'object')}.`],
      [result.archived, `Archived, so checked by roll call only: ${plural(result.archived, 'object')}.`],
      [
        result.skippedCount,
        `Not protected: ${plural(result.skippedCount, 'symlink, special or unreadable item')}, which "seal" lists.`,
      ],
    ),
  ];
}

export function nextStepLines({ dataset, kind, findings, unprovedCount }: AuditResult): string[] {
  if (kind === 'vault' && findings.length === 0)
    return unlessZero([
      unprovedCount,
      `If a store is lost, and not just down or unmounted: safeaudit vault repair ${dataset}`,
    ]);
  if (kind) return unlessZero([findings.length, `To mend it: safeaudit ${kind} repair ${dataset}`]);
  const tags = findings.filter(({ kind }) => kind === 'tags-damaged').length;
  return unlessZero(
    [
      findings.length - tags,
      `To bring the objects back: safeaudit restore ${dataset} --dry-run. If the changes were meant: safeaudit accept ${dataset} --all --reason TEXT`,
    ],
    [tags, `To mend damaged tags, run "safeaudit restore ${dataset}" and audit again.`],
  );
}

export function sealLines(report: SealReport): string[] {
  const { dataset, changed, skippedCount, failedCount } = report;
  return [
    ...unlessZero(
      [report.resealed, `Sealed again: ${plural(report.resealed, 'object')}.`],
      [report.removed, `Removed from the catalog: ${plural(report.removed, 'object')}.`],
      [report.released, `No longer waiting to be proved: ${plural(report.released, 'object')}.`],
      [report.mended, `Tags mended: ${plural(report.mended, 'object')}. The next audit proves them.`],
      [
        changed,
        `Changed since sealing, and not sealed again: ${plural(changed, 'object')}. Run: safeaudit audit ${dataset}`,
      ],
      [skippedCount, `Skipped ${plural(skippedCount, 'item')}:`],
    ),
    ...firstFew(report.skipped, skippedCount, omissionLine),
    ...unlessZero([failedCount, `FAILED on ${plural(failedCount, 'item')}:`]),
    ...firstFew(report.failed, failedCount, omissionLine),
    ...unlessZero(
      [report.matched, `Match the manifest: ${plural(report.matched, 'object')}.`],
      [report.mismatchCount, `DAMAGED, by the manifest: ${formatCount(report.mismatchCount)}`],
    ),
    ...firstFew(report.mismatch, report.mismatchCount, omissionLine),
    `"${dataset}" protects ${plural(report.objects, 'object')} (${formatBytes(report.totalBytes)}) in ${report.location}.`,
  ];
}

export function exportLines({ dataset, audits, acceptances, gaps, lastAudit }: ExportResult): string[] {
  return [
    `"${dataset}" has ${plural(audits, 'audit')}, ${plural(acceptances, 'acceptance')} and ${plural(gaps.length, 'gap')}.`,
    ...firstFew(
      gaps,
      gaps.length,
      ({ from, to }) => `No complete audit from ${formatTime(from)} to ${formatTime(to)}.`,
    ),
    ...(lastAudit ? [`It was ${lastAudit.verdict.toUpperCase()} at ${formatTime(lastAudit.startedAt)}.`] : []),
  ];
}

export function newKeyLines({ secrets }: KeyInfo): string[] {
  return [
    `Made a new key. Its secret is in ${secrets.owner}.`,
    'If the secret is lost, audits go on, but nothing more can be sealed, and vaults and volumes cannot be read.',
    'Back it up: safeaudit key backup FILE',
  ];
}
