/** The one prover. It holds no secret, and reads only whole blocks of segments that the owner signed for. */
import pMap from 'p-map';
import { KiB, MiB } from '../../base/bytes';
import { SafeAuditError } from '../../base/errors';
import { isAtMost } from '../../base/keys';
import { MAX_DETAIL_CHARS, MAX_LISTED_PER_CALL } from '../../base/limits';
import type { Identity } from '../../chain/identity';
import { type BlockRange, HASH_BYTES, isScalarBlock, type Scheme, SCHEMES } from '../../crypto/blocks';
import type { Engine } from '../../crypto/engine';
import { SCALAR_BYTES } from '../../crypto/scalars';
import { failedWith, type Listed, StoreError, type StoreFailure, type StoreReader } from '../../storage/store';
import { type BlockReader, type Extent, type Part, rangesOf } from '../block-reader';
import { startProof } from '../schemes';
import { TagLayout } from '../tag-store';
import {
  type Answer,
  type CallOptions,
  dataBytesOf,
  type Fault,
  type Prover,
  type Request,
  type Sighting,
  type Span,
} from './prover';
import { loadRecords, type SpanRecords } from './records';

const MAX_PAGE_JSON_BYTES = 2 * MiB;
/** Past this, faults go without their details, so that the answer stays within the size of a message. */
const MAX_DETAILS_BYTES = 128 * KiB;
const STATS_IN_FLIGHT = 16;
const CHALLENGES_IN_FLIGHT = 8;

const DATA_FAULTS: Partial<Record<StoreFailure, Fault['kind']>> = {
  'not-found': 'missing',
  'too-short': 'corrupt',
  changed: 'changing',
  offline: 'offline',
};
const TAG_FAULTS: Partial<Record<StoreFailure, Fault['kind']>> = {
  'not-found': 'tags-damaged',
  'too-short': 'tags-damaged',
  offline: 'offline',
};

export interface ProverParts {
  readonly identity: Identity;
  readonly datasetName: string;
  /** From the prover's own configuration. A caller that could choose the private scheme could read the data. */
  readonly scheme: Scheme;
  readonly data: StoreReader;
  readonly tags: StoreReader;
  readonly engine: Engine;
  readonly reader: BlockReader;
}

interface RecordedExtent extends Extent {
  readonly records: Uint8Array;
}

/** What one call shares among its challenges. */
interface Call extends CallOptions {
  readonly blockBytes: number;
  readonly careful: boolean;
  readonly records: Map<Span, SpanRecords>;
  detailBytesLeft: number;
}

export class StoreProver implements Prover {
  private readonly powers = new Map<number, Uint8Array>();

  constructor(private readonly parts: ProverParts) {}

  async list({ after, through }: Request<'list'>): Promise<Answer<'list'>> {
    const entries: Listed[] = [];
    let jsonBytes = 0;
    for await (const entry of this.parts.data.list({ after })) {
      if (!isAtMost(entry.key, through)) break;
      entries.push(entry);
      jsonBytes += Buffer.byteLength(JSON.stringify(entry));
      if (entries.length === MAX_LISTED_PER_CALL || jsonBytes > MAX_PAGE_JSON_BYTES) return { entries, more: true };
    }
    return { entries, more: false };
  }

  async stat({ keys }: Request<'stat'>): Promise<Answer<'stat'>> {
    const sight = async (key: string): Promise<Sighting> => {
      try {
        return { state: 'present', object: await this.parts.data.stat(key) };
      } catch (error) {
        if (failedWith(error, 'not-found')) return { state: 'missing' };
        if (!(error instanceof StoreError)) throw error;
        return { state: 'unreachable', detail: error.message.slice(0, MAX_DETAIL_CHARS) };
      }
    };
    return { sightings: await pMap(keys, sight, { concurrency: STATS_IN_FLIGHT }) };
  }

  async prove(
    { blockBytes, scheme, careful, challenges }: Request<'prove'>,
    options?: CallOptions,
  ): Promise<Answer<'prove'>> {
    if (scheme !== this.parts.scheme) {
      throw new SafeAuditError(
        'usage',
        `This prover is set up for the ${this.parts.scheme} scheme. Set "scheme: ${scheme}" for the dataset in its configuration.`,
      );
    }
    const call = await this.startCall(
      challenges.flatMap(({ spans }) => spans),
      blockBytes,
      careful,
      options,
    );
    const limit = { concurrency: CHALLENGES_IN_FLIGHT };
    return { answers: await pMap(challenges, ({ seed, spans }) => this.answer(call, seed, spans), limit) };
  }

  async locate({ blockBytes, spans }: Request<'locate'>, options?: CallOptions): Promise<Answer<'locate'>> {
    return { faults: await this.readBlocks(await this.startCall(spans, blockBytes, true, options), spans) };
  }

