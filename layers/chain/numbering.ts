/** Numbered objects whose names count down, so that the newest is the first key in a listing. */
import type { StoreReader } from '../storage/store';

const COUNTDOWN_FROM = 10 ** 12 - 1;
const NAME = /^(\d{12})\.json$/;

export function numberedKey(number: number): string {
  return `${String(COUNTDOWN_FROM - number).padStart(12, '0')}.json`;
}

/** NaN for any other name. */
export function numberOfKey(key: string): number {
  return COUNTDOWN_FROM - Number(NAME.exec(key)?.[1]);
}

/** Newest first. `expected` is as in a listing. */
export async function* numbersIn(store: StoreReader, expected?: number): AsyncGenerator<number> {
  for await (const { key } of store.list({ expected })) {
    const number = numberOfKey(key);
    if (!Number.isNaN(number)) yield number;
  }
}

/** 0 if there is none. */
export async function newestNumber(store: StoreReader): Promise<number> {
  for await (const number of numbersIn(store, 1)) return number;
  return 0;
}
