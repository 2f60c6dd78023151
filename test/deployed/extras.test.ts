/** Vaults and volumes from the configuration: their provers, their prices, and their runs of the real definition. */
import { storeProverOf } from '../../layers/app/datasets';
import { inFunction } from '../../layers/app/deployed/costs/billing';
import { alertOf } from '../../layers/app/deployed/runs/alert';
import { advanceAudit } from '../../layers/app/deployed/runs/audit-run';
import { repairVault } from '../../layers/app/deployed/runs/repair-run';
import { datasetsHolding } from '../../layers/app/deployed/runs/seal-events';
import { stateSchema } from '../../layers/app/deployed/runs/state';
import { parseConfig } from '../../layers/app/settings/config';
import { placesOfStore } from '../../layers/catalog/stores';
import { serveProvers } from '../../layers/cloud/prover-server';
import { monthOf, readUsage, spendIn } from '../../layers/cost/usage-log';
import { execute, functionsOf } from '../../scripts/dev/state-machine';
import { collect } from '../support/collect';
import { BLOCK, contentOf } from '../support/harness';
import { QUICK, Rig, STRIPE } from '../vault/rig';

const STORES = Rig.locations().map((location) => ({ location, region: 'us-east-1' }));
const REPAIRING = { repair: true, budgetUsd: { monthly: 5 } };
const FAR = 'us-west-2';
/** Reading a block there costs a cent, which dwarfs all else. */
const DEAR = { prices: { rates: [{ cloud: 'aws', region: FAR, retrieval: String((0.01 * 2 ** 30) / BLOCK) }] } };
const withLast = (store: object) => STORES.with(3, { ...STORES[3], ...store });

afterEach(() => jest.restoreAllMocks());

function configure(rig: Rig, dataset: object, config = {}) {
  rig.workspace.config = parseConfig(
    { ...config, runsIn: 'aws:us-east-1', datasets: { v: dataset } },
    'safeaudit.yaml',
  );
}

function newRig(dataset: object, config?: object) {
  const rig = new Rig();
  // Deadlines are held against the real clock.
  jest.spyOn(Date, 'now').mockImplementation(() => rig.nowMs);
  // So that nobody asks S3 where the home is.
  Object.assign(rig.workspace, inFunction('acme', 'us-east-1', 512));
  configure(rig, dataset, config);
  return rig;
}

async function vaultOf(fields = {}, config?: object, files = 2) {
  const rig = newRig({ stores: STORES, ...QUICK, ...fields }, config);
  await rig.safe.vaults.create('v', []);
  for (let i = 0; i < files; i++) await rig.write(`f${i}`, STRIPE);
  return rig;
}

async function loseShares(rig: Rig, ...stores: number[]) {
  for (const store of stores) {
    const bucket = rig.bucket(`st${store}`);
    for (const key of await bucket.keys(`0${store}/data/`)) await bucket.delete(key);
  }
}

async function run(rig: Rig, overrides = {}) {
  const alerts: string[] = [];
  const calls = { sealer: 0, repairer: 0 };
  const honest = { ...functionsOf(rig.workspace), ...overrides };
  const counted = (name) => (event) => (calls[name]++, honest[name](event));
  async function auditor(event) {
    if (event.action !== 'advance') return honest.auditor(event);
    const advance = await advanceAudit(rig.workspace, stateSchema.parse(event.state));
    const places = { receiptLocation: 'r', address: { account: '1', region: 'r', name: 'n' } };
    alerts.push(...[advance.report && alertOf(advance.report, places, advance)?.body].filter(Boolean));
    return advance.state;
  }
  const before = (await rig.safe.history('v')).audits.length;
  const functions = { auditor, sealer: counted('sealer'), repairer: counted('repairer') };
  const { failure } = await execute(rig.workspace, functions, { dataset: 'v' });
  const { audits } = await rig.safe.history('v');
  const verdicts = audits.slice(0, audits.length - before).map(({ verdict }) => verdict);
  return { failure, alerts, ...calls, verdicts: verdicts.reverse() };
}

