/** A vault with a repairer, a volume with a merger, and a group with a key manager, in a deployment that is there anyway. */
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import type { Names } from '../../../layers/app/deployed/description/names';
import { arnOf } from '../../../layers/cloud/aws/arn';
import { EMULATED_PLACE, Project } from '../../../scripts/dev/emulators/project';
import { BLOCK, contentOf } from '../../support/harness';
import { ask, bucketOf } from './deployed';
import type { Extension } from './scenario';

export function extras(project: Project, names: Names): Extension {
  const Bucket = `${names.deployment}-extras`;
  const bucket = bucketOf(project, Bucket);
  const safeaudit = (...args: string[]) => ask(project, ...args);
  const content = contentOf('extras', 5 * BLOCK);

  async function prepare() {
    await bucket.create();
    writeFileSync(join(project.folder, 'file.bin'), content);
    const shared = { blockSize: '4KiB', budgetUsd: { monthly: 1 } };
    return {
      datasets: {
        archive: { stores: [1, 2, 3, 4].map((n) => `s3://${Bucket}/store${n}`), repair: true, ...shared },
        db: { kind: 'volume', location: `s3://${Bucket}/db`, merger: true, ...shared },
      },
      groups: { team: `s3://${Bucket}/team` },
    };
  }

  function addTests() {
    test("a vault's run alerts, repairs, and ends intact", async () => {
      const alerts = await project.subscribe(arnOf(EMULATED_PLACE, 'sns', names.alertTopic));
      expect(await safeaudit('vault', 'create', 'archive')).toMatchObject({ exit: 0 });
      expect(await safeaudit('vault', 'put', 'archive', 'file.bin')).toMatchObject({ exit: 0 });
      const { Contents } = await bucket.s3.send(new ListObjectsV2Command({ Bucket, Prefix: 'store3/03/data/' }));
      await bucket.delete(Contents![0].Key!);
      expect(await safeaudit('audit', 'archive', '--remote')).toMatchObject({
        exit: 0,
        margin: 1,
        repairedAfter: { findingCount: 1 },
      });
      expect(await alerts()).toMatchObject([
        { Message: expect.stringMatching(/store 3 +damaged[^]*Margin: none[^]*vault repair archive/) },
      ]);
    });

    test('a volume is pushed through the merger, and audited by a run', async () => {
      expect(await safeaudit('volume', 'create', 'db')).toMatchObject({ exit: 0 });
      const { exit, cost } = await safeaudit('volume', 'push', 'db', 'file.bin');
      expect(exit).toBe(0);
      // The prover writes nothing, so these are the merger's.
      expect(cost.usage).toContainEqual(expect.objectContaining({ meter: 'write', reported: true }));
      expect(await safeaudit('audit', 'db', '--remote')).toMatchObject({ exit: 0, kind: 'volume', provedBlocks: 10 });
    });

    test('an administrator with no home and no secret changes the members, and gets no key', async () => {
      expect(await safeaudit('group', 'create', 'team', `s3://${Bucket}/team`)).toMatchObject({ exit: 0 });
      expect((await safeaudit('key', 'push')).groups).toEqual({ team: names.groupSecret('team') });
      const administrator = new Project(project.connection.endpoint);
      const manager = ['--manager', arnOf(EMULATED_PLACE, 'lambda', `function:${names.keyManager('team')}`)];
      const answers = [
        await ask(administrator, 'group', 'add', 'team', 'ann', 'bob', ...manager),
        await ask(administrator, 'group', 'remove', 'team', 'bob', ...manager),
      ];
      const left = readdirSync(administrator.folder);
      administrator.remove();
      expect(answers).toMatchObject([{ exit: 0 }, { exit: 0, epoch: 2 }]);
      expect(JSON.stringify(answers)).not.toMatch(/[\w+/]{40}/);
      expect(left).toEqual(['cdk.json']);
      expect(await safeaudit('group', 'ls', 'team')).toMatchObject({ members: [{ id: 'ann' }] });
    });
  }

  return { prepare, addTests };
}
