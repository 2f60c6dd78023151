/** Alarms for everything that stops an audit from giving an answer, and a dashboard. */
import { Duration } from 'aws-cdk-lib';
import { AlarmStatusWidget, Dashboard, GraphWidget, Metric, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import {
  alarmsFor,
  graphRowsFor,
  type GraphSpec,
  type MetricSpec,
  type Watched,
} from '../../layers/app/deployed/description/monitoring';

export class Monitoring extends Construct {
  constructor(scope: Construct, id: string, { topic, ...watched }: Watched & { readonly topic: ITopic }) {
    super(scope, id);
    const { deployment } = watched.names;
    const alarms = alarmsFor(watched).map((spec) => {
      const metric = metricOf(spec).with({ period: Duration.seconds(spec.periodSeconds) });
      const alarm = metric.createAlarm(this, spec.id, {
        alarmName: `${deployment}-${spec.id}`,
        alarmDescription: spec.description,
        threshold: spec.threshold,
        evaluationPeriods: 1,
        treatMissingData: spec.missesSilence ? TreatMissingData.MISSING : TreatMissingData.NOT_BREACHING,
      });
      alarm.addAlarmAction(new SnsAction(topic));
      // An alarm starts out short of data, so this is silent until reports have come and then stopped.
      if (spec.missesSilence) alarm.addInsufficientDataAction(new SnsAction(topic));
      return alarm;
    });
    new Dashboard(this, 'Dashboard', {
      dashboardName: deployment,
      defaultInterval: Duration.days(30),
      widgets: [
        [new AlarmStatusWidget({ title: 'Alarms', alarms, width: 24 })],
        ...graphRowsFor(watched).map((row) => row.map(graphOf)),
      ],
    });
  }
}

function metricOf({ namespace, metric: metricName, dimensions: dimensionsMap, statistic }: MetricSpec): Metric {
  return new Metric({ namespace, metricName, dimensionsMap, statistic });
}

function graphOf({ title, lines }: GraphSpec): GraphWidget {
  const left = lines.map((line) => metricOf(line).with({ label: line.dimensions.Dataset }));
  return new GraphWidget({ title, left, width: 8, period: Duration.hours(1), leftYAxis: { min: 0 } });
}
