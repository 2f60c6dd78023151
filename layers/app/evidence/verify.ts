/** Checking a receipt, or an exported history, offline. */
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type AuditSummary, summarySchema, type Verdict } from '../../audit/ledger';
import { checkReceipt } from '../../audit/verify-receipt';
import { codeOf, messageOf, SafeAuditError } from '../../base/errors';
import { MAX_RECEIPT_BYTES } from '../../base/limits';
import { auditorKeysOf, auditorSecretOf, fingerprintOf, type Identity } from '../../chain/identity';
import { signerFromSeed } from '../../crypto/signing';
import { isFolder, prefixWithin, resolveLocation } from '../../storage/location';
import { ifFound, type StoreReader } from '../../storage/store';
import type { Role } from '../keyring';
import { trustedIdentity } from '../keys';
import { readUserFile } from '../user-files';
import type { Workspace } from '../workspace';
import type { ExportResult } from './export';
import { EVIDENCE_PREFIX, SUMMARY_FILE } from './export-layout';

const ARCHIVE = /\.(zip|tar|t?gz|7z)$/i;

export interface VerifyOptions {
  /** A file made by `safeaudit key export`. @default the home's identity */
  readonly identity?: string;
  readonly onProgress?: (doneBlocks: number, totalBlocks: number) => void;
}

interface Authentic {
  readonly authentic: true;
  readonly dataset: string;
  /** For an export, that of its last audit. */
  readonly verdict: Verdict;
  /** False for the private scheme without the auditor's secret, when only the signatures can be checked. */
  readonly proofsChecked: boolean;
}

export type VerifyResult = {
  /** What it was checked against. */
  readonly identity: {
    readonly fingerprint: string;
    readonly source: string;
    /** It lies in the export that it vouches for, so it proves nothing until its fingerprint is confirmed. */
    readonly enclosed: boolean;
  };
} & ((Authentic & (AuditSummary | ExportResult)) | { readonly authentic: false; readonly reason: string });

async function secretFor({ keyring }: Workspace, identity: Identity): Promise<Uint8Array | undefined> {
  const read = (role: Role): Promise<Uint8Array | undefined> => keyring.read(role).catch(() => undefined);
  const secret = (await read('auditor')) ?? (await read('owner').then((owner) => owner && auditorSecretOf(owner)));
  return secret && auditorKeysOf(identity).includes(signerFromSeed(secret).publicKey) ? secret : undefined;
}

async function readReceipt(folder: StoreReader, location: string): Promise<Uint8Array> {
  const bytes = isFolder(location)
    ? await readUserFile(location, MAX_RECEIPT_BYTES, 'receipt')
    : await ifFound(folder.get(basename(location), MAX_RECEIPT_BYTES));
  if (bytes) return bytes;
  throw new SafeAuditError('usage', `There is no receipt at ${location}. "safeaudit history" lists them.`);
}

/** The export's folder, or undefined for a receipt. A wrong path is refused here, so that it is not called a forgery. */
function exportAt(location: string): string | undefined {
  if (ARCHIVE.test(location) && !statSync(location, { throwIfNoEntry: false })?.isDirectory())
    throw new SafeAuditError('usage', `${location} is an archive. Unpack it, and name the folder.`);
  if (!isFolder(location)) return undefined;
  const isExport = (folder: string): boolean => existsSync(join(folder, EVIDENCE_PREFIX));
  if (basename(location) === SUMMARY_FILE && isExport(dirname(location))) return dirname(location);
  if (!statSync(location, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  if (isExport(location) || existsSync(join(location, SUMMARY_FILE))) return location;
  throw new SafeAuditError('usage', `${location} is no export. Name the folder that holds ${SUMMARY_FILE}.`);
}

/** `source` is a receipt, as a file or an object in a bucket, or a folder made by `history --export`. */
export async function verify(workspace: Workspace, source: string, options: VerifyOptions = {}): Promise<VerifyResult> {
  const location = resolveLocation(source);
  const exportFolder = exportAt(location);
  const parent = await workspace.openStore({ location: dirname(location) });
  const receipt = exportFolder ? undefined : await readReceipt(parent, location);

  const { identity, source: identitySource } = await trustedIdentity(workspace, options.identity);
  const enclosed =
    exportFolder !== undefined && prefixWithin(exportFolder, resolveLocation(identitySource)) !== undefined;
  const checkedAgainst = { fingerprint: fingerprintOf(identity), source: identitySource, enclosed };
  let proofsChecked = true;
  const auditorSecret = async (): Promise<Uint8Array | undefined> => {
    const secret = await secretFor(workspace, identity);
    proofsChecked &&= secret !== undefined;
    return secret;
  };
  const check = (bytes: Uint8Array, folder: StoreReader): ReturnType<typeof checkReceipt> =>
    checkReceipt(bytes, { engine: workspace.engine, identity, auditorSecret, folder, onProgress: options.onProgress });
  try {
    if (receipt) {
      const checked = await check(receipt, parent);
      return {
        authentic: true,
        dataset: checked.dataset,
        ...summarySchema.strip().parse(checked),
        proofsChecked,
        identity: checkedAgainst,
      };
    }
    const exported = await (await import('./export')).checkExport(workspace, exportFolder!, identity, check);
    return {
      authentic: true,
      verdict: exported.lastAudit?.verdict ?? 'inconclusive',
      ...exported,
      proofsChecked,
      identity: checkedAgainst,
    };
  } catch (error) {
    if (codeOf(error) !== 'untrusted') throw error;
    return { authentic: false, reason: messageOf(error), identity: checkedAgainst };
  }
}
