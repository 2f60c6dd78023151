/** Counting what a job uses, and storing it in the home. */
import { newRunId } from '../../audit/auditor/run';
import { dataBytesOf, forward, type Method, type Prover, proverOver, type Request } from '../../audit/prover/prover';
import { isoTime } from '../../base/codec';
import { codeOf, messageOf } from '../../base/errors';
import { MAX_LISTED_PER_CALL } from '../../base/limits';
import { sumOf } from '../../base/lists';
import type { CatalogBody } from '../../catalog/catalog';
import { DATASET_INVENTORY, fixedUsage, storedUsage } from '../../cost/model';
import { CHARGE_PLACES } from '../../cost/money';
import { billedPlaceOf, Meter, quantityOf, type Usage } from '../../cost/usage';
import { type UsageRecord, writeUsage } from '../../cost/usage-log';
import { configOf } from '../datasets';
import { Home } from '../home';
import type { JobFacts, Workspace } from '../workspace';
import { actorsOf, egressBetween, placeOf, pricesOf, setupsOf } from './places';

/** A job that is killed has all but this much of its usage on record. */
const RECORDING_GAP_MS = 60_000;

export interface JobCost {
  /** An estimate, from metered usage and list prices. With anything in `unpriced`, the true cost is higher. */
  readonly usd: number;
  readonly unpriced: readonly string[];
  readonly requests: number;
  readonly bytesRead: number;
  readonly usage: Usage;
  /** Why the usage could not be stored, if it could not. Reports and budgets then lack it. */
  readonly notRecorded?: string;
}

interface MeteringOptions {
  readonly jobId?: string;
  /** Told what the job has cost so far, each time that is recorded. */
  readonly onSpent?: (usd: number) => Promise<void>;
}

/** The same workspace, with every store counting its requests. */
export function withMeter(base: Workspace, meter: Meter): Workspace {
  const openStore: Workspace['openStore'] = async (address, options) => {
    const place = await placeOf(base, address);
    return base.openStore(address, { ...options, onRequest: meter.listener(place, egressBetween(place, base.here)) });
  };
  return { ...base, openStore, home: new Home(base.home.location, openStore), job: { meter, facts: {} } };
}

/** Adds what a prover in another process says that it used. */
export function listeningTo(prover: Prover, meter: Meter): Prover {
  return proverOver(async (method, request, options) => {
    const startedMs = performance.now();
    const answer = await forward(prover, method, request, options);
    const usage = (answer as { usage?: unknown } | null)?.usage;
    if (usage !== undefined) meter.addReported(usage, { ...workIn(request), elapsedMs: performance.now() - startedMs });
    return answer;
  });
}

function workIn(request: Request<Method>): { items: number; bytes: number } {
  if ('keys' in request) return { items: request.keys.length, bytes: 0 };
  if (!('blockBytes' in request)) return { items: MAX_LISTED_PER_CALL / 100, bytes: 0 };
  const spans = 'spans' in request ? request.spans : request.challenges.flatMap((challenge) => challenge.spans);
  return { items: spans.length, bytes: sumOf(spans, (span) => dataBytesOf(span, request.blockBytes)) };
}

/**
 * Runs a job, and records its usage whether it succeeds or fails.
 *
 * The job names its dataset through `note`. In a deployment, one that names none is a shared cost.
 */
export async function metered<T>(
  base: Workspace,
  kind: string,
  work: (workspace: Workspace) => Promise<T>,
  { jobId = newRunId(base.now()), onSpent }: MeteringOptions = {},
): Promise<{ result: T; cost: JobCost }> {
  const meter = new Meter();
  const workspace = withMeter(base, meter);
  const startedMs = base.now();
  const job = { jobId, kind, startedAt: isoTime(startedMs) };
  let recording = Promise.resolve<string | undefined>(undefined);
  const costSoFar = (): JobCost => costOf(base, usageSoFar(base, meter, startedMs));
  const record = (): Promise<string | undefined> =>
    (recording = recording
      .then(() => store(base, job, workspace.job!.facts, meter))
      .then(() => onSpent?.(costSoFar().usd))
      .then(() => undefined, messageOf));
  const timer = setInterval(() => void record(), RECORDING_GAP_MS).unref();
  const finish = (): Promise<string | undefined> => {
    clearInterval(timer);
    return record();
  };

  const result = await work(workspace).catch(async (error: unknown) => {
    // A mistake in the arguments leaves nothing behind, unless it showed only after work that is billed.
    const isFree = !base.billing && (!workspace.job!.facts.catalog || costSoFar().usd === 0);
    if (codeOf(error) === 'usage' && isFree) clearInterval(timer);
    else await finish();
    throw error;
  });
  const notRecorded = await finish();
  return { result, cost: { ...costSoFar(), notRecorded } };
}

function costOf(workspace: Workspace, usage: Usage): JobCost {
  const { usd, unpriced } = pricesOf(workspace).cost(usage);
  return {
    usd: usd.toDecimalPlaces(CHARGE_PLACES).toNumber(),
    unpriced,
    requests: quantityOf(usage, 'read', 'stat', 'list', 'write', 'delete'),
    bytesRead: quantityOf(usage, 'retrieval'),
    usage,
  };
}

/** A function's time is in every record, as one that is killed is billed too. */
function usageSoFar({ billing, now }: Workspace, meter: Meter, startedMs: number): Usage {
  const whole = new Meter().merge(meter.usage);
  billing?.addCall(whole, now() - startedMs);
  return whole.usage;
}

async function store(
  base: Workspace,
  job: Pick<UsageRecord, 'jobId' | 'kind' | 'startedAt'>,
  facts: JobFacts,
  meter: Meter,
): Promise<void> {
  const { dataset, catalog, ...outcome } = facts;
  const { billing } = base;
  if (dataset === undefined && !billing) return;
  const { labels = {}, budgetUsd, schedule } = (dataset === undefined ? undefined : configOf(base, dataset)) ?? {};
  const deployment = billing && {
    name: billing.deployment,
    shared: fixedUsage(billing.stack, billing.shared),
    dataset: fixedUsage(billing.stack, DATASET_INVENTORY),
  };
  // The record counts the write that stores it.
  meter.add(await placeOf(base, base.home), 'write', 1);
  const usage = usageSoFar(base, meter, Date.parse(job.startedAt));
  const described = {
    dataset,
    labels,
    monthlyBudgetUsd: budgetUsd?.monthly,
    ...(budgetUsd?.monthly !== undefined &&
      budgetUsd.firstSeal === undefined && { monthlyCoversFirstSeal: true as const }),
    auditPeriodMs: schedule?.periodMs,
    deployment,
    ...(catalog && (await holdingsOf(base, catalog))),
  };
  await writeUsage(
    await base.home.store(),
    { ...job, ...described, ...outcome, finishedAt: isoTime(base.now()), usage },
    pricesOf(base),
  );
}

async function holdingsOf(
  base: Workspace,
  { root, settings, createdAt }: CatalogBody,
): Promise<Pick<UsageRecord, 'protected' | 'stored'>> {
  const { entries: objects = 0, bytes = 0, blocks = 0 } = root ?? {};
  const setups = await setupsOf(base, settings, () => actorsOf(base, undefined));
  // A vault's stores hold equal shares.
  const stored = new Meter();
  for (const setup of setups) stored.merge(storedUsage(setup, { objects, blocks }), 1 / setups.length);
  const places = setups.map(({ data }) => billedPlaceOf(data));
  return { protected: { bytes, objects, since: createdAt, places }, stored: stored.usage };
}
