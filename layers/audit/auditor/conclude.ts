/** Turns an audit's results into ledger records, a verdict and a receipt. The verdict is decided here and nowhere else. */
import { sha256Hex } from '../../base/bytes';
import { isoTime } from '../../base/codec';
import { sumOf } from '../../base/lists';
import { union } from '../../base/runs';
import { groupByKey } from '../../base/streams';
import { plural } from '../../base/text';
import type { CatalogHead } from '../../catalog/catalog';
import type { Edit, Tree } from '../../catalog/tree';
import { refOf } from '../../chain/chain';
import { canonicalJson } from '../../chain/signature';
import { withPrefix } from '../../storage/prefixed';
import type { Store } from '../../storage/store';
import type { Finding } from '../findings';
import { type Done, requireYoung } from '../job';
import {
  type AuditSummary,
  hasOpenRecords,
  isOpen,
  type LedgerBody,
  type LedgerHead,
  type LedgerRecord,
} from '../ledger';
import { type Problem, type Receipt, receiptPath, RECEIPTS_PREFIX, signReceipt, SpillingList } from '../receipt';
import { mergeRecords } from './merge-ledgers';
import { OpenItems } from './open-items';
import type { ProofResult, ProofShard } from './proof-shard';
import type { Audit } from './run';
import { DrawFiles } from './sample';
import { addProblem, addTally, Tally } from './tally';
import { blocksOfSpan, type Outcome, recordAfter, type Task } from './task';

export interface AuditReport {
  readonly receipt: Receipt;
  /** The first findings that no earlier audit reported. */
  readonly newFindings: readonly Finding[];
  /** Every block has been proved, sealed or reported since then. */
  readonly provedSince: string | null;
}

const FILLING_COMMANDS = { vault: 'vault put', volume: 'volume push' };

type Results = AsyncIterable<Done<ProofShard, ProofResult>>;

class Conclusion {
  private readonly tally = new Tally();
  private readonly receipts: Store;
  private readonly proofs: SpillingList<'proofs'>;
  private provedBlocks = 0;
  private provedBytes = 0;
  /** By stratum. */
  private readonly evidence = new Map<number, { provedBlocks: number; isAnswered: boolean }>();
  private leftOpen = false;
  private foundNew = false;

  constructor(
    private readonly audit: Audit,
    private readonly caveats: readonly Problem[] = [],
  ) {
    this.receipts = withPrefix(audit.target.books.home.store, RECEIPTS_PREFIX);
    this.proofs = new SpillingList(this.receipts, 'proofs');
  }

  async ofResults(results: Results): Promise<AuditReport> {
    const { target, run } = this.audit;
    const records = await this.audit.records.edit(this.editsOf(results));
    await this.proofs.flush();
    requireYoung(Date.parse(run.startedAt), this.audit.auditor.now());
    const report = await this.commit(records);
    // A sample is forgotten only when each of its blocks is proved or in the ledger.
    if (!this.tally.problems.some(({ reason }) => reason === 'crash' || reason === 'untrusted-home')) {
      // The audit is on record by now, so this must not fail it. A sample left behind is only proved again.
      await new DrawFiles(target.books.home.store).remove(run.drawFiles).catch(() => undefined);
    }
    return report;
  }

  ofFailure(problem: Problem): Promise<AuditReport> {
    addProblem(this.tally, problem);
    return this.commit(this.audit.records, problem);
  }

  private async *editsOf(results: Results): AsyncGenerator<Edit<LedgerRecord>> {
    const { audit } = this;
    for await (const pieces of groupByKey(this.piecesOf(results))) {
      const [{ key, task }] = pieces;
      const challenged = union(
        task.deferred ?? [],
        pieces.flatMap((piece) => piece.task.spans.map((span) => blocksOfSpan(span, audit.blockBytes))),
      );
      const outcomes = pieces.map((piece) => piece.outcome);
      const excused = outcomes.find((outcome) => outcome.excused)?.excused;
      if (excused) this.tally.counts[excused]++;
      const record = recordAfter(audit, task, challenged, outcomes);
      this.leftOpen ||= isOpen(record);
      this.foundNew ||= audit.isNew(record?.finding);
      // Any edit rewrites its page, even one that changes nothing.
      const stored = task.inLedger ? await audit.records.get(key) : undefined;
      if (canonicalJson([stored]) !== canonicalJson([record])) yield { key, apply: () => record };
    }
  }

