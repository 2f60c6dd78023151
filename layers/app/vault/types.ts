/** What the library takes and gives for vaults. */
import type { Address } from '../../catalog/catalog';
import type { AuditOptions } from '../audit-options';
import type { NewKeyOptions } from '../managed';
import type { AuditResult } from '../receipts';
import type { GetOptions } from '../transfer/downloader';
import type { ProgressOptions } from '../workspace';

/** A folder or a bucket's URL, or that with its endpoint, region and source of credentials. */
export type VaultStore = string | Address;

export interface VaultCreateOptions extends NewKeyOptions {
  /** A group of this home, whose members may read the vault. */
  readonly group?: string;
  /** As for `seal`. @default '256KiB' */
  readonly blockSize?: string | number;
  /** As for `seal`. @default 'public' */
  readonly scheme?: string;
}

export interface VaultWriteOptions extends ProgressOptions {
  /** How long to wait for a silent store once enough others have answered, such as '2min'. @default 5 to 9 seconds */
  readonly wait?: string;
  /** Called once, if another writer has to finish first. */
  readonly onBusy?: () => void;
}

export interface VaultReadOptions {
  /** A member's key file. No home is needed with it. @default the owner */
  readonly as?: string;
}

export interface VaultListOptions extends VaultReadOptions {
  readonly prefix?: string;
  /** Also the older versions, and the deletions. */
  readonly versions?: boolean;
}

export interface VaultGetOptions extends VaultReadOptions, GetOptions {
  /** @default the newest */
  readonly version?: number;
}

export interface VaultPruneOptions extends VaultWriteOptions {
  /** How many versions of each file stay. A deletion counts as one. @default all */
  readonly keep?: number;
  readonly dryRun?: boolean;
}

export interface VaultRepairOptions extends Pick<
  AuditOptions,
  'onProgress' | 'budget' | 'confirm' | 'prover' | 'token'
> {
  /** Whether to prove every block first. @default if no audit has reported damage, and later if a sample finds more */
  readonly full?: boolean;
}

export interface VaultRecoverOptions {
  /** Go on although too few stores answer to be sure of the newest state. */
  readonly force?: boolean;
}

export interface VaultWritten {
  readonly dataset: string;
  /** The stores that missed part of this write. Audits report them until a repair. */
  readonly pending: readonly string[];
}

export interface VaultInfo extends VaultWritten {
  readonly stores: readonly string[];
  /** How many stores may fail at once. */
  readonly tolerated: number;
  /** How many stores give back a file. */
  readonly needed: number;
  readonly group?: string;
}

export interface VaultFile {
  readonly key: string;
  /** Counts from 1 for each key. */
  readonly version: number;
  readonly sizeBytes: number;
  readonly writtenAt: string;
  readonly deleted: boolean;
}

export interface VaultOmission {
  readonly key: string;
  readonly reason: string;
}

export interface VaultChanges extends VaultWritten {
  /** The file's key, or the folder's prefix. */
  readonly key: string;
  /** Where one file was stored. */
  readonly version?: number;
  readonly stored: number;
  readonly storedBytes: number;
  readonly unchanged: number;
  readonly removed: number;
  /** What is no regular file, or is SafeAudit's own, and the first of those. */
  readonly skippedCount: number;
  readonly skipped: readonly VaultOmission[];
  /** What should have been stored and was not, and the first of those. */
  readonly failedCount: number;
  readonly failed: readonly VaultOmission[];
}

export interface VaultFetched {
  readonly files: number;
  readonly sizeBytes: number;
}

export interface VaultPruned extends VaultWritten {
  readonly dryRun: boolean;
  readonly versions: number;
  /** Over all stores. */
  readonly objects: number;
  readonly freedBytes: number;
}

export interface VaultRepairs {
  readonly dataset: string;
  /** Shares that were written again, or whose tags were. */
  readonly repaired: number;
  readonly repairedBytes: number;
  /** Shares that the deadline or the budget left no room for. */
  readonly deferred: number;
  readonly failedCount: number;
  readonly failed: readonly VaultOmission[];
}

export interface VaultRepairResult extends VaultRepairs, Pick<AuditResult, 'verdict'> {
  /** The closing audit. */
  readonly audit: AuditResult;
}

export interface VaultRecovered extends VaultInfo {
  readonly files: number;
  readonly sizeBytes: number;
  /** What was named, and is none of the vault's stores. */
  readonly unused: readonly string[];
}
