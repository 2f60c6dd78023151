/** The month's figures, from which every format is written. */
import { GiB } from '../base/bytes';
import { isoTime } from '../base/codec';
import { groupBy, sumOf } from '../base/lists';
import type { Stream } from '../base/streams';
import { METERS, UNITS } from '../cost/meters';
import { Money, sumMoney, ZERO } from '../cost/money';
import { cloudNameOf, describeItem, type PriceBook } from '../cost/prices';
import { isBudgeted } from '../cost/purposes';
import { requireMonth, type UsageRecord } from '../cost/usage-log';
import { dayIn, daysIn, monthsUpTo, startOf } from './calendar';
import {
  type Bill,
  type ChargeRow,
  COST_TYPES,
  type CostType,
  type DatasetMonth,
  isRecurring,
  Month,
  usdOf,
} from './month';
import { type Saving, savingsOf } from './savings';

const TiB = 1024 * GiB;
const MAX_MONTHS = 12;

export interface ReportOptions {
  readonly month: string;
  readonly prices: PriceBook;
  readonly nowMs: number;
  /** The label that costs are allocated by. @default 'team' */
  readonly groupBy?: string;
  /** Names the installation, and is the billing account in FOCUS. @default 'SafeAudit' */
  readonly account?: string;
}

/** A part of the total. A list of them adds up to it exactly. */
export interface Share {
  readonly name: string;
  /** Set for costs that belong to no one dataset, and for those of datasets without the label. */
  readonly pool?: 'shared' | 'unallocated';
  readonly usd: Money;
  readonly oneOffUsd: Money;
  readonly lastMonthUsd: Money;
  /** Some of its usage has no known price, so the true amount is higher. */
  readonly unpriced: boolean;
}

export interface Totals {
  readonly usd: Money;
  /** The first sealing, repairs, downloads and restores. */
  readonly oneOffUsd: Money;
  readonly recurringUsd: Money;
}

/** A monthly budget, and the costs that count against it. */
export interface Budget {
  readonly usd: Money;
  readonly spentUsd: Money;
  readonly forecastUsd: Money;
}

export interface DatasetFacts {
  readonly name: string;
  readonly group: string | null;
  readonly protectedBytes: number;
  readonly objects: number;
  readonly provedBytes: number;
  readonly audits: DatasetMonth['verdicts'];
  readonly lastVerdict: UsageRecord['verdict'] | null;
  readonly budget: Budget | null;
}

export interface Report {
  readonly month: string;
  readonly account: string;
  readonly generatedAt: string;
  readonly estimated: true;
  /** Where folders were priced as if they were. */
  readonly pricedAsIf: string | null;
  readonly prices: string;
  readonly groupBy: string;
  readonly days: { readonly elapsed: number; readonly total: number };
  readonly jobs: number;
  readonly total: Totals;
  /** The total, and the recurring cost of the remaining days at the rate so far. */
  readonly forecast: Totals;
  readonly lastMonth: Totals | null;
  /** Of the datasets that have one. */
  readonly budget: Budget | null;
  /** How much of the total rests on provers' own figures. */
  readonly reportedUsd: Money;
  /** The whole month's recurring cost. */
  readonly usdPerTiB: Money | null;
  readonly protectedBytes: number;
  readonly provedBytes: number;
  readonly audits: DatasetMonth['verdicts'];
  readonly by: Record<'type' | 'group' | 'dataset' | 'cloud' | 'meter', Share[]>;
  readonly datasets: readonly DatasetFacts[];
  /** Datasets that had jobs in the month before, and none in this one. They are in none of its figures. */
  readonly idleDatasets: readonly string[];
  readonly savings: readonly Saving[];
  /** Used, and in no total. */
  readonly unpriced: readonly { item: string; quantity: Money; unit: string }[];
  /** From the first month that has records. */
  readonly months: readonly (Totals & { month: string })[];
  readonly dailyRecurringUsd: { readonly month: readonly number[]; readonly lastMonth: readonly number[] };
  readonly charges: readonly ChargeRow[];
}

