/** A whole Azure container as a store. A blob's version is its ETag. */
import type {
  BlobDownloadResponseParsed,
  BlobItem,
  BlockBlobClient,
  ContainerListBlobsOptions,
} from '@azure/storage-blob';
import { asBuffer, randomHex } from '../base/bytes';
import { SafeAuditError } from '../base/errors';
import { AzureClient } from './azure-client';
import { type BlobPage, OrderedListing, type PageQuery } from './azure-order';
import { type Driver, type Part, type PartWriter, md5Of, refusedRange } from './driver';
import { changed, notFound } from './failures';
import { childLocation } from './location';
import type { OnRequest } from './metering';
import type { Connection } from './network';
import { badAnswer, bareTag, collect, fillFrom, pagesOf, requireRange } from './responses';
import {
  type ListOptions,
  type Listed,
  type ObjectInfo,
  type OlderVersion,
  type ReadOptions,
  StoreError,
  failedWith,
  ifFound,
} from './store';

interface Properties {
  readonly contentLength?: number;
  readonly etag?: string;
  readonly lastModified?: Date;
  readonly accessTier?: string;
}

type ListedBlob = BlobItem & { readonly key: string };

/** Servers resolve dot segments and take a backslash for a slash, and so would answer for another blob. */
const UNADDRESSABLE = /(^|\/)\.\.?(\/|$)|\\|^$/;
/** Azure also drops the dots that end a part of a name, so a write to `a.` would replace `a`. */
const UNWRITABLE = new RegExp(`${UNADDRESSABLE.source}|\\.(/|$)`);
const VERSIONS_PER_PAGE = 1000;
const LISTED_BYTES_PER_BLOB = 600;

export class AzureStore implements Driver {
  readonly location: string;
  private readonly client: AzureClient;
  private readonly listing: OrderedListing<ListedBlob>;

  /** `path` is `account/container`. */
  constructor(path: string, connection: Connection = {}, onRequest?: OnRequest) {
    const [account = '', container = ''] = path.split('/');
    this.location = `az://${path}`;
    this.client = new AzureClient(account, container, connection, onRequest);
    this.listing = new OrderedListing(this.location, (query) => this.fetchPage(query, { includeMetadata: true }));
  }

  async *list(options: ListOptions = {}): AsyncIterable<Listed> {
    for await (const { key, properties, metadata } of this.listing.list(options)) {
      if (isDirectory(metadata, properties.contentLength)) continue;
      yield UNADDRESSABLE.test(key) ? { key, skipped: 'bad-name' } : this.describe(key, properties);
    }
  }

  async stat(key: string): Promise<ObjectInfo> {
    const subject = this.urlOf(key);
    const blob = this.blob(key);
    return this.client.send({ kind: 'stat', subject }, async ({ signal, tally }) => {
      const found = await blob.getProperties({ abortSignal: signal });
      if (found.accessTier) tally.storageClass = found.accessTier;
      if (isDirectory(found.metadata, found.contentLength)) throw notFound(subject);
      return this.describe(key, found);
    });
  }

  async read(key: string, into: Uint8Array, { offset, pin }: ReadOptions, older?: BlockBlobClient): Promise<void> {
    if (into.length === 0) return;
    const subject = this.urlOf(key);
    const end = offset + into.length;
    try {
      await this.download(key, older, { offset, count: into.length, pin }, async (response, body) => {
        if (pin !== undefined && bareTag(response.etag) !== pin) throw changed(subject);
        requireRange(response, offset, end, subject);
        await fillFrom(body, into, subject);
      });
    } catch (error) {
      // If-Match fails on a deleted blob too, and then this says so.
      if (failedWith(error, 'changed')) await this.stat(key);
      throw failedWith(error, 'too-short') ? await refusedRange(this, key, end, pin) : error;
    }
  }

  get(key: string, maxBytes: number): Promise<Uint8Array> {
    return this.download(key, undefined, {}, (response, body) =>
      collect(body, response.contentLength, maxBytes, this.urlOf(key)),
    );
  }

