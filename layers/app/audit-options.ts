/** What a caller may ask of an audit. */
import { z } from 'zod';
import type { Prover } from '../audit/prover/prover';
import type { BudgetOptions } from './costs/budgets';
import { durationSchema, parseInput, shareSchema } from './settings/units';
import { requireWritable } from './user-files';
import type { ProgressOptions } from './workspace';

/** Timers cannot wait longer. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export interface AuditOptions extends ProgressOptions, BudgetOptions {
  /** Prove every block. */
  readonly full?: boolean;
  /** Prove these objects in full, and look at no others. */
  readonly keys?: readonly string[];
  /** The sample finds damage to this share of the blocks... @default '1%' */
  readonly damage?: string | number;
  /** ...with this probability. @default '99%' */
  readonly confidence?: string | number;
  /** Also prove the next slice of a pass that covers every block once in this period, such as '90d'. */
  readonly sweep?: string;
  /** The URL of `safeaudit serve`, a Lambda function's ARN, or a prover of your own. @default the configuration's, else one in this process */
  readonly prover?: string | Prover;
  /** @default $SAFEAUDIT_TOKEN */
  readonly token?: string;
  /** How long to wait for each answer, such as '10min'. @default grows with the work; none for the in-process prover */
  readonly timeout?: string;
  /** A file to copy the receipt to. The home keeps one in any case. */
  readonly receipt?: string;
}

export const auditOptionsSchema = z.object({
  full: z.boolean().optional(),
  keys: z.array(z.string()).min(1).optional(),
  damage: shareSchema.optional(),
  confidence: shareSchema.optional(),
  sweep: durationSchema.optional(),
  timeout: durationSchema.pipe(z.number().max(MAX_TIMEOUT_MS, 'the longest time-out is 24 days')).optional(),
});

export async function checkAuditOptions(options: AuditOptions): Promise<void> {
  parseInput(auditOptionsSchema, options, 'Cannot audit');
  if (options.receipt !== undefined) await requireWritable(options.receipt);
}
