/** Stores objects with their tags, and enters them in the catalog. */
import { type Done, requireYoung } from '../../audit/job';
import { SealJob } from '../../audit/seal/seal-job';
import { type Order, piecesOf, type SealResult, type SealShard, SealTally } from '../../audit/seal/shard';
import { ensurePowers } from '../../audit/seal/tagging';
import { type Uploaded, uploadTagged } from '../../audit/seal/uploading';
import { SafeAuditError } from '../../base/errors';
import { compareKeys } from '../../base/keys';
import { groupBy } from '../../base/lists';
import type { Stream } from '../../base/streams';
import type { Entry } from '../../catalog/catalog';
import { failedWith, ifFound } from '../../storage/store';
import { requireOrdinary } from '../datasets';
import { describeKey, ensureKey, type KeyInfo } from '../keys';
import { type OwnerSession, ownerSession } from '../seal';
import { note, progressOf, type ProgressOptions, type Workspace } from '../workspace';
import { sharedRuns, TurnsByKey } from './turns';

export interface PutOptions extends ProgressOptions {
  /** Needed when the content is a stream. */
  readonly sizeBytes?: number;
  /** Why an existing object may be replaced, for the history. Without it, a key that is taken is refused. */
  readonly replace?: string;
  /** Called if this is the home's first use, as soon as it has its key. */
  readonly onNewKey?: (key: KeyInfo) => void;
}

interface Waiting {
  readonly order: Order;
  readonly uploaded: Uploaded;
  readonly reason: string | undefined;
  readonly commit: (batch: readonly Waiting[]) => Promise<OwnerSession>;
}

/** What the uploads to one dataset share, also where each is a metered job with an uploader of its own. */
export class UploadQueue {
  readonly turns = new TurnsByKey();
  private readonly waiting: Waiting[] = [];
  /** The first in line commits for all, and its job pays. */
  private readonly commitWaiting = sharedRuns(() => this.waiting[0]!.commit(this.waiting.splice(0)));

  /** Uploads that finish during one commit share the next, so that many at once do not race for the head. */
  commit(upload: Waiting): Promise<OwnerSession> {
    this.waiting.push(upload);
    return this.commitWaiting();
  }
}

async function entryIn({ sealer, heads }: OwnerSession, key: string): Promise<Entry | undefined> {
  return heads.catalog && sealer.books.catalog.entriesOf(heads.catalog.body).get(key);
}

export class Uploader {
  private prepared?: Promise<void>;
  private readonly session = sharedRuns(() => ownerSession(this.workspace, this.dataset, {}));

  constructor(
    private readonly workspace: Workspace,
    private readonly dataset: string,
    private readonly queue = new UploadQueue(),
  ) {}

  upload(key: string, source: Stream<Uint8Array>, sizeBytes: number, options: PutOptions): Promise<Uploaded> {
    const upload = (content: Stream<Uint8Array>): Promise<Uploaded> => this.uploadNow(key, content, sizeBytes, options);
    return this.queue.turns.take(key, () =>
      options.replace === undefined ? upload(source) : this.withNotice(key, source, upload),
    );
  }

  /** The store changes nothing until the content has ended, so the notice is up only for the last moments. */
  private async withNotice(
    key: string,
    source: Stream<Uint8Array>,
    upload: (content: Stream<Uint8Array>) => Promise<Uploaded>,
  ): Promise<Uploaded> {
    const { workspace, dataset } = this;
    let withdraw: (() => Promise<void>) | undefined;
    async function* announced(): AsyncGenerator<Uint8Array> {
      yield* source;
      const { catalog } = await workspace.home.booksOf(dataset);
      withdraw = await catalog.replacements.announce(key, workspace.now());
    }
    try {
      return await upload(announced());
    } finally {
      await withdraw?.();
    }
  }

  private async uploadNow(
    key: string,
    source: Stream<Uint8Array>,
    sizeBytes: number,
    options: PutOptions,
  ): Promise<Uploaded> {
    const { replace } = options;
    await this.prepare(options);
    const session = await this.session();
    const sealer = { ...session.sealer, progress: progressOf(options) };
    if (sealer.ownPrefixes.some((prefix) => key.startsWith(prefix)))
      throw new SafeAuditError('usage', `"${key}" is among SafeAudit's own files. Choose another key.`);
    const taken = (): Error =>
      new SafeAuditError(
        'usage',
        `"${key}" is already in "${this.dataset}". Choose another key, or say why it is replaced (--replace).`,
      );
    let entry = await entryIn(session, key);
    if (entry && replace === undefined) throw taken();

    const startedMs = sealer.now();
    const data = await this.workspace.openStore(sealer.settings.data);
    const uploading = uploadTagged(sealer, data, key, source, { sizeBytes, ifAbsent: replace === undefined });
    const uploaded = await uploading.catch((error: unknown) => {
      throw failedWith(error, 'exists') ? taken() : error;
    });
    const { object, checksum } = uploaded;
    // Of several writers that replace one key, the one whose bytes the store kept must have the last word.
    do {
      requireYoung(startedMs, sealer.now());
      const order: Order = { action: 'put', key, object, checksum, replaces: entry?.id, accepts: entry && 'replaced' };
      const waiting: Waiting = { order, uploaded, reason: replace, commit: (batch) => this.commit(batch) };
      entry = await entryIn(await this.queue.commit(waiting), key);
      if (entry?.version === object.version && entry.checksum === checksum) return uploaded;
    } while (replace !== undefined && (await ifFound(data.stat(key)))?.version === object.version);
    throw new SafeAuditError(
      'unavailable',
      `Another writer stored "${key}" at the same moment. Put it again, with --replace.`,
    );
  }

  private prepare({ onNewKey }: PutOptions): Promise<void> {
    return (this.prepared ??= (async () => {
      if ((await ensureKey(this.workspace)).created) onNewKey?.(await describeKey(this.workspace, true));
      const { sealer } = await this.session();
      requireOrdinary(this.dataset, sealer.settings);
      await ensurePowers(sealer);
    })().catch((error: unknown) => {
      this.prepared = undefined;
      throw error;
    }));
  }

  private async commit(batch: readonly Waiting[]): Promise<OwnerSession> {
    const { sealer, heads } = await this.session();
    let head = heads.catalog;
    for (const [reason, alike] of groupBy(batch, (each) => each.reason)) {
      alike.sort((a, b) => compareKeys(a.order.key, b.order.key));
      const pieces = alike.flatMap(({ order }) => [...piecesOf(order, sealer.settings.blockBytes)]);
      const result = alike.flatMap(({ uploaded: { segments } }) =>
        segments.length > 0 ? segments.map((segment) => ({ segment })) : [{}],
      );
      const done: Done<SealShard, SealResult> = { shard: { pieces, tally: new SealTally() }, result };
      ({ head } = await new SealJob(sealer, head, () => [], { reason }).conclude([done]));
    }
    note(this.workspace, { catalog: head?.body });
    return { sealer, heads: { ...heads, catalog: head } };
  }
}
