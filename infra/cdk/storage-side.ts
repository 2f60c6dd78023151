/** The untrusted half of a deployment: a prover beside the data. It holds neither role's secret, and only a volume's merger may write. */
import { Tags } from 'aws-cdk-lib';
import { EventBus } from 'aws-cdk-lib/aws-events';
import { EventBus as EventBusTarget } from 'aws-cdk-lib/aws-events-targets';
import { AccountPrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { ACCESS } from '../../layers/app/deployed/description/access';
import { DEFAULT_NAME, DEFAULT_SITE, DEPLOYMENT_TAG } from '../../layers/app/deployed/description/deployment';
import { Names } from '../../layers/app/deployed/description/names';
import type { Site } from '../../layers/app/deployed/description/reach';
import { parseConfig } from '../../layers/app/settings/config';
import { arnOf, type AwsPlace } from '../../layers/cloud/aws/arn';
import { prefixWithin } from '../../layers/storage/location';
import { type Folder, folderOf, grantAccess, keepOutOfHome, locationOf } from './access';
import {
  addParameters,
  datasetOf,
  type Dataset,
  type DatasetProps,
  grantDataset,
  grantStore,
  type SiteDataset,
  type StoreAccess,
} from './datasets';
import { Handler } from './handler';
import { isSamePlace, placeOf } from './places';
import { NamedRole } from './roles';
import { addUploadRules } from './uploads';

export interface StorageSideProps {
  /** Starts the name of every resource. The same on both sides. @default safeaudit */
  readonly deploymentName?: string;
  /** @default main */
  readonly siteName?: string;
  /** The audit side's. The prover reads the public identity from it, and nothing else. */
  readonly homeBucket: IBucket;
  /** @default the whole bucket */
  readonly homePrefix?: string;
  readonly tagBucket: IBucket;
  /** @default the whole bucket */
  readonly tagPrefix?: string;
  readonly datasets: readonly DatasetProps[];
}

export class StorageSide extends Construct {
  readonly prover: IFunction;
  /** Made only if one of the datasets is a volume with `merger: true`. */
  readonly merger?: IFunction;
  readonly siteName: string;
  /** @internal */
  readonly site: Pick<Site, 'region' | 'proverArn'>;
  /** @internal */
  readonly names: Names;
  /** @internal */
  readonly home: Folder;
  /** @internal */
  readonly datasets: readonly SiteDataset[];
  private readonly proverRole: NamedRole;

  constructor(scope: Construct, id: string, props: StorageSideProps) {
    super(scope, id);
    const { deploymentName = DEFAULT_NAME, siteName = DEFAULT_SITE } = props;
    const source = this.node.path;
    parseConfig({ aws: { name: deploymentName }, sites: { [siteName]: {} } }, source);
    Tags.of(this).add(DEPLOYMENT_TAG, deploymentName);
    this.siteName = siteName;
    this.names = new Names(deploymentName);
    const home = (this.home = folderOf(props.homeBucket, props.homePrefix));

    const place = placeOf(this);
    const functionName = this.names.prover(siteName);
    const site = (this.site = { region: place.region, proverArn: arnOf(place, 'lambda', `function:${functionName}`) });
    const tags = folderOf(props.tagBucket, props.tagPrefix);
    this.datasets = props.datasets.map((dataset) => datasetOf(dataset, { source, site, home, tags }));

    const parameterPath = this.names.siteParameters(siteName);
    addParameters(this, parameterPath, this.datasets);
    const handler = new Handler(this, 'Prover', { kind: 'prover', deploymentName, functionName, home, parameterPath });
    this.prover = handler.function;
    this.proverRole = handler.role;
    grantAccess(handler.role, home, ACCESS.prover.home);
    for (const dataset of this.datasets) grantDataset(handler.role, dataset, ACCESS.prover);
    if (this.datasets.some(({ data }) => data && prefixWithin(locationOf(data), locationOf(home)) !== undefined))
      keepOutOfHome(handler.role, home);

    const merged = this.datasets.filter(({ config }) => config.merger === true);
    if (merged.length === 0) return;
    const merger = new Handler(this, 'Merger', {
      kind: 'merger',
      deploymentName,
      functionName: this.names.merger(siteName),
      home,
      parameterPath,
    });
    this.merger = merger.function;
    grantAccess(merger.role, home, ACCESS.merger.home);
    for (const volume of merged) grantStore(merger.role, volume, ACCESS.merger.data);
  }

  /**
   * Has the prover answer for these stores of the vault.
   * @internal
   */
  serveStores(vault: Dataset, stores: readonly StoreAccess[]): void {
    if (stores.length === 0) return;
    addParameters(this, this.names.siteParameters(this.siteName), [vault]);
    for (const store of stores) grantStore(this.proverRole, store, ACCESS.prover.data);
  }

  /**
   * Admits an audit side in another account or region, and tells it of uploads.
   * @internal
   */
  serve(auditSide: AwsPlace): void {
    const place = placeOf(this);
    if (isSamePlace(place, auditSide)) return;
    if (place.account !== auditSide.account) {
      // Lambda takes no condition on the caller's role, and would forget a role that was named and then made again.
      for (const each of [this.prover, this.merger])
        each?.addPermission('AuditAccount', { principal: new AccountPrincipal(auditSide.account) });
    }
    const busArn = arnOf(auditSide, 'events', `event-bus/${this.names.uploads}`);
    const role = new NamedRole(this, 'Forwarder', this.names.forwarder(this.siteName), 'events');
    const target = new EventBusTarget(EventBus.fromEventBusArn(this, 'AuditBus', busArn), { role });
    addUploadRules(this, this.names, this.datasets, target);
  }
}
