/** What protecting a dataset will cost, and what the alternatives would. */
import { groupBy, sumOf } from '../base/lists';
import { formatBytes, plural } from '../base/text';
import { DAY_MS } from '../base/time';
import { downloadCost, providerChecksumCost } from './alternatives';
import type { ListingSummary, SizeBand } from './listing-summary';
import { isOffline, type MeterName } from './meters';
import { DATASET_INVENTORY, fixedUsage, type Inventory, type Setup, storedUsage, UsageModel } from './model';
import { CHARGE_PLACES, type Cost, formatUsd, sumMoney } from './money';
import type { PriceBook } from './prices';
import { describeUnpriced } from './unpriced';
import { classNameOf, LOCAL, Meter, type Place, quantityOf, type Usage } from './usage';
import { fullWork, listingWork, sealingWork, stratifiedWork, totalOf } from './work';

const MONTH_MS = 30 * DAY_MS;
const DEFAULT_SWEEP_MS = 90 * DAY_MS;
/** However often it is read, an object costs at most the gap between the tiers each month: 0.019 of a wake-up's 0.036. */
const MAX_WAKE_UPS_A_MONTH = 0.53;

const NOT_SEALED = 'Nothing is sealed. Writing, repairing and storing the objects themselves are not included.';

export interface Routine {
  /** @default 459 */
  readonly sampleBlocks?: number;
  /** The time between audits. @default a day */
  readonly periodMs?: number;
  /** Null for no sweep. @default 90 days */
  readonly sweepMs?: number | null;
  /** What the deployment keeps for all of its datasets together. */
  readonly shared?: Inventory;
  /** False for a vault or a volume, whose objects are tagged as they are written. @default true */
  readonly isSealed?: boolean;
}

/** What lies in one store. */
export interface Holding {
  readonly summary: ListingSummary;
  readonly setup: Setup;
  /** The same objects, divided as the sample is. @default one stratum */
  readonly strata?: readonly ListingSummary[];
}

/** Null where a price is unknown. */
type Usd = number | null;
type Job = 'seal' | 'audit' | 'fullAudit';

export interface Estimate {
  readonly objects: number;
  readonly bytes: number;
  readonly classes: { storageClass: string; objects: number; bytes: number; offline: boolean }[];
  /** Both audits include their roll call. A month has 30 days, and leaves out the first seal. */
  readonly usd: Record<Job | 'rollCall' | 'monthly', Usd>;
  /** What that month holds: its audits, and the days in which the sweep proves every block, if there is one. */
  readonly routine: { readonly audits: number; readonly sweepDays: number | null };
  /** The parts of `usd.monthly`. `shared` is paid once for a deployment, however many datasets it has. */
  readonly monthly: Record<'audits' | 'sweep' | 'storage' | 'fixed' | 'shared', Usd>;
  /** How much of each figure in `usd` is a fee of this kind. */
  readonly fees: Record<'retrieval' | 'wakeUps' | 'egress', Record<Job | 'monthly', Usd>>;
  /** To the data, the tag store and the home together. Bytes are those read from the first two. */
  readonly expected: Record<Job, { requests: number; bytes: number }>;
  /** One check each, and then a month of the same routine by download. `providerChecksum` exists only on S3. */
  readonly alternatives: Record<'download' | 'sampledDownload' | 'providerChecksum' | 'monthlyDownloads', Usd>;
  /** False if an alternative costs less, and null if that is unknown. `notes` says which. */
  readonly cheapest: boolean | null;
  readonly notes: string[];
  readonly unpriced: string[];
  readonly prices: string;
}

function toUsd(...costs: (Cost | undefined)[]): Usd {
  if (!costs.every((cost) => cost?.unpriced.length === 0)) return null;
  return sumMoney(costs.map((cost) => cost!.usd))
    .toDecimalPlaces(CHARGE_PLACES)
    .toNumber();
}

function mapValues<Key extends string, From, To>(from: Record<Key, From>, map: (value: From) => To): Record<Key, To> {
  return Object.fromEntries(Object.entries<From>(from).map(([key, value]) => [key, map(value)])) as Record<Key, To>;
}

function sum(...usages: Usage[]): Usage {
  return new Meter().merge(usages.flat()).usage;
}

function times(usage: Usage, factor: number): Usage {
  return new Meter().merge(usage, factor).usage;
}

/** Cuts a month's wake-ups to what the objects, all of which `whole` wakes once, can cost. */
function capWakeUps(usage: Usage, whole: Usage, alreadyWokenBytes = 0): Usage {
  const allowed = Math.max(0, MAX_WAKE_UPS_A_MONTH * quantityOf(whole, 'wakeUp') - alreadyWokenBytes);
  const share = Math.min(1, allowed / quantityOf(usage, 'wakeUp'));
  return usage.map((line) => (line.meter === 'wakeUp' ? { ...line, quantity: line.quantity * share } : line));
}

