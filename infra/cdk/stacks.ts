/** Turns a configuration into stacks: in each account and region, one for the buckets and one for everything else. */
import { Annotations, type App, CfnOutput, Stack, Tags, Token } from 'aws-cdk-lib';
import { type IKey, Key } from 'aws-cdk-lib/aws-kms';
import { Bucket, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct } from 'constructs';
import {
  type Deployment,
  deploymentOf,
  keyOfBucket,
  madeBuckets,
} from '../../layers/app/deployed/description/deployment';
import { refuseMistakes } from '../../layers/app/deployed/description/mistakes';
import type { DeployedVault, Site } from '../../layers/app/deployed/description/reach';
import type { Config } from '../../layers/app/settings/config';
import type { AwsPlace } from '../../layers/cloud/aws/arn';
import { splitBucketLocation } from '../../layers/storage/location';
import { AuditSide, type AuditSideProps } from './audit-side';
import { DataBucket, HomeBucket, TagBucket } from './buckets';
import type { DatasetProps } from './datasets';
import { isSamePlace, placeAt } from './places';
import { StorageSide } from './storage-side';
import type { VaultProps } from './vaults';

const BUCKET_KINDS = { home: HomeBucket, tags: TagBucket, data: DataBucket };

/** `defaults` are the account and region of the caller's credentials. */
export function addStacks(app: App, config: Config, defaults: Omit<AwsPlace, 'partition'>): void {
  const deployment = deploymentOf(config, placeAt({ ...defaults, region: config.aws?.region ?? defaults.region }));
  refuseMistakes(config, deployment);
  const { name, sites, datasets } = deployment;
  for (const [key, value] of Object.entries(deployment.tags)) Tags.of(app).add(key, value);
  const main = new Location(app, name, deployment);
  if (config.aws?.account === undefined && sites.some(({ account }) => account !== deployment.account))
    Annotations.of(main.compute).addWarningV2(
      'safeaudit:unpinned',
      `${config.source}: a site is in another account, and the audit side follows your credentials. Pin it with aws.account and aws.region.`,
    );
  const locations = new Map(
    sites.map((site) => [
      site,
      isSamePlace(site, deployment) ? main : new Location(app, `${name}-site-${site.name}`, site),
    ]),
  );

  const buckets = new Buckets(deployment);
  for (const { purpose, bucket, site } of madeBuckets(deployment))
    buckets.make((site ? locations.get(site)! : main).buckets, purpose, bucket);

  const homeIn = ({ compute }: Location): Pick<AuditSideProps, 'homeBucket' | 'homePrefix'> => {
    const { bucket, prefix } = buckets.refer(compute, deployment.home, deployment);
    return { homeBucket: bucket, homePrefix: prefix };
  };
  const storageSides = [...locations].map(([site, location]) => {
    const { bucket: tagBucket, prefix: tagPrefix } = buckets.refer(location.compute, site.tagStore, site);
    return new StorageSide(location.compute, `Site-${site.name}`, {
      deploymentName: name,
      siteName: site.name,
      ...homeIn(location),
      tagBucket,
      tagPrefix,
      datasets: datasetsAt(site, location.compute, deployment, buckets),
    });
  });
  const auditSide = new AuditSide(main.compute, 'Audit', {
    deploymentName: name,
    ...homeIn(main),
    sites: storageSides,
    externalDatasets: deployment.externalDatasets.map(({ name, parameter }) => ({ name, settings: parameter })),
    vaults: deployment.vaults.map((vault) => vaultAmong(storageSides, vault, buckets)),
    groups: deployment.groups.map(({ name, location, documents, kmsKeys }) => ({
      name,
      ...buckets.refer(main.compute, location, deployment),
      documents: documents.map((each) => buckets.refer(main.compute, each, deployment)),
      encryptionKeys: keysIn(main.compute, kmsKeys),
    })),
    ...deployment.settings,
    ownerSecret: Secret.fromSecretNameV2(main.compute, 'OwnerSecret', deployment.secrets.owner),
    auditorSecret: Secret.fromSecretNameV2(main.compute, 'AuditorSecret', deployment.secrets.auditor),
    alertEmails: deployment.alertEmails,
    concurrency: deployment.concurrency,
  });

  new CfnOutput(main.compute, 'Home', { value: deployment.home });
  new CfnOutput(main.compute, 'AlertTopic', { value: auditSide.alertTopic.topicArn });
  for (const [index, [group, manager]] of Object.entries(auditSide.keyManagers).entries()) {
    const output = (id: string, value: string): CfnOutput =>
      new CfnOutput(main.compute, `${id}${index + 1}`, { value, description: `Of the group ${group}` });
    output('KeyManager', manager.function.functionArn);
    output('AdministratorPolicy', manager.administratorPolicy.managedPolicyArn);
  }
  if (Object.keys(config.datasets).length === 0) new CfnOutput(main.compute, 'Data', { value: datasets[0]!.location });
}

