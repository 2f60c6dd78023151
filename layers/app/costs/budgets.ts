/** How much a run may spend. */
import type { AuditBudget } from '../../audit/auditor/begin';
import { RESERVE_SHARE, Wallet } from '../../audit/budget';
import type { Heads } from '../../audit/ledger';
import { priceOfOrder, withinBudget } from '../../audit/seal/budgeting';
import type { Orders, SealScope } from '../../audit/seal/orders';
import type { Sealer } from '../../audit/seal/sealer';
import { addSealTally, type Order, SealTally } from '../../audit/seal/shard';
import { SafeAuditError } from '../../base/errors';
import { isAtMost, prefixRange } from '../../base/keys';
import { DAY_MS } from '../../base/time';
import type { Settings } from '../../catalog/catalog';
import { formatUsd, type Money } from '../../cost/money';
import { usdSchema } from '../../cost/prices';
import { Quotes } from '../../cost/quotes';
import { describeUnpriced } from '../../cost/unpriced';
import { monthOf, type Spend, spendIn } from '../../cost/usage-log';
import { configOf } from '../datasets';
import type { DatasetConfig } from '../settings/config';
import { parseInput } from '../settings/units';
import { note, type Workspace } from '../workspace';
import { pricesOf } from './places';
import { auditPricingOf, type Pricing, sealPricingOf } from './tariffs';

/** A run that is estimated above this, with no budget set, needs a yes. */
const ASK_ABOVE_USD = 1;
/** Sealing leaves this share of a monthly budget, less as the month goes by, so that uploads cannot stop scheduled audits. */
const KEPT_FOR_AUDITS = 0.2;
/** A budget that is too small for its schedule is passed whatever is kept, so it may as well buy some audits. */
const MOST_KEPT_FOR_STARTS = 0.5;
const LONGEST_MONTH_MS = 31 * DAY_MS;
/** A seal with no more new objects than this is listed once, for both its estimate and its work. */
const MAX_REMEMBERED_ORDERS = 50_000;

export interface BudgetOptions {
  /** The most that this run may cost, in US dollars. The configuration's budgets hold as well. */
  readonly budget?: string | number;
  /** Asked about a run above $1 that has no budget. Without it, such a run is refused. */
  readonly confirm?: (estimatedUsd: number) => Promise<boolean>;
}

export function criticalPrefixesOf(workspace: Workspace, name: string): readonly string[] {
  const { critical } = configOf(workspace, name) ?? {};
  return Array.isArray(critical) ? critical : [];
}

/** A first seal counts against the other budgets only if it has none of its own. */
export function budgetedPartOf(
  { usd, oneOffUsd }: Pick<Spend, 'usd' | 'oneOffUsd'>,
  { firstSeal }: NonNullable<DatasetConfig['budgetUsd']>,
): Money {
  return firstSeal === undefined ? usd.plus(oneOffUsd) : usd;
}

function msLeftInMonth(nowMs: number): number {
  const now = new Date(nowMs);
  return Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1) - nowMs;
}

function laterRunsOf(workspace: Workspace, name: string): number | undefined {
  const periodMs = configOf(workspace, name)?.schedule?.periodMs;
  return periodMs && Math.floor(msLeftInMonth(workspace.now()) / periodMs);
}

/** A scheduled run pays for its own start even if it then finds the budget spent, so the month's are set aside. */
function keptForStartsUsd(workspace: Workspace, name: string): number {
  const [stack, laterRuns] = [workspace.billing?.stack, laterRunsOf(workspace, name)];
  if (!stack || laterRuns === undefined) return 0;
  const quotes = new Quotes({ data: stack, tags: stack, home: stack, stack }, pricesOf(workspace));
  const startUsd = quotes.run('seal').usd.plus(quotes.run('audit').usd).toNumber();
  const monthlyUsd = Number(configOf(workspace, name)!.budgetUsd!.monthly);
  return Math.min((laterRuns + 1) * startUsd, MOST_KEPT_FOR_STARTS * monthlyUsd);
}

