/** Every Lambda function of a deployment, in whichever account. The module makes one, with its role, for each entry. */
import {
  ACCESS,
  type Access,
  emailGrant,
  objectArns,
  PRIVATE_IN_HOME,
  proverGrants,
  secretGrant,
} from '../../../layers/app/deployed/description/access';
import type { StepArns } from '../../../layers/app/deployed/description/definition';
import { type DeployedGroup, type Deployment, senderOf } from '../../../layers/app/deployed/description/deployment';
import { Names } from '../../../layers/app/deployed/description/names';
import {
  keyManagerUses,
  mergerNeeds,
  type Needs,
  needsOf,
  repairerNeeds,
  type Use,
  vaultNeedsAt,
} from '../../../layers/app/deployed/description/optional-uses';
import type { Site } from '../../../layers/app/deployed/description/reach';
import type { DatasetConfig } from '../../../layers/app/settings/config';
import { arnOf, type AwsPlace } from '../../../layers/cloud/aws/arn';
import type { FUNCTION_MB } from '../../../layers/cost/shapes';
import { prefixWithin } from '../../../layers/storage/location';
import { allow, folderAt, type Statement } from './statements';

const QUEUE_FACTS = ['sqs:GetQueueAttributes', 'sqs:GetQueueUrl'];
const TAKE_MESSAGES = ['sqs:ReceiveMessage', 'sqs:ChangeMessageVisibility', 'sqs:DeleteMessage', ...QUEUE_FACTS];

/** Its role may also write its log, and read the parameters below `parameterPath`. */
export interface Handler {
  /** Names its bundle. */
  readonly kind: keyof typeof FUNCTION_MB;
  readonly name: string;
  readonly place: AwsPlace;
  readonly parameterPath?: string;
  readonly environment?: Readonly<Record<string, string>>;
  readonly uses: readonly Use[];
  readonly statements: readonly Statement[];
  /** The state machine calls it. */
  readonly isStep?: boolean;
  /** It may publish to the alert topic. */
  readonly alerts?: boolean;
  /** The queue that takes the asynchronous calls which it failed. */
  readonly failuresQueue?: string;
  /** The name of a policy that lets its holder call it, and nothing else. */
  readonly callersPolicy?: string;
}

type Rights = Pick<Handler, 'uses' | 'statements'>;

function rightsTo(place: AwsPlace, ...needs: Needs[]): Rights {
  return {
    uses: needs.flatMap(({ uses }) => uses),
    statements: needs.flatMap(({ secrets }) => secrets.map((secret) => secretGrant(place, secret))),
  };
}

function ofDatasets(datasets: Deployment['datasets'], access: Record<'data' | 'tags', Access>): Needs {
  const { uses, secrets } = needsOf(datasets, access.data);
  return { uses: [...uses, ...datasets.map(({ tagStore }) => ({ location: tagStore, access: access.tags }))], secrets };
}

function proverOf(deployment: Deployment, names: Names, site: Site): Handler {
  const { home } = deployment;
  const datasets = deployment.datasets.filter((dataset) => dataset.site === site);
  const { uses, statements } = rightsTo(site, ofDatasets(datasets, ACCESS.prover), vaultNeedsAt(deployment, site));
  const { arn, prefix } = folderAt(deployment, home);
  // Reading a dataset would otherwise include a home that lies within it.
  const keepOut: Statement = {
    ...allow(['s3:GetObject'], ...objectArns(arn, prefix, PRIVATE_IN_HOME)),
    Effect: 'Deny',
  };
  const holdsHome = datasets.some((each) => !each.credentialsSecret && prefixWithin(each.location, home) !== undefined);
  return {
    kind: 'prover',
    name: names.prover(site.name),
    place: site,
    parameterPath: names.siteParameters(site.name),
    uses: [{ location: home, access: ACCESS.prover.home }, ...uses],
    statements: holdsHome ? [...statements, keepOut] : statements,
  };
}

