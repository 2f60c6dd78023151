/** One dataset's life, with what every process says checked against the truth. */
import type { AuditResult } from '../../layers/app';
import { openSealed, storeProverOf } from '../../layers/app/datasets';
import { receiptOf } from '../../layers/audit/dossier';
import { forward, proverOver, type Request } from '../../layers/audit/prover/prover';
import { SECTION_HEADER_BYTES } from '../../layers/audit/tag-store';
import { sha256Hex } from '../../layers/base/bytes';
import { SafeAuditError } from '../../layers/base/errors';
import type { Entry } from '../../layers/catalog/catalog';
import { type Scheme, SCHEMES } from '../../layers/crypto/blocks';
import { ifFound } from '../../layers/storage/store';
import { collect } from '../support/collect';
import { BLOCK, DAY, ONE_BLOCK_SAMPLE, SMALL_SAMPLE } from '../support/harness';
import { liarOf } from './liars';
import type { Faults } from './link';
import type { Process, World } from './world';

const KEYS = ['a', 'b', 'c/d', 'e'];
/** Mostly short, as a proof's cost grows with the longest block. */
const SIZES = [0, 1, 40, 40, 100, 100, 100, BLOCK + 1, 3 * BLOCK];
const MAX_BYTES = 4 * BLOCK;

export const VERBS = ['seal', 'audit', 'accept', 'put', 'get', 'restore', 'clean'] as const;
export type Verb = (typeof VERBS)[number];

/** What is so between two steps. */
interface Truth {
  readonly sealed: Map<string, { entry: Entry; content: Buffer }>;
  readonly stored: Map<string, Buffer | undefined>;
  readonly findings: string[];
  /** Whose content or tags are not as they were sealed. */
  readonly damaged: string[];
}

interface Step {
  readonly before: Truth;
  readonly after: Truth;
  readonly isAlone: boolean;
  /** Alone, and no request failed. */
  readonly isCalm: boolean;
}

/** What an operation that has returned must have done. */
type Claim = (step: Step) => void;

function blockOf(content: Buffer | undefined, index: number): Buffer | undefined {
  return content?.subarray(index * BLOCK, (index + 1) * BLOCK);
}

export class DatasetScenario {
  private truth: Truth = { sealed: new Map(), stored: new Map(), findings: [], damaged: [] };
  private readonly data;
  private readonly scheme: Scheme;
  /** The packs that the scenario has damaged or removed. */
  private readonly spoilt = new Set<string>();
  private readonly auditIds: string[] = [];
  /** In the present step: what `put` was given. */
  private offered: { key: string; content: Buffer }[] = [];
  /** The keys of today's `put`s that met a fault, and so may have left their notices up. */
  private readonly abandoned = new Set<string>();
  private hasLiar = false;

  constructor(private readonly world: World) {
    const scheme = (this.scheme = world.random.chance(0.15) ? 'public' : 'private');
    world.configure({ dataset: { scheme } });
    world.note(`${scheme} scheme`);
    this.data = world.bucket('data');
  }

  async fill(): Promise<void> {
    for (const key of KEYS.slice(1)) await this.data.put(key, this.someContent());
    await this.data.put(KEYS[0], this.world.random.bytes(50));
  }

  /** Done behind SafeAudit's back. */
  async meddle(
    how = this.world.random.pick(['rot', 'rot', 'write', 'overwrite', 'touch', 'delete', 'rot-tags', 'lose-tags']),
    key = this.world.random.pick(KEYS),
  ): Promise<void> {
    const { data, world } = this;
    const content = await this.contentOf(key);
    const segment = this.truth.sealed.get(key)?.entry.segments[0];
    const pack = segment && (await this.packKeyOf(segment.pack));
    world.note(`${how} ${key}`);
    if (how === 'write') await data.put(key, this.someContent());
    if (how === 'delete') await data.delete(key);
    if (how === 'touch' && content) await data.put(key, content);
    if (how === 'overwrite' && content) await data.put(key, world.random.bytes(content.length));
    if (how === 'rot' && content?.length) data.flipBit(key, world.random.below(content.length));
    if (how.endsWith('-tags') && pack) {
      this.spoilt.add(segment.pack);
      if (how === 'lose-tags') await world.bucket('tags').delete(pack);
      else world.bucket('tags').bytesOf(pack)[segment.packOffset + SECTION_HEADER_BYTES + 20]++;
    }
    await this.observe([]);
  }