/** Undefined if no budget applies. A first seal has its own, over however many runs and months it takes. */
export async function allowanceOf(
  workspace: Workspace,
  name: string,
  options: BudgetOptions,
  firstSealSince?: string,
): Promise<{ runUsd?: number; monthUsd?: number }> {
  const { perRun, monthly, firstSeal } = configOf(workspace, name)?.budgetUsd ?? {};
  const given = options.budget === undefined ? undefined : parseInput(usdSchema, options.budget, 'The budget');
  const home = await workspace.home.store();
  const thisMonth = monthOf(workspace.now());
  if (firstSealSince !== undefined && firstSeal !== undefined) {
    let leftUsd = Number(firstSeal);
    for (
      const month = new Date(firstSealSince.slice(0, 7));
      monthOf(+month) <= thisMonth;
      month.setUTCMonth(month.getUTCMonth() + 1)
    ) {
      leftUsd -= (await spendIn(home, monthOf(+month), name)).oneOffUsd.toNumber();
    }
    return { runUsd: Math.min(leftUsd, Number(given ?? Infinity)) };
  }
  const spend = monthly === undefined ? undefined : await spendIn(home, thisMonth, name);
  // Whatever a seal or a sweep leaves for later audits must come on top of their starts, or they could not spend it.
  const monthUsd =
    spend && Number(monthly) - budgetedPartOf(spend, { firstSeal }).toNumber() - keptForStartsUsd(workspace, name);
  const limits = [given ?? perRun, monthUsd].flatMap((usd) => (usd === undefined ? [] : Number(usd)));
  return { runUsd: limits.length > 0 ? Math.min(...limits) : undefined, monthUsd };
}

function requirePrices(name: string, { unpriced }: Pricing): void {
  if (unpriced.length === 0) return;
  throw new SafeAuditError('usage', `The budget of "${name}" cannot be kept, as ${describeUnpriced(unpriced)}`);
}

export async function approve(what: string, usd: number, { confirm }: BudgetOptions = {}): Promise<void> {
  if (usd <= ASK_ABOVE_USD || (await confirm?.(usd))) return;
  throw new SafeAuditError(
    'usage',
    `${what} could cost up to ${formatUsd(usd)}, and no budget is set. Nothing was read. To go ahead, add --budget ${Math.ceil(usd / (1 - RESERVE_SHARE))}, or set budgetUsd.`,
  );
}

export async function auditBudgetOf(
  workspace: Workspace,
  name: string,
  settings: Settings,
  options: BudgetOptions & { readonly proverAddressOf: (slot: number) => string | undefined },
): Promise<AuditBudget | undefined> {
  const { runUsd: limitUsd, monthUsd } = await allowanceOf(workspace, name, options);
  const pricing = await auditPricingOf(workspace, settings, options.proverAddressOf, limitUsd !== undefined);
  if (!pricing) return undefined;
  if (limitUsd !== undefined) requirePrices(name, pricing);
  const laterRuns = laterRunsOf(workspace, name);
  const month = monthUsd !== undefined && laterRuns !== undefined ? { leftUsd: monthUsd, laterRuns } : undefined;
  return {
    ...pricing,
    limitUsd,
    month,
    unaskedUsd: ASK_ABOVE_USD,
    approve: (usd) => approve(`Auditing "${name}"`, usd, options),
  };
}

interface Session {
  readonly sealer: Sealer;
  readonly heads: Heads;
}

/** What a seal's work costs, and how much of it may be done. */
export interface SealTerms extends Pricing {
  /** Of the run, and of its look for new objects. */
  readonly fixedUsd: number;
  /** Set where a budget applies: the most that the shards may cost, with their retries. */
  readonly limitUsd?: number;
  readonly priceOf: (order: Order) => number;
}

/** A budget that cannot pay for even the look for new objects. */
export class NothingLeft extends SafeAuditError {
  constructor(name: string, leftUsd: number) {
    super(
      'unavailable',
      `The budget of "${name}" has ${formatUsd(Math.max(0, leftUsd))} left, too little to look for new objects. Raise it.`,
    );
  }
}

/** Whether sealing is still the dataset's first, which the job's record is then marked as. */
export function noteFirstSeal(workspace: Workspace, { catalog }: Heads): boolean {
  const oneOff = !catalog?.body.firstSealDone;
  note(workspace, { oneOff });
  return oneOff;
}

