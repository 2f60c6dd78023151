/** Whole runs of the real definition, over stores in memory, with functions that fail or are called twice. */
import { alertOf, metricsOf } from '../../layers/app/deployed/runs/alert';
import { advanceAudit, beginRun } from '../../layers/app/deployed/runs/audit-run';
import { AnnouncedSealer, datasetsHolding } from '../../layers/app/deployed/runs/seal-events';
import { ROUND_LIMITS } from '../../layers/app/deployed/runs/seal-run';
import { noteScheduled, overdueDatasets } from '../../layers/app/deployed/runs/watchdog';
import { parseConfig } from '../../layers/app/settings/config';
import { execute, type Functions, functionsOf } from '../../scripts/dev/state-machine';
import { BLOCK, DAY, found, Harness, type HarnessOptions, objectsOf } from '../support/harness';

const PLACES = { receiptLocation: 'r', address: { account: '111111111111', region: 'eu-west-1', name: 'acme' } };

async function deployed(sizes: Record<string, number>, options?: HarnessOptions) {
  const harness = new Harness({ sealLimits: { shardPieces: 2 }, ...options });
  // Deadlines become real timers.
  harness.nowMs = Date.now();
  await harness.safe.createKey();
  for (const [key, sizeBytes] of Object.entries(sizes)) await harness.write(key, sizeBytes);
  return harness;
}

type Meddling = (side: keyof Functions, event, call: () => Promise<unknown>) => Promise<unknown>;

async function run(harness: Harness, meddle: Meddling = (_side, _event, call) => call(), limits = ROUND_LIMITS) {
  harness.nowMs++;
  const honest = functionsOf(harness.workspace, limits);
  const functions = {
    sealer: (event) => meddle('sealer', event, () => honest.sealer(event)),
    auditor: (event) => meddle('auditor', event, () => honest.auditor(event)),
  };
  const execution = await execute(harness.workspace, functions, { dataset: 'data', full: true });
  const [status] = await harness.safe.status('data');
  return { failure: undefined, ...execution, ...status, verdict: status.lastAudit?.verdict };
}

const failing =
  (when: (side, event) => boolean): Meddling =>
  (side, event, call) =>
    when(side, event) ? Promise.reject(new Error('Out of memory')) : call();

describe('a run', () => {
  test('seals in rounds, and then proves everything', async () => {
    const harness = await deployed(objectsOf(11));
    const rounds = new Set();
    const noting: Meddling = (side, event, call) => (side === 'sealer' && rounds.add(event.stage), call());
    const outcome = await run(harness, noting, { ...ROUND_LIMITS, shards: 2 });
    expect(outcome).toMatchObject({ failure: undefined, objects: 11, verdict: 'intact' });
    expect(rounds.size).toBeGreaterThan(2);
  });

  test('that runs out of rounds leaves the rest to the next', async () => {
    const harness = await deployed(objectsOf(11));
    const { objects } = await run(harness, undefined, { ...ROUND_LIMITS, shards: 2, rounds: 1 });
    expect(objects).toBeGreaterThan(0);
    expect(objects).toBeLessThan(11);
    expect(await run(harness)).toMatchObject({ objects: 11, verdict: 'intact' });
  });

  test('spreads one large object over several shards', async () => {
    const harness = await deployed({ large: 4100 * BLOCK }, { sealLimits: { shardPieces: 1 } });
    const { workspace } = harness;
    expect(
      (await execute(workspace, functionsOf(workspace), { dataset: 'data', audit: false })).shards,
    ).toBeGreaterThan(1);
    expect(await harness.audit()).toMatchObject({ verdict: 'intact', totalBlocks: 4100 });
  });

  test('gives the same result and one receipt if every call is made twice', async () => {
    const harness = await deployed(objectsOf(5));
    await run(harness);
    await harness.write('new', BLOCK);
    await harness.data.delete('k0001');
    const outcome = await run(harness, (_side, _event, call) => call().then(call));
    expect(outcome).toMatchObject({ failure: undefined, objects: 6, openFindings: 1, verdict: 'damaged' });
    expect((await harness.safe.history('data')).audits).toHaveLength(2);
  });

  test('loses only the objects of a sealing shard that fails, audits the rest, and fails', async () => {
    const harness = await deployed(objectsOf(6));
    const outcome = await run(
      harness,
      failing((side, { index }) => side === 'sealer' && index === 1),
    );
    expect(outcome).toMatchObject({
      objects: 4,
      verdict: 'intact',
      failure: expect.stringContaining('2 objects could not be sealed'),
    });
    expect(await run(harness)).toMatchObject({ objects: 6, failure: undefined });
  });

  test('still finds damage when the sealer is down', async () => {
    const harness = await deployed(objectsOf(3));
    await run(harness);
    await harness.data.delete('k0000');
    const outcome = await run(
      harness,
      failing((side) => side === 'sealer'),
    );
    expect(outcome).toMatchObject({ verdict: 'damaged', failure: 'Sealing failed: Out of memory' });
  });

  test("without a key fails with the sealer's error alone", async () => {
    const harness = new Harness();
    const outcome = await run(
      harness,
      failing((side) => side === 'sealer'),
    );
    expect(outcome.failure).toBe('Sealing failed: Out of memory');
  });

  test.each(['roll-call', 'proofs'])('is inconclusive if a shard of the %s leaves no result', async (name) => {
    const outcome = await run(
      await deployed(objectsOf(3)),
      failing((_side, { stage }) => stage === name),
    );
    expect(outcome).toMatchObject({ verdict: 'inconclusive', openFindings: 0 });
  });

  test('that cannot be concluded fails, and leaves an inconclusive receipt', async () => {
    const harness = await deployed(objectsOf(3));
    const { failure } = await run(
      harness,
      failing((_side, { action, state }) => action === 'advance' && state.stage?.name === 'proofs'),
    );
    expect(failure).toContain('Out of memory');
    expect((await harness.safe.history('data')).audits).toMatchObject([{ verdict: 'inconclusive' }]);
  });

  test('of the most rounds fits the history of an execution, even if every call needs its last retry', async () => {
    const eventsFor = async (rounds) => {
      let calls = 0;
      const flaky = failing((_side, { action }) => action !== 'step' && ++calls % 4 !== 0);
      return (await run(await deployed(objectsOf(20)), flaky, { ...ROUND_LIMITS, shards: 2, rounds })).historyEvents;
    };
    const [one, two] = [await eventsFor(1), await eventsFor(2)];
    expect(two).toBeGreaterThan(one);
    expect(one + (two - one) * (ROUND_LIMITS.rounds - 1)).toBeLessThan(25_000);
  });
});

