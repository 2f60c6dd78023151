/** Sealing on the state machine, in rounds: plan some shards, let the Map tag them, commit, and go on from there. */
import type { Done } from '../../../audit/job';
import { priceOfShard } from '../../../audit/seal/budgeting';
import { ordersToSeal } from '../../../audit/seal/orders';
import { SealJob, type SealOutcome } from '../../../audit/seal/seal-job';
import {
  addSealTally,
  type Omission,
  SEAL_LIMITS,
  type SealResult,
  type SealShard,
  SealTally,
} from '../../../audit/seal/shard';
import { ensurePowers } from '../../../audit/seal/tagging';
import { codeOf, messageOf } from '../../../base/errors';
import { plural } from '../../../base/text';
import { SHAPES } from '../../../cost/shapes';
import {
  affordable,
  approve,
  criticalPrefixesOf,
  noteFirstSeal,
  NothingLeft,
  sealAllowanceOf,
  sealTermsOf,
} from '../../costs/budgets';
import { sealPricingOf } from '../../costs/tariffs';
import { requireOrdinary } from '../../datasets';
import { adoptKey } from '../../keys';
import { type OwnerSession, ownerSession, sealReportOf } from '../../seal';
import { note, type Workspace } from '../../workspace';
import { meteredCall } from '../costs/billing';
import { runBudgetLeft, runSpendUsd } from '../costs/spending';
import { RunFolder } from './run-folder';
import type { RunState, StepEvent, StepReply } from './state';

export const FUNCTION_SEAL_LIMITS = { ...SEAL_LIMITS, shardBytes: SHAPES.deployedSealShardBytes };

/** A round is as much as one function can commit, and a run as many rounds as an execution's history can hold. */
export const ROUND_LIMITS = { shards: 1000, pieces: 250_000, rounds: 500 };
/** Planning stops this long before the function would be ended. */
const PLANNING_MARGIN_MS = 180_000;

export const SEAL_REPORT = 'report';

interface Round {
  readonly workspace: Workspace;
  readonly session: OwnerSession;
  readonly folder: RunFolder;
  readonly limits: typeof ROUND_LIMITS;
  readonly isFirstSeal: boolean;
}

/** Sees that the home has its identity and the tag store its parameters. */
export async function prepareToSeal(workspace: Workspace, dataset: string, relocate?: boolean): Promise<OwnerSession> {
  await adoptKey(workspace);
  const session = await ownerSession(workspace, dataset, { relocate });
  requireOrdinary(dataset, session.sealer.settings);
  await ensurePowers(session.sealer);
  return session;
}

export function advanceSeal(
  base: Workspace,
  state: RunState,
  deadlineMs: number,
  limits = ROUND_LIMITS,
): Promise<RunState> {
  return meteredCall(base, 'seal', { action: 'advance', state }, async (workspace): Promise<RunState> => {
    const folder = await RunFolder.open(workspace.home, 'seal', state);
    const session = await (state.stage
      ? ownerSession(workspace, state.dataset, state)
      : prepareToSeal(workspace, state.dataset, state.relocate));
    const round = { workspace, session, folder, limits, isFirstSeal: noteFirstSeal(workspace, session.heads) };
    if (state.stage) return commitRound(round, state);
    return planRound(round, state, deadlineMs).catch((error: unknown) => {
      // Trying again would only cost more.
      if (!(error instanceof NothingLeft) && codeOf(error) !== 'usage') throw error;
      return { ...state, next: 'audit', sealError: { Cause: messageOf(error) } };
    });
  });
}

