/** What a concluded audit tells the people on call. */
import type { AuditReport } from '../../../audit/auditor/conclude';
import { healthLines } from '../../../audit/health-wording';
import { groupBy } from '../../../base/lists';
import { formatCount, plural, printable } from '../../../base/text';
import { HOUR_MS } from '../../../base/time';
import { type DeploymentAddress, exportOf } from '../description/address';
import { RUNBOOK } from '../description/monitoring';
import type { AuditAdvance } from './audit-run';

const KEYS_SHOWN = 20;
const PURPOSE_COLUMNS = 25;

function adviceOf(
  { dataset, kind }: AuditReport['receipt'],
  address: DeploymentAddress,
  isRepairing: boolean,
): string[] {
  // No line starts with its command, so that pasting them all accepts nothing.
  const steps = [
    ['Reach the deployment', exportOf(address)],
    ['See them all', `safeaudit findings ${dataset}`],
    ...(kind
      ? [[isRepairing ? 'If any are left' : 'Mend them', `safeaudit ${kind} repair ${dataset}`]]
      : [
          ['See what can be restored', `safeaudit restore ${dataset} --dry-run`],
          ['Restore them', `safeaudit restore ${dataset}`],
          ['Or, if they were meant', `safeaudit accept ${dataset} --all --reason "WHY"`],
        ]),
    ['Then audit again', `safeaudit audit ${dataset} --remote`],
  ];
  return [
    ...(isRepairing
      ? ['The repairer is rebuilding the shares on S3 and S3-compatible stores, and another audit will follow.']
      : []),
    ...(kind ? [] : ['If nobody expected this, first stop whatever writes to the bucket.']),
    `Next, with credentials for account ${address.account}:`,
    ...steps.map(([purpose, command]) => `  ${`${purpose}:`.padEnd(PURPOSE_COLUMNS)} ${command}`),
    RUNBOOK,
  ];
}

/** Undefined unless there are findings that no earlier audit reported. */
export function alertOf(
  { receipt, newFindings }: AuditReport,
  { receiptLocation, address }: { receiptLocation: string; address: DeploymentAddress },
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
    `In all, it has ${plural(findingCount, 'open finding')} among ${plural(receipt.objects, 'object')}.`,
    ...problems.map(({ message }) => `The audit was not complete: ${message}`),
    ...healthLines(health),
    '',
    ...shown.map(({ kind, key, lastGoodAt }) => `  ${kind}: ${key}  (last good ${lastGoodAt})`),
    ...(newFindingCount > shown.length ? [`  and ${formatCount(newFindingCount - shown.length)} more`] : []),
    '',
    ...adviceOf(receipt, address, state?.next === 'repair'),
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
