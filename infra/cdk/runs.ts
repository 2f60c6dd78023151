/** The state machine, and the rules that start it. */
import { Validations } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { SfnStateMachine } from 'aws-cdk-lib/aws-events-targets';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { DefinitionBody, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { ACCESS } from '../../layers/app/deployed/description/access';
import { definitionOf } from '../../layers/app/deployed/description/definition';
import type { Names } from '../../layers/app/deployed/description/names';
import { arnOf } from '../../layers/cloud/aws/arn';
import { type Folder, grantAccess } from './access';
import type { Dataset } from './datasets';
import { placeOf } from './places';
import { NamedRole } from './roles';

interface RunsProps {
  readonly names: Names;
  readonly home: Folder;
  readonly sealer: IFunction;
  readonly auditor: IFunction;
  readonly repairer?: IFunction;
  readonly concurrency: number;
  readonly datasets: readonly Dataset[];
}

export class Runs extends Construct {
  readonly stateMachine: StateMachine;

  constructor(
    scope: Construct,
    id: string,
    { names, home, sealer, auditor, repairer, concurrency, datasets }: RunsProps,
  ) {
    super(scope, id);
    const place = placeOf(this);
    const role = new NamedRole(this, 'Role', names.stateMachine, 'states');
    role.explainWildcards('Manifests and executions are granted by prefix.');
    const steps = {
      sealer: sealer.functionArn,
      auditor: auditor.functionArn,
      ...(repairer && { repairer: repairer.functionArn }),
    };
    role.allow(['lambda:InvokeFunction'], Object.values(steps));
    grantAccess(role, home, ACCESS.stateMachine.home);
    // A Distributed Map runs each item as an execution of this same state machine.
    role.allow(['states:StartExecution'], [arnOf(place, 'states', `stateMachine:${names.stateMachine}`)]);
    const executions = [':*', '/*'].map((end) => arnOf(place, 'states', `execution:${names.stateMachine}${end}`));
    role.allow(['states:DescribeExecution', 'states:StopExecution'], executions);

    this.stateMachine = new StateMachine(this, 'StateMachine', {
      stateMachineName: names.stateMachine,
      definitionBody: DefinitionBody.fromString(definitionOf({ partition: place.partition, concurrency, ...steps })),
      tracingEnabled: true,
      role,
    });
    Validations.of(this.stateMachine).acknowledge({
      id: 'AwsSolutions-SF1',
      reason: 'Step Functions keeps every history for 90 days. A copy in logs needs log delivery rights on "*".',
    });

    let scheduler: NamedRole | undefined;
    for (const { name, config } of datasets) {
      const { schedule } = config;
      if (!schedule) continue;
      scheduler ??= new NamedRole(this, 'Scheduler', names.scheduler, 'events');
      new Rule(this, `Schedule-${name}`, {
        ruleName: names.scheduleRule(name),
        description: `Starts the runs of the dataset "${name}"`,
        schedule: Schedule.expression(schedule.expression),
        targets: [new SfnStateMachine(this.stateMachine, { role: scheduler })],
      });
    }
  }
}
