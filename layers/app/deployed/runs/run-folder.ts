/** Drives a job through the home bucket: one function stores its shards, many run them, and one reads the results. */
import { gunzipSync, gzipSync } from 'node:zlib';
import pMap, { pMapIterable } from 'p-map';
import { z } from 'zod';
import type { Purse } from '../../../audit/budget';
import type { Done, Job } from '../../../audit/job';
import { decodeJson, encodeJson, FORMAT, formatSchema } from '../../../base/codec';
import { SafeAuditError } from '../../../base/errors';
import { MAX_PAGE_BYTES } from '../../../base/limits';
import { splitBucketLocation } from '../../../storage/location';
import { withPrefix } from '../../../storage/prefixed';
import { ifFound, type Store, unlessTaken } from '../../../storage/store';
import type { Home } from '../../home';
import { StoredPurse } from '../costs/purse';
import type { RunState, StepEvent, StepReply } from './state';

const FILES_IN_FLIGHT = 4;
const MAX_FILE_BYTES = 4 * MAX_PAGE_BYTES;
const FILE_NAME = /\.(shard|result)$/;

// The values were written minutes earlier, by this code, where only its own role can write.
const fileSchema = z.object({ format: formatSchema, value: z.unknown() });

export type Side = 'seal' | 'audit';
type Run = Pick<RunState, 'dataset' | 'runId' | 'pass'>;
type Stage = NonNullable<RunState['stage']>;

interface StoredStep<Result> {
  readonly result: Result;
  readonly isLast: boolean;
}

export class RunFolder {
  private constructor(
    private readonly store: Store,
    private readonly run: Run,
  ) {}

  /** The two sides have separate folders, so that the sealer takes no orders from where the auditor can write. */
  static async open(home: Home, side: Side, { dataset, runId, pass }: Run): Promise<RunFolder> {
    const prefix = `runs/${side}/${dataset}/${runId}/${pass ? `after-repair-${pass}/` : ''}`;
    return new RunFolder(withPrefix(await home.store(), prefix), { dataset, runId, pass });
  }

  put(name: string, value: unknown): Promise<void> {
    return this.store.put(name, gzipSync(encodeJson({ format: FORMAT, value }), { level: 1 }));
  }

  async find<T>(name: string): Promise<T | undefined> {
    const bytes = await ifFound(this.store.get(name, MAX_FILE_BYTES));
    const what = `${name} in ${this.store.location}`;
    return bytes && (decodeJson(gunzipSync(bytes, { maxOutputLength: MAX_FILE_BYTES }), fileSchema, what).value as T);
  }

  async get<T>(name: string): Promise<T> {
    const value = await this.find<T>(name);
    if (value !== undefined) return value;
    throw new SafeAuditError('unavailable', `${name} is gone from ${this.store.location}. Start a new run.`);
  }

  /** What one stage's shards and their retries have spent. */
  purse(stage: string): Purse {
    return new StoredPurse(withPrefix(this.store, `${stage}/purse/`));
  }

  /** True for every call of a step but the first that asks. */
  async isRetry({ stage, index, part }: StepEvent): Promise<boolean> {
    return !(await unlessTaken(
      this.store.put(`${stage}/${index}-${part}.begun`, new Uint8Array(), { ifAbsent: true }),
    ));
  }

  /** Stores each shard, and the list that the Map reads. */
  async putStage(
    name: string,
    shards: AsyncIterable<unknown>,
  ): Promise<Required<Pick<RunState, 'stage' | 'manifest'>>> {
    const events = await pMap(
      shards,
      async (shard, index): Promise<StepEvent> => {
        await this.put(`${name}/${index}-0.shard`, shard);
        return { action: 'step', ...this.run, stage: name, index, part: 0 };
      },
      { concurrency: FILES_IN_FLIGHT },
    );
    await this.store.put(`${name}.json`, encodeJson(events));
    const { bucket, prefix } = splitBucketLocation(this.store.location);
    return { stage: { name, shards: events.length }, manifest: { bucket, key: `${prefix}${name}.json` } };
  }

  /** Safe to repeat: a step that has stored its result is not run again. */
  async step<Shard, Result>(
    job: Pick<Job<Shard, Result, unknown>, 'step'>,
    event: StepEvent,
    deadlineMs: number,
  ): Promise<StepReply> {
    const { stage, index, part } = event;
    let stored = await this.find<StoredStep<Result>>(`${stage}/${index}-${part}.result`);
    if (!stored) {
      const { result, rest } = await job.step(await this.get<Shard>(`${stage}/${index}-${part}.shard`), deadlineMs);
      if (rest) await this.put(`${stage}/${index}-${part + 1}.shard`, rest);
      stored = { result, isLast: !rest };
      await this.put(`${stage}/${index}-${part}.result`, stored);
    }
    return stored.isLast ? { again: false } : { again: true, ...event, part: part + 1 };
  }

  /** Follows the plan, not the files that happen to be there, so that a missing result is a failure. */
  async *resultsOf<Shard, Result>({ name, shards }: Stage): AsyncGenerator<Done<Shard, Result>> {
    const stepsOf = async (index: number, part = 0): Promise<Done<Shard, Result>[]> => {
      const file = `${name}/${index}-${part}`;
      const [shard, stored] = await Promise.all([
        this.get<Shard>(`${file}.shard`),
        this.find<StoredStep<Result>>(`${file}.result`),
      ]);
      if (!stored)
        return [{ shard, failure: `a function ended without a result; its log says why (run ${this.run.runId}).` }];
      return [{ shard, result: stored.result }, ...(stored.isLast ? [] : await stepsOf(index, part + 1))];
    };
    const indexes = Array(shards).keys();
    for await (const steps of pMapIterable(indexes, (index) => stepsOf(index), { concurrency: FILES_IN_FLIGHT }))
      yield* steps;
  }

  async countSteps(): Promise<{ done: number; planned: number }> {
    const counts = { done: 0, planned: 0 };
    for await (const { key } of this.store.list()) {
      const kind = FILE_NAME.exec(key)?.[1];
      if (kind) counts[kind === 'shard' ? 'planned' : 'done']++;
    }
    return counts;
  }
}
