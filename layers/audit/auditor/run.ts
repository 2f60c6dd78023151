/** What one audit is of, and what it pins before it asks the prover anything. */
import { z } from 'zod';
import { randomHex } from '../../base/bytes';
import { countSchema, isoTime, timeSchema } from '../../base/codec';
import type { KeyRange } from '../../base/keys';
import { MINUTE_MS } from '../../base/time';
import type { Entry } from '../../catalog/catalog';
import { keySchema } from '../../catalog/pages';
import { policySchema, Rules } from '../../catalog/policy';
import type { Tree } from '../../catalog/tree';
import { headRefSchema } from '../../chain/chain';
import type { Engine } from '../../crypto/engine';
import type { Signer } from '../../crypto/signing';
import type { Purse, Tariff, Work } from '../budget';
import type { Progress } from '../job';
import { auditModeSchema, type Books, type Heads, type LedgerRecord, runsSchema, sweepSchema } from '../ledger';
import type { ProverClient } from './prover-client';

/** A range of the catalog's keys, sampled on its own and answered for by one prover. */
export interface Stratum {
  readonly range: KeyRange;
  readonly prover: ProverClient;
  readonly sampleBlocks: number;
}

export interface AuditTarget {
  readonly books: Books;
  /** In key order, and covering the catalog. A dataset has one. */
  readonly strata: readonly Stratum[];
  /** Where SafeAudit's own files lie among the data. */
  readonly ownPrefixes: readonly string[];
  /** Set where a prover cannot take as long as the largest call needs. */
  readonly hasShortCalls?: boolean;
}

export const AUDIT_LIMITS = {
  entriesPerRollCall: 20_000,
  /** Ends a listing that never does. */
  listingMs: 30 * MINUTE_MS,
  /** Further proofs that one shard may spend on finding what made its proof fail. */
  searchProofs: 64,
  /** Before a call to the prover is first tried again. */
  retryDelayMs: 250,
  /** The longest wait for the owner's replacements to land, before new findings are reported. */
  replacementMs: 5000,
};

export interface Auditor {
  readonly engine: Engine;
  readonly secret: Uint8Array;
  readonly signer: Signer;
  readonly now: () => number;
  readonly progress?: Progress;
  /** Absent where the work is free. */
  readonly spending?: { readonly tariff: Tariff; readonly purse: Purse };
  /** Told of each object that a shard reads from, as a request does not show how much of it was woken. */
  readonly onTouched?: (work: Work) => void;
  readonly limits: typeof AUDIT_LIMITS;
}

/** Plain JSON, so that every step of the audit, in any process, works from the same facts. */
export const auditRunSchema = z.strictObject({
  id: z.string(),
  startedAt: timeSchema,
  mode: auditModeSchema,
  keys: z.array(keySchema).optional(),
  policy: policySchema,
  /** The share of damaged blocks that the sample is sized to find. */
  damage: z.number(),
  catalog: headRefSchema.nullable(),
  ledger: headRefSchema.nullable(),
  /** Positions among all of the catalog's blocks, to be proved in full. */
  slices: runsSchema,
  /** Where the sweep will stand once they are. */
  sweep: sweepSchema.nullable(),
  sampledBlocks: countSchema,
  /** With which the sample finds that damage. */
  confidence: z.number(),
  budget: z
    .strictObject({
      /** The most that all calls to the prover may cost, with their retries. */
      purseUsd: z.number(),
      /** How much of that may go on objects that the roll call puts in doubt. */
      suspectsUsd: z.number(),
      /** Whether the user set it, rather than agreeing to an estimate. */
      isCap: z.boolean(),
      fellShort: z.boolean(),
    })
    .nullable(),
  /** The stored samples that this audit proves: its own, and those of audits that never finished. */
  drawFiles: z.array(z.string()),
});
export type AuditRun = z.infer<typeof auditRunSchema>;

/** Sorts by time. */
export function newRunId(nowMs: number): string {
  return `${isoTime(nowMs).replace(/[-:]|\.\d+/g, '')}-${randomHex(4)}`;
}

/** A run with its pinned heads loaded. */
export class Audit {
  readonly rules: Rules;

  constructor(
    readonly target: AuditTarget,
    readonly auditor: Auditor,
    readonly run: AuditRun,
    readonly heads: Heads,
  ) {
    this.rules = new Rules(run.policy, target.ownPrefixes, Date.parse(run.startedAt));
  }

  get entries(): Tree<Entry> {
    return this.target.books.catalog.entriesOf(this.catalogBody);
  }

  get records(): Tree<LedgerRecord> {
    return this.target.books.ledger.recordsOf(this.heads.ledger?.body);
  }

  get blockBytes(): number {
    return this.catalogBody.settings.blockBytes;
  }

  /** False if the run's budget does not cover it. */
  async pay(priceOf: (tariff: Tariff) => number): Promise<boolean> {
    const { spending } = this.auditor;
    return !spending || !this.run.budget || spending.purse.take(priceOf(spending.tariff), this.run.budget.purseUsd);
  }

  /** Whether no earlier audit reported it. */
  isNew(finding: { readonly foundAt: string } | undefined): boolean {
    return finding?.foundAt === this.run.startedAt;
  }

  proverOf(stratum: number): ProverClient {
    return this.target.strata[stratum]!.prover;
  }

  private get catalogBody(): NonNullable<Heads['catalog']>['body'] {
    if (!this.heads.catalog) throw this.target.books.notSealed();
    return this.heads.catalog.body;
  }
}
