import { SafeAudit } from '../../layers/app/safeaudit';
import { MAX_HUNKS } from '../../layers/document/formats';
import { StoreError } from '../../layers/storage/store';
import { collect } from '../support/collect';
import { DOC, headKey, spliced, Team } from './team';

const USAGE = { code: 'usage' };

test('concurrent edits all land, the committed insertion first, and the log names their editors', async () => {
  const team = await Team.with('a😀c');
  const changes = [];
  const [ann, bob] = [
    await team.member('ann').open(),
    await team.member('bob').open({ onChange: (s) => changes.push(s) }),
  ];
  ann.splice(1, 1, 'ANN');
  bob.splice(1, 0, 'bob');
  bob.splice(6, 0, '!');
  expect(await bob.text(3, 2)).toBe('b😀');
  await ann.commit();
  expect(await bob.commit()).toMatchObject({ changed: true, version: 3, length: 9 });
  await ann.sync();
  expect([await ann.text(), await bob.text(), await team.cat()]).toEqual(Array(3).fill('aANNbobc!'));
  expect(spliced('abob😀c!', ...changes.flat())).toBe('aANNbobc!');
  expect(await bob.commit()).toMatchObject({ changed: false, version: 3 });
  expect(await collect(team.owner.documents.log(DOC))).toMatchObject([
    { version: 3, editor: 'bob', action: 'edit', inserted: 4, deleted: 0 },
    { version: 2, editor: 'ann', inserted: 3, deleted: 1 },
    { version: 1, editor: null, action: 'create', length: 3 },
  ]);
});

test('the owner may name a document by its dataset, and a member may not', async () => {
  const team = await Team.with('text');
  expect(await team.owner.documents.splice('data', { insert: '!' })).toMatchObject({ location: DOC, dataset: 'data' });
  await expect(team.owner.documents.read('data', { as: team.keyOf('ann') })).rejects.toThrow(/no document in/);
});

test("the owner reaches a member's document, which is no dataset yet, at its group's endpoint", async () => {
  const team = await Team.with('text');
  const endpoint = 'https://minio.example';
  await team.owner.groups.create('crew', 's3://far/crew', { endpoint });
  await team.owner.groups.add('crew', ['cy']);
  await team.owner.groups.issue('crew', 'cy', team.keyOf('cy'));
  await team.member('cy').documents.create('s3://far/doc', { as: team.keyOf('cy'), text: 'hers' });
  const workspace = team.world.observer();
  const asked = [];
  const openStore = (address) => (asked.push(address), workspace.openStore(address));
  await new SafeAudit({ ...workspace, openStore }).documents.read('s3://far/doc');
  expect(asked.filter(({ location }) => location === 's3://far/doc')).toMatchObject([{ endpoint }]);
});

test('bad positions and half characters are refused, and change nothing', async () => {
  const editor = await (await Team.with('a😀')).member('ann').open();
  const cases: [number, number, string][] = [
    [3, 0, 'x'],
    [1, 2, ''],
    [-1, 0, 'x'],
    [0.5, 0, 'x'],
    [0, NaN, ''],
    [0, 0, '\ud83d'],
    [0, 0, 'a\ude00'],
  ];
  for (const splice of cases) expect(() => editor.splice(...splice)).toThrow(expect.objectContaining(USAGE));
  expect([editor.hasEdits, await editor.text()]).toEqual([false, 'a😀']);
});

test.each(['before the retry', 'during the retry', 'never'])(
  'a commit that failed and arrives %s is made once',
  async (when) => {
    const team = await Team.with('.');
    const ann = await team.member('ann').open();
    const { bucket } = team;
    const put = bucket.put.bind(bucket);
    let arrive;
    bucket.put = async (key, bytes, condition) => {
      if (!key.startsWith('heads/')) return put(key, bytes, condition);
      bucket.put = put;
      arrive = () => put(key, bytes, condition);
      throw new StoreError('transient', 'The answer was lost.');
    };
    ann.splice(0, 0, 'one');
    await expect(ann.commit()).rejects.toMatchObject({ code: 'unavailable' });
    ann.splice(3, 0, 'two');
    if (when === 'before the retry') await arrive();
    if (when === 'during the retry') bucket.once('put', /^heads/, arrive);
    await ann.commit();
    expect([await team.cat(), await ann.text(), ann.hasEdits]).toEqual(['onetwo.', 'onetwo.', false]);
  },
);

