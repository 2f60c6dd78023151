/**
 * A document's chain of heads, and which of them count.
 *
 * A head counts if its signer was a member in its epoch, and still is or made it before their removal. One that a
 * removed member adds under the old epoch is void: readers pass over it and say so, and editors build on the text
 * before it. Any other head that fails a check is an error, because it may be a good one that was damaged.
 */
import { sha256Hex } from '../base/bytes';
import { decodeJson, encodeJson, isoTime } from '../base/codec';
import { codeOf, messageOf, SafeAuditError } from '../base/errors';
import { Chain, type HeadRef } from '../chain/chain';
import { numberedKey } from '../chain/numbering';
import { BrokenGroupError, type GroupAccess } from '../group/access';
import { documentChain, noteDocument } from '../group/documents';
import { failedWith, ifFound, type Store } from '../storage/store';
import { headsWithArchive } from './archive';
import { type Change, hunksOf } from './change';
import { Cipher } from './cipher';
import { bodySchema, type Descriptor, type DocumentHead, ID_BYTES, type Revision, revisionSchema } from './formats';
import { MissingPackError, Packs, type PackWriter } from './packs';
import { TextTree } from './tree';

const LISTING_GAP_MS = 1000;
const REMEDY =
  'Its owner can bring back what was sealed with "safeaudit restore". If that fails, see "safeaudit doc recover".';

export interface Version {
  readonly head: DocumentHead;
  readonly revision: Revision;
  readonly tree: TextTree;
}

/** The present version. */
export interface View extends Version {
  /** The newest head, which is `head` unless void ones follow that. */
  readonly tip: DocumentHead;
}

/** What a commit makes of the present version. */
export interface Draft {
  readonly action: Revision['action'];
  readonly change: Change;
  readonly tree: TextTree;
  /** The size of the packs that it wrote. */
  readonly writtenBytes: number;
}

/** For a head that is not even well-formed. */
function withRemedy(cause: unknown): never {
  if (cause instanceof BrokenGroupError) throw cause;
  const isJunk =
    failedWith(cause, 'too-large') || (codeOf(cause) === 'untrusted' && !messageOf(cause).endsWith(REMEDY));
  throw isJunk
    ? new SafeAuditError('untrusted', `${messageOf(cause).replace(/\.$/, '')}. ${REMEDY}`, { cause })
    : cause;
}

export class History {
  readonly heads: Store;
  readonly chain: Chain<DocumentHead['body']>;
  readonly packs: Packs;
  private readonly cipher: Cipher;
  /** Named after the location, so that another document in its place is noticed too. */
  private readonly memoryScope: string;
  private lastSeen?: HeadRef;
  private known?: Version;
  private listedMs = -Infinity;

  constructor(
    readonly store: Store,
    private readonly descriptor: Descriptor,
    public group: GroupAccess,
    private readonly now: () => number,
  ) {
    this.heads = headsWithArchive(store);
    this.chain = this.chainIn(this.heads);
    this.cipher = new Cipher(descriptor.id, (epoch) => this.group.keyOf(epoch));
    this.packs = new Packs(store, this.cipher, () => this.group.epoch);
    this.memoryScope = sha256Hex(`document\n${store.location}`).slice(0, 2 * ID_BYTES);
  }

  chainIn(store: Store): Chain<DocumentHead['body']> {
    return new Chain({
      store,
      ...documentChain(this.descriptor.group, this.descriptor.id),
      bodySchema,
      trustedKeys: (head) => this.wasMember(head),
      remedy: REMEDY,
    });
  }

  async latest(): Promise<View> {
    const lastSeen = (this.lastSeen ??= await this.group.seen.last(this.memoryScope));
    // The group is read first, so that any head which a removal recorded is there by the time the chain is read.
    const group = await this.refreshGroup();
    const tip = await this.newestHead(lastSeen).catch(withRemedy);
    if (!tip) throw this.untrusted('has no heads. If making it was interrupted, run "safeaudit doc create" again');
    const head = await this.newestThatCounts(tip, group);
    if (head.body.epoch < group.epoch) await this.checkOldEpoch(head, tip, group);
    const view = { ...(await this.versionOf(head)), tip };
    await this.remember(view);
    return view;
  }

