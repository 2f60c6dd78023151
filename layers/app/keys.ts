/** Making, finding and restoring a home's key. A home never gets a second one. */
import { randomBytes } from 'node:crypto';
import { SafeAuditError } from '../base/errors';
import { MAX_IDENTITY_BYTES } from '../base/limits';
import {
  auditorKeysOf,
  auditorSecretOf,
  catalogSigner,
  createIdentity,
  decodeIdentity,
  fingerprintOf,
  type Identity,
} from '../chain/identity';
import { SECRET_BYTES } from '../crypto/blocks';
import { signerFromSeed } from '../crypto/signing';
import { unlessHomeNotMade } from './deployed/client/home';
import { encodeSecret, readSecretFile, type Role } from './keyring';
import { readUserFile, writeUserFile } from './user-files';
import type { Workspace } from './workspace';

export interface KeyInfo {
  readonly fingerprint: string;
  /** Public. Give it to provers, and to whoever checks receipts. */
  readonly identity: Identity;
  /** Where each secret is; null if this machine does not have it. */
  readonly secrets: Readonly<Record<Role, string | null>>;
  /** Whether this call made the key. */
  readonly created: boolean;
}

const RESTORE = 'Restore it with: safeaudit key restore BACKUP';

async function pushedSecret({ keyring }: Workspace): Promise<Uint8Array> {
  const secret = await keyring.read('owner');
  if (secret) return secret;
  throw new SafeAuditError('usage', `There is no key in ${keyring.placeOf('owner')}. Run: safeaudit key push`);
}

/** A deployment's key is pushed before it has a home, in which only its first run pins the identity. */
async function unpinnedSecret(workspace: Workspace): Promise<Uint8Array | undefined> {
  const isUnpinned = workspace.deployment && !(await unlessHomeNotMade(workspace.home.findIdentity()));
  return isUnpinned ? pushedSecret(workspace) : undefined;
}

export async function describeKey(workspace: Workspace, created = false): Promise<KeyInfo> {
  const { home, keyring, engine } = workspace;
  const unpinned = await unpinnedSecret(workspace);
  const identity = await (unpinned ? createIdentity(engine, unpinned) : home.identity());
  const placeOf = async (role: Role): Promise<string | null> =>
    (await keyring.read(role)) ? keyring.placeOf(role) : null;
  const secrets = { owner: await placeOf('owner'), auditor: await placeOf('auditor') };
  return { fingerprint: fingerprintOf(identity), identity, secrets, created };
}

/** Gives the home its key unless it has one. Safe when several processes start at once. */
export async function ensureKey(workspace: Workspace): Promise<{ created: boolean }> {
  const { home, keyring } = workspace;
  if (await home.findIdentity()) return { created: false };
  const isInUse = (await home.datasetNames()).length > 0;
  const fresh = randomBytes(SECRET_BYTES);
  if (!isInUse) await keyring.create('owner', fresh);
  const secret = await keyring.read('owner');
  if (!secret)
    throw new SafeAuditError('usage', `The home ${home.location} holds datasets, but its key is gone. ${RESTORE}`);
  await install(workspace, secret, keyring.placeOf('owner'));
  return { created: fresh.equals(secret) };
}

/** For a deployed sealer, which may pin the identity of the secret that was pushed to it, and may make no secret. */
export async function adoptKey(workspace: Workspace): Promise<void> {
  const { home, keyring } = workspace;
  if (await home.findIdentity()) return;
  await home.pinIdentity(await identityFor(workspace, await pushedSecret(workspace), keyring.placeOf('owner')));
}

/** Refuses a stranger's secret, also where the home has lost its identity. */
async function identityFor({ home, engine }: Workspace, secret: Uint8Array, source: string): Promise<Identity> {
  const identity = (await home.findIdentity()) ?? (await createIdentity(engine, secret));
  requireOwner(identity, secret, source);
  if ((await home.findIdentity()) ?? (await home.fits(identity))) return identity;
  throw new SafeAuditError(
    'usage',
    `${source} is the secret of another home. It did not sign the catalogs in ${home.location}.`,
  );
}

async function install(workspace: Workspace, secret: Uint8Array, source: string): Promise<void> {
  const { home, keyring } = workspace;
  requireOwner(await home.pinIdentity(await identityFor(workspace, secret, source)), secret, source);
  await keyring.create('auditor', auditorSecretOf(secret));
}

export function requireOwner(identity: Identity, secret: Uint8Array, source: string): void {
  if (catalogSigner(secret).publicKey === identity.catalogKey) return;
  throw new SafeAuditError(
    'usage',
    `${source} is the secret of another home. This home's identity is ${fingerprintOf(identity)}.`,
  );
}

export async function ownerSecret({ home, keyring }: Workspace): Promise<Uint8Array> {
  const identity = await home.identity();
  const secret = await keyring.read('owner');
  if (!secret)
    throw new SafeAuditError(
      'usage',
      `This needs the owner's secret, which is not in ${keyring.placeOf('owner')}. ${RESTORE}`,
    );
  requireOwner(identity, secret, keyring.placeOf('owner'));
  return secret;
}

export async function auditorSecret({ home, keyring }: Workspace): Promise<Uint8Array> {
  const identity = await home.identity();
  const secret =
    (await keyring.read('auditor')) ?? (await keyring.read('owner').then((owner) => owner && auditorSecretOf(owner)));
  if (!secret)
    throw new SafeAuditError(
      'usage',
      `Auditing needs the auditor's secret, which is not in ${keyring.placeOf('auditor')}. ${RESTORE}`,
    );
  if (auditorKeysOf(identity).includes(signerFromSeed(secret).publicKey)) return secret;
  throw new SafeAuditError(
    'usage',
    `${keyring.placeOf('auditor')} is not an auditor of this home. Move it away. ${RESTORE}`,
  );
}

export async function backUpKey(workspace: Workspace, file: string): Promise<void> {
  const secret = (await unpinnedSecret(workspace)) ?? (await ownerSecret(workspace));
  await writeUserFile(file, Buffer.from(encodeSecret('owner', secret)), { secret: true });
}

export async function restoreKey(workspace: Workspace, file: string): Promise<KeyInfo> {
  const { keyring } = workspace;
  const secret = await readSecretFile('owner', file);
  await identityFor(workspace, secret, file);
  await keyring.create('owner', secret);
  if (Buffer.compare((await keyring.read('owner'))!, secret) !== 0) {
    throw new SafeAuditError('usage', `${keyring.placeOf('owner')} already holds another secret. Move it away first.`);
  }
  await install(workspace, secret, file);
  return describeKey(workspace);
}

/** The identity in a file, else the home's, with where it came from. */
export async function trustedIdentity(
  { home }: Workspace,
  file: string | undefined,
): Promise<{ identity: Identity; source: string }> {
  if (file !== undefined)
    return { identity: decodeIdentity(await readUserFile(file, MAX_IDENTITY_BYTES, 'identity'), file), source: file };
  const identity = await home.findIdentity();
  if (identity) return { identity, source: home.identityLocation };
  throw new SafeAuditError(
    'usage',
    `The home ${home.location} has no identity to trust. Pass --identity FILE, which the owner makes with "safeaudit key export".`,
  );
}
