/** Packs are immutable objects that hold encrypted nodes end to end. No node is handed out unchecked. */
import { LRUCache } from 'lru-cache';
import { pMapIterable } from 'p-map';
import { MiB, randomHex, sha256Hex } from '../base/bytes';
import { SafeAuditError } from '../base/errors';
import { failedWith, type Store } from '../storage/store';
import type { Cipher } from './cipher';
import { decodeNode, encodeChildren, matches, measureOf, type Node, type NodeRef, PACK_ID_BYTES } from './node';

const PACKS_PREFIX = 'packs/';
const SEQUENCE_BYTES = 6;
const PACK_KEY = new RegExp(`^${PACKS_PREFIX}([0-9a-f]{${2 * SEQUENCE_BYTES}})[0-9a-f]+\\.pack$`);
const PACK_BYTES = 8 * MiB;
const READ_BYTES = 2 * MiB;
const READS_IN_FLIGHT = 8;
const CACHED_NODES = 1024;
/** Up to here a job's nodes are cached. More are a pass over the whole text, which would only push the others out. */
const FEW_NODES = 64;

function packKey(id: string): string {
  return `${PACKS_PREFIX}${id}.pack`;
}

/** The number of the head that a pack was written for. Undefined for a key that is no pack's. */
export function sequenceOfPack(key: string): number | undefined {
  const hex = PACK_KEY.exec(key)?.[1];
  return hex === undefined ? undefined : parseInt(hex, 16);
}

/** Damage, unless a repack has just replaced the pack. */
export class MissingPackError extends SafeAuditError {}

/** Neighbours in one pack, which one request fetches. */
function runsOf(refs: readonly NodeRef[]): NodeRef[][] {
  const runs: NodeRef[][] = [];
  for (const ref of refs) {
    const run = runs.at(-1);
    const last = run?.at(-1);
    const follows = last?.pack === ref.pack && last.offset + last.storedBytes === ref.offset;
    if (run && follows && ref.offset - run[0]!.offset < READ_BYTES) run.push(ref);
    else runs.push([ref]);
  }
  return runs;
}

export class Packs {
  private readonly cache = new LRUCache<string, Node>({ max: CACHED_NODES });

  constructor(
    private readonly store: Store,
    private readonly cipher: Cipher,
    private readonly newestEpoch: () => number,
  ) {}

  /** Yields one node for each reference, in order. */
  async *load(refs: readonly NodeRef[]): AsyncGenerator<Node> {
    const load = (run: NodeRef[]): Promise<Node[]> => this.loadRun(run, refs.length <= FEW_NODES);
    const runs = runsOf(refs);
    if (runs.length === 1) yield* await load(runs[0]!);
    else for await (const nodes of pMapIterable(runs, load, { concurrency: READS_IN_FLIGHT })) yield* nodes;
  }

  writer(sequence: number, epoch: number): PackWriter {
    return new PackWriter({ store: this.store, cipher: this.cipher, cache: this.cache, sequence, epoch });
  }

  /** So that the next reads show what the store holds. */
  forget(): void {
    this.cache.clear();
  }

  private async loadRun(run: readonly NodeRef[], keep: boolean): Promise<Node[]> {
    let stored: Buffer | undefined;
    const nodes: Node[] = [];
    for (const ref of run) {
      let node = this.cache.get(ref.hash);
      if (!node) {
        stored ??= await this.fetch(run);
        const start = ref.offset - run[0]!.offset;
        node = await this.open(ref, stored.subarray(start, start + ref.storedBytes));
        if (keep) this.cache.set(ref.hash, node);
      }
      if (!matches(node, ref)) throw this.damaged(ref, `has a node of the wrong length at byte ${ref.offset}`);
      nodes.push(node);
    }
    return nodes;
  }

  private async fetch(run: readonly NodeRef[]): Promise<Buffer> {
    const [first, last] = [run[0]!, run.at(-1)!];
    const stored = Buffer.allocUnsafe(last.offset + last.storedBytes - first.offset);
    try {
      await this.store.read(packKey(first.pack), stored, { offset: first.offset });
      return stored;
    } catch (error) {
      if (failedWith(error, 'not-found')) throw this.damaged(first, 'is missing', MissingPackError);
      throw failedWith(error, 'too-short') ? this.damaged(first, 'was cut off') : error;
    }
  }

  private async open(ref: NodeRef, stored: Buffer): Promise<Node> {
    if (sha256Hex(stored) !== ref.hash) throw this.damaged(ref, `was changed near byte ${ref.offset}`);
    const plain = await this.cipher.decrypt('node', this.newestEpoch(), stored);
    const node = plain && decodeNode(plain, ref.height);
    if (!node) throw this.damaged(ref, `has a malformed node at byte ${ref.offset}`);
    return node;
  }

  damaged({ pack }: NodeRef, problem: string, Kind = SafeAuditError): SafeAuditError {
    return new Kind(
      'damaged',
      `The document in ${this.store.location} is damaged: ${packKey(pack)} ${problem}. ` +
        'Its owner can bring that back with "safeaudit restore", or go back to an older text with "safeaudit doc recover".',
    );
  }
}

interface Destination {
  readonly store: Store;
  readonly cipher: Cipher;
  readonly cache: LRUCache<string, Node>;
  readonly sequence: number;
  readonly epoch: number;
}

/** The new nodes of one attempt to commit. Packs are named after the head that they are for, so that a repack can tell which are past use. */
export class PackWriter {
  readonly keys: string[] = [];
  writtenBytes = 0;
  private nodeCount = 0;
  private open?: { readonly id: string; readonly nodes: Buffer[]; sizeBytes: number };

  constructor(private readonly to: Destination) {}

  async add(node: Node): Promise<NodeRef> {
    const { cipher, cache, sequence, epoch } = this.to;
    const isLeaf = Buffer.isBuffer(node);
    const stored = await cipher.encrypt('node', epoch, isLeaf ? node : encodeChildren(node));
    const pack = (this.open ??= {
      id: sequence.toString(16).padStart(2 * SEQUENCE_BYTES, '0') + randomHex(PACK_ID_BYTES - SEQUENCE_BYTES),
      nodes: [],
      sizeBytes: 0,
    });
    const hash = sha256Hex(stored);
    const ref = { hash, pack: pack.id, offset: pack.sizeBytes, storedBytes: stored.length, ...measureOf(node) };
    // A leaf is copied, as it may be a view of a whole text.
    if (this.nodeCount++ < FEW_NODES) cache.set(hash, isLeaf ? Buffer.from(node) : node);
    pack.nodes.push(stored);
    pack.sizeBytes += stored.length;
    if (pack.sizeBytes >= PACK_BYTES) await this.flush();
    return ref;
  }

  async flush(): Promise<void> {
    if (!this.open) return;
    const { id, nodes, sizeBytes } = this.open;
    this.open = undefined;
    await this.to.store.put(packKey(id), Buffer.concat(nodes, sizeBytes));
    this.keys.push(packKey(id));
    this.writtenBytes += sizeBytes;
  }
}
