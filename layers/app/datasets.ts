/** Finding a dataset, and working out its settings from the catalog and the configuration. */
import { existsSync, statSync } from 'node:fs';
import type { Books, Heads } from '../audit/ledger';
import type { Prover } from '../audit/prover/prover';
import { StoreProver } from '../audit/prover/store-prover';
import { routedByStore } from '../audit/store-router';
import { codeOf, SafeAuditError } from '../base/errors';
import { formatBytes } from '../base/text';
import type { Address, CatalogHead, Settings } from '../catalog/catalog';
import type { Policy } from '../catalog/policy';
import { placesOfStore } from '../catalog/stores';
import type { Identity } from '../chain/identity';
import { DEFAULT_BLOCK_BYTES } from '../crypto/blocks';
import { cloudOf, isFolder, prefixWithin, resolveLocation } from '../storage/location';
import { withPrefix } from '../storage/prefixed';
import { failedWith, firstKey, type Store } from '../storage/store';
import type { DatasetConfig, StoreConfig } from './settings/config';
import { addressIn, notCreated, requireAsConfigured } from './settings/configured';
import type { Workspace } from './workspace';

const NAMES_SHOWN = 20;

export type Kind = NonNullable<Settings['kind']>;

export interface SealedDataset {
  readonly books: Books;
  readonly heads: Heads & { readonly catalog: CatalogHead };
}

export function configOf({ config }: Workspace, name: string): DatasetConfig | undefined {
  return Object.hasOwn(config.datasets, name) ? config.datasets[name] : undefined;
}

/** Says which prover serves the dataset or, for a vault, one of its stores. */
export function storeConfigOf(workspace: Workspace, name: string, slot = 0): StoreConfig | undefined {
  const configured = configOf(workspace, name);
  return configured?.stores ? configured.stores[slot] : configured;
}

/**
 * As `storeConfigOf`, for this process. A federated prover admits only the deployed auditor, so the owner's commands,
 * which must prove what they write to a vault or a volume, read that store themselves.
 */
export function proverConfigOf(workspace: Workspace, name: string, slot?: number): StoreConfig | undefined {
  const store = storeConfigOf(workspace, name, slot);
  return workspace.deployment && store?.federation && configOf(workspace, name)?.kind ? undefined : store;
}

/** The error for a dataset that has no catalog yet. */
export function notMade(workspace: Workspace, books: Books): SafeAuditError {
  const kind = configOf(workspace, books.home.name)?.kind;
  return kind ? notCreated(books.home.name, kind) : books.notSealed();
}

/** Those in the home, and those that are configured but not sealed yet. */
export async function datasetNames({ home, config }: Workspace): Promise<string[]> {
  return [...new Set([...(await home.datasetNames()), ...Object.keys(config.datasets)])].sort();
}

export async function isDataset(workspace: Workspace, name: string): Promise<boolean> {
  return configOf(workspace, name) !== undefined || workspace.home.hasDataset(name);
}

export async function requireDatasets(workspace: Workspace, kind?: Kind): Promise<string[]> {
  const names = await datasetNames(workspace);
  if (names.length > 0) return names;
  const start = kind ? `${kind} create` : 'seal LOCATION';
  throw new SafeAuditError(
    'usage',
    `The home ${workspace.home.location} has no datasets. Start with "safeaudit ${start}", or name another home with --home.`,
  );
}

/** The name may be left out where there is only one dataset. `kind` is what the caller wants, for the message. */
export async function chooseDataset(workspace: Workspace, name: string | undefined, kind?: Kind): Promise<string> {
  if (name !== undefined && (await isDataset(workspace, name))) return name;
  const names = await requireDatasets(workspace, kind);
  const meant = name === undefined ? names : kind ? [] : await sealedAt(workspace, names, name);
  if (meant.length === 1) return meant[0]!;
  const problem =
    name === undefined ? 'There are several datasets' : `There is no ${kind ?? 'dataset'} called "${name}"`;
  const more = names.length > NAMES_SHOWN ? ', and more that "safeaudit status" lists' : '';
  throw new SafeAuditError('usage', `${problem}. The home has: ${names.slice(0, NAMES_SHOWN).join(', ')}${more}.`);
}

