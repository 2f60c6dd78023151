/** Auditing on the state machine: plan the roll call, then the proofs, then conclude. The Map runs the shards between. */
import { OverBudget } from '../../../audit/auditor/begin';
import type { AuditReport } from '../../../audit/auditor/conclude';
import { ProvingJob } from '../../../audit/auditor/proving';
import { RollCallJob, type RollCallResults } from '../../../audit/auditor/roll-call';
import type { AuditRun } from '../../../audit/auditor/run';
import type { VaultHealth } from '../../../audit/store-health';
import { SafeAuditError } from '../../../base/errors';
import { beginAudit, blankAudit, noteVerdict, recordFailure, resumeAudit } from '../../audit';
import { configOf } from '../../datasets';
import { deliver, storedReport } from '../../receipts';
import type { Workspace } from '../../workspace';
import { meteredCall } from '../costs/billing';
import type { Tab } from '../costs/purse';
import { runBudgetLeft } from '../costs/spending';
import { isRepairable, isSealedAtSource } from '../description/reach';
import { leasesOf, takeLease } from './lease';
import { RunFolder } from './run-folder';
import { ended, type RunRequest, runRequestSchema, type RunState, type StepEvent, type StepReply } from './state';

const ROLL_CALL = 'roll-call';
const PROOFS = 'proofs';
export const AUDIT_RUN = 'run';
/** The audit after a repair may find more than the one before it. */
const MAX_REPAIRS = 3;

/** The prover is not waited for past this margin, which leaves time to store what was proved. */
const STORING_MARGIN_MS = 45_000;
/** A roll call stops listing earlier still, as it must then look at what seemed missing. */
const LISTING_MARGIN_MS = 300_000;

export interface AuditAdvance {
  readonly state: RunState;
  /** Set when the audit has concluded. A repeated call gives it again. */
  readonly report?: AuditReport;
  /** Of a vault, with the report. */
  readonly health?: Partial<VaultHealth>;
}

export async function beginRun(
  base: Workspace,
  request: RunRequest,
  execution: string,
  isRunning: (execution: string) => Promise<boolean>,
): Promise<RunState> {
  const checked = runRequestSchema.parse(request);
  const configured = configOf(base, checked.dataset);
  const state = {
    ...checked,
    seal: checked.seal && !configured?.kind && !(configured?.prover && isSealedAtSource(configured)),
    runId: execution
      .split(':')
      .at(-1)!
      .replace(/[^\w-]/g, '_'),
    startedMs: base.now(),
    round: 0,
  };
  const holder = await meteredCall(base, state.audit ? 'audit' : 'seal', { action: 'begin', state }, async ({ home }) =>
    takeLease(await leasesOf(home, state.dataset), execution, isRunning),
  );
  return holder === execution
    ? { ...state, next: state.seal ? 'seal' : 'audit' }
    : { ...state, next: 'done', busyWith: holder };
}

export function advanceAudit(base: Workspace, state: RunState): Promise<AuditAdvance> {
  const kind = state.audit ? 'audit' : 'seal';
  return meteredCall(base, kind, { action: 'advance', state }, async (workspace) => {
    const advanced = await advance(workspace, state);
    return advanced.report?.receipt.kind === 'vault'
      ? afterVaultAudit(workspace, advanced.state, advanced.report)
      : advanced;
  });
}

/** Hands the run to the repairer, unless that has already had its turn at the same findings. */
async function afterVaultAudit(workspace: Workspace, state: RunState, report: AuditReport): Promise<AuditAdvance> {
  const { stores = [], margin } = await deliver(workspace, report, undefined);
  const judged = { state, report, health: { stores, margin } };
  const { repair, stores: configured = [] } = configOf(workspace, state.dataset) ?? {};
  const isMendable = configured.some((store, slot) => isRepairable(store) && stores[slot]?.verdict === 'damaged');
  if (!repair || !isMendable || state.next !== 'done') return judged;
  const { pass = 0, full, keys, stage, manifest, ...rest } = state;
  if (pass === 0 || (pass < MAX_REPAIRS && report.receipt.newFindingCount > 0))
    return { ...judged, state: { ...rest, pass: pass + 1, next: 'repair' } };
  return { ...judged, state: ended({ ...state, repairError: { Cause: 'The audit after it still finds damage.' } }) };
}

