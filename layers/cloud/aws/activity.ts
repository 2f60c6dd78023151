/** Read-only looks at what a deployment has been doing, for `doctor`. */
import { DescribeRuleCommand, EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { DescribeExecutionCommand, type ExecutionStatus, ListExecutionsCommand, SFNClient } from '@aws-sdk/client-sfn';
import { GetQueueAttributesCommand, GetQueueUrlCommand, SQSClient } from '@aws-sdk/client-sqs';
import { regionOfArn } from './arn';
import { ask, clientConfig } from './client';

export interface PastExecution {
  readonly arn: string;
  readonly status: ExecutionStatus;
  readonly startedMs: number;
  /** Absent while it runs. */
  readonly endedMs?: number;
  /** JSON. */
  readonly input: string;
  readonly cause?: string;
}

/** The newest few with this status, of those that are running or ended after `sinceMs`. */
export async function recentExecutions(
  stateMachineArn: string,
  status: ExecutionStatus,
  sinceMs: number,
  maxResults: number,
): Promise<PastExecution[]> {
  const client = new SFNClient(clientConfig(regionOfArn(stateMachineArn)));
  const listing = client.send(new ListExecutionsCommand({ stateMachineArn, statusFilter: status, maxResults }));
  const { executions = [] } = await ask('list the runs', listing);
  const recent = executions.filter(({ stopDate }) => !stopDate || stopDate.getTime() >= sinceMs);
  return Promise.all(
    recent.map(async ({ executionArn, startDate, stopDate }) => {
      const request = client.send(new DescribeExecutionCommand({ executionArn }));
      const { input = '{}', cause } = await ask('look at a run', request);
      return {
        arn: executionArn!,
        status,
        startedMs: startDate!.getTime(),
        endedMs: stopDate?.getTime(),
        input,
        cause,
      };
    }),
  );
}

/** Undefined if there is no such rule. */
export async function isRuleEnabled(region: string, name: string): Promise<boolean | undefined> {
  const request = new EventBridgeClient(clientConfig(region)).send(new DescribeRuleCommand({ Name: name }));
  const rule = await ask(`look at the rule ${name}`, request, 'ResourceNotFoundException');
  return rule && rule.State !== 'DISABLED';
}

export async function queueBacklog(region: string, name: string): Promise<{ url: string; messages: number }> {
  const client = new SQSClient({ ...clientConfig(region), useQueueUrlAsEndpoint: false });
  const { QueueUrl } = await ask(`find the queue ${name}`, client.send(new GetQueueUrlCommand({ QueueName: name })));
  // A message that someone has just read is hidden for a while.
  const AttributeNames = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'] as const;
  const request = client.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: [...AttributeNames] }));
  const { Attributes = {} } = await ask(`look at the queue ${name}`, request);
  return { url: QueueUrl!, messages: AttributeNames.reduce((sum, each) => sum + Number(Attributes[each] ?? 0), 0) };
}
