import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Aws } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { parse } from 'yaml';
import { sharedInventory } from '../../layers/app/deployed/costs/billing';
import { deploymentOf } from '../../layers/app/deployed/description/deployment';
import { parseConfig } from '../../layers/app/settings/config';
import { DATASET_INVENTORY } from '../../layers/cost/model';
import { installCfnLint } from '../../scripts/dev/emulators/python';
import { run } from '../../scripts/dev/emulators/tools';
import { budgetUsd, datasetsOf, EXTRAS, FAR, keyArn, ownApp, TWO_ACCOUNTS } from './examples';
import { appOf, HERE, permissionsIn, resourcesOf, statementsOf } from './synth';

const ROLE = (name) => `arn:aws:iam::${HERE.account}:role/safeaudit-${name}`;

const starter = appOf({}, { account: Aws.ACCOUNT_ID, region: Aws.REGION });
const twoAccounts = appOf(TWO_ACCOUNTS);
const own = ownApp();
const THREE_CLOUDS = parse(readFileSync(join(__dirname, 'three-clouds.yaml'), 'utf8'));
const threeClouds = appOf(THREE_CLOUDS);
const extras = appOf(EXTRAS, { account: Aws.ACCOUNT_ID, region: Aws.REGION });
const apps = { starter, twoAccounts, own, threeClouds, extras };

describe('the linters', () => {
  test.each(Object.entries(apps))('cdk-nag passes %s', (_name, app) => {
    app.synth();
    expect(new AwsSolutionsChecks(app).validateScope(app).violations).toEqual([]);
  });

  test('cfn-lint passes every template', async () => {
    const files = Object.values(apps).flatMap((app) => app.synth().stacks.map((stack) => stack.templateFullPath));
    const lint = await installCfnLint();
    // W3005: CDK states some dependencies that a reference already implies.
    const printed = await run(lint, ['--ignore-checks', 'W3005', '--template', ...files]).catch(
      (error) => error.stdout || error.message,
    );
    expect(printed).toBe('');
  }, 600_000);
});

describe('the starter', () => {
  test('keeps three protected buckets in a stack of their own', () => {
    const [buckets, compute] = starter.synth().stacks;
    expect([buckets.stackName, buckets.terminationProtection]).toEqual(['safeaudit-buckets', true]);
    expect(compute.dependencies).toContain(buckets);
    expect(resourcesOf(starter, 'safeaudit', 'S3::Bucket')).toEqual([]);
    const made = resourcesOf(starter, 'safeaudit-buckets', 'S3::Bucket');
    expect(made.map(({ BucketName }) => BucketName)).toEqual(
      ['home', 'tags-main', 'data'].map((purpose) => `safeaudit-${purpose}-<AWS::AccountId>-<AWS::Region>`),
    );
    for (const bucket of made) {
      expect(bucket).toMatchObject({
        DeletionPolicy: 'RetainExceptOnCreate',
        VersioningConfiguration: { Status: 'Enabled' },
      });
    }
  });

  test('gives its buckets the same ids with and without credentials', () => {
    const idsIn = (app) => resourcesOf(app, 'safeaudit-buckets', 'S3::Bucket').map(({ id }) => id);
    expect(idsIn(starter)).toEqual(idsIn(appOf({})));
  });

  test('expires nothing in the home but the files of runs', () => {
    const [{ LifecycleConfiguration }] = resourcesOf(starter, 'safeaudit-buckets', 'S3::Bucket');
    const expiring = LifecycleConfiguration.Rules.filter(
      (rule) => rule.ExpirationInDays ?? rule.NoncurrentVersionExpiration,
    );
    expect(expiring).toMatchObject([{ Prefix: 'runs/' }]);
  });

  test('alarms on every way in which an audit can fail to give an answer', () => {
    const alarms = resourcesOf(starter, 'safeaudit', 'CloudWatch::Alarm');
    const [topic] = resourcesOf(starter, 'safeaudit', 'SNS::Topic');
    expect(Object.fromEntries(alarms.map(({ MetricName, Threshold }) => [MetricName, Threshold]))).toEqual({
      OverdueDatasets: 1,
      BudgetUsedPercent: 80,
      ExecutionsFailed: 1,
      ExecutionsTimedOut: 1,
      ExecutionsAborted: 1,
      ApproximateNumberOfMessagesVisible: 1,
      Verdict: 2,
    });
    for (const { AlarmActions } of alarms) expect(AlarmActions).toEqual([`<${topic.id}>`]);
    expect(alarms[0]).toMatchObject({ TreatMissingData: 'missing', InsufficientDataActions: [`<${topic.id}>`] });
  });

  test('keeps what estimates and reports charge for each month', () => {
    const ofType = (type) => resourcesOf(starter, 'safeaudit', type);
    const [{ DashboardBody }] = ofType('CloudWatch::Dashboard');
    const graphed = [...DashboardBody.matchAll(/"SafeAudit\/safeaudit","(\w+)"(,"Dataset")?/g)].map(([, name, own]) => [
      name,
      Boolean(own),
    ]);
    const watched = ofType('CloudWatch::Alarm').map(({ MetricName, Namespace, Dimensions }) => ({
      MetricName,
      isCustom: Namespace.startsWith('SafeAudit'),
      own: Dimensions.some(({ Name }) => Name === 'Dataset'),
    }));
    const metrics = new Map([
      ...graphed,
      ...watched.filter((each) => each.isCustom).map((each) => [each.MetricName, each.own]),
    ]);
    const countsOf = (own) => ({
      metric: [...metrics.values()].filter((each) => each === own).length,
      alarm: watched.filter((each) => each.own === own).length,
    });
    expect(DashboardBody).toMatch(/SpendUsd.*BudgetUsedPercent/);
    expect(countsOf(true)).toEqual(DATASET_INVENTORY);
    expect({
      ...countsOf(false),
      dashboard: ofType('CloudWatch::Dashboard').length,
      kmsKey: ofType('KMS::Key').length,
      secret: ofType('Lambda::Function').filter(({ Environment }) => Environment.Variables.SAFEAUDIT_SECRET).length,
    }).toEqual(sharedInventory());
  });

  test('lets CloudWatch publish to the encrypted topic', () => {
    const ofCloudWatch = ({ Statement }) =>
      Statement.filter(({ Principal }) => Principal.Service === 'cloudwatch.amazonaws.com').flatMap(
        (each) => each.Action,
      );
    expect(ofCloudWatch(resourcesOf(starter, 'safeaudit', 'SNS::TopicPolicy')[0].PolicyDocument)).toEqual([
      'sns:Publish',
    ]);
    expect(ofCloudWatch(resourcesOf(starter, 'safeaudit', 'KMS::Key')[0].KeyPolicy)).toEqual([
      'kms:Decrypt',
      'kms:GenerateDataKey*',
    ]);
  });
});

