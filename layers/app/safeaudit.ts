import { z } from 'zod';
import type { Finding, Unproved } from '../audit/findings';
import type { ProverServer } from '../cloud/prover-server';
import { audit } from './audit';
import type { AuditOptions } from './audit-options';
import { clean, type CleanResult } from './clean';
import { type Costed, costed } from './costed';
import type { EstimateOptions, EstimateResult } from './costs/estimate';
import type { CostReport, ReportOptions } from './costs/report';
import { chooseDataset, configOf, datasetNames, type Kind, kindOf } from './datasets';
import type { PushedKey } from './deployed/client/push-key';
import type { RemoteAuditOptions, RemoteAuditResult, RemoteSealOptions } from './deployed/client/remote';
import { doctor } from './doctor';
import { Documents } from './document';
import type { ExportResult } from './evidence/export';
import { verify, type VerifyOptions, type VerifyResult } from './evidence/verify';
import type { Check } from './examination';
import { Groups } from './group';
import {
  type DatasetStatus,
  history,
  type History,
  listFindings,
  listObjects,
  listUnproved,
  overview,
  type Overview,
  type SealedObject,
  status,
} from './inspect';
import { backUpKey, describeKey, ensureKey, type KeyInfo, restoreKey } from './keys';
import { type OpenOptions, openWorkspace } from './open';
import type { AuditResult } from './receipts';
import { restore, type RestoreOptions, type RestoreResult } from './restore';
import { accept, type AcceptOptions, seal, type SealOptions, type SealReport } from './seal';
import { serve, type ServeOptions } from './serve';
import { parseInput } from './settings/units';
import { ThreadLoan } from './threads';
import { AuditableStore, type GetOptions, type PutOptions, type StoredObject } from './transfer/auditable-store';
import { UploadQueue } from './transfer/uploader';
import { Vaults } from './vault';
import { Volumes } from './volume';
import type { Workspace } from './workspace';

/** A misspelt option would otherwise mean the default home. */
const openOptionsSchema = z.strictObject({
  home: z.string().optional(),
  keys: z.string().optional(),
  threads: z.number().optional(),
  config: z.unknown().optional(),
  remote: z.boolean().optional(),
} satisfies Record<keyof OpenOptions, z.ZodType>);

/**
 * One home, and everything that can be done with it. Expected failures are `SafeAuditError`s.
 *
 * Where a method takes a dataset's name, its location serves too, and it may be left out if there is only one.
 */
export class SafeAudit {
  private readonly uploads = new Map<string, UploadQueue>();
  /** Kept, because it queues its writers. */
  private openVaults?: Vaults;

  /** Use `SafeAudit.open`. */
  constructor(
    private readonly opened: Workspace,
    private readonly threads?: ThreadLoan,
  ) {}

  /** Creates nothing: the first seal makes the home and its key. */
  static async open(options: OpenOptions = {}): Promise<SafeAudit> {
    parseInput(openOptionsSchema, options, 'Cannot open SafeAudit');
    return new SafeAudit(await openWorkspace(options), new ThreadLoan(options.threads));
  }

  private get workspace(): Workspace {
    return this.threads ? { ...this.opened, ...this.threads.take() } : this.opened;
  }

  get home(): string {
    return this.opened.home.location;
  }

  get vaults(): Vaults {
    return (this.openVaults ??= new Vaults(this.workspace));
  }

  get volumes(): Volumes {
    return new Volumes(this.workspace);
  }

  get groups(): Groups {
    return new Groups(this.workspace);
  }

  get documents(): Documents {
    return new Documents(this.workspace);
  }

  /** Seals what is new in a location or a dataset. It never takes a change to a sealed object as good. */
  seal(locationOrName: string, options?: SealOptions): Promise<Costed<SealReport>> {
    return costed(this.workspace, 'seal', (workspace) => seal(workspace, locationOrName, options));
  }

  /** Damage and an unreachable prover are verdicts, not errors. */
  audit(name?: string, options?: AuditOptions): Promise<Costed<AuditResult>> {
    return costed(this.workspace, 'audit', (workspace) => audit(workspace, name, options));
  }

  /** As `seal`, but run by the deployment. */
  async sealRemotely(name: string, options: RemoteSealOptions = {}): Promise<SealReport> {
    return (await import('./deployed/client/remote')).sealRemotely(this.workspace, name, options);
  }

  /** As `audit`, but run by the deployment, which also alerts and updates its metrics. */
  async auditRemotely(name?: string, options: RemoteAuditOptions = {}): Promise<RemoteAuditResult> {
    return (await import('./deployed/client/remote')).auditRemotely(this.workspace, name, options);
  }

  /** Checks every signature and proof in a receipt or an exported history, offline. */
  verify(receipt: string, options?: VerifyOptions): Promise<VerifyResult> {
    return verify(this.workspace, receipt, options);
  }

  /** Takes reported changes as intended: it seals the version that was reported, or forgets an object that is gone. */
  accept(name: string | undefined, options: AcceptOptions): Promise<Costed<SealReport>> {
    return costed(this.workspace, 'accept', (workspace) => accept(workspace, name, options));
  }

