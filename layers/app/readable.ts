/**
 * A proof shows that what was sealed is there. Reading a document or a shared vault also takes its group, and a
 * document takes the commits since the last seal, so an audit that has the owner's secret tries those as a reader would.
 */
import type { Books } from '../audit/ledger';
import { SafeAuditError } from '../base/errors';
import { prefixRange } from '../base/keys';
import type { CatalogHead } from '../catalog/catalog';
import { DESCRIPTOR_KEY, HEADS_PREFIX, isHeadKey } from '../document/keys';
import { configOf, settingsOf } from './datasets';
import type { Workspace } from './workspace';

async function isDocument({ catalog }: Books, { body }: CatalogHead): Promise<boolean> {
  const entries = catalog.entriesOf(body);
  if (body.settings.kind || !(await entries.get(DESCRIPTOR_KEY))) return false;
  for await (const { key } of entries.scan(prefixRange(HEADS_PREFIX))) return isHeadKey(key);
  return false;
}

/** Why a reader would fail although every sealed block may be sound. Undefined if none would, or it cannot be tried. */
export async function obstacleToReading(
  workspace: Workspace,
  books: Books,
  catalog: CatalogHead,
  { full, sampleBlocks }: { readonly full?: boolean; readonly sampleBlocks: number },
): Promise<string | undefined> {
  const limit = full ? Infinity : sampleBlocks;
  const { kind, data } = settingsOf(configOf(workspace, books.home.name), catalog.body.settings)!;
  try {
    if (kind !== 'vault' && !(await isDocument(books, catalog))) return undefined;
    if (!(await workspace.keyring.read('owner'))) return undefined;
    if (kind === 'vault') await (await import('./vault/sharing')).checkSharing(workspace, books, catalog, limit);
    else await (await import('./document/checking')).checkDocument(workspace, data, limit);
    return undefined;
  } catch (error) {
    if (!(error instanceof SafeAuditError)) throw error;
    return `${kind === 'vault' ? 'Members may be unable to read the vault' : 'The document cannot be read'}. ${error.message}`;
  }
}
