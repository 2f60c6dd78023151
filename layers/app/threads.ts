/** Threads and read buffers take a while to start and hold tens of megabytes, so a process has one set for all its homes. */
import { BlockReader } from '../audit/block-reader';
import { Engine } from '../crypto/engine';
import type { Workspace } from './workspace';

type Threads = Pick<Workspace, 'engine' | 'reader'>;

/** By the number of threads asked for. */
const lent = new Map<number | undefined, Threads & { readonly loans: Set<ThreadLoan> }>();

export class ThreadLoan {
  constructor(private readonly count: number | undefined) {}

  /** Also after `giveBack`, so that a late audit does not find its threads gone and record that it proved nothing. */
  take(): Threads {
    if (!lent.has(this.count)) {
      const engine = new Engine({ threads: this.count });
      lent.set(this.count, { engine, reader: new BlockReader(engine.concurrency), loans: new Set() });
    }
    const { loans, ...threads } = lent.get(this.count)!;
    loans.add(this);
    return threads;
  }

  /** The last one stops the threads. */
  async giveBack(): Promise<void> {
    const shared = lent.get(this.count);
    if (!shared?.loans.delete(this) || shared.loans.size > 0) return;
    lent.delete(this.count);
    await shared.engine.close();
  }
}
