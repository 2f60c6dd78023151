/** What a dataset's work costs, as plain numbers that a planner can take for every object. */
import type { Tariff, Work } from '../../audit/budget';
import type { Sealer } from '../../audit/seal/sealer';
import { GiB } from '../../base/bytes';
import type { Settings } from '../../catalog/catalog';
import type { Setup } from '../../cost/model';
import type { Cost } from '../../cost/money';
import { Quotes } from '../../cost/quotes';
import type { Workspace } from '../workspace';
import { actorsOf, pricesOf, setupOf, setupsOf } from './places';

export interface Pricing {
  readonly tariff: Tariff;
  /** Of a run that does nothing. */
  readonly runUsd: number;
  readonly unpriced: readonly string[];
}

/** Undefined where nobody bills for the work, as in a folder. `isCapped` makes work of unknown price unaffordable. */
function pricingOf(
  workspace: Workspace,
  setup: Setup,
  kind: 'seal' | 'audit',
  blockBytes: number,
  isCapped: boolean,
): Pricing | undefined {
  const quotes = new Quotes(setup, pricesOf(workspace), blockBytes);
  const quote = (work: Work): Cost => (kind === 'seal' ? quotes.sealing(work) : quotes.proving(work));
  const nothing = { bytes: 0, items: 0, touchedBytes: 0 };
  const [call, run, listing] = [quote(nothing), quotes.run(kind), quotes.rollCall(0)];
  const unpriced = [...new Set([call, run, listing].flatMap((cost) => cost.unpriced))];
  const callUsd = call.usd.toNumber();
  const runUsd = run.usd.toNumber();

  const rates = new Map<string | undefined, Record<keyof typeof nothing, number> | undefined>();
  function ratesOf(storageClass: string | undefined): Record<keyof typeof nothing, number> | undefined {
    if (!rates.has(storageClass)) {
      const per = (work: Partial<Work>): number =>
        quote({ ...nothing, ...work, storageClass })
          .usd.minus(call.usd)
          .div(GiB)
          .toNumber();
      const isUnknown = isCapped && quote({ ...nothing, storageClass }).unpriced.length > 0;
      rates.set(
        storageClass,
        isUnknown
          ? undefined
          : { bytes: per({ bytes: GiB }), items: per({ items: GiB }), touchedBytes: per({ touchedBytes: GiB }) },
      );
    }
    return rates.get(storageClass);
  }
  const tariff: Tariff = {
    callUsd,
    rollCallUsd: (objects) => quotes.rollCall(objects).usd.toNumber(),
    priceOf({ bytes, items, touchedBytes, storageClass }) {
      const rate = ratesOf(storageClass);
      return rate
        ? bytes * rate.bytes + items * rate.items + Math.max(0, touchedBytes - bytes) * rate.touchedBytes
        : Infinity;
    },
  };
  const isFree = runUsd + tariff.priceOf({ bytes: 1, items: 1, touchedBytes: 1 }) === 0 && unpriced.length === 0;
  return isFree ? undefined : { tariff, runUsd, unpriced };
}

/** For each kind of work, the price at the dearest of a vault's stores. */
function dearestOf(pricings: readonly Pricing[], storeCount: number): Pricing {
  const most = (priceIn: (pricing: Pricing) => number): number => Math.max(...pricings.map(priceIn));
  return {
    runUsd: most(({ runUsd }) => runUsd),
    unpriced: [...new Set(pricings.flatMap(({ unpriced }) => unpriced))],
    tariff: {
      callUsd: most(({ tariff }) => tariff.callUsd),
      // Each store is listed on its own.
      rollCallUsd: (objects) => storeCount * most(({ tariff }) => tariff.rollCallUsd(objects / storeCount)),
      priceOf(work) {
        // One cloud's storage class has no price in another.
        const known = pricings.map(({ tariff }) => tariff.priceOf(work)).filter(Number.isFinite);
        return known.length > 0 ? Math.max(...known) : Infinity;
      },
    },
  };
}

/** As `pricingOf`. `proverAddressOf` takes the slot of a vault's store. */
export async function auditPricingOf(
  workspace: Workspace,
  settings: Settings,
  proverAddressOf: (slot: number) => string | undefined,
  isCapped: boolean,
): Promise<Pricing | undefined> {
  const setups = await setupsOf(workspace, settings, (slot) => actorsOf(workspace, proverAddressOf(slot)));
  const pricings = setups.flatMap((setup) => pricingOf(workspace, setup, 'audit', settings.blockBytes, isCapped) ?? []);
  return settings.stores && pricings.length > 0 ? dearestOf(pricings, setups.length) : pricings[0];
}

export async function sealPricingOf(
  workspace: Workspace,
  { settings }: Sealer,
  isCapped: boolean,
): Promise<Pricing | undefined> {
  const setup = await setupOf(workspace, settings, actorsOf(workspace, undefined));
  return pricingOf(workspace, setup, 'seal', settings.blockBytes, isCapped);
}