  /** Versions and snapshots. An account with a hierarchical namespace has no versions, and refuses to list them. */
  async olderVersions(key: string): Promise<OlderVersion[]> {
    if (await this.listing.isHierarchical(key)) return [];
    const include = { includeVersions: true, includeSnapshots: true };
    const found: ListedBlob[] = [];
    const pages = pagesOf(this.urlOf(key), (marker) =>
      this.fetchPage({ prefix: key, marker, pageSize: VERSIONS_PER_PAGE }, include),
    );
    for await (const { items } of pages) {
      found.push(
        ...items.filter((item) => item.key === key && (item.snapshot || (item.versionId && !item.isCurrentVersion))),
      );
      // The key sorts before all others that start with it.
      if (items.some((item) => item.key !== key)) break;
    }
    // Both kinds of id are times.
    const idOf = (item: BlobItem): string => item.snapshot || item.versionId!;
    return found
      .map((item) => ({ item, ...this.describe(key, item.properties) }))
      .sort((a, b) => b.modifiedMs - a.modifiedMs || (idOf(a.item) < idOf(b.item) ? 1 : -1))
      .map(({ item, sizeBytes, modifiedMs }) => {
        const blob = this.blob(key);
        const older = item.snapshot
          ? blob.withSnapshot(item.snapshot)
          : blob.withVersion(idOf(item)).getBlockBlobClient();
        return { sizeBytes, modifiedMs, read: (into, offset) => this.read(key, into, { offset }, older) };
      });
  }

  async write(key: string, bytes: Uint8Array, ifAbsent: boolean): Promise<string> {
    const blob = this.blobToWrite(key);
    const request = { kind: 'write', subject: this.urlOf(key), sentBytes: bytes.length } as const;
    const { etag } = await this.client.send(request, ({ signal }) =>
      blob.upload(asBuffer(bytes), bytes.length, {
        abortSignal: signal,
        conditions: { ifNoneMatch: ifAbsent ? '*' : undefined },
        // Azure checks the body against it.
        blobHTTPHeaders: { blobContentMD5: md5Of(bytes) },
      }),
    );
    return bareTag(etag);
  }

  startParts(key: string, ifAbsent: boolean): Promise<PartWriter> {
    const blob = this.blobToWrite(key);
    const subject = this.urlOf(key);
    const uploadId = randomHex(20);
    const blockIds: string[] = [];

    const add = async ({ bytes, index }: Part): Promise<void> => {
      // A blob's ids must all be of one length. 48 bytes is that of Azure's own SDKs.
      const id = Buffer.from(uploadId + String(index).padStart(8, '0')).toString('base64');
      await this.client.send({ kind: 'write', subject, sentBytes: bytes.length }, ({ signal }) =>
        blob.stageBlock(id, asBuffer(bytes), bytes.length, {
          abortSignal: signal,
          transactionalContentMD5: md5Of(bytes),
        }),
      );
      blockIds[index] = id;
    };

    return Promise.resolve({
      add,
      commit: async (last) => {
        if (blockIds[last.index] === undefined) await add(last);
        const { etag } = await this.client.send({ kind: 'write', subject }, ({ signal }) =>
          blob.commitBlockList(blockIds, {
            abortSignal: signal,
            conditions: { ifNoneMatch: ifAbsent ? '*' : undefined },
          }),
        );
        return bareTag(etag);
      },
      // Staged blocks can be dropped only by rewriting or deleting the blob. Azure drops them itself after a week.
      abort: () => Promise.resolve(),
    });
  }

  async delete(key: string): Promise<void> {
    const request = { kind: 'delete', subject: this.urlOf(key) } as const;
    if (UNWRITABLE.test(key)) return;
    await ifFound(this.client.send(request, ({ signal }) => this.blob(key).delete({ abortSignal: signal })));
  }

