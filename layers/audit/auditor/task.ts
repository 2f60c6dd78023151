/** The rules for one object: what the roll call makes of it, and what its proofs then change. Nothing here does I/O. */
import { isoTime } from '../../base/codec';
import { coarsen, intersect, type Run, shift, subtract, union, upTo } from '../../base/runs';
import type { Entry } from '../../catalog/catalog';
import { blockCount } from '../../crypto/blocks';
import { type FindingKind, isOpen, type LedgerRecord, type UnprovedReason } from '../ledger';
import type { Sighting, Span } from '../prover/prover';
import type { Audit } from './run';

/** Keeps a record small however finely an object is damaged. */
const MAX_RUNS_PER_RECORD = 1024;

/** An object that has blocks to prove, or news for the ledger. */
export interface Task {
  readonly key: string;
  readonly entry: Pick<Entry, 'sizeBytes' | 'version' | 'modifiedMs' | 'sealedMs' | 'storageClass' | 'unmendable'>;
  /** As the roll call left it. */
  readonly record: LedgerRecord;
  /** Whether the ledger holds anything under this key now. */
  readonly inLedger: boolean;
  /** Likely to fail, so it is proved apart from the rest, which then need no second reading. */
  readonly suspect: boolean;
  readonly spans: readonly Span[];
  /** Blocks that should have been challenged too, and that the budget did not cover. */
  readonly deferred?: readonly Run[];
}

export const OVER_BUDGET = { reason: 'over-budget', detail: 'The budget ran out.' } as const;

export interface Obstacle {
  readonly reason: UnprovedReason;
  readonly detail?: string;
}

/** What the proofs showed of a task's blocks. Those neither proved nor damaged stay unproved. */
export interface Outcome {
  readonly proved: Run[];
  readonly damage?: { readonly kind: FindingKind; readonly blocks?: Run[]; readonly version?: string };
  readonly obstacle?: Obstacle;
  /** It vanished or changed during the audit, as the owner's policy allows, and the receipt counts it as this. */
  readonly excused?: 'expired' | 'unsealed';
}

/** `unknown` is for objects that a failed listing never reached, and `over-budget` for those too many to look at. */
export type Presence = Sighting | { readonly state: 'unknown' | 'over-budget'; readonly detail: string };

export interface Assessment {
  readonly record: LedgerRecord;
  readonly blocks: Run[];
  readonly suspect?: boolean;
  readonly exempt?: 'expired' | 'archived' | 'to-reseal';
}

export function blocksOfSpan({ offset, first, count }: Span, blockBytes: number): Run {
  return [offset / blockBytes + first, offset / blockBytes + first + count];
}

export function spansOf({ key, segments }: Entry, blocks: readonly Run[], blockBytes: number, pin?: string): Span[] {
  const spans: Span[] = [];
  let offset = 0;
  for (const { id, sizeBytes, pack, packOffset } of segments) {
    for (const [first, end] of intersect(
      shift(blocks, -offset / blockBytes),
      upTo(blockCount(sizeBytes, blockBytes)),
    )) {
      spans.push({ segment: id, first, count: end - first, key, offset, sizeBytes, pack, packOffset, pin });
    }
    offset += sizeBytes;
  }
  return spans;
}

/** What the ledger means by having no record. */
export function cleanRecordOf({ key, id, version }: Entry): LedgerRecord {
  return { key, entryId: id, version, vouched: true };
}

