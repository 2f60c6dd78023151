/** Turns a report into the text that the page shows. The templates only lay it out, and escape all of it. */
import { Eta } from 'eta';
import { formatBytes, formatCount, plural, printable } from '../../base/text';
import { formatUsd, type Money, ZERO } from '../../cost/money';
import type { Amounts } from '../../cost/rounding';
import { formatDate, monthName } from '../calendar';
import { usdOf } from '../month';
import type { Budget, Report, Share } from '../report';
import { alertsOf, amountsOf, asIfNotice, costsOf, isUnderWay, percentOf, trendOf } from '../wording';
import { monthsChart, runningChart, scaled } from './charts';
import { TEMPLATES } from './templates';

/** Longer lists end in one row for the rest. Every group is always shown, and every dataset has a table of its own. */
const MAX_BARS = 7;

export function toHtml(report: Report): string {
  const eta = new Eta({ autoEscape: true });
  const { escapeFunction } = eta.config;
  eta.configure({ escapeFunction: (value) => escapeFunction(printable(String(value))) });
  for (const [name, template] of Object.entries(TEMPLATES)) eta.loadTemplate(`@${name}`, template);
  return eta.render('@page', viewOf(report));
}

function viewOf(report: Report): object {
  const { by, days, audits, groupBy } = report;
  const amounts = amountsOf(report);
  const bars = (title: string, shares: Share[], noun?: string): object => {
    const some = shares.filter(({ usd, lastMonthUsd, unpriced }) => unpriced || !usd.plus(lastMonthUsd).isZero());
    return barsOf(title, costsOf(some, amounts, noun ? { rows: MAX_BARS, noun } : undefined), report, amounts);
  };
  return {
    month: monthName(report.month),
    account: report.account,
    period: isUnderWay(report) ? `Day ${days.elapsed} of ${days.total}` : 'Whole month',
    now: isUnderWay(report) ? 'So far' : 'This month',
    written: formatDate(Date.parse(report.generatedAt), { dateStyle: 'long' }),
    asIf: asIfNotice(report),
    isEmpty: report.jobs === 0,
    isFree: report.charges.length === 0,
    lastMonth: report.lastMonth && formatUsd(report.lastMonth.usd),
    total: amounts.format(report.total.usd),
    alerts: alertsOf(report),
    tiles: tilesOf(report, amounts),
    running: runningChart(report),
    months: report.months.length > 1 && monthsChart(report),
    breakdowns: [
      bars(`By ${groupBy}`, by.group),
      bars('By purpose', by.type),
      bars('By dataset', by.dataset, 'other dataset'),
      bars('By kind of charge', by.meter, 'other kind'),
      bars('By cloud', by.cloud),
    ],
    proved: [
      ['Data protected', `${formatBytes(report.protectedBytes)} in ${plural(report.datasets.length, 'dataset')}`],
      ['Data checked by audits', formatBytes(report.provedBytes)],
      ['Audits that found the data intact', formatCount(audits.intact)],
      ['Audits that found damage', formatCount(audits.damaged)],
      ['Audits that could not finish (inconclusive)', formatCount(audits.inconclusive)],
    ],
    savings: savingsOf(report, amounts),
    groupBy,
    datasets: datasetsOf(report, amounts),
    unpriced: report.unpriced.map(({ item, quantity, unit }) => [
      item,
      `${quantity.toSignificantDigits(4).toFixed()} × ${unit}`,
    ]),
    notes: notesOf(report, amounts),
  };
}

function tilesOf(report: Report, amounts: Amounts): object[] {
  const { total, forecast, budget, usdPerTiB } = report;
  const [recurring, oneOff] = amounts.formatAll([total.recurringUsd, total.oneOffUsd]);
  const withOneOffUsd = amounts.round(forecast.recurringUsd).plus(amounts.round(total.oneOffUsd));
  const underWay = isUnderWay(report);
  return [
    {
      label: underWay ? 'Estimated cost so far' : 'Estimated cost',
      prefix: report.unpriced.length > 0 && 'at least',
      value: amounts.format(total.usd),
      lines: [`${recurring} recurring`, `${oneOff} one-off`],
    },
    {
      label: underWay ? 'Recurring, month forecast' : 'Recurring cost',
      value: amounts.format(forecast.recurringUsd),
      lines: [
        trendOf(report, amounts),
        ...(underWay && total.oneOffUsd.gt(0)
          ? [`${amounts.format(forecast.usd, withOneOffUsd)} with one-off costs`]
          : []),
      ],
    },
    {
      label: 'Budget used',
      ...(budget ? budgetTileOf(budget, underWay, amounts) : { value: '–', lines: ['No budget is set'] }),
    },
    {
      label: 'Cost per TiB protected',
      value: usdPerTiB ? formatUsd(usdPerTiB) : '–',
      lines: ['Recurring, for a whole month', `${formatBytes(report.protectedBytes)} protected`],
    },
  ];
}

function budgetTileOf({ usd, spentUsd, forecastUsd }: Budget, underWay: boolean, amounts: Amounts): object {
  const width = (amount: Money): number => Math.min(100, scaled(amount.toNumber(), usd.toNumber()));
  return {
    value: percentOf(spentUsd, usd) || '–',
    gauge: { spent: width(spentUsd), forecast: width(forecastUsd), isOver: forecastUsd.gt(usd) },
    lines: [
      `${amounts.format(spentUsd)} of ${formatUsd(usd)}`,
      ...(underWay ? [`Forecast ${amounts.format(forecastUsd)}`] : []),
    ],
  };
}

