/** Reading a home. None of this touches the data, a prover or a secret. */
import pMap from 'p-map';
import { type Finding, findingOf, type Unproved, unprovedOf } from '../audit/findings';
import type { AuditSummary, Books, Heads } from '../audit/ledger';
import { type VaultHealth, vaultHealthOf } from '../audit/store-health';
import { isoTime } from '../base/codec';
import { messageOf, SafeAuditError } from '../base/errors';
import { prefixRange } from '../base/keys';
import type { Acceptance, Settings } from '../catalog/catalog';
import { blockCount } from '../crypto/blocks';
import { chooseDataset, configOf, datasetNames, isDataset, openSealed } from './datasets';
import type { Workspace } from './workspace';

const DATASETS_IN_FLIGHT = 8;

export interface DatasetStatus extends Partial<VaultHealth> {
  readonly name: string;
  readonly kind?: Settings['kind'];
  /** Null if the catalog cannot be read. */
  readonly location: string | null;
  readonly objects: number;
  readonly totalBytes: number;
  readonly totalBlocks: number;
  /** When the catalog last changed; null before the first seal. */
  readonly sealedAt: string | null;
  readonly lastAudit: AuditSummary | null;
  /** As of now, so less what has been accepted since the last audit. */
  readonly openFindings: number;
  readonly unprovedObjects: number;
  /** Every block has been proved, sealed or reported since then. */
  readonly provedSince: string | null;
  /** Why the catalog or the ledger cannot be read or trusted. */
  readonly error?: string;
}

export interface Overview {
  readonly home: string;
  readonly datasets: readonly DatasetStatus[];
  /** A group's members are in its own store, which `groups.list` reads. */
  readonly groups: readonly { readonly name: string; readonly location: string }[];
  /** Why the groups cannot be listed. */
  readonly error?: string;
}

export interface SealedObject {
  readonly key: string;
  readonly sizeBytes: number;
  readonly blocks: number;
  readonly version: string;
  readonly modifiedAt: string;
  readonly sealedAt: string;
  /** Of the whole object, as `algorithm:hex`. Known from a manifest, or from `put`. */
  readonly checksum?: string;
}

export interface History {
  readonly dataset: string;
  /** Newest first, as are the acceptances. */
  readonly audits: readonly (AuditSummary & { readonly receipt: string })[];
  readonly acceptances: readonly Pick<Acceptance, 'at' | 'reason' | 'objects'>[];
}

export async function status(workspace: Workspace, name?: string): Promise<DatasetStatus[]> {
  const names = name === undefined ? await datasetNames(workspace) : [await chooseDataset(workspace, name)];
  return pMap(names, (each) => statusOf(workspace, each), { concurrency: DATASETS_IN_FLIGHT });
}

export async function overview(workspace: Workspace, name?: string): Promise<Overview> {
  const { groups, error } = await groupsOf(workspace, name);
  const isGroupOnly = name !== undefined && groups.length > 0 && !(await isDataset(workspace, name));
  return { home: workspace.home.location, datasets: isGroupOnly ? [] : await status(workspace, name), groups, error };
}

/** A group's spoilt record must not hide the datasets' verdicts. */
async function groupsOf(workspace: Workspace, name?: string): Promise<Pick<Overview, 'groups' | 'error'>> {
  const { allRecords, findRecord } = await import('./group/open');
  try {
    const records =
      name === undefined ? await allRecords(workspace) : [(await findRecord(workspace, name)) ?? []].flat();
    return { groups: records.map((record) => ({ name: record.name, location: record.address.location })) };
  } catch (error) {
    if (!(error instanceof SafeAuditError)) throw error;
    return { groups: [], error: messageOf(error) };
  }
}