describe('the configuration', () => {
  test.each([
    [{ stores: STORES.slice(1) }, 'stores: expected a list of 4 to 16'],
    [{ kind: 'vault' }, 'stores: expected a list'],
    [{ stores: STORES, location: 's3://a' }, 'location: a vault has "stores"'],
    [{ stores: STORES, endpoint: 'https://s3.example' }, 'endpoint: in a vault, give it to each store'],
    [{ stores: withLast({ tagStore: 's3://t' }) }, 'unknown field "tagStore"'],
    [{ stores: STORES, exclude: 'a' }, 'exclude: a vault is never sealed'],
    [{ stores: STORES, merger: true }, 'merger: only a volume'],
    [{ kind: 'volume', location: 's3://a', repair: true }, 'repair: only a vault'],
    [{ kind: 'volume' }, 'location: expected a folder'],
  ])('refuses misfit %#', (v, message) => {
    expect(() => parseConfig({ datasets: { v } }, 'f')).toThrow(message);
  });

  test('says how to create what it describes, and seals none of it', async () => {
    const rig = newRig({ stores: STORES });
    await rig.safe.createKey();
    await expect(rig.safe.audit('v')).rejects.toThrow('Run: safeaudit vault create v');
    await expect(rig.safe.estimate('v')).rejects.toThrow('Run: safeaudit vault create v');
    await expect(rig.safe.seal('v')).rejects.toThrow('"v" is a vault');
    await expect(rig.safe.vaults.create('v', Rig.locations().reverse())).rejects.toThrow(
      'differ from the stores given',
    );
    await expect(rig.safe.volumes.create('v')).rejects.toThrow('makes "v" a vault');
    expect(datasetsHolding(rig.workspace, 'st1', '01/data/new')).toEqual([]);
  });

  test('that disagrees with the catalog stops an audit, and accuses no store', async () => {
    const rig = await vaultOf({}, {}, 0);
    for (const [v, message] of [
      [{ stores: STORES.toReversed() }, 'datasets.v.stores: its stores are, in this order: s3://st1, s3://st2'],
      [{ stores: withLast({ endpoint: 'https://s3.example' }) }, 'datasets.v.stores'],
      [{ stores: STORES, blockSize: '8KiB' }, 'datasets.v.blockSize'],
      [{ location: 's3://st1' }, 'it is a vault'],
      [{ location: 's3://st1', kind: 'volume' }, 'it is a vault'],
    ] as const) {
      configure(rig, v);
      await expect(rig.audit()).rejects.toMatchObject({ code: 'usage', message: expect.stringContaining(message) });
    }
    expect((await rig.safe.history('v')).audits).toEqual([]);
  });

  test("sends each store's challenges to its own prover, which may know of that store alone", async () => {
    const rig = await vaultOf({ scheme: 'public' }, {}, 1);
    const prover = await storeProverOf(
      rig.workspace,
      await rig.workspace.home.identity(),
      'v',
      placesOfStore(STORES[3]),
    );
    const server = await serveProvers(new Map([['v', prover]]), { port: 0 });
    configure(rig, { stores: withLast({ prover: server.url }) });
    const [served, checks] = [await rig.audit(), await rig.safe.doctor()];
    await server.close();
    expect(served.verdict).toBe('intact');
    expect(checks.filter(({ health }) => health !== 'ok')).toEqual([]);
    expect((await rig.audit()).stores.map(({ verdict }) => verdict)).toEqual([
      'intact',
      'intact',
      'intact',
      'inconclusive',
    ]);
  });
});