  /** A dataset for an application to upload to and download from. Its calls are not metered. */
  async store(name?: string): Promise<AuditableStore> {
    return new AuditableStore(this.workspace, await chooseDataset(this.workspace, name));
  }

  /** Uploads a file, sealing it on the way. */
  put(
    name: string,
    file: string,
    key?: string,
    options?: Omit<PutOptions, 'sizeBytes'>,
  ): Promise<Costed<StoredObject>> {
    return costed(this.workspace, 'put', async (workspace) => {
      const dataset = await chooseDataset(workspace, name);
      if (!this.uploads.has(dataset)) this.uploads.set(dataset, new UploadQueue());
      return new AuditableStore(workspace, dataset, this.uploads.get(dataset)).putFile(file, key, options);
    });
  }

  /** Downloads an object to a file, checking each block. Throws `damaged`, and leaves no file, if one differs. */
  get(name: string, key: string, file: string, options?: GetOptions): Promise<Costed<{ sizeBytes: number }>> {
    return costed(this.workspace, 'get', async (workspace) =>
      new AuditableStore(workspace, await chooseDataset(workspace, name)).getFile(key, file, options),
    );
  }

  /** Brings back the sealed content of damaged objects, and mends damaged tags. The next audit closes their findings. */
  restore(name?: string, options?: RestoreOptions): Promise<Costed<RestoreResult>> {
    return costed(this.workspace, 'restore', (workspace) => restore(workspace, name, options));
  }

  /** Removes packs and pages that have been out of use for 30 days. */
  clean(name?: string, options: { readonly dryRun?: boolean } = {}): Promise<Costed<CleanResult>> {
    return costed(this.workspace, 'clean', (workspace) => clean(workspace, name, options.dryRun));
  }

  /** Writes a new folder that `verify` checks offline, for an outside auditor. */
  async exportHistory(name: string | undefined, directory: string): Promise<ExportResult> {
    return (await import('./evidence/export')).exportHistory(this.workspace, name, directory);
  }

  /** Prices a location or a dataset from its listing alone or, without one, the dataset that the options describe. */
  async estimate(locationOrName?: string, options?: EstimateOptions): Promise<EstimateResult> {
    return (await import('./costs/estimate')).estimate(this.workspace, locationOrName, options);
  }

  /** A month's costs, from the usage that each job recorded. */
  async report(options?: ReportOptions): Promise<CostReport> {
    return (await import('./costs/report')).report(this.workspace, options);
  }

  /** Those with something marked critical come first, which is the order in which to spend a budget on them. */
  async datasets(): Promise<string[]> {
    const rank = (name: string): number => (configOf(this.workspace, name)?.critical ? 0 : 1);
    return (await datasetNames(this.workspace)).sort((a, b) => rank(a) - rank(b));
  }

  /** Of one dataset, or of all. */
  status(name?: string): Promise<DatasetStatus[]> {
    return status(this.workspace, name);
  }

  /** `status`, and the home's groups. It reads only the home. */
  overview(name?: string): Promise<Overview> {
    return overview(this.workspace, name);
  }

  /** The dataset that a name or a location means. An ordinary one has no kind. */
  async find(name?: string): Promise<{ name: string; kind?: Kind }> {
    const found = await chooseDataset(this.workspace, name);
    return { name: found, kind: await kindOf(this.workspace, found) };
  }

  /** The sealed objects, in key order. A vault's are its shares: `vaults.list` gives its files. */
  list(name?: string, options: { readonly prefix?: string } = {}): AsyncIterable<SealedObject> {
    return listObjects(this.workspace, name, options.prefix);
  }

  /** The open findings, in key order. */
  findings(name?: string): AsyncIterable<Finding> {
    return listFindings(this.workspace, name);
  }

  /** The objects that audits have planned to prove and could not, in key order. */
  unproved(name?: string): AsyncIterable<Unproved> {
    return listUnproved(this.workspace, name);
  }

  /** The newest audits and acceptances, 20 of each by default. */
  history(name?: string, options: { readonly limit?: number } = {}): Promise<History> {
    return history(this.workspace, name, options.limit);
  }

  serve(options?: ServeOptions): Promise<ProverServer> {
    return serve(this.workspace, options);
  }

  key(): Promise<KeyInfo> {
    return describeKey(this.workspace);
  }

  /** Does nothing to a home that has a key. */
  async createKey(): Promise<KeyInfo> {
    return describeKey(this.workspace, (await ensureKey(this.workspace)).created);
  }

  /** Writes the owner's secret to a new file that only this user can read. */
  backUpKey(file: string): Promise<void> {
    return backUpKey(this.workspace, file);
  }

  restoreKey(file: string): Promise<KeyInfo> {
    return restoreKey(this.workspace, file);
  }

  /** Puts the home's key in the deployment's secrets, making one if there is none, and each key manager's secret. */
  async pushKey(): Promise<PushedKey> {
    return (await import('./deployed/client/push-key')).pushKey(this.workspace);
  }

  /** Checks the configuration and access, and changes nothing. */
  doctor(): Promise<Check[]> {
    return doctor(this.workspace);
  }

  /** Open instances share their threads, and the last to close stops them. Idle ones keep no process alive, so this is optional. */
  async close(): Promise<void> {
    this.openVaults = undefined;
    await this.threads?.giveBack();
  }
}