  /** Runs `work` on the present version, and again if a repack takes that one's packs away. */
  async withLatest<T>(work: (view: View) => Promise<T>): Promise<T> {
    for (let view = await this.latest(); ;) {
      try {
        return await work(view);
      } catch (error) {
        if (!(error instanceof MissingPackError)) throw error;
        const { packedIn } = view.revision;
        view = await this.latest();
        if (view.revision.packedIn === packedIn) throw error;
      }
    }
  }

  /**
   * Adds a head after `base`. After each lost race, `draft` runs again on the winner's version. `onAttempt` gets what
   * marks each head that is tried, since a write that fails may have gone through.
   */
  async commit<Base extends View | undefined>(
    base: Base,
    draft: (view: Base | View, writer: PackWriter) => Promise<Draft>,
    onAttempt?: (mark: string) => void,
  ): Promise<View> {
    let view: Base | View = base;
    let made: Omit<Version, 'head'> | undefined;
    const rebase = async (): Promise<DocumentHead['body']> => {
      const { epoch, self } = this.group;
      // Refuses a removed member before anything is written.
      await this.group.keyOf(epoch);
      const sequence = (view?.tip.sequence ?? 0) + 1;
      const drafted = await draft(view, this.packs.writer(sequence, epoch));
      made = { revision: this.revisionOf(drafted, view, sequence), tree: drafted.tree };
      const revision = (await this.cipher.encrypt('head', epoch, encodeJson(made.revision))).toString('base64');
      onAttempt?.(revision);
      return { epoch, credential: self.credential, revision };
    };
    const reread = async (): Promise<DocumentHead> => (view = await this.latest()).tip;
    const head = await this.chain.commit(this.group.self.signer, base?.tip, rebase, reread);
    const committed = { ...made!, head, tip: head };
    // The commit stands even if it cannot be noted, and a caller who heard otherwise would make it twice.
    await this.remember(committed).catch(() => undefined);
    return committed;
  }

  /** The head must have come from this chain. */
  async versionOf(head: DocumentHead): Promise<Version> {
    if (this.known?.head.hash === head.hash) return this.known;
    const plain = await this.cipher.decrypt('head', head.body.epoch, Buffer.from(head.body.revision, 'base64'));
    if (!plain) throw this.untrusted(`has a head that cannot be decrypted, number ${head.sequence}`);
    const revision = decodeJson(
      plain,
      revisionSchema,
      `Head ${head.sequence} of the document in ${this.store.location}`,
    );
    if (revision.builtOn >= head.sequence)
      throw this.untrusted(`has a head that builds on a later one, number ${head.sequence}`);
    return { head, revision, tree: new TextTree(this.packs, revision.root) };
  }

  /** '' for the owner. Undefined for a key that was no member's in the head's epoch. */
  editorOf({ signer, body: { epoch, credential } }: DocumentHead): Promise<string | undefined> {
    return this.group.editorOf(epoch, signer, credential);
  }

  async newestThatCounts(tip: DocumentHead, group = this.group): Promise<DocumentHead> {
    for (let head = tip; ;) {
      const { sequence, signer, body } = head;
      // Only a head from a newer state of the group than `group` can be unknown to it, and none of those is void yet.
      const isNewer = group !== this.group && (await group.editorOf(body.epoch, signer, body.credential)) === undefined;
      if (isNewer) return head;
      const author = await group.authorOf(this.descriptor.id, { sequence, epoch: body.epoch }, signer, body.credential);
      if (author?.through) await this.requireSameLine(tip, author.through);
      if (author) return head;
      if (sequence === 1) {
        throw new SafeAuditError(
          'untrusted',
          `The document in ${this.store.location} was made by a removed member, and their removal has no record of it. ` +
            'Its owner can accept it with "safeaudit doc recover --keep-void".',
        );
      }
      const parent = await this.chain.at(sequence - 1);
      this.chain.requireParent(parent, head);
      head = parent;
    }
  }

