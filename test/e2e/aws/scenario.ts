/** A deployment's life on LocalStack, whichever tool deploys it. Each test goes on from the one before. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CloudWatchClient, DescribeAlarmsCommand } from '@aws-sdk/client-cloudwatch';
import { CloudWatchLogsClient, paginateFilterLogEvents } from '@aws-sdk/client-cloudwatch-logs';
import { EventBridgeClient, ListTargetsByRuleCommand, RemoveTargetsCommand } from '@aws-sdk/client-eventbridge';
import {
  GetFunctionConfigurationCommand,
  LambdaClient,
  ListTagsCommand,
  UpdateFunctionConfigurationCommand,
  waitUntilFunctionUpdated,
} from '@aws-sdk/client-lambda';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { SESClient, VerifyEmailIdentityCommand } from '@aws-sdk/client-ses';
import { ListExecutionsCommand, SFNClient } from '@aws-sdk/client-sfn';
import { graphRowsFor } from '../../../layers/app/deployed/description/monitoring';
import { Names } from '../../../layers/app/deployed/description/names';
import { randomHex } from '../../../layers/base/bytes';
import { arnOf } from '../../../layers/cloud/aws/arn';
import { splitBucketLocation } from '../../../layers/storage/location';
import { type Alert, EMULATED_PLACE, Project } from '../../../scripts/dev/emulators/project';
import { endpoint } from '../../support/localstack';
import { ask, bucketOf, DEPLOY_TIMEOUT_MS, eventually, fire, monthlyReport } from './deployed';

export interface DeploymentTool {
  /** Deploys what the project's safeaudit.yaml describes, for the first time or again. */
  deploy(project: Project): Promise<unknown>;
  /** Removes everything but the buckets. */
  destroyCompute(project: Project): Promise<unknown>;
}

interface Addition {
  sites?: object;
  datasets?: object;
  groups?: object;
}

/** More for the same deployment to do, which spares a suite a deployment of its own. */
export interface Extension {
  /** Called once the home has its identity. What it returns joins the configuration for the last deployment. */
  prepare(): Promise<Addition>;
  /** Declares tests, which run last. */
  addTests(): void;
}

const INBOX_CHANGE = { exclude: ['*.tmp'] };
const FINANCE = 'finance@acme.example';
const FILES = {
  'package-lock.json': readFileSync('package-lock.json'),
  'wasm/mcl_c.js': readFileSync('node_modules/mcl-wasm/dist/mcl_c.js'),
  'wasm/kernel.wasm': readFileSync('dist/layers/crypto/kernel.wasm'),
  'notes/café + 100%.md': readFileSync('docs/stores.md'),
  empty: Buffer.alloc(0),
};

/** The data points that CloudWatch makes of one line of embedded metrics. */
function pointsIn(line) {
  return line._aws.CloudWatchMetrics.flatMap(({ Namespace: namespace, Dimensions, Metrics }) =>
    Dimensions.flatMap((keys) => {
      const dimensions = Object.fromEntries(keys.map((key) => [key, line[key]]));
      return Metrics.map(({ Name: metric }) => ({ namespace, metric, dimensions, value: line[metric] }));
    }),
  );
}

/** CloudWatch matches a series only if all of this is equal. */
function seriesOf({ namespace, metric, dimensions }): string {
  return [namespace, metric, ...Object.entries(dimensions).sort()].join(' ');
}

