/**
 * A plan or a result as the home holds it: lines of JSON, gzipped.
 *
 * The first line is the value with its long lists emptied, and each later one a slice of such a list. With long keys a
 * result has 60 MB of text, which the auditor has no room to hold whole, as bytes and as a string, beside the value.
 */
import { createGunzip, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { countSchema, decodeJson, FORMAT, formatSchema } from '../../../base/codec';
import { SafeAuditError } from '../../../base/errors';

const ITEMS_PER_LINE = 256;

// The values were written minutes earlier, by this code, where only its own role can write.
const firstLineSchema = z.object({ format: formatSchema, value: z.unknown(), slices: countSchema.default(0) });

type Slice = [path: string[], items: unknown[]];

/** Looks through objects only: what lies in a list is small. */
function withoutLongLists(value: unknown, path: string[], slices: Slice[]): unknown {
  if (Array.isArray(value)) {
    if (value.length <= ITEMS_PER_LINE) return value;
    for (let at = 0; at < value.length; at += ITEMS_PER_LINE) slices.push([path, value.slice(at, at + ITEMS_PER_LINE)]);
    return [];
  }
  if (typeof value !== 'object' || value === null || 'toJSON' in value) return value;
  return Object.fromEntries(
    Object.entries(value).map(([field, each]) => [field, withoutLongLists(each, [...path, field], slices)]),
  );
}

export function packRunFile(value: unknown): Buffer {
  const slices: Slice[] = [];
  const emptied = withoutLongLists(value, [], slices);
  const first = { format: FORMAT, value: emptied, slices: slices.length };
  // Gzip's members, joined, are one file.
  return Buffer.concat(
    [first, ...slices].map((line, i) => gzipSync((i > 0 ? '\n' : '') + JSON.stringify(line), { level: 1 })),
  );
}

/** `node:readline` would also end a line at U+2028, which a key may hold. */
async function* linesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let begun: Buffer[] = [];
  for await (let chunk of chunks) {
    for (let end; (end = chunk.indexOf('\n')) >= 0; chunk = chunk.subarray(end + 1), begun = [])
      yield Buffer.concat([...begun, chunk.subarray(0, end)]);
    begun.push(chunk);
  }
  yield Buffer.concat(begun);
}

/** `what` names the file in errors. */
export async function unpackRunFile(bytes: Uint8Array, what: string): Promise<unknown> {
  const lines = linesOf(createGunzip().end(bytes));
  const { value, slices } = decodeJson((await lines.next()).value as Buffer, firstLineSchema, what);
  let found = 0;
  for await (const line of lines) {
    const [path, items] = JSON.parse(line.toString()) as Slice;
    const list = path.reduce((holder, field) => (holder as Record<string, unknown>)[field], value);
    (list as unknown[]).push(...items);
    found++;
  }
  if (found === slices) return value;
  throw new SafeAuditError('unavailable', `${what} is cut short. Start a new run.`);
}
