/** One person's working copy of a document: a committed version, with their own edits on top. */
import pLimit from 'p-limit';
import { SafeAuditError } from '../base/errors';
import { formatCount, plural } from '../base/text';
import { BrokenGroupError } from '../group/access';
import { StoreError } from '../storage/store';
import { changeOver, legsBetween } from './catch-up';
import { type Change, changeOf, compose, growthOf, type Splice, splicesOf, splitAfter, transform } from './change';
import { MAX_HUNKS } from './formats';
import type { History, View } from './history';
import { MissingPackError } from './packs';
import { requireWellFormed } from './text';

export interface EditorOptions {
  /**
   * Called with others' edits at the moment when they enter this copy, which happens only within `sync`, `commit` and
   * `text`. Applying them in order keeps a display in step.
   */
  readonly onChange?: (splices: readonly Splice[]) => void;
}

/** Thrown through a commit that turns out to have nothing to write. */
class NothingToCommit extends Error {}

export class Editor {
  /** What is being committed, or what a failed commit may have written. It applies to `base`. */
  private sent: Change = [];
  /** The marks of the heads that were tried with `sent`, all under the same number. */
  private readonly attempts = new Set<string>();
  /** These apply after `sent`, in order. */
  private unsent: Change[] = [];
  private chars: number;
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly history: History,
    private base: View,
    private readonly options: EditorOptions = {},
  ) {
    this.chars = base.tree.chars;
  }

  /** In code points, with the edits that are not committed yet. */
  get length(): number {
    return this.chars;
  }

  /** The committed version that this copy is based on. */
  get view(): View {
    return this.base;
  }

  get hasEdits(): boolean {
    return this.sent.length > 0 || this.unsent.length > 0;
  }

  /** Takes effect at once, in this copy. It may be called while a commit is under way. */
  splice(at: number, deleteCount: number, insert = ''): void {
    this.requireRange(at, deleteCount);
    requireWellFormed(insert);
    const change = changeOf({ at, deleteCount, insert });
    if (change.length > 0) this.unsent.push(change);
    this.chars += growthOf(change);
  }

  /** `count` code points from `at`, or as many as there are. Only the leaves that hold them are read. */
  async text(at = 0, count?: number): Promise<string> {
    this.requireRange(at, 0);
    if (count !== undefined) requireCount(count);
    const read = (): Promise<string> => {
      const start = Math.min(at, this.chars);
      const end = Math.min(start + (count ?? Infinity), this.chars);
      const after = changeOf({ at: end, deleteCount: this.chars - end, insert: '' });
      const before = changeOf({ at: 0, deleteCount: start, insert: '' });
      return this.base.tree.textAfter(compose([this.sent, ...this.unsent, after, before]));
    };
    return this.inTurn(() =>
      read().catch((error: unknown) => {
        // A repack or a prune may have taken what an old version, or an old state of the group, names.
        if (!(error instanceof MissingPackError || error instanceof BrokenGroupError)) throw error;
        return this.history.withLatest((view) => this.moveTo(view).then(read));
      }),
    );
  }

  /** Takes in what others have committed. */
  sync(): Promise<void> {
    return this.inTurn(() => this.history.withLatest((view) => this.moveTo(view)));
  }

  /** False if there were no edits. After a failure they are kept, and a retry never makes one twice. */
  commit(): Promise<boolean> {
    return this.inTurn(async () => {
      const hadEdits = this.hasEdits;
      for (let isWhole = false; !isWhole;) {
        isWhole = await this.history.withLatest((view) => this.commitOnce(view));
      }
      return hadEdits;
    });
  }

  /** False if edits were held back for another head. */
  private async commitOnce(latest: View): Promise<boolean> {
    let isWhole = false;
    try {
      this.base = await this.history.commit(
        latest,
        async (view, writer) => {
          await this.moveTo(view);
          // A head that failed may still arrive, so until its number is taken only the same edits may try for it.
          isWhole = this.attempts.size === 0 ? this.gatherUnsent() : this.unsent.length === 0;
          if (this.sent.length === 0) throw new NothingToCommit();
          const tree = await view.tree.edit(this.sent, writer);
          return { action: 'edit', change: this.sent, tree, writtenBytes: writer.writtenBytes };
        },
        (mark) => this.attempts.add(mark),
      );
    } catch (error) {
      if (error instanceof NothingToCommit) return true;
      if (this.attempts.size === 0 || !(error instanceof StoreError)) throw error;
      const doubt = 'The commit may have gone through all the same: "safeaudit doc log" will tell.';
      throw new SafeAuditError('unavailable', `${error.message} ${doubt}`, { cause: error });
    }
    this.sent = [];
    this.attempts.clear();
    return isWhole;
  }

  /** Whether all of them fit in one head. */
  private gatherUnsent(): boolean {
    const [first, rest] = splitAfter(compose([this.sent, ...this.unsent]), MAX_HUNKS);
    this.sent = first;
    this.unsent = rest.length > 0 ? [rest] : [];
    return rest.length === 0;
  }

  private async moveTo(view: View): Promise<void> {
    const legs = await legsBetween(this.history, this.base, view);
    const hasLanded = this.attempts.has(legs[0]?.mark ?? '');
    const fromChars = this.base.tree.chars + (hasLanded ? growthOf(this.sent) : 0);
    const theirs = await changeOver(this.history, legs.slice(hasLanded ? 1 : 0), fromChars, view);

    // Nothing below waits, so no splice can come between the transformation and the report of it.
    if (hasLanded) this.sent = [];
    if (view.tip.sequence > this.base.tip.sequence || legs.length > 0) this.attempts.clear();
    this.base = view;
    if (theirs.length === 0) return;
    const overSent = transform(theirs, this.sent);
    const { committed, pending } = transform(overSent.committed, compose(this.unsent));
    this.sent = overSent.pending;
    this.unsent = pending.length > 0 ? [pending] : [];
    this.chars += growthOf(committed);
    if (committed.length > 0) this.options.onChange?.(splicesOf(committed));
  }

  private requireRange(at: number, count: number): void {
    requireCount(at);
    requireCount(count);
    if (at + count <= this.chars) return;
    const what = count > 0 ? `deleting ${formatCount(count)} from position` : 'position';
    throw new SafeAuditError(
      'usage',
      `The document has ${plural(this.chars, 'character')}, so ${what} ${formatCount(at)} goes past its end. Positions count code points, from 0.`,
    );
  }
}

function requireCount(count: number): void {
  if (Number.isSafeInteger(count) && count >= 0) return;
  throw new SafeAuditError('usage', `Positions and lengths in a document are whole numbers from 0, not ${count}.`);
}
