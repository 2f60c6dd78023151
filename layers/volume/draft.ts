/** The next version of a volume while it is being written. It stores runs, and nothing names them until it is committed. */
import { copyInto } from '../base/bytes';
import { SafeAuditError } from '../base/errors';
import { DATA_SECTOR_BYTES } from '../crypto/blocks';
import { planMerges } from './compaction';
import { blocksIn, Layout, type Selection } from './layout';
import { remove } from './litter';
import type { Owner } from './owner';
import { BLANK, HEADER_BYTES, recordOf, Records } from './records';
import { readRun } from './run-reader';
import { writeRun } from './run-writer';
import { newRunId } from './shape';
import type { StoredRun } from './state';

export class Draft {
  /** Every run that was begun, whether or not it came to anything. */
  readonly begun: string[] = [];
  /** The runs whose new blocks may still lie in the store. */
  readonly uploads = new Set<string>();
  changedBlocks = 0;
  /** Runs that were found damaged, and whose live blocks were written anew. */
  readonly repaired: string[] = [];
  private readonly runs: StoredRun[];
  private readonly spared = new Set<StoredRun>();
  private readonly abandoned = new Set<StoredRun>();
  private pending: Buffer[] = [];

  constructor(
    private readonly owner: Owner,
    readonly base: Layout<StoredRun>,
    private readonly sequence: number,
    private readonly buffer: Buffer,
  ) {
    this.runs = [...base.runs];
  }

  /** At most once for each index. Takes a copy, unless the volume has this content there already. */
  async write(index: number, payload: Uint8Array, checksum: Uint8Array): Promise<void> {
    const place = this.base.find(index);
    const present = place?.run.records.checksumAt(place.slot) ?? (index === 0 ? undefined : BLANK);
    if (present?.equals(checksum) && !(place && this.abandoned.has(place.run))) return;
    this.changedBlocks++;
    await this.append(recordOf(index, this.sequence, checksum), payload);
  }

  /** Takes a run's live blocks through this machine, so that nothing depends on it. Returns whether it met damage. */
  rewrite(selection: Selection<StoredRun>): Promise<boolean> {
    const { records } = selection.run;
    return readRun(this.owner, selection, (slot, payload) => this.append(records.at(slot), payload));
  }

  /** For an author that goes on to write every index: what this run holds is taken anew, so that the run can go. */
  abandon(run: StoredRun): void {
    this.abandoned.add(run);
    this.repaired.push(run.entry.key);
  }

  /** Keeps a run that cannot be read out of every merge. */
  spare(run: StoredRun): void {
    this.spared.add(run);
  }

  /** Returns the new version's runs, oldest first. */
  async finish(sizeBytes: number): Promise<StoredRun[]> {
    const { shape } = this.owner;
    const pending = { records: new Records(Buffer.concat(this.pending)) };
    const all = new Layout([...this.runs, pending], blocksIn(sizeBytes, shape)).live();
    const live = this.runs.map((run, i) => ({ run, slots: all[i]!.slots })).filter(({ slots }) => slots.length > 0);
    const mergeable = live.filter(({ run }) => !this.spared.has(run));
    const groups = planMerges(mergeable, this.pending.length, shape.maxRunBlocks);
    const merged = new Set(groups.flat());
    this.runs.splice(0, Infinity, ...live.flatMap((selection) => (merged.has(selection) ? [] : selection.run)));
    for (const kept of groups) if (kept.length + this.pending.length > 0) await this.flush(kept);
    // The runs of one commit hold different indexes, so their order among themselves says nothing.
    return this.runs.sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  private async append(record: Buffer, payload: Uint8Array): Promise<void> {
    const { narrowBytes, maxRunBlocks } = this.owner.shape;
    if (this.pending.length === maxRunBlocks) await this.flush([]);
    const start = this.pending.length * narrowBytes;
    const block = this.buffer.subarray(start, start + narrowBytes);
    record.copy(block.fill(0, 0, DATA_SECTOR_BYTES), 0, 0, HEADER_BYTES);
    copyInto(block.fill(0, DATA_SECTOR_BYTES + payload.length), DATA_SECTOR_BYTES, payload);
    this.pending.push(record);
  }

  private async flush(kept: readonly Selection<StoredRun>[]): Promise<void> {
    const { shape, data } = this.owner;
    const id = newRunId(this.sequence);
    this.begun.push(id);
    if (this.pending.length > 0) this.uploads.add(id);
    const fresh = this.buffer.subarray(0, this.pending.length * shape.narrowBytes);
    const run = await writeRun(this.owner, id, { fresh, freshRecords: this.pending, kept });
    // At once, or a large push would need room for the file once more. What stays is tried again after the commit.
    await remove(this.owner, { uploads: [...this.uploads] }).then(
      () => this.uploads.clear(),
      () => undefined,
    );
    if (run) {
      this.runs.push(run);
      this.pending = [];
      return;
    }
    // An honest merger fails too if an input has rotted. The owner can mend that, and then needs no inputs.
    const repairedBefore = this.repaired.length;
    for (const selection of kept) if (await this.rewrite(selection)) this.repaired.push(selection.run.entry.key);
    if (this.repaired.length > repairedBefore) return this.flush([]);
    throw new SafeAuditError(
      'damaged',
      `A new run in ${data.location} is not what it should be, so nothing was committed. ` +
        'The merger or the store did not keep what it was given, or the prover looks elsewhere. Check them, and try again.',
    );
  }
}
