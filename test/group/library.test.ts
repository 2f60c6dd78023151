/** Groups through the library, on folders. */
import {
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { serveGroupRequest } from '../../layers/app/group/key-manager';
import { findGroup, openGroup, openGroupAs, shareVault } from '../../layers/app/group/open';
import { SafeAudit } from '../../layers/app/safeaudit';
import { parseConfig } from '../../layers/app/settings/config';
import { createWorkspace } from '../../layers/app/workspace';
import { noteDocument } from '../../layers/group/documents';
import { MAX_IDS_PER_REQUEST } from '../../layers/group/requests';
import { temporaryFolder } from '../storage/helpers';
import { collect } from '../support/collect';
import { failure } from '../support/failure';
import { engine, idsOf } from './fixtures';

async function setUp(partitionSize = 8) {
  const folder = temporaryFolder();
  const at = (name: string) => join(folder, name);
  const user = (home: string) => {
    const workspace = createWorkspace(parseConfig({}, 'The test'), { home: at(home) }, { engine });
    const safe = new SafeAudit(workspace);
    return { workspace, safe, groups: safe.groups };
  };
  const owner = user('home');
  await owner.groups.create('team', at('store'), { partitionSize });
  await owner.groups.add('team', ['ann', 'bob']);
  await owner.groups.issue('team', 'Ann', at('ann.key'));
  return { at, user, owner, groups: owner.groups };
}

test('a member needs only the key file and the store, and a later command refuses a rollback', async () => {
  const { at, user, owner, groups } = await setUp();
  cpSync(at('store'), at('old'), { recursive: true });
  await groups.remove('team', ['bob']);
  await shareVault(owner.workspace, 'team', 'photos', [{ location: 's3://one' }]);
  const expected = await openGroup(owner.workspace, 'TEAM');
  expect((await findGroup(owner.workspace, expected.id))?.name).toBe('team');
  rmSync(at('home'), { recursive: true });

  const member = await openGroupAs(user('nowhere').workspace, at('ann.key'));
  expect(await member.keyOf(2)).toEqual(await expected.keyOf(2));
  expect(member).toMatchObject({ owner: expected.owner, vaults: { photos: [{ location: 's3://one' }] } });
  expect(member.vaults.constructor).toBeUndefined();
  expect(existsSync(at('nowhere'))).toBe(false);

  rmSync(at('store'), { recursive: true });
  renameSync(at('old'), at('store'));
  await expect(openGroupAs(user('elsewhere').workspace, at('ann.key'))).rejects.toMatchObject(
    failure('untrusted', /rolled back/),
  );
});

test("where nothing can be written beside the key file, the member's home remembers, and gets no key", async () => {
  const { at, user } = await setUp();
  writeFileSync(at('ann.key.state'), '');
  await openGroupAs(user('own').workspace, at('ann.key'));
  expect(['seen', 'keys', 'identity.json'].map((name) => existsSync(at(`own/${name}`)))).toEqual([true, false, false]);
});

test('a key file is private, is never written over, and is checked when read', async () => {
  const { at, owner, groups } = await setUp();
  const text = readFileSync(at('ann.key'), 'utf8');
  expect(statSync(at('ann.key')).mode & 0o777).toBe(0o600);
  await expect(groups.issue('team', 'bob', at('ann.key'), { replace: true })).rejects.toMatchObject(
    failure('usage', /exists/),
  );
  await expect(groups.issue('team', 'eve', at('eve.key'))).rejects.toMatchObject(failure('usage', /not a member/));
  expect([readFileSync(at('ann.key'), 'utf8'), existsSync(at('eve.key'))]).toEqual([text, false]);
  expect(await groups.list()).toMatchObject([{ epoch: 1 }]);

  const openWith = (content: string) => {
    writeFileSync(at('copy.key'), content);
    return openGroupAs(owner.workspace, at('copy.key'));
  };
  expect((await openWith(`\ufeff${text.replaceAll('\n', '\r\n')}`)).self.id).toBe('ann');
  await expect(openWith(text.replaceAll('ann 2', 'bob 2'))).rejects.toMatchObject(failure('usage', /was edited/));
  await expect(openWith(text.replace('"format": 1', '"format": 2'))).rejects.toMatchObject(failure('usage', /Upgrade/));
  await expect(openWith(text.replace(/(?<="catalogKey": ")./, 'x'))).rejects.toMatchObject(failure('usage', /edited/));
  await expect(openWith('hunter2')).rejects.toMatchObject(failure('usage', /^(?!.*hunter2).*not a member's key file/));
});

test("a member's spoiled memory is not blamed on the store, and its remedy works", async () => {
  const { at, owner } = await setUp();
  const open = () => openGroupAs(owner.workspace, at('ann.key'));
  const folder = at(`ann.key.state/seen/${(await open()).id}`);
  writeFileSync(join(folder, readdirSync(folder)[0]), 'junk');
  await expect(open()).rejects.toMatchObject(failure('usage', /Delete that folder/));
  rmSync(folder, { recursive: true });
  expect((await open()).self.id).toBe('ann');
});

test('creating never takes over a name or a location, and finds a group that moved or whose home was lost', async () => {
  const { at, user, owner, groups } = await setUp();
  await expect(groups.create('team', at('store'))).rejects.toMatchObject(failure('usage', /already a group/));
  await expect(groups.create('Team', at('other'))).rejects.toMatchObject(failure('usage', /already a group/));
  await expect(groups.create('crew', at('store'))).rejects.toMatchObject(failure('usage', /already holds/));
  await expect(groups.create('../x', at('other'))).rejects.toMatchObject(failure('usage', /a name has/));
  expect(existsSync(at('other'))).toBe(false);
  const stranger = user('stranger');
  await stranger.safe.createKey();
  await expect(stranger.groups.create('team', at('store'))).rejects.toMatchObject(failure('usage', /already holds/));

  renameSync(at('store'), at('moved'));
  expect(await groups.list()).toMatchObject([
    { name: 'team', problem: expect.stringMatching(/group create team NEW/) },
  ]);
  await expect(openGroupAs(owner.workspace, at('ann.key'))).rejects.toThrow(/moved, change "location" in/);
  expect(await groups.create('team', at('moved'))).toMatchObject({ created: false, memberCount: 2 });

  await owner.safe.backUpKey(at('backup'));
  const anew = user('new-home');
  await anew.safe.restoreKey(at('backup'));
  await anew.groups.create('team', at('moved'));
  expect(await anew.groups.remove('team', ['bob'])).toMatchObject({ epoch: 2, memberCount: 1 });
});

test('a document that never got a head does not stop a removal, and one whose folder is missing does', async () => {
  const { at, owner, groups } = await setUp();
  await noteDocument(await openGroup(owner.workspace, 'team'), 'd0'.repeat(16), at('doc/heads'));
  await expect(groups.remove('team', ['bob'])).rejects.toMatchObject(failure('unavailable', /Nobody was removed/));
  mkdirSync(at('doc'));
  writeFileSync(at('doc/document.json'), JSON.stringify({ format: 1, id: 'd0'.repeat(16), group: '00'.repeat(16) }));
  expect(await groups.remove('team', ['bob'])).toMatchObject({ removed: 1, unreachable: [] });
});

describe('a key manager', () => {
  async function withManager(partitionSize?: number) {
    const made = await setUp(partitionSize);
    await made.groups.delegate('team', made.at('team.secret'));
    const secret = readFileSync(made.at('team.secret'), 'utf8');
    const { workspace } = made.user('.');
    const answers: string[] = [];
    const manager = async (request: unknown) => {
      answers.push(JSON.stringify(await serveGroupRequest(workspace, async () => secret, request)));
      return JSON.parse(answers.at(-1)!);
    };
    return { ...made, secret, manager, answers, admin: made.user('nowhere').groups };
  }

  test('changes members for an administrator who has no home, and who is sent no key', async () => {
    const { at, owner, groups, secret, manager, answers, admin } = await withManager();
    expect(await admin.add('team', ['Cy', 'bob'], { manager })).toMatchObject({ added: 1, alreadyMembers: 1 });
    expect(await admin.remove('team', ['ann'], { manager })).toMatchObject({ removed: 1, epoch: 2 });
    await expect(admin.remove('team', ['ann'], { manager })).rejects.toMatchObject(failure('usage', /not a member/));
    const { members } = await admin.members('team', { manager });
    expect(await collect(members)).toEqual([
      { id: 'bob', generation: 2 },
      { id: 'cy', generation: 3 },
    ]);
    expect(existsSync(at('nowhere'))).toBe(false);
    // Nothing in an answer is as long as a key, in hex or in base64.
    expect(answers.join()).not.toMatch(/[\w+/]{40}/);
    expect(secret).not.toContain(readFileSync(at('home/keys/owner.secret'), 'utf8').trim().slice(-64));

    await groups.issue('team', 'cy', at('cy.key'));
    const [cy, ann] = [
      await openGroupAs(owner.workspace, at('cy.key')),
      await openGroupAs(owner.workspace, at('ann.key')),
    ];
    expect(await cy.keyOf(2)).toEqual(await (await openGroup(owner.workspace, 'team')).keyOf(2));
    await expect(ann.keyOf(2)).rejects.toMatchObject(failure('usage', /was removed/));
  });

  test('refuses every other request, and a state older than it has seen', async () => {
    const { at, manager, admin } = await withManager();
    for (const request of [
      null,
      { action: 'issue', group: 'team', ids: ['ann'] },
      { action: 'add', group: 'team', ids: [1] },
      { action: 'add', group: 'team', ids: [] },
      { action: 'list', group: 'crew' },
    ])
      expect(await manager(request)).toMatchObject({ error: { code: 'usage' } });
    await admin.remove('team', ['ann'], { manager });
    rmSync(at('store/group/heads/999999999996.json'));
    await expect(admin.add('team', ['cy'], { manager })).rejects.toMatchObject(failure('untrusted', /rolled back/));
  });

  test('adds and lists any number in parts, and removes only what fits in one request', async () => {
    const { manager, admin } = await withManager(1000);
    const ids = idsOf(MAX_IDS_PER_REQUEST + 1);
    expect(await admin.add('team', ids, { manager })).toMatchObject({ added: ids.length });
    const listed = await collect((await admin.members('team', { manager })).members);
    expect(listed.map(({ id }) => id)).toEqual(['ann', 'bob', ...ids].sort());
    await expect(admin.remove('team', ids, { manager })).rejects.toMatchObject(failure('usage', /split the list/));
  });
});
