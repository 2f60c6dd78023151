/** Fetches the records of challenged blocks from their packs, in few requests, and checks the owner's signatures. */
import pMap from 'p-map';
import { KiB, MiB, sha256Hex } from '../../base/bytes';
import { groupBy } from '../../base/lists';
import { blockCount } from '../../crypto/blocks';
import type { Pool } from '../../crypto/pool';
import { failedWith, StoreError, type StoreReader } from '../../storage/store';
import { headerOf, SECTION_HEADER_BYTES, type SectionHeader, type TagLayout } from '../tag-store';
import type { Span } from './prover';

/** Fetching this much that is not needed is cheaper than another request. */
const MAX_GAP_BYTES = 64 * KiB;
const MAX_READ_BYTES = 2 * MiB;
const READS_IN_FLIGHT = 16;

/** A span's records, the error that kept them from being read, or the verdict that they are not the owner's. */
export type SpanRecords = Uint8Array | StoreError | 'not-as-signed';

interface Wanted {
  readonly start: number;
  readonly end: number;
  receive(bytes: Uint8Array | StoreError): void;
}

interface Fetch {
  readonly packKey: string;
  readonly start: number;
  end: number;
  readonly wanted: Wanted[];
}

export interface RecordSource {
  readonly tags: StoreReader;
  readonly layout: TagLayout;
  readonly pool: Pool;
}

/** What has been read so far. None of it counts until the headers' signatures are checked. */
interface Found {
  readonly loaded: Map<Span, SpanRecords>;
  readonly headers: { label: Span; header: SectionHeader; spans: readonly Span[] }[];
}

/** With `whole`, all of each segment's records are checked against the signed digest; else only those fully asked for. */
export async function loadRecords(
  source: RecordSource,
  spans: readonly Span[],
  whole: boolean,
): Promise<Map<Span, SpanRecords>> {
  const found: Found = { loaded: new Map(), headers: [] };
  const fetches = [...groupBy(spans, (span) => span.pack)].flatMap(([pack, inPack]) => {
    // Grouping by the whole label means that no span rides on the signature checked for another.
    const sections = groupBy(inPack, (s) => JSON.stringify([s.segment, s.key, s.offset, s.sizeBytes, s.packOffset]));
    const wanted = [...sections.values()].flatMap((section) => wantedFor(source, section, whole, found));
    return coalesce(source.layout.packKey(pack), wanted);
  });
  await pMap(fetches, (fetch) => run(source.tags, fetch), { concurrency: READS_IN_FLIGHT });
  // With small objects the signatures are a large share of the work, so they go to the threads together.
  const areSigned = await source.layout.areSigned(source.pool, found.headers);
  for (const [i, header] of found.headers.entries())
    if (!areSigned[i]) for (const span of header.spans) found.loaded.set(span, 'not-as-signed');
  return found.loaded;
}

function wantedFor({ layout }: RecordSource, spans: Span[], whole: boolean, { loaded, headers }: Found): Wanted[] {
  const label = spans[0]!;
  const blocks = blockCount(label.sizeBytes, layout.blockBytes);
  const recordAt = (block: number): number => SECTION_HEADER_BYTES + block * layout.recordBytes;
  const want = (start: number, end: number, use: (bytes: Uint8Array) => void): Wanted => ({
    start: label.packOffset + start,
    end: label.packOffset + end,
    receive: (bytes) => (bytes instanceof StoreError ? refuse(bytes) : use(bytes)),
  });
  const refuse = (reason: SpanRecords): void => spans.forEach((span) => loaded.set(span, reason));
  // Copies, so that the fetched buffer is not kept; a refusal that came first stands.
  const keep = (span: Span, bytes: Uint8Array): void => void (loaded.has(span) || loaded.set(span, bytes.slice()));

  if (whole || label.count === blocks) {
    return [
      want(0, recordAt(blocks), (section) => {
        const header = headerOf(section);
        headers.push({ label, header, spans });
        if (header.digest !== sha256Hex(section.subarray(recordAt(0)))) refuse('not-as-signed');
        for (const span of spans) keep(span, section.subarray(recordAt(span.first), recordAt(span.first + span.count)));
      }),
    ];
  }
  return [
    want(0, SECTION_HEADER_BYTES, (bytes) => headers.push({ label, header: headerOf(bytes), spans })),
    ...spans.map((span) => want(recordAt(span.first), recordAt(span.first + span.count), (bytes) => keep(span, bytes))),
  ];
}

function coalesce(packKey: string, wanted: Wanted[]): Fetch[] {
  const fetches: Fetch[] = [];
  for (const next of wanted.sort((a, b) => a.start - b.start)) {
    const last = fetches.at(-1);
    if (last && next.start - last.end <= MAX_GAP_BYTES && next.end - last.start <= MAX_READ_BYTES) {
      last.end = Math.max(last.end, next.end);
      last.wanted.push(next);
    } else {
      fetches.push({ packKey, start: next.start, end: next.end, wanted: [next] });
    }
  }
  return fetches;
}

async function run(tags: StoreReader, { packKey, start, end, wanted }: Fetch): Promise<void> {
  const bytes = new Uint8Array(end - start);
  try {
    await tags.read(packKey, bytes, { offset: start });
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    if (!failedWith(error, 'too-short') || wanted.length === 1) return wanted.forEach((each) => each.receive(error));
    // A pack that was cut short still holds its first sections.
    const middle = wanted.length >> 1;
    for (const half of [wanted.slice(0, middle), wanted.slice(middle)]) {
      for (const fetch of coalesce(packKey, half)) await run(tags, fetch);
    }
    return;
  }
  for (const each of wanted) each.receive(bytes.subarray(each.start - start, each.end - start));
}
