/** What runs of the real definition record, and how budgets hold them, over stores in memory. */
import fc from 'fast-check';
import { inFunction } from '../../layers/app/deployed/costs/billing';
import { writeMonthlyReport } from '../../layers/app/deployed/costs/monthly-report';
import { StoredPurse } from '../../layers/app/deployed/costs/purse';
import { monthSoFar } from '../../layers/app/deployed/costs/spending';
import { AnnouncedSealer } from '../../layers/app/deployed/runs/seal-events';
import { ROUND_LIMITS } from '../../layers/app/deployed/runs/seal-run';
import { PriceBook } from '../../layers/cost/prices';
import { Quotes } from '../../layers/cost/quotes';
import { quantityOf } from '../../layers/cost/usage';
import { monthOf, readUsage, spendIn } from '../../layers/cost/usage-log';
import { MemoryStore } from '../../layers/storage/memory-store';
import { execute, functionsOf } from '../../scripts/dev/state-machine';
import { collect } from '../support/collect';
import { BLOCK, DAY, Harness, objectsOf } from '../support/harness';

/** Reading a block of the data costs a cent, which dwarfs all else. The data alone is in this region. */
const DATA_REGION = 'us-west-2';
const CENT_A_BLOCK = { cloud: 'aws', region: DATA_REGION, retrieval: String((0.01 * 2 ** 30) / BLOCK) };
const DEAR = { prices: { rates: [CENT_A_BLOCK] } };

async function deployed(objects: number, dataset: object = {}, config: object = DEAR) {
  const places = { region: DATA_REGION, tagRegion: 'us-east-1' };
  const harness = new Harness({ dataset: { ...places, ...dataset }, config, sealLimits: { shardPieces: 2 } });
  harness.nowMs += 9 * DAY;
  // Deadlines are held against the real clock.
  jest.spyOn(Date, 'now').mockImplementation(() => harness.nowMs);
  await harness.safe.createKey();
  for (const [key, sizeBytes] of Object.entries(objectsOf(objects))) await harness.write(key, sizeBytes);
  const workspace = { ...harness.workspace, ...inFunction('acme', 'us-east-1', 512) };
  const month = () => monthOf(harness.nowMs);

  /** With `loses`, those calls do their work and are then ended before they can store its result. */
  async function run(request = {}, { loses = /^$/, limits = ROUND_LIMITS } = {}) {
    harness.nowMs++;
    harness.home.fail('put', loses);
    const execution = await execute(workspace, functionsOf(workspace, limits), { dataset: 'data', ...request });
    const [status] = await harness.safe.status('data');
    return { failure: undefined, ...execution, ...status, verdict: status.lastAudit?.verdict };
  }
  async function spent() {
    const { usd, oneOffUsd } = await spendIn(harness.home, month(), 'data');
    return { usd: usd.toNumber(), oneOffUsd: oneOffUsd.toNumber(), allUsd: usd.plus(oneOffUsd).toNumber() };
  }
  return { harness, workspace, run, spent, records: () => collect(readUsage(harness.home, [month()])) };
}

afterEach(() => jest.restoreAllMocks());

describe('the record of a run', () => {
  test('has every call and transition, the labels, and one verdict', async () => {
    const { run, records } = await deployed(5, { labels: { team: 'video' } });
    const { transitions } = await run({ full: true });
    const all = await records();
    const usage = all.flatMap((record) => record.usage);
    expect(quantityOf(usage, 'transition')).toBe(transitions);
    expect(quantityOf(usage, 'functionCall')).toBe(all.length);
    expect(quantityOf(usage, 'functionMemory')).toBeGreaterThanOrEqual(512 * all.length);
    for (const record of all) expect(record).toMatchObject({ labels: { team: 'video' }, deployment: { name: 'acme' } });
    expect(all.filter(({ verdict }) => verdict)).toMatchObject([{ verdict: 'intact', provedBytes: 5 * BLOCK }]);
  });

  test('calls sealing one-off until it has once reached the end', async () => {
    const { harness, run, spent } = await deployed(6);
    await run({ audit: false }, { limits: { ...ROUND_LIMITS, shards: 2, rounds: 1 } });
    await run({ audit: false });
    await harness.write('later', BLOCK);
    await run({ audit: false });
    expect(await spent()).toMatchObject({ oneOffUsd: expect.closeTo(0.06), usd: expect.closeTo(0.01) });
  });

  test('costs a little less than planning sets aside for it', async () => {
    const aws = { cloud: 'aws', region: 'us-east-1' };
    const quotes = new Quotes({ data: aws, tags: aws, home: aws, stack: aws }, new PriceBook(), BLOCK);
    const work = { bytes: 2 * BLOCK, items: 2 };
    const { run, spent } = await deployed(2, { region: aws.region, budgetUsd: { monthly: 1, perRun: 1 } }, {});
    let beforeUsd = 0;
    for (const [kind, request] of [
      ['seal', { audit: false }],
      ['audit', { seal: false }],
    ] as const) {
      await run(request);
      const parts = [
        quotes.run(kind),
        quotes.rollCall(2),
        kind === 'seal' ? quotes.sealing(work) : quotes.proving(work),
      ];
      const usd = (await spent()).allUsd - beforeUsd;
      beforeUsd += usd;
      const share = usd / parts.reduce((sum, part) => sum + part.usd.toNumber(), 0);
      expect([kind, share > 0.6, share <= 1]).toEqual([kind, true, true]);
    }
  });
});

