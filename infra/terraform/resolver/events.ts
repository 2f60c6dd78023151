/** The rules, queues and bus that carry schedules and news of uploads. */
import {
  auditedIn,
  type Deployment,
  plainStartOf,
  REPORT_SCHEDULE,
  stateMachineArnOf,
  UPLOAD_BATCHES_AT_ONCE,
} from '../../../layers/app/deployed/description/deployment';
import { Names } from '../../../layers/app/deployed/description/names';
import { arnOf, type AwsPlace } from '../../../layers/cloud/aws/arn';
import { splitBucketLocation } from '../../../layers/storage/location';
import { isElsewhere } from './permissions';
import { allow, documentOf, iamArn, onlyOverTls, service, type Statement } from './statements';

/** Six of a function's time-outs, so that a throttled batch is tried again before its messages reappear. */
const UPLOADS_HIDDEN_SECONDS = 6 * 900;

interface Rule {
  readonly place: AwsPlace;
  readonly name: string;
  readonly target: string;
  readonly bus?: string;
  readonly schedule?: string;
  readonly pattern?: string;
  readonly role?: string;
}

function uploadsTo(location: string): string {
  const { bucket, prefix: whole } = splitBucketLocation(location);
  const prefix = plainStartOf(whole);
  const detail = { bucket: { name: [bucket] }, ...(prefix !== '' && { object: { key: [{ prefix }] } }) };
  return JSON.stringify({ source: ['aws.s3'], 'detail-type': ['Object Created'], detail });
}

export function rulesOf(deployment: Deployment): Rule[] {
  const names = new Names(deployment.name);
  const place = deployment;
  const auditor = arnOf(place, 'lambda', `function:${names.auditor}`);
  const rules: Rule[] = [
    { place, name: names.watchdogRule, schedule: 'rate(1 hour)', target: auditor },
    { place, name: names.reportRule, schedule: REPORT_SCHEDULE, target: auditor },
  ];
  const start = { target: stateMachineArnOf(deployment), role: iamArn(place, `role/${names.scheduler}`) };
  for (const { name, schedule } of auditedIn(deployment))
    if (schedule) rules.push({ place, name: names.scheduleRule(name), schedule: schedule.expression, ...start });
  for (const { name, site, location, credentialsSecret, isVolume } of deployment.datasets) {
    if (credentialsSecret || isVolume) continue;
    const uploads = { name: names.uploadRule(name), pattern: uploadsTo(location) };
    const bus = isElsewhere(site, deployment) ? names.uploads : undefined;
    rules.push({ ...uploads, place, bus, target: arnOf(place, 'sqs', names.uploads) });
    if (bus === undefined) continue;
    const role = iamArn(site, `role/${names.forwarder(site.name)}`);
    rules.push({ ...uploads, place: site, role, target: arnOf(place, 'events', `event-bus/${bus}`) });
  }
  return rules;
}

export function queuesOf(deployment: Deployment): Record<string, object> {
  const { uploads, deadLetterQueue, sealer } = new Names(deployment.name);
  const [uploadsArn, deadLettersArn] = [arnOf(deployment, 'sqs', uploads), arnOf(deployment, 'sqs', deadLetterQueue)];
  const fromRules: Statement = {
    ...allow(['sqs:SendMessage'], uploadsArn),
    Principal: service('events'),
    Condition: { ArnLike: { 'aws:SourceArn': arnOf(deployment, 'events', `rule/${uploads}*`) } },
  };
  return {
    [uploads]: {
      hiddenSeconds: UPLOADS_HIDDEN_SECONDS,
      policy: documentOf([onlyOverTls('sqs:*', uploadsArn), fromRules]),
      deadLetters: deadLetterQueue,
      reader: { function: sealer, batchesAtOnce: UPLOAD_BATCHES_AT_ONCE },
    },
    [deadLetterQueue]: {
      hiddenSeconds: null,
      policy: documentOf([onlyOverTls('sqs:*', deadLettersArn)]),
      deadLetters: null,
      reader: null,
    },
  };
}

/** The policy of each bus, which is null unless another account sends to it. */
export function busesOf(deployment: Deployment): Record<string, string | null> {
  const names = new Names(deployment.name);
  const remote = deployment.sites.filter((site) => isElsewhere(site, deployment));
  const admitted = remote
    .filter(({ account }) => account !== deployment.account)
    .map((site) => ({
      ...allow(['events:PutEvents'], arnOf(deployment, 'events', `event-bus/${names.uploads}`)),
      Sid: `site-${site.name}`,
      Principal: { AWS: iamArn(site, 'root') },
      Condition: { ArnEquals: { 'aws:PrincipalArn': iamArn(site, `role/${names.forwarder(site.name)}`) } },
    }));
  return remote.length > 0 ? { [names.uploads]: admitted.length > 0 ? documentOf(admitted) : null } : {};
}