/** After `seal ./photos` people write `audit ./photos`. A bare word is only ever a name. */
async function sealedAt(workspace: Workspace, names: readonly string[], text: string): Promise<string[]> {
  if (!text.includes('/') && text !== '.') return [];
  const location = resolveLocation(text);
  const found: string[] = [];
  for (const name of names) {
    if ((await locationOf(workspace, name)) === location && !(await kindOf(workspace, name))) found.push(name);
  }
  return found;
}

/** Undefined for an ordinary dataset. */
export async function kindOf(workspace: Workspace, name: string): Promise<Kind | undefined> {
  const latest = (await workspace.home.hasDataset(name)) ? await latestSettings(workspace, name) : undefined;
  return (latest ?? configOf(workspace, name))?.kind;
}

export async function openSealed(workspace: Workspace, name: string | undefined): Promise<SealedDataset> {
  const books = await workspace.home.booksOf(await chooseDataset(workspace, name));
  const { ledger, catalog } = await books.heads();
  if (!catalog) throw notMade(workspace, books);
  return { books, heads: { ledger, catalog } };
}

export async function locationOf(workspace: Workspace, name: string): Promise<string | undefined> {
  return configOf(workspace, name)?.location ?? (await latestSettings(workspace, name))?.data.location;
}

/** Reads the catalog without the ledger's check, so that a rolled-back dataset is still found, and then refused. */
async function latestSettings({ home }: Workspace, name: string): Promise<Settings | undefined> {
  try {
    return (await (await home.booksOf(name)).catalog.chain.latest())?.body.settings;
  } catch (error) {
    // One dataset that cannot be opened must not stop the work on others.
    if (codeOf(error) === 'untrusted' || codeOf(error) === 'usage') return undefined;
    throw error;
  }
}

function policyOf({ include, exclude, expire, onChange, archiveAfter, sealWithin }: DatasetConfig): Policy {
  return {
    include,
    exclude,
    expire: expire?.map(({ prefix, after }) => ({ prefix, afterMs: after })),
    onChange: onChange === 'reseal' ? onChange : undefined,
    archiveAfterMs: archiveAfter,
    sealWithinMs: sealWithin,
  };
}

/** A tag store in the data's cloud is reached as the data is. */
export function tagAddressOf(location: string, data: Address): Address {
  return !isFolder(location) && cloudOf(location) === cloudOf(data.location) ? { ...data, location } : { location };
}

/** Where the configuration names the dataset it wins. Elsewhere, what the last seal recorded holds. */
export function settingsOf(configured: DatasetConfig | undefined, sealed: Settings | undefined): Settings | undefined {
  // Only their own commands change where vaults and volumes are kept.
  if (!configured || sealed?.kind) return sealed;
  const { kind, stores, tagStore, tagRegion, blockSize } = configured;
  const data = addressIn(stores?.[0] ?? configured);
  return {
    ...(kind && { kind }),
    ...(stores && { stores: stores.map(addressIn) }),
    data,
    tags:
      tagStore === undefined
        ? sealed?.tags
        : tagRegion
          ? { location: tagStore, region: tagRegion }
          : tagAddressOf(tagStore, data),
    blockBytes: blockSize ?? sealed?.blockBytes ?? DEFAULT_BLOCK_BYTES,
    scheme: configured.scheme ?? sealed?.scheme ?? 'public',
    policy: policyOf(configured),
  };
}

export function currentSettings(workspace: Workspace, { books: { home }, heads }: SealedDataset): Settings {
  const sealed = heads.catalog.body.settings;
  requireAsConfigured(workspace.config, home.name, sealed);
  const settings = settingsOf(configOf(workspace, home.name), sealed)!;
  requireUnmoved(home.name, sealed, settings);
  return settings;
}

const OWN_COMMANDS = {
  dataset: '"safeaudit seal" and "put" add objects, "ls" and "get" read them, and "restore" mends damage',
  vault: '"safeaudit vault put" adds files, "vault get" reads them, and "vault repair" mends damage',
  volume: '"safeaudit volume push" changes it, "volume pull" reads it, and "volume repair" mends damage',
};