describe('a budget', () => {
  test('holds over rounds of sealing, which the next run goes on from', async () => {
    const { run, spent } = await deployed(20);
    const first = await run({ audit: false, budget: '0.12' }, { limits: { ...ROUND_LIMITS, shards: 2 } });
    expect(first.objects).toBeGreaterThanOrEqual(8);
    expect((await spent()).allUsd).toBeLessThanOrEqual(0.12);
    expect(await run({ audit: false })).toMatchObject({ objects: 20, failure: undefined });
    expect((await spent()).oneOffUsd).toBeGreaterThan(0.2);
  });

  test.each([
    ['sealing', { audit: false }, /round-0\/.*result$/],
    ['proving', { seal: false, full: true }, /proofs\/.*result$/],
  ])('holds across the retries of %s', async (_name, request, loses) => {
    const { run, spent } = await deployed(10);
    if ('seal' in request) await run({ audit: false });
    const before = await spent();
    const { verdict } = await run({ ...request, budget: '0.25' }, { loses });
    const usd = (await spent()).allUsd - before.allUsd;
    expect(usd).toBeGreaterThan(0.19);
    expect(usd).toBeLessThanOrEqual(0.25);
    expect(verdict).not.toBe('intact');
  });

  test('holds across the retries of a roll call', async () => {
    const { harness, run } = await deployed(
      2,
      {},
      { prices: { rates: [{ cloud: 'aws', region: DATA_REGION, list: 100 }] } },
    );
    await run({ audit: false });
    const listing = jest.spyOn(harness.data, 'list');
    const { verdict } = await run({ seal: false, budget: '0.25' }, { loses: /roll-call\/.*result$/ });
    expect([verdict, listing.mock.calls.length]).toEqual(['inconclusive', 2]);
  });

  test('for each run covers its sealing and its audit together', async () => {
    const { run, spent } = await deployed(10, { budgetUsd: { perRun: 0.15 } });
    expect(await run({ full: true })).toMatchObject({ objects: 10, verdict: 'inconclusive' });
    expect((await spent()).allUsd).toBeLessThanOrEqual(0.15);
  });

  test("for the first seal is not taken from the run's or the month's", async () => {
    const { run, workspace } = await deployed(10, { budgetUsd: { firstSeal: 1, perRun: 0.15, monthly: 0.2 } });
    expect(await run({ full: true })).toMatchObject({ objects: 10, verdict: 'intact' });
    expect(await monthSoFar(workspace)).toEqual([
      { dataset: 'data', spendUsd: expect.closeTo(0.2), budgetUsedPercent: expect.closeTo(50, -0.7) },
    ]);
  });

  test('for the month stops runs, loudly, until the next', async () => {
    const { harness, run, spent } = await deployed(10, { budgetUsd: { monthly: 0.25 } });
    expect((await run()).verdict).toBe('intact');
    expect((await run()).verdict).toBe('inconclusive');
    expect((await spent()).allUsd).toBeLessThanOrEqual(0.25);
    harness.nowMs += 31 * DAY;
    expect((await run()).verdict).toBe('intact');
  });

  test('for the month leaves enough for the scheduled runs that find it spent', async () => {
    const { harness, run, spent } = await deployed(1, { schedule: 'daily', budgetUsd: { monthly: 0.1 } });
    for (let day = 0; day < 20; day++, harness.nowMs += DAY) await run();
    expect((await spent()).allUsd).toBeGreaterThan(0.07);
    expect((await spent()).allUsd).toBeLessThanOrEqual(0.1);
  });

  test('holds when functions are much slower than the model', async () => {
    const { harness, run, spent } = await deployed(20);
    const read = harness.data.read.bind(harness.data);
    // Each read takes a cent's worth of the function's time.
    jest.spyOn(harness.data, 'read').mockImplementation((...given) => ((harness.nowMs += 1_500_000), read(...given)));
    await run({ audit: false, budget: '0.25' });
    // The last shard to start may still pass it.
    expect((await spent()).allUsd).toBeLessThanOrEqual(0.25 + 0.02);
  });

  test('is reported as used by a first seal that has none of its own', async () => {
    const { harness, workspace, run } = await deployed(5, { budgetUsd: { monthly: 1 } });
    await run();
    const { budget } = JSON.parse(await (await harness.safe.report()).render('json'));
    expect(100 * budget.spentUsd).toBeCloseTo((await monthSoFar(workspace))[0].budgetUsedPercent, 5);
  });

  test('for the month is not all taken by uploads, so scheduled audits go on', async () => {
    const { run, spent } = await deployed(30, { schedule: 'daily', sweep: 'off', budgetUsd: { monthly: 0.2 } });
    for (let i = 0; i < 3; i++) await run({ audit: false });
    expect((await spent()).allUsd).toBeGreaterThan(0.15);
    expect(await run({ damage: '50%', confidence: '10%' })).toMatchObject({ verdict: 'intact' });
  });

  describe("that sets aside the starts of the month's runs", () => {
    const cheap = { prices: { rates: [{ ...CENT_A_BLOCK, retrieval: String((0.0005 * 2 ** 30) / BLOCK) }] } };
    const smallSample = { damage: '50%', confidence: '10%' };

    test('still keeps something from uploads for the audits themselves', async () => {
      const dataset = { schedule: '12h', sweep: 'off', budgetUsd: { monthly: 0.1 }, ...smallSample };
      const { harness, run } = await deployed(0, dataset, cheap);
      for (let i = 0; i < 20; i++) await harness.write(`upload-${i}`, 8 * BLOCK);
      for (let i = 0; i < 8; i++) await run({ audit: false });
      for (let i = 0; i < 5; i++, harness.nowMs += DAY / 2) expect([i, (await run()).verdict]).toEqual([i, 'intact']);
    });

    test('lets no sweep take what the later samples need', async () => {
      const dataset = { schedule: 'daily', sweep: '1d', budgetUsd: { firstSeal: 1, monthly: 0.08 }, ...smallSample };
      const { harness, run, spent } = await deployed(0, dataset, cheap);
      await harness.write('large', 100 * BLOCK);
      const proved: number[] = [];
      for (let day = 0; day < 22; day++, harness.nowMs += DAY) proved.push((await run()).lastAudit!.provedBlocks);
      expect(proved).not.toContain(0);
      harness.nowMs -= DAY;
      expect((await spent()).usd).toBeLessThanOrEqual(0.08);
    });
  });

  test.each([
    [{}, 'no budget is set'],
    [{ budget: '0' }, 'too little to look for new objects'],
  ])('of %j stops a dear seal before it reads anything', async (request, message) => {
    const { harness, run, records } = await deployed(0);
    await harness.write('large', 150 * BLOCK);
    const read = jest.spyOn(harness.data, 'read');
    expect((await run({ ...request, audit: false })).failure).toContain(message);
    expect(read).not.toHaveBeenCalled();
    expect(await records()).toHaveLength(3);
  });

  test("holds announced objects, without listing the month's usage for each batch", async () => {
    const sealInBatches = async (monthly) => {
      const { harness, workspace, spent } = await deployed(12, { budgetUsd: { monthly } });
      const listing = jest.spyOn(harness.home, 'list');
      const sealer = new AnnouncedSealer();
      for (const key of Object.keys(objectsOf(12))) await sealer.seal(workspace, 'data', [key]);
      const listings = listing.mock.calls.filter(([options]) => options?.prefix?.startsWith('usage/')).length;
      return { listings, ...(await spent()), ...(await harness.safe.status('data'))[0] };
    };
    expect(await sealInBatches(10)).toMatchObject({ objects: 12, listings: 1 });
    const tight = await sealInBatches(0.08);
    expect(tight.objects).toBeGreaterThan(3);
    expect(tight.allUsd).toBeLessThanOrEqual(0.08);
  });
});

