/** The second job of an audit: challenge what the roll call chose. */
import { groupBy, sumOf } from '../../base/lists';
import { type Run, subtract, union } from '../../base/runs';
import { Wallet, type Work } from '../budget';
import type { Done, Job, Step } from '../job';
import { dataBytesOf, type Sighting, type Span } from '../prover/prover';
import type { Problem } from '../receipt';
import { verifierOf } from '../schemes';
import { type AuditReport, concludeAudit } from './conclude';
import { type Accusation, Inquiry } from './inquiry';
import { Batcher, type ProofResult, type ProofShard } from './proof-shard';
import type { RollCallResults } from './roll-call';
import type { Audit } from './run';
import { addProblem, addTally } from './tally';
import { blocksOfSpan, type Outcome, type Task } from './task';

export class ProvingJob implements Job<ProofShard, ProofResult, AuditReport> {
  /** `rollCall` is read by `plan` only. */
  constructor(
    private readonly audit: Audit,
    private readonly rollCall: RollCallResults,
    private readonly caveats: readonly Problem[] = [],
  ) {}

  async *plan(): AsyncGenerator<ProofShard> {
    const { audit } = this;
    const batcher = new Batcher(audit.blockBytes, audit.target.hasShortCalls);
    const forSuspects = new Wallet(audit.run.budget?.suspectsUsd ?? Infinity);
    for await (const done of this.rollCall) {
      const { stratum } = done.shard;
      if (audit.proverOf(stratum) !== audit.proverOf(batcher.shard.stratum)) yield batcher.cut(stratum);
      if ('failure' in done) {
        addProblem(batcher.shard.tally, { reason: 'crash', message: `Part of the roll call failed: ${done.failure}` });
        continue;
      }
      addTally(batcher.shard.tally, done.result.tally);
      const tasks = done.result.tasks.map((task) =>
        task.suspect || audit.run.keys ? this.trimmed(task, forSuspects) : task,
      );
      audit.auditor.progress?.planned(this.bytesOf(tasks.flatMap((task) => task.spans)));
      for (const task of tasks) yield* batcher.add(task);
    }
    yield batcher.cut(0);
  }

  async step({ stratum, tasks }: ProofShard): Promise<Step<ProofShard, ProofResult>> {
    const { target, auditor, blockBytes } = this.audit;
    const groups = groupBy(tasks, ({ suspect, record }) =>
      !suspect ? 'ordinary' : record.finding ? 'accused' : 'doubted',
    );
    const spansIn = (group: 'ordinary' | 'accused' | 'doubted'): Span[] =>
      groups.get(group)?.flatMap((task) => task.spans) ?? [];
    const taskOf = new Map(tasks.map((task) => [task.key, task]));
    const pay = (spans: readonly Span[]): Promise<boolean> =>
      this.audit.pay((tariff) => {
        const objects = [...groupBy(spans, (span) => taskOf.get(span.key)!)];
        return tariff.callUsd + sumOf(objects, ([task, its]) => tariff.priceOf(this.workOf(task, its)));
      });
    let unreportedBytes = this.bytesOf(tasks.flatMap((task) => task.spans));
    const onRead = (bytes: number): void => {
      auditor.progress?.done(Math.min(bytes, unreportedBytes));
      unreportedBytes = Math.max(0, unreportedBytes - bytes);
    };
    const prover = this.audit.proverOf(stratum);
    const { engine, limits } = auditor;
    const { scheme } = this.audit.heads.catalog!.body.settings;
    const verifier = verifierOf(engine, scheme, target.books.home.identity, auditor.secret)!;
    const inquiry = new Inquiry({
      prover,
      scheme,
      verifier,
      blockBytes,
      searchProofs: limits.searchProofs,
      pay,
      onRead,
    });
    await inquiry.settle(spansIn('ordinary'), spansIn('accused'), spansIn('doubted'));
    onRead(unreportedBytes);

    // What failed may have been deleted or overwritten since the roll call, and the finding should say so.
    const damaged = groupBy(inquiry.damaged, ({ span }) => span.key);
    const keys = [...damaged.keys()];
    const sightings = new Map((await prover.sight(keys)).map((sighting, i) => [keys[i], sighting]));

    const proved = groupBy(inquiry.proved, (span) => span.key);
    const outcomes = tasks.map((task): Outcome => {
      const failed = damaged.get(task.key);
      return {
        proved: this.blocksOf(proved.get(task.key) ?? []),
        obstacle: inquiry.obstacles.get(task.key) ?? inquiry.cutShort,
        ...(failed && this.classify(task, failed, sightings.get(task.key)!)),
      };
    });
    const { proofs, cutShort } = inquiry;
    for (const task of tasks) if (task.spans.length > 0) auditor.onTouched?.(this.workOf(task, task.spans));
    return { result: { outcomes, proofs, provedBytes: this.bytesOf(inquiry.proved), cutShort } };
  }

