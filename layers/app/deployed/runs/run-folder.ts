/** Drives a job through the home bucket: one function stores its shards, many run them, and one reads the results. */
import pMap, { pMapIterable } from 'p-map';
import type { Purse } from '../../../audit/budget';
import type { Done, Job } from '../../../audit/job';
import { encodeJson } from '../../../base/codec';
import { SafeAuditError } from '../../../base/errors';
import { MAX_PAGE_BYTES } from '../../../base/limits';
import { splitBucketLocation } from '../../../storage/location';
import { withPrefix } from '../../../storage/prefixed';
import { ifFound, type Store, unlessTaken } from '../../../storage/store';
import type { Home } from '../../home';
import { StoredPurse } from '../costs/purse';
import { packRunFile, unpackRunFile } from './run-file';
import type { RunState, StepEvent, StepReply } from './state';

const FILES_IN_FLIGHT = 4;
const MAX_FILE_BYTES = 4 * MAX_PAGE_BYTES;
const FILE_NAME = /\.(shard|result)$/;

export type Side = 'seal' | 'audit';
type Run = Pick<RunState, 'dataset' | 'runId' | 'pass'>;
type Stage = NonNullable<RunState['stage']>;

interface StoredStep<Result> {
  readonly result: Result;
  readonly isLast: boolean;
}

interface PackedStep {
  readonly file: string;
  readonly index: number;
  readonly part: number;
  readonly shard: Uint8Array;
  readonly result?: Uint8Array;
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
    return this.store.put(name, packRunFile(value));
  }

  async find<T>(name: string): Promise<T | undefined> {
    const bytes = await ifFound(this.store.get(name, MAX_FILE_BYTES));
    return bytes && this.unpack<T>(name, bytes);
  }

  async get<T>(name: string): Promise<T> {
    return this.unpack<T>(name, await this.bytesOf(name));
  }

  private async bytesOf(name: string): Promise<Uint8Array> {
    const bytes = await ifFound(this.store.get(name, MAX_FILE_BYTES));
    if (bytes) return bytes;
    throw new SafeAuditError('unavailable', `${name} is gone from ${this.store.location}. Start a new run.`);
  }

  private unpack<T>(name: string, bytes: Uint8Array): Promise<T> {
    return unpackRunFile(bytes, `${name} in ${this.store.location}`) as Promise<T>;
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
    const fetchStep = async (index: number, part = 0): Promise<PackedStep> => {
      const file = `${name}/${index}-${part}`;
      const [shard, result] = await Promise.all([
        this.bytesOf(`${file}.shard`),
        ifFound(this.store.get(`${file}.result`, MAX_FILE_BYTES)),
      ]);
      return { file, index, part, shard, result };
    };
    // Unpacked, a few results of a full roll call would fill the auditor's memory, so only packed ones wait.
    const firstSteps = pMapIterable(Array(shards).keys(), (index) => fetchStep(index), {
      concurrency: FILES_IN_FLIGHT,
    });
    for await (let step of firstSteps) {
      for (; ; step = await fetchStep(step.index, step.part + 1)) {
        const shard = await this.unpack<Shard>(`${step.file}.shard`, step.shard);
        const stored = step.result && (await this.unpack<StoredStep<Result>>(`${step.file}.result`, step.result));
        yield stored
          ? { shard, result: stored.result }
          : { shard, failure: `a function ended without a result; its log says why (run ${this.run.runId}).` };
        if (!stored || stored.isLast) break;
      }
    }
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
