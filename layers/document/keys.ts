/** The names in a document's location besides packs. Any audit looks for them, so this loads little else. */
import { numberedKey } from '../chain/numbering';

export const DESCRIPTOR_KEY = 'document.json';
export const HEADS_PREFIX = 'heads/';

const HEAD_KEY = new RegExp(`^${HEADS_PREFIX}(\\d{12})\\.json$`);

export function isHeadKey(key: string): boolean {
  return HEAD_KEY.test(key);
}

/** NaN for a key that is no head's. Names count down, so counting down from a name gives its number back. */
export function sequenceOfHead(key: string): number {
  const countdown = HEAD_KEY.exec(key)?.[1];
  return countdown ? parseInt(numberedKey(Number(countdown)), 10) : NaN;
}
