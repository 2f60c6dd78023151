/** What a concluded audit tells the people on call. */
import type { AuditReport } from '../../../audit/auditor/conclude';
import { healthLines } from '../../../audit/health-wording';
import { groupBy } from '../../../base/lists';
import { formatCount, plural, printable } from '../../../base/text';
import type { AuditAdvance } from './audit-run';

const KEYS_SHOWN = 20;
const HOUR_MS = 3_600_000;

function adviceOf({ dataset, kind }: AuditReport['receipt'], isRepairing: boolean): string[] {
  const steps = kind
    ? [
        `  ${isRepairing ? 'If any are left:          ' : 'Mend them:                '} safeaudit ${kind} repair ${dataset}`,
      ]
    : [
        `  Bring them back:           safeaudit restore ${dataset} (try it first with --dry-run)`,
        `  After restoring them:      safeaudit audit ${dataset} --remote`,
        `  If the changes were meant: safeaudit accept ${dataset} --all --reason "why" --remote`,
      ];
  return [
    ...(isRepairing
      ? ['The repairer is rebuilding the shares on S3 and S3-compatible stores, and another audit will follow.']
      : []),
    'Next, in the folder that holds safeaudit.yaml:',
    `  See them all:              safeaudit findings ${dataset} --remote`,
    ...steps,
  ];
}

/** Undefined unless there are findings that no earlier audit reported. */
export function alertOf(
  { receipt, newFindings }: AuditReport,
  receiptLocation: string,
  { state, health = {} }: Partial<AuditAdvance> = {},
): { subject: string; body: string } | undefined {
  const { dataset, newFindingCount, findingCount, problems } = receipt;
  if (newFindingCount === 0) return undefined;
  const shown = newFindings.slice(0, KEYS_SHOWN);
  const kinds = [...groupBy(newFindings, ({ kind }) => kind)].map(
    ([kind, alike]) => `${formatCount(alike.length)} ${kind}`,
  );
  const among = newFindings.length < newFindingCount ? `the first ${newFindings.length}: ` : '';
  const lines = [
    `The audit of "${dataset}" at ${receipt.startedAt} found ${plural(newFindingCount, 'newly damaged object')} (${among}${kinds.join(', ')}).`,
    `In all, ${formatCount(findingCount)} of ${plural(receipt.objects, 'object')} have an open finding.`,
    ...problems.map(({ message }) => `The audit was not complete: ${message}`),
    ...healthLines(health),
    '',
    ...shown.map(({ kind, key, lastGoodAt }) => `  ${kind}: ${key}  (last good ${lastGoodAt})`),
    ...(newFindingCount > shown.length ? [`  and ${formatCount(newFindingCount - shown.length)} more`] : []),
    '',
    ...adviceOf(receipt, state?.next === 'repair'),
    '',
    `These findings stay open${receipt.kind ? ' until they are mended' : ''}, and are not announced again.`,
    `Receipt: ${receiptLocation}`,
  ];
  return {
    subject: `SafeAudit: ${plural(newFindingCount, 'new finding')} in ${dataset}`,
    body: lines.map(printable).join('\n'),
  };
}

export type AuditMetrics = Record<'Verdict' | 'BytesProved' | 'OpenFindings' | 'UnsealedObjects', number> & {
  OldestProofAgeHours?: number;
};

/** `Verdict` is the exit code, or 2 for a damaged audit that was also incomplete: an old finding must not hide a dead prover. */
export function metricsOf({ receipt, provedSince }: AuditReport): AuditMetrics {
  const { verdict, problems, provedBytes, findingCount, unsealed, finishedAt } = receipt;
  return {
    Verdict: { intact: 0, damaged: problems.length > 0 ? 2 : 1, inconclusive: 3 }[verdict],
    BytesProved: provedBytes,
    OpenFindings: findingCount,
    UnsealedObjects: unsealed,
    ...(provedSince && { OldestProofAgeHours: (Date.parse(finishedAt) - Date.parse(provedSince)) / HOUR_MS }),
  };
}
