/** The two use cases that delete objects: `doc repack` and `doc recover`. Neither may make an audit cry `missing`. */
import { randomHex } from '../../base/bytes';
import { SafeAuditError } from '../../base/errors';
import { MAX_HEAD_BYTES } from '../../base/limits';
import { sumOf } from '../../base/lists';
import { numberedKey } from '../../chain/numbering';
import { archiveHeads } from '../../document/archiving';
import { HEADS_PREFIX } from '../../document/keys';
import { type Diagnosis, diagnose, reinstate } from '../../document/recovery';
import { repack as rewrite } from '../../document/rewriting';
import { failedWith } from '../../storage/store';
import type { ProgressOptions, Workspace } from '../workspace';
import { retire } from './retire';
import { type DocumentCommit, type DocumentOptions, infoOf, openSession, sealNew, type Session } from './session';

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
