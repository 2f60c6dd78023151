/** Brings back the sealed content of damaged objects, and mends damaged tags. */
import pLimit from 'p-limit';
import pMap from 'p-map';
import { readChecked, type ReadAt, type SealedContent, TagsDamaged } from '../audit/checked-read';
import type { LedgerRecord } from '../audit/ledger';
import { openObjectsAt } from '../audit/seal/orders';
import { recomputeRecords, requireSameTags } from '../audit/seal/recomputing';
import type { Sealer } from '../audit/seal/sealer';
import { mendOrder, type Order } from '../audit/seal/shard';
import { MiB } from '../base/bytes';
import { isoTime } from '../base/codec';
import { codeOf, SafeAuditError } from '../base/errors';
import { byKey } from '../base/keys';
import { MAX_EXAMPLES } from '../base/limits';
import type { Entry } from '../catalog/catalog';
import { resolveLocation } from '../storage/location';
import { failedWith, ifFound, type ObjectInfo, type StoreReader } from '../storage/store';
import { configOf, isDataset, openSealed, requireListable, settingsOf, tagAddressOf } from './datasets';
import { carryOut, type OwnerSession, ownerSession } from './seal';
import { type OpenDataset, openWithStores } from './transfer/downloader';
import { progressOf, type ProgressOptions, type Workspace } from './workspace';

/** Small objects wait on the store, and large ones take memory. */
const OBJECTS_IN_FLIGHT = 32;
const LARGE_OBJECTS_IN_FLIGHT = 3;
const LARGE_OBJECT_BYTES = MiB;
/** Of the right size. Whoever overwrote an object could have buried its last good version under any number. */
const MAX_VERSIONS_TRIED = 100;

export interface RestoreOptions extends ProgressOptions {
  /** May also name objects that audits could not read. @default every open finding */
  readonly keys?: readonly string[];
  /** Another copy with the same keys: a location, or a dataset. The bucket's own older versions are tried first. */
  readonly from?: string;
  /** Let a copy replace a `changed` object, whose present content is then lost unless the bucket keeps versions. */
  readonly overwrite?: boolean;
  /** Find and check the sources, and change no object, tag or catalog. */
  readonly dryRun?: boolean;
}

export interface RestoreResult {
  readonly dataset: string;
  readonly dryRun: boolean;
  readonly restoredCount: number;
  readonly mendedCount: number;
  readonly failedCount: number;
  /** The first of each. */
  readonly restored: { key: string; source: string }[];
  readonly failed: { key: string; reason: string }[];
}

type OpenFinding = Pick<NonNullable<LedgerRecord['finding']>, 'kind' | 'version' | 'blocks'>;

interface Source {
  readonly name: string;
  readonly isCopy: boolean;
  readonly readAt: ReadAt;
}

/** One damaged object. */
interface Case {
  readonly entry: Entry;
  readonly finding: OpenFinding;
  /** Whether the version that was reported is the sealed one, or was once proved in full. */
  readonly vouched: boolean;
  /** What the store holds in its place. */
  readonly now: ObjectInfo | undefined;
  /** Set where the stored tags are of no use, so that content must be checked by tagging it again. */
  readonly sealer?: Sealer;
}

/** Ends the work on one object. */
class Refusal extends SafeAuditError {
  constructor(reason: string) {
    super('usage', reason);
  }
}

const CHANGED_AGAIN = 'it has changed since it was reported; audit again first';

/** A disk that refuses to read an object gives no finding, as that is all one with being denied. */
function suspicionOf({ version, vouched }: LedgerRecord): OpenFinding {
  return { kind: vouched ? 'corrupt' : 'changed', version };
}

async function* sourcesOf(
  { key, sizeBytes }: Entry,
  data: StoreReader,
  copy: StoreReader | undefined,
): AsyncGenerator<Source> {
  let tried = 0;
  try {
    for await (const version of data.olderVersions?.(key) ?? []) {
      if (version.sizeBytes !== sizeBytes) continue;
      yield {
        name: `the version of ${isoTime(version.modifiedMs)}`,
        isCopy: false,
        readAt: (into, offset) => version.read(into, offset),
      };
      if (++tried === MAX_VERSIONS_TRIED) break;
    }
  } catch (error) {
    // A copy needs no right to list versions.
    if (!copy && sizeBytes > 0) throw error;
  }
  if (sizeBytes === 0) yield { name: 'the catalog, as it was empty', isCopy: true, readAt: () => Promise.resolve() };
  if (copy && (await ifFound(copy.stat(key)))?.sizeBytes === sizeBytes) {
    yield { name: copy.location, isCopy: true, readAt: (into, offset) => copy.read(key, into, { offset }) };
  }
}

