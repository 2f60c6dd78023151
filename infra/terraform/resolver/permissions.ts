/** Every role of a deployment, in whichever account, and what it may do. */
import { ACCESS, admitting, bucketGrants, keyGrant } from '../../../layers/app/deployed/description/access';
import {
  auditedIn,
  type Deployment,
  keyOfBucket,
  stateMachineArnOf,
} from '../../../layers/app/deployed/description/deployment';
import { Names } from '../../../layers/app/deployed/description/names';
import type { Use } from '../../../layers/app/deployed/description/optional-uses';
import { arnOf, type AwsPlace } from '../../../layers/cloud/aws/arn';
import { type Handler, stepArnsOf } from './handlers';
import { allow, folderAt, iamArn, type Statement } from './statements';

const SEND_TRACES = ['xray:PutTraceSegments', 'xray:PutTelemetryRecords'];

export interface Role {
  readonly name: string;
  readonly place: AwsPlace;
  readonly service: 'lambda' | 'states' | 'events';
  readonly uses: readonly Use[];
  readonly statements: readonly Statement[];
}

export function isElsewhere(site: AwsPlace, deployment: Deployment): boolean {
  return site.account !== deployment.account || site.region !== deployment.region;
}

export function statementsOf(deployment: Deployment, role: Role): Statement[] {
  const ofFolders = role.uses.flatMap(({ location, access, keys = [] }) => {
    const { bucket, arn, prefix } = folderAt(deployment, location);
    const ofKeys = [keyOfBucket(deployment, bucket), ...keys].flatMap((key) => (key ? keyGrant(access, key) : []));
    return [...bucketGrants(arn, prefix, access), ...ofKeys];
  });
  return [...role.statements, ...ofFolders];
}

/** What the policy of one of our own buckets must say for the roles of other accounts. */
export function admissionsTo(bucket: string, owner: AwsPlace, roles: readonly Role[]): Statement[] {
  return roles
    .filter(({ place }) => place.account !== owner.account)
    .flatMap(({ name, place, uses }) =>
      uses.flatMap(({ location, access }) => {
        const folder = folderAt(owner, location);
        const grants = folder.bucket === bucket ? bucketGrants(folder.arn, folder.prefix, access) : [];
        return grants.map((grant) => admitting(iamArn(place, `role/${name}`), grant));
      }),
    );
}

function functionRole({ name, place, parameterPath, uses, statements }: Handler): Role {
  const parameters = parameterPath && arnOf(place, 'ssm', `parameter${parameterPath}`);
  const usual = [
    allow(['logs:CreateLogStream', 'logs:PutLogEvents'], arnOf(place, 'logs', `log-group:/aws/lambda/${name}:*`)),
    ...(parameters ? [allow(['ssm:GetParameter', 'ssm:GetParametersByPath'], parameters, `${parameters}/*`)] : []),
    allow(SEND_TRACES, '*'),
  ];
  return { name, place, service: 'lambda', uses, statements: [...usual, ...statements] };
}

function eventsRole(name: string, place: AwsPlace, statement: Statement): Role {
  return { name, place, service: 'events', uses: [], statements: [statement] };
}

export function rolesOf(deployment: Deployment, handlers: readonly Handler[]): Role[] {
  const { home, sites } = deployment;
  const names = new Names(deployment.name);
  const executions = arnOf(deployment, 'states', `execution:${names.stateMachine}`);
  const start = allow(['states:StartExecution'], stateMachineArnOf(deployment));
  const forward = allow(['events:PutEvents'], arnOf(deployment, 'events', `event-bus/${names.uploads}`));
  const stateMachine: Role = {
    name: names.stateMachine,
    place: deployment,
    service: 'states',
    uses: [{ location: home, access: ACCESS.stateMachine.home }],
    statements: [
      allow(['lambda:InvokeFunction'], ...Object.values(stepArnsOf(handlers))),
      // A Distributed Map runs each item as an execution of this same state machine.
      start,
      allow(['states:DescribeExecution', 'states:StopExecution'], `${executions}:*`, `${executions}/*`),
      allow([...SEND_TRACES, 'xray:GetSamplingRules', 'xray:GetSamplingTargets'], '*'),
    ],
  };
  const isScheduled = auditedIn(deployment).some(({ schedule }) => schedule);
  return [
    ...handlers.map(functionRole),
    stateMachine,
    ...(isScheduled ? [eventsRole(names.scheduler, deployment, start)] : []),
    ...sites
      .filter((site) => isElsewhere(site, deployment))
      .map((site) => eventsRole(names.forwarder(site.name), site, forward)),
  ];
}
