/** Metering the calls of a deployment's functions. */
import { randomHex } from '../../../base/bytes';
import { RUNTIMES } from '../../../cost/meters';
import type { Inventory } from '../../../cost/model';
import { metered } from '../../costs/metering';
import { note, type Workspace } from '../../workspace';
import type { RunState, StepEvent } from '../runs/state';
import { Tab } from './purse';

/** What a deployment keeps, and pays for monthly, however many datasets it has. Each key manager has a secret. */
export function sharedInventory(keyManagers = 0): Inventory {
  return { dashboard: 1, alarm: 6, metric: 2, secret: 2 + keyManagers, kmsKey: 1 };
}

/** The state machine's transitions, shared out among the calls that they surround. */
const TRANSITIONS = {
  /** The task, and the choice after it. */
  call: 2,
  /** The state in which the run ends. */
  run: 1,
  map: 1,
  /** The start of an item, and its last state. */
  shard: 2,
};

type RunCall = StepEvent | { readonly action: 'begin' | 'advance' | 'abort' | 'repair'; readonly state: CallState };
type CallState = Pick<RunState, 'dataset' | 'runId' | 'stage'>;

/** What a workspace needs to know that it is in a function. */
export function inFunction(
  deployment: string,
  region: string,
  memoryMb: number,
  keyManagers?: number,
): Pick<Workspace, 'here' | 'billing'> {
  const stack = { cloud: 'aws', region };
  return {
    here: stack,
    billing: {
      deployment,
      stack,
      shared: sharedInventory(keyManagers),
      addCall: (meter, elapsedMs) => void meter.addCall(stack, RUNTIMES.lambdaArm64, memoryMb, elapsedMs),
    },
  };
}

function transitionsAround(call: RunCall): number {
  if (call.action === 'step') return TRANSITIONS.call + (call.part === 0 ? TRANSITIONS.shard : 0);
  return TRANSITIONS.call + (call.action === 'begin' ? TRANSITIONS.run : call.state.stage ? TRANSITIONS.map : 0);
}

/** Each attempt is a job of its own, as each is billed. */
export async function meteredCall<T>(
  base: Workspace,
  kind: 'seal' | 'audit' | 'repair',
  call: RunCall,
  work: (workspace: Workspace, tab: Tab) => Promise<T>,
): Promise<T> {
  const { dataset, runId } = call.action === 'step' ? call : call.state;
  const tab = new Tab();
  const begin = (workspace: Workspace): Promise<T> => {
    note(workspace, { dataset });
    if (base.billing) workspace.job?.meter.add(base.billing.stack, 'transition', transitionsAround(call));
    return work(workspace, tab);
  };
  const { result, cost } = await metered(base, kind, begin, {
    jobId: `${runId}.${randomHex(8)}`,
    onSpent: (usd) => tab.settle(usd),
  });
  if (cost.notRecorded) process.emitWarning(`Budgets and reports will lack this call's usage. ${cost.notRecorded}`);
  return result;
}
