/** Checks the configuration and the access that sealing and auditing need. It changes nothing. */
import pMap from 'p-map';
import { ProverClient } from '../audit/auditor/prover-client';
import type { Books } from '../audit/ledger';
import { prefixRange } from '../base/keys';
import { plural } from '../base/text';
import type { Settings } from '../catalog/catalog';
import { storePrefix } from '../catalog/stores';
import { fingerprintOf } from '../chain/identity';
import { isObject } from '../storage/store';
import { proverOf } from './audit';
import { configOf, datasetNames, requireUnmoved, settingsOf, storeConfigOf } from './datasets';
import { isSealedAtSource } from './deployed/description/reach';
import { type Check, type Examination, examine, type Observation } from './examination';
import { auditorSecret, ownerSecret } from './keys';
import { notCreated, requireAsConfigured } from './settings/configured';
import type { Workspace } from './workspace';

const CHECKS_IN_FLIGHT = 4;

export async function doctor(workspace: Workspace): Promise<Check[]> {
  const { deployment, config } = workspace;
  const names = await datasetNames(workspace).catch(() => Object.keys(config.datasets));
  const examinations: Examination[] = [
    { subject: 'home', look: () => lookAtHome(workspace) },
    {
      subject: "owner's secret",
      ifItFails: deployment ? 'problem' : 'warning',
      look: () => lookAtSecret(workspace, 'owner'),
    },
    { subject: "auditor's secret", look: () => lookAtSecret(workspace, 'auditor') },
    ...names.map((name) => ({ subject: `${name}: access`, look: () => lookAtDataset(workspace, name) })),
    ...(deployment ? await (await import('./deployed/client/checks')).deploymentChecks(workspace) : []),
  ];
  return pMap(examinations, examine, { concurrency: CHECKS_IN_FLIGHT });
}

async function lookAtHome({ home }: Workspace): Promise<Observation> {
  const identity = await home.findIdentity();
  return identity
    ? ['ok', `${home.location} has the identity ${fingerprintOf(identity)}`]
    : ['warning', `${home.location} has no identity until the first seal`];
}

async function lookAtSecret(workspace: Workspace, role: 'owner' | 'auditor'): Promise<Observation> {
  const { home, keyring, deployment } = workspace;
  if (await home.findIdentity().catch(() => undefined)) {
    await (role === 'owner' ? ownerSecret(workspace) : auditorSecret(workspace));
    return ['ok', "it matches the home's identity"];
  }
  if (await keyring.read(role)) return ['ok', `it is in ${keyring.placeOf(role)}`];
  return deployment
    ? ['problem', `${keyring.placeOf(role)} does not exist. Run: safeaudit key push`]
    : ['ok', 'the first seal makes it'];
}

/** Lists and looks at one object through the prover that audits will use, so with the prover's own permissions. */
async function lookAtDataset(workspace: Workspace, name: string): Promise<Observation> {
  const books = (await workspace.home.findIdentity()) && (await workspace.home.booksOf(name));
  const sealed = (await books?.heads())?.catalog?.body;
  const configured = configOf(workspace, name);
  const settings = settingsOf(configured, sealed?.settings);
  const isRemote = workspace.deployment && !(configured && isSealedAtSource(configured));
  if (!sealed && configured?.kind) return ['warning', notCreated(name, configured.kind).message];
  if (!books || !sealed || !settings)
    return ['warning', `not sealed yet. Run: safeaudit seal ${name}${isRemote ? ' --remote' : ''}`];
  requireAsConfigured(workspace.config, name, sealed.settings);
  requireUnmoved(name, sealed.settings, settings);
  const places = settings.stores ?? [settings.data];
  const troubles = await pMap(places.keys(), (slot) => troubleWith(workspace, books, settings, slot));
  const trouble = troubles.find((each) => each?.[0] === 'problem') ?? troubles.find((each) => each);
  const where = places.map(({ location }) => location).join(', ');
  return (
    trouble ?? ['ok', `the prover can reach ${where}, where ${plural(sealed.root?.entries ?? 0, 'object')} should be`]
  );
}

async function troubleWith(
  workspace: Workspace,
  books: Books,
  settings: Settings,
  slot: number,
): Promise<Observation | undefined> {
  const { name } = books.home;
  if (storeConfigOf(workspace, name, slot)?.federation)
    return ['warning', `its prover admits only the deployed auditor. Try it with: safeaudit audit ${name} --remote`];
  const { prover } = await proverOf(workspace, books, settings, {}, slot);
  const client = new ProverClient(prover, { retryDelayMs: workspace.auditLimits.retryDelayMs });
  const first = (await client.call('list', settings.stores ? prefixRange(storePrefix(slot)) : {})).entries.find(
    isObject,
  );
  const [sighting] = first ? await client.sight([first.key]) : [];
  return sighting?.state === 'unreachable' ? ['problem', sighting.detail] : undefined;
}
