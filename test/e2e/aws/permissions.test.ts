/** The deployment on ministack, which enforces IAM. The home lies within the data bucket, the hardest case to fence. */
import { CreateFunctionCommand, InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetTopicAttributesCommand, SetTopicAttributesCommand, SNSClient } from '@aws-sdk/client-sns';
import { CliCredentialsStackSynthesizer } from 'aws-cdk-lib';
import { zipSync } from 'fflate';
import { NamedRole } from '../../../infra/cdk/roles';
import { Names } from '../../../layers/app/deployed/description/names';
import { startMinistack } from '../../../scripts/dev/emulators/ministack';
import { EMULATED_PLACE, Project } from '../../../scripts/dev/emulators/project';
import { appOf } from '../../infra/synth';
import { ask, bucketOf, DEPLOY_TIMEOUT_MS, eventually, fire, monthlyReport } from './deployed';
import { extras } from './extras';

const DATA = 'shared';
/** Not one that the stacks make, which would be TLS only. */
const TAGS = 'tags';
const EXTRAS = 'safeaudit-extras';
const names = new Names('safeaudit');
const CONFIG = {
  home: `s3://${DATA}/home`,
  sites: { main: { tagStore: `s3://${TAGS}`, tagStoreExists: true } },
  datasets: { media: { location: `s3://${DATA}`, schedule: 'cron(0 0 29 2 ? *)', budgetUsd: { monthly: 1 } } },
};

const TopicArn = `arn:aws:sns:us-east-1:${EMULATED_PLACE.account}:safeaudit-alerts`;

let ministack;
let project: Project;

jest.setTimeout(DEPLOY_TIMEOUT_MS);

/** The emulator is reached over HTTP, and enforces the topic's demand for TLS. */
async function letTopicTakeHttp() {
  const sns = new SNSClient(project.connection);
  const policy = JSON.parse((await sns.send(new GetTopicAttributesCommand({ TopicArn }))).Attributes!.Policy);
  const Statement = policy.Statement.filter(({ Condition }) => Condition?.Bool?.['aws:SecureTransport'] === undefined);
  expect(Statement).toHaveLength(policy.Statement.length - 1);
  const AttributeValue = JSON.stringify({ ...policy, Statement });
  await sns.send(new SetTopicAttributesCommand({ TopicArn, AttributeName: 'Policy', AttributeValue }));
}

beforeAll(async () => {
  ministack = await startMinistack();
  project = new Project(ministack.endpoint);
  const { datasets, groups } = await extras(project, names).prepare();
  const config = { ...CONFIG, datasets: { ...CONFIG.datasets, ...datasets }, groups };
  project.configure(config);
  const data = bucketOf(project, DATA);
  await data.create();
  await bucketOf(project, TAGS).create();
  for (const key of ['a.txt', 'b.txt', 'datasets/media/ledger/c.txt']) await data.put(key, key.repeat(1000));
  await project.cdk('bootstrap');
  const app = appOf(config, EMULATED_PLACE, { defaultStackSynthesizer: new CliCredentialsStackSynthesizer() });
  // ministack checks this one action against "*", whatever path is asked for.
  for (const each of app.node.findAll()) if (each instanceof NamedRole) each.allow(['ssm:GetParametersByPath'], ['*']);
  await project.cdk('deploy', '--all', '--require-approval', 'never', '--app', app.synth().directory);
  await letTopicTakeHttp();
}, DEPLOY_TIMEOUT_MS);

afterAll(async () => {
  project?.remove();
  await ministack?.stop();
});

/** What a function with this role could do, each attempt giving `allowed` or `denied`. */
async function actingAs(role: string) {
  const lambda = new LambdaClient(project.connection);
  const FunctionName = `as-${role}`;
  const code = `exports.handler = async () => ({ accessKeyId: process.env.AWS_ACCESS_KEY_ID,
    secretAccessKey: process.env.AWS_SECRET_ACCESS_KEY, sessionToken: process.env.AWS_SESSION_TOKEN });`;
  await lambda.send(
    new CreateFunctionCommand({
      FunctionName,
      Role: `arn:aws:iam::${EMULATED_PLACE.account}:role/safeaudit-${role}`,
      Runtime: 'nodejs24.x',
      Handler: 'index.handler',
      Timeout: 60,
      Code: { ZipFile: zipSync({ 'index.js': new Uint8Array(Buffer.from(code)) }) },
    }),
  );
  const { Payload } = await eventually(() => lambda.send(new InvokeCommand({ FunctionName })), 30_000);
  const connection = { ...project.connection, credentials: JSON.parse(Payload!.transformToString()) };
  const s3 = new S3Client({ ...connection, forcePathStyle: true });
  const outcomeOf = (request: Promise<unknown>) =>
    request.then(
      () => 'allowed',
      (error) => (/^AccessDenied/.test(error.name) ? 'denied' : error.name === 'NoSuchKey' ? 'allowed' : error),
    );
  return {
    read: (Key, Bucket = DATA) => outcomeOf(s3.send(new GetObjectCommand({ Bucket, Key }))),
    write: (Key, Bucket = DATA) => outcomeOf(s3.send(new PutObjectCommand({ Bucket, Key, Body: 'x' }))),
    delete: (Key, Bucket = DATA) => outcomeOf(s3.send(new DeleteObjectCommand({ Bucket, Key }))),
    secret: (name) =>
      outcomeOf(
        new SecretsManagerClient(connection).send(new GetSecretValueCommand({ SecretId: `safeaudit/${name}` })),
      ),
  };
}