  /** Runs the operations at once, each in a process of its own. Returns whether any met a fault. */
  async step(...operations: [verb: Verb, faults?: Faults, isGentle?: boolean][]): Promise<boolean> {
    const { world, truth: before } = this;
    const verbs = operations.map(([verb]) => verb);
    const isAlone = verbs.length === 1;
    world.note(operations.map(([verb, faults = {}]) => `${verb} ${JSON.stringify(faults)}`).join(' beside '));
    const outcomes = await Promise.all(
      operations.map(async ([verb, faults, isGentle = false]) => {
        const process = world.process(faults);
        const claim = await this[verb](process, isGentle).catch((error) => {
          world.note(`> ${verb} failed: ${error.message}`);
          const isExcused = process.link.hasFailed || !isAlone || (before.sealed.size === 0 && error.code === 'usage');
          if (!process.link.hasCrashed && !(isExcused && error instanceof SafeAuditError)) throw error;
          // Nobody tampers with the home, so no process may ever find fault with it.
          expect(error.code).not.toBe('untrusted');
        });
        return { claim, link: process.link };
      }),
    );
    await world.settle();
    const after = await this.observe(verbs);
    for (const { claim, link } of outcomes)
      if (claim) claim({ before, after, isAlone, isCalm: isAlone && !link.hasFailed });
    if (outcomes.some(({ link }) => link.hasFailed)) for (const { key } of this.offered) this.abandoned.add(key);
    this.offered = [];
    this.hasLiar = false;
    return outcomes.some(({ link }) => link.hasFailed);
  }

  wait(days: number): void {
    this.world.note(`${days} days pass`);
    this.world.nowMs += days * DAY;
    this.abandoned.clear();
  }

  /** Whatever has happened, the owner can get back to `intact`, and every audit is on record. */
  async recover(): Promise<void> {
    const { world } = this;
    await this.data.put('last', world.random.bytes(10));
    await this.step(['seal']);
    if (this.abandoned.size > 0) this.wait(1);
    // An object whose tags and content are both gone takes a round to be recognised as such.
    for (let round = 0; round < 3 && this.truth.damaged.length > 0; round++) {
      await this.step(['audit', {}, true]);
      await this.step([round === 0 ? 'restore' : 'accept']);
    }
    const { safe, workspace } = world.process();
    expect(await safe.audit('data', { full: true })).toMatchObject({ verdict: 'intact' });
    const { books, heads } = await openSealed(workspace, 'data');
    const recorded = [];
    for await (const { body } of books.ledger.chain.history(heads.ledger!))
      recorded.push((await receiptOf(books, body)).receipt.runId);
    expect(recorded).toEqual(expect.arrayContaining(this.auditIds));
    await collect(books.catalog.acceptancesOf(heads.catalog.body));
  }

  private async seal({ safe }: Process): Promise<Claim> {
    const { failedCount } = await safe.seal('data');
    return ({ before, after }) => {
      const present = [...before.stored].flatMap(([key, content]) => (content ? key : []));
      if (failedCount === 0) expect([...after.sealed.keys()]).toEqual(expect.arrayContaining(present));
    };
  }

  private async accept({ safe }: Process): Promise<Claim> {
    const { failedCount } = await safe.accept('data', { all: true, reason: 'meant' });
    return ({ before, after, isCalm }) => {
      const mended = (key) => after.sealed.get(key)?.entry.id === before.sealed.get(key)?.entry.id;
      if (isCalm && failedCount === 0) expect(after.findings.filter((key) => !mended(key))).toEqual([]);
    };
  }

  private async put({ safe, link }: Process): Promise<Claim> {
    const offer = { key: this.world.random.pick(KEYS), content: this.someContent() };
    this.offered.push(offer);
    this.world.note(`> putting ${offer.key}`);
    await (await safe.store('data')).put(offer.key, offer.content, { replace: 'newer' });
    return ({ after, isAlone }) => {
      if (!isAlone || link.hasCrashed) return;
      expect(after.sealed.get(offer.key)?.content).toEqual(offer.content);
      expect(after.damaged).not.toContain(offer.key);
    };
  }

  private async get({ safe }: Process): Promise<Claim | undefined> {
    const { random } = this.world;
    if (this.truth.sealed.size === 0) return undefined;
    const [key, { content }] = random.pick([...this.truth.sealed]);
    const offset = random.below(content.length + 1);
    const got = await collect((await safe.store('data')).get(key, { offset })).catch((error) => {
      const seemsReplaced = error.code === 'unavailable' && this.abandoned.has(key) && this.truth.damaged.includes(key);
      if (error.code !== 'damaged' && !seemsReplaced) throw error;
    });
    return ({ before, after }) => {
      if (!got) return expect([...before.damaged, ...after.damaged]).toContain(key);
      const sealed = [content, after.sealed.get(key)?.content].map((each) => each?.subarray(offset));
      expect(sealed).toContainEqual(Buffer.concat(got));
    };
  }

