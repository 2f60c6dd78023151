/** Reads a dataset's objects, checked against its catalog. */
import { readChecked, type SealedContent } from '../../audit/checked-read';
import { layoutOf } from '../../audit/seal/tagging';
import { codeOf, SafeAuditError } from '../../base/errors';
import type { Entry } from '../../catalog/catalog';
import { canonicalJson } from '../../chain/signature';
import { failedWith, ifFound, type Store } from '../../storage/store';
import { currentSettings, openSealed, openTags, requireOrdinary, type SealedDataset } from '../datasets';
import { note, progressOf, type ProgressOptions, type Workspace } from '../workspace';
import { sharedRuns } from './turns';

export interface GetOptions extends ProgressOptions {
  /** @default 0 */
  readonly offset?: number;
  /** Cut at the end of the object. @default all the rest */
  readonly length?: number;
}

/** A dataset as it is now, with its stores. */
export interface OpenDataset extends SealedDataset, Omit<SealedContent, 'entry'> {
  readonly data: Store;
  readonly tags: Store;
}

export async function openWithStores(workspace: Workspace, name: string | undefined): Promise<OpenDataset> {
  const dataset = await openSealed(workspace, name);
  const { books, heads } = dataset;
  const settings = currentSettings(workspace, dataset);
  requireOrdinary(books.home.name, settings);
  note(workspace, { dataset: books.home.name, catalog: heads.catalog.body });
  const [data, tags] = await Promise.all([workspace.openStore(settings.data), openTags(workspace, settings)]);
  return { ...dataset, data, tags, layout: layoutOf({ books, settings }) };
}

async function entryIn({ books, heads }: OpenDataset, key: string): Promise<Entry | undefined> {
  return books.catalog.entriesOf(heads.catalog.body).get(key);
}

export class Downloader {
  private opened?: OpenDataset;
  readonly current = sharedRuns(async () => (this.opened = await this.refresh()));

  constructor(
    private readonly workspace: Workspace,
    private readonly dataset: string,
  ) {}

  async open(key: string, options: GetOptions): Promise<{ chunks: AsyncIterable<Uint8Array>; sizeBytes: number }> {
    const dataset = await this.current();
    const { data, tags, layout } = dataset;
    const entry = await entryIn(dataset, key);
    if (!entry) {
      const name = this.dataset;
      throw new SafeAuditError('usage', `"${key}" is not sealed in "${name}". See: safeaudit ls ${name}`);
    }
    if (entry.refused) {
      throw new SafeAuditError(
        'damaged',
        `"${key}" did not match its manifest. Put it right, and seal with that again.`,
      );
    }
    const { offset = 0, length: wanted = entry.sizeBytes } = options;
    if (![offset, wanted].every((value) => Number.isSafeInteger(value) && value >= 0) || offset > entry.sizeBytes) {
      throw new SafeAuditError('usage', `"${key}" has ${entry.sizeBytes} bytes. Give a range within them.`);
    }
    const length = Math.min(wanted, entry.sizeBytes - offset);
    const explained = (error: unknown): Promise<unknown> => this.explain(error, entry, dataset);
    const now = await ifFound(data.stat(key));
    if (now?.sizeBytes !== entry.sizeBytes) {
      const problem = now ? 'has another size than when it was sealed' : 'is missing';
      throw await explained(new SafeAuditError('damaged', `"${key}" ${problem}. Audit it, and then restore it.`));
    }
    const checked = readChecked({ entry, tags, layout }, (into, at) => data.read(key, into, { offset: at }), {
      offset,
      length,
    });
    const progress = progressOf(options);
    progress?.planned(length);
    async function* chunks(): AsyncGenerator<Uint8Array> {
      try {
        for await (const bytes of checked) {
          progress?.done(bytes.length);
          yield bytes;
        }
      } catch (error) {
        throw await explained(error);
      }
    }
    return { chunks: chunks(), sizeBytes: length };
  }

  /** Keeps the stores' connections and the pages that were read, unless the settings have changed. */
  private async refresh(): Promise<OpenDataset> {
    const { opened } = this;
    const { ledger, catalog } = (await opened?.books.heads()) ?? {};
    if (
      !opened ||
      !catalog ||
      canonicalJson(catalog.body.settings) !== canonicalJson(opened.heads.catalog.body.settings)
    )
      return openWithStores(this.workspace, this.dataset);
    return { ...opened, heads: { ledger, catalog } };
  }

  /** What the owner has replaced during the read is not damaged. */
  private async explain(error: unknown, { key, id, version }: Entry, { data, books }: OpenDataset): Promise<unknown> {
    const differs = codeOf(error) === 'damaged' || failedWith(error, 'too-short');
    if (!differs || (await ifFound(data.stat(key)))?.version === version) return error;
    const isBeingReplaced = await books.catalog.replacements.underWay(this.workspace.now());
    if (!isBeingReplaced(key) && (await entryIn(await this.current(), key))?.id === id) return error;
    return new SafeAuditError('unavailable', `"${key}" was replaced while it was read. Get it again.`, {
      cause: error,
    });
  }
}