  conclude(done: AsyncIterable<Done<ProofShard, ProofResult>>): Promise<AuditReport> {
    return concludeAudit(this.audit, done, this.caveats);
  }

  /** Keeps as many of a task's first blocks as the wallet covers. */
  private trimmed(task: Task, wallet: Wallet): Task {
    const tariff = this.audit.auditor.spending?.tariff;
    const blocks = sumOf(task.spans, (span) => span.count);
    if (!tariff || blocks === 0) return task;
    const first = (count: number): Span[] =>
      task.spans.flatMap((span) =>
        (count -= span.count) + span.count > 0 ? { ...span, count: span.count + Math.min(0, count) } : [],
      );
    const spans = first(wallet.payFor(blocks, (count) => tariff.priceOf(this.workOf(task, first(count)))));
    const deferred = subtract(this.blocksOf(task.spans), this.blocksOf(spans));
    return deferred.length > 0 ? { ...task, spans, deferred } : task;
  }

  private workOf({ entry }: Task, spans: readonly Span[]): Work {
    return {
      bytes: this.bytesOf(spans),
      items: spans.length,
      storageClass: entry.storageClass,
      touchedBytes: entry.sizeBytes,
    };
  }

  private classify(task: Task, failed: { span: Span; kind: Accusation }[], now: Sighting): Omit<Outcome, 'proved'> {
    const { rules } = this.audit;
    const { key, entry, record } = task;
    const kinds = new Set(failed.map(({ kind }) => kind));
    if (now.state === 'missing' || (now.state === 'unreachable' && kinds.has('missing'))) {
      return !record.finding && rules.mayHaveExpired({ key, ...entry })
        ? { excused: 'expired' }
        : { damage: { kind: 'missing' } };
    }
    const resized = now.state === 'present' && now.object.sizeBytes !== entry.sizeBytes;
    if (now.state === 'present' && (resized || now.object.version !== record.version)) {
      // What an earlier audit left open is not excused. Nor is a version called changed if no byte was seen to differ.
      const mayReseal = !record.finding && rules.resealsChanges;
      if (mayReseal && !task.suspect) return { excused: 'unsealed' };
      if (mayReseal || (!resized && !kinds.has('corrupt'))) return { obstacle: { reason: 'changing' } };
      return { damage: { kind: 'changed', version: now.object.version } };
    }
    const present = failed.filter(({ kind }) => kind !== 'missing');
    if (present.length === 0)
      return { obstacle: { reason: 'unreachable', detail: 'The object is there, but reads of it say it is not.' } };
    const ofContent = record.vouched ? 'corrupt' : 'changed';
    const kind = kinds.has('corrupt') || entry.unmendable ? ofContent : 'tags-damaged';
    return { damage: { kind, version: record.version, blocks: this.blocksOf(present.map(({ span }) => span)) } };
  }

  private blocksOf(spans: readonly Span[]): Run[] {
    return union(spans.map((span) => blocksOfSpan(span, this.audit.blockBytes)));
  }

  private bytesOf(spans: readonly Span[]): number {
    return sumOf(spans, (span) => dataBytesOf(span, this.audit.blockBytes));
  }
}
