import { SafeAudit } from '../../layers/app';
import { openStore } from '../../layers/storage/open';
import { keysOf } from '../storage/helpers';
import { collect } from '../support/collect';
import { Shell } from '../support/command';
import { createBucket, environment } from '../support/localstack';

beforeAll(() => void Object.assign(process.env, environment));

test('on S3, a group shares a document, two members edit it at once, one is removed, and audits cover both', async () => {
  const shell = new Shell();
  const root = `s3://${await createBucket()}`;
  const [group, doc] = [`${root}/team`, `${root}/plan`];
  const open = (home: string) => SafeAudit.open({ home: shell.path(home), config: {}, threads: 0 });
  const [owner, { documents }] = [await open('home'), await open('nowhere')];
  const [ann, bob] = ['ann', 'bob'].map((id) => ({ as: shell.path(`${id}.key`) }));
  await owner.groups.create('team', group, { partitionSize: 4 });
  await owner.groups.add('team', ['ann', 'bob']);
  await owner.groups.issue('team', 'ann', ann.as);
  await owner.groups.issue('team', 'bob', bob.as);
  await owner.documents.create(doc, { group: 'team', text: '|' });

  const [first, second] = [await documents.open(doc, ann), await documents.open(doc, bob)];
  for (const digit of '123') {
    first.splice(0, 0, digit);
    second.splice(second.length, 0, digit);
    await Promise.all([first.commit(), second.commit()]);
  }
  await Promise.all([first.sync(), second.sync()]);
  expect([await first.text(), await second.text()]).toEqual(['321|123', '321|123']);

  await owner.groups.remove('team', ['bob']);
  await documents.splice(doc, { insert: ' secret' }, ann);
  await expect(documents.read(doc, bob)).rejects.toThrow(/was removed/);
  second.splice(0, 0, 'x');
  await expect(second.commit()).rejects.toThrow(/was removed/);
  expect(await owner.documents.repack(doc)).toMatchObject({ version: 9, dataset: 'plan' });
  expect(String((await documents.read(doc, ann)).content)).toBe('321|123 secret');
  expect((await collect(owner.documents.log(doc))).filter(({ editor }) => editor === 'bob')).toHaveLength(3);
  expect(await owner.audit('plan')).toMatchObject({ verdict: 'intact', unsealed: 0 });

  const destroy = async (location: string) => {
    const store = await openStore({ location });
    await Promise.all((await keysOf(store)).map((key) => store.delete(key)));
  };
  await destroy(`${group}/group/pages`);
  expect(await owner.audit('plan')).toMatchObject({ verdict: 'inconclusive', problems: [{ reason: 'unreadable' }] });
  await destroy(`${doc}/packs`);
  expect(await owner.audit('plan')).toMatchObject({ verdict: 'damaged' });
});
