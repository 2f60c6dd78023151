/**
 * A history of signed, numbered heads, each naming the hash of the one before.
 *
 * Moving the head is writing the next number if nobody has: one conditional write, no lock, nothing to clean up
 * after a crash.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { pMapIterable } from 'p-map';
import { z } from 'zod';
import { sha256Hex } from '../base/bytes';
import { decodeJson, encodeJson, FORMAT, formatSchema, hashSchema } from '../base/codec';
import { SafeAuditError } from '../base/errors';
import { MAX_HEAD_BYTES } from '../base/limits';
import type { Signer } from '../crypto/signing';
import { ifFound, type Store, unlessTaken } from '../storage/store';
import { newestNumber, numberedKey } from './numbering';
import { canonicalJson, isSignedBy, sign, signatureSchema, signingKeySchema } from './signature';

const MAX_COMMIT_ATTEMPTS = 50;
const READ_CONCURRENCY = 8;
/** A head also names the last multiple of each power of this before it, so that showing descent takes few reads. */
const SKIP_BASE = 8;
const USUAL_REMEDY = "Restore it from a backup or the bucket's older versions, and find out who can write there.";

export const headRefSchema = z.strictObject({ sequence: z.int().positive(), hash: hashSchema });
export type HeadRef = z.infer<typeof headRefSchema>;

export interface Head<Body> extends HeadRef {
  readonly previous: string | null;
  /** Oldest first. */
  readonly skips: readonly HeadRef[];
  readonly body: Body;
  readonly signer: string;
}

export interface ChainOptions<Body> {
  /** Holds this chain's heads and nothing else. */
  readonly store: Store;
  /** Signed into every head, and used in messages. */
  readonly type: string;
  readonly scope: string;
  readonly bodySchema: z.ZodType<Body>;
  /** Who may sign: a list, or a question that is asked of each head whose signature holds. */
  readonly trustedKeys: readonly string[] | ((head: Head<Body>) => Promise<boolean>);
  /** What to do about a chain that fails a check. @default to restore it from a backup */
  readonly remedy?: string;
}

export function refOf({ sequence, hash }: HeadRef): HeadRef {
  return { sequence, hash };
}

function skipsAfter(parent: Head<unknown> | undefined): HeadRef[] {
  if (!parent) return [];
  const wanted = new Set<number>();
  for (let step = SKIP_BASE; step <= parent.sequence; step *= SKIP_BASE)
    wanted.add(parent.sequence - (parent.sequence % step));
  return [...parent.skips, refOf(parent)].filter(({ sequence }) => wanted.has(sequence));
}

export class Chain<Body extends object> {
  private readonly storedSchema;
  /** The newest head is read again and again, and the same bytes need no second check of their signature. */
  private lastVerified?: { readonly bytes: Uint8Array; readonly head: Head<Body> };

  constructor(private readonly options: ChainOptions<Body>) {
    this.storedSchema = z.strictObject({
      format: formatSchema,
      sequence: z.int().positive(),
      previous: hashSchema.nullable(),
      skips: z.array(headRefSchema),
      body: options.bodySchema,
      signer: signingKeySchema,
      signature: signatureSchema,
    });
  }

  /** Undefined for an empty chain. Throws `untrusted` if the newest head is not `lastSeen` or one of its descendants. */
  async latest(lastSeen?: HeadRef): Promise<Head<Body> | undefined> {
    const newest = await newestNumber(this.options.store);
    if (lastSeen) this.requireNoRollback(newest, lastSeen);
    if (newest === 0) return undefined;
    const latest = await this.at(newest);
    if (lastSeen) await this.requireDescent(latest, lastSeen);
    return latest;
  }

  /** Throws `untrusted` unless `descendant` is `lastSeen`, or follows from it. */
  async requireDescent(descendant: Head<Body>, lastSeen: HeadRef): Promise<void> {
    this.requireNoRollback(descendant.sequence, lastSeen);
    let head = descendant;
    while (head.sequence > lastSeen.sequence) {
      const skip = head.skips.find(({ sequence }) => sequence >= lastSeen.sequence);
      const ancestor = await this.at(skip?.sequence ?? head.sequence - 1);
      this.requireAncestor(ancestor, skip?.hash ?? head.previous, head);
      head = ancestor;
    }
    if (head.hash !== lastSeen.hash)
      throw this.untrusted(`was rewritten: head ${head.sequence} is not the one seen before`);
  }

  /** Yields `from` and its ancestors, newest first. */
  async *history(from: Head<Body>, oldestSequence = 1): AsyncGenerator<Head<Body>> {
    yield from;
    const older = (function* () {
      for (let sequence = from.sequence - 1; sequence >= oldestSequence; sequence--) yield sequence;
    })();
    let child = from;
    for await (const head of pMapIterable(older, (sequence) => this.at(sequence), { concurrency: READ_CONCURRENCY })) {
      this.requireParent(head, child);
      yield head;
      child = head;
    }
  }

