/**
 * Gets a valid proof for as many of some blocks as have one, and pins the failure on the rest.
 *
 * The prover's hints only choose what to ask next. A block is proved by a valid proof alone, and is damaged only once
 * a fresh challenge on its own object has failed.
 */
import { randomHex } from '../../base/bytes';
import { MAX_CHALLENGES_PER_CALL } from '../../base/limits';
import { chunksOf, groupBy, sumOf } from '../../base/lists';
import { intersect, type Run, subtract, union } from '../../base/runs';
import { type Scheme, SEED_BYTES } from '../../crypto/blocks';
import type { Verification } from '../../crypto/engine';
import type { Fault, Span } from '../prover/prover';
import type { Proof } from '../receipt';
import type { Verifier } from '../schemes';
import { callsOf } from './proof-shard';
import { NoAnswer, type ProverClient } from './prover-client';
import { type Obstacle, OVER_BUDGET } from './task';

export type Accusation = 'corrupt' | 'tags-damaged' | 'missing';

export interface InquiryOptions {
  readonly prover: ProverClient;
  readonly scheme: Scheme;
  readonly verifier: Verifier;
  readonly blockBytes: number;
  readonly searchProofs: number;
  /** Asked before each call that reads these spans. False ends the inquiry. */
  readonly pay: (spans: readonly Span[]) => Promise<boolean>;
  readonly onRead?: (bytes: number) => void;
}

class OutOfMoney extends Error {}

/** Undefined for a valid proof; else the faults that the prover gave, if any. */
type Failure = readonly Fault[] | undefined;

interface Blamed {
  readonly span: Span;
  readonly fault: Fault;
}

function isAccusation(kind: Fault['kind']): kind is Accusation {
  return kind === 'corrupt' || kind === 'tags-damaged' || kind === 'missing';
}

function runOf({ first, count }: Pick<Span, 'first' | 'count'>): Run {
  return [first, first + count];
}

function cut(span: Span, runs: readonly Run[]): Span[] {
  return runs.map(([first, end]) => ({ ...span, first, count: end - first }));
}

/** Splits spans into what the faults blame and the rest. Faults about blocks that were not asked for count for nothing. */
function splitByFaults(spans: readonly Span[], faults: readonly Fault[]): { blamed: Blamed[]; rest: Span[] } {
  const claims = new Map(
    [...groupBy(faults, (fault) => fault.segment)].map(([segment, inSegment]) => [
      segment,
      [...groupBy(inSegment, (fault) => fault.kind).values()].map((alike) => ({
        fault: alike[0]!,
        runs: union(alike.map(runOf)),
      })),
    ]),
  );
  const blamed: Blamed[] = [];
  const rest = spans.flatMap((span) => {
    let left = [runOf(span)];
    for (const { fault, runs } of claims.get(span.segment) ?? []) {
      for (const piece of cut(span, intersect(left, runs))) blamed.push({ span: piece, fault });
      left = subtract(left, runs);
    }
    return cut(span, left);
  });
  return { blamed, rest };
}

function objectsOf(spans: readonly Span[]): Span[][] {
  return [...groupBy(spans, (span) => span.key).values()];
}

/** Between objects if there are several, so that objects are named before byte ranges are. */
function halve(spans: readonly Span[]): Span[][] {
  const objects = objectsOf(spans);
  const units = objects.length > 1 ? objects : spans.map((span) => [span]);
  if (units.length > 1) return chunksOf(units, Math.ceil(units.length / 2)).map((half) => half.flat());
  const span = spans[0]!;
  const middle = span.first + (span.count >> 1);
  return cut(span, [
    [span.first, middle],
    [middle, span.first + span.count],
  ]).map((half) => [half]);
}

export class Inquiry {
  readonly proofs: Proof[] = [];
  readonly proved: Span[] = [];
  readonly damaged: { span: Span; kind: Accusation }[] = [];
  /** By key, what the prover said stood in the way of blocks that stay unproved. */
  readonly obstacles = new Map<string, Obstacle>();
  /** Set if the inquiry ended with questions left. */
  cutShort?: Obstacle;

  private proofsLeft: number;
  private hintsAreUseful = true;
  private readonly unreachableOnce = new Set<string>();
  private readonly untried: Span[][] = [];
  /** Sets whose proof failed, with no hint of where. */
  private readonly failed: Span[][] = [];
  private accused: Span[] = [];

  constructor(private readonly options: InquiryOptions) {
    this.proofsLeft = options.searchProofs;
  }

  /** Suspects are challenged carefully, so that the answer already names what is wrong with them. */
  async settle(ordinary: readonly Span[], ...suspects: (readonly Span[])[]): Promise<void> {
    try {
      for (const some of suspects) await this.challenge(some, true);
      await this.challenge(ordinary, false);
      await this.search();
    } catch (error) {
      if (error instanceof OutOfMoney) this.cutShort = OVER_BUDGET;
      else if (error instanceof NoAnswer) this.cutShort = { reason: 'unreachable', detail: error.message };
      else throw error;
    }
  }