/** Undefined if no budget applies. */
export async function sealAllowanceOf(
  workspace: Workspace,
  { sealer, heads }: Session,
  options: BudgetOptions,
): Promise<number | undefined> {
  const isFirst = noteFirstSeal(workspace, heads);
  const firstSealSince = isFirst ? (heads.catalog?.body.createdAt ?? monthOf(workspace.now())) : undefined;
  const { name } = sealer.books.home;
  const { runUsd, monthUsd } = await allowanceOf(workspace, name, options, firstSealSince);
  const { schedule, budgetUsd } = configOf(workspace, name) ?? {};
  if (!schedule || monthUsd === undefined) return runUsd;
  const shareLeft = msLeftInMonth(workspace.now()) / LONGEST_MONTH_MS;
  return Math.min(runUsd!, monthUsd - Number(budgetUsd!.monthly) * KEPT_FOR_AUDITS * shareLeft);
}

/** Undefined where nobody bills for the work. */
export async function sealTermsOf(
  workspace: Workspace,
  { sealer, heads }: Session,
  allowanceUsd: number | undefined,
): Promise<SealTerms | undefined> {
  const { name } = sealer.books.home;
  const pricing = await sealPricingOf(workspace, sealer, allowanceUsd !== undefined);
  if (!pricing) return undefined;
  const { tariff, runUsd } = pricing;
  const priceOf = (order: Order): number => priceOfOrder(order, tariff, sealer.settings.blockBytes);
  const fixedUsd = runUsd + tariff.callUsd + tariff.rollCallUsd(heads.catalog?.body.root?.entries ?? 0);
  if (allowanceUsd === undefined) return { ...pricing, fixedUsd, priceOf };
  requirePrices(name, pricing);
  if (allowanceUsd < fixedUsd) throw new NothingLeft(name, allowanceUsd);
  return { ...pricing, fixedUsd, priceOf, limitUsd: allowanceUsd - fixedUsd };
}

/** The orders that the limit covers, if there is one. Those under `criticalPrefixes` come first. */
export async function affordable(
  terms: SealTerms | undefined,
  ordersIn: (scope?: SealScope) => Orders,
  criticalPrefixes: readonly string[] = [],
): Promise<Orders> {
  if (terms?.limitUsd === undefined) return ordersIn();
  const { priceOf, limitUsd } = terms;
  const isCritical = (key: string): boolean => criticalPrefixes.some((prefix) => key.startsWith(prefix));
  let criticalUsd = 0;
  for (const prefix of criticalPrefixes) {
    const { after, through } = prefixRange(prefix);
    const inPrefix = (order: Order): number =>
      order.key.startsWith(prefix) && Number.isFinite(priceOf(order)) ? priceOf(order) : 0;
    criticalUsd += (await rehearse(() => ordersIn({ after, endsAfter: (key) => !isAtMost(key, through) }), inPrefix))
      .usd;
  }
  const wallet = new Wallet(limitUsd * (1 - RESERVE_SHARE));
  return withinBudget(ordersIn(), { wallet, priceOf, isCritical, criticalUsd });
}

/** Holds orders to the budget or, where there is none, prices them before anything is read. */
export async function budgeted(
  workspace: Workspace,
  session: Session,
  ordersIn: (scope?: SealScope) => Orders,
  options: BudgetOptions,
): Promise<{ orders: Orders }> {
  const { name } = session.sealer.books.home;
  const terms = await sealTermsOf(workspace, session, await sealAllowanceOf(workspace, session, options));
  if (!terms || terms.limitUsd !== undefined)
    return { orders: await affordable(terms, ordersIn, criticalPrefixesOf(workspace, name)) };
  const { usd, again } = await rehearse(ordersIn, terms.priceOf);
  await approve(`Sealing "${name}"`, terms.fixedUsd + usd, options);
  return { orders: again };
}

/** Goes through the orders without carrying them out. */
async function rehearse(
  orders: () => Orders,
  priceOf: (order: Order) => number,
): Promise<{ usd: number; again: Orders }> {
  const seen = new SealTally();
  let remembered: Order[] | undefined = [];
  let usd = 0;
  for await (const order of orders()(seen)) {
    usd += priceOf(order);
    if (remembered && remembered.push(order) > MAX_REMEMBERED_ORDERS) remembered = undefined;
  }
  const replay = remembered;
  if (!replay) return { usd, again: orders() };
  return {
    usd,
    again(tally) {
      addSealTally(tally, seen);
      return replay;
    },
  };
}
