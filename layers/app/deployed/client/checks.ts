/** What `doctor` looks at in a deployment. */
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../../base/errors';
import { arnOf } from '../../../cloud/aws/arn';
import { bucketRegion } from '../../../cloud/aws/bucket-region';
import * as aws from '../../../cloud/aws/inspection';
import { Secrets } from '../../../cloud/aws/secrets';
import { splitBucketLocation } from '../../../storage/location';
import type { Examination, Observation } from '../../examination';
import { requireDeployment, type Workspace } from '../../workspace';
import {
  auditedIn,
  DEPLOY,
  type Deployment,
  stateMachineArnOf,
  UPLOAD_BATCHES_AT_ONCE,
} from '../description/deployment';
import { Names } from '../description/names';
import { missingFrom, type PolicyNeed, policyNeeds } from '../description/grants';
import type { DeployedDataset, DeployedVault } from '../description/reach';
import { activityChecks } from './activity-checks';

export async function deploymentChecks(workspace: Workspace): Promise<Examination[]> {
  const deployment = requireDeployment(workspace);
  const { account, region, isRecalled } = deployment;
  const names = new Names(deployment.name);
  const hasStack = aws.hasStateMachine(stateMachineArnOf(deployment));
  // Someone who may not look at the stack may still be allowed the rest.
  const isUp = await hasStack.catch(() => true);
  return [
    {
      subject: 'stack',
      look: async () =>
        (await hasStack)
          ? ['ok', `deployed in account ${account}, ${region}`]
          : ['problem', `not deployed in account ${account}, ${region}. ${DEPLOY}`],
    },
    ...(isUp ? [alertsCheck(deployment), ...(await activityChecks(workspace))] : []),
    ...(isUp && !isRecalled ? settingsChecks(deployment) : []),
    ...(isRecalled ? [] : [quotaCheck(deployment)]),
    homeRegionCheck(deployment),
    ...auditedIn(deployment).flatMap(({ name, parameter }) => tokenChecks(name, region, parameter)),
    ...deployment.datasets.flatMap((dataset) => bucketChecks(deployment, dataset)),
    ...deployment.vaults.flatMap((vault) => storeChecks(deployment, vault)),
    ...deployment.groups.map(({ name }) =>
      secretCheck(
        `${name}: key manager`,
        region,
        names.groupSecret(name),
        'Create the group, and run: safeaudit key push',
      ),
    ),
    ...policyNeeds(deployment).map(policyCheck),
  ];
}

function alertsCheck(deployment: Deployment): Examination {
  const topic = arnOf(deployment, 'sns', new Names(deployment.name).alertTopic);
  return {
    subject: 'alerts',
    look: async () =>
      (await aws.hasConfirmedSubscriber(topic))
        ? ['ok', `${topic} has a subscriber`]
        : ['warning', `nobody would be told of damage. Set alerts.email, and confirm the email that ${topic} sends.`],
  };
}

function quotaCheck({ region, concurrency }: Deployment): Examination {
  // Each shard takes an auditor and a prover. Uploads and the hourly check run beside them.
  const needed = 2 * concurrency + UPLOAD_BATCHES_AT_ONCE + 1;
  async function look(): Promise<Observation> {
    const quota = await aws.lambdaQuota(region);
    return quota >= needed
      ? ['ok', `${quota} functions may run at once`]
      : [
          'warning',
          `${quota} functions may run at once, and a run can need ${needed}. Lower aws.concurrency, or have Lambda's "Concurrent executions" quota raised.`,
        ];
  }
  return { subject: "Lambda's quota", ifItFails: 'warning', look };
}

function homeRegionCheck({ home, region }: Deployment): Examination {
  async function look(): Promise<Observation> {
    const found = await bucketRegion(home);
    if (found === undefined) return ['warning', `S3 does not say where ${home} is. It must be in ${region}.`];
    return found === region
      ? ['ok', `${home} is in ${region}`]
      : [
          'problem',
          `${home} is in ${found}, and Step Functions reads its plans only from ${region}. Set aws.region to ${found}, or use another home.`,
        ];
  }
  return { subject: "home's region", look };
}

function settingsChecks(deployment: Deployment): Examination[] {
  const { region, settings } = deployment;
  const names = new Names(deployment.name);
  return [
    settingsCheck('prices and reports', region, names.settingsParameter, settings),
    ...auditedIn(deployment).map(({ name, parameter }) =>
      settingsCheck(`${name}: settings`, region, `${names.datasetParameters}/${name}`, parameter),
    ),
  ];
}