describe('vaults, volumes and groups', () => {
  const rightsOf = (role, pattern = / (s3|secretsmanager|lambda):/) =>
    permissionsIn(statementsOf(extras, 'safeaudit', `safeaudit-${role}`))
      .filter((line) => pattern.test(line))
      .map((line) =>
        line.replace(/^Allow \w+:|arn:aws:s3:::|arn:.*:secret:/g, '').replace(/safeaudit-home-[^/]*/, 'HOME'),
      );
  const CHANGES = / s3:(Put|Delete)/;

  test('bring nothing into a stack that does not ask for it', () => {
    const templates = [starter, threeClouds].flatMap((app) => app.synth().stacks.map(({ template }) => template));
    expect(JSON.stringify(templates)).not.toMatch(/repair|merger|key.?manager/i);
  });

  test('are out of reach of the sealer and of upload events', () => {
    expect(rightsOf('sealer').filter((line) => !line.includes('HOME'))).toEqual([
      'GetSecretValue safeaudit/owner-??????',
    ]);
    expect(resourcesOf(extras, 'safeaudit', 'Events::Rule').filter(({ EventPattern }) => EventPattern)).toEqual([]);
  });

  test('the repairer writes shares, their tags and its usage, and deletes nothing', () => {
    expect(rightsOf('repairer', CHANGES).sort()).toEqual(
      ['HOME/usage/*', ...['aaa', 'bbb/in', 'ccc', 'ddd'].flatMap((store) => [`${store}/??/*`, `${store}/tags/*`])].map(
        (each) => `PutObject ${each}`,
      ),
    );
  });

  test('the merger has no secret, and writes only runs', () => {
    expect(rightsOf('merger-main').sort()).toEqual([
      'AbortMultipartUpload disks/db/runs/*',
      'GetObject HOME/identity.json',
      'GetObject disks/db/runs/*',
      'GetObject disks/db/uploads/*',
      'ListBucket disks',
      'PutObject disks/db/runs/*',
    ]);
  });

  test("only the key manager reads its group's secret, and administrators only call it", () => {
    const roles = resourcesOf(extras, 'safeaudit', 'IAM::Role').map(({ RoleName }) =>
      RoleName.replace('safeaudit-', ''),
    );
    expect(roles.filter((role) => rightsOf(role, /groups\/team/).length > 0)).toEqual(['key-manager-team']);
    expect(rightsOf('key-manager-team', / (secretsmanager|ssm):/)).toEqual([
      'GetSecretValue safeaudit/groups/team-??????',
    ]);
    expect(rightsOf('key-manager-team', CHANGES).sort()).toEqual([
      'DeleteObject HOME/seen/*',
      'PutObject HOME/seen/*',
      'PutObject shared/team/group/*',
    ]);
    const [policy] = resourcesOf(extras, 'safeaudit', 'IAM::ManagedPolicy').filter(({ Roles }) => !Roles);
    expect(policy.ManagedPolicyName).toBe('safeaudit-administer-team');
    expect(permissionsIn(policy.PolicyDocument.Statement)).toEqual([
      expect.stringMatching(/^Allow lambda:InvokeFunction <AuditKeyManagerteam\w+\.Arn>$/),
    ]);
  });

  test("the estimate's inventory has every secret", () => {
    const variables = resourcesOf(extras, 'safeaudit', 'Lambda::Function').map(
      ({ Environment }) => Environment.Variables,
    );
    const secrets = new Set(variables.flatMap(({ SAFEAUDIT_SECRET }) => SAFEAUDIT_SECRET ?? []));
    const { SAFEAUDIT_KEY_MANAGERS } = variables.find(
      ({ POWERTOOLS_SERVICE_NAME }) => POWERTOOLS_SERVICE_NAME === 'auditor',
    );
    expect(secrets.size).toBe(sharedInventory(Number(SAFEAUDIT_KEY_MANAGERS)).secret);
  });
});