  private async *piecesOf(results: Results): AsyncGenerator<{ key: string; task: Task; outcome: Outcome }> {
    for await (const done of results) {
      const { stratum, tasks, tally } = done.shard;
      addTally(this.tally, tally);
      const result = 'result' in done ? done.result : undefined;
      if ('failure' in done)
        addProblem(this.tally, { reason: 'crash', message: `Part of the proving failed: ${done.failure}` });
      if (result?.cutShort)
        addProblem(this.tally, { reason: result.cutShort.reason, message: result.cutShort.detail ?? '' });

      const evidence = this.evidence.get(stratum) ?? { provedBlocks: 0, isAnswered: true };
      this.evidence.set(stratum, evidence);
      if (!result || result.cutShort || tally.problems.length > 0) evidence.isAnswered = false;
      for (const proof of result?.proofs ?? []) {
        await this.proofs.add(proof);
        const blocks = sumOf(proof.ranges, (range) => range.count);
        this.provedBlocks += blocks;
        evidence.provedBlocks += blocks;
      }
      this.provedBytes += result?.provedBytes ?? 0;
      for (const [i, task] of tasks.entries())
        yield { key: task.key, task, outcome: result?.outcomes[i] ?? { proved: [] } };
    }
  }

  private async commit(ours: Tree<LedgerRecord>, failure?: Problem): Promise<AuditReport> {
    // Even a failed audit must not repeat a finding that has been accepted, unless the catalog is what it failed on.
    const catalogIsSound = failure?.reason !== 'untrusted-home';
    const { target, auditor, heads } = this.audit;
    const { catalog, ledger } = target.books;
    const keys = this.audit.run.keys && new Set(this.audit.run.keys);
    const wasChecked = (key: string): boolean => !failure && (keys?.has(key) ?? true);
    // Before the newest catalog is read, so that a replacement which has ended is in it.
    const isBeingReplaced = this.foundNew
      ? await catalog.replacements.underWay(auditor.now(), auditor.limits.replacementMs)
      : () => false;
    let report: AuditReport | undefined;
    await ledger.chain.commit(auditor.signer, heads.ledger, async (latest) => {
      const newest = catalogIsSound ? await this.newestCatalog(latest) : undefined;
      const entries = newest && catalog.entriesOf(newest.body);
      const raced = latest?.hash !== heads.ledger?.hash;
      const merged = raced
        ? await mergeRecords(this.audit.records, ours, ledger.recordsOf(latest?.body), entries, wasChecked)
        : ours;
      const open = new OpenItems(this.audit, this.receipts, newest?.body, isBeingReplaced);
      // A ledger may hold an acquittal for every object, so it is read only if something in it can be open.
      const records = this.leftOpen || hasOpenRecords(latest) ? await open.review(merged) : merged;

      const problems = this.problemsOf(open, newest?.hash !== heads.catalog?.hash);
      const { summary, receipt, bytes } = this.receiptOf(open, problems, (latest?.sequence ?? 0) + 1);
      await this.receipts.put(receiptPath(summary.runId), bytes);
      const body: LedgerBody = {
        root: records.root,
        catalog: newest ? refOf(newest) : (latest?.body.catalog ?? null),
        ...this.coverageAfter(latest?.body, summary),
        provedStores: this.provedStores(),
        receiptHash: sha256Hex(bytes),
        summary,
      };
      report = { receipt, newFindings: open.newFindings, provedSince: body.provedSince };
      return body;
    });
    return report!;
  }

  private newestCatalog(latest: LedgerHead | undefined): Promise<CatalogHead | undefined> {
    const seen = [this.audit.run.catalog, latest?.body.catalog].flatMap((ref) => ref ?? []);
    return this.audit.target.books.catalog.chain.latest(seen.sort((a, b) => a.sequence - b.sequence).at(-1));
  }

  private provedStores(): LedgerBody['provedStores'] {
    const { run, heads } = this.audit;
    // A budget that fell short may have cut any store's sample.
    const isSampled = run.mode !== 'keys' && !run.budget?.fellShort;
    return heads.catalog?.body.settings.stores?.flatMap(({ location, endpoint }, stratum) => {
      const { isAnswered = false, provedBlocks = 0 } = this.evidence.get(stratum) ?? {};
      return isSampled && isAnswered && provedBlocks > 0 ? { location, endpoint, provedBlocks } : [];
    });
  }

