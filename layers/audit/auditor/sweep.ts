/** The rolling pass that proves every block once per period, a slice per audit. */
import { isoTime } from '../../base/codec';
import { compareKeys } from '../../base/keys';
import { type Run, union } from '../../base/runs';
import type { Entry } from '../../catalog/catalog';
import type { Tree } from '../../catalog/tree';
import { blockCount } from '../../crypto/blocks';
import type { Sweep, SweepPoint } from '../ledger';

/** The age of the oldest proof is known to within this share of the period. */
const MARKS_PER_PERIOD = 32;
/** A budget can stretch a lap over any number of periods, and the marks must fit in a head. */
const MAX_MARKS = 2 * MARKS_PER_PERIOD;

export interface SweepPlan {
  readonly slices: Run[];
  /** Where the sweep stands once they are proved. */
  readonly sweep: Sweep;
}

/** A sweep that has just covered everything. Sealing counts as the first such pass. */
export function completedSweep(at: string): Sweep {
  return { cursor: { lap: 0, next: null, at }, marks: [], sweptSince: at };
}

/**
 * The slice is sized by the time since the last one, so that missed runs are made up for. `buy` says how many blocks
 * from the start of some positions can be afforded; what cannot stays owed.
 */
export async function planSweep(
  entries: Tree<Entry>,
  blockBytes: number,
  from: Sweep,
  period: number | 'all',
  at: string,
  buy = ([start, end]: Run): Promise<number> => Promise.resolve(end - start),
): Promise<SweepPlan> {
  const total = entries.totals.blocks;
  if (total === 0) return { slices: [], sweep: completedSweep(at) };
  const sinceLastMs = Math.max(0, Date.parse(at) - Date.parse(from.cursor.at));
  const periodMs = period === 'all' ? sinceLastMs : period;
  const elapsedMs = Math.min(periodMs, sinceLastMs);
  const owed = elapsedMs === periodMs ? total : Math.max(1, Math.ceil((total * elapsedMs) / periodMs));
  const start = await positionOf(entries, blockBytes, from.cursor);
  let count = await buy([start, Math.min(total, start + owed)]);
  if (start + count === total) count += await buy([0, owed - count]);
  if (count === total) return { slices: [[0, total]], sweep: completedSweep(at) };
  if (count === 0) return { slices: [], sweep: from };

  const end = start + count;
  const { entry, block } = await entries.blockAt(end % total);
  const paidUntil = isoTime(Date.parse(at) - Math.floor(elapsedMs * (1 - count / owed)));
  const cursor = { lap: from.cursor.lap + Math.floor(end / total), next: { key: entry.key, block }, at: paidUntil };

  const sinceMarkMs = Date.parse(at) - Date.parse(from.marks.at(-1)?.at ?? from.sweptSince);
  const marks =
    sinceMarkMs >= periodMs / MARKS_PER_PERIOD || from.marks.length === 0
      ? [...from.marks, { ...from.cursor, at }]
      : from.marks;
  const lapped = marks.filter((mark) => isLapAhead(cursor, mark));
  const ahead = marks.slice(lapped.length);
  return {
    slices: union([[start, Math.min(end, total)]], [[0, end - total]]),
    sweep: { cursor, marks: thinned(ahead), sweptSince: lapped.at(-1)?.at ?? from.sweptSince },
  };
}

/** With fewer marks, `sweptSince` moves later, and never too far. */
function thinned(marks: SweepPoint[]): SweepPoint[] {
  return marks.length > MAX_MARKS ? marks.filter((_, i) => i % 2 === 0) : marks;
}

/** The cursor is a key rather than a position, so that objects sealed or removed before it do not shift it. */
async function positionOf(entries: Tree<Entry>, blockBytes: number, { next }: SweepPoint): Promise<number> {
  if (!next) return 0;
  const blocks = blockCount((await entries.get(next.key))?.sizeBytes ?? 0, blockBytes);
  return (await entries.blocksThrough(next.key)) - Math.max(0, blocks - next.block);
}

function isLapAhead(cursor: SweepPoint, mark: SweepPoint): boolean {
  const [now, then] = [cursor.next ?? { key: '', block: 0 }, mark.next ?? { key: '', block: 0 }];
  return (cursor.lap - mark.lap - 1 || compareKeys(now.key, then.key) || now.block - then.block) >= 0;
}
