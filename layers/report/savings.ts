/** What the month's checks would have cost by other means. Request fees are left out, in the alternatives' favour. */
import { groupBy, sumOf } from '../base/lists';
import { downloadCost, providerChecksumCost } from '../cost/alternatives';
import { type Cost, type Money, sumMoney } from '../cost/money';
import type { PriceBook } from '../cost/prices';
import { billerOf, itemOf, LOCAL, Meter, type Place, quantityOf, type Usage } from '../cost/usage';
import type { DatasetMonth } from './month';

export interface Saving {
  readonly alternative: string;
  /** Whether it is set against the recurring cost so far, or against that of the whole month. */
  readonly period: 'to date' | 'whole month';
  /** How many datasets it can be priced for. Both amounts are for those, and ours includes all shared costs. */
  readonly datasets: number;
  readonly alternativeUsd: Money;
  readonly safeAuditUsd: Money;
  /** Negative if the alternative is cheaper. */
  readonly savedUsd: Money;
  /** What the alternative would read, and what the audits have proved so far. Only equal ones are like for like. */
  readonly alternativeBytes: number;
  readonly provedBytes: number;
}

/** A dataset's recurring cost, or for null the shared cost. */
type RecurringCost = (dataset: string | null, period: Saving['period']) => Money;

/** A dataset's share in one of its stores. */
interface Holding {
  readonly name: string;
  readonly place: Place;
  /** One byte there, divided among the classes as the month's reads were. */
  readonly byte: Usage;
  readonly provedBytes: number;
  readonly bytes: number;
  readonly objects: number;
}

function placeKeyOf(place: Place): string {
  return `${billerOf(place)} ${place.region}`;
}

function holdingsOf(name: string, { retrieved, provedBytes, size }: DatasetMonth): Holding[] {
  const reads = groupBy(retrieved.usage, placeKeyOf);
  const [mostRead = []] = [...reads.values()].sort((a, b) => quantityOf(b, 'retrieval') - quantityOf(a, 'retrieval'));
  const { bytes = 0, objects = 0, places = mostRead.slice(0, 1) } = size.latest ?? {};
  const share = 1 / places.length;
  return places.map((place) => {
    const mix = reads.get(placeKeyOf(place)) ?? new Meter().add(place, 'retrieval', 1).usage;
    const byte = new Meter().merge(mix, 1 / quantityOf(mix, 'retrieval')).usage;
    return { name, place, byte, provedBytes: share * provedBytes, bytes: share * bytes, objects: share * objects };
  });
}

export function savingsOf(
  datasets: ReadonlyMap<string, DatasetMonth>,
  prices: PriceBook,
  ours: RecurringCost,
): Saving[] {
  const isBilled = ({ place }: Holding): boolean => prices.billed(itemOf(place, 'retrieval')).cloud !== LOCAL;
  const holdings = [...datasets].flatMap(([name, dataset]) => {
    const all = holdingsOf(name, dataset);
    return all.some(isBilled) ? all : [];
  });

  function compare(
    alternative: string,
    period: Saving['period'],
    costOf: (place: Place, reading: Usage, objects: number) => Cost | undefined,
  ): Saving[] {
    const amount = period === 'to date' ? 'provedBytes' : 'bytes';
    const costAt = (there: readonly Holding[]): Cost | undefined => {
      const reading = there.reduce((meter, holding) => meter.merge(holding.byte, holding[amount]), new Meter());
      const objects = sumOf(there, (holding) => holding.objects);
      return costOf(there[0]!.place, reading.usage, objects);
    };
    const byPlace = (some: readonly Holding[]): Holding[][] => [
      ...groupBy(some, ({ place }) => placeKeyOf(place)).values(),
    ];
    // A dataset is compared in all of its stores, or not at all.
    const unpriced = byPlace(holdings).filter((there) => costAt(there)?.unpriced.length !== 0);
    const leftOut = new Set(unpriced.flat().map(({ name }) => name));
    const compared = holdings.filter(({ name }) => !leftOut.has(name));
    const names = new Set(compared.map(({ name }) => name));
    if (names.size === 0) return [];
    const alternativeUsd = sumMoney(byPlace(compared).map((there) => costAt(there)!.usd));
    const safeAuditUsd = sumMoney([...names, null].map((name) => ours(name, period)));
    const total = (field: typeof amount): number => Math.round(sumOf(compared, (holding) => holding[field]));
    const amounts = { alternativeUsd, safeAuditUsd, savedUsd: alternativeUsd.minus(safeAuditUsd) };
    const read = { alternativeBytes: total(amount), provedBytes: total('provedBytes') };
    return [{ alternative, period, datasets: names.size, ...amounts, ...read }];
  }

  const download = (place: Place, reading: Usage): Cost => downloadCost(prices, place, reading);
  return [
    ...compare('Downloading the data that the audits checked', 'to date', download),
    ...compare('Downloading everything once a month', 'whole month', download),
    ...compare('Having AWS check its own storage once a month', 'whole month', (...given) =>
      providerChecksumCost(prices, ...given),
    ),
  ];
}