export function runScenario(
  tool: DeploymentTool,
  ...extenders: ((project: Project, names: Names) => Extension)[]
): void {
  jest.setTimeout(DEPLOY_TIMEOUT_MS);
  const names = new Names(`t${randomHex(4)}`);
  const name = names.deployment;
  const project = new Project(endpoint);
  const media = bucketOf(project, `${name}-media`);
  const inbox = bucketOf(project, `${name}-inbox`);
  const lambda = new LambdaClient(project.connection);
  const cloudWatch = new CloudWatchClient(project.connection);
  const safeaudit = (...args: string[]) => ask(project, ...args);
  const extensions = extenders.map((extend) => extend(project, names));
  let alerts: () => Promise<Alert[]>;
  let alertText: string;

  const configure = (inboxSettings = {}, additions: Addition[] = []) => {
    const joined = (part: keyof Addition) => Object.assign({}, ...additions.map((each) => each[part]));
    project.configure({
      aws: { name, tags: { project: 'archive' } },
      reports: { to: FINANCE },
      sites: joined('sites'),
      groups: joined('groups'),
      datasets: {
        ...joined('datasets'),
        media: {
          location: `s3://${name}-media`,
          schedule: '1min',
          budgetUsd: { monthly: 5 },
          labels: { team: 'video' },
        },
        inbox: { location: `s3://${name}-inbox/in`, create: true, scheme: 'private', ...inboxSettings },
      },
    });
  };

  async function executions() {
    const stateMachineArn = arnOf(EMULATED_PLACE, 'states', `stateMachine:${names.stateMachine}`);
    return (await new SFNClient(project.connection).send(new ListExecutionsCommand({ stateMachineArn }))).executions!;
  }

  /** So that no scheduled run holds the dataset while a test wants it. LocalStack fires a disabled rule. */
  async function stopSchedule() {
    const events = new EventBridgeClient(project.connection);
    const Rule = names.scheduleRule('media');
    const Ids = (await events.send(new ListTargetsByRuleCommand({ Rule }))).Targets!.map(({ Id }) => Id!);
    if (Ids.length > 0) await events.send(new RemoveTargetsCommand({ Rule, Ids }));
    await eventually(async () => expect((await executions()).map(({ status }) => status)).not.toContain('RUNNING'));
  }

  /** LocalStack leaves embedded metrics in the log. */
  async function metricLines() {
    const client = new CloudWatchLogsClient(project.connection);
    const lines = [];
    for await (const page of paginateFilterLogEvents({ client }, { logGroupName: `/aws/lambda/${names.auditor}` }))
      lines.push(...page.events!.filter(({ message }) => message!.startsWith('{"_aws"')));
    return lines.map(({ message }) => JSON.parse(message!));
  }

  async function setProverHandler(Handler: string) {
    const FunctionName = names.prover('main');
    await lambda.send(new UpdateFunctionConfigurationCommand({ FunctionName, Handler }));
    await waitUntilFunctionUpdated({ client: lambda, minDelay: 1, maxDelay: 1, maxWaitTime: 60 }, { FunctionName });
  }

  beforeAll(async () => {
    await media.create();
    for (const [key, bytes] of Object.entries(FILES)) await media.put(key, bytes);
    configure();
    expect(await safeaudit('estimate', 'media')).toMatchObject({ exit: 0 });
    expect(await safeaudit('key', 'push')).toMatchObject({ exit: 0, created: true });
    expect(await safeaudit('key', 'backup', 'backup.secret')).toMatchObject({ exit: 0 });
    await tool.deploy(project);
    alerts = await project.subscribe(arnOf(EMULATED_PLACE, 'sns', names.alertTopic));
  }, DEPLOY_TIMEOUT_MS);

  afterAll(() => project.remove());

  test('the three functions share one layer, and carry the cost allocation tags', async () => {
    const functions = await Promise.all(
      [names.prover('main'), names.sealer, names.auditor].map((FunctionName) =>
        lambda.send(new GetFunctionConfigurationCommand({ FunctionName })),
      ),
    );
    const Arn = functions[0].Layers![0].Arn;
    for (const each of functions)
      expect(each).toMatchObject({ Runtime: 'nodejs24.x', Architectures: ['arm64'], Layers: [{ Arn }] });
    for (const { FunctionArn: Resource } of functions)
      expect((await lambda.send(new ListTagsCommand({ Resource }))).Tags).toMatchObject({
        project: 'archive',
        'safeaudit:deployment': name,
      });
  });

  test('uploads are sealed as they arrive, and an overwrite is not', async () => {
    const sealed = async () => (await safeaudit('ls', 'inbox')).objects;
    await inbox.put('outside.txt', 'not in the dataset');
    await inbox.put('in/a b+c%.txt', 'first');
    await eventually(async () => expect(await sealed()).toMatchObject([{ key: 'a b+c%.txt', sizeBytes: 5 }]));
    await inbox.put('in/a b+c%.txt', 'encrypted by ransomware');
    await inbox.put('in/later.txt', 'later');
    await eventually(async () =>
      expect(await sealed()).toMatchObject([{ key: 'a b+c%.txt', sizeBytes: 5 }, { key: 'later.txt' }]),
    );
  });

  test('deploying again applies a changed setting', async () => {
    configure(INBOX_CHANGE);
    await tool.deploy(project);
    await inbox.put('in/scratch.tmp', 'left out');
    await inbox.put('in/kept.txt', 'kept');
    expect(await safeaudit('seal', 'inbox', '--remote')).toMatchObject({ objects: 3 });
  });

  test('a dataset of the private scheme is proved, if the budget covers it', async () => {
    expect(await safeaudit('audit', 'inbox', '--remote', '--budget', '0.0001')).toMatchObject({
      exit: 3,
      problems: [{ reason: 'over-budget' }],
    });
    const result = await safeaudit('audit', 'inbox', '--remote', '--budget', '0.01');
    expect(result).toMatchObject({ exit: 1, provedBlocks: 2, findings: [{ key: 'a b+c%.txt', kind: 'changed' }] });
    expect(result.spentUsd).toBeGreaterThan(0);
    expect(result.spentUsd).toBeLessThan(0.01);
    expect(await alerts()).toMatchObject([{ Subject: 'SafeAudit: 1 new finding in inbox' }]);
  });

  test('the schedule seals the bucket and finds it intact, and alerts nobody', async () => {
    await eventually(async () =>
      expect(await metricLines()).toContainEqual(expect.objectContaining({ Dataset: 'media', Verdict: 0 })),
    );
    await stopSchedule();
    expect((await safeaudit('status', 'media')).datasets).toMatchObject([
      { objects: Object.keys(FILES).length, openFindings: 0, lastAudit: { verdict: 'intact' } },
    ]);
    expect(await alerts()).toEqual([]);
  });

  test('a receipt from the home verifies', async () => {
    const { bucket, prefix } = splitBucketLocation((await safeaudit('history', 'media')).audits[0].receipt);
    const { Body } = await media.s3.send(new GetObjectCommand({ Bucket: bucket, Key: prefix.slice(0, -1) }));
    writeFileSync(join(project.folder, 'receipt.json'), await Body!.transformToByteArray());
    expect(await safeaudit('verify', 'receipt.json')).toMatchObject({ exit: 0, authentic: true, verdict: 'intact' });
  });

  test('doctor finds nothing wrong but that the existing bucket sends no events', async () => {
    const { exit, checks } = await safeaudit('doctor');
    expect(checks.filter(({ health }) => health !== 'ok')).toMatchObject([{ subject: 'media: events' }]);
    expect(exit).toBe(0);
  });

  test('an overwrite and a deletion are named in one alert, once', async () => {
    await media.put('wasm/kernel.wasm', Buffer.from(FILES['wasm/kernel.wasm']).reverse());
    await media.delete('notes/café + 100%.md');
    expect(await safeaudit('seal', 'media', '--remote')).toMatchObject({ sealed: 0, changed: 1 });
    const findings = [
      { key: 'notes/café + 100%.md', kind: 'missing' },
      { key: 'wasm/kernel.wasm', kind: 'changed' },
    ];
    expect(await safeaudit('audit', 'media', '--remote')).toMatchObject({ exit: 1, verdict: 'damaged', findings });
    expect(await safeaudit('audit', 'media', '--remote')).toMatchObject({ exit: 1, findings });
    const received = await alerts();
    expect(received).toMatchObject([{ Subject: 'SafeAudit: 2 new findings in media' }]);
    for (const { kind, key } of findings) expect(received[0].Message).toContain(`${kind}: ${key}  (last good 20`);
    alertText = received[0].Message;
  });

  test("the alert's own commands, with no safeaudit.yaml, accept them and find the dataset intact", async () => {
    const laptop = new Project(endpoint);
    const paste = async (start: string) => {
      const [exporting, command] = ['export', `safeaudit ${start}`].map((word) => alertText.match(`${word} .*`)![0]);
      const script = `safeaudit() { "${process.execPath}" "${resolve('dist/scripts/cli/main.js')}" "$@" --json; }`;
      return JSON.parse((await laptop.run('sh', '-c', [script, exporting, command].join('\n'))).stdout);
    };
    expect((await paste('findings')).findings).toHaveLength(2);
    expect(await paste('accept')).toMatchObject({ accepted: 2 });
    expect(await paste('audit')).toMatchObject({ verdict: 'intact' });
    laptop.remove();
  });

  test('a broken prover makes the audit inconclusive', async () => {
    await setProverHandler('index.gone');
    const result = await safeaudit('audit', 'media', '--remote');
    await setProverHandler('index.handler');
    expect(result).toMatchObject({ exit: 3, verdict: 'inconclusive', findings: [] });
    expect(result.error).toBeUndefined();
  });

  test('every alarm and graph watches something that is really there, and every alarm names the topic', async () => {
    await fire(project, names, names.watchdogRule);
    const { MetricAlarms } = await cloudWatch.send(new DescribeAlarmsCommand({ AlarmNamePrefix: name }));
    const alarms = MetricAlarms!.map(({ AlarmName, AlarmActions, Namespace, MetricName, Dimensions, Threshold }) => {
      expect(AlarmActions).toEqual([arnOf(EMULATED_PLACE, 'sns', names.alertTopic)]);
      const dimensions = Object.fromEntries(Dimensions!.map(({ Name, Value }) => [Name, Value]));
      return { id: AlarmName!.slice(name.length + 1), namespace: Namespace, metric: MetricName, dimensions, Threshold };
    });
    const [{ stateMachineArn }] = await executions();
    const graphs = graphRowsFor({ names, place: EMULATED_PLACE, stateMachineArn, datasets: ['media', 'inbox'] });
    const watched = [...alarms, ...graphs.flat().flatMap(({ lines }) => lines)];

    const emitted = await eventually(async () => {
      const points = (await metricLines()).flatMap(pointsIn);
      const known = new Set(points.map(seriesOf));
      const own = watched.filter(({ namespace }) => !namespace!.startsWith('AWS/'));
      expect(own.map(seriesOf).filter((series) => !known.has(series))).toEqual([]);
      return points;
    }, 20_000);
    const isCrossed = (alarm) => emitted.some((at) => seriesOf(at) === seriesOf(alarm) && at.value >= alarm.Threshold);
    // The broken prover, and the audit that its budget did not cover.
    expect(new Set(alarms.filter(isCrossed).map(({ id }) => id))).toEqual(
      new Set(['inconclusive-inbox', 'inconclusive-media']),
    );
    for (const metric of ['SpendUsd', 'BudgetUsedPercent'])
      expect(emitted.some((at) => at.metric === metric && at.value > 0)).toBe(true);

    const dimensionsIn = (namespace) =>
      alarms.filter((each) => each.namespace === namespace).map((each) => each.dimensions);
    expect(dimensionsIn('AWS/States')).toEqual(Array(3).fill({ StateMachineArn: stateMachineArn }));
    // Doctor has found the queue of this name.
    expect(dimensionsIn('AWS/SQS')).toEqual([{ QueueName: names.deadLetterQueue }]);
  });

  test("the month's report is stored, and emailed with its files", async () => {
    await new SESClient(project.connection).send(new VerifyEmailIdentityCommand({ EmailAddress: FINANCE }));
    const { month, report } = await monthlyReport(project, names);
    expect(report.by.group.map((group) => group.name)).toContain('video');
    const metersOf = (wanted) =>
      report.charges.filter((charge) => charge.usd > 0 && wanted(charge)).map(({ meter }) => meter);
    expect(metersOf(({ reported }) => reported)).toEqual(expect.arrayContaining(['read', 'list', 'functionMemory']));
    expect(metersOf(({ type }) => type === 'oneOff')).toEqual(
      expect.arrayContaining(['read', 'transition', 'functionMemory']),
    );
    expect(metersOf(({ type }) => type === 'shared')).toEqual(expect.arrayContaining(['dashboard', 'functionCall']));

    const { messages } = await (await fetch(`${endpoint}/_aws/ses?email=${FINANCE}`)).json();
    const sent = messages.filter(({ RawData }) => RawData.replace(/=\r\n/g, '').includes(`s3://${name}-home`));
    expect(sent).toHaveLength(1);
    for (const extension of ['html', 'csv', 'focus.csv', 'json'])
      expect(sent[0].RawData).toMatch(new RegExp(`attachment;\\s+filename="?safeaudit-${month}.${extension}`));
  });

  test('the history outlives the compute', async () => {
    const before = await safeaudit('history', 'media');
    await tool.destroyCompute(project);
    await expect(lambda.send(new GetFunctionConfigurationCommand({ FunctionName: names.auditor }))).rejects.toThrow(
      'not found',
    );
    // LocalStack's CloudFormation cannot update a role's policy, so more datasets can join only a new stack.
    configure(INBOX_CHANGE, await Promise.all(extensions.map((each) => each.prepare())));
    await tool.deploy(project);
    await stopSchedule();
    expect(await safeaudit('audit', 'media', '--remote')).toMatchObject({ exit: 0, verdict: 'intact' });
    const after = await safeaudit('history', 'media');
    expect(after.audits.slice(-before.audits.length)).toEqual(before.audits);
    expect(after.audits.map(({ verdict }) => verdict)).toEqual(expect.arrayContaining(['damaged', 'inconclusive']));
    expect(after.acceptances).toMatchObject([{ reason: 'WHY' }]);
  });

  for (const each of extensions) each.addTests();
}