  /** Forgets the last head seen here, and so accepts any history. */
  async forget(): Promise<void> {
    this.lastSeen = undefined;
    await this.group.seen.forget(this.memoryScope);
  }

  /** Tells the group where the heads are, so that a removal can record the last. */
  announce(): Promise<void> {
    return noteDocument(this.group, this.descriptor.id, this.heads.location);
  }

  untrusted(problem: string): SafeAuditError {
    return new SafeAuditError('untrusted', `The document in ${this.store.location} ${problem}. ${REMEDY}`);
  }

  /** Listing a folder takes time in the length of the history, so between listings it is enough that no head follows. */
  private async newestHead(lastSeen: HeadRef | undefined): Promise<DocumentHead | undefined> {
    if (lastSeen && this.now() - this.listedMs < LISTING_GAP_MS) {
      const next = await ifFound(this.heads.stat(numberedKey(lastSeen.sequence + 1)));
      const head = next ? undefined : await this.chain.at(lastSeen.sequence);
      if (head?.hash === lastSeen.hash) return head;
    }
    const newest = await this.chain.latest(lastSeen);
    this.listedMs = this.now();
    return newest;
  }

  /** The recorded head is the later one only while a recovery is trying older versions. */
  private async requireSameLine(tip: DocumentHead, recorded: HeadRef): Promise<void> {
    const later = recorded.sequence > tip.sequence ? await this.chain.at(recorded.sequence) : tip;
    for (const earlier of [recorded, tip]) await this.chain.requireDescent(later, earlier);
  }

  /** Even a reader with no memory can hold a head from an epoch that is over against what the last removal recorded. */
  private async checkOldEpoch(head: DocumentHead, tip: DocumentHead, group: GroupAccess): Promise<void> {
    const recorded = await group.lastHeadOf(this.descriptor.id, group.epoch - 1);
    if (recorded) await this.chain.requireDescent(tip, recorded);
    if (head.sequence === 1 || head.hash === this.known?.head.hash) return;
    const parent = await this.chain.at(head.sequence - 1);
    this.chain.requireParent(parent, head);
    if (parent.body.epoch > head.body.epoch)
      throw this.untrusted(`goes back to an older epoch at head ${head.sequence}`);
  }

  private revisionOf(
    { action, change, tree, writtenBytes }: Draft,
    view: View | undefined,
    sequence: number,
  ): Revision {
    const before = action === 'repack' ? undefined : view?.revision;
    return {
      action,
      at: isoTime(this.now()),
      builtOn: view?.head.sequence ?? 0,
      hunks: hunksOf(change),
      root: tree.root,
      packedIn: before?.packedIn ?? sequence,
      packBytes: (before?.packBytes ?? 0) + writtenBytes,
    };
  }

  private async refreshGroup(): Promise<GroupAccess> {
    return (this.group = await this.group.refresh());
  }

  private async wasMember(head: DocumentHead): Promise<boolean> {
    if ((await this.editorOf(head)) !== undefined) return true;
    // The signer may have joined, or the epoch begun, a moment ago.
    const group = await this.refreshGroup();
    // The owner signs in no epoch that has not begun, so here it is the group that lacks one, and `keyOf` says so.
    if (head.signer === group.owner.catalogKey && head.body.epoch > group.epoch) await group.keyOf(head.body.epoch);
    return (await this.editorOf(head)) !== undefined;
  }

  private async remember(version: Version): Promise<void> {
    const { head } = (this.known = version);
    if (head.sequence <= (this.lastSeen?.sequence ?? 0)) return;
    this.lastSeen = head;
    await this.group.seen.remember(this.memoryScope, head);
  }
}
