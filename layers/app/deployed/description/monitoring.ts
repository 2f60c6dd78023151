/** The alarms and the dashboard, as both CDK and Terraform declare them. Findings have an alert of their own. */
import type { AwsPlace } from '../../../cloud/aws/arn';
import { exportOf } from './address';
import type { Names } from './names';

/** The lowest value of the Verdict metric at which something planned was not proved. */
const INCOMPLETE = 2;
export const BUDGET_ALARM_PERCENT = 80;
const USUAL_PERIOD_SECONDS = 300;
/** Holds a report of the hourly watchdog, however the two are aligned. */
const WATCHDOG_PERIOD_SECONDS = 7200;
const UNFINISHED = { failed: 'ExecutionsFailed', 'timed-out': 'ExecutionsTimedOut', aborted: 'ExecutionsAborted' };

export const RUNBOOK = "SafeAudit's docs/runbook.md has the steps, and says how to get the command.";

export interface Watched {
  readonly names: Names;
  readonly place: AwsPlace;
  readonly stateMachineArn: string;
  readonly datasets: readonly string[];
}

export interface MetricSpec {
  readonly namespace: string;
  readonly metric: string;
  readonly dimensions: Readonly<Record<string, string>>;
  readonly statistic: 'Maximum' | 'Sum';
}

export interface AlarmSpec extends MetricSpec {
  /** Its name is the deployment's, a hyphen, and this. */
  readonly id: string;
  readonly description: string;
  readonly periodSeconds: number;
  readonly threshold: number;
  /** Whether it also speaks up when reports have come and then stopped. Others clear once the event has passed. */
  readonly missesSilence: boolean;
}

export interface GraphSpec {
  readonly title: string;
  readonly lines: readonly MetricSpec[];
}

function ownMetric({ names }: Watched, metric: string, Dataset?: string): MetricSpec {
  const dimensions = { service: 'auditor', ...(Dataset !== undefined && { Dataset }) };
  const statistic = metric === 'BytesProved' ? 'Sum' : 'Maximum';
  return { namespace: names.metricsNamespace, metric, dimensions, statistic };
}

function runMetric({ stateMachineArn }: Watched, metric: string): MetricSpec {
  return { namespace: 'AWS/States', metric, dimensions: { StateMachineArn: stateMachineArn }, statistic: 'Sum' };
}

export function alarmsFor(watched: Watched): AlarmSpec[] {
  const { names, place, datasets } = watched;
  const alarm = (
    id: string,
    metric: MetricSpec,
    meaning: string,
    command: string,
    changes?: Partial<AlarmSpec>,
  ): AlarmSpec => {
    const commands = `${exportOf({ ...place, name: names.deployment })}; safeaudit ${command}`;
    const usual = { periodSeconds: USUAL_PERIOD_SECONDS, threshold: 1, missesSilence: false };
    return { id, ...metric, description: `${meaning} ${RUNBOOK} Start with: ${commands}`, ...usual, ...changes };
  };
  const dimensions = { QueueName: names.deadLetterQueue };
  return [
    alarm(
      'overdue',
      ownMetric(watched, 'OverdueDatasets'),
      'A scheduled audit has not happened, or the hourly check for that has stopped.',
      'doctor',
      { periodSeconds: WATCHDOG_PERIOD_SECONDS, missesSilence: true },
    ),
    alarm(
      'budget',
      ownMetric(watched, 'BudgetUsedPercent'),
      `A dataset has used ${BUDGET_ALARM_PERCENT}% of its monthly budget. Its audits stop when the rest cannot pay for them.`,
      'doctor',
      { periodSeconds: WATCHDOG_PERIOD_SECONDS, threshold: BUDGET_ALARM_PERCENT },
    ),
    ...Object.entries(UNFINISHED).map(([how, metric]) =>
      alarm(`run-${how}`, runMetric(watched, metric), `A run ended as ${how}.`, 'doctor'),
    ),
    alarm(
      'dead-letters',
      { namespace: 'AWS/SQS', metric: 'ApproximateNumberOfMessagesVisible', dimensions, statistic: 'Maximum' },
      'Uploads could not be sealed, or the hourly check or the monthly report failed.',
      'doctor',
    ),
    ...datasets.map((dataset) =>
      alarm(
        `inconclusive-${dataset}`,
        ownMetric(watched, 'Verdict', dataset),
        `An audit of ${dataset} could not prove all that it planned to.`,
        `audit ${dataset} --remote`,
        { threshold: INCOMPLETE },
      ),
    ),
  ];
}

/** The dashboard's rows below its alarms: audits, then costs. A line is labelled with its `Dataset`, if it has one. */
export function graphRowsFor(watched: Watched): GraphSpec[][] {
  const byDataset = (metric: string, title: string): GraphSpec => ({
    title,
    lines: watched.datasets.toSorted().map((dataset) => ownMetric(watched, metric, dataset)),
  });
  const ends = ['ExecutionsSucceeded', ...Object.values(UNFINISHED)];
  return [
    [
      byDataset('Verdict', 'Verdict: 0 intact, 1 damaged, 2 damaged and incomplete, 3 inconclusive'),
      byDataset('OpenFindings', 'Open findings'),
      byDataset('OldestProofAgeHours', 'Age of the oldest proof, hours'),
      byDataset('BytesProved', 'Bytes proved'),
      byDataset('UnsealedObjects', 'Objects waiting to be sealed'),
      { title: 'Runs', lines: ends.map((metric) => runMetric(watched, metric)) },
    ],
    [
      byDataset('SpendUsd', "The month's runs so far, estimated US dollars"),
      { title: 'The fullest monthly budget, percent used', lines: [ownMetric(watched, 'BudgetUsedPercent')] },
    ],
  ];
}
