/**
 * A volume's versions. Each is a head of its catalog, whose entries are the runs.
 *
 * The order of writing is: runs with their tags and records, their checks, the state, the head, and last the deletes.
 * So a crash at any point leaves the old version or the new one, whole.
 */
import pLimit from 'p-limit';
import pMap from 'p-map';
import type { Books } from '../audit/ledger';
import { ensurePowers } from '../audit/seal/tagging';
import { codeOf, messageOf, SafeAuditError } from '../base/errors';
import type { CatalogHead, Entry } from '../catalog/catalog';
import { withRunBuffer } from './buffers';
import { Draft } from './draft';
import { blocksIn, Layout } from './layout';
import { findLitter, type Litter, remove } from './litter';
import type { Owner } from './owner';
import { brokenRecords, digestOf, getRun, getSealedRecords, getState, putState, type StoredRun } from './state';

const MAX_ATTEMPTS = 20;
const LOADS_IN_FLIGHT = 8;

export interface Version {
  readonly head: CatalogHead;
  readonly sizeBytes: number;
  readonly layout: Layout<StoredRun>;
}

export interface Committed {
  /** The number of the catalog's head. */
  readonly version: number;
  readonly sizeBytes: number;
  readonly changedBlocks: number;
  /** The keys of the damaged runs that were rebuilt. */
  readonly repaired: readonly string[];
  /** Why superseded objects could not be removed, if they could not. A later commit tries again. */
  readonly notCleaned?: string;
}

/** Fills in the draft, and returns the new size. After a lost race it runs again, on the winner's version. */
export type Author = (draft: Draft, base: Version) => Promise<number>;

export async function entriesAt({ books }: Pick<Owner, 'books'>, { body }: CatalogHead): Promise<Entry[]> {
  const entries: Entry[] = [];
  for await (const entry of books.catalog.entriesOf(body).scan()) entries.push(entry);
  return entries;
}

/** Runs `work` on the newest head, and again if it fails while a writer moves on, since that removes what it was reading. */
export async function atNewest<T>(
  { books: { catalog } }: Pick<Owner, 'books'>,
  seen: CatalogHead,
  work: (head: CatalogHead) => Promise<T>,
): Promise<T> {
  let head = (await catalog.chain.latest(seen))!;
  for (let attempt = 1; ; attempt++) {
    try {
      return await work(head);
    } catch (error) {
      if (codeOf(error) === 'usage') throw error;
      const newest = await catalog.chain.latest(head).catch(() => undefined);
      if (!newest || newest.hash === head.hash) throw error;
      if (attempt === MAX_ATTEMPTS) throw overtaken(head, error);
      head = newest;
    }
  }
}

/** For an audit, which vouches for recovery and so also for the records that recovery needs. Needs no secret. */
export function requireRecords(books: Books, seen: CatalogHead): Promise<void> {
  const { home } = books;
  return atNewest({ books }, seen, async (head) => {
    const [state, entries] = await Promise.all([getState(home, head.body), entriesAt({ books }, head)]);
    const digestAt = async (entry: Entry): Promise<Pick<StoredRun, 'id' | 'digest'>> => {
      const { id, digest } = await getSealedRecords(home, entry);
      return { id, digest };
    };
    if (digestOf(await pMap(entries, digestAt, { concurrency: LOADS_IN_FLIGHT })) !== state.runs)
      throw brokenRecords(home);
  });
}

export function overtaken({ body }: CatalogHead, cause?: unknown): SafeAuditError {
  const message = `Another writer keeps changing "${body.name}". Try again when it is quiet.`;
  return new SafeAuditError('unavailable', message, { cause });
}

export class VolumeLog {
  private loaded?: Version;
  /** Whether a failure, here or before this log was opened, may have left something behind. */
  private mayHaveLitter = true;
  private readonly oneWriter = pLimit(1);

  constructor(
    readonly owner: Owner,
    private seen: CatalogHead,
  ) {}

  read<T>(work: (version: Version) => Promise<T>): Promise<T> {
    return atNewest(this.owner, this.seen, async (head) => work(await this.load(head)));
  }