/** A function of the audit side, which holds one of the secrets and works in the home. */
function trusted(deployment: Deployment, secret: string, own: Omit<Handler, 'place' | 'parameterPath'>): Handler {
  const { datasetParameters, settingsParameter } = new Names(deployment.name);
  const keyManagers = deployment.groups.length;
  const readSettings = allow(['ssm:GetParameter'], arnOf(deployment, 'ssm', `parameter${settingsParameter}`));
  return {
    ...own,
    place: deployment,
    parameterPath: datasetParameters,
    environment: {
      SAFEAUDIT_SECRET: secret,
      SAFEAUDIT_SETTINGS: settingsParameter,
      ...(keyManagers > 0 && { SAFEAUDIT_KEY_MANAGERS: String(keyManagers) }),
      ...own.environment,
    },
    statements: [readSettings, secretGrant(deployment, secret), ...own.statements],
  };
}

function sealerOf(deployment: Deployment, names: Names): Handler {
  const sealed = deployment.datasets.filter(({ isVolume }) => !isVolume);
  const { uses, statements } = rightsTo(deployment, ofDatasets(sealed, ACCESS.sealer));
  return trusted(deployment, deployment.secrets.owner, {
    kind: 'sealer',
    name: names.sealer,
    isStep: true,
    uses: [{ location: deployment.home, access: ACCESS.sealer.home }, ...uses],
    statements: [...statements, allow(TAKE_MESSAGES, arnOf(deployment, 'sqs', names.uploads))],
  });
}

function auditorOf(deployment: Deployment, names: Names, datasets: readonly DatasetConfig[]): Handler {
  const topicArn = arnOf(deployment, 'sns', names.alertTopic);
  const sender = senderOf(deployment.settings);
  return trusted(deployment, deployment.secrets.auditor, {
    kind: 'auditor',
    name: names.auditor,
    isStep: true,
    alerts: true,
    failuresQueue: names.deadLetterQueue,
    environment: { SAFEAUDIT_TOPIC: topicArn },
    uses: [{ location: deployment.home, access: ACCESS.auditor.home }],
    statements: [
      ...datasets.flatMap((dataset) => proverGrants(deployment, dataset)),
      ...(sender ? [emailGrant(deployment, sender)] : []),
      allow(['states:DescribeExecution'], arnOf(deployment, 'states', `execution:${names.stateMachine}:*`)),
      allow(['sns:Publish'], topicArn),
      allow(['sqs:SendMessage', ...QUEUE_FACTS], arnOf(deployment, 'sqs', names.deadLetterQueue)),
    ],
  });
}

function repairerOf(deployment: Deployment, names: Names): Handler[] {
  const needs = repairerNeeds(deployment);
  if (!needs) return [];
  const own = { kind: 'repairer', name: names.repairer, isStep: true, ...rightsTo(deployment, needs) } as const;
  return [trusted(deployment, deployment.secrets.owner, own)];
}

function mergerOf(deployment: Deployment, names: Names, site: Site): Handler[] {
  const needs = mergerNeeds(deployment, site);
  if (!needs) return [];
  const parameterPath = names.siteParameters(site.name);
  return [{ kind: 'merger', name: names.merger(site.name), place: site, parameterPath, ...rightsTo(site, needs) }];
}

function keyManagerOf(deployment: Deployment, names: Names, group: DeployedGroup): Handler {
  const secret = names.groupSecret(group.name);
  return {
    kind: 'key-manager',
    name: names.keyManager(group.name),
    place: deployment,
    environment: { SAFEAUDIT_SECRET: secret },
    uses: keyManagerUses(deployment, group),
    statements: [secretGrant(deployment, secret)],
    callersPolicy: names.administratorPolicy(group.name),
  };
}

/** `datasets` are what the functions will read from their parameters. */
export function handlersOf(deployment: Deployment, datasets: readonly DatasetConfig[]): Handler[] {
  const names = new Names(deployment.name);
  return [
    sealerOf(deployment, names),
    auditorOf(deployment, names, datasets),
    ...deployment.sites.map((site) => proverOf(deployment, names, site)),
    ...repairerOf(deployment, names),
    ...deployment.sites.flatMap((site) => mergerOf(deployment, names, site)),
    ...deployment.groups.map((group) => keyManagerOf(deployment, names, group)),
  ];
}

export function functionArnOf({ name, place }: Handler): string {
  return arnOf(place, 'lambda', `function:${name}`);
}

/** The ARN of each function that the state machine calls, by its kind. */
export function stepArnsOf(handlers: readonly Handler[]): StepArns {
  const steps = handlers.filter(({ isStep }) => isStep);
  return Object.fromEntries(steps.map((step) => [step.kind, functionArnOf(step)])) as StepArns;
}
