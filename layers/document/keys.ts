/** The names in a document's location besides packs. Any audit looks for them, so this loads little else. */
import { numberOfKey } from '../chain/numbering';

export const DESCRIPTOR_KEY = 'document.json';
export const HEADS_PREFIX = 'heads/';

/** NaN for a key that is no head's. */
export function sequenceOfHead(key: string): number {
  return key.startsWith(HEADS_PREFIX) ? numberOfKey(key.slice(HEADS_PREFIX.length)) : NaN;
}

export function isHeadKey(key: string): boolean {
  return !Number.isNaN(sequenceOfHead(key));
}
