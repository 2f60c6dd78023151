/** Carries news of uploads to the sealer, so that objects are sealed before the next run. */
import { Duration } from 'aws-cdk-lib';
import { CfnEventBusPolicy, EventBus, type IEventBus, type IRuleTarget, Match, Rule } from 'aws-cdk-lib/aws-events';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { type IQueue, Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { plainStartOf, UPLOAD_BATCHES_AT_ONCE } from '../../layers/app/deployed/description/deployment';
import type { Names } from '../../layers/app/deployed/description/names';
import { arnOf, type AwsPlace } from '../../layers/cloud/aws/arn';
import type { SiteDataset } from './datasets';
import { HANDLER_TIMEOUT } from './handler';
import { isSamePlace, placeOf } from './places';

/** What AWS advises, so that a throttled batch is tried again before its messages reappear. */
const TIMEOUTS_HIDDEN = 6;
const MAX_DELIVERIES = 5;
/** Each batch is one commit to a catalog, so batches are large. */
const BATCHING = { batchSize: 500, maxBatchingWindow: Duration.seconds(10), maxConcurrency: UPLOAD_BATCHES_AT_ONCE };

interface UploadSource {
  readonly siteName: string;
  readonly place: AwsPlace;
  readonly datasets: readonly SiteDataset[];
}

interface UploadsProps {
  readonly names: Names;
  readonly sealer: IFunction;
  readonly sources: readonly UploadSource[];
}

export class Uploads extends Construct {
  /** Also takes whatever else EventBridge or Lambda gives up on. */
  readonly deadLetters: IQueue;

  constructor(scope: Construct, id: string, { names, sealer, sources }: UploadsProps) {
    super(scope, id);
    const here = placeOf(this);
    const protection = {
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
      retentionPeriod: Duration.days(14),
    };
    this.deadLetters = new Queue(this, 'DeadLetters', { queueName: names.deadLetterQueue, ...protection });
    const queue = new Queue(this, 'Queue', {
      queueName: names.uploads,
      ...protection,
      visibilityTimeout: Duration.seconds(TIMEOUTS_HIDDEN * HANDLER_TIMEOUT.toSeconds()),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: MAX_DELIVERIES },
    });
    sealer.addEventSource(new SqsEventSource(queue, { ...BATCHING, reportBatchItemFailures: true }));

    // One statement for all rules. The stock target adds one for each, and a queue's policy holds 20.
    queue.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('events.amazonaws.com')],
        actions: ['sqs:SendMessage'],
        resources: [queue.queueArn],
        conditions: { ArnLike: { 'aws:SourceArn': arnOf(here, 'events', `rule/${names.uploads}*`) } },
      }),
    );
    const target: IRuleTarget = { bind: () => ({ arn: queue.queueArn }) };
    const remote = sources.filter(({ place }) => !isSamePlace(place, here));
    const bus = remote.length > 0 ? this.addBus(names, remote) : undefined;
    for (const source of sources)
      addUploadRules(this, names, source.datasets, target, remote.includes(source) ? bus : undefined);
  }

  /** A bus of our own, so that no other account is let into the default one. */
  private addBus(names: Names, sources: readonly UploadSource[]): IEventBus {
    const bus = new EventBus(this, 'Bus', { eventBusName: names.uploads });
    for (const { siteName, place } of sources) {
      if (place.account === placeOf(this).account) continue;
      const iam = { ...place, region: '' };
      new CfnEventBusPolicy(this, `Admit-${siteName}`, {
        eventBusName: bus.eventBusName,
        statementId: `site-${siteName}`,
        statement: {
          Effect: 'Allow',
          Principal: { AWS: arnOf(iam, 'iam', 'root') },
          Action: 'events:PutEvents',
          Resource: bus.eventBusArn,
          Condition: { ArnEquals: { 'aws:PrincipalArn': arnOf(iam, 'iam', `role/${names.forwarder(siteName)}`) } },
        },
      });
    }
    return bus;
  }
}

/** @param eventBus Left out for the default bus, to which S3 sends. */
export function addUploadRules(
  scope: Construct,
  names: Names,
  datasets: readonly SiteDataset[],
  target: IRuleTarget,
  eventBus?: IEventBus,
): void {
  for (const { name, data, config } of datasets) {
    if (!data || config.kind) continue;
    const start = plainStartOf(data.prefix);
    new Rule(scope, `Uploads-${name}`, {
      ruleName: names.uploadRule(name),
      eventBus,
      eventPattern: {
        source: ['aws.s3'],
        detailType: ['Object Created'],
        detail: {
          bucket: { name: [data.bucket.bucketName] },
          ...(start !== '' && { object: { key: Match.prefix(start) } }),
        },
      },
      targets: [target],
    });
  }
}