describe('two accounts', () => {
  const HOME = `arn:aws:s3:::safeaudit-home-${HERE.account}-${HERE.region}`;
  const TAGS = `arn:aws:s3:::safeaudit-tags-far-${FAR.account}-${FAR.region}`;

  test('each place has its two stacks, which export nothing', () => {
    const { stacks } = twoAccounts.synth();
    expect(Object.fromEntries(stacks.map(({ stackName, environment }) => [stackName, environment.account]))).toEqual({
      safeaudit: HERE.account,
      'safeaudit-buckets': HERE.account,
      'safeaudit-site-far': FAR.account,
      'safeaudit-site-far-buckets': FAR.account,
    });
    expect(JSON.stringify(stacks.map(({ template }) => template))).not.toMatch(/"Export"|ImportValue/);
  });

  test('both sides get the parameter that the command expects', () => {
    const { datasets } = deploymentOf(parseConfig(TWO_ACCOUNTS, ''), { partition: 'aws', ...HERE });
    const deployed = ['safeaudit', 'safeaudit-site-far'].flatMap((stack) =>
      resourcesOf(twoAccounts, stack, 'SSM::Parameter').filter(({ Name }) => Name !== '/safeaudit/settings'),
    );
    expect(Object.fromEntries(deployed.map(({ Name, Value }) => [Name, JSON.parse(Value)]))).toEqual(
      Object.fromEntries(
        datasets.flatMap(({ name, site, parameter }) => [
          [`/safeaudit/datasets/${name}`, parameter],
          [`/safeaudit/sites/${site.name}/${name}`, parameter],
        ]),
      ),
    );
    for (const { Value } of deployed) expect(Value).not.toContain('{{');
  });

  test('the prover may only read', () => {
    const permissions = permissionsIn(statementsOf(twoAccounts, 'safeaudit-site-far', 'safeaudit-prover-far'));
    expect(permissions.filter((line) => !/ (logs|xray|ssm):/.test(line))).toEqual([
      `Allow kms:Decrypt ${keyArn(FAR, 'a')}`,
      `Allow kms:Decrypt ${keyArn(HERE, 'b')}`,
      'Allow s3:GetObject arn:aws:s3:::made/*',
      'Allow s3:GetObject arn:aws:s3:::media/raw/*',
      `Allow s3:GetObject ${HOME}/identity.json`,
      `Allow s3:GetObject ${TAGS}/packs/*`,
      `Allow s3:GetObject ${TAGS}/powers/*`,
      'Allow s3:ListBucket arn:aws:s3:::made',
      'Allow s3:ListBucket arn:aws:s3:::media',
      `Allow s3:ListBucket ${TAGS}`,
    ]);
  });

  test('the auditor reaches no bucket but the home, and no secret but its own', () => {
    const permissions = permissionsIn(statementsOf(twoAccounts, 'safeaudit', 'safeaudit-auditor')).join('\n');
    expect(new Set(permissions.match(/arn:aws:s3:::[\w-]+/g))).toEqual(new Set([HOME]));
    expect(permissions.match(/secret:.*/g)).toEqual(['secret:safeaudit/auditor-??????']);
    expect(permissions).toContain(
      `lambda:InvokeFunction arn:aws:lambda:${FAR.region}:${FAR.account}:function:safeaudit-prover-far`,
    );
    expect(permissions).not.toMatch(/runs\/seal|PutObject.*(catalog|identity)|key\/a{8}/);
  });

  test('only buckets that it makes get a policy, which admits one role from the other account', () => {
    const admittedIn = (stack) =>
      resourcesOf(twoAccounts, stack, 'S3::BucketPolicy')
        .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
        .filter(({ Effect }) => Effect === 'Allow');
    expect(admittedIn('safeaudit-buckets')).toMatchObject([
      {
        Action: 's3:GetObject',
        Resource: `${HOME}/identity.json`,
        Principal: { AWS: `arn:aws:iam::${FAR.account}:root` },
        Condition: { ArnEquals: { 'aws:PrincipalArn': `arn:aws:iam::${FAR.account}:role/safeaudit-prover-far` } },
      },
    ]);
    const atSite = admittedIn('safeaudit-site-far-buckets');
    for (const { Condition } of atSite) expect(Condition.ArnEquals).toEqual({ 'aws:PrincipalArn': ROLE('sealer') });
    expect(permissionsIn(atSite)).toEqual(
      expect.arrayContaining([`Allow s3:PutObject ${TAGS}/packs/*`, 'Allow s3:GetObject arn:aws:s3:::made/*']),
    );
    for (const stack of ['safeaudit', 'safeaudit-site-far']) expect(admittedIn(stack)).toEqual([]);
  });

  test('uploads are forwarded to a bus that admits the site', () => {
    const [bus] = resourcesOf(twoAccounts, 'safeaudit', 'Events::EventBus');
    const [forwarding] = resourcesOf(twoAccounts, 'safeaudit-site-far', 'Events::Rule');
    expect(forwarding).toMatchObject({
      EventPattern: { detail: { bucket: { name: ['media'] }, object: { key: [{ prefix: 'raw/' }] } } },
      Targets: [{ Arn: `arn:aws:events:${HERE.region}:${HERE.account}:event-bus/${bus.Name}` }],
    });
    expect(resourcesOf(twoAccounts, 'safeaudit', 'Events::Rule')).toContainEqual(
      expect.objectContaining({ EventBusName: `<${bus.id}>`, EventPattern: forwarding.EventPattern }),
    );
    expect(resourcesOf(twoAccounts, 'safeaudit', 'Events::EventBusPolicy')).toMatchObject([
      { Statement: { Principal: { AWS: `arn:aws:iam::${FAR.account}:root` } } },
    ]);
  });

  test('schedules and the cap on shards are as configured', () => {
    const rules = resourcesOf(twoAccounts, 'safeaudit', 'Events::Rule').filter((rule) => rule.ScheduleExpression);
    expect(Object.fromEntries(rules.map(({ Name, ScheduleExpression }) => [Name, ScheduleExpression]))).toEqual({
      'safeaudit-run-media': 'rate(10080 minutes)',
      'safeaudit-run-logs': 'cron(0 3 * * ? *)',
      'safeaudit-watchdog': 'rate(1 hour)',
      'safeaudit-report': 'cron(0 6 1 * ? *)',
    });
    const { States } = JSON.parse(
      resourcesOf(twoAccounts, 'safeaudit', 'StepFunctions::StateMachine')[0].DefinitionString,
    );
    expect([States['Seal shards'].MaxConcurrency, States['Audit shards'].MaxConcurrency]).toEqual([7, 7]);
  });
});

