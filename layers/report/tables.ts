/** The charges as CSV: one file for people with spreadsheets, and one in FOCUS 1.2 for finance tools. */
import { stringify } from 'csv-stringify/sync';
import { DAY_MS } from '../base/time';
import { METERS, type Service } from '../cost/meters';
import { CHARGE_PLACES, type Money } from '../cost/money';
import { cloudNameOf } from '../cost/prices';
import { startOf } from './calendar';
import { type ChargeRow, COST_TYPES, isRecurring } from './month';
import { groupOf, type Report, unitOf } from './report';

type Columns<Row> = Record<string, (row: Row) => string | null | undefined>;
type PricedRow = ChargeRow & Required<Pick<ChargeRow, 'price'>>;

/** Enough for one byte-day, counted in GiB-months. */
const QUANTITY_PLACES = 14;

const SERVICES: Record<Service, { category: string; subcategory: string; names: Record<string, string> }> = {
  storage: {
    category: 'Storage',
    subcategory: 'Object Storage',
    names: { aws: 'Amazon Simple Storage Service', gcp: 'Cloud Storage', azure: 'Azure Blob Storage' },
  },
  network: { category: 'Networking', subcategory: 'Other (Networking)', names: { aws: 'AWS Data Transfer' } },
  functions: {
    category: 'Compute',
    subcategory: 'Serverless Compute',
    names: { aws: 'AWS Lambda', gcp: 'Cloud Run functions', azure: 'Azure Functions' },
  },
  workflow: { category: 'Integration', subcategory: 'Workflow Orchestration', names: { aws: 'AWS Step Functions' } },
  monitoring: {
    category: 'Management and Governance',
    subcategory: 'Observability',
    names: { aws: 'Amazon CloudWatch' },
  },
  keys: { category: 'Security', subcategory: 'Secret Management', names: { aws: 'AWS Key Management Service' } },
  secrets: { category: 'Security', subcategory: 'Secret Management', names: { aws: 'AWS Secrets Manager' } },
};

function write<Row>(rows: readonly Row[], columns: Columns<Row>, bom: boolean): string {
  const cells = rows.map((row) => Object.values(columns).map((cellOf) => cellOf(row)));
  return stringify([Object.keys(columns), ...cells], {
    bom,
    escape_formulas: true,
    record_delimiter: 'windows',
    quoted_match: /[\r\n;\t]/,
  });
}

function quantityOf({ units }: ChargeRow): string {
  return units.toDecimalPlaces(QUANTITY_PLACES).toFixed();
}

/** Always with a point, so that a reader that guesses types takes the column for decimals. */
function decimal(amount: Money, places = CHARGE_PLACES): string {
  return amount.toFixed(Math.max(places, amount.decimalPlaces()));
}

/** With a byte order mark, without which Excel misreads labels that are not ASCII. An unknown cost is left empty. */
export function toCsv(report: Report): string {
  const columns: Columns<ChargeRow> = {
    month: () => report.month,
    dataset: (row) => row.dataset,
    allocation: (row) =>
      row.dataset === null ? 'shared' : groupOf(row, report.groupBy) === null ? 'unallocated' : 'allocated',
    group: (row) => groupOf(row, report.groupBy),
    cost_type: (row) => COST_TYPES[row.type],
    recurring: (row) => String(isRecurring(row)),
    cloud: (row) => cloudNameOf(row.cloud),
    region: (row) => row.region,
    storage_class: (row) => row.storageClass,
    meter: (row) => METERS[row.meter].label,
    quantity: quantityOf,
    unit: unitOf,
    unit_price_usd: (row) => row.price?.rate.usd.toFixed(),
    estimated_cost_usd: (row) => row.price?.usd.toFixed(),
    price_source: (row) => row.price?.rate.source ?? 'unknown',
    reported_by_prover: (row) => String(row.reported),
    folders_priced_as_if: () => report.pricedAsIf,
    labels: (row) => JSON.stringify(row.labels),
  };
  return write(report.charges, columns, true);
}

/** FOCUS cannot say that a cost is unknown, so usage without a price is left out rather than shown as free. */
export function toFocus(report: Report): string {
  const { month, account, days, pricedAsIf } = report;
  const time = (ms: number) => (): string => new Date(ms).toISOString().replace('.000', '');
  const start = time(startOf(month));
  const provider = (row: PricedRow): string => cloudNameOf(row.cloud);
  const cost = (row: PricedRow): string => decimal(row.price.usd);
  const quantity = (row: PricedRow): string => row.units.toFixed(QUANTITY_PLACES);
  const service = (row: PricedRow): (typeof SERVICES)[Service] => SERVICES[METERS[row.meter].service];
  const sku = (row: PricedRow): string => [row.cloud, row.meter, row.storageClass].filter(Boolean).join('/');
  const columns: Columns<PricedRow> = {
    BilledCost: cost,
    BillingAccountId: () => account,
    BillingAccountName: () => account,
    BillingCurrency: () => 'USD',
    BillingPeriodEnd: time(startOf(month, 1)),
    BillingPeriodStart: start,
    ChargeCategory: () => 'Usage',
    ChargeClass: () => null,
    ChargeDescription: (row) =>
      `Estimate${pricedAsIf ? `, folders priced as if on ${pricedAsIf}` : ''}. ${COST_TYPES[row.type]}: ${METERS[row.meter].label}`,
    ChargeFrequency: () => 'Usage-Based',
    ChargePeriodEnd: time(startOf(month) + Math.max(1, days.elapsed) * DAY_MS),
    ChargePeriodStart: start,
    ConsumedQuantity: quantity,
    ConsumedUnit: unitOf,
    ContractedCost: cost,
    ContractedUnitPrice: (row) => decimal(row.price.rate.usd),
    EffectiveCost: cost,
    InvoiceId: () => null,
    InvoiceIssuerName: provider,
    ListCost: (row) => decimal(row.price.listUsd),
    ListUnitPrice: (row) => decimal(row.price.rate.listUsd),
    PricingCategory: () => 'Standard',
    PricingQuantity: quantity,
    PricingUnit: unitOf,
    ProviderName: provider,
    PublisherName: provider,
    RegionId: (row) => row.region,
    RegionName: (row) => row.region,
    ResourceId: (row) => row.dataset,
    ResourceName: (row) => row.dataset,
    ResourceType: (row) => row.dataset && 'SafeAudit dataset',
    ServiceCategory: (row) => service(row).category,
    ServiceName: (row) =>
      new Map(Object.entries(service(row).names)).get(row.cloud) ?? `${provider(row)} ${service(row).category}`,
    ServiceSubcategory: (row) => service(row).subcategory,
    SkuId: sku,
    SkuPriceId: (row) => `${sku(row)}/${row.region ?? 'any'}`,
    Tags: (row) => JSON.stringify(row.labels),
    x_CostType: (row) => row.type,
    x_Estimated: () => 'true',
    x_FoldersPricedAsIf: () => pricedAsIf,
    x_PriceSource: (row) => row.price.rate.source,
    x_ReportedByProver: (row) => String(row.reported),
  };
  return write(
    report.charges.filter((row): row is PricedRow => row.price !== undefined),
    columns,
    false,
  );
}
