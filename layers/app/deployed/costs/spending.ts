/** What a deployment has spent, from the names of its usage records. */
import pMap from 'p-map';
import { CHARGE_PLACES, Money, ZERO } from '../../../cost/money';
import { monthOf, type Spend, spendIn } from '../../../cost/usage-log';
import { budgetedPartOf } from '../../costs/budgets';
import { configOf } from '../../datasets';
import type { Workspace } from '../../workspace';
import type { RunState } from '../runs/state';

const LISTINGS_IN_FLIGHT = 8;

type Run = Pick<RunState, 'dataset' | 'runId' | 'startedMs'>;

/** Of all the calls that one run has finished. Each call's job id starts with the run's. */
async function runSpend({ home, now }: Workspace, run: Run): Promise<Pick<Spend, 'usd' | 'oneOffUsd'>> {
  let [usd, oneOffUsd] = [ZERO, ZERO];
  for (const month of new Set([run.startedMs ?? now(), now()].map(monthOf))) {
    const spend = await spendIn(await home.store(), month, run.dataset, `${run.runId}.`);
    [usd, oneOffUsd] = [usd.plus(spend.usd), oneOffUsd.plus(spend.oneOffUsd)];
  }
  return { usd, oneOffUsd };
}

export async function runSpendUsd(workspace: Workspace, run: Run): Promise<number> {
  const { usd, oneOffUsd } = await runSpend(workspace, run);
  return usd.plus(oneOffUsd).toNumber();
}

/** One budget covers every round of a run's sealing, and its audit. Undefined if the run has none of its own. */
export async function runBudgetLeft(
  workspace: Workspace,
  state: RunState,
  isFirstSeal = false,
): Promise<string | undefined> {
  const budgets = configOf(workspace, state.dataset)?.budgetUsd ?? {};
  const limit = state.budget ?? (isFirstSeal && budgets.firstSeal !== undefined ? undefined : budgets.perRun);
  if (limit === undefined) return undefined;
  const spentUsd = budgetedPartOf(await runSpend(workspace, state), state.budget === undefined ? budgets : {});
  return Money.max(0, new Money(limit).minus(spentUsd)).toFixed(CHARGE_PLACES);
}

export interface MonthSoFar {
  readonly dataset: string;
  readonly spendUsd: number;
  /** 0 without a monthly budget. */
  readonly budgetUsedPercent: number;
}

export async function monthSoFar({ config, home, now }: Workspace): Promise<MonthSoFar[]> {
  const store = await home.store();
  return pMap(
    Object.entries(config.datasets),
    async ([dataset, { budgetUsd = {} }]) => {
      const spend = await spendIn(store, monthOf(now()), dataset);
      const limitUsd = Number(budgetUsd.monthly ?? Infinity);
      return {
        dataset,
        spendUsd: spend.usd.plus(spend.oneOffUsd).plus(spend.unbudgetedUsd).toNumber(),
        budgetUsedPercent: limitUsd === 0 ? 100 : (100 * budgetedPartOf(spend, budgetUsd).toNumber()) / limitUsd,
      };
    },
    { concurrency: LISTINGS_IN_FLIGHT },
  );
}