describe('three clouds', () => {
  const parameters = Object.fromEntries(
    resourcesOf(threeClouds, 'safeaudit', 'SSM::Parameter').map(({ Name, Value }) => [Name, JSON.parse(Value)]),
  );
  const allowed = (role, service) =>
    permissionsIn(statementsOf(threeClouds, 'safeaudit', `safeaudit-${role}`))
      .filter((line) => service.test(line))
      .map((line) => line.replace(/Allow |arn:aws:\w+:[\w-]*:\d*:|-\?+$/g, ''));

  test('a dataset with no schedule runs on request, and one at another endpoint takes the first site on AWS', () => {
    const rules = resourcesOf(threeClouds, 'safeaudit', 'Events::Rule').map(({ Name }) => Name);
    expect(rules.filter((name) => /-(run|uploads)-/.test(name)).sort()).toEqual([
      'safeaudit-run-genomes',
      'safeaudit-run-media',
      'safeaudit-uploads-media',
    ]);
    expect(parameters['/safeaudit/datasets/copy']).toMatchObject({
      schedule: 'off',
      tagStore: 's3://acme-tags',
      prover: expect.stringMatching(/safeaudit-prover-prod$/),
    });
  });

  test('it needs no credentials, and warns that the audit side follows them', () => {
    const app = appOf(THREE_CLOUDS, { account: Aws.ACCOUNT_ID, region: Aws.REGION });
    expect(JSON.stringify(app.synth().getStackByName('safeaudit').messages)).toContain('Pin it with aws.account');
  });

  test('named homes and tag buckets are made, unless they are said to exist', () => {
    const madeIn = (app, stack) => resourcesOf(app, stack, 'S3::Bucket').map(({ BucketName }) => BucketName);
    expect(madeIn(threeClouds, 'safeaudit-buckets')).toEqual(['acme-safeaudit-home']);
    expect(madeIn(threeClouds, 'safeaudit-site-prod-buckets')).toEqual(['acme-tags']);
    const existing = appOf({
      home: 's3://home',
      aws: { homeExists: true },
      sites: { main: { tagStore: 's3://tags', tagStoreExists: true } },
      datasets: datasetsOf(1),
    });
    expect(existing.synth().stacks.map(({ stackName }) => stackName)).toEqual(['safeaudit']);
  });

  test("the auditor gets provers' tokens and the sealer a store's keys, and neither the other's", () => {
    expect(allowed('auditor', /secretsmanager|sts:|ses:/)).toEqual([
      'secretsmanager:GetSecretValue secret:safeaudit/acme/auditor',
      'secretsmanager:GetSecretValue secret:safeaudit/basement',
      'ses:SendRawEmail configuration-set/*',
      'ses:SendRawEmail identity/*',
      'sts:GetWebIdentityToken *',
    ]);
    expect(allowed('sealer', /secretsmanager|sts:|ses:|uni-aips/)).toEqual([
      'secretsmanager:GetSecretValue secret:safeaudit/acme/owner',
      'secretsmanager:GetSecretValue secret:safeaudit/wasabi',
    ]);
  });

  test('the report is sent only from the first recipient', () => {
    const statements = statementsOf(threeClouds, 'safeaudit', 'safeaudit-auditor');
    expect(statements.find(({ Action }) => Action === 'ses:SendRawEmail').Condition).toEqual({
      StringEquals: { 'ses:FromAddress': 'finops@acme.example' },
    });
  });

  test.each([
    'Lambda::Function',
    'StepFunctions::StateMachine',
    'SQS::Queue',
    'KMS::Key',
    'CloudWatch::Alarm',
    'Logs::LogGroup',
  ])('each %s carries the cost allocation tags', (type) => {
    const tags = resourcesOf(threeClouds, 'safeaudit', type).map(({ Tags }) => JSON.stringify(Tags));
    expect([...new Set(tags)].map((each) => JSON.parse(each))).toEqual([
      [
        { Key: 'cost-centre', Value: '4410' },
        { Key: 'safeaudit:deployment', Value: 'safeaudit' },
      ],
    ]);
  });
});

test('a wildcard in a prefix grants nothing beyond that prefix', () => {
  const app = appOf({
    home: 's3://shared/a*$',
    datasets: { data: { location: 's3://shared', schedule: 'daily', budgetUsd } },
  });
  const reads = permissionsIn(statementsOf(app, 'safeaudit', 'safeaudit-auditor')).filter((line) =>
    /s3:GetObject/.test(line),
  );
  expect(new Set(reads.map((line) => line.split('/')[1]))).toEqual(new Set(['a${*}${$}']));
});

test('the most datasets allowed fit the limits of CloudFormation and IAM', () => {
  const app = appOf({ datasets: datasetsOf(50) });
  const { template } = app.synth().getStackByName('safeaudit');
  expect(JSON.stringify(template, undefined, 1).length).toBeLessThan(1_000_000);
  const sizesOf = (type) =>
    resourcesOf(app, 'safeaudit', type).map(({ PolicyDocument }) => JSON.stringify(PolicyDocument).length);
  expect(Math.max(...sizesOf('IAM::Policy'))).toBeLessThan(10_240);
  expect(Math.max(0, ...sizesOf('IAM::ManagedPolicy'))).toBeLessThan(6144);
});