function barsOf(title: string, shares: ReturnType<typeof costsOf>, { lastMonth }: Report, amounts: Amounts): object {
  const top = shares.reduce((most, { usd }) => Math.max(most, usd.toNumber()), 0);
  const before = amounts.apportion(shares.map(({ lastMonthUsd }) => lastMonthUsd));
  const rows = shares.map(({ name, pool, cost, usd, oneOffUsd, lastMonthUsd }, i) => ({
    name,
    pool,
    cost,
    lastMonth: lastMonthUsd.isZero() ? '–' : amounts.format(lastMonthUsd, before[i]),
    width: scaled(usd.toNumber(), top),
    recurringWidth: scaled(usd.minus(oneOffUsd).toNumber(), top),
  }));
  return { title, rows, lastMonth: lastMonth && amounts.format(lastMonth.usd) };
}

function savingsOf(report: Report, amounts: Amounts): object[] {
  const underWay = isUnderWay(report);
  return report.savings.map(({ alternative, period, datasets, alternativeUsd, safeAuditUsd, ...read }) => {
    const savedUsd = amounts.round(alternativeUsd).minus(amounts.round(safeAuditUsd));
    const scope = [
      underWay && (period === 'to date' ? 'So far.' : 'Forecast for the whole month.'),
      datasets < report.datasets.length &&
        `For ${formatCount(datasets)} of ${plural(report.datasets.length, 'dataset')}.`,
      read.alternativeBytes !== read.provedBytes &&
        `Checks ${formatBytes(read.alternativeBytes)}, against ${formatBytes(read.provedBytes)} in the audits${underWay ? ' so far' : ''}.`,
    ];
    return {
      alternative,
      scope: scope.filter(Boolean).join(' '),
      theirs: amounts.format(alternativeUsd),
      ours: amounts.format(safeAuditUsd),
      saved: `${savedUsd.lt(0) ? '−' : ''}${amounts.format(savedUsd.abs())}`,
      isDearer: savedUsd.lt(0),
    };
  });
}

function datasetsOf({ datasets, by }: Report, amounts: Amounts): object[] {
  const facts = new Map(datasets.map((dataset) => [dataset.name, dataset]));
  const charged = new Set(by.dataset.flatMap(({ name, pool }) => (pool ? [] : name)));
  const free = { usd: ZERO, oneOffUsd: ZERO, lastMonthUsd: ZERO, unpriced: false };
  const shares: Share[] = [
    ...by.dataset.filter(({ name, pool }) => pool ?? facts.has(name)),
    ...datasets.flatMap(({ name }) => (charged.has(name) ? [] : { name, ...free })),
  ];
  const oneOffs = amounts.formatAll(shares.map(({ oneOffUsd }) => oneOffUsd));
  return costsOf(shares, amounts).map(({ name, pool, cost, oneOffUsd }, i) => {
    const dataset = pool ? undefined : facts.get(name);
    return {
      name,
      pool,
      group: dataset ? (dataset.group ?? '–') : '',
      size: dataset ? formatBytes(dataset.protectedBytes) : '',
      proved: dataset ? formatBytes(dataset.provedBytes) : '',
      verdict: dataset ? (dataset.lastVerdict ?? 'none') : '',
      budget: dataset?.budget
        ? `${percentOf(dataset.budget.spentUsd, dataset.budget.usd)} of ${formatUsd(dataset.budget.usd)}`
        : '',
      oneOff: oneOffUsd.isZero() ? '' : oneOffs[i],
      cost,
    };
  });
}

function notesOf(report: Report, amounts: Amounts): string[] {
  const doubtful = ['memory', 'second-hand', 'other-region'];
  const doubtfulUsd = usdOf(report.charges.filter(({ price }) => price && doubtful.includes(price.rate.source)));
  return [
    "All figures are estimates in US dollars, from measured usage. They are not an invoice: the clouds' own bills already include this usage. Tax, free allowances and the storage of the data itself are left out.",
    'SafeAudit reads data once and stores fingerprints of it. Each audit then checks part of the data against them. Data that is checked twice counts twice, and protected data includes any spare copies that SafeAudit keeps. A TiB is about 1.1 TB.',
    `Shared costs serve all datasets. Unallocated ones belong to datasets with no "${report.groupBy}" label.`,
    report.budget &&
      'Budgets cover audits, repairs, and adding and changing data. They also cover a first reading that has no budget of its own.',
    isUnderWay(report) && 'The forecast carries on at the rate so far, and repeats no one-off cost.',
    `${report.prices}${doubtfulUsd.gt(0) ? ` Of the total, ${amounts.format(doubtfulUsd)} rests on prices that are second-hand, from memory or from another region.` : ''}`,
    report.reportedUsd.gt(0) &&
      `${amounts.format(report.reportedUsd)} rests on usage that the service beside the data reported for itself.`,
    'Amounts are rounded up or down so that each list adds up to the total.',
  ].filter((note) => typeof note === 'string');
}
