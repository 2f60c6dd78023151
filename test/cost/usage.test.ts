import fc from 'fast-check';
import { METER_NAMES, RUNTIMES } from '../../layers/cost/meters';
import { PriceBook } from '../../layers/cost/prices';
import { Meter, quantityOf, usageSchema } from '../../layers/cost/usage';
import { readUsage, spendIn, writeUsage } from '../../layers/cost/usage-log';
import { MemoryStore } from '../../layers/storage/memory-store';
import { aws, record } from '../report/sample';

const prices = new PriceBook();
const quantities = (meter) => Object.fromEntries(meter.usage.map((line) => [line.meter, line.quantity]));

test('a request is metered with all that it is billed for', () => {
  const meter = new Meter();
  const report = meter.listener(aws, 'internet');
  report({ kind: 'read', bytes: 100, storageClass: 'INTELLIGENT_TIERING', kmsCall: true });
  report({ kind: 'write', bytes: 7 });
  expect(quantities(meter)).toEqual({
    read: 1,
    retrieval: 100,
    wakeUp: 100,
    internetEgress: 100,
    kmsCall: 1,
    write: 1,
  });
});

test.each([
  ['lambdaArm64', 120.2, { functionMemory: 121 }],
  ['cloudRun', 120.2, { functionMemory: 200, functionCpu: 200 }],
  ['azureFlex', 120.2, { functionMemory: 1000 }],
  ['azureFlex', 1020, { functionMemory: 1100 }],
])('%s rounds a call of %d ms up', (runtime, ms, billed) => {
  expect(quantities(new Meter().addCall(aws, RUNTIMES[runtime], 1, ms))).toEqual({ ...billed, functionCall: 1 });
});

test('usage survives JSON, and merges to the same in any order', () => {
  const addition = fc.tuple(
    fc.constantFrom(aws, { cloud: 'local' }),
    fc.constantFrom(...METER_NAMES),
    fc.nat(),
    fc.string(),
  );
  const metered = (additions) => additions.reduce((meter, each) => meter.add(...each), new Meter()).usage;
  fc.assert(
    fc.property(fc.array(addition), fc.array(addition), (a, b) => {
      const sent = usageSchema.parse(JSON.parse(JSON.stringify(metered(b))));
      expect(new Meter().merge(sent).merge(metered(a)).usage).toEqual(metered([...a, ...b]));
    }),
  );
});

test('a store that invents classes cannot grow the usage without end', () => {
  const meter = new Meter();
  for (let i = 0; i < 5000; i++) meter.add(aws, 'read', 1, `class ${i}`);
  expect(quantityOf(usageSchema.parse(meter.usage), 'read')).toBe(5000);
});

describe("a prover's figures", () => {
  const call = { items: 459, bytes: 120e6, elapsedMs: 4000 };

  test('are marked as its own', () => {
    const honest = new Meter()
      .add(aws, 'read', 1300)
      .addBytesRead(aws, 125e6)
      .addCall(aws, RUNTIMES.lambdaArm64, 1024, 3900);
    const meter = new Meter();
    expect(meter.addReported(honest.usage, call)).toBe(true);
    expect(meter.usage).toEqual(honest.usage.map((line) => ({ ...line, reported: true })));
  });

  test('are cut to what the call could have used', () => {
    const inflated = METER_NAMES.reduce((meter, name) => meter.add(aws, name, 1e20), new Meter());
    const meter = new Meter();
    expect(meter.addReported(inflated.usage, call)).toBe(false);
    expect(prices.cost(meter.usage).usd.toNumber()).toBeLessThan(0.5);
  });

  test.each([[undefined], ['text'], [[{ ...aws, meter: 'read', quantity: -5 }]]])(
    'are dropped if they are %j',
    (junk) => {
      const meter = new Meter();
      expect(meter.addReported(junk, call)).toBe(false);
      expect(meter.usage).toEqual([]);
    },
  );
});

describe('the usage log', () => {
  const costing = (dollars, fields) => record({ usage: new Meter().add(aws, 'kmsKey', dollars).usage, ...fields });
  const readAll = async (...args) => {
    const records = [];
    for await (const each of readUsage(...args)) records.push(each);
    return records;
  };

  test("sums a month's spend without reading a record, and counts a job once", async () => {
    const home = new MemoryStore();
    const jobs = [
      costing(9, { jobId: 'a' }),
      costing(10, { jobId: 'a' }),
      costing(0.1, { jobId: 'a', kind: 'seal' }),
      costing(0.2, { jobId: 'b' }),
      costing(50, { jobId: 'first', kind: 'seal', oneOff: true }),
      record({ jobId: 'c', usage: new Meter().add({ cloud: 'aws' }, 'read', 1).usage }),
      costing(7, { jobId: 'd.1', kind: 'volume-pull' }),
      costing(100, { dataset: 'media2' }),
      costing(1000, { startedAt: '2027-02-01T00:00:00.000Z' }),
    ];
    for (const job of jobs) await writeUsage(home, job, prices);
    await home.put('usage/2027-01/media/.DS_Store', new Uint8Array(1));
    const get = jest.spyOn(home, 'get');
    const spend = JSON.parse(JSON.stringify(await spendIn(home, '2027-01', 'media')));
    expect(spend).toEqual({ usd: '10.3', oneOffUsd: '50', unbudgetedUsd: '7' });
    expect((await spendIn(home, '2027-01')).usd.toFixed()).toBe('110.3');
    expect(get).not.toHaveBeenCalled();
    const records = await readAll(home, ['2027-01', '2027-02']);
    expect(records).toHaveLength(8);
    expect(records).toEqual(expect.arrayContaining(jobs.slice(1)));
  });

  test('names a damaged record, and refuses what is no month', async () => {
    const home = new MemoryStore();
    await home.put('usage/2027-01/media/a.audit~1.json', Buffer.from('{'));
    await expect(readAll(home, ['2027-01'])).rejects.toThrow('usage/2027-01/media/a.audit~1.json');
    await expect(spendIn(home, '2027-13')).rejects.toThrow('is not a month');
  });
});
