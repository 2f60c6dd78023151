/** The trusted half of a deployment: the sealer, the auditor, their schedule, and what tells people the outcome. */
import { Duration, Stack, Tags, Token } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsDestination } from 'aws-cdk-lib/aws-lambda-destinations';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { type ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { ACCESS, emailGrant, proverGrants } from '../../layers/app/deployed/description/access';
import {
  DEFAULT_CONCURRENCY,
  DEFAULT_NAME,
  DEPLOYMENT_TAG,
  REPORT_SCHEDULE,
  senderOf,
} from '../../layers/app/deployed/description/deployment';
import { Names } from '../../layers/app/deployed/description/names';
import { refuseDatasetMistakes, requireKnownPrices } from '../../layers/app/deployed/description/mistakes';
import { parameterText } from '../../layers/app/deployed/description/parameters';
import { isRepairable } from '../../layers/app/deployed/description/reach';
import { configMistake, parseConfig } from '../../layers/app/settings/config';
import { arnOf } from '../../layers/cloud/aws/arn';
import { folderOf, grantAccess, locationOf } from './access';
import { Alerts } from './alerts';
import {
  addParameter,
  addParameters,
  externalDatasetOf,
  type ExternalDatasetProps,
  grantDataset,
  grantStore,
} from './datasets';
import { Handler } from './handler';
import { type GroupProps, KeyManager } from './key-manager';
import { Monitoring } from './monitoring';
import { placeOf } from './places';
import { Runs } from './runs';
import type { StorageSide } from './storage-side';
import { Uploads } from './uploads';
import { vaultOf, type VaultProps } from './vaults';

const HANDLER_IDS = { sealer: 'Sealer', auditor: 'Auditor', repairer: 'Repairer' };

export interface AuditSideProps {
  /** Starts the name of every resource. The same on both sides. @default safeaudit */
  readonly deploymentName?: string;
  readonly homeBucket: IBucket;
  /** @default the whole bucket */
  readonly homePrefix?: string;
  /** Whose datasets are audited. Each may be in a stack of another account or region. */
  readonly sites: readonly StorageSide[];
  /** @default none */
  readonly externalDatasets?: readonly ExternalDatasetProps[];
  /** @default none */
  readonly vaults?: readonly VaultProps[];
  /** Each gets a key manager. @default none */
  readonly groups?: readonly GroupProps[];
  /** `safeaudit key push` makes it. @default the secret called `<deploymentName>/owner` */
  readonly ownerSecret?: ISecret;
  /** `safeaudit key push` makes it. @default the secret called `<deploymentName>/auditor` */
  readonly auditorSecret?: ISecret;
  /** Each must confirm its subscription. @default nobody; subscribe to `alertTopic` yourself */
  readonly alertEmails?: readonly string[];
  /** Shards of one run at a time. @default 20 */
  readonly concurrency?: number;
  /** As in `safeaudit.yaml`. @default list prices */
  readonly prices?: object;
  /** As in `safeaudit.yaml`. @default the monthly report is written to the home, and sent to nobody */
  readonly reports?: { readonly to?: readonly string[]; readonly from?: string; readonly groupBy?: string };
}

export class AuditSide extends Construct {
  readonly sealer: IFunction;
  readonly auditor: IFunction;
  /** Made only if one of the vaults has `repair: true`. */
  readonly repairer?: IFunction;
  /** By the name of the group. */
  readonly keyManagers: Readonly<Record<string, KeyManager>>;
  readonly stateMachine: IStateMachine;
  /** Takes new findings and every alarm. */
  readonly alertTopic: ITopic;

  constructor(scope: Construct, id: string, props: AuditSideProps) {
    super(scope, id);
    const {
      deploymentName = DEFAULT_NAME,
      sites,
      groups = [],
      alertEmails = [],
      concurrency = DEFAULT_CONCURRENCY,
    } = props;
    const source = this.node.path;
    const settings = { prices: props.prices, reports: props.reports };
    const aws = { name: deploymentName, concurrency };
    const config = parseConfig({ aws, alerts: { email: alertEmails }, ...settings }, source);
    Tags.of(this).add(DEPLOYMENT_TAG, deploymentName);
    const names = new Names(deploymentName);
    const place = placeOf(this);
    const home = folderOf(props.homeBucket, props.homePrefix);
    for (const site of sites) {
      if (site.names.deployment !== deploymentName || locationOf(site.home) !== locationOf(home))
        throw configMistake({ source }, `sites.${site.siteName}`, 'it needs the same deploymentName and home');
      site.serve(place);
    }
    const served = sites.flatMap((site) => site.datasets);
    const vaults = (props.vaults ?? []).map((each) => vaultOf(each, source, home, sites));
    const datasets = [
      ...served,
      ...(props.externalDatasets ?? []).map((each) => externalDatasetOf(each, source)),
      ...vaults,
    ];
    const repeated = datasets.find(({ name }, index) => datasets.findIndex((each) => each.name === name) < index);
    if (repeated) throw configMistake({ source }, `datasets.${repeated.name}`, 'two sites have a dataset of this name');

    for (const { name, config: dataset } of datasets) {
      refuseDatasetMistakes(source, name, dataset);
      // A stack that fits any region learns of a missing price at its first run, which then refuses to start.
      const regions = (dataset.stores ?? [dataset]).map(({ region }) => region);
      if (!Token.isUnresolved([place.region, ...regions, dataset.tagRegion].join()))
        requireKnownPrices(config, name, dataset, place.region);
    }

    for (const vault of vaults)
      for (const site of sites)
        site.serveStores(
          vault,
          vault.stores.filter((store) => store.site === site),
        );

    const parameters = [
      addParameter(this, 'Settings', names.settingsParameter, parameterText(settings, source, 'prices')),
      ...addParameters(this, names.datasetParameters, datasets),
    ];
    const alerts = new Alerts(this, 'Alerts', { names, emails: alertEmails });
    const handler = (
      kind: keyof typeof HANDLER_IDS,
      secret: ISecret,
      environment?: Record<string, string>,
    ): Handler => {
      const made = new Handler(this, HANDLER_IDS[kind], {
        kind,
        deploymentName,
        functionName: names[kind],
        home,
        parameterPath: names.datasetParameters,
        environment: {
          SAFEAUDIT_SECRET: secret.secretName,
          SAFEAUDIT_SETTINGS: names.settingsParameter,
          ...(groups.length > 0 && { SAFEAUDIT_KEY_MANAGERS: String(groups.length) }),
          ...environment,
        },
      });
      made.role.allow(['ssm:GetParameter'], [arnOf(place, 'ssm', `parameter${names.settingsParameter}`)]);
      // Secrets Manager ends an ARN with six characters of its own.
      made.role.allow(['secretsmanager:GetSecretValue'], [secret.secretFullArn ?? `${secret.secretArn}-??????`]);
      secret.encryptionKey?.grantDecrypt(made.role);
      grantAccess(made.role, home, ACCESS[kind].home);
      return made;
    };
    const secretOf = (holder: string): ISecret =>
      Secret.fromSecretNameV2(this, `Secret-${holder}`, `${deploymentName}/${holder}`);

    const ownerSecret = props.ownerSecret ?? secretOf('owner');
    const sealer = handler('sealer', ownerSecret);
    for (const dataset of served) if (!dataset.config.kind) grantDataset(sealer.role, dataset, ACCESS.sealer);
    const repaired = vaults.flatMap(({ config: { repair }, stores }) => (repair ? stores : []));
    if (repaired.length > 0) {
      const repairer = handler('repairer', ownerSecret);
      for (const store of repaired)
        if (isRepairable(store.config)) grantStore(repairer.role, store, ACCESS.repairer.data);
      this.repairer = repairer.function;
    }
    this.keyManagers = Object.fromEntries(
      groups.map((group) => [group.name, new KeyManager(this, `KeyManager-${group.name}`, names, home, group)]),
    );
    const auditor = handler('auditor', props.auditorSecret ?? secretOf('auditor'), {
      SAFEAUDIT_TOPIC: alerts.topic.topicArn,
    });
    for (const grant of datasets.flatMap((dataset) => proverGrants(place, dataset.config))) auditor.role.take(grant);
    const sender = senderOf(config);
    if (sender) auditor.role.take(emailGrant(place, sender));
    auditor.role.allow(['states:DescribeExecution'], [arnOf(place, 'states', `execution:${names.stateMachine}:*`)]);
    alerts.allowPublishing(auditor.role);
    this.sealer = sealer.function;
    this.auditor = auditor.function;
    this.alertTopic = alerts.topic;

    const sources = sites.map((site) => ({ siteName: site.siteName, place: placeOf(site), datasets: site.datasets }));
    const { deadLetters } = new Uploads(this, 'Uploads', { names, sealer: this.sealer, sources });
    const runs = new Runs(this, 'Runs', {
      names,
      home,
      sealer: this.sealer,
      auditor: this.auditor,
      repairer: this.repairer,
      concurrency,
      datasets,
    });
    this.stateMachine = runs.stateMachine;
    const watchdog = new Rule(this, 'Watchdog', {
      ruleName: names.watchdogRule,
      description: 'Counts the datasets whose audit is overdue, and what the month has cost',
      schedule: Schedule.rate(Duration.hours(1)),
      targets: [new LambdaFunction(this.auditor)],
    });
    new Rule(this, 'Report', {
      ruleName: names.reportRule,
      description: "Writes and sends last month's cost report",
      schedule: Schedule.expression(REPORT_SCHEDULE),
      targets: [new LambdaFunction(this.auditor)],
    });
    // Only these two rules call asynchronously. A watchdog that never worked has no metric whose absence could be noticed.
    this.auditor.configureAsyncInvoke({ onFailure: new SqsDestination(deadLetters) });
    // A rule with a rate fires as soon as it is made.
    const neighbours = sites.filter((site) => Stack.of(site) === Stack.of(this));
    for (const starter of [runs, watchdog]) starter.node.addDependency(...parameters, ...neighbours);

    new Monitoring(this, 'Monitoring', {
      names,
      place,
      topic: alerts.topic,
      stateMachineArn: this.stateMachine.stateMachineArn,
      datasets: datasets.map(({ name }) => name),
    });
  }
}