export function stepAudit(base: Workspace, event: StepEvent, deadlineMs: number): Promise<StepReply> {
  return meteredCall(base, 'audit', event, (workspace, tab) => step(workspace, tab, event, deadlineMs));
}

/** Leaves a receipt for an audit that could not be concluded, so that the history shows the gap. */
export function abortAudit(base: Workspace, state: RunState): Promise<AuditAdvance> {
  return meteredCall(base, 'audit', { action: 'abort', state }, (workspace) => abort(workspace, state));
}

/** Only the call that reaches a verdict records it, so that a repeated call does not count as a second audit. */
function concluded(workspace: Workspace, state: RunState, report: AuditReport): AuditAdvance {
  noteVerdict(workspace, report);
  return { state: ended(state), report };
}

async function advance(workspace: Workspace, state: RunState): Promise<AuditAdvance> {
  // If not even the identity could be written, the sealer's error is the one that helps.
  if (!state.audit || (state.sealError && !(await workspace.home.findIdentity()))) return { state: ended(state) };
  const folder = await RunFolder.open(workspace.home, 'audit', state);
  const mapping = async (name: string, shards: AsyncIterable<unknown>): Promise<AuditAdvance> => ({
    state: { ...state, ...(await folder.putStage(name, shards)), next: 'audit-shards' },
  });

  // A sealing stage is still in the state if committing it failed.
  if (state.stage?.name !== ROLL_CALL && state.stage?.name !== PROOFS) {
    const { full, keys, damage, confidence, sweep } = state;
    const budget = await runBudgetLeft(workspace, state);
    const begun = await beginAudit(workspace, state.dataset, { full, keys, damage, confidence, sweep, budget });
    await folder.put(AUDIT_RUN, begun.audit.run);
    return 'report' in begun
      ? concluded(workspace, state, begun.report)
      : mapping(ROLL_CALL, new RollCallJob(begun.audit).plan());
  }

  const audit = await resumeAudit(workspace, state.dataset, await folder.get<AuditRun>(AUDIT_RUN));
  const rollCall = await new RollCallJob(audit).conclude(folder.resultsOf(state.stage));
  const proving = new ProvingJob(audit, rollCall);
  if (state.stage.name === ROLL_CALL) return mapping(PROOFS, proving.plan());
  const stored = await storedReport(audit.target.books, audit.run);
  if (stored) return { state: ended(state), report: stored };
  return concluded(workspace, state, await proving.conclude(folder.resultsOf(state.stage)));
}

async function step(workspace: Workspace, tab: Tab, event: StepEvent, deadlineMs: number): Promise<StepReply> {
  const folder = await RunFolder.open(workspace.home, 'audit', event);
  const audit = await resumeAudit(
    workspace,
    event.dataset,
    await folder.get<AuditRun>(AUDIT_RUN),
    deadlineMs - STORING_MARGIN_MS,
    tab.on(folder.purse(PROOFS)),
  );
  if (event.stage === ROLL_CALL) {
    const job = new RollCallJob(audit);
    const paying: typeof job.step = async (...given) => {
      // Planning set aside the price of one roll call. Listing again comes out of what the proofs may spend.
      const objects = Math.min(audit.entries.totals.entries, audit.auditor.limits.entriesPerRollCall);
      const isExtra = audit.run.budget?.isCap && (await folder.isRetry(event));
      if (isExtra && !(await audit.pay((tariff) => tariff.rollCallUsd(objects)))) throw new OverBudget();
      return job.step(...given);
    };
    return folder.step({ step: paying }, event, deadlineMs - LISTING_MARGIN_MS);
  }
  const unread: RollCallResults = folder.resultsOf({ name: ROLL_CALL, shards: 0 });
  return folder.step(new ProvingJob(audit, unread), event, deadlineMs);
}

async function abort(workspace: Workspace, state: RunState): Promise<AuditAdvance> {
  const failed = ended(state);
  if (!state.audit) return { state: failed };
  const folder = await RunFolder.open(workspace.home, 'audit', state);
  const run = await folder.find<AuditRun>(AUDIT_RUN);
  const blank = await blankAudit(workspace, state.dataset, state);
  const stored = run && (await storedReport(blank.target.books, run));
  if (stored) return { state: failed, report: stored };
  await folder.put(AUDIT_RUN, blank.run);
  const cause = new SafeAuditError('unavailable', failed.failure ?? 'The run was aborted.');
  return concluded(workspace, state, await recordFailure(blank, cause));
}
