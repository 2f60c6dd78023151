/** Writes a stream to a cloud. A stream cannot be replayed, so one part is held, and each request is retried alone. */
import { copyInto, MiB } from '../base/bytes';
import { SafeAuditError } from '../base/errors';
import type { Driver, Part, PartWriter } from './driver';
import { changed } from './failures';
import { childLocation } from './location';
import type { ObjectInfo, UploadOptions } from './store';

const MIN_PART_BYTES = 8 * MiB;
/** S3's limit, which is the lowest. */
const MAX_PARTS = 10_000;

/** The same chunks, failing as soon as they cannot add up to `sizeBytes`. */
export async function* ofSize(
  chunks: AsyncIterable<Uint8Array>,
  sizeBytes: number,
  subject: string,
): AsyncIterable<Uint8Array> {
  let seenBytes = 0;
  for await (const chunk of chunks) {
    seenBytes += chunk.length;
    if (seenBytes > sizeBytes) break;
    yield chunk;
  }
  if (seenBytes !== sizeBytes) {
    const problem = `its source has ${seenBytes > sizeBytes ? 'more' : 'fewer'} than the ${sizeBytes} bytes announced`;
    throw new SafeAuditError('usage', `${subject} was not written: ${problem}. Check that the source is not changing.`);
  }
}

export async function uploadInParts(
  driver: Driver,
  retry: <T>(attempt: () => Promise<T>) => Promise<T>,
  key: string,
  chunks: AsyncIterable<Uint8Array>,
  { sizeBytes, ifAbsent = false }: UploadOptions,
): Promise<ObjectInfo> {
  const subject = childLocation(driver.location, key);
  const partBytes = Math.max(MIN_PART_BYTES, Math.ceil(sizeBytes / MAX_PARTS / MiB) * MiB);
  const buffer = new Uint8Array(Math.min(sizeBytes, partBytes));
  let index = 0;
  let filledBytes = 0;
  const heldPart = (): Part => ({ bytes: buffer.subarray(0, filledBytes), index, offset: index * partBytes });

  let writer: PartWriter | undefined;
  let written: string;
  try {
    for await (const chunk of ofSize(chunks, sizeBytes, subject)) {
      for (let rest = chunk; rest.length > 0;) {
        // A full part waits for the next byte, so the last one is sent only after the source has ended well.
        if (filledBytes === partBytes) {
          const started = (writer ??= await retry(() => driver.startParts(key, ifAbsent)));
          await retry(() => started.add(heldPart()));
          index++;
          filledBytes = 0;
        }
        const taken = rest.subarray(0, partBytes - filledBytes);
        copyInto(buffer, filledBytes, taken);
        filledBytes += taken.length;
        rest = rest.subarray(taken.length);
      }
    }
    written = await retry(() => writer?.commit(heldPart()) ?? driver.write(key, buffer, ifAbsent));
  } catch (error) {
    // The first failure is the one to report.
    await retry(async () => writer?.abort()).catch(() => undefined);
    throw error;
  }

  const info = await retry(() => driver.stat(key));
  if (info.version.split('@')[0] !== written) throw changed(subject);
  return info;
}
