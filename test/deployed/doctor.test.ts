/** What `doctor` makes of AWS's answers, for the states that no emulator can be put in. */
import { deploymentChecks } from '../../layers/app/deployed/client/checks';
import { deploymentOf } from '../../layers/app/deployed/description/deployment';
import { noteScheduled } from '../../layers/app/deployed/runs/watchdog';
import { examine } from '../../layers/app/examination';
import * as activity from '../../layers/cloud/aws/activity';
import { bucketRegion } from '../../layers/cloud/aws/bucket-region';
import * as inspection from '../../layers/cloud/aws/inspection';
import { DAY, Harness } from '../support/harness';

jest.mock('../../layers/cloud/aws/activity');
jest.mock('../../layers/cloud/aws/bucket-region');
jest.mock('../../layers/cloud/aws/inspection');

const aws = jest.mocked({ ...activity, ...inspection, bucketRegion });
const HERE = { partition: 'aws', account: '111111111111', region: 'us-east-1' };
const FAR = { sites: { far: { account: '222222222222' } } };
const KEY = 'arn:aws:kms:us-east-1:111111111111:key/media';

beforeEach(() => {
  jest.resetAllMocks();
  aws.hasStateMachine.mockResolvedValue(true);
  aws.lambdaQuota.mockResolvedValue(1000);
  aws.bucketRegion.mockResolvedValue(HERE.region);
  aws.recentExecutions.mockResolvedValue([]);
  aws.isRuleEnabled.mockResolvedValue(true);
  aws.queueBacklog.mockResolvedValue({ url: 'URL', messages: 0 });
});

const harnessOf = (config = {}, dataset = {}) => new Harness({ config, dataset: { schedule: 'daily', ...dataset } });

/** As `health: message`. */
async function saidOf(subject: string | RegExp, { workspace } = harnessOf(), changes = {}) {
  const deployment = { ...deploymentOf(workspace.config, HERE), ...changes };
  const wanted = (await deploymentChecks({ ...workspace, deployment })).filter((each) => each.subject.match(subject));
  return (await Promise.all(wanted.map(examine))).map(({ health, message }) => `${health}: ${message}`).join('\n');
}

test.each([
  [43, {}, /^ok/],
  [42, {}, /^warning: 42 functions .* can need 43\. Lower aws.concurrency/],
  [10, { aws: { concurrency: 3 } }, /^ok/],
])('a Lambda quota of %d, with %j', async (quota, config, expected) => {
  aws.lambdaQuota.mockResolvedValue(quota);
  expect(await saidOf('quota', harnessOf(config))).toMatch(expected);
});

test.each([
  ['us-east-1', /^ok/],
  ['eu-west-1', /^problem: .* Set aws.region to eu-west-1/],
  [undefined, /^warning: .* It must be in us-east-1/],
])('a home in %s', async (region, expected) => {
  aws.bucketRegion.mockResolvedValue(region);
  expect(await saidOf("home's region")).toMatch(expected);
});

test.each([
  ['alias/aws/s3', FAR, {}, /^problem: data encrypts with aws\/s3/],
  ['alias/aws/s3', {}, {}, /^ok/],
  [undefined, FAR, {}, /^ok/],
  [KEY, {}, {}, /^problem: .*datasets.data.kmsKeys/],
  ['media', {}, { kmsKeys: KEY }, /^ok/],
  ['alias/media', {}, { kmsKeys: KEY }, /^warning/],
])('a bucket encrypted with %s, given %j and %j', async (key, config, dataset, expected) => {
  aws.defaultKmsKey.mockResolvedValue(key);
  expect(await saidOf('encryption', harnessOf(config, dataset))).toMatch(expected);
});

test("a failed run is shown once, with its dataset and its function's own words", async () => {
  const input = JSON.stringify({ resources: ['arn:aws:events:us-east-1:111111111111:rule/safeaudit-run-data'] });
  const cause = JSON.stringify({ errorMessage: 'Run: "this"', trace: ['at x'] });
  const runs = [2, 1].map((n) => ({ arn: `ARN${n}`, startedMs: 0, endedMs: n * DAY, input, cause }));
  aws.recentExecutions.mockImplementation(async (_arn, status) =>
    status === 'FAILED' ? runs.map((run) => ({ ...run, status })) : [],
  );
  expect(await saidOf('data: runs')).toBe('warning: one failed at 1970-01-03T00:00:00.000Z: Run: "this" (ARN2)');
});

test('a stopped rule and dead letters come with their commands', async () => {
  aws.isRuleEnabled.mockImplementation(async (_region, rule) => rule !== 'safeaudit-run-data');
  aws.queueBacklog.mockResolvedValue({ url: 'URL', messages: 2 });
  expect(await saidOf('schedule')).toMatch(/^problem: .* enable-rule --region us-east-1 --name safeaudit-run-data$/);
  expect(await saidOf('dead letters')).toMatch(/^warning: .* 2 messages.* --region us-east-1 --queue-url URL/);
});

test('the datasets that are overdue or out of money are named, and looking writes nothing', async () => {
  const harness = harnessOf({}, { budgetUsd: { monthly: 0 } });
  expect(await saidOf(/^(audits|budgets)$/, harness)).toMatch(/^ok: .*\nwarning: data has used 100%/);
  expect(await harness.home.keys('')).toEqual([]);
  await noteScheduled(harness.workspace);
  harness.nowMs = Date.now() + 2 * DAY;
  expect(await saidOf('audits', harness)).toMatch(/^warning: overdue for data/);
});

test('someone who may not list runs still gets the other checks', async () => {
  aws.recentExecutions.mockRejectedValue(new Error('Denied.'));
  expect(await saidOf(/runs|quota/)).toMatch(/^warning: Denied.\nok/);
});

test('nothing is held against a stack that is not there, or a file that is not', async () => {
  expect(await saidOf(/settings|encryption|quota/, harnessOf(), { isRecalled: true })).toBe('');
  aws.hasStateMachine.mockResolvedValue(false);
  expect(await saidOf(/stack|alerts|runs|settings/)).toMatch(/^problem: not deployed[^\n]*$/);
});
