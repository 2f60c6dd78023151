/** How amounts are rounded and what needs attention, for the page and the email alike. */
import { formatCount, plural } from '../base/text';
import { Money, sumMoney } from '../cost/money';
import { Amounts } from '../cost/rounding';
import { monthName, startOf } from './calendar';
import type { DatasetFacts, Report, Share } from './report';

const MAX_NAMED = 5;

/** Settles the lists in one order, so that the page and the email round every amount alike. */
export function amountsOf({ total, lastMonth, by }: Report): Amounts {
  const amounts = new Amounts(Money.max(total.usd, lastMonth?.usd ?? 0));
  amounts.apportion([total.recurringUsd, total.oneOffUsd]);
  if (lastMonth) amounts.apportion([lastMonth.recurringUsd, lastMonth.oneOffUsd]);
  for (const shares of [by.type, by.group, by.dataset]) amounts.apportion(shares.map(({ usd }) => usd));
  return amounts;
}

/** The shares with their rounded amounts, which add up to the total. A list longer than `most` ends in a row for the rest. */
export function costsOf(
  all: readonly Share[],
  amounts: Amounts,
  most?: { readonly rows: number; readonly noun: string },
): (Share & { cost: string })[] {
  const shares = most ? shortened(all, most.rows, most.noun) : all;
  return amounts.formatAll(shares.map(({ usd }) => usd)).map((amount, i) => {
    const share = shares[i]!;
    return { ...share, cost: !share.unpriced ? amount : share.usd.isZero() ? 'unknown' : `${amount}+` };
  });
}

function shortened(shares: readonly Share[], rows: number, noun: string): readonly Share[] {
  const named = shares.filter((share) => !share.pool);
  if (named.length <= rows) return shares;
  const rest = named.slice(rows - 1);
  const sum = (field: 'usd' | 'oneOffUsd' | 'lastMonthUsd'): Money => sumMoney(rest.map((share) => share[field]));
  const others = {
    name: plural(rest.length, noun),
    usd: sum('usd'),
    oneOffUsd: sum('oneOffUsd'),
    lastMonthUsd: sum('lastMonthUsd'),
    unpriced: rest.some((share) => share.unpriced),
  };
  return [...named.slice(0, rows - 1), others, ...shares.filter((share) => share.pool)];
}

export function isUnderWay({ month, generatedAt }: Report): boolean {
  return Date.parse(generatedAt) < startOf(month, 1);
}

export function percentOf(part: Money, whole: Money): string {
  if (whole.isZero()) return '';
  const percent = part.div(whole).times(100);
  return percent.gt(0) && percent.lt(1) ? '<1%' : `${formatCount(percent.round().toNumber())}%`;
}

/** Compares whole months of recurring cost, as one-off costs and half a month would both mislead. */
export function trendOf(report: Report, amounts: Amounts): string {
  const { lastMonth, forecast, months } = report;
  if (!lastMonth) return 'No records for the month before';
  const before = `${monthName(months.at(-2)!.month).split(' ')[0]} (${amounts.format(lastMonth.recurringUsd)})`;
  const change = forecast.recurringUsd.minus(lastMonth.recurringUsd);
  const percent = percentOf(change.abs(), lastMonth.recurringUsd);
  if (change.isZero() || percent === '<1%') return `Level with ${before}`;
  return `${change.gt(0) ? 'Up' : 'Down'} ${percent && `${percent} `}on ${before}`;
}

export function asIfNotice({ pricedAsIf }: Report): string | undefined {
  return pricedAsIf === null
    ? undefined
    : `Nobody bills for data in folders. Its figures here are what the same work would cost in ${pricedAsIf}.`;
}

interface Alert {
  readonly title: string;
  readonly text: string;
}

function about(title: string, problem: string, names: readonly string[]): Alert[] {
  const more = names.length > MAX_NAMED ? ` and ${formatCount(names.length - MAX_NAMED)} more` : '';
  return names.length > 0 ? [{ title, text: `${problem} ${names.slice(0, MAX_NAMED).join(', ')}${more}.` }] : [];
}

export function alertsOf(report: Report): Alert[] {
  const { datasets, idleDatasets, unpriced } = report;
  const where = (has: (dataset: DatasetFacts) => unknown): string[] => datasets.filter(has).map(({ name }) => name);
  const whose = (verdict: DatasetFacts['lastVerdict']): string[] => where(({ lastVerdict }) => lastVerdict === verdict);
  const underWay = isUnderWay(report);
  const missing = `No price is known for ${plural(unpriced.length, 'kind')} of usage, so the true cost is higher than shown.`;
  return [
    ...about('Damage', 'The latest audit found damage in', whose('damaged')),
    ...about('Not confirmed', 'The latest audit could not complete its checks of', whose('inconclusive')),
    ...about('Not audited', 'No audit ran this month for', underWay ? [] : [...whose(null), ...idleDatasets]),
    ...about(
      'Budget',
      `The monthly budget is used up${underWay ? ', or is forecast to be,' : ''} for`,
      where(({ budget }) => budget?.forecastUsd.gt(0) && budget.forecastUsd.gte(budget.usd)),
    ),
    ...(unpriced.length > 0 ? [{ title: 'Incomplete', text: missing }] : []),
  ];
}