  /** With `anew`, the draft starts from nothing, and no old run or record is read. */
  write(author: Author, anew = false): Promise<Committed> {
    const attempt = async (head: CatalogHead): Promise<Committed> => {
      const base = anew ? { head, sizeBytes: 0, layout: new Layout<StoredRun>([], 1) } : await this.load(head);
      if (base.layout.runs.length === 0) await ensurePowers(this.owner);
      try {
        return await withRunBuffer((buffer) => this.commit(author, base, buffer, anew));
      } catch (error) {
        this.mayHaveLitter = true;
        throw error;
      }
    };
    return this.oneWriter(() => atNewest(this.owner, this.seen, attempt));
  }

  private async load(head: CatalogHead): Promise<Version> {
    if (this.loaded?.head.hash === head.hash) return this.loaded;
    const { owner } = this;
    const known = new Map(this.loaded?.layout.runs.map((run) => [run.entry.key, run]));
    const [state, entries] = await Promise.all([getState(owner.books.home, head.body), entriesAt(owner, head)]);
    const runs = await pMap(entries, (entry) => known.get(entry.key) ?? getRun(owner, entry), {
      concurrency: LOADS_IN_FLIGHT,
    });
    // Without one of its runs, a volume would show older blocks in their place.
    if (digestOf(runs) !== state.runs) throw brokenRecords(owner.books.home);
    return this.remember(head, state.sizeBytes, runs);
  }

  private remember(head: CatalogHead, sizeBytes: number, runs: readonly StoredRun[]): Version {
    const version = { head, sizeBytes, layout: new Layout(runs, blocksIn(sizeBytes, this.owner.shape)) };
    if (head.sequence >= this.seen.sequence) [this.seen, this.loaded] = [head, version];
    return version;
  }

  private async commit(author: Author, base: Version, buffer: Buffer, anew: boolean): Promise<Committed> {
    const { owner } = this;
    const startedMs = owner.now();
    const sequence = base.head.sequence + 1;
    const draft = new Draft(owner, base.layout, sequence, buffer);
    let sizeBytes: number;
    let runs: StoredRun[];
    try {
      sizeBytes = await author(draft, base);
      runs = await draft.finish(sizeBytes);
    } catch (error) {
      // Not so once the head has been sent: it may have landed, whatever the answer.
      await remove(owner, { runs: draft.begun, uploads: [...draft.uploads] }).catch(() => undefined);
      throw error;
    }

    const before = anew ? await entriesAt(owner, base.head) : base.layout.runs.map(({ entry }) => entry);
    const staying = new Set(runs.map(({ entry }) => entry));
    const gone = before.filter((entry) => !staying.delete(entry));
    const edits = [
      ...gone.map(({ key }) => ({ key, apply: () => undefined })),
      ...[...staying].map((entry) => ({ key: entry.key, apply: () => entry })),
    ];
    let { head } = base;
    if (edits.length > 0 || sizeBytes !== base.sizeBytes) {
      const state = await putState(owner.books.home, { sequence, sizeBytes, runs: digestOf(runs) });
      head = await owner.commit(base.head, startedMs, { state, edits }).catch(async (error: unknown) => {
        // If only the answer was lost, trying again would apply the writes a second time.
        const landed = await owner.books.catalog.chain.at(sequence).catch(() => undefined);
        if (landed?.body.state !== state) throw error;
        return landed;
      });
      this.remember(head, sizeBytes, runs);
    }

    const live = new Set(runs.map(({ id }) => id));
    const notCleaned = await this.clean(head, live, {
      runs: [...gone.map(({ segments }) => segments[0]!.pack), ...draft.begun.filter((id) => !live.has(id))],
      uploads: [...draft.uploads],
      states: head === base.head || !base.head.body.state ? [] : [base.head.body.state],
    });
    const { changedBlocks, repaired } = draft;
    return { version: head.sequence, sizeBytes, changedBlocks, repaired, notCleaned };
  }

  /** The commit stands whatever happens here, so a failure is only reported. */
  private async clean(head: CatalogHead, live: ReadonlySet<string>, known: Litter): Promise<string | undefined> {
    const { owner, mayHaveLitter } = this;
    try {
      this.mayHaveLitter = true;
      await remove(owner, known);
      if (mayHaveLitter) await remove(owner, await findLitter(owner, head, live));
      this.mayHaveLitter = false;
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }
}
