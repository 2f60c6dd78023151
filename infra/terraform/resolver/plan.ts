/** What the AWS module makes in one account, as maps for `for_each`. An absent value is null, which HCL can test for. */
import { definitionOf } from '../../../layers/app/deployed/description/definition';
import {
  auditedIn,
  type Deployment,
  deploymentOf,
  keyOfBucket,
  madeBuckets,
} from '../../../layers/app/deployed/description/deployment';
import { Names } from '../../../layers/app/deployed/description/names';
import {
  refuseDatasetMistakes,
  refuseMistakes,
  requireKnownPrices,
} from '../../../layers/app/deployed/description/mistakes';
import { parameterText } from '../../../layers/app/deployed/description/parameters';
import { type Config, configMistake, type DatasetConfig, parseConfig } from '../../../layers/app/settings/config';
import { arnOf, type AwsPlace, isFunctionArn } from '../../../layers/cloud/aws/arn';
import { FUNCTION_MB } from '../../../layers/cost/shapes';
import { busesOf, queuesOf, rulesOf } from './events';
import { functionArnOf, type Handler, handlersOf, stepArnsOf } from './handlers';
import { alarmsOf, dashboardOf } from './monitoring';
import { admissionsTo, type Role, rolesOf, statementsOf } from './permissions';
import { allow, documentOf, iamArn, managedPoliciesOf, onlyOverTls, service } from './statements';

type Resources = Record<string, unknown>;

/** Those of the resources that belong in the provider's account. */
class Plan {
  readonly audit: object[] = [];
  readonly buckets: Resources = {};
  readonly roles: Resources = {};
  readonly policies: Resources = {};
  readonly parameters: Resources = {};
  readonly functions: Resources = {};
  readonly callers: Resources = {};
  readonly rules: Resources = {};
  readonly queues: Resources = {};
  readonly buses: Resources = {};
  readonly alarms: Resources = {};
}

function addBuckets(plan: Plan, deployment: Deployment, roles: readonly Role[], account: string): void {
  for (const { purpose, bucket, site } of madeBuckets(deployment)) {
    const place = site ?? deployment;
    if (place.account !== account) continue;
    const arn = `arn:${place.partition}:s3:::${bucket}`;
    const policy = documentOf([onlyOverTls('s3:*', arn, `${arn}/*`), ...admissionsTo(bucket, place, roles)]);
    const key = keyOfBucket(deployment, bucket) ?? null;
    plan.buckets[bucket] = { purpose, region: place.region, key, policy };
  }
}

function addRole(plan: Plan, deployment: Deployment, role: Role): void {
  plan.roles[role.name] = documentOf([{ Principal: service(role.service), Action: ['sts:AssumeRole'] }]);
  for (const [index, document] of managedPoliciesOf(statementsOf(deployment, role)).entries())
    plan.policies[`${role.name}.${index + 1}`] = { role: role.name, document };
}

function addFunction(plan: Plan, deployment: Deployment, handler: Handler): void {
  const { kind, name, place, alerts = false, failuresQueue = null, callersPolicy } = handler;
  const environment = {
    SAFEAUDIT_NAME: deployment.name,
    SAFEAUDIT_HOME: deployment.home,
    SAFEAUDIT_PARAMETERS: handler.parameterPath,
    POWERTOOLS_SERVICE_NAME: kind,
    ...handler.environment,
  };
  const { region, account } = place;
  plan.functions[name] = { kind, region, memoryMb: FUNCTION_MB[kind], environment, alerts, failuresQueue };
  if (callersPolicy)
    plan.policies[callersPolicy] = {
      role: null,
      document: documentOf([allow(['lambda:InvokeFunction'], functionArnOf(handler))]),
    };
  // Lambda takes no condition on the caller's role, and would forget a role that was named and then made again.
  if (account !== deployment.account)
    plan.callers[name] = { function: name, principal: deployment.account, sourceArn: null };
}

/** All are checked, whichever account they go to, so that no account takes what another would refuse. */
function addParameters(plan: Plan, deployment: Deployment, source: string, account: string): void {
  const names = new Names(deployment.name);
  const add = (place: AwsPlace, path: string, value: object, field: string): void => {
    const text = parameterText(value, source, field);
    if (place.account === account) plan.parameters[path] = { region: place.region, text };
  };
  add(deployment, names.settingsParameter, deployment.settings, 'prices');
  for (const { name, parameter } of auditedIn(deployment))
    add(deployment, `${names.datasetParameters}/${name}`, parameter, `datasets.${name}`);
  const ofVaults = deployment.vaults.flatMap((vault) =>
    vault.stores.flatMap(({ site }) => (site ? { ...vault, site } : [])),
  );
  for (const { name, parameter, site } of [...deployment.datasets, ...ofVaults])
    add(site, `${names.siteParameters(site.name)}/${name}`, parameter, `datasets.${name}`);
}

