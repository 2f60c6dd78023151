/**
 * One record for each job, under `usage/YYYY-MM/<dataset>/` in the home.
 *
 * A record's name ends in what the job cost, so a month's spend is the sum of a listing: one request for a thousand
 * jobs, and no total that parallel jobs could race for.
 */
import { pMapIterable } from 'p-map';
import { z } from 'zod';
import { MiB } from '../base/bytes';
import { countSchema, decodeJson, encodeJson, FORMAT, formatSchema, timeSchema, validate } from '../base/codec';
import { SafeAuditError } from '../base/errors';
import { groupByKey } from '../base/streams';
import type { Store, StoreReader } from '../storage/store';
import { CHARGE_PLACES, Money, ZERO } from './money';
import { type PriceBook, usdSchema } from './prices';
import { isBudgeted, purposeOf } from './purposes';
import { billedPlaceSchema, usageSchema } from './usage';

const PREFIX = 'usage/';
/** No dataset can have this name. */
const SHARED_FOLDER = '_shared';
const MAX_RECORD_BYTES = MiB;
const MAX_LABELS = 50;
const MAX_PLACES = 64;
const READS_IN_FLIGHT = 32;
const RECORD_NAME = /^(.+)~(\d+(?:\.\d+)?)(~once)?(?:~unpriced)?\.json$/;

const wordSchema = z.string().regex(/^[A-Za-z0-9][\w.-]{0,99}$/);

/** The limits are those of AWS tags. */
export const labelsSchema = z
  .record(z.string().min(1).max(128), z.string().max(256))
  .refine((labels) => Object.keys(labels).length <= MAX_LABELS, `expected at most ${MAX_LABELS} labels`);

const recordSchema = z.strictObject({
  format: formatSchema,
  /** Absent for a deployment's own upkeep. */
  dataset: wordSchema.optional(),
  labels: labelsSchema,
  monthlyBudgetUsd: usdSchema.optional(),
  /** The first sealing has no budget of its own, and so counts against the monthly one. */
  monthlyCoversFirstSeal: z.literal(true).optional(),
  /** The time between scheduled audits. */
  auditPeriodMs: z.number().positive().optional(),
  jobId: z.string().regex(/^[\w.-]{1,150}$/),
  /** `seal`, `accept`, `audit`, or another verb. */
  kind: wordSchema,
  /** Part of the dataset's first sealing, which no forecast repeats. */
  oneOff: z.boolean().optional(),
  /** Decides the month. */
  startedAt: timeSchema,
  finishedAt: timeSchema,
  usage: usageSchema,
  /** The catalog after the job, and when it was begun. */
  protected: z
    .strictObject({
      bytes: countSchema,
      objects: countSchema,
      since: timeSchema,
      /** Where the data lies, in equal shares. Without it, the data is taken to lie where most bytes were read. */
      places: z.array(billedPlaceSchema).min(1).max(MAX_PLACES).optional(),
    })
    .optional(),
  /** What the tags and the catalog take up, as a month's usage. See `storedUsage`. */
  stored: usageSchema.optional(),
  provedBytes: countSchema.optional(),
  verdict: z.enum(['intact', 'damaged', 'inconclusive']).optional(),
  /** What the deployment that ran the job keeps, as a month's usage. See `fixedUsage`. */
  deployment: z.strictObject({ name: wordSchema, shared: usageSchema, dataset: usageSchema }).optional(),
});
export type UsageRecord = z.output<typeof recordSchema>;

/** As priced when each job ran. Storage and fixed costs are not in it. */
export interface Spend {
  /** What counts against the monthly budget. */
  readonly usd: Money;
  /** The first sealing. */
  readonly oneOffUsd: Money;
  readonly unbudgetedUsd: Money;
}

interface RecordName {
  /** The same for every record of one job. */
  readonly key: string;
  readonly path: string;
  readonly usd: Money;
  readonly oneOff: boolean;
}

export function monthOf(ms: number): string {
  return new Date(ms).toISOString().slice(0, 7);
}

export function requireMonth(month: string): string {
  if (/^[2-9]\d{3}-(0[1-9]|1[0-2])$/.test(month)) return month;
  throw new SafeAuditError('usage', `"${month}" is not a month. Write the year and the month, such as 2027-01.`);
}

/** A job may write again, as it goes on or is retried, with all that it has used. Only its dearest record counts. */
export async function writeUsage(
  home: Pick<Store, 'put'>,
  job: Omit<UsageRecord, 'format'>,
  prices: PriceBook,
): Promise<void> {
  const record = validate({ format: FORMAT, ...job }, recordSchema, `The usage of job ${job.jobId}`);
  const { usd, unpriced } = prices.cost(record.usage);
  const marks = `${record.oneOff ? '~once' : ''}${unpriced.length > 0 ? '~unpriced' : ''}`;
  const name = `${record.jobId}.${record.kind}~${usd.toDecimalPlaces(CHARGE_PLACES).toFixed()}${marks}.json`;
  await home.put(folderOf(record.startedAt.slice(0, 7), record.dataset ?? SHARED_FOLDER) + name, encodeJson(record));
}

/** Of all datasets, of one, or of those of its jobs whose ids start in one way. */
export async function spendIn(home: StoreReader, month: string, dataset?: string, jobStart = ''): Promise<Spend> {
  const spend = { usd: ZERO, oneOffUsd: ZERO, unbudgetedUsd: ZERO };
  for await (const { key, usd, oneOff } of jobsIn(home, folderOf(month, dataset) + jobStart)) {
    const kind = key.slice(key.lastIndexOf('.') + 1);
    const field = oneOff ? 'oneOffUsd' : isBudgeted(purposeOf(kind)) ? 'usd' : 'unbudgetedUsd';
    spend[field] = spend[field].plus(usd);
  }
  return spend;
}

/** One record for each job in these months. */
export async function* readUsage(home: StoreReader, months: readonly string[]): AsyncGenerator<UsageRecord> {
  const read = async ({ path }: RecordName): Promise<UsageRecord> =>
    decodeJson(await home.get(path, MAX_RECORD_BYTES), recordSchema, `${path} in ${home.location}`);
  for (const month of months)
    yield* pMapIterable(jobsIn(home, folderOf(month)), read, { concurrency: READS_IN_FLIGHT });
}

function folderOf(month: string, dataset?: string): string {
  return `${PREFIX}${requireMonth(month)}/${dataset === undefined ? '' : `${dataset}/`}`;
}

async function* jobsIn(home: StoreReader, prefix: string): AsyncGenerator<RecordName> {
  for await (const names of groupByKey(namesIn(home, prefix)))
    yield names.reduce((dearest, name) => (name.usd.gte(dearest.usd) ? name : dearest));
}

async function* namesIn(home: StoreReader, prefix: string): AsyncGenerator<RecordName> {
  for await (const { key: path } of home.list({ prefix })) {
    const [, key, usd, oneOff] = RECORD_NAME.exec(path) ?? [];
    if (key) yield { key, path, usd: new Money(usd!), oneOff: Boolean(oneOff) };
  }
}