/** `planned` are the object's blocks that the sample and the sweep chose. */
export function assess(
  audit: Audit,
  entry: Entry,
  prior: LedgerRecord | undefined,
  presence: Presence,
  planned: Run[],
): Assessment {
  const { rules, run, blockBytes } = audit;
  const all = upTo(blockCount(entry.sizeBytes, blockBytes));
  const clean = cleanRecordOf(entry);
  const known = prior ?? clean;
  const archived = run.mode !== 'keys' && rules.isArchived(entry);
  const owed = intersect(union(archived ? [] : planned, known.unproved?.blocks ?? []), all);

  if (presence.state !== 'present' && presence.state !== 'missing') {
    if (presence.state === 'unknown' && owed.length === 0) return { record: known, blocks: [] };
    return {
      record: withUnproved(known, owed, {
        reason: presence.state === 'over-budget' ? presence.state : 'unreachable',
        detail: presence.detail,
      }),
      blocks: [],
    };
  }
  const { unproved: _owedAgain, ...settled } = known;
  if (presence.state === 'missing') {
    if (!known.finding && rules.mayHaveExpired(entry)) return { record: clean, blocks: [], exempt: 'expired' };
    return { record: withFinding(audit, entry, settled, { kind: 'missing' }), blocks: [] };
  }

  const { version, sizeBytes } = presence.object;
  if (entry.refused) {
    const detail = 'did not match the manifest, so it was never sealed; put it right and seal with the manifest again';
    return { record: withFinding(audit, entry, settled, { kind: 'corrupt', version, detail }), blocks: [] };
  }
  const resized = sizeBytes !== entry.sizeBytes;
  if ((resized || version !== entry.version) && !known.finding && rules.resealsChanges) {
    // Blocks that are owed stay so until the owner reseals: the prover's word that they changed clears nothing.
    return { record: known.unproved ? known : clean, blocks: [], exempt: 'to-reseal' };
  }
  if (resized) {
    const detail = `${entry.sizeBytes} bytes when sealed, and ${sizeBytes} now`;
    return { record: withFinding(audit, entry, settled, { kind: 'changed', version, detail }), blocks: [] };
  }
  if (version !== known.version) {
    return { record: { ...settled, version, vouched: version === entry.version }, blocks: all, suspect: true };
  }
  if (archived && known.vouched && !known.finding) return { record: settled, blocks: [], exempt: 'archived' };
  const accused = known.finding ? (known.finding.blocks ?? all) : [];
  return { record: settled, blocks: union(owed, accused), suspect: isOpen(prior) };
}

/** The record to keep for an object after this audit, or undefined if there is nothing to remember. */
export function recordAfter(
  audit: Audit,
  task: Task,
  challenged: Run[],
  outcomes: readonly Outcome[],
): LedgerRecord | undefined {
  if (outcomes.some((outcome) => outcome.excused)) return undefined;
  const proved = union(...outcomes.map((outcome) => outcome.proved));
  const damages = outcomes.flatMap((outcome) => outcome.damage ?? []);
  const { finding, ...cleared } = task.record;
  let record = task.record;
  let unproved = subtract(challenged, proved);

  if (damages.length > 0) {
    const whole = damages.find((damage) => !damage.blocks);
    const worst = whole ?? damages.find((damage) => damage.kind !== 'tags-damaged') ?? damages[0]!;
    const blocks = whole ? undefined : coarsen(union(...damages.map((damage) => damage.blocks!)), MAX_RUNS_PER_RECORD);
    record = withFinding(audit, task.entry, record, { ...worst, blocks });
    unproved = blocks ? subtract(unproved, blocks) : [];
  } else if (finding && task.suspect && intersect(finding.blocks ?? challenged, unproved).length === 0) {
    record = cleared;
  }
  if (unproved.length > 0) {
    record = withUnproved(
      record,
      unproved,
      outcomes.find((outcome) => outcome.obstacle)?.obstacle ?? (task.deferred ? OVER_BUDGET : { reason: 'crash' }),
    );
  }
  if (isOpen(record)) return record;
  const { key, entryId, version } = task.record;
  return version === task.entry.version ? undefined : { key, entryId, version, vouched: true };
}

export function withUnproved(record: LedgerRecord, blocks: readonly Run[], { reason, detail }: Obstacle): LedgerRecord {
  return { ...record, unproved: { blocks: coarsen(blocks, MAX_RUNS_PER_RECORD), reason, detail } };
}

type FindingFacts = Omit<NonNullable<LedgerRecord['finding']>, 'foundAt' | 'lastGoodAt'>;

function withFinding(
  { run, heads }: Audit,
  entry: Task['entry'],
  record: LedgerRecord,
  facts: FindingFacts,
): LedgerRecord {
  const earlier = record.finding;
  // A roll call vouches for an object's presence and version, and only a proof for its content.
  const { lastRollCallAt, provedSince } = heads.ledger?.body ?? {};
  const checkedAt = facts.kind === 'missing' || facts.kind === 'changed' ? lastRollCallAt : provedSince;
  const lastGoodAt = earlier?.lastGoodAt ?? isoTime(Math.max(entry.sealedMs, checkedAt ? Date.parse(checkedAt) : 0));
  const foundAt = earlier?.kind === facts.kind ? earlier.foundAt : run.startedAt;
  return { ...record, finding: { ...facts, foundAt, lastGoodAt } };
}
