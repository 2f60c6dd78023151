/** What a job was for, which decides whether a budget counts it and whether a forecast repeats it. */

export type Purpose = 'audits' | 'sealing' | 'repairs' | 'downloads';

const PURPOSES_BY_VERB = new Map<string, Purpose>([
  ['audit', 'audits'],
  ['repair', 'repairs'],
  ['recover', 'repairs'],
  ['get', 'downloads'],
  ['pull', 'downloads'],
  ['cat', 'downloads'],
  ['restore', 'downloads'],
]);

/** A kind ends in its verb, as `volume-pull` does. All other jobs add, change or remove data. */
export function purposeOf(kind: string): Purpose {
  return PURPOSES_BY_VERB.get(kind.slice(kind.lastIndexOf('-') + 1)) ?? 'sealing';
}

/** No budget limits a download. If one counted it, getting data back would stop the month's audits. */
export function isBudgeted(purpose: string): boolean {
  return purpose === 'audits' || purpose === 'sealing' || purpose === 'repairs';
}
