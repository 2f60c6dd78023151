/** The topic through which findings and alarms reach people. */
import { Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import { Construct } from 'constructs';
import type { Names } from '../../layers/app/deployed/description/names';
import type { NamedRole } from './roles';

const KEY_ACTIONS = ['kms:Decrypt', 'kms:GenerateDataKey*'];

export class Alerts extends Construct {
  readonly topic: Topic;
  private readonly key: Key;

  constructor(scope: Construct, id: string, { names, emails }: { names: Names; emails: readonly string[] }) {
    super(scope, id);
    // Alerts name objects, so they are encrypted. CloudWatch cannot publish under the key that AWS manages for SNS.
    this.key = new Key(this, 'Key', {
      description: `Encrypts ${names.alertTopic}`,
      enableKeyRotation: true,
      removalPolicy: RemovalPolicy.DESTROY,
      pendingWindow: Duration.days(7),
    });
    this.topic = new Topic(this, 'Topic', { topicName: names.alertTopic, masterKey: this.key, enforceSSL: true });
    for (const email of new Set(emails)) this.topic.addSubscription(new EmailSubscription(email));

    const alarms = {
      principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
    };
    this.key.addToResourcePolicy(new PolicyStatement({ ...alarms, actions: KEY_ACTIONS, resources: ['*'] }));
    this.topic.addToResourcePolicy(
      new PolicyStatement({ ...alarms, sid: 'Alarms', actions: ['sns:Publish'], resources: [this.topic.topicArn] }),
    );
  }

  allowPublishing(role: NamedRole): void {
    role.allow(['sns:Publish'], [this.topic.topicArn]);
    role.allow(KEY_ACTIONS, [this.key.keyArn]);
  }
}
