/** Puts a home's two secrets, and its groups', where the deployed functions read them. */
import { randomBytes } from 'node:crypto';
import { SafeAuditError } from '../../../base/errors';
import { auditorSecretOf, createIdentity, fingerprintOf } from '../../../chain/identity';
import { Secrets } from '../../../cloud/aws/secrets';
import { SECRET_BYTES } from '../../../crypto/blocks';
import { groupSecretText } from '../../group/key-manager';
import { findRecord } from '../../group/open';
import { FolderKeyring } from '../../keyring';
import { type KeyInfo, requireOwner } from '../../keys';
import { configMistake } from '../../settings/config';
import { requireDeployment, type Workspace } from '../../workspace';
import type { DeployedGroup } from '../description/deployment';
import { Names } from '../description/names';
import { unlessHomeNotMade } from './home';

export interface PushedKey extends KeyInfo {
  /** The secret of each group that has a key manager. Null until the group has been created. */
  readonly groups: Readonly<Record<string, string | null>>;
}

async function pushGroupSecret(workspace: Workspace, { name, location }: DeployedGroup): Promise<string | null> {
  const record = await findRecord(workspace, name);
  if (!record) return null;
  if (record.address.location !== location || record.address.endpoint !== undefined)
    throw configMistake(
      workspace.config,
      `groups.${name}.location`,
      `the group is in ${record.address.location}${record.address.endpoint ? ` at ${record.address.endpoint}, which is not S3` : ''}`,
    );
  const deployment = requireDeployment(workspace);
  const [secrets, secret] = [new Secrets(deployment.region), new Names(deployment.name).groupSecret(name)];
  const text = await groupSecretText(workspace, name);
  await secrets.create(secret, text, 'The master secret of a SafeAudit group. Do not rotate it.');
  if ((await secrets.get(secret))?.trim() === text.trim()) return secret;
  throw new SafeAuditError(
    'usage',
    `The secret "${secret}" is of another group, or of this one before it moved, and is never replaced. Delete it, and push again.`,
  );
}

/** Pushes the key that this machine has for the home, or makes one. It never replaces a secret. */
export async function pushKey(workspace: Workspace): Promise<PushedKey> {
  const deployment = requireDeployment(workspace);
  const { home, keyring, keysFolder, engine } = workspace;
  // Before the first deployment there is no bucket. The sealer pins the identity, and refuses a secret that differs from it.
  const pinned = await unlessHomeNotMade(home.findIdentity());
  const folder = new FolderKeyring(keysFolder);
  const local = await folder.read('owner');
  if (pinned && local) requireOwner(pinned, local, folder.placeOf('owner'));

  const fresh = randomBytes(SECRET_BYTES);
  if (local ?? !pinned) await keyring.create('owner', local ?? fresh);
  const secret = await keyring.read('owner');
  if (!secret) {
    throw new SafeAuditError(
      'usage',
      `${home.location} already has a key, and its secret is not on this machine. Run: safeaudit key restore BACKUP --remote`,
    );
  }
  if (pinned) requireOwner(pinned, secret, keyring.placeOf('owner'));
  await keyring.create('auditor', auditorSecretOf(secret));

  for (const [role, wanted] of [
    ['owner', local ?? secret],
    ['auditor', auditorSecretOf(secret)],
  ] as const) {
    if (Buffer.compare((await keyring.read(role))!, wanted) === 0) continue;
    throw new SafeAuditError(
      'usage',
      `${keyring.placeOf(role)} already holds another key, which is never replaced. Choose other names under "secrets".`,
    );
  }
  const identity = pinned ?? (await createIdentity(engine, secret));
  const secrets = { owner: keyring.placeOf('owner'), auditor: keyring.placeOf('auditor') };
  const groups: Record<string, string | null> = {};
  for (const group of deployment.groups) groups[group.name] = pinned ? await pushGroupSecret(workspace, group) : null;
  return { fingerprint: fingerprintOf(identity), identity, secrets, created: fresh.equals(secret), groups };
}