test("the owner's own audit reads a store whose prover admits only the deployed auditor", async () => {
  const id = '11111111-1111-4111-8111-111111111111';
  const federation = { tenantId: id, clientId: id, audience: id };
  const rig = await vaultOf({ stores: withLast({ prover: 'http://127.0.0.1:1', federation }) }, {}, 1);
  rig.workspace.deployment = { region: 'us-east-1' };
  await loseShares(rig, 4);
  expect(await rig.safe.vaults.repair('v')).toMatchObject({ repaired: 1, verdict: 'intact' });
});

describe('costs', () => {
  test("an audit keeps its budget when the dearest store is a vault's last", async () => {
    const rig = await vaultOf({ stores: withLast({ region: FAR }) }, DEAR, 4);
    const { verdict, cost } = await rig.safe.audit('v', { full: true, budget: 0.1 });
    expect(verdict).toBe('inconclusive');
    expect(cost.usd).toBeLessThan(0.1);
  });

  test("an estimate and a report have all of a vault's stores, each at its own price", async () => {
    const rig = await vaultOf({ stores: withLast({ region: FAR }), labels: { team: 'legal' } }, DEAR);
    const { provedBytes, objects, cost } = await rig.safe.audit('v', { full: true, budget: 10 });
    const estimate = await rig.safe.estimate('v', { runs: 'here' });
    expect(estimate).toMatchObject({ objects, bytes: provedBytes, usd: { seal: 0 } });
    expect(estimate.usd.fullAudit / cost.usd).toBeCloseTo(1, 0);

    const records = await collect(readUsage(await rig.workspace.home.store(), [monthOf(rig.nowMs)]));
    const { stored, labels } = records.find(({ kind }) => kind === 'audit');
    const storedIn = (wanted) => stored.find(({ region }) => region === wanted).quantity;
    expect(labels).toEqual({ team: 'legal' });
    expect(storedIn(FAR)).toBeGreaterThan(0);
    expect(storedIn('us-east-1')).toBeGreaterThanOrEqual(3 * storedIn(FAR));
  });
});

test('a volume is priced at 128 blocks for each run, only audited, and alerted with its own remedy', async () => {
  const rig = newRig({ kind: 'volume', location: 's3://disk', tagStore: 's3://tags', blockSize: BLOCK, merger: true });
  await rig.safe.volumes.create('v');
  const volume = await rig.safe.volumes.open('v');
  await volume.write(0, contentOf('a', 160 * BLOCK));
  await volume.write(0, contentOf('b', 2 * BLOCK));
  const [{ expected }, { provedBlocks, provedBytes }] = [await rig.safe.estimate('v'), await rig.safe.audit('v')];
  expect(provedBlocks).toBe(128 + 4);
  expect(expected.audit.bytes / provedBytes).toBeCloseTo(1, 0);

  await rig.bucket('disk').delete((await rig.bucket('disk').keys('runs/'))[0]);
  const { alerts, ...outcome } = await run(rig);
  expect(outcome).toEqual({ sealer: 0, repairer: 0, verdicts: ['damaged'] });
  expect(alerts).toEqual([expect.stringContaining('safeaudit volume repair v')]);

  configure(rig, { location: 's3://disk' });
  expect((await run(rig)).failure).toContain('Sealing failed: "v" is a volume');
  configure(rig, { kind: 'volume', location: 's3://disk/moved' });
  await expect(rig.safe.volumes.open('v')).rejects.toThrow('datasets.v.location: the volume is in s3://disk');
});

