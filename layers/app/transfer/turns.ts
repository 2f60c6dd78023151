/** Two ways for calls that overlap to take turns. */
import pLimit from 'p-limit';

/** Each call gets the result of a run that started after it, and calls that wait together share that run. */
export function sharedRuns<T>(work: () => Promise<T>): () => Promise<T> {
  const oneAtATime = pLimit(1);
  let next: Promise<T> | undefined;
  return () =>
    (next ??= oneAtATime(() => {
      next = undefined;
      return work();
    }));
}

/** Work on one key runs in the order of the calls, and work on different keys at once. */
export class TurnsByKey {
  private readonly lastByKey = new Map<string, Promise<unknown>>();

  async take<T>(key: string, work: () => Promise<T>): Promise<T> {
    const running = (this.lastByKey.get(key) ?? Promise.resolve()).then(work, work);
    this.lastByKey.set(key, running);
    try {
      return await running;
    } finally {
      if (this.lastByKey.get(key) === running) this.lastByKey.delete(key);
    }
  }
}
