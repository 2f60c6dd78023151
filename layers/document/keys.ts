/** The names in a document's location besides packs. Any audit looks for them, so this loads nothing else. */
export const DESCRIPTOR_KEY = 'document.json';
export const HEADS_PREFIX = 'heads/';

const HEAD_KEY = new RegExp(`^${HEADS_PREFIX}\\d{12}\\.json$`);

export function isHeadKey(key: string): boolean {
  return HEAD_KEY.test(key);
}