async function planRound(round: Round, state: RunState, deadlineMs: number): Promise<RunState> {
  const { workspace, session, folder, limits } = round;
  const { sealer, heads } = session;
  const budget = await runBudgetLeft(workspace, state, round.isFirstSeal);
  const terms = await sealTermsOf(workspace, session, await sealAllowanceOf(workspace, session, { budget }));
  const planned = { shards: 0, pieces: 0, usd: 0 };
  let after: string | undefined;
  const endsAfter = (key: string): boolean => {
    // The shard that is still being filled makes one more.
    const isFull = planned.shards + 1 >= limits.shards || planned.pieces >= limits.pieces;
    if (isFull || workspace.now() >= deadlineMs - PLANNING_MARGIN_MS) after = key;
    return after !== undefined;
  };
  const orders = await affordable(
    terms,
    (scope = { after: state.after, endsAfter }) => ordersToSeal(sealer, heads, scope),
    criticalPrefixesOf(workspace, state.dataset),
  );
  async function* counted(): AsyncGenerator<SealShard> {
    for await (const shard of new SealJob(sealer, heads.catalog, orders).plan()) {
      planned.shards++;
      planned.pieces += shard.pieces.length;
      planned.usd += terms ? priceOfShard(shard, terms.tariff) : 0;
      yield shard;
    }
  }
  const name = `round-${state.round}`;
  const mapped: RunState = { ...state, ...(await folder.putStage(name, counted())), after, next: 'seal-shards' };
  if (planned.pieces === 0) return commitRound(round, mapped);

  if (terms?.limitUsd !== undefined) await folder.put(limitFileOf(name), terms.limitUsd);
  else if (terms) {
    const spentUsd = state.round > 0 ? await runSpendUsd(workspace, state) : 0;
    await approve(`Sealing "${state.dataset}"`, spentUsd + terms.fixedUsd + planned.usd);
  }
  return mapped;
}

function limitFileOf(stage: string): string {
  return `${stage}.limit`;
}

export function stepSeal(base: Workspace, event: StepEvent, deadlineMs: number): Promise<StepReply> {
  return meteredCall(base, 'seal', event, async (workspace, tab) => {
    const folder = await RunFolder.open(workspace.home, 'seal', event);
    // Planning has already checked where the data is.
    const { sealer, heads } = await ownerSession(workspace, event.dataset, { relocate: true });
    noteFirstSeal(workspace, heads);
    const job = new SealJob(sealer, heads.catalog, ordersToSeal(sealer, heads));
    const pay = async (shard: SealShard): Promise<boolean> => {
      const limitUsd = await folder.find<number>(limitFileOf(event.stage));
      const tariff = limitUsd === undefined ? undefined : (await sealPricingOf(workspace, sealer, true))?.tariff;
      if (!tariff) return true;
      // The price of a full shard includes its call, and planning set one more call aside for the last shard.
      const usd = Math.max(tariff.callUsd, priceOfShard(shard, tariff));
      return tab.on(folder.purse(event.stage)).take(usd, limitUsd! + tariff.callUsd);
    };
    const step: typeof job.step = async (shard) =>
      (await pay(shard)) ? job.step(shard) : { result: omitted(shard, 'over-budget') };
    return folder.step({ step }, event, deadlineMs);
  });
}

function omitted({ pieces }: SealShard, reason: Omission['reason'], detail?: string): SealResult {
  return pieces.map(({ key }) => ({ omission: { key, reason, detail } }));
}

/** A failed shard costs only its own objects, which the next run finds unsealed. */
async function* withoutFailures(
  results: AsyncIterable<Done<SealShard, SealResult>>,
): AsyncGenerator<Done<SealShard, SealResult>> {
  for await (const done of results)
    yield 'result' in done ? done : { shard: done.shard, result: omitted(done.shard, 'unreadable', done.failure) };
}

async function commitRound({ workspace, session, folder, limits }: Round, state: RunState): Promise<RunState> {
  const { sealer, heads } = session;
  const tally = state.round > 0 ? await folder.get<SealTally>(`tally-${state.round - 1}`) : new SealTally();
  const isWhole = state.after === undefined && tally.counts.overBudget === 0;
  const job = new SealJob(sealer, heads.catalog, ordersToSeal(sealer, heads), { isWhole });
  const { head, tally: own } = await job.conclude(withoutFailures(folder.resultsOf(state.stage!)));
  note(workspace, { catalog: head.body });
  addSealTally(tally, own);

  const next = { ...state, stage: undefined, manifest: undefined, round: state.round + 1 };
  if (state.after !== undefined && next.round < limits.rounds) {
    await folder.put(`tally-${state.round}`, tally);
    return { ...next, next: 'seal' };
  }
  await folder.put(SEAL_REPORT, sealReportOf({ head, tally }));
  return { ...next, next: 'audit', sealError: errorOf({ head, tally }) };
}

/** An object that is archived or still being written is only a backlog. One that cannot be read needs a person. */
function errorOf({ tally }: SealOutcome): RunState['sealError'] {
  const first = tally.failed.find(({ reason }) => reason === 'unreadable');
  return (
    first && {
      Cause: `${plural(tally.counts.failedCount, 'object')} could not be sealed, such as "${first.key}": ${first.detail}`,
    }
  );
}