/** False if a block differs. */
async function passes(work: Promise<unknown>): Promise<boolean> {
  try {
    await work;
    return true;
  } catch (error) {
    if (codeOf(error) === 'damaged' && !(error instanceof TagsDamaged)) return false;
    throw error;
  }
}

async function drain(chunks: AsyncIterable<Uint8Array>): Promise<void> {
  for await (const checked of chunks) void checked;
}

class Restoration {
  private readonly counts = { restoredCount: 0, mendedCount: 0, failedCount: 0 };
  private readonly restored: RestoreResult['restored'] = [];
  private readonly failed: RestoreResult['failed'] = [];
  private readonly toMend: Order[] = [];
  /** Only damaged tags call for the owner's secret. */
  private session?: Promise<OwnerSession>;

  constructor(
    private readonly workspace: Workspace,
    private readonly dataset: OpenDataset,
    private readonly copy: StoreReader | undefined,
    private readonly options: RestoreOptions,
  ) {}

  async attempt(entry: Entry, finding: OpenFinding, vouched: boolean): Promise<void> {
    try {
      if (entry.refused) throw new Refusal('it was never sealed; put it right, and seal with the manifest again');
      const damaged = { entry, finding, vouched, now: await ifFound(this.dataset.data.stat(entry.key)) };
      if (finding.kind === 'tags-damaged' || entry.unmendable) return await this.putRightWithoutTags(damaged);
      await this.putRight(damaged).catch((error: unknown) => {
        if (error instanceof TagsDamaged) return this.putRightWithoutTags(damaged);
        throw error;
      });
    } catch (error) {
      if (!(error instanceof SafeAuditError)) throw error;
      this.fail(entry.key, error.message);
    }
  }

  async finish(): Promise<RestoreResult> {
    const { dryRun = false } = this.options;
    if (dryRun) this.counts.mendedCount = this.toMend.length;
    else if (this.toMend.length > 0) await this.mend();
    const { counts, restored, failed } = this;
    for (const list of [restored, failed]) list.sort(byKey);
    return { dataset: this.dataset.books.home.name, dryRun, ...counts, restored, failed };
  }

  private async putRightWithoutTags(damaged: Case): Promise<void> {
    const { sealer } = await (this.session ??= ownerSession(this.workspace, this.dataset.books.home.name, {}));
    return this.putRight({ ...damaged, sealer });
  }

  private async putRight(damaged: Case): Promise<void> {
    const { entry, finding, now, sealer } = damaged;
    let object: ObjectInfo;
    // So a restore that was cut short can be run again, and an object that was put right by hand is left alone.
    if (now && (await this.isSound(damaged, now))) {
      object = now;
      if (!sealer) this.succeed(entry.key, 'its present version');
    } else {
      if (now && now.version !== finding.version) throw new Refusal(CHANGED_AGAIN);
      object = await this.bringBack(damaged);
    }
    if (sealer) this.toMend.push(mendOrder(entry, object));
  }

  private async isSound(damaged: Case, { key, sizeBytes, version }: ObjectInfo): Promise<boolean> {
    const { entry, finding, sealer } = damaged;
    if (sizeBytes !== entry.sizeBytes) return false;
    const readAt: ReadAt = (into, offset) => this.dataset.data.read(key, into, { offset, pin: version });
    const badBlock = sealer ? undefined : finding.blocks?.[0]?.[0];
    try {
      // One block usually settles it, however large the object.
      const suspect = { offset: (badBlock ?? 0) * this.dataset.layout.blockBytes, length: 1 };
      if (
        badBlock !== undefined &&
        !(await passes(drain(readChecked(this.contentOf(damaged, readAt), readAt, suspect))))
      )
        return false;
      return await passes(this.check(damaged, readAt));
    } catch (error) {
      // A disk may by now refuse to read what was reported.
      if (codeOf(error) === 'unavailable' && version === finding.version) return false;
      throw error;
    }
  }

