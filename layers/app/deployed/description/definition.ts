/** The one definition of the state machine, as CDK and Terraform both deploy it. */
import { readFileSync } from 'node:fs';

/** Of the functions that it calls. */
export type StepArns = Readonly<Record<'sealer' | 'auditor', string> & { repairer?: string }>;

type DefinitionValues = StepArns & { readonly partition: string; readonly concurrency: number };

interface Definition {
  readonly States: { Repair?: object; 'What next?': { Choices: { Next: string }[] } };
}

/** JSON. A deployment without a repairer has no state for one. */
export function definitionOf(values: DefinitionValues): string {
  const template = readFileSync(require.resolve('#state-machine'), 'utf8');
  const filled = template.replace(/\$\{(\w+)\}/g, (_placeholder, name: keyof DefinitionValues) => String(values[name]));
  const definition = JSON.parse(filled) as Definition;
  if (values.repairer === undefined) {
    const { States } = definition;
    delete States.Repair;
    States['What next?'].Choices = States['What next?'].Choices.filter(({ Next }) => Next !== 'Repair');
  }
  return JSON.stringify(definition, undefined, 2);
}
