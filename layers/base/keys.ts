/** Object keys are opaque text, ordered by their UTF-8 bytes as S3 lists them. JavaScript's own order differs. */

/** The keys above `after`, up to and including `through`. A missing end is open. */
export interface KeyRange {
  readonly after?: string;
  readonly through?: string;
}

export function compareKeys(a: string, b: string): number {
  if (a === b) return 0;
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    // Code points order as their UTF-8 bytes do; UTF-16 units put surrogates too early.
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return a.codePointAt(i)! - b.codePointAt(i)!;
  }
  return a.length - b.length;
}

export function byKey(a: { readonly key: string }, b: { readonly key: string }): number {
  return compareKeys(a.key, b.key);
}

export function isAbove(key: string, bound: string | undefined): boolean {
  return bound === undefined || compareKeys(key, bound) > 0;
}

export function isAtMost(key: string, bound: string | undefined): boolean {
  return bound === undefined || compareKeys(key, bound) <= 0;
}

export function inRange(key: string, range: KeyRange): boolean {
  return isAbove(key, range.after) && isAtMost(key, range.through);
}

/** Sorts after any text that follows it in a key. */
export const LAST_CHARACTER = '\u{10ffff}';

/** The keys that start with a prefix, which is not empty. */
export function prefixRange(prefix: string): Required<KeyRange> {
  const characters = [...prefix];
  const last = characters.pop()!.codePointAt(0)!;
  const before = last === 0 ? '' : String.fromCodePoint(last - 1) + LAST_CHARACTER;
  return { after: characters.join('') + before, through: prefix + LAST_CHARACTER };
}
