/**
 * Adds up one month's records, in any order, in memory that does not grow with their number.
 *
 * A month stands on its own records, so its total is the same in its own report and in every later one.
 */
import { DAY_MS } from '../base/time';
import { UNITS, METERS } from '../cost/meters';
import { type Money, sumMoney, ZERO } from '../cost/money';
import type { Charge, PriceBook } from '../cost/prices';
import { purposeOf } from '../cost/purposes';
import { type Item, keyOf, LOCAL, Meter, type Usage } from '../cost/usage';
import type { UsageRecord } from '../cost/usage-log';
import { dayIn, daysIn } from './calendar';

/** In the words of a reader who knows nothing of how audits work. */
export const COST_TYPES = {
  oneOff: 'First reading of the data (one-off)',
  audits: 'Audits',
  sealing: 'Adding and changing data',
  repairs: 'Repairs (one-off)',
  downloads: 'Downloads and restores (one-off)',
  storage: 'Storing fingerprints of the data',
  fixed: 'Monitoring of each dataset',
  shared: 'Shared services',
} as const;
export type CostType = keyof typeof COST_TYPES;

type Labels = UsageRecord['labels'];

/** Whose cost it is, and what for. */
interface Account {
  readonly type: CostType;
  /** Null for shared costs. */
  readonly dataset: string | null;
  readonly labels: Labels;
}

/** One line of the month's bill. Every figure in every format is a sum of these. */
export interface ChargeRow extends Account, Item, Charge {
  readonly reported: boolean;
}

/** The newest value seen on each day. */
class Timeline<T> {
  private readonly days: { atMs: number; value: T }[] = [];
  private firstDay = Infinity;

  /** `sinceDay` is when the thing began, which can be before it was first seen. */
  note(day: number, atMs: number, value: T, sinceDay = day): void {
    if (atMs >= (this.days[day]?.atMs ?? 0)) this.days[day] = { atMs, value };
    this.firstDay = Math.min(this.firstDay, sinceDay, day);
  }

  get since(): number {
    return this.firstDay;
  }

  /** The last day on which it was seen, or -1. */
  get until(): number {
    return this.days.length - 1;
  }

  get latest(): T | undefined {
    return this.days.at(-1)?.value;
  }

  on(day: number): T | undefined {
    if (day < this.firstDay) return undefined;
    return (this.days.findLast((seen, i) => seen && i <= day) ?? this.days.find(Boolean))?.value;
  }
}

export class DatasetMonth {
  readonly terms = new Timeline<
    Pick<UsageRecord, 'labels' | 'monthlyBudgetUsd' | 'monthlyCoversFirstSeal' | 'auditPeriodMs'>
  >();
  readonly size = new Timeline<NonNullable<UsageRecord['protected']>>();
  readonly storage = new Timeline<Usage>();
  readonly fixed = new Timeline<Usage>();
  readonly verdict = new Timeline<NonNullable<UsageRecord['verdict']>>();
  readonly verdicts = { intact: 0, damaged: 0, inconclusive: 0 };
  /** The bytes that its jobs read, which show the storage classes of its data. */
  readonly retrieved = new Meter();
  provedBytes = 0;
}

export interface Bill {
  readonly charges: readonly ChargeRow[];
  /** The recurring cost of each day so far. Only for drawing. */
  readonly dailyUsd: readonly number[];
  /** What the remaining days are expected to add. */
  readonly toCome: readonly { type: CostType; dataset: string | null; usd: Money }[];
}

export function usdOf(charges: readonly ChargeRow[]): Money {
  return sumMoney(charges.map((charge) => charge.price?.usd ?? ZERO));
}

export function isRecurring({ type }: { type: CostType }): boolean {
  return type !== 'oneOff' && type !== 'repairs' && type !== 'downloads';
}

export class Month {
  readonly datasets = new Map<string, DatasetMonth>();
  jobs = 0;
  private readonly shared = new Map<string, Timeline<Usage>>();
  private readonly accounts = new Map<string, { account: Account; meter: Meter }>();
  private readonly dailyUsd: number[];
  private readonly roughRates = new Map<string, number>();

  constructor(
    readonly name: string,
    private readonly prices: PriceBook,
  ) {
    this.dailyUsd = Array<number>(daysIn(name)).fill(0);
  }

