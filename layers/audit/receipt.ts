/** The signed record of one audit: its format, and how one is written. */
import { z } from 'zod';
import { sha256Hex } from '../base/bytes';
import {
  countSchema,
  encodeJson,
  encodeReadableJson,
  FORMAT,
  formatSchema,
  hashSchema,
  hexSchema,
} from '../base/codec';
import { MAX_RECEIPT_ENTRIES } from '../base/limits';
import { type DatasetHome, schemeSchema, settingsSchema } from '../catalog/catalog';
import { keySchema } from '../catalog/pages';
import { policySchema } from '../catalog/policy';
import { headRefSchema } from '../chain/chain';
import { datasetIdOf, fingerprintOf } from '../chain/identity';
import { sign, signatureSchema, signingKeySchema, type Statement } from '../chain/signature';
import { PUBLIC_KEY_BYTES, SEED_BYTES } from '../crypto/blocks';
import type { Signer } from '../crypto/signing';
import { SKIP_REASONS, type Store } from '../storage/store';
import { findingSchema, unprovedSchema } from './findings';
import { summarySchema, unprovedReasonSchema } from './ledger';
import { blockRangeSchema } from './prover/prover';
import { proofTextSchema } from './schemes';

export const proofSchema = z.strictObject({
  seed: hexSchema(SEED_BYTES),
  ranges: z.array(blockRangeSchema).min(1),
  proof: proofTextSchema,
});
export type Proof = z.infer<typeof proofSchema>;

export const problemSchema = z.strictObject({
  reason: z.enum([...unprovedReasonSchema.options, 'untrusted-home', 'unreadable', 'nothing-checked', 'unsealed']),
  message: z.string(),
});
/** Why an audit is not `intact` although it may have found no damage. */
export type Problem = z.infer<typeof problemSchema>;

const skippedSchema = z.strictObject({ key: keySchema, skipped: z.enum(SKIP_REASONS) });

export const receiptSchema = z.strictObject({
  format: formatSchema,
  dataset: z.string(),
  kind: settingsSchema.shape.kind,
  ...summarySchema.shape,
  /** How many objects the roll call checked. */
  objects: countSchema,
  sampledBlocks: countSchema,
  /** Damage to this share of the blocks would have been found with this probability. */
  assurance: z.strictObject({ damage: z.number(), confidence: z.number() }).optional(),
  expired: countSchema,
  archived: countSchema,
  skippedCount: countSchema,
  skipped: z.array(skippedSchema),
  findings: z.array(findingSchema),
  unproved: z.array(unprovedSchema),
  problems: z.array(problemSchema),
  policy: policySchema,
  scheme: schemeSchema,
  catalog: headRefSchema.nullable(),
  ledgerSequence: countSchema,
  /** The fingerprint of the owner's identity. */
  identity: hashSchema,
  publicKey: hexSchema(PUBLIC_KEY_BYTES),
  proofs: z.array(proofSchema),
  /** The hashes of files that hold further proofs and findings. */
  parts: z.array(hashSchema),
  auditor: signingKeySchema,
  signature: signatureSchema,
});
export type Receipt = z.infer<typeof receiptSchema>;
export type UnsignedReceipt = Omit<Receipt, 'signature'>;

export const partSchema = z.strictObject({
  format: formatSchema,
  proofs: z.array(proofSchema),
  findings: z.array(findingSchema),
});
export type ReceiptPart = z.infer<typeof partSchema>;

/** Relative to the folder that holds the receipt. */
export function partPath(hash: string): string {
  return `receipt-parts/${hash}.json`;
}

export function receiptPath(runId: string): string {
  return `${runId}.json`;
}

export const RECEIPTS_PREFIX = 'receipts/';

export function receiptStatement(home: Pick<DatasetHome, 'identity' | 'name'>, body: UnsignedReceipt): Statement {
  return { type: 'receipt', scope: datasetIdOf(home.identity, home.name), body };
}

/** A list whose first entries stay in the receipt, and whose others are written out in parts as they arrive. */
export class SpillingList<Field extends 'proofs' | 'findings'> {
  readonly inline: ReceiptPart[Field][number][] = [];
  readonly parts: string[] = [];
  private overflow: ReceiptPart[Field][number][] = [];
  private seenEntries = 0;
  private overflowEntries = 0;

  constructor(
    private readonly receipts: Store,
    private readonly field: Field,
  ) {}

  async add(item: ReceiptPart[Field][number]): Promise<void> {
    const entries = item.ranges?.length ?? 1;
    this.seenEntries += entries;
    if (this.seenEntries <= MAX_RECEIPT_ENTRIES) return void this.inline.push(item);
    this.overflow.push(item);
    this.overflowEntries += entries;
    if (this.overflowEntries >= MAX_RECEIPT_ENTRIES) await this.flush();
  }

  async flush(): Promise<void> {
    if (this.overflow.length === 0) return;
    const bytes = encodeJson({ format: FORMAT, proofs: [], findings: [], [this.field]: this.overflow });
    const hash = sha256Hex(bytes);
    await this.receipts.put(partPath(hash), bytes);
    this.parts.push(hash);
    this.overflow = [];
    this.overflowEntries = 0;
  }
}

export type ReceiptContent = Omit<UnsignedReceipt, 'format' | 'dataset' | 'identity' | 'publicKey' | 'auditor'>;

export function signReceipt(
  home: DatasetHome,
  auditor: Signer,
  content: ReceiptContent,
): { receipt: Receipt; bytes: Buffer } {
  const body: UnsignedReceipt = {
    format: FORMAT,
    dataset: home.name,
    ...content,
    identity: fingerprintOf(home.identity),
    publicKey: home.identity.proofKey,
    auditor: auditor.publicKey,
  };
  // Parsing puts the fields in the schema's order, with the verdict near the top.
  const receipt = receiptSchema.parse({ ...body, signature: sign(auditor, receiptStatement(home, body)) });
  return { receipt, bytes: encodeReadableJson(receipt) };
}