interface StoreUsage {
  readonly data: Place;
  readonly classes: Estimate['classes'];
  readonly onlineObjects: number;
  /** Each is once, but for `sweep`, `storage` and `readMonthly`, which are a month's. */
  readonly usage: Record<
    | 'seal'
    | 'search'
    | 'rollCall'
    | 'sample'
    | 'proveAll'
    | 'sweep'
    | 'storage'
    | 'readAll'
    | 'readSample'
    | 'readMonthly',
    Usage
  >;
}

function usageIn(
  { summary, setup, strata = [summary] }: Holding,
  prices: PriceBook,
  runs: number,
  routine: Routine,
): StoreUsage {
  const { sampleBlocks = 459, sweepMs = DEFAULT_SWEEP_MS } = routine;
  const { data } = setup;
  const cloud = data.cloud === LOCAL ? (prices.asIf ?? data).cloud : data.cloud;
  const onlineIn = (each: ListingSummary): SizeBand[] =>
    classesOf(each.bands, cloud).flatMap(({ offline, bands }) => (offline ? [] : bands));
  const bands = onlineIn(summary);
  const online = totalOf(bands);

  const model = new UsageModel(setup, summary.blockBytes);
  const listing = listingWork({ ...online, objects: totalOf(summary.bands).objects });
  const [sample, full] = [stratifiedWork(strata.map(onlineIn), sampleBlocks), fullWork(bands)];
  // A sample that takes in every block leaves nothing to sweep.
  const sweeps = sweepMs === null || sample.blocks === full.blocks ? 0 : Math.min(runs, MONTH_MS / sweepMs);
  const [proveAll, readAll, readSample] = [model.proving(full), model.reading(full.data), model.reading(sample.data)];
  const usage = {
    seal: sum(model.search({ ...listing, pagesRead: 0 }), model.sealing(sealingWork(bands))),
    search: model.search(listing),
    rollCall: model.rollCall(listing),
    sample: model.proving(sample),
    proveAll,
    sweep: capWakeUps(times(proveAll, sweeps), proveAll),
    storage: storedUsage(setup, online),
    readAll,
    readSample,
    readMonthly: capWakeUps(sum(times(readSample, runs), times(readAll, sweeps)), readAll),
  };
  const classes = classesOf(summary.bands, cloud).map(({ bands, ...rest }) => rest);
  return { data, classes, onlineObjects: online.objects, usage };
}

export function estimate(summary: ListingSummary, setup: Setup, prices: PriceBook, routine?: Routine): Estimate {
  return estimateStores([{ summary, setup }], prices, routine);
}

/** One dataset, whose runs each cover all of these stores. */
export function estimateStores(holdings: readonly Holding[], prices: PriceBook, routine: Routine = {}): Estimate {
  const { periodMs = DAY_MS, sweepMs = DEFAULT_SWEEP_MS, shared = {}, isSealed = true } = routine;
  const runs = MONTH_MS / periodMs;
  const stores = holdings.map((holding) => usageIn(holding, prices, runs, routine));
  const all = (part: keyof StoreUsage['usage']): Usage => sum(...stores.map(({ usage }) => usage[part]));
  const { objects, bytes } = totalOf(holdings.flatMap(({ summary }) => summary.bands));

  const { setup, summary } = holdings[0]!;
  const { stack } = setup;
  const model = new UsageModel(setup, summary.blockBytes);
  const [rollCall, proveAll, sweep] = [all('rollCall'), all('proveAll'), all('sweep')];
  const others = holdings.slice(1).map((each) => new UsageModel(each.setup, summary.blockBytes).parameters('audit'));
  const auditing = sum(model.run('audit'), ...others, rollCall);
  const jobs: Record<Job, Usage> = {
    seal: isSealed ? sum(model.run('seal'), all('seal')) : [],
    audit: sum(auditing, all('sample')),
    fullAudit: sum(auditing, proveAll),
  };

  const eachRun = stack && isSealed ? sum(jobs.audit, model.run('seal'), all('search')) : jobs.audit;
  const watching = model.watching();
  const parts = {
    audits: capWakeUps(times(eachRun, runs), proveAll, quantityOf(sweep, 'wakeUp')),
    sweep,
    storage: all('storage'),
    fixed: stack ? sum(fixedUsage(stack, DATASET_INVENTORY), watching.dataset) : [],
    shared: stack ? sum(fixedUsage(stack, shared), watching.shared) : [],
  };
  const usages = { ...jobs, monthly: sum(...Object.values(parts)) };
  const priced = (usage: Usage): Usd => toUsd(prices.cost(usage));
  const feesOf = (...meters: MeterName[]): Record<Job | 'monthly', Usd> =>
    mapValues(usages, (usage) => priced(usage.filter((line) => meters.includes(line.meter))));

  const downloading = (part: keyof StoreUsage['usage']): Usd =>
    toUsd(...stores.map(({ data, usage }) => downloadCost(prices, data, usage[part])));
  const figures = {
    objects,
    bytes,
    classes: stores.flatMap(({ classes }) => classes),
    usd: mapValues({ ...usages, rollCall }, priced),
    routine: { audits: runs, sweepDays: sweepMs && sweepMs / DAY_MS },
    monthly: mapValues(parts, priced),
    fees: {
      retrieval: feesOf('retrieval'),
      wakeUps: feesOf('wakeUp'),
      egress: feesOf('internetEgress', 'regionEgress'),
    },
    expected: mapValues(jobs, (usage) => ({
      requests: Math.round(quantityOf(usage, 'read', 'stat', 'list', 'write')),
      bytes: Math.round(quantityOf(usage, 'retrieval')),
    })),
    alternatives: {
      download: downloading('readAll'),
      sampledDownload: downloading('readSample'),
      providerChecksum: toUsd(
        ...stores.map(({ data, usage, onlineObjects }) =>
          providerChecksumCost(prices, data, usage.readAll, onlineObjects),
        ),
      ),
      monthlyDownloads: downloading('readMonthly'),
    },
    unpriced: [...prices.cost(sum(...Object.values(usages))).unpriced],
  };
  const cheaper = cheaperChoices(figures);
  const isKnown = figures.usd.monthly !== null && figures.alternatives.download !== null;
  return {
    ...figures,
    cheapest: cheaper.length > 0 ? false : isKnown ? true : null,
    notes: [...notCheapest(cheaper), ...warningsFor(figures, holdings, prices), ...(isSealed ? [] : [NOT_SEALED])],
    prices: prices.provenance,
  };
}

