/** Threads and read buffers take a while to start and hold tens of megabytes, so a process has one set for all its homes. */
import { BlockReader } from '../audit/block-reader';
import { Engine } from '../crypto/engine';
import type { Workspace } from './workspace';

type Threads = Pick<Workspace, 'engine' | 'reader'>;

const inUse = new Map<number | undefined, Threads & { borrowers: number }>();

/** `release` may be called more than once. */
export function borrowThreads(threads: number | undefined): Threads & { release: () => Promise<void> } {
  const engine = inUse.get(threads)?.engine ?? new Engine({ threads });
  const shared = inUse.get(threads) ?? { engine, reader: new BlockReader(engine.concurrency), borrowers: 0 };
  inUse.set(threads, shared);
  shared.borrowers++;

  async function giveBack(): Promise<void> {
    if (--shared.borrowers > 0) return;
    inUse.delete(threads);
    await engine.close();
  }
  let released: Promise<void> | undefined;
  return { engine, reader: shared.reader, release: () => (released ??= giveBack()) };
}
