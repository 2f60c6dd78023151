/** What is open in the ledger once an audit is in it, held against the newest catalog. */
import { MAX_EXAMPLES } from '../../base/limits';
import { upTo } from '../../base/runs';
import type { CatalogBody, Entry } from '../../catalog/catalog';
import type { Edit, Tree } from '../../catalog/tree';
import { blockCount } from '../../crypto/blocks';
import type { Store } from '../../storage/store';
import { type Finding, findingOf, type Unproved, unprovedOf } from '../findings';
import { currentRecord, isOpen, type LedgerRecord } from '../ledger';
import { SpillingList } from '../receipt';
import type { Audit } from './run';
import { cleanRecordOf, withUnproved } from './task';

const BEING_REPLACED = { reason: 'changing', detail: 'Its owner is replacing it.' } as const;

export class OpenItems {
  readonly findings: SpillingList<'findings'>;
  readonly newFindings: Finding[] = [];
  readonly unproved: Unproved[] = [];
  readonly counts = { findingCount: 0, newFindingCount: 0, unprovedCount: 0 };

  constructor(
    private readonly audit: Audit,
    receipts: Store,
    /** Undefined if it cannot be trusted. */
    private readonly newest: CatalogBody | undefined,
    private readonly isBeingReplaced: (key: string) => boolean,
  ) {
    this.findings = new SpillingList(receipts, 'findings');
  }

  /** Collects what is open. Returns the records without what the owner has accepted or replaced meanwhile. */
  async review(records: Tree<LedgerRecord>): Promise<Tree<LedgerRecord>> {
    const reviewed = await records.edit(this.editsOf(records));
    await this.findings.flush();
    return reviewed;
  }

  private async *editsOf(records: Tree<LedgerRecord>): AsyncGenerator<Edit<LedgerRecord>> {
    const { newest } = this;
    const entries = newest && this.audit.target.books.catalog.entriesOf(newest);
    for await (const stored of records.scan()) {
      if (!isOpen(stored)) continue;
      if (!entries) {
        await this.add(stored);
        continue;
      }
      const { blockBytes } = newest.settings;
      const entry = await entries.get(stored.key);
      const current = currentRecord(stored, entry);
      const record = entry && current && (await this.unlessReplaced(current, entry, blockBytes));
      if (record) await this.add(record, { sizeBytes: entry.sizeBytes, blockBytes });
      if (record !== stored) yield { key: stored.key, apply: () => record };
    }
  }

  /** The object stays open, so a later audit reports it if the replacement never lands. */
  private async unlessReplaced(record: LedgerRecord, entry: Entry, blockBytes: number): Promise<LedgerRecord> {
    if (!this.audit.isNew(record.finding) || !this.isBeingReplaced(record.key)) return record;
    const earlier = currentRecord(await this.audit.records.get(record.key), entry);
    if (earlier?.finding) return earlier;
    return withUnproved(cleanRecordOf(entry), upTo(blockCount(entry.sizeBytes, blockBytes)), BEING_REPLACED);
  }

  private async add(record: LedgerRecord, sizes?: Parameters<typeof findingOf>[1]): Promise<void> {
    const [finding, unproved] = [findingOf(record, sizes), unprovedOf(record)];
    if (unproved && this.counts.unprovedCount++ < MAX_EXAMPLES) this.unproved.push(unproved);
    if (!finding) return;
    this.counts.findingCount++;
    if (this.audit.isNew(finding) && this.counts.newFindingCount++ < MAX_EXAMPLES) this.newFindings.push(finding);
    await this.findings.add(finding);
  }
}
