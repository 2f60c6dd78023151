/** What the state machine passes between its tasks: pointers and a few words, never plans or results. */
import { z } from 'zod';
import { countSchema } from '../../../base/codec';
import { usdSchema } from '../../../cost/prices';
import { nameSchema } from '../../settings/units';

const runIdSchema = z.string().regex(/^[\w-]{1,128}$/);
/** As Step Functions hands over an error that it caught. */
const caughtSchema = z.object({ Error: z.string().nullish(), Cause: z.string().nullish() });

export const runRequestSchema = z.object({
  dataset: nameSchema,
  seal: z.boolean().default(true),
  audit: z.boolean().default(true),
  relocate: z.boolean().optional(),
  full: z.boolean().optional(),
  keys: z.array(z.string()).max(32).optional(),
  damage: z.union([z.string(), z.number()]).optional(),
  confidence: z.union([z.string(), z.number()]).optional(),
  sweep: z.string().optional(),
  budget: usdSchema.optional(),
});
export type RunRequest = z.input<typeof runRequestSchema>;

export const stateSchema = z.object({
  ...runRequestSchema.shape,
  runId: runIdSchema,
  startedMs: z.number().optional(),
  next: z.enum(['seal', 'seal-shards', 'audit', 'audit-shards', 'repair', 'done', 'failed']),
  /** The stage whose shards the Map is to run, or has just run. */
  stage: z.object({ name: z.string().regex(/^[\w-]+$/), shards: countSchema }).optional(),
  manifest: z.object({ bucket: z.string(), key: z.string() }).optional(),
  /** How many rounds of sealing are done, and the key after which the next begins. */
  round: countSchema.default(0),
  after: z.string().optional(),
  /** How many audits of this run a repair has followed. */
  pass: countSchema.optional(),
  /** The repairer's calls so far, the shares rebuilt in all and since the last audit, and what it may still spend. */
  repair: z.object({ calls: countSchema, shares: countSchema, unaudited: countSchema, leftUsd: z.number() }).optional(),
  /** Set if the run ended at once because this execution was still at work on the dataset. */
  busyWith: z.string().optional(),
  sealError: caughtSchema.optional(),
  auditError: caughtSchema.optional(),
  repairError: caughtSchema.optional(),
  failure: z.string().optional(),
});
export type RunState = z.output<typeof stateSchema>;

export const stepEventSchema = z.object({
  action: z.literal('step'),
  dataset: nameSchema,
  runId: runIdSchema,
  pass: countSchema.optional(),
  stage: z.string().regex(/^[\w-]+$/),
  index: countSchema,
  /** Counts the steps of one shard. */
  part: countSchema,
});
export type StepEvent = z.output<typeof stepEventSchema>;
export type StepReply = { readonly again: false } | ({ readonly again: true } & StepEvent);

/** A function's error arrives as JSON in a cause. */
export function messageIn(cause: string): string {
  const quoted = /"errorMessage": ?("(?:[^"\\]|\\.)*")/.exec(cause)?.[1];
  return (quoted ? (JSON.parse(quoted) as string) : cause).slice(0, 1000);
}

function messageOfCaught({ Error: name, Cause: cause }: z.output<typeof caughtSchema>): string {
  return messageIn(cause ?? name ?? 'no reason was given');
}

export function ended(state: RunState): RunState {
  const failures = [
    ...(state.sealError ? [`Sealing failed: ${messageOfCaught(state.sealError)}`] : []),
    ...(state.auditError ? [`The audit failed: ${messageOfCaught(state.auditError)}`] : []),
    ...(state.repairError
      ? [`The repair fell short: ${messageOfCaught(state.repairError)} Run: safeaudit vault repair ${state.dataset}`]
      : []),
  ];
  return failures.length > 0 ? { ...state, next: 'failed', failure: failures.join(' ') } : { ...state, next: 'done' };
}
