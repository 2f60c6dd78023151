/** Everything that the use cases share: the home, the keys, the configuration, and the threads. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { AUDIT_LIMITS } from '../audit/auditor/run';
import { BlockReader } from '../audit/block-reader';
import type { Progress } from '../audit/job';
import { SEAL_LIMITS } from '../audit/seal/shard';
import { sha256Hex } from '../base/bytes';
import { SafeAuditError } from '../base/errors';
import type { Address, CatalogBody } from '../catalog/catalog';
import type { Inventory } from '../cost/model';
import type { Meter, Place } from '../cost/usage';
import type { UsageRecord } from '../cost/usage-log';
import { Engine } from '../crypto/engine';
import { childLocation, isFolder, resolveLocation } from '../storage/location';
import { openStore } from '../storage/open';
import type { Store } from '../storage/store';
import type { Deployment } from './deployed/description/deployment';
import { Home } from './home';
import { FolderKeyring, type Keyring } from './keyring';
import { type Config, placeSchema } from './settings/config';
import { withCredentials } from './settings/credentials';
import { parseInput } from './settings/units';

/** What a job's usage record says besides its usage. */
export interface JobFacts extends Partial<Pick<UsageRecord, 'dataset' | 'oneOff' | 'provedBytes' | 'verdict'>> {
  readonly catalog?: CatalogBody;
}

/** What a deployed function knows of its own bill. */
export interface Billing {
  readonly deployment: string;
  readonly stack: Place;
  readonly shared: Inventory;
  /** Adds the present call, and the state machine's steps around it. */
  addCall(meter: Meter, elapsedMs: number): void;
}

export interface Workspace {
  /** The cloud and region that this process runs in, if it is known to run in one. */
  readonly here?: Place;
  readonly billing?: Billing;
  /** Set while a job is being metered. */
  readonly job?: { readonly meter: Meter; readonly facts: JobFacts };
  readonly config: Config;
  /** Set where the home is a deployment's, and is reached from outside it. */
  readonly deployment?: Deployment;
  readonly home: Home;
  readonly keyring: Keyring;
  readonly keysFolder: string;
  readonly engine: Engine;
  readonly reader: BlockReader;
  readonly openStore: (address: Address, options?: Parameters<typeof openStore>[1]) => Promise<Store>;
  readonly now: () => number;
  readonly auditLimits: typeof AUDIT_LIMITS;
  readonly sealLimits: typeof SEAL_LIMITS;
}

export interface WorkspaceOptions {
  /** A folder or bucket. @default $SAFEAUDIT_HOME, else the configuration's, else ~/.safeaudit */
  readonly home?: string;
  /** The folder of the secrets. @default $SAFEAUDIT_KEYS, else the configuration's, else `keys` in a local home */
  readonly keys?: string;
  /** 0 does all work on the calling thread. @default one for each core */
  readonly threads?: number;
}

export interface ProgressOptions {
  /** The total grows while the work is still being planned. */
  readonly onProgress?: (doneBytes: number, totalBytes: number) => void;
}

export function createWorkspace(
  config: Config,
  options: WorkspaceOptions,
  overrides: Partial<Workspace> = {},
): Workspace {
  const userHome = join(homedir(), '.safeaudit');
  const home = resolveLocation(options.home ?? (process.env.SAFEAUDIT_HOME || undefined) ?? config.home ?? userHome);
  const defaultKeys = isFolder(home)
    ? childLocation(home, 'keys')
    : join(userHome, 'keys', sha256Hex(home).slice(0, 16));
  const keysFolder = resolveLocation(
    options.keys ?? (process.env.SAFEAUDIT_KEYS || undefined) ?? config.keys ?? defaultKeys,
  );
  const engine = overrides.engine ?? new Engine({ threads: options.threads });
  const runsIn = process.env.SAFEAUDIT_RUNS_IN;
  return {
    here: runsIn ? parseInput(placeSchema, runsIn, 'SAFEAUDIT_RUNS_IN') : config.runsIn,
    config,
    home: new Home(home, overrides.openStore ?? openStore),
    keyring: new FolderKeyring(keysFolder),
    keysFolder,
    engine,
    reader: new BlockReader(engine.concurrency),
    openStore: (address, opening) => openStore(withCredentials(address, overrides.deployment?.region), opening),
    now: Date.now,
    auditLimits: AUDIT_LIMITS,
    sealLimits: SEAL_LIMITS,
    ...overrides,
  };
}

export function requireDeployment({ deployment }: Workspace): Deployment {
  if (deployment) return deployment;
  throw new SafeAuditError('usage', 'This needs a deployment. Open it with `remote: true`.');
}

export function note({ job }: Workspace, facts: JobFacts): void {
  if (job) Object.assign(job.facts, facts);
}

export function progressOf({ onProgress }: ProgressOptions): Progress | undefined {
  let doneBytes = 0;
  let totalBytes = 0;
  return (
    onProgress && {
      planned: (bytes) => onProgress(doneBytes, (totalBytes += bytes)),
      done: (bytes) => onProgress((doneBytes += bytes), totalBytes),
    }
  );
}
