/** Checks that a cloud's answer is an answer to what was asked. `subject` is the URL, for messages. */
import { copyInto } from '../base/bytes';
import { tooLarge, tooShort } from './failures';
import { cloudOf } from './location';
import type { Tally } from './metering';
import { StoreError } from './store';

/** A run of deleted objects lists as empty pages, but not for ever. */
const MAX_EMPTY_PAGES = 100_000;
const SERVICES = { local: 'a folder', aws: 'S3-compatible', gcp: 'Cloud Storage', azure: 'Azure Blob Storage' };

export function badAnswer(subject: string, problem: string): StoreError {
  const service = SERVICES[cloudOf(subject)];
  return new StoreError('unreachable', `The service behind ${subject} ${problem}. Check that it is ${service}.`);
}

/** Listings and headers quote an ETag differently. */
export function bareTag(entityTag: string | undefined): string {
  return entityTag?.replace(/^W\/|"/g, '') ?? '';
}

export interface Page<Item> {
  readonly items: readonly Item[];
  /** Asks for the next page. Only its absence ends a listing: a page may be empty. */
  readonly token?: string;
}

export async function* pagesOf<Item>(
  subject: string,
  fetchPage: (token: string | undefined) => Promise<Page<Item>>,
  token?: string,
): AsyncIterable<Page<Item>> {
  for (let emptyPages = 0; ;) {
    const page = await fetchPage(token);
    yield page;
    if (page.token === undefined) return;
    emptyPages = page.items.length === 0 ? emptyPages + 1 : 0;
    if (page.token === '' || page.token === token || emptyPages > MAX_EMPTY_PAGES) {
      throw badAnswer(subject, 'cut a listing short and gave no way to go on');
    }
    ({ token } = page);
  }
}

/** Throws unless the body is the bytes from `offset` up to `end`. A whole object will do if that is what they are. */
export function requireRange(
  response: { readonly contentRange?: string; readonly contentLength?: number },
  offset: number,
  end: number,
  subject: string,
): void {
  const { contentRange, contentLength = NaN } = response;
  const [first, last, sizeBytes] =
    contentRange === undefined
      ? [0, contentLength - 1, contentLength]
      : (/^bytes (\d+)-(-?\d+)\/(\d+|\*)$/.exec(contentRange)?.slice(1).map(Number) ?? []);
  if (sizeBytes !== undefined && sizeBytes < end) throw tooShort(subject, end);
  if (first !== offset || last !== end - 1) {
    throw badAnswer(
      subject,
      `answered a request for bytes ${offset}-${end - 1} with ${contentRange ?? 'the whole object'}`,
    );
  }
}

export async function* counted(body: AsyncIterable<Buffer>, tally: Tally): AsyncIterable<Buffer> {
  for await (const chunk of body) {
    tally.bytes += chunk.length;
    yield chunk;
  }
}

export async function fillFrom(body: AsyncIterable<Buffer>, into: Uint8Array, subject: string): Promise<void> {
  let filledBytes = 0;
  for await (const chunk of body) {
    if (filledBytes + chunk.length > into.length) throw badAnswer(subject, 'sent more bytes than it announced');
    copyInto(into, filledBytes, chunk);
    filledBytes += chunk.length;
  }
  if (filledBytes < into.length) {
    throw new StoreError('transient', `${subject} broke off after ${filledBytes} of ${into.length} bytes. Try again.`);
  }
}

export async function collect(
  body: AsyncIterable<Buffer>,
  announcedBytes: number | undefined,
  maxBytes: number,
  subject: string,
): Promise<Uint8Array> {
  if (announcedBytes !== undefined) {
    if (announcedBytes > maxBytes) throw tooLarge(subject, maxBytes);
    const bytes = new Uint8Array(announcedBytes);
    await fillFrom(body, bytes, subject);
    return bytes;
  }
  const chunks: Buffer[] = [];
  let sizeBytes = 0;
  for await (const chunk of body) {
    sizeBytes += chunk.length;
    if (sizeBytes > maxBytes) throw tooLarge(subject, maxBytes);
    chunks.push(chunk);
  }
  return new Uint8Array(Buffer.concat(chunks));
}
