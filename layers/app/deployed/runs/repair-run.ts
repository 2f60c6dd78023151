/** Repairing a vault between two audits of one run. Each step must have achieved something for another to follow. */
import { vaultHealthOf } from '../../../audit/store-health';
import { SafeAuditError } from '../../../base/errors';
import { sumOf } from '../../../base/lists';
import { plural } from '../../../base/text';
import type { Address } from '../../../catalog/catalog';
import { storeIndexOf } from '../../../catalog/stores';
import { Meter } from '../../../cost/usage';
import { prefixWithin } from '../../../storage/location';
import { allowanceOf } from '../../costs/budgets';
import { pricesOf } from '../../costs/places';
import { configOf, openSealed } from '../../datasets';
import type { StoreConfig } from '../../settings/config';
import { addressIn, requireAsConfigured } from '../../settings/configured';
import { repairFindings } from '../../vault/repair';
import type { VaultRepairs } from '../../vault/types';
import type { Workspace } from '../../workspace';
import { meteredCall } from '../costs/billing';
import { runBudgetLeft } from '../costs/spending';
import { isRepairable } from '../description/reach';
import { ended, type RunState } from './state';

/** About four hours, in which the vault has no other run. */
const MAX_CALLS = 20;
/** Leaves time for the shares that are under way. */
const FINISHING_MARGIN_MS = 180_000;
/** The rest is for the audit that proves the new shares. */
const BUDGET_SHARE = 0.5;
/** The function's own time is billed too, and may take this much of a call's budget. */
const TIME_SHARE = 0.5;

/** The catalog says how the owner reaches each store. A function reaches it as the configuration says, or not at all. */
function reaching(base: Workspace, stores: readonly StoreConfig[]): Workspace {
  const openStore: Workspace['openStore'] = (address: Address, options) => {
    const store = stores.find(
      ({ location, endpoint }) =>
        endpoint === address.endpoint && prefixWithin(location, address.location) !== undefined,
    );
    if (!store) return base.openStore(address, options);
    return isRepairable(store)
      ? base.openStore({ ...addressIn(store), location: address.location }, options)
      : Promise.reject(new SafeAuditError('unavailable', `The repairer has no credentials for ${store.location}.`));
  };
  return { ...base, openStore };
}

function costOf(workspace: Workspace, meter: Meter, elapsedMs: number): number {
  workspace.billing?.addCall(meter, elapsedMs);
  return pricesOf(workspace).cost(meter.usage).usd.toNumber();
}

async function budgetOf(workspace: Workspace, state: RunState): Promise<number> {
  const { runUsd } = await allowanceOf(workspace, state.dataset, { budget: await runBudgetLeft(workspace, state) });
  if (runUsd === undefined) throw new SafeAuditError('usage', 'The repairer needs a budget. Set budgetUsd.monthly.');
  // A call that failed is missing from the state, but not from the month's usage.
  return Math.max(0, Math.min(runUsd, state.repair?.leftUsd ?? runUsd * BUDGET_SHARE));
}

/** Why damage is left in the stores that the repairer reaches. The alert has told of the others. */
function shortfallOf(
  { deferred, failedCount, failed }: VaultRepairs,
  stores: readonly StoreConfig[],
  beyondReach: number,
): string | undefined {
  if (deferred > 0) return `The budget or the time ran out with ${plural(deferred, 'share')} to go.`;
  if (failedCount <= beyondReach) return undefined;
  const first = failed.find(({ key }) => isRepairable(stores[storeIndexOf(key)]!));
  const example = first ? ` ${first.key}: ${first.reason}` : '';
  return `${plural(failedCount - beyondReach, 'share')} could not be rebuilt.${example}`;
}

async function repair(
  workspace: Workspace,
  state: RunState,
  stores: readonly StoreConfig[],
  endMs: number,
): Promise<RunState> {
  const startedMs = workspace.now();
  const { books, heads } = await openSealed(workspace, state.dataset);
  requireAsConfigured(workspace.config, state.dataset, heads.catalog.body.settings);
  const health = (await vaultHealthOf(books, heads))?.stores ?? [];
  const beyondReach = sumOf(
    health.filter((_, slot) => !isRepairable(stores[slot]!)),
    ({ findings }) => findings,
  );

  const leftUsd = await budgetOf(workspace, state);
  const wholeCallUsd = costOf(workspace, new Meter(), endMs - startedMs);
  const timeUsd = Math.min(wholeCallUsd, leftUsd * TIME_SHARE);
  const workingMs = (endMs - FINISHING_MARGIN_MS - startedMs) * (wholeCallUsd > 0 ? timeUsd / wholeCallUsd : 1);
  const limits = { deadlineMs: startedMs + workingMs, budgetUsd: leftUsd - timeUsd };
  const done = await repairFindings(workspace, state.dataset, limits);

  const spentUsd = costOf(workspace, new Meter().merge(workspace.job!.meter.usage), workspace.now() - startedMs);
  const { calls = 0, shares = 0, unaudited = 0 } = state.repair ?? {};
  const after = {
    ...state,
    repair: {
      calls: calls + 1,
      shares: shares + done.repaired,
      unaudited: unaudited + done.repaired,
      leftUsd: leftUsd - spentUsd,
    },
  };
  if (done.deferred > 0 && done.repaired > 0 && after.repair.calls < MAX_CALLS) return after;

  const shortfall = shortfallOf(done, stores, beyondReach);
  const last = {
    ...after,
    repair: { ...after.repair, unaudited: 0 },
    repairError: shortfall ? { Cause: shortfall } : undefined,
  };
  // With nothing rebuilt and nothing amiss, an earlier attempt at this call did the work.
  return shortfall && after.repair.unaudited === 0 ? ended(last) : { ...last, next: 'audit' };
}

/** `endMs` is when the function will be ended. */
export function repairVault(base: Workspace, state: RunState, endMs: number): Promise<RunState> {
  const { stores, repair: isWanted } = configOf(base, state.dataset) ?? {};
  if (!stores || !isWanted) throw new SafeAuditError('usage', `"${state.dataset}" is not a vault with "repair: true".`);
  return meteredCall(reaching(base, stores), 'repair', { action: 'repair', state }, (workspace) =>
    repair(workspace, state, stores, endMs),
  );
}
