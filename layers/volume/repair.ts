/** Finds the damaged runs by proof, and writes their live blocks anew. Only those runs are downloaded. */
import { ensurePowers } from '../audit/seal/tagging';
import { SafeAuditError } from '../base/errors';
import { sumOf } from '../base/lists';
import { isObject } from '../storage/store';
import { type Committed, overtaken, type Version, type VolumeLog } from './log';
import type { Owner } from './owner';
import { proves } from './run-check';
import { Unrecoverable } from './run-reader';
import { prefixesOf } from './shape';
import type { StoredRun } from './state';

/** Without a proof: the runs that the store lacks or lists with another size, and those that an audit has reported. */
export async function knownToBeDamaged({ data, books, datasetId }: Owner, version: Version): Promise<StoredRun[]> {
  const { head, layout } = version;
  if (layout.runs.length === 0) return [];
  const sizes = new Map<string, number>();
  for await (const listed of data.list({ prefix: prefixesOf(datasetId).runs }))
    if (isObject(listed)) sizes.set(listed.key, listed.sizeBytes);
  const reported = new Set<string>();
  for await (const { record } of books.openRecords({ catalog: head, ledger: await books.ledger.chain.latest() }))
    if (record.finding) reported.add(record.key);
  return layout.runs.filter(({ entry: { key, sizeBytes } }) => sizes.get(key) !== sizeBytes || reported.has(key));
}

async function isSound(owner: Owner, { entry }: StoredRun): Promise<boolean> {
  const [now] = await owner.prover.sight([entry.key]);
  if (now!.state === 'unreachable') throw new SafeAuditError('unavailable', now!.detail);
  return now!.state === 'present' && now!.object.sizeBytes === entry.sizeBytes && proves(owner, entry, true);
}

/** What can be repaired is, even if it then throws for a run that cannot. */
export async function repair(log: VolumeLog): Promise<Committed> {
  const { owner } = log;
  await ensurePowers(owner);
  let loss: Unrecoverable | undefined;
  const committed = await log.write(async (draft, { head, layout, sizeBytes }) => {
    loss = undefined;
    owner.progress?.planned(sumOf(layout.runs, ({ entry }) => entry.sizeBytes));
    for (const selection of layout.live()) {
      const { run } = selection;
      try {
        if (!(await isSound(owner, run))) {
          await draft.rewrite(selection);
          draft.repaired.push(run.entry.key);
        }
      } catch (error) {
        if (!(error instanceof Unrecoverable)) throw error;
        draft.spare(run);
        loss ??= error;
      }
      owner.progress?.done(run.entry.sizeBytes);
    }
    // A run that another writer has just merged away looks lost too.
    if (loss && (await owner.books.catalog.chain.latest(head))!.hash !== head.hash) throw overtaken(head);
    return sizeBytes;
  });
  if (loss) throw loss;
  return committed;
}
