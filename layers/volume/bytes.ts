/** Reading and writing a volume at byte offsets. */
import { copyInto, GiB } from '../base/bytes';
import { SafeAuditError } from '../base/errors';
import { chunksOf } from '../base/lists';
import { formatBytes } from '../base/text';
import { DATA_SECTOR_BYTES } from '../crypto/blocks';
import { itemsOf } from '../crypto/layout';
import { SCALAR_BYTES } from '../crypto/scalars';
import { blocksIn } from './layout';
import type { Author, Version } from './log';
import type { Owner } from './owner';
import { BLANK } from './records';
import { readRun } from './run-reader';

const MAX_READ_BYTES = 2 * GiB;

export interface VolumeWrite {
  readonly offset: number;
  readonly bytes: Uint8Array;
}

export function requireCount(value: number, what: string): void {
  if (Number.isSafeInteger(value) && value >= 0) return;
  throw new SafeAuditError('usage', `${what} cannot be ${String(value)}. Give a whole number of bytes, 0 or more.`);
}

function* indexesOver(offset: number, length: number, payloadBytes: number): Generator<number> {
  for (let index = Math.floor(offset / payloadBytes); length > 0 && index * payloadBytes < offset + length; index++)
    yield index;
}

/** Copies whatever part of `source` overlaps `target`, given where each lies in the volume. */
function overlay(target: Uint8Array, targetOffset: number, source: Uint8Array, sourceOffset: number): void {
  const start = Math.max(targetOffset, sourceOffset);
  const end = Math.min(targetOffset + target.length, sourceOffset + source.length);
  if (start < end) copyInto(target, start - targetOffset, source.subarray(start - sourceOffset, end - sourceOffset));
}

/** Leaves out the blocks that no run holds. Returns the keys of the runs in which it met damage. */
export async function readBlocks(
  owner: Owner,
  { layout }: Version,
  indexes: Iterable<number>,
  use: (index: number, payload: Buffer) => void | Promise<void>,
): Promise<string[]> {
  const damaged: string[] = [];
  for (const selection of layout.select(indexes)) {
    const { records, entry } = selection.run;
    if (await readRun(owner, selection, (slot, payload) => use(records.indexAt(slot), payload)))
      damaged.push(entry.key);
  }
  return damaged;
}

/** Cut at the end of the volume. */
export async function readBytes(owner: Owner, version: Version, offset: number, length: number): Promise<Buffer> {
  const { payloadBytes } = owner.shape;
  const sizeBytes = Math.max(0, Math.min(length, version.sizeBytes - offset));
  if (sizeBytes > MAX_READ_BYTES)
    throw new SafeAuditError(
      'usage',
      `One read gives at most ${formatBytes(MAX_READ_BYTES)}. Read in parts, or pull the volume to a file.`,
    );
  const bytes = Buffer.alloc(sizeBytes);
  await readBlocks(owner, version, indexesOver(offset, bytes.length, payloadBytes), (index, payload) =>
    overlay(bytes, offset, payload, index * payloadBytes),
  );
  return bytes;
}

/** Of whole payloads that lie back to back in shared memory, or in an array of their own. */
export async function checksumsOf({ engine, secret, shape }: Owner, data: Uint8Array): Promise<Uint8Array[]> {
  const sizeBytes = shape.payloadBytes;
  const offsets = Array.from({ length: data.length / sizeBytes }, (_, i) => i * sizeBytes);
  const packed = await engine.pool.run('checksums', secret, { data, offsets, sizeBytes }, DATA_SECTOR_BYTES);
  return itemsOf(packed, SCALAR_BYTES);
}

/** Applies the writes in order, and then sets the size. Without a size, the volume grows to hold them. */
export function authorOf(owner: Owner, writes: readonly VolumeWrite[], wantedBytes?: number): Author {
  const { shape } = owner;
  const { payloadBytes } = shape;
  const end = writes.reduce((last, { offset, bytes }) => Math.max(last, bytes.length && offset + bytes.length), 0);
  shape.requireFits(Math.max(end, wantedBytes ?? 0));

  return async (draft, base) => {
    const sizeBytes = wantedBytes ?? Math.max(base.sizeBytes, end);
    const blocks = blocksIn(sizeBytes, shape);
    const touched = new Map<number, VolumeWrite[]>();
    // The bytes past the end must be zeros, as growing brings them back.
    if (sizeBytes < base.sizeBytes && sizeBytes < blocks * payloadBytes) touched.set(blocks - 1, []);
    if (!base.layout.find(0)) touched.set(0, []);
    for (const write of writes) {
      for (const index of indexesOver(write.offset, write.bytes.length, payloadBytes))
        if (index < blocks && !touched.get(index)?.push(write)) touched.set(index, [write]);
    }
    const needsOld = (index: number): boolean =>
      index < base.layout.blocks &&
      !touched
        .get(index)!
        .some(
          ({ offset, bytes }) => offset <= index * payloadBytes && offset + bytes.length >= (index + 1) * payloadBytes,
        );

    const indexes = [...touched.keys()].sort((a, b) => a - b);
    for (const some of chunksOf(indexes, shape.blocksPerRead)) {
      const data = new Uint8Array(some.length * payloadBytes);
      const payloads = new Map(itemsOf(data, payloadBytes).map((payload, i) => [some[i]!, payload]));
      await readBlocks(owner, base, some.filter(needsOld), (index, old) => copyInto(payloads.get(index)!, 0, old));
      for (const [index, payload] of payloads) {
        for (const { offset, bytes } of touched.get(index)!) overlay(payload, index * payloadBytes, bytes, offset);
        payload.fill(0, sizeBytes - index * payloadBytes);
      }
      const checksums = await checksumsOf(owner, data);
      for (const [i, index] of some.entries()) await draft.write(index, payloads.get(index)!, checksums[i]!);
    }
    // What the volume held there before it shrank must not show again.
    for (let index = base.layout.blocks; index < blocks; index++)
      if (!touched.has(index)) await draft.write(index, new Uint8Array(), BLANK);
    return sizeBytes;
  };
}