export function groupOf({ labels }: Pick<ChargeRow, 'labels'>, label: string): string | null {
  return (Object.hasOwn(labels, label) && labels[label]) || null;
}

/** Give it the records of the month and of the one before, or of up to a year for a longer trend. Others are ignored. */
export async function buildReport(records: Stream<UsageRecord>, options: ReportOptions): Promise<Report> {
  const { prices, nowMs, groupBy: label = 'team', account = 'SafeAudit' } = options;
  const month = requireMonth(options.month);
  const months = new Map(monthsUpTo(month, MAX_MONTHS).map((name) => [name, new Month(name, prices)]));
  for await (const record of records) months.get(record.startedAt.slice(0, 7))?.add(record);

  const elapsedIn = (name: string): number => (nowMs < startOf(name) ? 0 : dayIn(name, nowMs) + 1);
  const bills = [...months.values()].map((each) => ({ ...each.close(elapsedIn(each.name)), source: each }));
  const [last, bill] = [bills.at(-2)!, bills.at(-1)!];
  const { charges, source } = bill;
  const total = totalsOf(charges);
  const toComeUsd = sumMoney(bill.toCome.map(({ usd }) => usd));
  const forecast = { ...total, usd: total.usd.plus(toComeUsd), recurringUsd: total.recurringUsd.plus(toComeUsd) };

  const costOf = costsByDataset(bill);
  const datasets = [...source.datasets.keys()]
    .sort()
    .map((name) => factsOf(name, source.datasets.get(name)!, label, costOf));
  const protectedBytes = sumOf(datasets, (dataset) => dataset.protectedBytes);
  const count = (verdict: keyof Report['audits']): number => sumOf(datasets, ({ audits }) => audits[verdict]);
  const split = (nameOf: (charge: ChargeRow) => Pick<Share, 'name' | 'pool'>): Share[] =>
    sharesOf(charges, last.charges, nameOf);
  const shared = { name: 'Shared', pool: 'shared' } as const;
  return {
    month,
    account,
    generatedAt: isoTime(nowMs),
    estimated: true,
    pricedAsIf: prices.asIf ? `${cloudNameOf(prices.asIf.cloud)} ${prices.asIf.region}` : null,
    prices: prices.provenance,
    groupBy: label,
    days: { elapsed: elapsedIn(month), total: daysIn(month) },
    jobs: source.jobs,
    total,
    forecast,
    lastMonth: last.source.jobs > 0 ? totalsOf(last.charges) : null,
    budget: sumBudgets(datasets.flatMap(({ budget }) => budget ?? [])),
    reportedUsd: usdOf(charges.filter((charge) => charge.reported)),
    usdPerTiB: protectedBytes > 0 ? forecast.recurringUsd.times(TiB).div(protectedBytes) : null,
    protectedBytes,
    provedBytes: sumOf(datasets, (dataset) => dataset.provedBytes),
    audits: { intact: count('intact'), damaged: count('damaged'), inconclusive: count('inconclusive') },
    by: {
      type: split(({ type }) => ({ name: COST_TYPES[type] })),
      group: split((charge) => {
        const name = groupOf(charge, label);
        return charge.dataset === null
          ? shared
          : name === null
            ? { name: 'Unallocated', pool: 'unallocated' }
            : { name };
      }),
      dataset: split(({ dataset }) => (dataset === null ? shared : { name: dataset })),
      cloud: split(({ cloud }) => ({ name: cloudNameOf(cloud) })),
      meter: split(({ meter }) => ({ name: METERS[meter].label })),
    },
    datasets,
    idleDatasets: [...last.source.datasets.keys()].filter((name) => !source.datasets.has(name)).sort(),
    savings: savingsOf(source.datasets, prices, (dataset, period) => costOf(dataset, period, isRecurring)),
    unpriced: [
      ...groupBy(
        charges.filter((charge) => !charge.price),
        describeItem,
      ),
    ].map(([item, rows]) => ({
      item,
      quantity: sumMoney(rows.map((row) => row.units)),
      unit: unitOf(rows[0]!),
    })),
    months: bills
      .slice(bills.findIndex((each) => each.source.jobs > 0))
      .map((each) => ({ month: each.source.name, ...totalsOf(each.charges) })),
    dailyRecurringUsd: { month: bill.dailyUsd, lastMonth: last.source.jobs > 0 ? last.dailyUsd : [] },
    charges,
  };
}

