/** Runs tasks on threads, or on the calling thread, in two classes: at once, and when there is nothing else to do. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Piscina } from 'piscina';
import { messageOf, SafeAuditError } from '../base/errors';
import type { Task, Tasks } from './tasks';

/** The items from `start` up to, but not including, `end`. */
interface Share {
  readonly start: number;
  readonly end: number;
}

/** A thread's start costs more than it saves on fewer points than this. */
const MIN_SHARE_POINTS = 64;

export class Pool {
  readonly concurrency: number;
  private workers: Promise<Piscina> | undefined;
  private busy = 0;
  private closed = false;
  /** Each starts at most one task when called. */
  private readonly waitingForIdle = new Set<() => void>();

  constructor(private readonly threads: number) {
    this.concurrency = Math.max(1, threads);
  }

  async run<Name extends keyof Tasks>(name: Name, ...args: Parameters<Tasks[Name]>): Promise<ReturnType<Tasks[Name]>> {
    this.busy++;
    try {
      return (await this.dispatch({ name, args })) as ReturnType<Tasks[Name]>;
    } catch (cause) {
      if (cause instanceof SafeAuditError) throw cause;
      const message = `A computation stopped: ${messageOf(cause)}. Try again, with fewer threads if memory is short.`;
      throw new SafeAuditError('unavailable', message, { cause });
    } finally {
      this.busy--;
      // A turn later, so that the caller's own next task comes first.
      if (this.waitingForIdle.size > 0) setImmediate(() => this.useIdleThreads());
    }
  }

  /** Starts the threads while the caller is busy with something else. If that fails, the first task reports it. */
  warmUp(): void {
    if (this.threads > 0 && !this.closed) (this.workers ??= this.startWorkers()).catch(() => undefined);
  }

  /** Calls `start` once a thread has nothing to do. Returns a way to withdraw it. */
  whenIdle(start: () => void): () => void {
    this.waitingForIdle.add(start);
    this.useIdleThreads();
    return () => void this.waitingForIdle.delete(start);
  }

  /** Cuts a sum over `count` points into equal shares of at most `maxSize`, the same number for every thread. */
  split(count: number, maxSize = Infinity): Share[] {
    const rounds = Math.max(1, Math.ceil(count / maxSize / this.concurrency));
    const parts = Math.min(rounds * this.concurrency, Math.ceil(count / MIN_SHARE_POINTS));
    const boundary = (part: number): number => Math.floor((count * part) / parts);
    return Array.from({ length: parts }, (_, part) => ({ start: boundary(part), end: boundary(part + 1) }));
  }

  /** Tasks that have not finished may fail, and later ones do. */
  async close(): Promise<void> {
    this.closed = true;
    await (await this.workers)?.destroy();
  }

  private useIdleThreads(): void {
    for (const start of this.waitingForIdle) {
      if (this.busy >= this.concurrency) return;
      this.waitingForIdle.delete(start);
      start();
    }
  }

  private async dispatch(task: Task): Promise<unknown> {
    this.checkOpen();
    if (this.threads === 0) {
      // Lets I/O go on between tasks.
      await nextTurn();
      const { runTask } = await import('./tasks');
      return runTask(task);
    }
    const workers = await (this.workers ??= this.startWorkers());
    this.checkOpen();
    return workers.run(task);
  }

  private checkOpen(): void {
    if (this.closed) throw new SafeAuditError('usage', 'The engine is closed. Make a new one.');
  }

  private async startWorkers(): Promise<Piscina> {
    const { default: Piscina } = await import('piscina');
    const workers = new Piscina({
      filename: require.resolve('#crypto-worker'),
      // Work that begins with one task soon has more, and a thread takes a while to start.
      minThreads: Math.min(this.threads, 2),
      maxThreads: this.threads,
      // A thread's tables and compiled code are worth keeping, and an idle thread does not hold the process open.
      idleTimeout: Infinity,
      recordTiming: false,
      stricterFIFO: true,
    });
    // Only a thread with no task reports here. It is replaced, and no result is lost.
    return workers.on('error', () => undefined);
  }
}