describe("a vault's run", () => {
  test('only audits, and its alert names the store, the margin and the remedy', async () => {
    const rig = await vaultOf();
    await loseShares(rig, 2);
    const { alerts, ...outcome } = await run(rig);
    expect(outcome).toEqual({ sealer: 0, repairer: 0, verdicts: ['damaged'] });
    expect(alerts).toEqual([expect.stringMatching(/store 2 +damaged +s3:\/\/st2\n[^]*Margin: none[^]*vault repair v/)]);
    expect(alerts[0]).not.toMatch(/accept|restor|repairer/);
  });

  test('repairs, and ends with an audit that closes the findings, also if an answer is lost', async () => {
    const rig = await vaultOf(REPAIRING);
    expect(await run(rig)).toMatchObject({ repairer: 0, verdicts: ['intact'] });
    const { repairer } = functionsOf(rig.workspace);
    for (const overrides of [{}, { repairer: (event) => repairer(event).then(() => repairer(event)) }]) {
      await loseShares(rig, 2);
      const { alerts, ...outcome } = await run(rig, overrides);
      expect(outcome).toEqual({ sealer: 0, repairer: 1, verdicts: ['damaged', 'intact'] });
      expect(alerts).toEqual([expect.stringContaining('The repairer is rebuilding')]);
    }
  });

  test('goes on where a deadline stopped the repair', async () => {
    const rig = await vaultOf(REPAIRING, {}, 5);
    await loseShares(rig, 2);
    // Each write takes all of a call's time.
    const bucket = rig.bucket('st2');
    const upload = bucket.upload.bind(bucket);
    jest.spyOn(bucket, 'upload').mockImplementation((...given) => ((rig.nowMs += 900_000), upload(...given)));
    expect(await run(rig)).toMatchObject({ failure: undefined, repairer: 2, verdicts: ['damaged', 'intact'] });
  });

  test('gives up at once on what cannot be mended, and fails', async () => {
    const rig = await vaultOf(REPAIRING);
    await loseShares(rig, 1, 2, 3);
    const failure = expect.stringMatching(/6 shares could not be rebuilt.*vault repair v$/);
    expect(await run(rig)).toMatchObject({ failure, repairer: 1, verdicts: ['damaged'] });
  });

  test('does not repair again what a store keeps losing', async () => {
    const rig = await vaultOf(REPAIRING);
    await loseShares(rig, 2);
    const repairer = ({ state }) =>
      repairVault(rig.workspace, state, rig.nowMs + 900_000).finally(() => loseShares(rig, 2));
    const failure = expect.stringContaining('still finds damage');
    expect(await run(rig, { repairer })).toMatchObject({ failure, repairer: 1, verdicts: ['damaged', 'damaged'] });
  });

  test('audits, and fails, when the repairer crashes', async () => {
    const rig = await vaultOf(REPAIRING);
    await loseShares(rig, 2);
    const outcome = await run(rig, { repairer: () => Promise.reject(new Error('Out of memory')) });
    expect(outcome).toMatchObject({
      failure: expect.stringContaining('Out of memory'),
      verdicts: ['damaged', 'damaged'],
    });
  });

  test('stops repairing within the budget', async () => {
    const stores = STORES.map((store) => ({ ...store, region: FAR }));
    const rig = await vaultOf({ stores, repair: true, budgetUsd: { perRun: 0.3 } }, DEAR, 8);
    await loseShares(rig, 2);
    const spent = async () => (await spendIn(await rig.workspace.home.store(), monthOf(rig.nowMs), 'v')).usd.toNumber();
    const before = await spent();
    expect((await run(rig)).failure).toContain('The budget or the time ran out');
    expect((await spent()) - before).toBeLessThan(0.3);
  });

  test('mends its own stores from each other, and leaves one that it has no keys for to the owner', async () => {
    const free = { cloud: 's3.example', read: 0, stat: 0, list: 0, write: 0, retrieval: 0, internetEgress: 0 };
    const rig = await vaultOf(
      { ...REPAIRING, stores: withLast({ endpoint: 'https://s3.example' }) },
      { prices: { rates: [free] } },
    );
    await loseShares(rig, 4);
    expect(await run(rig)).toMatchObject({ failure: undefined, repairer: 0, verdicts: ['damaged'] });
    await loseShares(rig, 1);
    expect(await run(rig)).toMatchObject({ failure: undefined, repairer: 1, verdicts: ['damaged', 'damaged'] });
    const [{ stores }] = await rig.safe.status('v');
    expect(stores.map(({ findings }) => findings)).toEqual([0, 0, 0, 2]);
  });
});