test('shards that draw on one purse at once never take more than it holds, and leave nothing that would fit', async () => {
  const amounts = fc.array(fc.integer({ min: 1, max: 9 }), { maxLength: 6 });
  const property = fc.asyncProperty(amounts, fc.nat(30), async (wanted, limit) => {
    const store = new MemoryStore();
    const granted = await Promise.all(wanted.map((usd) => new StoredPurse(store).take(usd, limit)));
    const left = wanted.reduce((sum, usd, i) => sum - (granted[i] ? usd : 0), limit);
    expect(left).toBeGreaterThanOrEqual(0);
    expect(wanted.filter((usd, i) => !granted[i] && usd <= left)).toEqual([]);
  });
  await fc.assert(property, { numRuns: 20 });
});

describe('the monthly report', () => {
  test('is stored in every format, and attached to an email from the first recipient', async () => {
    const to = ['finops@acme.example', 'cfo@acme.example'];
    const { harness, workspace, run } = await deployed(2, {}, { ...DEAR, reports: { to } });
    await run();
    const month = monthOf(harness.nowMs);
    harness.nowMs += 22 * DAY;
    const email = await writeMonthlyReport(workspace, harness.nowMs);
    expect(email).toMatchObject({ from: to[0], to, subject: expect.stringContaining('January') });
    expect(email.text).toContain('Audits: 1 intact');
    expect(email.attachments.map(({ filename }) => `reports/${month}/${filename}`).sort()).toEqual(
      await harness.home.keys('reports/'),
    );
    expect(email.attachments).toHaveLength(4);
  });

  test('is stored and not sent where there are no recipients, and waits for the first seal', async () => {
    const { harness, workspace } = await deployed(0);
    expect(await writeMonthlyReport(workspace, harness.nowMs)).toBeUndefined();
    expect(await harness.home.keys('reports/')).toHaveLength(4);
    expect(await writeMonthlyReport(new Harness().workspace, harness.nowMs)).toBeUndefined();
  });
});
