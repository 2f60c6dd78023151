/**
 * Carries out orders: tags first, then catalog pages, then the head.
 *
 * The head moves at checkpoints, so a crash loses only the work since the last one.
 */
import pMap, { pMapSkip } from 'p-map';
import { randomHex } from '../../base/bytes';
import { FORMAT, isoTime } from '../../base/codec';
import { SafeAuditError } from '../../base/errors';
import { sumOf } from '../../base/lists';
import type { Stream } from '../../base/streams';
import {
  type Acceptance,
  type CatalogBody,
  type CatalogHead,
  emptyBody,
  type Entry,
  ENTRY_ID_BYTES,
  type Segment,
  type Settings,
} from '../../catalog/catalog';
import { canonicalJson } from '../../chain/signature';
import { ifFound } from '../../storage/store';
import { type Done, type Job, requireYoung, type Step } from '../job';
import type { Orders } from './orders';
import type { Sealer } from './sealer';
import {
  addSealTally,
  type Omission,
  omit,
  type Order,
  type SealResult,
  type SealShard,
  SealTally,
  shardsOf,
} from './shard';
import { tagPieces } from './tagging';

// Checkpoints start a second apart and spread out, so that a long seal does not write a head every second.
const MIN_CHECKPOINT_GAP_MS = 1000;
const MAX_CHECKPOINT_GAP_MS = 60_000;
const CHECKPOINT_GAP_SHARE = 0.1;
const MAX_UNCOMMITTED_ORDERS = 20_000;
const STATS_IN_FLIGHT = 16;

export interface SealOutcome {
  readonly tally: SealTally;
  readonly head: CatalogHead;
}

export interface SealPurpose {
  /** Recorded with the orders that accept a finding. */
  readonly reason?: string;
  /** Whether the orders reach the end of the location, so that carrying them all out ends the first seal. */
  readonly isWhole?: boolean;
}

/** An order with the results of its pieces so far. */
interface Assembly {
  readonly order: Order;
  readonly segments: Segment[];
  omission?: Omission;
  /** What the manifest says of the object. */
  checksum?: string;
}

export class SealJob implements Job<SealShard, SealResult, SealOutcome> {
  private readonly tally = new SealTally();
  private readonly startedMs: number;
  /** Until they are committed. Otherwise what another seal has set meanwhile stands. */
  private hasNewSettings: boolean;

  constructor(
    private readonly sealer: Sealer,
    private head: CatalogHead | undefined,
    private readonly orders: Orders,
    private readonly purpose: SealPurpose = {},
  ) {
    this.startedMs = sealer.now();
    this.hasNewSettings = !head || canonicalJson(head.body.settings) !== canonicalJson(sealer.settings);
  }

  async *plan(): AsyncGenerator<SealShard> {
    const { settings, limits, progress } = this.sealer;
    for await (const shard of shardsOf(this.orders, settings.blockBytes, limits)) {
      progress?.planned(sumOf(shard.pieces, (piece) => piece.sizeBytes));
      yield shard;
    }
  }

  async step({ pieces }: SealShard): Promise<Step<SealShard, SealResult>> {
    return { result: await tagPieces(this.sealer, pieces) };
  }

  async conclude(results: Stream<Done<SealShard, SealResult>>): Promise<SealOutcome> {
    const { now } = this.sealer;
    const { startedMs } = this;
    let dueMs = startedMs;
    const finished: Assembly[] = [];
    try {
      for await (const assemblies of this.assemble(results)) {
        finished.push(...assemblies);
        if (finished.length === 0 || (now() < dueMs && finished.length < MAX_UNCOMMITTED_ORDERS)) continue;
        await this.commit(finished.splice(0));
        const gapMs = (now() - startedMs) * CHECKPOINT_GAP_SHARE;
        dueMs = now() + Math.min(MAX_CHECKPOINT_GAP_MS, Math.max(MIN_CHECKPOINT_GAP_MS, gapMs));
      }
    } catch (error) {
      // What was tagged before a failure is kept.
      if (finished.length > 0) await this.commit(finished);
      throw error;
    }
    const endsFirstSeal =
      Boolean(this.purpose.isWhole) && this.tally.counts.overBudget === 0 && !this.head?.body.firstSealDone;
    if (finished.length > 0 || endsFirstSeal || this.hasNewSettings) await this.commit(finished, endsFirstSeal);
    return { tally: this.tally, head: this.head! };
  }

  /** Yields, after each shard, the orders whose last piece it held. */
  private async *assemble(results: Stream<Done<SealShard, SealResult>>): AsyncGenerator<Assembly[]> {
    let open: Assembly | undefined;
    for await (const done of results) {
      if ('failure' in done)
        throw new SafeAuditError(
          'unavailable',
          `Sealing stopped: ${done.failure} What was sealed is kept; run it again to go on.`,
        );
      addSealTally(this.tally, done.shard.tally);
      const finished: Assembly[] = [];
      for (const [i, { order, offset, sizeBytes }] of done.shard.pieces.entries()) {
        const { segment, omission } = done.result[i]!;
        open ??= { order, segments: [] };
        open.omission ??= omission;
        if (segment) open.segments.push(segment);
        if ('object' in order && offset + sizeBytes < order.object.sizeBytes) continue;
        if (this.settle(open)) finished.push(open);
        open = undefined;
      }
      yield finished;
    }
  }