async function statusOf(workspace: Workspace, name: string): Promise<DatasetStatus> {
  const { home } = workspace;
  const { location = null, kind } = configOf(workspace, name) ?? {};
  const nothing = { objects: 0, totalBytes: 0, totalBlocks: 0, openFindings: 0, unprovedObjects: 0 };
  const unsealed = { name, kind, location, ...nothing, sealedAt: null, lastAudit: null, provedSince: null };
  if (location !== null && !(await home.findIdentity())) return unsealed;
  const books = await home.booksOf(name);
  try {
    const { ledger, catalog } = await books.heads();
    if (!catalog) return unsealed;
    const { root, settings, createdAt, committedAt } = catalog.body;
    return {
      name,
      kind: settings.kind,
      location: settings.data.location,
      objects: root?.entries ?? 0,
      totalBytes: root?.bytes ?? 0,
      totalBlocks: root?.blocks ?? 0,
      sealedAt: committedAt,
      lastAudit: ledger?.body.summary ?? null,
      ...(await countOpen(books, { ledger, catalog })),
      ...(await vaultHealthOf(books, { ledger, catalog })),
      provedSince: ledger?.body.provedSince ?? createdAt,
    };
  } catch (error) {
    if (!(error instanceof SafeAuditError)) throw error;
    return { ...unsealed, error: messageOf(error) };
  }
}

async function countOpen(books: Books, heads: Heads): Promise<Pick<DatasetStatus, 'openFindings' | 'unprovedObjects'>> {
  const { summary, catalog: seen } = heads.ledger?.body ?? {};
  if (summary && seen?.hash === heads.catalog?.hash)
    return { openFindings: summary.findingCount, unprovedObjects: summary.unprovedCount };
  const counts = { openFindings: 0, unprovedObjects: 0 };
  for await (const { record } of books.openRecords(heads)) {
    if (record.finding) counts.openFindings++;
    if (record.unproved) counts.unprovedObjects++;
  }
  return counts;
}

export async function* listObjects(workspace: Workspace, name?: string, prefix = ''): AsyncGenerator<SealedObject> {
  const { books, heads } = await openSealed(workspace, name);
  const { body } = heads.catalog;
  for await (const { key, sizeBytes, version, modifiedMs, sealedMs, checksum, refused } of books.catalog
    .entriesOf(body)
    .scan(prefix === '' ? {} : prefixRange(prefix))) {
    if (refused) continue;
    const blocks = blockCount(sizeBytes, body.settings.blockBytes);
    yield { key, sizeBytes, blocks, version, modifiedAt: isoTime(modifiedMs), sealedAt: isoTime(sealedMs), checksum };
  }
}

export async function* listFindings(workspace: Workspace, name?: string): AsyncGenerator<Finding> {
  const { books, heads } = await openSealed(workspace, name);
  const { blockBytes } = heads.catalog.body.settings;
  for await (const { record, entry } of books.openRecords(heads)) {
    const finding = findingOf(record, { sizeBytes: entry.sizeBytes, blockBytes });
    if (finding) yield finding;
  }
}

export async function* listUnproved(workspace: Workspace, name?: string): AsyncGenerator<Unproved> {
  const { books, heads } = await openSealed(workspace, name);
  for await (const { record } of books.openRecords(heads)) {
    const unproved = unprovedOf(record);
    if (unproved) yield unproved;
  }
}

async function take<T>(stream: AsyncIterable<T>, limit: number): Promise<T[]> {
  const items: T[] = [];
  for await (const item of stream) if (items.push(item) >= limit) break;
  return items;
}

export async function history(workspace: Workspace, name?: string, limit = 20): Promise<History> {
  if (!(limit >= 1)) throw new SafeAuditError('usage', `Cannot list ${limit} audits. Give a limit of 1 or more.`);
  const { books, heads } = await openSealed(workspace, name);
  const dataset = books.home.name;
  const audits = heads.ledger ? await take(books.ledger.chain.history(heads.ledger), limit) : [];
  const acceptances = await take(books.catalog.acceptancesOf(heads.catalog.body), limit);
  return {
    dataset,
    audits: audits.map(({ body: { summary } }) => ({
      ...summary,
      receipt: workspace.home.receiptLocation(dataset, summary.runId),
    })),
    acceptances: acceptances.map(({ at, reason, objects }) => ({ at, reason, objects })),
  };
}