  private async search(): Promise<void> {
    for (;;) {
      await this.confirmAccused();
      if (this.proofsLeft <= 0) break;
      const next = this.untried.pop();
      if (next) {
        this.proofsLeft--;
        await this.challenge(next, false);
      } else if (this.failed.length > 0) {
        this.bisect();
      } else {
        return;
      }
    }
    // Out of budget. A failure that is already pinned on one object is still worth confirming.
    const pinned = this.failed.filter((spans) => objectsOf(spans).length === 1);
    this.accused = pinned.flat();
    await this.confirmAccused();
    if (this.untried.length > 0 || pinned.length < this.failed.length) {
      this.cutShort = {
        reason: 'over-budget',
        detail: 'Proofs failed, and the search for the cause reached its limit.',
      };
    }
  }

  private bisect(): void {
    const [spans] = this.failed.splice(
      this.failed.findLastIndex((each) => objectsOf(each).length > 1),
      1,
    ) as [Span[]];
    if (sumOf(spans, (span) => span.count) === 1) this.accused.push(...spans);
    else this.untried.push(...halve(spans));
  }

  private async challenge(spans: readonly Span[], careful: boolean): Promise<void> {
    if (spans.length === 0) return;
    const [failure] = await this.ask([spans], careful);
    if (!failure) return;
    const { blamed, rest } = splitByFaults(spans, failure.length > 0 ? failure : await this.locate(spans));
    if (blamed.length === 0) {
      this.hintsAreUseful = false;
      this.failed.push([...spans]);
      return;
    }
    for (const { span } of this.setAsideObstacles(blamed)) this.accused.push(span);
    this.enqueue(rest);
  }

  /** A fresh challenge for each accused object. An honest prover spends no curve work on those that are damaged. */
  private async confirmAccused(): Promise<void> {
    const accused = this.accused.splice(0);
    const calls = callsOf(accused).flatMap((some) => chunksOf(objectsOf(some), MAX_CHALLENGES_PER_CALL));
    const released: Span[][] = [];
    for (const objects of calls) {
      const failures = await this.ask(objects, true);
      const blamedAgain = objects.flatMap((spans, i) => {
        if (!failures[i]) {
          this.hintsAreUseful = false;
          return [];
        }
        const { blamed, rest } = splitByFaults(spans, failures[i]);
        if (blamed.length === 0) return spans.map((span): Blamed => ({ span, fault: { ...span, kind: 'corrupt' } }));
        released.push(rest);
        return blamed;
      });
      for (const { span, fault } of this.setAsideObstacles(blamedAgain))
        this.damaged.push({ span, kind: fault.kind as Accusation });
    }
    this.enqueue(released.flat());
  }

  /** Returns the accusations. What could not be reached gets one more try, as the cause is often passing. */
  private setAsideObstacles(blamed: readonly Blamed[]): Blamed[] {
    const again: Span[] = [];
    for (const { span, fault } of blamed) {
      if (isAccusation(fault.kind)) continue;
      this.obstacles.set(span.key, { reason: fault.kind, detail: fault.detail });
      if (fault.kind === 'unreachable' && !this.unreachableOnce.has(span.key)) again.push(span);
    }
    for (const { key } of again) this.unreachableOnce.add(key);
    this.enqueue(again);
    return blamed.filter(({ fault }) => isAccusation(fault.kind));
  }

  private enqueue(spans: readonly Span[]): void {
    this.untried.push(...callsOf(spans));
  }

  private async locate(spans: readonly Span[]): Promise<Fault[]> {
    const { prover, blockBytes } = this.options;
    if (!this.hintsAreUseful || !(await this.options.pay(spans))) return [];
    // Hints are optional: without them, bisection gets there.
    return prover.call('locate', { blockBytes, spans: [...spans] }).then(
      ({ faults }) => faults,
      () => [],
    );
  }

  /** One round trip. A retry keeps the blocks and changes the seeds. */
  private ask(sets: readonly (readonly Span[])[], careful: boolean): Promise<Failure[]> {
    const { prover, scheme, verifier, blockBytes, onRead } = this.options;
    return prover.persist(async () => {
      if (!(await this.options.pay(sets.flat()))) throw new OutOfMoney();
      const challenges = sets.map((spans) => ({ seed: randomHex(SEED_BYTES), spans: [...spans] }));
      const claims = challenges.map(({ seed, spans }) => ({
        seed,
        ranges: spans.map(({ segment, first, count }) => ({ segment, first, count })),
      }));
      const verify = (i: number): Verification => verifier(claims[i]!);
      // Where a proof is expected, the verifier works while the prover does.
      const started = careful ? [] : claims.map((_, i) => verify(i));
      try {
        const { answers } = await prover.call('prove', { blockBytes, scheme, careful, challenges }, onRead);
        if (answers.length !== sets.length) throw new NoAnswer('The prover answered other challenges than were sent.');
        const outcomes = await Promise.all(
          answers.map(async (answer, i) => 'proof' in answer && (started[i] ?? verify(i)).check(answer.proof)),
        );
        if (outcomes.includes('malformed')) throw new NoAnswer('The prover sent a malformed proof.');
        return answers.map((answer, i) => {
          if ('faults' in answer) return answer.faults;
          if (outcomes[i] !== 'valid') return [];
          this.proofs.push({ ...claims[i]!, proof: answer.proof });
          for (const span of sets[i]!) this.proved.push(span);
          return undefined;
        });
      } finally {
        for (const verification of started) verification.cancel();
      }
    });
  }
}
