/** Two processes on one dataset. */
import { collect } from '../support/collect';
import { BLOCK, contentOf, DAY, found, Harness, refuse } from '../support/harness';

describe('while another process has stored a replacement and not yet entered it', () => {
  /** Runs `meanwhile` in that interval. */
  async function replacing(h, meanwhile, sizeBytes = BLOCK) {
    let seen;
    h.home.once('put', /catalog\/heads/, async () => (seen = await meanwhile().catch((error) => error)));
    await (await h.safe.store()).put('a', contentOf('newer', sizeBytes), { replace: 'newer' });
    return seen;
  }
  /** Acts when an audit that waits looks at the notices again. */
  function atSecondLook({ home }, act) {
    const list = home.list.bind(home);
    let looks = 0;
    home.list = async function* (options) {
      if (options.prefix.includes('replacing') && ++looks === 2) await act();
      yield* list(options);
    };
  }
  const sealed = (replacementMs = 0) => Harness.sealed({ a: BLOCK, b: BLOCK }, { auditLimits: { replacementMs } });

  test.each([BLOCK, 7])('an audit reports no damage to its %i bytes, and still reports the rest', async (sizeBytes) => {
    const h = await sealed();
    h.data.flipBit('b');
    const result = await replacing(h, () => h.audit(), sizeBytes);
    expect(found(result)).toEqual(['corrupt b']);
    expect(result.unproved).toMatchObject([{ key: 'a', reason: 'changing' }]);
    h.data.flipBit('b');
    expect(await h.audit()).toMatchObject({ verdict: 'intact' });
    expect(await h.home.keys('datasets/data/catalog/replacing/')).toEqual([]);
  });

  test('an audit waits for it to be entered', async () => {
    const h = await sealed(60_000);
    let auditing;
    await replacing(h, () => {
      auditing = h.audit();
      return Promise.race([auditing, new Promise((isWaiting) => atSecondLook(h, isWaiting))]);
    });
    expect(await auditing).toMatchObject({ verdict: 'intact' });
  });

  test('an audit minds a writer that overtakes the one it waited for', async () => {
    const h = await sealed(60_000);
    const { replacements } = (await h.open()).books.catalog;
    const withdrawFirst = await replacements.announce('a', h.nowMs);
    await h.write('a', BLOCK, 'newer');
    atSecondLook(h, () => replacements.announce('a', h.nowMs).then(withdrawFirst));
    expect(await h.audit()).toMatchObject({ verdict: 'inconclusive' });
  });

  test('a finding that was open stays as it was', async () => {
    const h = await sealed();
    h.data.flipBit('a');
    await h.audit();
    const result = await replacing(h, () => h.audit());
    expect([found(result), result.newFindings]).toEqual([['corrupt a'], []]);
  });

  test('get says to try again', async () => {
    const h = await sealed();
    const error = await replacing(h, async () => collect((await h.safe.store()).get('a')));
    expect(error).toMatchObject({ code: 'unavailable' });
  });

  test('its death hides the change for a while only, and clean removes what it left', async () => {
    const h = await sealed();
    h.home.before = (operation, key) => {
      if (operation === 'delete' || (operation === 'put' && key.includes('catalog/heads'))) throw new Error('Killed.');
    };
    await expect((await h.safe.store()).put('a', contentOf('newer', BLOCK), { replace: 'newer' })).rejects.toThrow();
    h.home.before = undefined;
    expect(await h.audit()).toMatchObject({ verdict: 'inconclusive' });
    h.nowMs += DAY;
    expect(found(await h.audit())).toEqual(['changed a']);
    await h.safe.clean();
    expect(await h.home.keys('datasets/data/catalog/replacing/')).toEqual([]);
  });
});

test('an audit whose only object is replaced meanwhile says so', async () => {
  const h = await Harness.sealed({ a: BLOCK });
  h.data.once('read', /a/, async () => (await h.safe.store()).put('a', contentOf('newer', BLOCK), { replace: 'new' }));
  expect((await h.audit()).problems).toMatchObject([{ message: expect.stringMatching(/Audit it again/) }]);
});

test('a seal keeps the patterns that another one has set meanwhile', async () => {
  const h = await Harness.sealed({ a: 1 });
  delete h.workspace.config.datasets.data;
  await h.write('b', 1);
  h.data.once('read', /b/, () => h.seal({ exclude: ['private/'] }));
  await h.seal();
  expect((await h.open()).heads.catalog.body.settings.policy.exclude).toEqual(['private/']);
});

describe('giving up on unproved blocks hides no damage that an audit finds', () => {
  async function unprovedAndRotten() {
    const h = await Harness.sealed({ a: BLOCK, b: BLOCK });
    await h.audit({ cheats: { prove: refuse } });
    h.data.flipBit('a');
    return h;
  }
  const giveUp = (h) => h.accept({ all: true, unproved: true });

  test('just after', async () => {
    const h = await unprovedAndRotten();
    h.data.once('read', /a/, () => giveUp(h));
    expect(found(await h.audit())).toEqual(['corrupt a']);
  });

  test('just before', async () => {
    const h = await unprovedAndRotten();
    h.home.once('put', /catalog\/heads/, () => h.audit());
    await giveUp(h);
    expect(await collect(h.safe.findings())).toMatchObject([{ key: 'a' }]);
    expect(await h.audit({ keys: ['b'] })).toMatchObject({ verdict: 'damaged', newFindings: [] });
    h.data.flipBit('a');
    expect(await h.audit()).toMatchObject({ verdict: 'intact' });
  });
});