function addRules(plan: Plan, deployment: Deployment, account: string): void {
  const absent = { schedule: null, pattern: null, role: null };
  for (const { place, bus = 'default', ...rule } of rulesOf(deployment)) {
    if (place.account !== account) continue;
    const key = `${place.region}/${rule.name}`;
    plan.rules[key] = { ...absent, ...rule, bus, region: place.region };
    if (!isFunctionArn(rule.target)) continue;
    const sourceArn = arnOf(place, 'events', `rule/${rule.name}`);
    plan.callers[key] = { function: rule.target.split(':').at(-1), principal: service('events').Service, sourceArn };
  }
}

function addAuditSide(plan: Plan, deployment: Deployment, handlers: readonly Handler[]): void {
  const { partition, account, concurrency, alertEmails } = deployment;
  const names = new Names(deployment.name);
  const topicArn = arnOf(deployment, 'sns', names.alertTopic);
  Object.assign(plan.buses, busesOf(deployment));
  Object.assign(plan.alarms, alarmsOf(deployment));

  const alarms = { Principal: service('cloudwatch'), Condition: { StringEquals: { 'aws:SourceAccount': account } } };
  plan.audit.push({
    alertEmails,
    stateMachine: names.stateMachine,
    definition: definitionOf({ partition, concurrency, ...stepArnsOf(handlers) }),
    topic: names.alertTopic,
    topicPolicy: documentOf([
      { Sid: 'OnlyOverTls', ...onlyOverTls('sns:Publish', topicArn) },
      { Sid: 'Alarms', ...alarms, ...allow(['sns:Publish'], topicArn) },
    ]),
    keyPolicy: documentOf([
      { Principal: { AWS: iamArn(deployment, 'root') }, ...allow(['kms:*'], '*') },
      { ...alarms, ...allow(['kms:Decrypt', 'kms:GenerateDataKey*'], '*') },
    ]),
    dashboard: dashboardOf(deployment),
  });
}

/** The datasets as the functions will read them from their parameters. */
function checkedDatasets(config: Config, deployment: Deployment): DatasetConfig[] {
  const deployed = auditedIn(deployment);
  const parameters = Object.fromEntries(deployed.map(({ name, parameter }) => [name, parameter]));
  const { datasets } = parseConfig({ datasets: parameters }, config.source);
  for (const [name, dataset] of Object.entries(datasets)) {
    refuseDatasetMistakes(config.source, name, dataset);
    requireKnownPrices(config, name, dataset, deployment.region);
  }
  return Object.values(datasets);
}

function keyManagerOutput(deployment: Deployment, group: string): object {
  const names = new Names(deployment.name);
  return {
    function_arn: arnOf(deployment, 'lambda', `function:${names.keyManager(group)}`),
    administrator_policy_arn: iamArn(deployment, `policy/${names.administratorPolicy(group)}`),
  };
}

/** `provider` is where Terraform's credentials point. Without `withCompute`, there is only what holds data: buckets and queues. */
export function planOf(config: Config, provider: AwsPlace, withCompute: boolean): object {
  const deployment = deploymentOf(config, provider);
  refuseMistakes(config, deployment);
  const { name, region, home, sites, datasets, tags } = deployment;
  const { account } = provider;
  if (![deployment, ...sites].some((place) => place.account === account)) {
    const problem = `nothing goes in account ${account}, where the provider is signed in. Check its credentials`;
    throw configMistake(config, 'aws.account', problem);
  }
  const plan = new Plan();
  const handlers = handlersOf(deployment, checkedDatasets(config, deployment));
  const roles = rolesOf(deployment, handlers);
  addBuckets(plan, deployment, roles, account);
  if (deployment.account === account) Object.assign(plan.queues, queuesOf(deployment));
  if (withCompute) {
    for (const role of roles) if (role.place.account === account) addRole(plan, deployment, role);
    for (const handler of handlers) if (handler.place.account === account) addFunction(plan, deployment, handler);
    addParameters(plan, deployment, config.source, account);
    addRules(plan, deployment, account);
    if (deployment.account === account) addAuditSide(plan, deployment, handlers);
  }
  return {
    ...{ name, region, home, tags, ...plan },
    isUnpinned: !config.aws?.account && Object.values(config.sites ?? {}).some((site) => site.account),
    datasets: Object.fromEntries(datasets.map((dataset) => [dataset.name, dataset.location])),
    keyManagers: Object.fromEntries(
      deployment.groups.map((group) => [group.name, keyManagerOutput(deployment, group.name)]),
    ),
    auditorRoleArn: iamArn(deployment, `role/${new Names(name).auditor}`),
  };
}