export function unitOf({ meter }: ChargeRow): string {
  return UNITS[METERS[meter].unit].name;
}

function totalsOf(charges: readonly ChargeRow[]): Totals {
  const usd = usdOf(charges);
  const oneOffUsd = usdOf(charges.filter((charge) => !isRecurring(charge)));
  return { usd, oneOffUsd, recurringUsd: usd.minus(oneOffUsd) };
}

type CostOf = (
  dataset: string | null,
  period: Saving['period'],
  counts: (cost: { type: CostType }) => boolean,
) => Money;

function costsByDataset(bill: Bill): CostOf {
  const charges = groupBy(bill.charges, ({ dataset }) => dataset);
  const toCome = groupBy(bill.toCome, ({ dataset }) => dataset);
  return (dataset, period, counts) => {
    const expected = period === 'whole month' ? (toCome.get(dataset) ?? []).filter(counts) : [];
    return usdOf((charges.get(dataset) ?? []).filter(counts)).plus(sumMoney(expected.map(({ usd }) => usd)));
  };
}

function factsOf(name: string, dataset: DatasetMonth, label: string, costOf: CostOf): DatasetFacts {
  const terms = dataset.terms.latest!;
  const counts = ({ type }: { type: CostType }): boolean =>
    type === 'oneOff' ? Boolean(terms.monthlyCoversFirstSeal) : isBudgeted(type);
  return {
    name,
    group: groupOf(terms, label),
    protectedBytes: dataset.size.latest?.bytes ?? 0,
    objects: dataset.size.latest?.objects ?? 0,
    provedBytes: dataset.provedBytes,
    audits: dataset.verdicts,
    lastVerdict: dataset.verdict.latest ?? null,
    budget:
      terms.monthlyBudgetUsd === undefined
        ? null
        : {
            usd: new Money(terms.monthlyBudgetUsd),
            spentUsd: costOf(name, 'to date', counts),
            forecastUsd: costOf(name, 'whole month', counts),
          },
  };
}

function sumBudgets(budgets: readonly Budget[]): Budget | null {
  const sum = (field: keyof Budget): Money => sumMoney(budgets.map((budget) => budget[field]));
  return budgets.length > 0 ? { usd: sum('usd'), spentUsd: sum('spentUsd'), forecastUsd: sum('forecastUsd') } : null;
}

/** Dearest first, with the pools last. What cost something only last month is there too. */
function sharesOf(
  charges: readonly ChargeRow[],
  lastCharges: readonly ChargeRow[],
  nameOf: (charge: ChargeRow) => Pick<Share, 'name' | 'pool'>,
): Share[] {
  // The key includes the pool, so that a team called "Shared" stays a team.
  const keyOf = (charge: ChargeRow): string => JSON.stringify(nameOf(charge));
  const [now, before] = [groupBy(charges, keyOf), groupBy(lastCharges, keyOf)];
  return [...new Map([...before, ...now])]
    .map(([key, [example]]): Share => {
      const rows = now.get(key) ?? [];
      const { usd, oneOffUsd } = totalsOf(rows);
      const lastMonthUsd = before.has(key) ? usdOf(before.get(key)!) : ZERO;
      return { ...nameOf(example!), usd, oneOffUsd, lastMonthUsd, unpriced: rows.some((row) => !row.price) };
    })
    .sort((a, b) => (a.pool ? 1 : 0) - (b.pool ? 1 : 0) || b.usd.cmp(a.usd) || (a.name < b.name ? -1 : 1));
}
