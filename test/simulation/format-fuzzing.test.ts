/** Whatever a vault, a volume, a group or a document stores gives, once changed, the right value or a typed error. */
import { readFileSync, writeFileSync } from 'node:fs';
import { serveGroupRequest } from '../../layers/app/group/key-manager';
import { SafeAudit } from '../../layers/app/safeaudit';
import { encodeJson } from '../../layers/base/codec';
import { MAX_CHILDREN } from '../../layers/document/node';
import { TextTree } from '../../layers/document/tree';
import { DOC, Team, textOf } from '../document/team';
import { collect } from '../support/collect';
import type { FaultyStore } from '../support/faulty-store';
import { BLOCK } from '../support/harness';
import { copyOf, QUICK, resetTo, Rig, STRIPE } from '../vault/rig';
import { mutateBytes, mutateValue, orRefusal } from './mutations';
import { simulation, type World } from './world';

async function expectRightOrRefused(read: () => Promise<Uint8Array | string>, expected: Uint8Array | string) {
  const got = await orRefusal(read);
  expect(got === undefined || Buffer.from(got).equals(Buffer.from(expected))).toBe(true);
}

/** Calls `act` once for each matching object, with that one changed, and then puts back all of the `touched` buckets. */
async function withEachChanged(world: World, name: string, keys: RegExp, touched: string[], act) {
  const buckets: FaultyStore[] = [name, ...touched].map((each) => world.bucket(each));
  const copies = await Promise.all(buckets.map(copyOf));
  const chosen = [...copies[0]].filter(([key]) => keys.test(key));
  expect(chosen).not.toEqual([]);
  for (const [key, bytes] of chosen) {
    world.note(`${name}/${key}`);
    const changed = mutateBytes(bytes, world.random);
    await buckets[0].put(key, changed);
    await act(new SafeAudit(world.observer()), key, changed);
    for (const [i, bucket] of buckets.entries()) await resetTo(bucket, copies[i]);
  }
}

