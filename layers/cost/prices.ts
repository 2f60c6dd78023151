/** Turns usage into money, from the list prices and the user's own. */
import { z } from 'zod';
import { GiB } from '../base/bytes';
import { METER_NAMES, type MeterName, METERS, UNITS } from './meters';
import { CHARGE_PLACES, type Cost, Money, sumMoney, ZERO } from './money';
import { PRICE_DATE, PRICE_LIST, PRICE_SOURCE } from './price-list';
import { UNKNOWN_REGION } from './unpriced';
import { classNameOf, type Item, itemOf, keyOf, LOCAL, type Place, providerOf, type UsageLine } from './usage';

const MAX_OWN_RATES = 1000;
const VENDORS_OTHER_NAMES = /^(amazon|google|gcs|gs|microsoft|az|cloudflare|wasabi|backblaze)$/;
const typedSchema = z.union([z.string(), z.number()]).transform((value) => String(value).trim());

/** An amount as people type it, such as `0.023` or `$250`. Comes out as a plain decimal string. */
export const usdSchema = typedSchema
  .pipe(z.string().regex(/^\$?(\d{1,12}(\.\d{1,20})?|\.\d{1,20})(e-\d\d?)?$/i, 'expected US dollars, such as 0.023'))
  .transform((text) => new Money(text.replace('$', '')).toFixed());

// A bare 0.5 could mean a half or half a percent.
const discountSchema = typedSchema
  .pipe(z.string().regex(/^(\d\d?(\.\d{1,10})?|100) ?%$/, 'expected a percentage, such as 12%'))
  .transform((text) => new Money(text.replace(/ ?%/, '')).div(100).toFixed());

