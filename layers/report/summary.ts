/** The report in a few lines of plain text, for an email or a terminal. */
import { formatBytes, formatCount, plural, printable } from '../base/text';
import { formatUsd } from '../cost/money';
import type { Amounts } from '../cost/rounding';
import { monthName } from './calendar';
import type { Report } from './report';
import { alertsOf, amountsOf, asIfNotice, costsOf, isUnderWay, trendOf } from './wording';

const MAX_GROUPS = 10;

export function summaryOf(report: Report): { subject: string; body: string } {
  const { total, forecast, budget, days, audits, datasets } = report;
  const amounts = amountsOf(report);
  const asIf = asIfNotice(report);
  const month = monthName(report.month);
  const amount = `${report.unpriced.length > 0 ? 'at least ' : ''}${amounts.format(total.usd)}`;
  const subject = `SafeAudit costs for ${month}: ${amount} (estimate${asIf ? ', as if on S3' : ''})`;
  if (report.jobs === 0) return { subject, body: `No jobs were recorded in ${month}.\n` };

  const underWay = isUnderWay(report);
  const [recurring, oneOff] = amounts.formatAll([total.recurringUsd, total.oneOffUsd]);
  const trend = trendOf(report, amounts);
  const groups = groupLinesOf(report, amounts);
  const lines = [
    asIf && `Priced as if on S3. ${asIf}`,
    `Estimated cost for ${month}${underWay ? `, to day ${days.elapsed}` : ''}: ${amount}`,
    `  Recurring: ${recurring}${underWay ? '' : `. ${trend}.`}`,
    `  One-off: ${oneOff}`,
    underWay && `Forecast of the whole month's recurring cost: ${amounts.format(forecast.recurringUsd)}. ${trend}.`,
    budget && `Budgets: ${amounts.format(budget.spentUsd)} used of ${formatUsd(budget.usd)}.`,
    `Protected: ${formatBytes(report.protectedBytes)} in ${plural(datasets.length, 'dataset')}. Checked by audits: ${formatBytes(report.provedBytes)}.`,
    `Audits: ${formatCount(audits.intact)} intact, ${formatCount(audits.damaged)} damaged, ${formatCount(audits.inconclusive)} inconclusive.`,
    ...alertsOf(report).map(({ title, text }) => `${title}: ${text}`),
    groups.length > 0 && `By ${report.groupBy}:`,
    ...groups,
    "These are estimates in US dollars, not an invoice. The clouds' own bills already include this usage.",
  ];
  return {
    subject,
    body: `${lines
      .filter((line) => typeof line === 'string')
      .map(printable)
      .join('\n')}\n`,
  };
}

/** They add up to the total, however many there are. */
function groupLinesOf({ by }: Report, amounts: Amounts): string[] {
  const spending = by.group.filter(({ usd, unpriced }) => unpriced || !usd.isZero());
  return costsOf(spending, amounts, { rows: MAX_GROUPS, noun: 'other' }).map(({ name, cost }) => `  ${name}: ${cost}`);
}
