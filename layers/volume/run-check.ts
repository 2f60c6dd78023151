/** Whether the store holds all of a run, just as its records say. */
import { Inquiry } from '../audit/auditor/inquiry';
import { spansOf } from '../audit/auditor/task';
import type { Extent, Part } from '../audit/block-reader';
import { verifierOf } from '../audit/schemes';
import { SafeAuditError } from '../base/errors';
import { sumOf } from '../base/lists';
import { upTo } from '../base/runs';
import type { Entry } from '../catalog/catalog';
import { SCALAR_BYTES } from '../crypto/scalars';
import { failedWith, type StoreError } from '../storage/store';
import type { Owner } from './owner';

/** Challenges every block, and with `careful` also their stored hashes. Throws if the prover leaves the question open. */
export async function proves(owner: Owner, entry: Entry, careful: boolean): Promise<boolean> {
  const { prover, engine, books, shape } = owner;
  const { blockBytes } = shape;
  const blocks = entry.sizeBytes / blockBytes;
  const spans = spansOf(entry, upTo(blocks), blockBytes);
  const verifier = verifierOf(engine, 'public', books.home.identity, undefined)!;
  const pay = (): Promise<boolean> => Promise.resolve(true);
  // One bad block settles the question, so there is no search for the others.
  const inquiry = new Inquiry({ prover, scheme: 'public', verifier, blockBytes, searchProofs: 0, pay });
  await (careful ? inquiry.settle([], spans) : inquiry.settle(spans));
  if (sumOf(inquiry.proved, (span) => span.count) === blocks) return true;
  if (inquiry.damaged.length > 0) return false;
  const obstacle = inquiry.obstacles.get(entry.key) ?? inquiry.cutShort;
  throw new SafeAuditError(
    'unavailable',
    `Cannot prove ${entry.key}, so nothing was committed: ${obstacle?.detail ?? obstacle?.reason ?? 'no reason was given'}`,
  );
}

/** Reads every block, and compares its value at the secret point with `values`, which are packed. */
export async function readsBack(
  owner: Owner,
  { key, sizeBytes, segments }: Entry,
  values: Uint8Array,
): Promise<boolean> {
  const { reader, data, engine, secret, shape } = owner;
  const { blockBytes } = shape;
  const count = sizeBytes / blockBytes;
  let soundBlocks = 0;
  let obstacle: StoreError | undefined;
  const compare = async (buffer: Uint8Array, part: Part<Extent>): Promise<void> => {
    const offsets = Array.from({ length: part.count }, (_, i) => part.bufferOffset + i * blockBytes);
    const pieces = { data: buffer, offsets, sizeBytes: blockBytes };
    const found = await engine.pool.run('checksums', secret, pieces, SCALAR_BYTES);
    const expected = values.subarray(part.first * SCALAR_BYTES, (part.first + part.count) * SCALAR_BYTES);
    if (Buffer.compare(found, expected) === 0) soundBlocks += part.count;
  };
  await reader.read(data, [{ segment: segments[0]!.id, first: 0, count, key, offset: 0, sizeBytes }], blockBytes, {
    async loaded(buffer, parts) {
      for (const part of parts) await compare(buffer, part);
    },
    failed(_part, error) {
      if (!failedWith(error, 'not-found') && !failedWith(error, 'too-short')) obstacle = error;
    },
  });
  if (obstacle) throw obstacle;
  return soundBlocks === count;
}
