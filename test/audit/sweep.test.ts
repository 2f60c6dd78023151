import fc from 'fast-check';
import { completedSweep, planSweep } from '../../layers/audit/auditor/sweep';
import { isoTime } from '../../layers/base/codec';
import { anyKey } from '../support/arbitraries';
import { collect } from '../support/collect';
import { BLOCK, DAY, Harness, objectsOf, ONE_BLOCK_SAMPLE, refuse } from '../support/harness';
import { treeIn, withSizes } from '../support/trees';

const PERIOD = 100;
const anySizes = (most) =>
  fc.array(fc.tuple(anyKey, fc.option(fc.nat(20), { nil: undefined })), { maxLength: most, size: 'max' });

/** Yields, after each step, when the oldest block was last proved or sealed, and what the sweep claims. */
async function* sweeping(steps) {
  let tree = treeIn();
  let sweep = completedSweep(isoTime(0));
  let nowMs = 0;
  const goodAt = new Map();
  for (const { changes, gap } of steps) {
    tree = await withSizes(tree, changes);
    for (const [key, size] of changes) goodAt.set(key, Array(size ?? 0).fill(nowMs));
    nowMs += gap;
    const plan = await planSweep(tree, 1, sweep, PERIOD, isoTime(nowMs));
    sweep = plan.sweep;
    for (const [start, end] of plan.slices) {
      for (let position = start; position < end; position++) {
        const { entry, block } = await tree.blockAt(position);
        goodAt.get(entry.key)[block] = nowMs;
      }
    }
    yield { nowMs, oldestMs: Math.min(nowMs, ...[...goodAt.values()].flat()), claimedMs: Date.parse(sweep.sweptSince) };
  }
}

test('the sweep proves every block once per period, and says so', async () => {
  await fc.assert(
    fc.asyncProperty(anySizes(20), fc.integer({ min: 1, max: 30 }), async (sizes, gap) => {
      const steps = Array.from({ length: Math.ceil((2.5 * PERIOD) / gap) }, (_, i) => ({
        changes: i ? [] : sizes,
        gap,
      }));
      for (const { nowMs, oldestMs, claimedMs } of await collect(sweeping(steps))) {
        expect(nowMs - oldestMs).toBeLessThanOrEqual(PERIOD);
        expect(nowMs - claimedMs).toBeLessThanOrEqual(PERIOD + PERIOD / 32 + gap);
      }
    }),
    { numRuns: 40 },
  );
});

test('what it claims is true, while objects come and go and audits are missed', async () => {
  const anySteps = fc.array(fc.record({ changes: anySizes(2), gap: fc.oneof(fc.nat(10), fc.nat(60)) }), {
    maxLength: 30,
    size: 'max',
  });
  await fc.assert(
    fc.asyncProperty(anySteps, async (steps) => {
      for await (const { oldestMs, claimedMs } of sweeping(steps)) expect(claimedMs).toBeLessThanOrEqual(oldestMs);
    }),
    { numRuns: 60 },
  );
});

describe('daily audits with a sweep of four days', () => {
  const ALL = Object.keys(objectsOf(8)).map((key) => `${key}#0`);
  const sealed = () => Harness.sealed(objectsOf(8, BLOCK), { dataset: { sweep: '4d', ...ONE_BLOCK_SAMPLE } });
  const cursorOf = async (h) => (await h.open()).heads.ledger.body.sweep?.cursor.next.key;

  function nextDay(h, cheats) {
    h.nowMs += DAY - 1;
    return h.audit({ cheats });
  }

  test('cover every block, and move provedSince to the first of them', async () => {
    const h = await sealed();
    const results = [await nextDay(h), await nextDay(h), await nextDay(h), await nextDay(h)];
    expect(h.takeChallenged()).toEqual(ALL);
    expect(results.every(({ provedBlocks }) => provedBlocks <= 3)).toBe(true);
    expect(results.map(({ provedSince }) => provedSince.slice(8, 10))).toEqual(['01', '01', '01', '02']);
  });

  test.each([{ list: refuse }, { prove: refuse }])(
    'keep the cursor when the prover does not answer, and catch up (%#)',
    async (cheats) => {
      const h = await sealed();
      await nextDay(h);
      await nextDay(h, cheats);
      expect(await cursorOf(h)).toBe('k0002');
      await nextDay(h);
      expect(await cursorOf(h)).toBe('k0006');
    },
  );

  test('pass an offline object, which stays in the ledger and holds back provedSince', async () => {
    const h = await sealed();
    h.data.fail('read', /k0000/, 'offline');
    for (let day = 0; day < 4; day++)
      expect(await nextDay(h)).toMatchObject({ verdict: 'inconclusive', provedSince: null });
    expect(h.takeChallenged()).toEqual(ALL);
    h.data.before = undefined;
    expect(await nextDay(h)).toMatchObject({ verdict: 'intact', provedSince: '2030-01-03T00:00:00.000Z' });
  });
});

test('a sweep that its budget holds back for many periods keeps a small state, and claims no more than it did', async () => {
  const tree = await withSizes(treeIn(), [['a', 200]]);
  let sweep = completedSweep(isoTime(0));
  for (let step = 1; step <= 500; step++) {
    const affordable = [1, 0];
    ({ sweep } = await planSweep(tree, 1, sweep, PERIOD, isoTime(step * PERIOD), async () => affordable.shift()));
    expect(sweep.marks.length).toBeLessThanOrEqual(64);
    expect(Date.parse(sweep.sweptSince)).toBeLessThanOrEqual(Math.max(0, step - 199) * PERIOD);
  }
  expect(Date.parse(sweep.sweptSince)).toBeGreaterThan(200 * PERIOD);
});