  /** An upload changes nothing unless its last block has passed. */
  private async bringBack(damaged: Case): Promise<ObjectInfo> {
    const { entry, finding, vouched, now } = damaged;
    const { copy, options } = this;
    const { data } = this.dataset;
    const { key, sizeBytes } = entry;
    async function* replacement(content: SealedContent, readAt: ReadAt): AsyncGenerator<Uint8Array> {
      yield* readChecked(content, readAt);
      // Reading may have taken hours, and what was written meanwhile has been seen by nobody.
      if (now && (await ifFound(data.stat(key)))?.version !== now.version) throw new Refusal(CHANGED_AGAIN);
    }
    // Without tags, an audit cannot tell an edit from rot.
    const mayBeWanted = now && (finding.kind === 'changed' || !vouched);

    let obstacle: SafeAuditError | undefined;
    for await (const { name, isCopy, readAt } of sourcesOf(entry, data, copy)) {
      if (isCopy && mayBeWanted && !options.overwrite)
        throw new Refusal('its present content may be wanted, and would be lost; add --overwrite, or accept it');
      try {
        const writing = options.dryRun
          ? this.check(damaged, readAt).then(() => entry)
          : data.upload(key, replacement(this.contentOf(damaged, readAt), readAt), { sizeBytes, ifAbsent: !now });
        if (!(await passes(writing))) continue;
        this.succeed(key, name);
        return await writing;
      } catch (error) {
        if (failedWith(error, 'exists'))
          throw new Refusal(
            'something else has its name now, such as a folder or a link; move it away, or audit again',
          );
        if (codeOf(error) !== 'unavailable') throw error;
        obstacle = error as SafeAuditError;
      }
    }
    const where = copy ? ` or object in ${copy.location}` : '';
    const hint = copy ? '' : '; name a copy with --from';
    throw obstacle ?? new Refusal(`no older version${where} has the sealed content${hint}`);
  }

  private contentOf({ entry, sealer }: Case, readAt: ReadAt): SealedContent {
    const { tags, layout } = this.dataset;
    return {
      entry,
      tags,
      layout,
      recompute: sealer && ((segment, at) => recomputeRecords(sealer, readAt, segment, at)),
    };
  }

  /** Throws `damaged` unless this is the sealed content. */
  private check(damaged: Case, readAt: ReadAt): Promise<void> {
    const { entry, sealer } = damaged;
    return sealer
      ? requireSameTags(sealer, entry, readAt)
      : drain(readChecked(this.contentOf(damaged, readAt), readAt));
  }

  private async mend(): Promise<void> {
    const { workspace, toMend, counts } = this;
    const failedBefore = counts.failedCount;
    toMend.sort(byKey);
    try {
      const report = await carryOut(workspace, await this.session!, () => toMend, {});
      counts.mendedCount = report.mended;
      for (const { key, detail } of report.failed) this.fail(key, detail ?? CHANGED_AGAIN);
    } catch (error) {
      // The report of what was restored must outlive this.
      if (!(error instanceof SafeAuditError)) throw error;
      for (const { key } of toMend) this.fail(key, error.message);
    }
    counts.failedCount = failedBefore + toMend.length - counts.mendedCount;
  }

  private succeed(key: string, source: string): void {
    if (this.counts.restoredCount++ < MAX_EXAMPLES) this.restored.push({ key, source });
  }

  private fail(key: string, reason: string): void {
    if (this.counts.failedCount++ < MAX_EXAMPLES) this.failed.push({ key, reason });
  }
}

/** A location in the data's cloud is reached as the data is. */
async function openCopy(workspace: Workspace, from: string, { books, heads }: OpenDataset): Promise<StoreReader> {
  const own = settingsOf(configOf(workspace, books.home.name), heads.catalog.body.settings)!;
  const settings = (await isDataset(workspace, from))
    ? (settingsOf(configOf(workspace, from), undefined) ??
      (await openSealed(workspace, from)).heads.catalog.body.settings)
    : { ...own, data: tagAddressOf(resolveLocation(from), own.data) };
  await requireListable(workspace, settings);
  return workspace.openStore(settings.data);
}

export async function restore(
  workspace: Workspace,
  name: string | undefined,
  options: RestoreOptions = {},
): Promise<RestoreResult> {
  const dataset = await openWithStores(workspace, name);
  const { books, heads } = dataset;
  const copy = options.from === undefined ? undefined : await openCopy(workspace, options.from, dataset);
  const named = options.keys?.length ? await openObjectsAt(books, heads, options.keys) : undefined;
  const restoration = new Restoration(workspace, dataset, copy, options);
  const progress = progressOf(options);
  const largeSlots = pLimit(LARGE_OBJECTS_IN_FLIGHT);
  await pMap(
    named ?? books.openRecords(heads),
    async ({ record, entry }) => {
      const finding = record.finding ?? (named && suspicionOf(record));
      if (!finding) return;
      progress?.planned(entry.sizeBytes);
      const attempt = (): Promise<void> => restoration.attempt(entry, finding, record.vouched);
      await (entry.sizeBytes > LARGE_OBJECT_BYTES ? largeSlots(attempt) : attempt());
      progress?.done(entry.sizeBytes);
    },
    { concurrency: OBJECTS_IN_FLIGHT },
  );
  return restoration.finish();
}