test('of runs that start together one takes the dataset, until it has ended', async () => {
  const { workspace } = new Harness();
  const running = new Set(['a', 'b', 'c']);
  const begin = (id) => beginRun(workspace, { dataset: 'data' }, id, async (other) => running.has(other));
  const states = await Promise.all([...running].map(begin));
  const [winner, ...others] = states.filter(({ next }) => next === 'seal');
  expect(others).toEqual([]);
  expect(await begin('d')).toMatchObject({ next: 'done', busyWith: winner.runId });
  running.clear();
  expect(await begin('d')).toMatchObject({ next: 'seal' });
});

describe('events', () => {
  test('that are repeated, late or about nothing do no harm, and never bless an overwrite', async () => {
    const harness = await deployed({ a: BLOCK, b: BLOCK });
    expect(await new AnnouncedSealer().seal(harness.workspace, 'data', ['b', 'gone', 'a', 'b'])).toMatchObject({
      sealed: 2,
      failedCount: 0,
    });
    await harness.write('a', BLOCK, 'ransom');
    await harness.data.delete('b');
    expect(await new AnnouncedSealer().seal(harness.workspace, 'data', ['a', 'b'])).toMatchObject({
      sealed: 0,
      objects: 2,
    });
    expect(found(await harness.audit())).toEqual(['changed a', 'missing b']);
  });

  test.each(['my home/usage/x', 'my+home/usage/x', 'my%20home/usage/x', 'tags/packs/x'])(
    'about %s, which a job wrote, start no further job',
    (key) => {
      const { workspace } = new Harness({ home: 's3://data/my home', dataset: { tagStore: 's3://data/tags' } });
      expect(datasetsHolding(workspace, 'data', key)).toEqual([]);
      expect(datasetsHolding(workspace, 'data', `beside/${key}`)).toContainEqual({
        dataset: 'data',
        key: `beside/${key}`,
      });
    },
  );

  test('go to every dataset that holds the object, and to no neighbour', () => {
    const locations = { all: 's3://media', raw: 's3://media/raw', rawer: 's3://media/rawer', other: 's3://media2' };
    const datasets = Object.fromEntries(Object.entries(locations).map(([name, location]) => [name, { location }]));
    expect(
      datasetsHolding({ ...new Harness().workspace, config: parseConfig({ datasets }, '') }, 'media', 'raw/x'),
    ).toEqual([
      { dataset: 'all', key: 'raw/x' },
      { dataset: 'raw', key: 'x' },
    ]);
  });
});

test('a dataset is overdue when its first audit never comes, and when audits stop', async () => {
  const harness = await deployed(objectsOf(1), { dataset: { schedule: 'daily' } });
  await noteScheduled(harness.workspace);
  const overdueAfter = (days) => ((harness.nowMs += days * DAY), overdueDatasets(harness.workspace));
  expect([await overdueAfter(0), await overdueAfter(1), await overdueAfter(1)]).toEqual([[], [], ['data']]);
  await run(harness);
  expect([await overdueAfter(1), await overdueAfter(1)]).toEqual([[], ['data']]);
});

test('an alert about many objects is short and printable, and an old finding does not hide a dead prover', async () => {
  const harness = await deployed({ '\u001b[2J\nforged line': 1, ...objectsOf(30, 1) }, { sealLimits: {} });
  await run(harness);
  for (const key of await harness.data.keys('')) if (key !== 'k0029') await harness.data.delete(key);
  const reportOf = async (meddle: Meddling) => {
    let report;
    await run(harness, async (side, event, call) => {
      if (side !== 'auditor' || event.action !== 'advance') return meddle(side, event, call);
      const advanced = await advanceAudit(harness.workspace, event.state);
      report = advanced.report;
      return advanced.state;
    });
    return report;
  };

  const first = await reportOf(failing(() => false));
  const { subject, body } = alertOf(first, PLACES)!;
  expect(subject).toBe('SafeAudit: 30 new findings in data');
  expect(body).toContain('and 10 more');
  expect(body).toContain(' export SAFEAUDIT_DEPLOYMENT=111111111111/eu-west-1/acme\n');
  expect(body).not.toMatch(/^\s*safeaudit accept/m);
  expect(body).not.toMatch(/^forged line/m);
  expect(body).not.toContain('\u001b');
  expect(metricsOf(first)).toMatchObject({ Verdict: 1, OpenFindings: 30 });

  const second = await reportOf(failing((_side, { stage }) => stage === 'proofs'));
  expect(alertOf(second, PLACES)).toBeUndefined();
  expect(metricsOf(second).Verdict).toBe(2);
});