  /** Counts what went wrong with an order, and says whether it changes the catalog. */
  private settle(assembly: Assembly): boolean {
    const { key, action } = assembly.order;
    const checked = 'object' in assembly.order ? this.sealer.checksums?.finish(key) : undefined;
    const wasRead = !assembly.omission || assembly.omission.reason === 'corrupt';
    if (checked && wasRead && (!checked.matches || assembly.omission)) {
      const detail = checked.matches ? 'It matches, but other content was sealed.' : undefined;
      omit(this.tally, 'mismatch', { key, reason: 'mismatch', detail });
      Object.assign(assembly, { omission: { key, reason: 'mismatch' }, checksum: checked.checksum });
      return action === 'seal';
    }
    if (assembly.omission) omit(this.tally, 'failed', assembly.omission);
    else if (checked) this.tally.counts.matched++;
    assembly.checksum = checked?.checksum;
    // A failed mend is worth recording: it tells the auditor that the content is at fault too.
    return wasRead;
  }

  private async commit(assemblies: readonly Assembly[], endsFirstSeal = false): Promise<void> {
    const { books, settings, signer, now } = this.sealer;
    const { catalog } = books;
    requireYoung(this.startedMs, now());
    let landed: Assembly[] = [];
    this.head = await catalog.chain.commit(signer, this.head, async (latest): Promise<CatalogBody> => {
      if (latest && latest !== this.head) this.requireSameDataset(latest.body.settings);
      const at = isoTime(now());
      const base = latest?.body ?? emptyBody(books.home.name, settings, at);
      landed = [];
      const edits = (base.state === undefined ? assemblies : await this.stillThere(assemblies)).map((assembly) => ({
        key: assembly.order.key,
        apply: (current: Entry | undefined): Entry | undefined => {
          // After a lost race the key may have an entry that this order never saw, and that one stands.
          const { order } = assembly;
          const outranks = order.action === 'put' && current?.version === order.object.version;
          if (current?.id !== order.replaces && !outranks) return current;
          if (!assembly.omission) landed.push(assembly);
          return entryAfter(assembly, current, now());
        },
      }));
      const { root } = await catalog.entriesOf(base).edit(edits);
      return {
        ...base,
        committedAt: at,
        settings: this.hasNewSettings ? settings : base.settings,
        root,
        firstSealDone: base.firstSealDone || endsFirstSeal,
        acceptance: await this.recordAcceptance(landed, base.acceptance, at),
      };
    });
    this.hasNewSettings = false;
    for (const { order } of landed) this.count(order);
    this.tally.counts.alreadySealed += assemblies.filter(({ omission }) => !omission).length - landed.length;
  }

  /** A document's repack moves the head before and after it deletes packs, so one that is gone must not be entered. */
  private async stillThere(assemblies: readonly Assembly[]): Promise<Assembly[]> {
    const check = async (assembly: Assembly): Promise<Assembly | typeof pMapSkip> =>
      assembly.order.action !== 'seal' || (await ifFound(this.sealer.data.stat(assembly.order.key)))
        ? assembly
        : pMapSkip;
    return pMap(assemblies, check, { concurrency: STATS_IN_FLIGHT });
  }

  private requireSameDataset(theirs: Settings): void {
    const { policy: _theirPolicy, ...theirPlace } = theirs;
    const { policy: _ourPolicy, ...ourPlace } = this.sealer.settings;
    if (canonicalJson(theirPlace) === canonicalJson(ourPlace)) return;
    throw new SafeAuditError(
      'usage',
      `Another seal has just given "${this.sealer.books.home.name}" a different location, tag store, block size or scheme. Choose another --name.`,
    );
  }

  private async recordAcceptance(
    landed: readonly Assembly[],
    previous: string | null,
    at: string,
  ): Promise<string | null> {
    const objects = landed.flatMap(({ order }): Acceptance['objects'] =>
      order.accepts
        ? [{ key: order.key, kind: order.accepts, version: 'object' in order ? order.object.version : undefined }]
        : [],
    );
    if (objects.length === 0) return previous;
    return this.sealer.books.catalog.putAcceptance({
      format: FORMAT,
      previous,
      at,
      reason: this.purpose.reason ?? '',
      objects,
    });
  }

  private count(order: Order): void {
    const { counts } = this.tally;
    if (order.action === 'seal' || order.action === 'put') counts.sealedBytes += order.object.sizeBytes;
    const names = {
      seal: order.replaces ? 'resealed' : 'sealed',
      put: order.replaces ? 'resealed' : 'sealed',
      mend: 'onlyToCheck' in order && order.onlyToCheck ? 'alreadySealed' : 'mended',
      remove: 'removed',
      release: 'released',
    } as const;
    counts[names[order.action]]++;
  }
}

function entryAfter(
  { order, segments, omission, checksum }: Assembly,
  current: Entry | undefined,
  nowMs: number,
): Entry | undefined {
  const id = randomHex(ENTRY_ID_BYTES);
  switch (order.action) {
    case 'seal':
    case 'put': {
      const { key, sizeBytes, version, modifiedMs, storageClass } = order.object;
      const entry = {
        key,
        id,
        sizeBytes,
        version,
        modifiedMs,
        sealedMs: nowMs,
        storageClass,
        checksum: order.action === 'put' ? order.checksum : checksum,
        segments,
      };
      return omission ? { ...entry, sizeBytes: 0, segments: [], refused: true } : entry;
    }
    case 'mend':
      // The id stays, so the finding stays open until an audit has proved the new tags.
      return omission
        ? { ...current!, unmendable: true }
        : { ...current!, unmendable: undefined, checksum: checksum ?? current!.checksum, segments };
    case 'release':
      return { ...current!, id, releasedId: current!.id };
    case 'remove':
      return undefined;
  }
}
