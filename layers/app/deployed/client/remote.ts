/** Starting a run in the deployment, and following it to its end. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { AuditReport } from '../../../audit/auditor/conclude';
import { type AuditRun, newRunId } from '../../../audit/auditor/run';
import { decodeJson } from '../../../base/codec';
import { SafeAuditError } from '../../../base/errors';
import { Executions } from '../../../cloud/aws/executions';
import { type AuditOptions, checkAuditOptions } from '../../audit-options';
import { chooseDataset, configOf, requireOrdinary } from '../../datasets';
import { type AuditResult, deliver, storedReport } from '../../receipts';
import type { SealOptions, SealReport } from '../../seal';
import { parseInput } from '../../settings/units';
import { requireDeployment, type Workspace } from '../../workspace';
import { runSpendUsd } from '../costs/spending';
import { auditedIn, DEPLOY, stateMachineArnOf } from '../description/deployment';
import { AUDIT_RUN } from '../runs/audit-run';
import { RunFolder, type Side } from '../runs/run-folder';
import { SEAL_REPORT } from '../runs/seal-run';
import { messageIn, type RunRequest, runRequestSchema, type RunState, stateSchema } from '../runs/state';

const FIRST_POLL_MS = 300;
const SLOWEST_POLL_MS = 10_000;
const UNKNOWN_AT_FIRST_MS = 60_000;

export interface RemoteOptions {
  /** The run goes on in the deployment even if this process ends. */
  readonly onStart?: (executionArn: string) => void;
  /** Counts shards. The total grows as the run plans its stages. */
  readonly onProgress?: (doneShards: number, totalShards: number) => void;
}

export type RemoteAuditOptions = Pick<
  AuditOptions,
  'full' | 'keys' | 'damage' | 'confidence' | 'sweep' | 'budget' | 'receipt'
> &
  RemoteOptions;
export type RemoteSealOptions = Pick<SealOptions, 'relocate' | 'budget'> & RemoteOptions;

export interface RemoteAuditResult extends AuditResult {
  /** An estimate, from what the run's functions metered. */
  readonly spentUsd: number;
  /** Set if the run found a vault damaged, and repaired it before this audit. */
  readonly repairedAfter?: Pick<AuditResult, 'findingCount' | 'receipt'>;
}

async function follow(
  workspace: Workspace,
  side: Side,
  request: RunRequest,
  options: RemoteOptions,
): Promise<{ runId: string; folder: RunFolder; failure: Error; spentUsd: () => Promise<number> }> {
  const deployment = requireDeployment(workspace);
  const { dataset } = request;
  if (side === 'seal') requireOrdinary(dataset, configOf(workspace, dataset));
  const isExternal = deployment.externalDatasets.some(({ name }) => name === dataset);
  if (isExternal && side === 'seal') {
    throw new SafeAuditError(
      'usage',
      `"${dataset}" lies outside AWS, so the deployment only audits it. On a machine beside the data, run: safeaudit seal ${dataset}`,
    );
  }
  if (!auditedIn(deployment).some(({ name }) => name === dataset)) {
    throw new SafeAuditError(
      'usage',
      `"${dataset}" is not deployed. Give it a bucket in ${workspace.config.source}. ${DEPLOY}`,
    );
  }
  // The run would fail, and raise an alarm.
  if (side === 'audit') await workspace.home.identity();
  const executions = new Executions(deployment.region);
  const startedMs = workspace.now();
  const runId = newRunId(startedMs);
  const arn = await executions.start(
    stateMachineArnOf(deployment),
    runId,
    parseInput(runRequestSchema, request, 'Cannot start a run'),
  );
  options.onStart?.(arn);

  const folder = await RunFolder.open(workspace.home, side, { dataset, runId });
  for (let waitMs = FIRST_POLL_MS; ; waitMs = Math.min(SLOWEST_POLL_MS, waitMs * 1.2)) {
    await sleep(waitMs);
    const { isRunning, isUnknown, output, failure = 'It left no result.' } = await executions.describe(arn);
    if (isUnknown && workspace.now() - startedMs < UNKNOWN_AT_FIRST_MS) continue;
    if (isRunning) {
      if (options.onProgress)
        await folder.countSteps().then(({ done, planned }) => options.onProgress?.(done, planned));
      continue;
    }
    const busyWith = output && decodeJson(Buffer.from(output), stateSchema, "The run's output").busyWith;
    if (busyWith)
      throw new SafeAuditError(
        'unavailable',
        `Another run is at work on "${dataset}": ${busyWith}. Try again when it has ended.`,
      );
    return {
      runId,
      folder,
      spentUsd: () => runSpendUsd(workspace, { dataset, runId, startedMs }),
      failure: new SafeAuditError('unavailable', `The run ${arn} failed. ${messageIn(failure)}`),
    };
  }
}

export async function auditRemotely(
  workspace: Workspace,
  name: string | undefined,
  options: RemoteAuditOptions,
): Promise<RemoteAuditResult> {
  await checkAuditOptions(options);
  const dataset = await chooseDataset(workspace, name);
  const { full, keys, damage, confidence, sweep, budget } = options;
  const request = { dataset, seal: false, full, keys: keys && [...keys], damage, confidence, sweep, budget };
  const { runId, failure, spentUsd } = await follow(workspace, 'audit', request, options);
  const [first, ...later] = await reportsOf(workspace, { dataset, runId });
  if (!first) throw failure;
  const result = await deliver(workspace, later.at(-1) ?? first, options.receipt);
  const { findingCount, runId: firstId } = first.receipt;
  const repairedAfter = { findingCount, receipt: workspace.home.receiptLocation(dataset, firstId) };
  return { ...result, spentUsd: await spentUsd(), ...(later.length > 0 && { repairedAfter }) };
}

/** Of each audit that the run concluded. Each but the first follows a repair. */
async function reportsOf(
  { home }: Workspace,
  { dataset, runId }: Pick<RunState, 'dataset' | 'runId'>,
): Promise<AuditReport[]> {
  const reports: AuditReport[] = [];
  for (;;) {
    const folder = await RunFolder.open(home, 'audit', { dataset, runId, pass: reports.length });
    const run = await folder.find<AuditRun>(AUDIT_RUN);
    const report = run && (await storedReport(await home.booksOf(dataset), run));
    if (!report) return reports;
    reports.push(report);
  }
}

export async function sealRemotely(
  workspace: Workspace,
  name: string,
  options: RemoteSealOptions,
): Promise<SealReport> {
  const request = {
    dataset: await chooseDataset(workspace, name),
    audit: false,
    relocate: options.relocate,
    budget: options.budget,
  };
  const { folder, failure } = await follow(workspace, 'seal', request, options);
  const report = await folder.find<SealReport>(SEAL_REPORT);
  if (!report) throw failure;
  return report;
}
