/** What `doctor` tells someone whom an alarm has woken: which runs failed and why, and what has stopped. */
import { z } from 'zod';
import { isoTime } from '../../../base/codec';
import { messageOf } from '../../../base/errors';
import { plural } from '../../../base/text';
import { HOUR_MS } from '../../../base/time';
import { isRuleEnabled, type PastExecution, queueBacklog, recentExecutions } from '../../../cloud/aws/activity';
import type { Examination, Observation } from '../../examination';
import { requireDeployment, type Workspace } from '../../workspace';
import { monthSoFar } from '../costs/spending';
import { auditedIn, type Deployment, stateMachineArnOf } from '../description/deployment';
import { BUDGET_ALARM_PERCENT } from '../description/monitoring';
import { Names } from '../description/names';
import { messageIn } from '../runs/state';
import { overdueDatasets } from '../runs/watchdog';

const LOOK_BACK_HOURS = 24;
const RUNS_OF_EACH_STATUS = 10;
const ENDINGS = { FAILED: 'failed', TIMED_OUT: 'timed out', ABORTED: 'was aborted' } as const;

/** A command names its dataset, and a schedule only its rule. */
const inputSchema = z.object({ dataset: z.string().optional(), resources: z.array(z.string()).optional() }).catch({});

export async function activityChecks(workspace: Workspace): Promise<Examination[]> {
  const deployment = requireDeployment(workspace);
  const names = new Names(deployment.name);
  const scheduled = auditedIn(deployment).filter(({ schedule }) => schedule);
  return [
    ...(await runChecks(deployment, workspace.now()).catch((error: unknown) => [
      seen('runs', ['warning', messageOf(error)]),
    ])),
    ...scheduled.map(({ name }) => ruleCheck(`${name}: schedule`, deployment, names.scheduleRule(name))),
    overdueCheck(workspace),
    budgetsCheck(workspace),
    ruleCheck('hourly check', deployment, names.watchdogRule),
    deadLettersCheck(deployment, names.deadLetterQueue),
  ];
}

function seen(subject: string, observation: Observation): Examination {
  return { subject, look: () => Promise.resolve(observation) };
}

function subjectOf(deployment: Deployment, { input }: PastExecution): string {
  const { dataset, resources } = inputSchema.parse(JSON.parse(input));
  const names = new Names(deployment.name);
  const rule = resources?.[0]?.split('/').at(-1);
  const name = dataset ?? auditedIn(deployment).find((each) => names.scheduleRule(each.name) === rule)?.name;
  return name === undefined ? 'runs' : `${name}: runs`;
}

async function runChecks(deployment: Deployment, nowMs: number): Promise<Examination[]> {
  const recent = (status: PastExecution['status']): Promise<PastExecution[]> =>
    recentExecutions(stateMachineArnOf(deployment), status, nowMs - LOOK_BACK_HOURS * HOUR_MS, RUNS_OF_EACH_STATUS);
  const checks = new Map<string, Examination>();
  for (const [status, ending] of Object.entries(ENDINGS)) {
    for (const run of await recent(status as keyof typeof ENDINGS)) {
      const [subject, why] = [subjectOf(deployment, run), run.cause ? `: ${messageIn(run.cause)}` : '.'];
      // A lasting fault fails every run alike, and the newest comes first.
      const kind = [subject, ending, why].join();
      const message = `one ${ending} at ${isoTime(run.endedMs ?? run.startedMs)}${why} (${run.arn})`;
      if (!checks.has(kind)) checks.set(kind, seen(subject, ['warning', message]));
    }
  }
  if (checks.size === 0) checks.set('none', seen('runs', ['ok', `none has failed in ${LOOK_BACK_HOURS} hours`]));
  const running = (await recent('RUNNING')).map((run) =>
    seen(subjectOf(deployment, run), [
      'ok',
      `one has been at work since ${isoTime(run.startedMs)}. Only if it is stuck: aws stepfunctions stop-execution --region ${deployment.region} --execution-arn ${run.arn}`,
    ]),
  );
  return [...checks.values(), ...running];
}

function ruleCheck(subject: string, { region }: Deployment, rule: string): Examination {
  async function look(): Promise<Observation> {
    const isEnabled = await isRuleEnabled(region, rule);
    if (isEnabled) return ['ok', `the rule ${rule} is enabled`];
    return isEnabled === undefined
      ? ['problem', `the rule ${rule} does not exist. Deploy again; if it was deleted by hand, destroy the stack first`]
      : ['problem', `the rule ${rule} is disabled. Run: aws events enable-rule --region ${region} --name ${rule}`];
  }
  return { subject, ifItFails: 'warning', look };
}

function overdueCheck(workspace: Workspace): Examination {
  async function look(): Promise<Observation> {
    const overdue = await overdueDatasets(workspace);
    if (overdue.length === 0) return ['ok', 'none is overdue'];
    return ['warning', `overdue for ${overdue.join(', ')}. Run: safeaudit audit ${overdue[0]} --remote`];
  }
  return { subject: 'audits', ifItFails: 'warning', look };
}

function budgetsCheck(workspace: Workspace): Examination {
  async function look(): Promise<Observation> {
    const nearlySpent = (await monthSoFar(workspace))
      .filter(({ budgetUsedPercent }) => budgetUsedPercent >= BUDGET_ALARM_PERCENT)
      .map(({ dataset, budgetUsedPercent }) => `${dataset} has used ${Math.floor(budgetUsedPercent)}%`);
    return nearlySpent.length === 0
      ? ['ok', `none has used ${BUDGET_ALARM_PERCENT}% of this month's`]
      : ['warning', `${nearlySpent.join(', ')} of this month's. See what for: safeaudit report`];
  }
  return { subject: 'budgets', ifItFails: 'warning', look };
}

function deadLettersCheck({ region }: Deployment, queue: string): Examination {
  async function look(): Promise<Observation> {
    const { url, messages } = await queueBacklog(region, queue);
    if (messages === 0) return ['ok', `${queue} is empty`];
    const command = (verb: string): string => `aws sqs ${verb} --region ${region} --queue-url ${url}`;
    return [
      'warning',
      `${queue} holds ${plural(messages, 'message')}. Read one: ${command('receive-message')}   When the cause is fixed: ${command('purge-queue')}`,
    ];
  }
  return { subject: 'dead letters', ifItFails: 'warning', look };
}