export function requireKind(name: string, { kind }: Pick<Settings, 'kind'>, wanted: Kind | undefined): void {
  if (kind === wanted) return;
  const is = `${kind ? `a ${kind}` : 'an ordinary dataset'}${wanted ? `, not a ${wanted}` : ''}`;
  throw new SafeAuditError('usage', `"${name}" is ${is}: ${OWN_COMMANDS[kind ?? 'dataset']}.`);
}

/** Sealing, accepting or replacing one of a vault's or a volume's objects would break the code that ties them together. */
export function requireOrdinary(name: string, settings: Pick<Settings, 'kind'> | undefined): void {
  requireKind(name, settings ?? {}, undefined);
}

export function requireSameShape(name: string, { blockBytes, scheme }: Settings, wanted: Settings): void {
  if (blockBytes === wanted.blockBytes && scheme === wanted.scheme) return;
  throw new SafeAuditError(
    'usage',
    `"${name}" has blocks of ${formatBytes(blockBytes)} and the ${scheme} scheme, for good. For others, seal under a new name.`,
  );
}

/** A mistyped location would otherwise look like the loss of every object. */
export function requireUnmoved(name: string, sealed: Settings, wanted: Settings): void {
  requireSameShape(name, sealed, wanted);
  for (const [what, before, now] of [
    ['data', sealed.data.location, wanted.data.location],
    ['tags', sealed.tags?.location, wanted.tags?.location],
  ]) {
    if (before === now) continue;
    throw new SafeAuditError(
      'usage',
      `"${name}" keeps its ${what} in ${before ?? 'the home'}, not in ${now}. ` +
        'For another dataset, choose another name (--name). If the files were moved, seal once with --relocate.',
    );
  }
}

/** The parts of the dataset that are SafeAudit's own, which are never sealed. */
export function ownPrefixesOf({ home, keysFolder }: Workspace, { data, tags }: Settings): string[] {
  const own = [home.location, keysFolder, ...(tags ? [tags.location] : [])];
  const holder = own.find((location) => prefixWithin(location, data.location) !== undefined);
  if (holder) {
    throw new SafeAuditError(
      'usage',
      `${data.location} lies within ${holder}, which is SafeAudit's own. Keep the home and the tags elsewhere.`,
    );
  }
  return own.flatMap((location) => prefixWithin(data.location, location) ?? []);
}

export async function openTags(
  { home, openStore }: Workspace,
  { tags }: Pick<Settings, 'tags'>,
  create = false,
): Promise<Store> {
  return tags ? openStore(tags, { create }) : withPrefix(await home.store(), 'tags/');
}

export type ProverSettings = Pick<Settings, 'data' | 'tags'> & Partial<Pick<Settings, 'scheme' | 'stores'>>;

export async function storeProverOf(
  workspace: Workspace,
  identity: Identity,
  datasetName: string,
  settings: ProverSettings,
): Promise<Prover> {
  if (settings.stores) {
    const openerOf = (store: Address) => () =>
      storeProverOf(workspace, identity, datasetName, { ...placesOfStore(store), scheme: settings.scheme });
    return routedByStore(settings.stores.map(openerOf));
  }
  const { engine, reader, openStore } = workspace;
  const [data, tags] = await Promise.all([openStore(settings.data), openTags(workspace, settings)]);
  return new StoreProver({ identity, datasetName, scheme: settings.scheme ?? 'public', data, tags, engine, reader });
}

/** Checked before anything is created, so that a typing mistake leaves nothing behind. */
export async function requireListable(workspace: Workspace, settings: Settings): Promise<void> {
  const { location } = settings.data;
  ownPrefixesOf(workspace, settings);
  if (isFolder(location) && !statSync(location, { throwIfNoEntry: false })?.isDirectory()) {
    const problem = existsSync(location)
      ? 'is not a folder. Seal the folder that holds it'
      : 'does not exist. Give a folder, a bucket, or the name of a dataset';
    throw new SafeAuditError('usage', `${location} ${problem}.`);
  }
  await firstKey(await workspace.openStore(settings.data)).catch((cause: unknown) => {
    throw failedWith(cause, 'unreachable') ? new SafeAuditError('usage', cause.message, { cause }) : cause;
  });
}