const wordSchema = z.string().trim().min(1).max(100);
// An entry under a name that no usage has would be passed over in silence.
const cloudSchema = wordSchema
  .toLowerCase()
  .transform((name) => (/^https?:\/\//.test(name) && URL.canParse(name) ? (providerOf(name) ?? 'aws') : name))
  .refine((name) => /^[\w-]+(\.[\w-]+)*$/.test(name) && !VENDORS_OTHER_NAMES.test(name), {
    error: `expected ${Object.keys(PRICE_LIST).join(', ')}, or the host name of an S3-compatible service`,
  });
const ownPrices = Object.fromEntries(METER_NAMES.map((meter) => [meter, usdSchema.optional()]));
const ownRatesSchema = z.strictObject({
  cloud: cloudSchema,
  region: wordSchema
    .regex(/^[\w-]+$/, 'expected a region, such as eu-central-1')
    .toLowerCase()
    .optional(),
  class: wordSchema
    .regex(/^[\w -]+$/, 'expected a storage class, such as STANDARD_IA')
    .transform((name) => classNameOf(name, LOCAL))
    .optional(),
  /** A region whose list prices stand in for this one's. */
  like: wordSchema.toLowerCase().optional(),
  discount: discountSchema.optional(),
  ...(ownPrices as Record<MeterName, z.ZodOptional<typeof usdSchema>>),
});
type OwnRates = z.output<typeof ownRatesSchema>;

/** The `prices:` section of the configuration. */
export const pricesSchema = z.strictObject({
  discount: discountSchema.optional(),
  rates: z
    .array(
      ownRatesSchema.refine(({ cloud, like }) => like === undefined || isListed(cloud, like), {
        path: ['like'],
        error: `expected a region of that cloud with list prices, such as ${Object.values(PRICE_LIST)
          .flatMap(({ region }) => region ?? [])
          .join(', ')}`,
      }),
    )
    .max(MAX_OWN_RATES)
    .optional(),
});
export type PriceSettings = z.output<typeof pricesSchema>;

export interface Rate {
  /** For one priced unit, before the discount. */
  readonly listUsd: Money;
  readonly usd: Money;
  readonly source: 'list' | 'memory' | 'second-hand' | 'other-region' | 'configured' | 'free';
}

export interface Charge {
  /** In priced units. */
  readonly units: Money;
  /** Undefined if the price is unknown. */
  readonly price?: { readonly rate: Rate; readonly listUsd: Money; readonly usd: Money };
}

/** Where folders are taken to be when they are priced as if on S3. */
export const AS_IF_ON_S3: Place = { cloud: 'aws', region: 'us-east-1' };

function listFor(cloud: string): (typeof PRICE_LIST)[string] | undefined {
  return Object.hasOwn(PRICE_LIST, cloud) ? PRICE_LIST[cloud] : undefined;
}

function isListed(cloud: string, region = ''): boolean {
  const prices = listFor(cloud);
  return prices !== undefined && (prices.region === undefined || [prices.region, ...prices.alike].includes(region));
}

export function cloudNameOf(cloud: string): string {
  return cloud === LOCAL ? 'Own machines' : (listFor(cloud)?.name ?? cloud);
}

export function describeItem({ cloud, region, storageClass, meter }: Item): string {
  const where = region ?? (listFor(cloud)?.region && UNKNOWN_REGION);
  return `${METERS[meter].label} (${[cloud, where, storageClass].filter(Boolean).join(', ')})`;
}

export class PriceBook {
  private readonly rates = new Map<string, Rate | undefined>();

  /** With `asIf`, what happened in folders and on your own machines is priced as if it had happened there. */
  constructor(
    private readonly settings: PriceSettings = {},
    readonly asIf?: Place,
  ) {}

  /** Where the prices come from, in a sentence. */
  get provenance(): string {
    const { discount, rates = [] } = this.settings;
    const own = rates.length > 0 ? ', with the changes in your configuration' : '';
    const less = discount ? `, less a discount of ${new Money(discount).times(100).toFixed()}%` : '';
    return `${PRICE_SOURCE} from ${PRICE_DATE}${own}${less}.`;
  }

  /** The item that is billed, which differs only under `asIf`. */
  billed(item: Item): Item {
    if (item.cloud !== LOCAL || !this.asIf) return item;
    const isDefault = item.storageClass === classNameOf(undefined, LOCAL);
    return itemOf(this.asIf, item.meter, isDefault ? undefined : item.storageClass);
  }

  /** Undefined if the price is unknown. */
  rate(item: Item): Rate | undefined {
    const key = keyOf(item);
    if (!this.rates.has(key)) this.rates.set(key, this.findRate(this.billed(item)));
    return this.rates.get(key);
  }

  charge(line: UsageLine): Charge {
    const units = unitsOf(line);
    const rate = this.rate(line);
    const times = (unitUsd: Money): Money => units.times(unitUsd).toDecimalPlaces(CHARGE_PLACES);
    return { units, price: rate && { rate, listUsd: times(rate.listUsd), usd: times(rate.usd) } };
  }

  /** Not rounded, so that the cost of one byte can be scaled up. */
  cost(usage: readonly UsageLine[]): Cost {
    const unknown = usage.filter((line) => !this.rate(line));
    return {
      usd: sumMoney(usage.map((line) => unitsOf(line).times(this.rate(line)?.usd ?? ZERO))),
      unpriced: [...new Set(unknown.map((line) => describeItem(this.billed(line))))],
    };
  }

  /**
   * What volume tiers take off this much internet egress in a month. `cost` leaves them out: they depend on all else
   * that the account sends.
   */
  egressRebate(place: Place, bytes: number): Money {
    const item = this.billed(itemOf(place, 'internetEgress'));
    const rate = this.rate(item);
    if (!rate || rate.source === 'configured' || rate.listUsd.isZero()) return ZERO;
    const tiers = listFor(item.cloud)!.egressTiers;
    const steps = tiers.map(([fromGiB, usd], i) =>
      new Money(tiers[i - 1]?.[1] ?? rate.listUsd).minus(usd).times(Math.max(0, bytes / GiB - fromGiB)),
    );
    return sumMoney(steps).times(rate.usd).div(rate.listUsd);
  }

  private findRate(item: Item): Rate | undefined {
    if (item.cloud === LOCAL) return { listUsd: ZERO, usd: ZERO, source: 'free' };
    const own = this.ownSetting(item, item.meter);
    const found = own === undefined ? this.listPrice(item) : ({ text: own, source: 'configured' } as const);
    if (!found) return undefined;
    const listUsd = new Money(found.text);
    const discount = this.ownSetting(item, 'discount') ?? this.settings.discount ?? 0;
    return { listUsd, usd: listUsd.minus(listUsd.times(discount)), source: found.source };
  }

  /** From the entry that names most of the item; of two alike, from the later. */
  private ownSetting(item: Item, field: MeterName | 'like' | 'discount'): string | undefined {
    const narrowness = (entry: OwnRates): number => (entry.region ? 2 : 0) + (entry.class ? 1 : 0);
    const matches = (entry: OwnRates): boolean =>
      entry.cloud === item.cloud &&
      (entry.region ?? item.region) === item.region &&
      (item.storageClass === undefined ||
        entry.class === undefined ||
        entry.class === classNameOf(item.storageClass, item.cloud));
    return (this.settings.rates ?? [])
      .filter((entry) => entry[field] !== undefined && matches(entry))
      .sort((a, b) => narrowness(a) - narrowness(b))
      .at(-1)?.[field];
  }

  private listPrice(item: Item): { text: string; source: Rate['source'] } | undefined {
    const { cloud, region, storageClass, meter } = item;
    const prices = listFor(cloud);
    const isBorrowed = !isListed(cloud, region);
    if (!prices || (isBorrowed && !this.ownSetting(item, 'like'))) return undefined;
    const [text, mark] = (storageClass ? prices.classes[storageClass] : prices.rates)?.[meter]?.split(' ') ?? [];
    if (text === undefined) return undefined;
    if (isBorrowed) return { text, source: 'other-region' };
    if (mark === '(m)' || (prices.region ?? region) !== region) return { text, source: 'memory' };
    return { text, source: mark ? 'second-hand' : 'list' };
  }
}

function unitsOf({ quantity, meter }: UsageLine): Money {
  return new Money(quantity).div(UNITS[METERS[meter].unit].size);
}
