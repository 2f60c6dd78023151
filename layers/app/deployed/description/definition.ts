/** The one definition of the state machine, as CDK and Terraform both deploy it. */
import { readFileSync } from 'node:fs';

/** Of the functions that it calls. */
export type StepArns = Readonly<Record<'sealer' | 'auditor', string> & { repairer?: string }>;

type DefinitionValues = StepArns & { readonly partition: string; readonly concurrency: number };

interface Definition {
  readonly States: { Repair?: object; 'What next?': { Choices: { Next: string }[] } };
}

/** A throttled call has cost nothing, so it is tried for longer than one that failed. */
function retriesOf(afterFailure: number): string {
  const throttled = { ErrorEquals: ['Lambda.TooManyRequestsException'], IntervalSeconds: 5, BackoffRate: 2 };
  return JSON.stringify([
    { ...throttled, MaxAttempts: 6, JitterStrategy: 'FULL' },
    { ErrorEquals: ['States.ALL'], IntervalSeconds: 2, BackoffRate: 3, MaxAttempts: afterFailure },
  ]);
}

/** JSON. A deployment without a repairer has no state for one. */
export function definitionOf(values: DefinitionValues): string {
  const template = readFileSync(require.resolve('#state-machine'), 'utf8');
  const all = { ...values, retry: retriesOf(3), retryOnce: retriesOf(1) };
  const filled = template.replace(/\$\{(\w+)\}/g, (_placeholder, name: keyof typeof all) => String(all[name]));
  const definition = JSON.parse(filled) as Definition;
  if (values.repairer === undefined) {
    const { States } = definition;
    delete States.Repair;
    States['What next?'].Choices = States['What next?'].Choices.filter(({ Next }) => Next !== 'Repair');
  }
  return JSON.stringify(definition, undefined, 2);
}