  private async restore({ safe }: Process): Promise<Claim> {
    const { restored } = await safe.restore('data', { from: 's3://copy', overwrite: true });
    return ({ after, isAlone }) => {
      for (const { key } of isAlone ? restored : [])
        expect(after.stored.get(key)).toEqual(after.sealed.get(key)!.content);
    };
  }

  private async clean({ safe }: Process): Promise<undefined> {
    const { packs, pages } = await safe.clean('data');
    this.world.note(`> removed ${packs} packs and ${pages} pages`);
  }

  private async audit({ safe, workspace }: Process, isGentle: boolean): Promise<Claim> {
    const { random } = this.world;
    const scope = isGentle
      ? { full: true }
      : random.pick([{ full: true }, ONE_BLOCK_SAMPLE, { ...SMALL_SAMPLE, sweep: '60d' }]);
    const lies = !isGentle && random.chance(0.3);
    this.hasLiar ||= lies;
    const { location, tagStore, scheme } = workspace.config.datasets.data;
    const settings = { data: { location }, tags: { location: tagStore! }, scheme };
    const honest = await storeProverOf(workspace, await workspace.home.identity(), 'data', settings);
    const prover = lies ? liarOf(honest, random) : honest;
    const challenged: { segment: string; first: number; count: number }[] = [];
    const watched = proverOver((method, request, options) => {
      if (method === 'prove')
        challenged.push(...(request as Request<'prove'>).challenges.flatMap(({ spans }) => spans));
      return forward(prover, method, request, options);
    });
    const result = await safe.audit('data', { ...scope, prover: watched });
    this.auditIds.push(result.runId);
    const findings = result.findings.map(({ kind, key }) => `${kind} ${key}`);
    this.world.note(`> ${result.mode}${lies ? ', lied to' : ''}: ${result.verdict} ${findings.join(', ')}`);
    return (step) => {
      this.requireNoFalseIntact(result, challenged, step);
      // What a prover says can accuse, and audits that race share their findings.
      if (!this.hasLiar) this.requireNoFalseAlarm(result, step);
    };
  }

  private requireNoFalseIntact(result: AuditResult, challenged, { before, after, isAlone }: Step): void {
    if (result.verdict !== 'intact') return;
    for (const [key, { entry, content }] of before.sealed) {
      if (!isAlone && (after.sealed.get(key)?.entry.id !== entry.id || this.offered.some((each) => each.key === key)))
        continue;
      const id = entry.segments[0]?.id;
      const ranges = result.mode === 'full' ? [{ segment: id, first: 0, count: content.length / BLOCK }] : challenged;
      for (const { first, count } of ranges.filter(({ segment }) => segment === id)) {
        for (let index = first; index < first + count; index++) {
          const sealed = blockOf(content, index)!;
          const seen = [before, after].map(({ stored }) => blockOf(stored.get(key), index)?.subarray(0, sealed.length));
          expect({ key, index, isSound: seen.some((block) => block?.equals(sealed)) }).toMatchObject({ isSound: true });
        }
      }
    }
  }

  private requireNoFalseAlarm(result: AuditResult, { before, after, isCalm }: Step): void {
    const reported = result.findings.map(({ key }) => key);
    // An audit that was hindered cannot close a finding.
    const excused = isCalm ? [] : [...before.findings, ...after.damaged];
    expect([...before.damaged, ...excused]).toEqual(expect.arrayContaining(reported));
    if (!isCalm || before.sealed.size === 0) return;
    if (before.damaged.length === 0) expect(result).toMatchObject({ verdict: 'intact' });
    const lost = before.damaged.filter((key) => !before.stored.get(key)?.equals(before.sealed.get(key)!.content));
    const mustFind = result.mode === 'full' ? lost : lost.filter((key) => before.stored.get(key) === undefined);
    const putOff = result.unproved.flatMap(({ key }) => (this.abandoned.has(key) ? key : []));
    expect([...reported, ...putOff]).toEqual(expect.arrayContaining(mustFind));
  }