  private coverageAfter(
    before: LedgerBody | undefined,
    summary: AuditSummary,
  ): Pick<LedgerBody, 'sweep' | 'provedSince' | 'lastRollCallAt'> {
    const { run } = this.audit;
    // The sweep passes a block only when the prover has answered for it. One that it could not read stays in the
    // ledger, and holds back `provedSince` until it is proved.
    const answered = this.tally.problems.length === 0;
    const sweep = (answered ? run.sweep : null) ?? before?.sweep ?? null;
    const complete = answered && summary.unprovedCount === 0;
    return {
      sweep,
      provedSince: (complete ? sweep?.sweptSince : null) ?? before?.provedSince ?? null,
      lastRollCallAt: complete && run.mode !== 'keys' ? run.startedAt : (before?.lastRollCallAt ?? null),
    };
  }

  private problemsOf({ counts, unproved }: OpenItems, catalogMoved: boolean): Problem[] {
    const { objects, provableBlocks, overdue } = this.tally.counts;
    const { kind } = this.audit.heads.catalog?.body.settings ?? {};
    const seal = `safeaudit ${kind ? FILLING_COMMANDS[kind] : 'seal'} ${this.audit.target.books.home.name}`;
    const problems = [...this.tally.problems, ...this.caveats];
    if (unproved[0]) {
      const message = `${plural(counts.unprovedCount, 'object')} could not be proved. Every later audit tries again.`;
      problems.push({ reason: unproved[0].reason, message });
    }
    if (this.audit.run.budget?.fellShort) {
      problems.push({
        reason: 'over-budget',
        message: 'The budget did not cover all that was asked for, so less was proved. Raise it.',
      });
    }
    if (overdue > 0) {
      problems.push({
        reason: 'unsealed',
        message: `${plural(overdue, 'new object')} waited longer than sealWithin. Run: ${seal}`,
      });
    }
    if (
      problems.length + counts.findingCount === 0 &&
      (objects === 0 || (provableBlocks > 0 && this.provedBlocks === 0))
    ) {
      const what = objects === 0 ? 'The catalog is empty' : 'No block was proved';
      const remedy =
        objects > 0 && (kind || catalogMoved) ? 'It was rewritten meanwhile. Audit it again.' : `Run: ${seal}`;
      problems.push({ reason: 'nothing-checked', message: `${what}, so nothing was checked. ${remedy}` });
    }
    return problems;
  }

  private receiptOf(
    open: OpenItems,
    problems: Problem[],
    ledgerSequence: number,
  ): { summary: AuditSummary; receipt: Receipt; bytes: Buffer } {
    const { target, auditor, run, heads } = this.audit;
    const { objects, unsealed, expired, archived, skipped } = this.tally.counts;
    const summary: AuditSummary = {
      runId: run.id,
      verdict: open.counts.findingCount > 0 ? 'damaged' : problems.length > 0 ? 'inconclusive' : 'intact',
      mode: run.mode,
      startedAt: run.startedAt,
      finishedAt: isoTime(auditor.now()),
      provedBlocks: this.provedBlocks,
      provedBytes: this.provedBytes,
      totalBlocks: heads.catalog?.body.root?.blocks ?? 0,
      ...open.counts,
      unsealed,
    };
    const isAnswered = this.tally.problems.length + open.counts.unprovedCount === 0 && this.provedBlocks > 0;
    const signed = signReceipt(target.books.home, auditor.signer, {
      kind: heads.catalog?.body.settings.kind,
      ...summary,
      objects,
      sampledBlocks: run.sampledBlocks,
      ...(isAnswered && run.mode !== 'keys' && { assurance: { damage: run.damage, confidence: run.confidence } }),
      expired,
      archived,
      skippedCount: skipped,
      skipped: this.tally.skipped,
      findings: open.findings.inline,
      unproved: open.unproved,
      problems,
      policy: run.policy,
      scheme: heads.catalog?.body.settings.scheme ?? 'public',
      catalog: run.catalog,
      ledgerSequence,
      proofs: this.proofs.inline,
      parts: [...this.proofs.parts, ...open.findings.parts],
    });
    return { summary, ...signed };
  }
}

/** `caveats` keep the verdict from `intact`, and take nothing from what was proved. */
export function concludeAudit(audit: Audit, results: Results, caveats: readonly Problem[]): Promise<AuditReport> {
  return new Conclusion(audit, caveats).ofResults(results);
}

/** Records an audit that could not be carried out. It is never `intact`, and it clears nothing. */
export function concludeFailedAudit(audit: Audit, problem: Problem): Promise<AuditReport> {
  return new Conclusion(audit).ofFailure(problem);
}
