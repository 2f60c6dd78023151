/** The auditor's signed memory: open findings, blocks still unproved, acquitted versions and the sweep's cursor. */
import { z } from 'zod';
import { countSchema, hashSchema, timeSchema } from '../base/codec';
import { SafeAuditError } from '../base/errors';
import { MAX_DETAIL_CHARS } from '../base/limits';
import { countOf } from '../base/runs';
import {
  Catalog,
  type CatalogHead,
  type DatasetHome,
  type Entry,
  entryIdSchema,
  versionSchema,
} from '../catalog/catalog';
import { keySchema, pageRefSchema, Pages } from '../catalog/pages';
import { Tree } from '../catalog/tree';
import { Chain, type Head, headRefSchema } from '../chain/chain';
import { auditorKeysOf, datasetIdOf } from '../chain/identity';
import { withPrefix } from '../storage/prefixed';

export const verdictSchema = z.enum(['intact', 'damaged', 'inconclusive']);
export type Verdict = z.infer<typeof verdictSchema>;

export const findingKindSchema = z.enum(['corrupt', 'changed', 'missing', 'tags-damaged']);
export type FindingKind = z.infer<typeof findingKindSchema>;

export const unprovedReasonSchema = z.enum(['unreachable', 'offline', 'changing', 'over-budget', 'crash']);
export type UnprovedReason = z.infer<typeof unprovedReasonSchema>;

export const auditModeSchema = z.enum(['sample', 'full', 'keys']);

/** Block numbers count from the start of the object. */
export const runsSchema = z.array(z.tuple([countSchema, countSchema]).readonly());
const detailSchema = z.string().max(MAX_DETAIL_CHARS).optional();

export const recordSchema = z.strictObject({
  key: keySchema,
  entryId: entryIdSchema,
  /** The version last seen. */
  version: versionSchema,
  /** Whether that version is the sealed one, or has been proved in full. */
  vouched: z.boolean(),
  finding: z
    .strictObject({
      kind: findingKindSchema,
      /** Absent when the whole object is in doubt. */
      blocks: runsSchema.optional(),
      /** The version that was reported, which is the only one that `accept` will take. */
      version: versionSchema.optional(),
      foundAt: timeSchema,
      lastGoodAt: timeSchema,
      detail: detailSchema,
    })
    .optional(),
  unproved: z.strictObject({ blocks: runsSchema, reason: unprovedReasonSchema, detail: detailSchema }).optional(),
});
export type LedgerRecord = z.infer<typeof recordSchema>;

const sweepPointSchema = z.strictObject({
  lap: countSchema,
  /** The next block to prove; null at the start of a lap. */
  next: z.strictObject({ key: keySchema, block: countSchema }).nullable(),
  at: timeSchema,
});
export type SweepPoint = z.infer<typeof sweepPointSchema>;

export const sweepSchema = z.strictObject({
  cursor: sweepPointSchema,
  /** Where some earlier slices began, oldest first. */
  marks: z.array(sweepPointSchema),
  /** The sweep has passed over every block since then. */
  sweptSince: timeSchema,
});
export type Sweep = z.infer<typeof sweepSchema>;

export const summarySchema = z.strictObject({
  runId: z.string(),
  verdict: verdictSchema,
  mode: auditModeSchema,
  startedAt: timeSchema,
  finishedAt: timeSchema,
  provedBlocks: countSchema,
  provedBytes: countSchema,
  totalBlocks: countSchema,
  findingCount: countSchema,
  newFindingCount: countSchema,
  unprovedCount: countSchema,
  unsealed: countSchema,
});
export type AuditSummary = z.infer<typeof summarySchema>;

export const ledgerBodySchema = z.strictObject({
  root: pageRefSchema.nullable(),
  /** The newest catalog head seen. Every later one must descend from it. */
  catalog: headRefSchema.nullable(),
  sweep: sweepSchema.nullable(),
  /** Every block has been proved, sealed or reported since then. */
  provedSince: timeSchema.nullable(),
  lastRollCallAt: timeSchema.nullable(),
  /** Of a vault: the stores whose roll call and whole sample were answered in this audit. */
  provedStores: z
    .array(z.strictObject({ location: z.string(), endpoint: z.string().optional(), provedBlocks: countSchema }))
    .optional(),
  receiptHash: hashSchema,
  summary: summarySchema,
});
export type LedgerBody = z.infer<typeof ledgerBodySchema>;
export type LedgerHead = Head<LedgerBody>;

export function isOpen(record: LedgerRecord | undefined): record is LedgerRecord {
  return record?.finding !== undefined || record?.unproved !== undefined;
}

export function hasOpenRecords(head: LedgerHead | undefined): boolean {
  return head !== undefined && head.body.summary.findingCount + head.body.summary.unprovedCount > 0;
}

/** The record, unless the owner has accepted or resealed the object since it was written. */
export function currentRecord(record: LedgerRecord | undefined, entry: Entry | undefined): LedgerRecord | undefined {
  if (!record || !entry) return undefined;
  if (record.entryId === entry.id) return record;
  return record.finding && record.entryId === entry.releasedId ? { ...record, entryId: entry.id } : undefined;
}

class Ledger {
  readonly chain: Chain<LedgerBody>;
  private readonly pages: Pages<LedgerRecord>;

  constructor({ name, identity, store }: DatasetHome) {
    this.pages = new Pages(withPrefix(store, 'ledger/pages/'), {
      schema: recordSchema,
      measure: (record) => ({ blocks: countOf(record.unproved?.blocks ?? []), bytes: 0 }),
    });
    this.chain = new Chain({
      store: withPrefix(store, 'ledger/heads/'),
      type: 'ledger',
      scope: datasetIdOf(identity, name),
      bodySchema: ledgerBodySchema,
      trustedKeys: auditorKeysOf(identity),
    });
  }

  recordsOf(body: Pick<LedgerBody, 'root'> | undefined): Tree<LedgerRecord> {
    return new Tree(this.pages, body?.root ?? null);
  }
}

export interface Heads {
  readonly ledger: LedgerHead | undefined;
  readonly catalog: CatalogHead | undefined;
}

/** A dataset's catalog and ledger. They are read together, because the ledger is what exposes a rolled-back catalog. */
export class Books {
  readonly catalog: Catalog;
  readonly ledger: Ledger;

  constructor(readonly home: DatasetHome) {
    this.catalog = new Catalog(home);
    this.ledger = new Ledger(home);
  }

  async heads(): Promise<Heads> {
    const ledger = await this.ledger.chain.latest();
    return { ledger, catalog: await this.catalogAfter(ledger) };
  }

  catalogAfter(ledger: LedgerHead | undefined): Promise<CatalogHead | undefined> {
    return this.catalog.chain.latest(ledger?.body.catalog ?? undefined);
  }

  /** The open records that still apply, with their entries, in key order. */
  async *openRecords({ ledger, catalog }: Heads): AsyncGenerator<{ record: LedgerRecord; entry: Entry }> {
    if (!catalog || !hasOpenRecords(ledger)) return;
    const entries = this.catalog.entriesOf(catalog.body);
    for await (const record of this.ledger.recordsOf(ledger?.body).scan()) {
      const entry = isOpen(record) ? await entries.get(record.key) : undefined;
      if (entry && currentRecord(record, entry)) yield { record, entry };
    }
  }

  notSealed(): SafeAuditError {
    const { name } = this.home;
    return new SafeAuditError('usage', `"${name}" has not been sealed yet. Run: safeaudit seal ${name}`);
  }
}
