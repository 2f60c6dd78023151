import { GRACE_MS } from '../../layers/audit/job';
import { DOC, Team } from '../document/team';
import { collect } from '../support/collect';
import { QUICK } from '../vault/rig';
import { idsOf } from './fixtures';

test('a prune waits out the grace period, raises no alarm, and stops nobody who is behind', async () => {
  const team = await Team.with('text '.repeat(3000));
  const { owner, world } = team;
  await team.member('eve').append('by eve');
  await owner.groups.remove('team', ['eve']);
  await team.member('ann').append('!');
  const idle = await team.member('bob').open();
  for (const id of idsOf(6)) await owner.groups.add('team', [id]);
  await owner.groups.remove('team', idsOf(1));
  await owner.seal('s3://group', QUICK);
  expect(await owner.groups.prune('team')).toMatchObject({ pages: 0 });

  world.nowMs += GRACE_MS + 1;
  const before = await world.bucket('group').keys();
  const { pages } = await owner.groups.prune('team', { dryRun: true });
  expect([pages > 10, await world.bucket('group').keys()]).toEqual([true, before]);
  await owner.groups.prune('team');
  expect(await world.bucket('group').keys()).toHaveLength(before.length - pages);

  expect(await idle.text(0, 4)).toBe('text');
  expect(await team.member('ann', { device: 'new' }).cat()).toMatch(/by eve!$/);
  expect(await collect(owner.documents.log(DOC))).toMatchObject([{ editor: 'ann' }, { editor: 'eve' }, {}]);
  expect([await team.verdict(), (await owner.audit('group', { full: true })).verdict]).toEqual(['intact', 'intact']);
});

test('a removal that brings an old list back during a prune keeps it', async () => {
  const { owner, world } = await Team.with('text');
  await owner.groups.add('team', ['cy']);
  world.nowMs += GRACE_MS + 1;
  let removal;
  world.bucket('group').before = (operation) =>
    operation === 'delete' && (removal ??= owner.groups.remove('team', ['cy']));
  expect((await owner.groups.prune('team')).pages).toBe(2);
  expect(await collect((await owner.groups.members('team')).members)).toHaveLength(3);
});