test('more places than one head holds are spread over several', async () => {
  const team = await Team.with('a'.repeat(MAX_HUNKS));
  const ann = await team.member('ann').open();
  for (let i = 0; i < MAX_HUNKS; i++) ann.splice(2 * i, 0, 'b');
  expect((await ann.commit()).version).toBeGreaterThan(2);
  expect((await team.cat()) === 'ba'.repeat(MAX_HUNKS)).toBe(true);
});

test('a long history is not read on opening, and heads hold no text', async () => {
  const team = await Team.with('');
  await team.member('bob').cat();
  const ann = await team.member('ann').open();
  for (let i = 0; i < 150; i++) {
    ann.splice(0, 0, 'x'.repeat(100));
    await ann.commit();
  }
  let heads = 0;
  team.bucket.before = (_operation, key) => (heads += Number(key.startsWith('heads/')));
  await team.member('eve').cat();
  expect(heads).toBe(1);
  await team.member('bob').cat();
  expect(heads).toBeLessThan(30);
  await team.member('ann').append('y'.repeat(50_000));
  expect(team.bucket.bytesOf(headKey(152)).length).toBeLessThan(2000);
});

describe('with audits', () => {
  test("the owner's commits are sealed at once, and members' by the next seal", async () => {
    const team = await Team.with('text');
    expect(await team.owner.documents.splice(DOC, { insert: '1' })).toMatchObject({ dataset: 'data' });
    expect(await team.owner.seal('data')).toMatchObject({ sealed: 0 });
    await team.member('ann').append('2');
    expect(await team.owner.seal('data')).toMatchObject({ sealed: 2 });
    expect(await team.verdict()).toBe('intact');
    team.bucket.flipBit((await team.bucket.keys('packs/')).at(-1));
    expect(await team.verdict()).toBe('damaged');
  });

  test('a taken name gets a number, or is refused if it was asked for, and a taken location is refused', async () => {
    const team = await Team.with('text');
    const create = (location, name?) => team.owner.documents.create(location, { group: 'team', name });
    await expect(create('s3://other/data', 'data')).rejects.toThrow(/already a dataset/);
    await expect(create(DOC)).rejects.toThrow(/already holds a document/);
    expect(await create('s3://other/data')).toMatchObject({ dataset: 'data-2', length: 0 });
  });

  test('a commit that cannot be sealed stands, and says so', async () => {
    const team = await Team.with('text');
    team.world.bucket('tags').fail('put', /./);
    expect(await team.owner.documents.splice(DOC, { insert: '!' })).toMatchObject({ notSealed: expect.any(String) });
    expect(await team.cat()).toBe('text!');
  });

  test('a repack frees the old packs, under open editors and readers', async () => {
    const text = '0123456789'.repeat(50_000);
    const team = await Team.with(text);
    const [ann, bob] = [await team.member('ann').open(), await team.member('bob').open()];
    ann.splice(0, 0, 'A');
    await team.member('eve').append('E');
    await team.owner.seal(DOC, { name: 'again' });

    // The reader has the old head when the packs go, and an edit wins the race against the repack.
    let repacked;
    team.bucket.once('read', /^packs/, async () => {
      team.bucket.once('put', /^heads/, () => team.member('eve').append('F'));
      repacked = await team.owner.documents.repack(DOC);
    });
    expect((await team.member('bob').cat()) === `${text}EF`).toBe(true);
    expect(repacked).toMatchObject({ deletedPacks: 3, version: 4 });
    expect(repacked.storedBytes).toBeLessThan(1.06 * text.length);
    expect(await bob.text(499_999)).toBe('9EF');
    await ann.commit();
    expect((await team.cat()) === `A${text}EF`).toBe(true);
    expect([await team.verdict(), (await team.owner.audit('again')).verdict]).toEqual(['intact', 'intact']);
  });

  test('a seal that has tagged a pack does not enter it after a repack', async () => {
    const team = await Team.with('text');
    await team.member('ann').append('!');
    team.world.bucket('home').once('put', /catalog\/heads/, () => team.owner.documents.repack(DOC));
    await team.owner.seal('data');
    expect(await team.verdict()).toBe('intact');
  });

  test('a repack of a damaged document deletes nothing', async () => {
    const team = await Team.with('text');
    await team.member('ann').append('!');
    const keys = await team.bucket.keys();
    team.bucket.flipBit(keys.at(-1));
    await expect(team.owner.documents.repack(DOC)).rejects.toMatchObject({ code: 'damaged' });
    expect(await team.bucket.keys()).toEqual(keys);
  });
});