  private fetchPage(query: PageQuery, include: ContainerListBlobsOptions): Promise<BlobPage<ListedBlob>> {
    const { prefix, startFrom, marker, pageSize } = query;
    const subject = this.urlOf(prefix);
    const request = { kind: 'list', subject, answerBytes: pageSize * LISTED_BYTES_PER_BLOB } as const;
    return this.client.send(request, async ({ signal }) => {
      const pages = this.client.container
        .listBlobsFlat({ ...include, prefix, startFrom, abortSignal: signal })
        .byPage({ continuationToken: marker, maxPageSize: pageSize });
      for await (const page of pages) {
        // Any XML would otherwise read as an empty container.
        if (!page.containerName) break;
        const xml = page._response.bodyAsText;
        return {
          items: withKeys(page.segment.blobItems, xml),
          token: page.continuationToken || undefined,
          // The SDK drops this element. Asking the account would need a permission more.
          isHierarchical: /<ResourceType>/.test(xml.replace(/<Metadata>.*?<\/Metadata>/gs, '')),
        };
      }
      throw badAnswer(subject, 'did not answer with a listing');
    });
  }

  private async download<T>(
    key: string,
    older: BlockBlobClient | undefined,
    { offset, count, pin }: { offset?: number; count?: number; pin?: string },
    use: (response: BlobDownloadResponseParsed, body: AsyncIterable<Buffer>) => Promise<T>,
  ): Promise<T> {
    const subject = this.urlOf(key);
    const blob = older ?? this.blob(key);
    return this.client.send({ kind: 'read', subject }, async ({ signal, receive }) => {
      const conditions = { ifMatch: pin === undefined ? undefined : `"${pin}"` };
      const response = await blob.download(offset, count, { abortSignal: signal, conditions, maxRetryRequests: 0 });
      // Cancelling a body that is not being read raises an error on it.
      const body = response.readableStreamBody!.on('error', () => undefined);
      if (isDirectory(response.metadata, response.contentLength)) throw notFound(subject);
      return use(response, receive(body, 'object'));
    });
  }

  private describe(key: string, { contentLength, etag, lastModified, accessTier }: Properties): ObjectInfo {
    if (contentLength === undefined || !etag || !lastModified) {
      throw badAnswer(this.urlOf(key), 'gave no size, ETag or time');
    }
    const info = { key, sizeBytes: contentLength, version: bareTag(etag), modifiedMs: lastModified.getTime() };
    return accessTier ? { ...info, storageClass: accessTier } : info;
  }

  private blob(key: string): BlockBlobClient {
    if (UNADDRESSABLE.test(key)) throw new StoreError('unreachable', this.unaddressable(key));
    return this.client.blob(key);
  }

  private blobToWrite(key: string): BlockBlobClient {
    if (UNWRITABLE.test(key)) throw new SafeAuditError('usage', this.unaddressable(key));
    return this.client.blob(key);
  }

  private unaddressable(key: string): string {
    return `${JSON.stringify(key)} cannot name a blob in ${this.location}. Use a name with no backslash, and no part that ends in a dot.`;
  }

  private urlOf(key: string): string {
    return childLocation(this.location, key);
  }
}

/** The SDK leaves numeric character references as they are, such as the carriage return that ends a Mac's `Icon` file. */
function withKeys(items: readonly BlobItem[], xml: string): ListedBlob[] {
  const written = xml.includes('&#') ? [...xml.matchAll(/<Blob>\s*<Name[^>]*>([^<]*)/g)] : [];
  const decode = (name: string): string =>
    name.replace(/&#(x[\da-f]{1,5}|\d{1,6});/gi, (_reference, code: string) =>
      String.fromCodePoint(Number(`0${code}`)),
    );
  return items.map((item, index) => ({
    ...item,
    key: written[index]?.[1]?.includes('&#') ? decode(item.name) : item.name,
  }));
}

/** How Data Lake Storage, Hadoop and BlobFuse mark a directory. A blob that holds data is an object whatever it says. */
function isDirectory(metadata: Record<string, string> = {}, sizeBytes: number | undefined): boolean {
  const isMark = ([name, value]: [string, string]): boolean => `${name}=${value}`.toLowerCase() === 'hdi_isfolder=true';
  return sizeBytes === 0 && Object.entries(metadata).some(isMark);
}
