/** Drawing blocks uniformly, and remembering the draw until it has been answered for. */
import { randomInt } from 'node:crypto';
import pMap from 'p-map';
import { z } from 'zod';
import { countSchema, decodeJson, encodeJson, FORMAT, formatSchema } from '../../base/codec';
import { SafeAuditError } from '../../base/errors';
import type { KeyRange } from '../../base/keys';
import { MAX_PAGE_BYTES, MAX_SAMPLE_BLOCKS } from '../../base/limits';
import { countOf, type Run } from '../../base/runs';
import { type Entry, entryIdSchema } from '../../catalog/catalog';
import { keySchema } from '../../catalog/pages';
import type { Tree } from '../../catalog/tree';
import { blockCount } from '../../crypto/blocks';
import { withPrefix } from '../../storage/prefixed';
import { ifFound, type Store } from '../../storage/store';

const REDRAW_ROUNDS = 8;
const LOOKUPS_IN_FLIGHT = 8;

const drawSchema = z.strictObject({ key: keySchema, entryId: entryIdSchema, block: countSchema });
export type Draw = z.infer<typeof drawSchema>;
export type Landing = Draw & { readonly entry: Entry };
const drawFileSchema = z.strictObject({ format: formatSchema, draws: z.array(drawSchema) });

/** The fewest blocks that find this share of damage with this probability. */
export function sampleSize(confidence: number, damage: number): number {
  const blocks = Math.max(1, Math.ceil(Math.log1p(-confidence) / Math.log1p(-damage)));
  if (blocks <= MAX_SAMPLE_BLOCKS) return blocks;
  throw new SafeAuditError(
    'usage',
    `That confidence and damage need a sample of more than ${MAX_SAMPLE_BLOCKS} blocks. Ask for less, or use --full.`,
  );
}

export function confidenceOf(sampledBlocks: number, damage: number): number {
  return 1 - (1 - damage) ** sampledBlocks;
}

/** The positions, among all blocks, of those in a range of keys. */
export async function positionsOf(entries: Tree<Entry>, { after, through }: KeyRange): Promise<Run> {
  return [
    after === undefined ? 0 : await entries.blocksThrough(after),
    through === undefined ? entries.totals.blocks : await entries.blocksThrough(through),
  ];
}

/** Up to `count` ascending positions that are not in `taken`, to which they are added. */
function drawPositions([start, end]: Run, count: number, taken = new Set<number>()): number[] {
  const drawn: number[] = [];
  while (drawn.length < count && taken.size < end - start) {
    const position = randomInt(start, end);
    if (!taken.has(position)) drawn.push(position);
    taken.add(position);
  }
  return drawn.sort((a, b) => a - b);
}

export interface Population {
  readonly entries: Tree<Entry>;
  readonly range: KeyRange;
  readonly blockBytes: number;
  readonly isEligible: (entry: Entry) => boolean;
}

/** Distinct blocks of eligible entries. Reads only the pages it lands on, unless few entries are eligible. */
export async function drawSample(population: Population, count: number): Promise<Landing[]> {
  const { entries, range, isEligible } = population;
  const positions = await positionsOf(entries, range);
  const taken = new Set<number>();
  const draws: Landing[] = [];
  for (let round = 0; round < REDRAW_ROUNDS; round++) {
    const landings = await pMap(drawPositions(positions, count - draws.length, taken), (at) => entries.blockAt(at), {
      concurrency: LOOKUPS_IN_FLIGHT,
    });
    for (const { entry, block } of landings)
      if (isEligible(entry)) draws.push({ key: entry.key, entryId: entry.id, block, entry });
    if (draws.length === count || taken.size === countOf([positions])) return draws;
  }
  return drawByScanning(population, count);
}

async function drawByScanning(
  { entries, range, blockBytes, isEligible }: Population,
  count: number,
): Promise<Landing[]> {
  const weigh = (entry: Entry): number => (isEligible(entry) ? blockCount(entry.sizeBytes, blockBytes) : 0);
  let eligibleBlocks = 0;
  for await (const entry of entries.scan(range)) eligibleBlocks += weigh(entry);
  const positions = drawPositions([0, eligibleBlocks], count);
  const draws: Landing[] = [];
  let start = 0;
  for await (const entry of entries.scan(range)) {
    const end = start + weigh(entry);
    while ((positions[draws.length] ?? end) < end) {
      draws.push({ key: entry.key, entryId: entry.id, block: positions[draws.length]! - start, entry });
    }
    start = end;
  }
  return draws;
}

/** A sample is stored before the prover sees it, so that outlasting the auditor wins no redraw. */
export class DrawFiles {
  private readonly store: Store;

  constructor(datasetStore: Store) {
    this.store = withPrefix(datasetStore, 'ledger/draws/');
  }

  async save(runId: string, landings: readonly Draw[]): Promise<void> {
    const draws = landings.map(({ key, entryId, block }) => ({ key, entryId, block }));
    await this.store.put(`${runId}.json`, encodeJson({ format: FORMAT, draws }));
  }

  async names(): Promise<string[]> {
    const names: string[] = [];
    for await (const { key } of this.store.list()) if (/^[\w-]+\.json$/.test(key)) names.push(key);
    return names;
  }

  async load(names: readonly string[]): Promise<Draw[]> {
    const loadOne = async (name: string): Promise<Draw[]> => {
      // Another audit may have finished with the file meanwhile.
      const bytes = await ifFound(this.store.get(name, 16 * MAX_PAGE_BYTES));
      const what = `The stored sample ${name} in ${this.store.location}`;
      return bytes ? decodeJson(bytes, drawFileSchema, what, 'Delete it, and audit with --full.').draws : [];
    };
    return (await pMap(names, loadOne, { concurrency: LOOKUPS_IN_FLIGHT })).flat();
  }

  async remove(names: readonly string[]): Promise<void> {
    await pMap(names, (name) => this.store.delete(name), { concurrency: LOOKUPS_IN_FLIGHT });
  }
}
