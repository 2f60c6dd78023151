/** Starts runs, challenges provers, and reports. It can read no data. */
import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { parse } from '@aws-lambda-powertools/parser';
import { z } from 'zod';
import { metered } from '../../layers/app/costs/metering';
import { writeMonthlyReport } from '../../layers/app/deployed/costs/monthly-report';
import { monthSoFar } from '../../layers/app/deployed/costs/spending';
import { Names } from '../../layers/app/deployed/description/names';
import { alertOf, metricsOf } from '../../layers/app/deployed/runs/alert';
import {
  abortAudit,
  advanceAudit,
  type AuditAdvance,
  beginRun,
  stepAudit,
} from '../../layers/app/deployed/runs/audit-run';
import {
  type RunRequest,
  runRequestSchema,
  type RunState,
  stateSchema,
  stepEventSchema,
} from '../../layers/app/deployed/runs/state';
import { noteScheduled, overdueDatasets } from '../../layers/app/deployed/runs/watchdog';
import type { Workspace } from '../../layers/app/workspace';
import { SafeAuditError } from '../../layers/base/errors';
import { placeOfArn } from '../../layers/cloud/aws/arn';
import { Executions } from '../../layers/cloud/aws/executions';
import { publish } from '../../layers/cloud/aws/topic';
import { label, logger, observed, setting, workspaceFor } from './runtime';
import { keyringOf } from './secret';

const scheduledSchema = z.object({
  'detail-type': z.literal('Scheduled Event'),
  resources: z.array(z.string()).min(1),
  time: z.iso.datetime().optional(),
});
type Scheduled = z.output<typeof scheduledSchema>;

const eventSchema = z.union([
  stepEventSchema,
  z.object({ action: z.literal('begin'), execution: z.string(), input: z.union([scheduledSchema, runRequestSchema]) }),
  z.object({ action: z.enum(['advance', 'abort']), state: stateSchema }),
  scheduledSchema.transform((fired) => ({ action: 'upkeep' as const, fired })),
]);

function names(): Names {
  return new Names(setting('SAFEAUDIT_NAME'));
}

function open(dataset: string | undefined): Promise<Workspace> {
  return workspaceFor(dataset, { keyring: keyringOf('auditor') });
}

function emit(values: Partial<Record<string, number>>, dataset?: string): void {
  const metrics = new Metrics({ namespace: names().metricsNamespace });
  if (dataset !== undefined) metrics.addDimension('Dataset', dataset);
  for (const [name, value] of Object.entries(values))
    metrics.addMetric(name, name.startsWith('Bytes') ? MetricUnit.Bytes : MetricUnit.Count, value!);
  metrics.publishStoredMetrics();
}

function ruleOf({ resources }: Scheduled): string | undefined {
  return resources[0]!.split('/').at(-1);
}

async function requestOf(fired: Scheduled): Promise<RunRequest> {
  const rule = ruleOf(fired);
  const dataset = Object.keys((await open(undefined)).config.datasets).find(
    (name) => names().scheduleRule(name) === rule,
  );
  if (dataset !== undefined) return { dataset };
  throw new SafeAuditError('usage', `The rule ${rule} belongs to no dataset of this deployment. Deploy again.`);
}

async function begin(execution: string, request: RunRequest): Promise<RunState> {
  const executions = new Executions();
  // A home outlives a deployment's name, and this role may look only at its own state machine.
  const ours = execution.slice(0, execution.lastIndexOf(':') + 1);
  const isRunning = async (other: string): Promise<boolean> =>
    other.startsWith(ours) && (await executions.describe(other)).isRunning;
  const state = await beginRun(await open(request.dataset), request, execution, isRunning);
  label({ ...state, action: 'begin' });
  if (state.busyWith) logger.warn('Skipped, as another run is at work on this dataset', { execution: state.busyWith });
  return state;
}

async function announce({ home }: Workspace, advance: AuditAdvance): Promise<RunState> {
  const { state, report } = advance;
  if (!report) return state;
  const { dataset, runId, verdict, findingCount, problems } = report.receipt;
  const receipt = home.receiptLocation(dataset, runId);
  logger.info('The audit has concluded', { verdict, findingCount, problems, receipt });
  emit(metricsOf(report), dataset);
  // Last, so that nothing after it can fail and have it sent twice.
  const topic = setting('SAFEAUDIT_TOPIC');
  const address = { ...placeOfArn(topic), name: names().deployment };
  const alert = alertOf(report, { receiptLocation: receipt, address }, advance);
  if (alert) await publish(topic, alert);
  return state;
}

async function watch(workspace: Workspace): Promise<void> {
  const overdue = await overdueDatasets(workspace);
  if (overdue.length > 0) logger.warn('Audits are overdue', { overdue });
  emit({ OverdueDatasets: overdue.length });
  const month = await monthSoFar(workspace);
  for (const { dataset, spendUsd } of month) emit({ SpendUsd: spendUsd }, dataset);
  emit({ BudgetUsedPercent: Math.max(0, ...month.map((each) => each.budgetUsedPercent)) });
  await noteScheduled(workspace);
}

async function report(workspace: Workspace, { time }: Scheduled): Promise<void> {
  const email = await writeMonthlyReport(workspace, time ? Date.parse(time) : workspace.now());
  // Loaded here, as every other call would only start more slowly for it.
  if (email) await (await import('./email')).send(email);
  logger.info('The monthly report is done', { sentTo: email?.to.length ?? 0 });
}

async function keepUp(fired: Scheduled): Promise<void> {
  const [kind, work] = ruleOf(fired) === names().reportRule ? ['report', report] : ['watch', watch];
  await metered(await open(undefined), kind, (workspace) => work(workspace, fired));
}

export const handler = observed(async (raw, deadlineMs) => {
  const event = parse(raw, undefined, eventSchema);
  if (event.action === 'upkeep') return keepUp(event.fired);
  if (event.action === 'begin')
    return begin(event.execution, 'resources' in event.input ? await requestOf(event.input) : event.input);
  const run = event.action === 'step' ? event : event.state;
  label({ ...run, action: event.action });
  const workspace = await open(run.dataset);
  if (event.action === 'step') return stepAudit(workspace, event, deadlineMs);
  return announce(workspace, await (event.action === 'abort' ? abortAudit : advanceAudit)(workspace, event.state));
});
