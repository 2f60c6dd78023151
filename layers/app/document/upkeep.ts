/** The two use cases that delete objects: `doc repack` and `doc recover`. Neither may make an audit cry `missing`. */
import pMap from 'p-map';
import { randomHex } from '../../base/bytes';
import { SafeAuditError } from '../../base/errors';
import { MAX_HEAD_BYTES } from '../../base/limits';
import { sumOf } from '../../base/lists';
import { catalogSigner } from '../../chain/identity';
import { numberedKey } from '../../chain/numbering';
import { archiveHeads } from '../../document/archiving';
import { HEADS_PREFIX } from '../../document/keys';
import { type Diagnosis, diagnose, reinstate } from '../../document/recovery';
import { repack as rewrite } from '../../document/rewriting';
import { failedWith, isObject, type ObjectInfo, type Store } from '../../storage/store';
import { ownerSecret } from '../keys';
import { commitAmendment } from '../managed';
import type { ProgressOptions, Workspace } from '../workspace';
import {
  datasetsOver,
  type DocumentCommit,
  type DocumentOptions,
  infoOf,
  openSession,
  sealNew,
  type Session,
} from './session';

const DELETES_IN_FLIGHT = 16;
const REJECTED_PREFIX = 'rejected/';

export interface DocumentRepack extends DocumentCommit {
  readonly deletedPacks: number;
  readonly deletedBytes: number;
  /** Old heads that were gathered into a few compressed objects. */
  readonly archivedHeads: number;
  /** Everything in the location afterwards, heads included. */
  readonly storedBytes: number;
}

export interface RecoverDocumentOptions extends DocumentOptions {
  /** Only say what would be done. */
  readonly dryRun?: boolean;
  /** For the owner: accept the newest commits although a removed member made them, as when the removal missed them. */
  readonly keepVoid?: boolean;
}

export interface DocumentRecovery extends DocumentCommit {
  /** The version whose text the document has now, or would have. */
  readonly soundVersion: number;
  /** The heads after that one, newest first, which are moved to `rejected/`. */
  readonly rejected: Diagnosis['faulty'];
}

async function objectsIn(store: Store): Promise<ObjectInfo[]> {
  const objects = [];
  for await (const listed of store.list()) if (isObject(listed)) objects.push(listed);
  return objects;
}

/** In every dataset of this home that holds the location. */
async function takeOutOfCatalogs(
  workspace: Workspace,
  location: string,
  isGone: (key: string) => boolean,
): Promise<void> {
  const signer = catalogSigner(await ownerSecret(workspace));
  for (const { name, prefix } of await datasetsOver(workspace, location)) {
    const books = await workspace.home.booksOf(name);
    const { catalog } = await books.heads();
    if (!catalog || catalog.body.settings.kind) continue;
    await commitAmendment({ books, signer, now: workspace.now }, catalog, workspace.now(), async ({ body }) => {
      const edits = [];
      for await (const { key } of books.catalog.entriesOf(body).scan({ after: prefix || undefined })) {
        if (!key.startsWith(prefix)) break;
        if (isGone(key.slice(prefix.length))) edits.push({ key, apply: () => undefined });
      }
      // A catalog with a `state` makes each seal look again for its objects just before it commits.
      return { edits, state: body.state ?? randomHex(32) };
    });
  }
}

/** Out of the catalog, out of the store, and out of the catalog again, in case a seal entered one in between. */
async function retire(
  workspace: Workspace,
  store: Store,
  isGone: (key: string) => boolean,
  isToDelete = isGone,
): Promise<{ deleted: ObjectInfo[]; kept: ObjectInfo[] }> {
  await takeOutOfCatalogs(workspace, store.location, isGone);
  const objects = await objectsIn(store);
  const deleted = objects.filter(({ key }) => isToDelete(key));
  await pMap(deleted, ({ key }) => store.delete(key), { concurrency: DELETES_IN_FLIGHT });
  await takeOutOfCatalogs(workspace, store.location, isGone);
  return { deleted, kept: objects.filter(({ key }) => !isToDelete(key)) };
}

export async function repack(
  workspace: Workspace,
  location: string,
  options: ProgressOptions,
): Promise<DocumentRepack> {
  const session = await openSession(workspace, location, {});
  const { history } = session;
  const { view, isSuperseded } = await rewrite(history, options.onProgress);
  const isArchived = await archiveHeads(history, view.head.sequence);
  const { deleted, kept } = await retire(workspace, history.store, (key) => isSuperseded(key) || isArchived(key));
  const packs = deleted.filter(({ key }) => isSuperseded(key));
  return {
    ...infoOf(history, view),
    changed: true,
    deletedPacks: packs.length,
    deletedBytes: sumOf(packs, ({ sizeBytes }) => sizeBytes),
    archivedHeads: deleted.length - packs.length,
    storedBytes: sumOf(kept, ({ sizeBytes }) => sizeBytes),
    ...(await sealNew(workspace, session)),
  };
}

async function setAside(
  workspace: Workspace,
  { history: { store } }: Session,
  { sound, faulty }: Diagnosis,
): Promise<void> {
  const keys = new Set(faulty.map(({ sequence }) => HEADS_PREFIX + numberedKey(sequence)));
  const folder = `${REJECTED_PREFIX}${randomHex(8)}/`;
  for (const key of keys) {
    try {
      await store.put(folder + key, await store.get(key, MAX_HEAD_BYTES));
    } catch (error) {
      // Something that large never was a head.
      if (!failedWith(error, 'too-large') && !failedWith(error, 'not-found')) throw error;
    }
  }
  // Heads that were sealed and then lost leave the catalog too, as new ones will take their numbers. Names count down.
  const soundKey = HEADS_PREFIX + numberedKey(sound.tip.sequence);
  const isLater = (key: string): boolean => key.startsWith(HEADS_PREFIX) && key < soundKey;
  await retire(workspace, store, isLater, (key) => keys.has(key));
}

export async function recover(
  workspace: Workspace,
  location: string,
  options: RecoverDocumentOptions,
): Promise<DocumentRecovery> {
  if (options.keepVoid && options.as !== undefined)
    throw new SafeAuditError('usage', '--keep-void is for the owner. Leave it out with --as.');
  const session = await openSession(workspace, location, options);
  const { history } = session;
  const diagnosis = await diagnose(history, options.keepVoid);
  const { sound, faulty: rejected } = diagnosis;
  const found = { soundVersion: sound.head.sequence, rejected };
  if (options.dryRun) return { ...infoOf(history, sound), changed: false, ...found };
  if (options.as !== undefined) {
    const [newest] = rejected;
    if (newest) throw new SafeAuditError('damaged', `${newest.problem} Ask its owner to run "safeaudit doc recover".`);
    await history.forget();
    return { ...infoOf(history, await history.latest()), changed: false, ...found };
  }
  await setAside(workspace, session, diagnosis);
  const view = await reinstate(history, sound);
  return { ...infoOf(history, view), changed: true, ...found, ...(await sealNew(workspace, session)) };
}
