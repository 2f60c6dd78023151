/** Saying which prices are missing, and how to supply them. It loads nothing, as every command may need it. */

export const UNKNOWN_REGION = 'unknown region';
const MAX_NAMED = 3;

/** `items` are as `describeItem` words them. */
export function describeUnpriced(items: readonly string[]): string {
  const more = items.length > MAX_NAMED ? `; and ${items.length - MAX_NAMED} more` : '';
  const remedy = items.some((item) => item.includes(UNKNOWN_REGION))
    ? 'Give the store\'s region, such as us-central1, with --region or as "region:" in the configuration.'
    : 'Add them under "prices:" in the configuration (see docs/costs.md).';
  return `no price is known for: ${items.slice(0, MAX_NAMED).join('; ')}${more}. ${remedy}`;
}