simulation("fuzzing a vault's objects, on every store at once", 1, async (world) => {
  const { vaults } = new SafeAudit(world.observer());
  const content = world.random.bytes(STRIPE + 100);
  await vaults.create('v', Rig.locations(), QUICK);
  await vaults.write('v', 'a', content);
  const read = (safe) => async () => Buffer.concat(await collect(safe.vaults.read('v', 'a')));
  const use = async (safe) => {
    await expectRightOrRefused(read(safe), content);
    await orRefusal(() => safe.vaults.write('v', 'b', Buffer.of(1)));
    await orRefusal(() => safe.vaults.recover('v', Rig.locations()));
    await expectRightOrRefused(read(safe), content);
  };
  const others = ['st2', 'st3', 'st4'];
  await withEachChanged(world, 'st1', /./, [...others, 'home'], async (safe, key, changed) => {
    for (const [i, name] of others.entries()) await world.bucket(name).put(key.replace(/^01/, `0${i + 2}`), changed);
    await use(safe);
  });
  await withEachChanged(world, 'home', /\/vault\//, ['st1', ...others], use);
});

simulation("fuzzing a volume's runs, tags, records and states", 1, async (world) => {
  const { volumes } = new SafeAudit(world.observer());
  const content = world.random.bytes(4 * BLOCK);
  await volumes.create('db', 's3://data', { blockSize: BLOCK, tagStore: 's3://tags' });
  const volume = await volumes.open('db');
  await volume.write(0, content.subarray(0, 3 * BLOCK));
  await volume.write(3 * BLOCK, content.subarray(3 * BLOCK));
  const use = async (safe) => {
    const read = async () => (await safe.volumes.open('db')).read(0, 5 * BLOCK);
    await expectRightOrRefused(read, content);
    await orRefusal(async () => (await safe.volumes.open('db')).write(1, content.subarray(1, 2 * BLOCK)));
    await expectRightOrRefused(read, content);
  };
  await withEachChanged(world, 'data', /./, ['tags', 'home'], use);
  await withEachChanged(world, 'tags', /./, ['data', 'home'], use);
  await withEachChanged(world, 'home', /\/volume\//, ['data', 'tags'], use);
});

simulation('fuzzing the objects of a group and a document, and their key files', 1, async (world) => {
  const text = textOf(world.random, 3000);
  const team = await Team.with(text, world);
  await team.member('eve').append('!');
  await team.owner.groups.remove('team', ['eve']);
  const ann = team.member('ann');
  await ann.cat();
  const use = async (safe) => {
    await expectRightOrRefused(ann.cat, `${text}!`);
    await orRefusal(() => collect(safe.documents.log(DOC)));
    await orRefusal(() => safe.groups.remove('team', ['bob']));
    await expectRightOrRefused(() => team.cat(), `${text}!`);
  };
  const all = ['group', 'data', 'home', 'device-ann'];
  for (const name of all)
    await withEachChanged(
      world,
      name,
      name === 'home' ? /^(groups|seen)\// : /./,
      all.toSpliced(all.indexOf(name), 1),
      use,
    );

  const [key, secretFile] = [readFileSync(ann.as), team.keyOf('secret')];
  await team.owner.groups.delegate('team', secretFile);
  for (let round = 0; round < 20; round++) {
    writeFileSync(ann.as, mutateBytes(key, world.random));
    await expectRightOrRefused(ann.cat, `${text}!`);
    const secretOf = async () => String(mutateBytes(readFileSync(secretFile), world.random));
    const answer = await serveGroupRequest(world.observer(), secretOf, { action: 'list', group: 'team' });
    expect(answer['result']?.memberCount ?? 2).toBe(2);
  }
});

// A member holds the keys, so no hash or signature stands between these bytes and the other members' decoders.
simulation('fuzzing what a member encrypts and signs', 1, async (world) => {
  const { random } = world;
  const team = await Team.with(textOf(random, 6000), world);
  const [eve, ann] = [team.member('eve'), team.member('ann')];
  await ann.cat();
  const buckets = ['data', 'device-ann', 'device-eve'].map((name) => world.bucket(name));
  const copies = await Promise.all(buckets.map(copyOf));
  for (let round = 0; round < 25; round++) {
    const [forger, editor] = [await eve.open(), await ann.open()];
    const { cipher } = forger['session'].history;
    const encrypt = cipher.encrypt.bind(cipher);
    const target = random.pick(['head', 'node']);
    cipher.encrypt = (purpose, epoch, plain) => {
      if (purpose !== target || (purpose === 'node' && random.chance(0.5))) return encrypt(purpose, epoch, plain);
      const changed =
        purpose === 'head' ? encodeJson(mutateValue(JSON.parse(plain), random)) : mutateBytes(plain, random);
      return encrypt(purpose, epoch, changed);
    };
    forger.splice(random.below(6000), 1, 'forged');
    await forger.commit();

    editor.splice(random.below(5000), 900, 'honest');
    const committed = await orRefusal(() => editor.commit());
    if (committed) expect(committed.length).toBe(editor.length);
    const read = await orRefusal(() => ann.documents.read(DOC, { as: ann.as }));
    if (read) expect([...String(read.content)].length).toBe(read.length);
    await orRefusal(() => collect(ann.documents.log(DOC, { as: ann.as })));
    await ann.documents.recover(DOC, { as: ann.as, dryRun: true });
    for (const [i, bucket] of buckets.entries()) await resetTo(bucket, copies[i]);
  }
});

test('a few nodes that name each other again and again do not fill the memory', async () => {
  const team = await Team.with('text');
  const history = await team.member('eve').history();
  await history.commit(await history.latest(), async (_view, writer) => {
    let root = await writer.add(Buffer.from('x'));
    for (let height = 1; height <= 5; height++) root = await writer.add(Array(MAX_CHILDREN).fill(root));
    await writer.flush();
    return { action: 'edit', change: [], tree: new TextTree(history.packs, root), writtenBytes: 0 };
  });
  await expect(team.cat()).rejects.toMatchObject({ code: 'damaged', message: expect.stringMatching(/more nodes/) });
  expect(await team.owner.documents.recover(DOC)).toMatchObject({ soundVersion: 1 });
});
