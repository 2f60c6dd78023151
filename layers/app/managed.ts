/** Vaults and volumes are datasets whose objects SafeAudit writes itself, so the one audit serves them too. */
import { requireYoung } from '../audit/job';
import type { Sealer } from '../audit/seal/sealer';
import { isoTime } from '../base/codec';
import { SafeAuditError } from '../base/errors';
import { byKey } from '../base/keys';
import { type CatalogBody, type CatalogHead, emptyBody, type Entry, type Settings } from '../catalog/catalog';
import type { Edit } from '../catalog/tree';
import { catalogSigner } from '../chain/identity';
import { chooseDataset, type Kind, openSealed, requireKind, type SealedDataset } from './datasets';
import { describeKey, ensureKey, type KeyInfo, ownerSecret } from './keys';
import { nameSchema, parseInput } from './settings/units';
import { note, type Workspace } from './workspace';

export interface NewKeyOptions {
  /** Called if this is the home's first use, as soon as it has its key. */
  readonly onNewKey?: (key: KeyInfo) => void;
}

/** Makes the home's key if need be, and an empty catalog. Refuses a name that is taken. */
export async function createManaged(
  workspace: Workspace,
  name: string,
  settings: Settings & { readonly kind: Kind },
  { onNewKey }: NewKeyOptions = {},
): Promise<CatalogHead> {
  parseInput(nameSchema, name, `Cannot create the ${settings.kind}`);
  const taken = (other: string): Error =>
    new SafeAuditError('usage', `There is already a dataset called "${other}". Choose another name.`);
  // On some file systems, names that differ only by letter case would share a folder in the home.
  const twin = (await workspace.home.datasetNames()).find((other) => other.toLowerCase() === name.toLowerCase());
  if (twin) throw taken(twin);
  if ((await ensureKey(workspace)).created) onNewKey?.(await describeKey(workspace, true));
  const { catalog } = await workspace.home.booksOf(name);
  const body = { ...emptyBody(name, settings, isoTime(workspace.now())), firstSealDone: true };
  note(workspace, { dataset: name, catalog: body });
  return catalog.chain.commit(catalogSigner(await ownerSecret(workspace)), undefined, (latest) =>
    latest ? Promise.reject(taken(name)) : Promise.resolve(body),
  );
}

export async function openManaged(workspace: Workspace, name: string, kind: Kind): Promise<SealedDataset> {
  const dataset = await openSealed(workspace, await chooseDataset(workspace, name, kind));
  const { body } = dataset.heads.catalog;
  requireKind(name, body.settings, kind);
  note(workspace, { dataset: name, catalog: body });
  return dataset;
}

export interface Amendment extends Partial<Pick<CatalogBody, 'state' | 'settings'>> {
  /** One for each key, in any order. */
  readonly edits?: readonly Edit<Entry>[];
}

/** Moves the head. After a lost race, `amend` is asked again with the winner's. `startedMs` is when the first tags were written. */
export function commitAmendment(
  {
    books: { catalog },
    signer,
    now,
  }: Pick<Sealer, 'signer' | 'now'> & { readonly books: Pick<Sealer['books'], 'catalog'> },
  base: CatalogHead,
  startedMs: number,
  amend: (latest: CatalogHead) => Amendment | Promise<Amendment>,
): Promise<CatalogHead> {
  requireYoung(startedMs, now());
  return catalog.chain.commit(signer, base, async (latest = base) => {
    const { edits = [], ...rest } = await amend(latest);
    const { root } = await catalog.entriesOf(latest.body).edit(edits.toSorted(byKey));
    return { ...latest.body, ...rest, root, committedAt: isoTime(now()) };
  });
}
