/** A proof shows that what was sealed is there. To be intact, it must also have whatever else a reader needs. */
import type { Books } from '../audit/ledger';
import type { Problem } from '../audit/receipt';
import { SafeAuditError } from '../base/errors';
import { prefixRange } from '../base/keys';
import type { CatalogHead } from '../catalog/catalog';
import { DESCRIPTOR_KEY, HEADS_PREFIX, isHeadKey } from '../document/keys';
import { configOf, settingsOf } from './datasets';
import type { Workspace } from './workspace';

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

/**
 * Reading a document or a shared vault takes its group, and a document takes the commits since the last seal. With the
 * owner's secret, this tries those as a reader would, up to `limit` parts of each.
 */
export async function problemsInReading(
  workspace: Workspace,
  books: Books,
  catalog: CatalogHead,
  limit: number,
): Promise<Problem[]> {
  const { kind, data } = settingsOf(configOf(workspace, books.home.name), catalog.body.settings)!;
  if (kind !== 'vault' && !(await isDocument(books, catalog))) return [];
  if (!(await workspace.keyring.read('owner'))) return [];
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
