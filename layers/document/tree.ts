/**
 * One version of a text, as a B-tree whose references count the characters below them.
 *
 * A leaf does not know its position, so an edit rewrites the leaves at its two ends and the paths above them. Order,
 * length and content all follow from the root's hash.
 */
import { sumOf } from '../base/lists';
import { type Change, partsOf, type Range } from './change';
import { MAX_CHILDREN, MIN_LEAF_BYTES, type Node, type NodeRef } from './node';
import type { Packs, PackWriter } from './packs';
import { bytesOfChars, charsInBytes, requireFits } from './text';
import { type Piece, piecesIn, TreeBuilder } from './tree-builder';

export type OnProgress = (doneBytes: number, totalBytes: number) => void;

function isRef(piece: Piece): piece is NodeRef {
  return !Buffer.isBuffer(piece);
}

function bytesIn(pieces: readonly Piece[]): number {
  return sumOf(pieces, (piece) => (isRef(piece) ? piece.bytes : piece.length));
}

function charsOf(piece: Piece): number {
  return isRef(piece) ? piece.chars : charsInBytes(piece);
}

export class TextTree {
  constructor(
    private readonly packs: Packs,
    readonly root: NodeRef | null,
  ) {}

  get chars(): number {
    return this.root?.chars ?? 0;
  }

  get bytes(): number {
    return this.root?.bytes ?? 0;
  }

  /** One buffer for each range. The ranges are in order, and do not overlap. */
  async read(ranges: readonly Range[], onProgress?: OnProgress): Promise<Buffer[]> {
    const selected = await this.select(ranges, false);
    let pieces = selected.flat();
    const isInner = (piece: Piece): boolean => isRef(piece) && piece.height > 0;
    while (pieces.some(isInner)) pieces = await this.open(pieces, pieces.map(isInner));

    const text = Buffer.allocUnsafe(bytesIn(pieces));
    const leaves = this.packs.load(pieces.filter(isRef));
    let filled = 0;
    for (const piece of pieces) {
      filled += (isRef(piece) ? ((await leaves.next()).value as Buffer) : piece).copy(text, filled);
      onProgress?.(filled, text.length);
    }
    let start = 0;
    return selected.map((each) => text.subarray(start, (start += bytesIn(each))));
  }

  async readAll(onProgress?: OnProgress): Promise<Buffer> {
    return (await this.read([{ at: 0, chars: this.chars }], onProgress))[0]!;
  }

  /** The text as it would be after a change. Reads only what the change keeps. */
  async textAfter(change: Change): Promise<string> {
    const parts = partsOf(change, this.chars);
    const kept = (await this.read(parts.filter((part) => typeof part !== 'string'))).values();
    return parts.map((part) => (typeof part === 'string' ? part : kept.next().value!.toString())).join('');
  }

  async edit(change: Change, writer: PackWriter): Promise<TextTree> {
    const parts = partsOf(change, this.chars);
    const ranges = parts.filter((part) => typeof part !== 'string');
    const kept = (await this.select(ranges, typeof parts.at(-1) === 'string')).values();
    const pieces = parts.flatMap((part) => (typeof part === 'string' ? Buffer.from(part) : kept.next().value!));
    return TextTree.build(this.packs, writer, pieces);
  }

  static async build(packs: Packs, writer: PackWriter, pieces: Piece[], onProgress?: OnProgress): Promise<TextTree> {
    const totalBytes = bytesIn(pieces);
    requireFits(totalBytes);
    let doneBytes = 0;
    const builder = new TreeBuilder(packs, writer, (sizeBytes) => onProgress?.((doneBytes += sizeBytes), totalBytes));
    for (const piece of pieces) await builder.add(piece);
    return new TextTree(packs, await builder.finish());
  }

  /**
   * Each range as the fewest whole subtrees, with text at its ends. `toAppend` also opens the path to the end of the
   * last range, because the last nodes of a tree may be too small to have others after them.
   */
  private async select(ranges: readonly Range[], toAppend: boolean): Promise<Piece[][]> {
    const cuts = ranges.flatMap(({ at, chars }) => [at, at + chars]);
    if (toAppend && cuts.length > 0) cuts.splice(-1, 0, cuts.at(-1)! - 0.5);
    const pieces = (await this.openAt(cuts)).values();

    let [piece, position] = [pieces.next().value, 0];
    const takeUntil = (end: number): Piece[] => {
      const taken: Piece[] = [];
      while (piece && position < end) {
        if (isRef(piece)) {
          taken.push(piece);
          position += piece.chars;
          piece = pieces.next().value;
        } else {
          const part = piece.subarray(0, bytesOfChars(piece, end - position));
          taken.push(part);
          position += charsInBytes(part);
          piece = part.length < piece.length ? piece.subarray(part.length) : pieces.next().value;
        }
      }
      return taken;
    };
    return ranges.map(({ at, chars }) => {
      takeUntil(at);
      return takeUntil(at + chars);
    });
  }

  /** The whole text, as pieces of which no subtree has a cut inside it. Each level is fetched at once. */
  private async openAt(cuts: readonly number[]): Promise<Piece[]> {
    let pieces: Piece[] = this.root ? [this.root] : [];
    for (;;) {
      let [end, next] = [0, 0];
      const isCut = pieces.map((piece) => {
        while (next < cuts.length && cuts[next]! <= end) next++;
        end += charsOf(piece);
        return isRef(piece) && next < cuts.length && cuts[next]! < end;
      });
      if (!isCut.includes(true)) return pieces;
      pieces = await this.open(pieces, isCut);
    }
  }

  /** Replaces the chosen subtrees by what their top nodes hold. */
  private async open(pieces: readonly Piece[], chosen: readonly boolean[]): Promise<Piece[]> {
    const nodes = this.packs.load(pieces.filter((piece, i): piece is NodeRef => chosen[i]!));
    const opened: Piece[] = [];
    // A member could otherwise make one tiny leaf stand for millions. The limit is twice what an honest tree has.
    let spareRefs = MAX_CHILDREN + (2 * this.bytes) / MIN_LEAF_BYTES;
    for (const [i, piece] of pieces.entries()) {
      const parts = chosen[i] ? piecesIn((await nodes.next()).value as Node) : [piece];
      if (isRef(parts[0]!) && (spareRefs -= parts.length) < 0)
        throw this.packs.damaged(this.root!, 'has a tree with more nodes than its text can fill');
      opened.push(...parts);
    }
    return opened;
  }
}