  add(record: UsageRecord): void {
    const { dataset: name, labels, deployment, verdict, usage } = record;
    const { monthlyBudgetUsd, monthlyCoversFirstSeal, auditPeriodMs } = record;
    const atMs = Date.parse(record.finishedAt);
    const day = dayIn(this.name, Date.parse(record.startedAt));
    const sinceDay = record.protected && dayIn(this.name, Date.parse(record.protected.since));
    this.jobs++;
    if (deployment) {
      const shared = this.shared.get(deployment.name) ?? new Timeline();
      this.shared.set(deployment.name, shared);
      shared.note(day, atMs, deployment.shared, sinceDay);
    }
    if (name === undefined) return this.post({ type: 'shared', dataset: null, labels: {} }, usage, 1, day);

    const dataset = this.datasets.get(name) ?? new DatasetMonth();
    this.datasets.set(name, dataset);
    this.post({ type: record.oneOff ? 'oneOff' : purposeOf(record.kind), dataset: name, labels }, usage, 1, day);
    dataset.retrieved.merge(usage.filter((line) => line.meter === 'retrieval'));
    dataset.provedBytes += record.provedBytes ?? 0;
    dataset.terms.note(day, atMs, { labels, monthlyBudgetUsd, monthlyCoversFirstSeal, auditPeriodMs }, sinceDay);
    if (record.protected) dataset.size.note(day, atMs, record.protected);
    if (record.stored) dataset.storage.note(day, atMs, record.stored, sinceDay);
    if (verdict) {
      dataset.verdicts[verdict]++;
      dataset.verdict.note(day, atMs, verdict);
    }
    if (deployment) dataset.fixed.note(day, atMs, deployment.dataset, sinceDay);
  }

  /** Adds what is paid by the day, for this many days, and prices everything. Call it once, after the last record. */
  close(elapsedDays: number): Bill {
    const days = this.dailyUsd.length;
    const daysLeft = days - elapsedDays;
    const toCome: Bill['toCome'][number][] = [];
    const keep = (type: CostType, dataset: string | null, kept: Timeline<Usage>): void => {
      const terms = dataset === null ? undefined : this.datasets.get(dataset)!.terms;
      for (let day = kept.since; day < elapsedDays; day++)
        this.post({ type, dataset, labels: terms?.on(day)?.labels ?? {} }, kept.on(day)!, 1 / days, day);
      const { usd } = this.prices.cost(kept.latest ?? []);
      toCome.push({ type, dataset, usd: usd.times(daysLeft).div(days) });
    };
    for (const [name, { storage, fixed }] of this.datasets) {
      keep('storage', name, storage);
      keep('fixed', name, fixed);
    }
    for (const kept of this.shared.values()) keep('shared', null, kept);

    const charges = [...this.accounts]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .flatMap(([, { account, meter }]) => this.chargesOf(account, meter));
    for (const { type, dataset, price } of charges) {
      if (!price || (type !== 'audits' && type !== 'sealing')) continue;
      const { terms, verdict } = this.datasets.get(dataset!)!;
      // A weekly audit has paid for a week, and a monthly one is not repeated on every remaining day.
      const periodDays = type === 'audits' && verdict.latest ? (terms.latest!.auditPeriodMs ?? 0) / DAY_MS : 0;
      const paidUntil = Math.max(elapsedDays, terms.since + 1, verdict.until + periodDays);
      if (paidUntil < days)
        toCome.push({ type, dataset, usd: price.usd.times(days - paidUntil).div(paidUntil - terms.since) });
    }
    return { charges, dailyUsd: this.dailyUsd.slice(0, elapsedDays), toCome };
  }

  private post(account: Account, usage: Usage, share: number, day: number): void {
    const labels = Object.entries(account.labels).sort(([a], [b]) => (a < b ? -1 : 1));
    const key = JSON.stringify([account.dataset, account.type, labels]);
    const entry = this.accounts.get(key) ?? {
      account: { ...account, labels: Object.fromEntries(labels) },
      meter: new Meter(),
    };
    this.accounts.set(key, entry);
    entry.meter.merge(usage, share);
    if (!isRecurring(account)) return;
    for (const line of usage) this.dailyUsd[day]! += line.quantity * share * this.roughRate(line);
  }

  private roughRate(item: Item): number {
    const key = keyOf(item);
    const rate =
      this.roughRates.get(key) ?? (this.prices.rate(item)?.usd.toNumber() ?? 0) / UNITS[METERS[item.meter].unit].size;
    this.roughRates.set(key, rate);
    return rate;
  }

  private chargesOf(account: Account, meter: Meter): ChargeRow[] {
    return meter.usage.flatMap((line) => {
      const { cloud, region, storageClass } = this.prices.billed(line);
      if (cloud === LOCAL) return [];
      const item = { cloud, region, storageClass, meter: line.meter };
      return { ...account, ...item, reported: line.reported ?? false, ...this.prices.charge(line) };
    });
  }
}