type Figures = Omit<Estimate, 'cheapest' | 'notes' | 'prices'>;

function classesOf(all: SizeBand[], cloud: string): (Estimate['classes'][number] & { bands: SizeBand[] })[] {
  return [...groupBy(all, (band) => classNameOf(band.storageClass, cloud))].map(([storageClass, bands]) => {
    const { objects, bytes } = totalOf(bands);
    return { storageClass, objects, bytes, offline: isOffline(cloud, storageClass), bands };
  });
}

function cheaperChoices({ usd, alternatives }: Figures): string[] {
  const contests = [
    ['downloading the sample', alternatives.sampledDownload, usd.audit],
    ['downloading everything', alternatives.download, usd.fullAudit],
    ["S3's checksum job (in which AWS vouches for itself)", alternatives.providerChecksum, usd.fullAudit],
    ['a month of downloads', alternatives.monthlyDownloads, usd.monthly],
  ] as const;
  return contests.flatMap(([name, theirs, ours]) => (ours !== null && theirs !== null && theirs < ours ? name : []));
}

function notCheapest(cheaper: readonly string[]): string[] {
  if (cheaper.length === 0) return [];
  return [
    `SafeAudit is not the cheapest choice here. It costs more than ${new Intl.ListFormat('en').format(cheaper)}.`,
  ];
}

function warningsFor(
  { classes, usd, monthly, fees, unpriced }: Figures,
  holdings: readonly Holding[],
  prices: PriceBook,
): string[] {
  const offline = classes.filter((each) => each.offline);
  const fixedUsd = (monthly.fixed ?? 0) + (monthly.shared ?? 0);
  const notes = [
    unpriced.length > 0 && `Some figures are unknown, as ${describeUnpriced(unpriced)}`,
    holdings.some(({ setup }) => setup.data.cloud === LOCAL) &&
      (prices.asIf
        ? `Priced as if the folder were in ${prices.asIf.cloud} ${prices.asIf.region}. Nobody bills for a folder.`
        : 'Nobody bills for reading a folder.'),
    offline.length > 0 &&
      `Left out, as archives cannot be read until they are restored: ${plural(
        sumOf(offline, (each) => each.objects),
        'object',
      )} (${formatBytes(sumOf(offline, (each) => each.bytes))}).`,
    fees.retrieval.seal &&
      `Each complete read, such as sealing, pays ${formatUsd(fees.retrieval.seal)} in retrieval fees.`,
    fees.wakeUps.monthly &&
      `Reading any part of an automatically tiered object moves all of it to the dearest tier. That adds up to ${formatUsd(fees.wakeUps.monthly)} a month to your storage bill, which is included.`,
    fees.egress.seal &&
      `Sealing away from the data pays ${formatUsd(fees.egress.seal)} in egress. A sealer in the data's region pays none.`,
    fees.egress.fullAudit &&
      `With the prover away from the data, a full audit pays ${formatUsd(fees.egress.fullAudit)} in egress. A prover in the data's region pays none.`,
    holdings.some(({ setup }) => setup.kms) &&
      'Each read is priced with a request to KMS. With an S3 Bucket Key, most of those are not made.',
    usd.monthly !== null &&
      fixedUsd > usd.monthly / 2 &&
      `Most of the monthly cost is fixed: ${formatUsd(fixedUsd)} for the deployment's metrics, alarms and the like.`,
  ];
  return notes.filter((note) => typeof note === 'string');
}
