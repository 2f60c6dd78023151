/** Work that is planned as shards, so that one process or a fleet of functions can drive the same code. */
import { Readable } from 'node:stream';
import { pMapIterable } from 'p-map';
import { messageOf, SafeAuditError } from '../base/errors';
import { DAY_MS } from '../base/time';

/** Planning runs this far ahead of the work, so that a progress bar learns its total early. */
const PLAN_AHEAD_SHARDS = 16;

/** How long packs and pages outlive their last use. No job may commit after most of this, so none names what is gone. */
export const GRACE_MS = 30 * DAY_MS;
const MAX_JOB_MS = GRACE_MS - 5 * DAY_MS;

export function requireYoung(startedMs: number, nowMs: number): void {
  if (nowMs - startedMs <= MAX_JOB_MS) return;
  throw new SafeAuditError(
    'unavailable',
    `This job began over ${MAX_JOB_MS / DAY_MS} days ago, so what it wrote may have been cleaned up. Run it again.`,
  );
}

export interface Step<Shard, Result> {
  readonly result: Result;
  /** What is left of the shard, if the step stopped early. */
  readonly rest?: Shard;
}

/** What became of one step. A shard that took several steps gives several of these, in order. */
export type Done<Shard, Result> =
  { readonly shard: Shard; readonly result: Result } | { readonly shard: Shard; readonly failure: string };

/** Shards and results are plain JSON, and a step may run in any process, more than once. */
export interface Job<Shard, Result, Outcome> {
  plan(): AsyncIterable<Shard>;
  step(shard: Shard, deadlineMs: number): Promise<Step<Shard, Result>>;
  /** Receives every planned shard in order, the failed ones included. */
  conclude(done: AsyncIterable<Done<Shard, Result>>): Promise<Outcome>;
}

/** Counts bytes for a progress bar. The total grows while planning goes on. */
export interface Progress {
  planned(bytes: number): void;
  done(bytes: number): void;
}

/** Runs a job in this process. Results stream into `conclude` while later shards are still running. */
export function drive<Shard, Result, Outcome>(job: Job<Shard, Result, Outcome>, concurrency: number): Promise<Outcome> {
  async function* steps(): AsyncGenerator<Done<Shard, Result>> {
    const shards = Readable.from(job.plan(), { highWaterMark: PLAN_AHEAD_SHARDS }) as AsyncIterable<Shard>;
    const attempt = async (shard: Shard): Promise<[Done<Shard, Result>, Shard?]> => {
      try {
        const { result, rest } = await job.step(shard, Infinity);
        return [{ shard, result }, rest];
      } catch (error) {
        return [{ shard, failure: messageOf(error) }];
      }
    };
    for await (let [done, rest] of pMapIterable(shards, attempt, { concurrency })) {
      yield done;
      while (rest) {
        [done, rest] = await attempt(rest);
        yield done;
      }
    }
  }
  return job.conclude(steps());
}
