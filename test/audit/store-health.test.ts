import { Shopping } from '../../layers/audit/auditor/shopping';
import { RollCallJob } from '../../layers/audit/auditor/roll-call';
import { vaultHealthOf } from '../../layers/audit/store-health';
import { Rig } from '../vault/rig';

const verdictsOf = ({ stores }) => stores.map(({ verdict }) => verdict);

afterEach(() => jest.restoreAllMocks());

test('a store whose roll call crashed is not intact, although another has open records', async () => {
  const rig = await Rig.holding({ a: 10 });
  rig.outages.set('st1', 'down');
  const { step } = RollCallJob.prototype;
  jest.spyOn(RollCallJob.prototype, 'step').mockImplementation(function (this: RollCallJob, shard, deadlineMs) {
    return shard.stratum === 2 ? Promise.reject(new Error('A crash.')) : step.call(this, shard, deadlineMs);
  });
  const expected = ['inconclusive', 'intact', 'inconclusive', 'intact'];
  expect(verdictsOf(await rig.safe.audit('v'))).toEqual(expected);
  expect(verdictsOf((await rig.safe.status('v'))[0] as never)).toEqual(expected);
});

test('a budget that leaves a store without a sample calls none intact', async () => {
  const rig = await Rig.holding({ a: 10 });
  rig.bucket('st1').flipBit((await rig.bucket('st1').keys('01/data/'))[0]);
  const { whole } = Shopping.prototype;
  let stores = 0;
  jest.spyOn(Shopping.prototype, 'whole').mockImplementation(function (this: Shopping, positions) {
    if (++stores === 4) this.wallet.spentUsd = Infinity;
    return whole.call(this, positions);
  });
  const result = await rig.safe.audit('v', { budget: 1 });
  expect(result.problems).toMatchObject([{ reason: 'over-budget' }]);
  expect(verdictsOf(result)).toEqual(['damaged', 'inconclusive', 'inconclusive', 'inconclusive']);
});

describe('the evidence', () => {
  async function audited(damage?: (rig: Rig) => unknown) {
    const rig = await Rig.holding({ a: 10 });
    await damage?.(rig);
    await rig.safe.audit('v');
    const books = await rig.workspace.home.booksOf('v');
    return { books, heads: await books.heads() };
  }

  test('does not pass to a store that has taken the place of the proved one', async () => {
    const { books, heads } = await audited();
    heads.catalog.body.settings.stores[1] = { location: 's3://new2' };
    expect(verdictsOf(await vaultHealthOf(books, heads))).toEqual(['intact', 'inconclusive', 'intact', 'intact']);
  });

  test('does not pass to a bucket of the same name at another provider', async () => {
    const { books, heads } = await audited();
    heads.catalog.body.settings.stores[1] = { location: 's3://st1', endpoint: 'https://other.example' };
    expect(verdictsOf(await vaultHealthOf(books, heads))).toEqual(['intact', 'inconclusive', 'intact', 'intact']);
  });

  test.each([
    ['intact', undefined],
    ['inconclusive', (rig) => rig.outages.set('st1', 'down')],
  ])('is the verdict alone, here %s, in a ledger that has no other', async (verdict, damage) => {
    const { books, heads } = await audited(damage);
    delete heads.ledger.body.provedStores;
    expect(verdictsOf(await vaultHealthOf(books, heads))).toEqual(Array(4).fill(verdict));
  });
});