  private async startCall(spans: Span[], blockBytes: number, careful: boolean, options?: CallOptions): Promise<Call> {
    const source = { tags: this.parts.tags, layout: this.layoutFor(blockBytes), pool: this.parts.engine.pool };
    const records = await loadRecords(source, spans, careful);
    return { ...options, blockBytes, careful, records, detailBytesLeft: MAX_DETAILS_BYTES };
  }

  private async answer(call: Call, seed: string, spans: Span[]): Promise<Answer<'prove'>['answers'][number]> {
    const { engine, identity, scheme } = this.parts;
    const ranges = spans.map(({ segment, first, count }) => ({ segment, first, count }));
    const proof = startProof(engine, scheme, identity, { seed, ranges }, call.blockBytes);
    const sectorBytes = isScalarBlock(call.blockBytes) ? SCALAR_BYTES : undefined;
    const faults = await this.readBlocks(call, spans, (data, parts) =>
      proof.addBlocks(
        data,
        rangesOf(parts).map((range) => ({ ...range, sectorBytes })),
      ),
    );
    if (faults.length > 0) return { faults };
    const records = Buffer.concat(spans.map((span) => call.records.get(span) as Uint8Array));
    // A tag that is no point: `locate` finds it by its segment's digest.
    if (!(await proof.addTags(records))) return { faults: [] };
    call.signal?.throwIfAborted();
    return { proof: await proof.finish(await this.powersFor(call.blockBytes)) };
  }

  /** Passes blocks to `use` until the first fault, and reads on to find the others. */
  private async readBlocks(
    call: Call,
    spans: readonly Span[],
    use?: (data: Uint8Array, parts: readonly Part<Extent>[]) => Promise<void>,
  ): Promise<Fault[]> {
    const { blockBytes } = call;
    const faults: Fault[] = [];
    const blame = ({ segment, first, count }: BlockRange, kind: Fault['kind'] = 'unreachable', message = ''): void => {
      const detail = message.slice(0, MAX_DETAIL_CHARS);
      call.detailBytesLeft -= detail.length;
      faults.push({ segment, first, count, kind, ...(detail && call.detailBytesLeft > 0 && { detail }) });
    };
    const extents = spans.flatMap((span): RecordedExtent[] => {
      const records = call.records.get(span)!;
      if (records === 'not-as-signed') blame(span, 'tags-damaged');
      else if (records instanceof StoreError) blame(span, TAG_FAULTS[records.failure], records.message);
      else
        return [
          { ...span, records, offset: span.offset + span.first * blockBytes, sizeBytes: dataBytesOf(span, blockBytes) },
        ];
      return [];
    });
    const sink = {
      failed: (part: BlockRange, error: StoreError): void => blame(part, DATA_FAULTS[error.failure], error.message),
      loaded: async (data: Uint8Array, parts: readonly Part<RecordedExtent>[]): Promise<void> => {
        if (call.careful)
          for (const range of await this.alteredBlocks(data, parts, blockBytes)) blame(range, 'corrupt');
        if (faults.length === 0) await use?.(data, parts);
        for (const part of parts) call.onRead?.(part.sizeBytes);
      },
    };
    await this.parts.reader.read(this.parts.data, extents, blockBytes, sink, call.signal);
    return faults;
  }

  private async alteredBlocks(
    data: Uint8Array,
    parts: readonly Part<RecordedExtent>[],
    blockBytes: number,
  ): Promise<BlockRange[]> {
    const hashes = await this.parts.engine.hashBlocks(data, rangesOf(parts), blockBytes);
    const altered: { segment: string; first: number; count: number }[] = [];
    let hashAt = 0;
    for (const { extent, segment, first, count } of parts) {
      for (let block = first; block < first + count; block++, hashAt += HASH_BYTES) {
        const storedAt = (block - extent.first + 1) * SCHEMES[this.parts.scheme].recordBytes - HASH_BYTES;
        const stored = extent.records.subarray(storedAt, storedAt + HASH_BYTES);
        if (Buffer.compare(stored, hashes.subarray(hashAt, hashAt + HASH_BYTES)) === 0) continue;
        const last = altered.at(-1);
        if (last?.segment === segment && last.first + last.count === block) last.count++;
        else altered.push({ segment, first: block, count: 1 });
      }
    }
    return altered;
  }

  private async powersFor(blockBytes: number): Promise<Uint8Array> {
    if (!this.powers.has(blockBytes))
      this.powers.set(blockBytes, await this.layoutFor(blockBytes).getPowers(this.parts.tags));
    return this.powers.get(blockBytes)!;
  }

  private layoutFor(blockBytes: number): TagLayout {
    return new TagLayout(this.parts.identity, this.parts.datasetName, blockBytes, this.parts.scheme);
  }
}