  /** Adds a head after `base`. After each lost race, `rebase` runs again on the winner's head, as `reread` finds it. */
  async commit(
    signer: Signer,
    base: Head<Body> | undefined,
    rebase: (latest: Head<Body> | undefined) => Promise<Body>,
    reread = (lastSeen: Head<Body> | undefined): Promise<Head<Body> | undefined> => this.latest(lastSeen),
  ): Promise<Head<Body>> {
    const { store, type, scope } = this.options;
    let latest = base;
    for (let attempt = 1; attempt <= MAX_COMMIT_ATTEMPTS; attempt++) {
      const body = await rebase(latest);
      const unsigned = {
        format: FORMAT,
        sequence: (latest?.sequence ?? 0) + 1,
        previous: latest?.hash ?? null,
        skips: skipsAfter(latest),
        body,
      };
      const signature = sign(signer, { type, scope, body: unsigned });
      const bytes = encodeJson({ ...unsigned, signer: signer.publicKey, signature });
      // Reading our own bytes first means that a head nobody could open is never written.
      const head = await this.decode(bytes, unsigned.sequence);
      if (await unlessTaken(store.put(numberedKey(head.sequence), bytes, { ifAbsent: true }))) return head;
      // A retried write can lose to its own first attempt.
      if ((await this.at(head.sequence)).hash === head.hash) return head;
      await sleep(Math.random() * 10 * attempt);
      latest = await reread(latest);
    }
    throw new SafeAuditError(
      'unavailable',
      `The ${type} in ${store.location} has too many writers at once. Try again.`,
    );
  }

  async at(sequence: number): Promise<Head<Body>> {
    const bytes = await ifFound(this.options.store.get(numberedKey(sequence), MAX_HEAD_BYTES));
    if (!bytes) throw this.untrusted(`has lost head ${sequence}`);
    return this.decode(bytes, sequence);
  }

  /** A false skip would be copied into later heads, so where signers differ in trust each must be as `commit` makes it. */
  requireParent(parent: Head<Body>, child: Head<Body>): void {
    const isSound = canonicalJson(skipsAfter(parent)) === canonicalJson(child.skips);
    this.requireAncestor(parent, isSound ? child.previous : null, child);
  }

  private requireNoRollback(newest: number, lastSeen: HeadRef): void {
    if (newest < lastSeen.sequence)
      throw this.untrusted(`was rolled back: it ends at head ${newest}, and head ${lastSeen.sequence} was seen before`);
  }

  private requireAncestor(head: HeadRef, namedHash: string | null, descendant: HeadRef): void {
    if (head.hash !== namedHash)
      throw this.untrusted(`is broken between heads ${head.sequence} and ${descendant.sequence}`);
  }

  private async decode(bytes: Uint8Array, sequence: number): Promise<Head<Body>> {
    const { trustedKeys } = this.options;
    const known = this.lastVerified;
    const isKnown = known?.head.sequence === sequence && Buffer.compare(known.bytes, bytes) === 0;
    const head = isKnown ? known.head : this.verify(bytes, sequence);
    if (sequence >= (known?.head.sequence ?? 0)) this.lastVerified = { bytes, head };
    if (typeof trustedKeys === 'function' ? await trustedKeys(head) : trustedKeys.includes(head.signer)) return head;
    throw this.untrusted(`was edited: head ${sequence} is signed by a key that has no right to`);
  }

  private verify(bytes: Uint8Array, sequence: number): Head<Body> {
    const { store, type, scope, remedy = USUAL_REMEDY } = this.options;
    if (bytes.length > MAX_HEAD_BYTES)
      throw new SafeAuditError('usage', `The settings of this ${type} are too large to store.`);
    const what = `Head ${sequence} of the ${type} in ${store.location}`;
    const { signer, signature, ...unsigned } = decodeJson(bytes, this.storedSchema, what, remedy);
    if (!isSignedBy(signer, { type, scope, body: unsigned }, signature) || unsigned.sequence !== sequence)
      throw this.untrusted(`was edited: head ${sequence} is not as it was signed`);
    const { previous, skips, body } = unsigned;
    return { sequence, hash: sha256Hex(canonicalJson(unsigned)), previous, skips, body, signer };
  }

  private untrusted(problem: string): SafeAuditError {
    const { type, store, remedy = USUAL_REMEDY } = this.options;
    return new SafeAuditError('untrusted', `The ${type} in ${store.location} ${problem}. ${remedy}`);
  }
}