function settingsCheck(subject: string, region: string, parameter: string, wanted: object): Examination {
  async function look(): Promise<Observation> {
    const deployed = await aws.parameterValue(region, parameter);
    return deployed !== undefined && isDeepStrictEqual(JSON.parse(deployed), JSON.parse(JSON.stringify(wanted)))
      ? ['ok', 'deployed as configured']
      : ['warning', `what is deployed differs from the configuration. ${DEPLOY}`];
  }
  return { subject, look };
}

function tokenChecks(subject: string, region: string, { tokenSecret }: { tokenSecret?: string }): Examination[] {
  return tokenSecret ? [secretCheck(`${subject}: token`, region, tokenSecret)] : [];
}

function storeChecks({ region }: Deployment, { name, stores }: DeployedVault): Examination[] {
  return stores.flatMap(({ credentialsSecret, parameter }, slot) => [
    ...tokenChecks(`${name}, store ${slot + 1}`, region, parameter),
    ...(credentialsSecret ? [secretCheck(`${name}, store ${slot + 1}: keys`, region, credentialsSecret)] : []),
  ]);
}

function secretCheck(
  subject: string,
  region: string,
  name: string,
  remedy = 'Create it in Secrets Manager.',
): Examination {
  return {
    subject,
    look: async () =>
      (await new Secrets(region).get(name)) === undefined
        ? ['problem', `the secret ${name} does not exist in ${region}. ${remedy}`]
        : ['ok', `the secret ${name} exists`],
  };
}

function bucketChecks(deployment: Deployment, dataset: DeployedDataset): Examination[] {
  const { name, create, credentialsSecret, isVolume } = dataset;
  if (credentialsSecret) return [secretCheck(`${name}: keys`, deployment.region, credentialsSecret)];
  if (create) return [];
  return [
    ...(isVolume ? [] : [eventsCheck(dataset)]),
    // Only the file says which keys were granted.
    ...(deployment.isRecalled ? [] : [encryptionCheck(deployment, dataset)]),
  ];
}

function eventsCheck({ name, site, location }: DeployedDataset): Examination {
  const { bucket } = splitBucketLocation(location);
  async function look(): Promise<Observation> {
    return (await aws.sendsEvents(site.region, bucket))
      ? ['ok', `${bucket} sends events, so new objects are sealed as they arrive`]
      : [
          'warning',
          `new objects wait for the scheduled run. To seal them sooner, turn on "Amazon EventBridge" in the properties of ${bucket}.`,
        ];
  }
  return { subject: `${name}: events`, ifItFails: 'warning', look };
}

function encryptionCheck({ account }: Deployment, { name, site, location, kmsKeys }: DeployedDataset): Examination {
  const { bucket } = splitBucketLocation(location);
  async function look(): Promise<Observation> {
    const key = await aws.defaultKmsKey(site.region, bucket);
    const isAwsKey = key?.endsWith('alias/aws/s3');
    if (isAwsKey && site.account !== account)
      return [
        'problem',
        `${bucket} encrypts with aws/s3, which the sealer cannot use from another account. Encrypt it with a key of your own.`,
      ];
    if (!key || isAwsKey || kmsKeys.some((arn) => arn.endsWith(key))) return ['ok', 'no key is missing from kmsKeys'];
    return [
      key.includes('alias/') ? 'warning' : 'problem',
      `${bucket} encrypts with ${key}. See that its ARN is in datasets.${name}.kmsKeys.`,
    ];
  }
  return { subject: `${name}: encryption`, ifItFails: 'warning', look };
}

function policyCheck({ kind, resource, region, statements: wanted }: PolicyNeed): Examination {
  async function look(): Promise<Observation> {
    try {
      const policy = await (kind === 'key' ? aws.keyPolicy(resource) : aws.bucketPolicy(region, resource));
      const missing = missingFrom(policy, wanted);
      return missing.length > 0
        ? ['problem', `add these statements to the policy of ${resource}:`, missing]
        : ['ok', `${resource} needs nothing added`];
    } catch (error) {
      // It often belongs to another account, which alone can read it.
      return ['warning', `${messageOf(error)} Its owner should see that it has these statements:`, wanted];
    }
  }
  return { subject: `${kind} policy`, look };
}