  /** Reads the truth afresh, and checks that only these operations can explain how the catalog has changed. */
  private async observe(verbs: readonly Verb[]): Promise<Truth> {
    const before = this.truth;
    const truth: Truth = { sealed: new Map(), stored: new Map(), findings: [], damaged: [] };
    for (const key of [...KEYS, 'last']) truth.stored.set(key, await this.contentOf(key));
    const books = verbs.length > 0 ? await this.readBooks() : undefined;
    truth.findings.push(...(books?.findings ?? before.findings));
    const entries = books?.entries ?? [...before.sealed.values()].map(({ entry }) => entry);
    const mayAccept = (key) => verbs.includes('accept') && (before.findings.includes(key) || verbs.includes('audit'));

    for (const entry of entries) {
      const { key } = entry;
      const known = before.sealed.get(key);
      const offer = this.offered.find(
        (each) => each.key === key && entry.checksum === `sha256:${sha256Hex(each.content)}`,
      );
      let content = known?.content;
      if (entry.id !== known?.entry.id) {
        if (known && !offer && !mayAccept(key)) throw new Error(`The entry of ${key} was replaced, and nobody asked.`);
        content = offer?.content ?? (await this.versionOf(key, entry.version));
        if (this.world.random.chance(0.7)) await this.world.bucket('copy').put(key, content);
      }
      truth.sealed.set(key, { entry, content: content! });
      const hasSoundTags = await this.hasSoundTags(entry);
      if (!hasSoundTags || !truth.stored.get(key)?.equals(content!)) truth.damaged.push(key);
    }
    for (const key of before.sealed.keys())
      if (!truth.sealed.has(key) && !mayAccept(key)) throw new Error(`The entry of ${key} was lost.`);
    for (const key of before.findings) {
      const [then, now] = [before, truth].map(({ sealed }) => sealed.get(key));
      const isStillBad = [before, truth].every(
        ({ stored }) => !stored.get(key)?.subarray(0, then!.content.length).equals(then!.content),
      );
      if (then!.entry.id === now?.entry.id && isStillBad && then!.content.length > 0)
        expect(truth.findings).toContain(key);
    }
    return (this.truth = truth);
  }

  private async readBooks(): Promise<{ entries: Entry[]; findings: string[] }> {
    const { home } = this.world.observer();
    if (!(await home.findIdentity())) return { entries: [], findings: [] };
    const books = await home.booksOf('data');
    const heads = await books.heads();
    const open = await collect(books.openRecords(heads));
    return {
      entries: heads.catalog ? await collect(books.catalog.entriesOf(heads.catalog.body).scan()) : [],
      findings: open.flatMap(({ record }) => (record.finding ? record.key : [])),
    };
  }

  private async hasSoundTags({ key, segments: [segment] }: Entry): Promise<boolean> {
    if (!segment) return true;
    const pack = await this.packKeyOf(segment.pack);
    if (!pack && !this.spoilt.has(segment.pack)) throw new Error(`The tags of ${key} were lost.`);
    if (!pack) return false;
    const recordBytes = SCHEMES[this.scheme].recordBytes;
    const records = this.world
      .bucket('tags')
      .bytesOf(pack)
      .subarray(segment.packOffset + SECTION_HEADER_BYTES);
    return sha256Hex(records.subarray(0, Math.ceil(segment.sizeBytes / BLOCK) * recordBytes)) === segment.digest;
  }

  private async packKeyOf(pack: string): Promise<string | undefined> {
    return (await this.world.bucket('tags').keys('packs/')).find((key) => key.endsWith(pack));
  }

  private async contentOf(key: string): Promise<Buffer | undefined> {
    const bytes = await ifFound<Uint8Array>(this.data.get(key, MAX_BYTES));
    return bytes && Buffer.from(bytes);
  }

  /** Another process may have replaced what was sealed within the same step. */
  private async versionOf(key: string, version: string): Promise<Buffer> {
    const versions = [...(this.data['replaced'].get(key) ?? []), this.data['objects'].get(key)];
    return Buffer.from(versions.find((each) => each?.info.version === version).bytes);
  }

  private someContent(): Buffer {
    return this.world.random.bytes(this.world.random.pick(SIZES));
  }
}

/** A random life of about a dozen steps. */
export async function randomLife(world: World): Promise<void> {
  const { random } = world;
  const scenario = new DatasetScenario(world);
  const someOperation = (): [Verb, Faults] => [random.pick([...VERBS, 'audit', 'audit', 'accept']), world.someFaults()];
  await scenario.fill();
  await scenario.step(['seal', world.someFaults()]);
  for (let steps = 0; steps < 8; steps++) {
    if (random.chance(0.5)) await scenario.meddle();
    if (random.chance(0.3)) scenario.wait(random.pick([1, 20, 31]));
    await (random.chance(0.35) ? scenario.step(someOperation(), someOperation()) : scenario.step(someOperation()));
  }
  await scenario.recover();
}
