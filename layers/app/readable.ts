/** A proof shows that what was sealed is there. To be intact, it must also have whatever else a reader needs. */
import type { Audit } from '../audit/auditor/run';
import { RESERVE_SHARE, type Work } from '../audit/budget';
import type { Books } from '../audit/ledger';
import type { Problem } from '../audit/receipt';
import { KiB } from '../base/bytes';
import { SafeAuditError } from '../base/errors';
import { prefixRange } from '../base/keys';
import type { CatalogHead } from '../catalog/catalog';
import { DESCRIPTOR_KEY, HEADS_PREFIX, isHeadKey } from '../document/keys';
import { configOf, settingsOf } from './datasets';
import type { Workspace } from './workspace';

/** One part of each kind: a leaf of the text, a head, two partitions with their lists, and the record of a removal. */
const PART: Work = { items: 8, bytes: 64 * KiB, touchedBytes: 0 };

/** Throws `untrusted` if the home has lost its part of a vault or a volume. Needs no secret. */
export async function requireHomeState(books: Books, catalog: CatalogHead): Promise<void> {
  const { kind } = catalog.body.settings;
  if (kind === 'volume') await (await import('../volume/log')).requireRecords(books, catalog);
  if (kind === 'vault') await (await import('./vault/open')).headOf(books, catalog.body);
}

async function isDocument({ catalog }: Books, { body }: CatalogHead): Promise<boolean> {
  const entries = catalog.entriesOf(body);
  if (body.settings.kind || !(await entries.get(DESCRIPTOR_KEY))) return false;
  for await (const { key } of entries.scan(prefixRange(HEADS_PREFIX))) return isHeadKey(key);
  return false;
}

async function isShared(books: Books, { body }: CatalogHead): Promise<boolean> {
  return (await (await import('./vault/open')).headOf(books, body))?.body.group !== undefined;
}

/** An auditor may well be refused it. */
function hasOwnerSecret({ keyring }: Workspace): Promise<boolean> {
  return keyring.read('owner').then(Boolean, () => false);
}

/** As many parts as the audit samples, or as half of its budget's reserve pays for. */
async function payForParts(audit: Audit): Promise<number> {
  const { run, target, auditor } = audit;
  const wanted = run.mode === 'full' ? Infinity : target.strata[0]!.sampleBlocks;
  const partUsd = auditor.spending?.tariff.priceOf(PART) ?? 0;
  if (!run.budget?.isCap || partUsd === 0) return wanted;
  const parts = Math.min(wanted, Math.floor((run.budget.purseUsd * RESERVE_SHARE) / 2 / partUsd));
  await audit.pay(() => parts * partUsd);
  return Math.max(1, parts);
}

/**
 * Reading a document or a shared vault takes its group, and a document takes the commits since the last seal. With the
 * owner's secret, this tries those as a reader would.
 */
export async function problemsInReading(workspace: Workspace, audit: Audit): Promise<Problem[]> {
  const [{ books }, catalog] = [audit.target, audit.heads.catalog!];
  const { kind, data } = settingsOf(configOf(workspace, books.home.name), catalog.body.settings)!;
  const needsGroup = await (kind === 'vault' ? isShared : isDocument)(books, catalog);
  if (!needsGroup || !(await hasOwnerSecret(workspace))) return [];
  const limit = await payForParts(audit);
  try {
    if (kind === 'vault') await (await import('./vault/sharing')).checkSharing(workspace, books, catalog, limit);
    else await (await import('./document/checking')).checkDocument(workspace, data, limit);
    return [];
  } catch (error) {
    if (!(error instanceof SafeAuditError)) throw error;
    const what = kind === 'vault' ? 'Members may be unable to read the vault' : 'The document cannot be read';
    return [{ reason: 'unreadable', message: `${what}. ${error.message}` }];
  }
}
