/** The alarms and the dashboard, in the form that CloudWatch takes. */
import { auditedIn, type Deployment, stateMachineArnOf } from '../../../layers/app/deployed/description/deployment';
import { Names } from '../../../layers/app/deployed/description/names';
import {
  alarmsFor,
  type AlarmSpec,
  graphRowsFor,
  type GraphSpec,
  type Watched,
} from '../../../layers/app/deployed/description/monitoring';
import { arnOf } from '../../../layers/cloud/aws/arn';

function watchedIn(deployment: Deployment): Watched {
  const datasets = auditedIn(deployment).map(({ name }) => name);
  return {
    names: new Names(deployment.name),
    place: deployment,
    stateMachineArn: stateMachineArnOf(deployment),
    datasets,
  };
}

export function alarmsOf(deployment: Deployment): Record<string, AlarmSpec> {
  return Object.fromEntries(alarmsFor(watchedIn(deployment)).map((alarm) => [`${deployment.name}-${alarm.id}`, alarm]));
}

function graphOf({ title, lines }: GraphSpec, region: string): object {
  const metrics = lines.map(({ namespace, metric, dimensions, statistic }) => [
    ...[namespace, metric, ...Object.entries(dimensions).sort().flat()],
    { label: dimensions.Dataset, stat: statistic },
  ]);
  const view = { view: 'timeSeries', region, period: 3600, yAxis: { left: { min: 0 } } };
  return { type: 'metric', width: 8, height: 6, properties: { title, metrics, ...view } };
}

export function dashboardOf(deployment: Deployment): string {
  const alarms = Object.keys(alarmsOf(deployment)).map((name) => arnOf(deployment, 'cloudwatch', `alarm:${name}`));
  const widgets = [
    { type: 'alarm', width: 24, height: 3, properties: { title: 'Alarms', alarms } },
    ...graphRowsFor(watchedIn(deployment)).flatMap((row) => row.map((graph) => graphOf(graph, deployment.region))),
  ];
  return JSON.stringify({ start: '-P30D', widgets });
}