test('with only its own permissions, the deployment seals, audits, alerts and records its usage', async () => {
  const alerts = await project.subscribe(TopicArn);
  expect(await ask(project, 'key', 'push')).toMatchObject({ exit: 0 });
  expect(await ask(project, 'seal', 'media', '--remote')).toMatchObject({ exit: 0, sealed: 3 });
  expect(await ask(project, 'audit', 'media', '--remote')).toMatchObject({ exit: 0, verdict: 'intact' });
  await bucketOf(project, DATA).delete('b.txt');
  expect(await ask(project, 'audit', 'media', '--remote')).toMatchObject({
    findings: [{ key: 'b.txt', kind: 'missing' }],
  });
  expect(await alerts()).toMatchObject([{ Subject: 'SafeAudit: 1 new finding in media' }]);
});

test('so it seals an upload, makes its hourly check, and writes its report', async () => {
  const data = bucketOf(project, DATA);
  await data.put('upload.txt', 'new');
  const body = JSON.stringify({ detail: { bucket: { name: DATA }, object: { key: 'upload.txt' } } });
  const Payload = JSON.stringify({ Records: [{ messageId: 'm', body }] });
  const reply = await new LambdaClient(project.connection).send(
    new InvokeCommand({ FunctionName: names.sealer, Payload }),
  );
  expect(JSON.parse(reply.Payload!.transformToString())).toEqual({ batchItemFailures: [] });
  expect((await ask(project, 'ls', 'media')).objects).toContainEqual(expect.objectContaining({ key: 'upload.txt' }));

  await fire(project, names, names.watchdogRule);
  // It is sent to nobody, as ministack does not know the condition ses:FromAddress.
  const { report } = await monthlyReport(project, names, { bucket: DATA, prefix: 'home/' });
  expect(report.audits).toMatchObject({ intact: 1, damaged: 1 });
  expect(report.total.oneOffUsd).toBeGreaterThan(0);
  // A refusal to record usage is only a warning in the log.
  const { Contents } = await data.s3.send(new ListObjectsV2Command({ Bucket: DATA, Prefix: 'home/usage/' }));
  for (const record of [/media\/[\w-]+\.seal~/, /_shared\/.*\.watch~/, /_shared\/.*\.report~/])
    expect(Contents!.map(({ Key }) => Key)).toContainEqual(expect.stringMatching(record));
});

test('the prover reads data and the identity, but no secret and no more of the home, and writes nothing', async () => {
  const prover = await actingAs('prover-main');
  expect([await prover.read('a.txt'), await prover.read('home/identity.json')]).toEqual(['allowed', 'allowed']);
  const refused = await Promise.all([
    prover.secret('owner'),
    prover.secret('auditor'),
    prover.read('home/runs/audit/media/run'),
    prover.read('home/datasets/media/ledger/draws/next'),
    prover.read('home/reports/any'),
    prover.write('a.txt'),
    prover.delete('a.txt'),
    prover.write('packs/new', TAGS),
    prover.write('home/identity.json'),
  ]);
  expect(refused).toEqual(refused.map(() => 'denied'));
});

test('the auditor reads its own secret, but no data or tags, and cannot change what is sealed', async () => {
  const auditor = await actingAs('auditor');
  expect(await auditor.secret('auditor')).toBe('allowed');
  const refused = await Promise.all([
    auditor.read('a.txt'),
    auditor.read('datasets/media/ledger/c.txt'),
    auditor.read('packs/any', TAGS),
    auditor.secret('owner'),
    auditor.write('home/datasets/media/catalog/new'),
    auditor.write('home/identity.json'),
    auditor.read('home/runs/seal/media/run'),
    auditor.write('home/runs/seal/media/run'),
    auditor.delete('home/datasets/media/receipts/any'),
  ]);
  expect(refused).toEqual(refused.map(() => 'denied'));
});

test("the sealer reads the owner's secret, but cannot touch the data or the auditor's record", async () => {
  const sealer = await actingAs('sealer');
  expect(await sealer.secret('owner')).toBe('allowed');
  const refused = await Promise.all([
    sealer.write('a.txt'),
    sealer.delete('a.txt'),
    sealer.secret('auditor'),
    sealer.write('home/datasets/media/ledger/new'),
    sealer.write('home/datasets/media/receipts/new'),
  ]);
  expect(refused).toEqual(refused.map(() => 'denied'));
});

test('the repairer, the merger and the key manager each write only their own part', async () => {
  await ask(project, 'group', 'create', 'team', `s3://${EXTRAS}/team`);
  await ask(project, 'key', 'push');
  const [repairer, merger, keyManager] = await Promise.all(
    ['repairer', 'merger-main', 'key-manager-team'].map(actingAs),
  );
  const allowed = await Promise.all([
    repairer.write('store1/01/data/new', EXTRAS),
    merger.write('db/runs/new', EXTRAS),
    keyManager.write('team/group/new', EXTRAS),
    keyManager.secret('groups/team'),
  ]);
  expect(allowed).toEqual(allowed.map(() => 'allowed'));
  const refused = await Promise.all([
    repairer.delete('store1/01/data/new', EXTRAS),
    repairer.write('home/datasets/archive/catalog/new'),
    repairer.write('home/datasets/archive/ledger/new'),
    repairer.read('a.txt'),
    repairer.secret('groups/team'),
    merger.write('db/uploads/new', EXTRAS),
    merger.delete('db/runs/new', EXTRAS),
    merger.secret('owner'),
    keyManager.write('team/document/heads/new', EXTRAS),
    keyManager.read('store1/01/data/new', EXTRAS),
    keyManager.secret('owner'),
  ]);
  expect(refused).toEqual(refused.map(() => 'denied'));
});
