/** The unit of proving: as many tasks as one call to a prover can carry. */
import { MiB } from '../../base/bytes';
import { MAX_BLOCKS_PER_CALL, MAX_DATA_BYTES_PER_CALL, MAX_SPANS_PER_CALL } from '../../base/limits';
import { dataBytesOf, type Span } from '../prover/prover';
import type { Proof } from '../receipt';
import { Tally } from './tally';
import type { Obstacle, Outcome, Task } from './task';

const MAX_SHARD_JSON_BYTES = 4 * MiB;
/** A span's JSON, less its key and version. */
const SPAN_JSON_BYTES = 220;
/** Still holds the largest segment. */
const SHORT_CALL_SHARE = 1 / 8;

export interface ProofShard {
  readonly stratum: number;
  /** In key order. A large object's task is spread over neighbouring shards. */
  readonly tasks: Task[];
  /** What the roll call counted since the shard before. */
  readonly tally: Tally;
}

export interface ProofResult {
  /** One for each task. */
  readonly outcomes: readonly Outcome[];
  readonly proofs: readonly Proof[];
  readonly provedBytes: number;
  readonly cutShort?: Obstacle;
}

function spanJsonBytes(key: string, version: string | undefined): number {
  return SPAN_JSON_BYTES + Buffer.byteLength(JSON.stringify([key, version]));
}

/** A shard fits one call, but its spans may not once faults have cut them up. */
export function callsOf(spans: readonly Span[]): Span[][] {
  const calls: Span[][] = [];
  let jsonBytes = 0;
  for (const span of spans) {
    const more = spanJsonBytes(span.key, span.pin);
    const last = calls.at(-1);
    if (last && last.length < MAX_SPANS_PER_CALL && jsonBytes + more <= MAX_SHARD_JSON_BYTES) {
      last.push(span);
      jsonBytes += more;
    } else {
      calls.push([span]);
      jsonBytes = more;
    }
  }
  return calls;
}

/** Fills shards up to the limits of one call. */
export class Batcher {
  shard: ProofShard = { stratum: 0, tasks: [], tally: new Tally() };
  private load = { items: 0, blocks: 0, dataBytes: 0, jsonBytes: 0 };

  constructor(
    private readonly blockBytes: number,
    private readonly hasShortCalls = false,
  ) {}

  /** Yields the shards that this task fills up. */
  *add(task: Task): Generator<ProofShard> {
    const jsonBytes = spanJsonBytes(task.key, task.record.version);
    let spans: Span[] | undefined;
    for (const span of task.spans.length > 0 ? task.spans : [undefined]) {
      const more = {
        items: 1,
        blocks: span?.count ?? 0,
        dataBytes: span ? dataBytesOf(span, this.blockBytes) : 0,
        jsonBytes,
      };
      if (!this.hasRoomFor(more)) {
        yield this.cut(this.shard.stratum);
        spans = undefined;
      }
      if (!spans) this.shard.tasks.push({ ...task, spans: (spans = []) });
      if (span) spans.push(span);
      for (const name of ['items', 'blocks', 'dataBytes', 'jsonBytes'] as const) this.load[name] += more[name];
    }
  }

  cut(nextStratum: number): ProofShard {
    const full = this.shard;
    this.shard = { stratum: nextStratum, tasks: [], tally: new Tally() };
    this.load = { items: 0, blocks: 0, dataBytes: 0, jsonBytes: 0 };
    return full;
  }

  private hasRoomFor(more: Batcher['load']): boolean {
    const { items, blocks, dataBytes, jsonBytes } = this.load;
    const share = this.hasShortCalls ? SHORT_CALL_SHARE : 1;
    return (
      items + more.items <= share * MAX_SPANS_PER_CALL &&
      blocks + more.blocks <= share * MAX_BLOCKS_PER_CALL &&
      dataBytes + more.dataBytes <= share * MAX_DATA_BYTES_PER_CALL &&
      jsonBytes + more.jsonBytes <= MAX_SHARD_JSON_BYTES
    );
  }
}