function datasetsAt(site: Site, stack: Stack, deployment: Deployment, buckets: Buckets): DatasetProps[] {
  return deployment.datasets
    .filter((dataset) => dataset.site === site)
    .map(({ name, location, tagStore, kmsKeys, parameter }) => {
      const { bucket: tagBucket, prefix: tagPrefix } = buckets.refer(stack, tagStore, site);
      const encryptionKeys = keysIn(stack, kmsKeys);
      return {
        name,
        ...buckets.refer(stack, location, site),
        encryptionKeys,
        tagBucket,
        tagPrefix,
        settings: parameter,
      };
    });
}

function vaultAmong(sides: readonly StorageSide[], vault: DeployedVault, buckets: Buckets): VaultProps {
  const stores = vault.stores.map(({ site, location, kmsKeys, parameter: settings }) => {
    if (!site) return { settings };
    const side = sides.find(({ siteName }) => siteName === site.name)!;
    const stack = Stack.of(side);
    return { site: side, ...buckets.refer(stack, location, site), encryptionKeys: keysIn(stack, kmsKeys), settings };
  });
  return { name: vault.name, stores, settings: vault.parameter };
}

/** The two stacks in one account and region. */
class Location {
  readonly compute: Stack;
  private bucketStack?: Stack;

  constructor(
    private readonly app: App,
    private readonly name: string,
    private readonly place: AwsPlace,
  ) {
    this.compute = this.addStack(name, 'SafeAudit: functions, schedules and alarms. Holds no data.');
  }

  /** Made on first use, as a stack cannot be empty. */
  get buckets(): Stack {
    if (!this.bucketStack) {
      this.bucketStack = this.addStack(`${this.name}-buckets`, 'SafeAudit: buckets, which outlive the functions.');
      this.bucketStack.terminationProtection = true;
      this.compute.addStackDependency(this.bucketStack);
    }
    return this.bucketStack;
  }

  private addStack(name: string, description: string): Stack {
    const [account, region] = [this.place.account, this.place.region].map((each) =>
      Token.isUnresolved(each) ? undefined : each,
    );
    return new Stack(this.app, name, { description, env: { account, region } });
  }
}

/** Stacks refer to buckets by name. With an export between them, neither could drop a bucket before the other had. */
class Buckets {
  private readonly made = new Map<string, Bucket>();
  private readonly references = new Map<Stack, Map<string, IBucket>>();

  constructor(private readonly deployment: Deployment) {}

  make(stack: Stack, purpose: keyof typeof BUCKET_KINDS, bucketName: string): void {
    // The id is the name less any account and region, so that it lasts as long as the bucket, whatever datasets are called.
    const id = bucketName.replace(`-${stack.account}-${stack.region}`, '');
    const encryptionKey = this.keyOf(stack, bucketName);
    this.made.set(bucketName, new BUCKET_KINDS[purpose](stack, `Bucket-${id}`, { bucketName, encryptionKey }));
  }

  refer(stack: Stack, location: string, { account, region }: AwsPlace): { bucket: IBucket; prefix: string } {
    const { bucket: bucketName, prefix } = splitBucketLocation(location);
    const known = this.references.get(stack) ?? new Map<string, IBucket>();
    this.references.set(stack, known);
    if (!known.has(bucketName)) {
      const attributes = { bucketName, account, region, encryptionKey: this.keyOf(stack, bucketName) };
      const reference = Bucket.fromBucketAttributes(stack, `Bucket${known.size}`, attributes);
      // Grants across accounts reach the policy of a bucket that we make, and leave any other alone.
      reference.policy = this.made.get(bucketName)?.policy;
      known.set(bucketName, reference);
    }
    return { bucket: known.get(bucketName)!, prefix };
  }

  private keyOf(scope: Construct, bucketName: string): IKey | undefined {
    const arn = keyOfBucket(this.deployment, bucketName);
    return keysIn(scope, arn ? [arn] : [])[0];
  }
}

function keysIn(scope: Construct, arns: readonly string[]): IKey[] {
  return arns.map((arn) => {
    const id = `Key-${arn.replace(/\W/g, '-')}`;
    return (scope.node.tryFindChild(id) as IKey | undefined) ?? Key.fromKeyArn(scope, id, arn);
  });
}
